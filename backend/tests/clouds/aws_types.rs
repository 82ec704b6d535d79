//! Tests what is fetched for the regions in which a Karpenter pool could launch.

use serde_json::{Value, json};

use super::aws_inventory::account;
use super::models::aws::{Aws, Offering};
use super::models::served::Served;
use crate::support::{Rig, Server, StandIn, assert_contains, assert_has, until};

/// A cluster with no node, whose only sign of a region is the subnet of a node class.
async fn rig_with_pool() -> Rig {
    let rig = Rig::start().await;
    rig.install("NodePool", "v1").await;
    rig.install("EC2NodeClass", "v1").await;
    let class = json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {},
        "status": {"subnets": [{"id": "subnet-1", "zone": "us-east-1a"}]},
    });
    let pool = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "web"},
        "spec": {"template": {"spec": {"nodeClassRef": {"name": "default"}}}},
    });
    rig.create(&class).await;
    rig.create(&pool).await;
    rig
}

async fn await_job(server: &Server, kind: &str, key: &str) -> Value {
    let is_done =
        |job: &Value| job["kind"] == kind && job["key"] == key && job["message"].is_string();
    let has_run = |jobs: &Vec<Value>| jobs.iter().any(is_done);
    let jobs = until(async || server.list("/jobs").await, has_run).await;
    jobs.into_iter().find(is_done).unwrap()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_account_gives_pod_limits_and_zones_and_a_refusal_costs_only_its_list() {
    let mut model = Aws::default();
    model.region("good", "eu-west-1");
    for (instance_type, zone) in [
        ("m5.large", "us-east-1b"),
        ("c6in.32xlarge", "us-east-1a"),
        ("m5.large", "us-east-1a"),
    ] {
        let offerings = &mut model.region("good", "us-east-1").offerings;
        offerings.push(Offering {
            instance_type,
            zone,
        });
    }
    let denied = &mut model.region("limited", "us-east-1").denied;
    denied.push("DescribeInstanceTypeOfferings");

    let (aws, rig) = tokio::join!(Served::start(model), rig_with_pool());
    let server = Server::watching(&rig, &["--aws-endpoint-url", &aws.url]).await;

    server
        .add_account("limited", account("limited", &["us-east-1"]))
        .await;
    let job = await_job(&server, "aws-instance-types", "limited/us-east-1").await;
    assert_eq!(job["failures"], 0);
    assert_contains(
        &job["warnings"].to_string(),
        "ec2:DescribeInstanceTypeOfferings",
    );
    let types = server.list("/instance-types").await;
    assert_has(&types[0], json!({"max_pods": 394, "zones": null}));
    assert_has(&types[1], json!({"max_pods": 29, "instance_store_gb": 0}));

    server
        .add_account("good", account("good", &["eu-west-1", "us-east-1"]))
        .await;
    await_job(&server, "aws-instance-types", "good/us-east-1").await;
    let types = server.list("/instance-types").await;
    assert_eq!(types[0]["zones"], json!(["us-east-1a"]));
    assert_eq!(types[1]["zones"], json!(["us-east-1a", "us-east-1b"]));

    let mut jobs = server.list("/jobs").await;
    jobs.retain(|job| job["kind"] == "aws-instance-types");
    assert_eq!(jobs.len(), 2, "a region without pools needs none: {jobs:?}");
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn spot_prices_are_fetched_where_a_pool_could_launch_before_any_node_has() {
    let (feed, rig) = tokio::join!(StandIn::start(), rig_with_pool());
    let column = json!({"name": "linux", "prices": {"USD": "0.031"}});
    let family = json!({"sizes": [{"size": "m5.large", "valueColumns": [column]}]});
    let region = json!({"region": "us-east-1", "instanceTypes": [family]});
    feed.json("/spot.json", json!({"config": {"regions": [region]}}));

    let server = Server::watching(&rig, &["--aws-spot-feed-url", &feed.url]).await;
    let prices = server.await_count("/prices", 1).await;
    assert_has(
        &prices[0],
        json!({"capacity_type": "spot", "rate": "0.031"}),
    );
}
