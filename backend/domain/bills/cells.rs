//! The kinds of cell that both forms of bill have.

use chrono::{TimeDelta, Timelike};
use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::row::Row;
use crate::domain::base::text;
use crate::domain::base::time::{self, Time};

/// No sum of rows can overflow below this.
const MAX_AMOUNT: i64 = 10_000_000_000;
const DECIMALS: u32 = 14;
/// A machine's charge is stored by the hour, and no cloud's billing period comes near this.
const LONGEST_RUNNING_TIME: TimeDelta = TimeDelta::days(93);

/// A cell's text, unless it is empty or spells null.
pub fn cell<'a>(row: &'a Row, column: &str) -> Option<&'a str> {
    row.optional(column)
        .filter(|text| !text.eq_ignore_ascii_case("null"))
}

pub fn cells<'a>(row: &'a Row, columns: &[&str]) -> Vec<&'a str> {
    columns
        .iter()
        .map(|column| cell(row, column).unwrap_or_default())
        .collect()
}

pub fn words(row: &Row, column: &str) -> String {
    let words = cell(row, column)
        .unwrap_or_default()
        .replace(char::is_whitespace, " ");
    text::clean(&words, 200)
}

/// A spreadsheet takes an id for a number. Read as it saves it, it would be another account, whose charges count again.
pub fn account(row: &Row, column: &str) -> Result<String, Invalid> {
    let id = words(row, column);
    let is_rounded = id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok();
    if is_rounded {
        let message = format!(
            "a spreadsheet has rounded the id to {id}; import the file as the cloud wrote it"
        );
        return Err(Invalid::field(column, message));
    }
    let whole = [".0", ".00", ",0", ",00"]
        .iter()
        .find_map(|zeros| id.strip_suffix(zeros))
        .unwrap_or(&id);
    let digits = whole.replace([',', '.', ' ', '\''], "");
    let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
    Ok(if is_number { digits } else { id })
}

/// `None` if the file has no such column.
pub fn sub_account(row: &Row, column: &str) -> Result<Option<String>, Invalid> {
    if row.has(column) {
        account(row, column).map(Some)
    } else {
        Ok(None)
    }
}

pub fn amount(row: &Row, column: &str, currency: &str) -> Result<Option<Decimal>, Invalid> {
    if cell(row, column).is_none() {
        return Ok(None);
    }
    let amount = row.amount(column, currency)?;
    in_range(amount, column).map(Some)
}

pub fn in_range(amount: Decimal, column: &str) -> Result<Decimal, Invalid> {
    if amount.abs() >= Decimal::from(MAX_AMOUNT) {
        return Err(Invalid::field(column, "is too large for one row of a bill"));
    }
    Ok(amount.round_dp(DECIMALS))
}

/// An empty cell would make a machine's time read as free.
pub fn required(amount: Option<Decimal>, column: &str) -> Result<Decimal, Invalid> {
    amount.ok_or_else(|| Invalid::field(column, "is empty in a row of usage"))
}

fn optional_time(row: &Row, column: &str) -> Result<Option<Time>, Invalid> {
    cell(row, column).map(|_| row.time(column)).transpose()
}

/// The start of a charge's billing period, which is its month unless the file says otherwise.
pub fn period(row: &Row, column: &str, starts_at: Time) -> Result<Time, Invalid> {
    Ok(optional_time(row, column)?.unwrap_or(time::start_of_month(starts_at)))
}

/// The first instant after a charge, if the file tells it.
pub fn end(
    row: &Row,
    column: &str,
    starts_at: Time,
    is_machine: bool,
) -> Result<Option<Time>, Invalid> {
    let Some(mut ends_at) = optional_time(row, column)? else {
        return Ok(None);
    };
    // Some exports give the last second of the hour.
    if ends_at.minute() == 59 && ends_at.second() == 59 {
        ends_at += TimeDelta::seconds(1);
    }
    if is_machine && ends_at < starts_at {
        return Err(Invalid::field(column, "is before the start of the charge"));
    }
    if is_machine && ends_at - starts_at > LONGEST_RUNNING_TIME {
        let days = LONGEST_RUNNING_TIME.num_days();
        return Err(Invalid::field(
            column,
            format!("is more than {days} days after the start of a machine's charge"),
        ));
    }
    Ok((ends_at > starts_at).then_some(ends_at))
}
