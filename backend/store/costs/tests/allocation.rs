//! Allocation and churn, from observations to answers.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use futures::TryStreamExt;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rust_decimal::{Decimal, dec};

use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::UNREQUESTED;
use crate::domain::base::time::{self, Range, Time, at};
use crate::domain::costs::allocation::Allocation;
use crate::domain::costs::answer::Cost;
use crate::domain::costs::churn::ChurnKind;
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery, CostStep};
use crate::domain::history::event::Event;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::kubernetes::snapshot::{Resources, Snapshot};
use crate::domain::nodes::pods::PodFilter;
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::PriceKind;
use crate::store;
use crate::store::costs::{churn, loads, queries};
use crate::store::example::Ledger;

const GIB: i64 = 1 << 30;

fn size(cpu_millis: i64, memory_bytes: i64, gpus: i32) -> Resources {
    Resources {
        cpu_millis: Some(cpu_millis),
        memory_bytes: Some(memory_bytes),
        gpus: Some(gpus),
        gpu_slices: None,
    }
}

fn node(name: &str, instance_type: &str, capacity: Resources) -> Snapshot {
    let node = Snapshot::machine(name, &format!("i-{name}"))
        .labelled("node.kubernetes.io/instance-type", instance_type);
    Snapshot {
        capacity: Some(capacity),
        ..node
    }
}

fn pod(
    namespace: &str,
    name: &str,
    node: &str,
    requests: Resources,
    from: Time,
    finished_at: Option<Time>,
) -> Sighting {
    let (namespace, node_name) = (namespace.to_owned(), Some(node.to_owned()));
    let pod = Pod {
        namespace,
        name: name.into(),
        node_name,
        requests,
        created_at: from,
        scheduled_at: Some(from),
        finished_at,
        ..Pod::default()
    };
    let sighting = Sighting::example(Resource::Pods, name, "10:00", Content::Pod(Box::new(pod)));
    Sighting {
        at: finished_at.unwrap_or(from),
        ..sighting
    }
}

fn query(from: &str, to: &str, step: Option<CostStep>, by: &[Attribute]) -> CostQuery {
    let group_by = by.iter().map(|attribute| (*attribute).into()).collect();
    CostQuery {
        range: Range {
            from: at(from),
            to: at(to),
        },
        step,
        group_by,
        filter: CostFilter::new(),
    }
}

impl Ledger {
    async fn price(&self, instance_type: &str, rate: Decimal, since: Time) {
        let row = format!(
            "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of\naws,us-east-1,{instance_type},linux,on-demand,{rate},USD,{}",
            since.to_rfc3339()
        );
        let mut tx = self.db.begin().await.unwrap();
        let source = store::prices::add_source(&mut tx, "list", None)
            .await
            .unwrap();
        store::prices::add(
            &mut tx,
            source.id,
            &read_prices(row.as_bytes(), PriceKind::List).unwrap(),
        )
        .await
        .unwrap();
        tx.commit().await.unwrap();
        self.settle(false).await;
    }

    async fn allocate(&self, query: &CostQuery) -> Vec<Cost> {
        let loads: Vec<_> = loads::stream(&mut self.db.acquire().await.unwrap(), &query.of_nodes())
            .try_collect()
            .await
            .unwrap();
        let mut allocation = Allocation::new(query);
        loads.iter().for_each(|(_, load)| allocation.add(load));
        query.items(allocation.sums(), &QueryContext::default())
    }

    /// Of the hour from 10:00.
    async fn by_namespace(&self) -> Vec<String> {
        let items = self
            .allocate(&query("10:00", "11:00", None, &[Attribute::Namespace]))
            .await;
        let shown = |item: &Cost| match item.cost {
            Some(cost) => format!(
                "{} {}",
                item.group["namespace"].as_deref().unwrap_or("null"),
                cost.decimal().round_dp(6).normalize()
            ),
            None => {
                format!(
                    "{} unpriced {}",
                    item.group["namespace"].as_deref().unwrap_or("null"),
                    item.unpriced_hours
                )
            }
        };
        items.iter().map(shown).collect()
    }
}

#[tokio::test]
async fn a_time_sliced_gpu_is_priced_once_and_the_parts_sum_to_the_price() {
    let ledger = Ledger::new().await;
    ledger.price("g4dn.xlarge", dec!(0.526), at("00:00")).await;
    let gpu =
        node("a", "g4dn.xlarge", size(4_000, 16 * GIB, 4)).labelled("nvidia.com/gpu.count", "1");
    let asks = [
        ("cores", size(4_000, 0, 0)),
        ("memory", size(0, 16 * GIB, 0)),
        ("slice", size(0, 0, 1)),
    ];
    ledger
        .see(
            asks.map(|(name, asks)| pod(name, name, "a", asks, at("10:00"), None))
                .into_iter()
                .chain([gpu.seen("10:00")]),
        )
        .await;
    ledger
        .write(&[Observation::Alive { at: at("11:00") }])
        .await;
    // k = 0.526 / (4 × 0.031611 + 16 × 0.004237 + 0.95), and the GPU costs 0.95 k = 0.436711.
    assert_eq!(
        ledger.by_namespace().await,
        [
            "(unrequested) 0.327533",
            "cores 0.058126",
            "memory 0.031164",
            "slice 0.109178"
        ]
    );
    let items = ledger
        .allocate(&query("10:00", "11:00", None, &[Attribute::Workload]))
        .await;
    assert_eq!(
        items
            .iter()
            .map(|item| item.cost.unwrap().decimal())
            .sum::<Decimal>(),
        dec!(0.526)
    );
}

#[tokio::test]
async fn requests_above_capacity_leave_nothing_and_an_unpriced_node_stays_unknown() {
    for (instance_type, expected) in [
        (
            "m5.large",
            ["(unrequested) 0", "large 0.072", "small 0.024"],
        ),
        (
            "x9.new",
            [
                "(unrequested) unpriced 0",
                "large unpriced 0.75",
                "small unpriced 0.25",
            ],
        ),
    ] {
        let ledger = Ledger::new().await;
        let pods = [("large", 3), ("small", 1)].map(|(name, times)| {
            pod(
                name,
                name,
                "a",
                size(1_000 * times, 4 * GIB * times, 0),
                at("10:00"),
                None,
            )
        });
        ledger
            .see(
                pods.into_iter()
                    .chain([node("a", instance_type, size(2_000, 8 * GIB, 0)).seen("10:00")]),
            )
            .await;
        ledger
            .write(&[Observation::Alive { at: at("11:00") }])
            .await;
        assert_eq!(ledger.by_namespace().await, expected);
    }
}

#[tokio::test]
async fn time_in_which_pods_were_not_watched_is_not_called_unrequested() {
    let ledger = Ledger::new().await;
    ledger
        .see([
            node("a", "m5.large", size(2_000, 8 * GIB, 0)).seen("10:00"),
            pod("shop", "p", "a", size(1_000, 4 * GIB, 0), at("10:00"), None),
        ])
        .await;
    let refused = Observation::Interrupted {
        resource: Resource::Pods,
        state: WatchState::Forbidden,
        detail: None,
    };
    ledger
        .write(&[
            Observation::Alive { at: at("10:30") },
            refused,
            Observation::Alive { at: at("11:00") },
        ])
        .await;
    assert_eq!(
        ledger.by_namespace().await,
        ["null 0.048", "(unrequested) 0.024", "shop 0.024"]
    );
}

#[tokio::test]
async fn the_parts_add_up_to_the_nodes_in_every_bucket_also_once_the_runs_are_summed() {
    for seed in 0..3 {
        let (ledger, mut rng) = (Ledger::new().await, StdRng::seed_from_u64(seed));
        let (start, end) = (at("10:00"), at("10:00") + TimeDelta::days(3));
        let instant =
            |rng: &mut StdRng| start + TimeDelta::seconds(rng.random_range(0..3 * 86_400));
        for _ in 0..8 {
            ledger
                .price(
                    "t0",
                    Decimal::new(rng.random_range(1..9_999_999_999), 10),
                    instant(&mut rng),
                )
                .await;
        }
        let mut sightings = Vec::new();
        for number in 0..9 {
            let (name, mut times) = (format!("n{number}"), [instant(&mut rng), instant(&mut rng)]);
            times.sort();
            let capacity = size(
                rng.random_range(1..9) * 1_000,
                rng.random_range(GIB..64 * GIB),
                number % 2,
            );
            let node = Snapshot {
                created_at: times[0],
                ..node(
                    &name,
                    ["t0", "m5.large", "x9.new"][number as usize % 3],
                    capacity,
                )
            };
            sightings.push(Sighting {
                at: times[1],
                deleted: number < 6,
                ..node.seen("10:00")
            });
            for index in 0..30 {
                let (from, asks) = (
                    times[0].max(instant(&mut rng)).min(times[1]),
                    size(
                        rng.random_range(0..3_000),
                        rng.random_range(0..9 * GIB),
                        index % 2,
                    ),
                );
                let to =
                    (index % 7 > 0).then(|| from + TimeDelta::seconds(rng.random_range(0..40_000)));
                sightings.push(pod(
                    &format!("team{}", index % 4),
                    &format!("{name}-{index}"),
                    &name,
                    asks,
                    from,
                    to,
                ));
            }
        }
        ledger.see(sightings).await;
        ledger.write(&[Observation::Alive { at: end }]).await;

        let by = |step, by: &[Attribute]| CostQuery {
            range: Range {
                from: start + TimeDelta::seconds(77),
                to: end,
            },
            ..query("10:00", "11:00", step, by)
        };
        let totals = |items: &[Cost]| {
            let mut totals: BTreeMap<_, (Decimal, i64)> = BTreeMap::new();
            for item in items {
                assert!(
                    item.cost.is_none_or(|cost| cost.decimal() >= Decimal::ZERO)
                        && item.node_hours >= 0.0,
                    "{item:?}"
                );
                let total = totals
                    .entry((item.start, item.group["instance_type"].clone()))
                    .or_default();
                *total = (
                    total.0 + item.cost.unwrap_or_default().decimal(),
                    total.1 + (item.node_hours * 3_600.0).round() as i64,
                );
            }
            totals
        };
        let check = async || {
            for (step, attribute) in [
                (Some(CostStep::Hour), Attribute::Namespace),
                (Some(CostStep::Day), Attribute::Workload),
                (None, Attribute::Namespace),
            ] {
                let (whole, split) = (
                    by(step, &[Attribute::InstanceType]),
                    by(step, &[attribute, Attribute::InstanceType]),
                );
                let nodes = whole.items(
                    queries::sums(&mut ledger.db.acquire().await.unwrap(), &whole)
                        .await
                        .unwrap(),
                    &QueryContext::default(),
                );
                assert_eq!(
                    totals(&ledger.allocate(&split).await),
                    totals(&nodes),
                    "seed {seed}, step {step:?}"
                );
            }
        };
        let days = async || {
            let whole_days = CostQuery {
                range: Range {
                    from: time::start_of_day(start),
                    to: end,
                },
                ..by(Some(CostStep::Day), &[Attribute::Namespace])
            };
            let items = ledger.allocate(&whole_days).await.into_iter();
            items
                .map(|item| {
                    (
                        item.start,
                        item.group,
                        item.cost.map(|cost| cost.decimal().round_dp(8)),
                    )
                })
                .collect::<Vec<_>>()
        };
        check().await;
        let (before, mut deleted) = (days().await, 0);
        assert!(
            before
                .iter()
                .any(|(_, group, _)| group["namespace"].as_deref() == Some(UNREQUESTED))
                && before.len() > 10
        );
        while let Some(count) = loads::sum_one_day(&mut ledger.db.acquire().await.unwrap(), end)
            .await
            .unwrap()
        {
            deleted += count;
        }
        assert!(deleted > 50);
        assert_eq!(days().await, before);
        let kept = PodFilter {
            last_on_node: Some(true),
            ..PodFilter::default()
        };
        let kept = store::nodes::pods::list(
            &mut ledger.db.acquire().await.unwrap(),
            &kept,
            &Default::default(),
            None,
            999,
        )
        .await
        .unwrap();
        assert!(kept.iter().any(|pod| pod.ended_with_node
            && pod.ended_at.is_some_and(|at| at < time::start_of_day(end))));
        ledger.price("x9.new", dec!(0.7), instant(&mut rng)).await;
        check().await;
    }
}

#[tokio::test]
async fn forty_like_for_like_replacements_are_one_finding() {
    let ledger = Ledger::new().await;
    ledger.price("c5.xlarge", dec!(0.153), at("00:00")).await;
    let clock = |minute: i64| {
        (at("10:00") + TimeDelta::minutes(minute))
            .format("%H:%M")
            .to_string()
    };
    for number in 0..=40 {
        // Each starts 3 minutes before the one that it replaces is gone.
        let (name, start) = (format!("web-{number}"), number * 10);
        let claim = Snapshot::request(&name)
            .created(&clock(start))
            .labelled("node.kubernetes.io/instance-type", "c5.xlarge");
        let claim = claim
            .launched(&format!("i-{name}"), &clock(start))
            .condition("Initialized", true, "Initialized", &clock(start + 1));
        let joined = node(&name, "c5.xlarge", size(4_000, 8 * GIB, 0)).created(&clock(start));
        let joined = Snapshot {
            name: format!("n{number}"),
            ..joined
        };
        let mut seen = vec![
            claim.seen(&clock(start + 1)),
            joined.seen(&clock(start + 1)),
        ];
        seen.push(pod(
            "shop",
            &name,
            &joined.name,
            size(1, 1, 0),
            at(&clock(start + 1)),
            None,
        ));
        if number > 0 {
            seen.push(
                Event::example(
                    &clock(start),
                    &format!("NodeClaim/{name} karpenter DisruptionLaunching Launching NodeClaim: Underutilized"),
                )
                .seen(),
            );
        }
        if number < 40 {
            let leaving = claim
                .condition(
                    "DisruptionReason",
                    true,
                    "Underutilized",
                    &clock(start + 11),
                )
                .deleting(&clock(start + 11));
            seen.extend([
                leaving.gone(&clock(start + 13)),
                joined.gone(&clock(start + 13)),
            ]);
        }
        ledger.see(seen).await;
    }
    ledger
        .write(&[Observation::Alive { at: at("18:00") }])
        .await;
    let range = Range {
        from: at("09:00"),
        to: at("18:00"),
    };
    let findings = churn::findings(
        &mut ledger.db.acquire().await.unwrap(),
        &QueryContext::default(),
        range,
    )
    .await
    .unwrap();
    let findings: Vec<_> = findings
        .iter()
        .map(|one| (one.kind, one.nodes, one.cost.unwrap().decimal()))
        .collect();
    assert_eq!(
        findings,
        [
            (ChurnKind::LikeForLike, 40, dec!(0.306)),
            (ChurnKind::Booting, 1, dec!(0.00255))
        ]
    );
}
