//! The sample prices and the instance types of the simulated fleet.

use rust_decimal::{Decimal, dec};

use crate::collect::demo::catalog::Machine;
use crate::collect::demo::fleet::{Cluster, FLEET, Pool};
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::costs::disk;
use crate::domain::prices::fee;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{ANY_REGION, OTHER_CLOUD, Price, PriceComponent, Unit};

/// A spot machine costs this part of its on-demand price.
const SPOT_FACTOR: Decimal = dec!(0.42);
const WINDOWS_LICENSE_PER_VCPU: Decimal = dec!(0.046);

/// The prices of all the fleet's machines, and of its disks and cluster fees.
pub fn prices(valid_from: Time) -> Vec<Price> {
    let mut prices = Vec::new();
    for cluster in FLEET {
        for pool in cluster.pools {
            for price in pool_prices(cluster, pool, valid_from) {
                if !prices.contains(&price) {
                    prices.push(price);
                }
            }
        }
    }
    prices.extend(disk_and_fee_prices(valid_from));
    prices
}

/// An on-demand price and a spot price for each of a pool's machines.
fn pool_prices(cluster: &Cluster, pool: &Pool, valid_from: Time) -> Vec<Price> {
    let mut prices = Vec::new();
    for machine in pool.machines {
        let Some(linux_rate) = machine.rate else {
            continue;
        };
        let license = if pool.os == "windows" {
            WINDOWS_LICENSE_PER_VCPU * Decimal::from(machine.vcpus)
        } else {
            Decimal::ZERO
        };
        for (capacity_type, factor) in [
            (CapacityType::OnDemand, Decimal::ONE),
            (CapacityType::Spot, SPOT_FACTOR),
        ] {
            prices.push(Price {
                cloud: cloud_name(cluster),
                os: pool.os.to_owned(),
                capacity_type,
                rate: (linux_rate * factor + license).round_dp(4).into(),
                ..Price::listed(Cloud::Aws, cluster.region, machine.name, valid_from)
            });
        }
    }
    prices
}

fn disk_and_fee_prices(valid_from: Time) -> Vec<Price> {
    let disks = [
        (Cloud::Aws, "gp3", dec!(0.08)),
        (Cloud::Aws, "gp2", dec!(0.1)),
        (Cloud::Aws, disk::UNKNOWN, dec!(1.6)),
        (Cloud::Gcp, "pd-balanced", dec!(0.11)),
        (Cloud::Azure, "P10 LRS", dec!(19.71)),
        (Cloud::Azure, disk::UNKNOWN, dec!(19.71)),
    ];
    let cluster_fees = [
        (Cloud::Aws, fee::EKS, dec!(0.1)),
        (Cloud::Aws, fee::EKS_EXTENDED, dec!(0.5)),
        (Cloud::Gcp, fee::GKE, dec!(0.1)),
        (Cloud::Azure, fee::AKS, dec!(0.1)),
    ];

    let mut prices = Vec::new();
    for (cloud, item, monthly_rate) in disks {
        let price = price_in_any_region(cloud, item, monthly_rate, valid_from);
        prices.push(price.of_part(PriceComponent::Disk, Unit::Month));
    }
    for (cloud, item, hourly_rate) in cluster_fees {
        let price = price_in_any_region(cloud, item, hourly_rate, valid_from);
        prices.push(price.of_part(PriceComponent::Fee, Unit::Hour));
    }
    prices
}

fn price_in_any_region(cloud: Cloud, item: &str, rate: Decimal, valid_from: Time) -> Price {
    Price {
        rate: rate.into(),
        ..Price::listed(cloud, ANY_REGION, item, valid_from)
    }
}

/// The sizes of all the fleet's machines, each one once.
pub fn instance_types() -> Vec<InstanceType> {
    let mut types = Vec::new();
    for cluster in FLEET {
        for machine in cluster.pools.iter().flat_map(|pool| pool.machines) {
            types.push(instance_type(cluster, machine));
        }
    }
    types.sort_by(|one, other| one.name.cmp(&other.name));
    types.dedup();
    types
}

fn instance_type(cluster: &Cluster, machine: &Machine) -> InstanceType {
    InstanceType {
        cloud: cloud_name(cluster),
        name: machine.name.to_owned(),
        vcpus: Some(machine.vcpus.into()),
        memory_mib: Some(machine.memory_gib * 1_024),
        arch: Some(machine.arch.to_owned()),
        gpus: Some(machine.gpus),
        ..InstanceType::default()
    }
}

/// The name under which the prices of a cluster's cloud are stored.
fn cloud_name(cluster: &Cluster) -> String {
    cluster.cloud.map_or(OTHER_CLOUD, Cloud::as_str).to_owned()
}
