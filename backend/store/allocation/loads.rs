//! Reading each node's load, and summing up the pod runs that are no longer kept.
//!
//! A load is a node's cost lines with the pods that ran on it, from which its cost is split among
//! namespaces and workloads.

use std::collections::BTreeMap;
use std::pin::pin;

use chrono::TimeDelta;
use futures::{Stream, TryStreamExt};
use rust_decimal::Decimal;
use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::allocation::node_size::{NodeSize, schedulable};
use crate::domain::allocation::shares::{Capacity, Run, Share};
use crate::domain::allocation::sums::{Line, Load};
use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery};
use crate::domain::kubernetes::snapshot::Resources;
use crate::store::costs::slice_filter;
use crate::store::postgres::columns::column;

/// The loads of the nodes that a query matches, each with its node's id. A cluster's fees come as a
/// load without a node. The query must have no dimension of pods.
pub fn stream<'a>(
    conn: &'a mut PgConnection,
    query: &CostQuery,
) -> impl Stream<Item = Result<(Option<NodeId>, Load)>> + use<'a> {
    sqlx::query_file_as!(
        LoadRow,
        "backend/store/allocation/sql/loads.sql",
        slice_filter::allowed_values(query),
        query.level() as i32,
        &slice_filter::group_names(query),
        query.range.from,
        query.range.to,
    )
    .fetch(conn)
    .map_ok(|row| (row.node, row.into_load()))
}

struct LoadRow {
    node: Option<NodeId>,
    provisioner: Option<Provisioner>,
    has_joined: bool,
    cpu_millis: Option<i64>,
    memory_bytes: Option<i64>,
    gpu_cards: Option<i32>,
    gpu_slots: Option<i32>,
    gpu_slices: Option<i32>,
    lines: Json<Vec<Line>>,
    unwatched: Json<Vec<Range>>,
    runs: Json<Vec<RunRow>>,
    summed: Json<Vec<Share>>,
}

/// A pod's run. It is read from a JSON array with the fields in this order.
#[derive(Deserialize)]
struct RunRow {
    workload: String,
    during: Range,
    cpu_millis: Option<i64>,
    memory_bytes: Option<i64>,
    gpus: Option<i32>,
    gpu_slices: Option<i32>,
}

impl LoadRow {
    fn into_load(self) -> Load {
        let capacity = self.node_size().and_then(Capacity::of);
        let Json(lines) = self.lines;
        let Json(unwatched) = self.unwatched;
        let Json(runs) = self.runs;
        let Json(summed) = self.summed;
        Load {
            capacity,
            lines,
            runs: runs.into_iter().map(RunRow::into_run).collect(),
            summed,
            unwatched,
        }
    }

    /// `None` for a cluster's fees.
    fn node_size(&self) -> Option<NodeSize> {
        self.node?;
        Some(NodeSize {
            resources: Resources {
                cpu_millis: self.cpu_millis,
                memory_bytes: self.memory_bytes,
                gpus: self.gpu_slots,
                gpu_slices: self.gpu_slices,
                ..Resources::default()
            },
            gpu_cards: self.gpu_cards,
            provisioner: self.provisioner,
            has_joined: self.has_joined,
        })
    }
}

impl RunRow {
    fn into_run(self) -> Run {
        let requests = Resources {
            cpu_millis: self.cpu_millis,
            memory_bytes: self.memory_bytes,
            gpus: self.gpus,
            gpu_slices: self.gpu_slices,
            ..Resources::default()
        };
        Run {
            workload: self.workload,
            during: self.during,
            requests: schedulable(&requests),
        }
    }
}

/// Each workload's average share of one node, in a part of a day.
struct PodSum {
    node: NodeId,
    during: Range,
    shares: BTreeMap<String, Decimal>,
}

/// Sums up one cluster's oldest day of pod runs from before `cutoff`, and deletes the runs that no
/// node's receipt shows. Returns how many it deleted, or `None` if no day is due.
/// It needs a transaction.
pub async fn sum_one_day(conn: &mut PgConnection, cutoff: Time) -> Result<Option<u64>> {
    let due = sqlx::query_file!("backend/store/allocation/sql/day_to_sum.sql", cutoff)
        .fetch_optional(&mut *conn)
        .await?;
    let Some(due) = due else {
        return Ok(None);
    };
    let day = Range {
        from: due.day,
        to: due.day + TimeDelta::days(1),
    };

    let sums = pod_sums(conn, due.cluster, day).await?;
    let deleted = sqlx::query_file!(
        "backend/store/allocation/sql/store_pod_sums.sql",
        due.cluster.0,
        due.pods_summed_until,
        day.to,
        &column(&sums, |sum| sum.node.0),
        &column(&sums, |sum| sum.during.from),
        &column(&sums, |sum| sum.during.to),
        &column(&sums, |sum| Json(&sum.shares)) as &[Json<&BTreeMap<String, Decimal>>],
    )
    .execute(conn)
    .await?;
    Ok(Some(deleted.rows_affected()))
}

async fn pod_sums(conn: &mut PgConnection, cluster: ClusterId, day: Range) -> Result<Vec<PodSum>> {
    let query = CostQuery {
        range: day,
        step: None,
        group_by: Vec::new(),
        filter: CostFilter::from([(Attribute::Cluster.into(), vec![cluster.to_string()])]),
    };

    let mut sums = Vec::new();
    let mut loads = pin!(stream(conn, &query));
    while let Some((node, load)) = loads.try_next().await? {
        // A cluster's fees have no pods.
        let Some(node) = node else { continue };
        for (during, shares) in load.averages(day) {
            sums.push(PodSum {
                node,
                during,
                shares,
            });
        }
    }
    Ok(sums)
}
