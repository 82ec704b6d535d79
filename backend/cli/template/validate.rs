//! `nodeledger template validate`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use serde_json::json;

use crate::cli::output::write_output;
use crate::cli::template::files::{finding_line, read_text, require_text};
use crate::domain::base::text::count;
use crate::domain::base::version::Version;
use crate::domain::templates::check::{Target, Validation, validate_together};
use crate::domain::templates::schema::Crd;

#[derive(clap::Args)]
pub struct Args {
    /// - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// A CRD, or a folder of them, to check against in place of the built-in rules; repeat it for
    /// more
    #[arg(long, value_name = "PATH")]
    crd: Vec<PathBuf>,

    /// [default: the last release that served a document's API version]
    #[arg(long, value_name = "VERSION")]
    karpenter_version: Option<Version>,

    #[arg(long, value_enum, default_value_t = Output::Text)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut crds = Vec::new();
    for path in &args.crd {
        crds.extend(read_crds(path)?);
    }
    let target = Target {
        crds,
        karpenter: args.karpenter_version,
        ..Target::default()
    };

    let texts = args.files.iter().map(|file| read_text(file));
    let validations = validate_together(texts, &target);
    let are_all_valid = validations.iter().all(|validation| validation.valid);

    match args.output {
        Output::Text => {
            for (file, validation) in args.files.iter().zip(&validations) {
                write_output(&as_text(file, validation))?;
            }
        }
        Output::Json => {
            let mut files = Vec::new();
            for (file, validation) in args.files.iter().zip(&validations) {
                let mut result = json!(validation);
                result["file"] = json!(file.display().to_string());
                files.push(result);
            }
            let report = json!({"valid": are_all_valid, "files": files});
            write_output(&format!("{report:#}\n"))?;
        }
    }
    Ok(if are_all_valid {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Reads the CRDs of a file, or of all manifests in a folder.
fn read_crds(path: &Path) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for file in manifests_at(path)? {
        let text = require_text(&file)?;
        let found = Crd::read(&text).map_err(|fault| anyhow!("{}: {fault}", file.display()))?;
        crds.extend(found);
    }
    ensure!(
        !crds.is_empty(),
        "{} holds no CustomResourceDefinition",
        path.display()
    );
    Ok(crds)
}

fn manifests_at(path: &Path) -> Result<Vec<PathBuf>> {
    let Ok(entries) = std::fs::read_dir(path) else {
        return Ok(vec![path.to_owned()]);
    };
    let mut files = Vec::new();
    for entry in entries {
        let file = entry?.path();
        let extension = file.extension().and_then(|extension| extension.to_str());
        if matches!(extension, Some("yaml" | "yml" | "json")) {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}

/// A line for each finding, and one with the verdict.
fn as_text(file: &Path, validation: &Validation) -> String {
    let mut text = String::new();
    for error in &validation.errors {
        text += &finding_line(file, "error", error);
    }
    for warning in &validation.warnings {
        text += &finding_line(file, "warning", warning);
    }
    for note in &validation.notes {
        text += &finding_line(file, "note", note);
    }

    let verdict = if !validation.valid {
        format!("invalid, {}", count(validation.errors.len(), "error"))
    } else if validation.is_skipped() {
        "skipped".to_owned()
    } else {
        format!("valid, {}", count(validation.documents.len(), "template"))
    };
    format!("{text}{}: {verdict}\n", file.display())
}
