//! The schema, the rules and the form of the taints that a pool gives its nodes.

use std::collections::HashSet;

use serde_json::Value;

use crate::domain::kubernetes::names::{self, LABEL_VALUE, QUALIFIED};
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::Findings;
use crate::domain::templates::form::section::{Entry, Section};

const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// The schema of `taints` and of `startupTaints`.
pub fn schema() -> Value {
    list(object([
        ("key!", text()),
        ("effect!", text()),
        ("value", text()),
        ("timeAdded", text()),
    ]))
}

/// Checks the `taints` and the `startupTaints` below `parent`.
pub fn check(parent: &Field, version: &str, findings: &mut Findings) {
    let mut taints = parent.get("taints").items();
    taints.extend(parent.get("startupTaints").items());

    let mut seen = HashSet::new();
    for taint in taints {
        check_taint(&taint, version, findings);

        let key_and_effect = (taint.get("key").shown(), taint.get("effect").shown());
        if seen.insert(key_and_effect) {
            continue;
        }
        let message = "has the key and effect of another taint";
        if version == "v1alpha5" {
            findings.error(&taint, message);
        } else {
            findings.warn(&taint, message);
        }
    }
}

fn check_taint(taint: &Field, version: &str, findings: &mut Findings) {
    let key = taint.get("key");
    if key.text().is_some_and(|text| !names::is_qualified(text)) {
        findings.error(&key, QUALIFIED);
    }

    let value = taint.get("value");
    let is_malformed = value.text().is_some_and(|text| !names::is_qualified(text));
    if is_malformed && !counts_as_absent(&value, version) {
        findings.error(&value, LABEL_VALUE);
    }

    let effect = taint.get("effect");
    if !counts_as_absent(&effect, version) {
        findings.check_choice(&effect, EFFECTS);
    }
}

/// The alpha webhook cannot tell an empty text from none.
fn counts_as_absent(field: &Field, version: &str) -> bool {
    version == "v1alpha5" && field.text() == Some("")
}

/// The form's section for the list of taints at `path`.
pub fn section(path: &str) -> Section {
    let entries = [
        Entry::text("Key", "key"),
        Entry::text("Value", "value"),
        Entry::choice("Effect", "effect", EFFECTS),
    ];
    Section::list("Taints", path, &entries)
}
