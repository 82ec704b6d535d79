//! Storing a price file, and finding out which imports it replaces and which nodes it prices.

use std::collections::HashSet;

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PriceSourceId};
use crate::domain::base::time::{self, Time};
use crate::domain::costs::billing::Billing;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::file::PriceFile;
use crate::store::costs::catalog;
use crate::store::costs::pricing::off_runtime;
use crate::store::postgres::columns::column;
use crate::store::prices::sources;
use crate::store::runtime::locks;

/// What came of storing a price file.
pub struct Stored {
    pub id: PriceSourceId,
    /// Whether an earlier import has the same prices. Then `id` is that import's, and the
    /// transaction must be rolled back.
    pub is_repeat: bool,
}

/// Waits for other imports and deletions of price files, so that each sees the one before. Needs a
/// transaction.
pub async fn take_turn(conn: &mut PgConnection) -> Result<()> {
    locks::take_turn(conn, "nodeledger price imports").await
}

/// Stores a price file as a new source. Needs a transaction.
pub async fn add(
    conn: &mut PgConnection,
    name: &str,
    imported_by: &str,
    file: &PriceFile,
) -> Result<Stored> {
    take_turn(conn).await?;
    let source = sources::add_source(conn, name, Some(imported_by)).await?;
    note_unused_parts(conn, source.id, file).await?;
    sources::add(conn, source.id, &file.prices).await?;

    let overlaps = sqlx::query_file!("backend/store/prices/sql/price_overlaps.sql", source.id.0)
        .fetch_all(&mut *conn)
        .await?;
    for earlier in overlaps {
        if earlier.is_same {
            return Ok(Stored {
                id: earlier.id,
                is_repeat: true,
            });
        }
        sqlx::query!(
            "INSERT INTO price_replacements (earlier_id, later_id, prices) VALUES ($1, $2, $3)",
            earlier.id.0,
            source.id.0,
            earlier.shared_prices,
        )
        .execute(&mut *conn)
        .await?;
    }
    Ok(Stored {
        id: source.id,
        is_repeat: false,
    })
}

/// Notes the columns of a file that were ignored, and its rows that cannot be used.
async fn note_unused_parts(
    conn: &mut PgConnection,
    source: PriceSourceId,
    file: &PriceFile,
) -> Result<()> {
    sqlx::query!(
        "UPDATE price_sources SET ignored_columns = $2, unusable_rows = $3 WHERE id = $1",
        source.0,
        &file.other_columns,
        json!(file.unusable_rows),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// How many live nodes have a price of this source now. The nodes are priced afresh, since their
/// stored cost lines may not have caught up yet.
pub async fn live_nodes_priced(conn: &mut PgConnection, source: PriceSourceId) -> Result<usize> {
    let now = time::now();
    let nodes = live_nodes(conn).await?;
    let machines = column(&nodes, |node| &node.billing);
    let catalog = catalog::for_machines(conn, &machines, now).await?;

    let ids_of_source = sqlx::query_scalar!(
        "SELECT id FROM prices WHERE source_id = $1 AND id = ANY($2)",
        source.0,
        &column(&catalog.prices, |price| price.id),
    )
    .fetch_all(conn)
    .await?;
    let ids_of_source = HashSet::from_iter(ids_of_source);

    off_runtime(move || {
        let book = catalog.book();
        nodes
            .iter()
            .filter(|node| node.has_price_among(&ids_of_source, &book, now))
            .count()
    })
    .await
}

/// A node that has a machine and has not ended, in a cluster that is watched.
struct LiveNode {
    cluster: ClusterId,
    billing: Billing,
}

impl LiveNode {
    /// Whether one of these prices goes into what the node costs now.
    fn has_price_among(&self, price_ids: &HashSet<i64>, book: &PriceBook, now: Time) -> bool {
        // By its cluster's clock, a node may have started a little in the future.
        let present = now.max(self.billing.from);
        for stretch in self.billing.stretches(self.cluster, book, now, now) {
            if stretch.from <= present
                && let Ok(quote) = stretch.quote
                && quote.price_ids.iter().any(|id| price_ids.contains(id))
            {
                return true;
            }
        }
        false
    }
}

async fn live_nodes(conn: &mut PgConnection) -> Result<Vec<LiveNode>> {
    sqlx::query_as!(
        LiveNode,
        r#"SELECT n.cluster_id AS cluster, n.billing AS "billing!: Billing"
           FROM nodes n
           JOIN clusters c ON c.id = n.cluster_id
           WHERE n.ended_at IS NULL AND n.billing IS NOT NULL AND c.archived_at IS NULL"#
    )
    .fetch_all(conn)
    .await
}
