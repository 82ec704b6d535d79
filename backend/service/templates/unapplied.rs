//! Keeps track of edits that were saved and not applied, so that they are missed if something else
//! takes effect in their place.

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::previews::step::Step;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::overtaken::SavedEdit;
use crate::domain::templates::view::Revision;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::PgConnection;
use crate::store::templates::secrets::RevisionKey;

/// Remembers what a new revision changes.
pub async fn note(
    conn: &mut PgConnection,
    sealer: &Sealer,
    revision: RevisionKey,
    document: &Document,
) -> Result<()> {
    let masked = |document: &Document| sealer.mask(&document.defaulted(&Target::default()));

    let mut before = Value::Null;
    if let Some(base) = base_of(conn, sealer, revision).await?
        && let Ok(mut base) = Source::read_one(&base.source)
    {
        base.belongs_to(document.name());
        before = masked(&base);
    }
    let edit = SavedEdit {
        before,
        after: masked(document),
    };
    Ok(store::templates::set_unapplied(conn, revision.template, revision.number, &edit).await?)
}

/// The last revision that had been live when this one was saved.
pub async fn base_of(
    conn: &mut PgConnection,
    sealer: &Sealer,
    revision: RevisionKey,
) -> Result<Option<Revision>> {
    match store::templates::live_before(conn, revision.template, revision.number).await? {
        Some(base) => sealer.revision_up_to(conn, revision.template, base).await,
        None => Ok(None),
    }
}

/// A warning for each saved edit that these steps would leave out.
pub async fn left_out_by(
    conn: &mut PgConnection,
    sealer: &Sealer,
    steps: &[Step],
) -> Result<Vec<Invalid>> {
    let mut warnings = Vec::new();
    for step in steps {
        if let Some(template) = step.template_id
            && let Some(after) = &step.after
            && let Some(unapplied) = store::templates::unapplied(conn, template).await?
            && let Some(saved) = sealer
                .revision_up_to(conn, template, unapplied.revision)
                .await?
            && saved.source != step.source
            && !unapplied.edit.is_in(&sealer.mask(after))
        {
            warnings.push(Invalid::new(format!(
                "This leaves out revision {} of {}, which {} saved and nobody has applied. The \
                 template's page can carry that edit onto the live text afterwards.",
                saved.number,
                step.title(),
                saved.author.unwrap_or_default(),
            )));
        }
    }
    Ok(warnings)
}
