//! Tests what is read from a DigitalOcean team: its droplets, pools and prices.

use serde_json::{Value, json};

use super::models::digitalocean::DigitalOcean;
use super::models::served::Served;
use super::setup::bare_node;
use super::times::minutes_ago;
use crate::support::{Rig, Server, assert_contains, assert_has};

pub fn account(token: &str) -> Value {
    json!({"cloud": "digitalocean", "credentials": {"DIGITALOCEAN_TOKEN": token}})
}

fn droplet(id: u32, name: &str, status: &str, region: &str) -> Value {
    json!({
        "id": id,
        "name": name,
        "status": status,
        "size_slug": "s-1vcpu-1gb",
        "created_at": minutes_ago(12),
        "region": {"slug": region},
        "networks": {"v4": [{"ip_address": format!("10.0.0.{id}"), "type": "private"}]},
    })
}

fn cluster(name: &str, region: &str, droplets: &[u32]) -> Value {
    let nodes: Value = droplets
        .iter()
        .map(|id| json!({"droplet_id": id.to_string(), "status": {"state": "running"}}))
        .collect();
    let pools = json!([
        {
            "id": format!("{region}-{name}-web"),
            "name": "web",
            "count": droplets.len(),
            "auto_scale": true,
            "min_nodes": 1,
            "max_nodes": 9,
            "nodes": nodes,
        },
        {
            "id": format!("{region}-{name}-idle"),
            "name": "idle",
            "count": 0,
            "auto_scale": false,
            "nodes": [],
        },
    ]);
    json!({"name": name, "region": region, "node_pools": pools})
}

/// DigitalOcean has regions, and no zones. The second team has a namesake of the cluster, which is
/// not watched.
fn model() -> DigitalOcean {
    let mut model = DigitalOcean::default();
    let team = model.team("one");
    team.droplets.push(droplet(1, "joined", "active", "ams3"));
    for (id, status) in (2..).zip(["new", "active", "off", "archive", "unheard-of"]) {
        team.droplets.push(droplet(id, status, status, "ams3"));
    }

    team.droplets.push(droplet(7, "abroad", "active", "nyc1"));
    let mut with_gpu = droplet(8, "by-name", "active", "ams3");
    with_gpu["size_slug"] = "gpu-h100x1-80gb".into();
    team.droplets.push(with_gpu);
    team.clusters = vec![
        cluster("abroad", "nyc1", &[7]),
        cluster("empty", "nyc1", &[]),
        cluster("rig", "ams3", &[1, 2, 3, 4, 5, 6]),
    ];

    let team = model.team("two");
    team.droplets.push(droplet(9, "namesake", "active", "nyc1"));
    team.clusters.push(cluster("rig", "nyc1", &[9]));
    team.denied.push("/v2/sizes");
    model
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn digitalocean_gives_pools_prices_and_droplets_in_every_state() {
    let (ocean, rig) = tokio::join!(Served::start(model()), Rig::start());
    rig.create(&bare_node("joined", "digitalocean://1")).await;
    rig.create(&bare_node("by-name", "")).await;
    let server = Server::watching(&rig, &["--digitalocean-url", &ocean.url]).await;

    // The account that cannot fetch prices sorts first.
    server.add_account("a-two", account("two")).await;
    server.add_account("b-one", account("one")).await;
    server.run_jobs().await;

    let names = server.node_names("state=all").await;
    assert_eq!(names, ["active", "by-name", "joined", "new", "off"]);

    server
        .await_node("joined", |node| node["price_per_hour"] == "0.00744")
        .await;
    server
        .await_node("by-name", |node| node["price_per_hour"] == "3.39")
        .await;
    let bounds = server.bounds().await;
    assert_eq!(bounds, json!([["idle", 0, 0], ["web", 1, 9]]));

    ocean.change(|ocean| {
        let team = ocean.team("one");
        team.droplets[2]["status"] = "archive".into();
        team.denied.push("/v2/kubernetes/clusters");
    });
    server.run_jobs().await;
    assert_eq!(server.node_names("state=ended").await, ["active"]);
    assert_has(&server.receipt("off").await, json!({"pool": "web"}));

    let bounds = server.bounds().await;
    assert_eq!(bounds, json!([["idle", 0, 0], ["web", 1, 9]]));

    let page = server.accounts_page().await;
    assert_contains(&page, "need the scope kubernetes:read");
}
