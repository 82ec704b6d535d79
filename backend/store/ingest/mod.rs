//! Writing what collectors observe. A batch is one transaction under the cluster's lease,
//! and writing it twice changes nothing.

pub mod derive;
pub mod events;
pub mod evidence;
pub mod failures;
pub mod future;
pub mod instances;
pub mod left_out;
pub mod lineage;
pub mod objects;
pub mod outdated;
pub mod pods;
pub mod pools;
pub mod records;
pub mod replacements;
pub mod sharing;
#[cfg(test)]
mod tests;
pub mod versions;
pub mod watches;

use sqlx::{PgConnection, PgPool as Db, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Observation, Progress, Sighting};
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::KINDS;
use crate::store::advisories;
use crate::store::ingest::events::Events;
use crate::store::ingest::objects::Objects;
use crate::store::ingest::pods::Pods;
use crate::store::ingest::versions::Versions;
use crate::store::ingest::watches::Marks;
use crate::store::nodes::capacity_labels;
use crate::store::runtime::leases::{self, Lease};
use crate::store::templates::{self};

#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Written,
    /// Nothing was written: the cluster is now another collector's.
    LeaseLost,
}

pub async fn write(db: &Db, lease: Lease, observations: &[Observation]) -> Result<Outcome> {
    let cluster = lease.cluster;
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }
    let mut batch = Batch::load(&mut tx, cluster, observations).await?;
    for observation in observations {
        match observation {
            // The writer has compared the clocks, and has corrected the batch's times.
            Observation::ClocksRead { .. } => {}
            Observation::Connected {
                version,
                resources,
                at,
            } => watches::connect(&mut tx, cluster, version.as_deref(), resources, *at).await?,
            Observation::Unreachable { problem, at } => {
                watches::disconnect(&mut tx, cluster, problem, *at).await?
            }
            Observation::Alive { at } => watches::advance(&mut tx, cluster, *at).await?,
            Observation::Interrupted {
                resource,
                state,
                detail,
            } => {
                watches::interrupt(&mut tx, cluster, *resource, *state, detail.as_deref()).await?;
            }
            Observation::Listed {
                resource,
                present,
                at,
            } => batch.end_absent(&mut tx, *resource, present, *at).await?,
            Observation::Progress { resource, progress } => {
                batch.note(&mut tx, *resource, *progress).await?
            }
            Observation::Object(sighting) => batch.add(&mut tx, sighting).await?,
        }
    }
    batch.store(&mut tx).await?;
    left_out::settle(&mut tx, cluster, observations).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// Derives a provisioner's nodes anew, after one of its files has taken effect `since` a time. The caller has locked the lease.
pub async fn derive_again(
    conn: &mut PgConnection,
    cluster: ClusterId,
    provisioner: Provisioner,
    since: Time,
) -> Result<()> {
    // Only Typhoon's files say anything about a node that has ended.
    let nodes = sqlx::query_scalar!(
        r#"SELECT id AS "id: ObjectId" FROM nodes
           WHERE cluster_id = $1 AND provisioner = $2 AND (ended_at IS NULL OR provisioner = 'typhoon' AND started_at >= $3)"#,
        cluster.0,
        provisioner.as_str(),
        since,
    );
    capacity_labels::hold_still(conn).await?;
    for some in nodes.fetch_all(&mut *conn).await?.chunks(1_000) {
        derive::records(conn, cluster, some.to_vec(), Default::default()).await?;
    }
    Ok(())
}

/// The many small things of a batch, gathered so that each kind takes few statements.
struct Batch<'a> {
    cluster: ClusterId,
    objects: Objects,
    events: Events<'a>,
    pods: Pods<'a>,
    versions: Versions,
    marks: Marks,
    /// The objects whose records must be derived again.
    touched: Vec<ObjectId>,
}

impl<'a> Batch<'a> {
    async fn load(
        conn: &mut PgConnection,
        cluster: ClusterId,
        observations: &[Observation],
    ) -> Result<Self> {
        let objects = Objects::load(conn, cluster, observations).await?;
        let has_sightings = observations
            .iter()
            .any(|observation| matches!(observation, Observation::Object(_)));
        let marks = if has_sightings {
            Marks::load(conn, cluster).await?
        } else {
            Marks::default()
        };
        let pods = Pods::new(&marks);
        Ok(Self {
            cluster,
            objects,
            events: Events::default(),
            pods,
            versions: Versions::default(),
            marks,
            touched: Vec::new(),
        })
    }

    async fn add(&mut self, conn: &mut PgConnection, sighting: &'a Sighting) -> Result<()> {
        self.versions.see(sighting);
        match &sighting.content {
            Content::Node(snapshot) => self.objects.absorb(sighting, snapshot, &self.marks),
            Content::Event(event) => {
                self.events
                    .see(self.cluster.event(&sighting.uid), event, sighting.at)
            }
            Content::Pod(pod) => self.pods.add(self.cluster, sighting, pod),
            Content::Template(live) => {
                if let Some(pool) = live.pool() {
                    self.touched
                        .extend(pools::declare(conn, self.cluster, sighting, &pool).await?);
                }
                if let Some(template) =
                    templates::live::observe(conn, self.cluster, sighting, live).await?
                {
                    self.touched
                        .extend(lineage::unlinked(conn, template).await?);
                }
            }
            Content::Install(install) => {
                advisories::see_install(
                    conn,
                    self.cluster,
                    &sighting.uid,
                    (!sighting.deleted).then_some(install),
                )
                .await?
            }
            Content::Backoffs(backoffs) => {
                let backoffs = if sighting.deleted {
                    &[]
                } else {
                    backoffs.as_slice()
                };
                let status = self.cluster.object(&sighting.uid);
                failures::set_backoffs(conn, self.cluster, status, backoffs, sighting.at).await?;
            }
        }
        Ok(())
    }

    async fn note(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        progress: Progress,
    ) -> Result<()> {
        match progress {
            Progress::Listing { version, at } => {
                self.begin_list(conn, resource, version, at).await?
            }
            Progress::Complete { at } if resource.is_machine() => {
                self.objects.revive(conn, resource, at).await?
            }
            _ => {}
        }
        watches::note(conn, self.cluster, resource, progress).await
    }

    async fn begin_list(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        version: u64,
        at: Time,
    ) -> Result<()> {
        self.versions.store(conn, self.cluster).await?;
        if versions::note_list(conn, self.cluster, resource, version, at).await?
            && let Some(event) = versions::note_restore(conn, self.cluster, at).await?
        {
            self.events.add_own(
                self.cluster.event(&format!("restore/{}", at.timestamp())),
                event,
            );
        }
        if let Some(kind) = template_kind(resource) {
            templates::live::expect_list(conn, self.cluster, kind.name, at).await?;
        }
        Ok(())
    }

    async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        present: &[String],
        at: Time,
    ) -> Result<()> {
        let watched_until = watches::resume(conn, self.cluster, resource, at).await?;
        if let Some(kind) = template_kind(resource) {
            templates::live::end_absent(conn, self.cluster, kind.name, present, at).await?;
        }
        match resource {
            Resource::Nodes | Resource::NodeClaims | Resource::Machines => {
                self.objects
                    .end_absent(conn, resource, present, watched_until, at)
                    .await
            }
            Resource::NodePools | Resource::Provisioners => {
                pools::withdraw_absent(conn, self.cluster, resource, present).await
            }
            Resource::Deployments => advisories::keep_installs(conn, self.cluster, present).await,
            Resource::Pods => {
                self.pods
                    .end_absent(conn, self.cluster, present, watched_until.unwrap_or(at))
                    .await
            }
            Resource::AutoscalerStatus => failures::end_absent(conn, self.cluster, present).await,
            _ => Ok(()),
        }
    }

    async fn store(self, conn: &mut PgConnection) -> Result<()> {
        let Self {
            cluster,
            objects,
            events,
            pods,
            mut versions,
            mut touched,
            ..
        } = self;
        versions.store(conn, cluster).await?;
        objects.store(conn).await?;
        touched.extend(objects.changed().map(|object| object.id));
        let came_or_went = objects.came_or_went();
        touched.extend(events.store(conn, cluster, &came_or_went).await?);
        touched.extend(pods.store(conn, cluster, &came_or_went).await?);
        if touched.is_empty() {
            return Ok(());
        }
        let followers = evidence::followers(conn, cluster, &touched).await?;
        touched.extend(followers);
        capacity_labels::hold_still(conn).await?;
        derive::records(conn, cluster, touched, objects.into_loaded()).await
    }
}

fn template_kind(resource: Resource) -> Option<&'static TemplateKind> {
    KINDS
        .iter()
        .copied()
        .find(|kind| kind.api().is_some_and(|api| api.resource == resource))
}
