//! The Karpenter objects of a simulated cluster, and the edits that were made to them.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::collect::demo::fleet::{Cluster, Pool};
use crate::collect::demo::life::EXPIRE_AFTER;
use crate::collect::demo::script;
use crate::domain::base::time::{Range, Time};
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::templates::live::LiveObject;

/// How often a new image comes out.
const RELEASE_SECONDS: i64 = 28 * 86_400;

pub fn image_id(at: Time, arch: &str) -> String {
    let release =
        (at.timestamp() / RELEASE_SECONDS).unsigned_abs() * 2 + u64::from(arch == "arm64");
    format!("ami-0{:016x}", release.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// An object as `manager` left it `at`. It was made a month before the history begins.
fn sighting(
    mut object: Value,
    manager: &str,
    history: Range,
    at: Time,
    deleted: bool,
) -> Option<Sighting> {
    let name = object["metadata"]["name"].take();
    let uid = format!("{} {name}", object["kind"]);
    object["metadata"] = json!({
        "name": name, "uid": uid, "creationTimestamp": history.from - TimeDelta::days(30),
        "managedFields": [{"manager": manager, "time": at, "fieldsV1": {"f:spec": {}}}],
    });
    let live = LiveObject::of(&object)?;
    Some(script::sighting(
        live.kind()?.api()?.resource,
        uid,
        at,
        deleted,
        Content::Template(Box::new(live)),
    ))
}

fn manager(cluster: &Cluster) -> &'static str {
    if cluster.name == "prod-eu" {
        "argocd-controller"
    } else {
        "kubectl-client-side-apply"
    }
}

pub fn pool(
    cluster: &Cluster,
    pool: &Pool,
    nodes: usize,
    history: Range,
    closes_at: Option<Time>,
) -> Vec<Sighting> {
    let mut families: Vec<_> = pool
        .machines
        .iter()
        .filter_map(|machine| machine.name.split('.').next())
        .collect();
    families.dedup();
    let capacity_types = [("spot", pool.spot > 0.0), ("on-demand", true)]
        .into_iter()
        .filter(|(_, used)| *used)
        .map(|(name, _)| name);
    let object = |cores_per_node: usize| {
        let mut spec = json!({
            "disruption": {"budgets": [{"nodes": "10%"}], "consolidateAfter": "5m", "consolidationPolicy": "WhenEmptyOrUnderutilized"},
            "template": {"spec": {
                "expireAfter": if pool.is_retired { "Never".to_owned() } else { format!("{}h", EXPIRE_AFTER.num_hours()) },
                "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
                "requirements": [
                    {"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": families},
                    {"key": "karpenter.sh/capacity-type", "operator": "In", "values": Vec::from_iter(capacity_types.clone())},
                ],
            }},
        });
        match pool.is_static {
            true => spec["replicas"] = nodes.into(),
            false => spec["limits"] = json!({"cpu": (nodes * cores_per_node).to_string()}),
        }
        json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": pool.name}, "spec": spec})
    };
    let raised_at = history.from + TimeDelta::days((history.to - history.from).num_days() / 2);
    let states = [
        Some((16, history.from, false)),
        Some((24, raised_at, false)),
        closes_at.map(|at| (24, at, true)),
    ];
    states
        .into_iter()
        .flatten()
        .filter_map(|(cores, at, deleted)| {
            sighting(object(cores), manager(cluster), history, at, deleted)
        })
        .collect()
}

/// The class that all pools use. It follows the latest image, and gains a tag late in the history.
pub fn class(cluster: &Cluster, history: Range) -> Vec<Sighting> {
    let tagged_at = history.from + TimeDelta::days((history.to - history.from).num_days() * 9 / 10);
    let discovery = json!([{"tags": {"karpenter.sh/discovery": cluster.name}}]);
    let object = |at: Time| {
        let subnet = |zone: char| json!({"id": format!("subnet-0{zone}41c9e07d52b3f68"), "zone": format!("{}{zone}", cluster.region)});
        json!({
            "apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"},
            "spec": {
                "amiSelectorTerms": [{"alias": "al2023@latest"}],
                "blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": {"encrypted": true, "volumeSize": "100Gi", "volumeType": "gp3"}}],
                "metadataOptions": {"httpEndpoint": "enabled", "httpProtocolIPv6": "disabled", "httpPutResponseHopLimit": 1, "httpTokens": "required"},
                "role": format!("{}-nodes", cluster.name),
                "securityGroupSelectorTerms": discovery, "subnetSelectorTerms": discovery,
                "tags": {"environment": "production", "cost-center": (at >= tagged_at).then_some("platform")},
                "userData": "#!/bin/bash\nsysctl -w vm.max_map_count=262144\n",
            },
            "status": {
                "amis": (["amd64", "arm64"].map(|arch| json!({"id": image_id(at, arch), "name": format!("al2023-{arch}")}))),
                "securityGroups": [{"id": "sg-07be2d915c0a48f31", "name": "nodes"}],
                "subnets": (['a', 'b', 'c'].map(subnet)),
            },
        })
    };
    let releases = history.from.timestamp() / RELEASE_SECONDS + 1
        ..history.to.timestamp() / RELEASE_SECONDS + 14;
    let releases =
        releases.filter_map(|release| Time::from_timestamp(release * RELEASE_SECONDS, 0));
    releases
        .chain([history.from, tagged_at])
        .filter_map(|at| sighting(object(at), manager(cluster), history, at, false))
        .collect()
}

/// A template from before the cluster's upgrade, which nobody has converted.
pub fn leftover(cluster: &Cluster, history: Range) -> Option<Sighting> {
    let discovery = json!({"karpenter.sh/discovery": cluster.name});
    let spec = json!({"subnetSelector": discovery, "securityGroupSelector": discovery, "instanceProfile": "reports", "metadataOptions": {"httpEndpoint": "enabled"}});
    let object = json!({"apiVersion": "karpenter.k8s.aws/v1alpha1", "kind": "AWSNodeTemplate", "metadata": {"name": "reports"}, "spec": spec});
    sighting(object, "kubectl-create", history, history.from, false)
}
