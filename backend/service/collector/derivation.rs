//! Deriving stored history again after the rules have changed.

use std::time::Instant;

use chrono::TimeDelta;
use tokio::time::sleep;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::count;
use crate::domain::records::record::NodeRecord;
use crate::service::app::App;
use crate::service::runtime::jobs::JobKind;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::ingest::outdated;

const NAME: &str = "derivation";

/// A new version is a new job, which is due at once. Later runs find what an older replica has written meanwhile.
pub const JOB: JobKind = JobKind {
    name: NAME,
    interval: TimeDelta::minutes(10),
    keys: |_| Box::pin(async { Ok(vec![format!("v{}", NodeRecord::VERSION)]) }),
    run: |app, key| Box::pin(app.derive_outdated(key)),
};

impl App {
    async fn derive_outdated(&self, key: &str) -> Result<String> {
        let backlogs = outdated::backlogs(&mut *self.conn().await?).await?;
        let mut remaining = backlogs.iter().map(|backlog| backlog.records).sum();
        self.report_remaining(key, remaining).await?;
        let mut first_error = None;
        for backlog in backlogs {
            // One cluster's fault must not keep the others' history outdated.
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
            // Leaves the lease free half of the time, so that a collector can take it and keep up.
            sleep(began.elapsed()).await;
        }
    }

    async fn report_remaining(&self, key: &str, remaining: i64) -> Result<()> {
        let message = format!(
            "Applying the current rules to stored history: {} left",
            count(remaining, "node")
        );
        Ok(
            store::runtime::jobs::report(&mut *self.conn().await?, NAME, key, remaining, &message)
                .await?,
        )
    }
}
