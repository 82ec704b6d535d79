//! AWS's on-demand list prices, which need no credentials.

mod bulk_csv;
mod web_feed;

use anyhow::{Result, anyhow, bail};
use url::Url;

use super::Fetcher;
use crate::domain::price::{Market, PriceList};

pub const FEED_URL: &str = "https://b0.p.awsstatic.com";
pub const BULK_URL: &str = "https://pricing.us-east-1.amazonaws.com";

/// The base URLs that may be contacted.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub feed: Option<Url>,
    pub bulk: Option<Url>,
}

impl Endpoints {
    pub fn serves(&self, market: &Market) -> bool {
        self.bulk.is_some() && market.os == "windows"
            || market.os == "linux" && (self.feed.is_some() || self.bulk.is_some())
    }
}

/// Asks the light feed first. It is undocumented, so the documented but far larger bulk list backs it up.
pub async fn list_prices(fetcher: &Fetcher, endpoints: &Endpoints, market: &Market) -> Result<PriceList> {
    let feed_error = match endpoints.feed.as_ref().filter(|_| market.os == "linux") {
        Some(base) => match web_feed::fetch(fetcher, base, market).await.and_then(filled) {
            Ok(list) => return Ok(list),
            Err(error) => Some(error),
        },
        None => None,
    };
    let Some(base) = &endpoints.bulk else {
        return Err(feed_error.unwrap_or_else(|| anyhow!("no AWS price endpoint is set")));
    };
    bulk_csv::fetch(fetcher, base, market).await.and_then(filled).map_err(|error| match feed_error {
        Some(feed_error) => anyhow!("{feed_error}; and {error}"),
        None => error,
    })
}

fn filled(list: PriceList) -> Result<PriceList> {
    if list.is_empty() {
        bail!("AWS's list has no usable price");
    }
    Ok(list)
}

/// Reads sizes such as `0.5 GiB` and `1,952 GiB`.
fn memory_mib(text: &str) -> Option<i64> {
    crate::domain::quantity::units(&format!("{}Ki", text.strip_suffix(" GiB")?.replace(',', "")))
}
