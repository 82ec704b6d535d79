//! Asks a server what the files would change in one of its clusters.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use url::Url;

use crate::cli::api_client::{self, Refusal};
use crate::cli::endpoints::base_url;
use crate::cli::plans::inputs;
use crate::collect::plans::files::{Fault, Files, Transcript};
use crate::domain::base::invalid::Invalid;
use crate::domain::plans::view::Plan;

pub struct Question<'a> {
    pub server: Option<&'a Url>,
    pub cluster: &'a str,
    pub consolidate: bool,
}

/// The files are read here first, so that faults have their lines and no Secret is sent.
pub async fn plan(paths: &[PathBuf], question: &Question<'_>) -> Result<Plan> {
    let server = match question.server {
        Some(server) => server.clone(),
        None => server_of_variable()?,
    };
    let mut files = Files::with_transcript();
    inputs::read_into(&mut files, paths)?;
    let transcript = files.take_transcript();
    let notes = files.into_change().notes;

    let body = json!({
        "cluster": question.cluster,
        "source": transcript.text,
        "consolidate": question.consolidate,
    });
    let reply = api_client::post(&server, "plans", &body)
        .await
        .map_err(|error| in_users_files(error, &transcript))?;
    let mut plan: Plan = api_client::read(&reply)?;

    for note in notes {
        if !plan.not_checked.contains(&note) {
            plan.not_checked.push(note);
        }
    }
    Ok(plan)
}

/// clap does not read the variable, since it would then ask for `--cluster` in every plan.
fn server_of_variable() -> Result<Url> {
    let text = std::env::var("NODELEDGER_SERVER")
        .context("--cluster needs --server URL, or the variable NODELEDGER_SERVER")?;
    base_url(&text).map_err(|fault| anyhow!("NODELEDGER_SERVER: {fault}"))
}

/// Turns a fault on a line of the transcript into one of the object that the line came from.
fn in_users_files(error: anyhow::Error, transcript: &Transcript) -> anyhow::Error {
    let refusal = error.downcast_ref::<Refusal>();
    let invalid = refusal.and_then(|refusal| refusal.errors.first());
    match invalid.and_then(|invalid| locate(invalid, transcript)) {
        Some(fault) => fault.into(),
        None => error,
    }
}

fn locate(invalid: &Invalid, transcript: &Transcript) -> Option<Fault> {
    let index = usize::try_from(invalid.line?).ok()?.checked_sub(1)?;
    let origin = transcript.origins.get(index)?;
    Some(Fault {
        file: origin.file.to_string(),
        invalid: invalid.clone().on_line(origin.line),
    })
}
