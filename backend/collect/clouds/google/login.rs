//! Signs in to Google Cloud, with a service account's key or with the credentials that Google's
//! library finds where nodeledger runs.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use gcp_auth::{CustomServiceAccount, TokenProvider};

use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::Fetcher;
use crate::collect::refusal::explain_error;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Returns a fetcher that sends a token for Google's APIs.
pub async fn sign_in(http: &CloudHttp, account: &AccountWithSecrets) -> Result<Fetcher> {
    let provider = token_provider(http, account).await?;
    let token = provider
        .token(&[SCOPE])
        .await
        .map_err(|error| anyhow!("Google gave no token: {}", explain_error(&error)))?;
    Ok(http.fetcher.with_token(token.as_str()))
}

async fn token_provider(
    http: &CloudHttp,
    account: &AccountWithSecrets,
) -> Result<Arc<dyn TokenProvider>> {
    if let Some(key) = account.secret("GOOGLE_CREDENTIALS") {
        // The parser's own error could quote the key.
        let service_account = CustomServiceAccount::from_json(&key)
            .map_err(|_| anyhow!("GOOGLE_CREDENTIALS is not a service account's key in JSON"))?;
        return Ok(Arc::new(service_account));
    }

    ensure!(
        http.endpoints.is_online,
        "nodeledger runs with --offline, so it needs GOOGLE_CREDENTIALS"
    );
    gcp_auth::provider()
        .await
        .map_err(|error| anyhow!("found no Google credentials: {}", explain_error(&error)))
}
