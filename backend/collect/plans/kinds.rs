//! Tells which objects a plan reads. A misspelt one must not be skipped with the others.

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::sorting;

/// What an object is to a plan.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A pool or a node class.
    Template(&'static TemplateKind),
    /// It keeps a number of replicas, as a Deployment does.
    Replicated,
    StatefulSet,
    Job,
    CronJob,
    Autoscaler,
    Pod,
    DaemonSet,
    Node,
    Claim,
    /// Any other of the objects that bear on where pods run, if it is in a namespace.
    Namespaced,
    /// The same, for the whole cluster.
    Global,
}

impl Kind {
    pub fn has_namespace(self) -> bool {
        !matches!(
            self,
            Self::Template(_) | Self::Node | Self::Claim | Self::Global
        )
    }
}

struct Known {
    name: &'static str,
    /// Only its group has to match.
    api_version: &'static str,
    kind: Kind,
}

const fn known(name: &'static str, api_version: &'static str, kind: Kind) -> Known {
    Known {
        name,
        api_version,
        kind,
    }
}

const KNOWN: &[Known] = &[
    known("Pod", "v1", Kind::Pod),
    known("Deployment", "apps/v1", Kind::Replicated),
    known("ReplicaSet", "apps/v1", Kind::Replicated),
    known("ReplicationController", "v1", Kind::Replicated),
    known("Rollout", "argoproj.io/v1alpha1", Kind::Replicated),
    known("StatefulSet", "apps/v1", Kind::StatefulSet),
    known("Job", "batch/v1", Kind::Job),
    known("CronJob", "batch/v1", Kind::CronJob),
    known(
        "HorizontalPodAutoscaler",
        "autoscaling/v2",
        Kind::Autoscaler,
    ),
    known("DaemonSet", "apps/v1", Kind::DaemonSet),
    known("Node", "v1", Kind::Node),
    known("NodeClaim", "karpenter.sh/v1", Kind::Claim),
    known("Machine", "karpenter.sh/v1alpha5", Kind::Claim),
    known("PodDisruptionBudget", "policy/v1", Kind::Namespaced),
    known("PersistentVolumeClaim", "v1", Kind::Namespaced),
    known("Namespace", "v1", Kind::Global),
    known("PersistentVolume", "v1", Kind::Global),
    known("StorageClass", "storage.k8s.io/v1", Kind::Global),
];

/// The group of an API version. That of `v1` is empty.
fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The kind of an object, or `None` if a plan does not read it.
pub fn of(object: &Value) -> Result<Option<Kind>, Invalid> {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let group = group_of(api_version);
    let Some(name) = object["kind"].as_str() else {
        if object.get("metadata").is_some() && object.get("spec").is_some() {
            return Err(Invalid::field("kind", "is required"));
        }
        return Ok(None);
    };

    if let Some(known) = KNOWN.iter().find(|known| known.name == name) {
        if !api_version.is_empty() && group == group_of(known.api_version) {
            return Ok(Some(known.kind));
        }
        // Other projects have Nodes and Jobs too, and their groups have dots.
        if group.contains('.') {
            return Ok(None);
        }
        let message = format!("must be {} for the kind {name}", known.api_version);
        return Err(Invalid::field("apiVersion", message));
    }

    let of_group = KNOWN
        .iter()
        .filter(|known| group_of(known.api_version) == group);
    if let Some(meant) = spelling::near_miss(name, of_group.map(|known| known.name)) {
        let message = format!("is not a kind. Did you mean {meant}?");
        return Err(Invalid::field("kind", message));
    }
    Ok(sorting::kind_of_manifest(object)?.map(Kind::Template))
}
