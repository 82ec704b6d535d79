//! What the tests of all clouds start with: a Node, an account, and the servers around them.

use serde_json::{Value, json};

use super::models::served::Served;
use crate::support::{Client, Rig, Server, objects, until};

/// A server that watches a cluster and reads the accounts of a cloud's model.
pub struct Setup<Cloud> {
    pub server: Server,
    pub rig: Rig,
    pub cloud: Served<Cloud>,
}

/// Builds a Node that says nothing about its machine, but perhaps its provider id.
pub fn bare_node(name: &str, provider_id: &str) -> Value {
    let mut node = objects::node(name, json!({}));
    node["metadata"]["labels"] = json!({});
    node["spec"]["providerID"] = provider_id.into();
    node
}

impl Client {
    /// Adds an account, and waits until it has been read without a failure.
    pub(super) async fn add_account(&self, name: &str, mut account: Value) {
        account["name"] = name.into();
        let regions = account["regions"].as_array().map_or(1, Vec::len);
        let added = self.post("/cloud-accounts", account).await.json(201);
        assert_eq!(added["has_credentials"], true);
        assert!(added.get("credentials").is_none());

        let are_read = |jobs: &Vec<Value>| {
            let have_all_run = jobs.iter().all(|job| job["message"].is_string());
            jobs.len() == regions && have_all_run
        };
        let jobs = until(async || self.inventory_jobs(name).await, are_read).await;
        assert!(jobs.iter().all(|job| job["failures"] == 0), "{jobs:?}");
    }

    /// Returns the jobs that read an account. Their keys are the account's name and perhaps a
    /// region.
    pub(super) async fn inventory_jobs(&self, account: &str) -> Vec<Value> {
        let mut jobs = self.list("/jobs").await;
        jobs.retain(|job| {
            job["kind"] == "inventory"
                && job["key"].as_str().unwrap().split('/').next() == Some(account)
        });
        jobs
    }
}
