//! Shows that the real kube-scheduler accepts what a plan places.
//!
//! Left to itself, the scheduler may pack otherwise. So each pod is steered to its planned Node by
//! a required node affinity, and every other rule of the pod stays for the scheduler to check.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::setup::*;
use crate::support::{Rig, until};

const SEED: u64 = 7;
const WORKLOADS: usize = 21;
const BATCH_POOL: &str = "\
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: batch}
spec:
  template:
    metadata:
      labels: {team: batch}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      taints: [{key: team, value: batch, effect: NoSchedule}]
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
";

fn spread(app: &str, topology_key: &str) -> Value {
    // With `Honor`, a steered pod would be compared only with its own Node.
    json!([{
        "maxSkew": 1,
        "topologyKey": topology_key,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
        "nodeAffinityPolicy": "Ignore",
    }])
}

/// Workloads of random sizes, which take turns at seven kinds of constraint.
fn workloads() -> Vec<Value> {
    let mut random = StdRng::seed_from_u64(SEED);
    let mut workloads = Vec::new();
    for index in 0..WORKLOADS {
        let app = format!("app-{index}");
        let cpu = format!("{}m", random.random_range(1..=12) * 250);
        let mut workload = deployment(&app, random.random_range(4..=7), &cpu);
        let spec = &mut workload["spec"]["template"]["spec"];
        match index % 7 {
            0 => spec["topologySpreadConstraints"] = spread(&app, ZONE),
            1 => spec["topologySpreadConstraints"] = spread(&app, HOSTNAME),
            2 => {
                let selector = json!({"matchLabels": {"app": app}});
                let terms = json!([{"topologyKey": HOSTNAME, "labelSelector": selector}]);
                let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
                spec["affinity"] = json!({"podAntiAffinity": required});
            }
            3 => spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]),
            4 => spec["nodeSelector"] = json!({ZONE: ZONES[random.random_range(0..3)]}),
            5 => {
                spec["nodeSelector"] = json!({"team": "batch", ARCH: "arm64"});
                spec["tolerations"] = json!([{"key": "team", "operator": "Exists"}]);
            }
            _ => {}
        }
        workloads.push(workload);
    }
    workloads
}

fn daemon_set() -> Value {
    let mut agent = template("agent", "400m");
    agent["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    object("apps/v1", "DaemonSet", "agent", json!({"template": agent}))
}

/// Creates the Node of a launch, as Karpenter and the kubelet would leave it.
async fn create_node(rig: &Rig, launch: &Value) {
    let text = |field: &str| launch[field].as_str().unwrap();
    let mut node = node(text("name"), text("instance_type"), text("zone"));
    let mut taints = json!([]);
    if launch["pool"] == "batch" {
        node["metadata"]["labels"]["team"] = json!("batch");
        taints = json!([{"key": "team", "value": "batch", "effect": "NoSchedule"}]);
    }
    rig.create(&node).await;
    // The API server taints a new Node as not ready, and no controller is there to lift that.
    rig.patch(&node, json!({"spec": {"taints": taints}})).await;
}

/// A pod of a workload that may run only on one Node.
fn steered(workload: &Value, name: &str, node: &Value) -> Value {
    let mut pod = workload["spec"]["template"].clone();
    pod["apiVersion"] = json!("v1");
    pod["kind"] = json!("Pod");
    pod["metadata"]["name"] = json!(name);
    pod["metadata"]["namespace"] = json!("shop");
    let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]});
    pod["spec"]["affinity"]["nodeAffinity"] =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    pod
}

/// Each pod that has no Node, with the scheduler's reason if it has given one.
async fn unbound(rig: &Rig) -> Vec<String> {
    let path = "/api/v1/namespaces/shop/pods?fieldSelector=spec.nodeName=";
    let pods = rig.request("GET", path, &Value::Null).await.unwrap();
    let describe = |pod: &Value| {
        let reason = &pod["status"]["conditions"][0]["message"];
        format!("{}: {reason}", pod["metadata"]["name"])
    };
    items(&pods["items"]).iter().map(describe).collect()
}

/// The scheduler must refuse this pod for this reason.
async fn assert_refused(rig: &Rig, pod: &Value, reason: &str) {
    rig.create(pod).await;
    let is_refused = |pods: &Vec<String>| pods.len() == 1 && pods[0].contains(reason);
    until(async || unbound(rig).await, is_refused).await;
    rig.delete(pod).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn the_real_scheduler_binds_each_pod_where_the_plan_has_it() {
    let workloads = workloads();
    let daemon_set = daemon_set();
    let folder = Folder::new();
    folder.write("batch.yaml", BATCH_POOL);
    folder.write("apps.json", as_lines(&workloads) + &daemon_set.to_string());
    let plan = folder.json(&["pool.yaml", "batch.yaml", "apps.json"]).await;
    assert_eq!(plan["unschedulable"], json!([]));

    let rig = Rig::start_with(&["--scheduler"]).await;
    rig.kubectl(&["create", "namespace", "shop"]);
    let launches = items(&plan["launches"]);
    for launch in launches {
        create_node(&rig, launch).await;
    }

    let mut pods = Vec::new();
    for launch in launches {
        let node = &launch["name"];
        pods.push(steered(&daemon_set, &format!("agent-{}", pods.len()), node));
        for entry in items(&launch["workloads"]) {
            let (_, index) = entry["workload"].as_str().unwrap().split_once('-').unwrap();
            let workload = &workloads[index.parse::<usize>().unwrap()];
            for _ in 0..entry["pods"].as_u64().unwrap() {
                pods.push(steered(workload, &format!("pod-{}", pods.len()), node));
            }
        }
    }
    let replicas = workloads.iter().map(|own| &own["spec"]["replicas"]);
    let wanted: u64 = replicas.filter_map(Value::as_u64).sum();
    assert_eq!((pods.len() - launches.len()) as u64, wanted);

    // A pod of a spread may have to wait for the others. The scheduler tries it again by itself.
    for pod in &pods {
        rig.create(pod).await;
    }
    until(async || unbound(&rig).await, Vec::is_empty).await;

    // The controls: one more pod that breaks a rule is refused, although it is steered too.
    for (app, reason) in [
        ("app-1", "topology spread constraints"),
        ("app-2", "anti-affinity rules"),
        ("app-3", "free ports"),
        ("app-6", "Insufficient cpu"),
    ] {
        let of_app = |pod: &&Value| pod["metadata"]["labels"]["app"] == app;
        let mut extra = pods.iter().find(of_app).unwrap().clone();
        extra["metadata"]["name"] = json!("extra");
        let cpu = if app == "app-6" { "16" } else { "0" };
        extra["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": cpu}});
        assert_refused(&rig, &extra, reason).await;
    }
}
