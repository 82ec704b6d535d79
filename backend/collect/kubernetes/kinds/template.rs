//! Reads a node template of any kind, such as a NodePool. Templates are few, and are kept whole.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::observations::observation::Content;
use crate::domain::templates::live::LiveObject;

pub struct Template {
    metadata: Meta,
    object: Value,
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Value::deserialize(deserializer)?;
        Ok(Self {
            metadata: Meta::deserialize(&object["metadata"]).unwrap_or_default(),
            object,
        })
    }
}

impl WatchedObject for Template {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let live = LiveObject::of(&self.object)?;
        Some(Content::Template(Box::new(live)))
    }
}
