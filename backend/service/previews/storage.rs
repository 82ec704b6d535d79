//! Stores previews with their secrets encrypted, and loads them whole again.

use anyhow::Context;

use crate::domain::base::ids::PreviewId;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Outcome;
use crate::domain::templates::view::Withheld;
use crate::domain::templates::visibility::text::{first_secret, hide_text};
use crate::service::previews::censoring::{censor_of, without_secrets};
use crate::service::previews::error::PreviewError;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::PgConnection;
use crate::store::previews::{Row, Stored};

pub async fn store(conn: &mut PgConnection, sealer: &Sealer, whole: &Stored) -> Result<()> {
    store::previews::put(conn, &row_of(sealer, whole)?).await?;
    if let Some(outcome) = &whole.preview.outcome {
        store_outcome(conn, sealer, whole, outcome).await?;
    }
    Ok(())
}

fn row_of(sealer: &Sealer, whole: &Stored) -> Result<Row> {
    let has_secrets = censor_of(whole).has_secrets();
    let hides_nothing = !has_secrets && hide_text(&whole.source) == whole.source;
    if hides_nothing {
        return Ok(Row {
            is_screened: true,
            ..Row::unscreened(whole.clone())
        });
    }

    let json = serde_json::to_string(whole).context("a preview cannot be stored")?;
    if let Some(sealed) = sealer.key.encrypt(&json)? {
        return Ok(Row {
            sealed: Some(sealed),
            ..screened_row(sealer, whole, Withheld::Sealed)?
        });
    }

    // There is no key. Secrets are left out, but a text that only might hide one is kept.
    if has_secrets || first_secret(&whole.source).is_some() {
        return screened_row(sealer, whole, Withheld::NoKey);
    }
    Ok(Row::unscreened(whole.clone()))
}

/// The row of a preview that has only what viewers may see.
pub fn screened_row(sealer: &Sealer, whole: &Stored, withheld: Withheld) -> Result<Row> {
    let mut steps = Vec::new();
    for step in &whole.steps {
        steps.push(Step {
            source: hide_text(&step.source),
            before: step
                .before
                .as_ref()
                .map(|object| sealer.mask_object(object)),
            wanted: step.wanted.as_ref().map(|manifest| sealer.mask(manifest)),
            after: step.after.as_ref().map(|manifest| sealer.mask(manifest)),
            ..step.clone()
        });
    }
    let screened = Stored {
        preview: without_secrets(whole)?,
        source: hide_text(&whole.source),
        steps,
        withheld: Some(withheld),
    };
    Ok(Row {
        is_screened: true,
        ..Row::unscreened(screened)
    })
}

/// Loads a preview with its secrets, unless its `withheld` says why they are missing.
pub async fn open(
    conn: &mut PgConnection,
    sealer: &Sealer,
    id: PreviewId,
) -> Result<Option<Stored>> {
    let Some(row) = store::previews::get(conn, id).await? else {
        return Ok(None);
    };
    let json = row.sealed.and_then(|sealed| sealer.key.decrypt(&sealed));
    let Some(mut whole) = json.and_then(|json| serde_json::from_str::<Stored>(&json).ok()) else {
        return Ok(Some(row.stored));
    };

    // The outcome came after the preview was encrypted, and is stored apart from it.
    whole.preview.outcome = row.stored.preview.outcome;
    if let Some(outcome) = &mut whole.preview.outcome
        && let Some(sealed_error) = row.sealed_error
        && let Some(error) = sealer.key.decrypt(&sealed_error)
    {
        outcome.error = Some(error);
    }
    Ok(Some(whole))
}

/// Loads the preview that a path names.
pub async fn load(conn: &mut PgConnection, sealer: &Sealer, id: &str) -> Result<Stored> {
    let not_found = || PreviewError::PreviewNotFound(id.to_owned());
    let id = PreviewId(id.parse().map_err(|_| not_found())?);
    Ok(open(conn, sealer, id).await?.ok_or_else(not_found)?)
}

/// Stores how applying has gone so far. The cluster's error may quote a secret.
pub async fn store_outcome(
    conn: &mut PgConnection,
    sealer: &Sealer,
    whole: &Stored,
    outcome: &Outcome,
) -> Result<()> {
    let mut in_clear = outcome.clone();
    let mut sealed_error = None;
    if let Some(error) = &outcome.error {
        let shown = censor_of(whole).cluster_says(error);
        if shown != *error {
            sealed_error = sealer.key.encrypt(error)?;
            in_clear.error = Some(shown);
        }
    }
    store::previews::set_outcome(conn, whole.preview.id, &in_clear, sealed_error.as_deref())
        .await?;
    Ok(())
}
