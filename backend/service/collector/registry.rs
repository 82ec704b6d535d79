//! The clusters that flags name, and those that this process can reach.

use std::collections::BTreeSet;

use crate::collect::kubernetes::connect::credentials::Credentials;
use crate::domain::access::actor::Actor;
use crate::domain::base::{invalid, text};
use crate::domain::clusters::cluster::Source;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store;
use crate::store::access::audit;
use crate::store::clusters::Access;
use crate::store::runtime::leases;

impl App {
    /// Each cluster that the flags name, with its default name.
    fn flagged(&self) -> Vec<(String, Access)> {
        let named = |source, name: &String| {
            (
                name.clone(),
                Access {
                    source,
                    context: Some(name.clone()),
                    kubeconfig: None,
                },
            )
        };
        let contexts = self
            .config
            .contexts
            .iter()
            .map(|context| named(Source::Context, context));
        let simulated = self
            .config
            .demo
            .iter()
            .flat_map(|plan| plan.cluster_names())
            .map(|name| named(Source::Demo, &name));
        let own = self
            .config
            .in_cluster
            .then(|| named(Source::InCluster, &"in-cluster".to_owned()));
        contexts.chain(simulated).chain(own).collect()
    }

    /// The same for processes that can reach the same clusters.
    pub(super) fn reach_digest(&self) -> u64 {
        let mut names = BTreeSet::from_iter(self.flagged().into_iter().map(|(name, _)| name));
        names.extend(self.config.known_contexts.iter().cloned());
        secrets::digest(&format!("{names:?}"))
            .iter()
            .fold(0, |bits, byte| bits << 8 | u64::from(*byte))
    }

    pub(in crate::service) fn is_flagged(&self, access: &Access) -> bool {
        self.flagged().iter().any(|(_, flagged)| flagged == access)
    }

    /// Whether this process has what it takes to connect this way. Flags add clusters; only archiving takes one away.
    pub(in crate::service) fn can_reach(&self, access: &Access) -> bool {
        match access.source {
            Source::Stored | Source::Eks => true,
            Source::Context => access
                .context
                .as_ref()
                .is_some_and(|name| self.config.known_contexts.contains(name)),
            Source::InCluster | Source::Demo => self.is_flagged(access),
        }
    }

    /// The error says why there are none.
    pub(in crate::service) async fn credentials(
        &self,
        access: &Access,
    ) -> Result<Credentials, String> {
        Ok(match (access.source, &access.kubeconfig) {
            (Source::InCluster, _) => Credentials::InCluster,
            (Source::Eks, _) => Credentials::Eks(Box::new(
                self.eks_cluster(access).await.map_err(Error::with_causes)?,
            )),
            (_, Some(sealed)) => Credentials::Uploaded(self.unseal(sealed)?),
            _ => Credentials::Context {
                file: self.config.kubeconfig.clone(),
                context: access.context.clone().unwrap_or_default(),
            },
        })
    }

    /// Adds the clusters that the flags name and that are new, and notes which ones cannot be reached any more.
    pub async fn register_clusters(&self) -> Result<()> {
        let mut tx = self.db.begin().await?;
        store::clusters::lock(&mut tx).await?;
        for (name, access) in self.flagged() {
            if store::clusters::find_by_context(&mut tx, access.source, access.context.as_deref())
                .await?
                .is_some()
            {
                continue;
            }
            let wish = text::clean(&name, 240);
            let (mut name, mut number) = (wish.clone(), 1);
            while invalid::is_reserved(&name)
                || store::clusters::find(&mut tx, &name).await?.is_some()
            {
                number += 1;
                name = format!("{wish}-{number}");
            }
            store::clusters::insert(&mut tx, &name, &access, None).await?;
            audit::record(
                &mut tx,
                &Actor::operator("command line"),
                "cluster.connect",
                &name,
            )
            .await?;
        }
        for (id, access) in store::clusters::accesses(&mut tx).await? {
            if self.can_reach(&access) {
                continue;
            }
            let problem = why_out_of_reach(&access);
            if leases::abandon(&mut tx, id, &problem).await? {
                tracing::warn!(cluster = %id, "a cluster is unreachable: {problem}");
            }
        }
        Ok(tx.commit().await?)
    }
}

fn why_out_of_reach(access: &Access) -> String {
    let context = access.context.as_deref().unwrap_or_default();
    match access.source {
        Source::InCluster => {
            "It is not being watched. Start nodeledger with --in-cluster, or archive it.".to_owned()
        }
        _ => format!(
            "It is not being watched, because the kubeconfig has no context {context:?}. \
             Start nodeledger with a --kubeconfig that has it, or archive the cluster."
        ),
    }
}
