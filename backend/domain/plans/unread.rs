//! Says what a plan lacks when some of a cluster's resources cannot be read.

use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::{Resource, Watch, WatchState};

/// One sentence or two for each resource that a plan needs and that is not up to date. `problem` is
/// why the whole cluster is not being watched, if it is not.
pub fn sentences(problem: Option<&str>, watches: &[Watch], now: Time) -> Vec<String> {
    if problem.is_some() {
        let sentence = "The cluster is not being watched, so the plan starts from its last known \
                        nodes and pods.";
        return vec![sentence.to_owned()];
    }
    if watches.is_empty() {
        return vec!["The cluster's Nodes and Pods have not been listed yet.".to_owned()];
    }

    let mut sentences = Vec::new();
    for watch in watches {
        if let Some(loss) = loss_without(watch.resource)
            && let Some(doubt) = watch.doubt(now)
        {
            sentences.push(format!("{doubt} {loss}"));
        }
    }
    sentences
}

/// Whether the stored objects of a resource are all that the cluster has.
pub fn is_complete(resource: Resource, watches: &[Watch]) -> bool {
    watches.iter().any(|watch| {
        watch.resource == resource && matches!(watch.state, WatchState::Ok | WatchState::Polled)
    })
}

/// Returns `None` for a resource that no plan needs.
fn loss_without(resource: Resource) -> Option<&'static str> {
    let loss = match resource {
        Resource::Nodes => "The plan may lack nodes, or count some that have gone.",
        Resource::NodeClaims | Resource::Machines => {
            "The plan may lack the nodes that are being launched."
        }
        Resource::NodePools | Resource::Provisioners => "The plan may use outdated pools.",
        Resource::Pods => "The plan may lack pods, or count some that have gone.",
        Resource::DaemonSets => {
            "The room that daemons take on new nodes is inferred from their running pods."
        }
        Resource::PodBudgets => "Whether one of them keeps a node was not checked in full.",
        Resource::Namespaces => {
            "Pod affinities that select namespaces by label were not checked in full."
        }
        Resource::VolumeClaims | Resource::Volumes => {
            "The zones of existing volumes were not checked in full."
        }
        Resource::StorageClasses => "The zones of new volumes were not checked in full.",
        _ => return None,
    };
    Some(loss)
}
