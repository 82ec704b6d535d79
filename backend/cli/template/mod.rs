//! `nodeledger template`. Only `preview` needs a server.

pub mod report;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Subcommand, ValueEnum};
use serde_json::{Value, json};
use url::Url;

use crate::cli::endpoints::base_url;
use crate::collect::fetch::join;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;
use crate::domain::base::version::Version;
use crate::domain::previews::verdict::Gate;
use crate::domain::previews::view::Preview;
use crate::domain::templates::check::{Target, Validation, validate_together};
use crate::domain::templates::conversion::convert;
use crate::domain::templates::conversion::options::{ApiVersion, Supplied};
use crate::domain::templates::document::MAX_BYTES;
use crate::domain::templates::schema::Crd;

/// The exit code of a preview that replaces more nodes than allowed.
const TOO_MANY: u8 = 3;

#[derive(Subcommand)]
pub enum Command {
    /// Check templates, and report every error with its field and line
    Validate {
        /// - is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// A CRD, or a folder of them, to check against in place of the built-in rules; repeat it for more
        #[arg(long, value_name = "PATH")]
        crd: Vec<PathBuf>,
        /// [default: the last release that served a document's API version]
        #[arg(long, value_name = "VERSION")]
        karpenter_version: Option<Version>,
        #[arg(long, value_enum, default_value_t = Plain::Text)]
        output: Plain,
    },
    /// Convert templates to a newer API: manifests go to standard output, notes to standard error
    Convert {
        /// Give pools and their classes together; - is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// v1 or v1beta1
        #[arg(long, value_name = "VERSION")]
        to: ApiVersion,
        /// The nodes' IAM role, for a template that has no instance profile
        #[arg(long, value_name = "NAME")]
        role: Option<String>,
        /// The image for an Ubuntu class that selects none
        #[arg(long, value_name = "ID")]
        ami: Option<String>,
    },
    /// Ask a server what a change will do. The token is read from NODELEDGER_TOKEN; a viewer's will do
    Preview(PreviewArgs),
}

#[derive(clap::Args)]
pub struct PreviewArgs {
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
    /// Exit with 3 if more than this many nodes will or may go, and with 1 if the cluster's nodes are not known
    #[arg(long, value_name = "NODES")]
    max_replaced: Option<usize>,
    #[arg(long, value_enum, default_value_t = Rich::Text)]
    output: Rich,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Plain {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Rich {
    Text,
    Markdown,
    Json,
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Validate {
            files,
            crd,
            karpenter_version,
            output,
        } => {
            let crds = crd
                .iter()
                .map(|path| read_crds(path))
                .collect::<Result<Vec<_>>>()?
                .concat();
            validate_files(
                &files,
                &Target {
                    crds,
                    karpenter: karpenter_version,
                    ..Target::default()
                },
                output,
            )
        }
        Command::Convert {
            files,
            to,
            role,
            ami,
        } => convert_files(
            &files,
            to,
            Supplied {
                role: role.as_deref(),
                ami: ami.as_deref(),
            },
        ),
        Command::Preview(args) => preview(&args).await,
    }
}

fn read_text(path: &Path) -> Result<String, Invalid> {
    // UTF-16 takes two bytes for each of a template's, and two for its mark.
    let limit = 2 * MAX_BYTES + 2;
    let mut bytes = Vec::new();
    let outcome = match path.to_str() {
        Some("-") => std::io::stdin()
            .take(limit as u64 + 1)
            .read_to_end(&mut bytes),
        _ => std::fs::File::open(path)
            .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)),
    };
    outcome.map_err(|error| Invalid::new(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() > limit {
        return Err(Invalid::new("A template may have at most 1 MiB."));
    }
    Ok(text::decode(&bytes)?.into_owned())
}

fn read(path: &Path) -> Result<String> {
    read_text(path).map_err(|fault| match fault.line {
        Some(_) => anyhow!("{}: {fault}", path.display()),
        None => anyhow!("{fault}"),
    })
}

fn read_crds(path: &Path) -> Result<Vec<Crd>> {
    let mut files = vec![path.to_owned()];
    if let Ok(entries) = std::fs::read_dir(path) {
        files = entries
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<_>>()?;
        files.retain(|file| {
            file.extension().is_some_and(|extension| {
                ["yaml", "yml", "json"]
                    .iter()
                    .any(|known| extension == *known)
            })
        });
        files.sort();
    }
    let of_file = |file: &PathBuf| {
        Crd::read(&read(file)?).map_err(|fault| anyhow!("{}: {fault}", file.display()))
    };
    let crds = files
        .iter()
        .map(of_file)
        .collect::<Result<Vec<_>>>()?
        .concat();
    if crds.is_empty() {
        bail!("{} holds no CustomResourceDefinition", path.display());
    }
    Ok(crds)
}

/// Unlike `print!`, it does not panic when the reader has gone.
fn write(text: &str) -> Result<()> {
    Ok(std::io::Write::write_all(
        &mut std::io::stdout(),
        text.as_bytes(),
    )?)
}

fn validate_files(files: &[PathBuf], target: &Target, output: Plain) -> Result<ExitCode> {
    let validations = validate_together(files.iter().map(|file| read_text(file)), target);
    let results: Vec<_> = files
        .iter()
        .map(|file| file.display().to_string())
        .zip(validations)
        .collect();
    let valid = results.iter().all(|(_, validation)| validation.valid);
    write(&match output {
        Plain::Text => results
            .iter()
            .map(|(file, validation)| report::validation(file, validation))
            .collect(),
        Plain::Json => {
            let with_name = |(file, validation): &(String, Validation)| {
                let mut result = json!(validation);
                result["file"] = file.as_str().into();
                result
            };
            format!(
                "{:#}\n",
                json!({"valid": valid, "files": results.iter().map(with_name).collect::<Value>()})
            )
        }
    })?;
    Ok(if valid {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn convert_files(files: &[PathBuf], to: ApiVersion, supplied: Supplied) -> Result<ExitCode> {
    // The files are converted as one text. `starts` has the lines before each.
    let (mut whole, mut starts) = (String::new(), Vec::new());
    for file in files {
        whole.push_str(if whole.is_empty() { "" } else { "\n---\n" });
        starts.push((
            whole.matches('\n').count() as u64,
            file.display().to_string(),
        ));
        whole.push_str(&read(file)?);
    }
    let tell = |level: &str, findings: &[Invalid]| {
        for finding in findings {
            let place = starts
                .iter()
                .rfind(|(before, _)| *before < finding.line.unwrap_or(1));
            let Some((before, file)) = place else {
                continue;
            };
            eprint!(
                "{}",
                report::finding(
                    file,
                    level,
                    &Invalid {
                        line: finding.line.map(|line| line - before),
                        ..finding.clone()
                    }
                )
            );
        }
    };
    match convert(&whole, to, supplied) {
        Ok(conversion) => {
            tell("note", &conversion.notes);
            write(&conversion.source).map(|()| ExitCode::SUCCESS)
        }
        Err(refusals) => {
            tell("error", &refusals);
            Ok(ExitCode::FAILURE)
        }
    }
}

async fn preview(args: &PreviewArgs) -> Result<ExitCode> {
    let token = std::env::var("NODELEDGER_TOKEN");
    let token = token.context(
        "set NODELEDGER_TOKEN to an API token; `nodeledger token create NAME` makes one",
    )?;
    // What is printed ends up in pull requests and logs, whatever the token may see.
    let body = json!({"cluster": args.cluster, "source": read(&args.file)?, "delete": args.delete, "hide_secrets": true});
    let request = reqwest::Client::new()
        .post(join(&args.server, ["api", "v1", "previews"]))
        .bearer_auth(token.trim());
    let response = request
        .json(&body)
        .timeout(Duration::from_secs(300))
        .send()
        .await;
    let response = response
        .map_err(|error| anyhow!("cannot reach {}: {}", args.server, text::root_cause(&error)))?;
    let status = response.status();
    let reply: Value = response.json().await.with_context(|| {
        format!(
            "{} answered {status}, and not as nodeledger does",
            args.server
        )
    })?;
    if !status.is_success() {
        bail!(
            "the server answered {status}: {}",
            text::clean(reply["detail"].as_str().unwrap_or_default(), 2_000)
        );
    }
    let preview: Preview = serde_json::from_value(reply.clone())
        .context("the reply cannot be read; use the server's release of nodeledger")?;
    let link = join(&args.server, ["previews", &preview.id.to_string()]);
    write(&match args.output {
        Rich::Json => format!("{reply:#}\n"),
        output => report::preview(&preview, link.as_str(), output == Rich::Markdown),
    })?;
    Ok(exit_code(&preview, args.max_replaced))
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
            ExitCode::from(TOO_MANY)
        }
        Gate::Unknown => {
            let why = text::clean(&preview.impact.unknown_because.join(" "), 2_000);
            eprintln!(
                "nodeledger: --max-replaced cannot be checked, since the cluster's nodes are not known. {why}"
            );
            ExitCode::FAILURE
        }
    }
}
