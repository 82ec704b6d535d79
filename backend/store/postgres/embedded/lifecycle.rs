//! Starting the embedded Postgres or joining one that runs, and stopping it.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use sqlx::postgres::PgConnectOptions;
use tokio::process::Child;

use crate::store::postgres::embedded::folder::Folder;
use crate::store::postgres::embedded::{programs, server};

/// The embedded Postgres of one data folder.
pub struct Embedded {
    folder: Folder,
    /// It is `None` when another nodeledger runs the server.
    owned: Option<OwnedServer>,
}

/// A server that this process has started. Dropping it asks the server to stop.
struct OwnedServer {
    process: Child,
    /// While this file is locked, other nodeledgers join the server and start none of their own.
    _lock: File,
}

impl Embedded {
    /// Starts the server, or joins the one that another nodeledger runs in this folder.
    pub async fn start(data_dir: &Path, offline: bool) -> Result<Self> {
        let advice = || {
            format!(
                "cannot use the data folder {}; choose another with --data-dir",
                data_dir.display()
            )
        };
        let folder = Folder::prepare(data_dir).with_context(advice)?;
        let Some(lock) = try_lock(data_dir).with_context(advice)? else {
            return Ok(Self {
                folder,
                owned: None,
            });
        };

        let data_version = folder.data_version();
        let programs = programs::find(data_dir, &folder, data_version, offline).await?;
        if data_version.is_none() {
            tracing::info!("making a new database in {}", data_dir.display());
            server::initialise(&folder, &programs).await?;
        }

        let owned = OwnedServer {
            process: server::launch(&folder, &programs).await?,
            _lock: lock,
        };
        Ok(Self {
            folder,
            owned: Some(owned),
        })
    }

    /// Whether another nodeledger runs the server.
    pub fn is_shared(&self) -> bool {
        self.owned.is_none()
    }

    pub fn options(&self) -> PgConnectOptions {
        server::options(&self.folder)
    }

    /// Waits until the server dies, and says why. For another nodeledger's server it waits forever.
    pub async fn died(&mut self) -> anyhow::Error {
        let Some(owned) = &mut self.owned else {
            return std::future::pending().await;
        };
        let _ = owned.process.wait().await;
        anyhow::anyhow!(
            "the embedded Postgres stopped: {}",
            self.folder.cause_of_failure()
        )
    }

    /// Stops the server and waits for it, unless another nodeledger runs it.
    pub async fn stop(mut self) {
        if let Some(owned) = &mut self.owned {
            server::interrupt(owned.process.id());
            let _ = owned.process.wait().await;
        }
    }
}

impl Drop for OwnedServer {
    fn drop(&mut self) {
        server::interrupt(self.process.id());
    }
}

/// Locks the data folder, or returns `None` if another nodeledger has locked it.
fn try_lock(data_dir: &Path) -> io::Result<Option<File>> {
    let lock = File::create(data_dir.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
