//! What a user asks to have planned for a live cluster.

use std::collections::HashSet;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::plans::change::Change;
use crate::domain::plans::replicas::{ClaimTemplate, Workload};
use crate::domain::plans::scenario::{PodGroup, PodRole, Scenario};

/// Kubernetes supports no more in one cluster.
const MOST_SCALED_PODS: u64 = 150_000;
const MOST_SCALED_WORKLOADS: usize = 1_000;

/// A change to a cluster. With no change at all, the pods that wait now are planned.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "cluster": "prod",
    "source": "",
    "scale": [{"workload": "shop/Deployment/cart", "pods": 40}],
})))]
pub struct PlanRequest {
    /// A cluster's name or id.
    pub cluster: String,
    /// Manifests of workloads, pools and node classes, as YAML or JSON. Each takes the place of the
    /// cluster's object of its name.
    #[serde(default)]
    pub source: String,
    /// New numbers of pods for workloads that run, or that `source` has.
    #[serde(default)]
    pub scale: Vec<Scale>,
    /// Whether Karpenter then consolidates the nodes of all pools. Without it, fewer pods save no
    /// money.
    #[serde(default)]
    pub consolidate: bool,
}

/// A new number of pods for one workload.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    /// As `namespace/Kind/name`.
    pub workload: String,
    /// How many pods it has afterwards.
    pub pods: u32,
}

/// Refuses what is wrong with a request's `scale` in any cluster.
pub fn check_scale(scale: &[Scale]) -> Result<(), Invalid> {
    let pods: u64 = scale.iter().map(|entry| u64::from(entry.pods)).sum();
    if scale.len() > MOST_SCALED_WORKLOADS || pods > MOST_SCALED_PODS {
        let message = "may have at most 1,000 workloads, with 150,000 pods in all";
        return Err(Invalid::field("scale", message));
    }

    let mut seen = HashSet::new();
    for entry in scale {
        if entry.workload.split('/').count() != 3 {
            let form = "must be written as namespace/Kind/name, such as shop/Deployment/cart";
            return Err(entry.fault(form));
        }
        if !seen.insert(&entry.workload) {
            return Err(entry.fault("is given twice"));
        }
    }
    Ok(())
}

/// Adds new numbers of pods to a change that has not been applied to the scenario yet.
pub fn add_scale(change: &mut Change, scale: &[Scale], scenario: &Scenario) -> Result<(), Invalid> {
    for entry in scale {
        let mut written = change.workloads.iter_mut();
        if let Some(workload) = written.find(|workload| workload.name == entry.workload) {
            workload.replicas = Some(entry.pods);
            continue;
        }

        let mut pods = scenario.pods.iter();
        let running = pods.find(|pod| pod.workload == entry.workload && !pod.is_terminating);
        let claims = match running {
            Some(pod) if pod.role == PodRole::Workload => claim_templates(pod, scenario),
            Some(_) => return Err(entry.fault("runs once on each node, so it cannot be scaled")),
            None => return Err(entry.fault("has no pod in this cluster. Paste its manifest")),
        };
        change.workloads.push(Workload {
            name: entry.workload.clone(),
            replicas: Some(entry.pods),
            claims,
            ..Workload::default()
        });
    }
    Ok(())
}

/// A StatefulSet names each claim `TEMPLATE-SET-ORDINAL`, so one pod's claims show its templates.
fn claim_templates(pod: &PodGroup, scenario: &Scenario) -> Vec<ClaimTemplate> {
    let Some((_, set_name)) = pod.workload.split_once("/StatefulSet/") else {
        return Vec::new();
    };
    let mut templates = Vec::new();
    for claim_name in &pod.volume_claims {
        let Some((name, _ordinal)) = claim_name.rsplit_once(&format!("-{set_name}-")) else {
            continue;
        };
        let mut claims = scenario.objects.volume_claims.iter();
        let claim =
            claims.find(|claim| claim.namespace == pod.namespace && claim.name == *claim_name);
        templates.push(ClaimTemplate {
            name: name.to_owned(),
            storage_class: claim.and_then(|claim| claim.storage_class.clone()),
        });
    }
    templates
}

impl Scale {
    fn fault(&self, message: &str) -> Invalid {
        let workload = clean(&self.workload, 300);
        Invalid::field("scale", format!("\"{workload}\" {message}"))
    }
}
