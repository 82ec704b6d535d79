//! Random secrets, password hashes, and the encryption of stored credentials.

use anyhow::anyhow;
use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit},
};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use super::{App, Error, Result};

/// The least length of a secret that an operator chooses.
pub const MIN_LENGTH: usize = 32;

/// Each hash takes 19 MiB and a core, so a flood of sign-ins must queue.
static HASHING: Semaphore = Semaphore::const_new(2);

/// 256 random bits, safe in a URL.
pub fn generate() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// What is stored of a random secret. It cannot be guessed, so a fast hash will do.
pub fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

pub(super) async fn hash_password(password: &str) -> Result<String> {
    let password = password.to_owned();
    let hash = hashing(move || Argon2::default().hash_password(password.as_bytes())).await?;
    Ok(hash.map_err(|error| anyhow!("cannot hash a password: {error}"))?.to_string())
}

pub(super) async fn verify_password(password: &str, hash: String) -> Result<bool> {
    let password = password.to_owned();
    hashing(move || {
        PasswordHash::new(&hash).is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
    })
    .await
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    Ok(done.await?)
}

/// Encrypts credentials. A sealed value is a 24-byte nonce, then the XChaCha20-Poly1305 ciphertext.
pub struct Vault(XChaCha20Poly1305);

impl Vault {
    pub fn new(secret_key: &str) -> Self {
        Self(XChaCha20Poly1305::new(&digest(secret_key).into()))
    }

    pub(super) fn seal(&self, text: &str) -> anyhow::Result<Vec<u8>> {
        let nonce: [u8; 24] = rand::random();
        let sealed = self.0.encrypt(&nonce.into(), text.as_bytes()).map_err(|_| anyhow!("cannot encrypt"))?;
        Ok([&nonce[..], &sealed].concat())
    }

    /// `None` if another key sealed it.
    pub(super) fn open(&self, sealed: &[u8]) -> Option<String> {
        let (nonce, sealed) = sealed.split_first_chunk::<24>()?;
        String::from_utf8(self.0.decrypt(&(*nonce).into(), sealed).ok()?).ok()
    }
}

impl App {
    pub(super) fn seal(&self, credentials: &str) -> Result<Vec<u8>> {
        let no_key = "Credentials cannot be stored without a key. Set NODELEDGER_SECRET_KEY (32 characters or more) and restart.";
        Ok(self.config.vault.as_ref().ok_or_else(|| Error::Conflict(no_key.to_owned()))?.seal(credentials)?)
    }

    pub(super) fn unseal(&self, sealed: &[u8]) -> Result<String, String> {
        let lost = "Its stored credentials cannot be decrypted. Restore the NODELEDGER_SECRET_KEY that stored them, or store them again.";
        Ok(self.config.vault.as_ref().and_then(|vault| vault.open(sealed)).ok_or(lost)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_opens_what_was_sealed() {
        let sealed = Vault::new("one").seal("token: secret").unwrap();
        assert_eq!(Vault::new("one").open(&sealed).as_deref(), Some("token: secret"));
        assert_eq!(Vault::new("two").open(&sealed), None);
        assert_eq!(Vault::new("one").open(&sealed[..10]), None);
        assert_ne!(Vault::new("one").seal("token: secret").unwrap(), sealed);
    }
}
