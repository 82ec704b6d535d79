//! Takes a Google machine type apart into what Google prices: cores and memory by family, GPUs and
//! local SSDs. Google has no prices for whole machine types.
//!
//! What the Compute API says of a type comes first. Without that, a type is priced only where its
//! name tells its size.

use rust_decimal::{Decimal, dec};

use crate::domain::prices::google_sizes;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent::{Core, Disk, Gpu, Memory};

/// The name under which local SSDs are priced.
pub const LOCAL_SSD: &str = "local-ssd";

/// The name of the price that an M2 machine pays on top of M1's rates.
pub const M2_PREMIUM: &str = "m2-premium";

/// The families whose local SSDs have a price of their own, under the name `FAMILY-local-ssd`.
const FAMILIES_WITH_SSD_PRICE: [&str; 4] = ["c4", "c4a", "c4d", "c4n"];

/// The families whose types come with local SSDs, unless their names say otherwise.
const FAMILIES_WITH_SSDS: [&str; 4] = ["z3", "a3", "a4", "a4x"];

/// A GPU's name as prices have it. It is read from a label such as `nvidia-tesla-t4`, or from a
/// description such as `Nvidia Tesla T4`.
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

/// Whether GPUs can be attached to a machine of this type, on top of what the type has.
pub(super) fn takes_attached_gpus(type_name: &str) -> bool {
    MachineType::new(type_name, None).family() == "n1"
}

/// A machine type. Its name has the form `FAMILY-CLASS-SIZE`, as in `n2-standard-8`, or else
/// `[FAMILY-]custom-VCPUS-MIB[-ext]`.
pub struct MachineType<'a> {
    /// The name in lower case.
    name: String,
    /// What the Compute API or a user's file says of the type.
    facts: Option<&'a InstanceType>,
}

impl<'a> MachineType<'a> {
    pub fn new(name: &str, facts: Option<&'a InstanceType>) -> Self {
        Self {
            name: name.to_lowercase(),
            facts,
        }
    }

    /// All priced parts of the type, or the reason why one of them is not known.
    pub fn parts(&self) -> Result<Vec<Part>, String> {
        let Some(mut parts) = self.cores_and_memory() else {
            return Err(self.say_unknown("The size"));
        };

        if self.has_gpus() {
            let Some(gpus) = self.gpus() else {
                return Err(self.say_unknown("The number of GPUs"));
            };
            parts.push(gpus);
        }

        if self.bundles_local_ssd() {
            let Some(gib) = self.local_ssd_gib() else {
                return Err(self.say_unknown("The size of the local SSDs"));
            };
            parts.push(Part::new(Disk, self.local_ssd_item(), gib));
        }
        Ok(parts)
    }

    fn say_unknown(&self, what: &str) -> String {
        format!(
            "{what} of {} is not known. \
             Add its Google Cloud project as an account, or import the type or its price",
            self.name
        )
    }

    /// One of the words between the name's hyphens, or an empty text if there are too few.
    fn word(&self, index: usize) -> &str {
        self.name.split('-').nth(index).unwrap_or_default()
    }

    fn family(&self) -> &str {
        match self.word(0) {
            // N1's custom types are named without their family.
            "custom" => "n1",
            family => family,
        }
    }

    /// The name's second word, such as `standard` or `highmem`.
    fn class(&self) -> &str {
        self.word(1)
    }

    /// The name's third word, which is a number of vCPUs such as `8`, or of GPUs such as `4g`.
    fn size_word(&self) -> &str {
        self.word(2)
    }

    /// The word for the vCPUs in a custom type's name, or `None` for any other type.
    fn custom_vcpus_word(&self) -> Option<&str> {
        let (_family, size) = self.name.split_once("custom-")?;
        size.split('-').next()
    }

    /// The MiB of memory in a custom type's name, or `None` for any other type.
    fn custom_mib(&self) -> Option<Decimal> {
        let (_family, size) = self.name.split_once("custom-")?;
        parse_count(size.split('-').nth(1)?)
    }

    /// The name under which the type's cores and memory are priced.
    fn priced_family(&self) -> String {
        let is_custom = self.custom_vcpus_word().is_some();
        match self.family() {
            "m4" if self.name == "m4-ultramem-224" => "m4ultramem224".to_owned(),
            "a3" if self.class() == "ultragpu" => "a3ultra".to_owned(),
            "m2" => "m1".to_owned(),
            // G2's custom types cost what its other types do.
            "g2" => "g2".to_owned(),
            family if is_custom => format!("{family}-custom"),
            family => family.to_owned(),
        }
    }

    fn cores_and_memory(&self) -> Option<Vec<Part>> {
        let family = self.priced_family();
        let vcpus = self.billed_vcpus()?;
        let gib = self.gib()?;
        let extended_gib = self.extended_gib(vcpus, gib);

        let mut parts = vec![
            Part::new(Core, &family, vcpus),
            Part::new(Memory, &family, gib - extended_gib),
        ];
        if !extended_gib.is_zero() {
            parts.push(Part::new(Memory, format!("{family}-ext"), extended_gib));
        }
        if self.family() == "m2" {
            parts.push(Part::new(Core, M2_PREMIUM, vcpus));
            parts.push(Part::new(Memory, M2_PREMIUM, gib));
        }
        Some(parts)
    }

    /// The memory that an `-ext` type has beyond its family's limit. That has a price of its own.
    fn extended_gib(&self, vcpus: Decimal, gib: Decimal) -> Decimal {
        if !self.name.ends_with("-ext") {
            return Decimal::ZERO;
        }
        let max_gib_per_vcpu = match self.family() {
            "n1" => dec!(6.5),
            _ => dec!(8),
        };
        (gib - vcpus * max_gib_per_vcpu).max(Decimal::ZERO)
    }

    fn billed_vcpus(&self) -> Option<Decimal> {
        if let Some(share) = self.shared_core_vcpus() {
            return Some(share);
        }
        if let Some(vcpus) = self.facts.and_then(|facts| facts.vcpus) {
            return Some(vcpus);
        }
        if let Some(line) = google_sizes::gpu_line(&self.name) {
            return Some(self.gpus_in_name()? * Decimal::from(line.vcpus_per_gpu));
        }
        parse_count(self.custom_vcpus_word().unwrap_or(self.size_word()))
    }

    /// E2's shared-core types report two vCPUs, and are billed for less.
    fn shared_core_vcpus(&self) -> Option<Decimal> {
        if self.family() != "e2" {
            return None;
        }
        match self.custom_vcpus_word().unwrap_or(self.class()) {
            "micro" => Some(dec!(0.25)),
            "small" => Some(dec!(0.5)),
            "medium" => Some(dec!(1)),
            _ => None,
        }
    }

    /// The type's memory in GiB.
    fn gib(&self) -> Option<Decimal> {
        let known_mib = self.facts.and_then(|facts| facts.memory_mib);
        if let Some(mib) = known_mib.map(Decimal::from).or(self.custom_mib()) {
            // The API rounds to whole MiB, and the bill does not: 1843 MiB are billed as 1.8 GiB.
            return Some((mib / dec!(1024)).round_dp(2));
        }
        if let Some(gib) = google_sizes::irregular_gib(&self.name) {
            return Some(gib.into());
        }
        if let Some(line) = google_sizes::gpu_line(&self.name) {
            return Some(self.gpus_in_name()? * Decimal::from(line.gib_per_gpu));
        }
        // A bare-metal type has all the memory of its host, whatever the ratio.
        if self.name.ends_with("-metal") {
            return None;
        }

        let vcpus = parse_count(self.size_word())?;
        Some(vcpus * google_sizes::gib_per_vcpu(self.family(), self.class())?)
    }

    fn gpus_in_name(&self) -> Option<Decimal> {
        parse_count(self.size_word().strip_suffix('g')?)
    }

    fn has_gpus(&self) -> bool {
        // The A and G families have GPUs, apart from the old shared-core `g1-small`.
        let is_gpu_family = self.family().starts_with(['a', 'g']) && self.family() != "g1";
        let known_gpus = self.facts.and_then(|facts| facts.gpus).unwrap_or(0);
        is_gpu_family || known_gpus > 0
    }

    /// The GPUs that come with the type, if they are known.
    pub fn gpus(&self) -> Option<Part> {
        // G4 has a card for every 48 vCPUs. Its small types so have a fraction of one, which the
        // API's whole number cannot say.
        if self.family() == "g4" {
            let cards = self.billed_vcpus()? / dec!(48);
            return Some(Part::new(Gpu, "rtx-pro-6000", cards));
        }

        if let Some(facts) = self.facts
            && let Some(model) = &facts.gpu_model
            && let Some(cards) = facts.gpus
            && cards > 0
        {
            return Some(Part::new(Gpu, gpu_model(model), cards));
        }

        // G2's types with 24, 48 or 96 vCPUs have a card for every 12. Its other types have one.
        if self.family() == "g2" {
            let vcpus = self.billed_vcpus()?;
            let has_several = (vcpus % dec!(24)).is_zero();
            let cards = if has_several {
                vcpus / dec!(12)
            } else {
                dec!(1)
            };
            return Some(Part::new(Gpu, "l4", cards));
        }

        let line = google_sizes::gpu_line(&self.name)?;
        Some(Part::new(Gpu, line.model, self.gpus_in_name()?))
    }

    /// Whether local SSDs come with the type, so that they are among its [`Self::parts`].
    pub fn bundles_local_ssd(&self) -> bool {
        if let Some(gib) = self.facts.and_then(|facts| facts.local_ssd_gib) {
            return gib > 0;
        }
        if self.name.ends_with("nolssd") {
            return false;
        }
        self.name.contains("lssd")
            || self.class() == "ultragpu"
            || FAMILIES_WITH_SSDS.contains(&self.family())
    }

    fn local_ssd_gib(&self) -> Option<Decimal> {
        if let Some(gib) = self.facts.and_then(|facts| facts.local_ssd_gib) {
            return Some(gib.into());
        }
        let line = google_sizes::gpu_line(&self.name)?;
        Some(self.gpus_in_name()? * Decimal::from(line.ssd_gib_per_gpu))
    }

    /// The name under which the type's local SSDs are priced.
    fn local_ssd_item(&self) -> String {
        let family = self.family();
        if FAMILIES_WITH_SSD_PRICE.contains(&family) {
            format!("{family}-{LOCAL_SSD}")
        } else {
            LOCAL_SSD.to_owned()
        }
    }
}

fn parse_count(word: &str) -> Option<Decimal> {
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
