//! Starting, stopping and failing to start.

use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

use crate::support::{M5_LARGE, Server, output_of, program};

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
        (
            "--listen",
            running.base.replace("http://", ""),
            "already in use",
            1,
        ),
        (
            "--data-dir",
            running.home.path().join("data").display().to_string(),
            "another nodeledger is using",
            1,
        ),
        (
            "--data-dir",
            file("plain", ""),
            "cannot use the data folder",
            1,
        ),
        (
            "--database-url",
            format!("postgres://me:hunter2@{closed}/db"),
            "Connection refused",
            1,
        ),
        (
            "--database-url",
            "mysql://me:hunter2@localhost".to_owned(),
            "not of the form postgres://",
            1,
        ),
        (
            "--kubeconfig",
            file("broken", "kind: Config\nusers: [{user: {token: hunter2}}}]"),
            "line 2",
            1,
        ),
        (
            "--kubeconfig",
            home.path().join("missing").display().to_string(),
            "No such file",
            1,
        ),
        ("--context", "prod".to_owned(), "no context \"prod\"", 1),
        (
            "--listen",
            "8080".to_owned(),
            "write an address and a port",
            2,
        ),
    ];
    for (flag, value, cause, code) in cases {
        let output = program(home.path())
            .args([flag, &value])
            .output()
            .await
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            message.contains(cause) && message.contains("--") && !message.contains("hunter2"),
            "{flag}: {message}"
        );
        assert_eq!(output.status.code(), Some(code), "{flag}");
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
        .send("POST", "/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .assert_problem(409, "NODELEDGER_SECRET_KEY");

    host.stop(Signal::SIGTERM).await;
    server
        .page("/api/v1/prices")
        .await
        .assert_problem(503, "database");
    assert_eq!(
        (
            server.page("/readyz").await.status,
            server.page("/healthz").await.status
        ),
        (503, 200)
    );
    host.start_again().await;
    assert_eq!(server.list("/prices").await.len(), 1);
}

#[tokio::test]
async fn administration_works_with_the_server_running_or_not() {
    let mut server = Server::start(&[]).await;
    let home = server.home.path().to_owned();
    let run = async |args: &[&str], input: &str| {
        std::fs::write(home.join("input"), input).unwrap();
        let output = program(&home)
            .args(args)
            .stdin(std::fs::File::open(home.join("input")).unwrap())
            .output()
            .await
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    let (_, token) = run(&["token", "create", "grafana"], "").await;
    assert_eq!(
        server.stranger().with_token(token.trim()).get("/me").await["role"],
        "viewer"
    );
    assert_eq!(
        run(
            &[
                "token",
                "create",
                "a",
                "--data-dir",
                home.join("typo").to_str().unwrap()
            ],
            ""
        )
        .await
        .0,
        1
    );
    server.stop(Signal::SIGTERM).await;
    assert_eq!(
        run(&["user", "add", "ops", "--role", "admin"], "short\n")
            .await
            .0,
        1
    );
    assert_eq!(
        run(
            &["user", "add", "ops", "--role", "admin"],
            "long enough now\n"
        )
        .await
        .0,
        0
    );
    assert_eq!(
        run(&["user", "list"], "").await,
        (0, "ops\tadmin\n".to_owned())
    );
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
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("Run the newer release")
    );
}

#[tokio::test]
async fn each_shell_gets_its_completions() {
    for shell in ["bash", "zsh", "fish"] {
        let script =
            output_of(program(TempDir::new().unwrap().path()).args(["completions", shell])).await;
        assert!(
            script.contains("database-url") && script.contains("restore"),
            "{shell}"
        );
    }
}
