//! Writes a plan for a terminal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::domain::base::text::{clean, count, listed};
use crate::domain::plans::gate::{self, Gate, PlanProblem};
use crate::domain::plans::launch_groups::{self, LaunchGroup};
use crate::domain::plans::view::{Disruption, Launch, Plan};
use crate::domain::plans::wording::{cost_change, later_batches, per_month, without_kind};

/// How many entries a section lists. The JSON has them all.
const MOST_ENTRIES: usize = 50;
/// How many nodes or workloads one line names.
const MOST_NAMES: usize = 3;
const LONGEST_LINE: usize = 2_000;

/// A heading with its entries, each of one line or more. One with no entries is left out.
struct Section {
    title: &'static str,
    entries: Vec<Vec<String>>,
}

impl Section {
    fn of_lines(title: &'static str, lines: Vec<String>) -> Self {
        let entries = lines.into_iter().map(|line| vec![line]).collect();
        Self { title, entries }
    }
}

pub fn write(plan: &Plan) -> String {
    let problems = gate::problems(plan);
    let mut lines = Vec::new();
    if let Some(worst) = problems.first() {
        lines.push(format!("{}.", worst.summary));
    }
    lines.push(outcome(plan));
    lines.extend(later_batches(plan));
    lines.extend(total_cost(plan));

    let sections = [
        unschedulable(plan),
        Section::of_lines("Problems", problem_lines(&problems)),
        Section::of_lines("Launches", launch_table(plan)),
        Section::of_lines("Pods that go to today's nodes", placement_lines(plan)),
        Section::of_lines("Steps", step_lines(plan)),
        Section::of_lines("Nodes that stay", kept_lines(plan)),
        Section::of_lines("Not checked", plan.not_checked.clone()),
    ];
    for section in sections {
        if section.entries.is_empty() {
            continue;
        }
        lines.extend([String::new(), section.title.to_owned()]);
        for line in section.entries.iter().take(MOST_ENTRIES).flatten() {
            lines.push(format!("  {line}"));
        }
        if section.entries.len() > MOST_ENTRIES {
            let others = section.entries.len() - MOST_ENTRIES;
            lines.push(format!("  and {others} more, which --output json lists"));
        }
    }

    // Names come from files and clusters, and must not become a terminal's commands.
    lines
        .iter()
        .map(|line| clean(line, LONGEST_LINE) + "\n")
        .collect()
}

/// What happens to the nodes, and what that does to the cost.
fn outcome(plan: &Plan) -> String {
    let launched = count(plan.launches.len(), "node");
    let removed = count(plan.removed.len(), "node");
    let pods: u32 = plan.launches.iter().map(|launch| launch.pods).sum();
    let action = match (plan.launches.is_empty(), plan.removed.is_empty()) {
        (true, true) => return "Karpenter would launch and remove no node.".to_owned(),
        (false, true) => format!("launch {launched} for {}", count(pods, "pod")),
        (true, false) => format!("remove {removed}"),
        (false, false) => format!("remove {removed} and launch {launched}"),
    };
    match cost_change(plan) {
        Some(change) => format!("Karpenter would {action}: {change}."),
        None => format!("Karpenter would {action}. The cost is unknown, since a price is missing."),
    }
}

/// What all nodes cost before and after, if there are any before.
fn total_cost(plan: &Plan) -> Option<String> {
    let currency = plan.currency.as_deref()?;
    let before = plan.price_per_hour_before?;
    let after = plan.price_per_hour_after?;
    if before.decimal().is_zero() {
        return None;
    }
    let mut sentence = format!("The nodes cost {} a month", per_month(before, currency));
    if after != before {
        sentence += &format!(" now, and {} afterwards", per_month(after, currency));
    }
    if plan.unpriced_before > 0 || plan.unpriced_after > 0 {
        let unpriced = count(plan.unpriced_before, "node");
        sentence += &format!(", leaving out {unpriced} with no price");
        if plan.unpriced_after != plan.unpriced_before {
            sentence += &format!(" now and {} afterwards", plan.unpriced_after);
        }
    }
    Some(sentence + ".")
}

fn unschedulable(plan: &Plan) -> Section {
    let mut workloads = plan.never_placed();
    workloads.sort_by_key(|entry| Reverse(entry.pods));

    let mut entries = Vec::new();
    for entry in workloads {
        let mut heading = format!("{}: {}", entry.workload, count(entry.pods, "pod"));
        if entry.running_pods > 0 {
            heading += &format!(", {} running today", entry.running_pods);
        }
        let mut lines = vec![heading];
        for reason in &entry.reasons {
            let pool = reason.pool.as_deref().unwrap_or("all pools");
            lines.push(format!("  {pool} ({}): {}", reason.kind, reason.summary));
        }
        entries.push(lines);
    }
    Section {
        title: "Pods that fit nowhere",
        entries,
    }
}

/// The pods that fit nowhere have a section of their own.
fn problem_lines(problems: &[PlanProblem]) -> Vec<String> {
    problems
        .iter()
        .filter(|problem| problem.gate != Gate::Unschedulable)
        .map(|problem| format!("{}. {}", problem.summary, problem.detail))
        .collect()
}

/// A row for each kind of machine, with the dearest first.
fn launch_table(plan: &Plan) -> Vec<String> {
    if plan.launches.is_empty() {
        return Vec::new();
    }
    let headings = "NODES,POOL,INSTANCE TYPE,CAPACITY,ZONE,A MONTH,PODS,WORKLOADS";
    let mut rows = vec![headings.split(',').map(str::to_owned).collect()];
    for group in launch_groups::of(&plan.launches) {
        let workloads = group.workloads.iter();
        let workloads: Vec<String> = workloads.map(|name| without_kind(name)).collect();
        rows.push(vec![
            group.nodes.to_string(),
            group.pool.to_owned(),
            group.instance_type.to_owned(),
            group.capacity_type.to_string(),
            group.zones(),
            monthly_cost(&group, plan.currency.as_deref()),
            group.pods.to_string(),
            some_names(workloads.iter().map(String::as_str)),
        ]);
    }
    aligned(&rows)
}

/// For spot it is a range, since the cloud may take a dearer type.
fn monthly_cost(group: &LaunchGroup, currency: Option<&str>) -> String {
    let (Some(least), Some(currency)) = (group.price_per_hour, currency) else {
        return "unknown".to_owned();
    };
    let mut cost = per_month(least, currency);
    if let Some(most) = group.most_per_hour {
        cost += &format!(" to {}", per_month(most, currency));
    }
    cost
}

fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let mut widths = vec![0; rows[0].len()];
    for row in rows.iter().take(MOST_ENTRIES) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().min(LONGEST_LINE).max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, &width) in row.iter().zip(&widths) {
            line += &format!("{cell:width$}  ");
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

/// Lists a few names, and counts the others.
fn some_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.collect();
    if names.len() <= MOST_NAMES + 1 {
        return listed(&names);
    }
    let (first, others) = names.split_at(MOST_NAMES);
    format!("{} and {} more", first.join(", "), others.len())
}

fn placement_lines(plan: &Plan) -> Vec<String> {
    let mut by_workload: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for placement in &plan.placements {
        let placements = by_workload.entry(&placement.workload).or_default();
        placements.push(placement);
    }

    let mut lines = Vec::new();
    for (workload, placements) in by_workload {
        let pods: u32 = placements.iter().map(|placement| placement.pods).sum();
        let nodes = some_names(placements.iter().map(|placement| placement.node.as_str()));
        lines.push(format!("{workload}: {} on {nodes}", count(pods, "pod")));
    }
    lines
}

fn step_lines(plan: &Plan) -> Vec<String> {
    let mut launches = HashMap::new();
    for launch in &plan.launches {
        launches.insert(launch.name.as_str(), launch);
    }

    let mut lines = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let action = action_of(step, &launches);
        lines.push(format!("{}. {}: {action}", index + 1, step.reason.label()));
    }
    lines
}

fn action_of(step: &Disruption, launches: &HashMap<&str, &Launch>) -> String {
    let removed = some_names(step.removed.iter().map(String::as_str));
    if step.launched.is_empty() {
        return format!("remove {removed}");
    }

    let mut launched = Vec::new();
    for name in &step.launched {
        launched.push(match launches.get(name.as_str()) {
            Some(own) => format!("{name} ({}, {})", own.instance_type, own.capacity_type),
            None => name.clone(),
        });
    }
    let launched = some_names(launched.iter().map(String::as_str));
    format!("replace {removed} with {launched}")
}

/// A line for each reason, with the one that keeps the most nodes first.
fn kept_lines(plan: &Plan) -> Vec<String> {
    let mut by_summary: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for kept in &plan.kept {
        let nodes = by_summary.entry(&kept.summary).or_default();
        nodes.push(&kept.node);
    }
    let mut reasons: Vec<_> = by_summary.into_iter().collect();
    reasons.sort_by_key(|(_, nodes)| Reverse(nodes.len()));

    let mut lines = Vec::new();
    for (summary, nodes) in reasons {
        lines.push(format!("{}: {summary}", some_names(nodes.into_iter())));
    }
    lines
}
