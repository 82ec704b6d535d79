//! Catalogues that are read from JSON.

use serde_json::{Value, json};

use super::setup::{allocatable, ec2, machine};
use crate::domain::plans::catalog::MachineCatalog;

/// Its allocatable CPU and memory are not those that the formulas give.
fn entry() -> Value {
    json!({
        "name": "m5.large",
        "labels": {"kubernetes.io/arch": "amd64"},
        "capacity": {"cpu": 2, "memory": "8Gi", "pods": "29", "ephemeral-storage": "20Gi"},
        "allocatable": {"cpu": "1900m", "memory": "7Gi", "pods": 29, "ephemeral-storage": "17Gi"},
        "zones": ["us-east-1a", "us-east-1b"],
        "price_per_hour": {"on-demand": 0.096, "spot": null},
    })
}

#[test]
fn a_size_is_taken_as_given_except_where_the_class_changes_it() {
    let catalog = MachineCatalog::from_json(&format!("\u{feff}[{}]", entry())).unwrap();
    let size_under = |spec| allocatable(machine(&catalog.pools(&ec2(spec)), "m5.large"));

    assert_eq!(
        size_under(json!({"role": "nodes"})),
        "1900m 7168Mi 29 pods 17408Mi"
    );
    assert_eq!(
        size_under(json!({"kubelet": {"maxPods": 5, "kubeReserved": {"memory": "2Gi"}}})),
        "1900m 6044Mi 5 pods 17408Mi"
    );

    let pools = catalog.pools(&ec2(json!({})));
    let offerings = machine(&pools, "m5.large").offerings.iter();
    let is_priced: Vec<_> = offerings.map(|one| one.price.paid.is_some()).collect();
    assert_eq!(is_priced, [true, true, false, false]);
}

#[test]
fn a_fault_is_named_with_its_type_and_field() {
    let fault_of = |json: &str| MachineCatalog::from_json(json).err().unwrap().to_string();
    for (pointer, value, fault) in [
        (
            "/capacity/memory",
            json!("8GB"),
            "capacity.memory of m5.large: must be a quantity",
        ),
        (
            "/allocatable/cpu",
            json!("3"),
            "allocatable.cpu of m5.large: is more than",
        ),
        (
            "/allocatable",
            json!({}),
            "allocatable.cpu of m5.large: is missing",
        ),
        ("/zones", json!([]), "zones of m5.large: must have 1 to"),
        (
            "/price_per_hour/spot",
            json!("-1"),
            "price_per_hour.spot of m5.large: is -1",
        ),
        (
            "/price_per_hour",
            json!({"cheap": 1}),
            "price_per_hour.cheap of m5.large: must be",
        ),
    ] {
        let mut faulty = entry();
        *faulty.pointer_mut(pointer).unwrap() = value;
        let found = fault_of(&format!("[{faulty}]"));
        assert!(found.starts_with(fault), "{found}");
    }

    assert!(fault_of(&json!([entry(), entry()]).to_string()).ends_with("is given twice"));
    assert!(fault_of("[\n{\"name\": \"a\"}]").starts_with("line 2: "));
    assert_eq!(fault_of("[]"), "the catalogue has no instance type");
}
