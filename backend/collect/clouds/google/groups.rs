//! Reads managed instance groups, which Google's API calls managers, with their autoscalers and
//! their failed launches.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;

use crate::collect::clouds::google::compute::{Compute, Listed, resource_name, resource_path};
use crate::domain::base::time;
use crate::domain::history::group_activity::GroupActivity;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manager {
    self_link: String,
    pub target_size: Option<i64>,
    pub status: ManagerStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagerStatus {
    /// Whether the group has reached its target size, and is doing nothing.
    pub is_stable: bool,
}

impl Listed for Manager {
    const FIELDS: &str = "selfLink,targetSize,status/isStable";
}

/// Lists the project's groups, by their paths.
pub async fn managers(compute: &Compute<'_>) -> Result<BTreeMap<String, Manager>> {
    let mut managers = BTreeMap::new();
    let take_item = |manager: Manager| {
        if let Some(path) = resource_path(&manager.self_link) {
            managers.insert(path.to_owned(), manager);
        }
    };
    compute
        .for_each_in_project("instanceGroupManagers", take_item)
        .await?;
    Ok(managers)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Autoscaler {
    /// The URL of the group that it scales.
    target: String,
    autoscaling_policy: Policy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub min_num_replicas: Option<i64>,
    pub max_num_replicas: Option<i64>,
}

impl Listed for Autoscaler {
    const FIELDS: &str = "target,autoscalingPolicy(minNumReplicas,maxNumReplicas)";
}

/// Lists the policies of the project's autoscalers, by the paths of the groups that they scale.
pub async fn policies(compute: &Compute<'_>) -> Result<HashMap<String, Policy>> {
    let mut policies = HashMap::new();
    let take_item = |autoscaler: Autoscaler| {
        if let Some(path) = resource_path(&autoscaler.target) {
            policies.insert(path.to_owned(), autoscaler.autoscaling_policy);
        }
    };
    compute
        .for_each_in_project("autoscalers", take_item)
        .await?;
    Ok(policies)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GroupError {
    timestamp: String,
    error: Reason,
    instance_action_details: Option<Action>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reason {
    code: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Action {
    action: String,
    instance: String,
}

impl Listed for GroupError {
    const FIELDS: &str = "timestamp,error(code,message),instanceActionDetails(action,instance)";
}

/// Lists the failed launches of the group at a path.
pub async fn failed_launches(compute: &Compute<'_>, group: &str) -> Result<Vec<GroupActivity>> {
    let errors: Vec<GroupError> = compute.list(&format!("{group}/listErrors")).await?;
    let launches = errors
        .iter()
        .filter_map(|error| read_failed_launch(error, group));
    Ok(launches.collect())
}

/// Returns `None` for the error of any other action than a launch.
fn read_failed_launch(listed: &GroupError, group: &str) -> Option<GroupActivity> {
    let details = listed.instance_action_details.as_ref()?;
    if !details.action.contains("CREATING") {
        return None;
    }
    let at = time::parse_cell(&listed.timestamp).ok()?;
    let uid = format!("{group}/{}/{at}", resource_name(&details.instance));
    let message = format!("{}: {}", listed.error.code, listed.error.message);
    Some(GroupActivity::failed_launch(uid, group, at, &message))
}
