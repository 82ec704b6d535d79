//! Reads the certificates and keys of a kubeconfig.
//!
//! Each is given in one of two fields: `NAME` has the path of a PEM file, and `NAME-data` has the
//! same content in base64.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::collect::kubernetes::kubeconfig::format::{Cluster, Text, User};

const COPY_AFRESH: &str = "Copy it afresh from `kubectl config view --minify --flatten`";

/// The PEM text of the cluster's certificate authority, if the kubeconfig has one.
pub fn authority_pem(cluster: &Cluster) -> Result<Option<Vec<u8>>> {
    read_field(
        "certificate-authority",
        &cluster.certificate_authority_data,
        &cluster.certificate_authority,
    )
}

/// The certificates that the kubeconfig trusts, in DER. `None` means that the system's are trusted.
pub fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let Some(pem) = authority_pem(cluster)? else {
        return Ok(None);
    };
    let certificates = parse_certificates(&pem);
    ensure!(
        !certificates.is_empty(),
        "the kubeconfig's `certificate-authority` holds no PEM certificate. {COPY_AFRESH}"
    );
    let in_der = certificates.iter().map(|certificate| certificate.to_vec());
    Ok(Some(in_der.collect()))
}

/// The user's client certificate with its key, if the kubeconfig has one.
pub fn client_certificate(user: &User) -> Result<Option<Arc<CertifiedKey>>> {
    let chain = read_field(
        "client-certificate",
        &user.client_certificate_data,
        &user.client_certificate,
    )?;
    let Some(chain) = chain else { return Ok(None) };
    let Some(key) = read_field("client-key", &user.client_key_data, &user.client_key)? else {
        bail!(
            "the kubeconfig has a `client-certificate`, but no `client-key`. \
             Add the certificate's key"
        )
    };

    let pair = key_pair(&chain, &key)
        .context("the kubeconfig's `client-certificate` and `client-key` cannot be used")?;
    Ok(Some(pair))
}

/// Pairs a certificate chain with its key, and checks only that the two belong together.
///
/// Whether the certificate is fit for use is for the server to say. rustls's own check would refuse
/// a certificate of X.509 version 1, which kubectl accepts.
pub fn key_pair(chain_pem: &[u8], key_pem: &[u8]) -> Result<Arc<CertifiedKey>> {
    let chain = parse_certificates(chain_pem);
    let leaf = chain.first().context("there is no PEM certificate")?;
    // Read as a trust anchor, a certificate of any version gives up its public key.
    let Ok(leaf) = webpki::anchor_from_trusted_cert(leaf) else {
        bail!("the certificate is damaged")
    };
    let certified_key = webpki::spki_for_anchor(&leaf);

    let Ok(key) = any_supported_type(&parse_private_key(key_pem)?) else {
        bail!(
            "the key is not RSA of at least 2,048 bits, ECDSA or Ed25519. \
             Issue a new certificate"
        )
    };
    ensure!(
        key.public_key()
            .is_none_or(|public_key| public_key == certified_key),
        "the key is not that of the certificate"
    );
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

/// Reads the field `NAME-data`, or else the file that the field `NAME` names.
fn read_field(name: &str, data: &Text, file: &Text) -> Result<Option<Vec<u8>>> {
    if let Some(data) = data.get() {
        let on_one_line: String = data.split_ascii_whitespace().collect();
        let Ok(bytes) = BASE64_STANDARD.decode(on_one_line) else {
            bail!("the kubeconfig's `{name}-data` is not base64. {COPY_AFRESH}")
        };
        return Ok(Some(bytes));
    }

    let Some(path) = file.get() else {
        return Ok(None);
    };
    let bytes = std::fs::read(path)
        .with_context(|| format!("the kubeconfig's `{name}` names {path}, which cannot be read"))?;
    Ok(Some(bytes))
}

fn parse_certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem)
        .filter_map(Result::ok)
        .collect()
}

/// As in kubectl, any heading that ends in `PRIVATE KEY` will do, and the content says what kind
/// of key it is.
fn parse_private_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>> {
    let blocks = pem::parse_many(pem).unwrap_or_default();
    let block = blocks
        .into_iter()
        .find(|block| block.tag().ends_with("PRIVATE KEY"))
        .context("there is no PEM private key")?;

    let is_encrypted =
        block.tag().starts_with("ENCRYPTED") || block.headers().get("DEK-Info").is_some();
    ensure!(
        !is_encrypted,
        "the key has a passphrase. Remove it with `openssl pkey`"
    );
    PrivateKeyDer::try_from(block.into_contents()).map_err(|_| anyhow!("the key is damaged"))
}
