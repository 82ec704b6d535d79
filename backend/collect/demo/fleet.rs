//! Describes the clusters and pools of the simulated fleet.

use chrono::TimeDelta;

use crate::collect::demo::catalog::{
    C6I_2XLARGE, C6I_4XLARGE, D4S_V3, E2_STANDARD_4, G5_2XLARGE, M5_2XLARGE, M6I_2XLARGE,
    M6I_XLARGE, M7G_2XLARGE, METAL_32C, METAL_64C, Machine, N2_STANDARD_8, R6I_2XLARGE,
};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::provisioner::Provisioner;

/// The age at which Karpenter replaces a node.
pub const EXPIRE_AFTER: TimeDelta = TimeDelta::days(14);

pub struct Cluster {
    pub name: &'static str,
    /// A cluster on bare metal has no cloud.
    pub cloud: Option<Cloud>,
    pub region: &'static str,
    /// The cluster's version of Kubernetes.
    pub version: &'static str,
    pub os_image: &'static str,
    pub pools: &'static [Pool],
}

impl Cluster {
    pub fn uses(&self, provisioner: Provisioner) -> bool {
        self.pools
            .iter()
            .any(|pool| pool.provisioner == provisioner)
    }
}

/// The cluster at an index of the plan. A plan with more clusters than [`FLEET`] repeats them.
pub fn cluster_at(index: usize) -> &'static Cluster {
    &FLEET[index % FLEET.len()]
}

pub struct Pool {
    pub name: &'static str,
    pub provisioner: Provisioner,
    /// The pool's part of the fleet's nodes, relative to the shares of the other pools.
    pub share: usize,
    /// The instance types that the pool chooses from.
    pub machines: &'static [Machine],
    pub os: &'static str,
    /// The chance that a launch is of a spot machine, from 0 to 1.
    pub spot_chance: f64,
    pub rhythm: Rhythm,
    /// Each of the pool's machines runs the pods of one of these.
    pub workloads: &'static [Workload],
    /// Whether the pool has a fixed number of replicas.
    pub is_static: bool,
    /// Whether the pool is deleted in the course of the history.
    pub is_retired: bool,
}

impl Pool {
    /// The `expireAfter` of a Karpenter pool and of its claims.
    pub fn expire_after(&self) -> String {
        if self.is_retired {
            "Never".to_owned()
        } else {
            format!("{}h", EXPIRE_AFTER.num_hours())
        }
    }
}

/// When a pool's machines come and go.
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
    /// How many slots it takes to have about one filled at a time.
    pub fn slots_per_node(self) -> usize {
        match self {
            Self::Office | Self::Batch => 2,
            Self::Fixed | Self::Steady | Self::Burst => 1,
        }
    }
}

pub struct Workload {
    pub namespace: &'static str,
    pub kind: &'static str,
    pub name: &'static str,
}

const fn workload(namespace: &'static str, kind: &'static str, name: &'static str) -> Workload {
    Workload {
        namespace,
        kind,
        name,
    }
}

const SERVICES: &[Workload] = &[
    workload("shop", "Deployment", "checkout"),
    workload("shop", "Deployment", "catalog"),
    workload("search", "Deployment", "query"),
    workload("payments", "StatefulSet", "ledger-db"),
];
const JOBS: &[Workload] = &[
    workload("billing", "Job", "nightly-rollup"),
    workload("ci", "Job", "runner"),
    workload("media", "Deployment", "transcode"),
    workload("search", "Job", "reindex"),
];
const BACKFILL: &[Workload] = &[workload("data", "Job", "backfill-orders")];

/// What a pool has unless it says otherwise. Every pool sets the first four fields.
const DEFAULT_POOL: Pool = Pool {
    name: "",
    provisioner: Provisioner::Karpenter,
    share: 0,
    machines: &[],
    os: "linux",
    spot_chance: 0.0,
    rhythm: Rhythm::Steady,
    workloads: SERVICES,
    is_static: false,
    is_retired: false,
};

pub const FLEET: &[Cluster] = &[
    Cluster {
        name: "prod-us",
        cloud: Some(Cloud::Aws),
        region: "us-east-1",
        version: "v1.34.3-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            Pool {
                name: "system",
                provisioner: Provisioner::EksManaged,
                share: 3,
                machines: &[M6I_XLARGE],
                ..DEFAULT_POOL
            },
            Pool {
                name: "general",
                provisioner: Provisioner::Karpenter,
                share: 44,
                machines: &[M5_2XLARGE, M6I_2XLARGE, R6I_2XLARGE],
                spot_chance: 0.5,
                ..DEFAULT_POOL
            },
            Pool {
                name: "ingress",
                provisioner: Provisioner::Karpenter,
                share: 2,
                machines: &[C6I_2XLARGE],
                is_static: true,
                ..DEFAULT_POOL
            },
            Pool {
                name: "legacy",
                provisioner: Provisioner::Karpenter,
                share: 4,
                machines: &[M5_2XLARGE],
                rhythm: Rhythm::Fixed,
                is_retired: true,
                ..DEFAULT_POOL
            },
            Pool {
                name: "web",
                provisioner: Provisioner::Karpenter,
                share: 10,
                machines: &[M7G_2XLARGE],
                spot_chance: 0.8,
                rhythm: Rhythm::Office,
                workloads: JOBS,
                ..DEFAULT_POOL
            },
            Pool {
                name: "backfill",
                provisioner: Provisioner::Karpenter,
                share: 70,
                machines: &[R6I_2XLARGE],
                rhythm: Rhythm::Burst,
                workloads: BACKFILL,
                ..DEFAULT_POOL
            },
            Pool {
                name: "batch",
                provisioner: Provisioner::Karpenter,
                share: 3,
                machines: &[C6I_2XLARGE, C6I_4XLARGE],
                spot_chance: 1.0,
                rhythm: Rhythm::Batch,
                workloads: JOBS,
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "prod-eu",
        cloud: Some(Cloud::Aws),
        region: "eu-west-1",
        version: "v1.33.4-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            Pool {
                name: "system",
                provisioner: Provisioner::EksManaged,
                share: 3,
                machines: &[M6I_XLARGE],
                ..DEFAULT_POOL
            },
            Pool {
                name: "general",
                provisioner: Provisioner::Karpenter,
                share: 30,
                machines: &[M5_2XLARGE, M6I_2XLARGE],
                spot_chance: 0.4,
                ..DEFAULT_POOL
            },
            Pool {
                name: "batch",
                provisioner: Provisioner::Karpenter,
                share: 6,
                machines: &[C6I_2XLARGE, M6I_2XLARGE, R6I_2XLARGE],
                spot_chance: 1.0,
                rhythm: Rhythm::Batch,
                workloads: JOBS,
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "ml-batch",
        cloud: Some(Cloud::Aws),
        region: "us-west-2",
        version: "v1.32.9-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            Pool {
                name: "bin-packing",
                provisioner: Provisioner::Luna,
                share: 8,
                machines: &[M6I_XLARGE],
                ..DEFAULT_POOL
            },
            Pool {
                name: "training",
                provisioner: Provisioner::Luna,
                share: 5,
                machines: &[G5_2XLARGE],
                rhythm: Rhythm::Office,
                workloads: JOBS,
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "analytics",
        cloud: Some(Cloud::Gcp),
        region: "europe-west4",
        version: "v1.34.1-gke.1396002",
        os_image: "Container-Optimized OS from Google",
        pools: &[
            Pool {
                name: "default",
                provisioner: Provisioner::Gke,
                share: 12,
                machines: &[E2_STANDARD_4],
                ..DEFAULT_POOL
            },
            Pool {
                name: "spark",
                provisioner: Provisioner::Gke,
                share: 8,
                machines: &[N2_STANDARD_8],
                spot_chance: 1.0,
                rhythm: Rhythm::Office,
                workloads: JOBS,
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "edge-metal",
        cloud: None,
        region: "dc1",
        version: "v1.25.4",
        os_image: "Fedora CoreOS 37.20221106.3.0",
        pools: &[
            Pool {
                name: "edge-worker",
                provisioner: Provisioner::Typhoon,
                share: 9,
                machines: &[METAL_32C],
                rhythm: Rhythm::Fixed,
                ..DEFAULT_POOL
            },
            Pool {
                name: "storage-worker",
                provisioner: Provisioner::Typhoon,
                share: 2,
                machines: &[METAL_64C],
                rhythm: Rhythm::Fixed,
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "corp-apps",
        cloud: Some(Cloud::Azure),
        region: "westeurope",
        version: "v1.17.4-docker-1",
        os_image: "Ubuntu 18.04.6 LTS",
        pools: &[
            Pool {
                name: "linux",
                provisioner: Provisioner::Mke,
                share: 6,
                machines: &[D4S_V3],
                rhythm: Rhythm::Fixed,
                ..DEFAULT_POOL
            },
            Pool {
                name: "windows",
                provisioner: Provisioner::Mke,
                share: 3,
                machines: &[D4S_V3],
                rhythm: Rhythm::Fixed,
                os: "windows",
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "shop-aks",
        cloud: Some(Cloud::Azure),
        region: "northeurope",
        version: "v1.33.4",
        os_image: "Ubuntu 22.04.5 LTS",
        pools: &[Pool {
            name: "apps",
            provisioner: Provisioner::Aks,
            share: 6,
            machines: &[D4S_V3],
            ..DEFAULT_POOL
        }],
    },
];
