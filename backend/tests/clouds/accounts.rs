//! Tests that one bad cloud account is reported, and does the good ones no harm.

use serde_json::Value;

use super::digitalocean::account;
use super::models::digitalocean::DigitalOcean;
use super::models::served::Served;
use crate::support::{Server, until};

/// Serves two teams, whose tokens are `good` and `hanging`.
async fn start_cloud() -> Served<DigitalOcean> {
    let mut model = DigitalOcean::default();
    model.team("good");
    model.team("hanging").hangs = true;
    Served::start(model).await
}

fn named_account(name: &str, token: &str) -> Value {
    let mut account = account(token);
    account["name"] = name.into();
    account
}

#[tokio::test]
async fn an_account_that_hangs_holds_up_neither_another_nor_its_own_mending() {
    let ocean = start_cloud().await;
    let server = Server::start(&["--digitalocean-url", &ocean.url]).await;
    server
        .post("/cloud-accounts", named_account("a", "hanging"))
        .await
        .json(201);
    until(async || ocean.requests(), |requests| !requests.is_empty()).await;

    server.add_account("b", account("good")).await;
    let hanging = &server.inventory_jobs("a").await[0];
    assert_eq!(hanging["running"], true, "{hanging}");
    assert!(hanging["message"].is_null(), "{hanging}");

    server
        .put("/cloud-accounts/a", named_account("a", "good"))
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
    let ocean = start_cloud().await;
    let server = Server::start(&["--digitalocean-url", &ocean.url]).await;
    server.add_account("a", account("good")).await;

    server
        .put("/cloud-accounts/a", named_account("a", "wrong"))
        .await
        .json(200);
    assert!(server.inventory_jobs("a").await[0]["succeeded_at"].is_null());

    until(
        async || server.accounts_page().await,
        |page| page.contains("The credentials were not accepted"),
    )
    .await;
}
