//! What a collector would see of one simulated machine: its claim, its Node, its pods and their events.

use chrono::TimeDelta;

use crate::collect::demo::life::Life;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::event::{Event, Subject};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, Snapshot};
use crate::domain::observations::observation::{Content, Sighting};

const KARPENTER: &str = "karpenter";
const AUTOSCALER: &str = "cluster-autoscaler";

pub fn of(life: &Life) -> Vec<Sighting> {
    let has_claim = life.pool.provisioner == Provisioner::Karpenter;
    let mut script = Script {
        life,
        sightings: Vec::new(),
        claim: has_claim.then(|| life.claim()),
        node: None,
        pods: life.pods(),
    };
    script.ask();
    script.launch();
    script.give_reason();
    script.remove();
    script.sightings
}

pub fn sighting(
    resource: Resource,
    uid: String,
    at: Time,
    deleted: bool,
    content: Content,
) -> Sighting {
    let version = at.timestamp().unsigned_abs();
    Sighting {
        resource,
        uid,
        version,
        at,
        listed: false,
        deleted,
        unseen_since: None,
        content,
    }
}

struct Script<'a> {
    life: &'a Life,
    sightings: Vec<Sighting>,
    claim: Option<Snapshot>,
    node: Option<Snapshot>,
    pods: Vec<Pod>,
}

fn seconds(count: i64) -> TimeDelta {
    TimeDelta::seconds(count)
}

fn set(object: &mut Option<Snapshot>, condition: &str, holds: bool, reason: &str, since: Time) {
    let state = Condition {
        holds: Some(holds),
        reason: Some(reason.to_owned()),
        message: None,
        since: Some(since),
    };
    object.iter_mut().for_each(|object| {
        drop(
            object
                .conditions
                .insert(condition.to_owned(), state.clone()),
        )
    });
}

impl Script<'_> {
    fn uid(&self, part: &str) -> String {
        format!("{part}-{:x}", self.life.serial)
    }

    fn show(&mut self, at: Time, deleted: bool) {
        for (resource, part, object) in [
            (Resource::Nodes, "node", self.node.clone()),
            (Resource::NodeClaims, "claim", self.claim.clone()),
        ] {
            self.sightings.extend(object.map(|object| {
                sighting(
                    resource,
                    self.uid(part),
                    at,
                    deleted,
                    Content::Node(Box::new(object)),
                )
            }));
        }
    }

    fn show_pods(&mut self, at: Time, deleted: bool) {
        for pod in self.pods.clone() {
            self.sightings.push(sighting(
                Resource::Pods,
                self.uid(&pod.name),
                at,
                deleted,
                Content::Pod(Box::new(pod)),
            ));
        }
    }

    fn tell(&mut self, subject: Subject, at: Time, source: &str, reason: &str, message: &str) {
        let warning = [
            "SpotInterrupted",
            "InstanceUnhealthy",
            "InsufficientCapacityError",
            "TerminatingOnInterruption",
        ]
        .contains(&reason);
        let event = Event {
            at,
            last_at: at,
            count: 1,
            source: source.into(),
            reason: reason.into(),
            message: message.into(),
            warning,
            subject,
        };
        let uid = self.uid(&format!("event{}", self.sightings.len()));
        self.sightings.push(sighting(
            Resource::Events,
            uid,
            at,
            false,
            Content::Event(Box::new(event)),
        ));
    }

    /// An event on its claim if it has one, else on its Node.
    fn say(&mut self, at: Time, source: &str, reason: &str, message: &str) {
        let (kind, part, name) = match &self.claim {
            Some(claim) => ("NodeClaim", "claim", claim.name.clone()),
            None => ("Node", "node", self.life.node_name()),
        };
        self.tell(
            Subject {
                kind: kind.into(),
                namespace: None,
                name,
                uid: Some(self.uid(part)),
            },
            at,
            source,
            reason,
            message,
        );
    }

    fn say_of_pods(&mut self, at: Time, source: &str, reason: &str, message: &str) {
        for pod in self.pods.clone() {
            let uid = Some(self.uid(&pod.name));
            self.tell(
                Subject {
                    kind: "Pod".into(),
                    namespace: Some(pod.namespace),
                    name: pod.name,
                    uid,
                },
                at,
                source,
                reason,
                message,
            );
        }
    }

    fn ask(&mut self) {
        let (life, at) = (self.life, self.life.requested_at);
        self.show(at, false);
        match life.arrival {
            StartKind::PendingPods => self.say_of_pods(
                at,
                KARPENTER,
                "Nominated",
                &format!("Pod should schedule on: nodeclaim/{}", life.claim().name),
            ),
            StartKind::Replacement => {
                let why = life.replaces.map_or("", EndKind::label);
                self.say(
                    at,
                    KARPENTER,
                    "DisruptionLaunching",
                    &format!("Launching NodeClaim: {why}"),
                );
            }
            StartKind::ScaleUp => {
                let message = format!(
                    "pod triggered scale-up: [{{{} {size}->{} (max: 40)}}]",
                    life.group(),
                    life.pool.share + 1,
                    size = life.pool.share
                );
                self.say_of_pods(at, AUTOSCALER, "TriggeredScaleUp", &message);
            }
            StartKind::Rollout => self.say(
                life.node().created_at,
                "upgrader",
                "Upgrade",
                &format!("Successfully reimaged node: {}", life.node_name()),
            ),
            StartKind::Static | StartKind::PreExisting | StartKind::Unknown => {}
        }
    }

    fn launch(&mut self) {
        let (life, mut node) = (self.life, self.life.node());
        if [EndKind::NoCapacity, EndKind::LaunchFailed].contains(&life.ending) {
            return;
        }
        let launched_at = life.requested_at + seconds(2 + (life.serial % 4) as i64);
        self.claim = self.claim.take().map(|claim| life.launched(claim));
        set(&mut self.claim, "Launched", true, "Launched", launched_at);
        self.show(launched_at, false);
        if life.ending == EndKind::NeverRegistered {
            return;
        }
        let registered_at = node.created_at;
        node.owner_uid = self.claim.as_ref().map(|_| self.uid("claim"));
        self.node = Some(node);
        set(
            &mut self.claim,
            "Registered",
            true,
            "Registered",
            registered_at,
        );
        self.show(registered_at, false);
        let Some(ready_at) = life.boot.map(|boot| life.requested_at + boot) else {
            return;
        };
        set(
            &mut self.claim,
            "Initialized",
            true,
            "Initialized",
            ready_at,
        );
        set(&mut self.node, "Ready", true, "KubeletReady", ready_at);
        self.show(ready_at, false);
        for pod in &mut self.pods {
            (pod.node_name, pod.scheduled_at) =
                (Some(life.node_name()), Some(ready_at + seconds(1)));
        }
        self.show_pods(ready_at + seconds(1), false);
    }

    fn give_reason(&mut self) {
        let (life, at) = (self.life, self.life.deleted_at);
        let name = self
            .claim
            .as_ref()
            .map_or_else(|| life.node_name(), |claim| claim.name.clone());
        match (life.ending, self.claim.is_some()) {
            (EndKind::Empty | EndKind::Underutilized | EndKind::Drifted, _) => {
                if life.ending == EndKind::Drifted {
                    let reason = ["AMIDrift", "AMIDrift", "NodeClassDrift", "NodePoolDrifted"]
                        [(life.serial % 4) as usize];
                    set(
                        &mut self.claim,
                        "Drifted",
                        true,
                        reason,
                        at - TimeDelta::minutes(12),
                    );
                }
                set(
                    &mut self.claim,
                    "DisruptionReason",
                    true,
                    life.ending.label(),
                    life.disrupted_at,
                );
                self.say(
                    at,
                    KARPENTER,
                    "DisruptionTerminating",
                    &format!("Disrupting NodeClaim: {}", life.ending.label()),
                );
            }
            (EndKind::SpotInterrupted | EndKind::Maintenance, true) => {
                let (reason, message) = match life.ending {
                    EndKind::Maintenance => (
                        "InstanceUnhealthy",
                        "An unhealthy warning was triggered for the instance",
                    ),
                    _ => ("SpotInterrupted", "Spot interruption warning was triggered"),
                };
                self.say(at - seconds(1), KARPENTER, reason, message);
                self.say(
                    at,
                    KARPENTER,
                    "TerminatingOnInterruption",
                    "Interruption triggered termination for the NodeClaim",
                );
            }
            (EndKind::SpotInterrupted, false) => self.say(
                at,
                "kubelet",
                "Shutdown",
                "Shutdown manager detected shutdown event",
            ),
            (EndKind::Maintenance, false) => {
                self.say(
                    at,
                    "aws-node-termination-handler",
                    "SQSTermination",
                    "AWS Health scheduled change event received.",
                );
            }
            (EndKind::NoCapacity, _) => {
                let shortage = format!(
                    "We currently do not have sufficient {} capacity in the Availability Zone you requested ({}).",
                    life.machine.name,
                    life.zone_name()
                );
                self.say(
                    at,
                    KARPENTER,
                    "InsufficientCapacityError",
                    &format!("NodeClaim {name} event: creating instance, InsufficientInstanceCapacity: {shortage}"),
                );
            }
            (EndKind::LaunchFailed, _) => set(
                &mut self.claim,
                "Launched",
                false,
                "VCPULimitExceeded",
                life.requested_at + seconds(2),
            ),
            (EndKind::Unhealthy, _) => {
                set(
                    &mut self.node,
                    "Ready",
                    false,
                    "KubeletNotReady",
                    at - TimeDelta::minutes(30),
                );
                self.show(at - TimeDelta::minutes(30), false);
            }
            (EndKind::ScaledDown, _) => self.say(
                at,
                AUTOSCALER,
                "ScaleDown",
                "marked the node as toBeDeleted/unschedulable",
            ),
            (EndKind::Rollout, _) => self.say(
                at,
                "upgrader",
                "Upgrade",
                &format!("Deleting node {name} from API server"),
            ),
            // These leave no word.
            (
                EndKind::Expired
                | EndKind::NeverRegistered
                | EndKind::PoolDeleted
                | EndKind::Unknown,
                _,
            ) => {}
        }
    }

    fn remove(&mut self) {
        let (life, at) = (self.life, self.life.deleted_at);
        if life.boot.is_some() {
            self.show_pods(
                if life.ending == EndKind::Empty {
                    at - TimeDelta::minutes(5)
                } else {
                    at + seconds(5)
                },
                true,
            );
        }
        if self.claim.is_some() {
            self.claim
                .iter_mut()
                .chain(&mut self.node)
                .for_each(|object| object.deleting_at = Some(at));
            self.show(at, false);
        }
        self.show(at + life.drain, true);
    }
}
