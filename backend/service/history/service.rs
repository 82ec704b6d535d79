//! The provisioning history: events, failures, gaps and figures.

use chrono::TimeDelta;

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::text::count;
use crate::domain::base::time::{self, Range, Time};
use crate::domain::history::view::{
    Activity, Dimension, FailureCount, FeedEvent, FeedFilter, LaunchStats, ListedFailure,
    Percentiles, Step,
};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::nodes::expiry::{Expiry, ExpiryFilter};
use crate::domain::nodes::view::{NodeFilter, NodeState};
use crate::service::app::App;
use crate::service::nodes::service::look_up;
use crate::service::runtime::jobs::JobKind;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::nodes::selection::Selection;

const MAX_BUCKETS: i64 = 100_000;
/// How long a preview is kept if nobody tries to apply it.
const PREVIEW_DAYS: u16 = 7;

pub const RETENTION: JobKind = JobKind {
    name: "retention",
    interval: TimeDelta::hours(1),
    keys: |_| Box::pin(async { Ok(vec![String::new()]) }),
    run: |app, _| Box::pin(app.forget_old_rows()),
};

/// How many days raw rows are kept.
#[derive(Clone, Copy)]
pub struct Retention {
    pub event_days: u16,
    pub pod_days: u16,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            event_days: 90,
            pod_days: 35,
        }
    }
}

/// The range that a query means: by default it ends now, and begins `length` before its end.
pub fn range(from: Option<Time>, to: Option<Time>, length: TimeDelta) -> Result<Range> {
    // Times are whole seconds, so now ends with this one.
    let to = to.unwrap_or_else(|| time::now() + TimeDelta::seconds(1));
    let from = from.unwrap_or(to - length);
    if from >= to {
        return Err(Error::BadRequest(Invalid::field(
            "from",
            "must be before `to`, which is not part of the range; for one day, `to` is the next",
        )));
    }
    Ok(Range { from, to })
}

/// For a list, whose range may be open at either end.
pub fn check_range(from: Option<Time>, to: Option<Time>) -> Result<()> {
    from.and(to)
        .map_or(Ok(()), |_| range(from, to, TimeDelta::zero()).map(drop))
}

impl App {
    pub async fn events(
        &self,
        filter: &FeedFilter,
        request: &PageRequest,
    ) -> Result<Page<FeedEvent>> {
        check_range(filter.from, filter.to)?;
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        let events = store::history::events::feed(
            &mut conn,
            filter,
            &places,
            request.after()?,
            request.rows(),
        )
        .await?;
        Ok(request.page(events, |entry| (entry.event.last_at, entry.id)))
    }

    pub async fn failures(
        &self,
        filter: &FeedFilter,
        request: &PageRequest,
    ) -> Result<Page<ListedFailure>> {
        check_range(filter.from, filter.to)?;
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        let failures = store::history::failures(
            &mut conn,
            filter,
            &places,
            false,
            request.after()?,
            request.rows(),
        )
        .await?;
        Ok(request.page(failures, |failure| (failure.at, failure.id)))
    }

    pub async fn failure_counts(&self, filter: &FeedFilter) -> Result<Vec<FailureCount>> {
        check_range(filter.from, filter.to)?;
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        Ok(store::history::failure_counts(&mut conn, filter, &places).await?)
    }

    /// Launches and removals in `range`. The filter's own times are not used.
    pub async fn activity(
        &self,
        filter: &NodeFilter,
        range: Range,
        step: Step,
    ) -> Result<Vec<Activity>> {
        if (range.to - range.from).num_seconds() / step.length().num_seconds() > MAX_BUCKETS {
            return Err(Error::BadRequest(Invalid::field(
                "step",
                "gives more than 100,000 points; choose a longer one, or a shorter range",
            )));
        }
        let scope = self
            .scope(&filter.cluster, &filter.pool, &[Resource::Nodes], range)
            .await?;
        let selection = timeless(filter, scope.places);
        let mut conn = self.conn().await?;
        Ok(store::history::activity(&mut conn, &selection, &scope.sight, range, step).await?)
    }

    /// How launches and lives went in `range`. The filter's own times are not used.
    pub async fn launch_stats(
        &self,
        filter: &NodeFilter,
        range: Range,
        group_by: Option<Dimension>,
    ) -> Result<Vec<LaunchStats>> {
        let scope = self
            .scope(&filter.cluster, &filter.pool, &[Resource::Nodes], range)
            .await?;
        let selection = timeless(filter, scope.places);
        let mut conn = self.conn().await?;
        let mut stats =
            store::history::launch_stats(&mut conn, &selection, range, group_by).await?;
        for group in &mut stats {
            group.unwatched_hours = scope.sight.unwatched_hours(group.cluster_id, range);
        }
        Ok(stats)
    }

    pub async fn time_to_ready(&self, range: Range) -> Result<Percentiles> {
        Ok(store::history::time_to_ready(&mut *self.conn().await?, range).await?)
    }

    /// The nodes that are due to expire, soonest first.
    pub async fn expiries(&self, filter: &ExpiryFilter) -> Result<Vec<Expiry>> {
        let (now, days) = (time::now(), filter.days.unwrap_or(7));
        if !(1..=90).contains(&days) {
            return Err(Error::BadRequest(Invalid::field(
                "days",
                "must be from 1 to 90",
            )));
        }
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        let (pools, ahead) = (
            store::nodes::expiries::pools(&mut conn, &places).await?,
            Range {
                from: now,
                to: now + TimeDelta::days(days),
            },
        );
        let mut expiries: Vec<_> = pools.iter().flat_map(|pool| pool.expiries(ahead)).collect();
        expiries.sort_by_key(|expiry| (expiry.expires_at, expiry.node_id));
        Ok(expiries)
    }

    /// A little at a time, so that no transaction is long.
    async fn forget_old_rows(&self) -> Result<String> {
        let confirmed = store::postgres::clocks::confirmed(&mut *self.conn().await?).await?;
        let cutoff = |days: u16| confirmed.now - TimeDelta::days(days.into());
        let (mut conn, mut events, mut pods) = (self.conn().await?, 0, 0);
        while let deleted @ 1.. =
            store::history::events::forget_some(&mut conn, cutoff(self.config.retention.event_days))
                .await?
        {
            events += deleted;
        }
        loop {
            let mut tx = self.db.begin().await?;
            let Some(deleted) =
                store::costs::loads::sum_one_day(&mut tx, cutoff(self.config.retention.pod_days))
                    .await?
            else {
                break;
            };
            tx.commit().await?;
            pods += deleted;
        }
        store::previews::forget(&mut conn, cutoff(PREVIEW_DAYS)).await?;
        store::bills::forget_abandoned(&mut conn).await?;
        // These go by Postgres's clock alone, and have a day to spare.
        if confirmed.database - confirmed.now < TimeDelta::days(1) {
            store::costs::rollups::forget_hours(&mut conn).await?;
            let mut tx = self.db.begin().await?;
            store::bills::forget_replaced(&mut tx).await?;
            tx.commit().await?;
        }
        store::costs::queue::queue_capped(&mut conn).await?;
        Ok(format!(
            "Deleted {} and {} that no receipt cites",
            count(events, "old event"),
            count(pods, "old pod")
        ))
    }
}

fn timeless(filter: &NodeFilter, places: ClustersAndPools) -> Selection {
    let state = filter.state.or(Some(NodeState::All));
    Selection {
        filter: NodeFilter {
            from: None,
            to: None,
            state,
            ..filter.clone()
        },
        places,
    }
}
