//! The rig: a real etcd and kube-apiserver for one test, which `scripts/kube-rig` runs. There is no
//! kubelet and no Karpenter, so tests write the objects that those would.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use kube::Client;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::needs::require;
use super::project_files::project;
use super::waiting::until;

/// A running control plane, which is killed when this is dropped.
pub struct Rig {
    folder: TempDir,
    flags: &'static [&'static str],
    client: Client,
}

/// Runs `scripts/kube-rig`, and tells whether it succeeded.
fn kube_rig(action: &str, folder: &Path, flags: &[&str]) -> bool {
    Command::new(project("scripts/kube-rig"))
        .arg(action)
        .arg(folder)
        .args(flags)
        // A control plane that lives for one test can spend memory and durability on starting
        // sooner.
        .env("GOGC", "400")
        .env("ETCD_UNSAFE_NO_FSYNC", "true")
        .stdout(Stdio::null())
        .status()
        .unwrap()
        .success()
}

impl Rig {
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    /// Starts with flags of `scripts/kube-rig`, such as `--scheduler`.
    pub async fn start_with(flags: &'static [&'static str]) -> Self {
        require("control-plane");
        let folder = TempDir::new().unwrap();
        assert!(kube_rig("up", folder.path(), flags));

        let kubeconfig = Kubeconfig::read_from(folder.path().join("kubeconfig")).unwrap();
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
                .await
                .unwrap();
        config.proxy_url = None;

        Self {
            folder,
            flags,
            client: config.try_into().unwrap(),
        }
    }

    /// Stops the control plane, and keeps its data.
    pub fn down(&self) {
        assert!(kube_rig("down", self.path(), &[]));
    }

    /// Starts the control plane again after [`Self::down`].
    pub fn up(&self) {
        assert!(kube_rig("up", self.path(), self.flags));
    }

    /// Brings it up at the same address and with the same credentials, but as a new cluster.
    pub fn rebuild(&self) {
        self.down();
        std::fs::remove_dir_all(self.path().join("etcd")).unwrap();
        self.up();
    }

    /// Returns the folder with the rig's kubeconfig, certificates and data.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Returns one of the rig's ports. The API server's is at place 0, and etcd's at place 1.
    pub fn port(&self, place: usize) -> u16 {
        let ports = std::fs::read_to_string(self.path().join("ports")).unwrap();
        let port = ports.split_whitespace().nth(place).unwrap();
        port.parse().unwrap()
    }

    /// Returns the path of the admin's kubeconfig.
    pub fn kubeconfig(&self) -> String {
        format!("{}/kubeconfig", self.path().display())
    }

    pub fn kubeconfig_text(&self) -> String {
        std::fs::read_to_string(self.kubeconfig()).unwrap()
    }

    /// Returns the text of the kubeconfig with another token in place of the admin's.
    pub fn kubeconfig_with(&self, token: &str) -> String {
        let text = self.kubeconfig_text();
        let admin_token = text.split('"').nth(1).unwrap();
        text.replace(admin_token, token.trim())
    }

    /// Runs kubectl, or a script that uses it, on this cluster, and returns what it prints.
    pub fn run(&self, program: &Path, args: &[&str], input: &str) -> String {
        let inherited_path = std::env::var("PATH").unwrap();
        let mut process = Command::new(program)
            .args(args)
            .env("KUBECONFIG", self.kubeconfig())
            .env("HOME", self.path())
            .env(
                "PATH",
                format!("{}:{inherited_path}", self.path().display()),
            )
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();

        let mut stdin = process.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        drop(stdin);

        let output = process.wait_with_output().unwrap();
        assert!(output.status.success(), "{args:?} failed");

        String::from_utf8(output.stdout).unwrap()
    }

    pub fn kubectl(&self, args: &[&str]) -> String {
        self.run(&self.path().join("kubectl"), args, "")
    }

    /// Applies the objects of a YAML text with kubectl.
    pub fn apply(&self, yaml: &str) {
        self.run(&self.path().join("kubectl"), &["apply", "-f", "-"], yaml);
    }

    /// Applies `deploy/rbac.yaml`, which has a service account and its read-only role.
    pub fn apply_shipped_role(&self) {
        let file = project("deploy/rbac.yaml");
        self.kubectl(&["apply", "-f", file.to_str().unwrap()]);
    }

    /// Returns the text of a kubeconfig with a new token of the shipped service account.
    pub fn shipped_role_kubeconfig(&self) -> String {
        let token = self.kubectl(&["-n", "nodeledger", "create", "token", "nodeledger"]);
        self.kubeconfig_with(&token)
    }

    /// Calls the API server as its admin. Null stands for no body.
    pub async fn request(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        let media_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let bytes = if body.is_null() {
            Vec::new()
        } else {
            body.to_string().into_bytes()
        };

        let request = axum::http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", media_type)
            .body(bytes)
            .unwrap();
        self.client.request(request).await
    }

    /// Creates an object with its status, and returns it as it is stored.
    pub async fn create(&self, object: &Value) -> Value {
        let created = self
            .request("POST", &collection(object), object)
            .await
            .unwrap();

        // A Node keeps the status that it is created with. Other kinds take it in a second call.
        match object.get("status") {
            Some(status) if object["kind"] != "Node" => {
                self.set_status(&created, status.clone()).await
            }
            _ => created,
        }
    }

    /// Asks whether an object would be accepted, in a dry run that is as strict as kubectl's.
    pub async fn try_create(&self, object: &Value) -> kube::Result<Value> {
        let path = format!("{}?dryRun=All&fieldValidation=Strict", collection(object));
        self.request("POST", &path, object).await
    }

    /// Applies a merge patch, and returns the object as it is stored.
    pub async fn patch(&self, object: &Value, patch: Value) -> Value {
        self.request("PATCH", &address(object), &patch)
            .await
            .unwrap()
    }

    pub async fn set_status(&self, object: &Value, status: Value) -> Value {
        let path = format!("{}/status", address(object));
        let patch = json!({"status": status});
        self.request("PATCH", &path, &patch).await.unwrap()
    }

    pub async fn delete(&self, object: &Value) {
        let path = format!("{}?gracePeriodSeconds=0", address(object));
        self.request("DELETE", &path, &Value::Null).await.unwrap();
    }

    /// Installs a CRD of Karpenter's that takes any object.
    pub async fn install(&self, kind: &str, version: &str) {
        let group = if kind == "EC2NodeClass" {
            "karpenter.k8s.aws"
        } else {
            "karpenter.sh"
        };
        let plural = plural(kind);
        let schema = json!({
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": "Cluster",
                "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": version,
                    "served": true,
                    "storage": true,
                    "schema": schema,
                    "subresources": {"status": {}},
                }],
            },
        });

        self.create(&definition).await;
        self.await_served(&format!("/apis/{group}/{version}/{plural}"))
            .await;
    }

    /// Waits until the API server answers at this path, as it does a moment after a CRD is created.
    pub async fn await_served(&self, path: &str) {
        until(
            async || self.request("GET", path, &Value::Null).await.map(drop),
            Result::is_ok,
        )
        .await
        .unwrap();
    }
}

/// Returns the name of a kind's resource, such as `nodepools`.
fn plural(kind: &str) -> String {
    let ending = if kind.ends_with('s') { "es" } else { "s" };
    kind.to_lowercase() + ending
}

/// Returns the path at which such an object is created.
fn collection(object: &Value) -> String {
    let version = object["apiVersion"].as_str().unwrap();
    let root = if version == "v1" { "api" } else { "apis" };
    let resource = plural(object["kind"].as_str().unwrap());

    // Karpenter's kinds have no namespace, even where a manifest names one.
    let is_karpenters = version.starts_with("karpenter.");
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) if !is_karpenters => {
            format!("/{root}/{version}/namespaces/{namespace}/{resource}")
        }
        _ => format!("/{root}/{version}/{resource}"),
    }
}

/// Returns the path of the object itself.
fn address(object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap();
    format!("{}/{name}", collection(object))
}

impl Drop for Rig {
    fn drop(&mut self) {
        kube_rig("kill", self.path(), &[]);
    }
}
