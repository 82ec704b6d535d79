//! Compares the labels and sizes of all of EC2's types with those that Karpenter publishes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use super::setup::{allocatable, catalog_of, ec2, from_feed, list_price, machine, region_prices};
use crate::domain::kubernetes::resource_list::PODS;
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::prices::instance_type::InstanceType;

type Row = HashMap<String, String>;

const DEVICES: [&str; 3] = [
    "nvidia.com/gpu",
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
];

fn rows() -> Vec<Row> {
    let folder = PathBuf::from(std::env::var("NODELEDGER_TEST_DATA").unwrap());
    let mut reader = csv::Reader::from_path(folder.join("karpenter/instance-types.csv")).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

fn number(row: &Row, column: &str) -> i64 {
    row[column].parse().unwrap_or(0)
}

/// Only what the public price feed has of a type.
fn public_facts(row: &Row) -> InstanceType {
    let vcpus = number(row, "karpenter.k8s.aws/instance-cpu");
    let memory_mib = number(row, "karpenter.k8s.aws/instance-memory");
    InstanceType {
        instance_store_gb: Some(number(row, "karpenter.k8s.aws/instance-local-nvme")),
        ..from_feed(&row["instance_type"], vcpus, memory_mib)
    }
}

#[test]
#[ignore = "needs test-data"]
fn with_its_limit_of_pods_every_type_has_karpenters_size_and_labels() {
    let rows = rows();
    let described = rows.iter().map(|row| InstanceType {
        max_pods: row["allocatable_pods"].parse().ok(),
        ..public_facts(row)
    });
    let pools = catalog_of(described.collect()).pools(&ec2(json!({})));
    assert_eq!(pools[0].types.types.len(), rows.len());

    for row in &rows {
        let name = &row["instance_type"];
        let machine = machine(&pools, name);
        let published = format!(
            "{}m {}Mi {} pods {}Mi",
            row["allocatable_cpu_millis"],
            row["allocatable_memory_mib"],
            row["allocatable_pods"],
            row["allocatable_storage_mib"]
        );
        assert_eq!(allocatable(machine), published, "{name}");
        for device in DEVICES {
            assert_eq!(
                machine.allocatable.get(device),
                number(row, device),
                "{name} {device}"
            );
        }

        for (key, value) in row {
            let is_label = key.starts_with("karpenter.") || key.starts_with("kubernetes.io/");
            let is_of_part_of_gpu = key.ends_with("gpu-memory") && name.contains("6f.");
            if is_label && !is_of_part_of_gpu && !pools[0].types.unknown_labels.contains(key) {
                let label = machine.labels.get(key).cloned().unwrap_or_default();
                assert_eq!(label, *value, "{name} {key}");
            }
        }
    }
}

#[test]
#[ignore = "needs test-data"]
fn from_the_public_feed_alone_most_limits_of_pods_are_guessed_right() {
    let rows = rows();
    let types = rows.iter().map(public_facts).collect();
    let prices = rows
        .iter()
        .map(|row| list_price(&row["instance_type"], "1"));
    let prices = region_prices(types, prices.collect());

    let start = Instant::now();
    let pools = MachineCatalog::from_prices(prices).pools(&ec2(json!({})));
    let elapsed = start.elapsed();

    let mut right = 0;
    for row in &rows {
        let machine = machine(&pools, &row["instance_type"]);
        assert!(machine.is_size_guessed);
        if machine.allocatable.get(PODS) == number(row, "allocatable_pods") {
            right += 1;
        }
    }
    println!(
        "{right} of {} are right. Building them took {elapsed:?}",
        rows.len()
    );
    assert!(right * 4 > rows.len() * 3, "only {right} are right");
}
