//! Handling a form once, however often a browser sends it.

use std::time::Duration;

use anyhow::Context;
use chrono::TimeDelta;

use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::service::shared::secrets::{self, Vault};
use crate::store;

/// After this long without a reply, the process that was handling the form is taken to have stopped.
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
    /// `fingerprint` must depend on the session's secret, so that the database alone cannot open the reply.
    pub fn new(fingerprint: &str) -> Self {
        Self {
            id: secrets::digest(&format!("id {fingerprint}")),
            vault: Vault::new(&format!("key {fingerprint}")),
        }
    }
}

impl App {
    /// Waits for the reply to an earlier copy of this form.
    /// `None` means that there is no such copy: the caller handles the form, and then keeps its reply or releases it.
    pub async fn await_earlier_reply(&self, form: &Submission) -> Result<Option<String>> {
        loop {
            let mut conn = self.conn().await?;
            if store::runtime::form_replies::reserve(&mut conn, &form.id, LONGEST_HANDLING).await? {
                return Ok(None);
            }
            if let Some(sealed) = store::runtime::form_replies::find(&mut conn, &form.id).await? {
                let reply = form
                    .vault
                    .open(&sealed)
                    .context("the stored reply to a form is damaged")?;
                return Ok(Some(reply));
            }
            drop(conn);
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub async fn keep_reply(&self, form: &Submission, reply: &str) -> Result<()> {
        let sealed = form.vault.seal(reply)?;
        Ok(store::runtime::form_replies::keep(
            &mut *self.conn().await?,
            &form.id,
            &sealed,
            REPLY_LIFE,
        )
        .await?)
    }

    /// Lets the next copy of this form be handled anew.
    pub async fn release_form(&self, form: &Submission) -> Result<()> {
        Ok(store::runtime::form_replies::release(&mut *self.conn().await?, &form.id).await?)
    }
}
