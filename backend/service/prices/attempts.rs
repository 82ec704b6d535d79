//! Tries one account after another, for prices that any account of a cloud can fetch.

use std::collections::VecDeque;

use anyhow::anyhow;

use crate::domain::accounts::account::CloudAccount;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::job::Job;
use crate::service::accounts::inventory::INVENTORY_JOB;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::Db;

pub struct Attempts {
    untried: VecDeque<CloudAccount>,
    /// A sentence for each account that has failed.
    pub failures: Vec<String>,
}

impl Attempts {
    /// Begins with the accounts that can read a region. Those whose inventory works come first,
    /// since a broken account may take minutes to fail.
    pub async fn begin(db: &Db, cloud: Cloud, region: &str) -> Result<Self> {
        let mut conn = db.acquire().await?;
        let jobs = store::runtime::jobs::list(&mut conn).await?;
        let mut accounts = store::accounts::list(&mut conn).await?;
        accounts.retain(|account| account.serves(cloud, region));
        accounts.sort_by_cached_key(|account| !has_working_inventory(account, &jobs));
        Ok(Self {
            untried: accounts.into(),
            failures: Vec::new(),
        })
    }

    pub fn next_account(&mut self) -> Option<CloudAccount> {
        self.untried.pop_front()
    }

    pub fn note_failure(&mut self, account: &CloudAccount, error: &Error) {
        let sentence = format!("With the account {}: {}", account.name, error.with_causes());
        self.failures.push(sentence);
    }

    /// The error for when no account is left.
    pub fn into_error(self) -> Error {
        if self.failures.is_empty() {
            return anyhow!("it needs a cloud account").into();
        }
        anyhow!(self.failures.join(" ")).into()
    }
}

fn has_working_inventory(account: &CloudAccount, jobs: &[Job]) -> bool {
    let keys = account.job_keys();
    jobs.iter().any(|job| {
        let is_its_inventory = job.kind == INVENTORY_JOB && keys.contains(&job.key);
        is_its_inventory && job.succeeded_at.is_some() && job.failures == 0
    })
}
