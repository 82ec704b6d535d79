//! Tests the labels that say that a node is spot: the well-known ones, and those that a team names.

use serde_json::json;

use crate::support::objects::node;
use crate::support::{M5_LARGE, Rig, Server, assert_has, id_of};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn well_known_labels_and_a_teams_own_give_the_spot_price_also_in_the_past() {
    let rig = Rig::start().await;
    let labels = json!({"spotinst.io/node-lifecycle": "spot"});
    rig.create(&node("ocean", labels)).await;
    rig.create(&node("steady", json!({"spotinst.io/node-lifecycle": "od"})))
        .await;
    let own = rig
        .create(&node("own", json!({"example.com/pricing": "cheap"})))
        .await;
    let server = Server::watching(&rig, &[]).await;
    let spot_price = "aws,us-east-1,m5.large,linux,spot,0.04,USD,2020-01-01";
    server
        .import_prices(&format!("{M5_LARGE}\n{spot_price}"))
        .await;
    let priced = async |name: &str, price: &str| {
        server
            .await_node(name, |node| node["price_per_hour"] == price)
            .await
    };

    let receipt = priced("ocean", "0.04").await;
    let expected = json!({"capacity_type": "spot", "price_basis": "list"});
    assert_has(&receipt, expected);

    let receipt = priced("steady", "0.096").await;
    let expected = json!({"capacity_type": "on-demand", "price_basis": "list"});
    assert_has(&receipt, expected);

    let receipt = priced("own", "0.096").await;
    let expected = json!({"capacity_type": null, "price_basis": "assumed"});
    assert_has(&receipt, expected);

    // The label is named only after it has been taken off, and its node has ended.
    let changes = json!({"metadata": {"labels": {"example.com/pricing": null}}});
    rig.patch(&own, changes).await;
    rig.delete(&own).await;
    server.await_end("own").await;

    let new = json!({"key": "example.com/pricing", "value": "cheap", "capacity_type": "spot"});
    let label = server.post("/capacity-labels", new.clone()).await.json(201);
    let ended = server
        .await_node("own", |node| node["capacity_type"] == "spot")
        .await;
    assert_eq!(ended["price_per_hour"], "0.04");

    let page = server.page("/settings/spot-labels").await;
    assert_eq!(page.select("li code"), ["example.com/pricing=cheap"]);

    server
        .post("/capacity-labels", new)
        .await
        .assert_problem(409, "means spot already");

    let bad = json!({"key": "pricing=cheap", "value": "", "capacity_type": "spot"});
    server
        .post("/capacity-labels", bad)
        .await
        .assert_problem(422, "must be a label's key");

    let path = format!("/capacity-labels/{}", id_of(&label));
    server.delete(&path).await.json(204);
    server
        .await_node("own", |node| node["capacity_type"].is_null())
        .await;
}
