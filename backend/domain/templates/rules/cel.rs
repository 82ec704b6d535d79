//! Runs the rules that a CRD's schema has in CEL, the Common Expression Language.

use std::sync::LazyLock;

use kube_cel::ErrorKind;
use regex::Regex;
use serde_json::Value;

use crate::domain::manifests::field::{Field, FieldPath, Step};
use crate::domain::templates::findings::Findings;
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::placeholder;

static PRESENCE_TEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"has\([^)]*\)"));

/// Reports the rules that a manifest breaks. Its structure must have been checked before.
pub fn check(crd_schema: &Value, root: &Field, findings: &mut Findings) {
    let is_malformed = !findings.errors.is_empty();
    let Err(failures) = kube_cel::validate(crd_schema, root.value, None) else {
        return;
    };

    for failure in failures {
        let field = field_at(root, &failure.field_path);
        let rule = &failure.rule;
        if reads_placeholder(rule, &field) {
            continue;
        }

        match failure.kind {
            ErrorKind::ValidationFailure => {
                findings.error(
                    &field,
                    format!("breaks a rule of the CRD: {}", failure.message),
                );
            }
            // A rule cannot run on a malformed manifest, whose real error is reported already.
            _ if is_malformed => {}
            // An API server also refuses what a rule fails on, such as a missing field.
            ErrorKind::EvaluationError => {
                let message = message_of_rule(crd_schema, rule).unwrap_or(&failure.message);
                findings.error(&field, format!("breaks a rule of the CRD: {message}"));
            }
            _ => {
                let message = format!("has a rule that only the cluster can check: {rule}");
                findings.warn(&field, message);
            }
        }
    }
}

/// Follows a path such as `spec.taints[0].key`, and passes over the steps that lead nowhere.
fn field_at<'a>(root: &Field<'a>, path: &str) -> Field<'a> {
    let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());

    let mut field = root.clone();
    for step in steps {
        if let Ok(index) = step.parse::<usize>()
            && let Some(item) = field.items().into_iter().nth(index)
        {
            field = item;
        } else if field.value.get(step).is_some() {
            field = field.name(step);
        }
    }
    field
}

/// Whether the verdict of a rule on a field may change once a placeholder is filled in.
fn reads_placeholder(rule: &str, field: &Field) -> bool {
    // A test for presence reads no value.
    let rule = PRESENCE_TEST.replace_all(rule, "");
    let rule_words: Vec<_> = rule.split(|c: char| !c.is_alphanumeric()).collect();
    let reads_each_entry = rule.contains("self.all(") || rule.contains("self.exists(");
    let FieldPath(steps_to_field) = &field.path;

    placeholder::all(field).iter().any(|unfilled| {
        let FieldPath(steps) = &unfilled.field.path;
        match &steps[steps_to_field.len()..] {
            // The placeholder is in the field itself.
            [] => true,
            // It is in an item of a list.
            [_] if reads_each_entry && !field.value.is_object() => true,
            // It is in an entry of a map, of which such a rule reads only the keys.
            [key] if reads_each_entry => key.token().contains(unfilled.written),
            // It is in a field further down, which the rule must name in order to read it.
            steps_below => {
                let name = steps_below
                    .iter()
                    .rfind(|step| !matches!(step, Step::Index(_)));
                name.is_some_and(|name| rule_words.contains(&name.token().as_str()))
            }
        }
    })
}

/// Searches a schema for the message that it has for one of its rules.
fn message_of_rule<'a>(schema: &'a Value, rule: &str) -> Option<&'a str> {
    match schema {
        Value::Object(_) if schema["rule"] == rule => schema["message"].as_str(),
        Value::Object(fields) => fields
            .values()
            .find_map(|field| message_of_rule(field, rule)),
        Value::Array(items) => items.iter().find_map(|item| message_of_rule(item, rule)),
        _ => None,
    }
}
