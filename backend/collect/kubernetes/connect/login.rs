//! The credentials that a session presents to its cluster: an `Authorization` header, a client
//! certificate, or both. They are renewed for as long as the session lasts.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::TimeDelta;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request};
use rustls::pki_types::CertificateDer;
use rustls::sign::CertifiedKey;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::collect::clouds::aws::eks;
use crate::collect::kubernetes::connect::exec::{PrintedCredentials, Program};
use crate::collect::kubernetes::connect::pem_fields;
use crate::collect::kubernetes::kubeconfig::format::{Cluster, User};
use crate::domain::base::time::{self, Time};

/// How long obtaining credentials may take. It leaves time to sign in through a browser.
const DEADLINE: Duration = Duration::from_secs(60);
/// How long before they run out credentials are renewed.
const RENEWAL_MARGIN: TimeDelta = TimeDelta::minutes(1);
/// Some programs hand out their cached token until it has run out. They are not asked more often
/// than this.
const MIN_RENEWAL_INTERVAL: TimeDelta = TimeDelta::seconds(3);
/// How soon a renewal that failed is tried again.
const RETRY_INTERVAL: TimeDelta = TimeDelta::minutes(1);
/// How often a token's file is read again. The kubelet rotates a service account's token in place.
const TOKEN_FILE_INTERVAL: TimeDelta = TimeDelta::minutes(1);
/// How often an EKS token is made anew. This is well within its 15 minutes, and within the life
/// that the keys which signed it have left.
const EKS_INTERVAL: TimeDelta = TimeDelta::minutes(5);

/// A session's present credentials, and where new ones come from.
pub struct Login {
    source: Source,
    /// The channel only serves as a shared cell.
    grant: watch::Sender<Grant>,
}

/// What a renewal means for the session.
pub enum Renewal {
    /// The session can go on.
    InPlace,
    /// The open connections were made with the old certificate, so the session must end.
    NewCertificate,
}

impl Login {
    pub async fn start(source: Source) -> Result<Self> {
        let grant = source.obtain().await?;
        Ok(Self {
            source,
            grant: watch::Sender::new(grant),
        })
    }

    pub fn certificate(&self) -> Option<Arc<CertifiedKey>> {
        self.grant.borrow().certificate.clone()
    }

    /// Adds the `Authorization` header to a request, if there is one.
    pub fn authorize<Body>(&self, mut request: Request<Body>) -> Request<Body> {
        if let Some(header) = &self.grant.borrow().header {
            request.headers_mut().insert(AUTHORIZATION, header.clone());
        }
        request
    }

    /// Whether it is time to [`Self::renew`] the credentials.
    pub fn is_due(&self) -> bool {
        let renew_at = self.grant.borrow().renew_at;
        renew_at.is_some_and(|at| at <= time::now())
    }

    /// Obtains new credentials. If that fails, the old ones stay in use.
    pub async fn renew(&self) -> Result<Renewal> {
        let renewed = match self.source.obtain().await {
            Ok(grant) => grant,
            Err(error) => {
                let retry_at = time::now() + RETRY_INTERVAL;
                self.grant
                    .send_modify(|grant| grant.renew_at = Some(retry_at));
                return Err(error);
            }
        };

        let has_same_certificate = self.grant.borrow().chain() == renewed.chain();
        self.grant.send_replace(renewed);
        if has_same_certificate {
            Ok(Renewal::InPlace)
        } else {
            Ok(Renewal::NewCertificate)
        }
    }
}

/// One set of credentials.
#[derive(Clone)]
pub struct Grant {
    header: Option<HeaderValue>,
    certificate: Option<Arc<CertifiedKey>>,
    /// `None` for credentials that do not say when they run out.
    renew_at: Option<Time>,
}

impl Grant {
    fn chain(&self) -> Option<&[CertificateDer<'static>]> {
        Some(&self.certificate.as_ref()?.cert)
    }
}

/// Where a session's credentials come from.
pub enum Source {
    /// Credentials that are written in the kubeconfig.
    Fixed(Grant),
    TokenFile {
        path: String,
        certificate: Option<Arc<CertifiedKey>>,
    },
    Program(Box<Program>),
    Eks(Box<eks::Cluster>),
}

impl Source {
    pub fn from_kubeconfig(cluster: &Cluster, user: &User) -> Result<Self> {
        let certificate = pem_fields::client_certificate(user)?;

        // A file counts over a token beside it, since the file is the one that gets renewed.
        if let Some(path) = user.token_file.get()
            && (!user.token.is_set() || Path::new(path).exists())
        {
            return Ok(Self::TokenFile {
                path: path.to_owned(),
                certificate,
            });
        }

        // As in kubectl, a program is run only for a user that has no other credentials.
        let header = fixed_header(user)?;
        if header.is_none()
            && certificate.is_none()
            && let Some(exec) = &user.exec
        {
            let program = Program::new(exec, cluster)?;
            return Ok(Self::Program(Box::new(program)));
        }

        Ok(Self::Fixed(Grant {
            header,
            certificate,
            renew_at: None,
        }))
    }

    async fn obtain(&self) -> Result<Grant> {
        match self {
            Self::Fixed(grant) => Ok(grant.clone()),
            Self::TokenFile { path, certificate } => read_token_file(path, certificate.clone())
                .await
                .with_context(|| format!("the token in {path} cannot be used")),
            Self::Program(program) => {
                let printed = program.run(DEADLINE).await?;
                read_printed(&printed)
                    .with_context(|| format!("the credentials from {program} cannot be used"))
            }
            Self::Eks(cluster) => make_eks_token(cluster).await,
        }
    }
}

fn fixed_header(user: &User) -> Result<Option<HeaderValue>> {
    if let Some(token) = user.token.get() {
        let header = bearer_header(token).context("the kubeconfig's `token` cannot be sent")?;
        return Ok(Some(header));
    }
    if let Some(name) = user.username.get() {
        let encoded = BASE64_STANDARD.encode(format!("{name}:{}", user.password.as_str()));
        return Ok(Some(sensitive_header(format!("Basic {encoded}"))?));
    }
    Ok(None)
}

async fn read_token_file(path: &str, certificate: Option<Arc<CertifiedKey>>) -> Result<Grant> {
    let token = tokio::fs::read_to_string(path).await?;
    Ok(Grant {
        header: Some(bearer_header(&token)?),
        certificate,
        renew_at: Some(time::now() + TOKEN_FILE_INTERVAL),
    })
}

fn read_printed(printed: &PrintedCredentials) -> Result<Grant> {
    let mut grant = Grant {
        header: None,
        certificate: None,
        renew_at: None,
    };
    if let Some(token) = printed.token.get() {
        grant.header = Some(bearer_header(token)?);
    }
    if let Some(chain) = printed.client_certificate_data.get() {
        let key = printed.client_key_data.as_str();
        grant.certificate = Some(pem_fields::key_pair(chain.as_bytes(), key.as_bytes())?);
    }
    if let Some(expiry) = printed.expiration_timestamp {
        grant.renew_at = Some(renewal_time(expiry, time::now()));
    }
    Ok(grant)
}

async fn make_eks_token(cluster: &eks::Cluster) -> Result<Grant> {
    let Ok(token) = timeout(DEADLINE, cluster.token()).await else {
        bail!("AWS gave no credentials in {} s", DEADLINE.as_secs());
    };
    Ok(Grant {
        header: Some(bearer_header(&token?)?),
        certificate: None,
        renew_at: Some(time::now() + EKS_INTERVAL),
    })
}

/// Credentials are renewed shortly before their expiry, or halfway there if that is near.
fn renewal_time(expiry: Time, now: Time) -> Time {
    let life = expiry - now;
    let wait = (life - RENEWAL_MARGIN).max(life / 2);
    now + wait.max(MIN_RENEWAL_INTERVAL)
}

fn bearer_header(token: &str) -> Result<HeaderValue> {
    // Space around a token is never part of it. `echo` and YAML's `|` both add a line break.
    let token = token.trim();
    ensure!(!token.is_empty(), "it is blank");
    sensitive_header(format!("Bearer {token}"))
}

/// Makes a header value that logs do not show.
fn sensitive_header(value: String) -> Result<HeaderValue> {
    let Ok(mut header) = HeaderValue::try_from(value) else {
        bail!("it has a line break or a control character in it. Put it on one line");
    };
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn credentials_are_renewed_before_they_run_out_and_never_in_a_tight_loop() {
        assert_eq!(renewal_time(at("10:15"), at("10:00")), at("10:14"));
        assert_eq!(renewal_time(at("10:00:40"), at("10:00")), at("10:00:20"));
        assert_eq!(renewal_time(at("09:00"), at("10:00")), at("10:00:03"));
    }
}
