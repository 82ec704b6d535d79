//! Reads what a pool of any generation says about consolidation and expiry.
//!
//! Consolidation is Karpenter's removal of nodes that are empty or underused. Expiry is its removal
//! of nodes that have reached a certain age.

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

/// How a pool is consolidated.
#[derive(Clone, Copy, Debug)]
pub struct Consolidation {
    pub reach: Reach,
    /// How long a node's pods must have stayed the same before the node is looked at.
    pub wait: TimeDelta,
}

impl Consolidation {
    /// Returns `None` if the pool is never consolidated.
    pub fn of_pool(pool: &Value) -> Option<Self> {
        let spec = &pool["spec"];
        if pool["kind"] == "Provisioner" {
            return Self::of_provisioner(spec);
        }

        // A static pool keeps a fixed number of nodes, whatever runs on them.
        let is_static = !spec["replicas"].is_null();
        let consolidate_after = spec["disruption"]["consolidateAfter"].as_str();
        if is_static || consolidate_after == Some("Never") {
            return None;
        }

        let reach = match spec["disruption"]["consolidationPolicy"].as_str() {
            Some("WhenEmpty") => Reach::EmptyNodes,
            Some("Balanced") => Reach::Balanced,
            _ => Reach::UnderusedNodes,
        };
        let wait = consolidate_after
            .and_then(parse_go_duration)
            .unwrap_or_default();
        Some(Self { reach, wait })
    }

    fn of_provisioner(spec: &Value) -> Option<Self> {
        if spec["consolidation"]["enabled"] == true {
            return Some(Self {
                reach: Reach::UnderusedNodes,
                wait: TimeDelta::zero(),
            });
        }
        let seconds = spec["ttlSecondsAfterEmpty"].as_i64()?;
        Some(Self {
            reach: Reach::EmptyNodes,
            wait: TimeDelta::try_seconds(seconds)?,
        })
    }
}

/// The age at which a pool from before v1 expires its nodes. From v1 on, each NodeClaim has its
/// own.
pub fn lifetime(pool: &Value) -> Option<TimeDelta> {
    let spec = &pool["spec"];
    if let Some(expire_after) = spec["disruption"]["expireAfter"].as_str() {
        return parse_go_duration(expire_after);
    }
    let seconds = spec["ttlSecondsUntilExpired"].as_i64()?;
    TimeDelta::try_seconds(seconds)
}

/// The paths at which a pool's generation keeps each setting, for messages that name the field.
pub struct SettingPaths {
    pub reach: &'static str,
    pub wait: &'static str,
    pub lifetime: &'static str,
    pub requirements: &'static str,
}

impl SettingPaths {
    pub fn of_pool(pool: &Value) -> Self {
        if manifest::version(pool) != "v1alpha5" {
            return Self {
                reach: "spec.disruption.consolidationPolicy",
                wait: "spec.disruption.consolidateAfter",
                lifetime: "spec.disruption.expireAfter",
                requirements: "spec.template.spec.requirements",
            };
        }

        // A Provisioner may have only one of these two fields.
        let wait = if pool["spec"]["ttlSecondsAfterEmpty"].is_null() {
            "spec.consolidation"
        } else {
            "spec.ttlSecondsAfterEmpty"
        };
        Self {
            reach: "spec.consolidation",
            wait,
            lifetime: "spec.ttlSecondsUntilExpired",
            requirements: "spec.requirements",
        }
    }
}
