//! `nodeledger template preview`, which asks a running server.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use url::Url;

use crate::cli::api_client;
use crate::cli::endpoints::base_url;
use crate::cli::output::write_output;
use crate::cli::template::files::require_text;
use crate::collect::fetch::join;
use crate::domain::base::text;
use crate::domain::previews::report::{self, Markup};
use crate::domain::previews::verdict::Gate;
use crate::domain::previews::view::Preview;

/// The exit code of a preview that replaces more nodes than allowed.
const TOO_MANY_REPLACED: u8 = 3;
const LONGEST_MESSAGE: usize = 2_000;

#[derive(clap::Args)]
pub struct Args {
    /// - is standard input
    file: PathBuf,

    /// The address of nodeledger
    #[arg(long, env = "NODELEDGER_SERVER", value_name = "URL", value_parser = base_url)]
    server: Url,

    /// A cluster's name or id
    #[arg(long, value_name = "NAME")]
    cluster: String,

    /// Preview deleting the file's objects
    #[arg(long)]
    delete: bool,

    /// Exit with 3 if more than this many nodes will or may go, and with 1 if the cluster's nodes
    /// are not known
    #[arg(long, value_name = "NODES")]
    max_replaced: Option<usize>,

    #[arg(long, value_enum, default_value_t = Output::Text)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Markdown,
    Json,
}

pub async fn run(args: &Args) -> Result<ExitCode> {
    let reply = ask_server(args).await?;
    let preview: Preview = api_client::read(&reply)?;

    let link = join(&args.server, ["previews", &preview.id.to_string()]);
    let report = match args.output {
        Output::Text => report::write(&preview, &link, Markup::Plain),
        Output::Markdown => report::write(&preview, &link, Markup::Markdown),
        Output::Json => format!("{reply:#}\n"),
    };
    write_output(&report)?;
    Ok(exit_code(&preview, args.max_replaced))
}

async fn ask_server(args: &Args) -> Result<Value> {
    let body = json!({
        "cluster": args.cluster,
        "source": require_text(&args.file)?,
        "delete": args.delete,
        // What is printed ends up in pull requests and logs, whatever the token may see.
        "hide_secrets": true,
    });
    api_client::post(&args.server, "previews", &body).await
}

fn exit_code(preview: &Preview, max_replaced: Option<usize>) -> ExitCode {
    if !preview.valid {
        return ExitCode::FAILURE;
    }
    let Some(most) = max_replaced else {
        return ExitCode::SUCCESS;
    };
    match preview.impact.gate(most) {
        Gate::Passed => ExitCode::SUCCESS,
        Gate::TooMany => {
            let nodes = text::count(preview.impact.replaced.len(), "node");
            eprintln!(
                "nodeledger: this replaces or removes up to {nodes}, and --max-replaced is {most}"
            );
            ExitCode::from(TOO_MANY_REPLACED)
        }
        Gate::Unknown => {
            let why = text::clean(&preview.impact.unknown_because.join(" "), LONGEST_MESSAGE);
            eprintln!(
                "nodeledger: --max-replaced cannot be checked, since the cluster's nodes are not \
                 known. {why}"
            );
            ExitCode::FAILURE
        }
    }
}
