//! Whatever times a cluster states, nothing costs outside the time in which it could have existed.

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::domain::base::time::{Time, at};
use crate::domain::kubernetes::bounds::SKEW;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Content, Sighting};
use crate::store::example::Ledger;
use crate::store::ingest::tests::support::{SHUTDOWN, dated, running, year};

/// A time that is true, a little off, hours off, or of any year that a cluster can state.
fn any_time(rng: &mut StdRng, truth: Time) -> Time {
    match rng.random_range(0..5) {
        0 => truth,
        1 => truth + TimeDelta::seconds(rng.random_range(-120..120)),
        2 => truth + TimeDelta::seconds(rng.random_range(-200_000..200_000)),
        3 => year(rng.random_range(1970..2014)),
        _ => year(rng.random_range(2027..9000)),
    }
}

/// A creation time. An object that claims to be plausibly older than it is cannot be told from one
/// that was found late, so it gets the truth.
fn any_creation(rng: &mut StdRng, truth: Time) -> Time {
    let stated = any_time(rng, truth);
    let is_plausibly_older = year(2014) <= stated && stated < truth - SKEW;
    if is_plausibly_older { truth } else { stated }
}

/// A Node or a claim with any conditions and times.
fn any_state(rng: &mut StdRng, snapshot: &Snapshot, now: Time) -> Content {
    let mut snapshot = snapshot.clone();
    for condition in ["Launched", "Registered", "Initialized", "Ready"] {
        let holds = [Some(true), Some(true), Some(false), None][rng.random_range(0..4)];
        snapshot = dated(snapshot, condition, holds, any_time(rng, now));
    }
    if rng.random_bool(0.2) {
        snapshot.deleting_at = Some(any_time(rng, now));
    }
    if rng.random_bool(0.2) {
        snapshot = snapshot.tainted(SHUTDOWN);
    }
    Content::Node(Box::new(snapshot))
}

fn any_pod_state(rng: &mut StdRng, pod: &Pod, now: Time) -> Content {
    let mut pod = pod.clone();
    pod.scheduled_at = Some(any_time(rng, now));
    if rng.random_bool(0.3) {
        pod.finished_at = Some(any_time(rng, now));
    }
    Content::Pod(Box::new(pod))
}

/// The true life of a machine. Its claim, its Node and its one pod all have its name.
struct Life {
    name: String,
    born_at: Time,
    gone_at: Time,
}

impl Life {
    fn any(rng: &mut StdRng, name: String) -> Self {
        let born_at = at("10:00") + TimeDelta::seconds(rng.random_range(0..10_000));
        let gone_at = born_at + TimeDelta::seconds(rng.random_range(2..20_000));
        Self {
            name,
            born_at,
            gone_at,
        }
    }

    /// Sightings of its three objects at its start, in its middle and at its end.
    fn sightings(&self, rng: &mut StdRng) -> Vec<Sighting> {
        let name = &self.name;
        let instance = format!("i-{name}");
        let claim = Snapshot {
            created_at: any_creation(rng, self.born_at),
            ..Snapshot::request(name).launched(&instance, "10:00")
        };
        let node = Snapshot {
            created_at: any_creation(rng, self.born_at),
            owner_uid: Some(format!("nodeclaims/{name}")),
            ..Snapshot::machine(name, &instance)
        };
        let pod = Pod {
            created_at: any_creation(rng, self.born_at),
            node_name: Some(name.clone()),
            ..running(name)
        };

        let half = TimeDelta::seconds((self.gone_at - self.born_at).num_seconds() / 2);
        let mut sightings = Vec::new();
        for now in [self.born_at, self.born_at + half, self.gone_at] {
            sightings.extend([
                self.sighting(Resource::NodeClaims, any_state(rng, &claim, now), now),
                self.sighting(Resource::Nodes, any_state(rng, &node, now), now),
                self.sighting(Resource::Pods, any_pod_state(rng, &pod, now), now),
            ]);
        }
        sightings
    }

    fn sighting(&self, resource: Resource, content: Content, now: Time) -> Sighting {
        let uid = format!("{resource}/{}", self.name);
        Sighting {
            at: now,
            version: now.timestamp() as u64,
            deleted: now == self.gone_at,
            ..Sighting::example(resource, &uid, "10:00", content)
        }
    }

    /// Checks its cost lines and its pod's run, and returns for how long its machine is billed.
    async fn check_stored_times(&self, ledger: &Ledger) -> TimeDelta {
        let name = &self.name;
        let spans: Vec<(String, Time, Option<Time>)> = sqlx::query_as(
            "SELECT kind, starts_at, ends_at FROM cost_lines JOIN nodes n ON n.id = node_id
             WHERE name = $1 AND kind <> 'minimum'
             UNION ALL
             SELECT 'pod', scheduled_at, ended_at FROM pods WHERE name = $1",
        )
        .bind(name)
        .fetch_all(&mut *ledger.conn().await)
        .await
        .unwrap();
        assert!(spans.iter().any(|(kind, ..)| kind == "pod"), "{name}");

        let mut billed = TimeDelta::zero();
        for (kind, from, to) in spans {
            let to = to.unwrap_or_else(|| panic!("the {kind} of {name} has no end"));
            assert!(
                self.born_at - SKEW * 2 <= from && from <= to,
                "the {kind} of {name} starts at {from}"
            );
            assert!(
                from == to || to <= self.gone_at,
                "the {kind} of {name} ends at {to}"
            );
            if kind == "compute" {
                billed += to - from;
            }
        }
        billed
    }
}

#[tokio::test]
async fn with_any_timestamps_nothing_costs_outside_the_time_in_which_it_could_have_existed() {
    let ledger = Ledger::new().await;
    let mut lives = Vec::new();
    for seed in 0..10 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut sightings = Vec::new();
        for number in 0..20 {
            let life = Life::any(rng, format!("n-{seed}-{number}"));
            sightings.extend(life.sightings(rng));
            lives.push(life);
        }
        sightings.sort_by_key(|sighting| sighting.at);
        for batch in sightings.chunks(rng.random_range(20..90)) {
            ledger.see(batch.to_vec()).await;
        }
    }
    ledger.watch_until(at("23:00")).await;

    let mut billed = TimeDelta::zero();
    let mut lived = TimeDelta::zero();
    for life in lives {
        billed += life.check_stored_times(&ledger).await;
        lived += life.gone_at - life.born_at;
    }
    assert!(billed > lived / 2, "billing nothing must not pass");
}
