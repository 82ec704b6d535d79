//! Bills as pages and the API show them.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::BillId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::text::count;
use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// How much of a bill counts. `waiting`: nothing yet, since its delivery lacks parts. The set may grow.
    BillState {
        Reading = "reading", "Being read";
        Interrupted = "interrupted", "Interrupted";
        Waiting = "waiting", "Waiting for parts";
        Counted = "counted", "Counted";
        PartlyReplaced = "partly-replaced", "Partly replaced";
        Replaced = "replaced", "Replaced";
    }
}

vocabulary! {
    /// What an import did. `already-imported`: a bill has the same rows, so nothing changed.
    ImportOutcome {
        Imported = "imported", "Imported";
        AlreadyImported = "already-imported", "Already imported";
    }
}

/// An imported file. Its times and amounts are of the charges that count, so those of all bills add up.
#[derive(Debug, Serialize, ToSchema)]
pub struct Bill {
    pub id: BillId,
    pub name: String,
    pub delivery: Option<String>,
    /// Null while it is being read.
    pub format: Option<BillFormat>,
    /// False while it is being read.
    pub complete: bool,
    pub state: BillState,
    /// How many more files its delivery waits for.
    pub missing_parts: i64,
    pub rows: i64,
    /// Of the request's body.
    pub bytes_read: i64,
    pub bytes_total: Option<i64>,
    pub from: Option<DateTime<Utc>>,
    /// The start of its last charge.
    pub to: Option<DateTime<Utc>>,
    /// The end of its last charge. What is not a machine's running time ends with its day.
    pub until: Option<DateTime<Utc>>,
    /// Whether some machines' charges came without an end, and were taken to last an hour or a day.
    pub ends_inferred: bool,
    /// FOCUS's `BilledCost`, or CUR's unblended cost after negotiated discounts.
    pub invoiced_cost: Amounts,
    /// FOCUS's `EffectiveCost`.
    pub amortised_cost: Amounts,
    /// The part of `amortised_cost` that is nodes' instance-hours.
    pub matched_cost: Amounts,
    pub imported_by: String,
    pub created_at: DateTime<Utc>,
}

/// One sub-account and billing period, in which a newer delivery took the place of an older one.
#[derive(Debug, Serialize, ToSchema)]
pub struct Replacement {
    /// The other bill.
    pub bill_id: BillId,
    pub bill_name: String,
    pub provider: String,
    pub account: String,
    /// Null if the older bill names none, and so stands for its whole billing account.
    pub sub_account: Option<String>,
    /// The start of the billing period.
    pub period: DateTime<Utc>,
    /// What the older bill had, and no longer counts.
    pub amortised_cost: Money,
    pub currency: String,
}

/// A bill, and how it stands to the others.
#[derive(Debug, Serialize, ToSchema)]
pub struct BillDetail {
    #[serde(flatten)]
    pub bill: Bill,
    /// What its delivery replaced.
    pub replaced: Vec<Replacement>,
    /// What newer deliveries replaced of it.
    pub replaced_by: Vec<Replacement>,
}

/// The reply to an import.
#[derive(Debug, Serialize, ToSchema)]
pub struct ImportedBill {
    #[serde(flatten)]
    pub detail: BillDetail,
    pub outcome: ImportOutcome,
    /// What happened, in words.
    pub summary: String,
}

/// Amortised cost that matched no node.
#[derive(Debug, Serialize, ToSchema)]
pub struct Unmatched {
    pub service: String,
    /// Set for the running time of a machine that is no known node.
    pub instance: Option<String>,
    pub amount: Money,
    pub currency: String,
}

impl ImportedBill {
    /// `detail` is of the last of the request's files.
    pub fn new(detail: BillDetail, outcome: ImportOutcome, files: usize) -> Self {
        let BillDetail {
            bill,
            replaced,
            replaced_by,
        } = &detail;
        let mut sentences = Vec::new();
        sentences.push(match (outcome, files) {
            (ImportOutcome::Imported, 1) => "The bill is imported.".to_owned(),
            (ImportOutcome::Imported, _) => {
                format!("The {files} files are imported as one delivery.")
            }
            (ImportOutcome::AlreadyImported, 1) => {
                format!(
                    "This file was already imported, as \"{}\", so nothing changed.",
                    bill.name
                )
            }
            (ImportOutcome::AlreadyImported, _) => {
                "These files were already imported, so nothing changed.".to_owned()
            }
        });
        if bill.state == BillState::Waiting {
            sentences.push(format!(
                "It counts once its delivery has {}.",
                count(bill.missing_parts, "more part")
            ));
        }
        if outcome == ImportOutcome::Imported && !replaced.is_empty() {
            sentences.push(format!(
                "Its delivery replaced {} of {}.",
                total(replaced),
                bill_names(replaced)
            ));
        }
        if !replaced_by.is_empty() {
            let extent = if bill.state == BillState::Replaced {
                "It"
            } else {
                "A part of it"
            };
            sentences.push(format!(
                "{extent} is replaced by {}, and does not count.",
                bill_names(replaced_by)
            ));
        }
        Self {
            detail,
            outcome,
            summary: sentences.join(" "),
        }
    }
}

fn total(replacements: &[Replacement]) -> String {
    let mut total = Amounts::default();
    for replacement in replacements {
        total.add(replacement.amortised_cost, &replacement.currency);
    }
    let parts: Vec<_> = total
        .0
        .iter()
        .map(|part| format!("{:.2} {}", part.amount.decimal().round_dp(2), part.currency))
        .collect();
    parts.join(" and ")
}

fn bill_names(replacements: &[Replacement]) -> String {
    let bills: BTreeSet<_> = replacements
        .iter()
        .map(|replacement| replacement.bill_id)
        .collect();
    let first = replacements
        .first()
        .map(|replacement| replacement.bill_name.as_str())
        .unwrap_or_default();
    match bills.len() {
        0 | 1 => format!("\"{first}\""),
        all => format!("\"{first}\" and {}", count(all - 1, "other bill")),
    }
}

vocabulary! {
    /// The form of a bill.
    BillFormat {
        Focus = "focus", "FOCUS";
        Cur = "cur", "AWS CUR 2.0";
    }
}
