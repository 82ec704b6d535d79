//! The demo's few machines. Their prices are samples, close to list prices but not current.

use rust_decimal::{Decimal, dec};

use crate::collect::demo::fleet::FLEET;
use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::costs::disk;
use crate::domain::prices::fee;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{ANY_REGION, OTHER_CLOUD, Price, PriceComponent, Unit};

pub struct Machine {
    pub name: &'static str,
    pub vcpus: i64,
    pub gib: i64,
    pub gpus: i32,
    pub arch: &'static str,
    /// `None` shows how a missing price looks.
    rate: Option<Decimal>,
}

const fn machine(name: &'static str, vcpus: i64, gib: i64, rate: Decimal) -> Machine {
    Machine {
        name,
        vcpus,
        gib,
        gpus: 0,
        arch: "amd64",
        rate: Some(rate),
    }
}

pub const M5_2XLARGE: Machine = machine("m5.2xlarge", 8, 32, dec!(0.384));
pub const M6I_XLARGE: Machine = machine("m6i.xlarge", 4, 16, dec!(0.192));
pub const M6I_2XLARGE: Machine = machine("m6i.2xlarge", 8, 32, dec!(0.384));
pub const C6I_2XLARGE: Machine = machine("c6i.2xlarge", 8, 16, dec!(0.34));
pub const C6I_4XLARGE: Machine = machine("c6i.4xlarge", 16, 32, dec!(0.68));
pub const R6I_2XLARGE: Machine = machine("r6i.2xlarge", 8, 64, dec!(0.504));
pub const M7G_2XLARGE: Machine = Machine {
    arch: "arm64",
    ..machine("m7g.2xlarge", 8, 32, dec!(0.3264))
};
pub const G5_2XLARGE: Machine = Machine {
    gpus: 1,
    ..machine("g5.2xlarge", 8, 32, dec!(1.212))
};
pub const N2_STANDARD_8: Machine = machine("n2-standard-8", 8, 32, dec!(0.388472));
pub const E2_STANDARD_4: Machine = machine("e2-standard-4", 4, 16, dec!(0.134));
pub const D4S_V3: Machine = machine("Standard_D4s_v3", 4, 16, dec!(0.24));
pub const METAL_32C: Machine = machine("metal-32c", 32, 128, dec!(0.3));
pub const METAL_64C: Machine = Machine {
    rate: None,
    ..machine("metal-64c", 64, 256, Decimal::ZERO)
};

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
