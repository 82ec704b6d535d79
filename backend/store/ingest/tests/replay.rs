//! The records do not depend on the order in which the watches report, nor on repeats.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::domain::history::event::Event;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;
use crate::store::example::Ledger;
use crate::store::ingest::tests::support::launch;

/// Three chains of four machines, in which each replaces the one before. It is in order of time.
fn story(rng: &mut StdRng) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for chain in 0..3 {
        for hour in 10..14 {
            sightings.extend(one_life(rng, chain, hour));
        }
    }
    sightings.sort_by_key(|sighting| sighting.at);
    sightings
}

/// A machine that lives for an hour. Its Node's name and provider id are used again two hours on.
fn one_life(rng: &mut StdRng, chain: u32, hour: u32) -> Vec<Sighting> {
    let claim = format!("c{chain}-{hour}");
    let node = format!("n{chain}-{}", hour % 2);
    let start = format!("{hour}:0{chain}");
    let end = format!("{}:0{chain}:52", hour + 1);
    let launch = launch(&claim, &node, &format!("i-{node}"), &start);
    let mut sightings = launch.sightings;

    let why = ["Drifted", "Underutilized", "Novel"][rng.random_range(0..3)];
    let nominated =
        format!("Pod/p{chain} karpenter Nominated Pod should schedule on: nodeclaim/{claim}");
    let launching =
        format!("NodeClaim/{claim} karpenter DisruptionLaunching Launching NodeClaim: Drifted");
    let terminating = format!("Node/{node} karpenter DisruptionTerminating Disrupting Node: {why}");
    let events = [
        Event::example(&start, &nominated),
        Event::example(&start, &launching),
        Event::example(&end, &terminating),
    ];
    for event in events {
        // Some events are lost, and the others are repeated.
        if rng.random_bool(0.8) {
            sightings.push(event.clone().seen());
            sightings.push(Event { count: 3, ..event }.seen());
        }
    }

    let deleting = launch.claim.deleting(&end);
    sightings.push(deleting.seen(&end));
    sightings.push(launch.node.gone(&end));
    sightings.push(deleting.gone(&end));
    sightings
}

/// The sightings of one resource, and how many of them have been reported.
struct Stream<'a> {
    sightings: Vec<&'a Sighting>,
    position: usize,
}

impl Stream<'_> {
    fn is_finished(&self) -> bool {
        self.position == self.sightings.len()
    }
}

/// Each resource keeps its own order, runs ahead of the others in bursts, and sometimes goes back.
fn interleave(rng: &mut StdRng, story: &[Sighting]) -> Vec<Sighting> {
    let mut streams = Vec::new();
    for resource in [Resource::Nodes, Resource::NodeClaims, Resource::Events] {
        let of_resource = story.iter().filter(|seen| seen.resource == resource);
        streams.push(Stream {
            sightings: of_resource.collect(),
            position: 0,
        });
    }

    let mut interleaved = Vec::new();
    while !streams.iter().all(Stream::is_finished) {
        let stream = &mut streams[rng.random_range(0..3)];
        let from = if rng.random_bool(0.2) {
            rng.random_range(0..=stream.position)
        } else {
            stream.position
        };
        let burst = rng.random_range(1..30);
        stream.position = stream.sightings.len().min(stream.position + burst);
        for sighting in &stream.sightings[from..stream.position] {
            interleaved.push(Sighting::clone(sighting));
        }
    }
    interleaved
}

/// Empties the ledger, writes the sightings in batches, and returns the nodes as JSON.
async fn replay(ledger: &Ledger, sightings: &[Sighting], batch_size: usize) -> Vec<Value> {
    ledger
        .run_sql("TRUNCATE objects, nodes, events CASCADE")
        .await;
    for batch in sightings.chunks(batch_size) {
        ledger.see(batch.to_vec()).await;
    }
    let nodes = ledger.nodes().await;
    nodes.iter().map(|node| json!(node)).collect()
}

#[tokio::test]
async fn repeating_and_interleaving_the_streams_in_any_order_gives_the_same_records() {
    let ledger = Ledger::new().await;
    let mut replacements = 0;
    for seed in 0..12 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let story = story(rng);
        let expected = replay(&ledger, &story, story.len()).await;
        assert_eq!(expected.len(), 12);
        replacements += expected
            .iter()
            .filter(|node| node["replaced_by"].is_object())
            .count();

        let interleaved = interleave(rng, &story);
        let replayed = replay(&ledger, &interleaved, rng.random_range(1..25)).await;
        assert_eq!(replayed, expected, "seed {seed}");
    }
    assert!(
        replacements > 10,
        "the stories have too few replacements to test their pairing"
    );
}
