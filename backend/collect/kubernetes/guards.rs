//! Asks a cluster which PodDisruptionBudgets would keep pods on their nodes, for a preview.
//!
//! It is asked only if the stored budgets or pods are not up to date.

use std::collections::BTreeMap;

use http::Method;
use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::Client;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::request::{self, escape};
use crate::collect::kubernetes::session::Session;
use crate::domain::kubernetes::snapshot::DRAINING_TAINT;
use crate::domain::previews::blockers::{GuardedPod, PodBudget, guards};
use crate::domain::templates::fleet::BlockingPdb;

const PAGE_SIZE: usize = 500;
const BUDGETS_PATH: &str = "/apis/policy/v1/poddisruptionbudgets";
const UNFINISHED_PODS: &str = "status.phase!=Succeeded,status.phase!=Failed";

impl Session {
    /// Finds the budgets that would refuse an eviction now: those that allow no disruption, and
    /// those that share a pod with another budget.
    pub async fn guards(&self) -> Result<Vec<BlockingPdb>, Fault> {
        let client = self.client();
        let budgets_by_namespace = list_budgets(client).await?;

        let mut guarded_pods = Vec::new();
        for (namespace, budgets) in &budgets_by_namespace {
            for budget in budgets {
                if !budget.may_block(budgets) {
                    continue;
                }
                for pod in list_pods(client, namespace, &budget.selector).await? {
                    guarded_pods.extend(pod.to_guarded(budgets));
                }
            }
        }
        Ok(guards(&guarded_pods))
    }
}

async fn list_budgets(client: &Client) -> Result<BTreeMap<String, Vec<SelectingBudget>>, Fault> {
    let objects: Vec<PodDisruptionBudget> = list_all(client, BUDGETS_PATH, "").await?;

    let mut by_namespace: BTreeMap<String, Vec<SelectingBudget>> = BTreeMap::new();
    for object in objects {
        let namespace = object.metadata.namespace.clone().unwrap_or_default();
        if let Some(budget) = SelectingBudget::read(&namespace, object) {
            by_namespace.entry(namespace).or_default().push(budget);
        }
    }
    Ok(by_namespace)
}

async fn list_pods(
    client: &Client,
    namespace: &str,
    selector: &Selector,
) -> Result<Vec<Pod>, Fault> {
    let path = format!("/api/v1/namespaces/{namespace}/pods");
    let labels = escape(&selector.to_string());
    let fields = escape(UNFINISHED_PODS);
    let filters = format!("&labelSelector={labels}&fieldSelector={fields}");
    list_all(client, &path, &filters).await
}

/// Reads every page of a list. `filters` are further query parameters, each after an `&`.
async fn list_all<T: DeserializeOwned>(
    client: &Client,
    path: &str,
    filters: &str,
) -> Result<Vec<T>, Fault> {
    let mut items = Vec::new();
    let mut token = String::new();
    loop {
        let page_path = format!(
            "{path}?limit={PAGE_SIZE}&continue={}{filters}",
            escape(&token)
        );
        let page: List<T> = request::call(client, Method::GET, &page_path, None).await?;
        items.extend(page.items.unwrap_or_default());

        token = page.metadata.r#continue.unwrap_or_default();
        if token.is_empty() {
            return Ok(items);
        }
    }
}

#[derive(Deserialize)]
struct List<T> {
    metadata: ListMetadata,
    items: Option<Vec<T>>,
}

#[derive(Deserialize)]
struct ListMetadata {
    r#continue: Option<String>,
}

/// A PodDisruptionBudget, with what it selects.
struct SelectingBudget {
    budget: PodBudget,
    selector: Selector,
    /// The part of the selector that asks for exact values.
    match_labels: BTreeMap<String, String>,
}

impl SelectingBudget {
    /// Returns `None` for a budget without a selector, which selects nothing.
    fn read(namespace: &str, object: PodDisruptionBudget) -> Option<Self> {
        let spec = object.spec?;
        let selector = spec.selector?;
        let disruptions_allowed = object.status.and_then(|status| status.disruptions_allowed);
        let unhealthy_pod_policy = spec.unhealthy_pod_eviction_policy.as_deref();
        Some(Self {
            budget: PodBudget {
                name: format!("{namespace}/{}", object.metadata.name?),
                disruptions_allowed: disruptions_allowed.unwrap_or(0),
                lets_unready_pods_go: unhealthy_pod_policy == Some("AlwaysAllow"),
            },
            match_labels: selector.match_labels.clone().unwrap_or_default(),
            selector: selector.try_into().ok()?,
        })
    }

    /// Whether the budget's pods are worth listing, among the `budgets` of its namespace.
    fn may_block(&self, budgets: &[Self]) -> bool {
        self.budget.disruptions_allowed <= 0 || budgets.iter().any(|other| self.may_overlap(other))
    }

    /// Most budgets of a namespace ask for different values of one label, and so share no pod.
    fn may_overlap(&self, other: &Self) -> bool {
        let labels_conflict = self.match_labels.iter().any(|(key, value)| {
            other
                .match_labels
                .get(key)
                .is_some_and(|other_value| other_value != value)
        });
        self.budget.name != other.budget.name && !labels_conflict
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: PodMetadata,
    spec: PodSpec,
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodMetadata {
    labels: BTreeMap<String, String>,
    deletion_timestamp: Option<String>,
    owner_references: Vec<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: Option<String>,
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

impl Pod {
    /// Finds which of its namespace's `budgets` select the pod. Returns `None` if the pod would not
    /// have to be evicted from a node.
    fn to_guarded<'a>(&self, budgets: &'a [SelectingBudget]) -> Option<GuardedPod<'a>> {
        if !self.needs_eviction() {
            return None;
        }
        let node_name = self.spec.node_name.clone()?;
        let selecting = budgets
            .iter()
            .filter(|candidate| candidate.selector.matches(&self.metadata.labels))
            .map(|candidate| &candidate.budget);
        Some(GuardedPod {
            node_name,
            is_unready: self.is_unready(),
            budgets: selecting.collect(),
        })
    }

    /// Karpenter evicts no static pod, no pod that is ending, and none that tolerates its taint.
    fn needs_eviction(&self) -> bool {
        let owners = &self.metadata.owner_references;
        let is_static = owners.iter().any(|owner| owner.kind == "Node");
        let is_ending = self.metadata.deletion_timestamp.is_some();
        let tolerates_taint = self.spec.tolerations.iter().any(tolerates_disruption);
        !is_static && !is_ending && !tolerates_taint
    }

    fn is_unready(&self) -> bool {
        self.status
            .conditions
            .iter()
            .any(|condition| condition.r#type == "Ready" && condition.status == "False")
    }
}

/// An empty key or effect tolerates any. The taint itself has no value.
fn tolerates_disruption(toleration: &Toleration) -> bool {
    let key = toleration.key.as_deref().unwrap_or_default();
    let effect = toleration.effect.as_deref().unwrap_or_default();
    let value = toleration.value.as_deref().unwrap_or_default();

    let matches_key = key.is_empty() || key == DRAINING_TAINT;
    let matches_effect = effect.is_empty() || effect == "NoSchedule";
    let matches_value = value.is_empty() || toleration.operator.as_deref() == Some("Exists");
    matches_key && matches_effect && matches_value
}
