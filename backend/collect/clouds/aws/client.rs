//! Sends signed requests to AWS.
//!
//! The AWS SDK finds the credentials and computes the signatures. The requests themselves go
//! through [`fetch`], since the SDK's crate for EC2 is far too large for the few calls made here.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningInstructions, SigningSettings, sign,
};
use aws_sigv4::sign::v4;
use reqwest::{Method, Response};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use url::Url;

use crate::collect::clouds::aws::endpoints::SIGNED_SERVICES;
use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::{self, FetchError};
use crate::collect::refusal;

/// Credentials are renewed when they have less than this left.
const RENEWAL_MARGIN: Duration = Duration::from_secs(600);
const PRESIGNED_URL_LIFETIME: Duration = Duration::from_secs(60);

/// A client for one account in one region. Its clones share their credentials.
#[derive(Clone)]
pub struct Client {
    http: CloudHttp,
    pub(super) region: String,
    provider: SharedCredentialsProvider,
    cached_credentials: Arc<Mutex<Option<Credentials>>>,
}

/// A request that is yet to be signed.
struct Request<'a> {
    /// The service's name in host names and signatures, such as `ec2`.
    service: &'a str,
    method: Method,
    url: Url,
    headers: &'a [(&'a str, &'a str)],
    body: String,
}

impl Request<'_> {
    fn signable(&self) -> Result<SignableRequest<'_>> {
        let headers = self.headers.iter().copied();
        let body = SignableBody::Bytes(self.body.as_bytes());
        Ok(SignableRequest::new(
            self.method.as_str(),
            self.url.as_str(),
            headers,
            body,
        )?)
    }
}

impl Client {
    pub async fn new(http: &CloudHttp, account: &AccountWithSecrets, region: &str) -> Result<Self> {
        ensure!(
            http.endpoints.is_online || http.endpoints.get(&SIGNED_SERVICES).is_some(),
            "nodeledger runs with --offline, and --aws-endpoint-url is not set"
        );
        let config = load_config(http, account, region).await;
        let provider = match &account.account.role_arn {
            Some(role_arn) => assume_role(role_arn, &config).await,
            None => config
                .credentials_provider()
                .context("found no AWS credentials")?,
        };
        Ok(Self {
            http: http.clone(),
            region: region.to_owned(),
            provider,
            cached_credentials: Arc::default(),
        })
    }

    /// The base URL of a service in the client's region.
    pub(super) fn endpoint(&self, service: &str) -> Result<Url> {
        if let Some(url) = self.http.endpoints.get(&SIGNED_SERVICES) {
            return Ok(url.clone());
        }
        let domain = if is_chinese(&self.region) {
            "amazonaws.com.cn"
        } else {
            "amazonaws.com"
        };
        Ok(format!("https://{service}.{}.{domain}", self.region).parse()?)
    }

    /// Reads from a REST API, such as that of EKS.
    pub(super) async fn get_json<T: DeserializeOwned>(
        &self,
        service: &str,
        path: &str,
        parameters: &[(&str, &str)],
    ) -> Result<T> {
        let request = Request {
            service,
            method: Method::GET,
            url: fetch::build_url(&self.endpoint(service)?, path, parameters),
            headers: &[],
            body: String::new(),
        };
        self.send(request, fetch::read_json).await
    }

    /// Calls an action of Systems Manager.
    pub(super) async fn call_ssm<T: DeserializeOwned>(
        &self,
        action: &str,
        body: serde_json::Value,
    ) -> Result<T> {
        let target = format!("AmazonSSM.{action}");
        let request = Request {
            service: "ssm",
            method: Method::POST,
            url: self.endpoint("ssm")?,
            headers: &[
                ("content-type", "application/x-amz-json-1.1"),
                ("x-amz-target", &target),
            ],
            body: body.to_string(),
        };
        self.send(request, fetch::read_json).await
    }

    /// Posts a form to a query API. The form comes encoded, since the signature covers its bytes.
    pub(super) async fn post_form<T, Reading>(
        &self,
        service: &str,
        form: String,
        read_reply: impl Fn(Response) -> Reading,
    ) -> Result<T>
    where
        Reading: Future<Output = Result<T, FetchError>>,
    {
        let request = Request {
            service,
            method: Method::POST,
            url: self.endpoint(service)?,
            headers: &[("content-type", "application/x-www-form-urlencoded")],
            body: form,
        };
        self.send(request, read_reply).await
    }

    /// Puts a signature into a URL, so that anyone can `GET` it with these headers.
    pub(super) async fn presign(
        &self,
        service: &str,
        url: Url,
        headers: &[(&str, &str)],
    ) -> Result<Url> {
        let request = Request {
            service,
            method: Method::GET,
            url,
            headers,
            body: String::new(),
        };
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(PRESIGNED_URL_LIFETIME);
        let signature = self.sign(&request, settings).await?;

        let mut url = request.url;
        url.query_pairs_mut().extend_pairs(signature.params());
        Ok(url)
    }

    async fn send<T, Reading>(
        &self,
        request: Request<'_>,
        read_reply: impl Fn(Response) -> Reading,
    ) -> Result<T>
    where
        Reading: Future<Output = Result<T, FetchError>>,
    {
        let signature = self.sign(&request, SigningSettings::default()).await?;
        let build_request = || {
            let client = &self.http.fetcher.client;
            let mut builder = client.request(request.method.clone(), request.url.clone());
            for (name, value) in request.headers.iter().copied().chain(signature.headers()) {
                builder = builder.header(name, value);
            }
            builder.body(request.body.clone())
        };
        fetch::send(&request.url, build_request, read_reply).await
    }

    /// Returns the headers or the query parameters that sign a request.
    async fn sign(
        &self,
        request: &Request<'_>,
        settings: SigningSettings,
    ) -> Result<SigningInstructions> {
        let identity = self.credentials().await?.into();
        let parameters = v4::SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(request.service)
            .time(SystemTime::now())
            .settings(settings)
            .build()?;
        let (instructions, _) = sign(request.signable()?, &parameters.into())?.into_parts();
        Ok(instructions)
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut cached = self.cached_credentials.lock().await;
        let soon = SystemTime::now() + RENEWAL_MARGIN;
        if let Some(credentials) = cached.as_ref()
            && credentials.expiry().is_none_or(|expiry| expiry > soon)
        {
            return Ok(credentials.clone());
        }

        let renewed = self.provider.provide_credentials().await.map_err(|error| {
            let reason = refusal::explain_error(&error);
            anyhow!("found no AWS credentials that work: {reason}")
        })?;
        *cached = Some(renewed.clone());
        Ok(renewed)
    }
}

/// Without a stored access key, the SDK looks for credentials in its usual places.
async fn load_config(http: &CloudHttp, account: &AccountWithSecrets, region: &str) -> SdkConfig {
    let region = Region::new(region.to_owned());
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).region(region);
    if let Some(access_key) = stored_access_key(account) {
        loader = loader.credentials_provider(access_key);
    }
    if let Some(url) = http.endpoints.get(&SIGNED_SERVICES) {
        loader = loader.endpoint_url(url.as_str());
    }
    loader.load().await
}

fn stored_access_key(account: &AccountWithSecrets) -> Option<Credentials> {
    let id = account.secrets.get("AWS_ACCESS_KEY_ID")?.clone();
    let secret = account.secrets.get("AWS_SECRET_ACCESS_KEY")?.clone();
    let session_token = account.secrets.get("AWS_SESSION_TOKEN").cloned();
    Some(Credentials::new(id, secret, session_token, None, "stored"))
}

async fn assume_role(role_arn: &str, config: &SdkConfig) -> SharedCredentialsProvider {
    let provider = AssumeRoleProvider::builder(role_arn)
        .session_name("nodeledger")
        .configure(config)
        .build()
        .await;
    SharedCredentialsProvider::new(provider)
}
