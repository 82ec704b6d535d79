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

/// A link that sets the period to the last day, week or so.
pub struct Preset {
    pub label: &'static str,
    pub link: Link,
    pub is_current: bool,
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

    pub fn presets(&self) -> Vec<Preset> {
        let first_page = self.here.on(self.here.path());
        let ends_now = self.here.get("to").is_empty();

        let mut presets = Vec::new();
        for label in PRESETS {
            let from = format!("now-{label}");
            presets.push(Preset {
                label,
                link: first_page.with("from", &from).with("to", ""),
                is_current: ends_now && self.here.get("from") == from,
            });
        }
        presets
    }

    /// How far along the range an instant lies, in percent. One outside it lies at the nearer end.
    pub fn place(&self, time: Time) -> f64 {
        let elapsed = (time - self.range.from).as_seconds_f64();
        let length = (self.range.to - self.range.from).as_seconds_f64();
        (elapsed / length * 100.0).clamp(0.0, 100.0)
    }
}
