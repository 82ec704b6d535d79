//! Shows the state of jobs and tasks, and lets an admin run them again.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::job::Job;
use crate::domain::base::task::Task;
use crate::service::runtime::error::RuntimeError;
use crate::service::shared::error::Result;
use crate::store::access::audit;
use crate::store::postgres::database::Database;
use crate::store::runtime::{jobs, tasks};

pub struct Background {
    pub db: Database,
}

impl Background {
    pub async fn jobs(&self, _scope: &Scope) -> Result<Vec<Job>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(jobs::list(&mut conn).await?)
    }

    /// Makes every job due now.
    pub async fn run_jobs(&self, actor: &Actor) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        jobs::make_due(&mut tx).await?;
        audit::record(&mut tx, actor, "jobs.run", "all").await?;
        Ok(tx.commit().await?)
    }

    /// Lists the tasks that are not done, oldest first.
    pub async fn tasks(&self, _scope: &Scope) -> Result<Vec<Task>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(tasks::list(&mut conn).await?)
    }

    /// Gives a failed task all its attempts again.
    pub async fn retry_task(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        let all = tasks::list(&mut tx).await?;
        let Some(task) = all
            .iter()
            .find(|task| task.id.to_string() == id.to_lowercase())
        else {
            return Err(RuntimeError::TaskNotFound(id.to_owned()).into());
        };
        if !tasks::retry(&mut tx, task.id).await? {
            return Err(RuntimeError::TaskNotFailed.into());
        }
        let subject = format!("{} {}", task.kind, task.subject);
        audit::record(&mut tx, actor, "task.retry", &subject).await?;
        Ok(tx.commit().await?)
    }
}
