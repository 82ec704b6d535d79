//! Tests the runners of jobs and tasks against a real Postgres.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use chrono::TimeDelta;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::domain::base::task::{Task, TaskState};
use crate::service::runtime::job_runner::{JobKind, JobRunner};
use crate::service::runtime::task_runner::{Payload, TaskOutcome, TaskRunner, Worker, enqueue};
use crate::service::shared::error::Result;
use crate::store::Db;
use crate::store::example::Ledger;
use crate::store::runtime::{jobs, tasks};

/// Has two jobs, of which one panics.
struct HalfBroken;

impl JobKind for HalfBroken {
    fn name(&self) -> &'static str {
        "half-broken"
    }

    fn interval(&self) -> TimeDelta {
        TimeDelta::hours(1)
    }

    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async { Ok(vec!["broken".to_owned(), "sound".to_owned()]) })
    }

    fn run<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            assert!(key == "sound", "the {key} one");
            Ok("Done".to_owned())
        })
    }
}

#[tokio::test]
async fn a_job_that_panics_has_failed_and_the_others_of_its_kind_still_run() {
    let ledger = Ledger::new().await;
    let runner = JobRunner {
        db: ledger.db.clone(),
        brief_db: ledger.db.clone(),
        kind: Arc::new(HalfBroken),
    };
    let running = AbortOnDropHandle::new(tokio::spawn(runner.run()));

    let mut conn = ledger.db.acquire().await.unwrap();
    let ended = loop {
        assert!(!running.is_finished(), "the panic has ended the loop");
        let all = jobs::list(&mut conn).await.unwrap();
        if all.len() == 2 && all.iter().all(|job| job.message.is_some()) {
            break all;
        }
        sleep(Duration::from_millis(20)).await;
    };

    assert_eq!(ended[0].failures, 1);
    assert_eq!(
        ended[0].message.as_deref(),
        Some("it panicked: the broken one")
    );
    assert_eq!(ended[1].failures, 0);
}

/// A task that says how its attempts go.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Chore {
    Succeeds,
    Panics,
    Hangs,
    Waits,
}

impl Payload for Chore {
    const KIND: &str = "chore";

    fn subject(&self) -> String {
        "the dishes".to_owned()
    }
}

#[derive(Clone, Default)]
struct ChoreWorker {
    runs: Arc<AtomicU32>,
}

impl Worker for ChoreWorker {
    type Payload = Chore;
    const TIME_LIMIT: Duration = Duration::from_millis(100);
    const MOST_ATTEMPTS: i32 = 2;

    async fn run(&self, chore: Chore) -> Result<TaskOutcome> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        match chore {
            Chore::Succeeds => Ok(TaskOutcome::Done),
            Chore::Panics => panic!("a plate"),
            Chore::Hangs => std::future::pending().await,
            Chore::Waits => Ok(TaskOutcome::Postponed(TimeDelta::zero())),
        }
    }
}

fn runner_on(db: &Db) -> TaskRunner<ChoreWorker> {
    TaskRunner {
        db: db.clone(),
        worker: ChoreWorker::default(),
    }
}

async fn add(db: &Db, chore: Chore) {
    enqueue(&mut db.acquire().await.unwrap(), chore)
        .await
        .unwrap();
}

async fn stored_task(db: &Db) -> Option<Task> {
    tasks::list(&mut db.acquire().await.unwrap())
        .await
        .unwrap()
        .pop()
}

#[tokio::test]
async fn a_task_runs_once_and_only_if_its_cause_was_committed() {
    let ledger = Ledger::new().await;
    let runner = runner_on(&ledger.db);

    let mut tx = ledger.db.begin().await.unwrap();
    enqueue(&mut tx, Chore::Succeeds).await.unwrap();
    tx.rollback().await.unwrap();
    assert!(!runner.run_due_task().await.unwrap());

    add(&ledger.db, Chore::Succeeds).await;
    add(&ledger.db, Chore::Succeeds).await;
    let (first, second) = tokio::join!(runner.run_due_task(), runner.run_due_task());
    assert_ne!(first.unwrap(), second.unwrap());
    assert_eq!(runner.worker.runs.load(Ordering::Relaxed), 1);
    assert!(stored_task(&ledger.db).await.is_none());
}

#[tokio::test]
async fn a_panic_and_a_hang_are_failed_attempts_and_waiting_is_none() {
    let ledger = Ledger::new().await;
    let runner = runner_on(&ledger.db);

    for (chore, error) in [
        (Chore::Panics, "it panicked: a plate"),
        (Chore::Hangs, "it took longer than 100ms"),
    ] {
        add(&ledger.db, chore).await;
        runner.run_due_task().await.unwrap();
        let task = stored_task(&ledger.db).await.unwrap();
        assert_eq!(task.state, TaskState::Waiting);
        assert_eq!(task.last_error.as_deref(), Some(error));
        assert!(!runner.run_due_task().await.unwrap(), "it did not rest");
    }

    add(&ledger.db, Chore::Waits).await;
    for _ in 0..5 {
        assert!(runner.run_due_task().await.unwrap());
    }
    assert_eq!(stored_task(&ledger.db).await.unwrap().attempts, 0);
}

#[tokio::test]
async fn a_task_whose_process_died_is_taken_again_and_that_process_can_no_longer_finish_it() {
    let ledger = Ledger::new().await;
    let mut conn = ledger.db.acquire().await.unwrap();
    add(&ledger.db, Chore::Succeeds).await;

    // Each of these processes is out of time at once.
    let first = tasks::take(&mut conn, Chore::KIND, Duration::ZERO)
        .await
        .unwrap();
    let second = tasks::take(&mut conn, Chore::KIND, Duration::ZERO)
        .await
        .unwrap();
    assert_eq!(second.unwrap().attempts, 2);
    tasks::finish(&mut conn, &first.unwrap()).await.unwrap();

    let runner = runner_on(&ledger.db);
    assert!(runner.run_due_task().await.unwrap());
    assert_eq!(runner.worker.runs.load(Ordering::Relaxed), 0);
    assert_eq!(
        stored_task(&ledger.db).await.unwrap().state,
        TaskState::Failed
    );
}
