//! Tests what a node or a cluster costs beside its machines: disks, and the cluster's fee.

use std::time::Duration;

use serde_json::{Value, json};

use super::setup::{import, machine};
use crate::support::{Rig, Server, StandIn, assert_has, until};

/// Returns the cost line of a node's only disk, once it has a rate.
async fn disk_line(server: &Server, node: &str) -> Value {
    let node = server
        .await_node(node, |node| {
            node["cost_lines"][1]["rate_per_hour"].is_string()
        })
        .await;
    node["cost_lines"][1].clone()
}

async fn await_fees(server: &Server, expected: Value) {
    let read = async || {
        let summary = server.get("/costs/summary?kind=fee").await;
        json!({"run_rate": summary["run_rate"], "unpriced_now": summary["unpriced_now"]})
    };
    until(read, |fees| *fees == expected).await;
}

fn in_dollars(amount: &str) -> Value {
    json!({
        "run_rate": [{"amount": amount, "currency": "USD"}],
        "unpriced_now": 0,
    })
}

/// A row of Azure's retail prices.
struct AzurePrice {
    product: &'static str,
    sku: &'static str,
    meter: &'static str,
    unit: &'static str,
    price: f64,
}

impl AzurePrice {
    fn to_json(&self) -> Value {
        json!({
            "armRegionName": "eastus",
            "armSkuName": "",
            "currencyCode": "USD",
            "type": "Consumption",
            "effectiveStartDate": "2024-01-01T00:00:00Z",
            "productName": self.product,
            "skuName": self.sku,
            "meterName": self.meter,
            "unitOfMeasure": self.unit,
            "retailPrice": self.price,
        })
    }
}

/// Starts a stand-in for Azure's retail prices, with those of disks and of AKS.
async fn start_azure() -> StandIn {
    let azure = StandIn::start().await;
    let disks = [
        AzurePrice {
            product: "Premium SSD Managed Disks",
            sku: "P10 LRS",
            meter: "P10 LRS Disk Mount",
            unit: "1/Month",
            price: 0.91,
        },
        AzurePrice {
            product: "Premium SSD Managed Disks",
            sku: "P10 LRS",
            meter: "P10 LRS Disk",
            unit: "1/Month",
            price: 19.71,
        },
        AzurePrice {
            product: "Premium SSD Managed Disks",
            sku: "P10 ZRS",
            meter: "P10 ZRS Disk",
            unit: "1/Month",
            price: 29.57,
        },
    ];
    let items: Vec<_> = disks.iter().map(AzurePrice::to_json).collect();
    azure.json("/api/retail/prices?Storage", json!({"Items": items}));

    let fees = [
        AzurePrice {
            product: "Azure Kubernetes Service",
            sku: "Standard",
            meter: "Standard Long Term Support",
            unit: "1 Hour",
            price: 0.6,
        },
        AzurePrice {
            product: "Azure Kubernetes Service",
            sku: "Standard",
            meter: "Standard Uptime SLA",
            unit: "1 Hour",
            price: 0.1,
        },
        AzurePrice {
            product: "Azure Kubernetes Service - Automatic",
            sku: "Automatic",
            meter: "Automatic Hosted Control Plane",
            unit: "1 Hour",
            price: 0.16,
        },
    ];
    let items: Vec<_> = fees.iter().map(AzurePrice::to_json).collect();
    azure.json("/api/retail/prices?Kubernetes", json!({"Items": items}));

    azure
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_aks_cluster_has_its_disks_and_its_fee() {
    let azure = start_azure().await;
    let rig = Rig::start().await;
    for profile in ["managed", "ephemeral"] {
        let labels = json!({
            "topology.kubernetes.io/region": "eastus",
            "kubernetes.azure.com/agentpool": "web",
            "kubernetes.azure.com/storageprofile": profile,
            "kubernetes.azure.com/storagetier": "Premium_LRS",
        });
        let storage = json!({"ephemeral-storage": "129886128Ki"});
        let provider_id = format!("azure:///subscriptions/s/{profile}");
        rig.create(&machine(profile, &provider_id, labels, storage))
            .await;
    }

    // Luna's node is the newest, and creation times have whole seconds.
    tokio::time::sleep(Duration::from_secs(1)).await;
    let labels =
        json!({"topology.kubernetes.io/region": "eastus", "node.elotl.co/created-by": "luna"});
    let luna = machine("luna", "azure:///subscriptions/s/luna", labels, json!({}));
    rig.create(&luna).await;

    let server = Server::watching(&rig, &["--azure-price-url", &azure.url]).await;
    server
        .await_node("luna", |node| node["provisioner"] == "luna")
        .await;
    let disk = disk_line(&server, "managed").await;
    let expected = json!({"rate_per_hour": "0.027", "price_basis": "estimated"});
    assert_has(&disk, expected);

    let receipt = server.receipt("ephemeral").await;
    assert_eq!(receipt["cost_lines"].as_array().unwrap().len(), 1);

    // Only an account knows the tier, so without one the fee is a line without a price.
    await_fees(&server, json!({"run_rate": [], "unpriced_now": 1})).await;

    let prices = server
        .await_count("/prices?instance_type=aks-standard", 1)
        .await;
    assert_eq!(prices[0]["rate"], "0.1");

    let prices = server.list("/prices?instance_type=aks-premium").await;
    assert_eq!(prices[0]["rate"], "0.6");

    let fee = "azure,*,aks,linux,on-demand,0.1,USD,2026-01-01,fee,";
    import(&server, "fee", &[fee]).await;
    await_fees(&server, in_dollars("0.1")).await;

    let licence = json!({
        "cluster": "rig",
        "per_cluster": "1.5",
        "fee_name": "Licence",
        "currency": "USD",
    });
    server.post("/prices/rules", licence).await.json(201);
    await_fees(&server, in_dollars("1.6")).await;
}

fn google_sku(description: &str, region: &str, unit: &str, nanos: i32) -> Value {
    let price = json!({"currencyCode": "USD", "units": "0", "nanos": nanos});
    json!({
        "description": description,
        "category": {"usageType": "OnDemand"},
        "serviceRegions": [region],
        "pricingInfo": [{
            "pricingExpression": {"usageUnit": unit, "tieredRates": [{"unitPrice": price}]},
        }],
    })
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_gke_cluster_has_its_disks_and_its_fee() {
    let google = StandIn::start().await;
    let disks = [
        google_sku(
            "Balanced PD Capacity",
            "us-central1",
            "GiBy.mo",
            100_000_000,
        ),
        google_sku(
            "Regional Balanced PD Capacity",
            "us-central1",
            "GiBy.mo",
            200_000_000,
        ),
        google_sku(
            "Balanced PD Capacity in Montreal",
            "northamerica-northeast1",
            "GiBy.mo",
            110_000_000,
        ),
    ];
    google.json("/v1/services/6F81-5844-456A/skus", json!({"skus": disks}));
    let fees = ["Zonal Kubernetes Clusters", "Regional Kubernetes Clusters"];
    let body = json!({"skus": fees.map(|fee| google_sku(fee, "global", "h", 100_000_000))});
    google.json("/v1/services/CCD8-9BF1-090E/skus", body);

    let rig = Rig::start().await;
    let labels = json!({
        "cloud.google.com/gke-nodepool": "web",
        "cloud.google.com/gke-spot": "true",
        "cloud.google.com/gke-boot-disk": "pd-balanced",
    });
    let storage = json!({"ephemeral-storage": "73Gi"});
    rig.create(&machine("a", "gce://lab/us-central1-a/a", labels, storage))
        .await;
    let server = Server::watching(&rig, &["--gcp-billing-url", &google.url]).await;

    // A test's API server cannot have GKE's version, so the stored one gets it.
    let as_gke = "UPDATE cluster_versions SET version = 'v1.99.0-gke.100'; \
                  UPDATE ledgers SET fees_stale = true";
    sqlx::raw_sql(as_gke)
        .execute(&mut server.database().await)
        .await
        .unwrap();
    let account = json!({
        "name": "prices",
        "cloud": "gcp",
        "credentials": {"GOOGLE_API_KEY": "key"},
    });
    server.post("/cloud-accounts", account).await.json(201);

    let disk = disk_line(&server, "a").await;
    let expected = json!({"rate_per_hour": "0.01", "price_basis": "estimated"});
    assert_has(&disk, expected);

    await_fees(&server, in_dollars("0.1")).await;
}
