use std::collections::BTreeMap;

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rust_decimal::{Decimal, dec};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::money::Money;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{self, Range, Time, at};
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{Attribute, CostDimension, CostFilter, CostQuery, CostStep};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Observation, Sighting};
use crate::domain::prices::price::{Price, PriceKind};
use crate::store;
use crate::store::costs::{labels, queries, queue, rollups};
use crate::store::example::Ledger;

/// A node as the test knows it.
#[derive(Clone)]
struct Life {
    number: usize,
    name: &'static str,
    bought: CapacityType,
    pool: &'static str,
    team: Option<&'static str>,
    from: Time,
    to: Option<Time>,
}

impl Life {
    fn plain(from: Time, to: Time) -> Self {
        Self {
            number: 0,
            name: "a.large",
            bought: CapacityType::OnDemand,
            pool: "web",
            team: None,
            from,
            to: Some(to),
        }
    }

    fn sighting(&self) -> Sighting {
        let mut node =
            Snapshot::machine(&format!("n{}", self.number), &format!("i-{}", self.number))
                .labelled("node.kubernetes.io/instance-type", self.name)
                .labelled("karpenter.sh/capacity-type", self.bought.as_str())
                .labelled("karpenter.sh/nodepool", self.pool);
        node.labels
            .extend(self.team.map(|team| ("team".to_owned(), team.to_owned())));
        node.created_at = self.from;
        let at = self.to.unwrap_or(self.from);
        Sighting {
            at,
            version: at.timestamp() as u64,
            deleted: self.to.is_some(),
            ..node.seen("10:00")
        }
    }

    fn value(&self, dimension: &CostDimension) -> Option<String> {
        let value = match dimension {
            CostDimension::Label(_) => self.team?,
            CostDimension::Attribute(
                Attribute::Pool | Attribute::PoolName | Attribute::Template,
            ) => self.pool,
            CostDimension::Attribute(Attribute::InstanceType) => self.name,
            CostDimension::Attribute(Attribute::CapacityType) => self.bought.as_str(),
            CostDimension::Attribute(Attribute::Cluster) => "c",
            CostDimension::Attribute(Attribute::Cloud) => "aws",
            CostDimension::Attribute(Attribute::Region) => "us-east-1",
            CostDimension::Attribute(Attribute::Provisioner) => "karpenter",
            CostDimension::Attribute(Attribute::Kind) => "compute",
            CostDimension::Attribute(Attribute::Namespace | Attribute::Workload) => return None,
        };
        Some(value.to_owned())
    }
}

fn price(name: &str, capacity_type: CapacityType, rate: Decimal, from: Time) -> Price {
    Price {
        kind: PriceKind::Custom,
        capacity_type,
        rate: rate.into(),
        ..Price::listed(Cloud::Aws, "us-east-1", name, from)
    }
}

impl Ledger {
    pub(super) async fn import(&self, prices: &[Price]) -> crate::domain::base::ids::PriceSourceId {
        let mut tx = self.db.begin().await.unwrap();
        let source = store::prices::add_source(&mut tx, "own", Some("test"))
            .await
            .unwrap()
            .id;
        store::prices::add(&mut tx, source, prices).await.unwrap();
        tx.commit().await.unwrap();
        source
    }

    pub(super) async fn settle(&self, rolls_up: bool) {
        let conn = &mut self.db.acquire().await.unwrap();
        while queue::queue_one(conn).await.unwrap() || queue::reprice_some(conn).await.unwrap() {}
        let mut tx = self.db.begin().await.unwrap();
        while rolls_up && rollups::advance_one(&mut tx).await.unwrap() {}
        tx.commit().await.unwrap();
    }

    async fn costs(&self, query: &CostQuery) -> Vec<Cost> {
        let conn = &mut self.db.acquire().await.unwrap();
        let directory = store::clusters::directory::load(conn).await.unwrap();
        let places = directory
            .places(
                &query.values_of(Attribute::Cluster),
                &query.values_of(Attribute::Pool),
            )
            .unwrap();
        let sums = queries::sums(conn, &query.by_id(&places)).await.unwrap();
        query.items(
            sums,
            &QueryContext {
                places,
                directory,
                ..QueryContext::default()
            },
        )
    }
}

type Table = BTreeMap<(Time, Vec<Option<String>>), (Option<Money>, i64, i64)>;

/// Goes through each node and bucket by itself, with no cost line and no rollup.
fn expected(query: &CostQuery, lives: &[Life], prices: &[Price], watched_until: Time) -> Table {
    let mut sums: BTreeMap<_, (Option<Decimal>, i64, i64)> = BTreeMap::new();
    let buckets = query.step.map_or(vec![query.range], |step| {
        step.buckets(query.range).collect()
    });
    let chosen = lives.iter().filter(|life| {
        query.filter.iter().all(|(dimension, values)| {
            life.value(dimension)
                .is_some_and(|own| values.contains(&own))
        })
    });
    for (life, bucket) in chosen.flat_map(|life| buckets.iter().map(move |bucket| (life, bucket))) {
        let own: Vec<_> = prices
            .iter()
            .filter(|price| price.item == life.name && price.capacity_type == life.bought)
            .collect();
        let (mut from, to) = (
            life.from.max(bucket.from),
            life.to.unwrap_or(watched_until).min(bucket.to),
        );
        while from < to {
            let until = own
                .iter()
                .map(|price| price.valid_from)
                .filter(|change| *change > from)
                .fold(to, Time::min);
            let rate = own
                .iter()
                .filter(|price| price.valid_from <= from)
                .max_by_key(|price| price.valid_from)
                .map(|price| price.rate.decimal());
            let (sum, seconds) = (
                sums.entry((
                    bucket.from,
                    query
                        .group_by
                        .iter()
                        .map(|dimension| life.value(dimension))
                        .collect(),
                ))
                .or_default(),
                (until - from).num_seconds(),
            );
            sum.1 += seconds;
            match rate {
                Some(rate) => *sum.0.get_or_insert_default() += rate * Decimal::from(seconds),
                None => sum.2 += seconds,
            }
            from = until;
        }
    }
    sums.into_iter()
        .map(|(key, (sum, seconds, unpriced))| {
            (key, (sum.map(Money::from_rate_seconds), seconds, unpriced))
        })
        .collect()
}

#[tokio::test]
async fn rollups_equal_a_calculation_node_by_node_under_every_grouping_and_step() {
    for seed in 0..3 {
        let (ledger, random) = (Ledger::new().await, &mut StdRng::seed_from_u64(seed));
        let start = time::now() - TimeDelta::days(48);
        let between = |random: &mut StdRng, from: Time, to: Time| {
            from + TimeDelta::seconds(random.random_range(0..=(to - from).num_seconds()))
        };
        let (names, kinds) = (
            ["a.large", "b.large", "c.large"],
            [CapacityType::OnDemand, CapacityType::Spot],
        );
        let (mut lives, mut imports, mut clock) = (Vec::<Life>::new(), Vec::new(), start);
        for round in 0..8 {
            let before = std::mem::replace(
                &mut clock,
                start + TimeDelta::days(6 * (round + 1))
                    - TimeDelta::seconds(random.random_range(0..9_000)),
            );
            let mut seen = Vec::new();
            for life in lives.iter_mut().filter(|life| life.to.is_none()) {
                // Its end, or its team, can be learnt long after that time was rolled up.
                let earliest = life.from.max(before - TimeDelta::days(2)) + TimeDelta::minutes(1);
                life.to = random
                    .random_bool(0.4)
                    .then(|| between(random, earliest, clock));
                life.team = life.team.or(random.random_bool(0.3).then_some("late"));
                seen.push(life.sighting());
            }
            for _ in 0..5 {
                let from = between(random, start, clock - TimeDelta::hours(2));
                let life = Life {
                    number: lives.len(),
                    name: names.choose(random).unwrap(),
                    bought: *kinds.choose(random).unwrap(),
                    pool: ["web", "batch"].choose(random).unwrap(),
                    team: *[None, Some("red")].choose(random).unwrap(),
                    from,
                    to: random
                        .random_bool(0.5)
                        .then(|| from + TimeDelta::seconds(random.random_range(60..7_000))),
                };
                seen.push(life.sighting());
                lives.push(life);
            }
            ledger.see(seen).await;
            ledger.write(&[Observation::Alive { at: clock }]).await;
            let mut rate = || {
                price(
                    names.choose(random).unwrap(),
                    *kinds.choose(random).unwrap(),
                    Decimal::new(random.random_range(1..9_999_999_999), 10),
                    between(random, start, clock),
                )
            };
            let prices = vec![rate(), rate(), rate()];
            imports.push((ledger.import(&prices).await, prices));

            let mut tx = ledger.db.begin().await.unwrap();
            match round {
                2 => labels::set_labels(&mut tx, &["team".to_owned()])
                    .await
                    .unwrap(),
                4 => rollups::rebuild(&mut tx).await.unwrap(),
                6 => store::prices::delete_source(&mut tx, imports.remove(1).0)
                    .await
                    .unwrap(),
                _ => {}
            }
            tx.commit().await.unwrap();
            ledger.settle(round < 7 || seed > 0).await;
        }

        let prices: Vec<_> = imports.into_iter().flat_map(|(_, prices)| prices).collect();
        let dimensions: Vec<_> = Attribute::ALL
            .iter()
            .map(|attribute| CostDimension::from(*attribute))
            .filter(|dimension| !dimension.is_of_pods())
            .chain([CostDimension::Label("team".to_owned())])
            .collect();
        for group_by in dimensions
            .chunks(1)
            .chain(dimensions.chunks(4))
            .chain([&[][..]])
        {
            for step in CostStep::ALL.iter().copied().map(Some).chain([None]) {
                let from = between(
                    random,
                    start - TimeDelta::days(1),
                    clock - TimeDelta::days(3),
                );
                let range = Range {
                    from,
                    to: between(
                        random,
                        from + TimeDelta::seconds(1),
                        clock + TimeDelta::days(9),
                    ),
                };
                let filtered = dimensions
                    .choose(random)
                    .filter(|_| random.random_bool(0.3));
                let filter: CostFilter = filtered
                    .and_then(|dimension| {
                        Some((dimension.clone(), vec![lives[0].value(dimension)?]))
                    })
                    .into_iter()
                    .collect();
                let query = CostQuery {
                    range,
                    step,
                    group_by: group_by.to_vec(),
                    filter,
                };
                let seconds = |hours: f64| (hours * 3_600.0).round() as i64;
                // Boot disks have no price here, and only make groups of their own by kind.
                let of_machines = ledger
                    .costs(&query)
                    .await
                    .into_iter()
                    .filter(|item| item.node_hours > 0.0);
                let found = of_machines.map(|item| {
                    let group = group_by
                        .iter()
                        .map(|dimension| item.group[&dimension.to_string()].clone())
                        .collect();
                    (
                        (item.start, group),
                        (
                            item.cost,
                            seconds(item.node_hours),
                            seconds(item.unpriced_hours),
                        ),
                    )
                });
                assert_eq!(
                    found.collect::<Table>(),
                    expected(&query, &lives, &prices, clock),
                    "seed {seed}, {query:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_price_that_arrives_late_reaches_the_node_and_the_rollups() {
    let ledger = Ledger::new().await;
    ledger
        .see([Life::plain(at("10:00"), at("12:00")).sighting()])
        .await;
    ledger
        .write(&[Observation::Alive {
            at: at("17:00") + TimeDelta::days(1),
        }])
        .await;
    ledger.settle(true).await;
    let query = CostQuery {
        range: Range {
            from: at("00:00"),
            to: time::now(),
        },
        step: Some(CostStep::Day),
        group_by: Vec::new(),
        filter: CostFilter::new(),
    };
    let figures = async || {
        ledger
            .costs(&query)
            .await
            .iter()
            .map(|item| (item.cost, item.unpriced_hours))
            .collect::<Vec<_>>()
    };
    assert_eq!(figures().await, [(None, 2.0)]);
    ledger
        .import(&[price(
            "a.large",
            CapacityType::OnDemand,
            dec!(0.21),
            at("10:00"),
        )])
        .await;
    ledger.settle(false).await;
    assert_eq!(
        (figures().await, ledger.nodes().await[0].cost),
        (
            vec![(Some(dec!(0.42).into()), 0.0)],
            Some(dec!(0.42).into())
        )
    );
}

#[tokio::test]
async fn the_hours_of_a_day_add_up_to_it() {
    let (ledger, day) = (
        Ledger::new().await,
        time::start_of_day(time::now()) - TimeDelta::days(2),
    );
    ledger
        .import(&[price(
            "a.large",
            CapacityType::OnDemand,
            dec!(0.3264),
            at("00:00"),
        )])
        .await;
    ledger
        .see([Life::plain(day - TimeDelta::minutes(7), day + TimeDelta::hours(25)).sighting()])
        .await;
    ledger
        .write(&[Observation::Alive { at: time::now() }])
        .await;
    ledger.settle(true).await;
    for (step, buckets) in [(CostStep::Day, 1), (CostStep::Hour, 24)] {
        let range = Range {
            from: day,
            to: day + TimeDelta::days(1),
        };
        let items = ledger
            .costs(&CostQuery {
                range,
                step: Some(step),
                group_by: Vec::new(),
                filter: CostFilter::new(),
            })
            .await;
        let (cost, hours) = items
            .iter()
            .fold((Decimal::ZERO, 0.0), |(cost, hours), item| {
                (cost + item.cost.unwrap().decimal(), hours + item.node_hours)
            });
        assert_eq!((items.len(), cost, hours), (buckets, dec!(7.8336), 24.0));
    }
}
