//! Postgres's clock, and what is known of how far it can be trusted.

use chrono::TimeDelta;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::clocks::{Clock, ClockDifference};

/// What the database adds to a comparison of clocks.
pub struct Standing {
    /// What Postgres's clock shows.
    pub now: Time,
    /// The latest time up to which the cluster is recorded as watched.
    pub mark: Option<Time>,
    /// What the last comparison found.
    pub differences: Json<Vec<ClockDifference>>,
}

/// Reads Postgres's clock, with what is stored about a cluster's clocks.
pub async fn standing(conn: &mut PgConnection, cluster: ClusterId) -> Result<Standing> {
    sqlx::query_as!(
        Standing,
        r#"SELECT date_trunc('second', now()) AS "now!",
                  (SELECT max(watched_until) FROM watches WHERE cluster_id = $1) AS mark,
                  clock_differences AS "differences: Json<Vec<ClockDifference>>"
           FROM clusters WHERE id = $1"#,
        cluster.0,
    )
    .fetch_one(conn)
    .await
}

/// Stores what a comparison of clocks has found for a cluster.
pub async fn set_differences(
    conn: &mut PgConnection,
    cluster: ClusterId,
    differences: &[ClockDifference],
) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET clock_differences = $2 WHERE id = $1",
        cluster.0,
        Json(differences) as _
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The time by Postgres's clock. It is corrected if every cluster that answers has found that clock
/// to be wrong, and then by the smallest error that any has found.
pub async fn now(conn: &mut PgConnection) -> Result<Time> {
    let found = sqlx::query!(
        r#"SELECT date_trunc('second', now()) AS "now!",
                  (
                      SELECT coalesce(jsonb_agg(clock_differences), '[]')
                      FROM clusters
                      WHERE archived_at IS NULL AND problem IS NULL
                  ) AS "by_cluster!: Json<Vec<Vec<ClockDifference>>>""#
    )
    .fetch_one(conn)
    .await?;

    let errors = found
        .by_cluster
        .iter()
        .map(|differences| database_seconds_ahead(differences));
    let smallest_error = errors.min_by_key(|seconds| seconds.abs()).unwrap_or(0);
    Ok(found.now - TimeDelta::seconds(smallest_error))
}

/// How far one comparison found Postgres's clock to be ahead.
fn database_seconds_ahead(differences: &[ClockDifference]) -> i64 {
    for difference in differences {
        if difference.clock == Clock::Database {
            return difference.ahead_seconds;
        }
    }
    0
}

/// The present, for deciding what is old enough to be deleted.
pub struct Confirmed {
    /// A time that has passed by this process's clock, by Postgres's and by some cluster's.
    pub now: Time,
    /// What Postgres's clock shows.
    pub database: Time,
}

/// Takes the earliest of the clocks, so that one which runs ahead cannot have history deleted.
pub async fn confirmed(conn: &mut PgConnection) -> Result<Confirmed> {
    let found = sqlx::query!(
        r#"SELECT date_trunc('second', now()) AS "database!",
                  (SELECT max(watched_until) FROM watches) AS latest_mark"#
    )
    .fetch_one(conn)
    .await?;

    let mut now = found.database.min(time::now());
    if let Some(latest_mark) = found.latest_mark {
        now = now.min(latest_mark);
    }
    Ok(Confirmed {
        now,
        database: found.database,
    })
}
