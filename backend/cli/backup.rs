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
use crate::domain::base::text::count;
use crate::store::PgConnection;
use crate::store::postgres::backup::restore::{self, Restored};
use crate::store::postgres::backup::write;
use crate::store::postgres::connect;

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

pub async fn backup(args: Args) -> Result<()> {
    args.database.require_existing()?;
    let written = if args.is_piped() {
        ensure!(
            !io::stdout().is_terminal(),
            "a backup is not text; name a file, or redirect the output"
        );
        args.with_connection(async |conn| write_packed(conn, io::stdout()).await)
            .await
    } else {
        write_file(&args).await
    };
    let rows = written.with_context(|| format!("cannot back up to {}", args.file.display()))?;

    let key = match args.database.database_url {
        Some(_) => "NODELEDGER_SECRET_KEY".to_owned(),
        None => args.database.key_file()?.display().to_string(),
    };
    eprintln!(
        "Backed up {rows} rows. Stored credentials and the secrets of templates also need {key}, \
         which is not in the backup."
    );
    Ok(())
}

pub async fn restore(args: Args) -> Result<()> {
    let failure = format!("cannot restore {}", args.file.display());
    let packed: Box<dyn Read> = if args.is_piped() {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&args.file).context(failure.clone())?)
    };
    let mut input = BufReader::new(GzDecoder::new(packed));

    let restored = args
        .with_connection(async |conn| restore::restore(conn, &mut input).await)
        .await;
    report(&restored.context(failure)?);
    Ok(())
}

/// Says what a restore has turned back, since some of it must be done again at once.
fn report(restored: &Restored) {
    let when = match restored.taken_at {
        Some(at) => format!("at {at}"),
        None => "when the backup was taken".to_owned(),
    };
    eprintln!(
        "Restored {} rows. Everything is as it was {when}.",
        restored.rows
    );

    let users = count(restored.users, "user");
    let tokens = count(restored.tokens, "API token");
    eprintln!(
        "So is access, with {users} and {tokens}. Whoever has been removed or demoted since, and \
         any token or password that has been revoked or changed since, has its old rights again. \
         Repeat those changes now; the audit log no longer has them. Everyone must sign in again."
    );
    if restored.unfinished_bills > 0 {
        let imports = count(restored.unfinished_bills, "import");
        eprintln!("The backup had {imports} of bills under way. Send those files again.");
    }
    eprintln!("Start nodeledger with the secret key that it had, or store its credentials again.");
}

impl Args {
    fn is_piped(&self) -> bool {
        self.file == Path::new("-")
    }

    /// The schema is left as it is, so that a backup before an upgrade is one of the old release.
    async fn with_connection<T>(
        &self,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
    ) -> Result<T> {
        let located = self.database.locate(self.offline).await?;
        let outcome = match connect::connect(&located.options).await {
            Ok(mut conn) => work(&mut conn).await,
            Err(error) => Err(error),
        };
        if let Some(embedded) = located.embedded {
            embedded.stop().await;
        }
        outcome
    }
}

async fn write_file(args: &Args) -> Result<usize> {
    ensure!(
        !args.file.exists(),
        "it exists already; choose another name"
    );
    // These are caught, so that the unfinished file is deleted.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let new = NewFile::begin(&args.file)?;
    let writing = args.with_connection(async |conn| {
        let claim = format!("backup {}", new.path().display());
        ensure!(
            connect::try_claim(conn, &claim).await?,
            "another backup is being written to it; wait for that one, or choose another name"
        );
        write_packed(conn, new.file()).await
    });
    let rows = tokio::select! {
        rows = writing => rows?,
        _ = interrupt.recv() => bail!("it was interrupted"),
        _ = terminate.recv() => bail!("it was interrupted"),
    };
    new.finish()?;
    Ok(rows)
}

async fn write_packed(conn: &mut PgConnection, out: impl Write) -> Result<usize> {
    let mut buffered = BufWriter::new(GzEncoder::new(out, Compression::fast()));
    let rows = write::write(conn, &mut buffered).await?;

    let encoder = buffered
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?;
    encoder.finish()?.flush()?;
    Ok(rows)
}
