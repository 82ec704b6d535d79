//! Karpenter's NodePools and Provisioners.

use serde::Deserialize;
use serde_json::Value;

use super::{Kind, meta::Meta};
use crate::domain::{
    classify::provisioner_of_class,
    observation::{Content, PoolDeclaration},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pool {
    metadata: Meta,
    spec: Value,
}

impl Kind for Pool {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let class = self.spec.pointer("/template/spec/nodeClassRef/kind").and_then(Value::as_str);
        Some(Content::Pool(PoolDeclaration {
            provisioner: provisioner_of_class(class),
            name: self.metadata.name,
            replicas: self.spec["replicas"].as_i64(),
            deleting_at: self.metadata.deletion_timestamp.0,
        }))
    }
}
