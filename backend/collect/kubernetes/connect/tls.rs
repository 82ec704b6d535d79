//! Trusting a server's certificate as kubectl does.
//!
//! Go also trusts a certificate that the kubeconfig names itself, where rustls wants an authority above it.

use std::error::Error;
use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use kube::Config;
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};

pub fn client_config(
    config: &Config,
    certificate: Option<Arc<CertifiedKey>>,
) -> Result<ClientConfig> {
    let is_tls = config.cluster_url.scheme_str() == Some("https");
    let mut tls = match &config.root_cert {
        // In a pod, kube reads the authority's file again as it is rotated.
        Some(named) if !config.accept_invalid_certs && config.root_cert_file.is_none() => {
            trusting(named)?
        }
        None if !is_tls => trusting(&[])?,
        _ => config
            .rustls_client_config()
            .context("TLS cannot be set up")?,
    };
    if let Some(certificate) = certificate {
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certificate));
    }
    Ok(tls)
}

fn trusting(named: &[Vec<u8>]) -> Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Trust {
        named: named.iter().cloned().map(CertificateDer::from).collect(),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// Trusts the certificates that a kubeconfig names, and those that the authorities among them have signed.
#[derive(Debug)]
struct Trust {
    named: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// What a certificate is, leaving aside who signed it.
enum Role {
    Authority,
    Server,
}

impl Trust {
    /// With nobody to trust, rustls still checks the dates first, then the role and purpose, and only then the issuer.
    fn role(&self, certificate: &ParsedCertificate, now: UnixTime) -> Result<Role, rustls::Error> {
        let nobody = RootCertStore::empty();
        match verify_server_cert_signed_by_trust_anchor(
            certificate,
            &nobody,
            &[],
            now,
            self.algorithms.all,
        ) {
            Ok(()) | Err(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                Ok(Role::Server)
            }
            Err(rustls::Error::InvalidCertificate(why)) if is_authority(&why) => {
                Ok(Role::Authority)
            }
            Err(error) => Err(error),
        }
    }

    /// rustls takes any root at its word. Go wants an authority that is in date, or one too old to have extensions.
    fn authorities(&self, now: UnixTime) -> RootCertStore {
        let may_sign = |named: &&CertificateDer<'static>| match ParsedCertificate::try_from(*named)
        {
            Ok(parsed) => matches!(self.role(&parsed, now), Ok(Role::Authority)),
            Err(_) => true,
        };
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(self.named.iter().filter(may_sign).cloned());
        authorities
    }
}

fn is_authority(why: &CertificateError) -> bool {
    let CertificateError::Other(other) = why else {
        return false;
    };
    matches!(
        other.0.downcast_ref(),
        Some(webpki::Error::CaUsedAsEndEntity)
    )
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        if self
            .named
            .iter()
            .any(|named| named.as_ref() == presented.as_ref())
        {
            self.role(&parsed, now)?;
        } else {
            let authorities = self.authorities(now);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &authorities,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        verify_server_name(&parsed, server_name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// In words, if TLS is why a request failed.
pub fn explain(error: &(dyn Error + 'static)) -> Option<&'static str> {
    if let Some(tls) = error.downcast_ref::<rustls::Error>() {
        return explain_handshake(tls);
    }
    // An I/O error gives the source of what it wraps, and not that error itself.
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => explain(wrapper.get_ref()?),
        None => explain(error.source()?),
    }
}

fn explain_handshake(error: &rustls::Error) -> Option<&'static str> {
    use AlertDescription::{BadCertificate, CertificateExpired, CertificateRequired, UnknownCA};
    match error {
        rustls::Error::InvalidCertificate(why) => Some(explain_certificate(why)),
        rustls::Error::AlertReceived(
            BadCertificate | CertificateExpired | CertificateRequired | UnknownCA,
        ) => Some(
            "The server wants a client certificate that it trusts. Renew the kubeconfig's `client-certificate`.",
        ),
        rustls::Error::InvalidMessage(_) => Some(
            "The server does not speak TLS. Check the scheme and the port in the kubeconfig's `server`.",
        ),
        _ => None,
    }
}

fn explain_certificate(why: &CertificateError) -> &'static str {
    match why {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "The server's certificate is not signed by an authority that the kubeconfig trusts, or that authority has \
             expired. Put the cluster's present one into `certificate-authority-data`."
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "The server's certificate is for another name. Use one of its names in `server` or in `tls-server-name`."
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "The server's certificate has expired. Renew it, or check this machine's clock."
        }
        CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
            "The server's certificate is not valid yet. Check the clocks of this machine and of the cluster."
        }
        _ if is_authority(why) => {
            "The server's certificate is marked as an authority, and the kubeconfig does not name it. \
             Put that very certificate into `certificate-authority-data`."
        }
        _ => {
            "The server's certificate is not fit for a server. Issue it anew, for server authentication."
        }
    }
}
