//! Reads a Namespace.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObject};
use crate::domain::observations::observation::Content;

/// The API server gives every Namespace this label. A manifest may lack it.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Namespace {
    metadata: Meta,
}

impl WatchedObject for Namespace {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let name = self.metadata.name;
        let mut labels = self.metadata.labels.unwrap_or_default();
        labels.insert(NAME_LABEL.to_owned(), name.clone());
        let namespace = cluster_objects::Namespace { name, labels };
        Some(ClusterObject::Namespace(namespace).into())
    }
}
