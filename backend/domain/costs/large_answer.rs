//! Handles an answer that may have too many items to hold at once, as one by workload can.
//!
//! It stays in the form of its sums, which are several times smaller. An export turns them into
//! items a chunk at a time, and a page keeps only the most expensive groups apart.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rust_decimal::Decimal;

use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::{EMPTY, NONE, OTHER};
use crate::domain::costs::answer::{Cost, CostAnswer, CostSum};
use crate::domain::costs::query::{CostQuery, MAX_POINTS};

type Group = Arc<[Option<String>]>;

pub struct LargeAnswer {
    query: CostQuery,
    /// One sum for each item.
    sums: Vec<CostSum>,
    context: QueryContext,
}

/// An answer in which the cheapest groups are one, under the name [`OTHER`].
pub struct Abridged {
    pub answer: CostAnswer,
    /// How many groups that one stands for.
    pub other_groups: usize,
}

impl LargeAnswer {
    pub fn new(query: CostQuery, sums: Vec<CostSum>, context: QueryContext) -> Self {
        let sums = query.merge(sums);
        Self {
            query,
            sums,
            context,
        }
    }

    pub fn item_count(&self) -> usize {
        self.sums.len()
    }

    pub fn unwatched_hours(&self) -> f64 {
        self.context.sight.unwatched_hours(None, self.query.range)
    }

    /// The items, oldest first, without the groups whose [`Cost::group_key`] is among `except`.
    pub fn into_chunks(self, except: Vec<String>) -> impl Iterator<Item = Vec<Cost>> + Send {
        let mut sums = self.sums.into_iter().peekable();
        std::iter::from_fn(move || {
            sums.peek()?;
            let chunk = sums.by_ref().take(MAX_POINTS).collect();
            let mut items = self.query.items(chunk, &self.context);
            if !except.is_empty() {
                items.retain(|item| !except.contains(&item.group_key(&self.query.group_by)));
            }
            Some(items)
        })
    }

    /// Leaves out the groups among `except`, and keeps the `most` most expensive of the others
    /// apart. The query must be grouped by one dimension of pods.
    pub fn abridged(mut self, except: &[String], most: usize) -> Abridged {
        self.sums.retain(|sum| {
            let key = match sum.group[0].as_deref() {
                None => NONE,
                Some("") => EMPTY,
                Some(name) => name,
            };
            !except.iter().any(|left_out| left_out == key)
        });

        let groups = self.dearest_first();
        let other_groups = groups.len().saturating_sub(most);
        let kept: HashSet<Group> = groups.into_iter().take(most).collect();
        let other: Group = Arc::new([Some(OTHER.to_owned())]);
        for sum in &mut self.sums {
            if !kept.contains(&sum.group) {
                sum.group = Arc::clone(&other);
            }
        }

        let answer = CostAnswer {
            items: self.query.items(self.sums, &self.context),
            scope: self.context,
        };
        Abridged {
            answer,
            other_groups,
        }
    }

    /// The groups by their shares of each currency's total, so that no currencies are added up.
    fn dearest_first(&self) -> Vec<Group> {
        let cost_of = |sum: &CostSum| sum.figures.rate_seconds.unwrap_or_default();
        let mut totals: HashMap<&Option<String>, Decimal> = HashMap::new();
        for sum in &self.sums {
            let total = totals.entry(&sum.currency).or_default();
            *total = total.saturating_add(cost_of(sum));
        }

        let mut shares: HashMap<&Group, Decimal> = HashMap::new();
        for sum in &self.sums {
            let share = cost_of(sum).checked_div(totals[&sum.currency]);
            *shares.entry(&sum.group).or_default() += share.unwrap_or_default();
        }
        let mut ranked = Vec::from_iter(shares);
        ranked.sort_by_key(|&(group, share)| (Reverse(share), group));
        ranked
            .into_iter()
            .map(|(group, _)| Arc::clone(group))
            .collect()
    }
}
