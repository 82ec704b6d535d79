//! Reads the kinds of cell that both formats of bill have: texts, account ids, amounts and times.

use chrono::{TimeDelta, Timelike};
use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::row::Row;
use crate::domain::base::text;
use crate::domain::base::time::{self, Time};

/// The amount of a row stays below this, so that no sum of rows can overflow.
const MAX_AMOUNT: i64 = 10_000_000_000;
/// The decimals that are kept of an amount.
const DECIMALS: u32 = 14;
const MAX_NAME_CHARACTERS: usize = 200;
/// The longest that one charge for a machine may last. It is stored by the hour, and no cloud's
/// billing period comes near this.
const LONGEST_RUNNING_TIME: TimeDelta = TimeDelta::days(93);

/// A cell's text, unless it is empty or spells null.
pub fn cell<'a>(row: &'a Row, column: &str) -> Option<&'a str> {
    let text = row.optional(column)?;
    if text.eq_ignore_ascii_case("null") {
        None
    } else {
        Some(text)
    }
}

/// The text of each of these columns, which is empty where a cell is.
pub fn texts<'a>(row: &'a Row, columns: &[&str]) -> Vec<&'a str> {
    columns
        .iter()
        .map(|column| cell(row, column).unwrap_or_default())
        .collect()
}

/// A cell that names something, made fit to store. Every kind of space in it becomes a plain one.
pub fn name(row: &Row, column: &str) -> String {
    let text = cell(row, column).unwrap_or_default();
    let plainly_spaced = text.replace(char::is_whitespace, " ");
    text::clean(&plainly_spaced, MAX_NAME_CHARACTERS)
}

/// The id of an account, without the formatting of a spreadsheet that took it for a number.
///
/// Read as a spreadsheet saves it, the id would be another account, whose charges count again.
pub fn account(row: &Row, column: &str) -> Result<String, Invalid> {
    let id = name(row, column);

    let is_rounded = id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok();
    if is_rounded {
        let message = format!(
            "a spreadsheet has rounded the id to {id}; import the file as the cloud wrote it"
        );
        return Err(Invalid::field(column, message));
    }

    let without_decimals = [".0", ".00", ",0", ",00"]
        .iter()
        .find_map(|zeros| id.strip_suffix(zeros))
        .unwrap_or(&id);
    let digits = without_decimals.replace([',', '.', ' ', '\''], "");
    let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
    Ok(if is_number { digits } else { id })
}

/// The id of a sub-account, or `None` if the file has no such column.
pub fn sub_account(row: &Row, column: &str) -> Result<Option<String>, Invalid> {
    if !row.has(column) {
        return Ok(None);
    }
    account(row, column).map(Some)
}

/// An amount of money, or `None` if the cell is empty.
pub fn amount(row: &Row, column: &str, currency: &str) -> Result<Option<Decimal>, Invalid> {
    if cell(row, column).is_none() {
        return Ok(None);
    }
    let amount = row.amount(column, currency)?;
    storable_amount(amount, column).map(Some)
}

/// Rounds an amount to what is stored, and refuses one that is too large.
pub fn storable_amount(amount: Decimal, column: &str) -> Result<Decimal, Invalid> {
    if amount.abs() >= Decimal::from(MAX_AMOUNT) {
        return Err(Invalid::field(column, "is too large for one row of a bill"));
    }
    Ok(amount.round_dp(DECIMALS))
}

/// Refuses an empty amount in a row of usage, which would make a machine's time read as free.
pub fn required(amount: Option<Decimal>, column: &str) -> Result<Decimal, Invalid> {
    amount.ok_or_else(|| Invalid::field(column, "is empty in a row of usage"))
}

fn optional_time(row: &Row, column: &str) -> Result<Option<Time>, Invalid> {
    match cell(row, column) {
        Some(_) => row.time(column).map(Some),
        None => Ok(None),
    }
}

/// The start of a charge's billing period, which is its month unless the file says otherwise.
pub fn period(row: &Row, column: &str, starts_at: Time) -> Result<Time, Invalid> {
    let stated = optional_time(row, column)?;
    Ok(stated.unwrap_or(time::start_of_month(starts_at)))
}

/// The first instant after a charge, if the file tells one that is later than its start.
///
/// `instance` is the machine that the charge is for. The end of such a charge must be plausible.
pub fn end(
    row: &Row,
    column: &str,
    starts_at: Time,
    instance: Option<&str>,
) -> Result<Option<Time>, Invalid> {
    let Some(mut ends_at) = optional_time(row, column)? else {
        return Ok(None);
    };
    // Some exports give the last second of the hour.
    if ends_at.minute() == 59 && ends_at.second() == 59 {
        ends_at += TimeDelta::seconds(1);
    }
    if instance.is_some() {
        check_running_time(ends_at - starts_at, column)?;
    }
    Ok((ends_at > starts_at).then_some(ends_at))
}

fn check_running_time(length: TimeDelta, column: &str) -> Result<(), Invalid> {
    if length < TimeDelta::zero() {
        return Err(Invalid::field(column, "is before the start of the charge"));
    }
    if length > LONGEST_RUNNING_TIME {
        let days = LONGEST_RUNNING_TIME.num_days();
        let message = format!("is more than {days} days after the start of a machine's charge");
        return Err(Invalid::field(column, message));
    }
    Ok(())
}
