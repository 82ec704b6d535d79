//! Signs in to Azure: with a client secret, by workload identity, or as the managed identity of
//! the machine that nodeledger runs on.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::collect::clouds::azure::endpoints::{LOGIN, RESOURCE_MANAGER};
use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::{self, Fetcher};

/// Where the metadata service of an Azure machine gives out tokens for its managed identity.
const METADATA_TOKEN_URL: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

#[derive(Deserialize)]
struct Grant {
    access_token: String,
}

/// What proves that we are the registered application.
enum Proof {
    ClientSecret(String),
    /// The token of a Kubernetes service account that the application trusts.
    FederatedToken(String),
}

/// Returns a fetcher that sends a token for Azure Resource Manager.
pub async fn sign_in(http: &CloudHttp, account: &AccountWithSecrets) -> Result<Fetcher> {
    // Each of Azure's national clouds has its own Resource Manager, and wants tokens made for it.
    let resource_manager = http.endpoints.require(&RESOURCE_MANAGER)?;
    let audience = format!("{}/", resource_manager.origin().ascii_serialization());

    let grant = match find_proof(account).await? {
        Some(proof) => sign_in_as_application(http, account, &audience, &proof).await?,
        None => sign_in_as_machine(http, account, &audience).await?,
    };
    Ok(http.fetcher.with_token(&grant.access_token))
}

async fn find_proof(account: &AccountWithSecrets) -> Result<Option<Proof>> {
    if let Some(secret) = account.secret("AZURE_CLIENT_SECRET") {
        return Ok(Some(Proof::ClientSecret(secret)));
    }
    let Some(path) = account.secret("AZURE_FEDERATED_TOKEN_FILE") else {
        return Ok(None);
    };
    let token = tokio::fs::read_to_string(path)
        .await
        .context("cannot read AZURE_FEDERATED_TOKEN_FILE")?;
    Ok(Some(Proof::FederatedToken(token.trim().to_owned())))
}

async fn sign_in_as_application(
    http: &CloudHttp,
    account: &AccountWithSecrets,
    audience: &str,
    proof: &Proof,
) -> Result<Grant> {
    let tenant = account
        .secret("AZURE_TENANT_ID")
        .context("AZURE_TENANT_ID is not set")?;
    let base = http.endpoints.require(&LOGIN)?;
    let url = fetch::join(base, [&tenant, "oauth2", "v2.0", "token"]);

    let client_id = account.secret("AZURE_CLIENT_ID").unwrap_or_default();
    let scope = format!("{audience}.default");
    let mut fields = vec![
        ("grant_type", "client_credentials"),
        ("client_id", &client_id),
        ("scope", &scope),
    ];
    match proof {
        Proof::ClientSecret(secret) => fields.push(("client_secret", secret)),
        Proof::FederatedToken(token) => {
            fields.push(("client_assertion_type", JWT_ASSERTION));
            fields.push(("client_assertion", token));
        }
    }

    let build_request = || http.fetcher.client.post(url.clone()).form(&fields);
    fetch::send(&url, build_request, fetch::read_json).await
}

async fn sign_in_as_machine(
    http: &CloudHttp,
    account: &AccountWithSecrets,
    audience: &str,
) -> Result<Grant> {
    ensure!(http.endpoints.is_online, "found no Azure credentials");

    let mut parameters = vec![("api-version", "2018-02-01"), ("resource", audience)];
    // A client id chooses among several identities of the machine.
    let client_id = account.secret("AZURE_CLIENT_ID").unwrap_or_default();
    if !client_id.is_empty() {
        parameters.push(("client_id", &client_id));
    }
    let url = url::Url::parse_with_params(METADATA_TOKEN_URL, parameters)?;

    let fetcher = http.fetcher.with_header("metadata", "true".to_owned());
    let grant = fetcher.get_json(&url).await;
    grant.context("found no Azure credentials, and no managed identity")
}
