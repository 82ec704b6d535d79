//! Asking for costs: by what, in which steps, and where the answer is read from.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use chrono::{Months, TimeDelta};
use uuid::Uuid;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::directory::{ClustersAndPools, Directory, Place};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::reserved::NONE;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::costs::lines::CostKind;

pub const MAX_POINTS: usize = 100_000;
/// A point can come in parts: priced, unpriced, billed, and not yet rolled up.
pub const MAX_SUMS: usize = 4 * MAX_POINTS;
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
    /// `pool` keeps pools of one name apart, and `pool_name` adds them up.
    Attribute {
        Cluster = "cluster", "Cluster";
        Pool = "pool", "Pool";
        PoolName = "pool_name", "Pool name";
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
            None => word
                .trim()
                .parse()
                .map(Self::Attribute)
                .map_err(|fault| format!("{fault}, label:KEY")),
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
        matches!(
            self,
            Self::Attribute(Attribute::Namespace | Attribute::Workload)
        )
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

    /// The same part of the bucket before, which may be a shorter or longer month. A whole month has the whole month before.
    pub fn before(self, bucket: Range) -> Range {
        let start = self.floor(bucket.from);
        let earlier = Range {
            from: self.floor(start - TimeDelta::seconds(1)),
            to: start,
        };
        let from = earlier.from + (bucket.from - start);
        let to = if bucket.to == self.next(start) {
            earlier.to
        } else {
            earlier.from + (bucket.to - start)
        };
        Range { from, to }.within(earlier).unwrap_or(earlier)
    }

    /// The buckets of a range. The first and last may be short.
    pub fn buckets(self, range: Range) -> impl Iterator<Item = Range> {
        let starts = std::iter::successors(Some(range.from), move |start| Some(self.next(*start)))
            .take_while(move |start| *start < range.to);
        starts.map(move |from| Range {
            from,
            to: self.next(from).min(range.to),
        })
    }
}

impl CostQuery {
    pub fn dimensions(&self) -> impl Iterator<Item = &CostDimension> {
        self.group_by.iter().chain(self.filter.keys())
    }

    pub fn values_of(&self, attribute: Attribute) -> AnyOf {
        AnyOf::of_texts(self.filter.get(&attribute.into()).into_iter().flatten())
    }

    /// The same with ids in its filters of clusters and pools, as the ledger takes it.
    pub fn by_id(&self, places: &ClustersAndPools) -> Self {
        let mut query = self.clone();
        if places.clusters.is_set() {
            query.filter.insert(
                Attribute::Cluster.into(),
                places.clusters.values().map(ToString::to_string).collect(),
            );
        }
        if places.pools.is_set() {
            let none = places.pools.asks_for_none().then(|| NONE.to_owned());
            let ids = places.pools.values().map(ToString::to_string);
            query
                .filter
                .insert(Attribute::Pool.into(), ids.chain(none).collect());
        }
        query
    }

    /// Where one of the ledger's groups is. Those have a value for each of `group_by`, and ids for clusters and pools.
    pub fn place_of(&self, group: &[Option<String>], directory: &Directory) -> Place {
        let id_of = |attribute: Attribute| {
            let index = self
                .group_by
                .iter()
                .position(|dimension| *dimension == attribute.into())?;
            Uuid::try_parse(group[index].as_deref()?).ok()
        };
        let pool_id = id_of(Attribute::Pool).map(Into::into);
        let cluster_id = id_of(Attribute::Cluster).map(Into::into);
        Place {
            cluster_id: cluster_id.or_else(|| directory.cluster_of(pool_id?)),
            pool_id,
        }
    }

    /// One of the ledger's groups as users get it: by dimension, and with names in the place of ids.
    pub fn name_group(
        &self,
        group: &[Option<String>],
        directory: &Directory,
    ) -> BTreeMap<String, Option<String>> {
        let place = self.place_of(group, directory);
        let mut named = BTreeMap::new();
        for (dimension, value) in self.group_by.iter().zip(group) {
            let name = match dimension {
                CostDimension::Attribute(Attribute::Cluster) => {
                    place.cluster_id.map(|id| directory.cluster_name(id))
                }
                CostDimension::Attribute(Attribute::Pool) => {
                    place.pool_id.map(|id| directory.pool_name(id))
                }
                _ => value.clone(),
            };
            named.insert(dimension.to_string(), name);
        }
        named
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
            CostDimension::Attribute(Attribute::Pool | Attribute::PoolName) => Level::Pool,
            _ => Level::Full,
        });
        needed.min().unwrap_or(Level::Cluster)
    }

    pub fn plan(&self, now: Time) -> Plan {
        let Range { from, to } = self.range;
        let inner = |step: CostStep, from: Time| {
            Some(Range {
                from: step.ceil(from),
                to: step.floor(to),
            })
            .filter(|range| range.from < range.to)
        };
        let recent = now - TimeDelta::days(HOURLY_DAYS);
        match inner(CostStep::Day, from).filter(|_| self.step != Some(CostStep::Hour)) {
            Some(days) => {
                let from = if from >= recent {
                    CostStep::Hour.ceil(from)
                } else {
                    days.from
                };
                Plan {
                    days,
                    hours: Range {
                        from,
                        to: if days.to >= recent {
                            CostStep::Hour.floor(to)
                        } else {
                            days.to
                        },
                    },
                }
            }
            None => {
                let hours =
                    inner(CostStep::Hour, from.max(recent)).unwrap_or(Range { from: to, to });
                Plan {
                    days: Range {
                        from: hours.to,
                        to: hours.to,
                    },
                    hours,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days(from: &str, to: &str) -> Range {
        let day = |text| time::parse_cell(text).unwrap();
        Range {
            from: day(from),
            to: day(to),
        }
    }

    #[test]
    fn a_month_is_held_against_the_month_before_whatever_its_length() {
        let before = |from, to| CostStep::Month.before(days(from, to));
        assert_eq!(
            before("2026-11-01", "2026-12-01"),
            days("2026-10-01", "2026-11-01")
        );
        assert_eq!(
            before("2026-03-01", "2026-04-01"),
            days("2026-02-01", "2026-03-01")
        );
        assert_eq!(
            before("2026-03-01", "2026-03-11"),
            days("2026-02-01", "2026-02-11")
        );
        assert_eq!(
            before("2026-03-01", "2026-03-31"),
            days("2026-02-01", "2026-03-01")
        );
        assert_eq!(
            before("2026-03-20", "2026-04-01"),
            days("2026-02-20", "2026-03-01")
        );
    }
}
