//! The chart of node lifetimes: a bar for each node, packed into rows within its zone.

use std::collections::BTreeMap;

use crate::domain::base::coverage::Gap;
use crate::domain::base::ids::NodeId;
use crate::domain::base::page::Page;
use crate::domain::base::time;
use crate::domain::nodes::view::Node;
use crate::http::history::activity::band;
use crate::http::shared::chart::Band;
use crate::http::shared::marks::{Mark, Marked};
use crate::http::shared::period::Period;
use crate::http::shared::{show, status};

/// More than this cannot be told apart.
pub const MOST_NODES: u32 = 80;
const ROW: f64 = 16.0;
/// In percent of the width: the narrowest bar, which is as wide as its mark, and the narrowest with a label.
const NARROWEST: f64 = 1.0;
const LABELLED: f64 = 6.0;

pub struct Lanes {
    /// Each zone's label and top edge.
    pub zones: Vec<(String, f64)>,
    pub lives: Vec<Life>,
    pub bands: Vec<Band>,
    pub ticks: Vec<(f64, String)>,
    /// Where the axis lies.
    pub bottom: f64,
    pub is_partial: bool,
}

pub struct Life {
    pub id: NodeId,
    pub title: String,
    pub label: Option<String>,
    pub x: f64,
    pub y: f64,
    /// To where it was last seen.
    pub width: f64,
    /// Where it had ended, and why. Beyond the bar if it went in a gap.
    pub end: Option<(f64, Mark)>,
    /// Whether it is known to run at the end of its bar.
    pub is_live: bool,
}

impl Lanes {
    pub fn new(period: &Period, nodes: Page<Node>, gaps: &[Gap]) -> Self {
        let mut by_zone: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in &nodes.items {
            by_zone
                .entry(
                    node.zone
                        .as_deref()
                        .or(node.region.as_deref())
                        .unwrap_or("No zone"),
                )
                .or_default()
                .push(node);
        }
        let (mut zones, mut lives, mut top) = (Vec::new(), Vec::new(), 2.0);
        for (zone, mut nodes) in by_zone {
            nodes.sort_by_key(|node| (node.started_at, node.id));
            // How far each row is taken.
            let mut rows: Vec<f64> = Vec::new();
            for node in nodes {
                let mut life = life(period, node);
                let row = rows
                    .iter()
                    .position(|taken| taken + 0.3 <= life.x)
                    .unwrap_or(rows.len());
                rows.resize(rows.len().max(row + 1), 0.0);
                rows[row] = life.end.map_or(100.0, |(x, _)| x);
                life.y = top + 5.0 + row as f64 * ROW;
                lives.push(life);
            }
            zones.push((zone.to_owned(), top));
            top += rows.len() as f64 * ROW + 7.0;
        }
        let length = period.range.to - period.range.from;
        let ticks = (1..6)
            .map(|sixth| period.range.from + length * sixth / 6)
            .map(|at| (period.place(at), show::minute(&at)));
        let bands = gaps.iter().map(|gap| band(period, gap)).collect();
        Self {
            zones,
            lives,
            bands,
            ticks: ticks.collect(),
            bottom: top,
            is_partial: nodes.next_cursor.is_some(),
        }
    }
}

fn life(period: &Period, node: &Node) -> Life {
    let x = period.place(node.started_at).min(100.0 - NARROWEST);
    let width = (period.place(
        node.lost_sight_at()
            .or(node.ended_at)
            .unwrap_or_else(time::now),
    ) - x)
        .max(NARROWEST);
    let ending = node.ended_at.zip(node.end_cause.as_ref());
    let fate = match (ending, &node.unseen) {
        (Some((_, cause)), _) => cause.kind.label().to_owned(),
        (None, Some(unseen)) => status::not_seen(unseen),
        (None, None) => "still running".to_owned(),
    };
    let ending = ending.filter(|(at, _)| *at <= period.range.to);
    // What tells the nodes of a pool apart is the end of the first part of their names.
    let host = node.short_name().split('.').next().unwrap_or_default();
    let tail: String = host
        .chars()
        .skip(host.chars().count().saturating_sub(5))
        .collect();
    Life {
        id: node.id,
        title: format!(
            "{}: from {}, {fate}",
            node.short_name(),
            show::minute(&node.started_at)
        ),
        label: (width >= LABELLED).then(|| tail.trim_start_matches('-').to_owned()),
        x,
        y: 0.0,
        width,
        is_live: ending.is_none() && node.unseen.is_none(),
        end: ending.map(|(at, cause)| (period.place(at).max(x + width), cause.kind.mark())),
    }
}
