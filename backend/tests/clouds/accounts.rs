//! One bad account among good ones.

use serde_json::Value;

use super::{
    digitalocean::account,
    models::{Served, digitalocean::DigitalOcean},
};
use crate::support::{Server, until};

async fn start() -> (Served<DigitalOcean>, Server) {
    let mut model = DigitalOcean::default();
    model.team("good");
    model.team("hanging").hangs = true;
    let ocean = Served::start(model).await;
    let server = Server::start(&["--digitalocean-url", &ocean.url]).await;
    (ocean, server)
}

fn named(name: &str, token: &str) -> Value {
    let mut account = account(token);
    account["name"] = name.into();
    account
}

#[tokio::test]
async fn an_account_that_hangs_holds_up_neither_another_nor_its_own_mending() {
    let (ocean, server) = start().await;
    server
        .send("POST", "/cloud-accounts", named("a", "hanging"))
        .await
        .json(201);
    until(async || ocean.requests(), |requests| !requests.is_empty()).await;

    server.add_account("b", account("good")).await;
    let hanging = &server.inventory_jobs("a").await[0];
    assert!(
        hanging["running"] == true && hanging["message"].is_null(),
        "{hanging}"
    );

    server
        .send("PUT", "/cloud-accounts/a", named("a", "good"))
        .await
        .json(200);
    until(
        async || server.inventory_jobs("a").await,
        |jobs| jobs[0]["succeeded_at"].is_string(),
    )
    .await;
}

#[tokio::test]
async fn an_account_that_is_edited_to_a_wrong_token_stops_looking_well_at_once() {
    let (_ocean, server) = start().await;
    server.add_account("a", account("good")).await;

    server
        .send("PUT", "/cloud-accounts/a", named("a", "wrong"))
        .await
        .json(200);
    assert!(server.inventory_jobs("a").await[0]["succeeded_at"].is_null());
    until(
        async || server.accounts_page().await,
        |page| page.contains("The credentials were not accepted"),
    )
    .await;
}
