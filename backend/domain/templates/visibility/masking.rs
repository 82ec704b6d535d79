//! Hides, masks and lists the secrets of a manifest of any kind.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::Value;

use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::KINDS;
use crate::domain::templates::visibility::harmless::HarmlessList;
use crate::domain::templates::visibility::screen::{Fingerprint, Policy, Screen, Secret};

static POLICIES: LazyLock<BTreeMap<&str, Policy>> = LazyLock::new(|| {
    KINDS
        .iter()
        .map(|kind| (kind.name, policy_of(kind)))
        .collect()
});

/// A manifest as viewers see it.
pub fn hide(manifest: &Value) -> Value {
    screen(manifest, None).shown
}

/// Like [`hide`], but each mark has a fingerprint of its secret.
///
/// So two masked manifests are equal only if their secrets are.
pub fn mask(manifest: &Value, fingerprint: Fingerprint) -> Value {
    screen(manifest, Some(fingerprint)).shown
}

/// The parts of a manifest that viewers do not see.
pub fn secrets(manifest: &Value) -> Vec<Secret> {
    screen(manifest, None).secrets
}

/// Puts back those secrets of a masked manifest that `known` has too, in the same fields.
pub fn unmask(masked: &mut Value, known: &Value, fingerprint: Fingerprint) {
    put_back(masked, known, &mask(known, fingerprint));
}

/// Takes each mark of a manifest that a viewer has edited to stand for the secret that `known` has
/// in the same field.
pub fn unhide(hidden: &mut Value, known: &Value) {
    put_back(hidden, known, &hide(known));
}

fn put_back(masked: &mut Value, known: &Value, known_masked: &Value) {
    if masked == known_masked {
        *masked = known.clone();
    } else if let Value::Object(fields) = masked {
        for (name, field) in fields {
            if let Some(known_field) = known.get(name) {
                put_back(field, known_field, &known_masked[name]);
            }
        }
    }
}

struct Screened {
    shown: Value,
    secrets: Vec<Secret>,
}

fn screen<'a>(manifest: &Value, fingerprint: Option<Fingerprint<'a>>) -> Screened {
    let kind = manifest["kind"].as_str().unwrap_or_default();
    let show_nothing = Policy::default();
    let policy = POLICIES.get(kind).unwrap_or(&show_nothing);

    let mut screen = Screen::new(policy, fingerprint);
    let shown = screen.show(manifest, Some(policy.harmless.of(kind)));
    Screened {
        shown,
        secrets: screen.secrets,
    }
}

fn policy_of(kind: &TemplateKind) -> Policy {
    Policy {
        harmless: HarmlessList::read(kind.harmless_fields),
        show_in_part: kind.file().and_then(|file| file.show_in_part),
        has_expressions: kind.is_terraform(),
    }
}
