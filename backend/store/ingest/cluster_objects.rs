//! The objects of optional resources in one batch, such as DaemonSets. Only their present state is
//! kept.

use std::collections::BTreeMap;

use sqlx::types::Json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::ClusterId;
use crate::domain::kubernetes::cluster_objects::ClusterObject;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;
use crate::store::postgres::columns::column;

struct Change<'a> {
    id: Uuid,
    sighting: &'a Sighting,
    object: &'a ClusterObject,
}

pub struct OtherObjects<'a> {
    cluster: ClusterId,
    /// The last change of each object.
    unstored: BTreeMap<Uuid, Change<'a>>,
}

impl<'a> OtherObjects<'a> {
    pub fn new(cluster: ClusterId) -> Self {
        Self {
            cluster,
            unstored: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, sighting: &'a Sighting, object: &'a ClusterObject) {
        let id = self.cluster.object(&sighting.uid).0;
        let change = Change {
            id,
            sighting,
            object,
        };
        self.unstored.insert(id, change);
    }

    /// Deletes the objects that a complete list lacked. `present` holds the UIDs that it had.
    pub async fn end_absent(
        &mut self,
        conn: &mut PgConnection,
        resource: Resource,
        present: &[String],
    ) -> Result<()> {
        self.store(conn).await?;
        sqlx::query!(
            "DELETE FROM cluster_objects WHERE cluster_id = $1 AND resource = $2 AND id <> ALL($3)",
            self.cluster.0,
            resource.as_str(),
            &column(present, |uid| self.cluster.object(uid).0),
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Writes the changes that have been sighted so far.
    pub async fn store(&mut self, conn: &mut PgConnection) -> Result<()> {
        let changes = std::mem::take(&mut self.unstored).into_values();
        let (deleted, present): (Vec<_>, Vec<_>) =
            changes.partition(|change| change.sighting.deleted);
        if deleted.is_empty() && present.is_empty() {
            return Ok(());
        }

        sqlx::query_file!(
            "backend/store/ingest/sql/store_cluster_objects.sql",
            self.cluster.0,
            &column(&deleted, |change| change.id),
            &column(&present, |change| change.id),
            &column(&present, |change| change.sighting.resource.as_str()) as &[&str],
            &column(&present, |change| change.object.path()),
            &column(&present, |change| Json(change.object)) as &[Json<&ClusterObject>],
        )
        .execute(conn)
        .await?;
        Ok(())
    }
}
