//! Asking for costs: by what, in which steps, and where the answer is read from.

use std::{collections::BTreeMap, fmt, str::FromStr};

use chrono::{Months, TimeDelta};

use super::CostKind;
use crate::domain::{
    classify::{CapacityType, Cloud, Provisioner},
    time::{self, Range, Time},
    vocabulary,
};

pub const MAX_POINTS: usize = 100_000;
/// A point can come in parts: priced, unpriced, billed, and not yet rolled up.
pub const MAX_SUMS: usize = 4 * MAX_POINTS;
/// In a filter, it stands for having no value, as a cluster's fee has no pool.
pub const NONE: &str = "(none)";
/// In a filter, it stands for a label that is set and has an empty value.
pub const EMPTY: &str = "(empty)";
/// What comes before a node label's key, in the name of a dimension.
pub const LABEL_PREFIX: &str = "label:";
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
        match word.trim().strip_prefix(LABEL_PREFIX) {
            Some(key) => Ok(Self::Label(key.to_owned())),
            None => word.trim().parse().map(Self::Attribute).map_err(|fault| format!("{fault}, label:KEY")),
        }
    }
}

impl fmt::Display for CostDimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(attribute) => attribute.fmt(f),
            Self::Label(key) => write!(f, "{LABEL_PREFIX}{key}"),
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
            _ if value == NONE => Ok(()),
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

/// How finely costs are summed ahead. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// By every dimension of nodes.
    Full = 1,
    Pool = 2,
    Cluster = 3,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Full, Self::Pool, Self::Cluster];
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

    /// The coarsest that has all its dimensions.
    pub fn level(&self) -> Level {
        let needed = self.dimensions().map(|dimension| match dimension {
            CostDimension::Attribute(Attribute::Cluster) => Level::Cluster,
            CostDimension::Attribute(Attribute::Pool) => Level::Pool,
            _ => Level::Full,
        });
        needed.min().unwrap_or(Level::Cluster)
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
}
