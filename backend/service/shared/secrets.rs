//! Random secrets, password hashes, and the encryption of stored credentials.

use anyhow::anyhow;
use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit};
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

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

pub async fn hash_password(password: &str) -> Result<String> {
    let password = password.to_owned();
    let hash = hashing(move || Argon2::default().hash_password(password.as_bytes())).await?;
    Ok(hash
        .map_err(|error| anyhow!("cannot hash a password: {error}"))?
        .to_string())
}

pub async fn verify_password(password: &str, hash: String) -> Result<bool> {
    let password = password.to_owned();
    hashing(move || {
        PasswordHash::new(&hash).is_ok_and(|hash| {
            Argon2::default()
                .verify_password(password.as_bytes(), &hash)
                .is_ok()
        })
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

/// The first 128 bits of a hash, in hexadecimal.
fn short_hex(hash: &[u8]) -> String {
    hash.iter()
        .take(16)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// For an installation that has no key. Whoever has it can check a guess at the text.
pub fn keyless_fingerprint(text: &str) -> String {
    short_hex(&digest(text))
}

/// Encrypts credentials and the secrets of templates. A sealed value is a 24-byte nonce, then the XChaCha20-Poly1305
/// ciphertext.
pub struct Vault {
    cipher: XChaCha20Poly1305,
    fingerprinter: Hmac<Sha256>,
}

impl Vault {
    pub fn new(secret_key: &str) -> Self {
        let fingerprint_key = digest(&format!("fingerprints {secret_key}"));
        Self {
            cipher: XChaCha20Poly1305::new(&digest(secret_key).into()),
            fingerprinter: Hmac::new_from_slice(&fingerprint_key)
                .expect("HMAC takes a key of any length"),
        }
    }

    /// Equal for equal texts. Without the key, not even a guess at the text can be checked.
    pub fn fingerprint(&self, text: &str) -> String {
        short_hex(
            &self
                .fingerprinter
                .clone()
                .chain_update(text)
                .finalize()
                .into_bytes(),
        )
    }

    pub fn seal(&self, text: &str) -> anyhow::Result<Vec<u8>> {
        let nonce: [u8; 24] = rand::random();
        let sealed = self
            .cipher
            .encrypt(&nonce.into(), text.as_bytes())
            .map_err(|_| anyhow!("cannot encrypt"))?;
        Ok([&nonce[..], &sealed].concat())
    }

    /// `None` if another key sealed it.
    pub fn open(&self, sealed: &[u8]) -> Option<String> {
        let (nonce, sealed) = sealed.split_first_chunk::<24>()?;
        String::from_utf8(self.cipher.decrypt(&(*nonce).into(), sealed).ok()?).ok()
    }
}

impl App {
    pub fn seal(&self, credentials: &str) -> Result<Vec<u8>> {
        let no_key = "Credentials cannot be stored without a key. Set NODELEDGER_SECRET_KEY (32 characters or more) and restart.";
        Ok(self
            .config
            .vault
            .as_ref()
            .ok_or_else(|| Error::Conflict(no_key.to_owned()))?
            .seal(credentials)?)
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<String, String> {
        let lost = "Its stored credentials cannot be decrypted. Restore the NODELEDGER_SECRET_KEY that stored them, or store them again.";
        Ok(self
            .config
            .vault
            .as_ref()
            .and_then(|vault| vault.open(sealed))
            .ok_or(lost)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_opens_what_was_sealed() {
        let sealed = Vault::new("one").seal("token: secret").unwrap();
        assert_eq!(
            Vault::new("one").open(&sealed).as_deref(),
            Some("token: secret")
        );
        assert_eq!(Vault::new("two").open(&sealed), None);
        assert_eq!(Vault::new("one").open(&sealed[..10]), None);
        assert_ne!(Vault::new("one").seal("token: secret").unwrap(), sealed);
    }
}
