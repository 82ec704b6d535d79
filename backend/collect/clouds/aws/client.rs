//! Signed requests to AWS.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region};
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

use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::aws::xml::Xml;
use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::collect::fetch::{self, FetchError};
use crate::collect::refusal;

pub(super) type Parameters = Vec<(String, String)>;

/// One account in one region.
#[derive(Clone)]
pub struct Client {
    http: CloudHttp,
    pub(super) region: String,
    provider: SharedCredentialsProvider,
    credentials: Arc<Mutex<Option<Credentials>>>,
}

impl Client {
    pub async fn new(http: &CloudHttp, account: &AccountWithSecrets, region: &str) -> Result<Self> {
        let endpoint = http.endpoints.aws.as_ref();
        ensure!(
            http.endpoints.is_online || endpoint.is_some(),
            "nodeledger runs with --offline, and --aws-endpoint-url is not set"
        );
        let mut loader =
            aws_config::defaults(BehaviorVersion::latest()).region(Region::new(region.to_owned()));
        let stored = |name: &str| account.secrets.get(name).cloned();
        if let Some((id, secret)) = stored("AWS_ACCESS_KEY_ID").zip(stored("AWS_SECRET_ACCESS_KEY"))
        {
            loader = loader.credentials_provider(Credentials::new(
                id,
                secret,
                stored("AWS_SESSION_TOKEN"),
                None,
                "stored",
            ));
        }
        if let Some(url) = endpoint {
            loader = loader.endpoint_url(url.as_str());
        }
        let config = loader.load().await;
        let provider = match &account.account.role_arn {
            Some(role) => SharedCredentialsProvider::new(
                AssumeRoleProvider::builder(role)
                    .session_name("nodeledger")
                    .configure(&config)
                    .build()
                    .await,
            ),
            None => config
                .credentials_provider()
                .context("found no AWS credentials")?,
        };
        Ok(Self {
            http: http.clone(),
            region: region.to_owned(),
            provider,
            credentials: Arc::default(),
        })
    }

    async fn credentials(&self) -> Result<Credentials> {
        let (mut known, soon) = (
            self.credentials.lock().await,
            SystemTime::now() + Duration::from_secs(600),
        );
        if let Some(fresh) = known
            .as_ref()
            .filter(|credentials| credentials.expiry().is_none_or(|expiry| expiry > soon))
        {
            return Ok(fresh.clone());
        }
        let found = self.provider.provide_credentials().await.map_err(|error| {
            anyhow!(
                "found no AWS credentials that work: {}",
                refusal::explain_error(&error)
            )
        })?;
        Ok(known.insert(found).clone())
    }

    pub(super) fn endpoint(&self, service: &str) -> Result<Url> {
        let own = format!(
            "https://{service}.{}.amazonaws.com{}",
            self.region,
            if is_chinese(&self.region) { ".cn" } else { "" }
        );
        Ok(self
            .http
            .endpoints
            .aws
            .clone()
            .map_or_else(|| own.parse(), Ok)?)
    }

    async fn sign(
        &self,
        service: &str,
        request: SignableRequest<'_>,
        settings: SigningSettings,
    ) -> Result<SigningInstructions> {
        let identity = self.credentials().await?.into();
        let signer = v4::SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(service)
            .time(SystemTime::now())
            .settings(settings);
        Ok(sign(request, &signer.build()?.into())?.into_parts().0)
    }

    /// A URL that anyone can `GET` with these headers.
    pub(super) async fn presign(
        &self,
        service: &str,
        mut url: Url,
        headers: &[(&str, &str)],
    ) -> Result<Url> {
        let mut settings = SigningSettings::default();
        (settings.signature_location, settings.expires_in) = (
            SignatureLocation::QueryParams,
            Some(Duration::from_secs(60)),
        );
        let signed = self
            .sign(
                service,
                SignableRequest::new(
                    "GET",
                    url.as_str(),
                    headers.iter().copied(),
                    SignableBody::empty(),
                )?,
                settings,
            )
            .await?;
        url.query_pairs_mut().extend_pairs(signed.params());
        Ok(url)
    }

    async fn send<T, Reading>(
        &self,
        service: &str,
        url: &Url,
        headers: &[(&str, &str)],
        body: String,
        read: impl Fn(Response) -> Reading,
    ) -> Result<T>
    where
        Reading: Future<Output = Result<T, FetchError>>,
    {
        let method = if body.is_empty() {
            Method::GET
        } else {
            Method::POST
        };
        let request = SignableRequest::new(
            method.as_str(),
            url.as_str(),
            headers.iter().copied(),
            SignableBody::Bytes(body.as_bytes()),
        )?;
        let signed = self
            .sign(service, request, SigningSettings::default())
            .await?;
        let request = || {
            let bare = self
                .http
                .fetcher
                .http
                .request(method.clone(), url.clone())
                .body(body.clone());
            headers
                .iter()
                .copied()
                .chain(signed.headers())
                .fold(bare, |request, (name, value)| request.header(name, value))
        };
        fetch::send(url, request, read).await
    }

    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        service: &str,
        path: &str,
        parameters: &[(&str, &str)],
    ) -> Result<T> {
        self.send(
            service,
            &fetch::address(&self.endpoint(service)?, path, parameters),
            &[],
            String::new(),
            fetch::json,
        )
        .await
    }

    pub(super) async fn ssm<T: DeserializeOwned>(
        &self,
        action: &str,
        body: serde_json::Value,
    ) -> Result<T> {
        let headers = [
            ("content-type", "application/x-amz-json-1.1"),
            ("x-amz-target", &format!("AmazonSSM.{action}")),
        ];
        self.send(
            "ssm",
            &self.endpoint("ssm")?,
            &headers,
            body.to_string(),
            fetch::json,
        )
        .await
    }

    /// What `read` makes of each element at `path`, on every page of a call to `ec2` or `autoscaling`.
    pub(super) async fn list<T>(
        &self,
        (service, action): (&str, &str),
        parameters: Parameters,
        path: &str,
        read: impl Fn(&Xml) -> Option<T>,
    ) -> Result<Vec<T>> {
        let (version, inside, token) = match service {
            "ec2" => ("2016-11-15", String::new(), "nextToken"),
            _ => ("2011-01-01", format!("{action}Result/"), "NextToken"),
        };
        let (url, mut items, mut seen, mut next) = (
            self.endpoint(service)?,
            Vec::new(),
            HashSet::new(),
            None::<String>,
        );
        loop {
            let fixed = [("Action", action), ("Version", version)]
                .into_iter()
                .chain(next.as_deref().map(|next| ("NextToken", next)));
            let body = fetch::form(
                fixed.chain(
                    parameters
                        .iter()
                        .map(|(name, value)| (name.as_str(), value.as_str())),
                ),
            );
            let headers = [("content-type", "application/x-www-form-urlencoded")];
            let page = self
                .send(service, &url, &headers, body, async |response: Response| {
                    Xml::parse(&response.text().await?)
                })
                .await;
            let page = page.with_context(|| action.to_owned())?;
            // An answer in another form must not read as an empty list.
            let list = format!("{inside}{}", path.split('/').next().unwrap_or_default());
            ensure!(
                !page.all(&list).is_empty(),
                "{action}: the reply has no {list}"
            );
            items.extend(
                page.all(&format!("{inside}{path}"))
                    .into_iter()
                    .filter_map(&read),
            );
            next = page.text(&format!("{inside}{token}")).map(str::to_owned);
            let Some(token) = &next else { return Ok(items) };
            ensure!(
                seen.insert(token.clone()),
                "{action}: the pages go round in a circle"
            );
        }
    }
}

pub(super) fn parameter(name: &str, value: impl ToString) -> Parameters {
    vec![(name.to_owned(), value.to_string())]
}

/// `Name.1`, `Name.2` and so on.
pub(super) fn numbered(name: &str, values: impl IntoIterator<Item = impl ToString>) -> Parameters {
    values
        .into_iter()
        .zip(1..)
        .map(|(value, number)| (format!("{name}.{number}"), value.to_string()))
        .collect()
}

pub(super) fn filters(filters: impl IntoIterator<Item = (String, Vec<String>)>) -> Parameters {
    let one = |((name, values), number)| {
        [
            parameter(&format!("Filter.{number}.Name"), name),
            numbered(&format!("Filter.{number}.Value"), values),
        ]
        .concat()
    };
    filters.into_iter().zip(1..).flat_map(one).collect()
}
