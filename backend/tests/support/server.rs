//! The real program, with an embedded Postgres of its own.

use std::{
    ops::Deref,
    path::Path,
    process::{ExitStatus, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::{Client, Rig, empty_database};

pub const ADMIN_TOKEN: &str = "an-admin-token-for-tests-0123456789";

/// The program, cut off from the kubeconfig, credentials and data of whoever runs the tests.
pub fn program(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodeledger"));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home)
        .stdin(Stdio::null());
    command
        .env("NODELEDGER_DATA_DIR", home.join("data"))
        .env("NODELEDGER_LISTEN", "127.0.0.1:0");
    command
        .env("NODELEDGER_OFFLINE", "true")
        .env("NODELEDGER_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

type Variables = &'static [(&'static str, &'static str)];

/// Dereferences to an admin's client.
pub struct Server {
    pub home: TempDir,
    pub args: Vec<String>,
    variables: Variables,
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    admin: Client,
}

impl Server {
    pub async fn start(args: &[&str]) -> Self {
        Self::start_with(args, &[]).await
    }

    pub async fn start_with(args: &[&str], variables: Variables) -> Self {
        let home = TempDir::new().unwrap();
        let has_other_database = args.contains(&"demo") || args.contains(&"--database-url");
        if !has_other_database {
            empty_database::copy_into(&home.path().join("data")).await;
        }
        Self::start_in(home, args, variables).await
    }

    /// Starts on whatever data this home folder has.
    pub async fn start_in(home: TempDir, args: &[&str], variables: Variables) -> Self {
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        let (process, output, admin) = launch(home.path(), &args, variables).await;
        Self {
            home,
            args,
            variables,
            process,
            output,
            admin,
        }
    }

    /// Starts on the rig's cluster, and waits for the first lists.
    pub async fn watching(rig: &Rig, args: &[&str]) -> Self {
        let server = Self::start(&[&["--kubeconfig", &rig.kubeconfig()], args].concat()).await;
        server.await_status("ok").await;
        server
    }

    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        signal_to(self.process.id(), signal);
        self.process.wait().await.unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        signal_to(self.process.id(), signal);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("log")).unwrap_or_default()
    }

    /// The most memory that it has had, where the system says.
    pub fn peak_mebibytes(&self) -> Option<u64> {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id()?)).ok()?;
        Some(
            status
                .split("VmHWM:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()?
                >> 10,
        )
    }

    /// The URL of a new database in its Postgres, for other servers.
    pub async fn lend_database(&self) -> String {
        sqlx::query("CREATE DATABASE lent")
            .execute(&mut self.database().await)
            .await
            .unwrap();
        self.database_url("lent")
    }

    pub async fn start_again(&mut self) {
        (self.process, self.output, self.admin) =
            launch(self.home.path(), &self.args, self.variables).await;
    }

    pub async fn setup_link(&mut self) -> String {
        self.output
            .next_line()
            .await
            .unwrap()
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
            .to_owned()
    }

    pub fn stranger(&self) -> Client {
        Client::stranger(&self.admin.base)
    }

    fn database_url(&self, database: &str) -> String {
        format!(
            "postgres://nodeledger@localhost/{database}?host={}/data/postgres",
            self.home.path().display()
        )
    }

    pub async fn database(&self) -> PgConnection {
        PgConnection::connect(&self.database_url("postgres"))
            .await
            .unwrap()
    }

    /// The process of the embedded Postgres, while it runs.
    pub fn postgres_pid(&self) -> Option<u32> {
        std::fs::read_to_string(self.home.path().join("data/postgres/data/postmaster.pid"))
            .ok()?
            .lines()
            .next()?
            .parse()
            .ok()
    }
}

async fn launch(
    home: &Path,
    args: &[String],
    variables: Variables,
) -> (Child, Lines<BufReader<ChildStdout>>, Client) {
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
    let line = output.next_line().await.unwrap();
    let line = line.unwrap_or_else(|| {
        panic!(
            "it did not start: {}",
            std::fs::read_to_string(home.join("log")).unwrap()
        )
    });
    (
        process,
        output,
        Client::stranger(line.rsplit(' ').next().unwrap()).with_token(ADMIN_TOKEN),
    )
}

fn signal_to(pid: Option<u32>, signal: Signal) {
    if let Some(pid) = pid {
        let _ = kill(Pid::from_raw(pid as i32), signal);
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        signal_to(self.process.id(), Signal::SIGKILL);
        signal_to(self.postgres_pid(), Signal::SIGQUIT);
        if std::thread::panicking() {
            eprintln!("nodeledger's log:\n{}", self.log());
        }
    }
}
