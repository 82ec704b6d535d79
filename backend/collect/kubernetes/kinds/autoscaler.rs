//! Reads the ConfigMap in which cluster-autoscaler reports its status. It shows which node groups
//! the autoscaler has backed off from after failed launches.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::history::autoscaler::backoffs;
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AutoscalerStatus {
    metadata: Meta,
    data: Option<Data>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    status: String,
}

impl WatchedObject for AutoscalerStatus {
    const FIELD_SELECTOR: Option<&str> = Some("metadata.name=cluster-autoscaler-status");

    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let data = self.data.unwrap_or_default();
        Some(Content::Backoffs(backoffs(&data.status)))
    }
}
