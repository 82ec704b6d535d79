//! Encrypts stored credentials and the secrets of templates with the operator's secret key.

use std::sync::Arc;

use anyhow::anyhow;
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::service::shared::common_error::CommonError;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;

/// The operator's secret key, which may not be set. It is cheap to clone.
#[derive(Clone, Default)]
pub struct SecretKey {
    vault: Option<Arc<Vault>>,
}

impl SecretKey {
    pub fn new(key: Option<&str>) -> Self {
        Self {
            vault: key.map(|key| Arc::new(Vault::new(key))),
        }
    }

    pub fn is_set(&self) -> bool {
        self.vault.is_some()
    }

    /// Encrypts a text, or returns `None` if no key is set.
    pub fn encrypt(&self, text: &str) -> Result<Option<Vec<u8>>> {
        let Some(vault) = &self.vault else {
            return Ok(None);
        };
        Ok(Some(vault.seal(text)?))
    }

    /// Decrypts a text, or returns `None` if this is not the key that encrypted it.
    pub fn decrypt(&self, sealed: &[u8]) -> Option<String> {
        self.vault.as_ref()?.open(sealed)
    }

    /// Encrypts credentials, which are never stored without a key.
    pub fn encrypt_credentials(&self, credentials: &str) -> Result<Vec<u8>> {
        let sealed = self.encrypt(credentials)?;
        Ok(sealed.ok_or(CommonError::NoSecretKey)?)
    }

    pub fn decrypt_credentials(&self, sealed: &[u8]) -> Result<String> {
        Ok(self
            .decrypt(sealed)
            .ok_or(CommonError::CredentialsUnreadable)?)
    }

    /// A short text that stands for a secret, and is equal for equal secrets.
    pub fn fingerprint(&self, secret: &str) -> String {
        match &self.vault {
            Some(vault) => vault.fingerprint(secret),
            None => keyless_fingerprint(secret),
        }
    }
}

/// The fingerprint of an installation that has no key. Whoever has it can check a guess at the
/// text.
pub fn keyless_fingerprint(text: &str) -> String {
    short_hex(&secrets::digest(text))
}

/// A cipher with its key. A sealed value is a 24-byte nonce, then the XChaCha20-Poly1305
/// ciphertext.
pub struct Vault {
    cipher: XChaCha20Poly1305,
    fingerprinter: Hmac<Sha256>,
}

impl Vault {
    pub fn new(secret_key: &str) -> Self {
        let cipher_key = secrets::digest(secret_key);
        let fingerprint_key = secrets::digest(&format!("fingerprints {secret_key}"));
        Self {
            cipher: XChaCha20Poly1305::new(&cipher_key.into()),
            fingerprinter: Hmac::new_from_slice(&fingerprint_key)
                .expect("HMAC takes a key of any length"),
        }
    }

    /// Without the key, not even a guess at the text can be checked against its fingerprint.
    fn fingerprint(&self, text: &str) -> String {
        let mut fingerprinter = self.fingerprinter.clone();
        fingerprinter.update(text.as_bytes());
        short_hex(&fingerprinter.finalize().into_bytes())
    }

    pub fn seal(&self, text: &str) -> anyhow::Result<Vec<u8>> {
        let nonce: [u8; 24] = rand::random();
        let encrypted = self.cipher.encrypt(&nonce.into(), text.as_bytes());
        let ciphertext = encrypted.map_err(|_| anyhow!("cannot encrypt"))?;

        let mut sealed = nonce.to_vec();
        sealed.extend(ciphertext);
        Ok(sealed)
    }

    /// Returns `None` if another key sealed the value.
    pub fn open(&self, sealed: &[u8]) -> Option<String> {
        let (nonce, ciphertext) = sealed.split_first_chunk::<24>()?;
        let bytes = self.cipher.decrypt(&(*nonce).into(), ciphertext).ok()?;
        String::from_utf8(bytes).ok()
    }
}

/// The first 128 bits of a hash, in hexadecimal.
fn short_hex(hash: &[u8]) -> String {
    hash.iter()
        .take(16)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_opens_what_was_sealed() {
        let vault = Vault::new("one");
        let sealed = vault.seal("token: secret").unwrap();

        assert_eq!(
            Vault::new("one").open(&sealed).as_deref(),
            Some("token: secret")
        );
        assert_eq!(Vault::new("two").open(&sealed), None);
        assert_eq!(vault.open(&sealed[..10]), None);
        assert_ne!(vault.seal("token: secret").unwrap(), sealed);
    }
}
