//! Managed instance groups, their autoscalers and their failed launches.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;

use crate::collect::clouds::google::compute::{Compute, Listed, name_of, path_of};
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
    pub is_stable: bool,
}

impl Listed for Manager {
    const FIELDS: &str = "selfLink,targetSize,status/isStable";
}

/// By their paths.
pub async fn managers(compute: &Compute<'_>) -> Result<BTreeMap<String, Manager>> {
    let by_path = |manager: Manager| Some((path_of(&manager.self_link)?.to_owned(), manager));
    Ok(compute
        .everywhere("instanceGroupManagers", by_path)
        .await?
        .into_iter()
        .collect())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Autoscaler {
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

/// By the paths of the groups that they scale.
pub async fn policies(compute: &Compute<'_>) -> Result<HashMap<String, Policy>> {
    let by_group = |scaler: Autoscaler| {
        Some((
            path_of(&scaler.target)?.to_owned(),
            scaler.autoscaling_policy,
        ))
    };
    Ok(compute
        .everywhere("autoscalers", by_group)
        .await?
        .into_iter()
        .collect())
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

pub async fn failed_launches(compute: &Compute<'_>, group: &str) -> Result<Vec<GroupActivity>> {
    let errors: Vec<GroupError> = compute.list(&format!("{group}/listErrors")).await?;
    Ok(errors
        .iter()
        .filter_map(|error| failed_launch(error, group))
        .collect())
}

fn failed_launch(listed: &GroupError, group: &str) -> Option<GroupActivity> {
    let launch = listed
        .instance_action_details
        .as_ref()
        .filter(|details| details.action.contains("CREATING"))?;
    let at = time::parse_cell(&listed.timestamp).ok()?;
    let uid = format!("{group}/{}/{at}", name_of(&launch.instance));
    let message = format!("{}: {}", listed.error.code, listed.error.message);
    Some(GroupActivity::failed_launch(uid, group, at, &message))
}
