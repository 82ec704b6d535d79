//! Noticing that a cluster's resource versions have gone back, as they do when etcd is restored from a backup.

use std::collections::BTreeMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::history::event::{Event, Subject};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;

#[derive(Clone, Copy)]
struct Seen {
    version: u64,
    at: Time,
}

/// The highest version of each resource in one batch.
#[derive(Default)]
pub struct Versions(BTreeMap<Resource, Seen>);

impl Versions {
    pub fn see(&mut self, sighting: &Sighting) {
        if self
            .0
            .get(&sighting.resource)
            .is_none_or(|highest| highest.version < sighting.version)
        {
            self.0.insert(
                sighting.resource,
                Seen {
                    version: sighting.version,
                    at: sighting.at,
                },
            );
        }
    }

    pub async fn store(&mut self, conn: &mut PgConnection, cluster: ClusterId) -> Result<()> {
        for (resource, seen) in std::mem::take(&mut self.0) {
            let raised = sqlx::query!(
                "UPDATE watches SET version = $3, version_seen_at = $4
                 WHERE cluster_id = $1 AND resource = $2 AND version < $3",
                cluster.0,
                resource.as_str(),
                storable(seen.version),
                seen.at,
            );
            raised.execute(&mut *conn).await?;
        }
        Ok(())
    }
}

/// Notes the version of a list that began `at` a time, and says whether a higher one had been seen before.
pub async fn note_list(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    version: u64,
    at: Time,
) -> Result<bool> {
    let went_back = sqlx::query_scalar!(
        r#"WITH before AS (SELECT version FROM watches WHERE cluster_id = $1 AND resource = $2)
           UPDATE watches SET version = $3, version_seen_at = $4
           -- A list that is written again says nothing about what came after it.
           WHERE cluster_id = $1 AND resource = $2 AND $3::bigint > 0 AND coalesce(version_seen_at < $4, true)
           RETURNING (TABLE before) > $3 AS "went_back!""#,
        cluster.0,
        resource.as_str(),
        storable(version),
        at,
    );
    Ok(went_back.fetch_optional(conn).await?.unwrap_or(false))
}

/// Returns the event that tells of a restore, unless another resource's list has just shown the same one.
pub async fn note_restore(
    conn: &mut PgConnection,
    cluster: ClusterId,
    at: Time,
) -> Result<Option<Event>> {
    let name = sqlx::query_scalar!(
        "UPDATE clusters SET restored_at = $2
         WHERE id = $1 AND coalesce(restored_at < $2::timestamptz - interval '5 minutes', true) RETURNING name",
        cluster.0,
        at,
    );
    let Some(name) = name.fetch_optional(conn).await? else {
        return Ok(None);
    };
    Ok(Some(Event {
        at,
        last_at: at,
        count: 1,
        source: "nodeledger".to_owned(),
        reason: "ResourceVersionsWentBack".to_owned(),
        message: "The cluster's resource versions went back, as they do when etcd is restored from a backup".to_owned(),
        warning: true,
        subject: Subject { kind: "Cluster".to_owned(), name, ..Subject::default() },
    }))
}

fn storable(version: u64) -> i64 {
    i64::try_from(version).unwrap_or(i64::MAX)
}
