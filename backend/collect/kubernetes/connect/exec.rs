//! Runs the `exec` program of a kubeconfig, which prints credentials.
//!
//! The program has a deadline, and never outlives the wait for it. Its arguments, environment and
//! output can hold secrets, so messages give only its name.

use std::fmt;
use std::io::{self, IsTerminal};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::collect::kubernetes::connect::pem_fields;
use crate::collect::kubernetes::kubeconfig::format::{Cluster, Exec, Text};
use crate::domain::base::time::Time;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;
/// The name of the cluster's extension that is passed on to the program.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

pub struct Program {
    exec: Exec,
    /// Whether the program may ask questions at the operator's terminal.
    is_interactive: bool,
    /// What the program is told in its environment variable `KUBERNETES_EXEC_INFO`.
    exec_info: Value,
}

/// The document that the program prints.
#[derive(Deserialize)]
struct ExecCredential {
    status: PrintedCredentials,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PrintedCredentials {
    pub token: Text,
    pub client_certificate_data: Text,
    pub client_key_data: Text,
    pub expiration_timestamp: Option<Time>,
}

impl Program {
    pub fn new(exec: &Exec, cluster: &Cluster) -> Result<Self> {
        ensure!(
            exec.command.is_set(),
            "the kubeconfig's `exec` has no `command`. Name the program"
        );

        let is_interactive = !exec.is_never_interactive() && io::stdin().is_terminal();

        let mut spec = json!({"interactive": is_interactive});
        if exec.provide_cluster_info {
            spec["cluster"] = describe_cluster(cluster)?;
        }
        let exec_info = json!({
            "apiVersion": exec.api_version.get(),
            "kind": "ExecCredential",
            "spec": spec,
        });
        Ok(Self {
            exec: exec.clone(),
            is_interactive,
            exec_info,
        })
    }

    pub async fn run(&self, deadline: Duration) -> Result<PrintedCredentials> {
        let mut running = self.start()?;
        let Ok(outcome) = timeout(deadline, running.finish()).await else {
            bail!(
                "{self} did not finish in {} s, and was ended. \
                 If it waits for a sign-in, sign in with kubectl first",
                deadline.as_secs()
            )
        };
        let Finished { status, output } =
            outcome.with_context(|| format!("{self} could not be followed"))?;
        ensure!(
            status.success(),
            "{self} failed ({status}). Check that kubectl works with this kubeconfig"
        );

        parse_output(&output).with_context(|| {
            format!(
                "{self} printed no token or certificate. \
                 Check that kubectl works with this kubeconfig"
            )
        })
    }

    fn start(&self) -> Result<Running> {
        let child = self
            .command()
            .spawn()
            .map_err(|error| self.describe_spawn_error(error))?;
        let own_group = if self.is_interactive {
            None
        } else {
            child.id().map(|id| Pid::from_raw(id as i32))
        };
        Ok(Running { child, own_group })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.exec.command.as_str());
        command.args(&self.exec.args);
        for variable in &self.exec.env {
            command.env(variable.name.as_str(), variable.value.as_str());
        }
        command.env("KUBERNETES_EXEC_INFO", self.exec_info.to_string());
        command.stdout(Stdio::piped()).kill_on_drop(true);

        // In a process group of its own, the program can be ended with all that it has started.
        // But only a program in our group can read the terminal.
        if !self.is_interactive {
            command.stdin(Stdio::null()).process_group(0);
        }
        // Any other program keeps our stderr, since that is where it says how to sign in.
        if self.exec.is_never_interactive() {
            command.stderr(Stdio::null());
        }
        command
    }

    fn describe_spawn_error(&self, error: io::Error) -> anyhow::Error {
        if error.kind() != io::ErrorKind::NotFound {
            return anyhow!("{self} cannot be started: {error}");
        }
        let hint = match self.exec.install_hint.get() {
            Some(hint) => hint.trim().trim_end_matches('.'),
            None => "Install it, or give its whole path in `command`",
        };
        anyhow!("{self} was not found. {hint}")
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.exec.command.as_str();
        write!(f, "the kubeconfig's exec program `{name}`")
    }
}

/// Describes the cluster to a program that has asked for it.
fn describe_cluster(cluster: &Cluster) -> Result<Value> {
    let authority = pem_fields::authority_pem(cluster)?;
    let extension = cluster
        .extensions
        .iter()
        .find(|extension| extension.name.as_str() == EXTENSION);
    Ok(json!({
        "server": cluster.server.get(),
        "tls-server-name": cluster.tls_server_name.get(),
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority.map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url.get(),
        "disable-compression": cluster.disable_compression,
        "config": extension.map(|extension| &extension.extension),
    }))
}

/// The output is read as YAML, since kubectl takes that as well as JSON. The parser's error is
/// dropped, because it could quote a secret.
fn parse_output(output: &[u8]) -> Option<PrintedCredentials> {
    let document: ExecCredential = serde_saphyr::from_slice(output).ok()?;
    let printed = document.status;
    if !printed.token.is_set() && !printed.client_certificate_data.is_set() {
        return None;
    }
    Some(printed)
}

/// A program that has been started. Dropping this before the program has finished ends the
/// program, and whatever it has started.
struct Running {
    child: Child,
    /// The program's process group, if it has one of its own that is still to be ended.
    own_group: Option<Pid>,
}

struct Finished {
    status: ExitStatus,
    output: Vec<u8>,
}

impl Running {
    async fn finish(&mut self) -> io::Result<Finished> {
        let mut output = Vec::new();
        if let Some(stdout) = self.child.stdout.take() {
            stdout
                .take(MAX_OUTPUT_BYTES)
                .read_to_end(&mut output)
                .await?;
        }
        let status = self.child.wait().await?;

        // What the program leaves behind on purpose, such as a browser, is not ours to end.
        self.own_group = None;
        Ok(Finished { status, output })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.own_group {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn failure(command: &str, args: &[&str]) -> String {
        let exec = json!({"command": command, "args": args, "interactiveMode": "Never"});
        let exec: Exec = serde_json::from_value(exec).unwrap();
        let program = Program::new(&exec, &Cluster::default()).unwrap();
        let outcome = program.run(Duration::from_secs(2)).await;
        outcome.err().unwrap().to_string()
    }

    #[tokio::test]
    async fn a_failure_names_the_program_and_nothing_that_it_was_given_or_printed() {
        for (script, words) in [
            ("sleep 700 # hunter2", "did not finish in 2 s"),
            ("echo hunter2; exit 3", "failed (exit status: 3)"),
            ("echo hunter2", "printed no token"),
        ] {
            let message = failure("sh", &["-c", script]).await;
            assert!(
                message.contains(&format!("program `sh` {words}")),
                "{message}"
            );
            assert!(!message.contains("hunter2"), "{message}");
        }
        assert!(
            failure("no-such-program", &[])
                .await
                .contains("`no-such-program` was not found")
        );
    }
}
