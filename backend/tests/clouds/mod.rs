//! Cloud accounts beside a real API server: AWS as moto plays it, the others as paged stand-ins.

mod aws;
mod others;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Client, objects};

fn minutes_ago(minutes: i64) -> String {
    (Utc::now() - TimeDelta::minutes(minutes)).format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A Node that says nothing about its machine, but perhaps its provider id.
fn bare_node(name: &str, provider_id: &str) -> Value {
    let mut node = objects::node(name, json!({}));
    (node["metadata"]["labels"], node["spec"]["providerID"]) = (json!({}), provider_id.into());
    node
}

impl Client {
    /// Adds an account, and waits until it has been read.
    pub async fn add_account(&self, mut account: Value) {
        account["name"] = account["cloud"].clone();
        let added = self.send("POST", "/cloud-accounts", account.clone()).await.json(201);
        assert!(added["has_credentials"] == true && added.get("credentials").is_none());
        let is_read = |job: &Value| {
            job["kind"] == "inventory"
                && job["key"].as_str().unwrap().starts_with(added["name"].as_str().unwrap())
                && job["message"].is_string()
        };
        let jobs = crate::support::until(async || self.list("/jobs").await, |jobs| jobs.iter().any(is_read)).await;
        assert!(jobs.iter().filter(|job| is_read(job)).all(|job| job["failures"] == 0), "{jobs:?}");
    }
}
