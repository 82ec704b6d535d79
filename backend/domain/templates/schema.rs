//! The structural schemas of CRDs, checked as an API server checks them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use kube_cel::ErrorKind;
use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling;
use crate::domain::base::text::count;
use crate::domain::kubernetes::names::{self, LABEL_VALUE, QUALIFIED};
use crate::domain::manifests::field::{Field, FieldPath, Step};
use crate::domain::manifests::yaml::read;
use crate::domain::templates::check::Findings;
use crate::domain::templates::placeholder;

/// Those of an object's metadata that people write.
const METADATA_FIELDS: [&str; 6] = [
    "name",
    "generateName",
    "namespace",
    "labels",
    "annotations",
    "finalizers",
];

static PRESENCE_TEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"has\([^)]*\)").expect("a valid pattern"));

/// The schemas that a CRD serves, by version.
#[derive(Clone, Debug)]
pub struct Crd {
    pub kind: String,
    pub schemas: BTreeMap<String, Value>,
}

impl Crd {
    pub fn of(crd: &Value) -> Option<Self> {
        let served = crd["spec"]["versions"]
            .as_array()?
            .iter()
            .filter(|version| version["served"] != false);
        let schema = |version: &Value| {
            Some((
                version["name"].as_str()?.to_owned(),
                version["schema"]["openAPIV3Schema"].clone(),
            ))
        };
        Some(Self {
            kind: crd["spec"]["names"]["kind"].as_str()?.to_owned(),
            schemas: served.filter_map(schema).collect(),
        })
    }

    /// The CRDs among a file's documents.
    pub fn read(text: &str) -> Result<Vec<Self>, Invalid> {
        let documents = read::read(text)?;
        let objects = documents.iter().flat_map(|document| {
            document.value["items"]
                .as_array()
                .into_iter()
                .flatten()
                .chain([&document.value])
        });
        Ok(objects.filter_map(Self::of).collect())
    }
}

/// Writes the schema's defaults where a value has none.
pub fn fill(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
            for (name, field) in fields {
                fill(
                    schema["properties"]
                        .get(name)
                        .unwrap_or(&schema["additionalProperties"]),
                    field,
                );
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| fill(&schema["items"], item)),
        _ => {}
    }
}

/// The schema of a field. It is null for one that is not known.
pub fn part_of<'a>(schema: &'a Value, path: &FieldPath) -> &'a Value {
    path.0.iter().fold(schema, |schema, step| match step {
        Step::Index(_) => &schema["items"],
        Step::Name(name) | Step::Key(name) => schema["properties"]
            .get(name)
            .unwrap_or(&schema["additionalProperties"]),
    })
}

/// What every object must have, whatever its kind.
pub fn check_envelope(root: &Field, findings: &mut Findings) {
    for (name, _) in root.entries() {
        let is_known = ["apiVersion", "kind", "metadata", "spec", "status"].contains(&name);
        findings.reject_unless(
            is_known,
            &root.name(name),
            "is not a field of a manifest; it may belong under spec",
        );
    }
    let metadata = root.get("metadata");
    for (name, _) in metadata.entries() {
        if let Some(meant) =
            spelling::near_miss(name, METADATA_FIELDS).filter(|meant| *meant != name)
        {
            findings.reject(
                &metadata.name(name),
                format!("is not a field. Did you mean {meant}?"),
            );
        }
    }
    // What a cluster has exported carries Karpenter's own.
    for field in ["metadata.finalizers", "metadata.ownerReferences"].map(|field| root.get(field)) {
        if field.is_set() && !root.get("metadata.uid").exists() {
            findings.warn(
                &field,
                "is no part of a template, and is left out when applying and exporting",
            );
        }
    }
    let name = root.get("metadata.name");
    match name.text() {
        // It is stored as it is, with its placeholder.
        Some(text) if text.len() > 253 || text.contains(char::is_control) => {
            findings.reject(&name, "must be one line of at most 253 characters")
        }
        Some(text) => findings.require(
            names::is_subdomain(text),
            &name,
            "must be lower-case letters, digits, - and ., at most 253",
        ),
        None if name.exists() => findings.error(&name, "must be text; put it in quotes"),
        None => findings.require(
            root.get("metadata.generateName").text().is_some(),
            &name,
            "is required",
        ),
    }
    for (map, is_labels) in [
        (root.get("metadata.labels"), true),
        (root.get("metadata.annotations"), false),
    ] {
        findings.require(
            !map.exists() || map.value.is_object(),
            &map,
            "must be a map",
        );
        for (key, value) in map.entries() {
            findings.reject_unless(names::is_qualified(key), &value, QUALIFIED);
            match value.text() {
                Some(text) => findings.require(
                    !is_labels || names::is_label_value(text),
                    &value,
                    LABEL_VALUE,
                ),
                None => findings.error(&value, "must be text; put it in quotes"),
            }
        }
    }
}

pub fn check_built_in(schema: &Value, spec: &Field, findings: &mut Findings) {
    Walk {
        findings,
        is_complete: false,
        is_oversized: false,
    }
    .value(schema, spec);
}

pub fn check_against_crd(schema: &Value, root: &Field, findings: &mut Findings) {
    let mut walk = Walk {
        findings,
        is_complete: true,
        is_oversized: false,
    };
    let (spec, spec_schema) = (root.get("spec"), &schema["properties"]["spec"]);
    if spec.exists() {
        walk.value(spec_schema, &spec);
    } else if schema["required"]
        .as_array()
        .is_some_and(|required| required.contains(&"spec".into()))
    {
        walk.findings.error(&spec, "is required");
    }
    // CEL's cost is bounded only by the schema's limits.
    if walk.is_oversized {
        return;
    }
    let is_malformed = findings.has_errors();
    for broken in kube_cel::validate(schema, root.value, None)
        .err()
        .into_iter()
        .flatten()
    {
        let field = broken
            .field_path
            .split(['.', '[', ']'])
            .filter(|step| !step.is_empty())
            .fold(root.clone(), |field, step| {
                let item = step
                    .parse()
                    .ok()
                    .and_then(|index: usize| field.items().into_iter().nth(index));
                item.unwrap_or_else(|| {
                    if field.value.get(step).is_some() {
                        field.name(step)
                    } else {
                        field
                    }
                })
            });
        if reads_placeholder(&broken.rule, &field) {
            continue;
        }
        match broken.kind {
            ErrorKind::ValidationFailure => findings.error(
                &field,
                format!("breaks a rule of the CRD: {}", broken.message),
            ),
            _ if is_malformed => {}
            // An API server refuses what a rule fails on, such as a field that it reads and that is missing.
            ErrorKind::EvaluationError => findings.error(
                &field,
                format!(
                    "breaks a rule of the CRD: {}",
                    failure(schema, &broken.rule).unwrap_or(&broken.message)
                ),
            ),
            _ => findings.warn(
                &field,
                format!(
                    "has a rule that only the cluster can check: {}",
                    broken.rule
                ),
            ),
        }
    }
}

/// Whether the verdict of a CEL rule on a field may change once a placeholder is filled in.
fn reads_placeholder(rule: &str, field: &Field) -> bool {
    // A field is there whatever its value.
    let rule = PRESENCE_TEST.replace_all(rule, "");
    let names: Vec<_> = rule.split(|c: char| !c.is_alphanumeric()).collect();
    let reads_entries = rule.contains("self.all(") || rule.contains("self.exists(");
    placeholder::all(field).iter().any(|unfilled| {
        match &unfilled.field.path.0[field.path.0.len()..] {
            [] => true,
            [_] if reads_entries && !field.value.is_object() => true,
            // The keys of a map are not named, and its rules read them one by one.
            [key] if reads_entries => key.token().contains(unfilled.written),
            steps => {
                let own = steps.iter().rfind(|step| !matches!(step, Step::Index(_)));
                own.is_some_and(|name| names.contains(&name.token().as_str()))
            }
        }
    })
}

/// The message that a schema has for one of its CEL rules.
fn failure<'a>(schema: &'a Value, rule: &str) -> Option<&'a str> {
    match schema {
        Value::Object(_) if schema["rule"] == rule => schema["message"].as_str(),
        Value::Object(fields) => fields.values().find_map(|field| failure(field, rule)),
        Value::Array(items) => items.iter().find_map(|item| failure(item, rule)),
        _ => None,
    }
}

struct Walk<'a> {
    findings: &'a mut Findings,
    /// Whether the schema has every field that the cluster accepts.
    is_complete: bool,
    is_oversized: bool,
}

impl Walk<'_> {
    fn value(&mut self, schema: &Value, field: &Field) {
        if self.findings.is_unknown(field) {
            return;
        }
        let value = field.value;
        let wanted = match schema["type"].as_str() {
            _ if value.is_null() && field.path.0.len() == 1 => return self.object(schema, field),
            _ if schema["x-kubernetes-int-or-string"] == true
                && !value.is_i64()
                && !value.is_string() =>
            {
                "a whole number or text; put a fraction in quotes"
            }
            Some("object") if !value.is_object() => "a map",
            Some("array") if !value.is_array() => "a list",
            Some("string") if value.is_number() || value.is_boolean() => "text; put it in quotes",
            Some("string") if !value.is_string() => "text",
            Some("integer") if !value.is_i64() => "a whole number, without quotes",
            Some("number") if !value.is_number() => "a number, without quotes",
            Some("boolean") if !value.is_boolean() => "true or false, without quotes",
            _ => "",
        };
        if !wanted.is_empty() {
            return self.findings.error(field, format!("must be {wanted}"));
        }
        if let Some(choices) = schema["enum"]
            .as_array()
            .filter(|choices| !choices.contains(value))
        {
            let choices: Vec<_> = choices
                .iter()
                .map(|choice| Field::root(choice).shown())
                .collect();
            self.findings
                .error(field, format!("must be one of {}", choices.join(", ")));
        }
        match value {
            Value::Object(_) => self.object(schema, field),
            Value::Array(_) => self.list(schema, field),
            Value::String(text) => self.text(schema, field, text),
            Value::Number(number) => {
                self.number(schema, field, number.as_f64().unwrap_or_default())
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn size(&mut self, schema: &Value, field: &Field, size: usize, measure: &str, noun: &str) {
        if let Some(least) = schema[format!("min{measure}")]
            .as_u64()
            .filter(|least| (size as u64) < *least)
        {
            self.findings
                .error(field, format!("must have at least {}", count(least, noun)));
        }
        if let Some(most) = schema[format!("max{measure}")]
            .as_u64()
            .filter(|most| size as u64 > *most)
        {
            self.findings
                .error(field, format!("may have at most {}", count(most, noun)));
            self.is_oversized = true;
        }
    }

    fn object(&mut self, schema: &Value, field: &Field) {
        let entries = field.entries();
        self.size(schema, field, entries.len(), "Properties", "key");
        for name in schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            self.findings
                .require(field.name(name).exists(), &field.name(name), "is required");
        }
        for (name, entry) in entries {
            if let Some(property) = schema["properties"].get(name) {
                self.value(property, &field.name(name));
            } else if schema["additionalProperties"].is_object() {
                self.value(&schema["additionalProperties"], &entry);
            } else if schema.is_object() {
                self.unknown(schema, name, &field.name(name));
            }
        }
    }

    /// A field that the schema of its parent lacks.
    fn unknown(&mut self, schema: &Value, name: &str, field: &Field) {
        let known = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(known, _)| known.as_str());
        let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true;
        let meant = if is_open {
            spelling::nearest_miss(name, known)
        } else {
            spelling::near_miss(name, known)
        };
        match meant {
            Some(meant) if self.is_complete => self.findings.reject(
                field,
                format!("is not a field of the CRD. Did you mean {meant}?"),
            ),
            Some(meant) => self
                .findings
                .reject(field, format!("is not a field. Did you mean {meant}?")),
            None if is_open => {}
            None if self.is_complete => self.findings.reject(field, "is not a field of the CRD"),
            None => self.findings.doubt(
                field,
                "is not a field that nodeledger knows, and was not checked",
            ),
        }
    }

    fn list(&mut self, schema: &Value, field: &Field) {
        let items = field.items();
        self.size(schema, field, items.len(), "Items", "item");
        let mut seen = std::collections::HashSet::new();
        for item in &items {
            self.value(&schema["items"], item);
            let keys = schema["x-kubernetes-list-map-keys"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let identity: Vec<_> = match schema["x-kubernetes-list-type"].as_str() {
                Some("set") => vec![item.value],
                Some("map") => keys.map(|key| &item.value[key]).collect(),
                _ => continue,
            };
            self.findings
                .require(seen.insert(identity), item, "is in the list twice");
        }
    }

    fn text(&mut self, schema: &Value, field: &Field, text: &str) {
        self.size(schema, field, text.chars().count(), "Length", "character");
        let pattern = schema["pattern"]
            .as_str()
            .and_then(|pattern| Regex::new(pattern).ok());
        if let Some(pattern) = pattern.filter(|pattern| !pattern.is_match(text)) {
            let wanted = schema["x-meaning"]
                .as_str()
                .or_else(|| meaning(pattern.as_str()));
            self.findings.error(
                field,
                wanted.map_or_else(
                    || format!("must match {pattern}"),
                    |wanted| format!("must be {wanted}"),
                ),
            );
        }
        if schema["format"] == "date-time" {
            self.findings.require(
                chrono::DateTime::parse_from_rfc3339(text).is_ok(),
                field,
                "must be an RFC 3339 time",
            );
        }
    }

    fn number(&mut self, schema: &Value, field: &Field, number: f64) {
        let (least, most) = (schema["minimum"].as_f64(), schema["maximum"].as_f64());
        let most = most.or((schema["format"] == "int32")
            .then_some(i32::MAX.into())
            .filter(|most| number > *most));
        if least.is_some_and(|least| number < least) || most.is_some_and(|most| number > most) {
            let range = match (least, most) {
                (Some(least), Some(most)) => format!("from {least} to {most}"),
                (Some(least), None) => format!("at least {least}"),
                (None, most) => format!("at most {}", most.unwrap_or_default()),
            };
            self.findings.error(field, format!("must be {range}"));
        }
    }
}

/// Words for the patterns of Karpenter's CRDs, which are too long to read.
fn meaning(pattern: &str) -> Option<&'static str> {
    let meanings = [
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
    meanings
        .iter()
        .find(|(part, _)| pattern.contains(part))
        .map(|(_, meaning)| *meaning)
}
