//! Signing in, roles, tokens and the audit log.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::{
    support::{Client, Server, sources},
    tokens::make_token,
};

pub const PASSWORD: &str = "correct horse battery";

/// An empty variable is one that is not set.
pub const NO_ADMIN_TOKEN: &[(&str, &str)] = &[("NODELEDGER_ADMIN_TOKEN", "")];

pub async fn sign_in(server: &Server, name: &str, role: &str) -> Client {
    server
        .send(
            "POST",
            "/users",
            json!({"name": name, "password": PASSWORD, "role": role}),
        )
        .await
        .json(201);
    server.stranger().with_session(
        &server
            .stranger()
            .form("/sign-in", &[("name", name), ("password", PASSWORD)])
            .await,
    )
}

#[tokio::test]
async fn the_printed_link_creates_the_admin_once() {
    let mut server = Server::start_with(
        &["--public-url", "https://ledger.example.com"],
        NO_ADMIN_TOKEN,
    )
    .await;
    let earlier = server.setup_link().await;
    server.stop(Signal::SIGTERM).await;
    server.start_again().await;
    let link = server.setup_link().await;
    assert!(link.starts_with("https://ledger.example.com/setup?token="));
    let (stranger, token) = (server.stranger(), link.rsplit('=').next().unwrap());
    let set_up = async |token, password| {
        stranger
            .form(
                "/setup",
                &[("token", token), ("name", "ops"), ("password", password)],
            )
            .await
    };
    assert_eq!(set_up("guess", PASSWORD).await.status, 403);
    assert_eq!(
        set_up(earlier.rsplit('=').next().unwrap(), PASSWORD)
            .await
            .status,
        403
    );
    assert_eq!(set_up(token, "short").await.status, 422);

    let browser = server
        .stranger()
        .with_session(&set_up(token, PASSWORD).await);
    assert_eq!(browser.get("/me").await["role"], "admin");
    assert_eq!(
        browser.page("/").await.headers["location"],
        "/clusters/connect"
    );
    assert_eq!(set_up(token, PASSWORD).await.status, 403);
    let script = server
        .stranger()
        .with_token(&make_token(&browser, "script", "admin").await);
    script
        .send("DELETE", "/users/ops", Value::Null)
        .await
        .assert_problem(409, "only admin");
}

#[tokio::test]
async fn no_link_works_beside_an_admin_token_or_an_admin_group() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let plain = ["--database-url", &url];
    let sign_on = "--public-url http://127.0.0.1 --oidc-issuer http://127.0.0.1 --oidc-client-id a --oidc-role ops=admin";
    let with_group = Vec::from_iter(sign_on.split(' ').chain(plain));

    for (flags, variables) in [
        (plain.as_slice(), [].as_slice()),
        (&with_group, NO_ADMIN_TOKEN),
    ] {
        let mut without_admin = Server::start_with(&plain, NO_ADMIN_TOKEN).await;
        let link = without_admin
            .setup_link()
            .await
            .replace(&without_admin.base, "");
        assert_eq!(without_admin.stranger().page(&link).await.status, 200);

        let with_admin = Server::start_with(flags, variables).await;
        assert_eq!(with_admin.stranger().page(&link).await.status, 403);
        let links = sqlx::query("SELECT FROM setup_links");
        assert!(
            links
                .fetch_all(&mut PgConnection::connect(&url).await.unwrap())
                .await
                .unwrap()
                .is_empty()
        );
    }
}

/// axum cannot list a router's routes, so those of the pages are read from their source.
fn page_routes() -> Vec<(&'static str, String)> {
    let mut routes = Vec::new();
    for (_, source) in sources("http/pages") {
        for call in source
            .split(".route(")
            .skip(1)
            .filter_map(|rest| rest.split("\n}").next()?.trim_start().strip_prefix('"'))
        {
            let (path, handlers) = call.split_once('"').unwrap();
            let methods = [("GET", "get("), ("POST", "post(")]
                .into_iter()
                .filter(|(_, call)| handlers.contains(call));
            routes.extend(methods.map(|(method, _)| (method, path.to_owned())));
        }
    }
    assert!(routes.len() > 50, "found only {routes:?}");
    routes
}

#[tokio::test]
async fn every_route_needs_its_role() {
    let server = Server::start(&[]).await;
    let mut callers = vec![("stranger", server.stranger())];
    for role in ["viewer", "editor", "admin"] {
        let token = server
            .send("POST", "/tokens", json!({"name": role, "role": role}))
            .await
            .json(201);
        callers.push((
            role,
            server
                .stranger()
                .with_token(token["token"].as_str().unwrap()),
        ));
    }
    let table = include_str!("fixtures/roles.txt")
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    let table: Vec<_> = table.map(|row| (row[0], row[1], row[2])).collect();

    let document = server.page("/api/openapi.json").await.json(200);
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            assert!(
                table
                    .iter()
                    .any(|row| row.1.eq_ignore_ascii_case(method) && row.2 == path),
                "roles.txt lacks {method} {path}"
            );
        }
    }
    for (method, path) in page_routes() {
        // What these answer depends on a secret, a password or a session, and they have tests of their own.
        let is_apart =
            ["/setup", "/sign-in", "/sign-out", "/settings/account"].contains(&path.as_str());
        assert!(
            is_apart || table.iter().any(|row| (row.1, row.2) == (method, &path)),
            "roles.txt lacks {method} {path}"
        );
    }
    for (least, method, path) in table {
        let least = callers.iter().position(|(role, _)| *role == least).unwrap();
        for (rank, (role, caller)) in callers.iter().enumerate() {
            let reply = caller.raw(method, &path.replace("{id}", "none"), "").await;
            let refused = [401, 403].contains(&reply.status)
                || reply
                    .headers
                    .get("location")
                    .is_some_and(|to| to.as_bytes().starts_with(b"/sign-in"));
            assert_eq!(
                refused,
                rank < least,
                "{role}: {method} {path} gave {}",
                reply.status
            );
            assert!(
                reply.status < 500 && reply.status != 405,
                "{role}: {method} {path} gave {}",
                reply.status
            );
        }
    }
}

#[tokio::test]
async fn the_form_for_cost_labels_saves_them_or_keeps_what_was_typed() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "admin").await;
    let csrf = browser
        .page("/settings/cost-labels")
        .await
        .attributes("[name=csrf]", "value")
        .remove(0);
    let save = async |keys: &str| {
        browser
            .form("/settings/cost-labels", &[("keys", keys), ("csrf", &csrf)])
            .await
    };

    let too_many = "a b c d e f g h i j k";
    assert_eq!(
        save(too_many).await.attributes("[name=keys]", "value"),
        [too_many]
    );
    assert_eq!(save("team, tier").await.status, 303);
    assert_eq!(
        browser
            .page("/settings/cost-labels")
            .await
            .select("li code"),
        ["team", "tier"]
    );
}

#[tokio::test]
async fn a_cookie_writes_only_from_our_own_forms() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "admin").await;
    let csrf = browser
        .page("/settings/tokens")
        .await
        .attributes("[name=csrf]", "value")
        .remove(0);
    let fields = [("name", "<b>bold</b>"), ("role", "viewer"), ("csrf", &csrf)];

    assert_eq!(
        browser.form("/settings/tokens", &fields[..2]).await.status,
        403
    );
    assert_eq!(
        browser
            .clone()
            .with("origin", "http://elsewhere.example")
            .form("/settings/tokens", &fields)
            .await
            .status,
        403
    );
    browser
        .send("POST", "/tokens", json!({"name": "a", "role": "admin"}))
        .await
        .assert_problem(403, "API token");
    assert!(server.list("/tokens").await.is_empty());

    let page = browser.form("/settings/tokens", &fields).await;
    assert_eq!(page.select(".list b"), ["<b>bold</b>"]);
    let holder = server.stranger().with_token(&page.select("#secret")[0]);
    let id = server.list("/tokens").await[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(holder.get("/me").await["role"], "viewer");
    server
        .send("DELETE", &format!("/tokens/{id}"), Value::Null)
        .await
        .json(204);
    holder
        .page("/api/v1/me")
        .await
        .assert_problem(401, "revoked");

    browser.form("/sign-out", &[("csrf", &csrf)]).await;
    let log = server.list("/audit").await;
    assert_eq!(log[3]["subject"], "ops, with a password, from 127.0.0.1");
    let log: Vec<_> = log
        .iter()
        .map(|entry| {
            format!(
                "{} {}",
                entry["actor"].as_str().unwrap(),
                entry["action"].as_str().unwrap()
            )
        })
        .collect();
    assert_eq!(
        log,
        [
            "ops user.sign-out",
            "token:NODELEDGER_ADMIN_TOKEN token.revoke",
            "ops token.create",
            "ops user.sign-in",
            "token:NODELEDGER_ADMIN_TOKEN user.create"
        ]
    );
}

#[tokio::test]
async fn sign_in_is_throttled_stays_on_this_site_and_ends_with_a_new_password() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "viewer").await;
    let attempt = async |name, password, next| {
        server
            .stranger()
            .form(
                "/sign-in",
                &[("name", name), ("password", password), ("next", next)],
            )
            .await
    };
    for (next, place) in [
        ("/nodes?q=a", "/nodes?q=a"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
    ] {
        assert_eq!(
            attempt("OPS", PASSWORD, next).await.headers["location"],
            place
        );
    }
    let guesses =
        futures::future::join_all((0..15).map(|_| attempt("nobody", "a wrong guess", ""))).await;
    assert!(
        guesses
            .iter()
            .all(|reply| [401, 429].contains(&reply.status))
            && guesses.iter().any(|reply| reply.status == 429)
    );

    server
        .send(
            "PATCH",
            "/users/ops",
            json!({"password": "another long one"}),
        )
        .await
        .json(200);
    assert_eq!(
        browser.page("/nodes?q=a").await.headers["location"],
        "/sign-in?next=%2Fnodes%3Fq%3Da"
    );
}

#[tokio::test]
async fn behind_a_proxy_cookies_are_secure_and_clients_are_told_apart() {
    const VIEWER: &str = "a-viewer-token-for-tests-0123456789";
    let flags = [
        "--public-url",
        "https://ledger.example.com",
        "--trusted-proxy",
        "127.0.0.1",
    ];
    let server = Server::start_with(&flags, &[("NODELEDGER_VIEWER_TOKEN", VIEWER)]).await;
    assert_eq!(
        server.stranger().with_token(VIEWER).get("/me").await["role"],
        "viewer"
    );
    server
        .send(
            "POST",
            "/users",
            json!({"name": "ops", "password": PASSWORD, "role": "admin"}),
        )
        .await
        .json(201);
    let attempt = async |origin: &str, forwarded: String, password: &str| {
        let client = server
            .stranger()
            .with("origin", origin)
            .with("x-forwarded-for", &forwarded);
        client
            .form("/sign-in", &[("name", "ops"), ("password", password)])
            .await
    };
    let guesses = (0..15).map(|forged| {
        attempt(
            flags[1],
            format!("192.0.2.{forged}, 198.51.100.1"),
            "a wrong guess",
        )
    });
    assert!(
        futures::future::join_all(guesses)
            .await
            .iter()
            .any(|reply| reply.status == 429)
    );
    let signed_in = attempt(flags[1], "198.51.100.2".to_owned(), PASSWORD).await;
    assert!(
        signed_in.headers["set-cookie"]
            .to_str()
            .unwrap()
            .ends_with("; Secure")
    );
    assert_eq!(
        attempt(
            "https://elsewhere.example",
            "198.51.100.2".to_owned(),
            PASSWORD
        )
        .await
        .status,
        403
    );
}

/// Sends wrong passwords at once, each with another `X-Forwarded-For`, and counts those that were checked.
async fn guesses_checked(
    server: &Server,
    count: usize,
    forwarded_for: impl Fn(usize) -> String,
) -> usize {
    let browser = server.stranger();
    let guess = async |number| {
        let client = browser
            .clone()
            .with("x-forwarded-for", &forwarded_for(number));
        client
            .form(
                "/sign-in",
                &[("name", "ops"), ("password", "a wrong guess")],
            )
            .await
            .status
    };
    let statuses = futures::future::join_all((0..count).map(guess)).await;
    assert!(
        statuses.iter().all(|status| [401, 429].contains(status)),
        "{statuses:?}"
    );
    statuses.iter().filter(|status| **status == 401).count()
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_named_proxy() {
    let server = Server::start(&["--proxy-hops", "1", "--trusted-proxy", "192.0.2.0/24"]).await;
    let checked = guesses_checked(&server, 25, |number| format!("198.51.100.{number}")).await;
    assert!((10..15).contains(&checked), "{checked}");
}

#[tokio::test]
async fn guesses_from_many_addresses_are_limited_by_name_and_do_not_lock_the_user_out() {
    let server = Server::start(&["--trusted-proxy", "127.0.0.0/8"]).await;
    // Forwarding nothing, this browser has the proxy's own address.
    sign_in(&server, "ops", "viewer").await;

    let of_one_host = guesses_checked(&server, 20, |number| format!("2001:db8::{number}")).await;
    assert!((10..15).contains(&of_one_host), "{of_one_host}");
    let of_many = guesses_checked(&server, 60, |number| format!("198.51.100.{number}")).await;
    assert!((15..40).contains(&of_many), "{of_many}");

    let usual = server
        .stranger()
        .form("/sign-in", &[("name", "ops"), ("password", PASSWORD)])
        .await;
    assert_eq!(usual.status, 303);
}
