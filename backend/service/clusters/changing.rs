//! Renames, archives and otherwise changes a cluster.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::invalid;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::Cluster;
use crate::service::clusters::connecting::name_taken;
use crate::service::clusters::error::ClusterError;
use crate::service::clusters::lookup::{already_connected, recognise, require_cluster};
use crate::service::clusters::requests::ClusterChange;
use crate::service::clusters::service::Clusters;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::clusters::Access;
use crate::store::runtime::leases;

impl Clusters {
    pub async fn change(
        &self,
        actor: &Actor,
        id_or_name: &str,
        change: &ClusterChange,
    ) -> Result<Cluster> {
        actor.require(Role::Admin)?;
        let scope = Scope::of(actor);
        let mut conn = self.db.writes.acquire().await?;
        let cluster = require_cluster(&mut conn, &scope, id_or_name).await?;
        drop(conn);

        let id = cluster.id;
        let name = invalid::name(change.name.as_ref().unwrap_or(&cluster.name))?;
        let new_access = match &change.kubeconfig {
            Some(text) => Some(self.try_new_kubeconfig(&cluster, text).await?),
            None => None,
        };
        let was_archived = cluster.archived_at.is_some();
        let is_archived = change.archived.unwrap_or(was_archived);

        let mut tx = self.db.writes.begin().await?;
        let mut actions = Vec::new();

        // This comes first, because a collector also locks the lease before the cluster.
        let needs_new_collector =
            new_access.is_some() || is_archived != was_archived || change.accept_uid.is_some();
        if needs_new_collector {
            leases::revoke(&mut tx, id).await?;
        }

        if name != cluster.name {
            let renamed = store::clusters::rename(&mut tx, id, name).await;
            renamed.map_err(|error| name_taken(error, name))?;
            let subject = format!("{}, to {name}", cluster.name);
            audit::record(&mut tx, actor, "cluster.rename", &subject).await?;
        }
        if let Some(access) = &new_access {
            store::clusters::set_access(&mut tx, id, access).await?;
            actions.push("cluster.set-kubeconfig");
        }
        if let Some(is_enabled) = change.apply_enabled
            && is_enabled != cluster.apply_enabled
        {
            store::clusters::set_apply_enabled(&mut tx, id, is_enabled).await?;
            actions.push(if is_enabled {
                "cluster.enable-apply"
            } else {
                "cluster.disable-apply"
            });
        }
        if is_archived != was_archived {
            let changed = store::clusters::set_archived(&mut tx, id, is_archived).await;
            changed.map_err(|error| name_taken(error, name))?;
            actions.push(if is_archived {
                "cluster.archive"
            } else {
                "cluster.restore"
            });
        }
        if let Some(uid) = &change.accept_uid {
            accept_uid(&mut tx, &cluster, uid).await?;
            actions.push("cluster.accept-uid");
        }
        for action in actions {
            audit::record(&mut tx, actor, action, name).await?;
        }

        let changed = self.load(&mut tx, &scope, &id.to_string()).await?;
        tx.commit().await?;
        self.changed.notify_one();
        Ok(changed)
    }

    /// Checks that a kubeconfig leads to the same cluster as before.
    async fn try_new_kubeconfig(&self, cluster: &Cluster, text: &str) -> Result<Access> {
        if !cluster.source.is_stored()
            && let Some(access) = self.connector.stored_access(cluster.id).await?
            && self.connector.is_named_by_flags(&access)
        {
            return Err(ClusterError::ClusterNamedByFlag(cluster.name.clone()).into());
        }

        let working = self.try_kubeconfig(text, None).await?;
        if let Some(bound_uid) = cluster.uid.as_deref()
            && let Some(found_uid) = working.session.uid()
            && found_uid != bound_uid
            && cluster.changed_uid.as_deref() != Some(found_uid)
        {
            let message = format!(
                "leads to another cluster than {}; connect it as a new one",
                cluster.name
            );
            return Err(Invalid::field("kubeconfig", message).into());
        }
        Ok(working.access)
    }
}

/// Carries on with a rebuilt cluster under the history of the old one.
async fn accept_uid(conn: &mut PgConnection, cluster: &Cluster, uid: &str) -> Result<()> {
    if cluster.changed_uid.as_deref() != Some(uid) {
        return Err(Invalid::field("accept_uid", "is not the cluster's changed_uid").into());
    }
    // The rebuilt cluster may have been connected as a new one. Archiving that one gives way.
    if let Some(same) = recognise(conn, Some(uid), &[]).await? {
        if same.archived_at.is_none() {
            return Err(already_connected(&same));
        }
        store::clusters::rebuilt::release_uid(conn, same.id).await?;
    }
    Ok(store::clusters::set_uid(conn, cluster.id, uid, None).await?)
}
