//! What the tests of prices share: importing a price file, and Nodes of any cloud.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::objects::node;

const HEADER: &str =
    "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of,component,unit";

/// Imports rows that have the columns of [`HEADER`], and returns the new source of prices.
pub async fn import(server: &Server, name: &str, rows: &[&str]) -> Value {
    let file = format!("{HEADER}\n{}", rows.join("\n"));
    server
        .raw("POST", &format!("/api/v1/prices/import?name={name}"), file)
        .await
        .json(201)
}

/// Builds a Linux Node with 4 cores and 16 GiB, and with these further labels and capacity.
pub fn machine(name: &str, provider_id: &str, labels: Value, capacity: Value) -> Value {
    let mut machine = node(name, labels);
    machine["spec"]["providerID"] = provider_id.into();
    machine["status"]["capacity"] = json!({"cpu": "4", "memory": "16Gi"});
    for (resource, amount) in capacity.as_object().unwrap() {
        machine["status"]["capacity"][resource] = amount.clone();
    }

    machine
}
