//! The nodes that Karpenter will expire, against their pools' disruption budgets.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{NodeId, PoolId};
use crate::domain::base::time::{Range, Time, parse_go_duration};
use crate::domain::scheduling::budgets::{Budget, Window, windows};
use crate::domain::scheduling::disruption::lifetime;

/// How far past the range a closed window is followed.
const LOOK_AHEAD: TimeDelta = TimeDelta::days(7);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExpiryFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A pool's id, or a name, which matches in every cluster. Repeat it, or use commas, for several; `(none)` matches what has none.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub pool: AnyOf,
    /// How far to look ahead.
    #[param(minimum = 1, maximum = 90, default = 7)]
    pub days: Option<i64>,
}

/// A pool with its live nodes.
pub struct AgeingPool {
    pub cluster: String,
    pub id: PoolId,
    pub name: String,
    /// Of its NodePool or Provisioner. Null if that is not known.
    pub manifest: Value,
    pub nodes: Vec<AgeingNode>,
}

#[derive(Debug, Deserialize)]
pub struct AgeingNode {
    pub id: NodeId,
    pub name: String,
    pub created_at: Time,
    /// Its claim's, from v1 on.
    pub expire_after: Option<String>,
}

/// A node that is due to expire.
#[derive(Debug, Serialize, ToSchema)]
pub struct Expiry {
    pub node_id: NodeId,
    pub name: String,
    pub cluster: String,
    pub pool: String,
    pub pool_id: PoolId,
    /// In the past for a node that is overdue.
    pub expires_at: DateTime<Utc>,
    /// From Karpenter v1 on, budgets do not hold an expiry back.
    pub ignores_budgets: bool,
    /// What the pool's budgets allow at that time. Null if they are not known.
    pub window: Option<Window>,
}

impl Expiry {
    /// Whether it falls in a time at which the pool is to lose no node.
    pub fn is_in_closed_window(&self) -> bool {
        self.window
            .as_ref()
            .is_some_and(|window| window.nodes == Some(0))
    }
}

impl AgeingPool {
    /// Those that are due before the end of a range that starts now.
    pub fn expiries(&self, range: Range) -> Vec<Expiry> {
        let spec = &self.manifest["spec"];
        let pools_limit = lifetime(&self.manifest);
        let ahead = Range {
            to: range.to + LOOK_AHEAD,
            ..range
        };
        let windows = spec.is_object().then(|| {
            windows(
                &Budget::of_pool(&self.manifest),
                "Expired",
                self.nodes.len() as i64,
                ahead,
            )
        });
        let expiry = |node: &AgeingNode| {
            let limit = node
                .expire_after
                .as_deref()
                .map_or(pools_limit, parse_go_duration)?;
            let expires_at = node
                .created_at
                .checked_add_signed(limit)
                .filter(|at| *at < range.to)?;
            Some(Expiry {
                node_id: node.id,
                name: node.name.clone(),
                cluster: self.cluster.clone(),
                pool: self.name.clone(),
                pool_id: self.id,
                expires_at,
                ignores_budgets: node.expire_after.is_some(),
                window: windows
                    .iter()
                    .flatten()
                    .find(|window| expires_at < window.to)
                    .cloned(),
            })
        };
        self.nodes.iter().filter_map(expiry).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn an_expiry_meets_the_window_that_it_falls_in() {
        let node = |name: &str, limit: Option<&str>| AgeingNode {
            id: Uuid::nil().into(),
            name: name.to_owned(),
            created_at: at("06:00"),
            expire_after: limit.map(str::to_owned),
        };
        let budgets =
            json!([{"nodes": "2"}, {"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}]);
        let pool = AgeingPool {
            cluster: String::new(),
            id: Uuid::nil().into(),
            name: String::new(),
            manifest: json!({"spec": {"disruption": {"expireAfter": "12h", "budgets": budgets}}}),
            nodes: vec![
                node("v1", Some("4h")),
                node("beta", None),
                node("never", Some("Never")),
                node("later", Some("720h")),
            ],
        };
        let found = pool.expiries(Range {
            from: at("08:00"),
            to: at("23:00"),
        });
        let found = found.into_iter().map(|one| {
            (
                one.name,
                one.expires_at,
                one.ignores_budgets,
                one.window.unwrap().nodes,
            )
        });
        assert_eq!(
            Vec::from_iter(found),
            [
                ("v1".into(), at("10:00"), true, Some(0)),
                ("beta".into(), at("18:00"), false, Some(2))
            ]
        );
    }

    #[test]
    fn a_schedule_that_karpenter_cannot_read_closes_every_window() {
        let budgets =
            json!([{"nodes": "100%"}, {"nodes": "1", "schedule": "0 0 * * 6-7", "duration": "1h"}]);
        let node = AgeingNode {
            id: Uuid::nil().into(),
            name: String::new(),
            created_at: at("06:00"),
            expire_after: None,
        };
        let pool = AgeingPool {
            cluster: String::new(),
            id: Uuid::nil().into(),
            name: String::new(),
            manifest: json!({"spec": {"disruption": {"expireAfter": "12h", "budgets": budgets}}}),
            nodes: vec![node],
        };
        assert!(
            pool.expiries(Range {
                from: at("08:00"),
                to: at("23:00")
            })[0]
                .is_in_closed_window()
        );
    }
}
