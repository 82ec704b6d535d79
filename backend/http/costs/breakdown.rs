//! Costs by one dimension over time, as the rows of a table.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::directory::{Directory, Place};
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::NONE;
use crate::domain::base::time::Range;
use crate::domain::costs::answer::{Cost, CostAnswer};
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery, CostStep};
use crate::domain::costs::total::CostTotal;
use crate::http::shared::chart;

pub struct Breakdown {
    pub dimension: CostDimension,
    /// The one with the greatest share of a currency comes first.
    pub groups: Vec<Group>,
    pub total: CostTotal,
    pub step: CostStep,
    pub buckets: Vec<Bucket>,
}

pub struct Bucket {
    pub range: Range,
    /// Whether no cluster was watched in it.
    pub is_blind: bool,
}

pub struct Group {
    pub name: String,
    /// What tells it from the other groups, as the parameter `except` takes it.
    pub id: String,
    pub place: Place,
    /// As its items have them.
    pub values: Arc<BTreeMap<String, Option<String>>>,
    /// The value of a filter that selects it.
    pub key: String,
    /// Set where the key may mean another thing in another cluster, as a pool's name does.
    pub cluster_key: Option<String>,
    pub total: CostTotal,
    /// For each currency, an amount for each bucket.
    pub amounts: BTreeMap<String, Vec<Decimal>>,
}

impl Breakdown {
    /// `query` has a step, and one dimension, which the cluster may follow. The answer may begin earlier.
    pub fn new(query: &CostQuery, answer: &CostAnswer) -> Self {
        let step = query.step.unwrap_or(CostStep::Day);
        let bucket = |range| Bucket {
            range,
            is_blind: answer.scope.sight.is_blind(None, range),
        };
        let mut breakdown = Self {
            dimension: query
                .group_by
                .first()
                .cloned()
                .unwrap_or(Attribute::Cluster.into()),
            groups: Vec::new(),
            total: answer.total(query.range),
            step,
            buckets: step.buckets(query.range).map(bucket).collect(),
        };
        let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for item in answer
            .items
            .iter()
            .filter(|item| item.start >= query.range.from)
        {
            by_id
                .entry(item.group_key(&query.group_by))
                .or_default()
                .push(item);
        }
        let mut groups = Vec::new();
        for (id, items) in by_id {
            groups.push(breakdown.group(id, &items, query, &answer.scope));
        }
        groups.sort_by_cached_key(|group| {
            let greatest_share = breakdown.shares(group).into_values().max();
            (Reverse(greatest_share), group.name.clone())
        });
        breakdown.groups = groups;
        breakdown
    }

    /// There is at least one item.
    fn group(&self, id: String, items: &[&Cost], query: &CostQuery, scope: &QueryContext) -> Group {
        let directory = &scope.directory;
        let place = items[0].place();
        let (mut name, key) = self.name_and_key(items[0], directory);
        let cluster = place.cluster_id.filter(|_| query.group_by.len() > 1);
        if let Some(cluster) = cluster {
            name = format!("{name} in {}", directory.cluster_title(cluster));
        }
        let mut amounts: BTreeMap<String, Vec<Decimal>> = BTreeMap::new();
        for item in items {
            let index = self
                .buckets
                .binary_search_by_key(&item.start, |bucket| bucket.range.from);
            if let (Ok(index), Some(cost), Some(currency)) = (index, item.cost, &item.currency) {
                let own = amounts
                    .entry(currency.clone())
                    .or_insert_with(|| vec![Decimal::ZERO; self.buckets.len()]);
                own[index] = cost.decimal();
            }
        }
        let unwatched_hours = scope.sight.unwatched_hours(place.cluster_id, query.range);
        Group {
            name,
            id,
            place,
            values: Arc::clone(&items[0].group),
            key,
            cluster_key: cluster.map(|id| directory.cluster_key(id)),
            total: CostTotal::of(items.iter().copied(), unwatched_hours),
            amounts,
        }
    }

    fn name_and_key(&self, item: &Cost, directory: &Directory) -> (String, String) {
        match (&self.dimension, item.cluster_id, item.pool_id) {
            (CostDimension::Attribute(Attribute::Cluster), Some(id), _) => {
                (directory.cluster_title(id), directory.cluster_key(id))
            }
            (CostDimension::Attribute(Attribute::Pool), _, Some(id)) => {
                (directory.pool_title(id), directory.pool_key(id))
            }
            _ => match item.key(&self.dimension) {
                key if key == NONE => {
                    (format!("No {}", self.dimension.label().to_lowercase()), key)
                }
                key => (key.clone(), key),
            },
        }
    }

    /// For each currency that the group has, its part of the total in percent.
    fn shares<'a>(&self, group: &'a Group) -> BTreeMap<&'a str, Decimal> {
        let mut shares = BTreeMap::new();
        for part in &group.total.cost.0 {
            let whole = self
                .total
                .cost
                .get(&part.currency)
                .unwrap_or_default()
                .decimal();
            if let Some(fraction) = part
                .amount
                .decimal()
                .checked_div(whole)
                .filter(|fraction| !fraction.is_zero())
            {
                shares.insert(part.currency.as_str(), fraction * Decimal::ONE_HUNDRED);
            }
        }
        shares
    }

    /// Currencies are never added, so with several each share names its own.
    pub fn share(&self, group: &Group) -> String {
        let is_mixed = self.total.cost.0.len() > 1;
        let mut texts = Vec::new();
        for (currency, share) in self.shares(group) {
            let percent = match share.round_dp(1) {
                tiny if tiny.is_zero() => "<\u{a0}0.1%".to_owned(),
                share => format!("{share:.1}%"),
            };
            texts.push(if is_mixed {
                format!("{percent} of {currency}")
            } else {
                percent
            });
        }
        if texts.is_empty() {
            "–".to_owned()
        } else {
            texts.join(", ")
        }
    }
}

impl Group {
    pub fn has_value(&self) -> bool {
        self.key != NONE
    }

    /// In the currency that it had in most buckets. It is without the last bucket, which is still filling.
    pub fn sparkline(&self) -> String {
        let in_use =
            |amounts: &&Vec<Decimal>| amounts.iter().filter(|amount| !amount.is_zero()).count();
        let Some((_, whole)) = self
            .amounts
            .values()
            .max_by_key(in_use)
            .and_then(|all| all.split_last())
        else {
            return String::new();
        };
        chart::sparkline(&Vec::from_iter(
            whole
                .iter()
                .map(|amount| amount.to_f64().unwrap_or_default()),
        ))
    }
}
