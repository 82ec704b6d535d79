//! Sets up TLS so that it trusts the same server certificates as kubectl does.
//!
//! kubectl also trusts a server's certificate if the kubeconfig names that very certificate, where
//! rustls wants an authority above it. So the verifier here is our own, made of rustls's checks.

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
    CertificateError, ClientConfig, DigitallySignedStruct, OtherError, RootCertStore,
    SignatureScheme,
};

pub fn client_config(
    config: &Config,
    client_certificate: Option<Arc<CertifiedKey>>,
) -> Result<ClientConfig> {
    let uses_tls = config.cluster_url.scheme_str() == Some("https");
    // In a pod, the authority is in a file, which kube reads again as it is rotated.
    let is_in_pod = config.root_cert_file.is_some();

    let mut tls = match &config.root_cert {
        Some(named) if !config.accept_invalid_certs && !is_in_pod => config_trusting(named)?,
        // Plain HTTP must work on a system that has no certificates at all.
        None if !uses_tls => config_trusting(&[])?,
        _ => config
            .rustls_client_config()
            .context("TLS cannot be set up")?,
    };
    if let Some(certificate) = client_certificate {
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certificate));
    }
    Ok(tls)
}

/// `named` has the kubeconfig's certificates, in DER.
fn config_trusting(named: &[Vec<u8>]) -> Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = KubeconfigVerifier {
        named: named.iter().cloned().map(CertificateDer::from).collect(),
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(config)
}

/// Trusts the certificates that a kubeconfig names, and those that the authorities among them have
/// signed.
#[derive(Debug)]
struct KubeconfigVerifier {
    named: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// What a certificate is for, leaving aside who signed it.
enum Role {
    Authority,
    Server,
}

impl KubeconfigVerifier {
    /// Finds a certificate's role, and fails if the certificate is out of date or fit for neither.
    ///
    /// rustls has no call for this. But it checks the dates first, then the role and the purpose,
    /// and the issuer last. So when it is told to trust nobody, its error shows how far it got.
    fn check_role(
        &self,
        certificate: &ParsedCertificate,
        now: UnixTime,
    ) -> Result<Role, rustls::Error> {
        let nobody = RootCertStore::empty();
        let outcome = verify_server_cert_signed_by_trust_anchor(
            certificate,
            &nobody,
            &[],
            now,
            self.algorithms.all,
        );
        match outcome {
            Ok(()) | Err(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                Ok(Role::Server)
            }
            Err(rustls::Error::InvalidCertificate(why)) if is_marked_as_authority(&why) => {
                Ok(Role::Authority)
            }
            Err(error) => Err(error),
        }
    }

    /// The named certificates that may sign others.
    fn authorities(&self, now: UnixTime) -> RootCertStore {
        let signers = self.named.iter().filter(|named| self.may_sign(named, now));
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(signers.cloned());
        authorities
    }

    /// rustls would take any root at its word. kubectl wants one that is marked as an authority and
    /// is in date, or one whose format is too old to have such a mark.
    fn may_sign(&self, certificate: &CertificateDer, now: UnixTime) -> bool {
        let Ok(parsed) = ParsedCertificate::try_from(certificate) else {
            return true;
        };
        matches!(self.check_role(&parsed, now), Ok(Role::Authority))
    }
}

/// Whether a certificate was refused as a server's because it is marked as an authority.
pub fn is_marked_as_authority(why: &CertificateError) -> bool {
    let CertificateError::Other(OtherError(cause)) = why else {
        return false;
    };
    matches!(cause.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

impl ServerCertVerifier for KubeconfigVerifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(presented)?;

        let is_named = self
            .named
            .iter()
            .any(|named| named.as_ref() == presented.as_ref());
        if is_named {
            self.check_role(&parsed, now)?;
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
