//! Reads a project's GKE clusters and their node pools.
//!
//! A pool has a managed instance group in each of its zones. GKE scales these groups itself, so
//! their bounds are known only to GKE, and not to Compute Engine.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::collect::clouds::google::compute::{resource_name, resource_path};
use crate::collect::clouds::google::endpoints::CONTAINER;
use crate::collect::clouds::google::groups::Manager;
use crate::collect::clouds::provider::CloudHttp;
use crate::collect::fetch::{Fetcher, build_url};
use crate::domain::accounts::instance::PoolLabel;
use crate::domain::accounts::inventory::{Group, ManagedCluster};
use crate::domain::costs::tier::ClusterTier;

const FIELDS: &str = "clusters(name,location,autopilot/enabled,releaseChannel/channel,\
    nodePools(name,locations,autoscaling,instanceGroupUrls)),missingZones";

/// The list of clusters, which always comes in one page.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply {
    clusters: Vec<Cluster>,
    missing_zones: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cluster {
    name: String,
    /// A zone or a region.
    location: String,
    autopilot: Autopilot,
    release_channel: ReleaseChannel,
    node_pools: Vec<NodePool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Autopilot {
    enabled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReleaseChannel {
    channel: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodePool {
    name: String,
    locations: Vec<String>,
    autoscaling: Autoscaling,
    instance_group_urls: Vec<String>,
}

/// GKE leaves out every number that is zero.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Autoscaling {
    enabled: bool,
    /// These two bounds hold for each zone.
    min_node_count: i32,
    max_node_count: i32,
    /// These two hold for the whole pool, and are used in place of those for each zone.
    total_min_node_count: i32,
    total_max_node_count: i32,
}

/// Lists the project's clusters in all locations. The `fetcher` must be signed in.
pub async fn clusters(http: &CloudHttp, fetcher: &Fetcher, project: &str) -> Result<Vec<Cluster>> {
    let base = http.endpoints.require(&CONTAINER)?;
    let path = format!("v1/projects/{project}/locations/-/clusters");
    let url = build_url(base, &path, &[("fields", FIELDS)]);

    let reply: Reply = fetcher.get_json(&url).await?;
    ensure!(
        reply.missing_zones.is_empty(),
        "Google could not reach {}",
        reply.missing_zones.join(", ")
    );
    Ok(reply.clusters)
}

/// Puts a cluster's location before its name, which is unique only in that location.
pub fn cluster_name(location: Option<&str>, name: &str) -> String {
    match location {
        Some(location) => format!("{location}/{name}"),
        None => name.to_owned(),
    }
}

impl Cluster {
    pub fn to_managed_cluster(&self) -> ManagedCluster {
        // The group `gke-prod-web-1a2b3c4d-grp` has Nodes such as `gke-prod-web-1a2b3c4d-x7kq`.
        let node_stems = self
            .node_pools
            .iter()
            .flat_map(|pool| &pool.instance_group_urls)
            .filter_map(|url| resource_name(url).strip_suffix("grp"))
            .map(str::to_owned)
            .collect();
        ManagedCluster {
            name: self.full_name(),
            tier: Some(self.tier()),
            node_stems,
        }
    }

    fn full_name(&self) -> String {
        cluster_name(Some(&self.location), &self.name)
    }

    fn tier(&self) -> ClusterTier {
        // A zone's name, such as `us-east1-b`, has one more part than a region's.
        let is_zone = self.location.matches('-').count() > 1;
        if self.release_channel.channel == "EXTENDED" {
            ClusterTier::GkeExtended
        } else if self.autopilot.enabled {
            ClusterTier::GkeAutopilot
        } else if is_zone {
            ClusterTier::GkeZonal
        } else {
            ClusterTier::GkeRegional
        }
    }

    /// The instance groups of the cluster's pools. `managers` has the project's groups by path.
    pub fn groups(&self, managers: &BTreeMap<String, Manager>) -> Vec<Group> {
        // Autopilot's pools are Google's own affair, and their groups are not in the project.
        if self.autopilot.enabled {
            return Vec::new();
        }
        let cluster = self.full_name();
        self.node_pools
            .iter()
            .flat_map(|pool| pool.groups(&cluster, managers))
            .collect()
    }
}

impl NodePool {
    fn groups(&self, cluster: &str, managers: &BTreeMap<String, Manager>) -> Vec<Group> {
        let mut groups = Vec::new();
        for path in self
            .instance_group_urls
            .iter()
            .filter_map(|url| resource_path(url))
        {
            let mut group = Group {
                name: path.to_owned(),
                cluster: Some(cluster.to_owned()),
                pool: Some(PoolLabel::new(PoolLabel::GKE, &self.name)),
                ..Group::default()
            };
            if !self.autoscaling.enabled {
                let size = managers.get(path).and_then(|manager| manager.target_size);
                group.min = size;
                group.max = size;
            } else if groups.is_empty() {
                // A pool's bounds are the sums of its groups' bounds, so the first group carries
                // those of the whole pool.
                self.write_bounds_to(&mut group);
            }
            groups.push(group);
        }
        groups
    }

    fn write_bounds_to(&self, group: &mut Group) {
        let scaling = &self.autoscaling;
        if scaling.total_max_node_count > 0 {
            group.min = Some(scaling.total_min_node_count.into());
            group.max = Some(scaling.total_max_node_count.into());
            return;
        }
        // The groups cannot stand for the zones: during a blue-green upgrade, a zone has two.
        let zone_count = self.locations.len().max(1) as i64;
        group.min = Some(i64::from(scaling.min_node_count) * zone_count);
        group.max = Some(i64::from(scaling.max_node_count) * zone_count);
    }
}
