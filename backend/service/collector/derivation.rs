//! The job that derives stored nodes again after the rules have changed.

use chrono::TimeDelta;
use futures::future::BoxFuture;
use tokio::time::{Instant, sleep};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::count;
use crate::domain::records::record::NodeRecord;
use crate::service::runtime::job_runner::JobKind;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;
use crate::store::ingest::outdated;

pub const DERIVATION_JOB: &str = "derivation";

pub struct DerivationJob {
    pub db: Db,
}

impl JobKind for DerivationJob {
    fn name(&self) -> &'static str {
        DERIVATION_JOB
    }

    /// Later runs find what an older replica has written meanwhile.
    fn interval(&self) -> TimeDelta {
        TimeDelta::minutes(10)
    }

    /// A new version of the rules is a new job, which is due at once.
    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async { Ok(vec![format!("v{}", NodeRecord::VERSION)]) })
    }

    fn run<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(self.derive_outdated(key))
    }
}

impl DerivationJob {
    async fn derive_outdated(&self, key: &str) -> Result<String> {
        let mut conn = self.db.acquire().await?;
        let backlogs = outdated::backlogs(&mut conn).await?;
        drop(conn);

        let mut remaining = backlogs.iter().map(|backlog| backlog.records).sum();
        self.report_remaining(key, remaining).await?;

        // One cluster's fault must not keep the others' history outdated.
        let mut first_error = None;
        for backlog in backlogs {
            if let Err(error) = self
                .derive_cluster(backlog.cluster, key, &mut remaining)
                .await
            {
                first_error.get_or_insert(error);
            }
        }
        if let Some(error) = first_error {
            return Err(error);
        }

        self.report_remaining(key, 0).await?;
        Ok("Every node's record follows the current rules".to_owned())
    }

    async fn derive_cluster(
        &self,
        cluster: ClusterId,
        key: &str,
        remaining: &mut i64,
    ) -> Result<()> {
        while outdated::uncombine_some(&self.db, cluster).await? > 0 {}
        loop {
            let began = Instant::now();
            let derived = outdated::derive_some(&self.db, cluster).await?;
            if derived == 0 {
                return Ok(());
            }
            *remaining = (*remaining - derived).max(0);
            self.report_remaining(key, *remaining).await?;

            // This leaves the lease free half of the time, so that a collector can keep up.
            sleep(began.elapsed()).await;
        }
    }

    async fn report_remaining(&self, key: &str, remaining: i64) -> Result<()> {
        let nodes = count(remaining, "node");
        let message = format!("Applying the current rules to stored history: {nodes} left");
        let mut conn = self.db.acquire().await?;
        store::runtime::jobs::report(&mut conn, DERIVATION_JOB, key, remaining, &message).await?;
        Ok(())
    }
}
