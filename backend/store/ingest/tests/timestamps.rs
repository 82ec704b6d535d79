//! A machine is paid for once, and only while it runs, whatever its cluster's times say.

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rust_decimal::{Decimal, dec};
use sqlx::AssertSqlSafe;

use crate::domain::base::certainty::Certainty;
use crate::domain::base::time::{Time, at};
use crate::domain::clusters::cluster::Source;
use crate::domain::history::event::Event;
use crate::domain::kubernetes::bounds::SKEW;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, Machine, Snapshot};
use crate::domain::nodes::view::Node;
use crate::domain::observations::observation::{Content, Observation, Progress, Sighting};
use crate::domain::overview::attention::Concern;
use crate::domain::records::downtime::Stop;
use crate::domain::records::trouble::Trouble;
use crate::store;
use crate::store::clusters::Access;
use crate::store::example::Ledger;
use crate::store::ingest::outdated::derive_some;
use crate::store::ingest::sharing::settle_some;
use crate::store::ingest::{Outcome, future, write};
use crate::store::runtime::leases::{Holder, Identity, Lease};

/// Of an m5.large.
const HOURLY: Decimal = dec!(0.096);
const SHUTDOWN: &str = "node.cloudprovider.kubernetes.io/shutdown";

fn cost(node: &Node) -> Decimal {
    node.cost.unwrap().decimal()
}

fn year(number: i32) -> Time {
    format!("{number}-01-01T00:00:00Z").parse().unwrap()
}

fn dated(mut snapshot: Snapshot, condition: &str, holds: Option<bool>, since: Time) -> Snapshot {
    snapshot.conditions.insert(
        condition.to_owned(),
        Condition {
            holds,
            since: Some(since),
            ..Condition::default()
        },
    );
    snapshot
}

fn ready(node: &Snapshot, clock: &str) -> Snapshot {
    dated(node.clone(), "Ready", Some(true), at(clock))
}

fn silent(node: &Snapshot, clock: &str) -> Snapshot {
    dated(node.clone(), "Ready", None, at(clock))
}

fn listed(sighting: Sighting) -> Sighting {
    Sighting {
        listed: true,
        ..sighting
    }
}

/// Made and bound to the node `a` at 10:00.
fn running(name: &str) -> Pod {
    let node_name = Some("a".to_owned());
    Pod {
        name: name.into(),
        node_name,
        created_at: at("10:00"),
        scheduled_at: Some(at("10:00")),
        ..Pod::default()
    }
}

fn pod_seen(pod: &Pod, clock: &str) -> Sighting {
    Sighting::example(
        Resource::Pods,
        &pod.name,
        clock,
        Content::Pod(Box::new(pod.clone())),
    )
}

fn pod_gone(pod: &Pod, clock: &str) -> Sighting {
    Sighting {
        deleted: true,
        ..pod_seen(pod, clock)
    }
}

/// One start of the instance `i-1`, which is the Node `a`.
fn instance(start: &str, clock: &str, stop: Option<Condition>) -> Sighting {
    let mut snapshot = Snapshot {
        machine: Some(Machine::default()),
        ..Snapshot::machine("a", "i-1").created(start)
    };
    let deleted = stop.is_some();
    snapshot
        .conditions
        .extend(stop.map(|stop| (Machine::STOPPED.to_owned(), stop)));
    let sighting = Sighting::example(
        Resource::Instances,
        start,
        clock,
        Content::Node(Box::new(snapshot)),
    );
    Sighting {
        deleted,
        ..listed(sighting)
    }
}

fn stopped(since: Option<&str>) -> Option<Condition> {
    Some(Condition {
        holds: Some(true),
        since: since.map(at),
        ..Condition::default()
    })
}

impl Ledger {
    async fn nodes_at(&self, clock: &str) -> Vec<Node> {
        self.write(&[Observation::Alive { at: at(clock) }]).await;
        self.nodes().await
    }

    async fn only_node_at(&self, clock: &str) -> Node {
        let [node] = self.nodes_at(clock).await.try_into().unwrap();
        node
    }

    /// Each run as `name start-end`.
    async fn pod_runs(&self) -> Vec<String> {
        let runs = "SELECT format('%s %s-%s', name, to_char(scheduled_at, 'HH24:MI'), to_char(ended_at, 'HH24:MI'))
                    FROM pods WHERE object_id IS NOT NULL ORDER BY name, scheduled_at";
        sqlx::query_scalar(runs).fetch_all(&self.db).await.unwrap()
    }

    async fn run_sql(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql.to_owned()))
            .execute(&self.db)
            .await
            .unwrap();
    }

    /// Another cluster that has been watched since 09:00.
    async fn add_cluster(&self, name: &str) -> Lease {
        let access = Access {
            source: Source::Demo,
            context: None,
            kubeconfig: None,
        };
        let cluster =
            store::clusters::insert(&mut self.db.acquire().await.unwrap(), name, &access, None)
                .await
                .unwrap();
        let mut holder = Holder::new(&self.db, Identity::new(0, true)).await.unwrap();
        let lease = holder.take(&[cluster], 1).await.unwrap()[0];
        let resource = Resource::Nodes;
        self.write_to(
            lease,
            Observation::Connected {
                version: None,
                resources: vec![resource],
                at: at("09:00"),
            },
        )
        .await;
        self.write_to(
            lease,
            Observation::Listed {
                resource,
                present: Vec::new(),
                at: at("09:00"),
            },
        )
        .await;
        lease
    }

    async fn write_to(&self, lease: Lease, observation: Observation) {
        assert_eq!(
            write(&self.db, lease, &[observation]).await.unwrap(),
            Outcome::Written
        );
    }

    async fn settle_machines(&self) {
        while settle_some(&self.db).await.unwrap() {}
    }
}

#[tokio::test]
async fn impossible_times_of_nodes_are_replaced_once_and_the_record_says_so() {
    let ledger = Ledger::new().await;
    let claim = dated(
        Snapshot::request("claim").launched("i-1", "10:00"),
        "Launched",
        Some(true),
        year(1970),
    );
    let late = dated(
        Snapshot::machine("late", "i-2").created("10:10"),
        "Ready",
        Some(true),
        year(2099),
    );
    let ahead = Snapshot::machine("ahead", "i-3").created("11:30");
    ledger
        .see([claim.seen("10:00"), late.seen("10:10"), ahead.seen("10:30")])
        .await;
    ledger
        .see([
            late.labelled("team", "red").seen("10:40"),
            ahead.gone("11:00"),
        ])
        .await;

    let [claim, late, ahead] = ledger.nodes_at("11:00").await.try_into().unwrap();
    assert_eq!(cost(&claim), HOURLY);
    let correction = &claim.corrected_times.0[0];
    assert_eq!(
        (
            correction.field.as_str(),
            correction.stated,
            correction.taken
        ),
        ("Launched", year(1970), at("10:00"))
    );
    assert_eq!(
        (late.ready_at, late.seconds_to_ready),
        (Some(at("10:10")), None)
    );
    assert_eq!(late.corrected_times.0[0].taken, at("10:10"));
    assert_eq!(
        (ahead.started_at, ahead.ended_at),
        (at("10:30"), Some(at("11:00")))
    );
    assert_eq!(cost(&ahead), HOURLY / dec!(2));
}

#[tokio::test]
async fn a_pod_pays_from_no_earlier_than_its_creation_until_it_was_seen_to_end() {
    let ledger = Ledger::new().await;
    let early = Pod {
        scheduled_at: Some(year(1970)),
        ..running("early")
    };
    let tomorrow = Pod {
        scheduled_at: Some(at("10:00") + TimeDelta::days(1)),
        ..running("tomorrow")
    };
    let pods = [
        early,
        tomorrow,
        running("ends-ahead"),
        running("rejected"),
        running("sound"),
    ];
    ledger
        .see([Snapshot::machine("a", "i-1").seen("10:00")])
        .await;
    ledger
        .see(pods.iter().map(|pod| pod_seen(pod, "10:05")))
        .await;

    let finished = |name, time| Pod {
        finished_at: Some(time),
        ..running(name)
    };
    let ends_ahead = finished("ends-ahead", at("11:00") + TimeDelta::days(30));
    // The status of a pod that its kubelet rejects has no times, so its creation stands in.
    let ends = [
        ends_ahead.clone(),
        finished("rejected", at("10:00")),
        finished("sound", at("10:59:50")),
    ];
    ledger
        .see(ends.iter().map(|pod| pod_seen(pod, "11:00")))
        .await;
    ledger.see([pod_gone(&ends_ahead, "12:00")]).await;
    assert_eq!(
        ledger.pod_runs().await,
        [
            "early 10:00-",
            "ends-ahead 10:00-11:00",
            "rejected 10:00-11:00",
            "sound 10:00-10:59",
            "tomorrow 10:05-"
        ]
    );
    let uncorrected =
        sqlx::query_scalar::<_, String>("SELECT name FROM pods WHERE NOT times_corrected");
    assert_eq!(uncorrected.fetch_all(&ledger.db).await.unwrap(), ["sound"]);
}

#[tokio::test]
async fn an_event_of_the_future_keeps_the_time_of_its_first_sighting() {
    let ledger = Ledger::new().await;
    let event = Event {
        at: year(2099),
        last_at: year(2099),
        ..Event::example("10:00", "Node/a kubelet Rebooted now")
    };
    for clock in ["10:00", "11:00"] {
        ledger
            .see([Sighting::example(
                Resource::Events,
                "e",
                clock,
                Content::Event(Box::new(event.clone())),
            )])
            .await;
    }
    let stored =
        sqlx::query_as::<_, (Time, Time, Time)>("SELECT at, last_at, stated_at FROM events");
    assert_eq!(
        stored.fetch_one(&ledger.db).await.unwrap(),
        (at("10:00"), at("10:00"), year(2099))
    );
}

#[tokio::test]
async fn the_upgrade_corrects_times_that_were_stored_as_stated() {
    let ledger = Ledger::new().await;
    let event = Event::example("10:30", "Node/a kubelet Rebooted now").seen();
    let claim = Snapshot::request("claim")
        .launched("i-1", "10:00")
        .seen("10:00");
    ledger
        .see([claim, Snapshot::machine("a", "i-1").seen("10:00"), event])
        .await;
    ledger
        .see(["early", "ends-ahead"].map(|name| pod_seen(&running(name), "10:00")))
        .await;
    ledger
        .write(&[Observation::Alive { at: at("11:00") }])
        .await;
    let as_stored_before = r#"
        UPDATE objects SET body = jsonb_set(body, '{latest,conditions,Launched,since}', '"1970-01-01T00:00:00Z"')
        WHERE resource = 'nodeclaims';
        UPDATE pods SET scheduled_at = '1970-01-01Z', object_id = NULL WHERE name = 'early';
        UPDATE pods SET ended_at = '2099-01-01Z' WHERE name = 'ends-ahead';
        UPDATE events SET at = '2099-01-01Z', last_at = '2099-01-01Z', object_id = NULL;
        UPDATE leases SET renewed_at = '2026-03-01 11:00Z';
        UPDATE nodes SET derived_version = NULL"#;
    ledger.run_sql(as_stored_before).await;

    let migration = include_str!("../../../../migrations/0020_clocks.sql");
    ledger
        .run_sql(&migration[migration.find("CREATE TEMPORARY TABLE").unwrap()..])
        .await;
    derive_some(&ledger.db, ledger.lease.cluster).await.unwrap();

    let node = ledger.only_node_at("11:00").await;
    assert_eq!(
        (cost(&node), node.corrected_times.0[0].stated),
        (HOURLY, year(1970))
    );
    assert_eq!(
        ledger.pod_runs().await,
        ["early 10:00-", "ends-ahead 10:00-11:00"]
    );
    let event =
        sqlx::query_scalar::<_, Event>("SELECT body FROM events WHERE object_id IS NOT NULL");
    assert_eq!(
        event.fetch_one(&ledger.db).await.unwrap().last_at,
        at("11:00")
    );
}

/// True, a little off, hours off, or of any year that a cluster can state.
fn any_time(rng: &mut StdRng, truth: Time) -> Time {
    match rng.random_range(0..5) {
        0 => truth,
        1 => truth + TimeDelta::seconds(rng.random_range(-120..120)),
        2 => truth + TimeDelta::seconds(rng.random_range(-200_000..200_000)),
        3 => year(rng.random_range(1970..2014)),
        _ => year(rng.random_range(2027..9000)),
    }
}

/// An object that claims to be older than it is cannot be told from one that was found late.
fn any_creation(rng: &mut StdRng, truth: Time) -> Time {
    Some(any_time(rng, truth))
        .filter(|time| *time >= truth - SKEW || *time < year(2014))
        .unwrap_or(truth)
}

/// A look `at` a time at the claim, Node and pod of one machine, each with any timestamps.
fn any_look(
    rng: &mut StdRng,
    objects: &[Content; 3],
    name: &str,
    at: Time,
    deleted: bool,
) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for (resource, mut content) in [Resource::NodeClaims, Resource::Nodes, Resource::Pods]
        .into_iter()
        .zip(objects.clone())
    {
        match &mut content {
            Content::Node(snapshot) => {
                for condition in ["Launched", "Registered", "Initialized", "Ready"] {
                    let holds = [Some(true), Some(true), Some(false), None][rng.random_range(0..4)];
                    **snapshot = dated((**snapshot).clone(), condition, holds, any_time(rng, at));
                }
                snapshot.deleting_at = rng.random_bool(0.2).then(|| any_time(rng, at));
                if rng.random_bool(0.2) {
                    **snapshot = (**snapshot).clone().tainted(SHUTDOWN);
                }
            }
            Content::Pod(pod) => {
                pod.scheduled_at = Some(any_time(rng, at));
                pod.finished_at = rng.random_bool(0.3).then(|| any_time(rng, at));
            }
            _ => unreachable!(),
        }
        let example = Sighting::example(resource, &format!("{resource}/{name}"), "10:00", content);
        sightings.push(Sighting {
            at,
            version: at.timestamp() as u64,
            deleted,
            ..example
        });
    }
    sightings
}

#[tokio::test]
async fn with_any_timestamps_nothing_costs_outside_the_time_in_which_it_could_have_existed() {
    let ledger = Ledger::new().await;
    let mut lives = Vec::new();
    for seed in 0..10 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut sightings = Vec::new();
        for number in 0..20 {
            let name = format!("n-{seed}-{number}");
            let born_at = at("10:00") + TimeDelta::seconds(rng.random_range(0..10_000));
            let gone_at = born_at + TimeDelta::seconds(rng.random_range(2..20_000));
            let instance = format!("i-{name}");
            let claim = Snapshot::request(&name).launched(&instance, "10:00");
            let node = Snapshot {
                owner_uid: Some(format!("nodeclaims/{name}")),
                ..Snapshot::machine(&name, &instance)
            };
            let pod = Pod {
                node_name: Some(name.clone()),
                ..running(&name)
            };
            let objects = [
                Content::Node(Box::new(Snapshot {
                    created_at: any_creation(rng, born_at),
                    ..claim
                })),
                Content::Node(Box::new(Snapshot {
                    created_at: any_creation(rng, born_at),
                    ..node
                })),
                Content::Pod(Box::new(Pod {
                    created_at: any_creation(rng, born_at),
                    ..pod
                })),
            ];
            let midlife = born_at + TimeDelta::seconds((gone_at - born_at).num_seconds() / 2);
            for time in [born_at, midlife, gone_at] {
                sightings.extend(any_look(rng, &objects, &name, time, time == gone_at));
            }
            lives.push((name, born_at, gone_at));
        }
        sightings.sort_by_key(|sighting| sighting.at);
        for batch in sightings.chunks(rng.random_range(20..90)) {
            ledger.see(batch.to_vec()).await;
        }
    }
    ledger
        .write(&[Observation::Alive { at: at("23:00") }])
        .await;

    let mut billed = TimeDelta::zero();
    let mut lived = TimeDelta::zero();
    for (name, born_at, gone_at) in lives {
        let spans = sqlx::query_as::<_, (String, Time, Option<Time>)>(
            "SELECT kind, starts_at, ends_at FROM cost_lines JOIN nodes n ON n.id = node_id WHERE name = $1 AND kind <> 'minimum'
             UNION ALL SELECT 'pod', scheduled_at, ended_at FROM pods WHERE name = $1",
        );
        let spans = spans.bind(&name).fetch_all(&ledger.db).await.unwrap();
        assert!(spans.iter().any(|(kind, ..)| kind == "pod"), "{name}");
        for (kind, from, to) in spans {
            let to = to.unwrap_or_else(|| panic!("the {kind} of {name} has no end"));
            assert!(
                born_at - SKEW * 2 <= from && from <= to,
                "the {kind} of {name} starts at {from}"
            );
            assert!(
                from == to || to <= gone_at,
                "the {kind} of {name} ends at {to}"
            );
            billed += if kind == "compute" {
                to - from
            } else {
                TimeDelta::zero()
            };
        }
        lived += gone_at - born_at;
    }
    assert!(billed > lived / 2, "billing nothing must not pass");
}

#[tokio::test]
async fn a_droplet_that_is_powered_off_is_not_stopped() {
    let ledger = Ledger::new().await;
    let node = Snapshot::example("a", "digitalocean://1", &[]);
    ledger
        .see([
            ready(&node, "10:00").seen("10:00"),
            silent(&node, "11:00").tainted(SHUTDOWN).seen("11:00"),
        ])
        .await;
    assert_ne!(
        ledger.only_node_at("11:30").await.trouble,
        Some(Trouble::Stopped)
    );
}

#[tokio::test]
async fn the_shutdown_taint_on_a_node_that_is_not_ready_is_a_stop() {
    let ledger = Ledger::new().await;
    let node = Snapshot::machine("a", "i-1");
    ledger
        .see([
            ready(&node, "10:00").seen("10:00"),
            ready(&node, "10:00").tainted(SHUTDOWN).seen("10:30"),
        ])
        .await;
    assert_eq!(ledger.only_node_at("10:30").await.trouble, None);

    ledger
        .see([silent(&node, "11:00").tainted(SHUTDOWN).seen("11:00")])
        .await;
    let stopped = ledger.only_node_at("14:00").await;
    assert_eq!((cost(&stopped), stopped.unpriced_seconds), (HOURLY, 0));
    assert_eq!(
        (stopped.trouble, stopped.ended_at),
        (Some(Trouble::Stopped), None)
    );
    assert!(stopped.price_per_hour.unwrap().decimal().is_zero());
    assert!(Concern::of_node(&stopped).is_none());

    ledger.see([ready(&node, "15:00").seen("15:00")]).await;
    let started = ledger.only_node_at("16:00").await;
    assert_eq!((cost(&started), started.trouble), (HOURLY * dec!(2), None));
    assert_eq!(
        started.stops.0,
        [Stop {
            from: at("11:00"),
            to: Some(at("15:00")),
            certainty: Certainty::Inferred
        }]
    );
}

#[tokio::test]
async fn a_node_that_is_found_stopped_paid_until_its_kubelet_fell_silent() {
    let ledger = Ledger::new().await;
    ledger
        .see([listed(
            silent(&Snapshot::machine("a", "i-1"), "11:00")
                .tainted(SHUTDOWN)
                .seen("14:00"),
        )])
        .await;
    assert_eq!(cost(&ledger.only_node_at("15:00").await), HOURLY);
}

#[tokio::test]
async fn an_accounts_power_state_counts_over_the_taint_and_no_stop_between_two_starts_is_billed() {
    let ledger = Ledger::new().await;
    let node = Snapshot::machine("a", "i-1");
    ledger
        .see([
            ready(&node, "10:00").seen("10:00"),
            instance("10:00", "10:05", None),
        ])
        .await;
    ledger
        .see([silent(&node, "11:00").tainted(SHUTDOWN).seen("11:00")])
        .await;
    assert_eq!(
        cost(&ledger.only_node_at("13:00").await),
        HOURLY * dec!(3),
        "powered off, and still allocated"
    );

    ledger
        .see([instance("10:00", "13:05", stopped(Some("13:00")))])
        .await;
    let parked = ledger.only_node_at("15:00").await;
    assert_eq!(
        (cost(&parked), parked.trouble),
        (HOURLY * dec!(3), Some(Trouble::Stopped))
    );

    ledger
        .see([
            ready(&node, "16:01").seen("16:01"),
            instance("16:00", "16:05", None),
        ])
        .await;
    let started = ledger.only_node_at("17:00").await;
    assert_eq!(cost(&started), HOURLY * dec!(4));
    assert_eq!(
        started.stops.0,
        [Stop {
            from: at("13:00"),
            to: Some(at("16:00")),
            certainty: Certainty::Observed
        }]
    );
}

#[tokio::test]
async fn a_stop_from_before_the_last_start_is_no_end() {
    let ledger = Ledger::new().await;
    ledger
        .see([
            instance("10:00", "10:30", None),
            instance("10:00", "12:00", stopped(Some("08:00"))),
        ])
        .await;
    let node = ledger.only_node_at("13:00").await;
    assert_eq!(
        (cost(&node), node.ended_at),
        (HOURLY * dec!(2), Some(at("12:00")))
    );
}

#[tokio::test]
async fn an_instance_that_is_found_stopped_keeps_the_time_in_which_its_node_ran() {
    let ledger = Ledger::new().await;
    let node = Snapshot::machine("a", "i-1");
    ledger
        .see([
            ready(&node, "10:00").seen("10:00"),
            silent(&node, "12:00").seen("12:00"),
        ])
        .await;
    ledger
        .see([Sighting {
            unseen_since: Some(at("10:00")),
            ..instance("10:00", "15:00", stopped(None))
        }])
        .await;
    assert_eq!(cost(&ledger.only_node_at("16:00").await), HOURLY * dec!(2));
}

#[tokio::test]
async fn a_long_silence_needs_attention_and_has_no_known_cost_until_something_shows_that_it_ran() {
    let ledger = Ledger::new().await;
    let node = Snapshot::machine("a", "i-1").labelled("kops.k8s.io/instancegroup", "nodes");
    ledger
        .see([
            ready(&node, "10:00").seen("10:00"),
            silent(&node, "11:00").seen("11:00"),
        ])
        .await;
    let dead = ledger.only_node_at("15:00").await;
    assert_eq!(
        (cost(&dead), dead.unpriced_seconds),
        (HOURLY * dec!(2), 3 * 3_600)
    );
    assert_eq!(
        Concern::of_node(&dead).unwrap().title,
        "A node is dead in c"
    );

    ledger.see([instance("10:00", "15:00", None)]).await;
    let hanging = ledger.only_node_at("15:00").await;
    assert_eq!(
        (cost(&hanging), hanging.trouble),
        (HOURLY * dec!(5), Some(Trouble::Dead))
    );
}

#[tokio::test]
async fn a_machine_of_several_clusters_is_paid_for_once_in_any_order_of_arrival() {
    let ledger = Ledger::new().await;
    let leases = [
        ledger.lease,
        ledger.add_cluster("virtual").await,
        ledger.add_cluster("third").await,
    ];
    for seed in 0..6 {
        ledger
            .run_sql("TRUNCATE objects, nodes, cost_lines CASCADE")
            .await;
        let node = |clock| Snapshot::machine("a", "i-1").created(clock);
        let mut arrivals = vec![
            (leases[0], node("10:00").gone("12:00")),
            (leases[1], node("11:00").seen("11:00")),
            (leases[2], node("11:30").gone("13:00")),
        ];
        arrivals.shuffle(&mut StdRng::seed_from_u64(seed));
        for (lease, sighting) in arrivals {
            ledger
                .write_to(lease, Observation::Object(Box::new(sighting)))
                .await;
            ledger
                .write_to(lease, Observation::Alive { at: at("15:00") })
                .await;
        }
        ledger.settle_machines().await;
        let nodes = ledger.nodes().await;
        assert_eq!(
            Vec::from_iter(nodes.iter().map(cost)),
            [HOURLY * dec!(2), HOURLY * dec!(3), dec!(0)],
            "seed {seed}"
        );
        let payer = nodes[1].paid_by.as_ref().unwrap();
        assert_eq!(
            (payer.cluster.as_str(), payer.node_id, payer.until),
            ("c", nodes[0].id, Some(at("12:00")))
        );
    }
}

#[tokio::test]
async fn the_other_cluster_pays_from_where_an_archived_one_stopped() {
    let ledger = Ledger::new().await;
    let other = ledger.add_cluster("virtual").await;
    let node = Snapshot::machine("a", "i-1");
    ledger
        .write_to(
            other,
            Observation::Object(Box::new(node.clone().created("11:00").seen("11:00"))),
        )
        .await;
    ledger
        .write_to(other, Observation::Alive { at: at("15:00") })
        .await;
    ledger.see([node.seen("10:00")]).await;
    ledger
        .write(&[Observation::Alive { at: at("12:00") }])
        .await;

    for (is_archived, hours) in [(false, 0), (true, 3), (false, 0)] {
        let conn = &mut ledger.db.acquire().await.unwrap();
        store::clusters::set_archived(conn, ledger.lease.cluster, is_archived)
            .await
            .unwrap();
        ledger.settle_machines().await;
        let costs = Vec::from_iter(ledger.nodes().await.iter().map(cost));
        assert_eq!(costs, [HOURLY * dec!(2), HOURLY * Decimal::from(hours)]);
    }
}

#[tokio::test]
async fn instances_of_one_name_in_two_projects_are_two_machines() {
    let ledger = Ledger::new().await;
    let other = ledger.add_cluster("other").await;
    for (lease, provider_id) in [
        (ledger.lease, "gce://red/us-east1-b/web"),
        (other, "gce://blue/us-east1-b/web"),
    ] {
        let node = Snapshot::example("web", provider_id, &[]);
        ledger
            .write_to(lease, Observation::Object(Box::new(node.seen("10:00"))))
            .await;
    }
    ledger.settle_machines().await;
    assert_eq!(
        Vec::from_iter(
            ledger
                .nodes()
                .await
                .iter()
                .map(|node| node.paid_by.is_some())
        ),
        [false, false]
    );
}

#[tokio::test]
async fn what_a_restored_etcd_brings_back_is_never_billed_for_its_absence() {
    let ledger = Ledger::new().await;
    let gone = ready(&Snapshot::machine("gone", "i-2").created("09:00"), "09:00");
    let alive = ready(&Snapshot::machine("a", "i-1"), "10:00");
    let pod = running("web");
    ledger
        .see([
            gone.seen("09:00"),
            alive.seen("10:00"),
            pod_seen(&pod, "10:00"),
        ])
        .await;
    ledger
        .see([
            gone.gone("11:00"),
            alive.gone("11:00"),
            pod_gone(&pod, "11:00"),
        ])
        .await;

    let restored = |sighting| Sighting {
        version: 1,
        ..listed(sighting)
    };
    ledger
        .see(
            [
                gone.seen("14:00"),
                alive.seen("14:00"),
                pod_seen(&pod, "14:00"),
            ]
            .map(restored),
        )
        .await;
    for node in ledger.nodes_at("14:05").await {
        assert_eq!(
            (node.ended_at, node.trouble),
            (Some(at("11:00")), Some(Trouble::LeftOver))
        );
    }

    ledger.see([silent(&gone, "14:01").seen("14:01")]).await;
    ledger
        .write(&[Observation::Progress {
            resource: Resource::Nodes,
            progress: Progress::Complete { at: at("14:20") },
        }])
        .await;
    ledger.see([gone.gone("14:30")]).await;
    let [gone, alive] = ledger.nodes_at("15:00").await.try_into().unwrap();
    assert_eq!(
        (cost(&gone), gone.ended_at, gone.trouble),
        (HOURLY * dec!(2), Some(at("11:00")), None)
    );
    assert_eq!(
        (cost(&alive), alive.ended_at, alive.trouble),
        (HOURLY * dec!(2), None, None)
    );
    assert_eq!(ledger.pod_runs().await, ["web 10:00-11:00", "web 14:00-"]);
}

#[tokio::test]
async fn a_mark_in_the_future_is_taken_back_with_its_ends_and_rollups() {
    let ledger = Ledger::new().await;
    let stays = Snapshot::machine("a", "i-1");
    let went = Snapshot::machine("went", "i-2").created("09:00");
    let came = Snapshot::machine("came", "i-3").created("11:00");
    ledger
        .see([
            went.seen("09:00"),
            stays.seen("10:00"),
            pod_seen(&running("web"), "10:00"),
        ])
        .await;
    ledger
        .write(&[Observation::Alive { at: at("11:00") }])
        .await;

    let jump = at("11:00") + TimeDelta::days(20);
    let list = |resource, present: &[&Snapshot], at| {
        let present = present.iter().map(|node| node.seen("10:00").uid).collect();
        Observation::Listed {
            resource,
            present,
            at,
        }
    };
    ledger
        .write(&[list(Resource::Nodes, &[&stays, &went], jump)])
        .await;
    let during_jump = [
        went.gone("11:00"),
        came.seen("11:00"),
        pod_gone(&running("web"), "11:00"),
    ];
    ledger
        .see(during_jump.map(|sighting| Sighting {
            at: jump,
            ..sighting
        }))
        .await;
    let roll_up = async || {
        let mut tx = ledger.db.begin().await.unwrap();
        while store::costs::rollups::advance_one(&mut tx).await.unwrap() {}
        tx.commit().await.unwrap();
        let days = sqlx::query_scalar::<_, i64>(
            "SELECT count(DISTINCT bucket) FROM rollups WHERE is_daily",
        );
        days.fetch_one(&ledger.db).await.unwrap()
    };
    assert_eq!(roll_up().await, 21);

    assert_eq!(
        future::take_back(&ledger.db, ledger.lease, at("12:00"))
            .await
            .unwrap(),
        Outcome::Written
    );
    ledger
        .write(&[list(Resource::Nodes, &[&stays], at("12:00"))])
        .await;
    let [went, stays, came] = ledger.nodes_at("13:00").await.try_into().unwrap();
    assert_eq!(
        (cost(&went), went.ended_after, went.ended_at),
        (HOURLY * dec!(2), Some(at("11:00")), Some(at("12:00")))
    );
    assert_eq!(cost(&stays), HOURLY * dec!(3));
    assert_eq!((cost(&came), came.ended_at), (dec!(0), Some(at("12:00"))));
    assert_eq!(ledger.pod_runs().await, ["web 10:00-11:00"]);
    assert_eq!(roll_up().await, 1);
    let conn = &mut ledger.db.acquire().await.unwrap();
    let gaps = store::history::gaps(conn, &[ledger.lease.cluster], None, None)
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(gaps.iter().map(|gap| (gap.from, gap.to))),
        [(at("11:00"), Some(at("12:00")))]
    );
}

#[tokio::test]
async fn retention_goes_by_no_time_that_a_cluster_has_not_confirmed() {
    let ledger = Ledger::new().await;
    ledger
        .write(&[Observation::Alive { at: at("11:00") }])
        .await;
    let confirmed = store::postgres::clocks::confirmed(&mut ledger.db.acquire().await.unwrap())
        .await
        .unwrap();
    assert_eq!(confirmed.now, at("11:00"));
}

#[tokio::test]
async fn an_api_server_whose_clock_is_behind_does_not_backdate_new_nodes() {
    let ledger = Ledger::new().await;
    let behind = r#"[{"clock": "api-server", "reference": "nodeledger", "ahead_seconds": -36000}]"#;
    ledger
        .run_sql(&format!(
            "UPDATE clusters SET clock_differences = '{behind}'"
        ))
        .await;
    ledger
        .write(&[Observation::Alive { at: at("11:00") }])
        .await;
    let node = Snapshot::machine("a", "i-1").created("01:00");
    ledger
        .see([
            node.seen("11:00"),
            node.labelled("team", "red").seen("11:30"),
        ])
        .await;
    assert_eq!(cost(&ledger.only_node_at("12:00").await), HOURLY);
}
