//! The flags that choose the database, and opening it.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::Uid;

use crate::cli::new_file::NewFile;
use crate::service::shared::secrets;
use crate::service::shared::vault::SecretKey;
use crate::store::PgConnectOptions;
use crate::store::postgres::database::Database;
use crate::store::postgres::embedded::Embedded;

#[derive(clap::Args)]
#[group(id = "database")]
pub struct Args {
    /// Postgres 14 or later, as postgres://user:password@host/database [default: an embedded one]
    #[arg(
        long,
        env = "NODELEDGER_DATABASE_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    pub database_url: Option<String>,
    /// Where the embedded Postgres and its key are kept [default: the user's data folder; for root, /var/lib/nodeledger]
    #[arg(long, env = "NODELEDGER_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

pub struct OpenDatabase {
    pub db: Database,
    pub embedded: Option<Embedded>,
}

impl Args {
    pub fn data_dir(&self) -> Result<PathBuf> {
        match &self.data_dir {
            Some(folder) => Ok(folder.clone()),
            None if Uid::effective().is_root() => Ok("/var/lib/nodeledger".into()),
            None => Ok(dirs::data_local_dir()
                .context("found no home folder; pass --data-dir")?
                .join("nodeledger")),
        }
    }

    /// Keeps a mistyped folder from becoming a new, empty database.
    pub fn require_existing(&self) -> Result<()> {
        if self.database_url.is_none() {
            let folder = self.data_dir()?;
            let demo = if folder.join("demo").exists() {
                " A demo's is in a folder under demo/."
            } else {
                ""
            };
            ensure!(
                folder.join("postgres").exists(),
                "{} has no database. Start nodeledger once, or name one with --database-url or --data-dir.{demo}",
                folder.display()
            );
        }
        Ok(())
    }

    /// Finds the database, and starts it if it is the embedded one, but leaves its schema alone.
    pub async fn locate(&self, offline: bool) -> Result<(PgConnectOptions, Option<Embedded>)> {
        if let Some(url) = &self.database_url {
            let address = url
                .parse()
                .ok()
                .filter(|_| url.starts_with("postgres://") || url.starts_with("postgresql://"));
            return Ok((
                address.context(
                    "--database-url is not of the form postgres://user:password@host:5432/database",
                )?,
                None,
            ));
        }
        let embedded = Embedded::start(&self.data_dir()?, offline).await?;
        Ok((embedded.options(), Some(embedded)))
    }

    pub async fn open(&self, offline: bool) -> Result<OpenDatabase> {
        let (address, embedded) = self.locate(offline).await?;
        Ok(OpenDatabase {
            db: Database::open(&address).await?,
            embedded,
        })
    }

    /// The key for stored credentials. One is made only beside an embedded database, since replicas must share theirs.
    pub fn secret_key(&self) -> Result<SecretKey> {
        let key = match secret_variable("NODELEDGER_SECRET_KEY")? {
            None if self.database_url.is_none() => {
                let file = self.data_dir()?.join("secret-key");
                Some(
                    read_or_make_key(&file)
                        .with_context(|| format!("cannot use the key {}", file.display()))?,
                )
            }
            key => key,
        };
        Ok(SecretKey::new(key.as_deref()))
    }
}

impl OpenDatabase {
    pub async fn close(self) {
        let _ = tokio::time::timeout(std::time::Duration::from_secs(2), self.db.close()).await;
        if let Some(embedded) = self.embedded {
            embedded.stop().await;
        }
    }
}

/// Secrets are not flags, because every user of a machine can read a process's arguments.
pub fn secret_variable(name: &str) -> Result<Option<String>> {
    let secret = std::env::var(name)
        .ok()
        .map(|secret| secret.trim().to_owned())
        .filter(|secret| !secret.is_empty());
    ensure!(
        secret
            .as_ref()
            .is_none_or(|secret| secret.len() >= secrets::MIN_LENGTH),
        "{name} must have at least {} characters; `openssl rand -hex 32` makes one",
        secrets::MIN_LENGTH
    );
    Ok(secret)
}

fn read_or_make_key(file: &Path) -> Result<String> {
    if !file.exists() {
        let new = NewFile::begin(file)?;
        writeln!(new.file(), "{}", secrets::generate())?;
        match new.finish() {
            // Another process was first, and may have sealed something with its key already.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => outcome?,
        }
    }
    let key = fs::read_to_string(file)?.trim().to_owned();
    ensure!(
        key.len() >= secrets::MIN_LENGTH,
        "it is too short to be the one that nodeledger made"
    );
    Ok(key)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::thread;

    use super::*;

    #[test]
    fn all_who_make_the_key_at_once_get_the_same() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("secret-key");
        let keys: HashSet<_> = thread::scope(|scope| {
            let makers: Vec<_> = (0..8)
                .map(|_| scope.spawn(|| read_or_make_key(&file).unwrap()))
                .collect();
            makers
                .into_iter()
                .map(|maker| maker.join().unwrap())
                .collect()
        });
        assert_eq!(keys.len(), 1);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
