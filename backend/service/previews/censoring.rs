//! Turns a stored preview into a reply, with or without its secrets.

use anyhow::Context;

use crate::domain::access::scope::Scope;
use crate::domain::base::invalid::Invalid;
use crate::domain::previews::view::Preview;
use crate::domain::templates::visibility::messages::Censor;
use crate::service::shared::error::Result;
use crate::store::previews::Stored;

/// What knows the secrets of a preview, and takes them out of messages.
pub fn censor_of(stored: &Stored) -> Censor {
    let mut manifests = Vec::new();
    for step in &stored.steps {
        manifests.extend(step.before.as_ref().map(|object| &object.manifest));
        manifests.extend(&step.wanted);
        manifests.extend(&step.after);
    }
    Censor::new(&stored.source, manifests)
}

/// The preview without any secret that its findings or its outcome may quote.
pub fn without_secrets(stored: &Stored) -> Result<Preview> {
    let censor = censor_of(stored);
    let mut preview = stored.preview.clone();
    if !censor.has_secrets() {
        return Ok(preview);
    }

    for findings in [
        &mut preview.errors,
        &mut preview.warnings,
        &mut preview.notes,
    ] {
        for finding in findings {
            censor.finding(finding);
        }
    }
    if let Some(outcome) = &mut preview.outcome
        && let Some(error) = &mut outcome.error
    {
        *error = censor.cluster_says(error);
    }

    // Any other text of the reply may quote a secret too.
    let mut reply = serde_json::to_value(preview).context("a preview cannot be written")?;
    censor.reply(&mut reply);
    Ok(serde_json::from_value(reply).context("a censored preview cannot be read")?)
}

/// Whether a reply has the secrets of its templates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Shown,
    Hidden,
}

impl Secrets {
    pub fn for_reader(scope: &Scope) -> Self {
        if scope.sees_secrets() {
            Self::Shown
        } else {
            Self::Hidden
        }
    }
}

/// A preview as a reply, with its diffs.
pub fn reply_of(stored: Stored, secrets: Secrets) -> Result<Preview> {
    let mut preview = match secrets {
        Secrets::Hidden => without_secrets(&stored)?,
        Secrets::Shown => stored.preview,
    };
    preview.summary = preview.headline();
    let hides_secrets = secrets == Secrets::Hidden || stored.withheld.is_some();
    for (object, step) in preview.impact.objects.iter_mut().zip(&stored.steps) {
        object.diff = step.diff(hides_secrets);
    }
    if let Some(withheld) = stored.withheld {
        let note = format!("This preview is not stored whole. {}", withheld.label());
        preview.notes.push(Invalid::new(note));
    }
    Ok(preview)
}
