//! Tests the program as a process: starting, stopping, failing to start, and its administration
//! commands.

use std::path::Path;

use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

use crate::support::{M5_LARGE, Server, assert_contains, output_of, program};

#[tokio::test]
async fn data_survives_a_clean_stop_and_a_kill() {
    // With no data at all, as at a first start.
    let mut server = Server::start_in(TempDir::new().unwrap(), &[], &[]).await;
    server.import_prices(M5_LARGE).await;

    assert!(server.stop(Signal::SIGTERM).await.success());
    assert_eq!(
        server.postgres_pid(),
        None,
        "Postgres stops with nodeledger"
    );

    server.start_again().await;
    server
        .import_prices(&M5_LARGE.replace("m5.large", "m5.xlarge"))
        .await;
    server.stop(Signal::SIGKILL).await;
    server.start_again().await;
    assert_eq!(server.list("/prices").await.len(), 2);
}

/// A flag with which the program cannot start.
struct BadStart {
    flag: &'static str,
    value: String,
    /// Words that the message must have.
    cause: &'static str,
    exit_code: i32,
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause_and_the_remedy() {
    let running = Server::start(&[]).await;
    let home = TempDir::new().unwrap();
    let file = |name: &str, text: &str| {
        std::fs::write(home.path().join(name), text).unwrap();
        home.path().join(name).display().to_string()
    };

    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let cases = [
        BadStart {
            flag: "--listen",
            value: running.base.replace("http://", ""),
            cause: "already in use",
            exit_code: 1,
        },
        BadStart {
            flag: "--data-dir",
            value: running.home.path().join("data").display().to_string(),
            cause: "another nodeledger is using",
            exit_code: 1,
        },
        BadStart {
            flag: "--data-dir",
            value: file("plain", ""),
            cause: "cannot use the data folder",
            exit_code: 1,
        },
        BadStart {
            flag: "--database-url",
            value: format!("postgres://me:hunter2@{closed}/db"),
            cause: "Connection refused",
            exit_code: 1,
        },
        BadStart {
            flag: "--database-url",
            value: "mysql://me:hunter2@localhost".to_owned(),
            cause: "not of the form postgres://",
            exit_code: 1,
        },
        BadStart {
            flag: "--kubeconfig",
            value: file("broken", "kind: Config\nusers: [{user: {token: hunter2}}}]"),
            cause: "line 2",
            exit_code: 1,
        },
        BadStart {
            flag: "--kubeconfig",
            value: home.path().join("missing").display().to_string(),
            cause: "No such file",
            exit_code: 1,
        },
        BadStart {
            flag: "--context",
            value: "prod".to_owned(),
            cause: "no context \"prod\"",
            exit_code: 1,
        },
        BadStart {
            flag: "--listen",
            value: "8080".to_owned(),
            cause: "write an address and a port",
            exit_code: 2,
        },
    ];

    for case in cases {
        let flag = case.flag;
        let output = program(home.path())
            .args([flag, &case.value])
            .output()
            .await
            .unwrap();

        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(case.cause), "{flag}: {message}");
        assert!(message.contains("--"), "{flag}: {message}");
        assert!(!message.contains("hunter2"), "{flag}: {message}");
        assert_eq!(output.status.code(), Some(case.exit_code), "{flag}");
    }
}

#[tokio::test]
async fn the_demo_takes_no_outside_database() {
    let home = TempDir::new().unwrap();
    let output = program(home.path())
        .args(["demo", "--database-url", "postgres://localhost/db"])
        .output()
        .await
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
}

#[tokio::test]
async fn an_outside_database_is_migrated_and_its_outage_is_a_503() {
    let mut host = Server::start(&[]).await;
    let server = Server::start(&["--database-url", &host.lend_database().await]).await;
    server.import_prices(M5_LARGE).await;

    let kubeconfig = "{contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a}]}";
    server
        .post("/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .assert_problem(409, "NODELEDGER_SECRET_KEY");

    host.stop(Signal::SIGTERM).await;
    let read = server.page("/api/v1/prices").await;
    assert_eq!(read.json(503)["code"], "database-down");
    let write = server
        .post("/tokens", json!({"name": "a", "role": "viewer"}))
        .await;
    assert_eq!(write.json(503)["code"], "database-down");
    assert_eq!(server.page("/readyz").await.status, 503);
    assert_eq!(server.page("/healthz").await.status, 200);

    host.start_again().await;
    assert_eq!(server.list("/prices").await.len(), 1);
}

struct Outcome {
    exit_code: i32,
    printed: String,
}

/// Runs a command of the program with this text as its standard input.
async fn run(home: &Path, args: &[&str], input: &str) -> Outcome {
    std::fs::write(home.join("input"), input).unwrap();
    let output = program(home)
        .args(args)
        .stdin(std::fs::File::open(home.join("input")).unwrap())
        .output()
        .await
        .unwrap();
    Outcome {
        exit_code: output.status.code().unwrap(),
        printed: String::from_utf8(output.stdout).unwrap(),
    }
}

#[tokio::test]
async fn administration_works_with_the_server_running_or_not() {
    let mut server = Server::start(&[]).await;
    let home = server.home.path().to_owned();

    let token = run(&home, &["token", "create", "grafana"], "")
        .await
        .printed;
    let me = server.stranger().with_token(token.trim()).get("/me").await;
    assert_eq!(me["role"], "viewer");

    let typo = home.join("typo");
    let in_wrong_folder = ["token", "create", "a", "--data-dir", typo.to_str().unwrap()];
    assert_eq!(run(&home, &in_wrong_folder, "").await.exit_code, 1);

    server.stop(Signal::SIGTERM).await;
    let add_user = ["user", "add", "ops", "--role", "admin"];
    assert_eq!(run(&home, &add_user, "short\n").await.exit_code, 1);
    assert_eq!(
        run(&home, &add_user, "long enough now\n").await.exit_code,
        0
    );

    let listed = run(&home, &["user", "list"], "").await;
    assert_eq!(listed.exit_code, 0);
    assert_eq!(listed.printed, "ops\tadmin\n");
    assert_eq!(server.postgres_pid(), None);
}

#[tokio::test]
async fn replicas_migrate_together_and_one_that_is_older_than_its_database_refuses_to_start() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let flags = ["--database-url", &url];

    let replicas = futures::future::join_all((0..3).map(|_| Server::start(&flags))).await;
    replicas[0].import_prices(M5_LARGE).await;
    assert_eq!(replicas[2].list("/prices").await.len(), 1);

    let later =
        "INSERT INTO _sqlx_migrations VALUES (9999, 'of a later release', now(), true, '', 0)";
    sqlx::query(later)
        .execute(&mut PgConnection::connect(&url).await.unwrap())
        .await
        .unwrap();

    let output = program(host.home.path())
        .args(flags)
        .output()
        .await
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    let message = String::from_utf8(output.stderr).unwrap();
    assert_contains(&message, "Run the newer release");
}

#[tokio::test]
async fn each_shell_gets_its_completions() {
    for shell in ["bash", "zsh", "fish"] {
        let home = TempDir::new().unwrap();
        let script = output_of(program(home.path()).args(["completions", shell])).await;

        assert!(script.contains("database-url"), "{shell}");
        assert!(script.contains("restore"), "{shell}");
    }
}
