//! Tests connecting to a Postgres that takes only TLS, as managed ones do.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid, User};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::support::{M5_LARGE, Server, output_of, program, project, until};

/// A self-signed certificate for 127.0.0.1, whose key is [`zero_key`].
const CERTIFICATE: &str = "backend/tests/fixtures/postgres.crt";

/// The Ed25519 key whose bytes are all zero, in PKCS #8. With it, the repository holds no secret.
pub fn zero_key() -> Vec<u8> {
    let header = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    [header.as_slice(), &[0; 32]].concat()
}

fn pem(label: &str, bytes: &[u8]) -> String {
    format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        BASE64_STANDARD.encode(bytes)
    )
}

/// Returns the user to run Postgres as, which refuses to run as root.
fn postgres_user() -> User {
    if Uid::effective().is_root() {
        return User::from_name("nobody").unwrap().unwrap();
    }
    User::from_uid(Uid::effective()).unwrap().unwrap()
}

/// Returns the folder of the Postgres programs that nodeledger itself finds.
async fn postgres_programs() -> PathBuf {
    let server = Server::start(&[]).await;
    let mut database = server.database().await;

    let query = "SELECT setting FROM pg_config WHERE name = 'BINDIR'";
    let folder: String = sqlx::query_scalar(query)
        .fetch_one(&mut database)
        .await
        .unwrap();
    folder.into()
}

/// Prepares to run a program of Postgres as this user, on the data in this folder.
fn command_of(user: &User, program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PGDATA", folder.join("data"))
        .current_dir(folder)
        .uid(user.uid.as_raw());
    command
}

/// A running Postgres that takes only TLS, and is stopped when this is dropped.
struct TlsPostgres {
    url: String,
    process: Child,
    _folder: TempDir,
}

impl TlsPostgres {
    async fn start() -> Self {
        let programs = postgres_programs().await;
        let user = postgres_user();
        let folder = TempDir::new().unwrap();
        chown(&folder, Some(user.uid.as_raw()), None).unwrap();

        let mut initdb = command_of(&user, &programs.join("initdb"), folder.path());
        output_of(initdb.args([
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
            "--username=ledger",
        ]))
        .await;

        let write = |name: &str, text: &str| {
            let file = folder.path().join("data").join(name);
            fs::write(&file, text).unwrap();
            fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
            chown(&file, Some(user.uid.as_raw()), None).unwrap();
        };

        write(
            "server.crt",
            &fs::read_to_string(project(CERTIFICATE)).unwrap(),
        );
        write("server.key", &pem("PRIVATE KEY", &zero_key()));
        write("pg_hba.conf", "hostssl all all 127.0.0.1/32 trust\n");

        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let mut postgres = command_of(&user, &programs.join("postgres"), folder.path());
        postgres.args([
            "--ssl=on",
            "--fsync=off",
            "--listen-addresses=127.0.0.1",
            "--unix-socket-directories=",
        ]);
        let process = postgres
            .arg(format!("--port={port}"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let started = Self {
            url: format!("postgres://ledger@127.0.0.1:{port}/postgres"),
            process,
            _folder: folder,
        };

        // Once it is up, it refuses a plain connection by its rules.
        let plain = format!("{}?sslmode=disable", started.url);
        let refusal = async || PgConnection::connect(&plain).await.unwrap_err().to_string();
        until(refusal, |refusal| refusal.contains("pg_hba.conf")).await;
        started
    }
}

impl Drop for TlsPostgres {
    fn drop(&mut self) {
        if let Some(pid) = self.process.id() {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGQUIT);
        }
    }
}

#[tokio::test]
async fn the_database_is_reached_over_tls_and_its_certificate_is_checked_when_asked() {
    let postgres = TlsPostgres::start().await;

    let encrypted = format!("{}?sslmode=require", postgres.url);
    let server = Server::start(&["--database-url", &encrypted]).await;
    server.import_prices(M5_LARGE).await;
    assert_eq!(server.list("/prices").await.len(), 1);

    let list_users = |url: &str| {
        let mut command = program(server.home.path());
        command.args(["user", "list", "--database-url", url]);
        command
    };

    let verified = format!("{}?sslmode=verify-full", postgres.url);
    let untrusted = list_users(&verified).output().await.unwrap();
    let message = String::from_utf8(untrusted.stderr).unwrap();
    assert!(!untrusted.status.success(), "{message}");
    assert!(message.contains("certificate"), "{message}");

    let trusted = format!("{verified}&sslrootcert={}", project(CERTIFICATE).display());
    output_of(&mut list_users(&trusted)).await;
}
