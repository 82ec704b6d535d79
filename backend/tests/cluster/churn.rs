//! Makes nodes come and go, and remembers them, so that a test can check the ledger against the
//! truth.

use std::collections::{BTreeSet, VecDeque};

use chrono::DateTime;
use serde_json::{Value, json};

use crate::support::objects::node;
use crate::support::{Client, Rig, until};

/// The nodes that a test has made in a cluster.
pub struct Churn<'a> {
    rig: &'a Rig,
    /// How many nodes have been made, which also numbers their names.
    made: usize,
    /// The Nodes that exist now, oldest first.
    live: VecDeque<Value>,
    /// Every node that nodeledger has had its chance to see.
    seen: BTreeSet<String>,
}

/// Returns the names of Kubernetes Nodes, or of the API's nodes.
fn names<'a>(nodes: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for node in nodes {
        let name = node["metadata"]["name"].as_str().or(node["name"].as_str());
        names.insert(name.unwrap().to_owned());
    }
    names
}

fn unix_seconds(time: &Value) -> Option<i64> {
    let time = DateTime::parse_from_rfc3339(time.as_str()?).unwrap();
    Some(time.timestamp())
}

/// Returns how long an ended node is known to have run.
fn seconds_lived(node: &Value) -> i64 {
    let start = unix_seconds(&node["started_at"]).unwrap();
    let end = unix_seconds(&node["ended_after"]).or(unix_seconds(&node["ended_at"]));
    end.unwrap() - start
}

impl<'a> Churn<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        Self {
            rig,
            made: 0,
            live: VecDeque::new(),
            seen: BTreeSet::new(),
        }
    }

    /// Each step adds a node, and removes the oldest of more than ten.
    pub async fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            self.made += 1;
            let new_node = node(&format!("n{}", self.made), json!({}));
            self.live.push_back(self.rig.create(&new_node).await);

            if self.live.len() > 10 {
                self.rig.delete(&self.live.pop_front().unwrap()).await;
            }
        }
    }

    /// Waits for the live nodes to be right, then checks that none was lost or counted twice.
    /// Returns all nodes.
    pub async fn check(&mut self, server: &Client) -> Vec<Value> {
        let live = names(&self.live);
        until(
            async || names(&server.list("/nodes").await),
            |found| *found == live,
        )
        .await;
        self.seen.extend(live);

        let all = server.list("/nodes?state=all&limit=1000").await;
        let found = names(&all);
        assert_eq!(found.len(), all.len(), "a node is there twice");
        assert!(
            found.is_superset(&self.seen),
            "{:?} are lost",
            self.seen.difference(&found)
        );

        self.seen = found;
        all
    }

    /// Removes every node, and checks that the costs are those of the nodes' own times.
    pub async fn finish(mut self, server: &Client) {
        server.await_status("ok").await;
        self.check(server).await;
        while let Some(node) = self.live.pop_front() {
            self.rig.delete(&node).await;
        }

        let seconds: i64 = self.check(server).await.iter().map(seconds_lived).sum();
        let costs = server.list("/costs?to=now%2B1h").await;
        let hours = costs[0]["node_hours"].as_f64().unwrap();
        assert_eq!((hours * 3_600.0).round() as i64, seconds);
    }
}
