//! Tests that the clouds' recorded price lists, tables and bills give the figures that they are
//! known to have.

use serde_json::{Value, json};

use super::data::{Row, read, rows};
use super::price_recordings::{as_csv, recording, serve_recordings};
use crate::support::objects::node_in;
use crate::support::{Rig, Server, StandIn, assert_has, until};

/// A row of `known-prices.csv`, and the Node that must get its price.
struct KnownPrice {
    node_name: String,
    row: Row,
}

/// Builds a Node of any cloud. The region `*` stands for one of DigitalOcean's.
fn node(name: &str, cloud: &str, region: &str, labels: Value) -> Value {
    let mut node = node_in(name, &format!("{region}a"), labels);
    node["metadata"]["labels"]["topology.kubernetes.io/region"] =
        region.replace('*', "ams3").into();
    if cloud != "aws" {
        node["spec"]["providerID"] = format!("{}://{name}", cloud.replace("gcp", "gce")).into();
    }

    node
}

/// Starts a server whose flags `--SOURCE-url` all lead to the stand-in.
async fn start_server(rig: &Rig, clouds: &StandIn, sources: &[&str]) -> Server {
    let flags: Vec<_> = sources
        .iter()
        .map(|source| format!("--{source}-url={}", clouds.url))
        .collect();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let server = Server::watching(rig, &flags).await;

    for (cloud, secret) in [
        ("gcp", "GOOGLE_API_KEY"),
        ("digitalocean", "DIGITALOCEAN_TOKEN"),
    ] {
        let body = json!({
            "name": cloud,
            "cloud": cloud,
            "credentials": {secret: "key"},
        });
        server.post("/cloud-accounts", body).await.json(201);
    }
    server
}

async fn assert_gets_its_price(server: &Server, known: &KnownPrice) {
    let find_node = async || {
        let nodes = server.list("/nodes").await;
        nodes
            .into_iter()
            .find(|node| node["name"] == known.node_name)
            .unwrap()
    };
    let node = until(find_node, |node| node["price_per_hour"].is_string()).await;

    let row = &known.row;
    let basis = if row["source_file"].contains("web-spot") {
        "estimated"
    } else {
        "list"
    };
    let expected = json!({
        "price_per_hour": row["usd_per_hour"],
        "price_basis": basis,
        "currency": "USD",
    });
    assert_has(&node, expected);
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn nodes_carry_each_known_price_from_its_clouds_recording() {
    let rig = Rig::start().await;
    let clouds = StandIn::start().await;
    serve_recordings(&clouds);
    let mut known = rows("known-prices.csv");
    known.retain(|row| {
        !row["source_file"].ends_with("/prices.csv") && !row["source_file"].starts_with("focus")
    });
    assert_eq!(known.len(), 25);

    // The light feed has a later price for the type of the capacity block, so that type is served
    // the bulk list alone.
    let mut from_bulk = Vec::new();
    let mut others = Vec::new();
    for (number, row) in known.into_iter().enumerate() {
        let node_name = format!("n{number}");
        let labels = json!({
            "node.kubernetes.io/instance-type": row["instance_type"],
            "kubernetes.io/os": row["os"],
            "karpenter.sh/capacity-type": row["capacity_type"],
        });
        rig.create(&node(&node_name, &row["cloud"], &row["region"], labels))
            .await;

        if row["source_file"].contains("capacity-block") {
            from_bulk.push(KnownPrice { node_name, row });
        } else {
            others.push(KnownPrice { node_name, row });
        }
    }

    let all_sources = [
        "aws-price-list",
        "aws-price-feed",
        "aws-spot-feed",
        "azure-price",
        "gcp-billing",
        "digitalocean",
    ];
    let server = start_server(&rig, &clouds, &all_sources).await;
    for known in &others {
        assert_gets_its_price(&server, known).await;
    }

    let instance_types = server.list("/instance-types?instance_type=g5.xlarge").await;
    assert_eq!(instance_types[0]["memory_mib"], 16_384);

    let gp3: Vec<_> = server
        .list("/prices?instance_type=gp3")
        .await
        .iter()
        .map(|price| json!([price["component"], price["rate"]]))
        .collect();
    let expected = json!([
        ["throughput", "0.044"],
        ["iops", "0.0055"],
        ["disk", "0.088"]
    ]);
    assert_eq!(json!(gp3), expected);
    drop(server);

    let server = start_server(&rig, &clouds, &["aws-price-list"]).await;
    for known in &from_bulk {
        assert_gets_its_price(&server, known).await;
    }
}

/// Writes a page of spot prices, which were recorded as JSON, as EC2's XML.
fn spot_history_page(rows: &[Value], token: &str) -> String {
    let mut items = String::new();
    for row in rows {
        items += "<item>";
        for (name, value) in row.as_object().unwrap() {
            let name = name[..1].to_lowercase() + &name[1..];
            items += &format!("<{name}>{}</{name}>", value.as_str().unwrap());
        }
        items += "</item>";
    }
    format!(
        "<R><spotPriceHistorySet>{items}</spotPriceHistorySet><nextToken>{token}</nextToken></R>"
    )
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn spot_history_is_zonal_and_chinas_list_is_in_yuan() {
    let rig = Rig::start().await;
    let aws = StandIn::start().await;
    let recorded = recording("aws/spot-history-m5.large.json");
    let history = recorded["SpotPriceHistory"].as_array().unwrap();
    let first_page = spot_history_page(&history[..100], "second");
    let second_page = spot_history_page(&history[100..], "");
    aws.reply("/?SpotPriceHistory", 200, first_page);
    aws.reply("/?2016-11-15&NextToken=second", 200, second_page);
    aws.reply(
        "/offers/v1.0/cn/AmazonEC2/current/cn-northwest-1/index.csv",
        200,
        as_csv(&recording("aws/bulk-ec2-china.json")),
    );

    let spot = json!({"karpenter.sh/capacity-type": "spot"});
    rig.create(&node("spot", "aws", "us-east-1", spot)).await;
    let windows = json!({"kubernetes.io/os": "windows"});
    rig.create(&node("china", "aws", "cn-northwest-1", windows))
        .await;

    let flags = [
        "--aws-endpoint-url",
        &aws.url,
        "--aws-china-price-list-url",
        &aws.url,
    ];
    let server = Server::watching(&rig, &flags).await;
    let credentials = json!({"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret"});
    let body = json!({
        "name": "a",
        "cloud": "aws",
        "regions": ["us-east-1"],
        "credentials": credentials,
    });
    server.post("/cloud-accounts", body).await.json(201);

    server
        .await_node("spot", |node| {
            node["price_per_hour"] == "0.0423" && node["price_basis"] == "list"
        })
        .await;
    let chinese_prices = server.await_count("/prices?region=cn-northwest-1", 1).await;
    let expected = json!({"rate": "0.5312", "currency": "CNY", "unit": "month"});
    assert_has(&chinese_prices[0], expected);

    let stored = server.list("/prices?region=us-east-1").await.len();
    server.run_jobs().await;
    assert!(stored > 100);
    assert_eq!(server.list("/prices?region=us-east-1").await.len(), stored);
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn the_focus_sample_imports_with_its_totals() {
    let server = Server::start(&[]).await;
    let file = read("clouds/focus/focus-1.0-sample.csv");

    let reply = server.raw("POST", "/api/v1/bills/import", file).await;

    // Replies have ten decimals: 20.52022672899 and 14.97651418586.
    let bill = reply.json(201);
    assert_eq!(bill["rows"], 1_000);
    assert_eq!(bill["invoiced_cost"][0]["amount"], "20.520226729");
    assert_eq!(bill["amortised_cost"][0]["amount"], "14.9765141859");
}

/// Imports a cloud's table for a list, and asserts that the list's export has as many lines.
async fn assert_imports_whole(server: &Server, cloud: &str, list: &str, route: &str) {
    let file = read(&format!("clouds/{cloud}/{list}.csv"));
    let reply = server
        .raw("POST", &format!("/api/v1/{route}"), file.clone())
        .await;
    assert!(reply.status < 300, "{}", reply.text);

    let export = server
        .page(&format!("/api/v1/{list}?cloud={cloud}&format=csv"))
        .await;
    assert_eq!(export.text.lines().count(), file.lines().count());
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn each_clouds_tables_import_whole() {
    let server = Server::start(&[]).await;
    for cloud in ["aws", "azure", "gcp"] {
        assert_imports_whole(&server, cloud, "prices", "prices/import").await;

        let route = format!("instance-types/import?cloud={cloud}");
        assert_imports_whole(&server, cloud, "instance-types", &route).await;
    }
}
