//! Makes users and API tokens, for the tests that need a caller other than the admin's token.

use serde_json::json;

use super::client::Client;
use super::reply::Reply;
use super::server::Server;

/// The password of every user that [`sign_in`] adds.
pub const PASSWORD: &str = "correct horse battery";

/// Adds a user, and returns the browser in which that user has signed in.
pub async fn sign_in(server: &Server, name: &str, role: &str) -> Client {
    let body = json!({"name": name, "password": PASSWORD, "role": role});
    server.post("/users", body).await.json(201);

    let fields = [("name", name), ("password", PASSWORD)];
    let signed_in = server.stranger().form("/sign-in", &fields).await;
    server.stranger().with_session(&signed_in)
}

/// Sends a form as a signed-in browser does, with its CSRF token.
pub async fn submit(browser: &Client, path: &str, fields: &[(&str, &str)]) -> Reply {
    let csrf = browser.csrf_token("/settings/account").await;
    let mut fields = fields.to_vec();
    fields.push(("csrf", &csrf));
    browser.form(path, &fields).await
}

/// Makes a token on the page of tokens, and returns its secret.
pub async fn make_token(browser: &Client, name: &str, role: &str) -> String {
    let fields = [("name", name), ("role", role)];
    let page = submit(browser, "/settings/tokens", &fields).await;
    page.select("#secret").remove(0)
}
