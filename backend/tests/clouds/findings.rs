//! Reads what the server has learnt from a cloud, in forms that are short enough to compare whole.

use serde_json::{Value, json};

use crate::support::{Client, Server};

/// Returns the cost lines of a node's receipt that are for the machine itself.
pub fn compute_lines(node: &Value) -> Vec<&Value> {
    node["cost_lines"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["kind"] == "compute")
        .collect()
}

pub fn billed_seconds(node: &Value) -> i64 {
    compute_lines(node)
        .iter()
        .map(|line| line["seconds"].as_i64().unwrap())
        .sum()
}

impl Client {
    /// Returns the text of the page of accounts.
    pub(super) async fn accounts_page(&self) -> String {
        self.page("/settings/cloud-accounts")
            .await
            .select("#live")
            .concat()
    }

    /// Returns the name, minimum and maximum of each pool.
    pub(super) async fn bounds(&self) -> Value {
        let pools = self.list("/pools").await;
        pools
            .iter()
            .map(|pool| json!([pool["name"], pool["min_nodes"], pool["max_nodes"]]))
            .collect()
    }

    /// Returns the pool and kind of each failure, sorted.
    pub(super) async fn failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        for failure in self.list("/failures").await {
            let pool = failure["pool"].as_str().unwrap();
            let kind = failure["kind"].as_str().unwrap();
            failures.push(format!("{pool} {kind}"));
        }
        failures.sort();
        failures
    }

    /// Returns the names of the nodes that a query chooses, sorted.
    pub(super) async fn node_names(&self, query: &str) -> Vec<String> {
        let nodes = self.list(&format!("/nodes?{query}")).await;
        let mut names: Vec<_> = nodes
            .iter()
            .map(|node| node["name"].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }
}

impl Server {
    /// Returns what is stored of a node's instance.
    pub(super) async fn machine(&self, node: &str) -> Value {
        let query =
            "SELECT o.body #> '{latest,machine}' FROM objects o JOIN nodes n ON n.id = o.node_id
                     WHERE o.resource = 'instances' AND n.name = $1";
        sqlx::query_scalar(query)
            .bind(node)
            .fetch_one(&mut self.database().await)
            .await
            .unwrap()
    }

    /// Returns the type and size of each disk of a node's instance, or null if they are unknown.
    pub(super) async fn disks(&self, node: &str) -> Value {
        let machine = self.machine(node).await;
        let Some(disks) = machine["disks"].as_array() else {
            return Value::Null;
        };
        disks
            .iter()
            .map(|disk| json!([disk["volume_type"], disk["gib"]]))
            .collect()
    }

    /// Returns the tiers that the cluster has been in, oldest first.
    pub(super) async fn tiers(&self) -> Vec<String> {
        let query = sqlx::query_scalar("SELECT tier FROM cluster_tiers ORDER BY since");
        query.fetch_all(&mut self.database().await).await.unwrap()
    }
}
