//! Writes what a command has to say.

use std::io::{self, Write};

use anyhow::Result;

/// Writes to standard output. Unlike `print!`, it does not panic when the reader has gone.
pub fn write_output(text: &str) -> Result<()> {
    Ok(io::stdout().write_all(text.as_bytes())?)
}
