//! The certificates and keys of a kubeconfig, each of which is given as a file or as base64.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::collect::kubernetes::kubeconfig::format::{Cluster, Text, User};

const AFRESH: &str = "Copy it afresh from `kubectl config view --minify --flatten`";

/// The bytes of the field `name`-data, or else of the file that the field `name` names.
fn load(name: &str, data: &Text, file: &Text) -> Result<Option<Vec<u8>>> {
    if let Some(data) = data.get() {
        let unwrapped: String = data.split_ascii_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(unwrapped);
        return bytes
            .map(Some)
            .map_err(|_| anyhow!("the kubeconfig's `{name}-data` is not base64. {AFRESH}"));
    }
    let Some(path) = file.get() else {
        return Ok(None);
    };
    let bytes = std::fs::read(path);
    bytes
        .map(Some)
        .with_context(|| format!("the kubeconfig's `{name}` names {path}, which cannot be read"))
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem)
        .filter_map(Result::ok)
        .collect()
}

pub fn authority_pem(cluster: &Cluster) -> Result<Option<Vec<u8>>> {
    load(
        "certificate-authority",
        &cluster.certificate_authority_data,
        &cluster.certificate_authority,
    )
}

/// The certificates that the kubeconfig trusts, in DER. With `None`, the system's are trusted.
pub fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let Some(pem) = authority_pem(cluster)? else {
        return Ok(None);
    };
    let found = certificates(&pem);
    ensure!(
        !found.is_empty(),
        "the kubeconfig's `certificate-authority` holds no PEM certificate. {AFRESH}"
    );
    Ok(Some(
        found
            .iter()
            .map(|certificate| certificate.to_vec())
            .collect(),
    ))
}

pub fn client_certificate(user: &User) -> Result<Option<Arc<CertifiedKey>>> {
    let Some(chain) = load(
        "client-certificate",
        &user.client_certificate_data,
        &user.client_certificate,
    )?
    else {
        return Ok(None);
    };
    let Some(key) = load("client-key", &user.client_key_data, &user.client_key)? else {
        bail!(
            "the kubeconfig has a `client-certificate`, but no `client-key`. Add the certificate's key"
        )
    };
    let pair = key_pair(&chain, &key);
    pair.map(Some)
        .context("the kubeconfig's `client-certificate` and `client-key` cannot be used")
}

/// Whether the certificate is fit for use is the server's to say. rustls would refuse one of X.509 version 1.
pub fn key_pair(chain_pem: &[u8], key_pem: &[u8]) -> Result<Arc<CertifiedKey>> {
    let chain = certificates(chain_pem);
    let leaf = chain.first().context("there is no PEM certificate")?;
    let leaf = webpki::anchor_from_trusted_cert(leaf)
        .map_err(|_| anyhow!("the certificate is damaged"))?;
    let key = any_supported_type(&private_key(key_pem)?).map_err(|_| {
        anyhow!(
            "the key is not RSA of at least 2,048 bits, ECDSA or Ed25519. Issue a new certificate"
        )
    })?;
    let certified = webpki::spki_for_anchor(&leaf);
    ensure!(
        key.public_key().is_none_or(|public| public == certified),
        "the key is not that of the certificate"
    );
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

/// As in Go, any heading that ends in `PRIVATE KEY` will do, and the content says what kind of key it is.
fn private_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>> {
    let blocks = pem::parse_many(pem).unwrap_or_default();
    let block = blocks
        .into_iter()
        .find(|block| block.tag().ends_with("PRIVATE KEY"));
    let block = block.context("there is no PEM private key")?;
    let is_encrypted =
        block.tag().starts_with("ENCRYPTED") || block.headers().get("DEK-Info").is_some();
    ensure!(
        !is_encrypted,
        "the key has a passphrase. Remove it with `openssl pkey`"
    );
    PrivateKeyDer::try_from(block.into_contents()).map_err(|_| anyhow!("the key is damaged"))
}
