//! Reads a user's manifests with the structs that read a cluster's objects.
//!
//! No API server has checked these or filled in their defaults. So a faulty value is an error here,
//! whose field is a path such as `spec.containers[0].resources.requests.cpu`.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::collect::kubernetes::kinds::claim::Claim;
use crate::collect::kubernetes::kinds::daemon_set::DaemonSet;
use crate::collect::kubernetes::kinds::manifest_checks;
use crate::collect::kubernetes::kinds::namespace::Namespace;
use crate::collect::kubernetes::kinds::node::Node;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::pod::Pod;
use crate::collect::kubernetes::kinds::pod_budget::PodBudget;
use crate::collect::kubernetes::kinds::storage::{StorageClass, Volume, VolumeClaim};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::plain_words::fault_of;
use crate::domain::base::time;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObjects};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::manifests::manifest::drop_nulls;
use crate::domain::observations::observation::Content;
use crate::domain::plans::pods;
use crate::domain::plans::scenario::PodGroup;

/// Reads a Pod or a pod template as a group of one pod, or of none if the Pod has finished. Without
/// a namespace, it is in `default`.
pub fn pod(manifest: &Value) -> Result<PodGroup, Invalid> {
    let pod: Pod = read(manifest)?;
    let now = time::now();
    let created_at = pod.metadata().creation_timestamp.get().unwrap_or(now);
    Ok(pods::group_of(&pod.read(created_at), now))
}

/// The claims that Kubernetes would make for the generic ephemeral volumes of a Pod or a pod
/// template. They are named after its `metadata.name`, as they are in the group from [`pod`].
pub fn ephemeral_claims(manifest: &Value) -> Result<Vec<cluster_objects::VolumeClaim>, Invalid> {
    let pod: Pod = read(manifest)?;
    Ok(pod.ephemeral_claims())
}

/// Reads a Node, a NodeClaim or a Machine.
pub fn snapshot(manifest: &Value) -> Result<Snapshot, Invalid> {
    let content = match manifest["kind"].as_str() {
        Some("Node") => content_of::<Node>(manifest)?,
        Some("NodeClaim" | "Machine") => content_of::<Claim>(manifest)?,
        _ => None,
    };
    match content {
        Some(Content::Node(snapshot)) => Ok(*snapshot),
        _ => Err(Invalid::field("kind", "must be Node or NodeClaim")),
    }
}

/// Adds an object of any kind that [`ClusterObjects`] holds, and says whether it was one.
pub fn add_object(objects: &mut ClusterObjects, manifest: &Value) -> Result<bool, Invalid> {
    let content = match manifest["kind"].as_str() {
        Some("DaemonSet") => content_of::<DaemonSet>(manifest)?,
        Some("PodDisruptionBudget") => content_of::<PodBudget>(manifest)?,
        Some("Namespace") => content_of::<Namespace>(manifest)?,
        Some("PersistentVolumeClaim") => content_of::<VolumeClaim>(manifest)?,
        Some("PersistentVolume") => content_of::<Volume>(manifest)?,
        Some("StorageClass") => content_of::<StorageClass>(manifest)?,
        _ => None,
    };
    let Some(Content::Other(object)) = content else {
        return Ok(false);
    };
    objects.add(*object);
    Ok(true)
}

fn content_of<Object: WatchedObject>(manifest: &Value) -> Result<Option<Content>, Invalid> {
    let object: Object = read(manifest)?;
    if object.metadata().name.is_empty() {
        return Err(Invalid::field("metadata.name", "is required"));
    }
    Ok(object.into_content())
}

fn read<Object: DeserializeOwned>(manifest: &Value) -> Result<Object, Invalid> {
    let mut manifest = manifest.clone();
    drop_nulls(&mut manifest);
    let Some(fields) = manifest.as_object_mut() else {
        return Err(Invalid::new("must be an object"));
    };
    let metadata = fields
        .entry("metadata")
        .or_insert_with(|| Value::Object(Default::default()));
    if let Some(metadata) = metadata.as_object_mut() {
        metadata.entry("namespace").or_insert("default".into());
    }

    let object = serde_path_to_error::deserialize(&manifest).map_err(|error| fault_of(&error))?;
    manifest_checks::check(&manifest)?;
    Ok(object)
}
