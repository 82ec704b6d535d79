//! Running a kubeconfig's `exec` program, which has a deadline and never outlives the wait for it.
//!
//! Its arguments, environment and output can hold secrets, so messages give only its name.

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
/// The cluster's extension that is meant for the program.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

pub struct Program {
    exec: Exec,
    /// Whether it may ask questions at the operator's terminal.
    is_interactive: bool,
    /// The value of `KUBERNETES_EXEC_INFO`.
    request: Value,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Printed,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Printed {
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
        let is_interactive = exec.interactive_mode.0 != "Never" && io::stdin().is_terminal();
        let mut spec = json!({"interactive": is_interactive});
        if exec.provide_cluster_info {
            spec["cluster"] = describe(cluster)?;
        }
        let request =
            json!({"apiVersion": exec.api_version.get(), "kind": "ExecCredential", "spec": spec});
        Ok(Self {
            exec: exec.clone(),
            is_interactive,
            request,
        })
    }

    pub async fn run(&self, deadline: Duration) -> Result<Printed> {
        let mut running = self.start()?;
        let Ok(outcome) = timeout(deadline, running.finish()).await else {
            bail!(
                "{self} did not finish in {} s, and was ended. If it waits for a sign-in, sign in with kubectl first",
                deadline.as_secs()
            )
        };
        let (status, output) = outcome.with_context(|| format!("{self} could not be followed"))?;
        ensure!(
            status.success(),
            "{self} failed ({status}). Check that kubectl works with this kubeconfig"
        );
        // YAML, since kubectl takes that as well as JSON.
        match serde_saphyr::from_slice(&output) {
            Ok(ExecCredential { status })
                if status.token.is_set() || status.client_certificate_data.is_set() =>
            {
                Ok(status)
            }
            _ => bail!(
                "{self} printed no token or certificate. Check that kubectl works with this kubeconfig"
            ),
        }
    }

    fn start(&self) -> Result<Running> {
        let mut command = Command::new(&self.exec.command.0);
        command.args(&self.exec.args);
        command.envs(
            self.exec
                .env
                .iter()
                .map(|variable| (&variable.name.0, &variable.value.0)),
        );
        command.env("KUBERNETES_EXEC_INFO", self.request.to_string());
        command.stdout(Stdio::piped()).kill_on_drop(true);
        // Only a program in our own process group can read the terminal.
        if !self.is_interactive {
            command.stdin(Stdio::null()).process_group(0);
        }
        // Otherwise the operator sees it, since that is where a program says how to sign in.
        if self.exec.interactive_mode.0 == "Never" {
            command.stderr(Stdio::null());
        }
        let child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                let hint = self
                    .exec
                    .install_hint
                    .get()
                    .unwrap_or("Install it, or give its whole path in `command`");
                anyhow!(
                    "{self} was not found. {}",
                    hint.trim().trim_end_matches('.')
                )
            }
            _ => anyhow!("{self} cannot be started: {error}"),
        })?;
        let group = if self.is_interactive {
            None
        } else {
            child.id().map(|id| Pid::from_raw(id as i32))
        };
        Ok(Running { child, group })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the kubeconfig's exec program `{}`", self.exec.command.0)
    }
}

fn describe(cluster: &Cluster) -> Result<Value> {
    let extension = cluster
        .extensions
        .iter()
        .find(|extension| extension.name.0 == EXTENSION);
    Ok(json!({
        "server": cluster.server.get(),
        "tls-server-name": cluster.tls_server_name.get(),
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": pem_fields::authority_pem(cluster)?.map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url.get(),
        "disable-compression": cluster.disable_compression,
        "config": extension.map(|extension| &extension.extension),
    }))
}

/// Dropped before the program has finished, it ends the program and whatever that has started.
struct Running {
    child: Child,
    group: Option<Pid>,
}

impl Running {
    async fn finish(&mut self) -> io::Result<(ExitStatus, Vec<u8>)> {
        let mut output = Vec::new();
        if let Some(stdout) = self.child.stdout.take() {
            stdout
                .take(MAX_OUTPUT_BYTES)
                .read_to_end(&mut output)
                .await?;
        }
        let status = self.child.wait().await?;
        // What it leaves behind on purpose, such as a browser, is not ours to end.
        self.group = None;
        Ok((status, output))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn failure(command: &str, args: &[&str]) -> String {
        let exec = json!({"command": command, "args": args, "interactiveMode": "Never"});
        let program =
            Program::new(&serde_json::from_value(exec).unwrap(), &Cluster::default()).unwrap();
        program
            .run(Duration::from_secs(2))
            .await
            .err()
            .unwrap()
            .to_string()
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
