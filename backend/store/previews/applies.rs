//! Reading the previews that were applied, and what followed them.

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PreviewId, TemplateId};
use crate::domain::base::money::{Amount, Money};
use crate::domain::base::time::{Range, Time};
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::previews::accuracy::{Apply, SeenNode};
use crate::domain::previews::prediction::Prediction;
use crate::store::postgres::columns::column;

/// Which of a cluster's applies are wanted: those that meet any of these.
#[derive(Default)]
pub struct Wanted {
    pub preview: Option<PreviewId>,
    /// A template that the apply changed.
    pub template: Option<TemplateId>,
    /// The names of some pools, of which the apply's prediction is about at least one.
    pub pools: Vec<String>,
}

/// The latest applies that predicted something, newest first.
pub async fn latest(
    conn: &mut PgConnection,
    cluster: ClusterId,
    wanted: &Wanted,
    most: i64,
) -> Result<Vec<Apply>> {
    let rows = sqlx::query_file!(
        "backend/store/previews/sql/applies.sql",
        cluster.0,
        wanted.preview.map(|id| id.0),
        wanted.template.map(|id| id.0),
        &wanted.pools,
        most,
    )
    .fetch_all(conn)
    .await?;

    let mut applies = Vec::new();
    for row in rows {
        applies.push(Apply {
            preview_id: row.preview_id,
            applied_at: row.applied_at,
            prediction: row.prediction.0,
            next_change_at: row.next_change_at,
        });
    }
    Ok(applies)
}

/// The nodes by which an apply is judged.
pub async fn nodes_after(
    conn: &mut PgConnection,
    cluster: ClusterId,
    apply: &Apply,
    now: Time,
) -> Result<Vec<SeenNode>> {
    let rows = sqlx::query_file!(
        "backend/store/previews/sql/nodes_after_apply.sql",
        cluster.0,
        &apply.prediction.pools,
        &column(&apply.prediction.going, |node| node.0),
        apply.applied_at,
        apply.horizon(now),
    )
    .fetch_all(conn)
    .await?;

    let mut nodes = Vec::new();
    for row in rows {
        let price = row.rate.zip(row.currency);
        nodes.push(SeenNode {
            pool: row.pool,
            instance_type: row.instance_type,
            capacity_type: row.capacity_type,
            was_to_go: row.was_to_go,
            started_at: row.started_at,
            start_kind: row.start_kind,
            ended_at: row.ended_at,
            end_kind: row.end_kind,
            price: price.map(|(amount, currency)| Amount { amount, currency }),
        });
    }
    Ok(nodes)
}

/// The times since an instant in which a cluster's machines were not watched.
pub async fn gaps_since(
    conn: &mut PgConnection,
    cluster: ClusterId,
    since: Time,
) -> Result<Vec<Range>> {
    sqlx::query_file_as!(
        Range,
        "backend/store/previews/sql/gaps_since.sql",
        cluster.0,
        since,
    )
    .fetch_all(conn)
    .await
}
