//! The rows and the figures of `plans/tables.html`, which shows a plan on any page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::domain::base::money::Money;
use crate::domain::base::text::listed;
use crate::domain::plans::launch_groups::{self, LaunchGroup};
use crate::domain::plans::view::{Plan, Unschedulable};
use crate::domain::plans::wording;
use crate::http::shared::render::ROWS;
use crate::http::shared::show::UNKNOWN;

/// How many names of nodes one cell has.
const MOST_NAMES: usize = 20;

pub struct PlanTables<'a> {
    pub plan: &'a Plan,
}

/// The first rows of a table.
pub struct Rows<Row> {
    pub shown: Vec<Row>,
    pub left_out: usize,
}

impl<Row> Rows<Row> {
    fn first_of(mut rows: Vec<Row>) -> Self {
        let left_out = rows.len().saturating_sub(ROWS as usize);
        rows.truncate(ROWS as usize);
        Self {
            shown: rows,
            left_out,
        }
    }
}

/// The pods of one workload that find room on today's nodes.
pub struct Placed<'a> {
    pub workload: &'a str,
    pub pods: u64,
    pub nodes: usize,
}

/// Nodes that go, or stay, for the same reason.
pub struct NodeGroup<'a> {
    pub reason: &'static str,
    /// A sentence about the first of them, or nothing.
    pub detail: &'a str,
    pub names: Vec<&'a str>,
}

impl NodeGroup<'_> {
    pub fn first_names(&self) -> String {
        if self.names.len() <= MOST_NAMES {
            return listed(&self.names);
        }
        let others = self.names.len() - MOST_NAMES;
        format!("{} and {others} more", self.names[..MOST_NAMES].join(", "))
    }
}

impl<'a> PlanTables<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Self { plan }
    }

    pub fn per_month(&self, per_hour: &Option<Money>) -> String {
        match (per_hour, &self.plan.currency) {
            (Some(per_hour), Some(currency)) => wording::per_month(*per_hour, currency),
            _ => UNKNOWN.to_owned(),
        }
    }

    pub fn launches(&self) -> Rows<LaunchGroup<'a>> {
        Rows::first_of(launch_groups::of(&self.plan.launches))
    }

    pub fn unschedulable(&self) -> Rows<Unschedulable> {
        let mut workloads = self.plan.never_placed();
        workloads.sort_by_key(|workload| Reverse(workload.pods));
        Rows::first_of(workloads)
    }

    pub fn placed(&self) -> Rows<Placed<'a>> {
        let mut by_workload = BTreeMap::new();
        for placement in &self.plan.placements {
            let workload = placement.workload.as_str();
            let placed = by_workload.entry(workload).or_insert(Placed {
                workload,
                pods: 0,
                nodes: 0,
            });
            placed.pods += u64::from(placement.pods);
            placed.nodes += 1;
        }
        let mut rows = Vec::from_iter(by_workload.into_values());
        rows.sort_by_key(|placed| Reverse(placed.pods));
        Rows::first_of(rows)
    }

    pub fn removed(&self) -> Rows<NodeGroup<'a>> {
        let mut reasons = HashMap::new();
        for step in &self.plan.steps {
            for name in &step.removed {
                reasons.insert(name, step.reason.label());
            }
        }

        let mut groups = BTreeMap::new();
        for name in &self.plan.removed {
            let reason = reasons.get(name).copied().unwrap_or("Being deleted");
            let group = groups.entry(reason).or_insert(NodeGroup {
                reason,
                detail: "",
                names: Vec::new(),
            });
            group.names.push(name);
        }
        largest_first(groups.into_values())
    }

    /// Today's nodes that stay. That a new node stays too is no news.
    pub fn kept(&self) -> Rows<NodeGroup<'a>> {
        let launches = self.plan.launches.iter();
        let new_names: HashSet<_> = launches.map(|launch| &launch.name).collect();

        let mut groups = BTreeMap::new();
        for kept in &self.plan.kept {
            if new_names.contains(&kept.node) {
                continue;
            }
            let cause = (kept.kind, &kept.object);
            let group = groups.entry(cause).or_insert(NodeGroup {
                reason: kept.kind.label(),
                detail: &kept.summary,
                names: Vec::new(),
            });
            group.names.push(&kept.node);
        }
        largest_first(groups.into_values())
    }
}

fn largest_first<'a>(groups: impl Iterator<Item = NodeGroup<'a>>) -> Rows<NodeGroup<'a>> {
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|group| Reverse(group.names.len()));
    Rows::first_of(groups)
}
