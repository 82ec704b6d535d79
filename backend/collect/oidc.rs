//! A client of an OpenID Connect provider: the code flow with PKCE.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::collect::fetch::{self, Fetcher};

pub type Claims = Map<String, Value>;

/// How nodeledger is registered with the provider.
pub struct Client {
    pub issuer: Url,
    pub id: String,
    /// `None` for a public client.
    pub secret: Option<String>,
    pub scopes: String,
    pub redirect: Url,
}

/// The one-time values of a sign-in.
pub struct Attempt {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
}

#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: Option<String>,
}

#[derive(Deserialize)]
struct Keys {
    keys: Vec<Value>,
}

impl Client {
    pub async fn sign_in_url(&self, fetcher: &Fetcher, attempt: &Attempt) -> Result<Url> {
        let mut url: Url = self
            .discover(fetcher)
            .await?
            .authorization_endpoint
            .parse()?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", self.redirect.as_str()),
            ("scope", &self.scopes),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            (
                "code_challenge",
                &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier)),
            ),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// Trades a code for what the provider says of the user. Unless the ID token `is_enough`, UserInfo adds to it.
    pub async fn claims(
        &self,
        fetcher: &Fetcher,
        attempt: &Attempt,
        code: &str,
        is_enough: impl Fn(&Claims) -> bool,
    ) -> Result<Claims> {
        let provider = self.discover(fetcher).await?;
        let tokens = self.redeem(fetcher, &provider, attempt, code).await?;
        let keys: Keys = fetcher.json(&provider.jwks_uri.parse()?).await?;
        let claims = verify(
            &tokens.id_token,
            &keys,
            &provider.issuer,
            &self.id,
            &attempt.nonce,
        )
        .context("its ID token is not valid")?;
        let Some((url, token)) = provider
            .userinfo_endpoint
            .zip(tokens.access_token)
            .filter(|_| !is_enough(&claims))
        else {
            return Ok(claims);
        };
        let mut more: Claims = fetcher.with_token(&token).json(&url.parse()?).await?;
        ensure!(
            more.get("sub") == claims.get("sub"),
            "its UserInfo is about another user"
        );
        more.extend(claims);
        Ok(more)
    }

    /// Asked at each sign-in, which is rare, so that new keys and addresses hold at once.
    async fn discover(&self, fetcher: &Fetcher) -> Result<Provider> {
        let provider: Provider = fetcher
            .json(&fetch::address(
                &self.issuer,
                ".well-known/openid-configuration",
                &[],
            ))
            .await?;
        ensure!(
            provider.issuer.trim_end_matches('/') == self.issuer.as_str().trim_end_matches('/'),
            "it calls itself {}, which --oidc-issuer must equal",
            provider.issuer
        );
        Ok(provider)
    }

    async fn redeem(
        &self,
        fetcher: &Fetcher,
        provider: &Provider,
        attempt: &Attempt,
        code: &str,
    ) -> Result<Tokens> {
        let url: Url = provider.token_endpoint.parse()?;
        let methods = provider.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods
            .is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let encoded =
            |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        let request = || {
            let mut request = fetcher
                .http
                .post(url.clone())
                .header("content-type", "application/x-www-form-urlencoded");
            let mut fields = vec![
                ("grant_type", "authorization_code"),
                ("code", code),
                ("redirect_uri", self.redirect.as_str()),
                ("code_verifier", &attempt.verifier),
            ];
            match &self.secret {
                Some(secret) if takes_basic => {
                    request = request.basic_auth(encoded(&self.id), Some(encoded(secret)))
                }
                Some(secret) => {
                    fields.extend([("client_id", self.id.as_str()), ("client_secret", secret)])
                }
                None => fields.push(("client_id", &self.id)),
            }
            request.body(fetch::form(fields))
        };
        fetch::send(&url, request, fetch::json).await
    }
}

fn verify(token: &str, keys: &Keys, issuer: &str, client: &str, nonce: &str) -> Result<Claims> {
    let header = jsonwebtoken::decode_header(token)?;
    let mut validation = Validation::new(header.alg);
    validation.set_issuer(&[issuer]);
    validation.set_audience(&[client]);
    validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
    let keys = keys
        .keys
        .iter()
        .filter_map(|key| Jwk::deserialize(key).ok());
    let named = keys.filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
    // A published key that also signs would let anyone sign.
    let public = named
        .filter_map(|key| DecodingKey::from_jwk(&key).ok())
        .filter(|key| key.family() != AlgorithmFamily::Hmac);
    let verdict = public
        .map(|key| jsonwebtoken::decode::<Claims>(token, &key, &validation))
        .reduce(Result::or);
    let claims = verdict
        .context("none of the provider's public keys signed it")??
        .claims;
    ensure!(
        claims.get("nonce").is_some_and(|sent| sent == nonce),
        "it belongs to another sign-in"
    );
    ensure!(
        claims.get("azp").is_none_or(|party| party == client),
        "it was issued to another client"
    );
    Ok(claims)
}
