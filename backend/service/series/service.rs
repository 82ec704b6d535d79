//! Reads figures over time for Grafana, under any matchers.
//!
//! A matcher is a condition on one dimension. The database filters by those that are plain lists of
//! values. Patterns and negations are applied here.

use std::collections::HashSet;

use serde_json::json;
use uuid::Uuid;

use crate::domain::access::scope::Scope;
use crate::domain::base::directory::Directory;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::UNREQUESTED;
use crate::domain::base::time::Range;
use crate::domain::costs::answer::CostAnswer;
use crate::domain::costs::query::{Attribute, CostDimension, CostFilter, CostQuery, MAX_POINTS};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::series::matcher::{Matcher, wanted_in};
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{Lines, Occurrences, SeriesQuery};
use crate::domain::templates::view::LiveRevision;
use crate::service::costs::service::{Costs, check_buckets, too_many_points};
use crate::service::nodes::service::Nodes;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::heavy_reads::HeavyReads;
use crate::service::shared::places;
use crate::service::shared::places::PoolFilter;
use crate::store;
use crate::store::postgres::database::Database;

pub struct Series {
    pub db: Database,
    pub heavy_reads: HeavyReads,
    pub costs: Costs,
    pub nodes: Nodes,
}

/// A matcher that the ledger cannot apply. The ledger groups by its dimension instead, and the
/// groups that do not match are dropped afterwards.
struct Sieve<'a> {
    matcher: &'a Matcher,
    /// The place of its dimension among those that are grouped by.
    index: usize,
}

impl Series {
    pub async fn lines(&self, scope: &Scope, query: &SeriesQuery) -> Result<Lines> {
        check_buckets(query.range, query.step)?;
        let mut query = query.clone();
        if query.metric.is_average() {
            query.range = self.since_first_node(query.range).await?;
        }

        let lines;
        let context;
        if query.metric.is_of_ledger() {
            let answer = self.matching_costs(scope, &query).await?;
            lines = query.of_costs(&answer.items);
            context = answer.scope;
        } else {
            context = self.history_context(scope, &query).await?;
            lines = query.of_history(self.occurrences(&query).await?);
        }

        if lines.len() * query.buckets().len() > MAX_POINTS {
            return Err(too_many_points(query.step));
        }
        Ok(query.fill(lines, context))
    }

    /// Those of the texts that something of this dimension has as its name.
    pub async fn names_among(
        &self,
        _scope: &Scope,
        dimension: &str,
        texts: &[String],
    ) -> Result<HashSet<String>> {
        if texts.is_empty() {
            return Ok(HashSet::new());
        }
        let mut conn = self.db.reads.acquire().await?;
        let names = store::series::names_among(&mut conn, dimension, texts).await?;
        Ok(names.into_iter().collect())
    }

    /// The revisions of templates that took effect in `range`, newest first.
    pub async fn template_changes(
        &self,
        _scope: &Scope,
        range: Range,
    ) -> Result<Vec<LiveRevision>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(store::series::template_changes(&mut conn, range).await?)
    }

    /// The time before the first node is unknown, and must not count as empty in an average.
    async fn since_first_node(&self, mut range: Range) -> Result<Range> {
        let mut conn = self.db.reads.acquire().await?;
        if let Some(first_start) = store::series::first_start(&mut conn).await?
            && (range.from..range.to).contains(&first_start)
        {
            range.from = first_start;
        }
        Ok(range)
    }

    async fn history_context(&self, scope: &Scope, query: &SeriesQuery) -> Result<QueryContext> {
        let filter = PoolFilter {
            cluster: wanted_in(&query.matchers, "cluster"),
            pool: wanted_in(&query.matchers, "pool"),
        };
        let mut conn = self.db.reads.acquire().await?;
        let mut context =
            places::query_context(&mut conn, scope, &filter, &[Resource::Nodes], query.range)
                .await?;
        drop_unmatched_clusters(&mut context, &query.matchers);
        Ok(context)
    }

    async fn occurrences(&self, query: &SeriesQuery) -> Result<Vec<Occurrences>> {
        let _turn = self.heavy_reads.turn().await?;
        let mut conn = self.db.reads.acquire().await?;
        let occurrences = store::series::occurrences(&mut conn, query).await?;
        if occurrences.len() > MAX_POINTS {
            return Err(too_many_points(query.step));
        }
        Ok(occurrences)
    }

    async fn matching_costs(&self, scope: &Scope, query: &SeriesQuery) -> Result<CostAnswer> {
        let asked = cost_query(query)?;
        let mut of_ledger = asked.clone();
        let sieves = add_matchers(&mut of_ledger, &query.matchers)?;

        let mut context = self.costs.context(scope, &of_ledger).await?;
        drop_unmatched_clusters(&mut context, &query.matchers);

        let mut sums = self.costs.sums(&of_ledger, &context).await?;
        for sieve in sieves {
            sums.retain(|sum| {
                accepts(
                    sieve.matcher,
                    sum.group[sieve.index].as_deref(),
                    &context.directory,
                )
            });
        }
        // The dimensions that were added for the sieves come last, and are dropped again.
        for sum in &mut sums {
            sum.group = sum.group[..asked.group_by.len()].into();
        }
        Ok(CostAnswer {
            items: asked.items(sums, &context),
            scope: context,
        })
    }
}

/// The question about cost that a series asks, without its matchers.
fn cost_query(query: &SeriesQuery) -> Result<CostQuery> {
    let mut group_by = Vec::new();
    for name in &query.group_by {
        group_by.push(cost_dimension(name)?);
    }
    let mut filter = CostFilter::new();
    if query.metric == Metric::UnrequestedCost {
        filter.insert(Attribute::Namespace.into(), vec![UNREQUESTED.to_owned()]);
    }
    Ok(CostQuery {
        range: query.range,
        step: query.step,
        group_by,
        filter,
    })
}

/// Adds each matcher to the query as a filter if it can, and otherwise as a sieve.
fn add_matchers<'a>(query: &mut CostQuery, matchers: &'a [Matcher]) -> Result<Vec<Sieve<'a>>> {
    let mut sieves = Vec::new();
    for matcher in matchers {
        let dimension = cost_dimension(&matcher.dimension)?;
        match matcher.wanted() {
            Some(values) if !query.filter.contains_key(&dimension) => {
                for value in values {
                    dimension
                        .check(value)
                        .map_err(|fault| Error::bad_parameter(&matcher.dimension, fault))?;
                }
                query.filter.insert(dimension, values.to_vec());
            }
            _ => {
                sieves.push(Sieve {
                    matcher,
                    index: query.group_by.len(),
                });
                query.group_by.push(dimension);
            }
        }
    }
    Ok(sieves)
}

fn cost_dimension(name: &str) -> Result<CostDimension> {
    name.parse()
        .map_err(|fault: String| Error::bad_parameter(name, fault))
}

/// Whether a matcher accepts one of the ledger's values, which for a cluster or pool is its id.
fn accepts(matcher: &Matcher, value: Option<&str>, directory: &Directory) -> bool {
    let dimension = matcher.dimension.as_str();
    let id = value.and_then(|text| Uuid::try_parse(text).ok());
    let row = match id {
        Some(id) if dimension == "cluster" => json!({
            "cluster": directory.cluster_name(id.into()),
            "cluster_id": id,
        }),
        Some(id) if dimension == "pool" => json!({
            "pool": directory.pool_name(id.into()),
            "pool_id": id,
        }),
        _ => json!({dimension: value}),
    };
    matcher.accepts(&row)
}

/// Forgets the clusters that a pattern or a negation rules out, since their gaps do not matter.
fn drop_unmatched_clusters(context: &mut QueryContext, matchers: &[Matcher]) {
    for matcher in matchers {
        if matcher.dimension == "cluster" {
            context
                .sight
                .retain(|id| accepts(matcher, Some(&id.to_string()), &context.directory));
        }
    }
}
