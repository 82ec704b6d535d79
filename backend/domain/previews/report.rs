//! Writes a preview for a terminal, or as Markdown for a pull request.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::{clean, count};
use crate::domain::plans::wording::per_month;
use crate::domain::previews::effect::{Fate, NodeSet, Swap};
use crate::domain::previews::view::{CostRange, Impact, Preview};

/// A pull request's comment has a limited length.
const MOST_NODES: usize = 100;
const LONGEST_LINE: usize = 2_000;
const MARKDOWN_SIGNS: &str = "\\`*_[]<>@#&~|";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    Plain,
    Markdown,
}

/// A heading with its lines. One that has no lines is left out.
struct Section {
    title: &'static str,
    lines: Vec<String>,
}

pub fn write(preview: &Preview, markup: Markup) -> String {
    let cluster = markup.escape(&preview.cluster);
    let headline = markup.escape(&preview.headline());
    let mut paragraphs = vec![markup.heading(2, &format!("{cluster}: {headline}"))];

    for section in sections(preview) {
        if section.lines.is_empty() {
            continue;
        }
        let mut lines = vec![markup.heading(3, section.title)];
        for line in &section.lines {
            lines.push(markup.list_item(line));
        }
        paragraphs.push(lines.join("\n"));
    }

    for object in &preview.impact.objects {
        let diff = object.diff.trim_end();
        if !diff.is_empty() {
            paragraphs.push(markup.diff(diff));
        }
    }
    format!("{}\n", paragraphs.join("\n\n"))
}

impl Markup {
    /// Names come from clusters, and must not become markup or a terminal's commands.
    fn escape(self, text: &str) -> String {
        let mut escaped = String::new();
        for character in clean(text, LONGEST_LINE).chars() {
            if self == Self::Markdown && MARKDOWN_SIGNS.contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    }

    fn heading(self, level: usize, escaped: &str) -> String {
        match self {
            Self::Plain => escaped.to_owned(),
            Self::Markdown => format!("{} {escaped}", "#".repeat(level)),
        }
    }

    fn list_item(self, text: &str) -> String {
        match self {
            Self::Plain => format!("  {}", self.escape(text)),
            Self::Markdown => format!("- {}", self.escape(text)),
        }
    }

    fn diff(self, diff: &str) -> String {
        if self == Self::Plain {
            return diff.to_owned();
        }
        // The fence must be longer than any run of backticks that it encloses.
        let runs = diff.split(|character| character != '`');
        let longest_run = runs.map(str::len).max().unwrap_or(0);
        let fence = "`".repeat((longest_run + 1).max(3));
        format!("{fence}diff\n{diff}\n{fence}")
    }
}

fn sections(preview: &Preview) -> Vec<Section> {
    let impact = &preview.impact;
    let section = |title, lines| Section { title, lines };

    let machines = impact.machines.iter().map(|group| group.summary());
    let commands = impact
        .objects
        .iter()
        .filter_map(|object| object.command.clone());
    let mut notes = impact.remarks.clone();
    if let Some(effect) = &impact.effect {
        notes.extend(effect.about_waiting_pods());
    }
    notes.extend(finding_lines(&preview.notes));

    vec![
        section("Errors", finding_lines(&preview.errors)),
        section("Why it is unknown", impact.unknown_because.clone()),
        section("Problems", problem_lines(impact)),
        section("Cost", cost_lines(impact)),
        section("Before and after", swap_lines(impact)),
        section("Changes", change_lines(impact)),
        section("Pace", pace_lines(impact)),
        section("Blockers", blocker_lines(impact)),
        section("Not checked", impact.not_checked.clone()),
        section("Conflicts", conflict_lines(impact)),
        section("Instance types", instance_type_lines(impact)),
        section("Machines", machines.collect()),
        section("Nodes", node_lines(impact)),
        section("To put it into effect", commands.collect()),
        section("Warnings", finding_lines(&preview.warnings)),
        section("Notes", notes),
    ]
}

fn finding_lines(findings: &[Invalid]) -> Vec<String> {
    findings.iter().map(Invalid::to_string).collect()
}

fn problem_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for problem in &impact.problems {
        // Backticks would be escaped with all else that comes from the cluster.
        let detail = problem.detail.replace('`', "");
        lines.push(format!("{}. {detail}", problem.summary));
    }
    lines
}

fn swap_lines(impact: &Impact) -> Vec<String> {
    let swaps = impact.effect.iter().flat_map(|effect| &effect.swaps);
    swaps.filter_map(swap_line).take(MOST_NODES).collect()
}

/// Nodes of which nothing is expected get no line.
fn swap_line(swap: &Swap) -> Option<String> {
    let today = describe_sets(swap.today.as_slice());
    let launched = describe_sets(&swap.launched);
    match swap.fate {
        Fate::Goes if swap.launched.is_empty() => Some(format!("{today}: not replaced")),
        Fate::Goes => Some(format!("{today}: replaced by {launched}")),
        Fate::CannotMove => Some(format!("{today}: cannot move")),
        Fate::Added => Some(format!("{launched}: added")),
        Fate::Stays | Fate::Unknown => None,
    }
}

fn describe_sets(sets: &[NodeSet]) -> String {
    let mut parts = Vec::new();
    for set in sets {
        let mut words = vec![format!("{} ×", set.nodes)];
        words.extend(set.capacity_type.map(|bought| bought.to_string()));
        words.push(set.instance_type.as_deref().unwrap_or("node").to_owned());
        parts.push(format!("{} in {}", words.join(" "), set.pool));
    }
    parts.join(", ")
}

fn change_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for object in &impact.objects {
        let title = format!("{} {}", object.kind, object.name);
        if object.changes.is_empty() {
            lines.push(format!("{title}: {}", object.action));
        }
        for change in &object.changes {
            let mut subject = format!("{title}, {}", change.field);
            if change.nodes > 0 {
                subject += &format!(" ({})", count(change.nodes, "node"));
            }
            lines.push(format!("{subject}: {}", change.effect));
        }
    }
    lines
}

fn pace_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for pool in &impact.pools {
        if pool.replaced == 0 {
            continue;
        }
        let start = match pool.starts_at {
            Some(at) => at.format("from %F %R UTC").to_string(),
            None => "not in the next 8 days as the pool stands".to_owned(),
        };
        let unmovable = impact.unmovable_nodes();
        let in_pool = unmovable.filter(|node| node.pool.as_ref() == Some(&pool.name));
        let kept = i64::try_from(in_pool.count()).unwrap_or(pool.replaced);
        let going = pool.replaced - kept;

        let mut line = format!("{}: {going} of {}", pool.name, pool.nodes);
        if going > 0 {
            let at_once = pool.max_parallel.min(going);
            line += &format!(", {at_once} at a time now, {start}");
        }
        if kept > 0 {
            line += &format!("; {} cannot move", count(kept, "node"));
        }
        lines.push(line);
    }
    lines.extend(impact.about_stall());
    lines
}

fn blocker_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for blocker in &impact.blockers {
        let kind = blocker.kind.label();
        let nodes = count(blocker.node_ids.len(), "node");
        lines.push(format!(
            "{kind} {}: {nodes}. {}",
            blocker.name, blocker.detail
        ));
    }
    lines
}

fn conflict_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for conflict in &impact.conflicts {
        lines.push(format!(
            "{} owns {} of {}",
            conflict.owner, conflict.field, conflict.object
        ));
    }
    lines
}

fn instance_type_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for pool in &impact.pools {
        if let Some(before) = &pool.types_before
            && let Some(after) = &pool.types_after
            && before != after
        {
            let fitting = count(after.instance_types.len(), "known type");
            let fitted = before.instance_types.len();
            lines.push(format!(
                "{}: allows {fitting} afterwards, and {fitted} today",
                pool.name
            ));
        }
    }
    lines
}

/// Only the totals are listed, not each group of nodes.
fn cost_lines(impact: &Impact) -> Vec<String> {
    if let Some(effect) = &impact.effect {
        let mut lines = Vec::from_iter(effect.cost.summary.clone());
        lines.extend(impact.about_dearer_spot());
        lines.extend(effect.cost.explanation());
        return lines;
    }
    let totals = impact.cost.iter().filter(|row| row.group == CostRange::ALL);
    totals.map(cost_line).collect()
}

fn cost_line(row: &CostRange) -> String {
    let nodes = count(row.nodes, "node");
    let Some((currency, before)) = row.currency.as_ref().zip(row.before) else {
        return format!("{nodes} without a price");
    };
    let after = match row.least_after.zip(row.most_after) {
        Some((least, most)) if least == most => per_month(least, currency),
        Some((least, most)) => {
            format!(
                "{} to {}",
                per_month(least, currency),
                per_month(most, currency)
            )
        }
        None => "unknown".to_owned(),
    };
    let before = per_month(before, currency);
    format!("{nodes}: {before} a month now, {after} afterwards")
}

fn node_lines(impact: &Impact) -> Vec<String> {
    let mut lines = Vec::new();
    for node in impact.replaced.iter().take(MOST_NODES) {
        let outlook = if node.fate == Some(Fate::CannotMove) {
            "cannot move"
        } else {
            node.certainty.as_str()
        };
        lines.push(format!(
            "{}: {outlook}, {}, {}",
            node.name, node.reason, node.field
        ));
    }
    if impact.replaced.len() > MOST_NODES {
        lines.push(format!("and {} more", impact.replaced.len() - MOST_NODES));
    }
    lines
}
