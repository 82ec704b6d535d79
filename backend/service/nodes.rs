//! Finding nodes.

use super::{App, Error, Result, fleet::cluster_parameter};
use crate::{
    domain::{
        classify::Cloud,
        ids::NodeId,
        node::{Node, NodeDetail, NodeFilter, Record},
        page::{Page, PageRequest},
        price::OTHER_CLOUD,
    },
    store::{self, Conn, nodes::Selection},
};

impl App {
    /// Newest first.
    pub async fn nodes(&self, filter: &NodeFilter, request: &PageRequest) -> Result<Page<Node>> {
        let mut conn = self.conn().await?;
        let selection = select(&mut conn, filter).await?;
        let nodes = store::nodes::list(&mut conn, &selection, request.after()?, request.rows()).await?;
        Ok(request.page(nodes, |node| (node.started_at, node.id)))
    }

    pub async fn node(&self, id: &str) -> Result<NodeDetail> {
        let missing = || Error::missing("node with the id", id);
        // One view of the database, so that the lines add up to the node's cost.
        let mut tx = self.db.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        let id =
            store::nodes::resolve(&mut tx, NodeId(id.parse().map_err(|_| missing())?)).await?.ok_or_else(missing)?;
        let node = store::nodes::load(&mut tx, &[id], None).await?.pop().ok_or_else(missing)?;
        let snapshot = Record::of(store::nodes::objects(&mut tx, id).await?.first().ok_or_else(missing)?).snapshot;
        let mut instance_type_facts = None;
        if let Some(name) = &node.instance_type {
            let cloud = node.cloud.map_or(OTHER_CLOUD, Cloud::as_str);
            instance_type_facts = store::instance_types::list(&mut tx, Some(cloud), Some(name), None, 1).await?.pop();
        }
        Ok(NodeDetail {
            node,
            provider_id: snapshot.provider_id,
            os_image: snapshot.system.os_image,
            labels: snapshot.labels,
            taints: snapshot.taints,
            instance_type_facts,
            cost_lines: store::cost_lines::of_node(&mut tx, id).await?,
        })
    }
}

pub(super) async fn select(conn: &mut Conn, filter: &NodeFilter) -> Result<Selection> {
    let cluster = cluster_parameter(conn, filter.cluster.as_deref()).await?;
    let mut pools = None;
    if let Some(pool) = &filter.pool {
        pools =
            Some(store::pools::list(conn, cluster, Some(pool), None, None).await?.iter().map(|pool| pool.id).collect());
    }
    Ok(Selection { filter: filter.clone(), cluster, pools })
}
