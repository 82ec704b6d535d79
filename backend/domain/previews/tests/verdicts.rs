//! What a preview puts first, and when it passes a gate.

use serde_json::{Value, json};

use crate::domain::base::time::at;
use crate::domain::kubernetes::resource::{Resource, Watch, WatchState};
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::tests::{change, fleet, starter, step, with};
use crate::domain::previews::verdict::Gate;
use crate::domain::previews::view::*;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::Source;
use crate::domain::templates::kinds;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::ownership::Manager;
use crate::domain::templates::resolved::Resolved;

fn watch(resource: Resource, state: WatchState, until: &str) -> Watch {
    Watch {
        resource,
        state,
        detail: None,
        watched_until: Some(at(until)),
        left_out: Vec::new(),
    }
}

/// Adds a taint at noon, where no node is known and the Nodes are being watched unless `other` is their watch.
fn tainting_with(other: Watch) -> Impact {
    let pool = starter("NodePool");
    let taints = json!([{"key": "a", "effect": "NoSchedule"}]);
    let steps = [step(
        &pool,
        &with(&pool, "spec.template.spec.taints", taints),
        &Resolved::default(),
    )];
    let mut fleet = fleet(0);
    let mut watches = vec![watch(Resource::Nodes, WatchState::Ok, "12:00")];
    watches.retain(|own| own.resource != other.resource);
    watches.push(other);
    fleet.note_watches(&watches, &steps);
    assess(&steps, &fleet)
}

#[test]
fn a_fleet_that_is_not_known_fails_every_gate() {
    for doubtful in [
        watch(Resource::Nodes, WatchState::Forbidden, "12:00"),
        watch(Resource::Nodes, WatchState::Ok, "11:50"),
        watch(Resource::NodeClaims, WatchState::Syncing, "12:00"),
        watch(Resource::NodePools, WatchState::Failed, "12:00"),
        Watch {
            left_out: vec!["web-1".to_owned()],
            ..watch(Resource::NodeClaims, WatchState::Ok, "12:00")
        },
    ] {
        let impact = tainting_with(doubtful);
        assert_eq!(
            impact.gate(1_000),
            Gate::Unknown,
            "{:?}",
            impact.unknown_because
        );
        assert_eq!(
            impact.headline(),
            "It is unknown how many nodes this replaces"
        );
        assert!(impact.objects[0].changes[0].effect.starts_with("Unknown"));
    }
    for harmless in [
        watch(Resource::Nodes, WatchState::Ok, "11:59:30"),
        watch(Resource::Machines, WatchState::Absent, "06:00"),
        watch(Resource::Events, WatchState::Forbidden, "06:00"),
        watch(Resource::Pods, WatchState::Forbidden, "06:00"),
    ] {
        assert_eq!(tainting_with(harmless).gate(0), Gate::Passed);
    }
}

#[test]
fn a_preview_is_outdated_once_the_fleet_is_no_longer_known() {
    let known = tainting_with(watch(Resource::Nodes, WatchState::Ok, "12:00"));
    let unknown = tainting_with(watch(Resource::Nodes, WatchState::Failed, "12:00"));
    assert!(known.outdated_by(&unknown).is_some());
    assert!(unknown.outdated_by(&unknown).is_none());
}

#[test]
fn each_zone_that_is_taken_away_is_named_for_its_own_nodes() {
    let mut fleet = fleet(4);
    for (node, zone) in fleet.nodes.iter_mut().zip(["a", "b", "c", "c"]) {
        node.labels.insert(
            "topology.kubernetes.io/zone".to_owned(),
            format!("us-east-1{zone}"),
        );
    }
    let zones =
        json!([{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["us-east-1a"]}]);
    let impact = change("NodePool", "spec.template.spec.requirements", zones, &fleet);
    assert_eq!(
        impact.objects[0].changes[0].effect,
        "us-east-1b is no longer allowed (1 node); us-east-1c is no longer allowed (2 nodes)"
    );
    assert_eq!(impact.replaced[0].detail, "us-east-1b is no longer allowed");
}

#[test]
fn a_change_that_its_tool_will_refuse_is_the_headline_and_an_error() {
    let at_version =
        |version: &str| with(&starter("MkeLaunchpad"), "spec.mke.version", json!(version));
    let upgrade = |version: &str| {
        let document =
            Source::read_one(kinds::named("MkeLaunchpad").unwrap().starters[0].source).unwrap();
        let live = LiveObject {
            manifest: at_version("3.4.5"),
            ..LiveObject::default()
        };
        let step = Step::new(&document, Some(live), &Target::default(), false);
        assess(
            &[Step {
                after: Some(at_version(version)),
                ..step
            }],
            &fleet(0),
        )
    };
    let jump = upgrade("3.7.15");
    assert_eq!(
        jump.headline(),
        "Will fail: an upgrade may not skip a minor release"
    );
    assert_eq!(
        jump.failures()[0].field.as_deref(),
        Some("spec.mke.version")
    );
    assert!(upgrade("3.5.0").failures().is_empty());
}

#[test]
fn only_a_label_that_exists_was_last_set_by_someone() {
    let labels = "spec.template.metadata.labels";
    let pool = with(&starter("NodePool"), labels, json!({"team": "a"}));
    // The CRD has this map managed whole.
    let fields = json!({"f:spec": {"f:template": {"f:metadata": {"f:labels": {}}}}});
    let remarks = |wanted: Value| {
        let mut step = step(&pool, &with(&pool, labels, wanted), &Resolved::default());
        let manager = Manager {
            name: "kubectl-create".to_owned(),
            at: None,
            fields: fields.clone(),
        };
        step.before.as_mut().unwrap().managers = vec![manager];
        assess(&[step], &fleet(0)).remarks.concat()
    };
    assert!(!remarks(json!({"team": "a", "tier": "gold"})).contains("last set by"));
    assert!(
        remarks(json!({"team": "b"}))
            .contains("labels.team of NodePool general was last set by kubectl-create")
    );
}
