//! Recurring background work.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use utoipa::ToSchema;

/// The state of one recurring job, such as fetching one region's prices.
#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    #[schema(example = "aws-prices")]
    pub kind: String,
    #[schema(example = "us-east-1/linux")]
    pub key: String,
    pub running: bool,
    /// Failed runs since the last good one.
    pub failures: i32,
    pub succeeded_at: Option<DateTime<Utc>>,
    /// When it runs next.
    pub run_at: DateTime<Utc>,
    /// The last run's error, or what it did.
    pub message: Option<String>,
    /// How many rows it has yet to work through. Null for a job that does not count them.
    pub remaining: Option<i64>,
    /// What its last good run had to leave out, such as a list for which a permission is missing.
    pub warnings: Vec<String>,
    /// How often it has been taken.
    #[serde(skip)]
    pub claim: i64,
}

/// How long a job rests after failing `failures` times in a row: from 10 seconds, doubling up to an hour.
pub fn retry_delay(failures: i32) -> TimeDelta {
    TimeDelta::seconds(5 << failures.clamp(1, 10)).min(TimeDelta::hours(1))
}
