//! Builders with which tests say, in few words, what a cluster reported.
//!
//! A `clock` argument is a time of day, `HH:MM` or `HH:MM:SS`, on the day that [`at`] uses.

use crate::domain::base::time::at;
use crate::domain::history::event::{Event, Subject};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Claim, Condition, Snapshot, Taint};
use crate::domain::observations::observation::{Content, Sighting};

impl Snapshot {
    /// A Node that was created at 10:00. An empty `provider_id` means that it has none.
    pub fn example(name: &str, provider_id: &str, labels: &[(&str, &str)]) -> Self {
        let provider_id = match provider_id {
            "" => None,
            id => Some(id.to_owned()),
        };
        let labels = labels
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect();

        Self {
            name: name.to_owned(),
            created_at: at("10:00"),
            provider_id,
            labels,
            ..Self::default()
        }
    }

    /// The Node of an on-demand m5.large in us-east-1a.
    pub fn machine(name: &str, instance: &str) -> Self {
        let labels = [
            ("node.kubernetes.io/instance-type", "m5.large"),
            ("kubernetes.io/os", "linux"),
            ("karpenter.sh/capacity-type", "on-demand"),
        ];
        Self::example(name, &format!("aws:///us-east-1a/{instance}"), &labels)
    }

    /// A claim of the pool `web` that has no machine.
    pub fn request(name: &str) -> Self {
        Self {
            claim: Some(Claim::default()),
            ..Self::example(name, "", &[("karpenter.sh/nodepool", "web")])
        }
    }

    /// This claim after the cloud has launched `instance` for it.
    pub fn launched(self, instance: &str, clock: &str) -> Self {
        self.filled_from(&Self::machine("", instance))
            .condition("Launched", true, "Launched", clock)
    }

    pub fn created(self, clock: &str) -> Self {
        Self {
            created_at: at(clock),
            ..self
        }
    }

    pub fn deleting(self, clock: &str) -> Self {
        Self {
            deleting_at: Some(at(clock)),
            ..self
        }
    }

    pub fn labelled(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    pub fn tainted(mut self, key: &str) -> Self {
        self.taints.push(Taint {
            key: key.to_owned(),
            effect: "NoSchedule".to_owned(),
            ..Taint::default()
        });
        self
    }

    pub fn condition(mut self, name: &str, holds: bool, reason: &str, clock: &str) -> Self {
        self.conditions.insert(
            name.to_owned(),
            Condition {
                holds: Some(holds),
                reason: Some(reason.to_owned()),
                message: None,
                since: Some(at(clock)),
            },
        );
        self
    }

    /// A sighting of this object. The UID is made of the object's name and creation time.
    pub fn seen(&self, clock: &str) -> Sighting {
        let resource = if self.claim.is_some() {
            Resource::NodeClaims
        } else {
            Resource::Nodes
        };
        let uid = format!("{}@{}", self.name, self.created_at);
        let content = Content::Node(Box::new(self.clone()));
        Sighting::example(resource, &uid, clock, content)
    }

    /// A sighting of this object's deletion.
    pub fn gone(&self, clock: &str) -> Sighting {
        let sighting = self.seen(clock);
        Sighting {
            deleted: true,
            version: sighting.version + 1,
            ..sighting
        }
    }
}

impl Sighting {
    /// A sighting whose version grows with the clock. Versions are even, which leaves room for a
    /// deletion in the same second.
    pub fn example(resource: Resource, uid: &str, clock: &str, content: Content) -> Self {
        Self {
            resource,
            uid: uid.to_owned(),
            version: at(clock).timestamp() as u64 * 2,
            at: at(clock),
            listed: false,
            deleted: false,
            unseen_since: None,
            content,
        }
    }
}

impl Event {
    /// Reads an event from `Kind/name source Reason the message`. Its subject has no UID.
    pub fn example(clock: &str, text: &str) -> Self {
        let mut words = text.splitn(4, ' ').map(str::to_owned);
        let subject = words.next().unwrap_or_default();
        let source = words.next().unwrap_or_default();
        let reason = words.next().unwrap_or_default();
        let message = words.next().unwrap_or_default();
        let (kind, name) = subject.split_once('/').expect("Kind/name");
        let subject = Subject {
            kind: kind.to_owned(),
            namespace: (kind == "Pod").then(|| "shop".to_owned()),
            name: name.to_owned(),
            uid: None,
        };
        Self {
            at: at(clock),
            last_at: at(clock),
            count: 1,
            source,
            reason,
            message,
            warning: false,
            subject,
        }
    }

    /// A sighting of this event at the time of its last occurrence.
    pub fn seen(self) -> Sighting {
        let uid = format!("{} {} {}", self.at, self.subject.name, self.message);
        let clock = self.last_at.format("%T").to_string();
        let content = Content::Event(Box::new(self));
        Sighting::example(Resource::Events, &uid, &clock, content)
    }
}
