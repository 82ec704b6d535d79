//! The pods of one batch: working out each pod's times and runs, and finding the Node that it ran
//! on.
//!
//! A row of the table `pods` is one life of a pod. A pod has a second life only if a restored etcd
//! brings it back.

use std::collections::{BTreeMap, BTreeSet};

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::allocation::owner::Owner;
use crate::domain::allocation::run::{LatestRun, Terms};
use crate::domain::base::ids::{ClusterId, ObjectId, OwnerId};
use crate::domain::base::time::Time;
use crate::domain::costs::changed_time::ChangedTime;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::pod_times::{PodTimes, Prior};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;
use crate::store::allocation::{packing, stale};
use crate::store::ingest::marks::Marks;
use crate::store::ingest::pod_rows::{self, PodRow, StoredPod};
use crate::store::ingest::pod_specs;
use crate::store::postgres::columns::column;

#[derive(Clone, Copy)]
struct PodSighting<'a> {
    sighting: &'a Sighting,
    pod: &'a Pod,
}

impl PodSighting<'_> {
    /// Whether this is a later list that has the pod although it ended, or has it on another
    /// node. Only a restored etcd does that.
    fn undoes(self, stored: &StoredPod) -> bool {
        let Self { sighting, pod } = self;
        let is_listed_running = sighting.listed && !sighting.deleted && pod.finished_at.is_none();
        if !is_listed_running {
            return false;
        }

        if let Some(ended_at) = stored.times.ended_at {
            return ended_at < sighting.at;
        }
        let has_moved = stored.node_name.is_some() && stored.node_name != pod.node_name;
        has_moved && stored.times.scheduled_at.is_some_and(|at| at < sighting.at)
    }
}

/// Whether a pod without a row once had one. A pod that has failed can stay in its cluster for
/// longer than its row is kept. Its day is packed, so a new row would never be deleted.
fn was_packed(times: PodTimes, packed_until: Option<Time>) -> bool {
    times.ended_at.is_some() && packed_until.is_some_and(|until| times.created_at < until)
}

pub struct Pods<'a> {
    cluster: ClusterId,
    /// The sightings of each pod, oldest first.
    unstored: BTreeMap<ObjectId, Vec<PodSighting<'a>>>,
    /// The pods whose rows this batch has added or changed.
    changed: Vec<Uuid>,
    /// What was known of all pods when the batch began.
    prior: Prior,
    /// The owners that the sightings name, and that may not be stored yet.
    new_owners: BTreeMap<OwnerId, Owner<'a>>,
    /// The time in which this batch has changed what pods pay.
    changed_time: Option<ChangedTime>,
}

impl<'a> Pods<'a> {
    pub fn new(cluster: ClusterId, marks: &Marks) -> Self {
        Self {
            cluster,
            unstored: BTreeMap::new(),
            changed: Vec::new(),
            prior: Prior {
                times: None,
                watched_until: marks.known_until(Resource::Pods),
                is_backdated: marks.is_backdated,
            },
            new_owners: BTreeMap::new(),
            changed_time: None,
        }
    }

    pub fn add(&mut self, sighting: &'a Sighting, pod: &'a Pod) {
        let id = self.cluster.object(&sighting.uid);
        let sightings = self.unstored.entry(id).or_default();

        // A lower version at a later time is no replay: etcd was restored from a backup.
        let is_replay = sightings.last().is_some_and(|last| {
            sighting.version < last.sighting.version && sighting.at <= last.sighting.at
        });
        if !is_replay {
            sightings.push(PodSighting { sighting, pod });
        }
    }

    /// Ends the pods that a complete list lacked, at the time when they were last known to run.
    /// `present` holds the UIDs that the list had.
    pub async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        present: &[String],
        last_seen_at: Time,
    ) -> Result<()> {
        self.flush(conn).await?;

        let cluster = self.cluster;
        let ended = sqlx::query_scalar!(
            "UPDATE pods SET ended_at = greatest($3, created_at, scheduled_at, run_since)
             WHERE cluster_id = $1 AND ended_at IS NULL AND id <> ALL($2)
             RETURNING id",
            cluster.0,
            &column(present, |uid| cluster.object(uid).0),
            last_seen_at,
        )
        .fetch_all(&mut *conn)
        .await?;
        pod_specs::delete_unused(conn, cluster, None).await?;
        if !ended.is_empty() {
            self.note_change(ChangedTime::since(last_seen_at));
        }
        self.changed.extend(ended);
        Ok(())
    }

    /// Stores the pods, and returns the objects whose price or causes follow from them.
    ///
    /// `came_or_went` names the objects whose lifetimes have changed. A pod knows its Node only by
    /// name, and may then belong to another one.
    pub async fn store(
        &mut self,
        conn: &mut PgConnection,
        came_or_went: &[&str],
    ) -> Result<Vec<ObjectId>> {
        self.flush(conn).await?;
        if let Some(time) = self.changed_time.take() {
            stale::mark(conn, self.cluster, time).await?;
        }
        if self.changed.is_empty() && came_or_went.is_empty() {
            return Ok(Vec::new());
        }

        let affected = sqlx::query_file_scalar!(
            "backend/store/ingest/sql/place_pods.sql",
            self.cluster.0,
            &self.changed,
            came_or_went as &[&str],
        )
        .fetch_all(conn)
        .await?;
        Ok(affected.into_iter().flatten().collect())
    }

    /// Writes the rows of the pods that have been sighted so far.
    async fn flush(&mut self, conn: &mut PgConnection) -> Result<()> {
        let unstored = std::mem::take(&mut self.unstored);
        if unstored.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = unstored.keys().map(|id| id.0).collect();
        let mut stored_pods = pod_rows::by_id(conn, &ids).await?;
        let packed_until = packing::packed_until(conn, self.cluster).await?;
        let former_specs = stored_pods.values().filter_map(|stored| stored.spec_id);
        let mut former_specs: BTreeSet<Uuid> = former_specs.collect();

        let mut rows = Vec::new();
        let mut returned = Vec::new();
        for (id, sightings) in &unstored {
            let Some((&first, later)) = sightings.split_first() else {
                continue;
            };
            let mut row = match stored_pods.remove(id) {
                Some(stored) if first.undoes(&stored) => {
                    returned.push(id.0);
                    let known_until = self.prior.watched_until.unwrap_or(stored.times.created_at);
                    self.note_change(ChangedTime::since(known_until.min(first.sighting.at)));
                    let times = PodTimes::of_return(first.pod, first.sighting.header());
                    self.new_row(*id, first, times)
                }
                Some(stored) => {
                    let mut row = PodRow {
                        id: *id,
                        pod: first.pod,
                        times: stored.times,
                        run: stored.run,
                        ended_runs: Vec::new(),
                    };
                    self.advance(&mut row, first);
                    row
                }
                None => {
                    let times = PodTimes::of(first.pod, first.sighting.header(), self.prior);
                    if was_packed(times, packed_until) {
                        continue;
                    }
                    self.new_row(*id, first, times)
                }
            };
            for sighted in later {
                self.advance(&mut row, *sighted);
            }
            rows.push(row);
        }

        let new_owners = std::mem::take(&mut self.new_owners).into_values();
        pod_rows::add_owners(conn, self.cluster, &Vec::from_iter(new_owners)).await?;
        pod_rows::set_aside(conn, &returned, self.prior.watched_until).await?;
        let live_specs = rows.iter().filter_map(PodRow::live_spec).collect();
        let spec_ids = pod_specs::add(conn, self.cluster, live_specs).await?;
        let changed = pod_rows::upsert(conn, self.cluster, &rows, &spec_ids).await?;
        self.changed.extend(changed);

        for id in spec_ids.values() {
            former_specs.remove(id);
        }
        let former_specs = Vec::from_iter(former_specs);
        pod_specs::delete_unused(conn, self.cluster, Some(&former_specs)).await?;
        pod_rows::add_ended_runs(conn, &rows).await
    }

    /// The row of a pod at its first sighting.
    fn new_row(&mut self, id: ObjectId, first: PodSighting<'a>, times: PodTimes) -> PodRow<'a> {
        if let Some(from) = times.scheduled_at {
            let to = times.ended_at;
            self.note_change(ChangedTime { from, to });
        }
        let owner = Owner::of(first.pod, self.cluster);
        let terms = Terms::of(first.pod, &owner);
        self.new_owners.insert(owner.id, owner);
        PodRow {
            id,
            pod: first.pod,
            times,
            run: LatestRun { terms, since: None },
            ended_runs: Vec::new(),
        }
    }

    /// Brings a pod's row up to one of its sightings. A pod that has ended never changes.
    fn advance(&mut self, row: &mut PodRow<'a>, PodSighting { sighting, pod }: PodSighting<'a>) {
        row.pod = pod;
        let before = row.times;
        if before.ended_at.is_some() {
            return;
        }
        let prior = Prior {
            times: Some(before),
            ..self.prior
        };
        row.times = PodTimes::of(pod, sighting.header(), prior);

        if let (None, Some(scheduled_at)) = (before.scheduled_at, row.times.scheduled_at) {
            self.note_change(ChangedTime::since(scheduled_at));
        }
        // A final status may have lost what the pod was granted, so its terms do not count.
        if let Some(ended_at) = &mut row.times.ended_at {
            *ended_at = row.run.since.unwrap_or(*ended_at).max(*ended_at);
            self.note_change(ChangedTime::since(*ended_at));
            return;
        }

        let owner = Owner::of(pod, self.cluster);
        let terms = Terms::of(pod, &owner);
        if terms != row.run.terms {
            self.new_owners.insert(owner.id, owner);
            let ended_run = row.run.see(row.id, terms, before.scheduled_at, sighting.at);
            row.ended_runs.extend(ended_run);
            if let Some(since) = row.run.since.or(row.times.scheduled_at) {
                self.note_change(ChangedTime::since(since));
            }
        }
    }

    fn note_change(&mut self, time: ChangedTime) {
        let so_far = self.changed_time.unwrap_or(time);
        self.changed_time = Some(so_far.union(time));
    }
}
