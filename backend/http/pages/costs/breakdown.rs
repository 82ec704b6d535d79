//! Costs by one dimension over time, as a table and as a chart.

use std::collections::BTreeMap;

use rust_decimal::{Decimal, prelude::ToPrimitive};

use crate::{
    domain::{
        cost::{
            answer::Cost,
            query::{Attribute, CostDimension, CostQuery, CostStep, EMPTY, NONE},
            total::CostTotal,
        },
        money::Amounts,
        time::Range,
    },
    http::pages::{
        chart::{self, BarChart, Point, Series},
        link::Link,
        show,
    },
};

const TONES: [&str; 6] = ["s1", "s2", "s3", "s4", "s5", "s6"];

pub struct Breakdown {
    pub dimension: CostDimension,
    /// The dearest first.
    pub groups: Vec<Group>,
    pub total: CostTotal,
    /// The one with the most items. A chart has room for only one.
    pub currency: Option<String>,
    step: CostStep,
    buckets: Vec<Range>,
}

pub struct Group {
    pub value: Option<String>,
    /// Set where the same value may mean another thing in another cluster, as a pool's name does.
    pub cluster: Option<String>,
    pub total: CostTotal,
    /// For each bucket, in the currency of the chart.
    pub amounts: Vec<Decimal>,
}

impl Breakdown {
    /// `query` has a step, and one dimension, which the cluster may follow.
    pub fn new(query: &CostQuery, items: Vec<Cost>) -> Self {
        let (dimension, step) =
            (query.group_by.first().cloned().unwrap_or(Attribute::Cluster.into()), query.step.unwrap_or(CostStep::Day));
        let (buckets, total) = (Vec::from_iter(step.buckets(query.range)), items.iter().collect::<CostTotal>());
        let uses = |currency: &&String| items.iter().filter(|item| item.currency.as_ref() == Some(currency)).count();
        let currency = total.cost.0.iter().map(|part| &part.currency).max_by_key(uses).cloned();
        let mut by_value: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for item in items {
            let value_of = |dimension: &CostDimension| item.group.get(&dimension.to_string()).cloned().flatten();
            let key = (value_of(&dimension), query.group_by.get(1).and_then(value_of));
            by_value.entry(key).or_default().push(item);
        }
        let group = |((value, cluster), items): (_, Vec<Cost>)| {
            let charted = items
                .iter()
                .filter(|item| item.currency == currency)
                .filter_map(|item| Some((item.start, item.cost?.decimal())));
            let charted: BTreeMap<_, _> = charted.collect();
            let amounts = buckets.iter().map(|bucket| charted.get(&bucket.from).copied().unwrap_or_default()).collect();
            Group { value, cluster, total: items.iter().collect(), amounts }
        };
        let mut groups: Vec<_> = by_value.into_iter().map(group).collect();
        groups.sort_by_cached_key(|group| -group.amounts.iter().sum::<Decimal>());
        Self { dimension, groups, total, currency, step, buckets }
    }

    fn part(&self, amounts: &Amounts) -> Decimal {
        amounts
            .0
            .iter()
            .filter(|part| Some(&part.currency) == self.currency.as_ref())
            .map(|part| part.amount.decimal())
            .sum()
    }

    pub fn name(&self, group: &Group) -> String {
        let name = match group.value {
            Some(_) => group.key().to_owned(),
            None => format!("No {}", self.dimension.label().to_lowercase()),
        };
        match &group.cluster {
            Some(cluster) => format!("{name} in {cluster}"),
            None => name,
        }
    }

    pub fn share(&self, group: &Group) -> String {
        let share = (self.part(&group.total.cost) * Decimal::ONE_HUNDRED).checked_div(self.part(&self.total.cost));
        share
            .filter(|share| !share.is_zero())
            .map_or_else(|| "–".to_owned(), |share| format!("{:.1}%", share.round_dp(1)))
    }

    /// `link` leads from a group, or from all, to what is behind it in a bucket.
    pub fn chart(&self, link: impl Fn(Option<&Group>, Range) -> Link) -> Option<BarChart> {
        let currency = self.currency.clone()?;
        let priced: Vec<_> = self.groups.iter().filter(|group| !self.part(&group.total.cost).is_zero()).collect();
        let (named, rest) = priced.split_at(priced.len().min(TONES.len() - usize::from(priced.len() > TONES.len())));
        let stacks = named.iter().map(|group| (self.name(group), std::slice::from_ref(group)));
        let series = stacks.chain((!rest.is_empty()).then(|| (format!("{} others", rest.len()), rest))).zip(TONES).map(
            |((name, groups), tone)| {
                let points = self.buckets.iter().enumerate().map(|(index, bucket)| {
                    let amount: Decimal = groups.iter().map(|group| group.amounts[index]).sum();
                    Point {
                        value: amount.to_f64().unwrap_or_default(),
                        text: show::money(&amount.into(), &currency),
                        link: link(groups.first().copied().filter(|_| groups.len() == 1), *bucket).to_string(),
                    }
                });
                Series { name, tone, mark: None, points: points.collect() }
            },
        );
        let format = match self.step {
            CostStep::Hour => "%-d %b %H:%M",
            CostStep::Day => "%-d %b",
            CostStep::Month => "%b %Y",
        };
        let sign = if currency == "USD" { "$" } else { "" };
        Some(BarChart {
            title: format!("{} cost by {}, in {currency}", self.step.label(), self.dimension.label().to_lowercase()),
            height: 264.0,
            columns: self.buckets.iter().map(|bucket| bucket.from.format(format).to_string()).collect(),
            series: series.collect(),
            bands: Vec::new(),
            least_step: 0.0,
            partial: self.buckets.last().is_some_and(|last| last.to < self.step.next(last.from)),
            tick: Box::new(move |value| format!("{sign}{}", chart::short(value))),
        })
    }
}

impl Group {
    /// The value of a filter that selects it.
    pub fn key(&self) -> &str {
        match self.value.as_deref() {
            None => NONE,
            Some("") => EMPTY,
            Some(value) => value,
        }
    }

    /// Without the last bucket, which is still filling.
    pub fn sparkline(&self) -> String {
        let whole = self.amounts.split_last().map_or(&[][..], |(_, whole)| whole);
        chart::sparkline(&Vec::from_iter(whole.iter().map(|amount| amount.to_f64().unwrap_or_default())))
    }
}
