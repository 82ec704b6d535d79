//! The state of a node in words, the same on every page.

use crate::domain::base::unseen::Unseen;
use crate::domain::nodes::view::{Node, NodeStatus};
use crate::http::shared::show;

pub struct Status {
    pub words: String,
    /// A class of the stylesheet.
    pub tone: &'static str,
}

impl Status {
    fn new(words: &str, tone: &'static str) -> Self {
        let words = words.to_owned();
        Self { words, tone }
    }
}

pub fn of(node: &Node) -> Status {
    match node.status() {
        NodeStatus::Ended => Status::new("Ended", "muted"),
        NodeStatus::Unseen(unseen) => Status::new(&not_seen(&unseen), "dashed"),
        NodeStatus::Troubled(trouble) if trouble.needs_attention() => {
            Status::new(trouble.label(), "warn")
        }
        NodeStatus::Troubled(trouble) => Status::new(trouble.label(), "muted"),
        NodeStatus::Draining => Status::new("Draining", "muted"),
        NodeStatus::Launching => Status::new("Launching", "muted"),
        NodeStatus::Joining => Status::new("Joining", "muted"),
        NodeStatus::Registered { ready, cordoned } => {
            let readiness = if ready { "Ready" } else { "Not ready" };
            if cordoned {
                return Status::new(&format!("{readiness}, cordoned"), "warn");
            }
            let tone = if ready { "good" } else { "warn" };
            Status::new(readiness, tone)
        }
    }
}

pub fn not_seen(unseen: &Unseen) -> String {
    match unseen.last_seen_at {
        Some(at) => format!("Not seen since {}", show::minute(&at)),
        None => "Not seen yet".to_owned(),
    }
}
