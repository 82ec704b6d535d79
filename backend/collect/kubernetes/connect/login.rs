//! Who a session is to its cluster: a header, a client certificate or both, renewed while the session lasts.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::TimeDelta;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request};
use rustls::sign::CertifiedKey;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::collect::clouds::aws::eks;
use crate::collect::kubernetes::connect::exec::Program;
use crate::collect::kubernetes::connect::pem_fields;
use crate::collect::kubernetes::kubeconfig::format::{Cluster, User};
use crate::domain::base::time::{self, Time};

/// Leaves time to sign in through a browser.
const DEADLINE: Duration = Duration::from_secs(60);
/// How long before they run out credentials are renewed.
const LEAD: TimeDelta = TimeDelta::minutes(1);
/// Some programs hand out their cached token until it has run out. They are not asked more often than this.
const SHORTEST_TERM: TimeDelta = TimeDelta::seconds(3);
/// The kubelet rotates a service account's token in place.
const TOKEN_FILE_TERM: TimeDelta = TimeDelta::minutes(1);
/// Well within an EKS token's 15 minutes, and within the life that the keys which signed it have left.
const EKS_TERM: TimeDelta = TimeDelta::minutes(5);

/// Where a session's credentials come from.
pub enum Source {
    Fixed(Grant),
    TokenFile {
        path: String,
        certificate: Option<Arc<CertifiedKey>>,
    },
    Program(Box<Program>),
    Eks(Box<eks::Cluster>),
}

#[derive(Clone, Default)]
pub struct Grant {
    header: Option<HeaderValue>,
    certificate: Option<Arc<CertifiedKey>>,
    renew_at: Option<Time>,
}

impl Source {
    /// As in kubectl, a program is run only for a user that has no other credentials.
    pub fn of(cluster: &Cluster, user: &User) -> Result<Self> {
        let certificate = pem_fields::client_certificate(user)?;
        // Beside a token, the file counts, since that is the one that gets renewed.
        if let Some(path) = user.token_file.get()
            && (!user.token.is_set() || Path::new(path).exists())
        {
            return Ok(Self::TokenFile {
                path: path.to_owned(),
                certificate,
            });
        }
        let header = if let Some(token) = user.token.get() {
            Some(bearer(token).context("the kubeconfig's `token` cannot be sent")?)
        } else if let Some(name) = user.username.get() {
            let pair = BASE64_STANDARD.encode(format!("{name}:{}", user.password.0));
            Some(sensitive(format!("Basic {pair}"))?)
        } else {
            None
        };
        match &user.exec {
            Some(exec) if header.is_none() && certificate.is_none() => {
                Ok(Self::Program(Box::new(Program::new(exec, cluster)?)))
            }
            _ => Ok(Self::Fixed(Grant {
                header,
                certificate,
                renew_at: None,
            })),
        }
    }

    async fn obtain(&self) -> Result<Grant> {
        match self {
            Self::Fixed(grant) => Ok(grant.clone()),
            Self::TokenFile { path, certificate } => {
                let unusable = || format!("the token in {path} cannot be used");
                let token = tokio::fs::read_to_string(path)
                    .await
                    .with_context(unusable)?;
                Ok(Grant {
                    header: Some(bearer(&token).with_context(unusable)?),
                    certificate: certificate.clone(),
                    renew_at: Some(time::now() + TOKEN_FILE_TERM),
                })
            }
            Self::Program(program) => {
                let printed = program.run(DEADLINE).await?;
                let unusable = || format!("the credentials from {program} cannot be used");
                let certificate = printed.client_certificate_data.get().map(|chain| {
                    pem_fields::key_pair(chain.as_bytes(), printed.client_key_data.0.as_bytes())
                });
                Ok(Grant {
                    header: printed
                        .token
                        .get()
                        .map(bearer)
                        .transpose()
                        .with_context(unusable)?,
                    certificate: certificate.transpose().with_context(unusable)?,
                    renew_at: printed
                        .expiration_timestamp
                        .map(|expiry| renewal_time(expiry, time::now())),
                })
            }
            Self::Eks(cluster) => {
                let token = timeout(DEADLINE, cluster.token()).await;
                let token = token.map_err(|_| {
                    anyhow!("AWS gave no credentials in {} s", DEADLINE.as_secs())
                })??;
                Ok(Grant {
                    header: Some(bearer(&token)?),
                    certificate: None,
                    renew_at: Some(time::now() + EKS_TERM),
                })
            }
        }
    }
}

/// Shortly before the expiry, or halfway there if that is near.
fn renewal_time(expiry: Time, now: Time) -> Time {
    let life = expiry - now;
    now + (life - LEAD).max(life / 2).max(SHORTEST_TERM)
}

/// Space around a token is never part of it. A line break comes with `echo`, and with YAML's `|`.
fn bearer(token: &str) -> Result<HeaderValue> {
    let token = token.trim();
    ensure!(!token.is_empty(), "it is blank");
    sensitive(format!("Bearer {token}"))
}

fn sensitive(value: String) -> Result<HeaderValue> {
    let header = HeaderValue::try_from(value);
    let mut header = header
        .ok()
        .context("it has a line break or a control character in it. Put it on one line")?;
    header.set_sensitive(true);
    Ok(header)
}

pub struct Login {
    source: Source,
    grant: watch::Sender<Grant>,
}

#[derive(PartialEq, Eq)]
pub enum Renewal {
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

    pub fn sign<Body>(&self, mut request: Request<Body>) -> Request<Body> {
        if let Some(header) = &self.grant.borrow().header {
            request.headers_mut().insert(AUTHORIZATION, header.clone());
        }
        request
    }

    pub fn is_due(&self) -> bool {
        self.grant
            .borrow()
            .renew_at
            .is_some_and(|at| at <= time::now())
    }

    /// If it fails, the old credentials stay in use, and are renewed when the cluster refuses them or in a minute.
    pub async fn renew(&self) -> Result<Renewal> {
        let renewed = self.source.obtain().await.inspect_err(|_| {
            self.grant
                .send_modify(|grant| grant.renew_at = Some(time::now() + LEAD));
        })?;
        let chain = |grant: &Grant| grant.certificate.as_ref().map(|pair| pair.cert.clone());
        let new_chain = chain(&renewed);
        let old = self.grant.send_replace(renewed);
        Ok(if chain(&old) == new_chain {
            Renewal::InPlace
        } else {
            Renewal::NewCertificate
        })
    }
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
