//! Asking a cluster which PodDisruptionBudgets keep pods on their nodes. Pods' labels are not stored.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::session::Session;
use crate::collect::kubernetes::templates::escaped;
use crate::domain::previews::blockers::{GuardedPod, PodBudget, guards};
use crate::domain::templates::fleet::BlockingPdb;

const PAGE_SIZE: usize = 500;
const DISRUPTED_TAINT: &str = "karpenter.sh/disrupted";

/// A PodDisruptionBudget, with what it selects.
struct SelectingBudget {
    budget: PodBudget,
    selector: Selector,
    match_labels: BTreeMap<String, String>,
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

impl SelectingBudget {
    /// `None` for a budget without a selector, which selects nothing.
    fn of(namespace: &str, object: PodDisruptionBudget) -> Option<Self> {
        let spec = object.spec?;
        let selector = spec.selector?;
        Some(Self {
            budget: PodBudget {
                name: format!("{namespace}/{}", object.metadata.name?),
                disruptions_allowed: object
                    .status
                    .and_then(|status| status.disruptions_allowed)
                    .unwrap_or(0),
                lets_unready_pods_go: spec.unhealthy_pod_eviction_policy.as_deref()
                    == Some("AlwaysAllow"),
            },
            match_labels: selector.match_labels.clone().unwrap_or_default(),
            selector: selector.try_into().ok()?,
        })
    }

    /// Most budgets of a namespace ask for different values of one label, and then their pods need not be listed.
    fn may_overlap(&self, other: &Self) -> bool {
        let agrees = |(key, value): (&String, &String)| {
            other.match_labels.get(key).is_none_or(|own| own == value)
        };
        self.budget.name != other.budget.name && self.match_labels.iter().all(agrees)
    }
}

impl Pod {
    /// Karpenter evicts no static pod, none that is ending, and none that tolerates the taint of a node that is going.
    fn needs_eviction(&self) -> bool {
        let is_static = self
            .metadata
            .owner_references
            .iter()
            .any(|owner| owner.kind == "Node");
        let stays = self.spec.tolerations.iter().any(tolerates_disruption);
        !is_static && !stays && self.metadata.deletion_timestamp.is_none()
    }

    fn is_unready(&self) -> bool {
        self.status
            .conditions
            .iter()
            .any(|condition| condition.r#type == "Ready" && condition.status == "False")
    }
}

fn tolerates_disruption(toleration: &Toleration) -> bool {
    let is_any_or = |field: &Option<String>, own: &str| {
        field
            .as_deref()
            .is_none_or(|text| ["", own].contains(&text))
    };
    let takes_no_value =
        toleration.operator.as_deref() == Some("Exists") || is_any_or(&toleration.value, "");
    is_any_or(&toleration.key, DISRUPTED_TAINT)
        && is_any_or(&toleration.effect, "NoSchedule")
        && takes_no_value
}

impl Session {
    /// The budgets that refuse an eviction now: those that allow none, and those that share a pod with another.
    pub async fn guards(&self) -> Result<Vec<BlockingPdb>, Fault> {
        let mut by_namespace: BTreeMap<String, Vec<SelectingBudget>> = BTreeMap::new();
        for object in self
            .list_all::<PodDisruptionBudget>("/apis/policy/v1/poddisruptionbudgets", "")
            .await?
        {
            let namespace = object.metadata.namespace.clone().unwrap_or_default();
            let budget = SelectingBudget::of(&namespace, object);
            by_namespace.entry(namespace).or_default().extend(budget);
        }
        let mut pods = Vec::new();
        for (namespace, budgets) in &by_namespace {
            for own in budgets {
                if own.budget.disruptions_allowed <= 0
                    || budgets.iter().any(|other| own.may_overlap(other))
                {
                    pods.extend(self.pods_of(namespace, own, budgets).await?);
                }
            }
        }
        Ok(guards(&pods))
    }

    /// The pods of one budget that would have to be evicted. `budgets` are all those of the namespace.
    async fn pods_of<'a>(
        &self,
        namespace: &str,
        own: &SelectingBudget,
        budgets: &'a [SelectingBudget],
    ) -> Result<Vec<GuardedPod<'a>>, Fault> {
        let path = format!("/api/v1/namespaces/{namespace}/pods");
        let labels = escaped(&own.selector.to_string());
        let running = escaped("status.phase!=Succeeded,status.phase!=Failed");
        let pods = self
            .list_all::<Pod>(
                &path,
                &format!("&labelSelector={labels}&fieldSelector={running}"),
            )
            .await?;
        let mut guarded = Vec::new();
        for pod in pods.iter().filter(|pod| pod.needs_eviction()) {
            let Some(node_name) = pod.spec.node_name.clone() else {
                continue;
            };
            let selecting = budgets
                .iter()
                .filter(|other| other.selector.matches(&pod.metadata.labels));
            let budgets = selecting.map(|other| &other.budget).collect();
            guarded.push(GuardedPod {
                node_name,
                is_unready: pod.is_unready(),
                budgets,
            });
        }
        Ok(guarded)
    }

    /// `filters` are query parameters, each after an `&`.
    async fn list_all<T: DeserializeOwned>(
        &self,
        path: &str,
        filters: &str,
    ) -> Result<Vec<T>, Fault> {
        let mut items = Vec::new();
        let mut token = String::new();
        loop {
            let address = format!(
                "{path}?limit={PAGE_SIZE}&continue={}{filters}",
                escaped(&token)
            );
            let page: List<T> = self.send("GET", &address, None).await?;
            items.extend(page.items.unwrap_or_default());
            token = page.metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok(items);
            }
        }
    }
}
