//! Lists advisories and the versions that they go by, and takes users' corrections and dismissals.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::advisories::advise;
use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::Facts;
use crate::domain::advisories::view::{Advisory, ClusterComponent};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::version::Version;
use crate::service::advisories::error::AdvisoryError;
use crate::service::advisories::filter::AdvisoryFilter;
use crate::service::clusters::lookup::require_cluster;
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::store;
use crate::store::access::audit;
use crate::store::postgres::database::Database;

const LONGEST_REASON: usize = 1_000;

/// The version of a component, where it is not detected or is detected wrongly.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cluster": "prod", "component": "luna", "version": "1.2.3"})))]
pub struct Correction {
    /// A cluster's name or id.
    pub cluster: String,
    pub component: Component,
    /// Null goes back to the detected version.
    pub version: Option<String>,
}

/// Sets an advisory aside in one cluster.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "cluster": "prod",
    "component": "luna",
    "id": "luna-instance-profile",
    "reason": "Already set",
})))]
pub struct NewDismissal {
    /// A cluster's name or id.
    pub cluster: String,
    pub component: Component,
    /// The advisory's id.
    pub id: String,
    /// Null brings it back.
    pub reason: Option<String>,
}

pub struct Advisories {
    pub db: Database,
}

impl Advisories {
    /// What the rules know of the chosen clusters, or of all that are not archived.
    pub async fn facts(&self, scope: &Scope, chosen: &AnyOf) -> Result<Vec<Facts>> {
        let mut conn = self.db.reads.acquire().await?;
        let chosen = places::resolve(&mut conn, scope, chosen, &AnyOf::default())
            .await?
            .clusters;

        let mut clusters = places::clusters(&mut conn, scope).await?;
        if chosen.is_set() {
            clusters.retain(|cluster| chosen.admits(&cluster.id));
        } else {
            clusters.retain(|cluster| cluster.archived_at.is_none());
        }
        Ok(store::advisories::facts(&mut conn, clusters).await?)
    }

    pub async fn components(&self, scope: &Scope, chosen: &AnyOf) -> Result<Vec<ClusterComponent>> {
        let facts = self.facts(scope, chosen).await?;
        Ok(facts.iter().flat_map(advise::components).collect())
    }

    pub async fn list(&self, scope: &Scope, filter: &AdvisoryFilter) -> Result<Vec<Advisory>> {
        let facts = self.facts(scope, &filter.cluster).await?;
        filter.select(&facts)
    }

    pub async fn correct_version(&self, actor: &Actor, correction: &Correction) -> Result<()> {
        actor.require(Role::Editor)?;
        let mut version = None;
        if let Some(text) = &correction.version
            && !text.trim().is_empty()
        {
            let parsed: Version = text
                .parse()
                .map_err(|fault| Invalid::field("version", fault))?;
            version = Some(parsed.to_string());
        }

        let mut tx = self.db.writes.begin().await?;
        let cluster = require_cluster(&mut tx, &Scope::of(actor), &correction.cluster).await?;
        let component = correction.component;
        store::advisories::correct(&mut tx, cluster.id, component, version.as_deref()).await?;

        let version = version.as_deref().unwrap_or("as detected");
        let subject = format!("{component} in {}: {version}", cluster.name);
        audit::record(&mut tx, actor, "component.correct", &subject).await?;
        Ok(tx.commit().await?)
    }

    pub async fn dismiss(&self, actor: &Actor, dismissal: &NewDismissal) -> Result<()> {
        actor.require(Role::Editor)?;
        let reason = dismissal.reason.as_deref().map(str::trim);
        if let Some(reason) = reason
            && (reason.is_empty() || reason.chars().count() > LONGEST_REASON)
        {
            return Err(Invalid::field("reason", "must have 1 to 1,000 characters").into());
        }
        if !advise::is_rule(dismissal.component, &dismissal.id) {
            return Err(AdvisoryError::AdvisoryNotFound(dismissal.id.clone()).into());
        }

        let mut tx = self.db.writes.begin().await?;
        let cluster = require_cluster(&mut tx, &Scope::of(actor), &dismissal.cluster).await?;
        let advisory = format!("{}/{}", dismissal.component, dismissal.id);
        store::advisories::dismiss(&mut tx, cluster.id, &advisory, reason, &actor.name).await?;

        let action = match reason {
            Some(_) => "advisory.dismiss",
            None => "advisory.restore",
        };
        let subject = format!("{advisory} in {}", cluster.name);
        audit::record(&mut tx, actor, action, &subject).await?;
        Ok(tx.commit().await?)
    }
}
