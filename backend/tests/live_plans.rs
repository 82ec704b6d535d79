//! Tests `POST /plans` and its page, on a cluster that a real API server holds.

use serde_json::{Value, json};

use crate::support::{
    Client, Rig, Server, assert_contains, assert_has, objects, sign_in, submit, until,
};

const TYPES: &str = "instance_type,vcpus,memory_mib,max_pods
m5.large,2,8192,29
m5.2xlarge,8,32768,58
m6g.large,2,8192,29
";
const PRICES: [(&str, &str); 3] = [
    ("m5.large", "0.096"),
    ("m5.2xlarge", "0.384"),
    ("m6g.large", "0.077"),
];
const SECRET: &str = "echo s3cret-of-the-class";

fn class() -> Value {
    json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {
            "role": "nodes",
            "amiSelectorTerms": [{"alias": "al2023@v20250101"}],
            "subnetSelectorTerms": [{"id": "subnet-1"}],
            "securityGroupSelectorTerms": [{"id": "sg-1"}],
            "userData": SECRET,
            // Karpenter's own CRD would fill these in.
            "metadataOptions": {
                "httpEndpoint": "enabled",
                "httpProtocolIPv6": "disabled",
                "httpPutResponseHopLimit": 1,
                "httpTokens": "required",
            },
        },
        "status": {"subnets": [{"id": "subnet-1", "zone": "us-east-1a"}]},
    })
}

fn pool(arch: &str) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let requirements = json!([
        {"key": "kubernetes.io/arch", "operator": "In", "values": [arch]},
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]},
    ]);
    json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "web"},
        "spec": {
            "disruption": {"consolidateAfter": "0s"},
            "template": {"spec": {"nodeClassRef": class, "requirements": requirements}},
        },
    })
}

fn pod_spec(cpu: &str) -> Value {
    let resources = json!({"requests": {"cpu": cpu}});
    json!({"containers": [{"name": "app", "image": "app", "resources": resources}]})
}

fn deployment(replicas: u32, cpu: &str) -> String {
    let labels = json!({"app": "search"});
    let manifest = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "search"},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod_spec(cpu)},
        },
    });
    manifest.to_string()
}

/// A cluster with the pool `web`, whose one m5.large runs the one pod of the StatefulSet `cart`.
async fn start() -> (Rig, Server) {
    let rig = Rig::start().await;
    for kind in ["NodePool", "NodeClaim", "EC2NodeClass"] {
        rig.install(kind, "v1").await;
    }
    rig.create(&class()).await;
    rig.create(&pool("amd64")).await;
    add_machine(&rig).await;

    let owner = json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "name": "cart",
        "uid": "1",
        "controller": true,
    });
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "cart-0", "namespace": "default", "ownerReferences": [owner]},
        "spec": pod_spec("1500m"),
    });
    pod["spec"]["nodeName"] = json!("one");
    rig.create(&pod).await;

    let server = Server::watching(&rig, &[]).await;
    let path = "/api/v1/instance-types/import?cloud=aws";
    server.raw("POST", path, TYPES).await.json(200);
    let rows = PRICES
        .map(|(name, rate)| format!("aws,us-east-1,{name},linux,on-demand,{rate},USD,2020-01-01"));
    server.import_prices(&rows.join("\n")).await;
    server.await_count("/templates", 2).await;
    (rig, server)
}

async fn add_machine(rig: &Rig) {
    let labels = json!({
        "karpenter.sh/nodepool": "web",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/registered": "true",
        "karpenter.sh/initialized": "true",
        "kubernetes.io/arch": "amd64",
        "topology.kubernetes.io/zone": "us-east-1a",
    });
    let mut node = objects::node("one", labels);
    node["status"]["allocatable"] = json!({"cpu": "1930m", "memory": "7Gi", "pods": "29"});
    let conditions = [("Initialized", "Initialized")];
    let mut claim = objects::claim("v1", "claim-one", "one", &conditions);
    claim["metadata"]["labels"] = node["metadata"]["labels"].clone();

    rig.create(&claim).await;
    // The API server taints a new Node as not ready, and no controller is here to undo that.
    let node = rig.create(&node).await;
    rig.patch(&node, json!({"spec": {"taints": null}})).await;
}

async fn plan(client: &Client, mut request: Value) -> Value {
    request["cluster"] = json!("rig");
    client.post("/plans", request).await.json(200)
}

fn launched_types(plan: &Value) -> Vec<&str> {
    let launches = plan["launches"].as_array().unwrap().iter();
    launches
        .map(|launch| launch["instance_type"].as_str().unwrap())
        .collect()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_plan_adds_a_workload_scales_one_and_changes_a_pool() {
    let (rig, server) = start().await;

    let unchanged = plan(&server, json!({})).await;
    let at_rest = json!({"launches": [], "removed": [], "price_per_hour_after": "0.096"});
    assert_has(&unchanged, at_rest);

    let added = plan(&server, json!({"source": deployment(3, "2")})).await;
    let launch = json!({"pool": "web", "instance_type": "m5.2xlarge", "zone": "us-east-1a"});
    assert_has(&added["launches"][0], launch);
    assert_has(
        &added,
        json!({"price_per_hour_after": "0.48", "currency": "USD"}),
    );

    let too_large = plan(&server, json!({"source": deployment(2, "64")})).await;
    assert_eq!(too_large["unschedulable"][0]["pods"], 2);
    assert_eq!(
        too_large["unschedulable"][0]["reasons"][0]["kind"],
        "too-large"
    );

    let scale_to = |pods| json!([{"workload": "default/StatefulSet/cart", "pods": pods}]);
    let grown = plan(&server, json!({"scale": scale_to(2)})).await;
    assert_eq!(launched_types(&grown), ["m5.large"]);
    let stopped = plan(&server, json!({"scale": scale_to(0)})).await;
    assert_eq!(stopped["removed"], json!([]));
    let emptied = plan(&server, json!({"scale": scale_to(0), "consolidate": true})).await;
    assert_has(
        &emptied,
        json!({"removed": ["one"], "change_per_hour": "-0.096"}),
    );

    let on_arm = plan(&server, json!({"source": pool("arm64").to_string()})).await;
    assert_eq!(launched_types(&on_arm), ["m6g.large"]);
    assert_has(
        &on_arm,
        json!({"removed": ["one"], "change_per_hour": "-0.019"}),
    );

    rig.delete(&class()).await;
    let request = json!({"source": deployment(3, "2")});
    let is_stuck = |plan: &Value| plan["unschedulable"][0]["pods"] == 3;
    let stuck = until(async || plan(&server, request.clone()).await, is_stuck).await;
    assert_contains(
        &stuck.to_string(),
        "its EC2NodeClass `default` does not exist",
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_viewer_plans_on_the_page_and_sees_no_secret() {
    let (_rig, server) = start().await;
    let viewer = sign_in(&server, "vera", "viewer").await;

    let form = viewer.page("/plans?cluster=rig&pool=web").await;
    let manifest = form.select("textarea").concat();
    assert_contains(&manifest, "kind: NodePool");
    assert!(form.attributes("#change [name=page_id]", "name").is_empty());

    let source = pool("arm64").to_string();
    let answer = submit(
        &viewer,
        "/plans",
        &[("cluster", "rig"), ("source", &source)],
    )
    .await;
    let verdict = answer.select(".verdict h2");
    assert_eq!(
        verdict,
        ["Karpenter would launch 1 node and terminate 1 node"]
    );
    assert_contains(&answer.select(".figure")[0], "a month (-20%)");
    assert_contains(&answer.select("#launches tbody").concat(), "m6g.large");
    assert_contains(&answer.select("#removed tbody").concat(), "Drifted");

    let source = deployment(2, "64");
    let answer = submit(
        &viewer,
        "/plans",
        &[("cluster", "rig"), ("source", &source)],
    )
    .await;
    let verdict = answer.select(".verdict h2");
    assert_eq!(verdict, ["2 pods of default/search would fit no pool"]);
    assert_contains(&answer.select("#unschedulable").concat(), "Too large");

    // A class as a viewer sees it is no change.
    let mut hidden = class();
    hidden["spec"]["userData"] = json!("(hidden from viewers)");
    let source = hidden.to_string();
    let answer = submit(
        &viewer,
        "/plans",
        &[("cluster", "rig"), ("source", &source)],
    )
    .await;
    let verdict = answer.select(".verdict h2");
    assert_eq!(verdict, ["No node would be launched or terminated"]);
    assert!(!answer.text.contains(SECRET));

    let fields = [("cluster", "rig"), ("source", "kind: ["), ("pods", "many")];
    let refused = submit(&viewer, "/plans", &fields).await;
    assert_eq!(refused.status, 422);
    assert_contains(&refused.select("#refusal").concat(), "Pods afterwards");
    assert_contains(&refused.select("textarea").concat(), "kind: [");
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_faulty_request_is_refused_and_a_cluster_without_karpenter_is_told_so() {
    let rig = Rig::start().await;
    let server = Server::watching(&rig, &[]).await;

    let source = format!("# A comment\n---\n{}", deployment(1, "lots"));
    let request = json!({"cluster": "rig", "source": source});
    let problem = server.post("/plans", request).await.json(422);
    assert_eq!(problem["errors"][0]["line"], 3);

    for (workload, pods, words) in [
        ("cart", 1, "must be written as namespace/Kind/name"),
        ("shop/Deployment/cart", 1, "has no pod in this cluster"),
        ("shop/Deployment/cart", 150_001, "150,000 pods in all"),
    ] {
        let request = json!({"cluster": "rig", "scale": [{"workload": workload, "pods": pods}]});
        let reply = server.post("/plans", request).await;
        reply.assert_problem(422, words);
    }
    let request = json!({"cluster": "rig", "source": "hello"});
    let no_object = server.post("/plans", request).await;
    no_object.assert_problem(422, "has no pool, workload or other object");
    let elsewhere = server.post("/plans", json!({"cluster": "typo"})).await;
    elsewhere.assert_problem(400, "no cluster has the name");

    let answer = plan(&server, json!({"source": deployment(1, "1")})).await;
    assert_eq!(answer["unschedulable"][0]["reasons"][0]["kind"], "no-pool");
    let note = answer["not_checked"].to_string();
    assert_contains(&note, "This cluster has no Karpenter pool");
}
