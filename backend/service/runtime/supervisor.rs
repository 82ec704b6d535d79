//! Keeps the background loops running. A loop that panics or ends is logged, counted in `/metrics`,
//! and started again.

use std::time::Duration;

use futures::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::service::runtime::vitals::Vitals;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How often the supervisor shows that it is alive.
const ROUND: Duration = Duration::from_secs(1);

/// Starts a loop, which should run until its token is cancelled.
type Start = Box<dyn Fn(CancellationToken) -> BoxFuture<'static, ()> + Send + Sync>;

struct Loop {
    name: &'static str,
    start: Start,
}

/// The background loops of one process.
pub struct Supervisor {
    vitals: Vitals,
    loops: Vec<Loop>,
}

impl Supervisor {
    pub fn new(vitals: Vitals) -> Self {
        Self {
            vitals,
            loops: Vec::new(),
        }
    }

    /// Adds a loop that is simply dropped when the process stops.
    pub fn add<Run>(&mut self, name: &'static str, start: impl Fn() -> Run + Send + Sync + 'static)
    where
        Run: Future<Output = ()> + Send + 'static,
    {
        self.add_graceful(name, move |stop| {
            let run = start();
            async move {
                stop.run_until_cancelled(run).await;
            }
        });
    }

    /// Adds a loop that watches for the stop itself, because it has work to finish.
    pub fn add_graceful<Run>(
        &mut self,
        name: &'static str,
        start: impl Fn(CancellationToken) -> Run + Send + Sync + 'static,
    ) where
        Run: Future<Output = ()> + Send + 'static,
    {
        self.vitals.add_loop(name);
        let start: Start = Box::new(move |stop| Box::pin(start(stop)));
        self.loops.push(Loop { name, start });
    }

    /// Runs all loops until `stop` is cancelled, and waits for them to end.
    pub async fn run(self, stop: CancellationToken) {
        let mut running = JoinSet::new();
        for supervised in self.loops {
            running.spawn(keep_running(supervised, self.vitals.clone(), stop.clone()));
        }
        while !stop.is_cancelled() {
            self.vitals.note_supervision();
            stop.run_until_cancelled(sleep(ROUND)).await;
        }
        running.join_all().await;
    }
}

async fn keep_running(supervised: Loop, vitals: Vitals, stop: CancellationToken) {
    let name = supervised.name;
    let mut pause = FIRST_PAUSE;
    loop {
        let started = Instant::now();
        // A task of its own keeps a panic from reaching this function.
        let task = tokio::spawn((supervised.start)(stop.clone()));
        let ending = AbortOnDropHandle::new(task).await;
        if stop.is_cancelled() {
            return;
        }

        vitals.count_restart(name);
        match ending {
            Ok(()) => tracing::error!("the loop {name} has ended, and is started again"),
            Err(panic) => {
                tracing::error!("the loop {name} has failed, and is started again: {panic}")
            }
        }

        let had_recovered = started.elapsed() > LONGEST_PAUSE;
        if had_recovered {
            pause = FIRST_PAUSE;
        }
        if stop.run_until_cancelled(sleep(pause)).await.is_none() {
            return;
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::future::pending;
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[tokio::test]
    async fn a_loop_that_panics_is_started_again_and_counted_while_the_others_go_on() {
        let vitals = Vitals::default();
        let mut supervisor = Supervisor::new(vitals.clone());
        let stop = CancellationToken::new();

        let starts = AtomicU32::new(0);
        let stop_on_third_start = stop.clone();
        supervisor.add("faulty", move || {
            let start = starts.fetch_add(1, Ordering::Relaxed) + 1;
            let stop = stop_on_third_start.clone();
            async move {
                assert!(start == 3, "a fault in the loop");
                stop.cancel();
            }
        });
        supervisor.add("sound", pending);
        supervisor.run(stop).await;

        let expected = BTreeMap::from([("faulty", 2), ("sound", 0)]);
        assert_eq!(vitals.restarts_by_loop(), expected);
        assert!(vitals.time_since_supervision().is_some());
    }
}
