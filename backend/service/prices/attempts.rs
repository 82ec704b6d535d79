//! Trying one account after another, for prices that any account of a cloud can fetch.

use std::collections::VecDeque;

use anyhow::anyhow;

use crate::domain::accounts::account::CloudAccount;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::job::Job;
use crate::service::accounts::inventory;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

pub struct Attempts {
    untried: VecDeque<CloudAccount>,
    /// A sentence for each account that has failed.
    pub failures: Vec<String>,
}

impl App {
    /// With the accounts that can read a region. Those whose inventory works come first, since a broken one may take
    /// minutes to fail.
    pub async fn attempts(&self, cloud: Cloud, region: &str) -> Result<Attempts> {
        let jobs = self.jobs().await?;
        let mut accounts = self.accounts().await?;
        accounts.retain(|account| account.serves(cloud, region));
        accounts.sort_by_cached_key(|account| !is_working(account, &jobs));
        Ok(Attempts {
            untried: accounts.into(),
            failures: Vec::new(),
        })
    }
}

fn is_working(account: &CloudAccount, jobs: &[Job]) -> bool {
    let keys = account.job_keys();
    let mut own = jobs
        .iter()
        .filter(|job| job.kind == inventory::JOB.name && keys.contains(&job.key));
    own.any(|job| job.succeeded_at.is_some() && job.failures == 0)
}

impl Attempts {
    pub fn next_account(&mut self) -> Option<CloudAccount> {
        self.untried.pop_front()
    }

    pub fn note(&mut self, account: &CloudAccount, error: Error) {
        self.failures.push(format!(
            "With the account {}: {}",
            account.name,
            error.with_causes()
        ));
    }

    /// For when no account is left.
    pub fn into_error(self) -> Error {
        if self.failures.is_empty() {
            return anyhow!("it needs a cloud account").into();
        }
        anyhow!(self.failures.join(" ")).into()
    }
}
