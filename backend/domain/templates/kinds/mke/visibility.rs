//! Shows viewers the harmless parts of two fields of `launchpad.yaml`: its flags and its TOML.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::manifests::toml;
use crate::domain::templates::kinds::mke::config::CONFIG;
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::syntax::write_toml;
use crate::domain::templates::visibility::screen::Screen;
use crate::domain::templates::visibility::words::says_no_more_than;

/// Matches the flags of MKE's installer that checks and advisories go by.
static HARMLESS_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    let vxlan = r#"calico-vxlan([= ]"?(true|false)"?)?"#;
    let orchestrator = r#"default-node-orchestrator[= ]"?(swarm|kubernetes)"?"#;
    pattern(&format!("^--({vxlan}|{orchestrator})$"))
});

pub fn show_in_part(screen: &mut Screen, name: &str, value: &Value) -> Option<Value> {
    // Both fields are directly in a product's section, as `spec.mke.installFlags` is.
    if screen.path().len() != 3 || screen.is_never_secret(value) {
        return None;
    }

    match (name, value) {
        ("installFlags", Value::Array(flags)) => Some(screen.show_list(flags, show_flag)),
        ("configData", Value::String(text)) => Some(show_config(screen, text).into()),
        _ => None,
    }
}

fn show_flag(screen: &mut Screen, flag: &Value) -> Value {
    if flag
        .as_str()
        .is_some_and(|flag| HARMLESS_FLAG.is_match(flag))
    {
        flag.clone()
    } else {
        screen.show(flag, None)
    }
}

/// Shows of an embedded configuration what would be shown of a file of its own.
fn show_config(screen: &mut Screen, text: &str) -> String {
    let Ok((content, _)) = toml::read(text) else {
        return screen.mark(&text.into());
    };

    let secrets_before = screen.secrets.len();
    let harmless = screen.harmless(CONFIG.name).field("spec");
    let shown = write_toml(&screen.show(&content, harmless));

    let has_secrets = screen.secrets.len() > secrets_before;
    if !has_secrets && says_no_more_than(text, &shown) {
        return text.to_owned();
    }
    screen.note_secret(&text.into());
    shown
}
