//! Tests of what a preview puts first, of when it passes a limit, and of when it is outdated.

use serde_json::{Value, json};

use crate::domain::base::time::at;
use crate::domain::kubernetes::resource::{Resource, Watch, WatchState};
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::tests::support::{
    BUDGETS, NODE_LABELS, REQUIREMENTS, ZONE_LABEL, edit_starter, fleet, label_in, live, set_label,
    starter, starter_document, step, with,
};
use crate::domain::previews::verdict::LimitCheck;
use crate::domain::previews::view::Impact;
use crate::domain::templates::check::Target;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::ownership::Manager;

fn watch(resource: Resource, state: WatchState, until: &str) -> Watch {
    Watch {
        resource,
        state,
        detail: None,
        watched_until: Some(at(until)),
        left_out: Vec::new(),
    }
}

/// The impact of adding a taint at noon, in a cluster with no known nodes and with this watch. The
/// watch of Nodes is up to date, unless it is the one that is given.
fn tainting_with(given: Watch) -> Impact {
    let pool = starter("NodePool");
    let taints = json!([{"key": "a", "effect": "NoSchedule"}]);
    let tainted = with(&pool, "spec.template.spec.taints", taints);
    let steps = [step(&pool, &tainted)];

    let mut watches = Vec::new();
    if given.resource != Resource::Nodes {
        watches.push(watch(Resource::Nodes, WatchState::Ok, "12:00"));
    }
    watches.push(given);

    let mut fleet = fleet(0);
    fleet.note_watches(&watches, &steps);
    assess(&steps, &fleet, None)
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
            impact.check_limit(1_000),
            LimitCheck::Unknown,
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
        assert_eq!(tainting_with(harmless).check_limit(0), LimitCheck::Passed);
    }
}

#[test]
fn a_preview_is_outdated_once_the_fleet_is_no_longer_known() {
    let known = tainting_with(watch(Resource::Nodes, WatchState::Ok, "12:00"));
    let unknown = tainting_with(watch(Resource::Nodes, WatchState::Failed, "12:00"));
    assert!(known.outdated_by(&unknown).is_some());
    assert!(unknown.outdated_by(&unknown).is_none());
}

fn tagging(fleet: &Fleet) -> Impact {
    edit_starter("EC2NodeClass", "spec.tags", json!({"team": "a"}), fleet)
}

#[test]
fn a_preview_is_outdated_by_other_budgets_or_a_tenth_more_nodes() {
    let previewed = tagging(&fleet(20));
    assert!(previewed.outdated_by(&tagging(&fleet(22))).is_none());
    assert!(previewed.outdated_by(&tagging(&fleet(23))).is_some());

    let wide_open = with(&starter("NodePool"), BUDGETS, json!([{"nodes": "100%"}]));
    let mut with_other_budgets = fleet(20);
    with_other_budgets.live = vec![live(&wide_open)];
    assert!(
        previewed
            .outdated_by(&tagging(&with_other_budgets))
            .is_some()
    );
}

#[test]
fn each_zone_that_is_taken_away_is_named_for_its_own_nodes() {
    let mut fleet = fleet(4);
    for (node, zone) in fleet.nodes.iter_mut().zip(["a", "b", "c", "c"]) {
        set_label(node, ZONE_LABEL, &format!("us-east-1{zone}"));
    }
    let one_zone = json!([label_in(ZONE_LABEL, &["us-east-1a"])]);

    let impact = edit_starter("NodePool", REQUIREMENTS, one_zone, &fleet);
    assert_eq!(
        impact.objects[0].changes[0].effect,
        "us-east-1b is no longer allowed (1 node); us-east-1c is no longer allowed (2 nodes)"
    );
    assert_eq!(impact.replaced[0].detail, "us-east-1b is no longer allowed");
}

#[test]
fn a_family_that_is_taken_away_is_named_even_if_no_node_has_it() {
    let key = "karpenter.k8s.aws/instance-family";
    let mut fleet = fleet(2);
    for node in &mut fleet.nodes {
        set_label(node, key, "r6i");
    }
    let families = |names: &[&str]| {
        let requirements = json!([label_in(key, names)]);
        with(&starter("NodePool"), REQUIREMENTS, requirements)
    };

    let before = families(&["c6i", "m5", "m6i", "r6i"]);
    let impact = assess(&[step(&before, &families(&["c6i"]))], &fleet, None);
    assert_eq!(
        impact.objects[0].changes[0].effect,
        "r6i is no longer allowed. Also no longer allowed: m5, m6i"
    );
}

/// The impact of upgrading MKE from 3.4.5 in a launchpad file.
fn upgrading_mke_to(version: &str) -> Impact {
    let before = with(&starter("MkeLaunchpad"), "spec.mke.version", json!("3.4.5"));
    let document = starter_document("MkeLaunchpad");
    let deletes = false;
    let mut step = Step::new(&document, Some(live(&before)), &Target::default(), deletes);
    step.after = Some(with(&before, "spec.mke.version", json!(version)));
    assess(&[step], &fleet(0), None)
}

#[test]
fn a_change_that_its_tool_will_refuse_is_the_headline_and_an_error() {
    let jump = upgrading_mke_to("3.7.15");
    assert_eq!(
        jump.headline(),
        "Will fail: an upgrade may not skip a minor release"
    );
    assert_eq!(
        jump.failures()[0].field.as_deref(),
        Some("spec.mke.version")
    );

    assert!(upgrading_mke_to("3.5.0").failures().is_empty());
}

/// The remarks on giving a pool these labels, when someone has set `team: a` with kubectl.
fn remarks_on_relabelling(labels: Value) -> String {
    let pool = with(&starter("NodePool"), NODE_LABELS, json!({"team": "a"}));
    let mut step = step(&pool, &with(&pool, NODE_LABELS, labels));
    let kubectl = Manager {
        name: "kubectl-create".to_owned(),
        at: None,
        // The CRD has this map managed whole.
        fields: json!({"f:spec": {"f:template": {"f:metadata": {"f:labels": {}}}}}),
    };
    step.before.as_mut().unwrap().managers = vec![kubectl];
    assess(&[step], &fleet(0), None).remarks.concat()
}

#[test]
fn only_a_label_that_exists_was_last_set_by_someone() {
    let on_adding = remarks_on_relabelling(json!({"team": "a", "tier": "gold"}));
    assert!(!on_adding.contains("last set by"));

    let on_changing = remarks_on_relabelling(json!({"team": "b"}));
    assert!(on_changing.contains("labels.team of NodePool general was last set by kubectl-create"));
}
