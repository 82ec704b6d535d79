//! Tests the commands `nodeledger backup` and `nodeledger restore`.

use std::path::Path;
use std::process::Stdio;

use futures::future::join_all;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};

use crate::support::{Server, assert_contains, output_of, program, sign_in, until};

const KEY: &[(&str, &str)] = &[(
    "NODELEDGER_SECRET_KEY",
    "a-key-for-tests-that-is-long-enough",
)];

/// Runs a command that must succeed, in the home folder.
async fn run(home: &Path, args: &[&str]) {
    output_of(program(home).current_dir(home).args(args)).await;
}

/// Runs a command that must fail, in the home folder, and returns its message.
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
    let home = demo.home.path().to_owned();
    let host = Server::start(&[]).await;

    // The demo's database gets a table that is not nodeledger's, and a text that looks like the end
    // of a table's data.
    let mut demo_folders = std::fs::read_dir(home.join("data/demo")).unwrap();
    let folder = demo_folders.next().unwrap().unwrap().path();
    let data_dir = folder.to_str().unwrap();
    let demo_url = format!("postgres://nodeledger@localhost/postgres?host={data_dir}/postgres");
    sqlx::query("CREATE TABLE notes AS SELECT 1 AS a")
        .execute(&mut PgConnection::connect(&demo_url).await.unwrap())
        .await
        .unwrap();
    let odd = json!({"name": "ends \\. here", "role": "viewer"});
    let token = demo.post("/tokens", odd).await.json(201);

    let to = (chrono::Utc::now() - chrono::TimeDelta::hours(1)).timestamp_millis();
    let paths = [
        format!("/costs?step=day&group_by=pool,namespace&to={to}"),
        format!("/costs?to={to}"),
        format!("/events?to={to}"),
        "/templates".to_owned(),
    ];
    let read = async |server: &Server| join_all(paths.iter().map(|path| server.list(path))).await;
    let expected = until(
        async || read(&demo).await,
        |lists| lists.iter().all(|list| !list.is_empty()),
    )
    .await;

    let backup = ["backup", "whole", "--data-dir", data_dir];
    run(&home, &backup).await;
    assert_contains(&refusal(&home, &backup).await, "exists already");

    demo.stop(Signal::SIGTERM).await;

    let url = host.lend_database().await;
    let whole = std::fs::read(home.join("whole")).unwrap();
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "cut off"),
        (&whole[..whole.len() - 4], "damaged"),
        (b"text", "pack it again with gzip"),
    ] {
        std::fs::write(home.join("broken"), bytes).unwrap();
        let message = refusal(&home, &["restore", "broken", "--database-url", &url]).await;
        assert_contains(&message, cause);
    }

    let restore = ["restore", "whole", "--database-url", &url];
    run(&home, &restore).await;
    assert_contains(&refusal(&home, &restore).await, "not empty");

    let restored = Server::start_with(&["--database-url", &url], KEY).await;
    assert_eq!(read(&restored).await, expected);

    let me = restored
        .stranger()
        .with_token(token["token"].as_str().unwrap())
        .get("/me")
        .await;
    assert_eq!(me["name"], "token:ends \\. here");

    restored
        .post("/tokens", json!({"name": "new", "role": "viewer"}))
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
    assert_contains(&second, "another backup is being written");

    let interrupted_pid = Pid::from_raw(interrupted.id().unwrap() as i32);
    kill(interrupted_pid, Signal::SIGINT).unwrap();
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
    let restore = ["restore", "ledger.gz", "--database-url", &url];
    output_of(program(home).current_dir(&folder).args(restore)).await;
}

/// Makes a backup of a server that has an admin token, a signed-in user and a bill that is being
/// read. Returns the backup's bytes.
async fn backup_with_access_and_unfinished_work(server: &Server) -> Vec<u8> {
    sign_in(server, "ops", "admin").await;
    let token = json!({"name": "deploy", "role": "admin"});
    server.post("/tokens", token).await.json(201);
    server
        .execute_sql(
            "INSERT INTO bills (id, name, imported_by) VALUES (gen_random_uuid(), 'half', 'ops')",
        )
        .await;

    // Enough rows that the middle of the file lies within a table.
    let mut prices = String::new();
    for number in 0..20_000 {
        prices +=
            &format!("aws,us-east-1,t{number}.large,linux,on-demand,0.{number}1,USD,2020-01-01\n");
    }
    server.import_prices(prices.trim_end()).await;

    let output = program(server.home.path())
        .args(["backup", "-"])
        .output()
        .await
        .unwrap();
    output.stdout
}

#[tokio::test]
async fn a_restore_says_what_it_turns_back_and_blames_no_row_for_a_flipped_bit() {
    let server = Server::start(&[]).await;
    let whole = backup_with_access_and_unfinished_work(&server).await;
    let home = server.home.path();
    let url = server.lend_database().await;

    for quarter in 1..=3 {
        let mut damaged = whole.clone();
        damaged[whole.len() * quarter / 4] ^= 0x10;
        std::fs::write(home.join("damaged"), damaged).unwrap();
        let message = refusal(home, &["restore", "damaged", "--database-url", &url]).await;
        assert_contains(&message, "cannot restore damaged: it is damaged");
    }

    std::fs::write(home.join("whole"), whole).unwrap();
    let mut restore = program(home);
    restore
        .current_dir(home)
        .args(["restore", "whole", "--database-url", &url]);
    let report = String::from_utf8(restore.output().await.unwrap().stderr).unwrap();
    assert_contains(&report, "Everything is as it was at 20");
    assert_contains(&report, "So is access, with 1 user and 1 API token.");
    assert_contains(&report, "1 import of bills under way");

    let restored = Server::start(&["--database-url", &url]).await;
    assert_eq!(restored.list("/bills").await.len(), 0);
    assert_eq!(restored.list("/audit").await[0]["action"], "backup.restore");

    let mut database = PgConnection::connect(&url).await.unwrap();
    let sessions: i64 = sqlx::query_scalar("SELECT count(*) FROM sessions")
        .fetch_one(&mut database)
        .await
        .unwrap();
    assert_eq!(sessions, 0);
}
