//! Plays a recording of a cluster into the rig's etcd, from which the real API server serves it.
//!
//! An API server gives new objects their UIDs and times itself. Objects that are written to its
//! etcd keep their own, so minutes of history replay in seconds with every interval as it was.

use std::io::{BufRead, BufReader};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Rig, Server, project, until};

pub const FOLDER: &str = "backend/tests/fixtures/traces";

/// A line of a recording, which is one watch event.
#[derive(Deserialize)]
pub struct Line {
    /// The seconds since the recording began.
    #[serde(rename = "t")]
    pub seconds: f64,
    #[serde(rename = "type")]
    change: String,
    pub object: Value,
}

impl Line {
    pub fn is_deletion(&self) -> bool {
        self.change == "DELETED"
    }
}

pub fn read(file: &str) -> Vec<Line> {
    let file = std::fs::File::open(project(FOLDER).join(file)).unwrap();
    let lines = BufReader::new(GzDecoder::new(file)).lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

/// Moves every time in an object by the same whole seconds.
pub fn shift(value: &mut Value, by: TimeDelta) {
    const FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| shift(field, by)),
        Value::Array(items) => items.iter_mut().for_each(|item| shift(item, by)),
        Value::String(text) => {
            if let Ok((time, rest)) = NaiveDateTime::parse_and_remainder(text, FORMAT) {
                *text = format!("{}{rest}", (time + by).format(FORMAT));
            }
        }
        _ => {}
    }
}

/// The cluster into which recordings are played, and the server that watches it.
pub struct Stage {
    pub server: Server,
    rig: Rig,
    http: reqwest::Client,
    /// How many times [`Self::catch_up`] has run, which numbers its markers.
    markers: u32,
}

impl Stage {
    pub async fn new() -> Self {
        let rig = Rig::start().await;
        for kind in ["NodePool", "NodeClaim", "EC2NodeClass"] {
            rig.install(kind, "v1").await;
        }

        let server = Server::watching(&rig, &[]).await;
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Self {
            server,
            rig,
            http,
            markers: 0,
        }
    }

    pub async fn play(&self, line: &Line) {
        if line.is_deletion() {
            self.etcd("deleterange", json!({"key": key(&line.object)}))
                .await;
        } else {
            self.put(&line.object).await;
        }
    }

    /// Waits until the server has stored all that was played: each watch keeps its order, so a
    /// marker shows that.
    pub async fn catch_up(&mut self) {
        self.markers += 1;
        let name = format!("marker-{}", self.markers);
        let now = Utc::now().format("%Y-%m-%dT%H:%M:%SZ").to_string();
        let marker = |version: &str, kind: &str| {
            let metadata =
                json!({"name": name, "uid": format!("{kind}-{name}"), "creationTimestamp": now});
            json!({
                "apiVersion": version,
                "kind": kind,
                "metadata": metadata,
                "spec": {},
            })
        };

        let mut pod = marker("v1", "Pod");
        pod["metadata"]["namespace"] = json!("default");
        pod["status"] = json!({"phase": "Succeeded"});
        let mut event = marker("v1", "Event");
        event["metadata"]["namespace"] = json!("default");
        event["involvedObject"] = json!({"kind": "Node", "name": name});
        let karpenter = |kind| marker("karpenter.sh/v1", kind);
        for object in [
            marker("v1", "Node"),
            karpenter("NodeClaim"),
            karpenter("NodePool"),
            pod,
            event,
        ] {
            self.put(&object).await;
        }

        self.server
            .await_count(&format!("/nodes?q={name}"), 2)
            .await;
        for list in ["pods?q", "events?q", "pools?pool"] {
            until(
                async || self.server.list(&format!("/{list}={name}")).await,
                |found| !found.is_empty(),
            )
            .await;
        }
    }

    async fn put(&self, object: &Value) {
        let mut object = object.clone();

        // The resource version is etcd's revision, and is not stored in the object.
        object["metadata"]
            .as_object_mut()
            .unwrap()
            .remove("resourceVersion");

        let value = BASE64_STANDARD.encode(object.to_string());
        self.etcd("put", json!({"key": key(&object), "value": value}))
            .await;
    }

    async fn etcd(&self, action: &str, request: Value) {
        let url = format!("http://127.0.0.1:{}/v3/kv/{action}", self.rig.port(1));
        self.http
            .post(url)
            .json(&request)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }
}

pub async fn sleep_until(time: DateTime<Utc>) {
    tokio::time::sleep((time - Utc::now()).to_std().unwrap_or_default()).await;
}

/// Returns where the API server keeps an object, encoded for etcd's JSON gateway.
fn key(object: &Value) -> String {
    let folder = match object["kind"].as_str().unwrap() {
        "Node" => "minions",
        "Pod" => "pods",
        "Event" => "events",
        "PodDisruptionBudget" => "poddisruptionbudgets",
        "NodeClaim" => "karpenter.sh/nodeclaims",
        "NodePool" => "karpenter.sh/nodepools",
        "EC2NodeClass" => "karpenter.k8s.aws/ec2nodeclasses",
        other => panic!("a recording has a {other}"),
    };
    let name = object["metadata"]["name"].as_str().unwrap();
    let key = match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("/registry/{folder}/{namespace}/{name}"),
        None => format!("/registry/{folder}/{name}"),
    };
    BASE64_STANDARD.encode(key)
}
