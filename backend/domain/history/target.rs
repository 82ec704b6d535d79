//! Which node an event tells of.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::history::event::{Event, SOURCE, Subject};

static REMOVED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^Scale-down: (?:removing )?(?:empty )?node "?([^\s",]+)"#)
        .expect("a valid pattern")
});

/// The Node or claim that an event tells of.
#[derive(Debug, PartialEq, Eq)]
pub struct Target<'a> {
    pub is_claim: bool,
    pub name: &'a str,
    pub uid: Option<&'a str>,
}

impl Event {
    /// Whether it bears on nodes or their provisioning.
    pub fn is_relevant(&self) -> bool {
        let from_provisioner = ["karpenter", "cluster-autoscaler", "luna"]
            .iter()
            .any(|name| self.source.contains(name));
        from_provisioner || self.target().is_some()
    }

    pub fn target(&self) -> Option<Target<'_>> {
        let Subject {
            kind,
            name,
            uid,
            namespace,
        } = &self.subject;
        // A kubelet gives its node's name in place of the UID.
        let uid = uid.as_deref().filter(|uid| uid != name);
        match kind.as_str() {
            "Instance" if self.source == SOURCE => Some(Target {
                is_claim: false,
                name,
                uid,
            }),
            "Node" => Some(Target {
                is_claim: false,
                name,
                uid,
            }),
            // Cluster API's Machines have a namespace, Karpenter's have none.
            "NodeClaim" | "Machine" if namespace.is_none() || self.source.contains("karpenter") => {
                Some(Target {
                    is_claim: true,
                    name,
                    uid,
                })
            }
            _ => {
                let removed = || {
                    Some(Target {
                        is_claim: false,
                        name: removed_node(self)?,
                        uid: None,
                    })
                };
                nominee(self).or_else(removed)
            }
        }
    }
}

/// The new capacity that a pod was nominated for.
pub fn nominee(event: &Event) -> Option<Target<'_>> {
    if event.reason != "Nominated" {
        return None;
    }
    let place = event.message.strip_prefix("Pod should schedule on")?;
    let name = match place.strip_prefix(": ") {
        Some(claim) => claim
            .strip_prefix("nodeclaim/")
            .or(claim.strip_prefix("machine/"))?,
        None => place.strip_prefix(' ')?,
    };
    // `nodeclaim/a, node/b` is capacity that was there already.
    if name.contains([' ', ',', '/']) {
        return None;
    }
    Some(Target {
        is_claim: place.starts_with(':'),
        name,
        uid: None,
    })
}

/// The node that an event on the status ConfigMap names.
pub fn removed_node(event: &Event) -> Option<&str> {
    Some(
        REMOVED
            .captures(&event.message)
            .filter(|_| event.is(&["ScaleDown", "ScaleDownEmpty"]))?
            .get(1)?
            .as_str(),
    )
}
