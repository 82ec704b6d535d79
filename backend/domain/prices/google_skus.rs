//! Works out what a SKU of Google's billing catalog prices.
//!
//! A SKU is one billed product, such as an hour of an N2 core in the Americas. No field says which
//! family or part it is for, so that is read from its description.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::prices::price::PriceComponent;
use crate::domain::prices::price::PriceComponent::{
    Core, Disk, Fee, Gpu, Instance, Iops, Memory, Throughput,
};
use crate::domain::prices::{fee, google};

/// What a SKU prices, by the names that a price file uses too.
pub struct Subject {
    pub component: PriceComponent,
    pub item: String,
}

impl Subject {
    fn new(component: PriceComponent, item: impl Into<String>) -> Self {
        Self {
            component,
            item: item.into(),
        }
    }

    /// Whether the price depends on the machine's operating system and capacity type.
    pub fn is_of_machine(&self) -> bool {
        self.component.is_compute() || self.item.ends_with(google::LOCAL_SSD)
    }
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The words that say where a SKU holds, and that it is for spot. Other fields say both as well.
static PLACE_AND_SPOT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(Spot )?Preemptible | attached to (Spot )?[Pp]reemptible VMs| (running )?in .+$")
});

/// Matches a description such as `N2D AMD Custom Extended Ram`.
static CORE_OR_MEMORY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?<family>[A-Z]\d\w*) )?(?:AMD |Arm |Predefined )?",
        r"(?<class>Custom |Compute optimized |Memory-optimized )?(?<extended>Extended )?",
        r"(?:Instance )?(?<part>Core|Ram|RAM)$",
    ))
});

/// Matches a description such as `Nvidia L4 GPU`.
static GPU: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^((Nvidia .+|H200 141GB) GPU|RTX 6000 96GB)$"));

/// Matches a description such as `C4 Instance Local SSD`.
static LOCAL_SSD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<family>[A-Z]\d\w*) Instance Local SSD$"));

/// What the SKU with this description prices, or `None` if nodeledger has no use for it.
///
/// The descriptions of sole tenancy, commitments and reservations have further words, and so match
/// nothing here.
pub fn subject(description: &str) -> Option<Subject> {
    let product = PLACE_AND_SPOT.replace_all(description, "");
    fixed_product(&product)
        .or_else(|| gpu(&product))
        .or_else(|| local_ssd(&product))
        .or_else(|| core_or_memory(&product))
}

/// The products whose descriptions follow no pattern.
fn fixed_product(product: &str) -> Option<Subject> {
    let subject = match product {
        "Micro Instance with burstable CPU" => Subject::new(Instance, "f1-micro"),
        "Small Instance with 1 VCPU" => Subject::new(Instance, "g1-small"),
        "Memory Optimized Upgrade Premium for Memory-optimized Instance Core" => {
            Subject::new(Core, google::M2_PREMIUM)
        }
        "Memory Optimized Upgrade Premium for Memory-optimized Instance Ram" => {
            Subject::new(Memory, google::M2_PREMIUM)
        }
        "SSD backed Local Storage" => Subject::new(Disk, google::LOCAL_SSD),
        "Storage PD Capacity" => Subject::new(Disk, "pd-standard"),
        "Balanced PD Capacity" => Subject::new(Disk, "pd-balanced"),
        "SSD backed PD Capacity" => Subject::new(Disk, "pd-ssd"),
        "Regional Storage PD Capacity" => Subject::new(Disk, "regional-pd-standard"),
        "Regional Balanced PD Capacity" => Subject::new(Disk, "regional-pd-balanced"),
        "Regional SSD backed PD Capacity" => Subject::new(Disk, "regional-pd-ssd"),
        "Extreme PD Capacity" => Subject::new(Disk, "pd-extreme"),
        "Extreme PD IOPS" => Subject::new(Iops, "pd-extreme"),
        "Hyperdisk Balanced Capacity" => Subject::new(Disk, "hyperdisk-balanced"),
        "Hyperdisk Balanced IOPS" => Subject::new(Iops, "hyperdisk-balanced"),
        "Hyperdisk Balanced Throughput" => Subject::new(Throughput, "hyperdisk-balanced"),
        "Hyperdisk Extreme Capacity" => Subject::new(Disk, "hyperdisk-extreme"),
        "Hyperdisk Extreme IOPS" => Subject::new(Iops, "hyperdisk-extreme"),
        "Zonal Kubernetes Clusters" | "Regional Kubernetes Clusters" => Subject::new(Fee, fee::GKE),
        "Extended Period Kubernetes Clusters" => Subject::new(Fee, fee::GKE_EXTENDED),
        _ => return None,
    };
    Some(subject)
}

fn gpu(product: &str) -> Option<Subject> {
    if !GPU.is_match(product) {
        return None;
    }
    let name = product.strip_suffix(" GPU").unwrap_or(product);
    Some(Subject::new(Gpu, google::gpu_model(name)))
}

fn local_ssd(product: &str) -> Option<Subject> {
    let words = LOCAL_SSD.captures(product)?;
    let family = words["family"].to_lowercase();
    Some(Subject::new(
        Disk,
        format!("{family}-{}", google::LOCAL_SSD),
    ))
}

fn core_or_memory(product: &str) -> Option<Subject> {
    let words = CORE_OR_MEMORY.captures(product)?;
    let family = words
        .name("family")
        .map(|family| family.as_str().to_lowercase());
    let class = words.name("class").map(|class| class.as_str().trim_end());

    // The first family of each class is described without its name.
    let mut item = match class {
        Some("Custom") => format!("{}-custom", family.as_deref().unwrap_or("n1")),
        Some("Compute optimized") => "c2".to_owned(),
        Some("Memory-optimized") => family.unwrap_or_else(|| "m1".to_owned()),
        _ => family?,
    };
    if words.name("extended").is_some() {
        item += "-ext";
    }

    let component = match &words["part"] {
        "Core" => Core,
        _ => Memory,
    };
    Some(Subject::new(component, item))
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
