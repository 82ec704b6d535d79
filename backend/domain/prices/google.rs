//! Google prices no machine types, only their parts: cores and memory by family, GPUs and local SSDs.
//!
//! What the Compute API says of a type comes first. Without it, a type is priced only where its name tells its size.

use rust_decimal::{Decimal, dec};

use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;

pub const LOCAL_SSD: &str = "local-ssd";
/// What an M2 machine pays on top of M1's rates.
pub const M2_PREMIUM: &str = "m2-premium";
/// The families whose local SSDs have a price of their own, under the name `FAMILY-local-ssd`.
const OWN_LOCAL_SSD: [&str; 4] = ["c4", "c4a", "c4d", "c4n"];

/// The GiB for each vCPU of some families' types.
struct Ratios {
    families: &'static [&'static str],
    standard: Decimal,
    highmem: Decimal,
    highcpu: Decimal,
}

const RATIOS: [Ratios; 4] = [
    Ratios {
        families: &["n1"],
        standard: dec!(3.75),
        highmem: dec!(6.5),
        highcpu: dec!(0.9),
    },
    Ratios {
        families: &["e2", "n2", "n2d", "t2a", "t2d", "c2", "g2", "h3"],
        standard: dec!(4),
        highmem: dec!(8),
        highcpu: dec!(1),
    },
    Ratios {
        families: &["c2d", "c3", "c3d", "c4a", "n4", "n4a", "n4d"],
        standard: dec!(4),
        highmem: dec!(8),
        highcpu: dec!(2),
    },
    Ratios {
        families: &["c4", "c4n"],
        standard: dec!(3.75),
        highmem: dec!(7.75),
        highcpu: dec!(2),
    },
];

/// The GiB of the types that depart from their family's ratio.
fn odd_memory(name: &str) -> Option<i64> {
    match name {
        "e2-micro" => Some(1),
        "e2-small" => Some(2),
        "e2-medium" => Some(4),
        "n2-highmem-128" => Some(864),
        "c3d-highcpu-30" => Some(59),
        "c3d-highcpu-60" => Some(118),
        "c3d-highcpu-90" => Some(177),
        "c3d-highcpu-180" => Some(354),
        "c3d-highcpu-360" => Some(708),
        "c4-standard-2" | "c4n-standard-2" => Some(7),
        "c4-highmem-2" | "c4n-highmem-2" => Some(15),
        _ => None,
    }
}

/// A line of types that are named after their GPUs, such as `a2-highgpu-4g`. The sizes are for each GPU.
struct GpuLine {
    prefix: &'static str,
    model: &'static str,
    vcpus: i64,
    gib: i64,
    ssd_gib: i64,
}

const GPU_LINES: [GpuLine; 5] = [
    GpuLine {
        prefix: "a2-highgpu-",
        model: "a100",
        vcpus: 12,
        gib: 85,
        ssd_gib: 0,
    },
    GpuLine {
        prefix: "a2-megagpu-",
        model: "a100",
        vcpus: 6,
        gib: 85,
        ssd_gib: 0,
    },
    GpuLine {
        prefix: "a2-ultragpu-",
        model: "a100-80gb",
        vcpus: 12,
        gib: 170,
        ssd_gib: 375,
    },
    GpuLine {
        prefix: "a3-highgpu-",
        model: "h100-80gb",
        vcpus: 26,
        gib: 234,
        ssd_gib: 750,
    },
    GpuLine {
        prefix: "a3-megagpu-",
        model: "h100-mega-80gb",
        vcpus: 26,
        gib: 234,
        ssd_gib: 750,
    },
];

/// A GPU's name as prices have it, from a label such as `nvidia-tesla-t4` or a description such as `Nvidia Tesla T4`.
pub fn gpu_model(name: &str) -> String {
    let name = name.trim().to_lowercase().replace(' ', "-");
    let model = name
        .trim_start_matches("nvidia-")
        .trim_start_matches("tesla-");
    match model {
        "h100-80gb-mega" | "h100-80gb-plus" => "h100-mega-80gb".to_owned(),
        "rtx-6000-96gb" => "rtx-pro-6000".to_owned(),
        model => model.to_owned(),
    }
}

/// The name under which a family's local SSDs are priced.
pub fn local_ssd(family: &str) -> String {
    if OWN_LOCAL_SSD.contains(&family) {
        format!("{family}-{LOCAL_SSD}")
    } else {
        LOCAL_SSD.to_owned()
    }
}

pub struct MachineType<'a> {
    /// In lower case.
    name: String,
    facts: Option<&'a InstanceType>,
}

impl<'a> MachineType<'a> {
    pub fn new(name: &str, facts: Option<&'a InstanceType>) -> Self {
        Self {
            name: name.to_lowercase(),
            facts,
        }
    }

    pub fn parts(&self) -> Result<Vec<Part>, String> {
        let mut parts = self
            .cores_and_memory()
            .ok_or_else(|| self.unknown("The size"))?;
        if self.has_gpus() {
            parts.push(
                self.gpus()
                    .ok_or_else(|| self.unknown("The number of GPUs"))?,
            );
        }
        if self.bundles_local_ssd() {
            let gib = self
                .local_ssd_gib()
                .ok_or_else(|| self.unknown("The size of the local SSDs"))?;
            parts.push(Part::new(
                PriceComponent::Disk,
                local_ssd(self.family()),
                gib,
            ));
        }
        Ok(parts)
    }

    fn unknown(&self, what: &str) -> String {
        format!(
            "{what} of {} is not known. Add its Google Cloud project as an account, or import the type or its price",
            self.name
        )
    }

    fn word(&self, place: usize) -> &str {
        self.name.split('-').nth(place).unwrap_or_default()
    }

    pub fn family(&self) -> &str {
        if self.word(0) == "custom" {
            "n1"
        } else {
            self.word(0)
        }
    }

    /// The words after `custom` in `[FAMILY-]custom-VCPUS-MIB[-ext]`.
    fn custom_size(&self) -> Option<&str> {
        Some(self.name.split_once("custom-")?.1)
    }

    /// The name under which its cores and memory are priced.
    fn rate_family(&self) -> String {
        match self.family() {
            "m4" if self.name == "m4-ultramem-224" => "m4ultramem224".to_owned(),
            "a3" if self.word(1) == "ultragpu" => "a3ultra".to_owned(),
            "m2" => "m1".to_owned(),
            // G2's custom types cost what its other types do.
            family if family != "g2" && self.custom_size().is_some() => format!("{family}-custom"),
            family => family.to_owned(),
        }
    }

    fn cores_and_memory(&self) -> Option<Vec<Part>> {
        let family = self.rate_family();
        let vcpus = self.billed_vcpus()?;
        let gib = self.gib()?;
        let most_gib_per_vcpu = if self.family() == "n1" {
            dec!(6.5)
        } else {
            dec!(8)
        };
        let usual_gib = if self.name.ends_with("-ext") {
            gib.min(vcpus * most_gib_per_vcpu)
        } else {
            gib
        };

        let mut parts = vec![
            Part::new(PriceComponent::Core, &family, vcpus),
            Part::new(PriceComponent::Memory, &family, usual_gib),
        ];
        if usual_gib < gib {
            parts.push(Part::new(
                PriceComponent::Memory,
                format!("{family}-ext"),
                gib - usual_gib,
            ));
        }
        if self.family() == "m2" {
            parts.push(Part::new(PriceComponent::Core, M2_PREMIUM, vcpus));
            parts.push(Part::new(PriceComponent::Memory, M2_PREMIUM, gib));
        }
        Some(parts)
    }

    fn billed_vcpus(&self) -> Option<Decimal> {
        let custom_vcpus = self.custom_size().and_then(|size| size.split('-').next());
        // E2's shared-core types report two vCPUs, and are billed for less.
        match custom_vcpus.unwrap_or(self.word(1)) {
            "micro" if self.family() == "e2" => return Some(dec!(0.25)),
            "small" if self.family() == "e2" => return Some(dec!(0.5)),
            "medium" if self.family() == "e2" => return Some(dec!(1)),
            _ => {}
        }
        if let Some(vcpus) = self.facts.and_then(|facts| facts.vcpus) {
            return Some(vcpus);
        }
        match self.gpu_line() {
            Some(line) => Some(self.gpus_in_name()? * Decimal::from(line.vcpus)),
            None => number(custom_vcpus.unwrap_or(self.word(2))),
        }
    }

    fn gib(&self) -> Option<Decimal> {
        let known_mib = self
            .facts
            .and_then(|facts| facts.memory_mib)
            .map(Decimal::from);
        let custom_mib = self
            .custom_size()
            .and_then(|size| number(size.split('-').nth(1)?));
        if let Some(mib) = known_mib.or(custom_mib) {
            // The API rounds to whole MiB, and the bill does not: 1843 MiB are billed as 1.8 GiB.
            return Some((mib / dec!(1024)).round_dp(2));
        }
        if let Some(gib) = odd_memory(&self.name) {
            return Some(gib.into());
        }
        if let Some(line) = self.gpu_line() {
            return Some(self.gpus_in_name()? * Decimal::from(line.gib));
        }
        // A bare-metal type has all the memory of its host, whatever the ratio.
        if self.name.ends_with("-metal") {
            return None;
        }
        let ratios = RATIOS
            .iter()
            .find(|ratios| ratios.families.contains(&self.family()))?;
        let ratio = match self.word(1) {
            "standard" => ratios.standard,
            "highmem" => ratios.highmem,
            "highcpu" => ratios.highcpu,
            _ => return None,
        };
        Some(number(self.word(2))? * ratio)
    }

    fn gpu_line(&self) -> Option<&'static GpuLine> {
        GPU_LINES
            .iter()
            .find(|line| self.name.starts_with(line.prefix))
    }

    fn gpus_in_name(&self) -> Option<Decimal> {
        number(self.word(2).strip_suffix('g')?)
    }

    fn has_gpus(&self) -> bool {
        let is_gpu_family = self.family().starts_with(['a', 'g']) && self.family() != "g1";
        is_gpu_family || self.facts.is_some_and(|facts| facts.gpus > Some(0))
    }

    /// The GPUs that come with the type, if that is known.
    pub fn gpus(&self) -> Option<Part> {
        let gpus = |model: &str, count: Decimal| Some(Part::new(PriceComponent::Gpu, model, count));
        // G4's small types have a fraction of a card, which the API's whole number cannot say.
        if self.family() == "g4" {
            return gpus("rtx-pro-6000", self.billed_vcpus()? / dec!(48));
        }
        if let Some(InstanceType {
            gpus: Some(count @ 1..),
            gpu_model: Some(model),
            ..
        }) = self.facts
        {
            return gpus(&gpu_model(model), (*count).into());
        }
        if self.family() == "g2" {
            let vcpus = self.billed_vcpus()?;
            return gpus(
                "l4",
                if (vcpus % dec!(24)).is_zero() {
                    vcpus / dec!(12)
                } else {
                    dec!(1)
                },
            );
        }
        gpus(self.gpu_line()?.model, self.gpus_in_name()?)
    }

    /// Whether its price includes local SSDs.
    pub fn bundles_local_ssd(&self) -> bool {
        if let Some(gib) = self.facts.and_then(|facts| facts.local_ssd_gib) {
            return gib > 0;
        }
        if self.name.ends_with("nolssd") {
            return false;
        }
        self.name.contains("lssd")
            || self.word(1) == "ultragpu"
            || ["z3", "a3", "a4", "a4x"].contains(&self.family())
    }

    fn local_ssd_gib(&self) -> Option<Decimal> {
        match self.facts.and_then(|facts| facts.local_ssd_gib) {
            Some(gib) => Some(gib.into()),
            None => Some(self.gpus_in_name()? * Decimal::from(self.gpu_line()?.ssd_gib)),
        }
    }
}

fn number(word: &str) -> Option<Decimal> {
    word.parse::<u32>().ok().map(Decimal::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::cloud::Cloud;

    fn parts(name: &str, facts: Option<&InstanceType>) -> String {
        match MachineType::new(name, facts).parts() {
            Ok(parts) => {
                let parts = parts
                    .iter()
                    .map(|part| format!("{} {}", part.quantity.normalize(), part.key()));
                parts.collect::<Vec<_>>().join(", ")
            }
            Err(reason) => reason,
        }
    }

    #[test]
    fn a_name_gives_the_parts_where_it_tells_them() {
        assert_eq!(
            parts("g2-custom-4-16384", None),
            "4 core:g2, 16 memory:g2, 1 gpu:l4"
        );
        assert_eq!(
            parts("g2-custom-48-196608", None),
            "48 core:g2, 192 memory:g2, 4 gpu:l4"
        );
        assert_eq!(parts("c3d-highcpu-30", None), "30 core:c3d, 59 memory:c3d");
        assert_eq!(
            parts("e2-custom-medium-4096", None),
            "1 core:e2-custom, 4 memory:e2-custom"
        );
        assert_eq!(
            parts("custom-2-20480-ext", None),
            "2 core:n1-custom, 13 memory:n1-custom, 7 memory:n1-custom-ext"
        );
    }

    #[test]
    fn a_type_is_never_priced_without_its_gpus_or_local_ssds() {
        let sized = InstanceType {
            vcpus: Some(dec!(8)),
            memory_mib: Some(32_768),
            ..InstanceType::named(Cloud::Gcp, "")
        };
        assert!(
            parts("c3-standard-8-lssd", Some(&sized)).starts_with("The size of the local SSDs")
        );
        assert!(parts("g9-standard-8", Some(&sized)).starts_with("The number of GPUs"));
    }

    #[test]
    fn the_apis_facts_come_before_the_name() {
        let facts = InstanceType {
            vcpus: Some(dec!(8)),
            memory_mib: Some(30_720),
            gpus: Some(2),
            gpu_model: Some("nvidia-l4".to_owned()),
            local_ssd_gib: Some(375),
            ..InstanceType::named(Cloud::Gcp, "")
        };
        assert_eq!(
            parts("g2-standard-8", Some(&facts)),
            "8 core:g2, 30 memory:g2, 2 gpu:l4, 375 disk:local-ssd"
        );
    }
}
