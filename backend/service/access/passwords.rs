//! Checks passwords, slowly enough that guessing does not pay.

use std::net::IpAddr;
use std::sync::Arc;

use crate::domain::access::actor;
use crate::domain::base::ids::UserId;
use crate::service::access::throttle::Throttle;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;
use crate::store;
use crate::store::Db;

/// Its clones share one count of attempts.
#[derive(Clone)]
pub struct Passwords {
    db: Db,
    throttle: Arc<Throttle>,
}

impl Passwords {
    pub fn new(db: Db) -> Self {
        Self {
            db,
            throttle: Arc::new(Throttle::new()),
        }
    }

    /// The user who has this name and password, if there is one. `client` is who is asking.
    pub async fn check(
        &self,
        client: IpAddr,
        name: &str,
        password: &str,
    ) -> Result<Option<UserId>> {
        let name = name.trim();
        self.throttle.admit(client, name)?;

        let mut conn = self.db.acquire().await?;
        let credentials = store::access::users::credentials(&mut conn, name).await?;
        drop(conn);

        let Some(credentials) = credentials else {
            // This takes as long as a real check, so that timing does not tell which names exist.
            secrets::hash_password(password).await?;
            return Ok(None);
        };
        if !secrets::verify_password(password, credentials.password_hash).await? {
            return Ok(None);
        }
        self.throttle.note_success(client, name);
        Ok(Some(credentials.user))
    }
}

/// Checks that a new password is long enough, and hashes it.
pub async fn hash_new_password(password: &str) -> Result<String> {
    actor::check_password(password)?;
    secrets::hash_password(password).await
}
