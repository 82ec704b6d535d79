//! Finds the nodes that pass Grafana's matchers, as rows of JSON.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{MAX_LIMIT, Page, PageRequest};
use crate::domain::nodes::view::NodeFilter;
use crate::domain::series::matcher::{Matcher, accept_all, wanted_in};
use crate::service::series::service::Series;
use crate::service::shared::error::{Error, Result};

/// How many pages of nodes are searched for those that match.
const MOST_PAGES: usize = 50;

impl Series {
    /// The first `limit` nodes that pass both the filter and the matchers, as the API has them.
    pub async fn matching_nodes(
        &self,
        scope: &Scope,
        filter: NodeFilter,
        matchers: &[Matcher],
        limit: usize,
    ) -> Result<Vec<Value>> {
        let filter = narrowed(filter, matchers);
        let mut found = Vec::new();
        let mut request = PageRequest::first(MAX_LIMIT);
        for _ in 0..MOST_PAGES {
            let page = self
                .matching_page(scope, &filter, matchers, &request)
                .await?;
            found.extend(page.items);
            found.truncate(limit);
            request.cursor = page.next_cursor;
            if request.cursor.is_none() || found.len() == limit {
                return Ok(found);
            }
        }
        let message =
            "This would search more than 50,000 nodes. Name one cluster, or a shorter range.";
        Err(Error::BadRequest(Invalid::new(message)))
    }

    /// Every value of a dimension among the live nodes that pass the matchers.
    pub async fn values_of_live_nodes(
        &self,
        scope: &Scope,
        dimension: &str,
        matchers: &[Matcher],
    ) -> Result<HashSet<String>> {
        let filter = narrowed(NodeFilter::default(), matchers);
        let mut values = HashSet::new();
        let mut request = PageRequest::first(MAX_LIMIT);
        loop {
            let page = self
                .matching_page(scope, &filter, matchers, &request)
                .await?;
            for node in &page.items {
                if let Some(value) = node[dimension].as_str() {
                    values.insert(value.to_owned());
                }
            }
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                return Ok(values);
            }
        }
    }

    async fn matching_page(
        &self,
        scope: &Scope,
        filter: &NodeFilter,
        matchers: &[Matcher],
        request: &PageRequest,
    ) -> Result<Page<Value>> {
        let page = self.nodes.list(scope, filter, request).await?;
        let mut items = Vec::new();
        for node in page.items {
            let mut row = json!(node);
            // Grafana's dimension `cause` is why a node went.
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
}

/// Lets the database do what it can of the matchers' work.
fn narrowed(filter: NodeFilter, matchers: &[Matcher]) -> NodeFilter {
    NodeFilter {
        cluster: wanted_in(matchers, "cluster"),
        pool: wanted_in(matchers, "pool"),
        ..filter
    }
}
