//! Finds out which clock to believe, before a cluster's observations are stored.

use chrono::TimeDelta;

use crate::domain::base::time;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::clocks::{self, ClockDifference, JITTER, Readings};
use crate::store;
use crate::store::Db;
use crate::store::ingest::{Outcome, future};
use crate::store::runtime::leases::Lease;

/// A reading may have waited this long in the queue.
const LONGEST_WAIT: TimeDelta = TimeDelta::minutes(10);

/// What this process's clock and the API server's showed at one moment.
#[derive(Clone, Copy)]
pub struct ClockReading {
    pub process: Time,
    pub api_server: Option<Time>,
}

/// What one comparison of the clocks came to.
pub struct Comparison {
    pub outcome: Outcome,
    /// What must be added to a time of this process's clock.
    pub correction: TimeDelta,
}

/// Compares a reading with Postgres's clock, and records any news. If the cluster is recorded as
/// watched until a time that lies in the future, that mark is taken back.
pub async fn compare(
    db: &Db,
    lease: Lease,
    reading: ClockReading,
    last_correction: TimeDelta,
) -> store::Result<Comparison> {
    let cluster = lease.cluster;
    let mut conn = db.acquire().await?;
    let asked_at = time::now();
    let standing = store::postgres::clocks::standing(&mut conn, cluster).await?;
    let answered_at = time::now();
    drop(conn);

    // A slow answer must not look like a wrong clock, so any time during the query agrees.
    let nearest_own_time = standing.now.max(asked_at).min(answered_at);
    let database_ahead = standing.now - nearest_own_time;
    let readings = Readings {
        process: reading.process,
        database: reading.process + database_ahead,
        api_server: reading.api_server,
    };
    let verdict = readings.judge(standing.mark, &standing.differences);

    let future_mark = standing
        .mark
        .filter(|mark| clocks::is_ahead(*mark, verdict.now));
    if let Some(mark) = future_mark {
        tracing::warn!(
            %cluster,
            "a clock was ahead: a cluster was recorded as watched until {mark}, which is taken back"
        );
    }

    let mut outcome = Outcome::Written;
    let was_wrong = standing
        .differences
        .iter()
        .any(ClockDifference::exceeds_skew);
    let was_put_right = was_wrong && verdict.differences.is_empty();
    if future_mark.is_some() || was_put_right {
        let waited = (time::now() - reading.process).clamp(TimeDelta::zero(), LONGEST_WAIT);
        outcome = future::take_back(db, lease, verdict.now + waited).await?;
    }

    if !verdict.repeats(&standing.differences) {
        for difference in &verdict.differences {
            tracing::warn!(%cluster, "{}", difference.sentence());
        }
        outcome = future::record_verdict(db, lease, &verdict).await?;
    }

    // A correction that wavered by a second would reorder observations.
    let mut correction = verdict.now - reading.process;
    if !correction.is_zero() && (correction - last_correction).abs() <= JITTER {
        correction = last_correction;
    }
    Ok(Comparison {
        outcome,
        correction,
    })
}
