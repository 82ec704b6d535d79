//! Nodes as users ask for them and get them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Taint;
use crate::domain::{
    classify::{CapacityType, Cloud, Provisioner},
    cost::{CostLine, PriceBasis},
    ids::{ClusterId, NodeId, PoolId},
    money::{Amounts, Money},
    price::InstanceType,
    time, vocabulary,
};

vocabulary! {
    /// Nodes of an archived cluster that were never seen to end are only in `all`.
    NodeState {
        Live = "live", "Live";
        Ended = "ended", "Ended";
        All = "all", "Live and ended";
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NodeFilter {
    /// A cluster's name or id.
    pub cluster: Option<String>,
    /// A pool's id, or a name, which matches in every cluster.
    pub pool: Option<String>,
    /// `live` by default; `all` when a time is given.
    pub state: Option<NodeState>,
    /// The fleet as it was at this instant, with the prices of then.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub at: Option<DateTime<Utc>>,
    /// Nodes that existed at or after this time.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub from: Option<DateTime<Utc>>,
    /// Nodes that started before this time.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
    /// Part of a node's name, claim name, instance id or instance type.
    pub q: Option<String>,
    pub provisioner: Option<Provisioner>,
    pub cloud: Option<Cloud>,
    pub region: Option<String>,
    pub zone: Option<String>,
    pub instance_type: Option<String>,
    /// `spot` also matches `preemptible`.
    pub capacity_type: Option<CapacityType>,
    /// `false` lists the nodes that have no price.
    pub priced: Option<bool>,
}

impl NodeFilter {
    pub fn state(&self) -> NodeState {
        let timed = self.at.or(self.from).or(self.to).is_some();
        self.state.unwrap_or(if timed { NodeState::All } else { NodeState::Live })
    }
}

/// One machine's life. The record outlives the machine.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Node {
    pub id: NodeId,
    /// The Node's name, or the claim's if it has not joined.
    pub name: String,
    pub claim_name: Option<String>,
    /// The cluster's name.
    pub cluster: String,
    pub cluster_id: ClusterId,
    /// The pool's name.
    pub pool: Option<String>,
    pub pool_id: Option<PoolId>,
    pub provisioner: Option<Provisioner>,
    pub cloud: Option<Cloud>,
    pub region: Option<String>,
    pub zone: Option<String>,
    pub instance_type: Option<String>,
    pub instance_id: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub os: Option<String>,
    pub arch: Option<String>,
    /// Physical GPUs, however they are shared.
    pub gpus: Option<i32>,
    /// CPU capacity, in thousandths of a core.
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    pub kubelet_version: Option<String>,
    /// The machine image's id where that is known, else the name of its operating system.
    pub image: Option<String>,
    /// Whether its Node was ready when last seen. False once it has ended.
    pub ready: bool,
    pub started_at: DateTime<Utc>,
    /// When it first became ready.
    pub ready_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    /// When it was last seen, if it went while its cluster was not being watched.
    pub ended_after: Option<DateTime<Utc>>,
    /// Compute only: now, at `at`, or when it ended.
    pub price_per_hour: Option<Money>,
    pub price_basis: Option<PriceBasis>,
    /// Why `price_per_hour` is null.
    pub unpriced_reason: Option<String>,
    pub currency: Option<String>,
    /// Cost so far. Null if none of its time has a price, or if it has prices in two currencies.
    pub cost: Option<Money>,
    /// Cost so far, for each currency.
    pub costs: Amounts,
    /// The time that `cost` leaves out.
    pub unpriced_seconds: i64,
}

impl Node {
    /// Whether it cost more than `costs` says: some time has no price, or it was not seen to end.
    pub fn cost_is_partial(&self) -> bool {
        self.unpriced_seconds > 0 || self.ended_after.is_some() || self.cost.is_none() && self.costs.0.is_empty()
    }

    pub fn seconds_lived(&self, now: &DateTime<Utc>) -> i64 {
        (self.ended_after.or(self.ended_at).unwrap_or(*now) - self.started_at).num_seconds()
    }
}

/// A node with all that is known about it.
#[derive(Debug, Serialize, ToSchema)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub node: Node,
    pub provider_id: Option<String>,
    pub os_image: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// What the cloud says about its instance type.
    pub instance_type_facts: Option<InstanceType>,
    pub cost_lines: Vec<CostLine>,
}
