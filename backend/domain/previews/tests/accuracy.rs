//! Tests of how an applied preview is compared with what followed.

use chrono::TimeDelta;
use rust_decimal::{Decimal, dec};
use serde_json::json;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids;
use crate::domain::base::money::Amount;
use crate::domain::base::time::{Range, at};
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::previews::accuracy::{Apply, SeenNode};
use crate::domain::previews::accuracy_view::{ComparisonState, TrackRecord};
use crate::domain::previews::effect::NodeSet;
use crate::domain::previews::prediction::Prediction;

/// At noon, two nodes at 0.10 USD an hour were predicted to give way to two m7g.larges at 0.06.
fn apply() -> Apply {
    Apply {
        preview_id: ids::fresh(),
        applied_at: at("12:00"),
        next_change_at: None,
        prediction: Prediction {
            going: vec![ids::fresh(), ids::fresh()],
            launches: vec![NodeSet {
                pool: "general".to_owned(),
                instance_type: Some("m7g.large".to_owned()),
                capacity_type: Some(CapacityType::OnDemand),
                nodes: 2,
                per_hour: None,
                most_per_hour: None,
            }],
            change_per_hour: Some(dec!(-0.08).into()),
            currency: Some("USD".to_owned()),
            ..Prediction::default()
        },
    }
}

fn launched(instance_type: &str, per_hour: Decimal, started_at: &str) -> SeenNode {
    SeenNode {
        pool: "general".to_owned(),
        instance_type: Some(instance_type.to_owned()),
        capacity_type: Some(CapacityType::OnDemand),
        was_to_go: false,
        started_at: at(started_at),
        start_kind: StartKind::Replacement,
        ended_at: None,
        end_kind: None,
        price: Some(Amount {
            amount: per_hour.into(),
            currency: "USD".to_owned(),
        }),
    }
}

fn old(ended_at: Option<&str>) -> SeenNode {
    SeenNode {
        was_to_go: true,
        ended_at: ended_at.map(at),
        end_kind: ended_at.and(Some(EndKind::Drifted)),
        ..launched("m5.large", dec!(0.1), "08:00")
    }
}

/// The rollout ends at 12:20.
fn as_predicted() -> Vec<SeenNode> {
    vec![
        old(Some("12:10")),
        old(Some("12:20")),
        launched("m7g.large", dec!(0.06), "12:01"),
        launched("m7g.large", dec!(0.06), "12:11"),
    ]
}

#[test]
fn launches_that_agree_are_counted_until_the_old_nodes_have_gone() {
    let mut nodes = as_predicted();
    nodes.push(launched("c7g.large", dec!(1), "12:21"));
    nodes.push(SeenNode {
        ended_at: Some(at("12:06")),
        ..launched("m7g.large", dec!(0.06), "12:05")
    });

    let accuracy = apply().compare(&nodes, &[], at("15:00"));
    assert_eq!(accuracy.state, ComparisonState::Complete);
    assert_eq!(accuracy.until, at("12:20"));
    assert_eq!(
        (accuracy.matched_launches, accuracy.actual_launches),
        (2, 2)
    );
    assert_eq!(json!(accuracy.predicted_change_per_month), "-58.4");
    assert_eq!(json!(accuracy.actual_change_per_month), "-58.4");
    assert!(accuracy.caveats.is_empty());
}

#[test]
fn another_type_or_capacity_type_is_a_miss() {
    let mut nodes = as_predicted();
    nodes[3] = launched("m7g.xlarge", dec!(0.12), "12:11");
    let other_type = apply().compare(&nodes, &[], at("15:00"));
    assert_eq!(other_type.matched_launches, 1);
    assert_eq!(json!(other_type.actual_change_per_month), "-14.6");

    nodes[2].capacity_type = Some(CapacityType::Spot);
    nodes[2].price = None;
    let on_spot = apply().compare(&nodes, &[], at("15:00"));
    assert_eq!(on_spot.matched_launches, 0);
    assert_eq!(on_spot.actual_change_per_month, None);

    let record = TrackRecord::of(vec![on_spot, other_type]);
    assert_eq!(record.pools[0].in_words(), "1 of the last 4 launches");
}

#[test]
fn a_rollout_is_followed_until_now_the_next_change_or_its_thirtieth_day() {
    let mut nodes = as_predicted();
    nodes[1] = old(None);

    let going = apply().compare(&nodes, &[], at("15:00"));
    assert_eq!(
        going.caveats,
        ["The rollout is still going, with 1 old node left."]
    );

    let overtaken = Apply {
        next_change_at: Some(at("12:10")),
        ..apply()
    };
    let superseded = overtaken.compare(&nodes, &[], at("15:00"));
    assert_eq!(superseded.state, ComparisonState::Superseded);
    assert_eq!(superseded.actual_launches, 1);

    let abandoned = apply().compare(&nodes, &[], at("15:00") + TimeDelta::days(30));
    assert_eq!(abandoned.state, ComparisonState::Abandoned);
}

#[test]
fn a_gap_counts_only_within_the_rollout() {
    let had_gap = |from, to| {
        let gap = Range {
            from: at(from),
            to: at(to),
        };
        apply()
            .compare(&as_predicted(), &[gap], at("15:00"))
            .had_gap
    };
    assert!(had_gap("12:15", "13:00"));
    assert!(!had_gap("12:30", "13:00"));
}

#[test]
fn nodes_that_come_or_go_with_their_pods_show_that_demand_changed() {
    let for_new_pods = SeenNode {
        start_kind: StartKind::PendingPods,
        ..launched("m7g.large", dec!(0.06), "12:15")
    };
    let emptied = SeenNode {
        was_to_go: false,
        end_kind: Some(EndKind::Empty),
        ..old(Some("12:15"))
    };
    for other in [for_new_pods, emptied] {
        let mut nodes = as_predicted();
        nodes.push(other);
        let accuracy = apply().compare(&nodes, &[], at("15:00"));
        assert!(accuracy.caveats[0].starts_with("Demand changed meanwhile"));
    }
}
