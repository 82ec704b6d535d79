//! Makes the manifests, steps and fleets that the tests of previews share.

use serde_json::{Value, json};

use crate::domain::base::ids::{self, ClusterId};
use crate::domain::base::time::at;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::yaml::write;
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Impact;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds;
use crate::domain::templates::live::LiveObject;

// Fields of a NodePool.
pub const BUDGETS: &str = "spec.disruption.budgets";
pub const CONSOLIDATE_AFTER: &str = "spec.disruption.consolidateAfter";
pub const NODE_LABELS: &str = "spec.template.metadata.labels";
pub const REQUIREMENTS: &str = "spec.template.spec.requirements";

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// The first template that nodeledger offers as a start for a kind.
pub fn starter_document(kind: &str) -> Document {
    let source = kinds::named(kind).unwrap().starters[0].source;
    Source::read_one(source).unwrap()
}

/// The manifest of a kind's starter, with its defaults filled in.
pub fn starter(kind: &str) -> Value {
    starter_document(kind).defaulted(&Target::default())
}

/// A copy of a manifest in which one field is set.
pub fn with(manifest: &Value, field: &str, value: Value) -> Value {
    let mut manifest = manifest.clone();
    FieldPath::of(field).set(&mut manifest, Some(value));
    manifest
}

/// The requirement that a label has one of these values.
pub fn label_in(key: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}

/// A manifest as an object of the cluster, of which nothing more is known.
pub fn live(manifest: &Value) -> LiveObject {
    LiveObject {
        manifest: manifest.clone(),
        ..LiveObject::default()
    }
}

/// The step from one manifest to another.
pub fn step(before: &Value, after: &Value) -> Step {
    step_from_live(live(before), after)
}

pub fn step_from_live(before: LiveObject, after: &Value) -> Step {
    let document = Source::read_one(&write::emit(after)).unwrap();
    let deletes = false;
    Step::new(&document, Some(before), &Target::default(), deletes)
}

/// The impact of going from one manifest to another.
pub fn impact_of(before: &Value, after: &Value, fleet: &Fleet) -> Impact {
    assess(&[step(before, after)], fleet, None)
}

/// The impact of setting one field of a manifest.
pub fn edit(before: &Value, field: &str, value: Value, fleet: &Fleet) -> Impact {
    impact_of(before, &with(before, field, value), fleet)
}

/// The impact of setting one field of a kind's starter.
pub fn edit_starter(kind: &str, field: &str, value: Value, fleet: &Fleet) -> Impact {
    edit(&starter(kind), field, value, fleet)
}

/// Each node that goes, as "name reason certainty".
pub fn going(impact: &Impact) -> Vec<String> {
    impact
        .replaced
        .iter()
        .map(|node| format!("{} {} {}", node.name, node.reason, node.certainty))
        .collect()
}

/// Why the first node goes, as "reason certainty". It is empty if no node goes.
pub fn first_reason(impact: &Impact) -> String {
    match impact.replaced.first() {
        Some(node) => format!("{} {}", node.reason, node.certainty),
        None => String::new(),
    }
}

/// A fleet at noon. Its nodes are `n000`, `n001` and so on: empty, ready, on-demand m5.larges of
/// the pool `general` and the class `default`, in us-east-1a.
pub fn fleet(nodes: usize) -> Fleet {
    Fleet {
        cluster: Some(ids::fresh()),
        now: at("12:00"),
        nodes: (0..nodes).map(node).collect(),
        ..Fleet::default()
    }
}

fn node(number: usize) -> FleetNode {
    let snapshot = Snapshot::machine(&format!("n{number:03}"), "i-1")
        .labelled("karpenter.sh/nodepool", "general")
        .labelled(ZONE_LABEL, "us-east-1a")
        .condition("Ready", true, "", "10:00");
    let cluster = ClusterId(uuid::Uuid::nil());
    let object = Object::new(cluster, snapshot.seen("10:00").header(), &snapshot);
    let record = NodeRecord::of(&[&object]).unwrap();
    FleetNode {
        id: ids::fresh(),
        templates: vec![
            Reference::new("NodePool", "general"),
            Reference::new("EC2NodeClass", "default"),
        ],
        image: Some("ami-1".to_owned()),
        ..FleetNode::of(&record)
    }
}

pub fn set_label(node: &mut FleetNode, key: &str, value: &str) {
    node.labels.insert(key.to_owned(), value.to_owned());
}
