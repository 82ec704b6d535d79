//! Storing previews with their secrets encrypted, and showing them with or without those.

use crate::domain::base::ids::PreviewId;
use crate::domain::base::invalid::Invalid;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Outcome, Preview};
use crate::domain::templates::view::Withheld;
use crate::domain::templates::visibility::messages::Censor;
use crate::domain::templates::visibility::text::{first_secret, hide_text};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::sealing::SET_A_KEY;
use crate::store::previews::{Row, Stored};
use crate::store::{self, PgConnection};

fn censor_of(stored: &Stored) -> Censor {
    let manifests = stored.steps.iter().flat_map(|step| {
        let before = step.before.iter().map(|live| &live.manifest);
        before.chain(&step.wanted).chain(&step.after)
    });
    Censor::new(&stored.source, manifests)
}

fn without_secrets(preview: &Preview, censor: &Censor) -> Result<Preview> {
    let mut preview = preview.clone();
    if !censor.has_secrets() {
        return Ok(preview);
    }
    for finding in preview
        .errors
        .iter_mut()
        .chain(&mut preview.warnings)
        .chain(&mut preview.notes)
    {
        censor.finding(finding);
    }
    if let Some(outcome) = &mut preview.outcome {
        outcome.error = outcome
            .error
            .as_deref()
            .map(|error| censor.cluster_says(error));
    }
    let mut reply = serde_json::to_value(preview).map_err(anyhow::Error::from)?;
    censor.reply(&mut reply);
    Ok(serde_json::from_value(reply).map_err(anyhow::Error::from)?)
}

/// A preview as a reply, with its diffs.
pub fn shown(stored: Stored, hides_secrets: bool) -> Result<Preview> {
    let mut preview = if hides_secrets {
        without_secrets(&stored.preview, &censor_of(&stored))?
    } else {
        stored.preview
    };
    let hides_secrets = hides_secrets || stored.withheld.is_some();
    for (object, step) in preview.impact.objects.iter_mut().zip(&stored.steps) {
        object.diff = step.diff(hides_secrets);
    }
    if let Some(withheld) = stored.withheld {
        preview.notes.push(Invalid::new(format!(
            "This preview is not stored whole. {}",
            withheld.label()
        )));
    }
    Ok(preview)
}

/// Applying sends what is stored, so that must be whole.
pub fn require_whole(stored: &Stored) -> Result<()> {
    let Some(withheld) = stored.withheld else {
        return Ok(());
    };
    let remedy = if withheld == Withheld::NoKey {
        SET_A_KEY
    } else {
        "Make a new one."
    };
    Err(Error::Conflict(format!(
        "This preview cannot be applied. {} {remedy}",
        withheld.label()
    )))
}

impl App {
    pub async fn store_preview(&self, conn: &mut PgConnection, whole: &Stored) -> Result<()> {
        let has_secrets = censor_of(whole).has_secrets();
        let row = if !has_secrets && hide_text(&whole.source) == whole.source {
            Row {
                is_screened: true,
                ..Row::unscreened(whole.clone())
            }
        } else if let Some(sealed) =
            self.encrypt(&serde_json::to_string(whole).map_err(anyhow::Error::from)?)?
        {
            Row {
                sealed: Some(sealed),
                ..self.screened(whole, Withheld::Sealed)?
            }
        } else if has_secrets || first_secret(&whole.source).is_some() {
            self.screened(whole, Withheld::NoKey)?
        } else {
            Row::unscreened(whole.clone())
        };
        store::previews::put(conn, &row).await?;
        match &whole.preview.outcome {
            Some(outcome) => self.store_outcome(conn, whole, outcome).await,
            None => Ok(()),
        }
    }

    /// The row of a preview that has only what viewers may see.
    pub fn screened(&self, whole: &Stored, withheld: Withheld) -> Result<Row> {
        let masked = |step: &Step| Step {
            source: hide_text(&step.source),
            before: step
                .before
                .as_ref()
                .map(|live| live.masked(&|secret| self.fingerprint(secret))),
            wanted: step.wanted.as_ref().map(|manifest| self.mask(manifest)),
            after: step.after.as_ref().map(|manifest| self.mask(manifest)),
            ..step.clone()
        };
        let stored = Stored {
            preview: without_secrets(&whole.preview, &censor_of(whole))?,
            source: hide_text(&whole.source),
            steps: whole.steps.iter().map(masked).collect(),
            withheld: Some(withheld),
        };
        Ok(Row {
            is_screened: true,
            ..Row::unscreened(stored)
        })
    }

    /// With its secrets, unless `withheld` says why not.
    pub async fn open_preview(
        &self,
        conn: &mut PgConnection,
        id: PreviewId,
    ) -> Result<Option<Stored>> {
        let Some(row) = store::previews::get(conn, id).await? else {
            return Ok(None);
        };
        let whole = row
            .sealed
            .and_then(|sealed| serde_json::from_str::<Stored>(&self.decrypt(&sealed)?).ok());
        let Some(mut whole) = whole else {
            return Ok(Some(row.stored));
        };
        whole.preview.outcome = row.stored.preview.outcome;
        if let Some(outcome) = &mut whole.preview.outcome
            && let Some(error) = row.sealed_error.and_then(|sealed| self.decrypt(&sealed))
        {
            outcome.error = Some(error);
        }
        Ok(Some(whole))
    }

    /// Stores how applying has gone so far.
    pub async fn store_outcome(
        &self,
        conn: &mut PgConnection,
        whole: &Stored,
        outcome: &Outcome,
    ) -> Result<()> {
        let mut in_clear = outcome.clone();
        let mut sealed_error = None;
        if let Some(error) = &outcome.error {
            let shown = censor_of(whole).cluster_says(error);
            if shown != *error {
                sealed_error = self.encrypt(error)?;
                in_clear.error = Some(shown);
            }
        }
        Ok(
            store::previews::set_outcome(
                conn,
                whole.preview.id,
                &in_clear,
                sealed_error.as_deref(),
            )
            .await?,
        )
    }
}
