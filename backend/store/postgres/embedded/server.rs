//! Running the programs of Postgres.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{Connection, PgConnection};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::time::{Instant, sleep};

use crate::store::postgres::embedded::folder::Folder;

const USER: &str = "nodeledger";
/// The server listens on no network address, so its port only names its socket.
const PORT: u16 = 5432;

/// Recovery after a crash replays the write-ahead log, which can take a while.
const LONGEST_START: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(30);

/// After a `kill -9` of a server, its workers take a moment to notice and free the shared memory.
/// Until then a new server exits at once, so it is started again up to this many times.
const MOST_RESTARTS: u32 = 20;
const PAUSE_BEFORE_RESTART: Duration = Duration::from_millis(250);

/// Asks for Postgres's fast shutdown, which ends sessions and writes a checkpoint.
pub fn interrupt(pid: Option<u32>) {
    // The ids 0 and 1 would signal this process's own group, and the system's first process.
    if let Some(pid) = pid
        && let Ok(pid) = i32::try_from(pid)
        && pid > 1
    {
        let _ = kill(Pid::from_raw(pid), Signal::SIGINT);
    }
}

/// How to connect to the server in this folder.
pub fn options(folder: &Folder) -> PgConnectOptions {
    PgConnectOptions::new_without_pgpass()
        .socket(folder.reachable_path())
        .port(PORT)
        .username(USER)
        .database("postgres")
        .ssl_mode(PgSslMode::Disable)
}

/// Makes an empty database.
pub async fn initialise(folder: &Folder, programs: &Path) -> Result<()> {
    // It is made under another name, so that a crash cannot leave half a database as the real one.
    let unfinished = folder.begin_data()?;
    let name = unfinished.path().strip_prefix(folder.path())?;

    let output = folder
        .command(&programs.join("initdb"))
        .args(["--auth=trust", "--encoding=UTF8", "--locale=C"])
        .args(["--username", USER])
        .arg("--pgdata")
        .arg(folder.reachable_path().join(name))
        .output()
        .await
        .with_context(|| format!("cannot run {}/initdb", programs.display()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        bail!("initdb failed: {}", complaint.trim());
    }

    fs::rename(unfinished.keep(), folder.path().join("data"))?;
    Ok(())
}

/// Starts the server, and waits until it accepts connections.
pub async fn launch(folder: &Folder, programs: &Path) -> Result<Child> {
    let deadline = Instant::now() + LONGEST_START;
    stop_orphan(folder, deadline).await;

    let mut server = spawn(folder, programs)?;
    let mut restarts = 0;
    while Instant::now() < deadline {
        let has_exited = server.try_wait()?.is_some();
        if has_exited {
            if restarts == MOST_RESTARTS {
                break;
            }
            restarts += 1;
            sleep(PAUSE_BEFORE_RESTART).await;
            server = spawn(folder, programs)?;
        } else if is_ready(folder, &server).await? {
            return Ok(server);
        }
        sleep(POLL).await;
    }

    interrupt(server.id());
    bail!(
        "the embedded Postgres did not start: {}",
        folder.cause_of_failure()
    )
}

/// Whether this server, and no earlier one, accepts connections.
async fn is_ready(folder: &Folder, server: &Child) -> Result<bool> {
    if recorded_pid(folder) != server.id() {
        return Ok(false);
    }
    let Ok(conn) = PgConnection::connect_with(&options(folder)).await else {
        return Ok(false);
    };
    conn.close().await?;
    Ok(true)
}

fn spawn(folder: &Folder, programs: &Path) -> Result<Child> {
    let path = folder.reachable_path();
    let socket_setting = format!("unix_socket_directories=\"{}\"", path.display());
    let port_setting = format!("port={PORT}");
    let log = File::create(folder.log())?;

    folder
        .command(&programs.join("postgres"))
        .arg("-D")
        .arg(path.join("data"))
        .args(["-c", &socket_setting])
        .args(["-c", "listen_addresses="])
        .args(["-c", &port_setting])
        .args(["-c", "fsync=on"])
        .args(["-c", "random_page_cost=1.1"])
        // In a group of its own, the server gets no Ctrl-C, so nodeledger can finish its writes.
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(log)
        .spawn()
        .with_context(|| format!("cannot run {}/postgres", programs.display()))
}

fn pid_file(folder: &Folder) -> PathBuf {
    folder.path().join("data/postmaster.pid")
}

/// The process id of the server that last started in the folder.
fn recorded_pid(folder: &Folder) -> Option<u32> {
    let text = fs::read_to_string(pid_file(folder)).ok()?;
    let first_line = text.lines().next()?;
    first_line.parse().ok()
}

/// Stops a server that has outlived a killed nodeledger.
async fn stop_orphan(folder: &Folder, deadline: Instant) {
    // Unless the socket answers, the recorded id is stale, and may be that of another program.
    let socket = folder.reachable_path().join(format!(".s.PGSQL.{PORT}"));
    if UnixStream::connect(socket).await.is_err() {
        return;
    }

    tracing::info!("restarting the Postgres that an earlier nodeledger left running");
    interrupt(recorded_pid(folder));
    while pid_file(folder).exists() && Instant::now() < deadline {
        sleep(POLL).await;
    }
}
