//! Answering a query that has a dimension of pods, from the rollups and from the runs of pods.
//!
//! It takes several statements, which must all see one snapshot.
//!
//! The rollups end a minute or so ago, and the time since is added in three steps:
//!
//! 1. The rates at which the rollups end are carried on, for all nodes together.
//! 2. Each node on which something has changed is read from its runs, from one second earlier. That
//!    second tells what step 1 has carried on for it, which is taken back.
//! 3. What those nodes' pods did pay is added.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;

use chrono::TimeDelta;
use futures::TryStreamExt;
use sqlx::types::Json;
use sqlx::{Error, PgConnection, Result};
use uuid::Uuid;

use crate::domain::allocation::period::Period;
use crate::domain::allocation::piece::Piece;
use crate::domain::allocation::plan::{Read, Source, last_second_before};
use crate::domain::allocation::rollup::{self, Detail, OfSlice};
use crate::domain::allocation::selection::{self, Labels};
use crate::domain::allocation::sums::{Allocation, NodeGroup};
use crate::domain::base::ids::{ClusterId, NodeId, OwnerId};
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::answer::CostSum;
use crate::domain::costs::plan::Level;
use crate::domain::costs::query::{CostQuery, CostStep};
use crate::store::allocation::loads::{self, NodeDuring, Wanted};
use crate::store::allocation::progress;
use crate::store::allocation::rollups::{self, Span};
use crate::store::costs::slice_filter;
use crate::store::postgres::clocks;
use crate::store::postgres::columns::column;

/// How much work an answer may take.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The most parts that it may have.
    pub points: usize,
    /// The longest time for which it may go through the runs of a cluster's pods.
    pub time_of_runs: TimeDelta,
}

/// The parts of a query's answer, or `None` if that takes more than the budget.
///
/// The query must come from [`CostQuery::by_id`].
pub async fn sums(
    conn: &mut PgConnection,
    query: &CostQuery,
    budget: Budget,
) -> Result<Option<Vec<CostSum>>> {
    let mut reader = Reader::new(conn, query, budget).await?;
    let reads = reader.plan(conn).await?;
    let is_too_long = |read: &Read| {
        read.source == Source::Runs && read.during.to - read.during.from > budget.time_of_runs
    };
    if reads.iter().any(is_too_long) {
        return Ok(None);
    }

    reader.read_rollups(conn, &reads).await?;
    for (batch, clusters) in batches_of_runs(&reads) {
        reader.read_runs(conn, batch, &clusters).await?;
    }
    if reader.is_over_budget() {
        return Ok(None);
    }

    let labels = labels_of_owners(conn, query, &reader.allocation).await?;
    Ok(Some(reader.allocation.sums(&labels)))
}

/// What one statement reads the runs for, in any number of clusters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    source: Source,
    during: Range,
}

fn batches_of_runs(reads: &[Read]) -> BTreeMap<Batch, Vec<ClusterId>> {
    let mut batches: BTreeMap<Batch, Vec<ClusterId>> = BTreeMap::new();
    for read in reads {
        if matches!(read.source, Source::Runs | Source::CarriedOn { .. }) {
            let batch = Batch {
                source: read.source,
                during: read.during,
            };
            batches.entry(batch).or_default().push(read.cluster);
        }
    }
    batches
}

struct Reader<'a> {
    query: &'a CostQuery,
    budget: Budget,
    allocation: Allocation<'a>,
    /// The slices that the query matches, and their clusters.
    slices: Vec<Uuid>,
    clusters: Vec<ClusterId>,
    /// For each cluster, the instant up to which its live nodes have cost something.
    accrued_until: HashMap<ClusterId, Time>,
}

impl<'a> Reader<'a> {
    async fn new(conn: &mut PgConnection, query: &'a CostQuery, budget: Budget) -> Result<Self> {
        let mut slices =
            slice_filter::matching(conn, &query.of_nodes(), query.level_for_pods()).await?;
        if query.of_nodes().level() == Level::Cluster && selection::is_by_workload(query) {
            // The rollups by workload name these slices.
            slices.extend(slice_filter::matching(conn, &query.of_nodes(), Level::Cluster).await?);
        }
        let slice_ids = column(&slices, |slice| slice.id.0);
        let mut clusters = column(&slices, |slice| slice.cluster);
        clusters.sort();
        clusters.dedup();

        let mut groups = Vec::new();
        for slice in slices {
            let group = NodeGroup {
                values: slice.group.0.into(),
                currency: slice.currency,
            };
            groups.push((slice.id, group));
        }
        Ok(Self {
            query,
            budget,
            allocation: Allocation::new(query, groups),
            slices: slice_ids,
            clusters,
            accrued_until: HashMap::new(),
        })
    }

    fn is_over_budget(&self) -> bool {
        self.allocation.points() > self.budget.points
    }

    async fn plan(&mut self, conn: &mut PgConnection) -> Result<Vec<Read>> {
        let query = self.query;
        let has_rollups = query.level_for_pods() == Level::Pool;
        let detail = has_rollups.then(|| selection::detail(query));
        // Postgres's clock decides which hours are kept.
        let now = clocks::confirmed(conn).await?.database;

        let mut reads = Vec::new();
        for progress in progress::of_clusters(conn, &self.clusters).await? {
            reads.extend(progress.plan(query.range, query.step, detail, now));
            if let Some(until) = progress.accrued_until {
                self.accrued_until.insert(progress.cluster, until);
            }
        }
        Ok(reads)
    }

    async fn read_rollups(&mut self, conn: &mut PgConnection, reads: &[Read]) -> Result<()> {
        let mut of_rollups = Vec::new();
        let mut spans = Vec::new();
        for read in reads {
            if let Some(span) = span_of(read, selection::detail(self.query)) {
                of_rollups.push(read);
                spans.push(span);
            }
        }

        let namespaces = selection::namespaces(self.query);
        let mut rows = pin!(rollups::stream(conn, &spans, namespaces.as_deref()));
        while let Some(row) = rows.try_next().await?
            && !self.is_over_budget()
        {
            let body = rollup::read_body(&row.body).map_err(|error| Error::Decode(error.into()))?;
            for of_slice in body {
                self.add_rollup(of_rollups[row.span], row.bucket, &of_slice);
            }
            // Rows are mostly at hand already, so without this nothing else would get to run.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    fn add_rollup(&mut self, read: &Read, bucket: Time, of_slice: &OfSlice) {
        let OfSlice { slice, entries } = of_slice;
        if matches!(read.source, Source::Sums(_)) {
            let sums = entries.iter().map(|entry| (entry.payer, &entry.tally));
            return self.allocation.add_sums(*slice, bucket, sums);
        }

        for entry in entries {
            let Some(seconds) = entry.within_hour else {
                continue;
            };
            let piece = Piece {
                slice: *slice,
                payer: entry.payer,
                during: seconds.in_hour(bucket),
                rate: entry.tally,
            };
            let counted = match read.source {
                Source::CarriedOn { since } => {
                    self.carried_on(piece, read.cluster, since, read.during)
                }
                _ => piece.within(read.during),
            };
            if let Some(piece) = counted {
                self.allocation.add_piece(piece);
            }
        }
    }

    /// What a piece would charge within a range, if nothing in its cluster had changed `since`.
    fn carried_on<'b>(
        &self,
        piece: Piece<'b>,
        cluster: ClusterId,
        since: Time,
        range: Range,
    ) -> Option<Piece<'b>> {
        let accrued = Range {
            from: since,
            to: *self.accrued_until.get(&cluster)?,
        };
        piece.carried_on(since, range.within(accrued)?)
    }

    async fn read_runs(
        &mut self,
        conn: &mut PgConnection,
        batch: Batch,
        clusters: &[ClusterId],
    ) -> Result<()> {
        let mut range = batch.during;
        let mut only_nodes = None;
        if let Source::CarriedOn { since } = batch.source {
            range.from = last_second_before(since).from;
            only_nodes = Some(changed_nodes(conn, clusters, since, range).await?);
        }
        let wanted = Wanted {
            clusters,
            range,
            level: self.query.level_for_pods(),
            slices: Some(&self.slices),
            nodes: only_nodes.as_deref(),
        };

        let mut loads = pin!(loads::stream(conn, &wanted));
        while let Some(found) = loads.try_next().await?
            && !self.is_over_budget()
        {
            found.load.split(|piece| {
                // What was carried on from the rollups is taken back, and what ran counts instead.
                if let Source::CarriedOn { since } = batch.source
                    && let Some(carried) =
                        self.carried_on(piece, found.cluster, since, batch.during)
                {
                    self.allocation.add_piece(carried.negated());
                }
                if let Some(piece) = piece.within(batch.during) {
                    self.allocation.add_piece(piece);
                }
            });
            tokio::task::consume_budget().await;
        }
        Ok(())
    }
}

/// The rollups that a read needs, if it needs any.
fn span_of(read: &Read, detail_of_sums: Detail) -> Option<Span> {
    let mut span = Span {
        cluster: read.cluster,
        detail: Detail::Pieces,
        period: Period::Hour,
        starts: read.during,
    };
    match read.source {
        Source::Sums(period) => {
            span.detail = detail_of_sums;
            span.period = period;
        }
        Source::Pieces => {}
        Source::CarriedOn { since } => {
            span.detail = Detail::LastPieces;
            span.starts = last_second_before(since);
        }
        Source::Runs => return None,
    }
    span.starts.from = CostStep::Hour.floor(span.starts.from);
    Some(span)
}

async fn changed_nodes(
    conn: &mut PgConnection,
    clusters: &[ClusterId],
    since: Time,
    during: Range,
) -> Result<Vec<NodeDuring>> {
    let nodes = sqlx::query_file_scalar!(
        "backend/store/allocation/sql/changed_nodes.sql",
        &column(clusters, |cluster| cluster.0),
        since,
        during.to,
    )
    .fetch_all(conn)
    .await?;
    Ok(column(&nodes, |&node: &NodeId| NodeDuring { node, during }))
}

/// The values of the query's pod labels, for each owner in its answer.
async fn labels_of_owners(
    conn: &mut PgConnection,
    query: &CostQuery,
    allocation: &Allocation<'_>,
) -> Result<HashMap<OwnerId, Labels>> {
    let owners: Vec<_> = allocation.owners().into_iter().map(|id| id.0).collect();
    if owners.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!(
        r#"SELECT id, (
               SELECT coalesce(jsonb_object_agg(key, labels -> key), '{}')
               FROM unnest($2::text[]) AS key WHERE labels ? key
           ) AS "labels!: Json<Labels>"
           FROM owners WHERE id = ANY($1)"#,
        &owners,
        &selection::label_keys(query),
    )
    .fetch_all(conn)
    .await?;
    let labels = rows.into_iter().map(|row| (OwnerId(row.id), row.labels.0));
    Ok(labels.collect())
}
