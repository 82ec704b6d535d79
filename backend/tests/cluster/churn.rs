//! Nodes that come and go, with a note of what was done, to hold the ledger against.

use std::collections::{BTreeSet, VecDeque};

use serde_json::{Value, json};

use crate::support::{Client, Rig, objects::node, until};

pub struct Churn<'a> {
    rig: &'a Rig,
    made: usize,
    live: VecDeque<Value>,
    /// Every node that nodeledger has had its chance to see.
    seen: BTreeSet<String>,
}

fn names<'a>(nodes: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    nodes
        .into_iter()
        .map(|node| {
            node["metadata"]["name"]
                .as_str()
                .or(node["name"].as_str())
                .unwrap()
                .to_owned()
        })
        .collect()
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
            self.live.push_back(
                self.rig
                    .create(&node(&format!("n{}", self.made), json!({})))
                    .await,
            );
            if self.live.len() > 10 {
                self.rig.delete(&self.live.pop_front().unwrap()).await;
            }
        }
    }

    /// Waits for the live nodes to be right, then checks that none was lost or counted twice. Returns all nodes.
    pub async fn check(&mut self, server: &Client) -> Vec<Value> {
        let live = names(&self.live);
        until(
            async || names(&server.list("/nodes").await),
            |found| *found == live,
        )
        .await;
        self.seen.extend(live);
        let all = server.list("/nodes?state=all&limit=1000").await;
        assert_eq!(names(&all).len(), all.len(), "a node is there twice");
        assert!(
            names(&all).is_superset(&self.seen),
            "{:?} are lost",
            self.seen.difference(&names(&all))
        );
        self.seen = names(&all);
        all
    }

    /// Removes every node, and checks that the costs are those of the nodes' own times.
    pub async fn finish(mut self, server: &Client) {
        server.await_status("ok").await;
        self.check(server).await;
        while let Some(node) = self.live.pop_front() {
            self.rig.delete(&node).await;
        }
        let time = |value: &Value| {
            value.as_str().map(|text| {
                chrono::DateTime::parse_from_rfc3339(text)
                    .unwrap()
                    .timestamp()
            })
        };
        let lived = |node: &Value| {
            time(&node["ended_after"])
                .or(time(&node["ended_at"]))
                .unwrap()
                - time(&node["started_at"]).unwrap()
        };
        let seconds: i64 = self.check(server).await.iter().map(lived).sum();
        let hours = server.list("/costs?to=now%2B1h").await[0]["node_hours"]
            .as_f64()
            .unwrap();
        assert_eq!((hours * 3_600.0).round() as i64, seconds);
    }
}
