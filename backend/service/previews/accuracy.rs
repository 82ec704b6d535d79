//! Holds applied previews against what followed them.

use crate::domain::access::scope::Scope;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time;
use crate::domain::previews::accuracy_view::{Accuracy, PoolRecord, TrackRecord};
use crate::domain::previews::view::Preview;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::service::previews::service::Previews;
use crate::service::shared::error::Result;
use crate::store::previews::applies::{self, Wanted};

/// How many of the latest applies make up a record.
const MOST_APPLIES: i64 = 5;

impl Previews {
    /// The planner's record for a template. That of a pool includes the changes to its class.
    pub async fn track_record(&self, _scope: &Scope, template_id: &str) -> Result<TrackRecord> {
        let mut conn = self.db.reads.acquire().await?;
        let template = self.sealer.load_template(&mut conn, template_id).await?;
        drop(conn);
        let Some(cluster) = template.cluster_id else {
            return Ok(TrackRecord::default());
        };

        let mut wanted = Wanted {
            template: Some(template.id),
            ..Wanted::default()
        };
        if kinds::named(&template.kind).is_some_and(TemplateKind::is_pool) {
            wanted.pools.push(template.name);
        }
        Ok(TrackRecord::of(self.compare(cluster, &wanted).await?))
    }

    /// The planner's record in each of a preview's pools that has one.
    pub async fn pool_records(&self, _scope: &Scope, preview: &Preview) -> Result<Vec<PoolRecord>> {
        let pools = preview.impact.pools.iter();
        let wanted = Wanted {
            pools: pools.map(|pool| pool.name.clone()).collect(),
            ..Wanted::default()
        };
        let mut records = TrackRecord::of(self.compare(preview.cluster_id, &wanted).await?).pools;
        records.retain(|record| wanted.pools.contains(&record.pool));
        Ok(records)
    }

    /// Returns `None` for a preview that was not applied, or that predicted nothing.
    pub(super) async fn accuracy_of(&self, preview: &Preview) -> Result<Option<Accuracy>> {
        if preview.outcome.is_none() {
            return Ok(None);
        }
        let wanted = Wanted {
            preview: Some(preview.id),
            ..Wanted::default()
        };
        Ok(self.compare(preview.cluster_id, &wanted).await?.pop())
    }

    async fn compare(&self, cluster: ClusterId, wanted: &Wanted) -> Result<Vec<Accuracy>> {
        let now = time::now();
        let mut conn = self.db.reads.acquire().await?;
        let applies = applies::latest(&mut conn, cluster, wanted, MOST_APPLIES).await?;
        let Some(oldest) = applies.last() else {
            return Ok(Vec::new());
        };
        let gaps = applies::gaps_since(&mut conn, cluster, oldest.applied_at).await?;

        let mut comparisons = Vec::new();
        for apply in &applies {
            let nodes = applies::nodes_after(&mut conn, cluster, apply, now).await?;
            comparisons.push(apply.compare(&nodes, &gaps, now));
        }
        Ok(comparisons)
    }
}
