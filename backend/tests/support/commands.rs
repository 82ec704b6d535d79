//! Runs the built program, and other commands.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

/// The admin's token of every server that [`program`] starts.
pub const ADMIN_TOKEN: &str = "an-admin-token-for-tests-0123456789";

/// The variables of a server that has no admin token. An empty variable counts as not set.
pub const NO_ADMIN_TOKEN: &[(&str, &str)] = &[("NODELEDGER_ADMIN_TOKEN", "")];

/// Prepares to run nodeledger, cut off from the kubeconfig, credentials and data of whoever runs
/// the tests.
pub fn program(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodeledger"));
    command
        .stdin(Stdio::null())
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home)
        .env("NODELEDGER_DATA_DIR", home.join("data"))
        .env("NODELEDGER_LISTEN", "127.0.0.1:0")
        .env("NODELEDGER_OFFLINE", "true")
        .env("NODELEDGER_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// Runs a command, which must succeed, and returns its standard output.
pub async fn output_of(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{printed}{errors}");
    printed
}
