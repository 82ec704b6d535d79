//! One row of a bill, whatever its form.

use rust_decimal::Decimal;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::domain::base::time::{self, Time};

/// Whose charges they are, and of which billing period.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct BillScope {
    pub provider: String,
    pub account: String,
    /// `None` if the file has no such column, so that its charges may be of any sub-account.
    pub sub_account: Option<String>,
    /// The start of the billing period.
    pub period: Time,
    pub currency: String,
}

/// What a row says, as its format's module has read it.
pub(super) struct Stated<'a> {
    pub scope: BillScope,
    pub starts_at: Time,
    pub ends_at: Option<Time>,
    pub service: String,
    pub resource: &'a str,
    /// The machine whose running time it pays for, as nodes' `instance_id` has it in lower case.
    pub instance: Option<String>,
    /// The cells that say what was used. They stay the same when the cloud refreshes its export.
    pub usage: Vec<&'a str>,
    /// The cells that tell apart two rows of the same usage, such as the commitment that covered one.
    pub terms: Vec<&'a str>,
    pub invoiced: Decimal,
    pub amortised: Decimal,
}

/// What rows must share to be stored as one sum.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Charge {
    /// The start of the day, unless it is a machine's.
    pub starts_at: Time,
    /// Only a machine's charge keeps its end.
    pub ends_at: Option<Time>,
    pub service: String,
    pub instance: Option<String>,
}

/// Hashes by which a row is found again in another file. They are stored, so what goes into them must not change.
#[derive(Debug, PartialEq, Eq)]
pub struct Marks {
    /// Of what was used, and when. A refreshed export restates a row if it has this subject.
    pub subject: i64,
    /// Of the subject and its terms.
    pub line: i64,
    /// Of the line and its amounts. `None` if it costs nothing, so that it can be neither lost nor doubled.
    pub fingerprint: Option<i64>,
    /// Of the whole row, with its scope. Their sum is the same however a file was packed, saved or sorted.
    pub digest: u128,
}

#[derive(Debug, PartialEq, Eq)]
pub struct BillRow {
    pub scope: BillScope,
    pub charge: Charge,
    pub invoiced: Decimal,
    /// With commitments spread over the usage that they cover.
    pub amortised: Decimal,
    pub marks: Marks,
}

impl From<Stated<'_>> for BillRow {
    fn from(row: Stated) -> Self {
        let marks = marks(&row);
        // Only machines are needed by the hour.
        let is_machine = row.instance.is_some();
        let charge = Charge {
            starts_at: if is_machine {
                row.starts_at
            } else {
                time::start_of_day(row.starts_at)
            },
            ends_at: if is_machine { row.ends_at } else { None },
            service: row.service,
            instance: row.instance,
        };
        Self {
            scope: row.scope,
            charge,
            invoiced: row.invoiced,
            amortised: row.amortised,
            marks,
        }
    }
}

fn marks(row: &Stated) -> Marks {
    let mut hash = RunningHash::default();

    hash.add_time(row.starts_at);
    hash.add(&row.service);
    hash.add(row.resource);
    for cell in &row.usage {
        hash.add(cell);
    }
    let subject = hash.short();

    hash.add_time(row.ends_at.unwrap_or(row.starts_at));
    for cell in &row.terms {
        hash.add(cell);
    }
    let line = hash.short();

    hash.add(&row.invoiced.normalize().to_string());
    hash.add(&row.amortised.normalize().to_string());
    let is_free = row.invoiced.is_zero() && row.amortised.is_zero();
    let fingerprint = if is_free { None } else { Some(hash.short()) };

    let BillScope {
        provider,
        account,
        sub_account,
        period,
        currency,
    } = &row.scope;
    hash.add(provider);
    hash.add(account);
    hash.add(sub_account.as_deref().unwrap_or_default());
    hash.add_time(*period);
    hash.add(currency);
    Marks {
        subject,
        line,
        fingerprint,
        digest: hash.long(),
    }
}

#[derive(Default)]
struct RunningHash(Sha256);

impl RunningHash {
    /// Azure varies the case of one id from export to export.
    fn add(&mut self, cell: &str) {
        self.0.update(cell.to_lowercase());
        self.0.update([0]);
    }

    fn add_time(&mut self, time: Time) {
        self.0.update(time.timestamp().to_be_bytes());
    }

    /// Of all that has been added so far.
    fn long(&self) -> u128 {
        let hash = self.0.clone().finalize();
        let mut first_half = [0; 16];
        first_half.copy_from_slice(&hash[..16]);
        u128::from_be_bytes(first_half)
    }

    fn short(&self) -> i64 {
        self.long() as i64
    }
}
