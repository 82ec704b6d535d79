//! Sums up a preview: its headline, whether it stays within a limit on replaced nodes and passes
//! its gates, and whether it still holds when someone comes to apply it.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::base::text::count;
use crate::domain::plans::gate::Gate;
use crate::domain::plans::wording::per_month;
use crate::domain::previews::effect::{Effect, Fate};
use crate::domain::previews::view::{Action, Change, Impact, Preview, Replaced, reason};
use crate::domain::templates::drift::Likelihood;

/// How the effect of a change begins if its tool is going to refuse it.
const WILL_FAIL: &str = "Will fail: ";

/// The answer to the question whether a change removes at most so many nodes.
#[derive(Debug, PartialEq, Eq)]
pub enum LimitCheck {
    Passed,
    TooMany,
    /// The cluster's nodes are not known well enough to count them.
    Unknown,
}

impl Preview {
    /// Whether the preview got as far as comparing the text with the cluster.
    pub fn is_assessed(&self) -> bool {
        !self.impact.objects.is_empty()
    }

    pub fn headline(&self) -> String {
        if self.is_assessed() {
            self.impact.headline()
        } else {
            "Not valid".to_owned()
        }
    }
}

impl Replaced {
    /// Whether another node is launched in its place.
    fn gets_a_successor(&self) -> bool {
        !matches!(
            self.reason.as_str(),
            reason::POOL_DELETED | reason::FEWER_REPLICAS | reason::EMPTY | reason::UNDERUTILIZED
        )
    }
}

impl Impact {
    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.objects.iter().flat_map(|object| &object.changes)
    }

    /// An error for each changed field that the file's tool is going to refuse.
    pub fn failures(&self) -> Vec<Invalid> {
        let mut failures = Vec::new();
        for change in self.changes() {
            if let Some(cause) = change.effect.strip_prefix(WILL_FAIL) {
                failures.push(Invalid::field(
                    &change.field,
                    format!("will fail, because {cause}"),
                ));
            }
        }
        failures
    }

    /// Whether the cluster's nodes are not known, so that every count may be too low.
    pub fn is_unknown(&self) -> bool {
        !self.unknown_because.is_empty()
    }

    /// Checks that at most `most_nodes` nodes will or may go.
    pub fn check_limit(&self, most_nodes: usize) -> LimitCheck {
        if self.is_unknown() {
            LimitCheck::Unknown
        } else if self.replaced.len() > most_nodes {
            LimitCheck::TooMany
        } else {
            LimitCheck::Passed
        }
    }

    /// Why it is not known whether the change passes a gate, or `None` if that is known.
    pub fn why_unchecked(&self, gate: Gate) -> Option<String> {
        let effect = self.effect.as_ref()?;
        if self.is_unknown() {
            return Some(self.unknown_because.join(" "));
        }
        effect.why_unchecked(gate).map(str::to_owned)
    }

    /// How many pods fit nowhere because of the change.
    pub fn stranded_pods(&self) -> u32 {
        self.effect.as_ref().map_or(0, Effect::stranded_pods)
    }

    /// The nodes that were to go, and stay because their pods fit nowhere else.
    pub fn unmovable_nodes(&self) -> impl Iterator<Item = &Replaced> {
        let nodes = self.replaced.iter();
        nodes.filter(|node| node.fate == Some(Fate::CannotMove))
    }

    /// Whole sentences on the nodes that cannot move, if there are any.
    pub fn about_stall(&self) -> Option<String> {
        let kept = self.unmovable_nodes().count();
        if kept == 0 {
            return None;
        }
        let nodes = count(kept, "old node");
        Some(format!(
            "Karpenter would keep {nodes} for the pods that fit nowhere else, so the rollout would \
             stall. Those pods could not start again once their nodes are gone."
        ))
    }

    /// A sentence on the most that the pools may cost afterwards, if spot launches leave that open.
    pub fn about_dearer_spot(&self) -> Option<String> {
        let effect = self.effect.as_ref()?;
        let currency = effect.cost.currency.as_deref()?;
        let least = effect.cost.afterwards_per_hour?.decimal();

        let mut most = least;
        for set in effect.swaps.iter().flat_map(|swap| &swap.launched) {
            if let Some((cheapest, dearest)) = set.per_hour.zip(set.most_per_hour) {
                most += dearest.decimal() - cheapest.decimal();
            }
        }
        if most <= least {
            return None;
        }
        let most = per_month(Money::from(most), currency);
        Some(format!(
            "That is the best case. The machines cost up to {most} a month afterwards if the cloud \
             takes dearer spot types."
        ))
    }

    /// The gist in one line: the worst thing, or else the nodes that go and the change in cost.
    pub fn headline(&self) -> String {
        let failing = self
            .changes()
            .find(|change| change.effect.starts_with(WILL_FAIL));
        if let Some(failing) = failing {
            return failing.effect.clone();
        }
        if self.is_unknown() {
            return "It is unknown how many nodes this replaces".to_owned();
        }
        if let Some(worst) = self.problems.first() {
            return worst.summary.clone();
        }

        let nodes = self.about_nodes();
        let effect = self.effect.as_ref();
        match effect.and_then(|effect| effect.cost.summary_of_change()) {
            Some(cost) => format!("{nodes}: {cost}"),
            None => nodes,
        }
    }

    /// Which nodes go and how fast, such as "Replaces 2 of 5 nodes, at most 1 at a time".
    fn about_nodes(&self) -> String {
        if self
            .objects
            .iter()
            .all(|object| object.action == Action::None)
        {
            return "Changes nothing".to_owned();
        }
        if self.replaced.is_empty() {
            let deletes = self
                .objects
                .iter()
                .any(|object| object.action == Action::Delete);
            let verb = if deletes { "Removes" } else { "Replaces" };
            return format!("{verb} no nodes");
        }

        let how_many = self.how_many_go();
        match self.max_parallel {
            0 => format!("{how_many}, but no budget allows one to go now"),
            nodes => format!("{how_many}, at most {nodes} at a time"),
        }
    }

    /// The first half of the headline, such as "Replaces 2 of 5 nodes".
    fn how_many_go(&self) -> String {
        let all = self.replaced.len();
        let certain = self.certain_removals();
        let governed = count(self.governed_nodes, "node");
        let has_successors = self.replaced.iter().any(Replaced::gets_a_successor);

        if certain == 0 {
            let verb = if has_successors { "replace" } else { "remove" };
            return format!("May {verb} {all} of {governed}");
        }
        let verb = if has_successors {
            "Replaces"
        } else {
            "Removes"
        };
        match all - certain {
            0 => format!("{verb} {all} of {governed}"),
            uncertain => format!("{verb} {certain} of {governed} and maybe {uncertain} more"),
        }
    }

    fn certain_removals(&self) -> usize {
        // With fewer replicas the number is certain, though the choice of nodes is not.
        let only_shrinks = self
            .replaced
            .iter()
            .all(|node| node.reason == reason::FEWER_REPLICAS);
        if only_shrinks {
            return self.replaced.len();
        }
        self.replaced
            .iter()
            .filter(|node| node.certainty == Likelihood::Will)
            .count()
    }

    /// Why this impact no longer describes what would happen, or `None` if it still does. `now` is
    /// the impact of the same change on the present fleet.
    pub fn outdated_by(&self, now: &Self) -> Option<String> {
        if now.is_unknown() && !self.is_unknown() {
            return Some("it is no longer known which nodes the cluster has".to_owned());
        }

        for problem in &now.problems {
            if !self.problems.iter().any(|old| old.gate == problem.gate) {
                return Some(format!("there is a new problem. {}", problem.summary));
            }
        }

        for pool in &now.pools {
            let has_same_budgets = self
                .pools
                .iter()
                .any(|old| old.name == pool.name && old.budgets == pool.budgets);
            if pool.replaced > 0 && !has_same_budgets {
                let name = &pool.name;
                return Some(format!(
                    "the pool {name} has other budgets, or was not affected"
                ));
            }
        }

        // Nodes come and go all the time, so a tenth more is let pass.
        let previewed = self.replaced.len();
        if now.replaced.len() > previewed + previewed.div_ceil(10) {
            let nodes = count(now.replaced.len(), "node");
            return Some(format!("it would replace {nodes}, and not {previewed}"));
        }
        None
    }
}
