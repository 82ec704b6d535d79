//! Tests that an empty list, map or object counts as different from an absent one wherever
//! Karpenter's hash of a template does so too.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::domain::kubernetes::reference::Reference;
use crate::domain::previews::assess::assess;
use crate::domain::previews::tests::support::{edit, first_reason, fleet, starter, step, with};
use crate::domain::previews::view::Action;

const POOL: &str = "NodePool";
const CLASS: &str = "EC2NodeClass";
const AKS: &str = "AKSNodeClass";

/// Why an edit replaces a node of the template, as "reason certainty". It is empty if the node
/// stays.
fn verdict(before: &Value, after: &Value) -> String {
    let step = step(before, after);
    let mut fleet = fleet(1);
    fleet.nodes[0].templates = vec![Reference::new(&step.kind, &step.name)];
    first_reason(&assess(&[step], &fleet, None))
}

#[test]
fn adding_or_removing_an_empty_hashed_field_replaces_every_node() {
    for (kind, field, empty, expected) in [
        (
            POOL,
            "template.spec.taints",
            json!([]),
            "NodePoolDrifted will",
        ),
        (
            POOL,
            "template.spec.startupTaints",
            json!([]),
            "NodePoolDrifted will",
        ),
        (
            POOL,
            "template.metadata.labels",
            json!({}),
            "NodePoolDrifted will",
        ),
        (
            POOL,
            "template.metadata.annotations",
            json!({}),
            "NodePoolDrifted will",
        ),
        (CLASS, "tags", json!({}), "NodeClassDrift will"),
        (CLASS, "networkInterfaces", json!([]), "NodeClassDrift will"),
        (CLASS, "cpuOptions", json!({}), "NodeClassDrift will"),
        (CLASS, "kubelet", json!({}), "NodeClassDrift will"),
        (CLASS, "userData", json!(""), "NodeClassDrift will"),
        (
            CLASS,
            "detailedMonitoring",
            json!(false),
            "NodeClassDrift will",
        ),
        (AKS, "kubelet", json!({}), "NodeClassDrift will"),
        (AKS, "security", json!({}), "NodeClassDrift will"),
        ("NodeClass", "tags", json!({}), "NodeClassDrift may"),
        // The alpha webhook keeps an empty structure.
        (
            "AWSNodeTemplate",
            "metadataOptions",
            json!({}),
            "NodeTemplateDrift may",
        ),
    ] {
        let absent = starter(kind);
        let present = with(&absent, &format!("spec.{field}"), empty);
        assert_eq!(
            verdict(&absent, &present),
            expected,
            "adding {field} to {kind}"
        );
        assert_eq!(
            verdict(&present, &absent),
            expected,
            "removing {field} from {kind}"
        );
        assert_eq!(verdict(&present, &present), "", "keeping {field} in {kind}");
    }
}

#[test]
fn an_empty_field_counts_inside_another_too() {
    for (kind, parent, name, empty) in [
        (CLASS, "spec.kubelet", "clusterDNS", json!([])),
        (CLASS, "spec.kubelet", "systemReserved", json!({})),
        (CLASS, "spec.kubelet", "evictionSoftGracePeriod", json!({})),
        (AKS, "spec.kubelet", "allowedUnsafeSysctls", json!([])),
        (AKS, "spec.linuxOSConfig", "sysctls", json!({})),
    ] {
        let absent = with(&starter(kind), parent, json!({}));
        let present = with(&absent, &format!("{parent}.{name}"), empty);
        assert_eq!(verdict(&absent, &present), "NodeClassDrift will", "{name}");
    }
}

#[test]
fn an_empty_field_that_is_not_hashed_or_not_stored_replaces_nothing() {
    for (kind, field, empty) in [
        (POOL, "template.spec.taints", Value::Null),
        (POOL, "template.metadata", json!({})),
        (POOL, "limits", json!({})),
        (CLASS, "metadataOptions", json!({})),
        (CLASS, "capacityReservationSelectorTerms", json!([])),
        (AKS, "tags", json!({})),
        ("Provisioner", "taints", json!([])),
        ("Provisioner", "labels", json!({})),
        ("AWSNodeTemplate", "tags", json!({})),
        ("AWSNodeTemplate", "amiSelector", json!({})),
        ("AWSNodeTemplate", "blockDeviceMappings", json!([])),
    ] {
        let absent = starter(kind);
        let present = with(&absent, &format!("spec.{field}"), empty);
        assert_eq!(verdict(&absent, &present), "", "{field} of {kind}");
    }
}

#[test]
fn another_spelling_of_a_value_replaces_nothing() {
    let taints = json!([
        {"key": "a", "effect": "NoSchedule"},
        {"key": "b", "effect": "NoSchedule"},
    ]);
    let reordered = json!([
        {"key": "b", "effect": "NoSchedule", "value": ""},
        {"key": "a", "effect": "NoSchedule"},
    ]);
    let disk = json!([{"ebs": {"volumeSize": "1Ti"}}]);
    let same_disk = json!([{"ebs": {"volumeSize": "1024Gi"}, "rootVolume": false}]);
    let grace = json!({"memory.available": "90s"});
    let same_grace = json!({"memory.available": "1m30s"});

    for (kind, field, spelling, other_spelling) in [
        (POOL, "spec.template.spec.taints", taints, reordered),
        (
            POOL,
            "spec.template.spec.expireAfter",
            json!("720h"),
            json!("43200m"),
        ),
        (CLASS, "spec.blockDeviceMappings", disk, same_disk),
        (
            CLASS,
            "spec.kubelet.evictionSoftGracePeriod",
            grace,
            same_grace,
        ),
    ] {
        let before = with(&starter(kind), field, spelling);
        let after = with(&starter(kind), field, other_spelling);
        assert_eq!(verdict(&before, &after), "", "{field}");
    }
}

#[test]
fn a_tag_is_text_whatever_its_key() {
    let tagged = |tags: Value| with(&starter(CLASS), "spec.tags", tags);
    assert_eq!(
        verdict(&tagged(json!({})), &tagged(json!({"value": ""}))),
        "NodeClassDrift will"
    );
    let hour = tagged(json!({"expireAfter": "1h"}));
    assert_eq!(
        verdict(&hour, &tagged(json!({"expireAfter": "60m"}))),
        "NodeClassDrift will"
    );
}

#[test]
fn an_empty_field_is_a_change_with_a_diff_and_a_patch() {
    let field = "spec.template.spec.taints";
    let pool = starter(POOL);
    let step = step(&pool, &with(&pool, field, json!([])));
    assert_eq!(step.action(), Action::Update);

    let hides_secrets = false;
    let diff = step.diff(hides_secrets);
    assert!(
        diff.lines()
            .any(|line| line.starts_with('+') && line.ends_with("taints: []"))
    );

    let live = step.before.as_ref().unwrap();
    let patch = live.patch_to(step.wanted.as_ref().unwrap());
    assert_eq!(
        patch[2],
        json!({"op": "add", "path": "/spec/template/spec/taints", "value": []})
    );

    let impact = assess(&[step], &fleet(2), None);
    assert_eq!(impact.objects[0].changes[0].field, field);
    assert_eq!(impact.objects[0].changes[0].nodes, 2);
}

#[test]
fn emptying_a_map_does_not_go_back_to_a_template_that_had_none() {
    let original = starter(CLASS);
    let mut fleet = fleet(1);
    fleet.nodes[0].origins = vec![Arc::new(original.clone())];

    let tagged = with(&original, "spec.tags", json!({"team": "a"}));
    let impact = edit(&tagged, "spec.tags", json!({}), &fleet);
    assert_eq!(impact.replaced.len(), 1);
    assert_eq!(impact.objects[0].changes[0].nodes, 1);
}
