//! Signs in to Google Cloud.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use gcp_auth::{CustomServiceAccount, TokenProvider};

use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::Fetcher;
use crate::collect::refusal::explain_error;

pub async fn sign_in(http: &CloudHttp, account: &AccountWithSecrets) -> Result<Fetcher> {
    let provider: Arc<dyn TokenProvider> =
        match account.secret("GOOGLE_CREDENTIALS") {
            // The parser's own words could quote the key.
            Some(key) => Arc::new(CustomServiceAccount::from_json(&key).map_err(|_| {
                anyhow!("GOOGLE_CREDENTIALS is not a service account's key in JSON")
            })?),
            None => {
                ensure!(
                    http.endpoints.is_online,
                    "nodeledger runs with --offline, so it needs GOOGLE_CREDENTIALS"
                );
                gcp_auth::provider().await.map_err(|error| {
                    anyhow!("found no Google credentials: {}", explain_error(&error))
                })?
            }
        };
    let token = provider
        .token(&["https://www.googleapis.com/auth/cloud-platform"])
        .await;
    Ok(http.fetcher.with_token(
        token
            .map_err(|error| anyhow!("Google gave no token: {}", explain_error(&error)))?
            .as_str(),
    ))
}
