//! Reading churn: what launching and removing nodes costs beyond the work that they do.
//!
//! The churn of ended nodes is summed ahead, by the days on which they started and ended. Those
//! rollups answer for the nodes whose whole life lies in a range. The others are read one by one,
//! and are about twice as many as the fleet has at any time, however long the range is.

use std::collections::BTreeMap;
use std::pin::pin;

use chrono::TimeDelta;
use futures::{Stream, TryStreamExt};
use serde_json::json;
use sqlx::types::Json;
use sqlx::{Error, PgConnection, Result};

use crate::domain::base::directory::Place;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::churn::{Churn, ChurnTally, Life};
use crate::domain::costs::comparison::Launches;
use crate::domain::costs::query::CostStep;
use crate::store::allocation::progress;
use crate::store::postgres::columns::column;

/// Finds the nodes of one cluster that ended in some time.
struct Search {
    cluster: ClusterId,
    ended_since: Time,
    /// Without it, the live nodes are found too.
    ended_before: Option<Time>,
    started_before: Time,
}

/// Some whole days for which a cluster's rollups are up to date.
struct SummedDays {
    cluster: ClusterId,
    days: Range,
}

/// The churn of the nodes in the context's clusters and pools, within a range. It takes several
/// statements, which must all see one snapshot.
pub async fn findings(
    conn: &mut PgConnection,
    context: &QueryContext,
    range: Range,
) -> Result<Vec<Churn>> {
    let clusters = context.directory.clusters_of(&context.places);
    let first_whole_day = CostStep::Day.ceil(range.from);

    let mut summed = Vec::new();
    let mut searches = Vec::new();
    for progress in progress::of_clusters(conn, &clusters).await? {
        let cluster = progress.cluster;
        let mut ended_since = range.from;
        let mut search_until = |ended_before: Option<Time>, started_before: Time| {
            searches.push(Search {
                cluster,
                ended_since,
                ended_before,
                started_before,
            });
            ended_since = ended_before.unwrap_or(ended_since);
        };
        for days in progress.summed_days(range) {
            if let Some(days) = CostStep::Day.whole_buckets(days) {
                search_until(Some(days.from), range.to);
                search_until(Some(days.to), first_whole_day);
                summed.push(SummedDays { cluster, days });
            }
        }
        search_until(None, range.to);
    }

    let mut tally = ChurnTally::default();
    for stored in rollups(conn, &summed, first_whole_day).await? {
        tally.merge(stored, context);
    }
    let mut lives = pin!(lives(conn, &searches, &context.places.pools, range));
    while let Some(life) = lives.try_next().await? {
        tally.add(&life, range);
    }
    Ok(tally.findings(context, range))
}

fn lives<'a>(
    conn: &'a mut PgConnection,
    searches: &[Search],
    pools: &AnyOf<PoolId>,
    range: Range,
) -> impl Stream<Item = Result<Life>> + use<'a> {
    sqlx::query_file_scalar!(
        "backend/store/costs/sql/node_lives.sql",
        json!(pools),
        range.from,
        range.to,
        &column(searches, |search| search.cluster.0),
        &column(searches, |search| search.ended_since),
        &column(searches, |search| search.ended_before) as &[Option<Time>],
        &column(searches, |search| search.started_before),
    )
    .fetch(conn)
    .map_ok(|Json(life)| life)
}

/// The tallies of the nodes that ended on the summed days, and did not start before a day.
async fn rollups(
    conn: &mut PgConnection,
    summed: &[SummedDays],
    started_since: Time,
) -> Result<Vec<ChurnTally>> {
    let bodies = sqlx::query_scalar!(
        "SELECT body
         FROM unnest($1::uuid[], $2::timestamptz[], $3::timestamptz[])
             AS summed (cluster_id, since, until)
         JOIN churn_rollups USING (cluster_id)
         WHERE ended_on >= since AND ended_on < until AND started_on >= $4",
        &column(summed, |summed| summed.cluster.0),
        &column(summed, |summed| summed.days.from),
        &column(summed, |summed| summed.days.to),
        started_since,
    )
    .fetch_all(conn)
    .await?;

    let mut tallies = Vec::new();
    for body in bodies {
        tallies.push(postcard::from_bytes(&body).map_err(|error| Error::Decode(error.into()))?);
    }
    Ok(tallies)
}

/// Makes the rollups of the nodes that ended on some whole days anew.
pub async fn sum_days(conn: &mut PgConnection, cluster: ClusterId, days: Range) -> Result<()> {
    let mut ends = Vec::new();
    let mut starts = Vec::new();
    let mut bodies = Vec::new();
    for (lifetime, tally) in tallies_by_lifetime(conn, cluster, days).await? {
        starts.push(lifetime.from);
        ends.push(lifetime.to);
        bodies.push(postcard::to_stdvec(&tally).map_err(|error| Error::Encode(error.into()))?);
    }

    sqlx::query!(
        "DELETE FROM churn_rollups WHERE cluster_id = $1 AND ended_on >= $2 AND ended_on < $3",
        cluster.0,
        days.from,
        days.to,
    )
    .execute(&mut *conn)
    .await?;
    sqlx::query!(
        "INSERT INTO churn_rollups (cluster_id, started_on, ended_on, body)
         SELECT $1::uuid, rollup.*
         FROM unnest($2::timestamptz[], $3::timestamptz[], $4::bytea[]) AS rollup",
        cluster.0,
        &starts,
        &ends,
        &bodies,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The whole churn of the nodes that ended on some days, by the days of their start and end.
async fn tallies_by_lifetime(
    conn: &mut PgConnection,
    cluster: ClusterId,
    days: Range,
) -> Result<BTreeMap<Range, ChurnTally>> {
    let search = Search {
        cluster,
        ended_since: days.from,
        ended_before: Some(days.to),
        started_before: days.to,
    };
    let whole_lives = Range {
        from: Time::UNIX_EPOCH,
        to: days.to + TimeDelta::days(1),
    };

    let mut tallies: BTreeMap<Range, ChurnTally> = BTreeMap::new();
    let mut lives = pin!(lives(conn, &[search], &AnyOf::default(), whole_lives));
    while let Some(life) = lives.try_next().await? {
        let lifetime = Range {
            from: CostStep::Day.floor(life.started_at),
            to: CostStep::Day.floor(life.ended_at.unwrap_or(days.from)),
        };
        tallies.entry(lifetime).or_default().add(&life, whole_lives);
    }
    Ok(tallies)
}

/// How many nodes started within a range, in each cluster and pool.
pub async fn launches(conn: &mut PgConnection, range: Range) -> Result<Launches> {
    let rows = sqlx::query!(
        r#"SELECT cluster_id, pool_id, count(*) AS "launches!" FROM nodes
           WHERE started_at >= $1 AND started_at < $2
           GROUP BY cluster_id, pool_id"#,
        range.from,
        range.to,
    )
    .fetch_all(conn)
    .await?;

    let mut launches = Launches::new();
    for row in rows {
        let place = Place {
            cluster_id: Some(row.cluster_id),
            pool_id: row.pool_id,
        };
        launches.insert(place, row.launches);
    }
    Ok(launches)
}
