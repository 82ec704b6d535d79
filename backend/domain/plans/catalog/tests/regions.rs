//! Catalogues that are made from prices, from accounts' facts and from real nodes.

use serde_json::json;

use super::setup::{
    allocatable, catalog_of, ec2, from_feed, list_price, machine, names, pool_with_class,
    region_prices,
};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::money::Money;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, ResourceList};
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::machine_type::MachineType;
use crate::domain::plans::scenario::{Node, Scenario};
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{Price, PriceKind};

/// Each offering, as in `us-east-1a spot 0.04 0.03`, with the list price before the user's own.
fn offerings(machine: &MachineType) -> Vec<String> {
    let shown = |price: Option<Money>| price.map_or("?".to_owned(), |price| price.to_string());
    let mut lines = Vec::new();
    for one in &machine.offerings {
        let list = shown(one.price.list);
        let paid = shown(one.price.paid);
        lines.push(format!("{} {} {list} {paid}", one.zone, one.capacity_type));
    }
    lines
}

#[test]
fn an_offering_has_the_list_price_and_the_users_own_and_no_borrowed_one() {
    let types = vec![
        from_feed("m5.large", 2, 8_192),
        from_feed("elsewhere1.large", 2, 8_192),
    ];
    let own = Price {
        kind: PriceKind::Custom,
        ..list_price("m5.large", "0.07")
    };
    let spot = Price {
        capacity_type: CapacityType::Spot,
        zone: Some("us-east-1b".to_owned()),
        ..list_price("m5.large", "0.04")
    };
    let prices = vec![own, list_price("m5.large", "0.096"), spot];
    let catalog = MachineCatalog::from_prices(region_prices(types, prices));

    let mut templates = ec2(json!({}));
    templates[1]["status"] = json!({"subnets": [{"zone": "us-east-1a"}, {"zone": "us-east-1b"}]});
    let pools = catalog.pools(&templates);
    assert_eq!(names(&pools), ["m5.large"]);
    assert_eq!(
        offerings(machine(&pools, "m5.large")),
        [
            "us-east-1a on-demand 0.096 0.07",
            "us-east-1a spot ? ?",
            "us-east-1b on-demand 0.096 0.07",
            "us-east-1b spot 0.04 0.04",
        ]
    );
}

#[test]
fn an_accounts_facts_give_the_zones_and_the_pods() {
    let described = InstanceType {
        max_pods: Some(20),
        zones: Some(vec!["us-east-1f".to_owned()]),
        ..from_feed("m5.large", 2, 8_192)
    };
    let catalog = catalog_of(vec![described, from_feed("c5.large", 2, 4_096)]);
    let pools = catalog.pools(&ec2(json!({})));

    assert_eq!(names(&pools), ["m5.large"]);
    let m5 = machine(&pools, "m5.large");
    assert_eq!(
        offerings(m5),
        ["us-east-1f on-demand ? ?", "us-east-1f spot ? ?"]
    );
    assert_eq!(allocatable(m5), "1930m 7002Mi 20 pods 17408Mi");
    assert!(!m5.is_size_guessed);
}

#[test]
fn a_real_node_gives_the_size_of_its_type_until_the_class_changes_it() {
    let mut resources = ResourceList::default();
    for (resource, amount) in [(CPU, 1_900), (MEMORY, 7 << 30), (PODS, 110)] {
        resources.set(resource, amount);
    }
    let labels = [
        ("node.kubernetes.io/instance-type", "m5.large"),
        ("topology.kubernetes.io/zone", "us-east-1d"),
    ];
    let mut scenario = Scenario::default();
    scenario.nodes.push(Node {
        pool: Some("general".to_owned()),
        labels: labels.map(|(key, value)| (key.into(), value.into())).into(),
        capacity: resources.clone(),
        allocatable: resources,
        ..Node::default()
    });
    let types = vec![
        from_feed("m5.large", 2, 8_192),
        from_feed("c5.large", 2, 4_096),
    ];
    let mut catalog = catalog_of(types);
    catalog.learn_from(&scenario, &ec2(json!({})));

    catalog.add_to(&mut scenario, &ec2(json!({})));
    let m5 = machine(&scenario.pools, "m5.large");
    assert_eq!(allocatable(m5), "1900m 7168Mi 110 pods 17408Mi");
    assert!(!m5.is_size_guessed);
    assert!(machine(&scenario.pools, "c5.large").is_size_guessed);
    assert!(scenario.not_checked[0].ends_with("of the nodes and the spot prices: us-east-1d."));

    let changed = catalog.pools(&ec2(json!({"kubelet": {"maxPods": 12}})));
    assert_eq!(
        allocatable(machine(&changed, "m5.large")),
        "1900m 7168Mi 12 pods 17408Mi"
    );
}

#[test]
fn a_new_family_of_accelerators_does_not_pass_for_a_plain_one() {
    let types = vec![
        from_feed("g9.xlarge", 4, 16_384),
        from_feed("trn9.xlarge", 4, 16_384),
    ];
    let pools = catalog_of(types).pools(&ec2(json!({})));
    assert_eq!(
        machine(&pools, "g9.xlarge")
            .allocatable
            .get("nvidia.com/gpu"),
        1
    );
    assert_eq!(
        machine(&pools, "trn9.xlarge")
            .allocatable
            .get("aws.amazon.com/neuron"),
        1
    );
}

#[test]
fn azures_sizes_follow_from_their_names_where_nothing_better_is_known() {
    let named = |name| InstanceType::named(Cloud::Azure, name);
    let with_gpu = InstanceType {
        memory_mib: Some(28_672),
        gpus: Some(1),
        ..named("Standard_NC4as_T4_v3")
    };
    let types = vec![
        named("Standard_D4ps_v5"),
        named("Standard_NC6s_v3"),
        with_gpu,
    ];
    let mut prices = region_prices(types, Vec::new());
    prices.cloud = Cloud::Azure;
    prices.region = "westeurope".to_owned();
    let catalog = MachineCatalog::from_prices(prices);
    let pools = catalog.pools(&pool_with_class("AKSNodeClass", json!({"maxPods": 50})));

    assert_eq!(names(&pools), ["Standard_D4ps_v5", "Standard_NC4as_T4_v3"]);
    let plain = machine(&pools, "Standard_D4ps_v5");
    assert_eq!(allocatable(plain), "3860m 11742Mi 50 pods 109863Mi");
    assert_eq!(plain.labels["kubernetes.io/arch"], "arm64");
    assert_eq!(plain.offerings[0].zone, "westeurope-1");
    assert!(plain.is_size_guessed);
    assert_eq!(
        machine(&pools, "Standard_NC4as_T4_v3")
            .allocatable
            .get("nvidia.com/gpu"),
        1
    );
}
