//! Arranges costs by one dimension and over time, for a table and its charts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::domain::base::directory::{Directory, Place};
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::reserved::{NONE, OTHER, UNREQUESTED};
use crate::domain::base::time::Range;
use crate::domain::costs::answer::{Cost, CostAnswer};
use crate::domain::costs::query::{Attribute, CostDimension, CostQuery, CostStep};
use crate::domain::costs::total::CostTotal;
use crate::domain::costs::unallocated::Unallocated;
use crate::http::shared::chart;

pub struct Breakdown {
    pub dimension: CostDimension,
    /// The group with the greatest share of any currency comes first.
    pub groups: Vec<Group>,
    /// How many groups are too small to be shown apart. The last group then stands for them.
    pub other_groups: i64,
    pub total: CostTotal,
    pub step: CostStep,
    pub buckets: Vec<Bucket>,
}

/// One step of the range, such as a day.
pub struct Bucket {
    pub range: Range,
    /// Whether no cluster was watched in it.
    pub is_blind: bool,
}

/// The costs that have one value of the dimension, such as those of one pool.
pub struct Group {
    pub name: String,
    /// What tells it from the other groups, as the parameter `except` takes it.
    pub id: String,
    pub place: Place,
    /// Why the group has no namespace, workload or pod label.
    pub unallocated: Option<Unallocated>,
    /// The group's value in each dimension of the query.
    pub values: Arc<BTreeMap<String, Option<String>>>,
    /// The value of a filter that selects it.
    pub key: String,
    /// Set where the key may mean another thing in another cluster, as a pool's name does.
    pub cluster_key: Option<String>,
    pub total: CostTotal,
    /// For each currency, an amount for each bucket.
    pub amounts: BTreeMap<String, Vec<Decimal>>,
}

/// What a group is called: `name` for people, and `key` in a filter.
struct Naming {
    name: String,
    key: String,
}

impl Breakdown {
    /// `query` has a step, and groups by one dimension, or by one and then the cluster. The answer
    /// may begin before the query's range.
    pub fn new(query: &CostQuery, answer: &CostAnswer) -> Self {
        let step = query.step.unwrap_or(CostStep::Day);
        let mut buckets = Vec::new();
        for range in step.buckets(query.range) {
            let is_blind = answer.scope.sight.is_blind(None, range);
            buckets.push(Bucket { range, is_blind });
        }
        let dimension = query.group_by.first().cloned();
        let mut breakdown = Self {
            dimension: dimension.unwrap_or(Attribute::Cluster.into()),
            groups: Vec::new(),
            other_groups: 0,
            total: answer.total(query.range),
            step,
            buckets,
        };
        breakdown.groups = breakdown.sorted_groups(query, answer);
        breakdown
    }

    fn sorted_groups(&self, query: &CostQuery, answer: &CostAnswer) -> Vec<Group> {
        let mut items_by_id: BTreeMap<String, Vec<&Cost>> = BTreeMap::new();
        for item in &answer.items {
            if item.start >= query.range.from {
                let id = item.group_key(&query.group_by);
                items_by_id.entry(id).or_default().push(item);
            }
        }

        let mut groups = Vec::new();
        for (id, items) in items_by_id {
            groups.push(self.group(id, &items, query, &answer.scope));
        }
        groups.sort_by_cached_key(|group| {
            let greatest_share = self.shares(group).into_values().max();
            (
                group.is_the_others(),
                Reverse(greatest_share),
                group.name.clone(),
            )
        });
        groups
    }

    /// There must be at least one item.
    fn group(
        &self,
        id: String,
        items: &[&Cost],
        query: &CostQuery,
        context: &QueryContext,
    ) -> Group {
        let directory = &context.directory;
        let first = items[0];
        let place = first.place();

        let Naming { mut name, key } = self.naming(first, directory);
        let mut cluster_key = None;
        let is_also_by_cluster = query.group_by.len() > 1;
        if is_also_by_cluster && let Some(cluster_id) = place.cluster_id {
            name = format!("{name} in {}", directory.cluster_title(cluster_id));
            cluster_key = Some(directory.cluster_key(cluster_id));
        }

        let unwatched_hours = context.sight.unwatched_hours(place.cluster_id, query.range);
        Group {
            name,
            id,
            place,
            unallocated: first.unallocated,
            values: Arc::clone(&first.group),
            key,
            cluster_key,
            total: CostTotal::of(items.iter().copied(), unwatched_hours),
            amounts: self.amounts_by_currency(items),
        }
    }

    fn naming(&self, item: &Cost, directory: &Directory) -> Naming {
        if self.dimension == CostDimension::Attribute(Attribute::Cluster)
            && let Some(id) = item.cluster_id
        {
            return Naming {
                name: directory.cluster_title(id),
                key: directory.cluster_key(id),
            };
        }
        if self.dimension == CostDimension::Attribute(Attribute::Pool)
            && let Some(id) = item.pool_id
        {
            return Naming {
                name: directory.pool_title(id),
                key: directory.pool_key(id),
            };
        }

        let key = item.key(&self.dimension);
        let name = if let Some(reason) = item.unallocated {
            reason.title().to_owned()
        } else if key == NONE {
            format!("No {}", self.dimension.noun())
        } else if key == OTHER {
            "All others".to_owned()
        } else {
            key.clone()
        };
        Naming { name, key }
    }

    /// For each currency that the items have, an amount for each bucket.
    fn amounts_by_currency(&self, items: &[&Cost]) -> BTreeMap<String, Vec<Decimal>> {
        let mut by_currency = BTreeMap::new();
        for item in items {
            let bucket_index = self
                .buckets
                .binary_search_by_key(&item.start, |bucket| bucket.range.from);
            if let Ok(index) = bucket_index
                && let Some(cost) = item.cost
                && let Some(currency) = &item.currency
            {
                let amounts = by_currency
                    .entry(currency.clone())
                    .or_insert_with(|| vec![Decimal::ZERO; self.buckets.len()]);
                amounts[index] = cost.decimal();
            }
        }
        by_currency
    }

    /// For each currency in which the group costs something, its part of the total in percent.
    fn shares<'a>(&self, group: &'a Group) -> BTreeMap<&'a str, Decimal> {
        let mut shares = BTreeMap::new();
        for part in &group.total.cost.0 {
            let whole = self.total.cost.get(&part.currency).unwrap_or_default();
            if let Some(fraction) = part.amount.decimal().checked_div(whole.decimal())
                && !fraction.is_zero()
            {
                shares.insert(part.currency.as_str(), fraction * Decimal::ONE_HUNDRED);
            }
        }
        shares
    }

    /// The group's share of the total as a text. Among several currencies, it names each.
    pub fn share(&self, group: &Group) -> String {
        let has_mixed_currencies = self.total.cost.0.len() > 1;
        let mut texts = Vec::new();
        for (currency, share) in self.shares(group) {
            let mut text = percent(share);
            if has_mixed_currencies {
                text += &format!(" of {currency}");
            }
            texts.push(text);
        }
        if texts.is_empty() {
            return "–".to_owned();
        }
        texts.join(", ")
    }
}

/// A share that is not zero, to one decimal.
fn percent(share: Decimal) -> String {
    let rounded = share.round_dp(1);
    if rounded.is_zero() {
        return "<\u{a0}0.1%".to_owned();
    }
    format!("{rounded:.1}%")
}

impl Group {
    /// False for the group of the costs that have no value in the dimension.
    pub fn has_value(&self) -> bool {
        self.key != NONE
    }

    pub fn is_unrequested(&self) -> bool {
        self.key == UNREQUESTED
    }

    /// Whether the group stands for all those that are too small to be shown apart.
    pub fn is_the_others(&self) -> bool {
        self.key == OTHER
    }

    /// A small line of the group's cost, in the currency that it had in most buckets. The last
    /// bucket is left out, since it is still filling.
    pub fn sparkline(&self) -> String {
        let Some(amounts) = self
            .amounts
            .values()
            .max_by_key(|amounts| count_nonzero(amounts))
        else {
            return String::new();
        };
        let mut values = Vec::new();
        for amount in amounts {
            values.push(amount.to_f64().unwrap_or_default());
        }
        values.pop();
        chart::sparkline(&values)
    }
}

fn count_nonzero(amounts: &[Decimal]) -> usize {
    amounts.iter().filter(|amount| !amount.is_zero()).count()
}
