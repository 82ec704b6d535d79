//! Connects clusters, by an uploaded kubeconfig or through an AWS account.

use crate::collect::kubernetes::connect::credentials::Credentials;
use crate::collect::kubernetes::kubeconfig::upload;
use crate::collect::kubernetes::session::Session;
use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::accounts::account::EksCluster;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::{Cluster, Source};
use crate::service::accounts::eks_address::EksAddress;
use crate::service::clusters::error::ClusterError;
use crate::service::clusters::lookup::{already_connected, recognise};
use crate::service::clusters::requests::NewCluster;
use crate::service::clusters::service::Clusters;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::clusters::Access;
use crate::store::runtime::leases;

/// Credentials that have been seen to work.
pub(super) struct WorkingAccess {
    /// The cluster's name, unless the user gives another.
    pub default_name: String,
    pub access: Access,
    pub session: Session,
}

impl Clusters {
    pub async fn connect(&self, actor: &Actor, new: &NewCluster) -> Result<Cluster> {
        actor.require(Role::Admin)?;
        // A bad name is refused before the cluster is contacted.
        if let Some(name) = &new.name {
            invalid::name(name)?;
        }
        let working = self
            .try_kubeconfig(&new.kubeconfig, new.context.as_deref())
            .await?;
        let name = new.name.as_ref().unwrap_or(&working.default_name);
        self.add(actor, name, &working).await
    }

    pub async fn connect_eks(
        &self,
        actor: &Actor,
        account: &str,
        cluster: &EksCluster,
    ) -> Result<Cluster> {
        actor.require(Role::Admin)?;
        let logins = &self.connector.logins;
        let account = logins.account(account).await?;
        let address = EksAddress {
            account_id: &account.id.to_string(),
            region: &cluster.region,
            name: &cluster.name,
        };
        let access = address.to_access();

        let credentials = Credentials::Eks(Box::new(logins.eks_cluster(&access).await?));
        let session = Session::open(&credentials)
            .await
            .map_err(ClusterError::ClusterUnreachable)?;
        let working = WorkingAccess {
            default_name: cluster.name.clone(),
            access,
            session,
        };
        self.add(actor, &working.default_name, &working).await
    }

    /// Checks that an uploaded kubeconfig is harmless, and that it leads to a cluster.
    pub(super) async fn try_kubeconfig(
        &self,
        text: &str,
        context: Option<&str>,
    ) -> Result<WorkingAccess> {
        let config = &self.connector.config;
        config.refuse_in_demo()?;
        let upload = upload::check_uploaded(text, context)?;
        let access = Access {
            source: Source::Stored,
            context: None,
            kubeconfig: Some(config.secret_key.encrypt_credentials(&upload.text)?),
        };
        let opened = Session::open(&Credentials::Uploaded(upload.text)).await;
        let session = opened.map_err(|problem| Invalid::field("kubeconfig", problem))?;
        Ok(WorkingAccess {
            default_name: upload.context,
            access,
            session,
        })
    }

    async fn add(&self, actor: &Actor, name: &str, working: &WorkingAccess) -> Result<Cluster> {
        let name = invalid::name(name)?;
        let uid = working.session.uid();

        let mut tx = self.db.writes.begin().await?;
        store::clusters::lock(&mut tx).await?;
        refuse_rebuilt(&mut tx, uid).await?;
        let stored = match recognise(&mut tx, uid, &working.session.node_uids).await? {
            None => store::clusters::insert(&mut tx, name, &working.access, uid).await,
            Some(same) if same.archived_at.is_some() => {
                restore(&mut tx, same.id, name, &working.access).await
            }
            Some(same) => return Err(already_connected(&same)),
        };
        let id = stored.map_err(|error| name_taken(error, name))?;
        audit::record(&mut tx, actor, "cluster.connect", name).await?;

        let cluster = self
            .load(&mut tx, &Scope::of(actor), &id.to_string())
            .await?;
        tx.commit().await?;
        self.changed.notify_one();
        Ok(cluster)
    }
}

pub(super) fn name_taken(error: store::Error, name: &str) -> Error {
    let taken = ClusterError::ClusterNameTaken(name.to_owned());
    Error::of_constraint(error, store::clusters::NAME_TAKEN, taken)
}

/// A known cluster may be waiting for this UID to be accepted. If it were connected as a new
/// cluster instead, the known one's nodes would never end.
async fn refuse_rebuilt(conn: &mut PgConnection, uid: Option<&str>) -> Result<()> {
    let Some(uid) = uid else {
        return Ok(());
    };
    for cluster in store::clusters::list(conn).await? {
        if cluster.archived_at.is_none() && cluster.changed_uid.as_deref() == Some(uid) {
            let refusal = ClusterError::ClusterWasRebuilt {
                name: cluster.name,
                uid: uid.to_owned(),
            };
            return Err(refusal.into());
        }
    }
    Ok(())
}

/// Connects an archived cluster again. Its history goes on, so that no node is counted twice.
async fn restore(
    conn: &mut PgConnection,
    id: ClusterId,
    name: &str,
    access: &Access,
) -> store::Result<ClusterId> {
    leases::revoke(conn, id).await?;
    store::clusters::rename(conn, id, name).await?;
    store::clusters::set_access(conn, id, access).await?;
    store::clusters::set_apply_enabled(conn, id, false).await?;
    store::clusters::set_archived(conn, id, false).await?;
    Ok(id)
}
