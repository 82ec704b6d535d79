//! The resources that are watched in every cluster.

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc::Sender;

use crate::collect::kubernetes::discovery::Address;
use crate::collect::kubernetes::kinds::autoscaler::AutoscalerStatus;
use crate::collect::kubernetes::kinds::claim::Claim;
use crate::collect::kubernetes::kinds::daemon_set::DaemonSet;
use crate::collect::kubernetes::kinds::deployment::Deployment;
use crate::collect::kubernetes::kinds::event::Event;
use crate::collect::kubernetes::kinds::namespace::Namespace;
use crate::collect::kubernetes::kinds::node::Node;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::pod::Pod;
use crate::collect::kubernetes::kinds::pod_autoscaler::PodAutoscaler;
use crate::collect::kubernetes::kinds::pod_budget::PodBudget;
use crate::collect::kubernetes::kinds::service::Service;
use crate::collect::kubernetes::kinds::storage::{StorageClass, Volume, VolumeClaim};
use crate::collect::kubernetes::kinds::template::Template;
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::watch::watcher::Watcher;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Observation;
use crate::domain::templates::kinds::KINDS;

const NODES: Address = Address::BuiltIn("/api/v1/nodes");
const EVENTS: Address = Address::BuiltIn("/api/v1/events");
const DEPLOYMENTS: Address = Address::BuiltIn("/apis/apps/v1/deployments");
const PODS: Address = Address::BuiltIn("/api/v1/pods");
/// All namespaces are searched for cluster-autoscaler's status, since its Helm chart may be
/// installed in any.
const CONFIG_MAPS: Address = Address::BuiltIn("/api/v1/configmaps");
const NODE_CLAIMS: Address = Address::Custom {
    group: "karpenter.sh",
    versions: &["v1", "v1beta1"],
    plural: "nodeclaims",
};
const MACHINES: Address = Address::Custom {
    group: "karpenter.sh",
    versions: &["v1alpha5"],
    plural: "machines",
};
const DAEMON_SETS: Address = Address::BuiltIn("/apis/apps/v1/daemonsets");
const NAMESPACES: Address = Address::BuiltIn("/api/v1/namespaces");
const VOLUME_CLAIMS: Address = Address::BuiltIn("/api/v1/persistentvolumeclaims");
const VOLUMES: Address = Address::BuiltIn("/api/v1/persistentvolumes");
const STORAGE_CLASSES: Address = Address::BuiltIn("/apis/storage.k8s.io/v1/storageclasses");
const SERVICES: Address = Address::BuiltIn("/api/v1/services");
// These two are built in too, but older clusters serve them in another version.
const POD_BUDGETS: Address = Address::Custom {
    group: "policy",
    versions: &["v1", "v1beta1"],
    plural: "poddisruptionbudgets",
};
const POD_AUTOSCALERS: Address = Address::Custom {
    group: "autoscaling",
    versions: &["v2", "v2beta2"],
    plural: "horizontalpodautoscalers",
};

/// The watch of one resource. Nothing happens until `run` is polled.
pub struct Watch<'a> {
    pub resource: Resource,
    pub run: BoxFuture<'a, ()>,
}

/// Prepares a watch of each resource. All of them report to `sink`.
pub fn watches<'a>(link: &'a Link, sink: &Sender<Observation>) -> Vec<Watch<'a>> {
    let mut watches = Vec::new();
    for api in KINDS.iter().filter_map(|kind| kind.api()) {
        let address = Address::Custom {
            group: api.group,
            versions: api.versions,
            plural: api.plural,
        };
        watches.push(watch::<Template>(link, sink, api.resource, address));
    }
    watches.extend([
        watch::<Node>(link, sink, Resource::Nodes, NODES),
        watch::<Claim>(link, sink, Resource::NodeClaims, NODE_CLAIMS),
        watch::<Claim>(link, sink, Resource::Machines, MACHINES),
        watch::<Event>(link, sink, Resource::Events, EVENTS),
        watch::<Deployment>(link, sink, Resource::Deployments, DEPLOYMENTS),
        watch::<Pod>(link, sink, Resource::Pods, PODS),
        watch::<AutoscalerStatus>(link, sink, Resource::AutoscalerStatus, CONFIG_MAPS),
        watch::<DaemonSet>(link, sink, Resource::DaemonSets, DAEMON_SETS),
        watch::<PodBudget>(link, sink, Resource::PodBudgets, POD_BUDGETS),
        watch::<Namespace>(link, sink, Resource::Namespaces, NAMESPACES),
        watch::<VolumeClaim>(link, sink, Resource::VolumeClaims, VOLUME_CLAIMS),
        watch::<Volume>(link, sink, Resource::Volumes, VOLUMES),
        watch::<StorageClass>(link, sink, Resource::StorageClasses, STORAGE_CLASSES),
        watch::<PodAutoscaler>(link, sink, Resource::PodAutoscalers, POD_AUTOSCALERS),
        watch::<Service>(link, sink, Resource::Services, SERVICES),
    ]);
    watches
}

fn watch<'a, Object: WatchedObject>(
    link: &'a Link,
    sink: &Sender<Observation>,
    resource: Resource,
    address: Address,
) -> Watch<'a> {
    let watcher = Watcher::new(link, sink, resource, address);
    Watch {
        resource,
        run: watcher.run::<Object>().boxed(),
    }
}
