//! Putting a cluster's [`Scenario`] together from its stored rows.

use std::collections::HashSet;

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::advisories::component::Component;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::kubernetes::cluster_objects::{ClusterObject, ClusterObjects};
use crate::domain::kubernetes::resource::{Resource, Watch};
use crate::domain::plans::scenario::Scenario;
use crate::domain::plans::{daemons, unread};
use crate::store::plans::{nodes, pods};
use crate::store::{advisories, clusters};

/// The optional resources whose objects the planner reads.
const PLANNED_WITH: [Resource; 7] = [
    Resource::PodAutoscalers,
    Resource::DaemonSets,
    Resource::PodBudgets,
    Resource::Namespaces,
    Resource::VolumeClaims,
    Resource::Volumes,
    Resource::StorageClasses,
];

/// All of a cluster's scenario but its pools, as the cluster was last seen and at the prices that
/// hold `now`. Call it within `Db::begin_snapshot`, so that its nodes and pods are of one moment.
pub async fn scenario(conn: &mut PgConnection, cluster: ClusterId, now: Time) -> Result<Scenario> {
    let mut scenario = Scenario {
        now,
        ..Scenario::default()
    };
    let all_clusters = clusters::list(conn).await?;
    let Some(cluster) = all_clusters.into_iter().find(|other| other.id == cluster) else {
        return Ok(scenario);
    };
    scenario.not_checked = unread::sentences(cluster.problem.as_deref(), &cluster.watches, now);

    nodes::add(conn, cluster.id, &mut scenario).await?;
    pods::add(conn, cluster.id, &mut scenario).await?;
    drop_pods_of_ended_nodes(&mut scenario);

    scenario.objects = objects(conn, cluster.id, &cluster.watches).await?;
    let daemon_sets = &mut scenario.objects.daemon_sets;
    if !unread::is_complete(Resource::DaemonSets, &cluster.watches) {
        let inferred = daemons::infer(daemon_sets, &scenario.pods, &scenario.nodes);
        daemon_sets.extend(inferred);
    }

    add_karpenter(conn, cluster, &mut scenario).await?;
    Ok(scenario)
}

/// Kubernetes deletes such pods within a minute or two.
fn drop_pods_of_ended_nodes(scenario: &mut Scenario) {
    let names: HashSet<&String> = scenario.nodes.iter().map(|node| &node.name).collect();
    scenario
        .pods
        .retain(|group| group.node.as_ref().is_none_or(|node| names.contains(node)));
}

/// What was stored before a permission was taken away may be of any age, and is left out.
async fn objects(
    conn: &mut PgConnection,
    cluster: ClusterId,
    watches: &[Watch],
) -> Result<ClusterObjects> {
    let mut readable = Vec::new();
    for watch in watches {
        if PLANNED_WITH.contains(&watch.resource) && !watch.is_not_granted() {
            readable.push(watch.resource.as_str());
        }
    }
    let bodies = sqlx::query_scalar!(
        r#"SELECT body AS "body: Json<ClusterObject>" FROM cluster_objects
           WHERE cluster_id = $1 AND resource = ANY($2)
           ORDER BY path COLLATE "C""#,
        cluster.0,
        &readable as &[&str],
    )
    .fetch_all(conn)
    .await?;

    let mut objects = ClusterObjects::default();
    for body in bodies {
        objects.add(body.0);
    }
    Ok(objects)
}

/// Adds which release of Karpenter the cluster runs, and how that is set up.
async fn add_karpenter(
    conn: &mut PgConnection,
    cluster: Cluster,
    scenario: &mut Scenario,
) -> Result<()> {
    for facts in advisories::facts(conn, vec![cluster]).await? {
        scenario.version = facts.version_of(Component::Karpenter);
        scenario.consolidates_spot = facts
            .installs
            .iter()
            .any(|install| install.component == Component::Karpenter && install.consolidates_spot);
    }
    Ok(())
}
