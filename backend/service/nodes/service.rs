//! Finding nodes.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::NodeId;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::nodes::pods::{PodFilter, PodRun};
use crate::domain::nodes::timeline::timeline;
use crate::domain::nodes::view::{Node, NodeDetail, NodeFilter, Order};
use crate::domain::prices::price::OTHER_CLOUD;
use crate::domain::records::group::group;
use crate::domain::records::record::NodeRecord;
use crate::service::app::App;
use crate::service::history::service::check_range;
use crate::service::shared::error::{Error, Result};
use crate::store::nodes::selection::Selection;
use crate::store::{self, PgConnection};

/// More than a node can hold.
const MOST_PODS: i64 = 1_000;

impl App {
    /// Newest first.
    pub async fn pods(&self, filter: &PodFilter, request: &PageRequest) -> Result<Page<PodRun>> {
        check_range(filter.from, filter.to)?;
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        let pods =
            store::nodes::pods::list(&mut conn, filter, &places, request.after()?, request.rows())
                .await?;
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
                store::costs::node_costs::between(&mut conn, &ids, filter.from, filter.to).await?;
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
            .find_map(|machine| NodeRecord::of(machine))
            .ok_or_else(missing)?
            .snapshot;
        let events = store::history::events::of_objects(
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
                store::prices::instance_types::list(&mut tx, Some(cloud), Some(name), None, 1)
                    .await?
                    .pop();
        }
        let on_it = PodFilter {
            node: Some(id),
            last_on_node: Some(true),
            ..PodFilter::default()
        };
        Ok(NodeDetail {
            templates: store::templates::rollouts::of_node(&mut tx, id).await?,
            launched_for: store::history::events::pods_of(&mut tx, id, &reasons).await?,
            pods: store::nodes::pods::list(
                &mut tx,
                &on_it,
                &ClustersAndPools::default(),
                None,
                MOST_PODS,
            )
            .await?,
            timeline: timeline(&node, events.into_iter().map(|(_, event)| event).collect()),
            node,
            provider_id: snapshot.provider_id,
            os_image: snapshot.system.os_image,
            labels: snapshot.labels,
            taints: snapshot.taints,
            instance_type_facts,
            cost_lines: store::costs::lines::of_node(&mut tx, id).await?,
            billed_costs: store::bills::matching::of_node(&mut tx, id).await?,
        })
    }
}

async fn select(conn: &mut PgConnection, filter: &NodeFilter) -> Result<Selection> {
    check_range(filter.from, filter.to)?;
    Ok(Selection {
        filter: filter.clone(),
        places: look_up(conn, &filter.cluster, &filter.pool).await?,
    })
}

/// Resolves the filters `cluster` and `pool`.
pub async fn look_up(
    conn: &mut PgConnection,
    clusters: &AnyOf,
    pools: &AnyOf,
) -> Result<ClustersAndPools> {
    if !clusters.is_set() && !pools.is_set() {
        return Ok(ClustersAndPools::default());
    }
    let directory = store::clusters::directory::load(conn).await?;
    directory.places(clusters, pools).map_err(Error::BadRequest)
}
