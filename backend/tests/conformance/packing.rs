//! Compares `nodeledger plan` with what a running Karpenter launched and consolidated.
//!
//! Each side is boiled down to the same JSON, without what was chance in the recordings: the zone
//! among those allowed, which zone gets the odd pod of a spread, and which of equal nodes stays.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::data::{data, read};
use crate::plan_command::setup::{Folder, as_lines, items};

const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];
const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

type PodCounts = BTreeMap<String, u64>;

fn cases() -> Value {
    serde_json::from_str(&read("karpenter/packing/cases.json")).unwrap()
}

async fn plan_of(common: &Value, case: &Value, flags: &[&str]) -> Value {
    let mut objects = items(common).to_vec();
    for field in ["node_pools", "daemon_sets", "workloads"] {
        objects.extend_from_slice(items(&case[field]));
    }
    for field in ["nodes", "node_claims", "pods", "pod_disruption_budgets"] {
        objects.extend_from_slice(items(&case["existing"][field]));
    }

    let folder = Folder::new();
    folder.write("case.json", as_lines(&objects));
    folder.copy_catalog(&data("karpenter/packing/instance-types.json"));
    let args = [&["case.json", "--karpenter-version", "1.13"], flags].concat();
    folder.json(&args).await
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn price(value: &Value) -> String {
    let price: Option<Decimal> = value.as_str().map(|price| price.parse().unwrap());
    price.map_or("unknown".to_owned(), |price| price.normalize().to_string())
}

/// Reads the few forms of quantity that the recordings have, in thousandths for `scale` 1,000.
fn amount(quantity: &Value, scale: i64) -> i64 {
    let quantity = quantity.as_str().unwrap_or("0");
    let suffix = quantity.trim_start_matches(|c: char| c.is_ascii_digit());
    let number: i64 = quantity.strip_suffix(suffix).unwrap().parse().unwrap();
    match suffix {
        "m" => number * scale / 1_000,
        "" => number * scale,
        "Mi" => number << 20,
        "Gi" => number << 30,
        _ => panic!("{quantity} has a suffix that this test does not know"),
    }
}

fn sorted(mut values: Vec<Value>) -> Vec<Value> {
    values.sort_by_cached_key(Value::to_string);
    values
}

/// Sums entries with `workload` and `pods` by the workload's own name, as the recordings have it.
fn pod_counts<'a>(entries: impl IntoIterator<Item = &'a Value>) -> PodCounts {
    let mut counts = PodCounts::new();
    for entry in entries {
        let name = text(&entry["workload"]).rsplit('/').next().unwrap();
        *counts.entry(name.to_owned()).or_default() += entry["pods"].as_u64().unwrap();
    }
    counts
}

fn placed_on(plan: &Value, node: &Value) -> PodCounts {
    let placements = items(&plan["placements"]).iter();
    pod_counts(placements.filter(|placement| placement["node"] == *node))
}

fn recorded_packing(expected: &Value) -> Value {
    let mut launches = Vec::new();
    for claim in items(&expected["node_claims"]) {
        launches.push(json!({
            "pool": claim["pool"],
            "type": claim["instance_type"],
            "capacity_type": claim["capacity_type"],
            "zones": sorted(items(&claim["zones_allowed"]).to_vec()),
            "options": items(&claim["instance_type_options"]).len(),
            "cpu": amount(&claim["requests"]["cpu"], 1_000),
            "memory": amount(&claim["requests"]["memory"], 1),
            "pods": claim["pods"],
            "workloads": claim["pods_by_workload"],
            "price": price(&claim["price_per_hour"]),
        }));
    }
    json!({
        "launches": sorted(launches),
        "price": price(&expected["total_price_per_hour"]),
        "unschedulable": pod_counts(items(&expected["unschedulable"])),
        "on_existing_nodes": expected["pods_on_existing_nodes"],
    })
}

/// `zones` has the names by which to call the three zones.
fn planned_packing(plan: &Value, zones: [&str; 3]) -> Value {
    let mut launches = Vec::new();
    for launch in items(&plan["launches"]) {
        let allowed = items(&launch["zones_allowed"]);
        assert!(allowed.contains(&launch["zone"]), "{launch}");
        let mut renamed = Vec::new();
        for zone in allowed {
            let index = ZONES.iter().position(|known| zone == known).unwrap();
            renamed.push(json!(zones[index]));
        }
        launches.push(json!({
            "pool": launch["pool"],
            "type": launch["instance_type"],
            "capacity_type": launch["capacity_type"],
            "zones": sorted(renamed),
            "options": launch["instance_type_options"],
            "cpu": launch["requested_cpu_millis"],
            "memory": launch["requested_memory_bytes"],
            "pods": launch["pods"],
            "workloads": pod_counts(items(&launch["workloads"])),
            "price": price(&launch["price_per_hour"]),
        }));
    }

    let mut on_existing_nodes = BTreeMap::new();
    for placement in items(&plan["placements"]) {
        let node = &placement["node"];
        on_existing_nodes.insert(text(node), placed_on(plan, node));
    }
    json!({
        "launches": sorted(launches),
        "price": price(&plan["change_per_hour"]),
        "unschedulable": pod_counts(items(&plan["unschedulable"])),
        "on_existing_nodes": on_existing_nodes,
    })
}

/// The orders of the zones that chance could have given. Only a topology by zone leaves any to it,
/// and only among the zones that the case does not name.
fn zone_orders(case: &Value) -> Vec<[&'static str; 3]> {
    let topology = format!(r#""topologyKey":"{ZONE_LABEL}""#);
    if !case["workloads"].to_string().contains(&topology) {
        return vec![ZONES];
    }
    let given = json!([case["workloads"], case["existing"]]).to_string();
    let [a, b, c] = ZONES;
    let mut orders = vec![
        [a, b, c],
        [a, c, b],
        [b, a, c],
        [b, c, a],
        [c, a, b],
        [c, b, a],
    ];
    orders.retain(|order| {
        let mut pairs = order.iter().zip(ZONES);
        pairs.all(|(new, old)| *new == old || !given.contains(old))
    });
    orders
}

fn disagreement(case: &Value, recorded: &Value, planned: &Value) -> String {
    let name = text(&case["name"]);
    format!("{name}\n  recorded {recorded}\n  planned  {planned}")
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn plans_launch_what_karpenter_launched() {
    let cases = cases();
    let packing = items(&cases["packing"]);
    assert!(packing.len() >= 58);

    let mut disagreements = Vec::new();
    for case in packing {
        let plan = plan_of(&cases["common"], case, &[]).await;
        let recorded = recorded_packing(&case["expected"]);
        let mut orders = zone_orders(case).into_iter();
        if !orders.any(|zones| planned_packing(&plan, zones) == recorded) {
            let planned = planned_packing(&plan, ZONES);
            disagreements.push(disagreement(case, &recorded, &planned));
        }
        assert_eq!(plan["removed"], json!([]), "{}", case["name"]);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

/// A node of the case, with the pods that it had before, in the form of a node of `fleet`.
fn existing_node(case: &Value, name: &Value) -> Option<Value> {
    let mut nodes = items(&case["existing"]["nodes"]).iter();
    let node = nodes.find(|node| node["metadata"]["name"] == *name)?;
    let labels = &node["metadata"]["labels"];

    let mut pods = PodCounts::new();
    for pod in items(&case["existing"]["pods"]) {
        let owner = &pod["metadata"]["ownerReferences"][0];
        if pod["spec"]["nodeName"] == *name && owner["kind"] != "DaemonSet" {
            *pods.entry(text(&owner["name"]).to_owned()).or_default() += 1;
        }
    }
    Some(json!({
        "pool": labels["karpenter.sh/nodepool"],
        "instance_type": labels["node.kubernetes.io/instance-type"],
        "capacity_type": labels["karpenter.sh/capacity-type"],
        "pods_by_workload": pods,
    }))
}

fn step(case: &Value, step: &Value, launched: &[&Value]) -> Value {
    let mut removed = Vec::new();
    for name in items(&step["removed"]) {
        removed.push(existing_node(case, name).unwrap_or(json!("a new node")));
    }
    let machine = |node: &&Value| json!([node["instance_type"], node["capacity_type"]]);
    json!({
        "reason": text(&step["reason"]).to_lowercase(),
        "removed": sorted(removed),
        "launched": sorted(launched.iter().map(machine).collect()),
    })
}

fn fleet_node(node: &Value, is_new: bool, pods: &Value) -> Value {
    json!({
        "is_new": is_new,
        "pool": node["pool"],
        "type": node["instance_type"],
        "capacity_type": node["capacity_type"],
        "pods": pods,
    })
}

fn recorded_consolidation(case: &Value) -> Value {
    let expected = &case["expected"];
    let mut steps = Vec::new();
    for recorded in items(&expected["steps"]) {
        let launched: Vec<_> = items(&recorded["launched"]).iter().collect();
        steps.push(step(case, recorded, &launched));
    }
    let mut fleet = Vec::new();
    for node in items(&expected["fleet"]) {
        let is_new = existing_node(case, &node["name"]).is_none();
        fleet.push(fleet_node(node, is_new, &node["pods_by_workload"]));
    }
    json!({
        "steps": steps,
        "fleet": sorted(fleet),
        "before": price(&expected["price_per_hour_before"]),
        "after": price(&expected["total_price_per_hour"]),
    })
}

fn planned_consolidation(case: &Value, plan: &Value) -> Value {
    let launches = items(&plan["launches"]);
    let mut steps = Vec::new();
    for planned in items(&plan["steps"]) {
        let mut launched = Vec::new();
        for name in items(&planned["launched"]) {
            let launch = launches.iter().find(|launch| launch["name"] == *name);
            launched.push(launch.unwrap_or(&Value::Null));
        }
        steps.push(step(case, planned, &launched));
    }

    let mut fleet = Vec::new();
    for launch in launches {
        let pods = pod_counts(items(&launch["workloads"]));
        fleet.push(fleet_node(launch, true, &json!(pods)));
    }
    for node in items(&case["existing"]["nodes"]) {
        let name = &node["metadata"]["name"];
        if items(&plan["removed"]).contains(name) {
            continue;
        }
        let node = existing_node(case, name).unwrap();
        let mut pods = node["pods_by_workload"].clone();
        for (workload, moved) in placed_on(plan, name) {
            pods[&workload] = json!(pods[&workload].as_u64().unwrap_or(0) + moved);
        }
        fleet.push(fleet_node(&node, false, &pods));
    }
    json!({
        "steps": steps,
        "fleet": sorted(fleet),
        "before": price(&plan["price_per_hour_before"]),
        "after": price(&plan["price_per_hour_after"]),
    })
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn plans_consolidate_as_karpenter_did() {
    let cases = cases();
    let consolidation = items(&cases["consolidation"]);
    assert!(consolidation.len() >= 14);

    let mut disagreements = Vec::new();
    for case in consolidation {
        let plan = plan_of(&cases["common"], case, &["--consolidate"]).await;
        let recorded = recorded_consolidation(case);
        let planned = planned_consolidation(case, &plan);
        if planned != recorded {
            disagreements.push(disagreement(case, &recorded, &planned));
        }
        assert_eq!(plan["unschedulable"], json!([]), "{}", case["name"]);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
