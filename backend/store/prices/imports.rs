//! Storing a user's price file, and finding out what it does.

use std::collections::HashSet;

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PriceSourceId};
use crate::domain::base::time;
use crate::domain::costs::billing::Billing;
use crate::domain::prices::file::PriceFile;
use crate::store::costs::catalog;
use crate::store::costs::pricing::off_runtime;
use crate::store::prices::sources;

pub struct Stored {
    pub id: PriceSourceId,
    /// If so, `id` is an earlier import with the same prices, and the transaction must be rolled back.
    pub is_repeat: bool,
}

/// Waits for other imports and deletions of price files, so that each sees the one before. Needs a transaction.
pub async fn take_turn(conn: &mut PgConnection) -> Result<()> {
    let lock =
        sqlx::query!("SELECT FROM pg_advisory_xact_lock(hashtext('nodeledger price imports'), 0)");
    lock.execute(conn).await.map(drop)
}

/// Needs a transaction.
pub async fn add(
    conn: &mut PgConnection,
    name: &str,
    imported_by: &str,
    file: &PriceFile,
) -> Result<Stored> {
    take_turn(conn).await?;
    let id = sources::add_source(conn, name, Some(imported_by)).await?.id;
    let describe = sqlx::query!(
        "UPDATE price_sources SET ignored_columns = $2, unusable_rows = $3 WHERE id = $1",
        id.0,
        &file.other_columns,
        json!(file.unusable_rows),
    );
    describe.execute(&mut *conn).await?;
    sources::add(conn, id, &file.prices).await?;

    for earlier in sqlx::query_file!("backend/store/prices/sql/price_overlaps.sql", id.0)
        .fetch_all(&mut *conn)
        .await?
    {
        if earlier.is_same {
            return Ok(Stored {
                id: earlier.id,
                is_repeat: true,
            });
        }
        let note = sqlx::query!(
            "INSERT INTO price_replacements (earlier_id, later_id, prices) VALUES ($1, $2, $3)",
            earlier.id.0,
            id.0,
            earlier.shared,
        );
        note.execute(&mut *conn).await?;
    }
    Ok(Stored {
        id,
        is_repeat: false,
    })
}

struct LiveNode {
    cluster: ClusterId,
    billing: Billing,
}

/// How many live nodes have a price of this source now. It does not wait for their stored lines to catch up.
pub async fn live_nodes_priced(conn: &mut PgConnection, source: PriceSourceId) -> Result<usize> {
    let now = time::now();
    let nodes = sqlx::query_as!(
        LiveNode,
        r#"SELECT n.cluster_id AS cluster, n.billing AS "billing!: Billing"
           FROM nodes n JOIN clusters c ON c.id = n.cluster_id
           WHERE n.ended_at IS NULL AND n.billing IS NOT NULL AND c.archived_at IS NULL"#
    );
    let nodes = nodes.fetch_all(&mut *conn).await?;
    let machines: Vec<_> = nodes.iter().map(|node| &node.billing).collect();
    let data = catalog::for_machines(conn, &machines, now).await?;

    let loaded: Vec<_> = data.prices.iter().map(|sourced| sourced.id).collect();
    let own = sqlx::query_scalar!(
        "SELECT id FROM prices WHERE source_id = $1 AND id = ANY($2)",
        source.0,
        &loaded
    );
    let own: HashSet<_> = own.fetch_all(conn).await?.into_iter().collect();

    off_runtime(move || {
        let book = data.book();
        let is_priced_by_source = |node: &&LiveNode| {
            let stretches = node.billing.stretches(node.cluster, &book, now, now);
            let present = stretches
                .into_iter()
                .filter(|stretch| stretch.from <= now.max(node.billing.from));
            let mut price_ids = present
                .filter_map(|stretch| stretch.quote.ok())
                .flat_map(|quote| quote.price_ids);
            price_ids.any(|id| own.contains(&id))
        };
        nodes.iter().filter(is_priced_by_source).count()
    })
    .await
}
