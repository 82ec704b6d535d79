//! Converts the selectors of an AWSNodeTemplate, which are maps, to the lists of terms of v1beta1.
//!
//! In a map, a value can list alternatives with commas between them. A term has only one value for
//! each key, so there is a term for each combination.

use serde_json::{Map, Value, json};

use crate::domain::templates::conversion::draft::Draft;
use crate::domain::templates::kinds::karpenter::selectors::{GROUPS, IMAGES, SUBNETS};
use crate::domain::templates::placeholder;

const IMAGE_SELECTOR: &str = "spec.amiSelector";
const MOST_TERMS: usize = 30;

pub fn to_terms(class: &mut Draft) {
    convert(class, "spec.subnetSelector", SUBNETS);
    convert(class, "spec.securityGroupSelector", GROUPS);
    convert(class, IMAGE_SELECTOR, IMAGES);
}

fn convert(class: &mut Draft, old_field: &str, new_name: &str) {
    let Some(Value::Object(selector)) = class.take(old_field) else {
        return;
    };

    let terms = match selector.get("aws-ids").or(selector.get("aws::ids")) {
        Some(ids) => {
            if selector.len() > 1 {
                let message = "keeps only its ids, which must now stand alone; \
                    check that its other keys did not rule some out";
                class.note(old_field, message);
            }
            id_terms(class, old_field, ids)
        }
        None => combined_terms(class, old_field, &selector),
    };
    class.set(&format!("spec.{new_name}"), terms);
    class.note(old_field, format!("became spec.{new_name}"));
}

fn id_terms(class: &mut Draft, field: &str, ids: &Value) -> Vec<Value> {
    if placeholder::is_unfilled(ids) {
        let message =
            "has a placeholder, which must now stand for one id. Add a term for each further id";
        class.note(field, message);
    }
    alternatives(ids)
        .into_iter()
        .map(|id| json!({"id": id}))
        .collect()
}

fn combined_terms(class: &mut Draft, field: &str, selector: &Map<String, Value>) -> Vec<Value> {
    let is_for_images = field == IMAGE_SELECTOR;

    let mut terms = vec![json!({})];
    for (key, written) in selector {
        // In an image's name or tag, a comma was never a separator.
        let values = if is_for_images && key != "aws::owners" {
            vec![written.clone()]
        } else {
            alternatives(written)
        };
        if values.len() * terms.len() > MOST_TERMS {
            let message = format!(
                "would need more than {MOST_TERMS} terms. Supply ids, or one tag that covers them"
            );
            class.refuse(field, message);
            return Vec::new();
        }

        let mut extended = Vec::new();
        for value in &values {
            for mut term in terms.iter().cloned() {
                match key.as_str() {
                    "aws::name" if is_for_images => term["name"] = value.clone(),
                    "aws::owners" if is_for_images => term["owner"] = value.clone(),
                    _ => term["tags"][key] = value.clone(),
                }
                extended.push(term);
            }
        }
        terms = extended;
    }

    if is_for_images {
        return complete_image_terms(class, selector, terms);
    }
    terms
}

/// Writes out, or notes, what the alpha releases did by default for images.
fn complete_image_terms(
    class: &mut Draft,
    selector: &Map<String, Value>,
    terms: Vec<Value>,
) -> Vec<Value> {
    if terms.iter().any(|term| term["tags"].is_object()) {
        let message = "selects by tag. \
            Tags on an image no longer act as requirements; put those in the NodePool";
        class.note(IMAGE_SELECTOR, message);
    }
    if selector.contains_key("aws::owners") || selector.contains_key("aws::name") {
        return terms;
    }

    class.note(
        IMAGE_SELECTOR,
        "gains the owners self and amazon, which were the default",
    );
    let mut with_owners = Vec::new();
    for term in &terms {
        for owner in ["self", "amazon"] {
            with_owners.push(json!({
                "tags": term["tags"],
                "owner": owner,
            }));
        }
    }
    with_owners
}

/// Splits a text at its commas.
fn alternatives(value: &Value) -> Vec<Value> {
    let text = value.as_str().unwrap_or_default();
    text.split(',').map(|part| part.trim().into()).collect()
}
