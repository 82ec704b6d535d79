//! Tests the price of every machine type in a published table of Google's prices.
//!
//! No recording of the whole billing catalog is public. `google-rates.csv` has the catalog's
//! descriptions, with rates that were solved from the table: 137 rates must explain 1,017 prices.
//! Where all types of a family have the same proportions, the table does not tell how the price is
//! split between cores and memory, and the split is arbitrary.

use std::collections::{BTreeSet, HashMap};

use futures::StreamExt;
use rust_decimal::{Decimal, dec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::data::{Row, rows};
use crate::support::{Rig, Server, StandIn, assert_contains, project, until};

/// A row of `google-rates.csv`.
#[derive(Deserialize)]
struct Rate {
    region: String,
    usage_type: String,
    description: String,
    unit: String,
    rate: String,
}

/// Serves the rates as Google's billing catalog, in two pages.
fn serve_catalog(google: &StandIn) {
    let path = project("backend/tests/fixtures/google-rates.csv");
    let mut reader = csv::Reader::from_path(path).unwrap();

    let mut skus = Vec::new();
    for rate in reader.deserialize() {
        let rate: Rate = rate.unwrap();
        let (units, nanos) = rate.rate.split_once('.').unwrap();
        let price =
            json!({"currencyCode": "USD", "units": units, "nanos": nanos.parse::<i32>().unwrap()});
        let expression = json!({
            "usageUnit": rate.unit,
            "tieredRates": [{"startUsageAmount": 0, "unitPrice": price}],
        });
        skus.push(json!({
            "description": rate.description,
            "category": {"usageType": rate.usage_type},
            "serviceRegions": [rate.region],
            "pricingInfo": [{
                "effectiveTime": "2026-07-30T07:00:00Z",
                "pricingExpression": expression,
            }],
        }));
    }

    let body = json!({"skus": skus[..100], "nextPageToken": "more"});
    google.json("/v1/services/6F81-5844-456A/skus", body);
    let body = json!({"skus": skus[100..], "nextPageToken": ""});
    google.json("/v1/services/6F81-5844-456A/skus?pageToken=more", body);
}

fn node_name(price: &Row) -> String {
    format!("{}-{}", price["capacity_type"], price["instance_type"])
}

fn node(price: &Row) -> Value {
    let labels = json!({
        "node.kubernetes.io/instance-type": price["instance_type"],
        "kubernetes.io/os": "linux",
        "cloud.google.com/gke-nodepool": "all",
        "cloud.google.com/gke-spot": (price["capacity_type"] == "spot").to_string(),
    });
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node_name(price), "labels": labels},
        "spec": {"providerID": format!("gce://project/{}-a/{}", price["region"], node_name(price))},
    })
}

/// Returns the Compute API's name for a GPU of the table, without `nvidia-`.
fn gpu_model(table_name: &str) -> &str {
    match table_name {
        "a100" => "tesla-a100",
        "h100-80gb-mega" => "h100-mega-80gb",
        "rtx6000" => "rtx-pro-6000",
        model => model,
    }
}

/// Writes what the Compute API says of each type, as a file. It gives whole GPUs.
fn facts(types: &[Row]) -> String {
    let mut file = "instance_type,vcpus,memory_mib,gpus,gpu_model,local_ssd_gib\n".to_owned();
    for row in types {
        let mut gpus = "0,".to_owned();
        let mut ssd_gib = "0";
        for entry in row["billed_extras"].split_whitespace() {
            match entry.split_once('=') {
                Some(("local-ssd", amount)) => ssd_gib = amount,
                Some((gpu, amount)) => {
                    let count = amount.parse::<Decimal>().unwrap().ceil();
                    gpus = format!("{count},nvidia-{}", gpu_model(gpu));
                }
                None => {}
            }
        }

        file += &format!(
            "{},{},{},{gpus},{ssd_gib}\n",
            row["instance_type"], row["vcpus"], row["memory_mib"]
        );
    }

    file
}

/// Asserts that each node has the table's price or says why it has none, and returns the types that
/// have none.
fn unpriced_types(nodes: &[Value], table: &[Row]) -> BTreeSet<String> {
    let nodes: HashMap<_, _> = nodes
        .iter()
        .map(|node| (node["name"].as_str().unwrap(), node))
        .collect();

    let mut unpriced = BTreeSet::new();
    for row in table {
        let node = nodes[node_name(row).as_str()];
        let Some(price) = node["price_per_hour"].as_str() else {
            assert_contains(node["unpriced_reason"].as_str().unwrap(), "is not known");
            unpriced.insert(row["instance_type"].clone());
            continue;
        };

        let error =
            price.parse::<Decimal>().unwrap() - row["price_per_hour"].parse::<Decimal>().unwrap();
        assert!(
            error.abs() < dec!(0.000001),
            "{} costs {price}, and not {}",
            node_name(row),
            row["price_per_hour"]
        );
    }

    unpriced
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn every_google_type_has_its_published_price_or_says_why_it_has_none() {
    let types = rows("gcp/instance-types.csv");
    let mut table = rows("gcp/prices.csv");
    table.retain(|row| {
        matches!(
            (&*row["region"], &*row["capacity_type"]),
            ("us-central1", "on-demand") | ("europe-west4", "spot")
        )
    });
    let covered: BTreeSet<_> = table.iter().map(|row| &row["instance_type"]).collect();
    assert_eq!(types.len(), 523);
    assert_eq!(covered.len(), 523);

    let rig = Rig::start().await;
    let creations = futures::stream::iter(&table).map(async |row| rig.create(&node(row)).await);
    creations.buffer_unordered(16).count().await;

    let google = StandIn::start().await;
    serve_catalog(&google);
    let server = Server::watching(&rig, &["--gcp-billing-url", &google.url]).await;
    let account = json!({
        "name": "prices",
        "cloud": "gcp",
        "credentials": {"GOOGLE_API_KEY": "key"},
    });
    server.post("/cloud-accounts", account).await.json(201);

    let has_prices = |node: &Value| {
        let reason = node["unpriced_reason"].as_str().unwrap_or_default();
        !reason.starts_with("No ")
    };

    let by_name_alone = until(
        async || server.list("/nodes?limit=1000").await,
        |nodes| nodes.iter().all(has_prices),
    )
    .await;
    assert_eq!(
        unpriced_types(&by_name_alone, &table).len(),
        154,
        "their names do not tell their size or local SSDs"
    );

    let path = "/api/v1/instance-types/import?cloud=gcp";
    server.raw("POST", path, facts(&types)).await.json(200);
    server
        .await_count("/nodes?priced=false&limit=1000", 0)
        .await;
    let nodes = server.list("/nodes?limit=1000").await;
    assert_eq!(unpriced_types(&nodes, &table), BTreeSet::new());
}
