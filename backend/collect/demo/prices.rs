//! The prices and instance types of the simulated fleet.

use rust_decimal::{Decimal, dec};

use crate::collect::demo::fleet::FLEET;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::costs::disk;
use crate::domain::prices::fee;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{ANY_REGION, OTHER_CLOUD, Price, PriceComponent, Unit};

fn cloud_name(cloud: Option<Cloud>) -> String {
    cloud.map_or(OTHER_CLOUD, Cloud::as_str).to_owned()
}

pub fn prices(valid_from: Time) -> Vec<Price> {
    let mut prices = Vec::new();
    for (cluster, pool) in FLEET
        .iter()
        .flat_map(|cluster| cluster.pools.iter().map(move |pool| (cluster, pool)))
    {
        for (machine, rate) in pool
            .machines
            .iter()
            .filter_map(|machine| Some((machine, machine.rate?)))
        {
            let licence = if pool.os == "windows" {
                dec!(0.046) * Decimal::from(machine.vcpus)
            } else {
                Decimal::ZERO
            };
            for (capacity_type, share) in [
                (CapacityType::OnDemand, Decimal::ONE),
                (CapacityType::Spot, dec!(0.42)),
            ] {
                let price = Price {
                    cloud: cloud_name(cluster.cloud),
                    os: pool.os.to_owned(),
                    capacity_type,
                    rate: (rate * share + licence).round_dp(4).into(),
                    ..Price::listed(Cloud::Aws, cluster.region, machine.name, valid_from)
                };
                if !prices.contains(&price) {
                    prices.push(price);
                }
            }
        }
    }
    let extra = |cloud, item, rate: Decimal| Price {
        rate: rate.into(),
        ..Price::listed(cloud, ANY_REGION, item, valid_from)
    };
    let disk =
        |cloud, item, rate| extra(cloud, item, rate).of_part(PriceComponent::Disk, Unit::Month);
    let cluster_fee =
        |cloud, item, rate| extra(cloud, item, rate).of_part(PriceComponent::Fee, Unit::Hour);
    prices.extend([
        disk(Cloud::Aws, "gp3", dec!(0.08)),
        disk(Cloud::Aws, "gp2", dec!(0.1)),
        disk(Cloud::Aws, disk::UNKNOWN, dec!(1.6)),
        disk(Cloud::Gcp, "pd-balanced", dec!(0.11)),
        disk(Cloud::Azure, "P10 LRS", dec!(19.71)),
        disk(Cloud::Azure, disk::UNKNOWN, dec!(19.71)),
        cluster_fee(Cloud::Aws, fee::EKS, dec!(0.1)),
        cluster_fee(Cloud::Aws, fee::EKS_EXTENDED, dec!(0.5)),
        cluster_fee(Cloud::Gcp, fee::GKE, dec!(0.1)),
        cluster_fee(Cloud::Azure, fee::AKS, dec!(0.1)),
    ]);
    prices
}

pub fn instance_types() -> Vec<InstanceType> {
    let machines = FLEET.iter().flat_map(|cluster| {
        cluster
            .pools
            .iter()
            .flat_map(|pool| pool.machines)
            .map(|machine| (cluster.cloud, machine))
    });
    let mut types: Vec<_> = machines
        .map(|(cloud, machine)| InstanceType {
            cloud: cloud_name(cloud),
            name: machine.name.to_owned(),
            vcpus: Some(machine.vcpus.into()),
            memory_mib: Some(machine.gib << 10),
            arch: Some(machine.arch.to_owned()),
            gpus: Some(machine.gpus),
            gpu_model: None,
            local_ssd_gib: None,
        })
        .collect();
    types.sort_by(|one, other| one.name.cmp(&other.name));
    types.dedup();
    types
}
