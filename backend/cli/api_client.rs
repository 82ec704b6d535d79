//! Calls the API of a running server, for the commands that need one.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::collect::fetch::join;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;

const LONGEST_WAIT: Duration = Duration::from_mins(5);
const LONGEST_MESSAGE: usize = 2_000;

/// A problem document that the server answered with.
#[derive(Debug, thiserror::Error)]
#[error("the server answered {status}: {detail}")]
pub struct Refusal {
    status: StatusCode,
    detail: String,
    pub errors: Vec<Invalid>,
}

/// Posts to a collection, such as `plans`, with the token of `NODELEDGER_TOKEN`.
pub async fn post(server: &Url, collection: &str, body: &Value) -> Result<Value> {
    let token = std::env::var("NODELEDGER_TOKEN").context(
        "set NODELEDGER_TOKEN to an API token; `nodeledger token create NAME` makes one",
    )?;
    let response = reqwest::Client::new()
        .post(join(server, ["api", "v1", collection]))
        .bearer_auth(token.trim())
        .json(body)
        .timeout(LONGEST_WAIT)
        .send()
        .await
        .map_err(|error| anyhow!("cannot reach {server}: {}", text::root_cause(&error)))?;

    let status = response.status();
    let Ok(reply) = response.json::<Value>().await else {
        bail!("{server} answered {status}, and not as nodeledger does");
    };
    if !status.is_success() {
        let detail = reply["detail"].as_str().unwrap_or_default();
        bail!(Refusal {
            status,
            detail: text::clean(detail, LONGEST_MESSAGE),
            errors: Vec::deserialize(&reply["errors"]).unwrap_or_default(),
        });
    }
    Ok(reply)
}

pub fn read<T: DeserializeOwned>(reply: &Value) -> Result<T> {
    T::deserialize(reply)
        .context("the reply cannot be read; use the server's release of nodeledger")
}
