//! Lays out the table of a preview's pools before and after the change.

use crate::domain::base::money::Money;
use crate::domain::previews::effect::{Effect, Fate, NodeSet, Swap};
use crate::http::previews::cost_text;

pub struct SwapTable<'a> {
    effect: &'a Effect,
    /// The number of nodes that fills a bar.
    most_nodes: i64,
    pub has_several_pools: bool,
}

impl<'a> SwapTable<'a> {
    /// Returns `None` if the plan expects nothing to happen, or cannot tell what.
    pub fn of(effect: &'a Effect) -> Option<Self> {
        let fates = || effect.swaps.iter().map(|swap| swap.fate);
        if fates().all(|fate| fate == Fate::Stays) || fates().any(|fate| fate == Fate::Unknown) {
            return None;
        }

        let mut sets = Vec::new();
        for swap in &effect.swaps {
            sets.extend(swap.today.iter().chain(&swap.launched));
        }
        let first_pool = &sets.first()?.pool;
        Some(Self {
            effect,
            most_nodes: sets.iter().map(|set| set.nodes).max()?,
            has_several_pools: sets.iter().any(|set| set.pool != *first_pool),
        })
    }

    pub fn swaps(&self) -> &[Swap] {
        &self.effect.swaps
    }

    pub fn bar_percent(&self, set: &NodeSet) -> f64 {
        set.nodes as f64 * 100.0 / self.most_nodes as f64
    }

    pub fn nodes_today(&self) -> i64 {
        let sets = self.swaps().iter().flat_map(|swap| &swap.today);
        sets.map(|set| set.nodes).sum()
    }

    pub fn nodes_afterwards(&self) -> i64 {
        let sets = self.swaps().iter().flat_map(Swap::afterwards);
        sets.map(|set| set.nodes).sum()
    }

    pub fn cost_today(&self) -> String {
        self.per_month(self.sum_of(Swap::per_hour_today))
    }

    pub fn cost_afterwards(&self) -> String {
        self.per_month(self.sum_of(Swap::per_hour_afterwards))
    }

    pub fn whole_change(&self) -> Option<Money> {
        self.sum_of(Swap::change_per_hour)
    }

    pub fn cost_of(&self, set: &NodeSet) -> String {
        self.per_month(set.per_hour)
    }

    pub fn change(&self, per_hour: &Option<Money>) -> String {
        cost_text::change_per_month(per_hour, &self.effect.cost.currency)
    }

    fn sum_of(&self, part: fn(&Swap) -> Option<Money>) -> Option<Money> {
        Money::sum_if_known(self.swaps().iter().map(part))
    }

    fn per_month(&self, per_hour: Option<Money>) -> String {
        cost_text::price_range(&per_hour, &None, &self.effect.cost.currency)
    }
}
