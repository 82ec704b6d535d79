//! Writes what a command has to say.

use std::io::{self, Write};

use anyhow::Result;

/// The exit code of a plan or a preview that does not pass a gate that the user asked for.
pub const GATE_TRIPPED: u8 = 3;

/// Writes to standard output. Unlike `print!`, it does not panic when the reader has gone.
pub fn write_output(text: &str) -> Result<()> {
    Ok(io::stdout().write_all(text.as_bytes())?)
}
