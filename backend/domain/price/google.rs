//! Google prices no machine types, only their parts: cores and memory by family, GPUs and local disks.

use rust_decimal::{Decimal, dec};

use super::{InstanceType, Part, PriceComponent, Size};

/// GiB for each vCPU of a family's standard, highmem and highcpu types, where that is the same for all sizes.
const RATIOS: &[(&str, [Decimal; 3])] = &[
    ("n1", [dec!(3.75), dec!(6.5), dec!(0.9)]),
    ("e2 n2 n2d t2a t2d c2 g2 h3", [dec!(4), dec!(8), dec!(1)]),
    ("c2d c3 c3d c4a n4 n4a n4d", [dec!(4), dec!(8), dec!(2)]),
    ("c4", [dec!(3.75), dec!(7.75), dec!(2)]),
];
/// Types whose name does not give their billed vCPUs and GiB.
const ODD_SIZES: &[(&str, Decimal, i64)] = &[
    ("e2-micro", dec!(0.25), 1),
    ("e2-small", dec!(0.5), 2),
    ("e2-medium", dec!(1), 4),
    ("n2-highmem-128", dec!(128), 864),
    ("c3d-highcpu-180", dec!(180), 354),
    ("c3d-highcpu-360", dec!(360), 708),
    ("c4-standard-2", dec!(2), 7),
    ("c4-highmem-2", dec!(2), 15),
    ("a2-megagpu-16g", dec!(96), 1360),
];
/// For each GPU of an accelerator type: its model, vCPUs, GiB, and GiB of local SSD.
const ACCELERATED: &[(&str, &str, i64, i64, i64)] = &[
    ("a2-highgpu", "a100", 12, 85, 0),
    ("a2-megagpu", "a100", 6, 85, 0),
    ("a2-ultragpu", "a100-80gb", 12, 170, 375),
    ("a3-highgpu", "h100-80gb", 26, 234, 750),
    ("a3-megagpu", "h100-mega-80gb", 26, 234, 750),
];

pub const LOCAL_SSD: &str = "local-ssd";

/// A GPU's name as prices have it, from a label such as `nvidia-tesla-t4` or a description such as `Nvidia Tesla T4`.
pub fn gpu_model(name: &str) -> String {
    let name = name.trim().to_lowercase().replace(' ', "-");
    name.trim_start_matches("nvidia-")
        .trim_start_matches("tesla-")
        .replace("80gb-mega", "mega-80gb")
        .replace("80gb-plus", "mega-80gb")
}

fn family(name: &str) -> String {
    match name.to_lowercase().split('-').collect::<Vec<_>>().as_slice() {
        ["custom", ..] => "n1-custom".to_owned(),
        [family, "custom", ..] => format!("{family}-custom"),
        parts => parts[0].to_owned(),
    }
}

pub(super) fn family_keys(name: &str) -> Vec<String> {
    [PriceComponent::Core, PriceComponent::Memory].map(|component| component.key(&family(name))).to_vec()
}

pub(super) fn parts(name: &str, facts: Option<&InstanceType>) -> Result<Vec<Part>, String> {
    let (name, family) = (name.to_lowercase(), family(name));
    let words: Vec<_> = name.split('-').collect();
    let sized = |cores: Decimal, gib: Decimal| {
        vec![Part::new(PriceComponent::Core, &family, cores), Part::new(PriceComponent::Memory, &family, gib)]
    };
    let number = |word: &str| word.trim_end_matches('g').parse::<u32>().ok().map(Decimal::from);
    let unknown = |what: &str| format!("{what} of {name} is not known; import its price");
    if family.ends_with("custom") {
        return custom(&family, &words).ok_or_else(|| unknown("The size"));
    }
    if let Some((_, model, cores, gib, ssd)) = ACCELERATED.iter().find(|(class, ..)| name.starts_with(class)) {
        let gpus = words.get(2).and_then(|word| number(word)).ok_or_else(|| unknown("The size"))?;
        let extras = [
            Part::new(PriceComponent::Gpu, *model, gpus),
            Part::new(PriceComponent::Disk, LOCAL_SSD, gpus * Decimal::from(*ssd)),
        ];
        let parts = sized(gpus * Decimal::from(*cores), gpus * Decimal::from(*gib)).into_iter().chain(extras);
        return Ok(parts.filter(|part| !part.quantity.is_zero()).collect());
    }
    if name.contains("lssd") || ["z3", "m2", "g4", "a3", "a4", "a4x"].contains(&family.as_str()) {
        return Err(unknown("The price of the extras"));
    }
    let by_name = || {
        let ratios = RATIOS.iter().find(|(families, _)| families.split(' ').any(|own| own == family))?.1;
        let [_, class, cores] = words.as_slice() else { return None };
        let ratio = ratios[["standard", "highmem", "highcpu"].iter().position(|known| known == class)?];
        number(cores).map(|cores| (cores, cores * ratio))
    };
    let odd = ODD_SIZES.iter().find(|(odd, ..)| *odd == name).map(|(_, cores, gib)| (*cores, Decimal::from(*gib)));
    let by_facts = || facts.and_then(|facts| Some((facts.vcpus?, Decimal::from(facts.memory_mib?) / dec!(1024))));
    let (cores, gib) = odd.or_else(by_name).or_else(by_facts).ok_or_else(|| unknown("The size"))?;
    let l4s = if cores % dec!(24) == Decimal::ZERO { cores / dec!(24) } else { Decimal::ONE };
    Ok(sized(cores, gib)
        .into_iter()
        .chain((family == "g2").then(|| Part::new(PriceComponent::Gpu, "l4", l4s)))
        .collect())
}

/// `[family-]custom-{vCPUs}-{MiB}[-ext]`. Memory past the family's most for each vCPU has a rate of its own.
fn custom(family: &str, words: &[&str]) -> Option<Vec<Part>> {
    let mut numbers = words.iter().skip_while(|word| **word != "custom").skip(1);
    let cores = match *numbers.next()? {
        "micro" => dec!(0.25),
        "small" => dec!(0.5),
        "medium" => dec!(1),
        cores => cores.parse::<u32>().ok()?.into(),
    };
    let gib = Decimal::from(numbers.next()?.parse::<u32>().ok()?) / dec!(1024);
    let usual = if numbers.next() == Some(&"ext") {
        gib.min(cores * if family == "n1-custom" { dec!(6.5) } else { dec!(8) })
    } else {
        gib
    };
    let extended = (usual < gib).then(|| Part::new(PriceComponent::Memory, format!("{family}-ext"), gib - usual));
    Some(
        [Part::new(PriceComponent::Core, family, cores), Part::new(PriceComponent::Memory, family, usual)]
            .into_iter()
            .chain(extended)
            .collect(),
    )
}

/// Only n1 types take GPUs on top; the others' are in their name.
pub(super) fn attached(name: &str, size: &Size) -> Result<Vec<Part>, String> {
    match (size.gpus, &size.gpu_model) {
        _ if !family(name).starts_with("n1") => Ok(Vec::new()),
        (Some(0) | None, None) => Ok(Vec::new()),
        (Some(gpus @ 1..), Some(model)) => Ok(vec![Part::new(PriceComponent::Gpu, gpu_model(model), gpus)]),
        _ => Err("It has GPUs, and does not say which or how many".to_owned()),
    }
}
