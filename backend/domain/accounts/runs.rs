//! Decides what to store of an instance, from its state in a listing and from what is stored
//! already.
//!
//! A run is the time from one start of an instance to its next stop. An instance keeps its id when
//! it is stopped and started, but each run is stored as an object of its own. So the earlier runs
//! stay, and the time between two runs is not billed.

use chrono::TimeDelta;

use crate::domain::accounts::instance::{End, Power};
use crate::domain::accounts::placed::{Placed, TIME_TO_JOIN};
use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::history::group_activity::object_uid;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, Machine, Snapshot};
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::records::object::Object;

/// One listing of an account's region, as it bears on one cluster.
pub struct Look {
    pub cluster: ClusterId,
    /// Names the account and the region.
    pub scope: String,
    /// When the listing before this one was made, if there was one.
    pub before: Option<Time>,
    /// When this listing was made.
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

    /// Its stop, if a listing showed one. A run that ended because a listing lacked it has a stop
    /// with neither the cloud's state nor a time.
    fn seen_stop(&self) -> Option<&Condition> {
        let stop = self.object.latest.holding(Machine::STOPPED)?;
        (stop.message.is_some() || stop.since.is_some()).then_some(stop)
    }

    fn machine(&self) -> Option<&Machine> {
        self.object.latest.machine.as_ref()
    }
}

impl Look {
    /// What to store of an instance. `stored` is the latest object that has its provider id.
    ///
    /// The caller ends any open run that gets no sighting, as of the listing before this one.
    pub fn sighting(&self, placed: &Placed, stored: Option<&Object>) -> Option<Sighting> {
        let instance = &placed.instance;
        let latest = stored.and_then(|object| self.run_of_instance(placed, object));
        let latest = latest.as_ref();
        // If the instance has started since the latest run did, that run ended between two
        // listings.
        let current = latest.filter(|run| instance.launched_at <= run.started_at());

        match (&instance.power, current) {
            (Power::Running, Some(run)) if run.seen_stop().is_none() => {
                Some(self.continue_run(placed, run))
            }
            (Power::Running, _) => Some(self.start_run(placed, latest)),
            (Power::Stopped(end), Some(run)) => Some(self.stop_run(placed, end, run)),
            (Power::Stopped(end), None) => Some(self.record_missed_run(placed, end, latest)),
            (Power::NeverStarted, Some(run)) => Some(self.cancel_run(run)),
            (Power::Starting | Power::Unknown(_), Some(run)) => self.keep_run_open(run),
            // Its Node is billed anyway, and so it may as well gain the cloud's facts.
            (Power::Unknown(_), None) if placed.has_node && latest.is_none() => {
                Some(self.start_run(placed, None))
            }
            (Power::NeverStarted | Power::Starting | Power::Unknown(_), None) => None,
        }
    }

    /// The stored object as a run of this instance. Clouds use provider ids again, so it may be
    /// another machine's, and then the result is `None`.
    fn run_of_instance<'a>(&self, placed: &Placed, object: &'a Object) -> Option<Run<'a>> {
        let possible_uids = [
            first_run_uid(placed),
            later_run_uid(placed, object.latest.created_at),
        ];
        let uid = possible_uids
            .into_iter()
            .find(|uid| self.cluster.object(uid) == object.id)?;
        Some(Run { uid, object })
    }

    fn start_run(&self, placed: &Placed, earlier: Option<&Run>) -> Sighting {
        let start = self.known_start(placed, earlier);
        let snapshot = self.snapshot(placed, start, earlier);
        self.open_sighting(new_run_uid(placed, start, earlier), snapshot)
    }

    /// The time from which a machine that now runs is known to have run.
    fn known_start(&self, placed: &Placed, earlier: Option<&Run>) -> Time {
        let instance = &placed.instance;
        let running_since = self
            .in_present_state_since(placed)
            .max(instance.launched_at);

        let Some(earlier) = earlier else {
            // The last listing would have stored the machine, had it been running then.
            let was_off_before = self.before >= Some(instance.launched_at + TIME_TO_JOIN);
            if was_off_before && !instance.is_start_stated {
                return running_since;
            }
            return instance.launched_at;
        };
        if instance.launched_at > earlier.started_at() {
            return instance.launched_at;
        }

        // The cloud gives no new start. The run must still begin after the earlier one, and in
        // another second, since its uid is made of that second.
        let stopped_at = earlier
            .object
            .gone
            .map_or(earlier.started_at(), |gone| gone.at);
        let next_second = earlier.started_at() + TimeDelta::seconds(1);
        running_since.max(stopped_at).max(next_second)
    }

    fn continue_run(&self, placed: &Placed, run: &Run) -> Sighting {
        let listed = self.snapshot(placed, run.started_at(), Some(run));
        // Filling in the gaps keeps its pool known while the list of pools cannot be read.
        let mut snapshot = listed.filled_from(&run.object.latest);

        // A record has one set of disks for its whole life, so a resized disk would change its
        // past.
        if let Some(stored) = run.machine()
            && stored.disks.is_some()
            && let Some(machine) = &mut snapshot.machine
        {
            machine.disks = stored.disks.clone();
        }
        self.open_sighting(run.uid.clone(), snapshot)
    }

    /// Keeps an open run open, without saying that it still runs.
    fn keep_run_open(&self, run: &Run) -> Option<Sighting> {
        if run.object.gone.is_some() {
            return None;
        }
        Some(self.open_sighting(run.uid.clone(), run.object.latest.clone()))
    }

    /// Ends a run. It stays as it was last seen, since a stopped machine may since have lost its
    /// disks or changed its size.
    fn stop_run(&self, placed: &Placed, end: &End, run: &Run) -> Sighting {
        let mut stop = stop_condition(end, run.started_at());
        // Terminating a stopped machine gives it a later time and another reason, which are not
        // those of its run. So what was first seen of the stop wins.
        if let Some(first_seen) = run.seen_stop() {
            if first_seen
                .since
                .is_some_and(|since| since >= run.started_at())
            {
                stop.since = first_seen.since;
            }
            stop.reason = first_seen.reason.clone().or(stop.reason);
            stop.message = first_seen.message.clone().or(stop.message);
        }

        let ran_until = self.stored_run_ran_until(placed, run);
        self.final_sighting(run.uid.clone(), run.object.latest.clone(), stop, ran_until)
    }

    /// The last time at which a stored run, whose machine has now stopped, is known to have run.
    fn stored_run_ran_until(&self, placed: &Placed, run: &Run) -> Option<Time> {
        let last_sign_of_life = match run.object.gone {
            Some(gone) if run.seen_stop().is_some() => return Some(gone.last_seen_at),
            Some(gone) => Some(gone.last_seen_at).max(self.node_alive_at(placed)),
            None => {
                let ran_alone_at = run.machine().and_then(|machine| machine.ran_alone_at);
                let listed_running_at = ran_alone_at.or(self.before);
                listed_running_at.max(placed.not_ready_since)
            }
        };
        self.ran_until(placed, last_sign_of_life)
    }

    /// Stores a run that started and stopped without any listing having seen it.
    fn record_missed_run(&self, placed: &Placed, end: &End, earlier: Option<&Run>) -> Sighting {
        let start = placed.instance.launched_at;
        let uid = new_run_uid(placed, start, earlier);
        let snapshot = self.snapshot(placed, start, earlier);
        let ran_until = self.ran_until(placed, self.node_alive_at(placed));
        self.final_sighting(uid, snapshot, stop_condition(end, start), ran_until)
    }

    /// Ends a stored run at its own start, because the cloud says that it never began.
    fn cancel_run(&self, run: &Run) -> Sighting {
        let end = End {
            state: "never started".to_owned(),
            at: None,
            reason: None,
        };
        let stop = stop_condition(&end, run.started_at());
        self.final_sighting(run.uid.clone(), run.object.latest.clone(), stop, None)
    }

    /// The last time at which the instance's Node showed that the machine ran.
    fn node_alive_at(&self, placed: &Placed) -> Option<Time> {
        if !placed.has_node {
            return None;
        }
        Some(placed.not_ready_since.unwrap_or(self.at))
    }

    /// A stopped machine's last sign of life, unless the cloud says that it had stopped before
    /// that.
    fn ran_until(&self, placed: &Placed, last_sign_of_life: Option<Time>) -> Option<Time> {
        let stopped_by = self.in_present_state_since(placed);
        Some(last_sign_of_life?.min(stopped_by))
    }

    /// The earliest time at which the instance is known to have been in its present state.
    fn in_present_state_since(&self, placed: &Placed) -> Time {
        let since = placed.instance.unchanged_since.unwrap_or(self.at);
        since.min(self.at)
    }

    fn snapshot(&self, placed: &Placed, start: Time, earlier: Option<&Run>) -> Snapshot {
        let instance = &placed.instance;
        let runs_alone = instance.power == Power::Running && !placed.has_node;

        // A Node that was found by its name has the instance's id from then on, and is no longer
        // looked for. So the link to it is carried over.
        let mut node = placed.node;
        if node.is_none() && placed.has_node {
            node = earlier.and_then(|run| run.object.owner);
        }

        let machine = Machine {
            scope: self.scope.clone(),
            node,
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

    /// The sighting of a run that goes on.
    fn open_sighting(&self, uid: String, snapshot: Snapshot) -> Sighting {
        let content = Content::Node(Box::new(snapshot));
        Sighting::in_cloud_list(Resource::Instances, uid, content, self.at)
    }

    /// The sighting that ends a run: at the time of its stop, or else at `ran_until`, or else at
    /// its start.
    fn final_sighting(
        &self,
        uid: String,
        mut snapshot: Snapshot,
        stop: Condition,
        ran_until: Option<Time>,
    ) -> Sighting {
        let start = snapshot.created_at;
        let last_seen_at = stop.since.or(ran_until).unwrap_or(start).max(start);
        snapshot
            .conditions
            .insert(Machine::STOPPED.to_owned(), stop);
        Sighting {
            deleted: true,
            unseen_since: Some(last_seen_at.min(self.at)),
            ..self.open_sighting(uid, snapshot)
        }
    }
}

fn new_run_uid(placed: &Placed, start: Time, earlier: Option<&Run>) -> String {
    match earlier {
        Some(_) => later_run_uid(placed, start),
        None => first_run_uid(placed),
    }
}

fn first_run_uid(placed: &Placed) -> String {
    object_uid(&placed.instance.uid)
}

fn later_run_uid(placed: &Placed, start: Time) -> String {
    format!("{}/{}", first_run_uid(placed), start.timestamp())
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
