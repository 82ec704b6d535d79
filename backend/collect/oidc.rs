//! Signs users in with an OpenID Connect provider, by the authorization code flow with PKCE.
//!
//! The browser is sent to [`Client::sign_in_url`], and comes back with a code. [`Client::claims`]
//! trades that code for what the provider says about the user. The messages of errors here call
//! the provider "it", since the caller puts them after a sentence that names the provider.

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::collect::fetch::{self, Fetcher};

/// What the provider says about a user, such as `sub`, `email` and `groups`.
pub type Claims = Map<String, Value>;

/// How nodeledger is registered with the provider.
pub struct Client {
    pub issuer: Url,
    pub id: String,
    /// The client secret. A public client has none.
    pub secret: Option<String>,
    /// The scopes to ask for, separated by spaces.
    pub scopes: String,
    /// Where the provider sends the browser back to.
    pub redirect: Url,
}

/// The random values that belong to one attempt to sign in.
pub struct Attempt {
    /// Comes back with the browser, and shows that this browser began the attempt.
    pub state: String,
    /// Comes back in the ID token, and shows that the token was issued for this attempt.
    pub nonce: String,
    /// PKCE's code verifier, without which the code cannot be redeemed.
    pub verifier: String,
}

/// The provider's discovery document.
#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl Provider {
    /// A provider that lists no methods takes HTTP Basic, as the standard says.
    fn takes_basic_auth(&self) -> bool {
        match &self.token_endpoint_auth_methods_supported {
            Some(methods) => methods.iter().any(|method| method == "client_secret_basic"),
            None => true,
        }
    }
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: Option<String>,
}

/// The provider's published keys. Each is parsed by itself, so that a key of an unknown type does
/// not spoil the others.
#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Client {
    /// The address of the provider's sign-in page, for this attempt.
    pub async fn sign_in_url(&self, fetcher: &Fetcher, attempt: &Attempt) -> Result<Url> {
        let provider = self.discover(fetcher).await?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier));

        let mut url: Url = provider.authorization_endpoint.parse()?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", self.redirect.as_str()),
            ("scope", &self.scopes),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// Trades a code for the user's claims. Unless `is_enough` accepts the claims of the ID token,
    /// those of the provider's UserInfo endpoint are added.
    pub async fn claims(
        &self,
        fetcher: &Fetcher,
        attempt: &Attempt,
        code: &str,
        is_enough: impl Fn(&Claims) -> bool,
    ) -> Result<Claims> {
        let provider = self.discover(fetcher).await?;
        let tokens = self.redeem(fetcher, &provider, attempt, code).await?;
        let key_set: KeySet = fetcher.get_json(&provider.jwks_uri.parse()?).await?;
        let claims = self
            .verify_id_token(&tokens.id_token, &key_set, &provider, attempt)
            .context("its ID token is not valid")?;

        if !is_enough(&claims)
            && let Some(endpoint) = provider.userinfo_endpoint
            && let Some(access_token) = tokens.access_token
        {
            let fetcher = fetcher.with_token(&access_token);
            return add_user_info(&fetcher, &endpoint.parse()?, claims).await;
        }
        Ok(claims)
    }

    /// Reads the discovery document. Sign-ins are rare, so it is read for each, and new keys and
    /// addresses take effect at once.
    async fn discover(&self, fetcher: &Fetcher) -> Result<Provider> {
        let url = fetch::join(&self.issuer, [".well-known", "openid-configuration"]);
        let provider: Provider = fetcher.get_json(&url).await?;
        ensure!(
            provider.issuer.trim_end_matches('/') == self.issuer.as_str().trim_end_matches('/'),
            "it calls itself {}, which --oidc-issuer must equal",
            provider.issuer
        );
        Ok(provider)
    }

    /// Trades the code for tokens at the provider's token endpoint.
    async fn redeem(
        &self,
        fetcher: &Fetcher,
        provider: &Provider,
        attempt: &Attempt,
        code: &str,
    ) -> Result<Tokens> {
        let url: Url = provider.token_endpoint.parse()?;
        let build_request = || {
            let mut request = fetcher.client.post(url.clone());
            let mut fields = vec![
                ("grant_type", "authorization_code"),
                ("code", code),
                ("redirect_uri", self.redirect.as_str()),
                ("code_verifier", &attempt.verifier),
            ];
            match &self.secret {
                Some(secret) if provider.takes_basic_auth() => {
                    // OAuth wants both parts form-encoded before they go into the header.
                    request = request.basic_auth(form_encode(&self.id), Some(form_encode(secret)));
                }
                Some(secret) => {
                    fields.push(("client_id", &self.id));
                    fields.push(("client_secret", secret));
                }
                None => fields.push(("client_id", &self.id)),
            }
            request.form(&fields)
        };
        fetch::send(&url, build_request, fetch::read_json).await
    }

    /// Checks that the provider issued the token to this client, for this attempt.
    fn verify_id_token(
        &self,
        token: &str,
        key_set: &KeySet,
        provider: &Provider,
        attempt: &Attempt,
    ) -> Result<Claims> {
        let header = jsonwebtoken::decode_header(token)?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&provider.issuer]);
        validation.set_audience(&[&self.id]);
        validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);

        let keys = key_set.public_keys(header.kid.as_deref());
        let claims = decode_with_any_key(token, &keys, &validation)?;

        let has_our_nonce = claims
            .get("nonce")
            .is_some_and(|nonce| *nonce == attempt.nonce);
        ensure!(has_our_nonce, "it belongs to another sign-in");
        let is_for_us = claims.get("azp").is_none_or(|party| *party == self.id);
        ensure!(is_for_us, "it was issued to another client");
        Ok(claims)
    }
}

impl KeySet {
    /// The public keys that have this id, or all of them if the token names no key.
    fn public_keys(&self, key_id: Option<&str>) -> Vec<DecodingKey> {
        let mut public_keys = Vec::new();
        for published in &self.keys {
            let Ok(jwk) = Jwk::deserialize(published) else {
                continue;
            };
            if key_id.is_some() && jwk.common.key_id.as_deref() != key_id {
                continue;
            }
            let Ok(key) = DecodingKey::from_jwk(&jwk) else {
                continue;
            };
            // An HMAC key also signs, so a published one would let anyone make a token.
            if key.family() != AlgorithmFamily::Hmac {
                public_keys.push(key);
            }
        }
        public_keys
    }
}

/// Tries each key in turn. If none serves, the error is that of the last.
fn decode_with_any_key(
    token: &str,
    keys: &[DecodingKey],
    validation: &Validation,
) -> Result<Claims> {
    let mut last_error = anyhow!("none of the provider's public keys signed it");
    for key in keys {
        match jsonwebtoken::decode::<Claims>(token, key, validation) {
            Ok(decoded) => return Ok(decoded.claims),
            Err(error) => last_error = error.into(),
        }
    }
    Err(last_error)
}

/// Adds the claims of the UserInfo endpoint. Where both have a claim, the ID token's counts.
async fn add_user_info(fetcher: &Fetcher, endpoint: &Url, id_claims: Claims) -> Result<Claims> {
    let mut claims: Claims = fetcher.get_json(endpoint).await?;
    ensure!(
        claims.get("sub") == id_claims.get("sub"),
        "its UserInfo is about another user"
    );
    claims.extend(id_claims);
    Ok(claims)
}

fn form_encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
