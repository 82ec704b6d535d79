//! Reads a Service.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObject};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Service {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(rename = "type")]
    service_type: Word,
    load_balancer_class: Word,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    load_balancer: LoadBalancer,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    ingress: Vec<Ingress>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ingress {
    hostname: Word,
    ip: Word,
}

impl WatchedObject for Service {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let mut addresses = Vec::new();
        for ingress in self.status.load_balancer.ingress {
            addresses.extend(ingress.hostname.unless_empty());
            addresses.extend(ingress.ip.unless_empty());
        }
        let service = cluster_objects::Service {
            namespace: self.metadata.namespace,
            name: self.metadata.name,
            service_type: self.spec.service_type.0,
            load_balancer_class: self.spec.load_balancer_class.unless_empty(),
            load_balancer_addresses: addresses,
        };
        Some(ClusterObject::Service(service).into())
    }
}
