//! Holds the objects of one simulated machine while its script changes them, and records the
//! sightings that watches would make.

use crate::collect::demo::life::Life;
use crate::collect::demo::sighting::{Change, sighting};
use crate::collect::demo::tenants::Tenant;
use crate::collect::demo::{cluster_objects, objects};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::history::event::{Event, Subject};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Content, Sighting};

/// The reasons of the events whose type is `Warning`.
const WARNING_REASONS: [&str; 4] = [
    "SpotInterrupted",
    "InstanceUnhealthy",
    "InsufficientCapacityError",
    "TerminatingOnInterruption",
];

pub struct Recorder<'a> {
    life: &'a Life,
    /// Only Karpenter's machines have a claim.
    pub claim: Option<Snapshot>,
    /// There is no Node until the machine has registered.
    pub node: Option<Snapshot>,
    pub pods: Vec<Pod>,
    sightings: Vec<Sighting>,
}

/// An event, apart from the object that it is about.
pub struct Notice<'a> {
    pub at: Time,
    /// The component that reports the event.
    pub source: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
}

impl<'a> Recorder<'a> {
    /// Begins with the objects that exist when the machine is asked for.
    pub fn new(life: &'a Life) -> Self {
        let has_claim = life.pool.provisioner == Provisioner::Karpenter;
        Self {
            life,
            claim: if has_claim {
                Some(objects::new_claim(life))
            } else {
                None
            },
            node: None,
            pods: objects::pending_pods(life),
            sightings: Vec::new(),
        }
    }

    pub fn into_sightings(self) -> Vec<Sighting> {
        self.sightings
    }

    pub fn claim_uid(&self) -> String {
        self.uid("claim")
    }

    fn node_uid(&self) -> String {
        self.uid("node")
    }

    fn uid(&self, object: &str) -> String {
        format!("{object}-{:x}", self.life.serial)
    }

    /// Records the Node and the claim as they are now, if they exist.
    pub fn record_machine(&mut self, at: Time, change: Change) {
        if let Some(node) = self.node.clone() {
            let content = Content::Node(Box::new(node));
            self.sightings.push(sighting(
                Resource::Nodes,
                self.node_uid(),
                at,
                change,
                content,
            ));
        }
        if let Some(claim) = self.claim.clone() {
            let content = Content::Node(Box::new(claim));
            self.sightings.push(sighting(
                Resource::NodeClaims,
                self.claim_uid(),
                at,
                change,
                content,
            ));
        }
    }

    /// Records the pods as they are now, with their volumes.
    pub fn record_pods(&mut self, at: Time, change: Change) {
        for pod in &self.pods {
            let volumes = cluster_objects::volumes_of(pod, self.life, at, change);
            self.sightings.extend(volumes);

            let uid = self.uid(&pod.name);
            let content = Content::Pod(Box::new(pod.clone()));
            self.sightings
                .push(sighting(Resource::Pods, uid, at, change, content));
        }
    }

    /// Records the coming and the going of a tenant.
    pub fn record_tenant(&mut self, tenant: Tenant) {
        let uid = self.uid(&tenant.pod.name);
        let created_at = tenant.pod.created_at;
        let content = Content::Pod(Box::new(tenant.pod));
        for (at, change) in [
            (created_at, Change::Written),
            (tenant.deleted_at, Change::Deleted),
        ] {
            let seen = sighting(Resource::Pods, uid.clone(), at, change, content.clone());
            self.sightings.push(seen);
        }
    }

    /// Records an event about the claim, or about the Node if the machine has no claim.
    pub fn record_machine_event(&mut self, notice: Notice) {
        let subject = match &self.claim {
            Some(claim) => Subject {
                kind: "NodeClaim".to_owned(),
                namespace: None,
                name: claim.name.clone(),
                uid: Some(self.claim_uid()),
            },
            None => Subject {
                kind: "Node".to_owned(),
                namespace: None,
                name: self.life.node_name(),
                uid: Some(self.node_uid()),
            },
        };
        self.record_event(subject, &notice);
    }

    /// Records the same event about each of the pods.
    pub fn record_pod_events(&mut self, notice: Notice) {
        for pod in self.pods.clone() {
            let subject = Subject {
                kind: "Pod".to_owned(),
                uid: Some(self.uid(&pod.name)),
                namespace: Some(pod.namespace),
                name: pod.name,
            };
            self.record_event(subject, &notice);
        }
    }

    fn record_event(&mut self, subject: Subject, notice: &Notice) {
        let event = Event {
            at: notice.at,
            last_at: notice.at,
            count: 1,
            source: notice.source.to_owned(),
            reason: notice.reason.to_owned(),
            message: notice.message.to_owned(),
            warning: WARNING_REASONS.contains(&notice.reason),
            subject,
        };
        let uid = self.uid(&format!("event{}", self.sightings.len()));
        let content = Content::Event(Box::new(event));
        self.sightings.push(sighting(
            Resource::Events,
            uid,
            notice.at,
            Change::Written,
            content,
        ));
    }
}
