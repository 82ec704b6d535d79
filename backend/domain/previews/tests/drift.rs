//! Tests of which nodes an edit of a pool or class makes drift.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::domain::previews::assess::assess;
use crate::domain::previews::tests::support::{
    REQUIREMENTS, ZONE_LABEL, edit_starter, first_reason, fleet, impact_of, label_in, live,
    set_label, starter, step_from_live, with,
};
use crate::domain::previews::view::Impact;
use crate::domain::templates::drift::Likelihood;
use crate::domain::templates::resolved::{Resolved, Selected};

fn replaced_names(impact: &Impact) -> Vec<&str> {
    impact
        .replaced
        .iter()
        .map(|node| node.name.as_str())
        .collect()
}

/// The starter class, with these terms for its images.
fn class_with_images(terms: Value) -> Value {
    let class = with(&starter("EC2NodeClass"), "spec.amiFamily", json!("AL2023"));
    with(&class, "spec.amiSelectorTerms", terms)
}

fn selected(id: &str, zone: &str) -> Selected {
    Selected {
        id: id.to_owned(),
        name: None,
        zone: Some(zone.to_owned()),
    }
}

/// The impact on one node of changing the starter class, whose selectors have found two subnets and
/// one security group.
fn change_resolved_class(after: &Value) -> Impact {
    let mut class = live(&starter("EC2NodeClass"));
    class.resolved = Resolved {
        subnets: Some(vec![
            selected("subnet-a", "us-east-1a"),
            selected("subnet-b", "us-east-1b"),
        ]),
        security_groups: Some(vec![selected("sg-1", "")]),
        images: None,
        architectures: None,
    };
    assess(&[step_from_live(class, after)], &fleet(1), None)
}

#[test]
fn a_class_tag_replaces_every_node_a_tenth_at_a_time() {
    let impact = edit_starter(
        "EC2NodeClass",
        "spec.tags",
        json!({"team": "a"}),
        &fleet(200),
    );
    assert_eq!(
        impact.headline(),
        "Replaces 200 of 200 nodes, at most 20 at a time"
    );
    assert_eq!(impact.replaced[0].reason, "NodeClassDrift");
    assert_eq!(impact.replaced[0].field, "spec.tags");
}

#[test]
fn a_limit_or_another_spelling_replaces_no_node() {
    let limited = edit_starter("NodePool", "spec.limits.cpu", json!("999"), &fleet(200));
    assert_eq!(limited.headline(), "Replaces no nodes");

    let expire_after = "spec.template.spec.expireAfter";
    let respelt = edit_starter("NodePool", expire_after, json!("720h0m0s"), &fleet(2));
    assert!(respelt.replaced.is_empty());
    assert_eq!(respelt.objects[0].changes[0].effect, "Replaces nothing");
}

#[test]
fn narrowing_the_zones_replaces_exactly_the_nodes_outside_them() {
    let mut fleet = fleet(10);
    let zones = ["a", "b", "c", "a", "b", "c", "a", "d", "d", "d"];
    for (node, zone) in fleet.nodes.iter_mut().zip(zones) {
        set_label(node, ZONE_LABEL, zone);
    }
    let requirements = json!([label_in(ZONE_LABEL, &["a", "b", "c"])]);
    let impact = edit_starter("NodePool", REQUIREMENTS, requirements, &fleet);
    assert_eq!(replaced_names(&impact), ["n007", "n008", "n009"]);
}

#[test]
fn selectors_replace_only_what_no_longer_fits_and_may_where_the_cloud_decides() {
    const SUBNETS: &str = "spec.subnetSelectorTerms";
    const GROUPS: &str = "spec.securityGroupSelectorTerms";
    const IMAGES: &str = "spec.amiSelectorTerms";

    let class = starter("EC2NodeClass");
    let mut more_subnets = class["spec"]["subnetSelectorTerms"].clone();
    more_subnets
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "subnet-c"}));

    for (field, terms, expected) in [
        (SUBNETS, more_subnets, ""),
        (SUBNETS, json!([{"id": "subnet-a"}]), ""),
        (SUBNETS, json!([{"id": "subnet-b"}]), "SubnetDrift will"),
        (SUBNETS, json!([{"tags": {"a": "b"}}]), "SubnetDrift may"),
        (GROUPS, json!([{"id": "sg-1"}]), ""),
        (
            GROUPS,
            json!([{"id": "sg-1"}, {"id": "sg-2"}]),
            "SecurityGroupDrift will",
        ),
        (
            IMAGES,
            json!([{"alias": "al2023@v20260101"}]),
            "AMIDrift may",
        ),
        (
            IMAGES,
            json!([{"alias": "bottlerocket@latest"}]),
            "NodeClassDrift will",
        ),
    ] {
        let impact = change_resolved_class(&with(&class, field, terms.clone()));
        assert_eq!(first_reason(&impact), expected, "{terms}");
    }
}

#[test]
fn pinning_an_image_replaces_the_nodes_that_have_another() {
    let same = change_resolved_class(&class_with_images(json!([{"id": "ami-1"}])));
    assert_eq!(same.headline(), "Replaces no nodes");

    let other = change_resolved_class(&class_with_images(json!([{"id": "ami-2"}])));
    assert_eq!(
        other.headline(),
        "Replaces 1 of 1 node, at most 1 at a time"
    );
}

#[test]
fn unpinning_an_image_may_replace_even_the_nodes_that_were_made_unpinned() {
    let pinned = class_with_images(json!([{"id": "ami-1"}]));
    let unpinned = class_with_images(json!([{"name": "my-*"}]));
    let mut fleet = fleet(1);
    fleet.nodes[0].origins = vec![Arc::new(unpinned.clone())];

    let impact = impact_of(&pinned, &unpinned, &fleet);
    assert_eq!(impact.replaced[0].certainty, Likelihood::May);
}

#[test]
fn going_back_spares_the_nodes_that_never_left() {
    let good = starter("EC2NodeClass");
    let bad = with(&good, "spec.userData", json!("exit 1"));
    let mut fleet = fleet(3);
    fleet.nodes[0].origins = vec![Arc::new(good.clone())];
    fleet.nodes[1].origins = vec![Arc::new(bad.clone())];

    let impact = impact_of(&bad, &good, &fleet);
    assert_eq!(replaced_names(&impact), ["n001", "n002"]);
}
