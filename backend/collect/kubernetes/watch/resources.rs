//! The resources that are watched in every cluster.

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc::Sender;

use crate::collect::kubernetes::discovery::Address;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::{
    autoscaler, claim, deployment, event, node, pod, template,
};
use crate::collect::kubernetes::link::Link;
use crate::collect::kubernetes::watch::watcher::Watcher;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Observation;
use crate::domain::templates::kinds::KINDS;

/// Everything that is watched in a cluster.
pub fn watches<'a>(
    link: &'a Link,
    sink: &'a Sender<Observation>,
) -> Vec<(Resource, BoxFuture<'a, ()>)> {
    let karpenter = |versions, plural| Address::Custom {
        group: "karpenter.sh",
        versions,
        plural,
    };
    let context = (link, sink);
    let templates = KINDS.iter().filter_map(|kind| kind.api()).map(|api| {
        watch::<template::Template>(
            context,
            api.resource,
            Address::Custom {
                group: api.group,
                versions: api.versions,
                plural: api.plural,
            },
        )
    });
    let others = [
        watch::<node::Node>(context, Resource::Nodes, Address::Core("/api/v1/nodes")),
        watch::<claim::Claim>(
            context,
            Resource::NodeClaims,
            karpenter(&["v1", "v1beta1"], "nodeclaims"),
        ),
        watch::<claim::Claim>(
            context,
            Resource::Machines,
            karpenter(&["v1alpha5"], "machines"),
        ),
        watch::<event::Event>(context, Resource::Events, Address::Core("/api/v1/events")),
        watch::<deployment::Deployment>(
            context,
            Resource::Deployments,
            Address::Core("/apis/apps/v1/deployments"),
        ),
        watch::<pod::Pod>(context, Resource::Pods, Address::Core("/api/v1/pods")),
        // Its Helm chart puts the status in the release's namespace, which can be any.
        watch::<autoscaler::Status>(
            context,
            Resource::AutoscalerStatus,
            Address::Core("/api/v1/configmaps"),
        ),
    ];
    templates.chain(others).collect()
}

fn watch<'a, K: WatchedObject>(
    (link, sink): (&'a Link, &'a Sender<Observation>),
    resource: Resource,
    address: Address,
) -> (Resource, BoxFuture<'a, ()>) {
    (
        resource,
        Watcher::new(link, sink, resource, address)
            .run::<K>()
            .boxed(),
    )
}
