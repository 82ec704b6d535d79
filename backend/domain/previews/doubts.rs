//! Whether enough is known of a cluster to count the nodes that a change removes.

use chrono::TimeDelta;

use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::{Resource, Watch, WatchState};
use crate::domain::previews::step::Step;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::kinds;

/// A sound watch is confirmed every few seconds, and a paused one not at all.
const STALE_AFTER: TimeDelta = TimeDelta::minutes(1);

/// What tells which nodes Karpenter has, and under which budgets.
const OF_KARPENTER: [Resource; 4] = [
    Resource::NodeClaims,
    Resource::Machines,
    Resource::NodePools,
    Resource::Provisioners,
];

impl Fleet {
    /// Notes what these steps depend on, and is not known of the cluster now. `problem` is why the
    /// whole cluster is not being watched, if it is not.
    pub fn note_doubts(&mut self, problem: Option<&str>, watches: &[Watch], steps: &[Step]) {
        match problem {
            Some(problem) => {
                self.doubts
                    .push(format!("The cluster is not being watched. {problem}"));
                self.pods_are_unknown = true;
            }
            None => self.note_watches(watches, steps),
        }
    }

    pub fn note_watches(&mut self, watches: &[Watch], steps: &[Step]) {
        let mut needed = vec![Resource::Nodes];
        for api in steps
            .iter()
            .filter_map(|step| kinds::named(&step.kind)?.api())
        {
            needed.push(api.resource);
            needed.extend(OF_KARPENTER);
        }
        if !watches
            .iter()
            .any(|watch| watch.resource == Resource::Nodes)
        {
            self.doubts
                .push("The cluster's Nodes have not been listed yet.".to_owned());
        }
        for watch in watches {
            let Some(doubt) = doubt_of(watch, self.now) else {
                continue;
            };
            if watch.resource == Resource::Pods {
                self.pods_are_unknown = true;
            } else if needed.contains(&watch.resource) {
                self.doubts.push(doubt);
            }
        }
    }
}

fn doubt_of(watch: &Watch, now: Time) -> Option<String> {
    let objects = watch.resource.label();
    match watch.state {
        WatchState::Absent => None,
        WatchState::Syncing => Some(format!("{objects} are still being listed.")),
        WatchState::Forbidden => Some(format!("nodeledger has no permission to read {objects}.")),
        WatchState::Failed => Some(format!("The watch of {objects} is failing.")),
        WatchState::Ok if !watch.left_out.is_empty() => {
            Some(format!("Some {objects} could not be stored."))
        }
        WatchState::Ok => {
            let last_known = watch.watched_until?;
            let is_stale = now - last_known > STALE_AFTER;
            is_stale.then(|| {
                format!(
                    "{objects} were last known on {}.",
                    last_known.format("%F at %R UTC")
                )
            })
        }
    }
}
