//! Chooses the tables that answer a cost query.
//!
//! Cost lines are summed ahead into *rollups*, by the day and by the hour, on three levels of
//! detail. A query reads the coarsest rollups that fit it, and cost lines only for what is left at
//! the edges of its range.

use chrono::TimeDelta;

use crate::domain::base::time::{Range, Time};
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery, CostStep};

/// For how many days back hourly rollups can be relied on.
pub const HOURLY_DAYS: i64 = 35;

/// How finely costs are summed ahead. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Costs are summed by every dimension of nodes.
    Full = 1,
    /// Costs are summed by cluster and pool.
    Pool = 2,
    /// Costs are summed by cluster alone.
    Cluster = 3,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Full, Self::Pool, Self::Cluster];

    /// The coarsest level that has a dimension.
    fn needed_for(dimension: &CostDimension) -> Self {
        match dimension {
            CostDimension::Attribute(Attribute::Cluster) => Self::Cluster,
            CostDimension::Attribute(Attribute::Pool | Attribute::PoolName) => Self::Pool,
            _ => Self::Full,
        }
    }
}

/// The parts of a query's range that each table answers for. Either part may be empty.
///
/// ```text
/// | cost lines | hourly rollups | daily rollups | hourly rollups | cost lines |
///                               |<--- days ---->|
///              |<------------------- hours --------------------->|
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    /// The whole days that daily rollups answer for.
    pub days: Range,
    /// Whole hours around `days`. Hourly rollups answer for those that lie outside `days`.
    pub hours: Range,
}

impl CostQuery {
    /// The coarsest level that has all of the query's dimensions.
    pub fn level(&self) -> Level {
        let needed = self.dimensions().map(Level::needed_for);
        needed.min().unwrap_or(Level::Cluster)
    }

    /// The level of the slices by which the query's costs are split among pods. Their rollups are
    /// by pool, which serves for clusters too.
    pub fn level_for_pods(&self) -> Level {
        self.of_nodes().level().min(Level::Pool)
    }

    /// Divides the query's range among the tables.
    pub fn plan(&self, now: Time) -> Plan {
        let hourly_since = now - TimeDelta::days(HOURLY_DAYS);
        let is_by_hour = self.step == Some(CostStep::Hour);
        match CostStep::Day.whole_buckets(self.range) {
            Some(days) if !is_by_hour => plan_around_days(self.range, days, hourly_since),
            _ => plan_without_days(self.range, hourly_since),
        }
    }
}

fn plan_around_days(range: Range, days: Range, hourly_since: Time) -> Plan {
    let mut hours = days;
    if range.from >= hourly_since {
        hours.from = CostStep::Hour.ceil(range.from);
    }
    if days.to >= hourly_since {
        hours.to = CostStep::Hour.floor(range.to);
    }
    Plan { days, hours }
}

fn plan_without_days(range: Range, hourly_since: Time) -> Plan {
    let recent = Range {
        from: range.from.max(hourly_since),
        to: range.to,
    };
    let whole_hours = CostStep::Hour.whole_buckets(recent);
    let hours = whole_hours.unwrap_or(empty_range_at(range.to));
    Plan {
        days: empty_range_at(hours.to),
        hours,
    }
}

fn empty_range_at(at: Time) -> Range {
    Range { from: at, to: at }
}
