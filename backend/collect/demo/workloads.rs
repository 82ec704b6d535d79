//! The workloads that simulated machines are launched for, and the teams that own them.

use std::collections::BTreeMap;

use crate::domain::kubernetes::selector::{Expression, Labels, Selector};

/// The label by which pods name their team.
pub const TEAM_LABEL: &str = "team";
/// The label by which a workload selects its pods.
pub const NAME_LABEL: &str = "app.kubernetes.io/name";

#[derive(PartialEq, Eq)]
pub struct Workload {
    pub namespace: &'static str,
    pub kind: &'static str,
    pub name: &'static str,
}

impl Workload {
    /// The labels of its pods.
    pub fn labels(&self) -> Labels {
        let mut labels = team_labels(self.namespace);
        labels.insert(NAME_LABEL.to_owned(), self.name.to_owned());
        labels
    }

    pub fn selector(&self) -> Selector {
        Selector(vec![Expression::equals(NAME_LABEL, self.name)])
    }
}

const fn workload(namespace: &'static str, kind: &'static str, name: &'static str) -> Workload {
    Workload {
        namespace,
        kind,
        name,
    }
}

pub const SPARK_APPLICATION: &str = "SparkApplication";

pub const CHECKOUT: Workload = workload("shop", "Deployment", "checkout");
pub const CATALOG: Workload = workload("shop", "Deployment", "catalog");
pub const SERVICES: &[Workload] = &[
    CHECKOUT,
    CATALOG,
    workload("search", "Deployment", "query"),
    workload("payments", "Deployment", "authorize"),
];
pub const ADD_ONS: &[Workload] = &[
    workload("kube-system", "Deployment", "coredns"),
    workload("monitoring", "StatefulSet", "prometheus"),
];
pub const INGRESS: &[Workload] = &[workload("ingress", "Deployment", "envoy")];
pub const STOREFRONT: &[Workload] = &[workload("shop", "Deployment", "storefront")];
pub const SEARCH: &[Workload] = &[workload("search", "Deployment", "ranker")];
pub const LEDGER_DB: Workload = workload("payments", "StatefulSet", "ledger-db");
pub const JOBS: &[Workload] = &[
    workload("billing", "Job", "nightly-rollup"),
    workload("media", "Deployment", "transcode"),
    workload("search", "Job", "reindex"),
];
pub const CI: &[Workload] = &[workload("ci", "Job", "runner")];
pub const BACKFILL: &[Workload] = &[workload("data", "Job", "backfill-orders")];
pub const INFERENCE: &[Workload] = &[workload("ml", "Deployment", "recommender")];
pub const TRAINING: &[Workload] = &[workload("ml", "Job", "train-ranking")];
pub const SPARK: &[Workload] = &[
    workload("spark", SPARK_APPLICATION, "sessionize"),
    workload("spark", SPARK_APPLICATION, "attribution"),
];

/// The labels that every pod of a namespace has. Nobody has claimed some namespaces.
pub fn team_labels(namespace: &str) -> BTreeMap<String, String> {
    let team = match namespace {
        "shop" | "reviews" | "media" => "storefront",
        "payments" | "billing" | "fraud" => "payments",
        "search" => "search",
        "inventory" | "shipping" => "logistics",
        "data" | "airflow" | "spark" => "data",
        "ml" => "ml",
        "kube-system" | "monitoring" | "ingress" | "identity" | "ci" => "platform",
        _ => return BTreeMap::new(),
    };
    BTreeMap::from([(TEAM_LABEL.to_owned(), team.to_owned())])
}
