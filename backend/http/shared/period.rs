//! The range of time that a page covers.

use chrono::TimeDelta;

use crate::domain::base::time::{Range, Time};
use crate::http::shared::link::Link;
use crate::http::shared::show;
use crate::service::shared::error::Result;
use crate::service::shared::ranges::range;

const PRESETS: [&str; 4] = ["24h", "7d", "30d", "90d"];

pub struct Period {
    pub range: Range,
    /// The page's address, with the range spelled out.
    pub here: Link,
}

impl Period {
    /// `from` and `to` are the parameters of `here`. Without them it is the last 24 hours.
    pub fn new(here: &Link, from: Option<Time>, to: Option<Time>) -> Result<Self> {
        let range = range(from, to, TimeDelta::hours(24))?;
        let here = match (from, to) {
            (None, None) => here.with("from", "now-24h"),
            (None, Some(_)) => here.with("from", show::stamp(&range.from)),
            _ => here.clone(),
        };
        Ok(Self { range, here })
    }

    /// Each preset's label and address, and whether it is the one in use.
    pub fn presets(&self) -> Vec<(&'static str, Link, bool)> {
        let preset = |label| {
            let from = format!("now-{label}");
            (
                label,
                self.here
                    .on(self.here.path())
                    .with("from", &from)
                    .with("to", ""),
                self.here.get("from") == from && self.here.get("to").is_empty(),
            )
        };
        PRESETS.map(preset).to_vec()
    }

    /// How far along the range an instant lies, in percent, within its ends.
    pub fn place(&self, time: Time) -> f64 {
        ((time - self.range.from).as_seconds_f64()
            / (self.range.to - self.range.from).as_seconds_f64()
            * 100.0)
            .clamp(0.0, 100.0)
    }
}
