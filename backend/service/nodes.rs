//! Finding nodes.

use super::{App, Error, Result, history::check_range};
use crate::{
    domain::{
        classify::Cloud,
        filter::AnyOf,
        history::view::timeline,
        ids::NodeId,
        node::{Node, NodeDetail, NodeFilter, Order, Record, group},
        page::{Page, PageRequest},
        pod::{PodFilter, PodRun},
        price::OTHER_CLOUD,
    },
    store::{
        self, Conn,
        selection::{Places, Selection},
    },
};

/// More than a node can hold.
const MOST_PODS: i64 = 1_000;

impl App {
    /// Newest first.
    pub async fn pods(&self, filter: &PodFilter, request: &PageRequest) -> Result<Page<PodRun>> {
        check_range(filter.from, filter.to)?;
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        let pods =
            store::pods::list(&mut conn, filter, &places, request.after()?, request.rows()).await?;
        Ok(request.page(pods, |pod| (pod.created_at, pod.id)))
    }

    /// Newest first.
    pub async fn nodes(&self, filter: &NodeFilter, request: &PageRequest) -> Result<Page<Node>> {
        let mut conn = self.conn().await?;
        let selection = select(&mut conn, filter).await?;
        let mut nodes =
            store::nodes::list(&mut conn, &selection, request.after()?, request.rows()).await?;
        if filter.from.is_some() || filter.to.is_some() {
            let ids: Vec<_> = nodes.iter().map(|node| node.id).collect();
            let mut costs =
                store::ledger::node_costs::between(&mut conn, &ids, filter.from, filter.to).await?;
            for node in &mut nodes {
                node.costs_in_range = Some(costs.remove(&node.id).unwrap_or_default());
            }
        }
        let by_change = filter.order == Some(Order::Changed);
        Ok(request.page(nodes, |node| {
            (
                node.ended_at
                    .filter(|_| by_change)
                    .unwrap_or(node.started_at),
                node.id,
            )
        }))
    }

    pub async fn node(&self, id: &str) -> Result<NodeDetail> {
        let missing = || Error::missing("node with the id", id);
        // One view of the database, so that the lines add up to the node's cost.
        let mut tx = self
            .db
            .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            .await?;
        let id = store::nodes::resolve(&mut tx, NodeId(id.parse().map_err(|_| missing())?))
            .await?
            .ok_or_else(missing)?;
        let node = store::nodes::load(&mut tx, &[id], None)
            .await?
            .pop()
            .ok_or_else(missing)?;
        let objects = store::nodes::objects(&mut tx, id).await?;
        let snapshot = group(&objects)
            .iter()
            .find_map(|machine| Record::of(machine))
            .ok_or_else(missing)?
            .snapshot;
        let events = store::events::of_objects(
            &mut tx,
            &objects.iter().map(|object| object.id).collect::<Vec<_>>(),
        )
        .await?;
        let reasons: Vec<_> = node
            .start_cause
            .evidence
            .iter()
            .filter_map(|evidence| evidence.event_id)
            .collect();
        let mut instance_type_facts = None;
        if let Some(name) = &node.instance_type {
            let cloud = node.cloud.map_or(OTHER_CLOUD, Cloud::as_str);
            instance_type_facts =
                store::instance_types::list(&mut tx, Some(cloud), Some(name), None, 1)
                    .await?
                    .pop();
        }
        let on_it = PodFilter {
            node: Some(id),
            last_on_node: Some(true),
            ..PodFilter::default()
        };
        Ok(NodeDetail {
            templates: store::rollouts::of_node(&mut tx, id).await?,
            launched_for: store::events::pods_of(&mut tx, id, &reasons).await?,
            pods: store::pods::list(&mut tx, &on_it, &Places::default(), None, MOST_PODS).await?,
            timeline: timeline(&node, events.into_iter().map(|(_, event)| event).collect()),
            node,
            provider_id: snapshot.provider_id,
            os_image: snapshot.system.os_image,
            labels: snapshot.labels,
            taints: snapshot.taints,
            instance_type_facts,
            cost_lines: store::ledger::of_node(&mut tx, id).await?,
            billed_costs: store::bills::of_node(&mut tx, id).await?,
        })
    }
}

async fn select(conn: &mut Conn, filter: &NodeFilter) -> Result<Selection> {
    check_range(filter.from, filter.to)?;
    Ok(Selection {
        filter: filter.clone(),
        places: look_up(conn, &filter.cluster, &filter.pool).await?,
    })
}

/// Resolves the filters `cluster` and `pool`.
pub(super) async fn look_up(conn: &mut Conn, clusters: &AnyOf, pools: &AnyOf) -> Result<Places> {
    if !clusters.is_set() && !pools.is_set() {
        return Ok(Places::default());
    }
    let directory = store::directory::load(conn).await?;
    directory.places(clusters, pools).map_err(Error::BadRequest)
}
