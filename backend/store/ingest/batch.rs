//! The sightings of one transaction, gathered so that each kind takes few statements.
//!
//! Most objects wait in memory until [`Batch::store`]. Templates, installs and back-offs are few,
//! and are written as they come.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::autoscaler::Backoff;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Observation, Progress, Sighting};
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::KINDS;
use crate::domain::templates::live::LiveObject;
use crate::store::ingest::cluster_objects::OtherObjects;
use crate::store::ingest::events::Events;
use crate::store::ingest::marks::Marks;
use crate::store::ingest::objects::Objects;
use crate::store::ingest::pods::Pods;
use crate::store::ingest::versions::{self, Versions};
use crate::store::ingest::{derive, failures, lineage, pools, surroundings, watches};
use crate::store::nodes::capacity_labels;
use crate::store::{advisories, templates};

pub struct Batch<'a> {
    cluster: ClusterId,
    pub objects: Objects,
    events: Events<'a>,
    pods: Pods<'a>,
    others: OtherObjects<'a>,
    versions: Versions,
    marks: Marks,
    /// The objects whose records must be derived again.
    touched: Vec<ObjectId>,
}

impl<'a> Batch<'a> {
    /// Starts a batch, and reads what is stored of the objects that the observations tell of.
    pub async fn load(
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

        Ok(Self {
            cluster,
            objects,
            events: Events::default(),
            pods: Pods::new(cluster, &marks),
            others: OtherObjects::new(cluster),
            versions: Versions::default(),
            marks,
            touched: Vec::new(),
        })
    }

    pub async fn add(&mut self, conn: &mut PgConnection, sighting: &'a Sighting) -> Result<()> {
        self.versions.see(sighting);
        match &sighting.content {
            Content::Node(_) => self.objects.absorb(sighting, &self.marks),
            Content::Event(event) => {
                let id = self.cluster.event(&sighting.uid);
                self.events.add_sighted(id, event, sighting.at);
            }
            Content::Pod(pod) => self.pods.add(sighting, pod),
            Content::Other(object) => self.others.add(sighting, object),
            Content::Template(live) => self.add_template(conn, sighting, live).await?,
            Content::Install(install) => {
                let present = (!sighting.deleted).then_some(install);
                advisories::see_install(conn, self.cluster, &sighting.uid, present).await?;
            }
            Content::Backoffs(backoffs) => {
                let ongoing: &[Backoff] = if sighting.deleted { &[] } else { backoffs };
                let status = self.cluster.object(&sighting.uid);
                failures::set_backoffs(conn, self.cluster, status, ongoing, sighting.at).await?;
            }
        }
        Ok(())
    }

    async fn add_template(
        &mut self,
        conn: &mut PgConnection,
        sighting: &Sighting,
        live: &LiveObject,
    ) -> Result<()> {
        if let Some(pool) = live.pool() {
            let affected = pools::declare(conn, self.cluster, sighting, &pool).await?;
            self.touched.extend(affected);
        }

        let revised = templates::sightings::observe(conn, self.cluster, sighting, live).await?;
        if let Some(template) = revised {
            let unlinked = lineage::unlinked_nodes(conn, template).await?;
            self.touched.extend(unlinked);
        }
        Ok(())
    }

    /// Takes in news of a resource's watch.
    pub async fn note_progress(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        progress: Progress,
    ) -> Result<()> {
        match progress {
            Progress::Listing { version, at } => {
                self.begin_list(conn, resource, version, at).await?;
            }
            Progress::Complete { at } if resource.is_machine() => {
                self.objects.revive(conn, resource, at).await?;
            }
            _ => {}
        }
        watches::note_progress(conn, self.cluster, resource, progress).await
    }

    async fn begin_list(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        version: u64,
        at: Time,
    ) -> Result<()> {
        // The list's version is compared with the stored one, so that must be up to date.
        self.versions.flush(conn, self.cluster).await?;
        let went_back = versions::note_list(conn, self.cluster, resource, version, at).await?;
        if went_back && let Some(event) = versions::note_restore(conn, self.cluster, at).await? {
            let id = self.cluster.event(&format!("restore/{}", at.timestamp()));
            self.events.add_ours(id, event);
        }

        if let Some(kind) = template_kind(resource) {
            templates::sightings::expect_list(conn, self.cluster, kind.name, at).await?;
        }
        Ok(())
    }

    /// Ends whatever a complete list of a resource lacked. `present` holds the UIDs that it had.
    pub async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        present: &[String],
        at: Time,
    ) -> Result<()> {
        let cluster = self.cluster;
        let watched_until = watches::resume(conn, cluster, resource, at).await?;
        if let Some(kind) = template_kind(resource) {
            templates::sightings::end_absent(conn, cluster, kind.name, present, at).await?;
        }

        match resource {
            Resource::Nodes | Resource::NodeClaims | Resource::Machines => {
                self.objects
                    .end_absent(conn, resource, present, watched_until, at)
                    .await
            }
            Resource::NodePools | Resource::Provisioners => {
                pools::withdraw_absent(conn, cluster, resource, present).await
            }
            Resource::Deployments => advisories::keep_installs(conn, cluster, present).await,
            Resource::Pods => {
                let last_seen_at = watched_until.unwrap_or(at);
                self.pods.end_absent(conn, present, last_seen_at).await
            }
            Resource::AutoscalerStatus => failures::end_absent(conn, cluster, present).await,
            _ if resource.is_optional() => self.others.end_absent(conn, resource, present).await,
            _ => Ok(()),
        }
    }

    /// Stores what was gathered, and derives the records of all objects that it bears on.
    pub async fn store(mut self, conn: &mut PgConnection) -> Result<()> {
        let cluster = self.cluster;
        self.versions.flush(conn, cluster).await?;
        self.objects.store(conn).await?;
        self.others.store(conn).await?;

        // Events and pods name their Node, so they are placed once the objects are stored.
        let came_or_went = self.objects.names_that_came_or_went();
        let touched_by_events = self.events.store(conn, cluster, &came_or_went).await?;
        let touched_by_pods = self.pods.store(conn, &came_or_went).await?;

        let mut touched = self.touched;
        touched.extend(self.objects.changed().map(|object| object.id));
        touched.extend(touched_by_events);
        touched.extend(touched_by_pods);
        if touched.is_empty() {
            return Ok(());
        }

        let followers = surroundings::followers(conn, cluster, &touched).await?;
        touched.extend(followers);
        capacity_labels::lock_shared(conn).await?;
        derive::records(conn, cluster, touched, self.objects.into_loaded()).await
    }
}

/// The kind of template that a resource's objects are, if they are templates.
fn template_kind(resource: Resource) -> Option<&'static TemplateKind> {
    KINDS
        .iter()
        .copied()
        .find(|kind| kind.api().is_some_and(|api| api.resource == resource))
}
