//! Short ways for these tests to say what a cluster reported, and to read what was stored.

use rust_decimal::{Decimal, dec};

use crate::domain::base::time::{Time, at};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, Snapshot};
use crate::domain::nodes::view::Node;
use crate::domain::observations::observation::{Content, Sighting};
use crate::store::example::Ledger;

/// The hourly rate of an m5.large.
pub const HOURLY: Decimal = dec!(0.096);

/// The taint that a cloud's controller puts on a Node whose machine is shut down.
pub const SHUTDOWN: &str = "node.cloudprovider.kubernetes.io/shutdown";

pub fn cost(node: &Node) -> Decimal {
    node.cost.unwrap().decimal()
}

/// The first instant of a year.
pub fn year(number: i32) -> Time {
    format!("{number}-01-01T00:00:00Z").parse().unwrap()
}

/// Sets a condition whose time need not lie on the day of the tests.
pub fn dated(mut snapshot: Snapshot, name: &str, holds: Option<bool>, since: Time) -> Snapshot {
    let condition = Condition {
        holds,
        since: Some(since),
        ..Condition::default()
    };
    snapshot.conditions.insert(name.to_owned(), condition);
    snapshot
}

pub fn ready(node: &Snapshot, clock: &str) -> Snapshot {
    dated(node.clone(), "Ready", Some(true), at(clock))
}

/// The Node once its kubelet has stopped reporting.
pub fn silent(node: &Snapshot, clock: &str) -> Snapshot {
    dated(node.clone(), "Ready", None, at(clock))
}

/// The same sighting, made by a list and not by a watch.
pub fn listed(sighting: Sighting) -> Sighting {
    Sighting {
        listed: true,
        ..sighting
    }
}

/// A pod that was made and bound to the node `a` at 10:00.
pub fn running(name: &str) -> Pod {
    Pod {
        name: name.into(),
        node_name: Some("a".to_owned()),
        created_at: at("10:00"),
        scheduled_at: Some(at("10:00")),
        ..Pod::default()
    }
}

pub fn pod_seen(pod: &Pod, clock: &str) -> Sighting {
    let content = Content::Pod(Box::new(pod.clone()));
    Sighting::example(Resource::Pods, &pod.name, clock, content)
}

pub fn pod_gone(pod: &Pod, clock: &str) -> Sighting {
    Sighting {
        deleted: true,
        ..pod_seen(pod, clock)
    }
}

/// A claim and its Node, from the request to readiness within one minute.
pub struct Launch {
    pub sightings: Vec<Sighting>,
    /// The claim as it is at the end.
    pub claim: Snapshot,
    /// The Node as it is at the end.
    pub node: Snapshot,
}

pub fn launch(claim_name: &str, node_name: &str, instance: &str, minute: &str) -> Launch {
    let second = |second: u32| format!("{minute}:{second:02}");

    let request = Snapshot::request(claim_name).created(&second(0));
    let launched = request.clone().launched(instance, &second(0));
    let registered = Snapshot::machine(node_name, instance).created(&second(30));
    let node = registered.clone().condition("Ready", true, "", &second(45));
    let claim = launched
        .clone()
        .condition("Initialized", true, "", &second(50));

    Launch {
        sightings: vec![
            request.seen(&second(0)),
            launched.seen(&second(3)),
            registered.seen(&second(30)),
            node.seen(&second(45)),
            claim.seen(&second(50)),
        ],
        claim,
        node,
    }
}

impl Ledger {
    /// The nodes, oldest first, once the cluster has been watched up to a time.
    pub(super) async fn nodes_at(&self, clock: &str) -> Vec<Node> {
        self.watch_until(at(clock)).await;
        self.nodes().await
    }

    pub(super) async fn only_node_at(&self, clock: &str) -> Node {
        let [node] = self.nodes_at(clock).await.try_into().unwrap();
        node
    }

    /// Each run of a pod on a known Node, as `name start-end`.
    pub(super) async fn pod_runs(&self) -> Vec<String> {
        let runs = sqlx::query_scalar(
            "SELECT format(
                 '%s %s-%s', name, to_char(scheduled_at, 'HH24:MI'), to_char(ended_at, 'HH24:MI')
             )
             FROM pods WHERE object_id IS NOT NULL ORDER BY name, scheduled_at",
        );
        runs.fetch_all(&mut *self.conn().await).await.unwrap()
    }
}
