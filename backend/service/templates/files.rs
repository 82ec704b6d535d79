//! Records when a file was put into effect. Other tools do that, such as Terraform or Helm, so
//! nodeledger has only the user's word for when.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::time;
use crate::domain::base::time::Time;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::view::Template;
use crate::domain::templates::visibility::text::is_incomplete;
use crate::service::shared::error::Result;
use crate::service::templates::error::TemplateError;
use crate::service::templates::requests::InEffect;
use crate::service::templates::revisions::TypedRevision;
use crate::service::templates::sealer::Sealer;
use crate::service::templates::service::Templates;
use crate::store;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::runtime::leases;
use crate::store::templates::secrets::RevisionKey;

impl Templates {
    pub async fn mark_in_effect(
        &self,
        actor: &Actor,
        id: &str,
        request: &InEffect,
    ) -> Result<Template> {
        actor.require(Role::Editor)?;
        let mut tx = self.db.writes.begin().await?;
        let template = self.sealer.load_template(&mut tx, id).await?;
        let revision = self
            .sealer
            .load_revision(&mut tx, &template, request.revision)
            .await?;
        let mut document = Source::read_one(&revision.source)?;
        document.belongs_to(&template.name);

        let cluster = match template.cluster_id {
            Some(cluster) if template.is_file() => cluster,
            _ => return Err(TemplateError::TemplateIsNoFile.into()),
        };
        let mut number = revision.number;
        if let Some(withheld) = revision.withheld
            && is_incomplete(&revision.source)
        {
            return Err(TemplateError::RevisionNotWhole { number, withheld }.into());
        }
        let since = self
            .checked_since(&mut tx, &template, request.since)
            .await?;

        leases::lock(&mut tx, cluster).await?;
        // Revisions take effect in the order of their numbers, so going back makes a new one.
        if template.live_revision > Some(number) {
            let message = format!("Roll back to revision {number}");
            let copy = TypedRevision {
                author: actor,
                message: Some(&message),
                source: &revision.source,
            };
            number = self.sealer.add_revision(&mut tx, template.id, copy).await?;
        }
        let key = RevisionKey {
            template: template.id,
            number,
        };
        put_in_effect(&mut tx, &self.sealer, cluster, key, &document, since).await?;

        let subject = format!("{}, revision {number}", document.title());
        audit::record(&mut tx, actor, "template.in-effect", &subject).await?;
        let changed = self.sealer.load_template(&mut tx, id).await?;
        tx.commit().await?;
        Ok(changed)
    }

    /// Nodes are credited to revisions by their times, which must therefore be in order.
    async fn checked_since(
        &self,
        conn: &mut PgConnection,
        template: &Template,
        since: Option<Time>,
    ) -> Result<Time> {
        let now = time::now();
        let Some(since) = since else {
            return Ok(now);
        };
        if since > now {
            return Err(Invalid::field("since", "must not lie in the future").into());
        }

        let live = self
            .sealer
            .load_revision(conn, template, template.live_revision)
            .await?;
        if let Some(live_at) = live.live_at
            && since < live_at
        {
            let number = live.number;
            let message =
                format!("must not lie before {live_at}, when revision {number} took effect");
            return Err(Invalid::field("since", message).into());
        }
        Ok(since)
    }
}

/// Makes a revision of a file the live one, and derives the nodes since then again. It does nothing
/// for a kind that clusters have. The caller has locked the cluster's lease.
pub async fn put_in_effect(
    conn: &mut PgConnection,
    sealer: &Sealer,
    cluster: ClusterId,
    revision: RevisionKey,
    document: &Document,
    since: Time,
) -> Result<()> {
    let Some(file) = document.kind.file() else {
        return Ok(());
    };
    let object = LiveObject {
        manifest: document.defaulted(&Target::default()),
        ..LiveObject::default()
    };
    let sealed = sealer.seal_object(&object)?;
    store::templates::live::set_in_effect(conn, revision.template, revision.number, since, &sealed)
        .await?;
    Ok(store::ingest::derive_again(conn, cluster, file.provisioner, since).await?)
}
