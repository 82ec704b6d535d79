//! Figures over time, and rows, under any matchers.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    App, Error, Result,
    costs::{check_buckets, too_many},
    fleet::cluster_parameters,
};
use crate::{
    domain::{
        cost::{
            allocation::UNREQUESTED,
            answer::Cost,
            query::{Attribute, CostDimension, CostFilter, CostQuery, MAX_POINTS},
        },
        filter::AnyOf,
        invalid::Invalid,
        node::NodeFilter,
        page::{MAX_LIMIT, Page, PageRequest},
        series::{Matcher, Metric, Series, SeriesQuery, accept_all},
        template::view::LiveRevision,
        time::Range,
    },
    store,
};

/// How many pages of nodes are searched for those that match.
const MOST_PAGES: usize = 50;

fn cost_dimension(name: &str) -> Result<CostDimension> {
    name.parse().map_err(|fault: String| Error::BadRequest(Invalid::field(name, fault)))
}

/// Lets the database do what it can of the matchers' work.
fn narrowed(filter: NodeFilter, matchers: &[Matcher]) -> NodeFilter {
    let wanted = |dimension: &str| {
        let mut lists = matchers.iter().filter(|matcher| matcher.dimension == dimension).filter_map(Matcher::wanted);
        AnyOf::of_texts(lists.next().unwrap_or_default())
    };
    NodeFilter { cluster: wanted("cluster"), pool: wanted("pool"), ..filter }
}

impl App {
    pub async fn series(&self, query: &SeriesQuery) -> Result<Vec<Series>> {
        check_buckets(query.range, query.step)?;
        let mut query = query.clone();
        if query.metric.is_average() {
            // The time before the first record is unknown, and must not count as empty.
            let first = store::series::first_start(&mut *self.conn().await?).await?;
            query.range.from =
                first.filter(|first| (query.range.from..query.range.to).contains(first)).unwrap_or(query.range.from);
        }
        let query = &query;
        let lines = if query.metric.is_of_ledger() {
            query.of_costs(&self.matching_costs(query).await?)
        } else {
            self.check_clusters(&query.matchers).await?;
            let occurrences = store::series::occurrences(&mut *self.conn().await?, query).await?;
            query.of_history(Some(occurrences).filter(|all| all.len() <= MAX_POINTS).ok_or_else(too_many)?)
        };
        if lines.len() * query.buckets().len() > MAX_POINTS {
            return Err(too_many());
        }
        Ok(query.fill(lines))
    }

    /// The ledger filters by plain lists. For any other matcher it groups, and the groups are sifted here.
    async fn matching_costs(&self, query: &SeriesQuery) -> Result<Vec<Cost>> {
        let group_by = query.group_by.iter().map(|name| cost_dimension(name)).collect::<Result<_>>()?;
        let mut costs = CostQuery { range: query.range, step: query.step, group_by, filter: CostFilter::new() };
        if query.metric == Metric::UnrequestedCost {
            costs.filter.insert(Attribute::Namespace.into(), vec![UNREQUESTED.to_owned()]);
        }
        let (mut fine, mut sieves) = (costs.clone(), Vec::new());
        for matcher in &query.matchers {
            let dimension = cost_dimension(&matcher.dimension)?;
            match matcher.wanted().filter(|_| !fine.filter.contains_key(&dimension)) {
                Some(values) => {
                    let checked = values.iter().try_for_each(|value| dimension.check(value));
                    checked.map_err(|fault| Error::BadRequest(Invalid::field(&matcher.dimension, fault)))?;
                    fine.filter.insert(dimension, values.to_vec());
                }
                None => {
                    sieves.push((fine.group_by.len(), matcher));
                    fine.group_by.push(dimension);
                }
            }
        }
        let mut sums = self.cost_sums(&fine).await?;
        sums.retain(|sum| {
            sieves.iter().all(|(place, matcher)| matcher.accepts(&json!({&matcher.dimension: sum.group[*place]})))
        });
        sums.iter_mut().for_each(|sum| sum.group = sum.group[..costs.group_by.len()].into());
        Ok(costs.items(sums))
    }

    /// The first `limit` nodes that also pass the matchers, as REST has them.
    pub async fn matching_nodes(&self, filter: NodeFilter, matchers: &[Matcher], limit: usize) -> Result<Vec<Value>> {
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
    pub async fn values_of_live_nodes(&self, dimension: &str, matchers: &[Matcher]) -> Result<HashSet<String>> {
        let filter = narrowed(NodeFilter::default(), matchers);
        let mut values = HashSet::new();
        let mut request = PageRequest::first(MAX_LIMIT);
        loop {
            let page = self.matching_page(&filter, matchers, &request).await?;
            values.extend(page.items.iter().filter_map(|node| node[dimension].as_str()).map(str::to_owned));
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
        Ok(Page { items, next_cursor: page.next_cursor })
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

    /// A mistyped cluster is an error, not an empty chart.
    pub async fn check_clusters(&self, matchers: &[Matcher]) -> Result<()> {
        let lists = matchers.iter().filter(|matcher| matcher.dimension == "cluster").filter_map(Matcher::wanted);
        cluster_parameters(&mut *self.conn().await?, Vec::from_iter(lists.flatten())).await.map(drop)
    }
}
