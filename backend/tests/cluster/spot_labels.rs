//! Labels that say that a node is spot.

use serde_json::{Value, json};

use crate::support::{M5_LARGE, Rig, Server, assert_has, objects::node};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn well_known_labels_and_a_teams_own_give_the_spot_price_also_in_the_past() {
    let rig = Rig::start().await;
    rig.create(&node(
        "ocean",
        json!({"spotinst.io/node-lifecycle": "spot"}),
    ))
    .await;
    rig.create(&node("steady", json!({"spotinst.io/node-lifecycle": "od"})))
        .await;
    let own = rig
        .create(&node("own", json!({"example.com/pricing": "cheap"})))
        .await;
    let server = Server::watching(&rig, &[]).await;
    server
        .import_prices(&format!(
            "{M5_LARGE}\naws,us-east-1,m5.large,linux,spot,0.04,USD,2020-01-01"
        ))
        .await;
    let priced = async |name: &str, price: &str| {
        server
            .await_node(name, |node| node["price_per_hour"] == price)
            .await
    };

    assert_has(
        &priced("ocean", "0.04").await,
        json!({"capacity_type": "spot", "price_basis": "list"}),
    );
    assert_has(
        &priced("steady", "0.096").await,
        json!({"capacity_type": "on-demand", "price_basis": "list"}),
    );
    assert_has(
        &priced("own", "0.096").await,
        json!({"capacity_type": null, "price_basis": "assumed"}),
    );

    // The label is named only after it has been taken off, and its node has ended.
    rig.patch(
        &own,
        json!({"metadata": {"labels": {"example.com/pricing": null}}}),
    )
    .await;
    rig.delete(&own).await;
    server
        .await_node("own", |node| node["ended_at"].is_string())
        .await;
    let new = json!({"key": "example.com/pricing", "value": "cheap", "capacity_type": "spot"});
    let label = server
        .send("POST", "/capacity-labels", new.clone())
        .await
        .json(201);
    let ended = server
        .await_node("own", |node| node["capacity_type"] == "spot")
        .await;
    assert_eq!(ended["price_per_hour"], "0.04");
    assert_eq!(
        server.page("/settings/spot-labels").await.select("li code"),
        ["example.com/pricing=cheap"]
    );

    server
        .send("POST", "/capacity-labels", new)
        .await
        .assert_problem(409, "means spot already");
    let bad = json!({"key": "pricing=cheap", "value": "", "capacity_type": "spot"});
    server
        .send("POST", "/capacity-labels", bad)
        .await
        .assert_problem(422, "must be a label's key");

    let path = format!("/capacity-labels/{}", label["id"].as_str().unwrap());
    server.send("DELETE", &path, Value::Null).await.json(204);
    server
        .await_node("own", |node| node["capacity_type"].is_null())
        .await;
}
