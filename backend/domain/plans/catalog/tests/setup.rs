//! Small catalogues, pools and classes.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::at;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, STORAGE};
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::catalog::region::RegionPrices;
use crate::domain::plans::machine_type::MachineType;
use crate::domain::plans::scenario::Pool;
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{Price, SourcedPrice};

/// A type as the public price feed gives it.
pub fn from_feed(name: &str, vcpus: i64, memory_mib: i64) -> InstanceType {
    InstanceType {
        vcpus: Some(vcpus.into()),
        memory_mib: Some(memory_mib),
        ..InstanceType::named(Cloud::Aws, name)
    }
}

pub fn list_price(name: &str, rate: &str) -> Price {
    Price {
        rate: rate.parse::<rust_decimal::Decimal>().unwrap().into(),
        ..Price::listed(Cloud::Aws, "us-east-1", name, at("00:00"))
    }
}

pub fn region_prices(types: Vec<InstanceType>, prices: Vec<Price>) -> RegionPrices {
    let mut catalog = Catalog {
        types,
        ..Catalog::default()
    };
    for (id, price) in (0..).zip(prices) {
        catalog.prices.push(SourcedPrice {
            id,
            source: String::new(),
            is_imported: false,
            price,
        });
    }
    RegionPrices {
        cloud: Cloud::Aws,
        region: "us-east-1".to_owned(),
        catalog,
        cluster: Uuid::nil().into(),
        now: at("12:00"),
    }
}

pub fn catalog_of(types: Vec<InstanceType>) -> MachineCatalog {
    MachineCatalog::from_prices(region_prices(types, Vec::new()))
}

pub fn pool(name: &str, class_kind: &str, class_name: &str) -> Value {
    json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"spec": {"nodeClassRef": {"kind": class_kind, "name": class_name}}}},
    })
}

/// The pool `general`, and its class of this kind.
pub fn pool_with_class(kind: &str, spec: Value) -> Vec<Value> {
    let class = json!({"kind": kind, "metadata": {"name": "default"}, "spec": spec});
    vec![pool("general", kind, "default"), class]
}

pub fn ec2(spec: Value) -> Vec<Value> {
    pool_with_class("EC2NodeClass", spec)
}

pub fn machine<'a>(pools: &'a [Pool], name: &str) -> &'a MachineType {
    let mut types = pools[0].types.types.iter();
    types.find(|machine| machine.name == name).unwrap()
}

pub fn names(pools: &[Pool]) -> Vec<&str> {
    let types = pools[0].types.types.iter();
    types.map(|machine| machine.name.as_str()).collect()
}

/// What pods can have of a type, as in `1930m 6903Mi 29 pods 17408Mi`.
pub fn allocatable(machine: &MachineType) -> String {
    let amount = |resource| machine.allocatable.get(resource);
    let memory = amount(MEMORY) >> 20;
    let storage = amount(STORAGE) >> 20;
    format!(
        "{}m {memory}Mi {} pods {storage}Mi",
        amount(CPU),
        amount(PODS)
    )
}
