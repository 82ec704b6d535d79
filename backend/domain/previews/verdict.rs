//! What a preview comes to: its headline, whether it passes a gate, and whether it still holds.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::count;
use crate::domain::previews::view::{
    Action, Change, Impact, PoolImpact, Preview, Replaced, reason,
};
use crate::domain::templates::drift::Likelihood;

/// How the effect of a change begins if its tool is going to refuse it.
const WILL_FAIL: &str = "Will fail: ";

/// The answer to "does this remove at most so many nodes?".
#[derive(Debug, PartialEq, Eq)]
pub enum Gate {
    Passed,
    TooMany,
    Unknown,
}

impl Preview {
    /// Whether it got as far as comparing the text with the cluster.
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
        let removals = [
            reason::POOL_DELETED,
            reason::FEWER_REPLICAS,
            reason::EMPTY,
            reason::UNDERUTILIZED,
        ];
        !removals.contains(&self.reason.as_str())
    }
}

impl Impact {
    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.objects.iter().flat_map(|object| &object.changes)
    }

    /// An error for each changed field with which the change cannot be put into effect.
    pub fn failures(&self) -> Vec<Invalid> {
        let failure = |change: &Change| {
            let cause = change.effect.strip_prefix(WILL_FAIL)?;
            Some(Invalid::field(
                &change.field,
                format!("will fail, because {cause}"),
            ))
        };
        self.changes().filter_map(failure).collect()
    }

    pub fn is_unknown(&self) -> bool {
        !self.unknown_because.is_empty()
    }

    pub fn gate(&self, most_nodes: usize) -> Gate {
        if self.is_unknown() {
            Gate::Unknown
        } else if self.replaced.len() > most_nodes {
            Gate::TooMany
        } else {
            Gate::Passed
        }
    }

    /// The gist, in one line.
    pub fn headline(&self) -> String {
        if let Some(failing) = self
            .changes()
            .find(|change| change.effect.starts_with(WILL_FAIL))
        {
            return failing.effect.clone();
        }
        if self.is_unknown() {
            return "It is unknown how many nodes this replaces".to_owned();
        }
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
            return if deletes {
                "Removes no nodes"
            } else {
                "Replaces no nodes"
            }
            .to_owned();
        }
        let pace = match self.max_parallel {
            0 => "but no budget allows one to go now".to_owned(),
            nodes => format!("at most {nodes} at a time"),
        };
        format!("{}, {pace}", self.toll())
    }

    /// Such as "Replaces 2 of 5 nodes".
    fn toll(&self) -> String {
        let all = self.replaced.len();
        // With fewer replicas the number is certain, though the choice of nodes is not.
        let only_shrinks = self
            .replaced
            .iter()
            .all(|node| node.reason == reason::FEWER_REPLICAS);
        let sure_nodes = self
            .replaced
            .iter()
            .filter(|node| node.certainty == Likelihood::Will)
            .count();
        let certain = if only_shrinks { all } else { sure_nodes };
        let governed = count(self.governed_nodes, "node");
        let replaces = self.replaced.iter().any(Replaced::gets_a_successor);
        let will = if replaces { "Replaces" } else { "Removes" };
        let may = if replaces {
            "May replace"
        } else {
            "May remove"
        };
        if certain == 0 {
            format!("{may} {all} of {governed}")
        } else if certain == all {
            format!("{will} {all} of {governed}")
        } else {
            format!(
                "{will} {certain} of {governed} and maybe {} more",
                all - certain
            )
        }
    }

    /// Why it no longer describes what would happen, given the impact of the same change now. Fleets churn, so a tenth
    /// more nodes is let pass.
    pub fn outdated_by(&self, now: &Self) -> Option<String> {
        if now.is_unknown() && !self.is_unknown() {
            return Some("it is no longer known which nodes the cluster has".to_owned());
        }
        let has_same_budgets = |pool: &PoolImpact| {
            self.pools
                .iter()
                .any(|old| old.name == pool.name && old.budgets == pool.budgets)
        };
        if let Some(pool) = now
            .pools
            .iter()
            .find(|pool| pool.replaced > 0 && !has_same_budgets(pool))
        {
            return Some(format!(
                "the pool {} has other budgets, or was not affected",
                pool.name
            ));
        }
        let previewed = self.replaced.len();
        let is_many_more = now.replaced.len() > previewed + previewed.div_ceil(10);
        is_many_more.then(|| {
            format!(
                "it would replace {}, and not {previewed}",
                count(now.replaced.len(), "node")
            )
        })
    }
}
