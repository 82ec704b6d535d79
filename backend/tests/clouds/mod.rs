//! Cloud accounts beside a real API server. AWS is played by moto and by a model of its API, the others by models.

mod accounts;
mod aws;
mod aws_inventory;
mod aws_spot;
mod azure;
mod digitalocean;
mod google;
mod models;

use std::sync::LazyLock;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Client, Server, objects, until};

const HOUR: i64 = 3_600;

/// Counted from one instant, so that two such times differ by exactly their minutes.
fn instant(minutes_ago: i64) -> DateTime<Utc> {
    static NOW: LazyLock<DateTime<Utc>> = LazyLock::new(Utc::now);
    *NOW - TimeDelta::minutes(minutes_ago)
}

fn minutes_ago(minutes: i64) -> String {
    instant(minutes).format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A Node that says nothing about its machine, but perhaps its provider id.
fn bare_node(name: &str, provider_id: &str) -> Value {
    let mut node = objects::node(name, json!({}));
    (node["metadata"]["labels"], node["spec"]["providerID"]) = (json!({}), provider_id.into());
    node
}

fn compute_lines(node: &Value) -> Vec<&Value> {
    node["cost_lines"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["kind"] == "compute")
        .collect()
}

fn billed_seconds(node: &Value) -> i64 {
    compute_lines(node)
        .iter()
        .map(|line| line["seconds"].as_i64().unwrap())
        .sum()
}

impl Client {
    /// Adds an account, and waits until it has been read without a failure.
    async fn add_account(&self, name: &str, mut account: Value) {
        account["name"] = name.into();
        let regions = account["regions"].as_array().map_or(1, Vec::len);
        let added = self
            .send("POST", "/cloud-accounts", account)
            .await
            .json(201);
        assert!(added["has_credentials"] == true && added.get("credentials").is_none());

        let are_read = |jobs: &Vec<Value>| {
            jobs.len() == regions && jobs.iter().all(|job| job["message"].is_string())
        };
        let jobs = until(async || self.inventory_jobs(name).await, are_read).await;
        assert!(jobs.iter().all(|job| job["failures"] == 0), "{jobs:?}");
    }

    async fn inventory_jobs(&self, account: &str) -> Vec<Value> {
        let mut jobs = self.list("/jobs").await;
        jobs.retain(|job| {
            job["kind"] == "inventory"
                && job["key"].as_str().unwrap().split('/').next() == Some(account)
        });
        jobs
    }

    /// The text of the page of accounts.
    async fn accounts_page(&self) -> String {
        self.page("/settings/cloud-accounts")
            .await
            .select("#live")
            .concat()
    }

    /// The name and bounds of each pool.
    async fn bounds(&self) -> Value {
        let pools = self.list("/pools").await;
        pools
            .iter()
            .map(|pool| json!([pool["name"], pool["min_nodes"], pool["max_nodes"]]))
            .collect()
    }

    /// The pool and kind of each failure, in order.
    async fn failures(&self) -> Vec<String> {
        let describe = |failure: &Value| {
            format!(
                "{} {}",
                failure["pool"].as_str().unwrap(),
                failure["kind"].as_str().unwrap()
            )
        };
        let mut failures: Vec<_> = self.list("/failures").await.iter().map(describe).collect();
        failures.sort();
        failures
    }

    /// In order.
    async fn node_names(&self, query: &str) -> Vec<String> {
        let nodes = self.list(&format!("/nodes?{query}")).await;
        let mut names: Vec<_> = nodes
            .iter()
            .map(|node| node["name"].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }

    async fn receipt(&self, name: &str) -> Value {
        self.await_node(name, |_| true).await
    }
}

impl Server {
    /// What is stored of a node's instance.
    async fn machine(&self, node: &str) -> Value {
        let query =
            "SELECT o.body #> '{latest,machine}' FROM objects o JOIN nodes n ON n.id = o.node_id
                     WHERE o.resource = 'instances' AND n.name = $1";
        sqlx::query_scalar(query)
            .bind(node)
            .fetch_one(&mut self.database().await)
            .await
            .unwrap()
    }

    /// The type and size of each disk of a node's instance.
    async fn disks(&self, node: &str) -> Value {
        let machine = self.machine(node).await;
        let Some(disks) = machine["disks"].as_array() else {
            return Value::Null;
        };
        disks
            .iter()
            .map(|disk| json!([disk["volume_type"], disk["gib"]]))
            .collect()
    }

    /// Oldest first.
    async fn tiers(&self) -> Vec<String> {
        let query = sqlx::query_scalar("SELECT tier FROM cluster_tiers ORDER BY since");
        query.fetch_all(&mut self.database().await).await.unwrap()
    }
}
