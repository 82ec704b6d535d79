//! Plans files as a change to a server's cluster.

use serde_json::{Value, json};

use super::setup::*;
use crate::support::{ADMIN_TOKEN, Rig, Server, StandIn, assert_contains, assert_has, until};

async fn ask(folder: &Folder, server: &str, args: &[&str]) -> Run {
    let mut command = folder.command(args);
    command.args(["--server", server, "--cluster", "rig", "--output", "json"]);
    Run::of(command.env("NODELEDGER_TOKEN", ADMIN_TOKEN)).await
}

#[tokio::test]
async fn a_server_gets_no_secret_and_its_faults_name_the_users_file() {
    let server = StandIn::start().await;
    let fault = json!({"field": "spec", "line": 3, "message": "is refused"});
    let problem = json!({"detail": "line 3, spec: is refused", "errors": [fault]});
    server.reply("/api/v1/plans", 422, problem.to_string());

    let folder = Folder::new();
    let secret = "apiVersion: v1\nkind: Secret\nstringData: {password: hush}\n";
    folder.write("app.yaml", format!("{secret}---\n{WEB}"));
    let run = ask(&folder, &server.url, &["pool.yaml", "app.yaml"]).await;
    run.assert_refused("app.yaml:5: spec: is refused");

    let sent = server.requests().concat();
    assert_contains(&sent, "Deployment");
    assert!(!sent.contains("hush"), "{sent}");
}

/// A cluster in which a pod of `web`, with a sidecar, leaves no room on the only Node.
async fn create_cluster(rig: &Rig) {
    rig.install("NodePool", "v1").await;
    rig.install("EC2NodeClass", "v1").await;
    rig.apply(POOL);
    rig.kubectl(&["create", "namespace", "shop"]);

    let mut node = node("a", "m6i.large", ZONES[0]);
    node["spec"] = json!({"providerID": "aws:///us-east-1a/i-a"});
    rig.create(&node).await;
    rig.patch(&node, json!({"spec": {"taints": []}})).await;

    let mut pod = running_pod("web", 0, "1", "a");
    pod["spec"]["priority"].take();
    let proxy = template("proxy", "500m")["spec"]["containers"][0].take();
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    containers.push(proxy);
    rig.create(&pod).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_live_workload_is_scaled_and_resized() {
    let rig = Rig::start().await;
    create_cluster(&rig).await;
    let feed = super::region::price_feed().await;
    let server = Server::watching(&rig, &["--aws-price-feed-url", &feed.url]).await;

    let folder = Folder::new();
    let plan_of = async |web: Value| {
        folder.write("web.json", web.to_string());
        ask(&folder, &server.base, &["web.json"]).await.plan()
    };
    let scale_up = async || plan_of(deployment("web", 2, "1")).await;
    let scaled = until(scale_up, |plan| plan["change_per_hour"] == "0.1").await;
    let expected = json!({"pool": "general", "pods": 1, "requested_cpu_millis": 1_500});
    assert_has(&scaled["launches"][0], expected);

    let unchanged = plan_of(deployment("web", 1, "1")).await;
    assert_eq!(started(&unchanged), json!({}));

    let resized = plan_of(deployment("web", 1, "3")).await;
    let expected = json!({"instance_type": "m6i.xlarge", "requested_cpu_millis": 3_500});
    assert_has(&resized["launches"][0], expected);

    folder.write("web.json", deployment("web", 0, "1").to_string());
    let run = ask(&folder, &server.base, &["web.json", "--consolidate"]).await;
    assert_eq!(run.plan()["removed"], json!(["a"]));

    let as_it_is = ask(&folder, &server.base, &["--consolidate"]).await.plan();
    assert_eq!(as_it_is["removed"], json!([]));
}
