//! Carries over or discards a saved edit that never took effect, and that a later change has
//! overtaken.

use tokio::task::spawn_blocking;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::templates::overtaken::carry;
use crate::domain::templates::view::{Revision, Template};
use crate::service::shared::error::Result;
use crate::service::templates::error::TemplateError;
use crate::service::templates::requests::TemplateEdit;
use crate::service::templates::service::Templates;
use crate::service::templates::unapplied;
use crate::store;
use crate::store::access::audit;
use crate::store::templates::secrets::RevisionKey;

impl Templates {
    /// Saves the latest text with the changes of the overtaken edit, as a new revision.
    pub async fn carry_overtaken_edit(&self, actor: &Actor, id: &str) -> Result<Revision> {
        actor.require(Role::Editor)?;
        let mut conn = self.db.writes.acquire().await?;
        let template = self.sealer.load_template(&mut conn, id).await?;
        let number = overtaken_revision(&template)?;
        let overtaken = self
            .sealer
            .load_revision(&mut conn, &template, Some(number))
            .await?;
        let key = RevisionKey {
            template: template.id,
            number,
        };
        let base = unapplied::base_of(&mut conn, &self.sealer, key).await?;
        drop(conn);

        let base_text = base.map(|base| base.source).unwrap_or_default();
        let source = spawn_blocking(move || carry(&base_text, &overtaken.source, &template.source))
            .await??;

        let latest = template.latest_revision;
        let default_message = format!("Revision {number}, carried onto revision {latest}");
        let edit = TemplateEdit {
            source,
            message: Some(overtaken.message.unwrap_or(default_message)),
            base_revision: latest,
        };
        let saved = self.edit(actor, id, &edit).await?;

        let latest_had_it_all = saved.number == latest;
        if latest_had_it_all {
            self.discard_overtaken_edit(actor, id).await?;
        }
        Ok(saved)
    }

    /// The revision stays in the template's history, and is no longer missed.
    pub async fn discard_overtaken_edit(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require(Role::Editor)?;
        let mut tx = self.db.writes.begin().await?;
        let template = self.sealer.load_template(&mut tx, id).await?;
        let number = overtaken_revision(&template)?;
        store::templates::clear_unapplied(&mut tx, template.id, number).await?;

        let subject = format!("{} {}, revision {number}", template.kind, template.name);
        audit::record(&mut tx, actor, "template.discard-edit", &subject).await?;
        Ok(tx.commit().await?)
    }
}

fn overtaken_revision(template: &Template) -> Result<i32> {
    let Some(number) = template.overtaken_revision else {
        let title = format!("{} {}", template.kind, template.name);
        return Err(TemplateError::NoOvertakenEdit(title).into());
    };
    Ok(number)
}
