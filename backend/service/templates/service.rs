//! The service of templates, and the two things that it does without storing anything: validating
//! and converting texts. The other files of this folder add its reads and writes.
//!
//! Reading and checking a text can take long enough to hold up other requests, so that is done off
//! the async threads.

use tokio::task::spawn_blocking;

use crate::domain::access::scope::Scope;
use crate::domain::templates::check::{Target, Validation};
use crate::domain::templates::conversion::options::Supplied;
use crate::domain::templates::conversion::{Conversion, convert};
use crate::domain::templates::document::Source;
use crate::service::clusters::connector::Connector;
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::service::templates::crds::CrdCache;
use crate::service::templates::requests::{ConversionRequest, unless_blank};
use crate::service::templates::sealer::Sealer;
use crate::store::postgres::database::Database;

#[derive(Clone)]
pub struct Templates {
    pub db: Database,
    pub sealer: Sealer,
    pub connector: Connector,
    pub crd_cache: CrdCache,
}

impl Templates {
    /// Checks a text. If a cluster is named, its CRDs take the place of the built-in schemas.
    pub async fn validate(
        &self,
        scope: &Scope,
        text: &str,
        cluster: Option<&str>,
        mut target: Target,
    ) -> Result<Validation> {
        let text = text.to_owned();
        let source = match spawn_blocking(move || Source::read(&text)).await? {
            Ok(source) => source,
            Err(errors) => {
                return Ok(Validation {
                    errors,
                    ..Validation::default()
                });
            }
        };

        let mut notes = Vec::new();
        if let Some(id_or_name) = cluster {
            let mut conn = self.connector.db.acquire().await?;
            let cluster = places::named_cluster(&mut conn, scope, id_or_name).await?;
            drop(conn);

            let found = self
                .crd_cache
                .crds(&self.connector, &cluster, &source)
                .await;
            target.crds = found.crds;
            notes = found.notes;
        }

        let mut validation = spawn_blocking(move || source.validate(&target)).await?;
        validation.notes.extend(notes);
        Ok(validation)
    }

    /// Converts a text to a newer API. It reads nothing that is stored, and so takes no scope.
    pub async fn convert(&self, request: ConversionRequest) -> Result<Conversion> {
        let converting = spawn_blocking(move || {
            let supplied = Supplied {
                role: unless_blank(request.role.as_deref()),
                ami: unless_blank(request.ami.as_deref()),
            };
            convert(&request.source, request.to, supplied)
        });
        Ok(converting.await??)
    }
}
