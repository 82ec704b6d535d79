//! Reading a cluster's live nodes for the planner, with their prices.

use futures::TryStreamExt;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::count;
use crate::domain::costs::billing::Billing;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::plans::node_prices::NodePrices;
use crate::domain::plans::nodes;
use crate::domain::plans::scenario::Scenario;
use crate::store::costs::catalog;

/// Gives the scenario its nodes and its currency.
pub async fn add(
    conn: &mut PgConnection,
    cluster: ClusterId,
    scenario: &mut Scenario,
) -> Result<()> {
    let mut billings = Vec::new();
    let mut estimated_nodes = 0;
    let mut rows =
        sqlx::query_file!("backend/store/plans/sql/nodes.sql", cluster.0).fetch(&mut *conn);
    while let Some(row) = rows.try_next().await? {
        let mut node = nodes::of(row.node.as_deref(), row.claim.as_deref());
        node.name = row.name;
        if row.node.as_deref().is_some_and(nodes::is_estimated) {
            estimated_nodes += 1;
        }
        scenario.nodes.push(node);
        // A claim that has no machine yet has no billing, and so gets no price.
        billings.push(row.billing.unwrap_or_default());
    }
    drop(rows);

    if estimated_nodes > 0 {
        scenario.not_checked.push(format!(
            "The limit of pods is a guess for {}, until the cluster's Nodes are listed again.",
            count(estimated_nodes, "node"),
        ));
    }
    add_prices(conn, cluster, &billings, scenario).await
}

/// `billings` are those of the scenario's nodes, in their order.
async fn add_prices(
    conn: &mut PgConnection,
    cluster: ClusterId,
    billings: &[Billing],
    scenario: &mut Scenario,
) -> Result<()> {
    let machines = Vec::from_iter(billings);
    let catalog = catalog::for_machines(conn, &machines, scenario.now).await?;
    let priced = NodePrices::of(cluster, &machines, &catalog, scenario.now);

    for (node, price) in scenario.nodes.iter_mut().zip(priced.prices) {
        node.price = price;
    }
    if priced.in_other_currencies > 0
        && let Some(currency) = &priced.currency
    {
        scenario.not_checked.push(format!(
            "The plan is in {currency}, and does not use the prices of {} in other currencies.",
            count(priced.in_other_currencies, "node"),
        ));
    }
    scenario.currency = priced.currency;
    Ok(())
}
