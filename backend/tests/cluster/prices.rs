//! Pricing real Nodes.

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::{
    M5_LARGE, Rig, Server, StandIn, assert_has,
    objects::{node, node_in},
    until,
};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn nodes_are_unpriced_until_a_price_for_their_own_place_arrives() {
    let rig = Rig::start().await;
    rig.create(&node("plain", json!({}))).await;
    rig.create(&node_in(
        "local",
        "us-east-1-zzz-1a",
        json!({"topology.kubernetes.io/region": "us-east-1"}),
    ))
    .await;
    rig.create(&node_in("moon", "xx-moon-1a", json!({}))).await;
    let server = Server::watching(&rig, &[]).await;

    assert_has(
        &server.get("/clusters/rig").await,
        json!({"live_nodes": 3, "unpriced_nodes": 3, "run_rate": []}),
    );
    let overview = server.page("/").await;
    assert_eq!(overview.select(".attention a"), ["3 of 3 unpriced"]);
    assert!(overview.select(".attention small")[0].contains("Import prices"));
    assert!(!overview.text.contains("$0"));
    assert_has(
        &server.await_node("plain", |_| true).await,
        json!({"price_per_hour": null, "cost": null, "currency": null}),
    );

    let import = server.import_prices(M5_LARGE).await;
    let plain = server
        .await_node("plain", |node| {
            node["cost_lines"][0]["seconds"].as_i64() > Some(0)
        })
        .await;
    assert_has(
        &plain,
        json!({"price_per_hour": "0.096", "price_basis": "assumed", "capacity_type": null, "unpriced_reason": null}),
    );
    let cost = (Decimal::new(96, 3)
        * Decimal::from(plain["cost_lines"][0]["seconds"].as_i64().unwrap())
        / Decimal::from(3600))
    .round_dp(10);
    assert_eq!(
        (&plain["cost"], &plain["cost_lines"][0]["amount"]),
        (&json!(cost.normalize()), &json!(cost.normalize()))
    );
    assert_eq!(server.list("/nodes?priced=false").await.len(), 2);

    server
        .import_prices("aws,xx-moon-1,m5.large,linux,on-demand,7,CNY,2020-01-01")
        .await;
    let run_rate =
        json!([{"amount": "7", "currency": "CNY"}, {"amount": "0.096", "currency": "USD"}]);
    assert_has(
        &server.get("/overview").await,
        json!({"unpriced_nodes": 1, "run_rate": run_rate}),
    );

    server
        .send(
            "DELETE",
            &format!("/prices/sources/{}", import["id"].as_str().unwrap()),
            Value::Null,
        )
        .await
        .json(204);
    assert_eq!(server.list("/nodes?priced=false").await.len(), 2);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_broken_feed_falls_back_to_the_bulk_list_and_a_broken_list_keeps_the_last_prices() {
    const LIST: &str = "/offers/v1.0/aws/AmazonEC2/current/us-east-1/index.csv";
    const HEAD: &str = "Publication Date,2020-01-01T00:00:00Z\nTermType,Product Family,Tenancy,Pre Installed S/W,CapacityStatus,\
        License Model,Unit,Operating System,Instance Type,Currency,MarketOption,PricePerUnit,vCPU,Memory,Physical Processor,GPU";
    let row = |market, price| {
        format!(
            "OnDemand,Compute Instance,Shared,NA,Used,No License required,Hrs,Linux,m5.large,USD,{market},{price},2,8 GiB,Intel,"
        )
    };
    let (rig, aws) = (Rig::start().await, StandIn::start().await);
    aws.reply("/locations/1.0/aws/current/locations.json", 200, "<html>");
    aws.reply(
        LIST,
        200,
        [HEAD, &row("CapacityBlock", "0"), &row("OnDemand", "0.096")].join("\n"),
    );
    rig.create(&node("a", json!({}))).await;
    let server = Server::watching(
        &rig,
        &[
            "--aws-price-feed-url",
            &aws.url,
            "--aws-price-list-url",
            &aws.url,
        ],
    )
    .await;
    let priced = server
        .await_node("a", |node| node["price_per_hour"] == "0.096")
        .await;
    assert_has(
        &priced["instance_type_facts"],
        json!({"vcpus": "2", "memory_mib": 8192, "arch": "amd64", "gpus": 0}),
    );

    for (status, body, cause) in [
        (503, String::new(), "503"),
        (
            200,
            format!("{HEAD}\n{}\nOnDemand,Comp", row("", "9")),
            "cut off",
        ),
        (200, HEAD.to_owned(), "no usable price"),
    ] {
        until(
            async || server.list("/jobs").await,
            |jobs| jobs.iter().all(|job| job["running"] == false),
        )
        .await;
        aws.reply(LIST, status, body);
        server
            .send("POST", "/jobs/run", Value::Null)
            .await
            .json(202);
        until(
            async || server.get("/overview").await,
            |overview| overview["needs_attention"].to_string().contains(cause),
        )
        .await;
        assert_eq!(server.list("/nodes").await[0]["price_per_hour"], "0.096");
    }
}
