//! What a process knows about its own condition. It is kept in memory, so that it can be told even
//! when nothing can be stored.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// The step at which a collector failed.
    Stage {
        Connect = "connect", "Reaching a cluster";
        Watch = "watch", "Listing or watching";
        Write = "write", "Storing";
    }
}

/// Why this process cannot store what a cluster reports.
#[derive(Clone)]
pub struct WriteFault {
    pub reason: String,
    pub since: Time,
}

/// The condition of this process. Its clones share their state.
#[derive(Clone, Default)]
pub struct Vitals(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    collector_errors: HashMap<Stage, u64>,
    restarts_by_loop: BTreeMap<&'static str, u64>,
    write_faults: HashMap<ClusterId, WriteFault>,
    last_supervision: Option<Instant>,
}

impl Vitals {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count_collector_error(&self, stage: Stage) {
        *self.state().collector_errors.entry(stage).or_default() += 1;
    }

    pub fn collector_errors(&self, stage: Stage) -> u64 {
        self.state()
            .collector_errors
            .get(&stage)
            .copied()
            .unwrap_or(0)
    }

    /// Starts a loop's count at zero, so that Prometheus sees its first restart as a rise.
    pub fn add_loop(&self, name: &'static str) {
        self.state().restarts_by_loop.entry(name).or_default();
    }

    pub fn count_restart(&self, name: &'static str) {
        *self.state().restarts_by_loop.entry(name).or_default() += 1;
    }

    pub fn restarts_by_loop(&self) -> BTreeMap<&'static str, u64> {
        self.state().restarts_by_loop.clone()
    }

    pub fn note_supervision(&self) {
        self.state().last_supervision = Some(Instant::now());
    }

    /// How long ago the supervisor last looked at its loops, or `None` if it has not started.
    pub fn time_since_supervision(&self) -> Option<Duration> {
        Some(self.state().last_supervision?.elapsed())
    }

    /// Notes why a cluster's news cannot be stored. Returns whether that reason is a new one.
    pub fn set_write_fault(&self, cluster: ClusterId, fault: WriteFault) -> bool {
        let reason = fault.reason.clone();
        let earlier = self.state().write_faults.insert(cluster, fault);
        earlier.is_none_or(|earlier| earlier.reason != reason)
    }

    /// Returns whether the cluster had a fault.
    pub fn clear_write_fault(&self, cluster: ClusterId) -> bool {
        self.state().write_faults.remove(&cluster).is_some()
    }

    pub fn write_fault(&self, cluster: ClusterId) -> Option<WriteFault> {
        self.state().write_faults.get(&cluster).cloned()
    }
}
