//! Secrets that are stored already: sealing those that are in clear, and erasing them.

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::TemplateId;
use crate::domain::templates::sealing::{Sealing, StoredText};
use crate::domain::templates::view::{Erasure, Template, Withheld};
use crate::domain::templates::visibility::text::hide_text;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::store::access::audit;
use crate::store::templates::secrets::{self, RevisionKey};
use crate::store::{self, PgConnection};

impl App {
    /// Seals what earlier releases have stored in clear. Without a key it stays as it is, since nothing may be lost.
    pub async fn seal_stored_templates(&self) -> Result<()> {
        if self.config.vault.is_none() {
            tracing::warn!(
                "NODELEDGER_SECRET_KEY is not set, so the secrets of templates cannot be stored"
            );
            return Ok(());
        }
        loop {
            let sealed = self.seal_some_revisions().await?
                + self.seal_some_objects().await?
                + self.seal_some_previews().await?;
            if sealed == 0 {
                return Ok(());
            }
        }
    }

    async fn seal_some_revisions(&self) -> Result<usize> {
        let mut tx = self.db.begin().await?;
        let revisions = secrets::unscreened_revisions(&mut tx).await?;
        for revision in &revisions {
            let key = RevisionKey {
                template: revision.template,
                number: revision.number,
            };
            let manifest = revision
                .live_manifest
                .as_ref()
                .map(|manifest| self.mask(manifest));
            secrets::replace_text(
                &mut tx,
                key,
                &self.seal_text(&revision.source)?,
                manifest.as_ref(),
            )
            .await?;
        }
        tx.commit().await?;
        Ok(revisions.len())
    }

    async fn seal_some_objects(&self) -> Result<usize> {
        let mut tx = self.db.begin().await?;
        let templates = secrets::unscreened_templates(&mut tx).await?;
        for template in &templates {
            secrets::replace_live(&mut tx, template.id, &self.seal_object(&template.live)?).await?;
        }
        tx.commit().await?;
        Ok(templates.len())
    }

    async fn seal_some_previews(&self) -> Result<usize> {
        let mut tx = self.db.begin().await?;
        let previews = secrets::unscreened_previews(&mut tx).await?;
        for id in &previews {
            if let Some(whole) = self.open_preview(&mut tx, *id).await? {
                self.store_preview(&mut tx, &whole).await?;
            }
        }
        tx.commit().await?;
        Ok(previews.len())
    }

    /// Leaves of a template's revisions and previews only what viewers see.
    ///
    /// The live revision is kept: a cluster would report it again, and previews compare with it. A file counts as in
    /// effect until its template is archived.
    pub async fn erase_secrets(&self, actor: &Actor, id: &str) -> Result<Erasure> {
        let id = self.whole_template(id).await?.id;
        let mut tx = self.db.begin().await?;
        store::templates::lock(&mut tx, id).await?;
        let template = store::templates::load(&mut tx, &[id]).await?.remove(0);
        let is_retired_file = template.is_file() && template.archived_at.is_some();
        let kept_revision = if is_retired_file {
            None
        } else {
            template.live_revision
        };
        let erasure = Erasure {
            revisions: self.erase_revisions(&mut tx, id, kept_revision).await?,
            previews: self.erase_previews(&mut tx, &template).await?,
            kept_revision,
        };
        if kept_revision.is_none() {
            self.erase_object(&mut tx, &template).await?;
        }
        audit::record(
            &mut tx,
            actor,
            "template.erase-secrets",
            &format!("{} {}", template.kind, template.name),
        )
        .await?;
        tx.commit().await?;
        Ok(erasure)
    }

    async fn erase_revisions(
        &self,
        conn: &mut PgConnection,
        id: TemplateId,
        kept: Option<i32>,
    ) -> Result<Vec<i32>> {
        let mut erased = Vec::new();
        for revision in secrets::revisions_with_secrets(conn, id).await? {
            let in_clear = hide_text(&revision.source);
            let has_secrets = revision.is_sealed || in_clear != revision.source;
            if !has_secrets || kept == Some(revision.number) {
                continue;
            }
            let text = StoredText {
                in_clear,
                sealed: None,
                withheld: Some(Withheld::Erased),
                is_screened: true,
            };
            let manifest = revision
                .live_manifest
                .as_ref()
                .map(|manifest| self.mask(manifest));
            let key = RevisionKey {
                template: id,
                number: revision.number,
            };
            secrets::replace_text(conn, key, &text, manifest.as_ref()).await?;
            erased.push(revision.number);
        }
        Ok(erased)
    }

    async fn erase_previews(&self, conn: &mut PgConnection, template: &Template) -> Result<i64> {
        let mut erased = 0;
        for id in secrets::previews_with_secrets(conn, template).await? {
            let Some(row) = store::previews::get(conn, id).await? else {
                continue;
            };
            store::previews::put(conn, &self.screened(&row.stored, Withheld::Erased)?).await?;
            erased += 1;
        }
        Ok(erased)
    }

    async fn erase_object(&self, conn: &mut PgConnection, template: &Template) -> Result<()> {
        let Some(cluster) = template.cluster_id else {
            return Ok(());
        };
        let Some(live) = store::templates::live(conn, cluster, Some(template.id))
            .await?
            .pop()
        else {
            return Ok(());
        };
        let mut erased = live.masked(&|secret| self.fingerprint(secret));
        erased.sealing = Some(Sealing::default());
        Ok(secrets::replace_live(conn, template.id, &erased).await?)
    }
}
