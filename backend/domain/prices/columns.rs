//! Checks the columns of a price file that are not read.
//!
//! Most are remarks, and can be ignored. But a column such as `valid_through` or `discount` changes
//! what a price means, and ignoring it would give wrong costs in silence. Such a row is refused.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::spelling::{self, letters};
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::Row;
use crate::domain::base::text::clean;

/// One way in which a column can change a price.
struct Meaning {
    /// Matches a heading as [`words_of`] writes it.
    heading: Regex,
    /// Tells the user what the column seems to say, and what to do about it.
    objection: &'static str,
}

/// The first meaning that matches a heading counts.
static MEANINGS: LazyLock<[Meaning; 5]> = LazyLock::new(|| {
    [
        Meaning {
            heading: pattern(concat!(
                r"expir|until|through|thru|\b(ends?|till|stop|last day)\b",
                r"|^(date|period|valid\w*|effective) to\b",
            )),
            objection: "seems to say when the price ends. \
                        Name the column valid_to, with the first instant without the price",
        },
        Meaning {
            heading: pattern(concat!(
                r"\b(starts?|begins?|since|effective|valid|validity)\b",
                r"|^(date |period )?from\b",
            )),
            objection: "seems to say when or from what amount the price holds. \
                        Only as_of and valid_to can say that",
        },
        Meaning {
            heading: pattern(concat!(
                r"^(\w+ )?(pricing|price|billing|rate|time|usage) units?$|^units?\b",
                r"|\b(period|interval|frequency|cycle|quantity|qty)\b",
            )),
            objection: "seems to say what the price is for. \
                        Give the price of one machine or part, by the unit hour or month",
        },
        Meaning {
            heading: pattern(concat!(
                r"\b(terms?|lease|duration|years?|months|tier|plan)\b",
                r"|commit|reserv|upfront|purchase|offering|contract length",
            )),
            objection: "seems to give a term. Give the effective hourly price, \
                        with the capacity_type and valid_to of that term",
        },
        Meaning {
            heading: pattern(concat!(
                r"discount|surcharge|markup|multiplier|tenancy|licen[cs]e|pre ?installed",
                r"|\b(tax|vat)\b",
            )),
            objection: "seems to change the price, or the machines that it is for. \
                        Keep the rows that apply, at their final price",
        },
    ]
});

/// Matches where a capital starts a new word, as in `LeaseLength`.
static CAMEL_CASE_BREAK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\p{Ll})(\p{Lu})"));

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The cells that change nothing in any column, as [`letters`] writes them.
const NEUTRAL_CELLS: [&str; 10] = [
    "",
    "0",
    "na",
    "no",
    "none",
    "false",
    "default",
    "shared",
    "ondemand",
    "nolicenserequired",
];

/// Checks the rows of one file for cells that may not be ignored.
pub struct OtherColumns<'a> {
    layout: &'a Layout,
    /// For each heading that was met so far, the reason why its column may not be ignored, if any.
    objections: HashMap<String, Option<String>>,
}

impl<'a> OtherColumns<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            objections: HashMap::new(),
        }
    }

    /// Refuses a row whose price would mean something else with its unread cells.
    pub fn check(&mut self, row: &Row) -> Result<(), Invalid> {
        for cell in row.other_cells() {
            let Some(objection) = self.objection(cell.heading) else {
                continue;
            };
            if !NEUTRAL_CELLS.contains(&letters(cell.text).as_str()) {
                let message = format!(
                    "{objection}. If the column is only a remark, remove it or name it note"
                );
                return Err(Invalid::field(&clean(cell.heading, 100), message));
            }
        }
        Ok(())
    }

    /// Judges each heading only once, since a file may have very many rows.
    fn objection(&mut self, heading: &str) -> Option<&str> {
        if !self.objections.contains_key(heading) {
            let objection = find_objection(heading, self.layout);
            self.objections.insert(heading.to_owned(), objection);
        }
        self.objections[heading].as_deref()
    }
}

fn find_objection(heading: &str, layout: &Layout) -> Option<String> {
    if let Some(meant) = spelling::near_miss(heading, layout.optional.iter().copied()) {
        return Some(format!("is not a column, and seems to mean {meant}"));
    }
    let words = words_of(heading);
    let meaning = MEANINGS
        .iter()
        .find(|meaning| meaning.heading.is_match(&words))?;
    Some(meaning.objection.to_owned())
}

/// Writes a heading in lower case with one space between its words, as `lease length` for
/// `LeaseLength` or `lease_length`.
fn words_of(heading: &str) -> String {
    let spaced = CAMEL_CASE_BREAK
        .replace_all(heading, "$1 $2")
        .to_lowercase();
    let words: Vec<&str> = spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}
