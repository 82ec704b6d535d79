//! Answering a cost query, from the rollups, the cost lines and the bills.

use std::sync::Arc;

use futures::TryStreamExt;
use sqlx::{Error, PgConnection, Result};

use crate::domain::base::time;
use crate::domain::costs::answer::{CostSum, Figures};
use crate::domain::costs::query::{CostQuery, MAX_SUMS};
use crate::domain::costs::resource_figures::{ResourceFigures, in_cores_and_gib};
use crate::domain::prices::per_resource::PerResource;
use crate::store::costs::slice_filter;

/// The parts of a query's answer. If there are more than [`MAX_SUMS`], it gives one more than that.
///
/// The query must come from [`CostQuery::by_id`].
pub async fn sums(conn: &mut PgConnection, query: &CostQuery) -> Result<Vec<CostSum>> {
    let plan = query.plan(time::now());
    let mut rows = sqlx::query_file!(
        "backend/store/costs/sql/sums.sql",
        slice_filter::allowed_values(query),
        query.level() as i32,
        &slice_filter::group_names(query),
        query.step.map(|step| step.as_str()),
        query.range.from,
        query.range.to,
        plan.hours.from,
        plan.hours.to,
        plan.days.from,
        plan.days.to,
        MAX_SUMS as i64 + 1,
    )
    .fetch(conn);

    let mut sums = Vec::new();
    let mut group_key = String::new();
    let mut group = Arc::default();
    while let Some(row) = rows.try_next().await? {
        // Most rows have the group of the row before, so it is parsed only when it changes.
        if row.group_key != group_key {
            group_key = row.group_key;
            group =
                serde_json::from_str(&group_key).map_err(|error| Error::Decode(error.into()))?;
        }

        let mut figures = Figures {
            rate_seconds: row.rate_seconds,
            guessed_rate_seconds: row.guessed_rate_seconds,
            saved_rate_seconds: row.saved_rate_seconds,
            billed: row.billed,
            node_seconds: row.node_seconds,
            unpriced_seconds: 0,
            unpriced_extra_seconds: 0,
            resources: ResourceFigures {
                held_seconds: in_cores_and_gib(PerResource {
                    cpu: row.cpu_milli_seconds,
                    memory: row.memory_byte_seconds,
                    gpus: row.gpu_seconds,
                }),
                rate_seconds: PerResource {
                    cpu: row.cpu_rate_seconds,
                    memory: row.memory_rate_seconds,
                    gpus: row.gpu_rate_seconds,
                },
                unsized_seconds: row.unsized_seconds,
            },
        };
        // Time without a price is in slices without a currency. Its cost is unknown, and not zero.
        if row.currency.is_none() {
            figures.rate_seconds = None;
            figures.unpriced_seconds = row.node_seconds;
            figures.unpriced_extra_seconds = row.extra_seconds;
        }

        sums.push(CostSum {
            at: row.bucket_start,
            group: Arc::clone(&group),
            currency: row.currency,
            figures,
        });
    }
    Ok(sums)
}
