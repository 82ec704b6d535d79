//! Plans with a region's public prices.

use serde_json::json;

use super::setup::*;
use crate::support::{StandIn, assert_has};

/// Serves AWS's web feed of two regions. Each has two types, and Ireland is dearer.
pub async fn price_feed() -> StandIn {
    let aws = StandIn::start().await;
    let locations = json!({"Virginia": {"code": "us-east-1"}, "Ireland": {"code": "eu-west-1"}});
    aws.json("/locations/1.0/aws/current/locations.json", locations);

    for (location, prices) in [("Virginia", ["0.1", "0.2"]), ("Ireland", ["0.15", "0.3"])] {
        let offer = |name, cores: u32, price| {
            let (vcpus, memory) = (cores.to_string(), format!("{} GiB", 4 * cores));
            json!({"Instance Type": name, "vCPU": vcpus, "Memory": memory, "price": price})
        };
        let offers = json!({
            "a": offer("m6i.large", 2, prices[0]),
            "b": offer("m6i.xlarge", 4, prices[1]),
        });
        let feed = json!({"manifest": {"currencyCode": "USD"}, "regions": {location: offers}});
        let folder = "/pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel";
        aws.json(&format!("{folder}/{location}/Linux/index.json"), feed);
    }
    aws
}

#[tokio::test]
async fn prices_are_those_of_the_flags_region_or_else_of_the_nodes() {
    let aws = price_feed().await;
    let folder = Folder::new();
    folder.write("app.yaml", WEB);
    let mut full = node("a", "m6i.large", ZONES[0]);
    full["spec"] = json!({"unschedulable": true});
    folder.write("node.json", full.to_string());
    let run = async |last: &str| {
        let mut command = folder.command(&["pool.yaml", "app.yaml", last, "--output=json"]);
        Run::of(command.args(["--aws-price-feed-url", &aws.url])).await
    };

    let plan = run("--region=eu-west-1").await.plan();
    let expected = json!({"instance_type": "m6i.xlarge", "pods": 3, "price_per_hour": "0.3"});
    assert_has(&plan["launches"][0], expected);

    let plan = run("node.json").await.plan();
    let expected = json!({"price_per_hour_before": "0.1", "price_per_hour_after": "0.3"});
    assert_has(&plan, expected);

    let unknown = run("--region=xx-moon-1").await;
    unknown.assert_refused("xx-moon-1");
}

#[tokio::test]
async fn offline_no_public_prices_are_fetched() {
    let folder = Folder::new();
    let mut command = folder.command(&["pool.yaml", "--region=us-east-1", "--offline"]);
    Run::of(&mut command).await.assert_refused("--offline");
}
