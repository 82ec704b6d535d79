//! Asking for costs: by what, in which steps, and where the answer is read from.

use std::{collections::BTreeMap, fmt, str::FromStr};

use chrono::{DateTime, Months, TimeDelta, Utc};
use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde::Serialize;
use utoipa::ToSchema;

use super::CostKind;
use crate::domain::{
    classify::{CapacityType, Cloud, Provisioner},
    money::Money,
    time::{self, Range, Time},
    vocabulary,
};

pub const MAX_POINTS: i64 = 100_000;
/// How long hourly rollups can be relied on.
pub const HOURLY_DAYS: i64 = 35;

vocabulary! {
    /// The length of a bucket, in UTC.
    CostStep {
        Hour = "hour", "Hourly";
        Day = "day", "Daily";
        Month = "month", "Monthly";
    }
}

vocabulary! {
    /// What costs can be grouped and filtered by, beside node labels. `template` is a node's class, or else its pool's template.
    Attribute {
        Cluster = "cluster", "Cluster";
        Pool = "pool", "Pool";
        Template = "template", "Template";
        Cloud = "cloud", "Cloud";
        Region = "region", "Region";
        InstanceType = "instance_type", "Instance type";
        CapacityType = "capacity_type", "Capacity type";
        Provisioner = "provisioner", "Provisioner";
        Kind = "kind", "Kind of cost";
        Namespace = "namespace", "Namespace";
        Workload = "workload", "Workload";
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CostDimension {
    Attribute(Attribute),
    /// A node label's key.
    Label(String),
}

impl FromStr for CostDimension {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word.trim().strip_prefix("label:") {
            Some(key) => Ok(Self::Label(key.to_owned())),
            None => word.trim().parse().map(Self::Attribute).map_err(|fault| format!("{fault}, label:KEY")),
        }
    }
}

impl fmt::Display for CostDimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(attribute) => attribute.fmt(f),
            Self::Label(key) => write!(f, "label:{key}"),
        }
    }
}

impl CostDimension {
    pub fn label(&self) -> String {
        match self {
            Self::Attribute(attribute) => attribute.label().to_owned(),
            Self::Label(key) => format!("Label {key}"),
        }
    }

    /// Whether it belongs to pods, and not to their nodes.
    pub fn is_of_pods(&self) -> bool {
        matches!(self, Self::Attribute(Attribute::Namespace | Attribute::Workload))
    }

    /// Refuses a value that it cannot have, so that a typing error does not read as no cost.
    pub fn check(&self, value: &str) -> Result<(), String> {
        match self {
            Self::Attribute(Attribute::Cloud) => value.parse::<Cloud>().map(drop),
            Self::Attribute(Attribute::CapacityType) => value.parse::<CapacityType>().map(drop),
            Self::Attribute(Attribute::Provisioner) => value.parse::<Provisioner>().map(drop),
            Self::Attribute(Attribute::Kind) => value.parse::<CostKind>().map(drop),
            _ => Ok(()),
        }
    }
}

impl From<Attribute> for CostDimension {
    fn from(attribute: Attribute) -> Self {
        Self::Attribute(attribute)
    }
}

/// For each dimension, the values of which a cost must have one.
pub type CostFilter = BTreeMap<CostDimension, Vec<String>>;

#[derive(Clone, Debug)]
pub struct CostQuery {
    pub range: Range,
    /// `None` is one bucket.
    pub step: Option<CostStep>,
    pub group_by: Vec<CostDimension>,
    pub filter: CostFilter,
}

/// The parts of a range that each table answers for.
#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    /// Whole days.
    pub days: Range,
    /// Whole hours, around `days`. What lies outside comes from the cost lines.
    pub hours: Range,
}

impl CostStep {
    pub fn floor(self, at: Time) -> Time {
        match self {
            Self::Hour => at - TimeDelta::seconds(at.timestamp().rem_euclid(3_600)),
            Self::Day => time::start_of_day(at),
            Self::Month => time::start_of_month(at),
        }
    }

    /// The start of the bucket after the one that `at` is in.
    pub fn next(self, at: Time) -> Time {
        match self {
            Self::Hour => self.floor(at) + TimeDelta::hours(1),
            Self::Day => self.floor(at) + TimeDelta::days(1),
            Self::Month => self.floor(at) + Months::new(1),
        }
    }

    fn ceil(self, at: Time) -> Time {
        self.next(at - TimeDelta::seconds(1))
    }

    /// The buckets of a range. The first and last may be short.
    pub fn buckets(self, range: Range) -> impl Iterator<Item = Range> {
        let starts = std::iter::successors(Some(range.from), move |start| Some(self.next(*start)))
            .take_while(move |start| *start < range.to);
        starts.map(move |from| Range { from, to: self.next(from).min(range.to) })
    }
}

impl CostQuery {
    pub fn dimensions(&self) -> impl Iterator<Item = &CostDimension> {
        self.group_by.iter().chain(self.filter.keys())
    }

    pub fn is_of_pods(&self) -> bool {
        self.dimensions().any(CostDimension::is_of_pods)
    }

    /// The same without the dimensions of pods.
    pub fn of_nodes(&self) -> Self {
        let mut query = self.clone();
        query.group_by.retain(|dimension| !dimension.is_of_pods());
        query.filter.retain(|dimension, _| !dimension.is_of_pods());
        query
    }

    /// Whether the sums by cluster and pool are enough.
    pub fn is_coarse(&self) -> bool {
        self.dimensions()
            .all(|dimension| matches!(dimension, CostDimension::Attribute(Attribute::Cluster | Attribute::Pool)))
    }

    pub fn plan(&self, now: Time) -> Plan {
        let Range { from, to } = self.range;
        let inner = |step: CostStep, from: Time| {
            Some(Range { from: step.ceil(from), to: step.floor(to) }).filter(|range| range.from < range.to)
        };
        let recent = now - TimeDelta::days(HOURLY_DAYS);
        match inner(CostStep::Day, from).filter(|_| self.step != Some(CostStep::Hour)) {
            Some(days) => {
                let from = if from >= recent { CostStep::Hour.ceil(from) } else { days.from };
                Plan {
                    days,
                    hours: Range { from, to: if days.to >= recent { CostStep::Hour.floor(to) } else { days.to } },
                }
            }
            None => {
                let hours = inner(CostStep::Hour, from.max(recent)).unwrap_or(Range { from: to, to });
                Plan { days: Range { from: hours.to, to: hours.to }, hours }
            }
        }
    }

    /// One item for each bucket, group and currency, in that order.
    pub fn items(&self, sums: Vec<CostSum>) -> Vec<Cost> {
        let mut groups: BTreeMap<_, BTreeMap<_, Figures>> = BTreeMap::new();
        for sum in sums {
            let start = self.step.map_or(self.range.from, |step| step.floor(sum.at).max(self.range.from));
            groups.entry((start, sum.group)).or_default().entry(sum.currency).or_default().add(&sum.figures);
        }
        let mut items = Vec::new();
        for ((start, values), mut currencies) in groups {
            // Time without a price has no currency. It goes with the group's first, so that each figure says what it leaves out.
            if currencies.len() > 1
                && let Some((unpriced, mut first)) = currencies.remove(&None).zip(currencies.first_entry())
            {
                first.get_mut().add(&unpriced);
            }
            let end = self.step.map_or(self.range.to, |step| step.next(start).min(self.range.to));
            let group: BTreeMap<_, _> = self.group_by.iter().map(ToString::to_string).zip(values).collect();
            items.extend(currencies.into_iter().map(|(currency, figures)| Cost {
                start,
                end,
                group: group.clone(),
                cost: figures.rate_seconds.map(Money::from_rate_seconds),
                billed_cost: figures.billed.map(Money::from),
                currency,
                node_hours: hours(figures.node_seconds),
                unpriced_hours: hours(figures.unpriced_seconds),
                unpriced_extra_hours: hours(figures.unpriced_extra_seconds),
                spot_savings: figures.saved_rate_seconds.map(Money::from_rate_seconds),
            }));
        }
        items
    }
}

pub(super) fn hours(seconds: i64) -> f64 {
    (Decimal::from(seconds) / Decimal::from(3_600)).round_dp(10).to_f64().unwrap_or_default()
}

/// A part of an answer.
pub struct CostSum {
    /// Any time in its bucket.
    pub at: Time,
    pub group: Vec<Option<String>>,
    pub currency: Option<String>,
    pub figures: Figures,
}

#[derive(Default)]
pub struct Figures {
    pub rate_seconds: Option<Decimal>,
    pub saved_rate_seconds: Option<Decimal>,
    pub billed: Option<Decimal>,
    pub node_seconds: i64,
    pub unpriced_seconds: i64,
    pub unpriced_extra_seconds: i64,
}

impl Figures {
    pub(super) fn add(&mut self, other: &Self) {
        let sum =
            |one: Option<Decimal>, other: Option<Decimal>| one.into_iter().chain(other).reduce(Decimal::saturating_add);
        self.rate_seconds = sum(self.rate_seconds, other.rate_seconds);
        self.saved_rate_seconds = sum(self.saved_rate_seconds, other.saved_rate_seconds);
        self.billed = sum(self.billed, other.billed);
        self.node_seconds += other.node_seconds;
        self.unpriced_seconds += other.unpriced_seconds;
        self.unpriced_extra_seconds += other.unpriced_extra_seconds;
    }
}

/// What one group cost in one bucket, in one currency.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Cost {
    pub start: DateTime<Utc>,
    pub end: DateTime<Utc>,
    /// A value for each dimension of `group_by`. It is null for what has none, such as a cluster fee's pool. A namespace
    /// or workload is `(unrequested)` for what no pod asked for, and null where that is not known.
    #[schema(example = json!({"pool": "general"}))]
    pub group: BTreeMap<String, Option<String>>,
    /// Our estimate. Null if nothing in it has a price.
    pub cost: Option<Money>,
    /// The amortised cost of the nodes' instance-hours on imported bills. Null where there is no bill.
    pub billed_cost: Option<Money>,
    pub currency: Option<String>,
    pub node_hours: f64,
    /// The node-hours that `cost` leaves out.
    pub unpriced_hours: f64,
    /// The hours of disks and fees that `cost` leaves out.
    pub unpriced_extra_hours: f64,
    /// What the spot nodes would have cost more on demand, where both prices are known.
    pub spot_savings: Option<Money>,
}
