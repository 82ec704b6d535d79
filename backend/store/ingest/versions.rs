//! Noticing that a cluster's resource versions have gone back, as they do when etcd is restored
//! from a backup.

use std::collections::BTreeMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::history::event::{Event, Subject};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;

const RESTORE_MESSAGE: &str =
    "The cluster's resource versions went back, as they do when etcd is restored from a backup";

struct SeenVersion {
    version: u64,
    at: Time,
}

/// The highest version of each resource in one batch.
#[derive(Default)]
pub struct Versions {
    highest: BTreeMap<Resource, SeenVersion>,
}

impl Versions {
    pub fn see(&mut self, sighting: &Sighting) {
        let highest = self.highest.get(&sighting.resource);
        if highest.is_none_or(|highest| highest.version < sighting.version) {
            let seen = SeenVersion {
                version: sighting.version,
                at: sighting.at,
            };
            self.highest.insert(sighting.resource, seen);
        }
    }

    /// Raises the stored versions to those that have been seen so far.
    pub async fn flush(&mut self, conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
        for (resource, seen) in std::mem::take(&mut self.highest) {
            sqlx::query!(
                "UPDATE watches SET version = $3, version_seen_at = $4
                 WHERE cluster_id = $1 AND resource = $2 AND version < $3",
                cluster.0,
                resource.as_str(),
                as_bigint(seen.version),
                seen.at,
            )
            .execute(&mut *conn)
            .await?;
        }
        Ok(())
    }
}

/// Notes the version of a list that began `at` a time, and says whether a higher one had been seen
/// before.
pub async fn note_list(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    version: u64,
    at: Time,
) -> Result<bool> {
    let went_back = sqlx::query_file_scalar!(
        "backend/store/ingest/sql/note_list_version.sql",
        cluster.0,
        resource.as_str(),
        as_bigint(version),
        at,
    )
    .fetch_optional(conn)
    .await?;
    Ok(went_back.unwrap_or(false))
}

/// Notes that the cluster was restored, and returns the event that tells of it. Returns `None` if
/// the list of another resource has just shown the same restore.
pub async fn note_restore(
    conn: &mut PgConnection,
    cluster: ClusterId,
    at: Time,
) -> Result<Option<Event>> {
    let cluster_name = sqlx::query_scalar!(
        "UPDATE clusters SET restored_at = $2
         WHERE id = $1
           AND (restored_at IS NULL OR restored_at < $2::timestamptz - interval '5 minutes')
         RETURNING name",
        cluster.0,
        at,
    )
    .fetch_optional(conn)
    .await?;
    let Some(name) = cluster_name else {
        return Ok(None);
    };

    Ok(Some(Event {
        at,
        last_at: at,
        count: 1,
        source: "nodeledger".to_owned(),
        reason: "ResourceVersionsWentBack".to_owned(),
        message: RESTORE_MESSAGE.to_owned(),
        warning: true,
        subject: Subject {
            kind: "Cluster".to_owned(),
            name,
            ..Subject::default()
        },
    }))
}

fn as_bigint(version: u64) -> i64 {
    i64::try_from(version).unwrap_or(i64::MAX)
}
