//! The GPUs and other accelerators of EC2's families, which the public price feed leaves out.

/// The accelerators of one family.
pub struct Accelerator {
    families: &'static [&'static str],
    pub kind: Kind,
    pub maker: &'static str,
    pub model: &'static str,
    /// How many each size has. A size that is not listed has one.
    counts: &'static [(&'static str, i64)],
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// With the memory of one card in MiB, if all sizes have the same.
    Gpu(Option<i64>),
    /// A chip of AWS's own, with the number of its cores.
    Neuron(i64),
    Other,
}

const fn nvidia(
    families: &'static [&'static str],
    model: &'static str,
    memory_mib: i64,
    counts: &'static [(&'static str, i64)],
) -> Accelerator {
    Accelerator {
        families,
        kind: Kind::Gpu(Some(memory_mib)),
        maker: "nvidia",
        model,
        counts,
    }
}

const fn neuron(
    families: &'static [&'static str],
    model: &'static str,
    cores: i64,
    counts: &'static [(&'static str, i64)],
) -> Accelerator {
    Accelerator {
        families,
        kind: Kind::Neuron(cores),
        maker: "aws",
        model,
        counts,
    }
}

const G3: &[(&str, i64)] = &[("8xlarge", 2), ("16xlarge", 4)];
const G5: &[(&str, i64)] = &[("12xlarge", 4), ("24xlarge", 4), ("48xlarge", 8)];
const G7: &[(&str, i64)] = &[("12xlarge", 2), ("24xlarge", 4), ("48xlarge", 8)];
const INF2: &[(&str, i64)] = &[("24xlarge", 6), ("48xlarge", 12)];
const EIGHT: &[(&str, i64)] = &[("24xlarge", 8), ("48xlarge", 8)];

const ACCELERATORS: &[Accelerator] = &[
    nvidia(&["g3", "g3s"], "m60", 8_192, G3),
    nvidia(&["g4dn"], "t4", 16_384, &[("12xlarge", 4), ("metal", 8)]),
    nvidia(&["g5"], "a10g", 22_888, G5),
    nvidia(&["g5g"], "t4g", 16_384, &[("16xlarge", 2), ("metal", 2)]),
    nvidia(&["g6", "gr6"], "l4", 22_888, G5),
    nvidia(&["g6e"], "l40s", 45_776, G5),
    nvidia(&["g7"], "rtx-pro-4500", 32_768, G7),
    nvidia(&["g7e"], "rtx-pro-server-6000", 98_304, G7),
    nvidia(&["p2"], "k80", 12_288, &[("8xlarge", 8), ("16xlarge", 16)]),
    nvidia(&["p3"], "v100", 16_384, &[("8xlarge", 4), ("16xlarge", 8)]),
    nvidia(&["p3dn"], "v100", 32_768, EIGHT),
    nvidia(&["p4d"], "a100", 40_960, EIGHT),
    nvidia(&["p4de"], "a100", 81_920, EIGHT),
    nvidia(&["p5"], "h100", 81_920, EIGHT),
    nvidia(&["p5e", "p5en"], "h200", 144_384, EIGHT),
    nvidia(&["p6-b200"], "b200", 183_359, EIGHT),
    nvidia(&["p6-b300"], "b300", 275_040, EIGHT),
    neuron(
        &["inf1"],
        "inferentia",
        4,
        &[("6xlarge", 4), ("24xlarge", 16)],
    ),
    neuron(&["inf2"], "inferentia2", 2, INF2),
    neuron(&["trn1", "trn1n"], "trainium", 2, &[("32xlarge", 16)]),
    neuron(&["trn2"], "trainium2", 8, &[("48xlarge", 16)]),
    // These have a part of a card, which EC2 counts as none.
    Accelerator {
        families: &["g6f", "gr6f"],
        kind: Kind::Gpu(None),
        maker: "nvidia",
        model: "l4",
        counts: &[("large", 0), ("xlarge", 0), ("2xlarge", 0), ("4xlarge", 0)],
    },
    Accelerator {
        families: &["g4ad"],
        kind: Kind::Gpu(Some(8_192)),
        maker: "amd",
        model: "radeon-pro-v520",
        counts: &[("8xlarge", 2), ("16xlarge", 4)],
    },
    Accelerator {
        families: &["dl1"],
        kind: Kind::Gpu(Some(32_768)),
        maker: "habana",
        model: "gaudi-hl-205",
        counts: EIGHT,
    },
    Accelerator {
        families: &["dl2q"],
        kind: Kind::Other,
        maker: "qualcomm",
        model: "qualcomm-ai100",
        counts: EIGHT,
    },
];

const UNKNOWN_GPU: Accelerator = Accelerator {
    families: &[],
    kind: Kind::Gpu(None),
    maker: "nvidia",
    model: "unknown",
    counts: &[],
};
const UNKNOWN_NEURON: Accelerator = neuron(&[], "unknown", 2, &[]);

impl Accelerator {
    /// The accelerators of a family. One that is newer than this file is told by its category, so
    /// that it never passes for a plain family.
    pub fn of(family: &str, category: &str) -> Option<&'static Self> {
        for known in ACCELERATORS {
            if known.families.contains(&family) {
                return Some(known);
            }
        }
        match category {
            "g" | "gr" | "p" | "dl" => Some(&UNKNOWN_GPU),
            "inf" | "trn" => Some(&UNKNOWN_NEURON),
            _ => None,
        }
    }

    pub fn is_known(&self) -> bool {
        !self.families.is_empty()
    }

    pub fn count(&self, size: &str) -> i64 {
        let listed = self.counts.iter().find(|(listed, _)| *listed == size);
        listed.map_or(1, |(_, count)| *count)
    }

    /// The name by which pods request one.
    pub fn resource(&self) -> Option<&'static str> {
        match self.maker {
            "nvidia" => Some("nvidia.com/gpu"),
            "amd" => Some("amd.com/gpu"),
            "habana" => Some("habana.ai/gaudi"),
            "aws" => Some("aws.amazon.com/neuron"),
            _ => None,
        }
    }
}
