//! Pages and replies show the state of a real cluster as it is known.

use serde_json::{Value, json};

use super::assert_shows;
use crate::support::{
    M5_LARGE, Rig, Server, assert_has,
    objects::{claim, node, now},
    until,
};

fn in_pool(name: &str, pool: &str) -> Value {
    node(
        name,
        json!({"karpenter.sh/nodepool": pool, "karpenter.sh/capacity-type": "spot"}),
    )
}

fn node_pool(name: &str) -> Value {
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": {}})
}

async fn page_of_pool(server: &Server, name: &str) -> String {
    format!(
        "/pools/{}",
        server.get(&format!("/pools/{name}")).await["id"]
            .as_str()
            .unwrap()
    )
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn counts_and_states_agree_with_kubectl_until_the_cluster_is_lost_and_archived() {
    let rig = Rig::start().await;
    rig.install("NodePool", "v1").await;
    rig.install("NodeClaim", "v1").await;
    rig.create(&node_pool("web")).await;
    let old_pool = rig.create(&node_pool("old")).await;
    rig.create(&in_pool("web-1", "web")).await;
    rig.create(&in_pool("web-2", "web")).await;
    let mut waiting = claim("v1", "web-claim", "none", &[]);
    waiting["status"] = json!({});
    rig.create(&waiting).await;
    let server = Server::watching(&rig, &[]).await;
    server
        .import_prices(&M5_LARGE.replace("on-demand", "spot"))
        .await;
    let web = page_of_pool(&server, "web").await;

    assert_has(
        &server.get("/overview").await,
        json!({"live_nodes": 2, "launching_nodes": 1, "spot_nodes": 2}),
    );
    for path in ["/", "/clusters", "/pools", &web] {
        assert_shows(&server.page(path).await, "main", "2, and 1 launching");
    }
    assert_shows(&server.page(&web).await, ".stats", "Spot share 100%");

    rig.kubectl(&["cordon", "web-2"]);
    assert_eq!(
        server
            .await_node("web-2", |node| node["cordoned"] == true)
            .await["ready"],
        true
    );
    assert_shows(
        &server.page("/nodes?q=web-2").await,
        "[data-label=State]",
        "Ready, cordoned",
    );
    assert_shows(
        &server.page("/nodes?q=web-claim").await,
        "[data-label=State]",
        "Launching",
    );
    rig.kubectl(&["uncordon", "web-2"]);
    server
        .await_node("web-2", |node| node["cordoned"] == false)
        .await;

    rig.delete(&old_pool).await;
    until(
        async || server.get("/pools/old").await,
        |pool| pool["deleted"] == true,
    )
    .await;
    assert_eq!(
        server.page("/pools").await.select("tbody th"),
        ["old Deleted", "web"]
    );
    assert_shows(
        &server.page(&page_of_pool(&server, "old").await).await,
        "header",
        "Deleted from rig",
    );

    rig.down();
    let last_seen_at = server.await_status("unreachable").await["watched_until"].clone();
    let unseen = json!({"last_seen_at": last_seen_at, "archived": false});
    assert_has(
        &server.get("/pools/web").await,
        json!({"live_nodes": 2, "usage": null, "unseen": unseen}),
    );
    let receipt = server.await_node("web-1", |_| true).await;
    assert_eq!(receipt["unseen"], unseen);
    let node_page = format!("/nodes/{}", receipt["id"].as_str().unwrap());
    for path in [
        "/",
        "/clusters",
        "/nodes",
        "/pools",
        "/pods",
        "/costs",
        "/advisories",
        "/search?q=web",
        &web,
        &node_page,
    ] {
        assert_shows(&server.page(path).await, "main", "Not seen since");
    }
    for path in ["/", &web] {
        assert_shows(&server.page(path).await, ".stats", "Live nodes Unknown");
    }
    assert!(
        !server
            .page("/nodes")
            .await
            .select("[data-label=State]")
            .concat()
            .contains("Ready")
    );

    let in_the_gap = now();
    for tab in ["", "/events", "/failures", "/launches"] {
        let page = server
            .page(&format!("/history{tab}?from={in_the_gap}"))
            .await;
        assert_shows(&page, "#gaps", "rig was not watched from");
    }
    let failures = server
        .page(&format!("/history/failures?from={in_the_gap}"))
        .await;
    assert_shows(&failures, ".empty", "This range was not watched");

    server
        .send("PATCH", "/clusters/rig", json!({"archived": true}))
        .await
        .json(200);
    assert_shows(
        &server.page("/search?q=web").await,
        "[data-label=State]",
        "Not seen since",
    );
    let pool = server.page(&web).await;
    assert_shows(&pool, ".unseen", "rig (archived): Not seen since");
    assert_shows(&pool, ".stats", "2 when last seen");
    assert_shows(&pool, "tbody th", "web-1");
}
