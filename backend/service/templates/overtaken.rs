//! Saved edits that never took effect, and that a later change has overtaken.

use serde_json::Value;

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::TemplateId;
use crate::domain::base::invalid::Invalid;
use crate::domain::previews::step::Step;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::overtaken::{SavedEdit, carry};
use crate::domain::templates::view::{Revision, Template};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::{TemplateEdit, off_thread};
use crate::store::access::audit;
use crate::store::{self, PgConnection};

fn overtaken_revision(template: &Template) -> Result<i32> {
    let none = || {
        Error::Conflict(format!(
            "{} {} has no edit that was overtaken.",
            template.kind, template.name
        ))
    };
    template.overtaken_revision.ok_or_else(none)
}

impl App {
    /// Remembers what a new revision changes, so that it is missed if something else takes effect in its place.
    pub async fn note_unapplied(
        &self,
        conn: &mut PgConnection,
        id: TemplateId,
        revision: i32,
        document: &Document,
    ) -> Result<()> {
        let masked = |document: &Document| self.mask(&document.defaulted(&Target::default()));
        let mut before = Value::Null;
        if let Some(base) = self.base_of(conn, id, revision).await?
            && let Ok(mut base) = Source::read_one(&base.source)
        {
            base.belongs_to(document.name());
            before = masked(&base);
        }
        let edit = SavedEdit {
            before,
            after: masked(document),
        };
        Ok(store::templates::set_unapplied(conn, id, revision, &edit).await?)
    }

    /// The last revision that had been live when this one was saved.
    async fn base_of(
        &self,
        conn: &mut PgConnection,
        id: TemplateId,
        revision: i32,
    ) -> Result<Option<Revision>> {
        let Some(base) = store::templates::live_before(conn, id, revision).await? else {
            return Ok(None);
        };
        Ok(self.open_revisions(conn, id, base, 1).await?.pop())
    }

    /// A warning for each saved edit that a change would leave out.
    pub async fn edits_left_out(&self, steps: &[Step]) -> Result<Vec<Invalid>> {
        let mut conn = self.conn().await?;
        let mut warnings = Vec::new();
        for step in steps {
            let (Some(id), Some(after)) = (step.template_id, &step.after) else {
                continue;
            };
            let Some(unapplied) = store::templates::unapplied(&mut conn, id).await? else {
                continue;
            };
            let Some(saved) = self
                .open_revisions(&mut conn, id, unapplied.revision, 1)
                .await?
                .pop()
            else {
                continue;
            };
            if saved.source != step.source && !unapplied.edit.is_in(&self.mask(after)) {
                warnings.push(Invalid::new(format!(
                    "This leaves out revision {} of {}, which {} saved and nobody has applied. \
                     The template's page can carry that edit onto the live text afterwards.",
                    saved.number,
                    step.title(),
                    saved.author.unwrap_or_default(),
                )));
            }
        }
        Ok(warnings)
    }

    /// Saves the latest text with the changes of the overtaken edit, as a new revision.
    pub async fn carry_overtaken_edit(&self, actor: &Actor, id: &str) -> Result<Revision> {
        let template = self.whole_template(id).await?;
        let edit = self
            .whole_revision(&template, Some(overtaken_revision(&template)?))
            .await?;
        let base = self
            .base_of(&mut *self.conn().await?, template.id, edit.number)
            .await?;
        let base = base.map(|base| base.source).unwrap_or_default();
        let base_revision = template.latest_revision;
        let carried = format!(
            "Revision {}, carried onto revision {base_revision}",
            edit.number
        );
        let source = off_thread(move || carry(&base, &edit.source, &template.source)).await??;
        let message = Some(edit.message.unwrap_or(carried));
        let saved = self
            .edit_template(
                actor,
                id,
                &TemplateEdit {
                    source,
                    message,
                    base_revision,
                },
            )
            .await?;
        // The latest text had all of the edit already.
        if saved.number == base_revision {
            self.discard_overtaken_edit(actor, id).await?;
        }
        Ok(saved)
    }

    /// The revision stays in the template's history, and is no longer missed.
    pub async fn discard_overtaken_edit(&self, actor: &Actor, id: &str) -> Result<()> {
        let template = self.whole_template(id).await?;
        let revision = overtaken_revision(&template)?;
        let mut tx = self.db.begin().await?;
        store::templates::clear_unapplied(&mut tx, template.id, revision).await?;
        let subject = format!("{} {}, revision {revision}", template.kind, template.name);
        audit::record(&mut tx, actor, "template.discard-edit", &subject).await?;
        Ok(tx.commit().await?)
    }
}
