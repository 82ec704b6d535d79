//! Converting templates to a newer API.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor::Actor;
use crate::domain::base::filter::AnyOf;
use crate::domain::templates::conversion::options::{ApiVersion, Supplied};
use crate::domain::templates::conversion::{Conversion, convert};
use crate::domain::templates::document::Source;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::templates::off_thread;
use crate::store;

/// Templates to convert to a later generation of Karpenter's API.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"to": "v1", "source": "apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\nmetadata:\n  name: general\n"})))]
pub struct ConversionRequest {
    /// Pools together with their classes.
    pub source: String,
    pub to: ApiVersion,
    /// The nodes' IAM role, for a template that has no instance profile.
    pub role: Option<String>,
    /// The image for an Ubuntu class that selects none.
    pub ami: Option<String>,
}

impl App {
    pub async fn convert_templates(&self, request: ConversionRequest) -> Result<Conversion> {
        let conversion = off_thread(move || {
            let [role, ami] = [&request.role, &request.ami].map(|given| {
                given
                    .as_deref()
                    .map(str::trim)
                    .filter(|given| !given.is_empty())
            });
            convert(&request.source, request.to, Supplied { role, ami })
        });
        Ok(conversion.await??)
    }

    /// A template's text with those of the pools and class that must be converted with it.
    pub async fn template_family(&self, actor: &Actor, id: &str) -> Result<String> {
        let template = self.whole_template(id).await?;
        let mut family = vec![Source::read_one(&template.source)?];
        if let Some(cluster) = template.cluster_id {
            let mut all = store::templates::list(
                &mut *self.conn().await?,
                &Default::default(),
                &AnyOf::one(cluster),
                None,
                i64::MAX,
            )
            .await?;
            self.open_templates(&mut *self.conn().await?, &mut all)
                .await?;
            let others = all
                .iter()
                .filter(|other| other.id != template.id)
                .filter_map(|other| Source::read_one(&other.source).ok());
            let class = family[0].class();
            family.extend(others.filter(|other| other.class() == class));
        }
        Ok(family
            .iter()
            .map(|document| actor.may_read(document.export()))
            .collect::<Vec<_>>()
            .join("---\n"))
    }
}
