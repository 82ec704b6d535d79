//! The state of a node in words, the same on every page.

use crate::domain::base::unseen::Unseen;
use crate::domain::nodes::view::{Node, NodeStatus};
use crate::http::shared::show;

pub struct Status {
    pub words: String,
    /// A class of the stylesheet.
    pub tone: &'static str,
}

pub fn of(node: &Node) -> Status {
    let status = |words: &str, tone| Status {
        words: words.to_owned(),
        tone,
    };
    match node.status() {
        NodeStatus::Ended => status("Ended", "muted"),
        NodeStatus::Unseen(unseen) => status(&not_seen(&unseen), "dashed"),
        NodeStatus::Troubled(trouble) if !trouble.needs_attention() => {
            status(trouble.label(), "muted")
        }
        NodeStatus::Troubled(trouble) => status(trouble.label(), "warn"),
        NodeStatus::Draining => status("Draining", "muted"),
        NodeStatus::Launching => status("Launching", "muted"),
        NodeStatus::Joining => status("Joining", "muted"),
        NodeStatus::Registered {
            ready: true,
            cordoned: false,
        } => status("Ready", "good"),
        NodeStatus::Registered {
            ready: true,
            cordoned: true,
        } => status("Ready, cordoned", "warn"),
        NodeStatus::Registered {
            ready: false,
            cordoned: false,
        } => status("Not ready", "warn"),
        NodeStatus::Registered {
            ready: false,
            cordoned: true,
        } => status("Not ready, cordoned", "warn"),
    }
}

pub fn not_seen(unseen: &Unseen) -> String {
    match unseen.last_seen_at {
        Some(at) => format!("Not seen since {}", show::minute(&at)),
        None => "Not seen yet".to_owned(),
    }
}
