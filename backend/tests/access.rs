//! Tests who may do what: setting up the first admin, signing in, the role of each route, and the
//! limits on guessing passwords.

use futures::future::join_all;
use nix::sys::signal::Signal;
use regex::Regex;
use serde_json::json;
use sqlx::{Connection, PgConnection};

use crate::support::{
    Client, NO_ADMIN_TOKEN, PASSWORD, Server, id_of, make_token, sign_in, sources,
};

#[tokio::test]
async fn the_printed_link_creates_the_admin_once() {
    let flags = ["--public-url", "https://ledger.example.com"];
    let mut server = Server::start_with(&flags, NO_ADMIN_TOKEN).await;
    let earlier_link = server.setup_link().await;

    server.stop(Signal::SIGTERM).await;
    server.start_again().await;
    let link = server.setup_link().await;
    assert!(link.starts_with("https://ledger.example.com/setup?token="));

    let stranger = server.stranger();
    let token = link.rsplit('=').next().unwrap();
    let earlier_token = earlier_link.rsplit('=').next().unwrap();
    let set_up = async |token, password| {
        let fields = [("token", token), ("name", "ops"), ("password", password)];
        stranger.form("/setup", &fields).await
    };

    assert_eq!(set_up("guess", PASSWORD).await.status, 403);
    assert_eq!(set_up(earlier_token, PASSWORD).await.status, 403);
    assert_eq!(set_up(token, "short").await.status, 422);

    let signed_in = set_up(token, PASSWORD).await;
    let browser = server.stranger().with_session(&signed_in);
    assert_eq!(browser.get("/me").await["role"], "admin");

    let reply = browser.page("/").await;
    assert_eq!(reply.headers["location"], "/clusters/connect");
    assert_eq!(set_up(token, PASSWORD).await.status, 403);

    let api_token = make_token(&browser, "script", "admin").await;
    let script = server.stranger().with_token(&api_token);
    script
        .delete("/users/ops")
        .await
        .assert_problem(409, "only admin");
}

#[tokio::test]
async fn no_link_works_beside_an_admin_token_or_an_admin_group() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let plain = ["--database-url", &url];
    let sign_on = "--public-url http://127.0.0.1 --oidc-issuer http://127.0.0.1 \
                   --oidc-client-id a --oidc-role ops=admin";
    let with_group: Vec<_> = sign_on.split(' ').chain(plain).collect();

    for (flags, variables) in [
        (plain.as_slice(), [].as_slice()),
        (&with_group, NO_ADMIN_TOKEN),
    ] {
        let mut without_admin = Server::start_with(&plain, NO_ADMIN_TOKEN).await;
        let full_link = without_admin.setup_link().await;
        let link = full_link.replace(&without_admin.base, "");
        assert_eq!(without_admin.stranger().page(&link).await.status, 200);

        let with_admin = Server::start_with(flags, variables).await;
        assert_eq!(with_admin.stranger().page(&link).await.status, 403);

        let mut database = PgConnection::connect(&url).await.unwrap();
        let links = sqlx::query("SELECT FROM setup_links")
            .fetch_all(&mut database)
            .await
            .unwrap();
        assert!(links.is_empty());
    }
}

#[derive(Debug)]
struct Route {
    method: &'static str,
    path: String,
}

/// A line of `fixtures/roles.txt`.
struct RoleRule {
    /// The lowest role that may call the route.
    least_role: &'static str,
    method: &'static str,
    path: &'static str,
}

struct Caller {
    role: &'static str,
    client: Client,
}

/// Replaces each constant that holds a path, such as `PATH`, with that path.
fn with_paths_spelled_out(source: &str) -> String {
    let constant = Regex::new(r#"const (\w+): &str = ("/[^"]*");"#).unwrap();
    let mut spelled_out = source.to_owned();
    for found in constant.captures_iter(source) {
        let (_, [name, path]) = found.extract();
        spelled_out = spelled_out.replace(&format!("{name},"), &format!("{path},"));
    }
    spelled_out
}

/// Reads the routes of the pages from their source, because axum cannot list a router's routes.
fn page_routes() -> Vec<Route> {
    let mut routes = Vec::new();
    for (_, source) in sources("http") {
        let source = with_paths_spelled_out(&source);
        for after_call in source.split(".route(").skip(1) {
            let arguments = after_call.split("\n}").next().unwrap();
            let Some(from_path) = arguments.trim_start().strip_prefix('"') else {
                continue;
            };

            let (path, handlers) = from_path.split_once('"').unwrap();
            for (method, call) in [("GET", "get("), ("POST", "post(")] {
                if handlers.contains(call) {
                    let path = path.to_owned();
                    routes.push(Route { method, path });
                }
            }
        }
    }

    assert!(routes.len() > 50, "found only {routes:?}");
    routes
}

fn role_rules() -> Vec<RoleRule> {
    let mut rules = Vec::new();
    for line in include_str!("fixtures/roles.txt").lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        rules.push(RoleRule {
            least_role: words[0],
            method: words[1],
            path: words[2],
        });
    }
    rules
}

/// Makes a caller of each role, from the lowest to the highest.
async fn callers_by_rank(server: &Server) -> Vec<Caller> {
    let mut callers = vec![Caller {
        role: "stranger",
        client: server.stranger(),
    }];
    for role in ["viewer", "editor", "admin"] {
        let body = json!({"name": role, "role": role});
        let created = server.post("/tokens", body).await.json(201);
        let token = created["token"].as_str().unwrap();
        let client = server.stranger().with_token(token);
        callers.push(Caller { role, client });
    }
    callers
}

async fn assert_every_route_has_a_rule(server: &Server, rules: &[RoleRule]) {
    let document = server.page("/api/openapi.json").await.json(200);
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            let has_rule = rules
                .iter()
                .any(|rule| rule.method.eq_ignore_ascii_case(method) && rule.path == path);
            assert!(has_rule, "roles.txt lacks {method} {path}");
        }
    }

    // What these answer depends on a secret, a password or a session, and they have tests of their
    // own.
    let tested_apart = ["/setup", "/sign-in", "/sign-out", "/settings/account"];
    for Route { method, path } in page_routes() {
        // Static files are open to everyone.
        if tested_apart.contains(&path.as_str()) || path.starts_with("/static/") {
            continue;
        }
        let has_rule = rules
            .iter()
            .any(|rule| rule.method == method && rule.path == path);
        assert!(has_rule, "roles.txt lacks {method} {path}");
    }
}

#[tokio::test]
async fn every_route_needs_its_role() {
    let server = Server::start(&[]).await;
    let callers = callers_by_rank(&server).await;
    let rules = role_rules();
    assert_every_route_has_a_rule(&server, &rules).await;

    for rule in rules {
        let least_rank = callers
            .iter()
            .position(|caller| caller.role == rule.least_role)
            .unwrap();
        let path = rule.path.replace("{id}", "none");

        for (rank, caller) in callers.iter().enumerate() {
            let reply = caller.client.raw(rule.method, &path, "").await;

            let status = reply.status;
            let location = reply.headers.get("location");
            let leads_to_sign_in =
                location.is_some_and(|to| to.as_bytes().starts_with(b"/sign-in"));
            let is_refused = [401, 403].contains(&status) || leads_to_sign_in;
            let case = format!("{}: {} {path} gave {status}", caller.role, rule.method);
            assert_eq!(is_refused, rank < least_rank, "{case}");
            assert!(status < 500, "{case}");
            assert_ne!(status, 405, "{case}");
        }
    }
}

#[tokio::test]
async fn a_cookie_writes_only_from_our_own_forms() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "admin").await;
    let csrf = browser.csrf_token("/settings/tokens").await;
    let fields = [("name", "<b>bold</b>"), ("role", "viewer"), ("csrf", &csrf)];

    let without_csrf = &fields[..2];
    let reply = browser.form("/settings/tokens", without_csrf).await;
    assert_eq!(reply.status, 403);

    let other_site = browser.clone().with("origin", "http://elsewhere.example");
    let reply = other_site.form("/settings/tokens", &fields).await;
    assert_eq!(reply.status, 403);

    browser
        .post("/tokens", json!({"name": "a", "role": "admin"}))
        .await
        .assert_problem(403, "API token");
    assert!(server.list("/tokens").await.is_empty());

    let page = browser.form("/settings/tokens", &fields).await;
    assert_eq!(page.select(".list b"), ["<b>bold</b>"]);

    let holder = server.stranger().with_token(&page.select("#secret")[0]);
    let tokens = server.list("/tokens").await;
    let id = id_of(&tokens[0]);
    assert_eq!(holder.get("/me").await["role"], "viewer");

    server.delete(&format!("/tokens/{id}")).await.json(204);
    holder
        .page("/api/v1/me")
        .await
        .assert_problem(401, "revoked");

    browser.form("/sign-out", &[("csrf", &csrf)]).await;
    let log = server.list("/audit").await;
    assert_eq!(log[3]["subject"], "ops, with a password, from 127.0.0.1");

    let mut actions = Vec::new();
    for entry in &log {
        let actor = entry["actor"].as_str().unwrap();
        let action = entry["action"].as_str().unwrap();
        actions.push(format!("{actor} {action}"));
    }
    assert_eq!(
        actions,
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
        let fields = [("name", name), ("password", password), ("next", next)];
        server.stranger().form("/sign-in", &fields).await
    };

    for (next, location) in [
        ("/nodes?q=a", "/nodes?q=a"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
    ] {
        let reply = attempt("OPS", PASSWORD, next).await;
        assert_eq!(reply.headers["location"], location);
    }

    let guesses = join_all((0..15).map(|_| attempt("nobody", "a wrong guess", ""))).await;
    for reply in &guesses {
        assert!([401, 429].contains(&reply.status));
    }
    assert!(guesses.iter().any(|reply| reply.status == 429));

    server
        .patch("/users/ops", json!({"password": "another long one"}))
        .await
        .json(200);
    let reply = browser.page("/nodes?q=a").await;
    assert_eq!(reply.headers["location"], "/sign-in?next=%2Fnodes%3Fq%3Da");
}

#[tokio::test]
async fn behind_a_proxy_cookies_are_secure_and_clients_are_told_apart() {
    const VIEWER: &str = "a-viewer-token-for-tests-0123456789";
    const PUBLIC_URL: &str = "https://ledger.example.com";
    let flags = ["--public-url", PUBLIC_URL, "--trusted-proxy", "127.0.0.1"];
    let server = Server::start_with(&flags, &[("NODELEDGER_VIEWER_TOKEN", VIEWER)]).await;

    let me = server.stranger().with_token(VIEWER).get("/me").await;
    assert_eq!(me["role"], "viewer");

    let body = json!({"name": "ops", "password": PASSWORD, "role": "admin"});
    server.post("/users", body).await.json(201);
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
        let forwarded = format!("192.0.2.{forged}, 198.51.100.1");
        attempt(PUBLIC_URL, forwarded, "a wrong guess")
    });
    let replies = join_all(guesses).await;
    assert!(replies.iter().any(|reply| reply.status == 429));

    let other_client = "198.51.100.2";
    let signed_in = attempt(PUBLIC_URL, other_client.to_owned(), PASSWORD).await;
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("; Secure"));

    let other_site = "https://elsewhere.example";
    let reply = attempt(other_site, other_client.to_owned(), PASSWORD).await;
    assert_eq!(reply.status, 403);
}

/// Sends wrong passwords at once, each with another `X-Forwarded-For`, and counts those that were
/// checked.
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
        let fields = [("name", "ops"), ("password", "a wrong guess")];
        client.form("/sign-in", &fields).await.status
    };

    let statuses = join_all((0..count).map(guess)).await;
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
    // They count as one client, who has 10 tries and gains a few more while the test runs.
    assert!((10..15).contains(&checked), "{checked}");
}

#[tokio::test]
async fn guesses_from_many_addresses_are_limited_by_name_and_do_not_lock_the_user_out() {
    let server = Server::start(&["--trusted-proxy", "127.0.0.0/8"]).await;

    // Forwarding nothing, this browser has the proxy's own address.
    sign_in(&server, "ops", "viewer").await;

    // The addresses of one IPv6 network count as one client, who has 10 tries for a name.
    let from_one_host = guesses_checked(&server, 20, |number| format!("2001:db8::{number}")).await;
    assert!((10..15).contains(&from_one_host), "{from_one_host}");

    // All clients together have 30 tries for a name, of which about 20 are left by now.
    let from_many = guesses_checked(&server, 60, |number| format!("198.51.100.{number}")).await;
    assert!((15..40).contains(&from_many), "{from_many}");

    let usual = server
        .stranger()
        .form("/sign-in", &[("name", "ops"), ("password", PASSWORD)])
        .await;
    assert_eq!(usual.status, 303);
}
