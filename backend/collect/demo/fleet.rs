//! The clusters and pools of the demo.

use crate::collect::demo::catalog::*;
use crate::collect::demo::fleet::Rhythm::{Batch, Burst, Fixed, Office, Steady};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::provisioner::Provisioner::{
    Aks, EksManaged, Gke, Karpenter, Luna, Mke, Typhoon,
};

pub struct Cluster {
    pub name: &'static str,
    pub cloud: Option<Cloud>,
    pub region: &'static str,
    pub version: &'static str,
    pub os_image: &'static str,
    pub pools: &'static [Pool],
}

pub struct Pool {
    pub name: &'static str,
    pub provisioner: Provisioner,
    /// Its part of the fleet's nodes, against the other pools'.
    pub share: usize,
    pub machines: &'static [Machine],
    pub os: &'static str,
    /// The chance that a launch is spot.
    pub spot: f64,
    pub rhythm: Rhythm,
    /// The namespace, kind and name of what runs on it.
    pub workloads: &'static [(&'static str, &'static str, &'static str)],
    /// Whether it has a fixed number of replicas.
    pub is_static: bool,
    /// Whether it is deleted in the course of the history.
    pub is_retired: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rhythm {
    /// Machines that outlast the demo.
    Fixed,
    /// Nodes that live for days, and are replaced when they go.
    Steady,
    /// Nodes that come for the working day.
    Office,
    /// Nodes that come for a job of a few hours.
    Batch,
    /// Nodes that come once, for most of a day.
    Burst,
}

impl Rhythm {
    /// How many places for a node it takes to have about one filled.
    pub fn slots_per_node(self) -> usize {
        if matches!(self, Self::Office | Self::Batch) {
            2
        } else {
            1
        }
    }
}

const fn pool(
    name: &'static str,
    provisioner: Provisioner,
    share: usize,
    machines: &'static [Machine],
    spot: f64,
    rhythm: Rhythm,
) -> Pool {
    let workloads = if matches!(rhythm, Batch | Office) {
        JOBS
    } else {
        SERVICES
    };
    Pool {
        name,
        provisioner,
        share,
        machines,
        os: "linux",
        spot,
        rhythm,
        workloads,
        is_static: false,
        is_retired: false,
    }
}

const SERVICES: &[(&str, &str, &str)] = &[
    ("shop", "Deployment", "checkout"),
    ("shop", "Deployment", "catalog"),
    ("search", "Deployment", "query"),
    ("payments", "StatefulSet", "ledger-db"),
];
const JOBS: &[(&str, &str, &str)] = &[
    ("billing", "Job", "nightly-rollup"),
    ("ci", "Job", "runner"),
    ("media", "Deployment", "transcode"),
    ("search", "Job", "reindex"),
];

pub const FLEET: &[Cluster] = &[
    Cluster {
        name: "prod-us",
        cloud: Some(Cloud::Aws),
        region: "us-east-1",
        version: "v1.34.3-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            pool("system", EksManaged, 3, &[M6I_XLARGE], 0.0, Steady),
            pool(
                "general",
                Karpenter,
                44,
                &[M5_2XLARGE, M6I_2XLARGE, R6I_2XLARGE],
                0.5,
                Steady,
            ),
            Pool {
                is_static: true,
                ..pool("ingress", Karpenter, 2, &[C6I_2XLARGE], 0.0, Steady)
            },
            Pool {
                is_retired: true,
                ..pool("legacy", Karpenter, 4, &[M5_2XLARGE], 0.0, Fixed)
            },
            pool("web", Karpenter, 10, &[M7G_2XLARGE], 0.8, Office),
            Pool {
                workloads: &[("data", "Job", "backfill-orders")],
                ..pool("backfill", Karpenter, 70, &[R6I_2XLARGE], 0.0, Burst)
            },
            pool(
                "batch",
                Karpenter,
                3,
                &[C6I_2XLARGE, C6I_4XLARGE],
                1.0,
                Batch,
            ),
        ],
    },
    Cluster {
        name: "prod-eu",
        cloud: Some(Cloud::Aws),
        region: "eu-west-1",
        version: "v1.33.4-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            pool("system", EksManaged, 3, &[M6I_XLARGE], 0.0, Steady),
            pool(
                "general",
                Karpenter,
                30,
                &[M5_2XLARGE, M6I_2XLARGE],
                0.4,
                Steady,
            ),
            pool(
                "batch",
                Karpenter,
                6,
                &[C6I_2XLARGE, M6I_2XLARGE, R6I_2XLARGE],
                1.0,
                Batch,
            ),
        ],
    },
    Cluster {
        name: "ml-batch",
        cloud: Some(Cloud::Aws),
        region: "us-west-2",
        version: "v1.32.9-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            pool("bin-packing", Luna, 8, &[M6I_XLARGE], 0.0, Steady),
            pool("training", Luna, 5, &[G5_2XLARGE], 0.0, Office),
        ],
    },
    Cluster {
        name: "analytics",
        cloud: Some(Cloud::Gcp),
        region: "europe-west4",
        version: "v1.34.1-gke.1396002",
        os_image: "Container-Optimized OS from Google",
        pools: &[
            pool("default", Gke, 12, &[E2_STANDARD_4], 0.0, Steady),
            pool("spark", Gke, 8, &[N2_STANDARD_8], 1.0, Office),
        ],
    },
    Cluster {
        name: "edge-metal",
        cloud: None,
        region: "dc1",
        version: "v1.25.4",
        os_image: "Fedora CoreOS 37.20221106.3.0",
        pools: &[
            pool("edge-worker", Typhoon, 9, &[METAL_32C], 0.0, Fixed),
            pool("storage-worker", Typhoon, 2, &[METAL_64C], 0.0, Fixed),
        ],
    },
    Cluster {
        name: "corp-apps",
        cloud: Some(Cloud::Azure),
        region: "westeurope",
        version: "v1.17.4-docker-1",
        os_image: "Ubuntu 18.04.6 LTS",
        pools: &[
            pool("linux", Mke, 6, &[D4S_V3], 0.0, Fixed),
            Pool {
                os: "windows",
                ..pool("windows", Mke, 3, &[D4S_V3], 0.0, Fixed)
            },
        ],
    },
    Cluster {
        name: "shop-aks",
        cloud: Some(Cloud::Azure),
        region: "northeurope",
        version: "v1.33.4",
        os_image: "Ubuntu 22.04.5 LTS",
        pools: &[pool("apps", Aks, 6, &[D4S_V3], 0.0, Steady)],
    },
];
