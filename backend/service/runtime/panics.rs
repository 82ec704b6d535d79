//! Turns a panic into an error, so that one bad job or task harms no other.

use std::panic::AssertUnwindSafe;

use anyhow::anyhow;
use futures::FutureExt;

use crate::service::shared::error::Result;

/// Runs `work`. If it panics, the result is an error with the panic's message.
pub async fn catch<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let panic = match AssertUnwindSafe(work).catch_unwind().await {
        Ok(outcome) => return outcome,
        Err(panic) => panic,
    };
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let literal = panic.downcast_ref::<&str>().copied();
    let message = formatted.or(literal).unwrap_or("no message");
    Err(anyhow!("it panicked: {message}").into())
}
