//! Describes the clusters and pools of the simulated fleet.

use chrono::TimeDelta;

use crate::collect::demo::catalog::{
    C6I_2XLARGE, C6I_4XLARGE, D4S_V3, E2_STANDARD_4, G5_2XLARGE, M5_2XLARGE, M6I_2XLARGE,
    M6I_XLARGE, M7G_2XLARGE, METAL_32C, METAL_64C, Machine, N2_STANDARD_8, R6I_2XLARGE,
};
use crate::collect::demo::workloads::{
    ADD_ONS, BACKFILL, CI, INFERENCE, INGRESS, JOBS, LEDGER_DB, SEARCH, SERVICES, SPARK,
    STOREFRONT, TRAINING, Workload,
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

    pub fn runs(&self, workload: &Workload) -> bool {
        self.pools
            .iter()
            .any(|pool| pool.workloads.contains(workload))
    }

    pub fn is_staging(&self) -> bool {
        self.name == "staging"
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
    /// About how much of what a machine can allocate is requested by its pods. In a Karpenter pool,
    /// more than 88 would not fit into the memory that a plan gives a new node.
    pub requested_percent: i64,
    pub os: &'static str,
    /// The chance that a launch is of a spot machine, from 0 to 1.
    pub spot_chance: f64,
    pub rhythm: Rhythm,
    /// Each of the pool's machines runs the pods of one of these.
    pub workloads: &'static [Workload],
    pub neighbors: Neighbors,
    /// Whether the pool's CPU limit leaves no room for another machine. The pool must be fixed.
    pub is_at_limit: bool,
    /// Whether the pool has a fixed number of replicas.
    pub is_static: bool,
    /// Whether the pool is deleted in the course of the history.
    pub is_retired: bool,
}

impl Pool {
    /// Whether the pool is kept for its own workloads, so that no small service lands on it.
    pub fn is_dedicated(&self) -> bool {
        self.neighbors != Neighbors::Services
    }

    /// The `expireAfter` of a Karpenter pool and of its claims.
    pub fn expire_after(&self) -> String {
        if self.rhythm == Rhythm::Fixed {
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

/// The pods that share a machine with its daemons and the pods that it was launched for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neighbors {
    Nobody,
    /// Replicas of small services.
    Services,
    /// Short tasks of data pipelines.
    Tasks,
    /// On some of the machines, a pod that must not be disrupted.
    Pinned,
}

/// What a pool has unless it says otherwise. Every pool sets the first five fields.
const DEFAULT_POOL: Pool = Pool {
    name: "",
    provisioner: Provisioner::Karpenter,
    share: 0,
    machines: &[],
    requested_percent: 0,
    os: "linux",
    spot_chance: 0.0,
    rhythm: Rhythm::Steady,
    workloads: SERVICES,
    neighbors: Neighbors::Services,
    is_at_limit: false,
    is_static: false,
    is_retired: false,
};

/// The shares add up to the default number of nodes, so that each is a count by default.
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
                requested_percent: 60,
                workloads: ADD_ONS,
                neighbors: Neighbors::Nobody,
                ..DEFAULT_POOL
            },
            Pool {
                name: "general",
                provisioner: Provisioner::Karpenter,
                share: 46,
                machines: &[M5_2XLARGE, M6I_2XLARGE, R6I_2XLARGE],
                requested_percent: 88,
                spot_chance: 0.5,
                ..DEFAULT_POOL
            },
            Pool {
                name: "ingress",
                provisioner: Provisioner::Karpenter,
                share: 2,
                machines: &[C6I_2XLARGE],
                requested_percent: 50,
                workloads: INGRESS,
                neighbors: Neighbors::Nobody,
                is_static: true,
                ..DEFAULT_POOL
            },
            Pool {
                name: "legacy",
                provisioner: Provisioner::Karpenter,
                share: 4,
                machines: &[M5_2XLARGE],
                requested_percent: 45,
                rhythm: Rhythm::Fixed,
                is_retired: true,
                ..DEFAULT_POOL
            },
            Pool {
                name: "web",
                provisioner: Provisioner::Karpenter,
                share: 4,
                machines: &[M7G_2XLARGE],
                requested_percent: 78,
                spot_chance: 0.8,
                rhythm: Rhythm::Office,
                workloads: STOREFRONT,
                neighbors: Neighbors::Nobody,
                ..DEFAULT_POOL
            },
            // The spike: one Job takes many GPUs for most of a day.
            Pool {
                name: "backfill",
                provisioner: Provisioner::Karpenter,
                share: 30,
                machines: &[G5_2XLARGE],
                requested_percent: 85,
                rhythm: Rhythm::Burst,
                workloads: BACKFILL,
                neighbors: Neighbors::Nobody,
                ..DEFAULT_POOL
            },
            Pool {
                name: "batch",
                provisioner: Provisioner::Karpenter,
                share: 2,
                machines: &[C6I_2XLARGE, C6I_4XLARGE],
                requested_percent: 88,
                spot_chance: 1.0,
                rhythm: Rhythm::Batch,
                workloads: JOBS,
                neighbors: Neighbors::Tasks,
                ..DEFAULT_POOL
            },
            // The waste: Karpenter cannot evict these pods, so it cannot pack them.
            Pool {
                name: "ledger",
                provisioner: Provisioner::Karpenter,
                share: 8,
                machines: &[R6I_2XLARGE],
                requested_percent: 14,
                rhythm: Rhythm::Fixed,
                workloads: &[LEDGER_DB],
                neighbors: Neighbors::Pinned,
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
                requested_percent: 60,
                workloads: ADD_ONS,
                neighbors: Neighbors::Nobody,
                ..DEFAULT_POOL
            },
            Pool {
                name: "general",
                provisioner: Provisioner::Karpenter,
                share: 32,
                machines: &[M5_2XLARGE, M6I_2XLARGE],
                requested_percent: 84,
                spot_chance: 0.4,
                ..DEFAULT_POOL
            },
            Pool {
                name: "batch",
                provisioner: Provisioner::Karpenter,
                share: 1,
                machines: &[C6I_2XLARGE, M6I_2XLARGE, R6I_2XLARGE],
                requested_percent: 88,
                spot_chance: 1.0,
                rhythm: Rhythm::Batch,
                workloads: JOBS,
                neighbors: Neighbors::Tasks,
                ..DEFAULT_POOL
            },
            Pool {
                name: "search",
                provisioner: Provisioner::Karpenter,
                share: 8,
                machines: &[C6I_2XLARGE],
                requested_percent: 88,
                rhythm: Rhythm::Fixed,
                workloads: SEARCH,
                neighbors: Neighbors::Nobody,
                is_at_limit: true,
                ..DEFAULT_POOL
            },
        ],
    },
    Cluster {
        name: "staging",
        cloud: Some(Cloud::Aws),
        region: "us-east-2",
        version: "v1.35.1-eks-113cf36",
        os_image: "Amazon Linux 2023",
        pools: &[
            Pool {
                name: "system",
                provisioner: Provisioner::EksManaged,
                share: 2,
                machines: &[M6I_XLARGE],
                requested_percent: 60,
                workloads: ADD_ONS,
                neighbors: Neighbors::Nobody,
                ..DEFAULT_POOL
            },
            Pool {
                name: "general",
                provisioner: Provisioner::Karpenter,
                share: 16,
                machines: &[M6I_XLARGE, M6I_2XLARGE],
                requested_percent: 46,
                spot_chance: 0.6,
                ..DEFAULT_POOL
            },
            Pool {
                name: "ci",
                provisioner: Provisioner::Karpenter,
                share: 2,
                machines: &[C6I_2XLARGE],
                requested_percent: 80,
                spot_chance: 1.0,
                rhythm: Rhythm::Office,
                workloads: CI,
                neighbors: Neighbors::Nobody,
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
                share: 10,
                machines: &[M6I_XLARGE],
                requested_percent: 86,
                ..DEFAULT_POOL
            },
            Pool {
                name: "training",
                provisioner: Provisioner::Luna,
                share: 1,
                machines: &[G5_2XLARGE],
                requested_percent: 85,
                rhythm: Rhythm::Office,
                workloads: TRAINING,
                neighbors: Neighbors::Nobody,
                ..DEFAULT_POOL
            },
            Pool {
                name: "inference",
                provisioner: Provisioner::Luna,
                share: 4,
                machines: &[G5_2XLARGE],
                requested_percent: 70,
                workloads: INFERENCE,
                neighbors: Neighbors::Nobody,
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
                share: 18,
                machines: &[E2_STANDARD_4],
                requested_percent: 76,
                ..DEFAULT_POOL
            },
            Pool {
                name: "spark",
                provisioner: Provisioner::Gke,
                share: 4,
                machines: &[N2_STANDARD_8],
                requested_percent: 92,
                spot_chance: 1.0,
                rhythm: Rhythm::Office,
                workloads: SPARK,
                neighbors: Neighbors::Nobody,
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
                requested_percent: 68,
                rhythm: Rhythm::Fixed,
                ..DEFAULT_POOL
            },
            Pool {
                name: "storage-worker",
                provisioner: Provisioner::Typhoon,
                share: 2,
                machines: &[METAL_64C],
                requested_percent: 55,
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
                requested_percent: 72,
                rhythm: Rhythm::Fixed,
                ..DEFAULT_POOL
            },
            Pool {
                name: "windows",
                provisioner: Provisioner::Mke,
                share: 3,
                machines: &[D4S_V3],
                requested_percent: 58,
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
            share: 10,
            machines: &[D4S_V3],
            requested_percent: 80,
            ..DEFAULT_POOL
        }],
    },
];
