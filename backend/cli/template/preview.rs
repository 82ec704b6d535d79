//! `nodeledger template preview`, which asks a running server.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use url::Url;

use crate::cli::api_client;
use crate::cli::endpoints::base_url;
use crate::cli::output::{GATE_TRIPPED, write_output};
use crate::cli::template::files::require_text;
use crate::collect::fetch::join;
use crate::domain::base::text;
use crate::domain::plans::gate::{self, Gate};
use crate::domain::previews::report::{self, Markup};
use crate::domain::previews::verdict::LimitCheck;
use crate::domain::previews::view::Preview;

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

    /// Exit with 3 if the change causes one of these problems, and with 1 if that cannot be
    /// checked: unschedulable, no-instance-type, limit-below-use, stateful-on-spot
    #[arg(long, value_name = "GATES", value_delimiter = ',')]
    fail_on: Vec<Gate>,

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
    let with_link = |markup| format!("{}\n{link}\n", report::write(&preview, markup));
    let report = match args.output {
        Output::Text => with_link(Markup::Plain),
        Output::Markdown => with_link(Markup::Markdown),
        Output::Json => format!("{reply:#}\n"),
    };
    write_output(&report)?;
    Ok(exit_code(&preview, args))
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

/// A gate that is tripped counts for more than one that cannot be checked.
fn exit_code(preview: &Preview, args: &Args) -> ExitCode {
    if !preview.valid {
        return ExitCode::FAILURE;
    }
    let impact = &preview.impact;
    let mut tripped = Vec::new();
    let mut unchecked = Vec::new();

    if let Some(most) = args.max_replaced {
        match impact.check_limit(most) {
            LimitCheck::Passed => {}
            LimitCheck::TooMany => {
                let nodes = text::count(impact.replaced.len(), "node");
                tripped.push(format!(
                    "this replaces or removes up to {nodes}, and --max-replaced is {most}"
                ));
            }
            LimitCheck::Unknown => unchecked.push(format!(
                "--max-replaced cannot be checked, since the cluster's nodes are not known. {}",
                impact.unknown_because.join(" ")
            )),
        }
    }
    for problem in gate::tripped(&impact.problems, &args.fail_on) {
        tripped.push(format!("--fail-on {}: {}", problem.gate, problem.summary));
    }
    for &gate in &args.fail_on {
        if let Some(why) = impact.why_unchecked(gate) {
            unchecked.push(format!("--fail-on {gate} cannot be checked. {why}"));
        }
    }

    for message in tripped.iter().chain(&unchecked) {
        eprintln!("nodeledger: {}", text::clean(message, LONGEST_MESSAGE));
    }
    if !tripped.is_empty() {
        ExitCode::from(GATE_TRIPPED)
    } else if !unchecked.is_empty() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
