//! `nodeledger backup` and `restore`.

use std::{path::Path, process::Stdio};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};

use crate::support::{Server, output_of, program, until};

const KEY: &[(&str, &str)] = &[(
    "NODELEDGER_SECRET_KEY",
    "a-key-for-tests-that-is-long-enough",
)];

async fn refusal(home: &Path, args: &[&str]) -> String {
    let output = program(home)
        .current_dir(home)
        .args(args)
        .output()
        .await
        .unwrap();
    assert_eq!(output.status.code(), Some(1), "{args:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn a_backup_of_a_running_server_restores_into_an_empty_database_with_the_same_totals() {
    let mut demo = Server::start_with(&["demo", "--nodes", "30", "--days", "3"], KEY).await;
    let (home, host) = (demo.home.path().to_owned(), Server::start(&[]).await);
    let folder = std::fs::read_dir(home.join("data/demo"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let own = format!(
        "postgres://nodeledger@localhost/postgres?host={}/postgres",
        folder.display()
    );
    sqlx::query("CREATE TABLE notes AS SELECT 1 AS a")
        .execute(&mut PgConnection::connect(&own).await.unwrap())
        .await
        .unwrap();
    let odd = json!({"name": "ends \\. here", "role": "viewer"});
    let token = demo.send("POST", "/tokens", odd).await.json(201);
    let to = (chrono::Utc::now() - chrono::TimeDelta::hours(1)).timestamp_millis();
    let paths = [
        format!("/costs?step=day&group_by=pool,namespace&to={to}"),
        format!("/costs?to={to}"),
        format!("/events?to={to}"),
        "/templates".to_owned(),
    ];
    let read = async |server: &Server| {
        futures::future::join_all(paths.iter().map(|path| server.list(path))).await
    };
    let expected = until(
        async || read(&demo).await,
        |lists| lists.iter().all(|list| !list.is_empty()),
    )
    .await;
    output_of(
        program(&home)
            .current_dir(&home)
            .args(["backup", "whole", "--data-dir"])
            .arg(&folder),
    )
    .await;
    assert!(
        refusal(
            &home,
            &["backup", "whole", "--data-dir", folder.to_str().unwrap()]
        )
        .await
        .contains("exists already")
    );
    demo.stop(Signal::SIGTERM).await;

    let (url, whole) = (
        host.lend_database().await,
        std::fs::read(home.join("whole")).unwrap(),
    );
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "cut off"),
        (&whole[..whole.len() - 4], "damaged"),
        (b"text", "not a backup"),
    ] {
        std::fs::write(home.join("broken"), bytes).unwrap();
        let message = refusal(&home, &["restore", "broken", "--database-url", &url]).await;
        assert!(message.contains(cause), "{message}");
    }
    output_of(
        program(&home)
            .current_dir(&home)
            .args(["restore", "whole", "--database-url", &url]),
    )
    .await;
    assert!(
        refusal(&home, &["restore", "whole", "--database-url", &url])
            .await
            .contains("not empty")
    );

    let restored = Server::start_with(&["--database-url", &url], KEY).await;
    assert_eq!(read(&restored).await, expected);
    assert_eq!(
        restored
            .stranger()
            .with_token(token["token"].as_str().unwrap())
            .get("/me")
            .await["name"],
        "token:ends \\. here"
    );
    restored
        .send("POST", "/tokens", json!({"name": "new", "role": "viewer"}))
        .await
        .json(201);
}

#[tokio::test]
async fn backups_that_overlap_or_are_interrupted_spoil_no_file_and_leave_none() {
    let server = Server::start(&[]).await;
    let home = server.home.path();
    let folder = home.join("backups");
    std::fs::create_dir(&folder).unwrap();
    let begin = |name: &str| {
        program(home)
            .current_dir(&folder)
            .args(["backup", name])
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    };

    // The lock holds each backup up in the middle of its file.
    let mut obstacle = server.database().await;
    obstacle.execute("BEGIN; LOCK TABLE users").await.unwrap();
    let mut first = begin("ledger.gz");
    let mut interrupted = begin("interrupted.gz");
    let mut overtaken = begin("overtaken.gz");
    let waiting =
        "SELECT count(*) FROM pg_locks WHERE relation = 'users'::regclass AND NOT granted";
    until(
        async || {
            sqlx::query_scalar(waiting)
                .fetch_one(&mut obstacle)
                .await
                .unwrap()
        },
        |count: &i64| *count == 3,
    )
    .await;

    let second = refusal(home, &["backup", "backups/ledger.gz"]).await;
    assert!(
        second.contains("another backup is being written"),
        "{second}"
    );
    kill(
        Pid::from_raw(interrupted.id().unwrap() as i32),
        Signal::SIGINT,
    )
    .unwrap();
    assert_eq!(interrupted.wait().await.unwrap().code(), Some(1));
    std::fs::write(folder.join("overtaken.gz"), "another program's").unwrap();
    obstacle.execute("COMMIT").await.unwrap();

    assert!(first.wait().await.unwrap().success());
    assert_eq!(overtaken.wait().await.unwrap().code(), Some(1));
    assert_eq!(
        std::fs::read_to_string(folder.join("overtaken.gz")).unwrap(),
        "another program's"
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
    let url = server.lend_database().await;
    output_of(program(home).current_dir(&folder).args([
        "restore",
        "ledger.gz",
        "--database-url",
        &url,
    ]))
    .await;
}
