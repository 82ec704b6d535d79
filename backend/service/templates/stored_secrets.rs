//! Seals the secrets that are stored in clear, and erases a template's secrets on request.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::base::ids::TemplateId;
use crate::domain::templates::sealing::{Sealing, StoredText};
use crate::domain::templates::view::{Erasure, Template, Withheld};
use crate::domain::templates::visibility::text::hide_text;
use crate::service::previews::storage;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::postgres::database::Database;
use crate::store::templates::secrets::{self, RevisionKey, RevisionRow};

pub struct StoredSecrets {
    pub db: Database,
    pub sealer: Sealer,
}

impl StoredSecrets {
    /// Seals what was stored in clear, by an earlier release or before the key was set. Without a
    /// key it stays as it is, since nothing may be lost.
    pub async fn seal_all(&self) -> Result<()> {
        if !self.sealer.key.is_set() {
            tracing::warn!(
                "NODELEDGER_SECRET_KEY is not set, so the secrets of templates cannot be stored"
            );
            return Ok(());
        }
        while self.seal_some_revisions().await? > 0 {}
        while self.seal_some_objects().await? > 0 {}
        while self.seal_some_previews().await? > 0 {}
        Ok(())
    }

    async fn seal_some_revisions(&self) -> Result<usize> {
        let mut tx = self.db.writes.begin().await?;
        let revisions = secrets::unscreened_revisions(&mut tx).await?;
        for revision in &revisions {
            let text = self.sealer.seal_text(&revision.source)?;
            self.replace_text(&mut tx, revision, &text).await?;
        }
        tx.commit().await?;
        Ok(revisions.len())
    }

    async fn seal_some_objects(&self) -> Result<usize> {
        let mut tx = self.db.writes.begin().await?;
        let templates = secrets::unscreened_templates(&mut tx).await?;
        for template in &templates {
            let sealed = self.sealer.seal_object(&template.live)?;
            secrets::replace_live(&mut tx, template.id, &sealed).await?;
        }
        tx.commit().await?;
        Ok(templates.len())
    }

    async fn seal_some_previews(&self) -> Result<usize> {
        let mut tx = self.db.writes.begin().await?;
        let previews = secrets::unscreened_previews(&mut tx).await?;
        for id in &previews {
            if let Some(whole) = storage::open(&mut tx, &self.sealer, *id).await? {
                storage::store(&mut tx, &self.sealer, &whole).await?;
            }
        }
        tx.commit().await?;
        Ok(previews.len())
    }

    /// Leaves of a template's revisions and previews only what viewers see.
    ///
    /// The live revision is kept, since a cluster would report it again and previews compare with
    /// it. A file counts as live until its template is archived.
    pub async fn erase(&self, actor: &Actor, id: &str) -> Result<Erasure> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        let unlocked = self.sealer.load_template(&mut tx, id).await?;
        store::templates::lock(&mut tx, unlocked.id).await?;
        // Another revision may have become live before the lock was taken.
        let template = self.sealer.load_template(&mut tx, id).await?;

        let is_retired_file = template.is_file() && template.archived_at.is_some();
        let kept_revision = if is_retired_file {
            None
        } else {
            template.live_revision
        };
        let erasure = Erasure {
            revisions: self
                .erase_revisions(&mut tx, template.id, kept_revision)
                .await?,
            previews: self.erase_previews(&mut tx, &template).await?,
            kept_revision,
        };
        if kept_revision.is_none() {
            self.erase_object(&mut tx, &template).await?;
        }

        let subject = format!("{} {}", template.kind, template.name);
        audit::record(&mut tx, actor, "template.erase-secrets", &subject).await?;
        tx.commit().await?;
        Ok(erasure)
    }

    /// Returns the numbers of the revisions that had secrets.
    async fn erase_revisions(
        &self,
        conn: &mut PgConnection,
        template: TemplateId,
        kept: Option<i32>,
    ) -> Result<Vec<i32>> {
        let mut erased = Vec::new();
        for revision in secrets::revisions_with_secrets(conn, template).await? {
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
            self.replace_text(conn, &revision, &text).await?;
            erased.push(revision.number);
        }
        Ok(erased)
    }

    /// Returns how many previews had secrets.
    async fn erase_previews(&self, conn: &mut PgConnection, template: &Template) -> Result<i64> {
        let mut erased = 0;
        for id in secrets::previews_with_secrets(conn, template).await? {
            if let Some(row) = store::previews::get(conn, id).await? {
                let screened = storage::screened_row(&self.sealer, &row.stored, Withheld::Erased)?;
                store::previews::put(conn, &screened).await?;
                erased += 1;
            }
        }
        Ok(erased)
    }

    async fn erase_object(&self, conn: &mut PgConnection, template: &Template) -> Result<()> {
        if let Some(cluster) = template.cluster_id
            && let Some(object) = store::templates::live(conn, cluster, Some(template.id))
                .await?
                .pop()
        {
            let mut erased = self.sealer.mask_object(&object);
            erased.sealing = Some(Sealing::default());
            secrets::replace_live(conn, template.id, &erased).await?;
        }
        Ok(())
    }

    /// Replaces a revision's text, and masks the manifest that is stored with it.
    async fn replace_text(
        &self,
        conn: &mut PgConnection,
        revision: &RevisionRow,
        text: &StoredText,
    ) -> Result<()> {
        let key = RevisionKey {
            template: revision.template,
            number: revision.number,
        };
        let manifest = revision.live_manifest.as_ref();
        let masked = manifest.map(|manifest| self.sealer.mask(manifest));
        Ok(secrets::replace_text(conn, key, text, masked.as_ref()).await?)
    }
}
