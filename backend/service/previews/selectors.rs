//! Asks a cluster's AWS account which subnets, security groups and images a class will select,
//! where the class's own status does not say.

use crate::collect::clouds::aws::selectors;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::previews::step::Step;
use crate::domain::templates::conversion::terms::Selectors;
use crate::domain::templates::document::Document;
use crate::domain::templates::resolved::{Resolved, Selected};
use crate::service::accounts::error::AccountError;
use crate::service::accounts::logins::CloudLogins;
use crate::service::shared::error::Result;
use crate::store::accounts::inventories::{self, ClusterInAccount};

/// What a preview is to say about a class's selectors.
#[derive(Default)]
pub struct SelectorFindings {
    pub warnings: Vec<Invalid>,
    pub notes: Vec<Invalid>,
}

/// Fills in what is not known of `step.resolved`. It does nothing for a cluster of no known
/// account.
pub async fn resolve(
    logins: &CloudLogins,
    cluster: &Cluster,
    document: &Document,
    step: &mut Step,
) -> Result<SelectorFindings> {
    let mut findings = SelectorFindings::default();
    let Some(home) = regional_account_of(logins, cluster.id).await? else {
        return Ok(findings);
    };

    let open_selectors = unresolved_selectors(cluster, document, step);
    let found = match ask_aws(logins, &home, &open_selectors).await {
        Ok(found) => found,
        Err(error) => {
            let note = format!(
                "The selectors of {} were not resolved. {error}",
                document.title()
            );
            findings.notes.push(Invalid::new(note));
            return Ok(findings);
        }
    };

    for group in found.groups() {
        if group.selected.is_empty() {
            let what = group.title.to_lowercase();
            let message = format!(
                "selects no {what} in {}, so it can launch nothing",
                home.region
            );
            findings.warnings.push(document.remark("spec", message));
        }
    }
    let resolved = &mut step.resolved;
    fill_in(&mut resolved.subnets, found.subnets);
    fill_in(&mut resolved.security_groups, found.security_groups);
    fill_in(&mut resolved.images, found.images);
    Ok(findings)
}

async fn regional_account_of(
    logins: &CloudLogins,
    cluster: ClusterId,
) -> Result<Option<ClusterInAccount>> {
    let mut conn = logins.db.acquire().await?;
    let all = inventories::tenancies(&mut conn).await?;
    Ok(all
        .into_iter()
        .find(|found| found.cluster_id == cluster && !found.region.is_empty()))
}

/// The class's selectors, without those whose result is known or does not matter.
fn unresolved_selectors(cluster: &Cluster, document: &Document, step: &Step) -> Selectors {
    let kubernetes_version = cluster
        .version
        .as_deref()
        .and_then(|version| version.parse().ok());
    let mut selectors = Selectors::of(document, kubernetes_version);

    let is_deleted = step.after.is_none();
    if is_deleted || step.resolved.subnets.is_some() {
        selectors.subnets.clear();
    }
    if is_deleted || step.resolved.security_groups.is_some() {
        selectors.groups.clear();
    }
    if is_deleted || step.resolved.images.is_some() {
        selectors.images.clear();
    }
    selectors
}

async fn ask_aws(
    logins: &CloudLogins,
    home: &ClusterInAccount,
    open_selectors: &Selectors,
) -> Result<Resolved> {
    let account = logins.account(&home.account_id.to_string()).await?;
    let client = logins.aws_client(&account, &home.region).await?;
    let found = selectors::resolve(&client, open_selectors).await;
    Ok(found.map_err(AccountError::CloudUnreadable)?)
}

/// An empty result is left out: with nothing selected, Karpenter replaces nothing.
fn fill_in(known: &mut Option<Vec<Selected>>, found: Option<Vec<Selected>>) {
    if known.is_none() {
        *known = found.filter(|selected| !selected.is_empty());
    }
}
