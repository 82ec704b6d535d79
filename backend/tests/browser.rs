//! The pages in Chromium. The steps are in `frontend/tests`.

use serde_json::{Value, json};

use crate::{
    access::{NO_ADMIN_TOKEN, PASSWORD},
    support::{Rig, Server, browser_script, objects::node, output_of},
};

pub async fn play(script: &str, server: &mut Server, rig: Option<&Rig>) {
    let mut node = browser_script(script);
    // A server prints a set-up link only if it has no admin token.
    let added = server
        .send(
            "POST",
            "/users",
            json!({"name": "admin", "password": PASSWORD, "role": "admin"}),
        )
        .await;
    match added.status {
        401 => node.env("SETUP_LINK", server.setup_link().await),
        _ => node.env("BASE", &server.base),
    };
    output_of(node.envs(rig.map(|rig| ("RIG", rig.path())))).await;
}

#[tokio::test]
#[ignore = "needs control-plane, chromium"]
async fn a_new_user_connects_a_cluster_signs_in_filters_nodes_and_opens_one() {
    let rig = Rig::start().await;
    for name in ["web-1", "web-2", "db-1"] {
        rig.create(&node(name, json!({}))).await;
    }
    play(
        "first-visit.js",
        &mut Server::start_with(&[], NO_ADMIN_TOKEN).await,
        Some(&rig),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn the_forms_under_settings_do_what_they_say() {
    play("settings.js", &mut Server::start(&[]).await, None).await;
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn the_forms_for_advisories_and_templates_do_what_they_say() {
    play(
        "upkeep.js",
        &mut Server::start(&["demo", "--nodes", "25", "--days", "2"]).await,
        None,
    )
    .await;
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn single_sign_on_maps_groups_to_roles_behind_a_proxy() {
    let free = || std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let [issuer, public] =
        [free(), free()].map(|port| format!("http://{}", port.local_addr().unwrap()));
    let flags = format!(
        "--public-url {public} --oidc-issuer {issuer} --oidc-client-id ledger --oidc-role ops=admin,dev=viewer"
    );
    let server = Server::start_with(
        &Vec::from_iter(flags.split(' ')),
        &[("NODELEDGER_OIDC_CLIENT_SECRET", "a secret: 100%")],
    )
    .await;
    server
        .send(
            "POST",
            "/users",
            json!({"name": "taken", "password": "correct horse", "role": "admin"}),
        )
        .await
        .json(201);
    let mut node = browser_script("single-sign-on.js");
    output_of(node.envs([
        ("ISSUER", &issuer),
        ("PUBLIC_URL", &public),
        ("BASE", &server.base),
    ]))
    .await;
    let users = server
        .list("/users")
        .await
        .into_iter()
        .map(|user| json!([user["name"], user["role"], user["single_sign_on"]]));
    assert_eq!(
        Value::from_iter(users),
        json!([["taken", "admin", false], ["taken-2", "viewer", true]])
    );
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn every_page_of_the_demo_is_accessible_and_has_no_error() {
    play(
        "crawl.js",
        &mut Server::start(&["demo", "--nodes", "25", "--days", "6"]).await,
        None,
    )
    .await;
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn every_empty_page_is_accessible_and_has_no_error() {
    play("crawl.js", &mut Server::start(&[]).await, None).await;
}
