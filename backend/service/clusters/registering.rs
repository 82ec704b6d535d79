//! Stores the clusters that the flags name, when the server starts.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::base::{invalid, text};
use crate::domain::clusters::cluster::Source;
use crate::service::clusters::service::Clusters;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::clusters::Access;
use crate::store::runtime::leases;

/// This leaves room for a number after a name that is taken.
const LONGEST_DEFAULT_NAME: usize = 240;

impl Clusters {
    /// Adds the clusters that the flags name and that are new, and notes which stored clusters
    /// cannot be reached any more.
    pub async fn register(&self, actor: &Actor) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        store::clusters::lock(&mut tx).await?;

        for access in self.connector.config.clusters_named_by_flags() {
            let context = access.context.as_deref();
            let known = store::clusters::find_by_context(&mut tx, access.source, context).await?;
            if known.is_none() {
                let name = free_name(&mut tx, context.unwrap_or_default()).await?;
                store::clusters::insert(&mut tx, &name, &access, None).await?;
                audit::record(&mut tx, actor, "cluster.connect", &name).await?;
            }
        }

        for (cluster, access) in store::clusters::accesses(&mut tx).await? {
            if self.connector.can_reach(&access) {
                continue;
            }
            let problem = why_out_of_reach(&access);
            if leases::abandon(&mut tx, cluster, &problem).await? {
                tracing::warn!(%cluster, "a cluster is unreachable: {problem}");
            }
        }
        Ok(tx.commit().await?)
    }
}

/// The context's name, with a number after it if it is taken or reserved.
async fn free_name(conn: &mut PgConnection, context: &str) -> Result<String> {
    let wish = text::clean(context, LONGEST_DEFAULT_NAME);
    let mut name = wish.clone();
    let mut number = 1;
    while invalid::is_reserved(&name) || store::clusters::find(conn, &name).await?.is_some() {
        number += 1;
        name = format!("{wish}-{number}");
    }
    Ok(name)
}

fn why_out_of_reach(access: &Access) -> String {
    if access.source == Source::InCluster {
        let remedy = "Start nodeledger with --in-cluster, or archive it.";
        return format!("It is not being watched. {remedy}");
    }
    let context = access.context.as_deref().unwrap_or_default();
    format!(
        "It is not being watched, because the kubeconfig has no context {context:?}. Start \
         nodeledger with a --kubeconfig that has it, or archive the cluster."
    )
}
