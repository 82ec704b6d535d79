//! Recorded price lists.

use serde_json::json;

use super::read;
use crate::support::{Rig, Server, StandIn, objects::node_in};

#[tokio::test]
#[ignore = "needs recordings and a control plane"]
async fn nodes_carry_the_prices_of_aws_recordings() {
    const FEED: &str = "aws/web-ondemand-us-east-1-linux.json";
    const BULK: &str = "aws/ec2-eu-west-1-all-variants.csv";
    let (rig, aws) = (Rig::start().await, StandIn::start().await);
    aws.reply("/locations/1.0/aws/current/locations.json", 200, read("clouds/aws/web-locations.json"));
    let feed = "/pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel/US%20East%20(N.%20Virginia)/Linux/index.json";
    aws.reply(feed, 200, read(&format!("clouds/{FEED}")));
    let preamble: String = read("clouds/aws/bulk-ec2-sample.csv").split_inclusive('\n').take(5).collect();
    aws.reply(
        "/offers/v1.0/aws/AmazonEC2/current/eu-west-1/index.csv",
        200,
        preamble + &read(&format!("clouds/{BULK}")),
    );
    let server = Server::watching(&rig, &["--aws-price-feed-url", &aws.url, "--aws-price-list-url", &aws.url]).await;

    let known = read("clouds/known-prices.csv");
    let known: Vec<Vec<_>> = known
        .lines()
        .map(|line| line.split(',').collect())
        .filter(|row: &Vec<_>| [FEED, BULK].contains(&row[6]))
        .collect();
    assert_eq!(known.len(), 8);
    for (number, row) in known.iter().enumerate() {
        let labels = json!({"node.kubernetes.io/instance-type": row[2], "kubernetes.io/os": row[3], "karpenter.sh/capacity-type": row[4]});
        rig.create(&node_in(&format!("n{number}"), &format!("{}a", row[1]), labels)).await;
        let node = server.await_node(&format!("n{number}"), |node| node["price_per_hour"].is_string()).await;
        assert_eq!(
            json!([node["price_per_hour"], node["price_basis"], node["currency"]]),
            json!([row[5], "list", "USD"]),
            "{row:?}"
        );
    }
    assert_eq!(server.list("/prices?region=us-east-1&limit=1000").await.len(), 1_322);
    assert_eq!(server.list("/instance-types?instance_type=g5.xlarge").await[0]["memory_mib"], 16_384);
}

#[tokio::test]
#[ignore = "needs recordings"]
async fn each_clouds_tables_import_whole() {
    let server = Server::start(&[]).await;
    for cloud in ["aws", "azure", "gcp"] {
        for (file, route, list) in [
            ("prices", "prices/import", "prices"),
            ("instance-types", &format!("instance-types/import?cloud={cloud}"), "instance-types"),
        ] {
            let file = read(&format!("clouds/{cloud}/{file}.csv"));
            let reply = server.raw("POST", &format!("/api/v1/{route}"), file.clone()).await;
            assert!(reply.status < 300, "{}", reply.text);
            assert_eq!(
                server.page(&format!("/api/v1/{list}?cloud={cloud}&format=csv")).await.text.lines().count(),
                file.lines().count()
            );
        }
    }
}
