//! Putting a cluster's observations on the clock that is believed, before they are stored.

use chrono::TimeDelta;

use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::clocks::{self, ClockDifference, JITTER, Readings};
use crate::store::ingest::{Outcome, future};
use crate::store::runtime::leases::Lease;
use crate::store::{self, Db};

/// What one comparison of the clocks came to.
pub struct Comparison {
    pub outcome: Outcome,
    /// What must be added to a time of this process's clock.
    pub correction: TimeDelta,
}

/// Compares two clocks that were read at one moment with Postgres's, records any news, and takes back a mark that lies
/// in the future. `correction` is that of the last comparison.
pub async fn compare(
    db: &Db,
    lease: Lease,
    process: Time,
    api_server: Option<Time>,
    correction: TimeDelta,
) -> store::Result<Comparison> {
    let cluster = lease.cluster;
    let mut conn = db.acquire().await?;
    let asked_at = time::now();
    let standing = store::postgres::clocks::standing(&mut conn, cluster).await?;
    // As for the API server, a slow answer must not look like a wrong clock.
    let database_ahead = standing.now - standing.now.max(asked_at).min(time::now());
    drop(conn);

    let verdict = Readings {
        process,
        database: process + database_ahead,
        api_server,
    }
    .judge(standing.mark, &standing.differences);
    let is_news = !verdict.repeats(&standing.differences);
    let was_put_right = verdict.differences.is_empty()
        && standing
            .differences
            .iter()
            .any(ClockDifference::exceeds_skew);
    let future_mark = standing
        .mark
        .filter(|mark| clocks::is_ahead(*mark, verdict.now));

    let mut outcome = Outcome::Written;
    if let Some(mark) = future_mark {
        tracing::warn!(%cluster, "a clock was ahead: a cluster was recorded as watched until {mark}, which is taken back");
    }
    if future_mark.is_some() || was_put_right {
        // The reading may have waited in the queue.
        let waited = (time::now() - process).clamp(TimeDelta::zero(), TimeDelta::minutes(10));
        outcome = future::take_back(db, lease, verdict.now + waited).await?;
    }
    if is_news {
        for difference in &verdict.differences {
            tracing::warn!(%cluster, "{}", difference.sentence());
        }
        outcome = future::record_verdict(db, lease, &verdict).await?;
    }

    let found = verdict.now - process;
    let is_jitter = !found.is_zero() && (found - correction).abs() <= JITTER;
    Ok(Comparison {
        outcome,
        correction: if is_jitter { correction } else { found },
    })
}
