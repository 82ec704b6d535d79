//! Defines bills as pages and the API show them, and words the outcome of an import.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::BillId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::text::count;
use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// The format of a bill.
    BillFormat {
        Focus = "focus", "FOCUS";
        Cur = "cur", "AWS CUR 2.0";
    }
}

vocabulary! {
    /// How much of a bill counts. `waiting`: nothing yet, since its delivery lacks parts. The set
    /// may grow.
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

/// An imported file. Its times and amounts are of the charges that count, so those of all bills add
/// up.
#[derive(Debug, Serialize, ToSchema)]
pub struct Bill {
    pub id: BillId,
    pub name: String,
    /// The name that its sender gave to the export which it is a part of.
    pub delivery: Option<String>,
    /// Null while it is being read.
    pub format: Option<BillFormat>,
    /// False while it is being read.
    pub complete: bool,
    pub state: BillState,
    /// How many more files its delivery waits for.
    pub missing_parts: i64,
    pub rows: i64,
    /// How much of the request's body has been read.
    pub bytes_read: i64,
    pub bytes_total: Option<i64>,
    /// The start of its first charge.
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
    /// Makes the reply to a request that had this many `files`. `detail` is of the last of them.
    pub fn new(detail: BillDetail, outcome: ImportOutcome, files: usize) -> Self {
        let summary = summarise(&detail, outcome, files);
        Self {
            detail,
            outcome,
            summary,
        }
    }
}

fn summarise(detail: &BillDetail, outcome: ImportOutcome, files: usize) -> String {
    let bill = &detail.bill;
    let mut sentences = vec![describe_outcome(bill, outcome, files)];

    if bill.state == BillState::Waiting {
        let parts = count(bill.missing_parts, "more part");
        sentences.push(format!("It counts once its delivery has {parts}."));
    }
    if outcome == ImportOutcome::Imported && !detail.replaced.is_empty() {
        let amount = describe_amount(&detail.replaced);
        let older = describe_bills(&detail.replaced);
        sentences.push(format!("Its delivery replaced {amount} of {older}."));
    }
    if !detail.replaced_by.is_empty() {
        let extent = match bill.state {
            BillState::Replaced => "It",
            _ => "A part of it",
        };
        let newer = describe_bills(&detail.replaced_by);
        sentences.push(format!(
            "{extent} is replaced by {newer}, and does not count."
        ));
    }
    sentences.join(" ")
}

fn describe_outcome(bill: &Bill, outcome: ImportOutcome, files: usize) -> String {
    match outcome {
        ImportOutcome::Imported if files == 1 => "The bill is imported.".to_owned(),
        ImportOutcome::Imported => format!("The {files} files are imported as one delivery."),
        ImportOutcome::AlreadyImported if files == 1 => {
            let name = &bill.name;
            format!("This file was already imported, as \"{name}\", so nothing changed.")
        }
        ImportOutcome::AlreadyImported => {
            "These files were already imported, so nothing changed.".to_owned()
        }
    }
}

/// The sum that was replaced, such as `12.50 EUR and 3.00 USD`.
fn describe_amount(replacements: &[Replacement]) -> String {
    let mut total = Amounts::default();
    for replacement in replacements {
        total.add(replacement.amortised_cost, &replacement.currency);
    }

    let mut parts = Vec::new();
    for part in &total.0 {
        let amount = part.amount.decimal().round_dp(2);
        parts.push(format!("{amount:.2} {}", part.currency));
    }
    parts.join(" and ")
}

/// The other bills of some replacements, such as `"march.csv" and 2 other bills`.
fn describe_bills(replacements: &[Replacement]) -> String {
    let first_name = match replacements.first() {
        Some(first) => first.bill_name.as_str(),
        None => "",
    };
    let bills: BTreeSet<_> = replacements.iter().map(|other| other.bill_id).collect();
    if bills.len() <= 1 {
        return format!("\"{first_name}\"");
    }
    let others = count(bills.len() - 1, "other bill");
    format!("\"{first_name}\" and {others}")
}
