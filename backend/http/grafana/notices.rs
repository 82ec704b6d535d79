//! What a frame guesses or leaves out. Grafana shows it beside the panel's title.

use rust_decimal::RoundingStrategy;
use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::base::money::Amounts;
use crate::domain::series::query::Series;

#[derive(Serialize)]
pub struct Notice {
    severity: &'static str,
    text: String,
}

impl Notice {
    pub fn warning(text: String) -> Self {
        Self {
            severity: "warning",
            text,
        }
    }

    fn info(text: String) -> Self {
        Self {
            severity: "info",
            text,
        }
    }
}

/// A frame's `meta`.
pub fn meta(notices: impl IntoIterator<Item = Notice>) -> Value {
    json!({"notices": Vec::from_iter(notices)})
}

/// For a frame that has these lines.
pub fn of_lines(lines: &[Series], unwatched_hours: f64) -> Vec<Notice> {
    let mut notices = Vec::new();
    if let Some(time) = hours(lines.iter().map(|line| line.unpriced_hours).sum()) {
        notices.push(Notice::warning(format!(
            "Leaves out {time} of nodes that have no price"
        )));
    }
    if let Some(time) = hours(unwatched_hours) {
        let text = format!(
            "Clusters were not watched for {time} in all, so nodes of that time may be missing"
        );
        notices.push(Notice::warning(text));
    }
    let mut guessed = Amounts::default();
    for line in lines.iter().filter(|line| !line.guessed_cost.is_zero()) {
        guessed.add(
            line.guessed_cost.into(),
            line.currency.as_deref().unwrap_or_default(),
        );
    }
    for part in guessed.0 {
        let amount = part
            .amount
            .decimal()
            .round_dp_with_strategy(2, RoundingStrategy::AwayFromZero);
        let text = format!(
            "{amount} {} of the cost in this range rests on estimated or assumed prices",
            part.currency
        );
        notices.push(Notice::info(text));
    }
    if let Some(time) = hours(lines.iter().map(|line| line.unpriced_extra_hours).sum()) {
        notices.push(Notice::info(format!(
            "Leaves out {time} of disks and fees that have no price"
        )));
    }
    notices
}

fn hours(hours: f64) -> Option<String> {
    match hours {
        ..=0.0 => None,
        ..0.1 => Some("less than 0.1 hours".to_owned()),
        _ => Some(format!("{hours:.1} hours")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_little_time_does_not_read_as_none() {
        assert_eq!(hours(0.0), None);
        assert_eq!(hours(0.004).unwrap(), "less than 0.1 hours");
        assert_eq!(hours(2.0).unwrap(), "2.0 hours");
    }
}
