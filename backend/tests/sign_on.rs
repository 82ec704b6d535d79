//! Tests single sign-on with the claims that Entra ID and Google document. `browser.rs` has the
//! whole flow with a real provider.

use std::collections::HashMap;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tempfile::TempDir;
use url::Url;

use crate::support::{Client, Reply, Server, StandIn, assert_contains, make_token, program};
use crate::tls::zero_key;
use crate::tokens::role_of;

/// The public half of [`zero_key`].
const PUBLIC_KEY: &str = "O2onvM62pC1io6jQKm8Nc2UyFXcd4kOmOsBIoYtZ2ik";

fn flags(issuer: &str, roles: &str) -> Vec<String> {
    let flags = format!(
        "--public-url http://127.0.0.1 --oidc-issuer {issuer} --oidc-client-id ledger {roles}"
    );
    flags.split(' ').map(str::to_owned).collect()
}

/// A server, and the identity provider that it trusts.
struct Setup {
    provider: StandIn,
    server: Server,
}

impl Setup {
    /// Starts both, with these flags for mapping groups to roles.
    async fn start(roles: &str) -> Self {
        let provider = StandIn::start().await;
        let issuer = &provider.url;
        let configuration = json!({
            "issuer": issuer,
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "jwks_uri": format!("{issuer}/keys"),
        });
        provider.json("/.well-known/openid-configuration", configuration);
        let body = json!({
            "keys": [{"kty": "OKP", "crv": "Ed25519", "x": PUBLIC_KEY}],
        });
        provider.json("/keys", body);

        let flags = flags(issuer, roles);
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let server = Server::start(&flags).await;
        Self { provider, server }
    }

    /// Goes to the provider and back, where the user has these claims.
    async fn sign_on(&self, name: &str, mut claims: Value) -> Reply {
        let begun = self.server.stranger().page("/sign-in/oidc").await;
        let address = Url::parse(begun.headers["location"].to_str().unwrap()).unwrap();
        let asked: HashMap<_, _> = address.query_pairs().collect();

        claims["iss"] = json!(self.provider.url);
        claims["aud"] = json!("ledger");
        claims["sub"] = json!(name);
        claims["exp"] = json!(chrono::Utc::now().timestamp() + 600);
        claims["nonce"] = json!(asked["nonce"]);
        let key = EncodingKey::from_ed_der(&zero_key());
        let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key).unwrap();
        self.provider.json("/token", json!({"id_token": token}));

        let browser = self.server.stranger().with_session(&begun);
        let callback = format!("/sign-in/oidc/callback?code=a&state={}", asked["state"]);
        browser.page(&callback).await
    }

    /// Signs on a user who must be admitted, and returns that user's browser.
    async fn admitted(&self, name: &str, claims: Value) -> Client {
        let reply = self.sign_on(name, claims).await;
        assert_eq!(reply.status, 303, "{}", reply.text);

        self.server.stranger().with_session(&reply)
    }

    async fn assert_refused(&self, name: &str, claims: Value, words: &str) {
        let reply = self.sign_on(name, claims).await;
        assert_eq!(reply.status, 403, "{}", reply.text);
        assert_contains(&reply.text, words);
    }
}

#[tokio::test]
async fn groups_that_are_sent_lower_and_end_tokens_and_missing_ones_change_nothing() {
    let setup = Setup::start("--oidc-role ops=admin,dev=editor").await;
    let server = &setup.server;
    let browser = setup.admitted("mover", json!({"groups": ["ops"]})).await;
    let token = make_token(&browser, "script", "admin").await;

    let overage = json!({
        "_claim_names": {"groups": "src1"},
        "_claim_sources": {"src1": {}},
    });
    setup
        .assert_refused("mover", overage, "assigned to the application")
        .await;
    setup
        .assert_refused("mover", json!({}), "did not send the claim")
        .await;
    assert_eq!(server.list("/users").await[0]["role"], "admin");
    assert_eq!(role_of(server, &token).await.as_deref(), Some("admin"));

    setup.admitted("mover", json!({"groups": ["dev"]})).await;
    assert_eq!(role_of(server, &token).await.as_deref(), Some("editor"));

    setup
        .assert_refused("mover", json!({"groups": ["sales"]}), "in no group")
        .await;
    assert_eq!(role_of(server, &token).await, None);
    assert!(server.list("/users").await.is_empty());
}

#[tokio::test]
async fn a_default_role_must_say_whom_it_admits() {
    let home = TempDir::new().unwrap();
    let unlimited = flags("http://127.0.0.1", "--oidc-default-role viewer");
    let output = program(home.path()).args(unlimited).output().await.unwrap();
    assert_eq!(output.status.code(), Some(1));
    let message = String::from_utf8(output.stderr).unwrap();
    assert_contains(&message, "Add --oidc-default-role-for");

    let setup =
        Setup::start("--oidc-default-role viewer --oidc-default-role-for hd=example.com").await;
    setup
        .assert_refused("private", json!({}), "did not send the claim")
        .await;
    setup
        .assert_refused("outsider", json!({"hd": "example.org"}), "in no group")
        .await;

    let colleague = setup
        .admitted("colleague", json!({"hd": "example.com"}))
        .await;
    assert_eq!(colleague.get("/me").await["role"], "viewer");
    assert_eq!(setup.server.list("/users").await.len(), 1);

    let audit = setup.server.list("/audit").await;
    assert_eq!(audit[0]["subject"], "colleague, by single sign-on");
}
