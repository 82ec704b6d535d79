//! `nodeledger backup` and `nodeledger restore`.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::BoolishValueParser;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::database;
use crate::cli::new_file::NewFile;
use crate::store::{self, PgConnection};

#[derive(clap::Args)]
pub struct Args {
    /// The backup; - is standard output or input
    file: PathBuf,
    /// Never download a Postgres
    #[arg(long, env = "NODELEDGER_OFFLINE", value_parser = BoolishValueParser::new())]
    offline: bool,
    #[command(flatten)]
    database: database::Args,
}

impl Args {
    fn is_piped(&self) -> bool {
        self.file == Path::new("-")
    }

    /// The schema is left as it is, so that a backup before an upgrade is one of the old release.
    async fn connected<T>(
        &self,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
    ) -> Result<T> {
        let (address, embedded) = self.database.locate(self.offline).await?;
        let outcome =
            async { work(&mut store::postgres::connect::connect(&address).await?).await }.await;
        if let Some(embedded) = embedded {
            embedded.stop().await;
        }
        outcome
    }

    async fn write_piped(&self) -> Result<usize> {
        self.connected(async |conn| write_packed(conn, io::stdout()).await)
            .await
    }

    async fn write_file(&self) -> Result<usize> {
        ensure!(
            !self.file.exists(),
            "it exists already; choose another name"
        );
        // Caught, so that the unfinished file is deleted.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let new = NewFile::begin(&self.file)?;
        let write = self.connected(async |conn| {
            let is_free = store::postgres::connect::try_claim(
                conn,
                &format!("backup {}", new.path().display()),
            )
            .await?;
            ensure!(
                is_free,
                "another backup is being written to it; wait for that one, or choose another name"
            );
            write_packed(conn, new.file()).await
        });
        let rows = tokio::select! {
            rows = write => rows?,
            _ = interrupt.recv() => bail!("it was interrupted"),
            _ = terminate.recv() => bail!("it was interrupted"),
        };
        new.finish()?;
        Ok(rows)
    }
}

async fn write_packed(conn: &mut PgConnection, out: impl Write) -> Result<usize> {
    let mut out = BufWriter::new(GzEncoder::new(out, Compression::fast()));
    let rows = store::postgres::backup::write(conn, &mut out).await?;
    out.into_inner()
        .map_err(io::IntoInnerError::into_error)?
        .finish()?
        .flush()?;
    Ok(rows)
}

pub async fn backup(args: Args) -> Result<()> {
    args.database.require_existing()?;
    ensure!(
        !args.is_piped() || !io::stdout().is_terminal(),
        "a backup is not text; name a file, or redirect the output"
    );
    let rows = if args.is_piped() {
        args.write_piped().await
    } else {
        args.write_file().await
    };
    let rows = rows.with_context(|| format!("cannot back up to {}", args.file.display()))?;
    let key = match args.database.database_url {
        Some(_) => "NODELEDGER_SECRET_KEY".to_owned(),
        None => args
            .database
            .data_dir()?
            .join("secret-key")
            .display()
            .to_string(),
    };
    eprintln!(
        "Backed up {rows} rows. Stored credentials and the secrets of templates also need {key}, which is not in the backup."
    );
    Ok(())
}

pub async fn restore(args: Args) -> Result<()> {
    let failed = || format!("cannot restore {}", args.file.display());
    let input: Box<dyn Read> = if args.is_piped() {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&args.file).with_context(failed)?)
    };
    let mut input = BufReader::new(GzDecoder::new(input));
    let rows = args
        .connected(async |conn| store::postgres::backup::restore(conn, &mut input).await)
        .await
        .with_context(failed)?;
    eprintln!(
        "Restored {rows} rows. Start nodeledger with the secret key that it had, or store its credentials again."
    );
    Ok(())
}
