//! Reads the files that the template commands are given, and words what is found in them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;
use crate::domain::templates::document::MAX_BYTES;

/// UTF-16 takes two bytes for each of a template's, and two more for its byte order mark.
const LARGEST_FILE: usize = 2 * MAX_BYTES + 2;

/// Reads a file, or standard input for `-`. A fault is told as a finding about the file.
pub fn read_text(path: &Path) -> Result<String, Invalid> {
    let bytes = read_bytes(path)
        .map_err(|error| Invalid::new(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() > LARGEST_FILE {
        return Err(Invalid::new("A template may have at most 1 MiB."));
    }
    Ok(text::decode(&bytes)?.into_owned())
}

/// Reads one byte more than is allowed, which shows that a file is too large.
fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    input
        .take(LARGEST_FILE as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file that the command cannot do without.
pub fn require_text(path: &Path) -> Result<String> {
    read_text(path).map_err(|fault| match fault.line {
        Some(_) => anyhow!("{}: {fault}", path.display()),
        None => anyhow!("{fault}"),
    })
}

/// A finding as `FILE:LINE: LEVEL: MESSAGE`, which editors and CI systems turn into a link.
pub fn finding_line(file: &Path, level: &str, finding: &Invalid) -> String {
    let mut place = file.display().to_string();
    if let Some(line) = finding.line {
        place += &format!(":{line}");
    }
    let without_line = Invalid {
        line: None,
        ..finding.clone()
    };
    format!("{place}: {level}: {without_line}\n")
}
