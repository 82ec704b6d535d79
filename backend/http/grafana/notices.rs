//! Notices that say what a frame guesses or leaves out. Grafana shows them beside a panel's title.

use rust_decimal::RoundingStrategy;
use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::base::money::{Amount, Amounts};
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

/// A frame's member `meta`, which holds its notices.
pub fn meta(notices: Vec<Notice>) -> Value {
    json!({"notices": notices})
}

/// The notices of a frame that has these lines.
pub fn of_lines(lines: &[Series], unwatched_hours: f64) -> Vec<Notice> {
    let mut notices = Vec::new();

    let unpriced_hours = lines.iter().map(|line| line.unpriced_hours).sum();
    if let Some(time) = hours_in_words(unpriced_hours) {
        let text = format!("Leaves out {time} of nodes that have no price");
        notices.push(Notice::warning(text));
    }

    if let Some(time) = hours_in_words(unwatched_hours) {
        let text = format!(
            "Clusters were not watched for {time} in all, so nodes of that time may be missing"
        );
        notices.push(Notice::warning(text));
    }

    for Amount { amount, currency } in guessed_cost(lines).0 {
        // Rounding up keeps a small amount from reading as zero.
        let amount = amount
            .decimal()
            .round_dp_with_strategy(2, RoundingStrategy::AwayFromZero);
        let text = format!(
            "{amount} {currency} of the cost in this range rests on estimated or assumed prices"
        );
        notices.push(Notice::info(text));
    }

    let unpriced_extra_hours = lines.iter().map(|line| line.unpriced_extra_hours).sum();
    if let Some(time) = hours_in_words(unpriced_extra_hours) {
        let text = format!("Leaves out {time} of disks and fees that have no price");
        notices.push(Notice::info(text));
    }
    notices
}

fn guessed_cost(lines: &[Series]) -> Amounts {
    let mut guessed = Amounts::default();
    for line in lines {
        if !line.guessed_cost.is_zero() {
            let currency = line.currency.as_deref().unwrap_or_default();
            guessed.add(line.guessed_cost.into(), currency);
        }
    }
    guessed
}

/// Returns `None` for no time at all.
fn hours_in_words(hours: f64) -> Option<String> {
    if hours <= 0.0 {
        None
    } else if hours < 0.1 {
        Some("less than 0.1 hours".to_owned())
    } else {
        Some(format!("{hours:.1} hours"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_little_time_does_not_read_as_none() {
        assert_eq!(hours_in_words(0.0), None);
        assert_eq!(hours_in_words(0.004).unwrap(), "less than 0.1 hours");
        assert_eq!(hours_in_words(2.0).unwrap(), "2.0 hours");
    }
}
