//! `nodeledger template`. Of its commands, only `preview` needs a server.

mod convert;
mod files;
mod preview;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Check templates, and report every error with its field and line
    Validate(validate::Args),
    /// Convert templates to a newer API: manifests go to standard output, notes to standard error
    Convert(convert::Args),
    /// Ask a server what a change will do. The token is read from NODELEDGER_TOKEN; a viewer's will
    /// do
    Preview(preview::Args),
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Validate(args) => validate::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Preview(args) => preview::run(&args).await,
    }
}
