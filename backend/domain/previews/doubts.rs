//! Tells whether enough is known of a cluster to count the nodes that a change removes.
//!
//! A doubt is a sentence that says why the stored nodes may not be the cluster's present ones. With
//! any doubt, a preview says that the count is unknown, and does not pass a limit on it.

use crate::domain::kubernetes::resource::{Resource, Watch};
use crate::domain::previews::step::Step;
use crate::domain::templates::fleet::Fleet;

/// The objects that tell which nodes Karpenter has, and under which budgets.
const KARPENTER_RESOURCES: [Resource; 4] = [
    Resource::NodeClaims,
    Resource::Machines,
    Resource::NodePools,
    Resource::Provisioners,
];

impl Fleet {
    /// Notes a doubt for each thing that these steps depend on and that is not known now. `problem`
    /// is why the whole cluster is not being watched, if it is not.
    pub fn note_doubts(&mut self, problem: Option<&str>, watches: &[Watch], steps: &[Step]) {
        let Some(problem) = problem else {
            self.note_watches(watches, steps);
            return;
        };
        self.doubts
            .push(format!("The cluster is not being watched. {problem}"));
        self.pods_are_unknown = true;
    }

    /// Notes a doubt for each watch that these steps depend on and that is not up to date.
    pub fn note_watches(&mut self, watches: &[Watch], steps: &[Step]) {
        let has_node_watch = watches
            .iter()
            .any(|watch| watch.resource == Resource::Nodes);
        if !has_node_watch {
            self.doubts
                .push("The cluster's Nodes have not been listed yet.".to_owned());
        }

        let needed = needed_resources(steps);
        for watch in watches {
            let Some(doubt) = watch.doubt(self.now) else {
                self.has_pod_budgets |= watch.resource == Resource::PodBudgets;
                continue;
            };
            // Without the pods the nodes can still be counted, only less closely.
            if watch.resource == Resource::Pods {
                self.pods_are_unknown = true;
            } else if needed.contains(&watch.resource) {
                self.doubts.push(doubt);
            }
        }
    }
}

fn needed_resources(steps: &[Step]) -> Vec<Resource> {
    let mut needed = vec![Resource::Nodes];
    for step in steps {
        if let Some(api) = step.template_kind().and_then(|kind| kind.api()) {
            needed.push(api.resource);
            needed.extend(KARPENTER_RESOURCES);
        }
    }
    needed
}
