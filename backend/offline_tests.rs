//! Tests that a cluster's state and run rate can be worked out from files, with no database.
//!
//! The test `cluster::run_rate` gives the same files to a real API server and to the whole program,
//! and expects the same figures. This file lies outside the layers because it joins two of them:
//! `collect` reads the JSON, and `domain` does the rest.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::collect::kubernetes::kinds::node::Node;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::pod::Pod;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::costs::cluster_lines::ControlPlane;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::state::cluster::{ClusterInputs, ClusterState};
use crate::domain::state::evidence::ClusterEvidence;
use crate::domain::state::node::LiveNode;
use crate::domain::state::objects::KnownObjects;
use crate::domain::state::pods::{PodsByNode, Requests};

/// The Nodes and Pods of an AKS cluster, as `kubectl get -o json` lists them.
const CLUSTER: &str = include_str!("tests/fixtures/run_rate/cluster.json");
const PRICES: &str = include_str!("tests/fixtures/run_rate/prices.csv");

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;

/// Reads an object with the collector's own struct for its kind.
fn sighting<Kind: WatchedObject>(json: &Value, resource: Resource, at: Time) -> Sighting {
    let object = <Kind as Deserialize>::deserialize(json).unwrap();
    Sighting {
        resource,
        uid: object.metadata().uid.clone(),
        version: 0,
        at,
        listed: true,
        deleted: false,
        unseen_since: None,
        content: object.into_content().unwrap(),
    }
}

fn read_cluster(now: Time) -> ClusterInputs {
    let cluster = ClusterId(Uuid::nil());
    let mut objects = KnownObjects::new(cluster, Vec::new());
    let mut pods = PodsByNode::default();

    let list: Value = serde_json::from_str(CLUSTER).unwrap();
    for item in list["items"].as_array().unwrap() {
        if item["kind"] == "Node" {
            objects.absorb(&sighting::<Node>(item, Resource::Nodes, now), None);
        } else if let Content::Pod(pod) = sighting::<Pod>(item, Resource::Pods, now).content {
            pods.add(&pod);
        }
    }

    ClusterInputs {
        cluster,
        objects: objects.by_id.into_values().collect(),
        pods,
        evidence: ClusterEvidence::default(),
        payers: HashMap::new(),
        control_plane: Some(ControlPlane {
            first_contact_at: now,
            versions: Vec::new(),
            tiers: Vec::new(),
        }),
    }
}

fn read_catalog() -> Catalog {
    let prices = read_prices(PRICES.as_bytes(), PriceKind::List).unwrap();
    let mut catalog = Catalog::default();
    for (id, price) in (1..).zip(prices) {
        catalog.prices.push(SourcedPrice {
            id,
            source: "prices.csv".to_owned(),
            is_imported: true,
            price,
        });
    }
    catalog
}

fn state_with(catalog: &Catalog) -> ClusterState {
    let now = "2026-03-01T12:00:00Z".parse().unwrap();
    ClusterState::of(read_cluster(now), catalog, now)
}

fn first_node_of<'a>(state: &'a ClusterState, pool: &str) -> &'a LiveNode {
    let name = format!("aks-{pool}-21436587-vmss000000");
    let mut nodes = state.nodes.iter();
    nodes.find(|node| node.record.name() == name).unwrap()
}

#[test]
fn the_run_rate_is_the_sum_of_the_machines_and_the_fee_that_have_a_price() {
    let state = state_with(&read_catalog());
    let run_rate = state.run_rate();

    // web:   2 Standard_D4ds_v5 on demand, at 0.226     0.452
    // batch: 1 Standard_D8ds_v5, at the later spot price 0.0817
    // gpu:   1 Standard_NC4as_T4_v3 on demand            0.526
    // The fee of the AKS cluster                         0.1
    //                                                    ------
    //                                                    1.1597
    assert_eq!(
        json!(run_rate.per_hour.cost),
        json!([{"amount": "1.1597", "currency": "USD"}])
    );
    assert_eq!(json!(run_rate.per_hour.guessed), json!([]));

    // The file has no price for the machine of the pool `cache`, nor for the GPU node's disk.
    assert_eq!(run_rate.unpriced_nodes, 1);
    assert_eq!(run_rate.unpriced_extras, 1);
    assert_eq!(first_node_of(&state, "cache").compute_rate(state.now), None);

    let spot_rate = first_node_of(&state, "batch").compute_rate(state.now);
    assert_eq!(spot_rate.unwrap().amount.to_string(), "0.0817");
}

#[test]
fn without_prices_nothing_is_free_and_the_state_names_the_lists_that_it_needs() {
    let state = state_with(&Catalog::default());
    let run_rate = state.run_rate();

    assert_eq!(json!(run_rate.per_hour.cost), json!([]));
    assert_eq!(run_rate.unpriced_nodes, 5);
    assert_eq!(run_rate.unpriced_extras, 2);

    let markets: Vec<_> = state
        .markets
        .iter()
        .map(|market| format!("{} {} {}", market.cloud, market.region, market.list))
        .collect();
    assert_eq!(
        markets,
        [
            "azure eastus disks",
            "azure eastus fees",
            "azure eastus linux",
            "azure eastus spot",
        ]
    );
}

#[test]
fn a_node_has_the_requests_of_the_pods_that_run_on_it() {
    let state = state_with(&read_catalog());

    // One pod of a Deployment, and one of a DaemonSet.
    let web = first_node_of(&state, "web");
    let on_web = Requests {
        cpu_millis: 500 + 100,
        memory_bytes: GIB + 256 * MIB,
        gpus: 0,
    };
    assert_eq!(web.pods.requests, on_web);
    assert_eq!(web.pods.workload_count, 1);

    // The pod on the spot node has finished, and a third pod of the Deployment is pending.
    let in_all = Requests {
        cpu_millis: 2 * 500 + 100 + 2_000,
        memory_bytes: 2 * GIB + 256 * MIB + 12 * GIB,
        gpus: 1,
    };
    assert_eq!(state.requests(), in_all);
}

#[test]
fn a_gpu_node_offers_its_card_to_pods() {
    let state = state_with(&read_catalog());
    let size = first_node_of(&state, "gpu").lines[0].size;

    let whole_node = Resources {
        cpu_millis: Some(4_000),
        memory_bytes: Some(28 * GIB),
        gpus: Some(1),
        ..Resources::default()
    };
    assert_eq!(size.gpus, Some(1));
    assert_eq!(size.gpu_offer, Some(whole_node));
}
