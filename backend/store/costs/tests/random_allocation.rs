//! The costs of random pods add up to those of their nodes, also once old runs are summed up.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rust_decimal::{Decimal, dec};

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::reserved::UNREQUESTED;
use crate::domain::base::time::{self, Range, Time, at};
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{Attribute, CostStep};
use crate::domain::nodes::pods::PodFilter;
use crate::domain::observations::observation::Sighting;
use crate::store;
use crate::store::allocation::loads;
use crate::store::costs::tests::support::{
    GIB, any_rate, node, pod, pod_seen, query, size, whole_seconds,
};
use crate::store::example::Ledger;

/// The three days in which everything happens.
fn story_time() -> Range {
    Range {
        from: at("10:00"),
        to: at("10:00") + TimeDelta::days(3),
    }
}

fn any_instant(rng: &mut StdRng) -> Time {
    let story = story_time();
    story.from + TimeDelta::seconds(rng.random_range(0..story.seconds()))
}

/// A node with 30 pods. Of the nine nodes, the first six end.
fn any_node_with_pods(rng: &mut StdRng, number: i32) -> Vec<Sighting> {
    let name = format!("n{number}");
    let one = any_instant(rng);
    let other = any_instant(rng);
    let created_at = one.min(other);
    let last_seen_at = one.max(other);

    let cpu_millis = rng.random_range(1..9) * 1_000;
    let capacity = size(cpu_millis, rng.random_range(GIB..64 * GIB), number % 2);
    let instance_type = ["t0", "m5.large", "x9.new"][number as usize % 3];
    let mut node = node(&name, instance_type, capacity);
    node.created_at = created_at;
    let mut sightings = vec![Sighting {
        at: last_seen_at,
        deleted: number < 6,
        ..node.seen("10:00")
    }];

    for index in 0..30 {
        let from = any_instant(rng).clamp(created_at, last_seen_at);
        let cpu_millis = rng.random_range(0..3_000);
        let requests = size(cpu_millis, rng.random_range(0..9 * GIB), index % 2);
        let namespace = format!("team{}", index % 4);
        let mut pod = pod(
            &namespace,
            &format!("{name}-{index}"),
            &name,
            requests,
            from,
        );
        if index % 7 > 0 {
            pod.finished_at = Some(from + TimeDelta::seconds(rng.random_range(0..40_000)));
        }
        sightings.push(pod_seen(pod));
    }
    sightings
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct BucketOfType {
    start: Time,
    instance_type: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Total {
    cost: Decimal,
    node_seconds: i64,
}

fn totals(items: &[Cost]) -> BTreeMap<BucketOfType, Total> {
    let mut totals: BTreeMap<BucketOfType, Total> = BTreeMap::new();
    for item in items {
        let cost = item.cost.unwrap_or_default().decimal();
        assert!(cost >= Decimal::ZERO && item.node_hours >= 0.0, "{item:?}");

        let key = BucketOfType {
            start: item.start,
            instance_type: item.group["instance_type"].clone(),
        };
        let total = totals.entry(key).or_default();
        total.cost += cost;
        total.node_seconds += whole_seconds(item.node_hours);
    }
    totals
}

async fn assert_parts_add_up(ledger: &Ledger, seed: u64) {
    let range = Range {
        from: story_time().from + TimeDelta::seconds(77),
        to: story_time().to,
    };
    for (step, split_by) in [
        (Some(CostStep::Hour), Attribute::Namespace),
        (Some(CostStep::Day), Attribute::Workload),
        (None, Attribute::Namespace),
    ] {
        let of_nodes = query(range, step, &[Attribute::InstanceType]);
        let of_pods = query(range, step, &[split_by, Attribute::InstanceType]);
        let wholes = totals(&ledger.costs(&of_nodes).await);
        let parts = totals(&ledger.allocate(&of_pods).await);
        assert_eq!(parts, wholes, "seed {seed}, step {step:?}");
    }
}

#[derive(Debug, PartialEq, Eq)]
struct DayOfNamespace {
    start: Time,
    namespace: Option<String>,
    /// It is rounded, since a sum of runs keeps only so many decimals.
    cost: Option<Decimal>,
}

async fn days_by_namespace(ledger: &Ledger) -> Vec<DayOfNamespace> {
    let whole_days = Range {
        from: time::start_of_day(story_time().from),
        to: story_time().to,
    };
    let by_day = query(whole_days, Some(CostStep::Day), &[Attribute::Namespace]);
    let items = ledger.allocate(&by_day).await;
    let days = items.iter().map(|item| DayOfNamespace {
        start: item.start,
        namespace: item.group["namespace"].clone(),
        cost: item.cost.map(|cost| cost.decimal().round_dp(8)),
    });
    days.collect()
}

/// Sums up every day that has ended, and says how many runs that deleted.
async fn sum_all_days(ledger: &Ledger) -> u64 {
    let conn = &mut ledger.conn().await;
    let mut deleted = 0;
    while let Some(count) = loads::sum_one_day(conn, story_time().to).await.unwrap() {
        deleted += count;
    }
    deleted
}

async fn assert_last_pods_of_summed_days_are_kept(ledger: &Ledger) {
    let filter = PodFilter {
        last_on_node: Some(true),
        ..PodFilter::default()
    };
    let conn = &mut ledger.conn().await;
    let last_pods =
        store::nodes::pods::list(conn, &filter, &ClustersAndPools::default(), None, 999)
            .await
            .unwrap();

    let summed_until = time::start_of_day(story_time().to);
    let has_one = last_pods
        .iter()
        .any(|pod| pod.ended_with_node && pod.ended_at.is_some_and(|at| at < summed_until));
    assert!(has_one);
}

#[tokio::test]
async fn the_parts_add_up_to_the_nodes_in_every_bucket_also_once_the_runs_are_summed() {
    for seed in 0..3 {
        let ledger = Ledger::new().await;
        let rng = &mut StdRng::seed_from_u64(seed);
        for _ in 0..8 {
            let rate = any_rate(rng);
            ledger.set_price("t0", rate, any_instant(rng)).await;
        }
        let mut sightings = Vec::new();
        for number in 0..9 {
            sightings.extend(any_node_with_pods(rng, number));
        }
        ledger.see(sightings).await;
        ledger.watch_until(story_time().to).await;
        assert_parts_add_up(&ledger, seed).await;

        let days = days_by_namespace(&ledger).await;
        let is_unrequested = |day: &DayOfNamespace| day.namespace.as_deref() == Some(UNREQUESTED);
        assert!(days.iter().any(is_unrequested));
        assert!(days.len() > 10);

        assert!(sum_all_days(&ledger).await > 50);
        assert_eq!(days_by_namespace(&ledger).await, days);
        assert_last_pods_of_summed_days_are_kept(&ledger).await;

        // A late price reaches the summed days too.
        let since = any_instant(rng);
        ledger.set_price("x9.new", dec!(0.7), since).await;
        assert_parts_add_up(&ledger, seed).await;
    }
}
