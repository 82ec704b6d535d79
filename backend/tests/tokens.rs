//! Tests that a token holds no more rights than its owner does, and the pages for users and tokens.

use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{
    PASSWORD, Server, assert_contains, assert_has, id_of, make_token, output_of, program, sign_in,
    submit,
};

/// Returns the role that a token has now, or `None` if the token is refused.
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
    format!("/settings/users/{}", id_of(user))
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
        let body = json!({"name": "child", "role": "admin"});
        let child = script.post("/tokens", body).await.json(201);
        let expected = json!({"created_by": "token:parent", "owner": route});
        assert_has(&child, expected);

        let child = child["token"].as_str().unwrap();

        match route {
            "page" => {
                let fields = [("shown_role", "admin"), ("role", "editor")];
                submit(&keeper, &page, &fields).await;
            }
            "api" => {
                server.patch("/users/api", json!({"role": "editor"})).await;
            }
            _ => {
                run(&["user", "set-role", route, "editor"]).await;
            }
        }

        let promotion = json!({"role": "admin"});
        script
            .patch(&format!("/users/{route}"), promotion.clone())
            .await
            .assert_problem(403, "editor role");

        server
            .patch(&format!("/users/{route}"), promotion)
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
            "page" => {
                submit(&keeper, &format!("{page}/remove"), &[]).await;
            }
            "api" => {
                server.delete("/users/api").await;
            }
            _ => {
                run(&["user", "remove", route]).await;
            }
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
    let page = keeper.page(&removal).await;
    assert_eq!(
        page.select("main .danger"),
        ["Remove leaver and revoke 1 token"]
    );

    submit(&keeper, &removal, &[]).await;
    assert_eq!(role_of(&server, &grafana).await.as_deref(), Some("viewer"));
    assert_eq!(role_of(&server, &nightly).await.as_deref(), Some("editor"));
    assert_eq!(role_of(&server, &laptop).await, None);

    let tokens = server.list("/tokens").await;
    let expected = json!({"name": "grafana", "created_by": "leaver", "owner": "keeper"});
    assert_has(&tokens[0], expected);
    assert_has(&tokens[1], json!({"name": "nightly", "owner": null}));

    let again = submit(&keeper, &removal, &[])
        .await
        .select("[role=alert]")
        .remove(0);
    assert_contains(&again, "no such user");
    assert!(!again.contains(&user), "{again}");
}

#[tokio::test]
async fn a_request_that_began_before_a_demotion_makes_no_token_after_it() {
    let server = Server::start(&[]).await;
    sign_in(&server, "keeper", "admin").await;
    let leaver = sign_in(&server, "leaver", "admin").await;
    let secret = make_token(&leaver, "script", "admin").await;

    let body = json!({"name": "late", "role": "admin"}).to_string();
    let head = format!(
        "POST /api/v1/tokens HTTP/1.1\r\nHost: ledger\r\nConnection: close\r\n\
         Expect: 100-continue\r\nAuthorization: Bearer {secret}\r\nContent-Length: {}\r\n\r\n",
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
        .patch("/users/leaver", json!({"role": "viewer"}))
        .await
        .json(200);
    stream.write_all(body.as_bytes()).await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    assert_contains(&reply, " 403 ");
    assert_contains(&reply, "has just lost");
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
        .patch("/users/second", json!({"role": "viewer"}))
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
    let page = submit(&browser, &second, &short).await;
    assert_eq!(page.select(".list [selected]"), ["Admin", "Editor"]);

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
        .post("/tokens", variable)
        .await
        .assert_problem(422, "reserved");

    let operator = json!({"name": "Command line", "role": "viewer", "password": PASSWORD});
    server
        .post("/users", operator)
        .await
        .assert_problem(422, "reserved");
}

/// What must become of a token in `fixtures/tokens_without_owners.sql`.
struct UpgradedToken {
    /// The token's name, which is also its secret.
    name: &'static str,
    /// The token's role, unless it is suspended.
    role: Option<&'static str>,
    owner: Option<&'static str>,
}

const UPGRADED_TOKENS: &[UpgradedToken] = &[
    UpgradedToken {
        name: "of-stayer",
        role: Some("admin"),
        owner: Some("stayer"),
    },
    UpgradedToken {
        name: "of-demoted",
        role: Some("editor"),
        owner: Some("demoted"),
    },
    UpgradedToken {
        name: "reader-of-demoted",
        role: Some("viewer"),
        owner: Some("demoted"),
    },
    UpgradedToken {
        name: "grandchild-of-demoted",
        role: Some("editor"),
        owner: Some("demoted"),
    },
    UpgradedToken {
        name: "of-removed",
        role: None,
        owner: None,
    },
    UpgradedToken {
        name: "child-of-removed",
        role: None,
        owner: None,
    },
    UpgradedToken {
        name: "of-first-namesake",
        role: None,
        owner: None,
    },
    UpgradedToken {
        name: "of-second-namesake",
        role: Some("admin"),
        owner: Some("namesake"),
    },
    UpgradedToken {
        name: "reused",
        role: Some("admin"),
        owner: Some("stayer"),
    },
    UpgradedToken {
        name: "of-command-line",
        role: Some("admin"),
        owner: None,
    },
    UpgradedToken {
        name: "of-variable",
        role: Some("admin"),
        owner: None,
    },
];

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
    for &UpgradedToken { name, role, owner } in UPGRADED_TOKENS {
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
        .post("/tokens/of-removed/take-over", Value::Null)
        .await
        .json(200);
    assert_eq!(
        role_of(&server, "of-removed").await.as_deref(),
        Some("admin")
    );
}
