//! Turning an instance's state into runs.
//!
//! An instance keeps its id when it is stopped and started. Each run is an object of its own, so that the earlier ones
//! stay, and the time between two of them is not billed.

use chrono::TimeDelta;

use crate::domain::accounts::instance::{End, Power};
use crate::domain::accounts::placed::{JOINING, Placed};
use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::history::group_activity::object_uid;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, Machine, Snapshot};
use crate::domain::observations::observation::{Content, Sighting, listed};
use crate::domain::records::object::Object;

/// One list of an account's region, for one cluster.
pub struct Look {
    pub cluster: ClusterId,
    /// Names the list.
    pub scope: String,
    /// When it was last made.
    pub before: Option<Time>,
    pub at: Time,
}

/// A stored run.
struct Run<'a> {
    uid: String,
    object: &'a Object,
}

impl Run<'_> {
    fn started_at(&self) -> Time {
        self.object.latest.created_at
    }

    /// Its stop, if a list showed one. A run that a list merely lacked has neither the cloud's state nor its time.
    fn seen_stop(&self) -> Option<&Condition> {
        self.object
            .latest
            .holding(Machine::STOPPED)
            .filter(|stop| stop.message.is_some() || stop.since.is_some())
    }

    fn machine(&self) -> Option<&Machine> {
        self.object.latest.machine.as_ref()
    }
}

impl Look {
    /// What to store of an instance. `stored` is the latest object with its provider id.
    ///
    /// An open run that gets no sighting is ended, as of the list before this one.
    pub fn sighting(&self, placed: &Placed, stored: Option<&Object>) -> Option<Sighting> {
        let instance = &placed.instance;
        let latest = stored.and_then(|object| self.own_run(placed, object));
        // A later start shows a stop that no list saw.
        let current = latest
            .as_ref()
            .filter(|run| instance.launched_at <= run.started_at());

        match (&instance.power, current) {
            (Power::Running, Some(run)) if run.seen_stop().is_none() => {
                Some(self.continued(placed, run))
            }
            (Power::Running, _) => Some(self.started(placed, latest.as_ref())),
            (Power::Stopped(end), Some(run)) => Some(self.stopped(placed, end, run)),
            (Power::Stopped(end), None) => Some(self.found_stopped(placed, end, latest.as_ref())),
            (Power::NeverStarted, Some(run)) => Some(self.taken_back(run)),
            (Power::Starting | Power::Unknown(_), Some(run)) => self.unchanged(run),
            // Its Node is billed anyway, and gains the cloud's facts.
            (Power::Unknown(_), None) if placed.has_node && latest.is_none() => {
                Some(self.started(placed, None))
            }
            (Power::NeverStarted | Power::Starting | Power::Unknown(_), None) => None,
        }
    }

    /// Clouds use provider ids again, so the object may be another machine's.
    fn own_run<'a>(&self, placed: &Placed, object: &'a Object) -> Option<Run<'a>> {
        let first = object_uid(&placed.instance.uid);
        let later = later_uid(placed, object.latest.created_at);
        let uid = [first, later]
            .into_iter()
            .find(|uid| self.cluster.object(uid) == object.id)?;
        Some(Run { uid, object })
    }

    fn started(&self, placed: &Placed, earlier: Option<&Run>) -> Sighting {
        let start = self.start_of(placed, earlier);
        let snapshot = self.snapshot(placed, start, earlier);
        self.open(new_uid(placed, start, earlier), snapshot)
    }

    /// From when a machine that now runs is known to have run.
    fn start_of(&self, placed: &Placed, earlier: Option<&Run>) -> Time {
        let instance = &placed.instance;
        let running_since = instance
            .unchanged_since
            .unwrap_or(self.at)
            .min(self.at)
            .max(instance.launched_at);
        match earlier {
            Some(run) if instance.launched_at > run.started_at() => instance.launched_at,
            Some(run) => {
                let stopped_at = run.object.gone.map_or(run.started_at(), |gone| gone.at);
                running_since
                    .max(stopped_at)
                    .max(run.started_at() + TimeDelta::seconds(1))
            }
            // The last list would have stored it, had it been running then.
            None if !instance.is_start_stated
                && self.before >= Some(instance.launched_at + JOINING) =>
            {
                running_since
            }
            None => instance.launched_at,
        }
    }

    fn continued(&self, placed: &Placed, run: &Run) -> Sighting {
        // Its pool stays known while the list of pools fails.
        let mut snapshot = self
            .snapshot(placed, run.started_at(), Some(run))
            .filled_from(&run.object.latest);
        // A record has one set of disks for its whole life, so a resized disk would change its past.
        let known_disks = run.machine().and_then(|machine| machine.disks.clone());
        if let Some(machine) = snapshot.machine.as_mut().filter(|_| known_disks.is_some()) {
            machine.disks = known_disks;
        }
        self.open(run.uid.clone(), snapshot)
    }

    /// Keeps an open run open, without saying that it still runs.
    fn unchanged(&self, run: &Run) -> Option<Sighting> {
        run.object
            .gone
            .is_none()
            .then(|| self.open(run.uid.clone(), run.object.latest.clone()))
    }

    /// The run stays as it was last seen, since a stopped machine may since have lost its disks or changed its size.
    fn stopped(&self, placed: &Placed, end: &End, run: &Run) -> Sighting {
        let mut stop = stop_condition(end, run.started_at());
        let ran_until = match run.object.gone {
            Some(gone) if run.seen_stop().is_some() => Some(gone.last_seen_at),
            Some(gone) => self.ran_until(
                placed,
                Some(gone.last_seen_at).max(self.node_alive_at(placed)),
            ),
            None => {
                let listed_running_at = run
                    .machine()
                    .and_then(|machine| machine.ran_alone_at)
                    .or(self.before);
                self.ran_until(placed, listed_running_at.max(placed.not_ready_since))
            }
        };
        // Terminating a stopped machine gives it a later time and another reason, which are not those of its run.
        if let Some(first) = run.seen_stop() {
            let is_timed = first.since.is_some_and(|since| since >= run.started_at());
            stop.since = if is_timed { first.since } else { stop.since };
            stop.reason = first.reason.clone().or(stop.reason);
            stop.message = first.message.clone().or(stop.message);
        }
        self.ended(run.uid.clone(), run.object.latest.clone(), stop, ran_until)
    }

    /// For a run that no list has seen.
    fn found_stopped(&self, placed: &Placed, end: &End, earlier: Option<&Run>) -> Sighting {
        let start = placed.instance.launched_at;
        let snapshot = self.snapshot(placed, start, earlier);
        let ran_until = self.ran_until(placed, self.node_alive_at(placed));
        self.ended(
            new_uid(placed, start, earlier),
            snapshot,
            stop_condition(end, start),
            ran_until,
        )
    }

    /// Makes nothing of a stored run that the cloud says never began.
    fn taken_back(&self, run: &Run) -> Sighting {
        let end = End {
            state: "never started".to_owned(),
            at: None,
            reason: None,
        };
        self.ended(
            run.uid.clone(),
            run.object.latest.clone(),
            stop_condition(&end, run.started_at()),
            None,
        )
    }

    fn node_alive_at(&self, placed: &Placed) -> Option<Time> {
        placed
            .has_node
            .then(|| placed.not_ready_since.unwrap_or(self.at))
    }

    /// The last sign of life, unless the cloud says that the machine had stopped by then.
    fn ran_until(&self, placed: &Placed, last_sign: Option<Time>) -> Option<Time> {
        let stopped_by = placed
            .instance
            .unchanged_since
            .unwrap_or(self.at)
            .min(self.at);
        last_sign.map(|at| at.min(stopped_by))
    }

    fn snapshot(&self, placed: &Placed, start: Time, earlier: Option<&Run>) -> Snapshot {
        let instance = &placed.instance;
        let runs_alone = instance.power == Power::Running && !placed.has_node;
        // A Node that was found by its name has the instance's id from then on, and is no longer looked for.
        let earlier_node = earlier
            .and_then(|run| run.object.owner)
            .filter(|_| placed.has_node);
        let machine = Machine {
            scope: self.scope.clone(),
            node: placed.node.or(earlier_node),
            ran_alone_at: runs_alone.then_some(self.at),
            disks: instance.disks.clone(),
            gpus: instance.gpus,
            gpu_model: instance.gpu_model.as_deref().map(|model| clean(model, 200)),
        };
        Snapshot {
            created_at: start,
            machine: Some(machine),
            ..instance.snapshot()
        }
    }

    fn open(&self, uid: String, snapshot: Snapshot) -> Sighting {
        listed(
            Resource::Instances,
            uid,
            Content::Node(Box::new(snapshot)),
            self.at,
        )
    }

    fn ended(
        &self,
        uid: String,
        mut snapshot: Snapshot,
        stop: Condition,
        ran_until: Option<Time>,
    ) -> Sighting {
        let start = snapshot.created_at;
        let last_seen_at = stop.since.or(ran_until).map_or(start, |at| at.max(start));
        snapshot
            .conditions
            .insert(Machine::STOPPED.to_owned(), stop);
        Sighting {
            deleted: true,
            unseen_since: Some(last_seen_at.min(self.at)),
            ..self.open(uid, snapshot)
        }
    }
}

fn new_uid(placed: &Placed, start: Time, earlier: Option<&Run>) -> String {
    match earlier {
        Some(_) => later_uid(placed, start),
        None => object_uid(&placed.instance.uid),
    }
}

fn later_uid(placed: &Placed, start: Time) -> String {
    format!("{}/{}", object_uid(&placed.instance.uid), start.timestamp())
}

fn stop_condition(end: &End, start: Time) -> Condition {
    Condition {
        holds: Some(true),
        reason: end.reason.as_deref().map(|reason| clean(reason, 400)),
        message: Some(clean(&end.state, 100)),
        // A time before the start is that of an earlier stop.
        since: end.at.filter(|at| *at >= start),
    }
}
