//! Columns of a price file that are not read. One that would change what a price means may not be ignored.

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
    /// Matches a heading in lower case, with a space between its words.
    heading: Regex,
    remedy: &'static str,
}

static MEANINGS: LazyLock<[Meaning; 5]> = LazyLock::new(|| {
    let meaning = |heading, remedy| Meaning {
        heading: Regex::new(heading).expect("a valid pattern"),
        remedy,
    };
    [
        meaning(
            r"expir|until|through|thru|\b(ends?|till|stop|last day)\b|^(date|period|valid\w*|effective) to\b",
            "seems to say when the price ends. Name the column valid_to, with the first instant without the price",
        ),
        meaning(
            r"\b(starts?|begins?|since|effective|valid|validity)\b|^(date |period )?from\b",
            "seems to say when or from what amount the price holds. Only as_of and valid_to can say that",
        ),
        meaning(
            concat!(
                r"^(\w+ )?(pricing|price|billing|rate|time|usage) units?$|^units?\b",
                r"|\b(period|interval|frequency|cycle|quantity|qty)\b"
            ),
            "seems to say what the price is for. Give the price of one machine or part, by the unit hour or month",
        ),
        meaning(
            concat!(
                r"\b(terms?|lease|duration|years?|months|tier|plan)\b",
                r"|commit|reserv|upfront|purchase|offering|contract length"
            ),
            "seems to give a term. Give the effective hourly price, with the capacity_type and valid_to of that term",
        ),
        meaning(
            r"discount|surcharge|markup|multiplier|tenancy|licen[cs]e|pre ?installed|\b(tax|vat)\b",
            "seems to change the price, or the machines that it is for. Keep the rows that apply, at their final price",
        ),
    ]
});

static WORD_BREAK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\p{Ll})(\p{Lu})").expect("a valid pattern"));

/// Cells that say only what holds without them, as their letters and digits.
const NEUTRAL: [&str; 10] = [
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

/// The unread columns of one file.
pub struct OtherColumns<'a> {
    layout: &'a Layout,
    /// By heading: why the column may not be ignored, if so.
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
        for (heading, cell) in row.others() {
            if !self.objections.contains_key(heading) {
                self.objections
                    .insert(heading.to_owned(), objection(heading, self.layout));
            }
            if let Some(objection) = &self.objections[heading]
                && !NEUTRAL.contains(&letters(cell).as_str())
            {
                let message = format!(
                    "{objection}. If the column is only a remark, remove it or name it note"
                );
                return Err(Invalid::field(&clean(heading, 100), message));
            }
        }
        Ok(())
    }
}

fn objection(heading: &str, layout: &Layout) -> Option<String> {
    if let Some(meant) = spelling::near_miss(heading, layout.optional.iter().copied()) {
        return Some(format!("is not a column, and seems to mean {meant}"));
    }
    let spaced = WORD_BREAK.replace_all(heading, "$1 $2").to_lowercase();
    let words: Vec<_> = spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let heading = words.join(" ");
    MEANINGS
        .iter()
        .find(|meaning| meaning.heading.is_match(&heading))
        .map(|meaning| meaning.remedy.to_owned())
}
