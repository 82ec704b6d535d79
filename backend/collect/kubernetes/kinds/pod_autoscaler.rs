//! Reads a HorizontalPodAutoscaler.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObject, ScalingMetric};
use crate::domain::observations::observation::Content;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodAutoscaler {
    metadata: Meta,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scale_target_ref: TargetRef,
    min_replicas: Option<i32>,
    max_replicas: i32,
    metrics: Vec<Metric>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TargetRef {
    kind: Word,
    name: Word,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metric {
    #[serde(rename = "type")]
    kind: Word,
    resource: Option<ResourceMetric>,
    container_resource: Option<ResourceMetric>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceMetric {
    name: Word,
    target: MetricTarget,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MetricTarget {
    average_utilization: Option<i32>,
}

impl Metric {
    fn read(self) -> ScalingMetric {
        let of_resource = self.resource.or(self.container_resource);
        let of_resource = of_resource.unwrap_or_default();
        ScalingMetric {
            kind: self.kind.0,
            resource: of_resource.name.unless_empty(),
            utilization: of_resource.target.average_utilization,
        }
    }
}

impl WatchedObject for PodAutoscaler {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self { metadata, spec } = self;
        let target = spec.scale_target_ref;
        let autoscaler = cluster_objects::PodAutoscaler {
            target: format!("{}/{}/{}", metadata.namespace, target.kind.0, target.name.0),
            namespace: metadata.namespace,
            name: metadata.name,
            min_replicas: spec.min_replicas.unwrap_or(1),
            max_replicas: spec.max_replicas,
            metrics: spec.metrics.into_iter().map(Metric::read).collect(),
        };
        Some(ClusterObject::PodAutoscaler(autoscaler).into())
    }
}
