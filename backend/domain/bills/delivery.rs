//! Decides when the files of an export may count, and words the refusal if they may not.
//!
//! A cloud splits a large export into *parts*, and refreshes the whole export several times a day.
//! The parts of one delivery add up, while a newer delivery replaces an older one. Taking one for
//! the other would double or lose charges, so a file that looks like that is refused.

use std::cmp::Ordering;

use crate::domain::base::ids::BillId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::count;
use crate::domain::base::time::Time;

/// For this long after it was replaced, a delivery can be brought back by deleting the newer one.
pub const REPLACED_KEPT_DAYS: i32 = 7;
/// The most files that a delivery may have.
pub const MAX_PARTS: u16 = 10_000;
const MAX_NAME_CHARACTERS: usize = 253;

/// What a sender says of the files that it sends.
#[derive(Debug, Default)]
pub struct Delivery {
    /// Without a name, the files of this request are a delivery by themselves.
    pub name: Option<String>,
    /// How many files the delivery has. None of them counts until all have come.
    pub parts: Option<u16>,
    /// Whether the delivery may drop charges that it does not restate.
    pub may_drop: bool,
}

impl Delivery {
    /// Checks what a sender has said. A blank name counts as none.
    pub fn new(name: Option<&str>, parts: Option<u16>, may_drop: bool) -> Result<Self, Invalid> {
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        if name.is_some_and(|name| name.chars().count() > MAX_NAME_CHARACTERS) {
            let message = format!("must be at most {MAX_NAME_CHARACTERS} characters");
            return Err(Invalid::field("delivery", message));
        }

        if let Some(parts) = parts {
            if !(1..=MAX_PARTS).contains(&parts) {
                let message = format!("must be from 1 to {MAX_PARTS}");
                return Err(Invalid::field("parts", message));
            }
            if parts > 1 && name.is_none() {
                let message = "needs a delivery, which is the same for all of them";
                return Err(Invalid::field("parts", message));
            }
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

/// How the files that have arrived compare with the number of `parts` that was announced.
#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    Whole,
    Waiting { parts: i32 },
    TooMany { parts: i32 },
}

impl Arrived {
    /// A delivery for which no file has announced a number of parts is always whole.
    pub fn progress(&self, delivery: &Delivery) -> Progress {
        let announced_now = delivery.parts.map(i32::from);
        let Some(parts) = announced_now.or(self.awaited) else {
            return Progress::Whole;
        };
        match self.files.cmp(&i64::from(parts)) {
            Ordering::Less => Progress::Waiting { parts },
            Ordering::Equal => Progress::Whole,
            Ordering::Greater => Progress::TooMany { parts },
        }
    }
}

/// How a file's rows compare with those of the earlier parts of its delivery, in the scopes that
/// they share.
pub struct Overlap {
    /// The number of lines that both have, with the same amounts.
    pub identical: i64,
    /// The number of lines that both have, with any amounts.
    pub shared: i64,
    /// The number of lines in the file.
    pub own_lines: i64,
    /// The number of lines in the earlier parts.
    pub earlier_lines: i64,
    /// The number of machine-days that one has as a whole, and the other by the hour.
    pub regrained: i64,
    /// The name of an earlier part that has such a line.
    pub earlier_name: Option<String>,
}

impl Overlap {
    /// Whether the file repeats the earlier parts, and so is no further part.
    ///
    /// Clouds cut an export at any row, so true parts can share some lines, each with its own share
    /// of the cost. If most are shared, the file is a refreshed export with other amounts, unless
    /// its sender has counted it as a part.
    pub fn is_repeat(&self, are_parts_counted: bool) -> bool {
        let most_are_shared = 2 * self.shared > self.own_lines.min(self.earlier_lines);
        self.identical > 0 || self.regrained > 0 || (most_are_shared && !are_parts_counted)
    }
}

/// The charges that count now, and that a new delivery would replace without restating them.
///
/// All fields but the first tell of the earliest of those charges.
pub struct Dropped {
    pub charges: i64,
    pub bill_id: BillId,
    pub bill_name: String,
    pub delivery: Option<String>,
    /// Whether the bill names the charge's sub-account.
    pub has_sub_account: bool,
    /// The charge's machine, or else its service.
    pub what: String,
    pub starts_at: Time,
}

/// The refusal of a file whose delivery has all its parts already.
pub fn refusal_of_surplus(parts: i32) -> String {
    let parts = count(parts, "part");
    format!(
        "Nothing was imported: this delivery has its {parts} already. \
         If the file is of a refreshed export, give that export a delivery of its own."
    )
}

/// The refusal of a file that repeats an earlier part of its delivery.
pub fn refusal_of_repeat(file_name: &str, overlap: &Overlap) -> String {
    let charges = count(overlap.shared.max(overlap.regrained), "charge");
    let earlier_name = overlap.earlier_name.as_deref().unwrap_or_default();
    format!(
        "Nothing was imported: \"{file_name}\" repeats {charges} of \"{earlier_name}\" \
         in the same delivery, which would count twice. \
         If it is a refreshed export, give it a delivery of its own, \
         and it replaces the older one. \
         If both are true parts of one export, join all parts into one file, \
         and import that as a new delivery."
    )
}

/// The refusal of a file that restates another bill's charges under another provider or account.
pub fn refusal_of_other_naming(other_name: &str) -> String {
    format!(
        "Nothing was imported: \"{other_name}\" has charges that this file restates, \
         but only one of the two names the provider or the billing account, so both would count. \
         Delete that bill first, or export the same columns."
    )
}

/// The refusal of a delivery that would replace charges without restating them.
///
/// All fields but the first tell of the earliest of those charges.
pub fn refusal_of_drop(dropped: &Dropped) -> String {
    let charges = count(dropped.charges, "charge");
    let example = match dropped.what.as_str() {
        "" => "one",
        what => what,
    };
    let day = dropped.starts_at.date_naive();
    let bill_name = &dropped.bill_name;
    let mut refusal = format!(
        "Nothing was imported: it would drop {charges} that it does not restate, \
         such as {example} on {day} in \"{bill_name}\". "
    );

    if !dropped.has_sub_account {
        refusal += "That bill was stored without sub-accounts, \
            so it stands for its whole billing account. ";
    }

    // A file that came without a delivery is one by itself, named by its id.
    let delivery = match &dropped.delivery {
        Some(name) => name.clone(),
        None => dropped.bill_id.to_string(),
    };
    refusal += &format!(
        "If this is another part of that export, send it with delivery={delivery}. \
         If it is one part of a newer export, send all parts together, \
         or each with one new delivery and parts=N. \
         If those charges are meant to go, ask for the replacement with replace=true, \
         or the form's checkbox."
    );
    refusal
}

#[cfg(test)]
mod tests {
    use super::*;

    fn progress(files: i64, awaited: Option<i32>, parts: Option<u16>) -> Progress {
        let delivery = Delivery {
            parts,
            ..Delivery::default()
        };
        Arrived { files, awaited }.progress(&delivery)
    }

    #[test]
    fn a_delivery_waits_for_the_parts_that_any_of_its_files_announced() {
        assert_eq!(progress(1, None, None), Progress::Whole);
        assert_eq!(progress(1, None, Some(3)), Progress::Waiting { parts: 3 });
        assert_eq!(progress(2, Some(3), None), Progress::Waiting { parts: 3 });
        assert_eq!(progress(3, Some(3), None), Progress::Whole);
        assert_eq!(progress(4, None, Some(3)), Progress::TooMany { parts: 3 });
    }

    #[test]
    fn parts_need_a_delivery() {
        let refusal = Delivery::new(Some(" "), Some(2), false).unwrap_err();
        assert!(refusal.message.contains("needs a delivery"));
        assert!(Delivery::new(Some("run-7"), Some(0), false).is_err());
    }
}
