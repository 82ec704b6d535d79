//! Tests how spot nodes get their prices from AWS's spot price history.

use serde_json::{Value, json};

use super::aws_inventory::account;
use super::models::aws::{Aws, SpotPrice};
use super::models::served::Served;
use crate::support::{Rig, Server, assert_contains, objects};

const TYPES: [&str; 4] = ["c5.large", "c5.xlarge", "m5.large", "m5.xlarge"];

async fn add_spot_node(rig: &Rig, instance_type: &str, zone: &str) {
    let labels = json!({
        "node.kubernetes.io/instance-type": instance_type,
        "node.kubernetes.io/lifecycle": "spot",
    });
    let name = format!("{instance_type}-{zone}");
    rig.create(&objects::node_in(&name, zone, labels)).await;
}

async fn await_price(server: &Server, node_name: &str, price: &str) {
    server
        .await_node(node_name, |node| node["price_per_hour"] == price)
        .await;
}

/// Counts how many times the history was asked for, without the requests for further pages.
fn calls(aws: &Served<Aws>) -> usize {
    let is_call = |request: &&String| {
        request.contains("DescribeSpotPriceHistory") && !request.contains("NextToken")
    };
    aws.requests().iter().filter(is_call).count()
}

fn history_job(jobs: Vec<Value>) -> Value {
    jobs.into_iter()
        .find(|job| job["kind"] == "aws-spot-history")
        .unwrap()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn spot_history_takes_one_call_for_many_types_and_outlasts_a_bad_one() {
    let mut model = Aws::default();
    for name in TYPES.into_iter().chain(["r5.large"]) {
        for (zone, price, minutes_ago) in [
            ("us-east-1a", "0.09", 120),
            ("us-east-1a", "0.03", 60),
            ("us-east-1b", "0.04", 60),
        ] {
            let change = SpotPrice {
                instance_type: name.to_owned(),
                zone,
                price,
                minutes_ago,
            };
            model.region("good", "us-east-1").spot_prices.push(change);
        }
    }

    let (aws, rig) = tokio::join!(Served::start(model), Rig::start());
    for name in TYPES {
        add_spot_node(&rig, name, "us-east-1a").await;
    }

    add_spot_node(&rig, "m5.large", "us-east-1b").await;
    let server = Server::watching(&rig, &["--aws-endpoint-url", &aws.url]).await;

    server
        .add_account("b-good", account("good", &["us-east-1"]))
        .await;
    await_price(&server, "c5.xlarge-us-east-1a", "0.03").await;
    await_price(&server, "m5.large-us-east-1b", "0.04").await;
    assert_eq!(calls(&aws), 1);

    // One label that is no instance type costs the others nothing.
    add_spot_node(&rig, "mistyped", "us-east-1a").await;
    add_spot_node(&rig, "r5.large", "us-east-1a").await;
    server.receipt("r5.large-us-east-1a").await;
    let job = history_job(server.run_jobs().await);
    let message = job["message"].as_str().unwrap();
    assert_contains(message, "b-good: 1 of 6 types were not fetched");

    await_price(&server, "r5.large-us-east-1a", "0.03").await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn spot_history_comes_from_the_next_account_if_one_is_refused() {
    let mut model = Aws::default();
    model
        .region("limited", "us-east-1")
        .denied
        .push("DescribeSpotPriceHistory");
    let change = SpotPrice {
        instance_type: "m5.large".to_owned(),
        zone: "us-east-1a",
        price: "0.03",
        minutes_ago: 60,
    };
    model.region("good", "us-east-1").spot_prices.push(change);

    let (aws, rig) = tokio::join!(Served::start(model), Rig::start());
    add_spot_node(&rig, "m5.large", "us-east-1a").await;
    let server = Server::watching(&rig, &["--aws-endpoint-url", &aws.url]).await;
    server
        .add_account("a-limited", account("limited", &["us-east-1"]))
        .await;
    server
        .add_account("b-good", account("good", &["us-east-1"]))
        .await;

    let job = history_job(server.run_jobs().await);
    assert_eq!(job["failures"], 0, "{job}");
    let warning = job["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("With the account a-limited"), "{job}");

    await_price(&server, "m5.large-us-east-1a", "0.03").await;
}
