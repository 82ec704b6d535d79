//! The service of previews, and its reads. Other files of this folder make and apply previews.

use std::sync::Arc;

use tokio_util::task::TaskTracker;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::PreviewId;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::previews::report::{self, Markup};
use crate::domain::previews::view::Preview;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::view::Forecast;
use crate::service::clusters::connector::Connector;
use crate::service::config::Config;
use crate::service::previews::censoring::{Secrets, reply_of};
use crate::service::previews::error::PreviewError;
use crate::service::previews::storage;
use crate::service::shared::download::Download;
use crate::service::shared::error::Result;
use crate::service::templates::screening::readable_text;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::postgres::database::Database;
use crate::store::previews::Stored;

#[derive(Clone)]
pub struct Previews {
    pub db: Database,
    pub config: Arc<Config>,
    pub sealer: Sealer,
    pub connector: Connector,
    /// The writes that outlive their requests. It is closed when the server begins to stop.
    pub writes: TaskTracker,
}

impl Previews {
    pub async fn get(&self, scope: &Scope, id: &str) -> Result<Preview> {
        let stored = self.load(id).await?;
        let mut preview = reply_of(stored, Secrets::for_reader(scope))?;
        preview.accuracy = self.accuracy_of(&preview).await?;
        Ok(preview)
    }

    /// The preview for a pull request. It has no secret, whatever the reader may see.
    pub async fn markdown(&self, _scope: &Scope, id: &str) -> Result<String> {
        let preview = reply_of(self.load(id).await?, Secrets::Hidden)?;
        Ok(report::write(&preview, Markup::Markdown))
    }

    /// The text that was previewed, as it was typed.
    pub async fn text(&self, scope: &Scope, id: &str) -> Result<String> {
        let stored = self.load(id).await?;
        Ok(readable_text(scope, stored.source))
    }

    /// The text that was previewed: in the form for Git if it can be read, and else as it was
    /// typed.
    pub async fn export(&self, scope: &Scope, id: &str) -> Result<Download> {
        let mut text = self.load(id).await?.source;
        let mut file_name = "templates.yaml".to_owned();
        if let Ok(source) = Source::read(&text) {
            let exports: Vec<String> = source.documents.iter().map(Document::export).collect();
            text = exports.join("---\n");
            if let [only] = source.documents.as_slice() {
                file_name = only.file_name();
            }
        }
        Ok(Download {
            file_name,
            text: readable_text(scope, text),
        })
    }

    /// What an applied preview predicted, beside what has happened since.
    pub async fn forecast(&self, _scope: &Scope, preview: PreviewId) -> Result<Option<Forecast>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(store::templates::rollouts::forecast(&mut conn, Some(preview), None).await?)
    }

    /// Whether someone may change a cluster through nodeledger. The error says what would allow it.
    pub fn may_apply(&self, actor: &Actor, cluster: &Cluster) -> Result<()> {
        if self.config.demo.is_some() {
            return Err(PreviewError::ApplyNotInDemo.into());
        }
        if !self.config.allow_apply {
            return Err(PreviewError::ApplyNotAllowed.into());
        }
        if !cluster.apply_enabled {
            return Err(PreviewError::ApplyOffForCluster(cluster.name.clone()).into());
        }
        if actor.role < Role::Editor {
            return Err(PreviewError::ApplyNeedsEditor.into());
        }
        Ok(())
    }

    async fn load(&self, id: &str) -> Result<Stored> {
        let mut conn = self.db.reads.acquire().await?;
        storage::load(&mut conn, &self.sealer, id).await
    }
}
