//! Handles a form once, however often a browser sends it, by keeping its reply for a moment.

use std::time::Duration;

use anyhow::Context;
use chrono::TimeDelta;
use tokio::time::sleep;

use crate::service::shared::error::Result;
use crate::service::shared::secrets;
use crate::service::shared::vault::Vault;
use crate::store::postgres::database::Database;
use crate::store::runtime::form_replies;

/// After this long without a reply, the process that was handling the form is taken to have
/// stopped.
const LONGEST_HANDLING: TimeDelta = TimeDelta::minutes(2);
/// How long after the reply a repeat still counts as the same click.
const REPLY_LIFE: TimeDelta = TimeDelta::seconds(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// One form, as one session sent it.
pub struct Submission {
    id: [u8; 32],
    vault: Vault,
}

impl Submission {
    /// `fingerprint` must depend on the session's secret, so that the database alone cannot open
    /// the reply.
    pub fn new(fingerprint: &str) -> Self {
        Self {
            id: secrets::digest(&format!("id {fingerprint}")),
            vault: Vault::new(&format!("key {fingerprint}")),
        }
    }
}

pub struct FormReplies {
    pub db: Database,
}

impl FormReplies {
    /// Waits for the reply to an earlier copy of this form.
    ///
    /// `None` means that there is no such copy. The caller then handles the form, and either keeps
    /// its reply or releases it.
    pub async fn await_earlier(&self, form: &Submission) -> Result<Option<String>> {
        loop {
            let mut conn = self.db.brief.acquire().await?;
            if form_replies::reserve(&mut conn, &form.id, LONGEST_HANDLING).await? {
                return Ok(None);
            }
            if let Some(sealed) = form_replies::find(&mut conn, &form.id).await? {
                let reply = form
                    .vault
                    .open(&sealed)
                    .context("the stored reply to a form is damaged")?;
                return Ok(Some(reply));
            }
            drop(conn);
            sleep(POLL_INTERVAL).await;
        }
    }

    pub async fn keep(&self, form: &Submission, reply: &str) -> Result<()> {
        let sealed = form.vault.seal(reply)?;
        let mut conn = self.db.brief.acquire().await?;
        Ok(form_replies::keep(&mut conn, &form.id, &sealed, REPLY_LIFE).await?)
    }

    /// Lets the next copy of this form be handled anew.
    pub async fn release(&self, form: &Submission) -> Result<()> {
        let mut conn = self.db.brief.acquire().await?;
        Ok(form_replies::release(&mut conn, &form.id).await?)
    }
}
