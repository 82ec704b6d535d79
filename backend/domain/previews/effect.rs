//! What the planner says that a change itself does, as users get it.
//!
//! It is stored as JSON with its preview, so a new field needs a default.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::base::text::count;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::plans::gate::Gate;
use crate::domain::plans::view::Unschedulable;
use crate::domain::plans::wording::{monthly_change, per_month};

vocabulary! {
    /// What the planner expects to become of some nodes.
    Fate {
        Goes = "goes", "Goes";
        CannotMove = "cannot-move", "Cannot move";
        Unknown = "unknown", "Unknown";
        Stays = "stays", "Stays";
        Added = "added", "Added";
    }
}

/// The difference between the plan with a change and the plan without it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    pub cost: CostEffect,
    /// The affected pools' nodes today, each set with what follows it.
    pub swaps: Vec<Swap>,
    /// The pods that fit nowhere because of the change.
    pub stranded: Vec<Unschedulable>,
    /// How many waiting pods can start only with the change.
    pub started_pods: u32,
    /// How many pods fit nowhere with the change and without it.
    pub waiting_pods: u32,
    /// How many pods run on the nodes that go, without those of DaemonSets.
    pub moved_pods: i64,
    /// The architectures that the pools may now launch and did not have, such as `arm64`.
    pub new_architectures: Vec<String>,
    /// The gates that the plan cannot vouch for.
    pub unchecked_gates: Vec<UncheckedGate>,
}

/// What a change does to the cost of the affected pools' machines, without disks and fees.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct CostEffect {
    /// The change by the month, and as a share of `today_per_hour`. Null if it is not known.
    #[schema(example = "-$1,682 a month (-15%)")]
    pub summary: Option<String>,
    /// `afterwards_per_hour` less `today_per_hour`, less `anyway_per_hour`.
    pub change_per_hour: Option<Money>,
    /// Why the change is not known.
    pub unknown_because: Option<String>,
    /// What the pools' nodes cost today, leaving out `unpriced_nodes`.
    pub today_per_hour: Option<Money>,
    pub afterwards_per_hour: Option<Money>,
    /// How many of today's nodes have no price in `currency`.
    pub unpriced_nodes: i64,
    /// By how much the cost would change under today's templates too.
    pub anyway_per_hour: Option<Money>,
    /// How many nodes consolidation would remove under today's templates too.
    pub anyway_removed_nodes: i64,
    pub currency: Option<String>,
}

/// Like nodes of today that share one fate, and the nodes that are launched for their pods.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Swap {
    pub fate: Fate,
    /// Null for launches that replace no node in particular.
    pub today: Option<NodeSet>,
    pub launched: Vec<NodeSet>,
}

/// Nodes of one pool, instance type and capacity type.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeSet {
    pub pool: String,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub nodes: i64,
    /// What they cost together. Null if one of them has no price.
    pub per_hour: Option<Money>,
    /// The same, if the cloud takes the dearest type that each spot launch offers it.
    pub most_per_hour: Option<Money>,
}

/// A gate, and why it could not be checked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UncheckedGate {
    pub gate: Gate,
    pub reason: String,
}

impl Effect {
    /// How many pods fit nowhere because of the change.
    pub fn stranded_pods(&self) -> u32 {
        self.stranded.iter().map(|entry| entry.pods).sum()
    }

    /// Why a gate could not be checked, or `None` if it was.
    pub fn why_unchecked(&self, gate: Gate) -> Option<&str> {
        let mut gates = self.unchecked_gates.iter();
        let unchecked = gates.find(|unchecked| unchecked.gate == gate)?;
        Some(&unchecked.reason)
    }

    /// Whole sentences on the pods that wait today.
    pub fn about_waiting_pods(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.started_pods > 0 {
            let pods = count(self.started_pods, "waiting pod");
            sentences.push(format!("The change lets {pods} start."));
        }
        if self.waiting_pods > 0 {
            let pods = count(self.waiting_pods, "pod");
            sentences.push(format!(
                "With or without the change, {pods} would fit no pool."
            ));
        }
        sentences
    }
}

impl CostEffect {
    /// The summary, unless the cost stays the same or is not known.
    pub fn summary_of_change(&self) -> Option<&str> {
        if self.change_per_hour? == Money::default() {
            return None;
        }
        self.summary.as_deref()
    }

    /// Whole sentences that say what the percentage is of, and what the figure leaves out.
    pub fn explanation(&self) -> Vec<String> {
        let mut sentences = Vec::from_iter(self.unknown_because.clone());
        let Some(currency) = &self.currency else {
            return sentences;
        };

        let has_share = self.summary.as_ref().is_some_and(|text| text.contains('%'));
        if has_share && let Some(today) = self.today_per_hour {
            let today = per_month(today, currency);
            sentences.push(format!(
                "The percentage is of the {today} a month that the affected pools’ machines cost \
                 today."
            ));
        }
        if self.unpriced_nodes > 0 && self.summary.is_some() {
            let nodes = count(self.unpriced_nodes, "node");
            sentences.push(format!("Today’s cost leaves out {nodes} with no price."));
        }

        if let Some(anyway) = self.anyway_per_hour
            && anyway != Money::default()
        {
            let change = monthly_change(anyway, None, currency);
            let cause = match self.anyway_removed_nodes {
                0 => "Launches for waiting pods would change the cost".to_owned(),
                nodes => format!(
                    "Consolidation would remove {} and change the cost",
                    count(nodes, "node")
                ),
            };
            sentences.push(format!(
                "{cause} by {change} without this change too. The figure does not count that."
            ));
        }
        sentences
    }
}

impl Swap {
    /// The nodes that are there afterwards. Nothing is known of those of an unknown fate.
    pub fn afterwards(&self) -> &[NodeSet] {
        match self.fate {
            Fate::Stays | Fate::CannotMove => self.today.as_slice(),
            Fate::Goes | Fate::Added | Fate::Unknown => &self.launched,
        }
    }

    pub fn per_hour_today(&self) -> Option<Money> {
        match &self.today {
            Some(today) => today.per_hour,
            None => Some(Money::default()),
        }
    }

    pub fn per_hour_afterwards(&self) -> Option<Money> {
        if self.fate == Fate::Unknown {
            return None;
        }
        Money::sum_if_known(self.afterwards().iter().map(|set| set.per_hour))
    }

    /// Nodes that stay change nothing, even if they have no price.
    pub fn change_per_hour(&self) -> Option<Money> {
        if matches!(self.fate, Fate::Stays | Fate::CannotMove) {
            return Some(Money::default());
        }
        let today = self.per_hour_today()?.decimal();
        Some(Money::from(self.per_hour_afterwards()?.decimal() - today))
    }
}
