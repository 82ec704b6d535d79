//! Stories that need hours, or exact control of the order, told straight to a real Postgres.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::domain::base::time::{Range, at};
use crate::domain::history::cause::EndKind;
use crate::domain::history::event::Event;
use crate::domain::history::view::Dimension;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::nodes::view::Node;
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::overview::attention::Concern;
use crate::domain::records::trouble::Trouble;
use crate::store;
use crate::store::example::{Ledger, everything};
use crate::store::ingest::{Outcome, write};

fn summary(node: &Node) -> String {
    let end = node
        .end_cause
        .as_ref()
        .map_or("live", |cause| cause.kind.as_str());
    format!("{} {end} {}", node.start_cause.kind, node.cost.unwrap())
}

fn pod(name: &str, owner_kind: &str, node: &str, clock: &str) -> Sighting {
    let pod = Pod {
        name: name.into(),
        owner_kind: Some(owner_kind.into()),
        node_name: Some(node.into()),
        scheduled_at: Some(at(clock)),
        ..Pod::default()
    };
    Sighting::example(Resource::Pods, name, clock, Content::Pod(Box::new(pod)))
}

/// A claim and its Node from request to readiness within a minute of `hour_minute`, and how they are then.
fn launch(
    name: &str,
    node_name: &str,
    instance: &str,
    hour_minute: &str,
) -> (Vec<Sighting>, Snapshot, Snapshot) {
    let clock = |second: u32| format!("{hour_minute}:{second:02}");
    let request = Snapshot::request(name).created(&clock(0));
    let launched = request.clone().launched(instance, &clock(0));
    let node = Snapshot::machine(node_name, instance).created(&clock(30));
    let (claim, ready) = (
        launched
            .clone()
            .condition("Initialized", true, "", &clock(50)),
        node.clone().condition("Ready", true, "", &clock(45)),
    );
    (
        vec![
            request.seen(&clock(0)),
            launched.seen(&clock(3)),
            node.seen(&clock(30)),
            ready.seen(&clock(45)),
            claim.seen(&clock(50)),
        ],
        claim,
        ready,
    )
}

#[tokio::test]
async fn one_name_on_two_machines_is_two_records_each_with_its_own_events() {
    let ledger = Ledger::new().await;
    let first = Snapshot::machine("a", "i-a");
    let second = Snapshot::machine("a", "i-b")
        .created("11:00")
        .labelled("node.kubernetes.io/instance-type", "m5.2xlarge");
    let spot = Event::example(
        "10:58",
        "Node/a aws-node-termination-handler SpotInterruption Spot ITN received.",
    );
    let down = Event::example(
        "11:59",
        "Node/a cluster-autoscaler ScaleDown marked the node as toBeDeleted",
    );
    ledger.see([first.seen("10:00"), down.seen()]).await;
    ledger
        .see([
            first.gone("11:00"),
            second.seen("11:00"),
            second.gone("12:00"),
        ])
        .await;
    ledger.see([spot.seen()]).await;
    assert_eq!(
        ledger.nodes().await.iter().map(summary).collect::<Vec<_>>(),
        [
            "unknown spot-interrupted 0.096",
            "unknown scaled-down 0.384"
        ]
    );
}

#[tokio::test]
async fn a_launch_that_never_registered_is_a_failure_with_a_cost_and_no_time_to_ready() {
    let ledger = Ledger::new().await;
    let claim = Snapshot::request("lost").launched("i-1", "10:00");
    ledger
        .see([claim.seen("10:00"), claim.deleting("10:15").gone("10:15")])
        .await;
    ledger.see(launch("fine", "a", "i-2", "10:30").0).await;
    assert_eq!(
        summary(&ledger.nodes().await[0]),
        "unknown never-registered 0.024"
    );
    let day = Range {
        from: at("00:00"),
        to: at("23:00"),
    };
    let stats = store::history::launch_stats(
        &mut ledger.db.acquire().await.unwrap(),
        &everything(),
        day,
        Some(Dimension::Pool),
    )
    .await
    .unwrap();
    let web = &stats[0];
    assert_eq!(
        json!([web.group, web.launches, web.failure_rate, web.time_to_ready]),
        json!(["web", 2, 0.5, {"p50": 50, "p95": 50}])
    );
    assert_eq!(
        (web.launched_to_registered.p50, web.registered_to_ready.p50),
        (Some(30), Some(20))
    );
}

#[tokio::test]
async fn a_stuck_launch_and_an_orphan_need_attention_and_get_no_invented_end() {
    let ledger = Ledger::new().await;
    let stuck = Snapshot::request("stuck")
        .launched("i-1", "10:00")
        .condition("Registered", true, "", "10:01");
    let (sightings, _, node) = launch("orphan", "a", "i-2", "10:30");
    ledger
        .see(
            sightings
                .into_iter()
                .chain([stuck.seen("10:01"), node.gone("11:00")]),
        )
        .await;
    ledger
        .write(&[Observation::Alive {
            at: at("10:00") + chrono::TimeDelta::hours(36),
        }])
        .await;
    let nodes = ledger.nodes().await;
    assert_eq!(
        nodes
            .iter()
            .map(|node| (node.trouble, node.ended_at))
            .collect::<Vec<_>>(),
        [(Some(Trouble::Stuck), None), (Some(Trouble::Orphan), None)]
    );
    assert_eq!(summary(&nodes[0]), "unknown live 3.456");
    assert!(
        Concern::of_node(&nodes[0])
            .unwrap()
            .detail
            .ends_with("It has cost 3.46 USD so far.")
    );
}

#[tokio::test]
async fn two_claims_for_one_pod_both_link_to_it_and_the_empty_one_was_never_used() {
    let ledger = Ledger::new().await;
    for (claim, node, clock) in [("one", "a", "10:00"), ("two", "b", "10:01")] {
        let nominated = Event::example(
            clock,
            &format!("Pod/cart karpenter Nominated Pod should schedule on: nodeclaim/{claim}"),
        );
        ledger
            .see([
                nominated.seen(),
                pod(&format!("logs-{node}"), "DaemonSet", node, "10:02"),
            ])
            .await;
        ledger
            .see(launch(claim, node, &format!("i-{node}"), clock).0)
            .await;
    }
    ledger.see([pod("cart", "Job", "a", "10:02")]).await;
    let nodes = ledger.nodes().await;
    assert_eq!(
        nodes.iter().map(|node| node.never_used).collect::<Vec<_>>(),
        [Some(false), Some(true)]
    );
    for node in &nodes {
        let events: Vec<_> = node
            .start_cause
            .evidence
            .iter()
            .filter_map(|evidence| evidence.event_id)
            .collect();
        assert_eq!(
            store::history::events::pods_of(
                &mut ledger.db.acquire().await.unwrap(),
                node.id,
                &events
            )
            .await
            .unwrap()[0]
                .name,
            "cart"
        );
    }
    // A pod may have come and gone while nobody watched.
    ledger
        .write(&[
            Observation::Alive { at: at("10:30") },
            Observation::Listed {
                resource: Resource::Pods,
                present: Vec::new(),
                at: at("11:00"),
            },
        ])
        .await;
    assert_eq!(ledger.nodes().await[1].never_used, None);
}

#[tokio::test]
async fn a_thousand_short_lives_are_a_thousand_records() {
    let ledger = Ledger::new().await;
    let clock = |second: i64| {
        (at("10:00") + chrono::TimeDelta::seconds(second))
            .format("%T")
            .to_string()
    };
    let lives = (0..1_000).flat_map(|number| {
        let node = Snapshot::machine(&format!("n{}", number % 100), &format!("i-{number}"))
            .created(&clock(number));
        [
            node.seen(&clock(number)),
            node.gone(&clock(number + 30 + number % 61)),
        ]
    });
    let mut sightings: Vec<_> = lives.collect();
    sightings.sort_by_key(|sighting| sighting.at);
    for batch in sightings.chunks(170) {
        ledger.see(batch.to_vec()).await;
    }
    let nodes = ledger.nodes().await;
    assert_eq!(
        nodes
            .iter()
            .map(|node| node.seconds_lived(&at("23:00")))
            .collect::<Vec<_>>(),
        Vec::from_iter((0..1_000).map(|number| 30 + number % 61))
    );
}

#[tokio::test]
async fn only_events_that_no_receipt_cites_are_forgotten() {
    let ledger = Ledger::new().await;
    let node = Snapshot::machine("a", "i-a");
    let events = [
        "Node/a kubelet NodeReady ready",
        "Node/a cluster-autoscaler ScaleDown marked the node as toBeDeleted",
    ]
    .map(|text| Event::example("10:30", text).seen());
    ledger
        .see(events.into_iter().chain([node.gone("10:31")]))
        .await;
    let conn = &mut ledger.db.acquire().await.unwrap();
    assert_eq!(
        [
            store::history::events::forget_some(conn, at("10:00"))
                .await
                .unwrap(),
            store::history::events::forget_some(conn, at("23:00"))
                .await
                .unwrap()
        ],
        [0, 1]
    );
    ledger
        .see([Event::example("10:32", "Node/a node-controller RemovingNode gone").seen()])
        .await;
    assert_eq!(
        ledger.nodes().await[0].end_cause.as_ref().unwrap().kind,
        EndKind::ScaledDown
    );
}

#[tokio::test]
async fn a_collector_whose_lease_has_passed_on_writes_nothing() {
    let ledger = Ledger::new().await;
    store::runtime::leases::revoke(
        &mut ledger.db.acquire().await.unwrap(),
        ledger.lease.cluster,
    )
    .await
    .unwrap();
    let sighting = Observation::Object(Box::new(Snapshot::machine("a", "i-a").seen("10:00")));
    assert_eq!(
        write(&ledger.db, ledger.lease, &[sighting]).await.unwrap(),
        Outcome::LeaseLost
    );
    assert!(ledger.nodes().await.is_empty());
}

/// Chains of machines in which each replaces the one before. Node names and provider ids are used again.
fn story(rng: &mut StdRng) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for (chain, hour) in (0..3).flat_map(|chain| (10..14).map(move |hour| (chain, hour))) {
        let (name, node_name) = (format!("c{chain}-{hour}"), format!("n{chain}-{}", hour % 2));
        let (start, end) = (
            format!("{hour}:0{chain}"),
            format!("{}:0{chain}:52", hour + 1),
        );
        let (launching, claim, node) = launch(&name, &node_name, &format!("i-{node_name}"), &start);
        sightings.extend(launching);
        let why = ["Drifted", "Underutilized", "Novel"][rng.random_range(0..3)];
        let events = [
            (
                &start,
                format!(
                    "Pod/p{chain} karpenter Nominated Pod should schedule on: nodeclaim/{name}"
                ),
            ),
            (
                &start,
                format!(
                    "NodeClaim/{name} karpenter DisruptionLaunching Launching NodeClaim: Drifted"
                ),
            ),
            (
                &end,
                format!("Node/{node_name} karpenter DisruptionTerminating Disrupting Node: {why}"),
            ),
        ];
        for (clock, text) in events.into_iter().filter(|_| rng.random_bool(0.8)) {
            let event = Event::example(clock, &text);
            sightings.extend([event.clone().seen(), Event { count: 3, ..event }.seen()]);
        }
        sightings.extend([
            claim.clone().deleting(&end).seen(&end),
            node.gone(&end),
            claim.deleting(&end).gone(&end),
        ]);
    }
    sightings.sort_by_key(|sighting| sighting.at);
    sightings
}

#[tokio::test]
async fn repeating_and_interleaving_the_streams_in_any_order_gives_the_same_records() {
    let (ledger, mut replacements) = (Ledger::new().await, 0);
    let replay = async |batches: Vec<Vec<Sighting>>| -> Value {
        sqlx::query("TRUNCATE objects, nodes, events CASCADE")
            .execute(&ledger.db)
            .await
            .unwrap();
        for batch in batches {
            ledger.see(batch).await;
        }
        json!(ledger.nodes().await)
    };
    for seed in 0..12 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let story = story(rng);
        let expected = replay(vec![story.clone()]).await;
        assert_eq!(expected.as_array().unwrap().len(), 12);
        replacements += expected
            .as_array()
            .unwrap()
            .iter()
            .filter(|node| node["replaced_by"].is_object())
            .count();

        // Each stream keeps its own order, runs ahead of the others in bursts, and sometimes starts over.
        let streams = [Resource::Nodes, Resource::NodeClaims, Resource::Events]
            .map(|resource| Vec::from_iter(story.iter().filter(|seen| seen.resource == resource)));
        let (mut positions, mut shuffled) = ([0; 3], Vec::new());
        while (0..3).any(|stream| positions[stream] < streams[stream].len()) {
            let stream = rng.random_range(0..3);
            let from = if rng.random_bool(0.2) {
                rng.random_range(0..=positions[stream])
            } else {
                positions[stream]
            };
            positions[stream] = streams[stream]
                .len()
                .min(positions[stream] + rng.random_range(1..30));
            shuffled.extend(
                streams[stream][from..positions[stream]]
                    .iter()
                    .map(|seen| (*seen).clone()),
            );
        }
        let batches = shuffled
            .chunks(rng.random_range(1..25))
            .map(<[_]>::to_vec)
            .collect();
        assert_eq!(replay(batches).await, expected, "seed {seed}");
    }
    assert!(
        replacements > 10,
        "the stories have too few replacements to test their pairing"
    );
}
