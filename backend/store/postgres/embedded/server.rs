//! Running the programs of Postgres.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::process::Child;
use tokio::time::{Instant, sleep};

use crate::store::postgres::embedded::folder::Folder;

const USER: &str = "nodeledger";

/// Recovery after a crash replays the write-ahead log, which can take a while.
const PATIENCE: Duration = Duration::from_secs(300);

const POLL: Duration = Duration::from_millis(30);

/// Asks for Postgres's fast shutdown, which ends sessions and writes a checkpoint.
pub fn interrupt(pid: Option<u32>) {
    if let Some(pid) = pid
        .and_then(|pid| i32::try_from(pid).ok())
        .filter(|pid| *pid > 1)
    {
        let _ = kill(Pid::from_raw(pid), Signal::SIGINT);
    }
}

pub fn options(folder: &Folder) -> PgConnectOptions {
    let options = PgConnectOptions::new_without_pgpass()
        .socket(folder.reachable_path())
        .port(5432);
    options
        .username(USER)
        .database("postgres")
        .ssl_mode(sqlx::postgres::PgSslMode::Disable)
}

pub async fn initialise(folder: &Folder, programs: &Path) -> Result<()> {
    // Made under another name, so that a crash cannot leave half a database as the real one.
    let unfinished = folder.begin_data()?;
    let name = unfinished.path().strip_prefix(folder.path())?;
    let mut initdb = folder.command(&programs.join("initdb"));
    initdb.args([
        "--auth=trust",
        "--encoding=UTF8",
        "--locale=C",
        "--username",
        USER,
        "--pgdata",
    ]);
    let output = initdb
        .arg(folder.reachable_path().join(name))
        .output()
        .await;
    let output = output.with_context(|| format!("cannot run {}/initdb", programs.display()))?;
    if !output.status.success() {
        bail!(
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(fs::rename(unfinished.keep(), folder.path().join("data"))?)
}

pub async fn launch(folder: &Folder, programs: &Path) -> Result<Child> {
    let deadline = Instant::now() + PATIENCE;
    stop_orphan(folder, deadline).await;
    // After a `kill -9` of the server, its workers take a moment to notice and free the shared memory.
    let mut attempts = 0..20;
    let mut server = spawn(folder, programs)?;
    while Instant::now() < deadline {
        if server.try_wait()?.is_some() {
            if attempts.next().is_none() {
                break;
            }
            sleep(Duration::from_millis(250)).await;
            server = spawn(folder, programs)?;
        } else if recorded_pid(folder) == server.id()
            && let Ok(conn) = PgConnection::connect_with(&options(folder)).await
        {
            conn.close().await?;
            return Ok(server);
        }
        sleep(POLL).await;
    }
    interrupt(server.id());
    bail!("the embedded Postgres did not start: {}", folder.log_tail())
}

fn spawn(folder: &Folder, programs: &Path) -> Result<Child> {
    let mut postgres = folder.command(&programs.join("postgres"));
    postgres.arg("-D").arg(folder.reachable_path().join("data"));
    postgres.arg("-c").arg(format!(
        "unix_socket_directories=\"{}\"",
        folder.reachable_path().display()
    ));
    postgres.args([
        "-c",
        "listen_addresses=",
        "-c",
        "port=5432",
        "-c",
        "fsync=on",
        "-c",
        "random_page_cost=1.1",
    ]);
    // In a group of its own, Ctrl-C reaches only nodeledger, which finishes its writes first.
    postgres
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(File::create(folder.log())?);
    postgres
        .spawn()
        .with_context(|| format!("cannot run {}/postgres", programs.display()))
}

fn pid_file(folder: &Folder) -> PathBuf {
    folder.path().join("data/postmaster.pid")
}

fn recorded_pid(folder: &Folder) -> Option<u32> {
    fs::read_to_string(pid_file(folder))
        .ok()?
        .lines()
        .next()?
        .parse()
        .ok()
}

/// Stops a server that outlived a killed nodeledger. That the socket answers shows that the pid is not a stale one.
async fn stop_orphan(folder: &Folder, deadline: Instant) {
    if tokio::net::UnixStream::connect(folder.reachable_path().join(".s.PGSQL.5432"))
        .await
        .is_ok()
    {
        tracing::info!("restarting the Postgres that an earlier nodeledger left running");
        interrupt(recorded_pid(folder));
        while pid_file(folder).exists() && Instant::now() < deadline {
            sleep(POLL).await;
        }
    }
}
