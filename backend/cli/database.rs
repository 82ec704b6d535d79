//! The flags that choose the database, and opening it.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::Uid;
use tokio::time::timeout;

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

    /// Where the embedded Postgres and its key are kept [default: the user's data folder; for root,
    /// /var/lib/nodeledger]
    #[arg(long, env = "NODELEDGER_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

/// Where Postgres listens, and the embedded server if it is that one.
pub struct Located {
    pub options: PgConnectOptions,
    pub embedded: Option<Embedded>,
}

/// A database whose schema is up to date, and the embedded server if it is that one.
pub struct OpenDatabase {
    pub db: Database,
    pub embedded: Option<Embedded>,
}

impl Args {
    pub fn data_dir(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.data_dir {
            return Ok(folder.clone());
        }
        if Uid::effective().is_root() {
            return Ok("/var/lib/nodeledger".into());
        }
        let user_data = dirs::data_local_dir().context("found no home folder; pass --data-dir")?;
        Ok(user_data.join("nodeledger"))
    }

    /// The file that holds the secret key beside an embedded database.
    pub fn key_file(&self) -> Result<PathBuf> {
        Ok(self.data_dir()?.join("secret-key"))
    }

    /// Keeps a mistyped folder from becoming a new, empty database.
    pub fn require_existing(&self) -> Result<()> {
        if self.database_url.is_some() {
            return Ok(());
        }
        let folder = self.data_dir()?;
        if folder.join("postgres").exists() {
            return Ok(());
        }

        let mut message = format!(
            "{} has no database. Start nodeledger once, or name one with --database-url or \
             --data-dir.",
            folder.display()
        );
        if folder.join("demo").exists() {
            message += " A demo's is in a folder under demo/.";
        }
        bail!(message)
    }

    /// Finds the database, and starts it if it is the embedded one, but leaves its schema alone.
    pub async fn locate(&self, offline: bool) -> Result<Located> {
        if let Some(url) = &self.database_url {
            return Ok(Located {
                options: parse_url(url)?,
                embedded: None,
            });
        }
        let embedded = Embedded::start(&self.data_dir()?, offline).await?;
        Ok(Located {
            options: embedded.options(),
            embedded: Some(embedded),
        })
    }

    pub async fn open(&self, offline: bool) -> Result<OpenDatabase> {
        let Located { options, embedded } = self.locate(offline).await?;
        let db = Database::open(&options).await?;
        Ok(OpenDatabase { db, embedded })
    }

    /// The key for stored secrets. One is made only beside an embedded database, since replicas
    /// must share theirs.
    pub fn secret_key(&self) -> Result<SecretKey> {
        let mut key = secret_variable("NODELEDGER_SECRET_KEY")?;
        if key.is_none() && self.database_url.is_none() {
            let file = self.key_file()?;
            let stored = read_or_make_key(&file);
            key = Some(stored.with_context(|| format!("cannot use the key {}", file.display()))?);
        }
        Ok(SecretKey::new(key.as_deref()))
    }
}

impl OpenDatabase {
    pub async fn close(self) {
        // A connection that is stuck must not keep the process from ending.
        let _ = timeout(Duration::from_secs(2), self.db.close()).await;
        if let Some(embedded) = self.embedded {
            embedded.stop().await;
        }
    }
}

/// The error does not quote the URL, since that may hold a password.
fn parse_url(url: &str) -> Result<PgConnectOptions> {
    let has_scheme = url.starts_with("postgres://") || url.starts_with("postgresql://");
    match url.parse() {
        Ok(options) if has_scheme => Ok(options),
        _ => bail!("--database-url is not of the form postgres://user:password@host:5432/database"),
    }
}

/// Reads a secret from a variable. Secrets are not flags, because every user of a machine can read
/// a process's arguments.
pub fn secret_variable(name: &str) -> Result<Option<String>> {
    let value = std::env::var(name).unwrap_or_default();
    let secret = value.trim();
    if secret.is_empty() {
        return Ok(None);
    }
    ensure!(
        secret.len() >= secrets::MIN_LENGTH,
        "{name} must have at least {} characters; `openssl rand -hex 32` makes one",
        secrets::MIN_LENGTH
    );
    Ok(Some(secret.to_owned()))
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
