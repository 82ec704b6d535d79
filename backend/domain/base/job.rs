//! The state of recurring background work, and how long a job waits after a failure.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use utoipa::ToSchema;

/// The state of one recurring job, such as fetching one region's prices.
#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    #[schema(example = "aws-prices")]
    pub kind: String,
    /// What the job works on. It tells the jobs of one kind apart.
    #[schema(example = "us-east-1/linux")]
    pub key: String,
    pub running: bool,
    /// How many runs have failed since the last good one.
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
    /// How often the job has been taken. A run may store its result only while this number is still
    /// its own.
    #[serde(skip)]
    pub claim: i64,
}

/// How long a job waits after failing `failures` times in a row. The wait starts at 10 seconds, and
/// doubles up to an hour.
pub fn retry_delay(failures: i32) -> TimeDelta {
    let doublings = failures.clamp(1, 10) - 1;
    let delay = TimeDelta::seconds(10 << doublings);
    delay.min(TimeDelta::hours(1))
}
