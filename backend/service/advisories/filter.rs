//! Chooses and orders the advisories that a request asks for.

use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::advisories::advise;
use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::Facts;
use crate::domain::advisories::view::Advisory;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::version::Version;
use crate::service::shared::error::{Error, Result};

#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AdvisoryFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// The software that it is about.
    pub component: Option<Component>,
    /// With `component`: the version to plan an upgrade to. The advisories then come in order,
    /// dismissed ones too.
    pub target: Option<String>,
    /// `true` lists the dismissed advisories in place of the others.
    pub dismissed: Option<bool>,
}

impl AdvisoryFilter {
    /// The advisories for these clusters. What applies now comes first, with the most severe at the
    /// top. The plan of an upgrade is in the order of its releases.
    pub fn select(&self, clusters: &[Facts]) -> Result<Vec<Advisory>> {
        let target = self.checked_target(clusters)?;
        let mut advisories = Vec::new();
        for facts in clusters {
            advisories.extend(advise::advise(facts, self.component, target));
        }
        if target.is_some() {
            return Ok(advisories);
        }

        let wants_dismissed = self.dismissed.unwrap_or(false);
        advisories.retain(|advisory| advisory.dismissal.is_some() == wants_dismissed);

        let (mut applying_now, before_upgrades): (Vec<_>, Vec<_>) = advisories
            .into_iter()
            .partition(|advisory| advisory.upgrade_to.is_none());
        applying_now.sort_by_key(|advisory| advisory.severity);
        applying_now.extend(before_upgrades);
        Ok(applying_now)
    }

    fn checked_target(&self, clusters: &[Facts]) -> Result<Option<Version>> {
        let mut target = None;
        if let Some(text) = &self.target {
            let parsed = Version::parse_target(text);
            target = Some(parsed.map_err(|fault| Error::bad_parameter("target", fault))?);
        }

        let is_component_usable = match self.component {
            Some(component) => advise::is_advised(component),
            None => target.is_none(),
        };
        if !is_component_usable {
            let message =
                "must be kubernetes, karpenter, luna, typhoon or mke, and a target needs one";
            return Err(Error::bad_parameter("component", message));
        }

        if let Some(target) = target
            && self.cluster.only().is_some()
        {
            self.require_upgrade(clusters, target)?;
        }
        Ok(target)
    }

    /// For a single cluster, a target must not lie before the version that the cluster has.
    fn require_upgrade(&self, clusters: &[Facts], target: Version) -> Result<()> {
        let mut components = clusters.iter().flat_map(advise::components);
        let Some(installed) = components.find(|found| Some(found.component) == self.component)
        else {
            let message = "has not been detected in this cluster. Give its version first";
            return Err(Error::bad_parameter("component", message));
        };
        if let Some(text) = installed.version
            && let Ok(version) = text.parse::<Version>()
            && version > target
        {
            let message = format!("is older than {text}, which the cluster has");
            return Err(Error::bad_parameter("target", message));
        }
        Ok(())
    }
}
