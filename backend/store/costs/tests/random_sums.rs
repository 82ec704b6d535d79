//! The answers from lines and rollups equal a plain calculation, for random nodes and prices.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rust_decimal::Decimal;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::money::Money;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::{Attribute, CostDimension, CostFilter, CostQuery, CostStep};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::Sighting;
use crate::domain::prices::price::{Price, PriceKind};
use crate::store;
use crate::store::costs::tests::support::{any_rate, any_time, list_price, whole_seconds};
use crate::store::costs::{labels, rollups};
use crate::store::example::Ledger;

const INSTANCE_TYPES: [&str; 3] = ["a.large", "b.large", "c.large"];
const CAPACITY_TYPES: [CapacityType; 2] = [CapacityType::OnDemand, CapacityType::Spot];

/// The story takes this many rounds of about six days each.
const ROUNDS: i64 = 8;

/// A node as the test knows it.
struct Life {
    number: usize,
    instance_type: &'static str,
    capacity_type: CapacityType,
    pool: &'static str,
    team: Option<&'static str>,
    from: Time,
    to: Option<Time>,
}

impl Life {
    fn sighting(&self) -> Sighting {
        let number = self.number;
        let mut node = Snapshot::machine(&format!("n{number}"), &format!("i-{number}"))
            .labelled("node.kubernetes.io/instance-type", self.instance_type)
            .labelled("karpenter.sh/capacity-type", self.capacity_type.as_str())
            .labelled("karpenter.sh/nodepool", self.pool);
        if let Some(team) = self.team {
            node = node.labelled("team", team);
        }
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
        let CostDimension::Attribute(attribute) = dimension else {
            return self.team.map(str::to_owned);
        };
        let value = match attribute {
            Attribute::Pool | Attribute::PoolName | Attribute::Template => self.pool,
            Attribute::InstanceType => self.instance_type,
            Attribute::CapacityType => self.capacity_type.as_str(),
            Attribute::Cluster => "c",
            Attribute::Cloud => "aws",
            Attribute::Region => "us-east-1",
            Attribute::Provisioner => "karpenter",
            Attribute::Kind => "compute",
            Attribute::Zone => "us-east-1a",
            Attribute::Os => "linux",
            Attribute::Arch | Attribute::Namespace | Attribute::Workload => return None,
        };
        Some(value.to_owned())
    }

    fn matches(&self, filter: &CostFilter) -> bool {
        filter.iter().all(|(dimension, allowed)| {
            self.value(dimension)
                .is_some_and(|value| allowed.contains(&value))
        })
    }
}

struct Import {
    source: PriceSourceId,
    prices: Vec<Price>,
}

/// What has been told to the ledger so far.
struct Story {
    rng: StdRng,
    start: Time,
    watched_until: Time,
    lives: Vec<Life>,
    imports: Vec<Import>,
}

impl Story {
    fn new(seed: u64) -> Self {
        let start = time::now() - TimeDelta::days(6 * ROUNDS);
        Self {
            rng: StdRng::seed_from_u64(seed),
            start,
            watched_until: start,
            lives: Vec::new(),
            imports: Vec::new(),
        }
    }

    /// Lets about six days pass, in which nodes come and go and prices are imported.
    async fn tell_round(&mut self, ledger: &Ledger, round: i64) {
        let round_start = self.watched_until;
        let early = TimeDelta::seconds(self.rng.random_range(0..9_000));
        self.watched_until = self.start + TimeDelta::days(6 * (round + 1)) - early;

        let mut sightings = self.change_live_nodes(round_start);
        for _ in 0..5 {
            let life = self.any_life();
            sightings.push(life.sighting());
            self.lives.push(life);
        }
        ledger.see(sightings).await;
        ledger.watch_until(self.watched_until).await;

        let prices = vec![self.any_price(), self.any_price(), self.any_price()];
        let source = ledger.import(&prices).await;
        self.imports.push(Import { source, prices });

        let mut tx = ledger.db.begin().await.unwrap();
        let change = match round {
            2 => labels::set_labels(&mut tx, &["team".to_owned()]).await,
            4 => rollups::rebuild(&mut tx).await,
            6 => store::prices::delete_source(&mut tx, self.imports.remove(1).source).await,
            _ => Ok(()),
        };
        change.unwrap();
        tx.commit().await.unwrap();
    }

    /// A node's end, or its team, can be learnt long after that time was rolled up.
    fn change_live_nodes(&mut self, round_start: Time) -> Vec<Sighting> {
        let mut sightings = Vec::new();
        for life in self.lives.iter_mut().filter(|life| life.to.is_none()) {
            if self.rng.random_bool(0.4) {
                let after = life.from.max(round_start - TimeDelta::days(2)) + TimeDelta::minutes(1);
                life.to = Some(any_time(&mut self.rng, after, self.watched_until));
            } else if self.rng.random_bool(0.3) {
                // The sighting of a live node is dated to its start, so this holds for all its
                // life.
                life.team.get_or_insert("late");
            }
            sightings.push(life.sighting());
        }
        sightings
    }

    fn any_life(&mut self) -> Life {
        let rng = &mut self.rng;
        let from = any_time(rng, self.start, self.watched_until - TimeDelta::hours(2));
        let mut life = Life {
            number: self.lives.len(),
            instance_type: INSTANCE_TYPES.choose(rng).unwrap(),
            capacity_type: *CAPACITY_TYPES.choose(rng).unwrap(),
            pool: ["web", "batch"].choose(rng).unwrap(),
            team: *[None, Some("red")].choose(rng).unwrap(),
            from,
            to: None,
        };
        if rng.random_bool(0.5) {
            life.to = Some(from + TimeDelta::seconds(rng.random_range(60..7_000)));
        }
        life
    }

    fn any_price(&mut self) -> Price {
        let rng = &mut self.rng;
        let instance_type = INSTANCE_TYPES.choose(rng).unwrap();
        let capacity_type = *CAPACITY_TYPES.choose(rng).unwrap();
        let rate = any_rate(rng);
        let since = any_time(rng, self.start, self.watched_until);
        Price {
            kind: PriceKind::Custom,
            capacity_type,
            ..list_price(instance_type, rate, since)
        }
    }

    fn any_range(&mut self) -> Range {
        let rng = &mut self.rng;
        let latest_start = self.watched_until - TimeDelta::days(3);
        let from = any_time(rng, self.start - TimeDelta::days(1), latest_start);
        let latest_end = self.watched_until + TimeDelta::days(9);
        let to = any_time(rng, from + TimeDelta::seconds(1), latest_end);
        Range { from, to }
    }

    /// Mostly no filter, and else one that the first node matches.
    fn any_filter(&mut self, dimensions: &[CostDimension]) -> CostFilter {
        let dimension = dimensions.choose(&mut self.rng).unwrap();
        if self.rng.random_bool(0.3)
            && let Some(value) = self.lives[0].value(dimension)
        {
            return CostFilter::from([(dimension.clone(), vec![value])]);
        }
        CostFilter::new()
    }

    /// Goes through each node and bucket by itself, with no cost line and no rollup.
    fn expected(&self, query: &CostQuery) -> BTreeMap<Cell, Figures> {
        let buckets = match query.step {
            Some(step) => step.buckets(query.range).collect(),
            None => vec![query.range],
        };

        let mut sums: BTreeMap<Cell, Sum> = BTreeMap::new();
        for life in self.lives.iter().filter(|life| life.matches(&query.filter)) {
            let prices = self.prices_of(life);
            for bucket in &buckets {
                let from = life.from.max(bucket.from);
                let to = life.to.unwrap_or(self.watched_until).min(bucket.to);
                if from < to {
                    let cell = Cell {
                        start: bucket.from,
                        group: query.group_by.iter().map(|by| life.value(by)).collect(),
                    };
                    sums.entry(cell).or_default().add(from, to, &prices);
                }
            }
        }
        sums.into_iter()
            .map(|(cell, sum)| (cell, sum.figures()))
            .collect()
    }

    fn prices_of(&self, life: &Life) -> Vec<&Price> {
        self.imports
            .iter()
            .flat_map(|import| &import.prices)
            .filter(|price| price.item == life.instance_type)
            .filter(|price| price.capacity_type == life.capacity_type)
            .collect()
    }
}

/// One bucket of one group.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    start: Time,
    group: Vec<Option<String>>,
}

#[derive(Debug, PartialEq, Eq)]
struct Figures {
    cost: Option<Money>,
    node_seconds: i64,
    unpriced_seconds: i64,
}

#[derive(Default)]
struct Sum {
    rate_seconds: Option<Decimal>,
    node_seconds: i64,
    unpriced_seconds: i64,
}

impl Sum {
    /// Adds a time in which one node ran, cut wherever one of its prices starts.
    fn add(&mut self, mut from: Time, to: Time, prices: &[&Price]) {
        while from < to {
            let starts = prices.iter().map(|price| price.valid_from);
            let until = starts.filter(|start| *start > from).fold(to, Time::min);
            let seconds = (until - from).num_seconds();
            self.node_seconds += seconds;

            let started = prices.iter().filter(|price| price.valid_from <= from);
            match started.max_by_key(|price| price.valid_from) {
                Some(price) => {
                    let rate_seconds = price.rate.decimal() * Decimal::from(seconds);
                    *self.rate_seconds.get_or_insert_default() += rate_seconds;
                }
                None => self.unpriced_seconds += seconds,
            }
            from = until;
        }
    }

    fn figures(&self) -> Figures {
        Figures {
            cost: self.rate_seconds.map(Money::from_rate_seconds),
            node_seconds: self.node_seconds,
            unpriced_seconds: self.unpriced_seconds,
        }
    }
}

fn figures_of_machines(query: &CostQuery, items: Vec<Cost>) -> BTreeMap<Cell, Figures> {
    let mut by_cell = BTreeMap::new();
    // Boot disks have no price here, and only make groups of their own by kind.
    for item in items.into_iter().filter(|item| item.node_hours > 0.0) {
        let names = query.group_by.iter().map(ToString::to_string);
        let cell = Cell {
            start: item.start,
            group: names.map(|name| item.group[&name].clone()).collect(),
        };
        let figures = Figures {
            cost: item.cost,
            node_seconds: whole_seconds(item.node_hours),
            unpriced_seconds: whole_seconds(item.unpriced_hours),
        };
        by_cell.insert(cell, figures);
    }
    by_cell
}

fn dimensions_of_nodes() -> Vec<CostDimension> {
    let mut dimensions: Vec<_> = Attribute::ALL
        .iter()
        .map(|attribute| CostDimension::from(*attribute))
        .filter(|dimension| !dimension.is_of_pods())
        .collect();
    dimensions.push(CostDimension::Label("team".to_owned()));
    dimensions
}

#[tokio::test]
async fn rollups_equal_a_calculation_node_by_node_under_every_grouping_and_step() {
    let dimensions = dimensions_of_nodes();
    let mut groupings: Vec<&[CostDimension]> = dimensions.chunks(1).collect();
    groupings.extend(dimensions.chunks(4));
    groupings.push(&[]);
    let mut steps: Vec<_> = CostStep::ALL.iter().copied().map(Some).collect();
    steps.push(None);

    for seed in 0..3 {
        let ledger = Ledger::new().await;
        let mut story = Story::new(seed);
        for round in 0..ROUNDS {
            story.tell_round(&ledger, round).await;
            ledger.reprice().await;
            // One story leaves its last days to be read from the lines.
            let stays_unrolled = seed == 0 && round == ROUNDS - 1;
            if !stays_unrolled {
                ledger.roll_up().await;
            }
        }

        for group_by in &groupings {
            for step in &steps {
                let query = CostQuery {
                    range: story.any_range(),
                    step: *step,
                    group_by: group_by.to_vec(),
                    filter: story.any_filter(&dimensions),
                };
                let found = figures_of_machines(&query, ledger.costs(&query).await);
                assert_eq!(found, story.expected(&query), "seed {seed}, {query:?}");
            }
        }
    }
}
