//! Tests who pays for a node, with the inputs in `fixtures/workloads` on a real API server.
//!
//! Each input has the commands that change it at its top. All money here is by the hour.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{Rig, Server, assert_has, project, until};

/// How long each range is that is asked about.
const WINDOW: TimeDelta = TimeDelta::seconds(3);

fn input(file: &str) -> String {
    let path = project("backend/tests/fixtures/workloads").join(file);
    std::fs::read_to_string(path).unwrap()
}

struct Lab {
    rig: Rig,
    server: Server,
}

impl Lab {
    /// Starts with the inputs' prices and rates, and creates the objects of some cases.
    async fn with(cases: &[&str]) -> Self {
        let rig = Rig::start().await;
        let server = Server::watching(&rig, &[]).await;
        server.import_prices(&input("prices.csv")).await;
        let rates = serde_json::from_str(&input("rates.json")).unwrap();
        server.post("/prices/rules", rates).await.json(201);
        let labels = json!({"keys": ["case"], "pod_keys": ["dag_id"]});
        server.put("/costs/labels", labels).await.json(200);

        for case in cases {
            rig.apply(&input(&format!("{case}.yaml")));
        }
        Self { rig, server }
    }

    /// Runs the commands at the top of a case's input.
    fn change(&self, case: &str) {
        let file = format!("{case}.yaml");
        let path = project("backend/tests/fixtures/workloads").join(&file);
        for line in input(&file).lines() {
            let Some(command) = line.strip_prefix("# kubectl ") else {
                continue;
            };
            let command = command.replace(&file, path.to_str().unwrap());
            let words = command.split(' ').map(|word| word.trim_matches('\''));
            self.rig.kubectl(&Vec::from_iter(words));
        }
    }

    /// Waits for a range that lies after all that has happened so far, and returns it as
    /// parameters.
    async fn next_range(&self) -> String {
        let from = Utc::now().trunc_subsecs(0) + TimeDelta::seconds(2);
        let to = from + WINDOW;
        let has_passed = |clusters: &Vec<Value>| {
            let watched_until = clusters[0]["watched_until"].as_str().unwrap();
            watched_until.parse::<DateTime<Utc>>().unwrap() > to
        };
        tokio::time::sleep(Duration::from_secs(5)).await;
        until(async || self.server.list("/clusters").await, has_passed).await;

        let stamp = |at: DateTime<Utc>| at.format("%FT%TZ");
        format!("from={}&to={}", stamp(from), stamp(to))
    }

    async fn items(&self, case: &str, range: &str, group_by: &str) -> Vec<Value> {
        let path = format!("/costs?group_by={group_by}&label:case={case}&{range}");
        self.server.list(&path).await
    }

    /// What each workload of a case pays by the hour, without the namespace in its name.
    async fn rates(&self, case: &str, range: &str) -> Value {
        let mut rates = BTreeMap::new();
        for item in self.items(case, range, "workload").await {
            let workload = item["group"]["workload"].as_str().unwrap();
            let name = workload.trim_start_matches("default/").to_owned();
            rates.insert(name, hourly(&item["cost"]));
        }
        json!(rates)
    }
}

/// An amount or a number of hours within the window, as so much in an hour.
fn hourly(amount: &Value) -> String {
    let amount: Decimal = match amount {
        Value::String(text) => text.parse().unwrap(),
        number => number.as_f64().unwrap().try_into().unwrap(),
    };
    let in_an_hour = amount * Decimal::from(3_600 / WINDOW.num_seconds());
    in_an_hour.round_dp(4).normalize().to_string()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_change_counts_from_when_it_was_seen_and_the_past_stays() {
    let cases = ["rejected", "lost-gpus", "resized", "infeasible", "rejoined"];
    let lab = Lab::with(&cases).await;
    let past = lab.next_range().await;

    let of_infeasible =
        json!({"Pod/greedy": "0.12", "Pod/neighbour": "0.24", "(unrequested)": "0.12"});
    let of_rejoined = json!({"Pod/survivor": "0.24", "(unrequested)": "0.24"});
    let before = json!({
        "rejected": {"Pod/trainer": "1.48", "(unrequested)": "0"},
        "lost-gpus": {"(unrequested)": "4.48"},
        "resized": {"Pod/db": "0.24", "(unrequested)": "0.24"},
        "infeasible": of_infeasible,
        "rejoined": of_rejoined,
    });
    let after = json!({
        "rejected": {"(unrequested)": "1.48"},
        "lost-gpus": {"(unrequested)": "4.48"},
        "resized": {"Pod/db": "0.06", "(unrequested)": "0.42"},
        "infeasible": of_infeasible,
        "rejoined": of_rejoined,
    });
    for case in cases {
        assert_eq!(lab.rates(case, &past).await, before[case], "{case}");
        lab.change(case);
    }

    let present = lab.next_range().await;
    for case in cases {
        assert_eq!(lab.rates(case, &past).await, before[case], "{case}");
        assert_eq!(lab.rates(case, &present).await, after[case], "{case}");
    }

    let usage_of = async |name: &str| {
        let nodes = lab.server.list(&format!("/nodes?q={name}")).await;
        nodes[0]["usage"].clone()
    };
    assert_eq!(usage_of("infeasible").await["requested_cpu_millis"], 6_000);
    assert_eq!(usage_of("rejoined").await["requested_cpu_millis"], 4_000);
    let survivor = lab.server.list("/pods?q=survivor").await.remove(0);
    assert_has(
        &survivor,
        json!({"ended_at": null, "ended_with_node": false}),
    );

    let lost_gpus = lab.server.receipt("lost-gpus").await;
    assert_has(
        &lost_gpus,
        json!({"gpus": 4, "usage": {"allocatable_gpus": 0}}),
    );
    let page = lab
        .server
        .page(&format!("/nodes/{}", lost_gpus["id"].as_str().unwrap()))
        .await;
    assert!(page.text.contains("offers none of its GPUs"));

    // A pod that has ended costs what its workload of one does.
    let trainer = lab.server.list("/pods?q=trainer").await.remove(0);
    let of_workload = lab.server.list("/costs?workload=default/Pod/trainer").await;
    assert_eq!(trainer["cost"], of_workload[0]["cost"]);
    assert_eq!(trainer["gpu_hours"], of_workload[0]["gpu_hours"]);
    assert!(trainer["gpu_hours"].as_f64().unwrap() > 0.0);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn pods_pay_for_all_that_they_hold_at_the_rates_that_were_set_under_the_names_in_use() {
    let lab = Lab::with(&["hugepages", "neuron", "rate-card", "owners"]).await;
    let range = lab.next_range().await;

    let expected = json!({
        "hugepages": {"VirtualMachineInstance/ledger": "1.36", "(unrequested)": "1.36"},
        "neuron": {"Pod/model": "0.6456", "Pod/logs": "0.0322", "(unrequested)": "0.0804"},
        "rate-card": {"Pod/cache": "0.3", "Pod/encoder": "0.18", "(unrequested)": "0"},
        "owners": {
            "Rollout/checkout": "0.02",
            "SparkApplication/etl": "0.02",
            "DAG/billing": "0.02",
            "AutoscalingRunnerSet/builds": "0.02",
            "(unrequested)": "0.4",
        },
    });
    for (case, rates) in expected.as_object().unwrap() {
        assert_eq!(lab.rates(case, &range).await, *rates, "{case}");
    }
    assert_eq!(lab.server.receipt("neuron").await["gpus"], 1);

    let items = lab.items("rate-card", &range, "workload").await;
    let cache = &items[1];
    assert_eq!(cache["group"]["workload"], "default/Pod/cache");
    for (field, expected) in [
        ("cpu_core_hours", "1"),
        ("memory_gib_hours", "28"),
        ("gpu_hours", "0"),
        ("cpu_cost", "0.02"),
        ("memory_cost", "0.28"),
        ("other_cost", "0"),
    ] {
        assert_eq!(hourly(&cache[field]), expected, "{field}");
    }

    let of_dag = lab
        .server
        .list(&format!("/costs?pod_label:dag_id=billing&{range}"))
        .await;
    assert_eq!(hourly(&of_dag[0]["cost"]), "0.02");
    assert_eq!(
        lab.server
            .list("/pods?pod_label=dag_id=billing")
            .await
            .len(),
        2
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_deallocated_machine_costs_nothing_from_then_on() {
    let lab = Lab::with(&["deallocated"]).await;
    let past = lab.next_range().await;
    lab.change("deallocated");
    let present = lab.next_range().await;

    let of_machine = async |range: &str| {
        lab.items("deallocated", &format!("{range}&kind=compute"), "kind")
            .await
    };
    assert_eq!(hourly(&of_machine(&past).await[0]["cost"]), "0.23");
    assert_eq!(of_machine(&present).await, Vec::<Value>::new());
    let receipt = lab.server.receipt("aks-batch-12345678-vmss000003").await;
    assert_has(
        &receipt["stops"][0],
        json!({"to": null, "certainty": "inferred"}),
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_machine_in_two_clusters_is_paid_for_once() {
    let lab = Lab::with(&[]).await;
    let other_rig = Rig::start().await;
    let other = json!({"name": "virtual", "kubeconfig": other_rig.kubeconfig_text()});
    lab.server.post("/clusters", other).await.json(201);

    let labels = json!({"node.kubernetes.io/instance-type": "m5.xlarge", "case": "shared"});
    let machine = node("0000000000000000a", labels);
    lab.rig.create(&machine).await;
    other_rig.create(&machine).await;
    let has_payer = |nodes: &Vec<Value>| nodes.iter().any(|node| node["paid_by"].is_object());
    until(async || lab.server.list("/nodes").await, has_payer).await;

    let range = lab.next_range().await;
    let read_rates = async || lab.rates("shared", &range).await;
    until(read_rates, |rates| {
        *rates == json!({"(unrequested)": "0.192"})
    })
    .await;
}
