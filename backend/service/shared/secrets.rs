//! Random secrets, and the hashes by which secrets and passwords are stored.

use anyhow::anyhow;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::service::shared::error::Result;

/// The least length of a secret that an operator chooses.
pub const MIN_LENGTH: usize = 32;

/// Each hash of a password takes 19 MiB and a core, so a flood of sign-ins must queue.
static HASHING: Semaphore = Semaphore::const_new(2);

/// Makes a secret of 256 random bits that is safe in a URL.
pub fn generate() -> String {
    let bits: [u8; 32] = rand::random();
    BASE64_URL_SAFE_NO_PAD.encode(bits)
}

/// What is stored of a random secret. Such a secret cannot be guessed, so a fast hash will do.
pub fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

pub async fn hash_password(password: &str) -> Result<String> {
    let password = password.to_owned();
    let hashed = in_turn(move || Argon2::default().hash_password(password.as_bytes())).await?;
    let hash = hashed.map_err(|error| anyhow!("cannot hash a password: {error}"))?;
    Ok(hash.to_string())
}

pub async fn verify_password(password: &str, hash: String) -> Result<bool> {
    let password = password.to_owned();
    in_turn(move || {
        let Ok(hash) = PasswordHash::new(&hash) else {
            return false;
        };
        Argon2::default()
            .verify_password(password.as_bytes(), &hash)
            .is_ok()
    })
    .await
}

/// Waits for a turn to hash, and hashes off the async threads.
async fn in_turn<T: Send + 'static>(hash: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await;
    let hashing = spawn_blocking(move || {
        // The turn lasts as long as the work, even if the client has left.
        let _turn = turn;
        hash()
    });
    Ok(hashing.await?)
}
