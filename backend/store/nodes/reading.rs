//! Reading nodes as the API and the pages show them, and the objects behind a node.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::NodeId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::node_link::NodeLink;
use crate::domain::base::time::Time;
use crate::domain::base::unseen::Unseen;
use crate::domain::kubernetes::pod::Usage;
use crate::domain::nodes::view::{Corrections, Node, NodeLinks, Order, PaidBy, Stops};
use crate::domain::prices::quote::PriceBasis;
use crate::domain::records::object::Object;
use crate::domain::records::trouble::Trouble;
use crate::store::clusters::unseen;
use crate::store::nodes::selection::{Selection, query_matching};
use crate::store::postgres::columns::column;

/// A page of the selected nodes, latest first by the time that the filter orders by.
///
/// The page's ids are found first, so that prices and costs are worked out only for its nodes.
pub async fn list(
    conn: &mut PgConnection,
    selection: &Selection,
    after: Option<(Time, NodeId)>,
    rows: i64,
) -> Result<Vec<Node>> {
    let is_by_change = selection.filter.order == Some(Order::Changed);
    let (after_time, after_id) = after.unzip();
    let page = query_matching!(
        selection,
        r#"
        -- The planner keeps only one branch of each CASE, and so can follow that column's index.
        SELECT id AS "id!: NodeId"
        FROM matching_nodes
        WHERE $3::timestamptz IS NULL
           OR (CASE WHEN $2 THEN changed_at ELSE started_at END, id) < ($3, $4)
        ORDER BY CASE WHEN $2 THEN changed_at ELSE started_at END DESC, id DESC
        LIMIT $5
        "#,
        is_by_change,
        after_time,
        after_id.map(|id| id.0),
        rows,
    )
    .fetch_all(&mut *conn)
    .await?;

    let ids = column(&page, |row| row.id);
    load(conn, &ids, selection.filter.at).await
}

/// The nodes with these ids, in that order, priced `at` an instant or else now.
pub async fn load(conn: &mut PgConnection, ids: &[NodeId], at: Option<Time>) -> Result<Vec<Node>> {
    // The statement takes long to plan, even when it has nothing to read.
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let unseen_clusters = unseen::by_cluster(conn).await?;
    sqlx::query_file_as!(
        Node,
        "backend/store/nodes/sql/nodes_by_id.sql",
        &column(ids, |id| id.0),
        at,
        unseen_clusters,
    )
    .fetch_all(conn)
    .await
}

/// The node that an id leads to, also after its record was merged into another.
pub async fn resolve(conn: &mut PgConnection, id: NodeId) -> Result<Option<NodeId>> {
    sqlx::query_scalar!("SELECT node_id FROM objects WHERE id = $1", id.0)
        .fetch_optional(conn)
        .await
}

/// The Nodes and claims that a node's record was derived from, oldest first.
pub async fn objects(conn: &mut PgConnection, id: NodeId) -> Result<Vec<Object>> {
    sqlx::query_scalar!(
        "SELECT body FROM objects WHERE node_id = $1 ORDER BY created_at, id",
        id.0
    )
    .fetch_all(conn)
    .await
}
