//! Tests of how disruption budgets set the pace at which nodes go.

use serde_json::{Value, json};

use crate::domain::base::time::at;
use crate::domain::manifests::yaml::write;
use crate::domain::previews::tests::support::{
    BUDGETS, CONSOLIDATE_AFTER, NODE_LABELS, edit, fleet, impact_of, starter, with,
};
use crate::domain::previews::view::PoolImpact;
use crate::domain::templates::check::{Target, validate};

/// What happens at noon when all 20 nodes of a pool drift under these budgets. One node is busy,
/// and a replacement takes a minute.
fn drift_under(budgets: Value) -> PoolImpact {
    let mut fleet = fleet(20);
    fleet.nodes[0].is_busy = true;
    fleet.seconds_per_replacement = Some(60);

    let before = starter("NodePool");
    let relabelled = with(&before, NODE_LABELS, json!({"a": "b"}));
    let after = with(&relabelled, BUDGETS, budgets);
    impact_of(&before, &after, &fleet).pools.remove(0)
}

#[test]
fn the_pace_is_the_smallest_active_budget_less_the_busy_nodes() {
    let open = drift_under(json!([{"nodes": "21%"}, {"nodes": "0", "reasons": ["Empty"]}]));
    assert_eq!(open.max_parallel, 4);
    assert_eq!(open.starts_at, Some(at("12:00")));
    assert_eq!(open.estimated_seconds, Some(300));

    let closed_by_day = drift_under(json!([
        {"nodes": "3"},
        {"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"},
    ]));
    assert_eq!(closed_by_day.max_parallel, 0);
    assert_eq!(closed_by_day.starts_at, Some(at("17:00")));
    assert_eq!(closed_by_day.estimated_seconds, Some(600));

    let just_opened = drift_under(json!([{"nodes": "0", "schedule": "@daily", "duration": "12h"}]));
    assert_eq!(just_opened.max_parallel, 20);

    let broken = drift_under(json!([{"nodes": "9", "schedule": "61 * * * *", "duration": "1h"}]));
    assert_eq!(broken.max_parallel, 0);
    assert_eq!(broken.starts_at, None);
    assert_eq!(broken.estimated_seconds, None);
}

#[test]
fn opening_a_budget_lets_the_drifted_nodes_go() {
    let unconsolidated = with(&starter("NodePool"), CONSOLIDATE_AFTER, json!("Never"));
    let mut fleet = fleet(3);
    fleet.nodes[0].drifted = Some("AMIDrift".to_owned());

    let closed = with(&unconsolidated, BUDGETS, json!([{"nodes": "0"}]));
    let opened = edit(&closed, BUDGETS, json!([{"nodes": "100%"}]), &fleet);
    assert_eq!(
        opened.headline(),
        "Replaces 1 of 3 nodes, at most 1 at a time"
    );

    let narrow = with(&unconsolidated, BUDGETS, json!([{"nodes": "1"}]));
    let widened = edit(&narrow, BUDGETS, json!([{"nodes": "2"}]), &fleet);
    assert_eq!(widened.headline(), "Replaces no nodes");
}

#[test]
fn validation_and_the_preview_agree_on_a_schedule_that_karpenter_cannot_read() {
    for schedule in [
        "0 0 * * sat-sun",
        "0 0 * * 6-7",
        "0 0 L * *",
        "0 0 * * 1#1",
        "TZ=Europe/Berlin 0 9 * * *",
    ] {
        let budgets = json!([
            {"nodes": "100%"},
            {"nodes": "0", "schedule": schedule, "duration": "1m"},
        ]);
        let pool = with(&starter("NodePool"), BUDGETS, budgets);

        let validation = validate(&write::emit(&pool), &Target::default());
        assert!(validation.valid, "{schedule}");
        let warning = &validation.warnings[0].message;
        assert!(warning.contains("allows no disruption"), "{schedule}");

        let impact = edit(&pool, NODE_LABELS, json!({"a": "b"}), &fleet(4));
        assert_eq!(
            impact.headline(),
            "Replaces 4 of 4 nodes, but no budget allows one to go now",
            "{schedule}"
        );
    }
}
