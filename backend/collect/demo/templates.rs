//! Makes the Karpenter templates of a simulated cluster, and the edits that were made to them in
//! the course of its history.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::collect::demo::fleet::{Cluster, Pool};
use crate::collect::demo::pod_specs;
use crate::collect::demo::sighting::{Change, sighting};
use crate::domain::base::time::{self, Range, Time};
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::templates::live::LiveObject;

/// How often a new machine image comes out.
const RELEASE_INTERVAL_SECONDS: i64 = 28 * 86_400;
/// How many releases are scripted beyond the moment at which the demo is made: about a year's.
const FUTURE_RELEASES: i64 = 13;

/// A pool's limit is changed this many days before the demo is made, or earlier: each pool of a
/// cluster has a day of its own.
const LATEST_LIMIT_CHANGE_DAYS: i64 = 8;

/// The id of the image that is the latest `at` a time.
pub fn image_id(at: Time, arch: &str) -> String {
    let image_number = release_at(at).unsigned_abs() * 2 + u64::from(arch == "arm64");
    // Multiplying by a large odd number makes the id look random.
    let scrambled = image_number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    format!("ami-0{scrambled:016x}")
}

/// Releases are numbered from 1970 on.
fn release_at(at: Time) -> i64 {
    at.timestamp() / RELEASE_INTERVAL_SECONDS
}

/// Scripts a NodePool for about `nodes` nodes. Its limit is changed once: it is raised, or else cut
/// to the size that the pool has.
pub fn node_pool(
    cluster: &Cluster,
    pool: &Pool,
    nodes: usize,
    history: Range,
    deleted_at: Option<Time>,
) -> Vec<Sighting> {
    let editor = Editor::usual(cluster, history);
    let changed_limit = if pool.is_at_limit {
        nodes
    } else {
        nodes * 2 + 4
    };
    let first = node_pool_object(pool, nodes, nodes * 3 / 2 + 3);
    let changed = node_pool_object(pool, nodes, changed_limit);
    let changed_at = limit_changed_at(cluster, pool, history);

    let mut sightings = Vec::new();
    sightings.extend(editor.edit(first, history.from, Change::Written));
    sightings.extend(editor.edit(changed.clone(), changed_at, Change::Written));
    if let Some(at) = deleted_at {
        sightings.extend(editor.edit(changed, at, Change::Deleted));
    }
    sightings
}

/// The change comes no earlier than halfway through the history, and before a pool is retired.
fn limit_changed_at(cluster: &Cluster, pool: &Pool, history: Range) -> Time {
    let halfway = history.from + TimeDelta::days(whole_days(history) / 2);
    if pool.is_retired {
        return halfway;
    }
    let pools_before = cluster
        .pools
        .iter()
        .take_while(|other| other.name != pool.name);
    let age = TimeDelta::days(LATEST_LIMIT_CHANGE_DAYS + pools_before.count() as i64);
    let in_working_hours = time::start_of_day(history.to) - age + TimeDelta::hours(14);
    halfway.max(in_working_hours)
}

/// The pool's CPU limit has room for `most_nodes` of its largest machine.
fn node_pool_object(pool: &Pool, nodes: usize, most_nodes: usize) -> Value {
    let mut families: Vec<&str> = pool
        .machines
        .iter()
        .filter_map(|machine| machine.name.split('.').next())
        .collect();
    families.dedup();
    let capacity_types = if pool.spot_chance > 0.0 {
        vec!["spot", "on-demand"]
    } else {
        vec!["on-demand"]
    };

    let mut spec = json!({
        "disruption": {
            "budgets": [{"nodes": "10%"}],
            "consolidateAfter": "5m",
            "consolidationPolicy": "WhenEmptyOrUnderutilized",
        },
        "template": {
            "spec": {
                "expireAfter": pool.expire_after(),
                "nodeClassRef": {
                    "group": "karpenter.k8s.aws",
                    "kind": "EC2NodeClass",
                    "name": "default",
                },
                "requirements": [
                    requirement("karpenter.k8s.aws/instance-family", &families),
                    requirement("karpenter.sh/capacity-type", &capacity_types),
                ],
            },
        },
    });
    if pool.is_dedicated() {
        let mut taints = Vec::new();
        for taint in pod_specs::pool_taints(pool) {
            taints.push(json!({"key": taint.key, "value": taint.value, "effect": taint.effect}));
        }
        spec["template"]["spec"]["taints"] = taints.into();
        spec["template"]["metadata"] = json!({"labels": pod_specs::pool_labels(pool)});
    }
    if pool.is_static {
        spec["replicas"] = nodes.into();
    } else {
        let most_cores = pool.machines.iter().map(|machine| machine.vcpus).max();
        let cores = most_nodes as i64 * most_cores.unwrap_or_default();
        spec["limits"] = json!({"cpu": cores.to_string()});
    }

    json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": pool.name},
        "spec": spec,
    })
}

fn requirement(key: &str, values: &[&str]) -> Value {
    json!({
        "key": key,
        "operator": "In",
        "values": values,
    })
}

/// Scripts the EC2NodeClass that all pools use. Its status follows the latest image, and it gains a
/// tag late in the history.
pub fn node_class(cluster: &Cluster, history: Range) -> Vec<Sighting> {
    let tagged_at = history.from + TimeDelta::days(whole_days(history) * 4 / 5);

    let mut change_times = Vec::new();
    let first_release = release_at(history.from) + 1;
    let last_release = release_at(history.to) + FUTURE_RELEASES;
    for release in first_release..=last_release {
        change_times.extend(Time::from_timestamp(release * RELEASE_INTERVAL_SECONDS, 0));
    }
    change_times.extend([history.from, tagged_at]);

    let editor = Editor::usual(cluster, history);
    let mut sightings = Vec::new();
    for at in change_times {
        let cost_center = (at >= tagged_at).then_some("platform");
        let object = json!({
            "apiVersion": "karpenter.k8s.aws/v1",
            "kind": "EC2NodeClass",
            "metadata": {"name": "default"},
            "spec": node_class_spec(cluster, cost_center),
            "status": node_class_status(cluster, at),
        });
        sightings.extend(editor.edit(object, at, Change::Written));
    }
    sightings
}

fn node_class_spec(cluster: &Cluster, cost_center: Option<&str>) -> Value {
    let discovery = json!([{"tags": {"karpenter.sh/discovery": cluster.name}}]);
    let environment = if cluster.is_staging() {
        "staging"
    } else {
        "production"
    };
    json!({
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        "blockDeviceMappings": [{
            "deviceName": "/dev/xvda",
            "ebs": {
                "encrypted": true,
                "volumeSize": "100Gi",
                "volumeType": "gp3",
            },
        }],
        "metadataOptions": {
            "httpEndpoint": "enabled",
            "httpProtocolIPv6": "disabled",
            "httpPutResponseHopLimit": 1,
            "httpTokens": "required",
        },
        "role": format!("{}-nodes", cluster.name),
        "securityGroupSelectorTerms": discovery,
        "subnetSelectorTerms": discovery,
        "tags": {
            "environment": environment,
            "cost-center": cost_center,
        },
        "userData": "#!/bin/bash\nsysctl -w vm.max_map_count=262144\n",
    })
}

fn node_class_status(cluster: &Cluster, at: Time) -> Value {
    let images = ["amd64", "arm64"].map(|arch| {
        json!({
            "id": image_id(at, arch),
            "name": format!("al2023-{arch}"),
        })
    });
    let subnets = ['a', 'b', 'c'].map(|zone| {
        json!({
            "id": format!("subnet-0{zone}41c9e07d52b3f68"),
            "zone": format!("{}{zone}", cluster.region),
        })
    });
    json!({
        "amis": images,
        "securityGroups": [{
            "id": "sg-07be2d915c0a48f31",
            "name": "nodes",
        }],
        "subnets": subnets,
    })
}

/// Scripts a template from before the cluster's upgrade of Karpenter, which nobody has converted.
pub fn leftover_template(cluster: &Cluster, history: Range) -> Option<Sighting> {
    let discovery = json!({"karpenter.sh/discovery": cluster.name});
    let object = json!({
        "apiVersion": "karpenter.k8s.aws/v1alpha1",
        "kind": "AWSNodeTemplate",
        "metadata": {"name": "reports"},
        "spec": {
            "subnetSelector": discovery,
            "securityGroupSelector": discovery,
            "instanceProfile": "reports",
            "metadataOptions": {"httpEndpoint": "enabled"},
        },
    });
    let editor = Editor::new("kubectl-create", history);
    editor.edit(object, history.from, Change::Written)
}

fn whole_days(history: Range) -> i64 {
    (history.to - history.from).num_days()
}

/// The tool with which a cluster's templates are edited.
struct Editor {
    /// The tool's name in an object's `managedFields`.
    manager: &'static str,
    /// When the templates were created, which is a month before the history begins.
    created_at: Time,
}

impl Editor {
    fn new(manager: &'static str, history: Range) -> Self {
        Self {
            manager,
            created_at: history.from - TimeDelta::days(30),
        }
    }

    /// One cluster is managed by Argo CD, to show templates that another tool owns.
    fn usual(cluster: &Cluster, history: Range) -> Self {
        if cluster.name == "prod-eu" {
            Self::new("argocd-controller", history)
        } else {
            Self::new("kubectl-client-side-apply", history)
        }
    }

    /// Adds the metadata that an API server would, and makes a sighting of the edited object.
    fn edit(&self, mut object: Value, at: Time, change: Change) -> Option<Sighting> {
        let name = object["metadata"]["name"].take();
        let uid = format!("{} {name}", object["kind"]);
        object["metadata"] = json!({
            "name": name,
            "uid": uid,
            "creationTimestamp": self.created_at,
            "managedFields": [{
                "manager": self.manager,
                "time": at,
                "fieldsV1": {"f:spec": {}},
            }],
        });

        let live = LiveObject::of(&object)?;
        let resource = live.kind()?.api()?.resource;
        let content = Content::Template(Box::new(live));
        Some(sighting(resource, uid, at, change, content))
    }
}
