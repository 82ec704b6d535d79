//! Sums up the fleet, and gathers what needs attention from all features.

use std::collections::{BTreeSet, HashMap};

use chrono::TimeDelta;
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::access::scope::Scope;
use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::TemplateId;
use crate::domain::base::page::PageRequest;
use crate::domain::base::time;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::history::view::FeedFilter;
use crate::domain::nodes::view::NodeFilter;
use crate::domain::overview::attention::Concern;
use crate::domain::pools::pool::Tally;
use crate::domain::records::trouble::Trouble;
use crate::service::clusters::service::Clusters;
use crate::service::nodes::service::Nodes;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::PgConnection;
use crate::store::postgres::database::Database;
use crate::store::templates::rollouts;

/// The overview has at most this many concerns of each kind.
const MOST_CONCERNS: u32 = 50;
/// How long a change of images stays under "Needs attention".
const IMAGE_NEWS: TimeDelta = TimeDelta::days(3);

/// The fleet now.
#[derive(Serialize, ToSchema)]
pub struct Overview {
    /// Of the clusters whose nodes can be seen.
    #[serde(flatten)]
    pub tally: Tally,
    /// Nodes of clusters that cannot be seen now, which the other figures leave out.
    pub unseen_nodes: i64,
    pub needs_attention: Vec<Concern>,
    #[serde(skip)]
    pub clusters: Vec<Cluster>,
}

impl Overview {
    pub fn seen_clusters(&self) -> usize {
        self.clusters
            .iter()
            .filter(|cluster| !cluster.is_unseen())
            .count()
    }
}

pub struct Overviews {
    pub db: Database,
    pub clusters: Clusters,
    pub nodes: Nodes,
}

impl Overviews {
    pub async fn get(&self, scope: &Scope) -> Result<Overview> {
        let mut clusters = self.clusters.list(scope).await?;
        clusters.retain(|cluster| cluster.archived_at.is_none());

        let mut tally = Tally::default();
        let mut unseen_nodes = 0;
        for cluster in &clusters {
            if cluster.is_unseen() {
                unseen_nodes += cluster.tally.live_nodes;
            } else {
                tally.add(&cluster.tally);
            }
        }

        let mut concerns: Vec<Concern> = clusters.iter().filter_map(Concern::of_cluster).collect();
        concerns.extend(self.unpriced_concern(scope, &tally).await?);
        concerns.extend(self.node_concerns(scope).await?);

        let mut conn = self.db.reads.acquire().await?;
        concerns.extend(backoff_concerns(&mut conn).await?);
        concerns.extend(template_concerns(&mut conn).await?);
        concerns.extend(background_concerns(&mut conn).await?);
        concerns.sort_by_key(|concern| concern.severity);

        Ok(Overview {
            tally,
            unseen_nodes,
            needs_attention: concerns,
            clusters,
        })
    }

    /// One concern stands for all unpriced nodes, with the reason of one of them as an example.
    async fn unpriced_concern(&self, scope: &Scope, tally: &Tally) -> Result<Option<Concern>> {
        if tally.unpriced_nodes == 0 {
            return Ok(None);
        }
        let filter = NodeFilter {
            priced: Some(false),
            ..NodeFilter::default()
        };
        let mut unpriced = self
            .nodes
            .list(scope, &filter, &PageRequest::first(1))
            .await?;
        let example = unpriced.items.pop().and_then(|node| node.unpriced_reason);
        Ok(example.map(|reason| Concern::of_unpriced(tally, &reason)))
    }

    async fn node_concerns(&self, scope: &Scope) -> Result<Vec<Concern>> {
        let request = PageRequest::first(MOST_CONCERNS);
        let mut concerns = Vec::new();
        for &trouble in Trouble::ALL {
            if !trouble.needs_attention() {
                continue;
            }
            let filter = NodeFilter {
                trouble: AnyOf::one(trouble),
                ..NodeFilter::default()
            };
            let nodes = self.nodes.list(scope, &filter, &request).await?;
            concerns.extend(nodes.items.iter().filter_map(Concern::of_node));
            if nodes.next_cursor.is_some() {
                concerns.push(Concern::of_more_nodes(trouble, MOST_CONCERNS));
            }
        }
        Ok(concerns)
    }
}

/// The node groups that cluster-autoscaler cannot grow now.
async fn backoff_concerns(conn: &mut PgConnection) -> Result<Vec<Concern>> {
    let request = PageRequest::first(MOST_CONCERNS);
    let anything = FeedFilter::default();
    let anywhere = ClustersAndPools::default();
    let only_lasting = true;
    let found = store::history::failures(
        conn,
        &anything,
        &anywhere,
        only_lasting,
        None,
        request.rows(),
    )
    .await?;

    let backoffs = request.page(found, |failure| failure.id);
    let mut concerns: Vec<Concern> = backoffs.items.iter().map(Concern::of_backoff).collect();
    if backoffs.next_cursor.is_some() {
        concerns.push(Concern::of_more_backoffs(MOST_CONCERNS));
    }
    Ok(concerns)
}

/// The revisions whose nodes fare badly, and the templates whose images have just changed.
async fn template_concerns(conn: &mut PgConnection) -> Result<Vec<Concern>> {
    let mut flagged = HashMap::new();
    for (template, nodes) in rollouts::nodes_by_revision(conn, None).await? {
        if nodes.flagged {
            flagged.entry(template).or_insert(nodes);
        }
    }
    let mut image_changes = HashMap::new();
    for (template, change) in rollouts::image_changes(conn, None, time::now() - IMAGE_NEWS).await? {
        image_changes.entry(template).or_insert(change);
    }

    let ids: BTreeSet<TemplateId> = flagged
        .keys()
        .chain(image_changes.keys())
        .copied()
        .collect();
    let ids: Vec<TemplateId> = ids.into_iter().collect();
    let mut concerns = Vec::new();
    for template in store::templates::load(conn, &ids).await? {
        if let Some(nodes) = flagged.get(&template.id) {
            concerns.push(Concern::of_revision(&template, nodes));
        }
        if let Some(change) = image_changes.get(&template.id) {
            concerns.push(Concern::of_images(&template, change));
        }
    }
    Ok(concerns)
}

/// The jobs that are failing, and the tasks that have failed.
async fn background_concerns(conn: &mut PgConnection) -> Result<Vec<Concern>> {
    let jobs = store::runtime::jobs::list(conn).await?;
    let tasks = store::runtime::tasks::list(conn).await?;
    let mut concerns: Vec<Concern> = jobs.iter().filter_map(Concern::of_job).collect();
    concerns.extend(tasks.iter().filter_map(Concern::of_task));
    Ok(concerns)
}
