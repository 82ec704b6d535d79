//! Words a node's removal, or a change of a template, as one of Grafana's annotations.

use serde_json::{Value, json};

use crate::domain::templates::view::LiveRevision;

/// `node` is an ended node as JSON.
pub fn of_removal(node: &Value) -> Value {
    let name = node["name"].as_str().unwrap_or_default();
    let cause = &node["end_cause"];
    let summary = cause["summary"].as_str().unwrap_or_default();
    let certainty = cause["certainty"].as_str().unwrap_or_default();

    // Tags are sent as a list, because Grafana would split a text at every comma in a name.
    let mut tags = Vec::new();
    tags.extend(node["cluster"].as_str());
    tags.extend(node["pool"].as_str());
    tags.extend(cause["kind"].as_str());

    json!({
        "time": node["ended_at"],
        "title": format!("{name} was removed"),
        "text": escape_html(&format!("{summary} ({certainty})")),
        "tags": tags,
        "id": node["id"],
    })
}

pub fn of_template_change(change: &LiveRevision) -> Value {
    let mut details = vec![format!("Revision {}", change.revision)];
    details.extend(change.author.clone());
    details.extend(change.message.clone());

    json!({
        "time": change.at,
        "title": format!("{} {}", change.kind, change.name),
        "text": escape_html(&details.join(", ")),
        "tags": [change.cluster, change.kind],
        "id": format!("{}-{}", change.template_id, change.revision),
    })
}

/// Adds a line to an annotation's text.
pub fn add_line(annotation: &mut Value, line: &str) {
    let text = annotation["text"].as_str().unwrap_or_default();
    annotation["text"] = json!(format!("{text}<br>{line}"));
}

/// Grafana reads an annotation's text as HTML.
fn escape_html(text: &str) -> String {
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    escaped.to_string()
}
