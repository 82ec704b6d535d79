//! Checks the types, sizes, patterns and field names of a manifest against an OpenAPI schema.

use std::collections::HashSet;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::spelling;
use crate::domain::base::text::count;
use crate::domain::manifests::field::{Field, FieldPath};
use crate::domain::templates::findings::Findings;

/// Words for the patterns of Karpenter's CRDs, which are too long to read. Each row has a part
/// that tells a pattern from those after it, and what the pattern means.
const PATTERN_MEANINGS: [(&str, &str); 8] = [
    ("59000)Gi", "a whole number of Gi, G, Ti or T, at most 64T"),
    ("[numkMGTPE]", "a quantity such as 500m, 100 or 20Gi"),
    ("Never", "a duration such as 30s or 720h, or Never"),
    ("(s|m|h)", "a duration such as 30s or 720h"),
    ("(h|m)", "a duration in hours and minutes, such as 8h"),
    (
        "(100|[0-9]{1,2})%",
        "a number of nodes, or a percentage up to 100%",
    ),
    ("midnight", "a cron schedule of five fields"),
    (
        "[-A-Za-z0-9_.]*",
        "letters, digits, -, _ and ., with a letter or digit at both ends",
    ),
];

/// Whether any map, list or text of a manifest is longer than its schema allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    WithinLimits,
    Oversized,
}

/// Checks a `spec` against the schema that is built into its kind.
pub fn check_built_in(spec_schema: &Value, spec: &Field, findings: &mut Findings) {
    let mut checker = Checker {
        findings,
        is_crd: false,
        size: Size::WithinLimits,
    };
    checker.check_value(spec_schema, spec);
}

/// Checks the `spec` of a manifest against a CRD's schema for the whole manifest.
pub fn check_against_crd(crd_schema: &Value, root: &Field, findings: &mut Findings) -> Size {
    let mut checker = Checker {
        findings,
        is_crd: true,
        size: Size::WithinLimits,
    };

    let spec = root.get("spec");
    if spec.exists() {
        checker.check_value(&crd_schema["properties"]["spec"], &spec);
    } else if texts(&crd_schema["required"]).any(|name| name == "spec") {
        checker.findings.require(&spec);
    }
    checker.size
}

/// The keywords with which a schema limits a length, and the noun for what is counted.
struct Length {
    min_keyword: &'static str,
    max_keyword: &'static str,
    noun: &'static str,
}

const MAP_LENGTH: Length = Length {
    min_keyword: "minProperties",
    max_keyword: "maxProperties",
    noun: "key",
};
const LIST_LENGTH: Length = Length {
    min_keyword: "minItems",
    max_keyword: "maxItems",
    noun: "item",
};
const TEXT_LENGTH: Length = Length {
    min_keyword: "minLength",
    max_keyword: "maxLength",
    noun: "character",
};

/// Walks a manifest and its schema side by side.
struct Checker<'a> {
    findings: &'a mut Findings,
    /// A CRD has every field that the cluster accepts. A built-in schema may lack newer ones.
    is_crd: bool,
    size: Size,
}

impl Checker<'_> {
    fn check_value(&mut self, schema: &Value, field: &Field) {
        if schema.is_null() || self.findings.is_unknown(field) {
            return;
        }

        // An absent `spec` counts as an empty one, so that its required fields are named.
        let FieldPath(steps) = &field.path;
        if steps.len() == 1 && !field.exists() {
            self.check_map(schema, field);
            return;
        }

        if let Some(wanted) = wanted_type(schema, field.value) {
            self.findings.error(field, format!("must be {wanted}"));
            return;
        }
        self.check_enum(schema, field);

        match field.value {
            Value::Object(_) => self.check_map(schema, field),
            Value::Array(_) => self.check_list(schema, field),
            Value::String(text) => self.check_text(schema, field, text),
            Value::Number(number) => {
                self.check_number(schema, field, number.as_f64().unwrap_or_default());
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn check_enum(&mut self, schema: &Value, field: &Field) {
        if let Some(choices) = schema["enum"].as_array()
            && !choices.contains(field.value)
        {
            let shown: Vec<_> = choices
                .iter()
                .map(|choice| Field::root(choice).shown())
                .collect();
            self.findings
                .error(field, format!("must be one of {}", shown.join(", ")));
        }
    }

    fn check_length(&mut self, schema: &Value, field: &Field, length: usize, limits: &Length) {
        let length = length as u64;

        if let Some(least) = schema[limits.min_keyword].as_u64()
            && length < least
        {
            let message = format!("must have at least {}", count(least, limits.noun));
            self.findings.error(field, message);
        }
        if let Some(most) = schema[limits.max_keyword].as_u64()
            && length > most
        {
            let message = format!("may have at most {}", count(most, limits.noun));
            self.findings.error(field, message);
            self.size = Size::Oversized;
        }
    }

    fn check_map(&mut self, schema: &Value, map: &Field) {
        let entries = map.entries();
        self.check_length(schema, map, entries.len(), &MAP_LENGTH);

        for name in texts(&schema["required"]) {
            self.findings.require(&map.name(name));
        }

        for (name, entry) in entries {
            if let Some(property) = schema["properties"].get(name) {
                self.check_value(property, &map.name(name));
            } else if schema["additionalProperties"].is_object() {
                self.check_value(&schema["additionalProperties"], &entry);
            } else if schema.is_object() {
                self.report_unlisted(schema, name, &map.name(name));
            }
        }
    }

    /// Reports a field that the schema of its map does not have.
    fn report_unlisted(&mut self, map_schema: &Value, name: &str, field: &Field) {
        let properties = map_schema["properties"].as_object().into_iter().flatten();
        let listed = properties.map(|(name, _)| name.as_str());

        // An open map takes any field, so a name must be very close to count as a misspelling.
        let is_open = map_schema["x-kubernetes-preserve-unknown-fields"] == true;
        let meant = if is_open {
            spelling::nearest_miss(name, listed)
        } else {
            spelling::near_miss(name, listed)
        };

        let error = if self.is_crd {
            "is not a field of the CRD"
        } else {
            "is not a field"
        };
        match meant {
            Some(meant) => {
                self.findings
                    .error_at_key(field, format!("{error}. Did you mean {meant}?"));
            }
            None if is_open => {}
            None if self.is_crd => self.findings.error_at_key(field, error),
            None => {
                let warning = "is not a field that nodeledger knows, and was not checked";
                self.findings.warn_at_key(field, warning);
            }
        }
    }

    fn check_list(&mut self, schema: &Value, list: &Field) {
        let items = list.items();
        self.check_length(schema, list, items.len(), &LIST_LENGTH);

        let mut identities = HashSet::new();
        for item in &items {
            self.check_value(&schema["items"], item);

            if let Some(identity) = identity_in_list(schema, item.value)
                && !identities.insert(identity)
            {
                self.findings.error(item, "is in the list twice");
            }
        }
    }

    fn check_text(&mut self, schema: &Value, field: &Field, text: &str) {
        self.check_length(schema, field, text.chars().count(), &TEXT_LENGTH);

        if let Some(pattern) = schema["pattern"].as_str()
            && Regex::new(pattern).is_ok_and(|regex| !regex.is_match(text))
        {
            let message = match meaning_of_pattern(schema, pattern) {
                Some(meaning) => format!("must be {meaning}"),
                None => format!("must match {pattern}"),
            };
            self.findings.error(field, message);
        }

        if schema["format"] == "date-time" && chrono::DateTime::parse_from_rfc3339(text).is_err() {
            self.findings.error(field, "must be an RFC 3339 time");
        }
    }

    fn check_number(&mut self, schema: &Value, field: &Field, number: f64) {
        let least = schema["minimum"].as_f64();
        let mut most = schema["maximum"].as_f64();

        // The limit of the type is worth naming only when it is the one that is broken.
        let most_of_int32 = f64::from(i32::MAX);
        if most.is_none() && schema["format"] == "int32" && number > most_of_int32 {
            most = Some(most_of_int32);
        }

        let range = match (least, most) {
            (Some(least), Some(most)) if number < least || number > most => {
                format!("from {least} to {most}")
            }
            (Some(least), None) if number < least => format!("at least {least}"),
            (None, Some(most)) if number > most => format!("at most {most}"),
            _ => return,
        };
        self.findings.error(field, format!("must be {range}"));
    }
}

/// Says in words which type a value should have had, or gives `None` if it has that type.
fn wanted_type(schema: &Value, value: &Value) -> Option<&'static str> {
    if schema["x-kubernetes-int-or-string"] == true && !value.is_i64() && !value.is_string() {
        return Some("a whole number or text; put a fraction in quotes");
    }

    match schema["type"].as_str()? {
        "object" if !value.is_object() => Some("a map"),
        "array" if !value.is_array() => Some("a list"),
        "string" if value.is_number() || value.is_boolean() => Some("text; put it in quotes"),
        "string" if !value.is_string() => Some("text"),
        "integer" if !value.is_i64() => Some("a whole number, without quotes"),
        "number" if !value.is_number() => Some("a number, without quotes"),
        "boolean" if !value.is_boolean() => Some("true or false, without quotes"),
        _ => None,
    }
}

/// The values that no two items of a list may share, or `None` if the list allows repeats.
fn identity_in_list<'a>(list_schema: &Value, item: &'a Value) -> Option<Vec<&'a Value>> {
    match list_schema["x-kubernetes-list-type"].as_str()? {
        "set" => Some(vec![item]),
        "map" => {
            let keys = texts(&list_schema["x-kubernetes-list-map-keys"]);
            Some(keys.map(|key| &item[key]).collect())
        }
        _ => None,
    }
}

/// A built-in schema says what its pattern means. A CRD's pattern is looked up.
fn meaning_of_pattern<'a>(schema: &'a Value, pattern: &str) -> Option<&'a str> {
    if let Some(meaning) = schema["x-meaning"].as_str() {
        return Some(meaning);
    }
    let (_, meaning) = PATTERN_MEANINGS
        .iter()
        .find(|(part, _)| pattern.contains(part))?;
    Some(meaning)
}

/// The texts of a list in a schema. An absent list has none.
fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}
