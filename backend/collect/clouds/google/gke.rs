//! A project's GKE clusters and their node pools. GKE scales its pools itself, so Compute Engine has no bounds for them.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::collect::clouds::google::compute::{name_of, path_of};
use crate::collect::clouds::provider::{CloudHttp, endpoint};
use crate::collect::fetch::{Fetcher, address};
use crate::domain::accounts::instance::PoolLabel;
use crate::domain::accounts::inventory::{Group, ManagedCluster};
use crate::domain::costs::tier::ClusterTier;

const FIELDS: &str = "clusters(name,location,autopilot/enabled,releaseChannel/channel,\
    nodePools(name,locations,autoscaling,instanceGroupUrls)),missingZones";

/// It has no pages.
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
    /// In each zone.
    min_node_count: i32,
    max_node_count: i32,
    total_min_node_count: i32,
    total_max_node_count: i32,
}

pub async fn clusters(http: &CloudHttp, fetcher: &Fetcher, project: &str) -> Result<Vec<Cluster>> {
    let base = endpoint(&http.endpoints.gcp_container, "--gcp-container-url")?;
    let url = address(
        base,
        &format!("v1/projects/{project}/locations/-/clusters"),
        &[("fields", FIELDS)],
    );
    let reply: Reply = fetcher.json(&url).await?;
    ensure!(
        reply.missing_zones.is_empty(),
        "Google could not reach {}",
        reply.missing_zones.join(", ")
    );
    Ok(reply.clusters)
}

/// A name is unique only in its location.
pub fn cluster_name(location: Option<&str>, name: &str) -> String {
    match location {
        Some(location) => format!("{location}/{name}"),
        None => name.to_owned(),
    }
}

impl Cluster {
    pub fn managed(&self) -> ManagedCluster {
        // The group `gke-prod-web-1a2b3c4d-grp` has Nodes such as `gke-prod-web-1a2b3c4d-x7kq`.
        let groups = self
            .node_pools
            .iter()
            .flat_map(|pool| &pool.instance_group_urls);
        let node_stems = groups
            .filter_map(|url| name_of(url).strip_suffix("grp"))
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

    /// The instance groups of its pools. `target_size` gives the size of a group by its path.
    pub fn groups(&self, target_size: impl Fn(&str) -> Option<i64>) -> Vec<Group> {
        // Autopilot's pools are Google's own affair, and their groups are not in the project.
        if self.autopilot.enabled {
            return Vec::new();
        }
        let mut groups = Vec::new();
        for pool in &self.node_pools {
            let paths = pool
                .instance_group_urls
                .iter()
                .filter_map(|url| path_of(url));
            for (index, path) in paths.enumerate() {
                let mut group = Group {
                    name: path.to_owned(),
                    cluster: Some(self.full_name()),
                    pool: Some(PoolLabel::new(PoolLabel::GKE, &pool.name)),
                    ..Group::default()
                };
                // A pool's bounds are the sum of its groups', so one of them carries those of the whole pool.
                if !pool.autoscaling.enabled {
                    group.min = target_size(path);
                    group.max = group.min;
                } else if index == 0 {
                    pool.bound(&mut group);
                }
                groups.push(group);
            }
        }
        groups
    }
}

impl NodePool {
    fn bound(&self, group: &mut Group) {
        let scaling = &self.autoscaling;
        if scaling.total_max_node_count > 0 {
            group.min = Some(scaling.total_min_node_count.into());
            group.max = Some(scaling.total_max_node_count.into());
            return;
        }
        // During a blue-green upgrade a zone has two groups, so the zones are not counted from those.
        let zones = self.locations.len().max(1) as i64;
        group.min = Some(i64::from(scaling.min_node_count) * zones);
        group.max = Some(i64::from(scaling.max_node_count) * zones);
    }
}
