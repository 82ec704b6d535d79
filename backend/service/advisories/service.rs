//! Advisories, and the versions that they go by.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::domain::access::actor::Actor;
use crate::domain::advisories::advise;
use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::Facts;
use crate::domain::advisories::view::{Advisory, ClusterComponent};
use crate::domain::base::filter::AnyOf;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::version::Version;
use crate::service::app::App;
use crate::service::nodes::service::look_up;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;

#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AdvisoryFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// The software that it is about.
    pub component: Option<Component>,
    /// With `component`: the version to plan an upgrade to. The advisories then come in order, dismissed ones too.
    pub target: Option<String>,
    /// `true` lists the dismissed advisories in place of the others.
    pub dismissed: Option<bool>,
}

impl AdvisoryFilter {
    /// `facts` are those of its clusters, or of all.
    /// What applies now comes first, the most severe at the top. A plan is in the order of its releases.
    pub fn select(&self, facts: &[Facts]) -> Result<Vec<Advisory>> {
        let refuse =
            |field: &str, message: String| Error::BadRequest(Invalid::field(field, message));
        let target = self
            .target
            .as_deref()
            .map(Version::parse_target)
            .transpose()
            .map_err(|fault| refuse("target", fault))?;
        if self
            .component
            .map_or(target.is_some(), |component| !advise::is_advised(component))
        {
            return Err(refuse(
                "component",
                "must be kubernetes, karpenter, luna, typhoon or mke, and a target needs one"
                    .to_owned(),
            ));
        }
        if let (Some(target), Some(_)) = (target, self.cluster.only()) {
            let own = facts
                .iter()
                .flat_map(advise::components)
                .find(|own| Some(own.component) == self.component);
            let own = own.ok_or_else(|| {
                refuse(
                    "component",
                    "has not been detected in this cluster. Give its version first".to_owned(),
                )
            })?;
            if let Some(version) = own.version.filter(|version| {
                version
                    .parse()
                    .is_ok_and(|version: Version| version > target)
            }) {
                return Err(refuse(
                    "target",
                    format!("is older than {version}, which the cluster has"),
                ));
            }
        }
        let mut advisories: Vec<_> = facts
            .iter()
            .flat_map(|facts| advise::advise(facts, self.component, target))
            .collect();
        if target.is_none() {
            advisories
                .retain(|advisory| advisory.dismissal.is_some() == self.dismissed.unwrap_or(false));
            advisories.sort_by_key(|advisory| {
                (
                    advisory.upgrade_to.is_some(),
                    advisory.upgrade_to.is_none().then_some(advisory.severity),
                )
            });
        }
        Ok(advisories)
    }
}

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
#[schema(examples(json!({"cluster": "prod", "component": "luna", "id": "luna-instance-profile", "reason": "Already set"})))]
pub struct NewDismissal {
    /// A cluster's name or id.
    pub cluster: String,
    pub component: Component,
    /// The advisory's id.
    pub id: String,
    /// Null brings it back.
    pub reason: Option<String>,
}

impl App {
    /// Of these clusters, or of all that are not archived.
    pub async fn facts(&self, clusters: &AnyOf) -> Result<Vec<Facts>> {
        let mut conn = self.conn().await?;
        let chosen = look_up(&mut conn, clusters, &AnyOf::default())
            .await?
            .clusters;
        let mut clusters = store::clusters::list(&mut conn).await?;
        clusters.retain(|cluster| {
            if chosen.is_set() {
                chosen.admits(&cluster.id)
            } else {
                cluster.archived_at.is_none()
            }
        });
        Ok(store::advisories::facts(&mut conn, clusters).await?)
    }

    pub async fn components(&self, clusters: &AnyOf) -> Result<Vec<ClusterComponent>> {
        Ok(self
            .facts(clusters)
            .await?
            .iter()
            .flat_map(advise::components)
            .collect())
    }

    pub async fn advisories(&self, filter: &AdvisoryFilter) -> Result<Vec<Advisory>> {
        filter.select(&self.facts(&filter.cluster).await?)
    }

    pub async fn correct_version(&self, actor: &Actor, correction: &Correction) -> Result<()> {
        let version = correction
            .version
            .as_deref()
            .filter(|version| !version.trim().is_empty())
            .map(str::parse::<Version>)
            .transpose();
        let version = version
            .map_err(|fault| Invalid::field("version", fault))?
            .map(|version| version.to_string());
        let cluster = self.cluster(&correction.cluster).await?;
        let mut tx = self.db.begin().await?;
        store::advisories::correct(
            &mut tx,
            cluster.id,
            correction.component,
            version.as_deref(),
        )
        .await?;
        let subject = format!(
            "{} in {}: {}",
            correction.component,
            cluster.name,
            version.as_deref().unwrap_or("as detected")
        );
        audit::record(&mut tx, actor, "component.correct", &subject).await?;
        Ok(tx.commit().await?)
    }

    pub async fn dismiss_advisory(&self, actor: &Actor, dismissal: &NewDismissal) -> Result<()> {
        let reason = dismissal.reason.as_deref().map(str::trim);
        if reason.is_some_and(|reason| !(1..=1_000).contains(&reason.chars().count())) {
            return Err(Invalid::field("reason", "must have 1 to 1,000 characters").into());
        }
        if !advise::is_rule(dismissal.component, &dismissal.id) {
            return Err(Error::missing("advisory", &dismissal.id));
        }
        let (cluster, advisory) = (
            self.cluster(&dismissal.cluster).await?,
            format!("{}/{}", dismissal.component, dismissal.id),
        );
        let mut tx = self.db.begin().await?;
        store::advisories::dismiss(&mut tx, cluster.id, &advisory, reason, &actor.name).await?;
        audit::record(
            &mut tx,
            actor,
            if reason.is_some() {
                "advisory.dismiss"
            } else {
                "advisory.restore"
            },
            &format!("{advisory} in {}", cluster.name),
        )
        .await?;
        Ok(tx.commit().await?)
    }
}
