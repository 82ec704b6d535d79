//! Connecting, changing and archiving clusters.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::collect::kubernetes::connect::credentials::Credentials;
use crate::collect::kubernetes::kubeconfig::upload;
use crate::collect::kubernetes::session::Session;
use crate::domain::access::actor::Actor;
use crate::domain::accounts::account::EksCluster;
use crate::domain::base::invalid::{self, Invalid};
use crate::domain::clusters::cluster::{Cluster, Source};
use crate::service::accounts::service::eks_access;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store::access::audit;
use crate::store::clusters::Access;
use crate::store::runtime::leases;
use crate::store::{self, PgConnection};

/// A cluster to watch.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "prod", "kubeconfig": "apiVersion: v1\nkind: Config\n"})))]
pub struct NewCluster {
    /// By default, the context's name.
    pub name: Option<String>,
    /// The text of a kubeconfig. It may not run a program or name a file. It is stored encrypted.
    pub kubeconfig: String,
    /// By default, the current context.
    pub context: Option<String>,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"apply_enabled": true})))]
pub struct ClusterChange {
    pub name: Option<String>,
    /// Replaces the stored credentials. It must lead to the same cluster.
    pub kubeconfig: Option<String>,
    pub apply_enabled: Option<bool>,
    /// `false` restores an archived cluster.
    pub archived: Option<bool>,
    /// The cluster's `changed_uid`, to carry on with the rebuilt cluster under the same history.
    pub accept_uid: Option<String>,
}

/// Credentials that have been seen to work.
struct Tried {
    context: String,
    access: Access,
    session: Session,
}

impl App {
    pub async fn connect_cluster(&self, actor: &Actor, new: &NewCluster) -> Result<Cluster> {
        new.name.as_deref().map(invalid::name).transpose()?;
        let tried = self
            .try_kubeconfig(&new.kubeconfig, new.context.as_deref())
            .await?;
        self.add_cluster(actor, new.name.as_ref().unwrap_or(&tried.context), &tried)
            .await
    }

    pub async fn connect_eks_cluster(
        &self,
        actor: &Actor,
        account: &str,
        cluster: &EksCluster,
    ) -> Result<Cluster> {
        let access = eks_access(&self.account(account).await?, cluster);
        let session = Session::open(&Credentials::Eks(Box::new(
            self.eks_cluster(&access).await?,
        )))
        .await
        .map_err(Error::Conflict)?;
        self.add_cluster(
            actor,
            &cluster.name,
            &Tried {
                context: cluster.name.clone(),
                access,
                session,
            },
        )
        .await
    }

    async fn add_cluster(&self, actor: &Actor, name: &str, tried: &Tried) -> Result<Cluster> {
        let name = invalid::name(name)?;
        let name_taken = Error::if_taken(store::clusters::NAME_TAKEN, "cluster", name);

        let mut tx = self.db.begin().await?;
        store::clusters::lock(&mut tx).await?;
        let id = match recognise(&mut tx, tried.session.uid(), &tried.session.node_uids).await? {
            None => store::clusters::insert(&mut tx, name, &tried.access, tried.session.uid())
                .await
                .map_err(name_taken)?,
            // Its history goes on, so that no node is counted twice.
            Some(same) if same.archived_at.is_some() => {
                leases::revoke(&mut tx, same.id).await?;
                store::clusters::rename(&mut tx, same.id, name).await?;
                store::clusters::set_access(&mut tx, same.id, &tried.access).await?;
                store::clusters::set_apply_enabled(&mut tx, same.id, false).await?;
                store::clusters::set_archived(&mut tx, same.id, false)
                    .await
                    .map_err(name_taken)?;
                same.id
            }
            Some(same) => return Err(already_connected(&same)),
        };
        audit::record(&mut tx, actor, "cluster.connect", name).await?;
        tx.commit().await?;
        self.clusters_changed.notify_one();
        self.cluster(&id.to_string()).await
    }

    pub async fn change_cluster(
        &self,
        actor: &Actor,
        id_or_name: &str,
        change: &ClusterChange,
    ) -> Result<Cluster> {
        let cluster = self.cluster(id_or_name).await?;
        let name = invalid::name(change.name.as_ref().unwrap_or(&cluster.name))?;
        let name_taken = || Error::if_taken(store::clusters::NAME_TAKEN, "cluster", name);
        let tried = match &change.kubeconfig {
            Some(text) => Some(self.try_new_kubeconfig(&cluster, text).await?),
            None => None,
        };
        let archived = change
            .archived
            .filter(|archived| *archived != cluster.archived_at.is_some());

        let mut tx = self.db.begin().await?;
        let mut done = Vec::new();
        // First, because a collector's writes also lock the lease before the cluster.
        if tried.is_some() || archived.is_some() || change.accept_uid.is_some() {
            leases::revoke(&mut tx, cluster.id).await?;
        }
        if name != cluster.name {
            store::clusters::rename(&mut tx, cluster.id, name)
                .await
                .map_err(name_taken())?;
            audit::record(
                &mut tx,
                actor,
                "cluster.rename",
                &format!("{}, to {name}", cluster.name),
            )
            .await?;
        }
        if let Some(tried) = &tried {
            store::clusters::set_access(&mut tx, cluster.id, &tried.access).await?;
            done.push("cluster.set-kubeconfig");
        }
        if let Some(enabled) = change
            .apply_enabled
            .filter(|enabled| *enabled != cluster.apply_enabled)
        {
            store::clusters::set_apply_enabled(&mut tx, cluster.id, enabled).await?;
            done.push(if enabled {
                "cluster.enable-apply"
            } else {
                "cluster.disable-apply"
            });
        }
        if let Some(archived) = archived {
            store::clusters::set_archived(&mut tx, cluster.id, archived)
                .await
                .map_err(name_taken())?;
            done.push(if archived {
                "cluster.archive"
            } else {
                "cluster.restore"
            });
        }
        if let Some(uid) = &change.accept_uid {
            accept_uid(&mut tx, &cluster, uid).await?;
            done.push("cluster.accept-uid");
        }
        for action in done {
            audit::record(&mut tx, actor, action, name).await?;
        }
        tx.commit().await?;
        self.clusters_changed.notify_one();
        self.cluster(&cluster.id.to_string()).await
    }

    async fn try_new_kubeconfig(&self, cluster: &Cluster, text: &str) -> Result<Tried> {
        if !cluster.source.is_stored() && self.is_named_by_flags(cluster).await? {
            return Err(Error::Conflict(format!(
                "A flag names {}, so its credentials are those of the server.",
                cluster.name
            )));
        }
        let tried = self.try_kubeconfig(text, None).await?;
        let known = [cluster.uid.as_deref(), cluster.changed_uid.as_deref()];
        if cluster.uid.is_some()
            && tried.session.uid().is_some()
            && !known.contains(&tried.session.uid())
        {
            return Err(Invalid::field(
                "kubeconfig",
                format!(
                    "leads to another cluster than {}; connect it as a new one",
                    cluster.name
                ),
            )
            .into());
        }
        Ok(tried)
    }

    async fn is_named_by_flags(&self, cluster: &Cluster) -> Result<bool> {
        let accesses = store::clusters::accesses(&mut *self.conn().await?).await?;
        Ok(accesses
            .iter()
            .any(|(id, access)| *id == cluster.id && self.is_flagged(access)))
    }

    async fn try_kubeconfig(&self, text: &str, context: Option<&str>) -> Result<Tried> {
        self.refuse_in_demo()?;
        let upload = upload::check_uploaded(text, context)?;
        let access = Access {
            source: Source::Stored,
            context: None,
            kubeconfig: Some(self.seal(&upload.text)?),
        };
        let session = Session::open(&Credentials::Uploaded(upload.text))
            .await
            .map_err(|problem| Invalid::field("kubeconfig", problem))?;
        Ok(Tried {
            context: upload.context,
            access,
            session,
        })
    }
}

async fn accept_uid(conn: &mut PgConnection, cluster: &Cluster, uid: &str) -> Result<()> {
    if cluster.changed_uid.as_deref() != Some(uid) {
        return Err(Invalid::field("accept_uid", "is not the cluster's changed_uid").into());
    }
    if let Some(same) = recognise(conn, Some(uid), &[]).await? {
        return Err(already_connected(&same));
    }
    Ok(store::clusters::set_uid(conn, cluster.id, uid, None).await?)
}

/// The known cluster that has this UID, or else these Nodes: credentials may not be allowed to read the UID.
pub async fn recognise(
    conn: &mut PgConnection,
    uid: Option<&str>,
    node_uids: &[String],
) -> Result<Option<Cluster>> {
    let clusters = store::clusters::list(conn).await?;
    let by_uid = clusters
        .iter()
        .find(|cluster| uid.is_some() && cluster.uid.as_deref() == uid)
        .map(|cluster| cluster.id);
    let id = by_uid.or(store::clusters::with_nodes(conn, &clusters, node_uids).await?);
    Ok(clusters.into_iter().find(|cluster| Some(cluster.id) == id))
}

pub fn already_connected(same: &Cluster) -> Error {
    let state = if same.archived_at.is_some() {
        "which is archived; restore that one"
    } else {
        "which is already connected"
    };
    Error::Conflict(format!(
        "This is the same cluster as {}, {state}. Watching it twice would count its nodes twice.",
        same.name
    ))
}
