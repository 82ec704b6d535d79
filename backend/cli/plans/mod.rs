//! `nodeledger plan`, which plans from files alone, or asks a server about one of its clusters.

mod inputs;
mod local;
mod remote;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use url::Url;

use crate::cli::endpoints::base_url;
use crate::cli::output::{GATE_TRIPPED, write_output};
use crate::domain::base::text::clean;
use crate::domain::plans::gate::{self, Gate};
use crate::domain::plans::view::Plan;

const LONGEST_MESSAGE: usize = 2_000;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests of pools, node classes and workloads, or folders of them; - is standard input
    #[arg(value_name = "FILE", required_unless_present = "cluster")]
    files: Vec<PathBuf>,

    /// Then consolidate the nodes of all pools, as far as Karpenter would
    #[arg(long)]
    consolidate: bool,

    /// Exit with 3 if the plan has this problem: unschedulable, no-instance-type, limit-below-use
    /// or stateful-on-spot. Repeat it, or separate them with commas
    #[arg(long, value_name = "PROBLEM", value_delimiter = ',')]
    fail_on: Vec<Gate>,

    #[arg(long, value_enum, default_value_t = Output::Text)]
    output: Output,

    /// Plan the files as a change to this cluster of a server. The token is read from
    /// NODELEDGER_TOKEN; a viewer's will do
    #[arg(long, value_name = "NAME")]
    #[arg(conflicts_with_all = ["region", "catalog", "karpenter_version", "timings"])]
    cluster: Option<String>,

    /// The address of nodeledger [default: NODELEDGER_SERVER]
    #[arg(long, value_name = "URL", value_parser = base_url, requires = "cluster")]
    server: Option<Url>,

    #[command(flatten)]
    local: local::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub async fn run(args: &Args) -> Result<ExitCode> {
    let plan = match &args.cluster {
        Some(cluster) => {
            let question = remote::Question {
                server: args.server.as_ref(),
                cluster,
                consolidate: args.consolidate,
            };
            remote::plan(&args.files, &question).await?
        }
        None => local::plan(&args.files, &args.local, args.consolidate).await?,
    };

    match args.output {
        Output::Text => write_output(&report::write(&plan))?,
        Output::Json => write_output(&as_json(&plan)?)?,
    }
    Ok(exit_code(&plan, &args.fail_on))
}

fn exit_code(plan: &Plan, gates: &[Gate]) -> ExitCode {
    let problems = gate::problems(plan);
    let tripped = gate::tripped(&problems, gates);
    for problem in &tripped {
        let summary = clean(&problem.summary, LONGEST_MESSAGE);
        eprintln!("nodeledger: --fail-on {}: {summary}", problem.gate);
    }
    if !tripped.is_empty() {
        return ExitCode::from(GATE_TRIPPED);
    }
    for &gate in gates {
        if let Some(why) = gate::why_unchecked(plan, gate) {
            let why = clean(&why, LONGEST_MESSAGE);
            eprintln!("nodeledger: --fail-on {gate} cannot be checked. {why}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// JSON may leave some control characters unescaped, and terminals obey those too.
fn as_json(plan: &Plan) -> Result<String> {
    let mut text = String::new();
    for character in serde_json::to_string_pretty(plan)?.chars() {
        if character.is_control() && character != '\n' {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    Ok(text + "\n")
}
