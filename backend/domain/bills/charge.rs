//! A [`BillRow`] is one row of a bill, in the form that all formats are read into.
//!
//! Rows are stored only as sums. So each is hashed here, and by those hashes it can be found again
//! when a cloud refreshes its export.

use rust_decimal::Decimal;
use sha2::{Digest, Sha256};

use crate::domain::base::time::{self, Time};

/// One row of a bill.
#[derive(Debug, PartialEq, Eq)]
pub struct BillRow {
    pub scope: BillScope,
    pub charge: Charge,
    /// The amount on the invoice.
    pub invoiced: Decimal,
    /// The amount with commitments spread over the usage that they cover.
    pub amortised: Decimal,
    pub marks: RowHashes,
}

/// Whose charges some rows are, and of which billing period.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BillScope {
    pub provider: String,
    /// The billing account.
    pub account: String,
    /// `None` if the file has no such column, so that its charges may be of any sub-account.
    pub sub_account: Option<String>,
    /// The start of the billing period.
    pub period: Time,
    pub currency: String,
}

/// What the rows of a scope must share to be stored as one sum.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Charge {
    /// A machine's charge keeps its own start. Any other gets the start of its day.
    pub starts_at: Time,
    /// Only a machine's charge keeps its end.
    pub ends_at: Option<Time>,
    pub service: String,
    /// The machine whose running time the charge pays for.
    pub instance: Option<String>,
}

/// The hashes by which a row is found again in another file. Each covers more than the one before.
///
/// They are stored, so what goes into them must not change.
#[derive(Debug, PartialEq, Eq)]
pub struct RowHashes {
    /// The hash of what was used, and when. A refreshed export *restates* a row if it has a row
    /// with the same subject.
    pub subject: i64,
    /// The hash of the subject and its terms.
    pub line: i64,
    /// The hash of the line and its amounts. It is `None` for a row that costs nothing, since that
    /// can be neither lost nor doubled.
    pub fingerprint: Option<i64>,
    /// The hash of the whole row with its scope. The sum of these is the same however a file was
    /// packed, saved or sorted.
    pub digest: u128,
}

/// What a row says, as the reader of its format has found it.
pub(super) struct StatedRow<'a> {
    pub scope: BillScope,
    pub starts_at: Time,
    pub ends_at: Option<Time>,
    pub service: String,
    pub resource: &'a str,
    /// The machine whose running time the row pays for.
    pub instance: Option<String>,
    /// The cells that say what was used. They stay the same when the cloud refreshes its export.
    pub usage: Vec<&'a str>,
    /// The cells that tell apart two rows of the same usage, such as the commitment that covered
    /// one.
    pub terms: Vec<&'a str>,
    pub invoiced: Decimal,
    pub amortised: Decimal,
}

impl From<StatedRow<'_>> for BillRow {
    fn from(row: StatedRow) -> Self {
        let hashes = hash_row(&row);

        let mut charge = Charge {
            starts_at: row.starts_at,
            ends_at: row.ends_at,
            service: row.service,
            instance: row.instance,
        };
        // Only machines are needed by the hour.
        if charge.instance.is_none() {
            charge.starts_at = time::start_of_day(row.starts_at);
            charge.ends_at = None;
        }

        Self {
            scope: row.scope,
            charge,
            invoiced: row.invoiced,
            amortised: row.amortised,
            marks: hashes,
        }
    }
}

fn hash_row(row: &StatedRow) -> RowHashes {
    let mut hash = RunningHash::default();

    hash.add_time(row.starts_at);
    hash.add(&row.service);
    hash.add(row.resource);
    for cell in &row.usage {
        hash.add(cell);
    }
    let subject = hash.so_far_64();

    hash.add_time(row.ends_at.unwrap_or(row.starts_at));
    for cell in &row.terms {
        hash.add(cell);
    }
    let line = hash.so_far_64();

    hash.add(&row.invoiced.normalize().to_string());
    hash.add(&row.amortised.normalize().to_string());
    let is_free = row.invoiced.is_zero() && row.amortised.is_zero();
    let fingerprint = if is_free {
        None
    } else {
        Some(hash.so_far_64())
    };

    let scope = &row.scope;
    hash.add(&scope.provider);
    hash.add(&scope.account);
    hash.add(scope.sub_account.as_deref().unwrap_or_default());
    hash.add_time(scope.period);
    hash.add(&scope.currency);
    let digest = hash.so_far_128();

    RowHashes {
        subject,
        line,
        fingerprint,
        digest,
    }
}

/// A SHA-256 that can be read, and then added to further.
#[derive(Default)]
struct RunningHash {
    hasher: Sha256,
}

impl RunningHash {
    fn add(&mut self, cell: &str) {
        // Azure varies the case of one id from export to export.
        self.hasher.update(cell.to_lowercase());
        self.hasher.update([0]);
    }

    fn add_time(&mut self, time: Time) {
        self.hasher.update(time.timestamp().to_be_bytes());
    }

    /// 128 bits of the hash of all that has been added.
    fn so_far_128(&self) -> u128 {
        let hash = self.hasher.clone().finalize();
        let mut first_half = [0; 16];
        first_half.copy_from_slice(&hash[..16]);
        u128::from_be_bytes(first_half)
    }

    /// The lower 64 of those bits, which fit a `bigint` column.
    fn so_far_64(&self) -> i64 {
        self.so_far_128() as i64
    }
}
