//! Figures over time, and rows, under any matchers.

use std::collections::HashSet;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::domain::base::directory::Directory;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{MAX_LIMIT, Page, PageRequest};
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::UNREQUESTED;
use crate::domain::base::time::Range;
use crate::domain::costs::answer::CostAnswer;
use crate::domain::costs::query::{Attribute, CostDimension, CostFilter, CostQuery, MAX_POINTS};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::nodes::view::NodeFilter;
use crate::domain::series::matcher::{Matcher, accept_all, wanted_in};
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{Lines, SeriesQuery};
use crate::domain::templates::view::LiveRevision;
use crate::service::app::App;
use crate::service::costs::service::{check_buckets, too_many};
use crate::service::shared::error::{Error, Result};
use crate::store;

/// How many pages of nodes are searched for those that match.
const MOST_PAGES: usize = 50;

fn cost_dimension(name: &str) -> Result<CostDimension> {
    name.parse()
        .map_err(|fault: String| Error::BadRequest(Invalid::field(name, fault)))
}

/// Lets the database do what it can of the matchers' work.
fn narrowed(filter: NodeFilter, matchers: &[Matcher]) -> NodeFilter {
    NodeFilter {
        cluster: wanted_in(matchers, "cluster"),
        pool: wanted_in(matchers, "pool"),
        ..filter
    }
}

/// Whether a matcher accepts one of the ledger's values, which for a cluster or pool is its id.
fn accepts(matcher: &Matcher, value: Option<&str>, directory: &Directory) -> bool {
    let id = value.and_then(|text| Uuid::try_parse(text).ok());
    let facts = match (matcher.dimension.as_str(), id) {
        ("cluster", Some(id)) => {
            json!({"cluster": directory.cluster_name(id.into()), "cluster_id": id})
        }
        ("pool", Some(id)) => json!({"pool": directory.pool_name(id.into()), "pool_id": id}),
        (dimension, _) => json!({dimension: value}),
    };
    matcher.accepts(&facts)
}

/// Drops the clusters that a pattern or a negation rules out, since their gaps do not matter.
fn sift_clusters(scope: &mut QueryContext, matchers: &[Matcher]) {
    for matcher in matchers
        .iter()
        .filter(|matcher| matcher.dimension == "cluster")
    {
        scope
            .sight
            .retain(|id| accepts(matcher, Some(&id.to_string()), &scope.directory));
    }
}

impl App {
    pub async fn series(&self, query: &SeriesQuery) -> Result<Lines> {
        check_buckets(query.range, query.step)?;
        let mut query = query.clone();
        if query.metric.is_average() {
            // The time before the first record is unknown, and must not count as empty.
            let first = store::series::first_start(&mut *self.conn().await?).await?;
            query.range.from = first
                .filter(|first| (query.range.from..query.range.to).contains(first))
                .unwrap_or(query.range.from);
        }
        let query = &query;
        let (lines, scope) = if query.metric.is_of_ledger() {
            let answer = self.matching_costs(query).await?;
            (query.of_costs(&answer.items), answer.scope)
        } else {
            let clusters = wanted_in(&query.matchers, "cluster");
            let pools = wanted_in(&query.matchers, "pool");
            let mut scope = self
                .scope(&clusters, &pools, &[Resource::Nodes], query.range)
                .await?;
            sift_clusters(&mut scope, &query.matchers);
            let occurrences = store::series::occurrences(&mut *self.conn().await?, query).await?;
            if occurrences.len() > MAX_POINTS {
                return Err(too_many());
            }
            (query.of_history(occurrences), scope)
        };
        if lines.len() * query.buckets().len() > MAX_POINTS {
            return Err(too_many());
        }
        Ok(query.fill(lines, scope))
    }

    /// The ledger filters by plain lists. For any other matcher it groups, and the groups are sifted here.
    async fn matching_costs(&self, query: &SeriesQuery) -> Result<CostAnswer> {
        let group_by = query
            .group_by
            .iter()
            .map(|name| cost_dimension(name))
            .collect::<Result<_>>()?;
        let mut costs = CostQuery {
            range: query.range,
            step: query.step,
            group_by,
            filter: CostFilter::new(),
        };
        if query.metric == Metric::UnrequestedCost {
            costs
                .filter
                .insert(Attribute::Namespace.into(), vec![UNREQUESTED.to_owned()]);
        }
        let (mut fine, mut sieves) = (costs.clone(), Vec::new());
        for matcher in &query.matchers {
            let dimension = cost_dimension(&matcher.dimension)?;
            match matcher
                .wanted()
                .filter(|_| !fine.filter.contains_key(&dimension))
            {
                Some(values) => {
                    let checked = values.iter().try_for_each(|value| dimension.check(value));
                    checked.map_err(|fault| {
                        Error::BadRequest(Invalid::field(&matcher.dimension, fault))
                    })?;
                    fine.filter.insert(dimension, values.to_vec());
                }
                None => {
                    sieves.push((fine.group_by.len(), matcher));
                    fine.group_by.push(dimension);
                }
            }
        }
        let mut scope = self.cost_scope(&fine).await?;
        sift_clusters(&mut scope, &query.matchers);
        let mut sums = self.cost_sums(&fine, &scope).await?;
        for (index, matcher) in sieves {
            sums.retain(|sum| accepts(matcher, sum.group[index].as_deref(), &scope.directory));
        }
        for sum in &mut sums {
            sum.group = sum.group[..costs.group_by.len()].into();
        }
        Ok(CostAnswer {
            items: costs.items(sums, &scope),
            scope,
        })
    }

    /// The first `limit` nodes that also pass the matchers, as REST has them.
    pub async fn matching_nodes(
        &self,
        filter: NodeFilter,
        matchers: &[Matcher],
        limit: usize,
    ) -> Result<Vec<Value>> {
        let filter = narrowed(filter, matchers);
        let mut found = Vec::new();
        let mut request = PageRequest::first(MAX_LIMIT);
        for _ in 0..MOST_PAGES {
            let page = self.matching_page(&filter, matchers, &request).await?;
            found.extend(page.items.into_iter().take(limit - found.len()));
            request.cursor = page.next_cursor;
            if request.cursor.is_none() || found.len() == limit {
                return Ok(found);
            }
        }
        Err(Error::BadRequest(Invalid::new(
            "This would search more than 50,000 nodes. Name one cluster, or a shorter range.",
        )))
    }

    /// Every value of a dimension among the live nodes that pass the matchers.
    pub async fn values_of_live_nodes(
        &self,
        dimension: &str,
        matchers: &[Matcher],
    ) -> Result<HashSet<String>> {
        let filter = narrowed(NodeFilter::default(), matchers);
        let mut values = HashSet::new();
        let mut request = PageRequest::first(MAX_LIMIT);
        loop {
            let page = self.matching_page(&filter, matchers, &request).await?;
            values.extend(
                page.items
                    .iter()
                    .filter_map(|node| node[dimension].as_str())
                    .map(str::to_owned),
            );
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                return Ok(values);
            }
        }
    }

    async fn matching_page(
        &self,
        filter: &NodeFilter,
        matchers: &[Matcher],
        request: &PageRequest,
    ) -> Result<Page<Value>> {
        let page = self.nodes(filter, request).await?;
        let mut items = Vec::new();
        for node in page.items {
            let mut row = json!(node);
            row["cause"] = row["end_cause"]["kind"].clone();
            if accept_all(matchers, &row) {
                items.push(row);
            }
        }
        Ok(Page {
            items,
            next_cursor: page.next_cursor,
        })
    }

    /// Those of the texts that something of this dimension has as its name.
    pub async fn names_among(&self, dimension: &str, texts: &[String]) -> Result<HashSet<String>> {
        if texts.is_empty() {
            return Ok(HashSet::new());
        }
        let names = store::series::names_among(&mut *self.conn().await?, dimension, texts).await?;
        Ok(HashSet::from_iter(names))
    }

    pub async fn template_changes(&self, range: Range) -> Result<Vec<LiveRevision>> {
        Ok(store::series::template_changes(&mut *self.conn().await?, range).await?)
    }
}
