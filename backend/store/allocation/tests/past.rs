//! Whatever happens to pods and nodes, the past stays, and rollups say what the runs of pods do.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rand::RngExt;
use rust_decimal::Decimal;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection, Postgres, Transaction};

use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{CostFilter, CostQuery, CostStep};
use crate::store::allocation::packing;
use crate::store::allocation::tests::story::{DAYS_WITHOUT_HOURS, INSTANCE_TYPES, Story};
use crate::store::clusters::directory;
use crate::store::costs::tests::support::{any_rate, any_time, costs_within, whole_seconds};
use crate::store::costs::{churn, labels};
use crate::store::example::Ledger;

const SEEDS: u64 = 3;
const CHAPTERS: usize = 70;

/// The groupings that rollups answer for.
const ROLLED_UP: &[&str] = &[
    "namespace",
    "workload",
    "workload,pool",
    "pod_label:tier",
    "namespace,pod_label:tier,cluster",
];
const OTHERS: &[&str] = &["pool", "label:team", "os,template", "namespace,label:team"];

fn query(range: Range, step: Option<CostStep>, group_by: &str) -> CostQuery {
    CostQuery {
        range,
        step,
        group_by: group_by
            .split(',')
            .map(|name| name.parse().unwrap())
            .collect(),
        filter: CostFilter::new(),
    }
}

fn any_query(story: &mut Story, groupings: &[&str]) -> CostQuery {
    let step = story.pick(&[None, None, Some(CostStep::Day), Some(CostStep::Hour)]);
    let mut query = query(story.any_past_range(), step, story.pick(groupings));
    if story.rng.random_ratio(1, 4) {
        let namespace = story.pick(&["shop", "(unrequested)", "(none)"]);
        let dimension = "namespace".parse().unwrap();
        query.filter.insert(dimension, vec![namespace.to_owned()]);
    }
    query
}

async fn ledger_with_team_label() -> Ledger {
    let ledger = Ledger::new().await;
    let keys = ["team".to_owned()];
    labels::set_labels(&mut *ledger.conn().await, &keys)
        .await
        .unwrap();
    ledger.reprice().await;
    ledger
}

/// Lets the background do some of its work, or none. Returns how many old pods it deleted.
async fn do_any_upkeep(ledger: &Ledger, story: &mut Story) -> u64 {
    for _ in 0..story.rng.random_range(0..3) {
        ledger.allocate_some().await;
    }
    if story.rng.random_ratio(1, 3) {
        ledger.roll_up().await;
    }
    let conn = &mut ledger.conn().await;
    let cutoff = story.now - TimeDelta::hours(6);
    let deleted = packing::pack_one_day(conn, cutoff).await.unwrap();
    deleted.unwrap_or(0)
}

#[tokio::test]
async fn no_past_range_changes_whatever_happens_later() {
    for seed in 0..SEEDS {
        let ledger = ledger_with_team_label().await;
        let mut story = Story::begin(&ledger, seed).await;
        let mut answered: Vec<(CostQuery, Value)> = Vec::new();
        let mut deleted_pods = 0;

        for _ in 0..CHAPTERS {
            story.go_on(&ledger).await;
            deleted_pods += do_any_upkeep(&ledger, &mut story).await;
            if let Some((query, answer)) = answered.last() {
                assert_eq!(
                    json!(ledger.costs(query).await),
                    *answer,
                    "seed {seed}: {query:?}"
                );
            }
            let query = any_query(&mut story, &[ROLLED_UP, OTHERS].concat());
            let answer = json!(ledger.costs(&query).await);
            answered.push((query, answer));
        }

        ledger.allocate_all().await;
        for (query, answer) in &answered {
            assert_eq!(
                json!(ledger.costs(query).await),
                *answer,
                "seed {seed}: {query:?}"
            );
        }
        assert!(deleted_pods > 0, "seed {seed}");
        let with_items = answered.iter().filter(|(_, answer)| answer[0].is_object());
        assert!(with_items.count() > CHAPTERS / 2, "seed {seed}");
    }
}

/// A transaction that sees no rollups of pods or churn.
async fn without_rollups(ledger: &Ledger) -> Transaction<'static, Postgres> {
    let mut tx = ledger.db.begin().await.unwrap();
    sqlx::query("DELETE FROM allocations")
        .execute(&mut *tx)
        .await
        .unwrap();
    tx
}

async fn costs_from_runs(ledger: &Ledger, query: &CostQuery) -> Vec<Cost> {
    let mut tx = without_rollups(ledger).await;
    let items = costs_within(&mut tx, query, TimeDelta::MAX).await.unwrap();
    tx.rollback().await.unwrap();
    items
}

async fn churn_in(conn: &mut PgConnection, range: Range) -> Value {
    let context = QueryContext {
        directory: directory::load(conn).await.unwrap(),
        ..QueryContext::default()
    };
    json!(churn::findings(conn, &context, range).await.unwrap())
}

async fn assert_churn_is_that_of_the_nodes(ledger: &Ledger, range: Range, seed: u64) {
    let mut tx = without_rollups(ledger).await;
    let from_nodes = churn_in(&mut tx, range).await;
    tx.rollback().await.unwrap();
    let from_rollups = churn_in(&mut *ledger.conn().await, range).await;
    assert_eq!(from_rollups, from_nodes, "seed {seed}: {range:?}");
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Total {
    cost: Decimal,
    node_seconds: i64,
    /// In thousandths, since each item's are rounded.
    core_hours: i64,
}

fn totals_by_bucket(items: &[Cost]) -> BTreeMap<Time, Total> {
    let mut totals = BTreeMap::new();
    for bucket in items.chunk_by(|one, next| one.start == next.start) {
        let mut total = Total::default();
        let mut core_hours = 0.0;
        for item in bucket {
            let cost = item.cost.unwrap_or_default().decimal();
            let paid = &item.resources;
            let parts = [
                paid.cpu_cost,
                paid.memory_cost,
                paid.gpu_cost,
                paid.other_cost,
            ];
            let parts = parts.map(|part| part.unwrap_or_default().decimal());
            assert!(parts.iter().all(|part| *part >= Decimal::ZERO), "{item:?}");
            assert_eq!(parts.iter().sum::<Decimal>(), cost, "{item:?}");

            total.cost += cost;
            total.node_seconds += whole_seconds(item.node_hours);
            core_hours += paid.cpu_core_hours.unwrap_or_default();
        }
        // The offset keeps a sum that is a whole number of halves away from the point of rounding.
        total.core_hours = (core_hours * 1_000.0 + 0.500_1) as i64;
        totals.insert(bucket[0].start, total);
    }
    totals
}

#[tokio::test]
async fn with_late_prices_the_rollups_equal_the_runs_and_the_parts_equal_the_whole() {
    for seed in SEEDS..2 * SEEDS {
        let ledger = ledger_with_team_label().await;
        let mut story = Story::begin(&ledger, seed).await;

        for _ in 0..CHAPTERS {
            story.go_on(&ledger).await;
            if story.rng.random_ratio(1, 5) {
                let instance_type = story.pick(&INSTANCE_TYPES);
                let latest_start = story.now + TimeDelta::hours(3);
                let since = any_time(&mut story.rng, story.began_at, latest_start);
                let rate = any_rate(&mut story.rng);
                ledger.set_price(instance_type, rate, since).await;
            }
            do_any_upkeep(&ledger, &mut story).await;

            // The rollups may be stale or behind by now.
            let query = any_query(&mut story, ROLLED_UP);
            let from_runs = json!(costs_from_runs(&ledger, &query).await);
            assert_eq!(
                json!(ledger.costs(&query).await),
                from_runs,
                "seed {seed}: {query:?}"
            );
            assert_churn_is_that_of_the_nodes(&ledger, query.range, seed).await;
        }

        ledger.allocate_all().await;
        let whole_story = Range {
            from: story.began_at,
            to: story.now,
        };
        let with_hours = Range {
            from: story.began_at + DAYS_WITHOUT_HOURS,
            ..whole_story
        };
        let steps = [
            (Some(CostStep::Hour), with_hours),
            (Some(CostStep::Day), whole_story),
            (None, whole_story),
        ];
        for (step, range) in steps {
            let wholes = ledger.costs(&query(range, step, "cluster")).await;
            assert!(!wholes.is_empty(), "seed {seed}: {range:?}");
            for group_by in ROLLED_UP {
                let query = query(range, step, group_by);
                let from_rollups =
                    costs_within(&mut *ledger.conn().await, &query, TimeDelta::zero())
                        .await
                        .expect("no runs are needed");
                let from_runs = costs_from_runs(&ledger, &query).await;
                assert_eq!(
                    json!(from_rollups),
                    json!(from_runs),
                    "seed {seed}: {query:?}"
                );

                // Each pool's parts are rounded by themselves.
                if !group_by.contains("pool") {
                    let parts = totals_by_bucket(&from_rollups);
                    assert_eq!(parts, totals_by_bucket(&wholes), "seed {seed}: {query:?}");
                }
            }
        }

        for rollups in ["churn_rollups", "pod_rollups WHERE period = 'week'"] {
            let exists = AssertSqlSafe(format!("SELECT EXISTS (SELECT FROM {rollups})"));
            let conn = &mut *ledger.conn().await;
            let exists: bool = sqlx::query_scalar(exists).fetch_one(conn).await.unwrap();
            assert!(exists, "seed {seed}: {rollups}");
        }
    }
}
