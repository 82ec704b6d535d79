//! When the files of an export may count, and what to tell whoever sent them if they may not.

use crate::domain::base::ids::BillId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::count;
use crate::domain::base::time::Time;

/// For this long after it was replaced, a delivery can be brought back by deleting the newer one.
pub const REPLACED_KEPT_DAYS: i32 = 7;
pub const MAX_PARTS: u16 = 10_000;
const MAX_NAME_CHARACTERS: usize = 253;

/// What a sender says of the files that it sends.
#[derive(Debug, Default)]
pub struct Delivery {
    /// Without one, the files of this request are a delivery by themselves.
    pub name: Option<String>,
    /// How many files it has. None counts until all have come.
    pub parts: Option<u16>,
    /// Whether it may drop charges that it does not restate.
    pub may_drop: bool,
}

impl Delivery {
    pub fn new(name: Option<&str>, parts: Option<u16>, may_drop: bool) -> Result<Self, Invalid> {
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        if name.is_some_and(|name| name.chars().count() > MAX_NAME_CHARACTERS) {
            return Err(Invalid::field(
                "delivery",
                format!("must be at most {MAX_NAME_CHARACTERS} characters"),
            ));
        }
        if parts.is_some_and(|parts| !(1..=MAX_PARTS).contains(&parts)) {
            return Err(Invalid::field(
                "parts",
                format!("must be from 1 to {MAX_PARTS}"),
            ));
        }
        if name.is_none() && parts.is_some_and(|parts| parts > 1) {
            return Err(Invalid::field(
                "parts",
                "needs a delivery, which is the same for all of them",
            ));
        }
        Ok(Self {
            name: name.map(str::to_owned),
            parts,
            may_drop,
        })
    }
}

/// The files of a delivery that are stored, with those of this request.
pub struct Arrived {
    pub files: i64,
    /// How many parts an earlier file announced, if it still waits for them.
    pub awaited: Option<i32>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    Whole,
    Waiting { parts: i32 },
    TooMany { parts: i32 },
}

impl Arrived {
    pub fn progress(&self, delivery: &Delivery) -> Progress {
        match delivery.parts.map(i32::from).or(self.awaited) {
            Some(parts) if self.files < i64::from(parts) => Progress::Waiting { parts },
            Some(parts) if self.files > i64::from(parts) => Progress::TooMany { parts },
            _ => Progress::Whole,
        }
    }
}

/// How a file's rows compare with those of the earlier parts of its delivery, in the scopes that they share.
pub struct Overlap {
    /// Lines that both have, with the same amounts.
    pub identical: i64,
    /// Lines that both have, with any amounts.
    pub shared: i64,
    pub own_lines: i64,
    pub earlier_lines: i64,
    /// The days of a machine that one has as a whole, and the other by the hour.
    pub regrained: i64,
    /// The name of an earlier part that has such a line.
    pub earlier_name: Option<String>,
}

impl Overlap {
    /// Clouds cut an export at any row, so true parts can share some lines, each with its own share of the cost.
    /// If most are shared, the file is a refreshed export with other amounts, unless its sender has counted it as a part.
    pub fn is_repeat(&self, are_parts_counted: bool) -> bool {
        let most_are_shared = 2 * self.shared > self.own_lines.min(self.earlier_lines);
        self.identical > 0 || self.regrained > 0 || (most_are_shared && !are_parts_counted)
    }
}

/// The charges that count now, and that a new delivery would replace without restating them.
pub struct Dropped {
    pub charges: i64,
    /// The rest tells of the earliest of them.
    pub bill_id: BillId,
    pub bill_name: String,
    pub delivery: Option<String>,
    /// Whether its bill names its sub-account.
    pub has_sub_account: bool,
    /// Its machine, or else its service.
    pub what: String,
    pub starts_at: Time,
}

pub fn refusal_of_surplus(parts: i32) -> String {
    format!(
        "Nothing was imported: this delivery has its {} already. If the file is of a refreshed export, \
         give that export a delivery of its own.",
        count(parts, "part"),
    )
}

pub fn refusal_of_repeat(file_name: &str, overlap: &Overlap) -> String {
    format!(
        "Nothing was imported: \"{file_name}\" repeats {} of \"{}\" in the same delivery, which would count twice. \
         If it is a refreshed export, give it a delivery of its own, and it replaces the older one. \
         If both are true parts of one export, join all parts into one file, and import that as a new delivery.",
        count(overlap.shared.max(overlap.regrained), "charge"),
        overlap.earlier_name.as_deref().unwrap_or_default(),
    )
}

pub fn refusal_of_other_naming(other_name: &str) -> String {
    format!(
        "Nothing was imported: \"{other_name}\" has charges that this file restates, but only one of the two names \
         the provider or the billing account, so both would count. Delete that bill first, or export the same columns."
    )
}

pub fn refusal_of_drop(dropped: &Dropped) -> String {
    let what = if dropped.what.is_empty() {
        "one"
    } else {
        &dropped.what
    };
    let mut refusal = format!(
        "Nothing was imported: it would drop {} that it does not restate, such as {what} on {} in \"{}\". ",
        count(dropped.charges, "charge"),
        dropped.starts_at.date_naive(),
        dropped.bill_name,
    );
    if !dropped.has_sub_account {
        refusal += "That bill was stored without sub-accounts, so it stands for its whole billing account. ";
    }
    // A file that came without a delivery is one by itself, named by its id.
    let delivery = dropped
        .delivery
        .clone()
        .unwrap_or_else(|| dropped.bill_id.to_string());
    refusal += &format!(
        "If this is another part of that export, send it with delivery={delivery}. \
         If it is one part of a newer export, send all parts together, or each with one new delivery and parts=N. \
         If those charges are meant to go, ask for the replacement with replace=true, or the form's checkbox."
    );
    refusal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delivery_waits_for_the_parts_that_any_of_its_files_announced() {
        let progress = |files, awaited, parts| {
            Arrived { files, awaited }.progress(&Delivery {
                parts,
                ..Delivery::default()
            })
        };
        assert_eq!(progress(1, None, None), Progress::Whole);
        assert_eq!(progress(1, None, Some(3)), Progress::Waiting { parts: 3 });
        assert_eq!(progress(2, Some(3), None), Progress::Waiting { parts: 3 });
        assert_eq!(progress(3, Some(3), None), Progress::Whole);
        assert_eq!(progress(4, None, Some(3)), Progress::TooMany { parts: 3 });
    }

    #[test]
    fn parts_need_a_delivery() {
        assert!(
            Delivery::new(Some(" "), Some(2), false)
                .unwrap_err()
                .message
                .contains("needs a delivery")
        );
        assert!(Delivery::new(Some("run-7"), Some(0), false).is_err());
    }
}
