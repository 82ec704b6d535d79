//! Runs the real program as a server, with an embedded Postgres of its own.

use std::ops::Deref;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::client::Client;
use super::commands::{ADMIN_TOKEN, program};
use super::empty_database;
use super::rig::Rig;

/// The name and value of each environment variable.
type Variables = &'static [(&'static str, &'static str)];

/// A running server, which is killed when this is dropped. It dereferences to an admin's client.
pub struct Server {
    /// The home folder, which holds the server's data and its log.
    pub home: TempDir,
    /// The arguments of the next start. A test may change them.
    pub args: Vec<String>,
    variables: Variables,
    run: Run,
}

/// What is new at each start of a server.
struct Run {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    admin: Client,
}

impl Server {
    /// Starts on an empty database, unless the arguments name another. A demo's history is complete
    /// when this returns.
    pub async fn start(args: &[&str]) -> Self {
        Self::start_with(args, &[]).await
    }

    /// Starts as [`Self::start`] does, with more environment variables.
    pub async fn start_with(args: &[&str], variables: Variables) -> Self {
        let home = TempDir::new().unwrap();
        let is_demo = args.contains(&"demo");
        let has_other_database = is_demo || args.contains(&"--database-url");
        if !has_other_database {
            empty_database::copy_into(&home.path().join("data")).await;
        }

        let mut args = args.to_vec();
        if is_demo {
            args.push("--wait");
        }
        Self::start_in(home, &args, variables).await
    }

    /// Starts on whatever data this home folder has.
    pub async fn start_in(home: TempDir, args: &[&str], variables: Variables) -> Self {
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        let run = launch(home.path(), &args, variables).await;
        Self {
            home,
            args,
            variables,
            run,
        }
    }

    /// Starts on the rig's cluster, and waits for the first lists.
    pub async fn watching(rig: &Rig, args: &[&str]) -> Self {
        let kubeconfig = rig.kubeconfig();
        let all_args = [&["--kubeconfig", &kubeconfig], args].concat();
        let server = Self::start(&all_args).await;
        server.await_status("ok").await;
        server
    }

    /// Sends a signal, and waits for the server to end.
    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        signal_to(self.run.process.id(), signal);
        self.run.process.wait().await.unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        signal_to(self.run.process.id(), signal);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("log")).unwrap_or_default()
    }

    /// Returns the most memory that the server has had, on a system that tells.
    pub fn peak_mebibytes(&self) -> Option<u64> {
        let pid = self.run.process.id()?;
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let (_, rest) = status.split_once("VmHWM:")?;
        let kibibytes: u64 = rest.split_whitespace().next()?.parse().ok()?;
        Some(kibibytes / 1_024)
    }

    /// Returns how much processor time the server has used, in ticks, on a system that tells.
    pub fn cpu_ticks(&self) -> Option<u64> {
        let pid = self.run.process.id()?;
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The fourteenth field is the time in user mode.
        stat.split(' ').nth(13)?.parse().ok()
    }

    /// Creates a database for other servers in this server's Postgres, and returns its URL.
    pub async fn lend_database(&self) -> String {
        self.execute_sql("CREATE DATABASE lent").await;
        self.database_url("lent")
    }

    /// Starts the stopped server again, on the same data and at a new port.
    pub async fn start_again(&mut self) {
        self.run = launch(self.home.path(), &self.args, self.variables).await;
    }

    /// Reads the link for creating the first admin, which a server without one prints.
    pub async fn setup_link(&mut self) -> String {
        let line = self.run.output.next_line().await.unwrap().unwrap();
        last_word(&line).to_owned()
    }

    /// Returns a caller that has no credentials.
    pub fn stranger(&self) -> Client {
        Client::stranger(&self.run.admin.base)
    }

    fn database_url(&self, database: &str) -> String {
        let mut folder = self.home.path().join("data");
        // A demo has a folder of its own.
        if let Ok(mut demos) = std::fs::read_dir(folder.join("demo")) {
            folder = demos.next().unwrap().unwrap().path();
        }
        format!(
            "postgres://nodeledger@localhost/{database}?host={}/postgres",
            folder.display()
        )
    }

    /// Connects to the server's embedded database.
    pub async fn database(&self) -> PgConnection {
        PgConnection::connect(&self.database_url("postgres"))
            .await
            .unwrap()
    }

    /// Runs one statement in the server's embedded database.
    pub async fn execute_sql(&self, statement: &'static str) {
        let mut database = self.database().await;
        sqlx::query(statement).execute(&mut database).await.unwrap();
    }

    /// Runs a query whose answer is one text.
    pub async fn query_text(&self, query: &str) -> String {
        let mut database = self.database().await;
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(query.to_owned()));
        query.fetch_one(&mut database).await.unwrap()
    }

    /// Returns the process id of the embedded Postgres, while it runs.
    pub fn postgres_pid(&self) -> Option<u32> {
        let path = self.home.path().join("data/postgres/data/postmaster.pid");
        let text = std::fs::read_to_string(path).ok()?;
        text.lines().next()?.parse().ok()
    }
}

/// Starts the program, and waits for its first line, which ends with its URL.
async fn launch(home: &Path, args: &[String], variables: Variables) -> Run {
    let log = std::fs::File::options()
        .create(true)
        .append(true)
        .open(home.join("log"))
        .unwrap();
    let mut process = program(home)
        .args(args)
        .envs(variables.iter().copied())
        .stdout(Stdio::piped())
        .stderr(log)
        .spawn()
        .unwrap();

    let mut output = BufReader::new(process.stdout.take().unwrap()).lines();
    let Some(line) = output.next_line().await.unwrap() else {
        let log = std::fs::read_to_string(home.join("log")).unwrap();
        panic!("it did not start: {log}");
    };

    let admin = Client::stranger(last_word(&line)).with_token(ADMIN_TOKEN);
    Run {
        process,
        output,
        admin,
    }
}

fn last_word(line: &str) -> &str {
    line.rsplit(' ').next().unwrap()
}

fn signal_to(pid: Option<u32>, signal: Signal) {
    if let Some(pid) = pid {
        let _ = kill(Pid::from_raw(pid as i32), signal);
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.run.admin
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        signal_to(self.run.process.id(), Signal::SIGKILL);
        signal_to(self.postgres_pid(), Signal::SIGQUIT);
        if std::thread::panicking() {
            eprintln!("nodeledger's log:\n{}", self.log());
        }
    }
}
