//! Explaining the spend: what changed, and what was wasted.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::base::filter::AnyOf;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::time::{self, Range};
use crate::domain::costs::churn::Churn;
use crate::domain::costs::comparison::{self, CostComparison, Side};
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery};
use crate::domain::kubernetes::resource::Resource;
use crate::service::app::App;
use crate::service::history::service::range;
use crate::service::shared::error::{Error, Result};
use crate::store;

const WEEK: TimeDelta = TimeDelta::days(7);
const MOST_WORKLOADS: usize = 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Periods {
    /// By default, 7 days before `to`.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
    /// By default, the baseline is as long as the period, and ends at its start.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub baseline_from: Option<DateTime<Utc>>,
    /// The end of the baseline.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub baseline_to: Option<DateTime<Utc>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChurnFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A pool's id, or a name, which matches in every cluster. Repeat it, or use commas, for several; `(none)` matches what has none.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub pool: AnyOf,
    /// By default, 7 days before `to`.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
}

impl ChurnFilter {
    pub fn range(&self) -> Result<Range> {
        range(self.from, self.to, WEEK)
    }
}

impl App {
    pub async fn compare_costs(
        &self,
        periods: &Periods,
        filter: &CostFilter,
    ) -> Result<CostComparison> {
        // Time that lies ahead would read as free.
        let period = range(
            periods.from,
            periods.to.filter(|to| *to <= time::now()),
            WEEK,
        )?;
        let length = period.to - period.from;
        let end = periods
            .baseline_to
            .or(periods.baseline_from.map(|from| from + length))
            .unwrap_or(period.from);
        let baseline = range(
            periods.baseline_from,
            Some(end).filter(|end| *end <= time::now()),
            length,
        )
        .map_err(|_| {
            Error::BadRequest(Invalid::field(
                "baseline_from",
                "must be in the past, and before `baseline_to`",
            ))
        })?;
        let by = |attributes: &[Attribute], range| CostQuery {
            range,
            step: None,
            group_by: attributes
                .iter()
                .map(|attribute| (*attribute).into())
                .collect(),
            filter: filter.clone(),
        };
        let both = Range {
            from: period.from.min(baseline.from),
            to: period.to.max(baseline.to),
        };
        let by_offering = by(&comparison::DIMENSIONS, both);
        let scope = self.cost_scope(&by_offering).await?;
        let read = async |range| {
            let sums = self
                .cost_sums(&by(&comparison::DIMENSIONS, range), &scope)
                .await?;
            let workloads = self
                .cost_items(&by(&[Attribute::Workload], range), &scope)
                .await?;
            let launches = store::costs::churn::launches(&mut *self.conn().await?, range).await?;
            Ok::<_, Error>(Side {
                sums,
                workloads,
                launches,
            })
        };
        let (before, after) = tokio::try_join!(read(baseline), read(period))?;
        let pools = comparison::by_pool(&by_offering, &before, &after, &scope.directory);
        let mut workloads = comparison::by_workload(&before, &after);
        let workloads_left_out = workloads.len().saturating_sub(MOST_WORKLOADS);
        workloads.truncate(MOST_WORKLOADS);
        Ok(CostComparison {
            from: period.from,
            to: period.to,
            baseline_from: baseline.from,
            baseline_to: baseline.to,
            totals: comparison::totals(&pools),
            baseline_unpriced_hours: before.unpriced_hours(),
            unpriced_hours: after.unpriced_hours(),
            baseline_unpriced_extra_hours: before.unpriced_extra_hours(),
            unpriced_extra_hours: after.unpriced_extra_hours(),
            baseline_unwatched_hours: scope.sight.unwatched_hours(None, baseline),
            unwatched_hours: scope.sight.unwatched_hours(None, period),
            pools,
            workloads,
            workloads_left_out,
        })
    }

    /// The dearest first.
    pub async fn churn(&self, filter: &ChurnFilter) -> Result<Vec<Churn>> {
        let range = filter.range()?;
        let scope = self
            .scope(&filter.cluster, &filter.pool, &[Resource::Nodes], range)
            .await?;
        Ok(store::costs::churn::findings(&mut *self.conn().await?, &scope, range).await?)
    }
}
