//! The ConfigMap in which cluster-autoscaler reports its status.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::history::autoscaler::backoffs;
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    metadata: Meta,
    data: Option<Data>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    status: String,
}

impl WatchedObject for Status {
    const FIELDS: Option<&str> = Some("metadata.name=cluster-autoscaler-status");

    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        Some(Content::Backoffs(backoffs(
            &self.data.unwrap_or_default().status,
        )))
    }
}
