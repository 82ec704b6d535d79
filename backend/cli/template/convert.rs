//! `nodeledger template convert`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::output::write_output;
use crate::cli::template::files::{finding_line, require_text};
use crate::domain::base::invalid::Invalid;
use crate::domain::templates::conversion::convert;
use crate::domain::templates::conversion::options::{ApiVersion, Supplied};

#[derive(clap::Args)]
pub struct Args {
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
}

/// Where a file lies in the text that all files are joined into.
struct FileStart<'a> {
    file: &'a Path,
    lines_before: u64,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // A pool's conversion depends on its class, so the files are converted as one text.
    let mut joined = String::new();
    let mut starts = Vec::new();
    for file in &args.files {
        if !joined.is_empty() {
            joined.push_str("\n---\n");
        }
        starts.push(FileStart {
            file,
            lines_before: joined.matches('\n').count() as u64,
        });
        joined.push_str(&require_text(file)?);
    }

    let supplied = Supplied {
        role: args.role.as_deref(),
        ami: args.ami.as_deref(),
    };
    match convert(&joined, args.to, supplied) {
        Ok(conversion) => {
            print_findings(&starts, "note", &conversion.notes);
            write_output(&conversion.source)?;
            Ok(ExitCode::SUCCESS)
        }
        Err(refusals) => {
            print_findings(&starts, "error", &refusals);
            Ok(ExitCode::FAILURE)
        }
    }
}

/// Prints each finding with its own file, and its line in that file.
fn print_findings(starts: &[FileStart], level: &str, findings: &[Invalid]) {
    for finding in findings {
        let joined_line = finding.line.unwrap_or(1);
        let Some(start) = starts
            .iter()
            .rfind(|start| start.lines_before < joined_line)
        else {
            continue;
        };
        let in_file = Invalid {
            line: finding.line.map(|line| line - start.lines_before),
            ..finding.clone()
        };
        eprint!("{}", finding_line(start.file, level, &in_file));
    }
}
