//! A real etcd and kube-apiserver. There is no kubelet and no Karpenter: tests write their objects.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use kube::{
    Client,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{project, require};

pub struct Rig {
    folder: TempDir,
    flags: &'static [&'static str],
    client: Client,
}

fn kube_rig(action: &str, folder: &Path, flags: &[&str]) -> bool {
    Command::new(project("scripts/kube-rig"))
        .arg(action)
        .arg(folder)
        .args(flags)
        // A control plane that lives for one test can spend memory and durability on starting sooner.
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

    pub fn down(&self) {
        assert!(kube_rig("down", self.path(), &[]));
    }

    pub fn up(&self) {
        assert!(kube_rig("up", self.path(), self.flags));
    }

    /// Brings it up at the same address and with the same credentials, but as a new cluster.
    pub fn rebuild(&self) {
        self.down();
        std::fs::remove_dir_all(self.path().join("etcd")).unwrap();
        self.up();
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The API server's port is 0, and etcd's is 1.
    pub fn port(&self, place: usize) -> u16 {
        std::fs::read_to_string(self.path().join("ports"))
            .unwrap()
            .split_whitespace()
            .nth(place)
            .unwrap()
            .parse()
            .unwrap()
    }

    pub fn kubeconfig(&self) -> String {
        format!("{}/kubeconfig", self.path().display())
    }

    pub fn kubeconfig_text(&self) -> String {
        std::fs::read_to_string(self.kubeconfig()).unwrap()
    }

    /// Its kubeconfig with another token in place of the admin's.
    pub fn kubeconfig_with(&self, token: &str) -> String {
        let text = self.kubeconfig_text();
        text.replace(text.split('"').nth(1).unwrap(), token.trim())
    }

    /// Runs kubectl, or a script that uses it, on this cluster, and returns what it prints.
    pub fn run(&self, program: &Path, args: &[&str], input: &str) -> String {
        let mut command = Command::new(program);
        command
            .args(args)
            .env("KUBECONFIG", self.kubeconfig())
            .env("HOME", self.path());
        command.env(
            "PATH",
            format!(
                "{}:{}",
                self.path().display(),
                std::env::var("PATH").unwrap()
            ),
        );
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        process
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success(), "{args:?} failed");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn kubectl(&self, args: &[&str]) -> String {
        self.run(&self.path().join("kubectl"), args, "")
    }

    pub async fn request(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        let media_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = axum::http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", media_type);
        self.client
            .request(
                request
                    .body(if body.is_null() {
                        Vec::new()
                    } else {
                        body.to_string().into_bytes()
                    })
                    .unwrap(),
            )
            .await
    }

    /// Creates an object with its status, and returns it as it is stored.
    pub async fn create(&self, object: &Value) -> Value {
        let created = self
            .request("POST", &collection(object), object)
            .await
            .unwrap();
        match object.get("status") {
            Some(status) if object["kind"] != "Node" => {
                self.set_status(&created, status.clone()).await
            }
            _ => created,
        }
    }

    /// Asks whether an object would be accepted, as kubectl asks.
    pub async fn try_create(&self, object: &Value) -> kube::Result<Value> {
        self.request(
            "POST",
            &format!("{}?dryRun=All&fieldValidation=Strict", collection(object)),
            object,
        )
        .await
    }

    pub async fn patch(&self, object: &Value, patch: Value) -> Value {
        self.request("PATCH", &address(object), &patch)
            .await
            .unwrap()
    }

    pub async fn set_status(&self, object: &Value, status: Value) -> Value {
        self.request(
            "PATCH",
            &format!("{}/status", address(object)),
            &json!({"status": status}),
        )
        .await
        .unwrap()
    }

    pub async fn delete(&self, object: &Value) {
        self.request(
            "DELETE",
            &format!("{}?gracePeriodSeconds=0", address(object)),
            &Value::Null,
        )
        .await
        .unwrap();
    }

    /// Installs a CRD of Karpenter's that takes any object.
    pub async fn install(&self, kind: &str, version: &str) {
        let (group, ending) = if kind == "EC2NodeClass" {
            ("karpenter.k8s.aws", "es")
        } else {
            ("karpenter.sh", "s")
        };
        let plural = kind.to_lowercase() + ending;
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        self.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
            },
        }))
        .await;
        self.await_served(&format!("/apis/{group}/{version}/{plural}"))
            .await;
    }

    pub async fn await_served(&self, path: &str) {
        super::until(
            async || self.request("GET", path, &Value::Null).await.map(drop),
            Result::is_ok,
        )
        .await
        .unwrap();
    }
}

fn collection(object: &Value) -> String {
    let (version, kind) = (
        object["apiVersion"].as_str().unwrap(),
        object["kind"].as_str().unwrap().to_lowercase(),
    );
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .filter(|_| !version.starts_with("karpenter."));
    let namespace = namespace
        .map(|name| format!("/namespaces/{name}"))
        .unwrap_or_default();
    let ending = if kind.ends_with('s') { "es" } else { "s" };
    format!(
        "/{}/{version}{namespace}/{kind}{ending}",
        if version == "v1" { "api" } else { "apis" }
    )
}

fn address(object: &Value) -> String {
    format!(
        "{}/{}",
        collection(object),
        object["metadata"]["name"].as_str().unwrap()
    )
}

impl Drop for Rig {
    fn drop(&mut self) {
        kube_rig("kill", self.path(), &[]);
    }
}
