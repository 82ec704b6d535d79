//! What a pool of any generation says about consolidation and expiry.

use chrono::TimeDelta;
use serde_json::Value;

use crate::domain::base::time::parse_go_duration;
use crate::domain::manifests::manifest;

/// Which nodes consolidation looks at, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    EmptyNodes,
    /// Also underused nodes, where the saving is worth the disruption.
    Balanced,
    UnderusedNodes,
}

#[derive(Clone, Copy, Debug)]
pub struct Consolidation {
    pub reach: Reach,
    /// How long a node's pods must have stayed the same.
    pub wait: TimeDelta,
}

impl Consolidation {
    /// `None` if the pool is never consolidated.
    pub fn of_pool(pool: &Value) -> Option<Self> {
        let spec = &pool["spec"];
        if pool["kind"] == "Provisioner" {
            return Self::of_provisioner(spec);
        }
        let is_static = !spec["replicas"].is_null();
        let wait = spec["disruption"]["consolidateAfter"].as_str();
        if is_static || wait == Some("Never") {
            return None;
        }
        let reach = match spec["disruption"]["consolidationPolicy"].as_str() {
            Some("WhenEmpty") => Reach::EmptyNodes,
            Some("Balanced") => Reach::Balanced,
            _ => Reach::UnderusedNodes,
        };
        Some(Self {
            reach,
            wait: wait.and_then(parse_go_duration).unwrap_or_default(),
        })
    }

    fn of_provisioner(spec: &Value) -> Option<Self> {
        if spec["consolidation"]["enabled"] == true {
            return Some(Self {
                reach: Reach::UnderusedNodes,
                wait: TimeDelta::zero(),
            });
        }
        let wait = TimeDelta::try_seconds(spec["ttlSecondsAfterEmpty"].as_i64()?)?;
        Some(Self {
            reach: Reach::EmptyNodes,
            wait,
        })
    }
}

/// The age at which a pool from before v1 expires its nodes. From v1 on, each claim has its own.
pub fn lifetime(pool: &Value) -> Option<TimeDelta> {
    let spec = &pool["spec"];
    match spec["disruption"]["expireAfter"].as_str() {
        Some(written) => parse_go_duration(written),
        None => TimeDelta::try_seconds(spec["ttlSecondsUntilExpired"].as_i64()?),
    }
}

/// Where a generation of pools keeps these settings.
pub struct Fields {
    pub reach: &'static str,
    pub wait: &'static str,
    pub lifetime: &'static str,
    pub requirements: &'static str,
}

impl Fields {
    pub fn of_pool(pool: &Value) -> Self {
        match manifest::version(pool) {
            "v1alpha5" => Self {
                reach: "spec.consolidation",
                // A Provisioner has one of the two.
                wait: if pool["spec"]["ttlSecondsAfterEmpty"].is_null() {
                    "spec.consolidation"
                } else {
                    "spec.ttlSecondsAfterEmpty"
                },
                lifetime: "spec.ttlSecondsUntilExpired",
                requirements: "spec.requirements",
            },
            _ => Self {
                reach: "spec.disruption.consolidationPolicy",
                wait: "spec.disruption.consolidateAfter",
                lifetime: "spec.disruption.expireAfter",
                requirements: "spec.template.spec.requirements",
            },
        }
    }
}
