//! Getting a token: with a client secret, by workload identity, or as the machine's managed identity.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp, endpoint};
use crate::collect::fetch::{self, Fetcher, address};

const METADATA_URL: &str = "http://169.254.169.254";

#[derive(Deserialize)]
struct Grant {
    access_token: String,
}

pub async fn sign_in(http: &CloudHttp, account: &AccountWithSecrets) -> Result<Fetcher> {
    let audience = format!(
        "{}/",
        endpoint(&http.endpoints.azure, "--azure-url")?
            .origin()
            .ascii_serialization()
    );
    let client = account.secret("AZURE_CLIENT_ID").unwrap_or_default();
    let proof = match (
        account.secret("AZURE_CLIENT_SECRET"),
        account.secret("AZURE_FEDERATED_TOKEN_FILE"),
    ) {
        (Some(secret), _) => vec![("client_secret", secret)],
        (None, Some(file)) => vec![
            (
                "client_assertion_type",
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".to_owned(),
            ),
            (
                "client_assertion",
                tokio::fs::read_to_string(file)
                    .await
                    .context("cannot read AZURE_FEDERATED_TOKEN_FILE")?
                    .trim()
                    .to_owned(),
            ),
        ],
        (None, None) => {
            ensure!(http.endpoints.is_online, "found no Azure credentials");
            let parameters = [
                ("api-version", "2018-02-01"),
                ("resource", &audience),
                ("client_id", &client),
            ];
            let url = address(
                &METADATA_URL.parse()?,
                "metadata/identity/oauth2/token",
                &parameters[..if client.is_empty() { 2 } else { 3 }],
            );
            let grant = http
                .fetcher
                .with_key("metadata", "true".to_owned())
                .json::<Grant>(&url)
                .await;
            return Ok(http.fetcher.with_token(
                &grant
                    .context("found no Azure credentials, and no managed identity")?
                    .access_token,
            ));
        }
    };
    let tenant = account
        .secret("AZURE_TENANT_ID")
        .context("AZURE_TENANT_ID is not set")?;
    let url = fetch::join(
        endpoint(&http.endpoints.azure_login, "--azure-login-url")?,
        [&tenant, "oauth2", "v2.0", "token"],
    );
    let body = fetch::form(
        [
            ("grant_type", "client_credentials".to_owned()),
            ("client_id", client),
            ("scope", audience + ".default"),
        ]
        .into_iter()
        .chain(proof),
    );
    let request = || {
        http.fetcher
            .http
            .post(url.clone())
            .header("content-type", "application/x-www-form-urlencoded")
            .body(body.clone())
    };
    let grant: Grant = fetch::send(&url, request, fetch::json).await?;
    Ok(http.fetcher.with_token(&grant.access_token))
}
