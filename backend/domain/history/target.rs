//! Finds the *target* of an event: the Node or claim that it tells of.
//!
//! That is usually the event's subject. But Karpenter files a nomination under the pod, and
//! cluster-autoscaler a scale-down under its status ConfigMap, so there the message names it.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::history::event::{CLOUD_SOURCE, Event};

/// All events are kept whose source has one of these in its name.
const PROVISIONER_SOURCES: &[&str] = &["karpenter", "cluster-autoscaler", "luna"];

static SCALE_DOWN_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^Scale-down: (?:removing )?(?:empty )?node "?(?<node>[^\s",]+)"#)
        .expect("a valid pattern")
});

/// The Node or claim that an event tells of.
#[derive(Debug, PartialEq, Eq)]
pub struct Target<'a> {
    pub is_claim: bool,
    pub name: &'a str,
    pub uid: Option<&'a str>,
}

impl<'a> Target<'a> {
    fn node(name: &'a str, uid: Option<&'a str>) -> Self {
        Self {
            is_claim: false,
            name,
            uid,
        }
    }

    fn claim(name: &'a str, uid: Option<&'a str>) -> Self {
        Self {
            is_claim: true,
            name,
            uid,
        }
    }
}

impl Event {
    /// Whether the event bears on nodes or their provisioning.
    pub fn is_relevant(&self) -> bool {
        let is_from_provisioner = PROVISIONER_SOURCES
            .iter()
            .any(|name| self.source.contains(name));
        is_from_provisioner || self.target().is_some()
    }

    /// The Node or claim that the event tells of.
    pub fn target(&self) -> Option<Target<'_>> {
        let subject = &self.subject;
        let name = subject.name.as_str();
        // A kubelet gives its node's name in place of the UID.
        let uid = subject.uid.as_deref().filter(|uid| *uid != name);
        // Cluster API's Machines have a namespace, and Karpenter's have none.
        let is_karpenters = subject.namespace.is_none() || self.source.contains("karpenter");

        match subject.kind.as_str() {
            "Node" => Some(Target::node(name, uid)),
            "Instance" if self.source == CLOUD_SOURCE => Some(Target::node(name, uid)),
            "NodeClaim" | "Machine" if is_karpenters => Some(Target::claim(name, uid)),
            _ => nominee(self).or_else(|| removed_node(self)),
        }
    }
}

/// The new capacity that Karpenter nominated a pod for.
pub fn nominee(event: &Event) -> Option<Target<'_>> {
    if event.reason != "Nominated" {
        return None;
    }

    let place = event.message.strip_prefix("Pod should schedule on")?;
    let target = if let Some(claim) = place.strip_prefix(": nodeclaim/") {
        Target::claim(claim, None)
    } else if let Some(claim) = place.strip_prefix(": machine/") {
        Target::claim(claim, None)
    } else {
        // Releases without claims name the Node.
        Target::node(place.strip_prefix(' ')?, None)
    };

    // `nodeclaim/a, node/b` is capacity that was there already.
    if target.name.contains([' ', ',', '/']) {
        return None;
    }
    Some(target)
}

/// The node that cluster-autoscaler says it removes, in an event on its status ConfigMap.
pub fn removed_node(event: &Event) -> Option<Target<'_>> {
    if !event.has_reason(&["ScaleDown", "ScaleDownEmpty"]) {
        return None;
    }
    let found = SCALE_DOWN_MESSAGE.captures(&event.message)?;
    Some(Target::node(found.name("node")?.as_str(), None))
}
