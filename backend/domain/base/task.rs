//! Background work that is done once, such as settling an apply whose process has died.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::TaskId;
use crate::domain::base::vocabulary::vocabulary;

/// A piece of work that is done once. It is deleted when it is done.
#[derive(Debug, Serialize, ToSchema)]
pub struct Task {
    pub id: TaskId,
    #[schema(example = "release-instances")]
    pub kind: String,
    /// What the task is about. No two tasks of a kind have the same subject.
    pub subject: String,
    pub state: TaskState,
    /// How often it has been started.
    pub attempts: i32,
    /// When it runs next, unless it has failed.
    pub run_at: DateTime<Utc>,
    /// The error of its last attempt.
    pub last_error: Option<String>,
    pub created_at: DateTime<Utc>,
}

vocabulary! {
    /// A task has `failed` when it has used up its attempts. It runs again only if it is retried.
    TaskState {
        Waiting = "waiting", "Waiting";
        Running = "running", "Running";
        Failed = "failed", "Failed";
    }
}
