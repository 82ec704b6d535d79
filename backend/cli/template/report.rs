//! Validations and previews as text.

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::{clean, count};
use crate::domain::previews::view::{CostRange, Preview};
use crate::domain::templates::check::Validation;

/// A pull request's comment has a limited length.
const MOST_NODES: usize = 100;

/// In the form that editors and CI systems turn into links.
pub fn finding(file: &str, level: &str, finding: &Invalid) -> String {
    let line = finding
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    format!(
        "{file}{line}: {level}: {}\n",
        Invalid {
            line: None,
            ..finding.clone()
        }
    )
}

pub fn validation(file: &str, validation: &Validation) -> String {
    let levels = [
        ("error", &validation.errors),
        ("warning", &validation.warnings),
        ("note", &validation.notes),
    ];
    let findings: String = levels
        .iter()
        .flat_map(|(level, all)| all.iter().map(|one| finding(file, level, one)))
        .collect();
    let verdict = match validation.valid {
        true if validation.is_skipped() => "skipped".to_owned(),
        true => format!("valid, {}", count(validation.documents.len(), "template")),
        false => format!("invalid, {}", count(validation.errors.len(), "error")),
    };
    format!("{findings}{file}: {verdict}\n")
}

fn cost(row: &CostRange) -> String {
    let nodes = count(row.nodes, "node");
    match (
        &row.currency,
        row.before,
        row.least_after.zip(row.most_after),
    ) {
        (Some(currency), Some(before), Some((least, most))) if least == most => {
            format!("{nodes}: {before} {currency} an hour now, {least} afterwards")
        }
        (Some(currency), Some(before), Some((least, most))) => {
            format!("{nodes}: {before} {currency} an hour now, {least} to {most} afterwards")
        }
        (Some(currency), Some(before), None) => {
            format!("{nodes}: {before} {currency} an hour now, unknown afterwards")
        }
        _ => format!("{nodes} without a price"),
    }
}

fn sections(preview: &Preview) -> Vec<(&'static str, Vec<String>)> {
    let impact = &preview.impact;
    let all = |findings: &[Invalid]| findings.iter().map(Invalid::to_string).collect::<Vec<_>>();
    let changes = impact.objects.iter().flat_map(|object| {
        let title = format!("{} {}", object.kind, object.name);
        let fields = object.changes.iter().map(|change| match change.nodes {
            0 => format!("{title}, {}: {}", change.field, change.effect),
            nodes => format!(
                "{title}, {} ({}): {}",
                change.field,
                count(nodes, "node"),
                change.effect
            ),
        });
        fields
            .chain(
                object
                    .changes
                    .is_empty()
                    .then(|| format!("{title}: {}", object.action)),
            )
            .collect::<Vec<_>>()
    });
    let pace = impact
        .pools
        .iter()
        .filter(|pool| pool.replaced > 0)
        .map(|pool| {
            let start = pool.starts_at.map_or(
                "not in the next 8 days as the pool stands".to_owned(),
                |at| at.format("from %F %R UTC").to_string(),
            );
            format!(
                "{}: {} of {}, {} at a time now, {start}",
                pool.name, pool.replaced, pool.nodes, pool.max_parallel
            )
        });
    let fits = impact.pools.iter().filter_map(|pool| {
        let (before, after) = (pool.types_before.as_ref()?, pool.types_after.as_ref()?);
        (before != after).then(|| {
            format!(
                "{}: {} fit, in place of {}",
                pool.name,
                count(after.instance_types.len(), "known type"),
                before.instance_types.len()
            )
        })
    });
    let nodes = impact.replaced.iter().take(MOST_NODES).map(|node| {
        format!(
            "{}: {}, {}, {}",
            node.name, node.certainty, node.reason, node.field
        )
    });
    let more = (impact.replaced.len() > MOST_NODES)
        .then(|| format!("and {} more", impact.replaced.len() - MOST_NODES));
    let blockers = impact.blockers.iter().map(|blocker| {
        let nodes = count(blocker.node_ids.len(), "node");
        format!(
            "{} {}: {nodes}. {}",
            blocker.kind.label(),
            blocker.name,
            blocker.detail
        )
    });
    let conflicts = impact.conflicts.iter().map(|conflict| {
        format!(
            "{} owns {} of {}",
            conflict.owner, conflict.field, conflict.object
        )
    });
    vec![
        ("Errors", all(&preview.errors)),
        ("Why it is unknown", impact.unknown_because.clone()),
        ("Changes", changes.collect()),
        ("Pace", pace.collect()),
        ("Blockers", blockers.collect()),
        ("Not checked", impact.not_checked.clone()),
        ("Conflicts", conflicts.collect()),
        ("Instance types", fits.collect()),
        (
            "Machines",
            impact
                .machines
                .iter()
                .map(|group| group.summary())
                .collect(),
        ),
        (
            "Cost",
            impact
                .cost
                .iter()
                .filter(|row| row.group == CostRange::ALL)
                .map(cost)
                .collect(),
        ),
        ("Nodes", nodes.chain(more).collect()),
        (
            "To put it into effect",
            impact
                .objects
                .iter()
                .filter_map(|object| object.command.clone())
                .collect(),
        ),
        ("Warnings", all(&preview.warnings)),
        (
            "Notes",
            [impact.remarks.clone(), all(&preview.notes)].concat(),
        ),
    ]
}

pub fn preview(preview: &Preview, link: &str, in_markdown: bool) -> String {
    // Names come from clusters, and must not become markup or a terminal's commands.
    let safe = |text: &str| -> String {
        let escape = |c: char| {
            if in_markdown && "\\`*_[]<>@#&~|".contains(c) {
                format!("\\{c}")
            } else {
                c.to_string()
            }
        };
        clean(text, 2_000).chars().map(escape).collect()
    };
    let headline = safe(&preview.headline());
    let (top, heading, bullet) = if in_markdown {
        ("## ", "### ", "- ")
    } else {
        ("", "", "  ")
    };
    let mut parts = vec![format!("{top}{}: {headline}", safe(&preview.cluster))];
    for (title, lines) in sections(preview)
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
    {
        parts.push(
            lines
                .iter()
                .fold(format!("{heading}{title}"), |part, line| {
                    format!("{part}\n{bullet}{}", safe(line))
                }),
        );
    }
    for diff in preview
        .impact
        .objects
        .iter()
        .map(|object| object.diff.trim_end())
        .filter(|diff| !diff.is_empty())
    {
        let fence = "`".repeat(
            diff.split(|c| c != '`')
                .map(str::len)
                .max()
                .unwrap_or(0)
                .max(2)
                + 1,
        );
        parts.push(if in_markdown {
            format!("{fence}diff\n{diff}\n{fence}")
        } else {
            diff.to_owned()
        });
    }
    format!("{}\n\n{link}\n", parts.join("\n\n"))
}
