//! What a SKU of Google's billing catalog prices. Only its description says so.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::prices::price::PriceComponent;
use crate::domain::prices::price::PriceComponent::{
    Core, Disk, Fee, Gpu, Instance, Iops, Memory, Throughput,
};
use crate::domain::prices::{fee, google};

/// What is priced, by the names that a price file has too.
pub struct Subject {
    pub component: PriceComponent,
    pub item: String,
}

impl Subject {
    /// Whether its price depends on the machine's system and on how that is bought.
    pub fn is_of_machine(&self) -> bool {
        self.component.is_compute() || self.item.ends_with(google::LOCAL_SSD)
    }
}

/// A description that is the same for every family. A place may follow it.
struct Fixed {
    description: &'static str,
    component: PriceComponent,
    item: &'static str,
}

const fn fixed(description: &'static str, component: PriceComponent, item: &'static str) -> Fixed {
    Fixed {
        description,
        component,
        item,
    }
}

const FIXED: &[Fixed] = &[
    fixed("Micro Instance with burstable CPU", Instance, "f1-micro"),
    fixed("Small Instance with 1 VCPU", Instance, "g1-small"),
    fixed(
        "Memory Optimized Upgrade Premium for Memory-optimized Instance Core",
        Core,
        google::M2_PREMIUM,
    ),
    fixed(
        "Memory Optimized Upgrade Premium for Memory-optimized Instance Ram",
        Memory,
        google::M2_PREMIUM,
    ),
    fixed("SSD backed Local Storage", Disk, google::LOCAL_SSD),
    fixed("Storage PD Capacity", Disk, "pd-standard"),
    fixed("Balanced PD Capacity", Disk, "pd-balanced"),
    fixed("SSD backed PD Capacity", Disk, "pd-ssd"),
    fixed("Regional Storage PD Capacity", Disk, "regional-pd-standard"),
    fixed(
        "Regional Balanced PD Capacity",
        Disk,
        "regional-pd-balanced",
    ),
    fixed("Regional SSD backed PD Capacity", Disk, "regional-pd-ssd"),
    fixed("Extreme PD Capacity", Disk, "pd-extreme"),
    fixed("Extreme PD IOPS", Iops, "pd-extreme"),
    fixed("Hyperdisk Balanced Capacity", Disk, "hyperdisk-balanced"),
    fixed("Hyperdisk Balanced IOPS", Iops, "hyperdisk-balanced"),
    fixed(
        "Hyperdisk Balanced Throughput",
        Throughput,
        "hyperdisk-balanced",
    ),
    fixed("Hyperdisk Extreme Capacity", Disk, "hyperdisk-extreme"),
    fixed("Hyperdisk Extreme IOPS", Iops, "hyperdisk-extreme"),
    fixed("Zonal Kubernetes Clusters", Fee, fee::GKE),
    fixed("Regional Kubernetes Clusters", Fee, fee::GKE),
    fixed(
        "Extended Period Kubernetes Clusters",
        Fee,
        fee::GKE_EXTENDED,
    ),
];

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// What says where a SKU holds, and that it is for spot. Its other fields say both.
static CIRCUMSTANCES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(Spot )?Preemptible | attached to (Spot )?[Pp]reemptible VMs| (running )?in .+$")
});
static MACHINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?<family>[A-Z]\d\w*) )?(?:AMD |Arm |Predefined )?",
        r"(?<class>Custom |Compute optimized |Memory-optimized )?(?<extended>Extended )?",
        r"(?:Instance )?(?<part>Core|Ram|RAM)$",
    ))
});
static GPU: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(Nvidia .+|H200 141GB) GPU|(RTX 6000 96GB))$"));
static LOCAL_SSD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([A-Z]\d\w*) Instance Local SSD$"));

/// Sole tenancy, commitments and reservations have more words, and so match nothing.
pub fn subject(description: &str) -> Option<Subject> {
    let plain = CIRCUMSTANCES.replace_all(description, "");
    if let Some(known) = FIXED.iter().find(|known| known.description == plain) {
        return Some(Subject {
            component: known.component,
            item: known.item.to_owned(),
        });
    }
    if let Some(found) = GPU.captures(&plain) {
        return Some(Subject {
            component: Gpu,
            item: google::gpu_model(found.get(1).or(found.get(2))?.as_str()),
        });
    }
    if let Some(found) = LOCAL_SSD.captures(&plain) {
        return Some(Subject {
            component: Disk,
            item: format!("{}-{}", found[1].to_lowercase(), google::LOCAL_SSD),
        });
    }
    core_or_memory(&plain)
}

fn core_or_memory(description: &str) -> Option<Subject> {
    let found = MACHINE.captures(description)?;
    let family = found
        .name("family")
        .map(|family| family.as_str().to_lowercase());
    let mut item = match found.name("class").map(|class| class.as_str()) {
        Some("Custom ") => format!("{}-custom", family.as_deref().unwrap_or("n1")),
        Some("Compute optimized ") => "c2".to_owned(),
        Some(_) => family.unwrap_or_else(|| "m1".to_owned()),
        None => family?,
    };
    if found.name("extended").is_some() {
        item += "-ext";
    }
    Some(Subject {
        component: if &found["part"] == "Core" {
            Core
        } else {
            Memory
        },
        item,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_plain_skus_price_a_part() {
        for (description, expected) in [
            (
                "N1 Predefined Instance Ram running in Americas",
                "memory:n1",
            ),
            (
                "Spot Preemptible N2D AMD Instance Core running in Americas",
                "core:n2d",
            ),
            (
                "N2D AMD Custom Extended Ram running in Americas",
                "memory:n2d-custom-ext",
            ),
            ("Custom Instance Core running in Americas", "core:n1-custom"),
            ("Compute optimized Core running in Americas", "core:c2"),
            (
                "M3 Memory-optimized Instance Ram running in Americas",
                "memory:m3",
            ),
            (
                "M4Ultramem224 Instance Core running in Americas",
                "core:m4ultramem224",
            ),
            (
                "Nvidia Tesla A100 80GB GPU running in Americas",
                "gpu:a100-80gb",
            ),
            (
                "Nvidia L4 GPU attached to Spot Preemptible VMs running in Americas",
                "gpu:l4",
            ),
            ("H200 141GB GPU running in Americas", "gpu:h200-141gb"),
            (
                "E2 Custom Instance Core running in Americas",
                "core:e2-custom",
            ),
            (
                "C4 Instance Local SSD running in Americas",
                "disk:c4-local-ssd",
            ),
            (
                "SSD backed Local Storage attached to Spot Preemptible VMs in Northern Virginia",
                "disk:local-ssd",
            ),
            ("Balanced PD Capacity", "disk:pd-balanced"),
            (
                "Hyperdisk Balanced IOPS in Mumbai",
                "iops:hyperdisk-balanced",
            ),
            ("Zonal Kubernetes Clusters", "fee:gke"),
            ("N2 Sole Tenancy Instance Core running in Americas", ""),
            ("Commitment v1: N2 Cpu in Americas for 1 Year", ""),
            (
                "Nvidia L4 GPU attached to DWS Defined Duration VMs running in Americas",
                "",
            ),
            ("Hyperdisk Balanced Capacity Confidential Mode in Iowa", ""),
        ] {
            let key = subject(description).map(|subject| subject.component.key(&subject.item));
            assert_eq!(key.unwrap_or_default(), expected, "{description}");
        }
    }
}
