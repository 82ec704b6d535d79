//! A token holds no more than its owner does, and the pages for users and tokens.

use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    access::{PASSWORD, sign_in},
    support::{Client, Reply, Server, assert_has, output_of, program},
};

/// Sends a form as a signed-in browser does.
pub async fn submit(browser: &Client, path: &str, fields: &[(&str, &str)]) -> Reply {
    let csrf = browser
        .page("/settings/account")
        .await
        .attributes("[name=csrf]", "value")
        .remove(0);
    browser
        .form(path, &[fields, &[("csrf", &csrf)]].concat())
        .await
}

/// Makes a token on the page, and returns its secret.
pub async fn make_token(browser: &Client, name: &str, role: &str) -> String {
    submit(
        browser,
        "/settings/tokens",
        &[("name", name), ("role", role)],
    )
    .await
    .select("#secret")
    .remove(0)
}

/// `None` if the token is refused.
pub async fn role_of(server: &Server, secret: &str) -> Option<String> {
    let reply = server
        .stranger()
        .with_token(secret)
        .page("/api/v1/me")
        .await;
    if reply.status == 401 {
        return None;
    }
    reply.json(200)["role"].as_str().map(str::to_owned)
}

async fn user_page(server: &Server, name: &str) -> String {
    let users = server.list("/users").await;
    let user = users.iter().find(|user| user["name"] == name).unwrap();
    format!("/settings/users/{}", user["id"].as_str().unwrap())
}

#[tokio::test]
async fn tokens_are_lowered_and_revoked_with_their_owner_by_every_route() {
    let server = Server::start(&[]).await;
    let keeper = sign_in(&server, "keeper", "admin").await;
    let kept = make_token(&keeper, "kept", "admin").await;
    let run = async |args: &[&str]| output_of(program(server.home.path()).args(args)).await;

    for route in ["page", "api", "command"] {
        let leaver = sign_in(&server, route, "admin").await;
        let page = user_page(&server, route).await;
        let reader = make_token(&leaver, "reader", "viewer").await;
        let parent = make_token(&leaver, "parent", "admin").await;
        let script = server.stranger().with_token(&parent);
        let child = script
            .send("POST", "/tokens", json!({"name": "child", "role": "admin"}))
            .await
            .json(201);
        assert_has(
            &child,
            json!({"created_by": "token:parent", "owner": route}),
        );
        let child = child["token"].as_str().unwrap();

        match route {
            "page" => drop(
                submit(
                    &keeper,
                    &page,
                    &[("shown_role", "admin"), ("role", "editor")],
                )
                .await,
            ),
            "api" => drop(
                server
                    .send("PATCH", "/users/api", json!({"role": "editor"}))
                    .await,
            ),
            _ => drop(run(&["user", "set-role", route, "editor"]).await),
        }
        let promotion = json!({"role": "admin"});
        script
            .send("PATCH", &format!("/users/{route}"), promotion.clone())
            .await
            .assert_problem(403, "editor role");
        server
            .send("PATCH", &format!("/users/{route}"), promotion)
            .await
            .json(200);
        assert_eq!(
            role_of(&server, child).await.as_deref(),
            Some("editor"),
            "{route}"
        );
        assert_eq!(
            role_of(&server, &reader).await.as_deref(),
            Some("viewer"),
            "{route}"
        );

        match route {
            "page" => drop(submit(&keeper, &format!("{page}/remove"), &[]).await),
            "api" => drop(server.send("DELETE", "/users/api", Value::Null).await),
            _ => drop(run(&["user", "remove", route]).await),
        }
        for secret in [&reader, &parent, child] {
            assert_eq!(role_of(&server, secret).await, None, "{route}");
        }
    }
    assert_eq!(role_of(&server, &kept).await.as_deref(), Some("admin"));
    let log = server.list("/audit").await;
    assert!(
        log.iter()
            .any(|entry| entry["subject"] == "child, with its owner command"),
        "{log:?}"
    );
}

#[tokio::test]
async fn the_page_lists_a_users_tokens_before_removing_them_and_an_admin_can_take_one_over() {
    let server = Server::start(&[]).await;
    let keeper = sign_in(&server, "keeper", "admin").await;
    let leaver = sign_in(&server, "leaver", "admin").await;
    let grafana = make_token(&leaver, "grafana", "viewer").await;
    let laptop = make_token(&leaver, "laptop", "admin").await;
    let nightly = make_token(&leaver, "nightly", "editor").await;

    let removal = keeper
        .page("/settings/users")
        .await
        .attributes(".list form:not([method])", "action")
        .remove(0);
    let page = keeper.page(&removal).await;
    assert_eq!(page.select(".list b"), ["grafana", "laptop", "nightly"]);
    let take_over = page.attributes(".list form", "action").remove(0);
    let user = page.attributes("[name=leaving_user]", "value").remove(0);
    let taken = submit(&keeper, &take_over, &[("leaving_user", &user)]).await;
    assert_eq!(taken.headers["location"], removal);
    output_of(program(server.home.path()).args(["token", "take-over", "nightly"])).await;
    assert_eq!(
        keeper.page(&removal).await.select("main .danger"),
        ["Remove leaver and revoke 1 token"]
    );

    submit(&keeper, &removal, &[]).await;
    assert_eq!(role_of(&server, &grafana).await.as_deref(), Some("viewer"));
    assert_eq!(role_of(&server, &nightly).await.as_deref(), Some("editor"));
    assert_eq!(role_of(&server, &laptop).await, None);
    let tokens = server.list("/tokens").await;
    assert_has(
        &tokens[0],
        json!({"name": "grafana", "created_by": "leaver", "owner": "keeper"}),
    );
    assert_has(&tokens[1], json!({"name": "nightly", "owner": null}));

    let again = submit(&keeper, &removal, &[])
        .await
        .select("[role=alert]")
        .remove(0);
    assert!(
        again.contains("no such user") && !again.contains(&user),
        "{again}"
    );
}

#[tokio::test]
async fn a_request_that_began_before_a_demotion_makes_no_token_after_it() {
    let server = Server::start(&[]).await;
    sign_in(&server, "keeper", "admin").await;
    let secret = make_token(
        &sign_in(&server, "leaver", "admin").await,
        "script",
        "admin",
    )
    .await;
    let body = json!({"name": "late", "role": "admin"}).to_string();
    let head = format!(
        "POST /api/v1/tokens HTTP/1.1\r\nHost: ledger\r\nConnection: close\r\nExpect: 100-continue\r\n\
         Authorization: Bearer {secret}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let mut stream = TcpStream::connect(server.base.replace("http://", ""))
        .await
        .unwrap();
    stream.write_all(head.as_bytes()).await.unwrap();
    // The server asks for the body only once it has admitted the request.
    let mut go_ahead = [0; "HTTP/1.1 100".len()];
    stream.read_exact(&mut go_ahead).await.unwrap();
    assert_eq!(&go_ahead, b"HTTP/1.1 100");

    server
        .send("PATCH", "/users/leaver", json!({"role": "viewer"}))
        .await
        .json(200);
    stream.write_all(body.as_bytes()).await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    assert!(
        reply.contains(" 403 ") && reply.contains("has just lost"),
        "{reply}"
    );
}

#[tokio::test]
async fn the_forms_change_only_what_was_changed_and_keep_what_was_typed() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "admin").await;
    sign_in(&server, "second", "admin").await;
    let second = user_page(&server, "second").await;
    let shown = browser
        .page("/settings/users")
        .await
        .attributes("[name=shown_role]", "value")
        .remove(1);
    server
        .send("PATCH", "/users/second", json!({"role": "viewer"}))
        .await
        .json(200);
    let stale = [
        ("shown_role", shown.as_str()),
        ("role", &shown),
        ("password", "another long one"),
    ];
    assert_eq!(submit(&browser, &second, &stale).await.status, 303);
    assert_eq!(server.list("/users").await[1]["role"], "viewer");

    let short = [
        ("shown_role", "viewer"),
        ("role", "editor"),
        ("password", "short"),
    ];
    assert_eq!(
        submit(&browser, &second, &short)
            .await
            .select(".list [selected]"),
        ["Admin", "Editor"]
    );

    let taken = [
        ("name", "Second"),
        ("role", "editor"),
        ("password", PASSWORD),
    ];
    let page = submit(&browser, "/settings/users", &taken).await;
    assert_eq!(
        page.select("[role=alert]:not([hidden])"),
        ["There is already a user named \"Second\". Choose another name."]
    );
    assert_eq!(page.attributes(".form [name=name]", "value"), ["Second"]);
    assert_eq!(page.select(".form [selected]"), ["Editor"]);
    assert!(!page.text.contains(PASSWORD));

    make_token(&browser, "grafana", "viewer").await;
    let taken = [
        ("name", "grafana"),
        ("role", "editor"),
        ("expires_in_days", "30"),
    ];
    let page = submit(&browser, "/settings/tokens", &taken).await;
    assert_eq!(
        page.select("[role=alert]:not([hidden])"),
        ["There is already a token named \"grafana\". Choose another name."]
    );
    assert_eq!(page.attributes(".form [name=name]", "value"), ["grafana"]);
    assert_eq!(page.select(".form [selected]"), ["Editor", "In 30 days"]);

    let variable = json!({"name": "NODELEDGER_ADMIN_TOKEN", "role": "viewer"});
    server
        .send("POST", "/tokens", variable)
        .await
        .assert_problem(422, "reserved");
    let operator = json!({"name": "Command line", "role": "viewer", "password": PASSWORD});
    server
        .send("POST", "/users", operator)
        .await
        .assert_problem(422, "reserved");
}

#[tokio::test]
async fn an_upgrade_finds_the_owners_of_stored_tokens() {
    const BEFORE_OWNERS: i64 = 11;
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let mut database = PgConnection::connect(&url).await.unwrap();
    sqlx::migrate!()
        .run_to(BEFORE_OWNERS, &mut database)
        .await
        .unwrap();
    database
        .execute(include_str!("fixtures/tokens_without_owners.sql"))
        .await
        .unwrap();

    let server = Server::start(&["--database-url", &url]).await;
    let tokens = server.list("/tokens").await;
    for (name, role, owner) in [
        ("of-stayer", Some("admin"), Some("stayer")),
        ("of-demoted", Some("editor"), Some("demoted")),
        ("reader-of-demoted", Some("viewer"), Some("demoted")),
        ("grandchild-of-demoted", Some("editor"), Some("demoted")),
        ("of-removed", None, None),
        ("child-of-removed", None, None),
        ("of-first-namesake", None, None),
        ("of-second-namesake", Some("admin"), Some("namesake")),
        ("reused", Some("admin"), Some("stayer")),
        ("of-command-line", Some("admin"), None),
        ("of-variable", Some("admin"), None),
    ] {
        assert_eq!(role_of(&server, name).await.as_deref(), role, "{name}");
        let token = tokens.iter().find(|token| token["name"] == name).unwrap();
        assert_has(token, json!({"owner": owner, "suspended": role.is_none()}));
    }

    server
        .stranger()
        .with_token("of-removed")
        .page("/api/v1/me")
        .await
        .assert_problem(401, "take it over");
    server
        .send("POST", "/tokens/of-removed/take-over", Value::Null)
        .await
        .json(200);
    assert_eq!(
        role_of(&server, "of-removed").await.as_deref(),
        Some("admin")
    );
}
