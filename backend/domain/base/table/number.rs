//! Reads numbers as spreadsheets and databases write them: with grouped thousands, with a
//! currency's sign, or in an accounting format.
//!
//! A *mark* is a point or a comma. Either can stand before the decimals or between thousands, so a
//! number such as `1,234` is read only if the rest of its file shows which is meant.

use rust_decimal::Decimal;

use crate::domain::base::table::currency_signs::{self, SignMatch};

/// The characters that can only stand between thousands: four kinds of space, and two apostrophes.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The characters that may stand between the thousands of a whole number.
const WHOLE_NUMBER_SEPARATORS: [char; 6] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\''];

/// The hyphen, the true minus sign and the en dash.
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];

/// What a file shows about its decimal mark.
#[derive(Clone, Copy, Default)]
pub struct DecimalMarks {
    /// Some number can only be read with a decimal point.
    has_point: bool,
    /// Some number can only be read with a decimal comma.
    has_comma: bool,
    /// Semicolons separate the cells. Spreadsheets do that where the comma is the decimal mark.
    has_semicolons: bool,
}

impl DecimalMarks {
    /// What is known of a file from the separator of its cells alone.
    pub fn for_separator(separator: char) -> Self {
        Self {
            has_semicolons: separator == ';',
            ..Self::default()
        }
    }

    /// Takes note of a cell, if it is a number that can be read in only one way.
    pub fn learn_from(&mut self, cell: &str) {
        let Some(number) = WrittenNumber::split(cell) else {
            return;
        };
        match certain_decimal_mark(number.digits) {
            Some('.') => self.has_point = true,
            Some(_) => self.has_comma = true,
            None => {}
        }
    }

    /// The file's decimal mark, or `None` if it uses both.
    fn usual_mark(self) -> Option<char> {
        match (self.has_point, self.has_comma) {
            (true, true) => None,
            (true, false) => Some('.'),
            (false, true) => Some(','),
            (false, false) if self.has_semicolons => Some(','),
            (false, false) => Some('.'),
        }
    }
}

/// Reads a decimal number. It may have the sign or code of `currency`, and of no other.
pub fn read(cell: &str, marks: DecimalMarks, currency: Option<&str>) -> Result<Decimal, String> {
    let number = WrittenNumber::split(cell).ok_or_else(|| not_a_number(cell))?;
    if !number.currency_sign.is_empty() {
        check_currency(cell, &number.currency_sign, currency)?;
    }

    let Some(decimal_mark) = number.decimal_mark(marks) else {
        return Err(format!(
            "{cell:?} could have decimals or thousands; \
             use one decimal mark in the file and no grouping"
        ));
    };
    let magnitude = parse_digits(number.digits, decimal_mark).ok_or_else(|| not_a_number(cell))?;

    if number.is_negative && !magnitude.is_zero() {
        Ok(-magnitude)
    } else {
        Ok(magnitude)
    }
}

/// Reads a whole number that is not negative.
pub fn read_whole<T: TryFrom<u64>>(cell: &str, marks: DecimalMarks) -> Result<T, String> {
    let not_whole = || format!("{cell:?} is not a whole number");
    let number: u64 = whole_digits(cell, marks).parse().map_err(|_| not_whole())?;
    T::try_from(number).map_err(|_| not_whole())
}

/// Drops a whole number's grouping, or its decimals if they are zero.
fn whole_digits(cell: &str, marks: DecimalMarks) -> String {
    // `16.000` is sixteen, unless the file may have points between thousands.
    let may_group_with_points = marks.has_comma || marks.has_semicolons;
    if !may_group_with_points && let Some(digits) = cell.strip_suffix(".000") {
        return digits.to_owned();
    }

    // A whole number has no other decimals, so `16,384` and `16.384` are both grouped.
    for separator in WHOLE_NUMBER_SEPARATORS {
        if cell.contains(separator) && could_group(cell, separator) {
            return cell.replace(separator, "");
        }
    }
    cell.trim_end_matches(".0").to_owned()
}

fn not_a_number(cell: &str) -> String {
    format!("{cell:?} is not a number; write digits with a decimal point, such as 0.096")
}

fn check_currency(cell: &str, sign: &str, currency: Option<&str>) -> Result<(), String> {
    let Some(currency) = currency else {
        return Err(not_a_number(cell));
    };
    match currency_signs::compare(sign, currency) {
        SignMatch::Same => Ok(()),
        SignMatch::Different => Err(format!(
            "{cell:?} is not in {currency}, which is the currency of its row"
        )),
        SignMatch::Unknown => Err(not_a_number(cell)),
    }
}

/// A cell such as `($1,234.50)`, taken apart.
struct WrittenNumber<'a> {
    is_negative: bool,
    /// The other text around the digits, such as `$`. It is empty if there is none.
    currency_sign: String,
    /// The digits with their marks and exponent, such as `1,234.50`.
    digits: &'a str,
}

impl<'a> WrittenNumber<'a> {
    /// Returns `None` if the cell has no number, or signs that contradict each other.
    fn split(cell: &'a str) -> Option<Self> {
        let Some(first_digit) = cell.find(|c: char| c.is_ascii_digit()) else {
            return Self::from_dash(cell);
        };
        let last_digit = cell.rfind(|c: char| c.is_ascii_digit())?;
        // The mark of `.5` belongs to the number, and that of `kr.5` to the currency.
        let start = match cell[..first_digit].strip_suffix(['.', ',']) {
            Some(before) if !before.ends_with(char::is_alphabetic) => before.len(),
            _ => first_digit,
        };
        let before = &cell[..start];
        let after = &cell[last_digit + 1..];
        let around = format!("{before}{after}");

        // Accounting formats put a negative amount in brackets.
        let bracket_pairs = usize::from(before.contains('(') && after.contains(')'));
        let minuses = around.matches(MINUS_SIGNS).count();
        let pluses = before.matches('+').count();
        let has_several_signs = bracket_pairs + minuses + pluses > 1;
        let has_stray_bracket = around.matches(['(', ')']).count() != 2 * bracket_pairs;
        if has_several_signs || has_stray_bracket {
            return None;
        }

        Some(Self {
            is_negative: bracket_pairs + minuses == 1,
            currency_sign: currency_sign_in(&around.replace(['(', ')', '+'], "")),
            digits: &cell[start..=last_digit],
        })
    }

    /// Accounting formats write zero as a dash.
    fn from_dash(cell: &str) -> Option<Self> {
        if cell.matches(MINUS_SIGNS).count() != 1 {
            return None;
        }
        Some(Self {
            is_negative: false,
            currency_sign: currency_sign_in(cell),
            digits: "0",
        })
    }

    /// The decimal mark to read this number with, or `None` if it could be read in two ways.
    fn decimal_mark(&self, marks: DecimalMarks) -> Option<char> {
        let Some(mark) = last_mark(self.digits) else {
            return Some('.');
        };
        if let Some(certain) = certain_decimal_mark(self.digits) {
            return Some(certain);
        }
        if marks.usual_mark() == Some(mark) {
            return Some(mark);
        }

        // A spreadsheet writes all its currency formats with one decimal mark, so `$1,234` beside
        // `$0.50` has thousands.
        let has_currency_format = !self.currency_sign.is_empty();
        let file_shows_one_mark = marks.has_point != marks.has_comma;
        if has_currency_format && file_shows_one_mark {
            return Some(other_mark(mark));
        }
        None
    }
}

/// Takes the currency's sign from the text around a number, as `kr` from `- kr. `.
fn currency_sign_in(around: &str) -> String {
    let sign = around
        .replace(MINUS_SIGNS, "")
        .replace(char::is_whitespace, "");
    sign.strip_suffix('.').unwrap_or(&sign).to_owned()
}

/// Whether `separator` could stand between thousands in these digits, as in `1,234`.
fn could_group(digits: &str, separator: char) -> bool {
    let mut groups = digits.split(separator);
    let first = groups.next().unwrap_or_default();
    let is_first_sound = (1..=3).contains(&first.len()) && !first.starts_with('0');
    is_first_sound && groups.all(|group| group.len() == 3 && has_only_digits(group))
}

fn has_only_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

fn last_mark(digits: &str) -> Option<char> {
    digits.chars().rfind(|c| matches!(c, '.' | ','))
}

/// The decimal mark, if these digits alone show it.
fn certain_decimal_mark(digits: &str) -> Option<char> {
    let mark = last_mark(digits)?;
    if digits.matches(mark).count() > 1 {
        Some(other_mark(mark))
    } else if could_group(digits, mark) {
        None
    } else {
        Some(mark)
    }
}

/// Parses digits that may have grouping, decimals and an exponent, but no sign.
fn parse_digits(digits: &str, decimal_mark: char) -> Option<Decimal> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once(decimal_mark).unwrap_or((mantissa, ""));
    let whole = without_grouping(whole, decimal_mark);
    if !has_only_digits(&whole) || !has_only_digits(fraction) {
        return None;
    }

    // The leading zero completes a number such as `.5`.
    let plain = if fraction.is_empty() {
        format!("0{whole}")
    } else {
        format!("0{whole}.{fraction}")
    };
    times_power_of_ten(plain.parse().ok()?, exponent.parse().ok()?)
}

/// Drops the separators between thousands, if they stand where they should.
fn without_grouping(whole: &str, decimal_mark: char) -> String {
    let separator = whole
        .chars()
        .find(|c| *c == other_mark(decimal_mark) || SPACERS.contains(c));
    match separator {
        Some(separator) if could_group(whole, separator) => whole.replace(separator, ""),
        _ => whole.to_owned(),
    }
}

/// Goes step by step, because databases write `0E-38`, which has more decimals than
/// [`Decimal::from_scientific`] accepts.
fn times_power_of_ten(mut number: Decimal, exponent: i16) -> Option<Decimal> {
    for _ in 0..exponent.unsigned_abs() {
        if number.is_zero() {
            break;
        }
        number = if exponent < 0 {
            number.checked_div(Decimal::TEN)?
        } else {
            number.checked_mul(Decimal::TEN)?
        };
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use proptest::proptest;
    use rust_decimal::dec;

    use super::*;

    fn dollars(cell: &str) -> Result<Decimal, String> {
        read(cell, DecimalMarks::default(), Some("USD"))
    }

    #[test]
    fn currency_and_accounting_formats_have_one_value() {
        for cell in [
            "$1,234.50",
            "$ 1,234.50",
            "1 234,50 $",
            "1\u{202f}234,5",
            "1'234.50",
            "USD 1234.5",
            "+1.2345E3",
        ] {
            assert_eq!(dollars(cell), Ok(dec!(1234.5)), "{cell}");
        }
        for cell in [
            "-$0.85",
            "$-0.85",
            "($0.85)",
            "$ (0.85)",
            "(0.85)",
            "0.85-",
            "−0,85 $",
            "-.85",
            "-8.5e-1",
        ] {
            assert_eq!(dollars(cell), Ok(dec!(-0.85)), "{cell}");
        }
        for cell in [
            "$ -",
            "$-",
            "-",
            "0E-38",
            "1.5E-40",
            "0.00000000000000000000000000000000000000",
        ] {
            assert_eq!(dollars(cell), Ok(Decimal::ZERO), "{cell}");
        }
        assert_eq!(dollars("1,234,567"), Ok(dec!(1234567)));
        assert_eq!(
            read("kr. 12,50", DecimalMarks::default(), Some("DKK")),
            Ok(dec!(12.5))
        );
    }

    #[test]
    fn the_sign_must_be_that_of_the_rows_currency() {
        assert_eq!(
            read("0,85 €", DecimalMarks::default(), Some("EUR")),
            Ok(dec!(0.85))
        );
        for cell in ["€0.85", "0.85 EUR", "CA$0.85"] {
            assert!(
                dollars(cell).unwrap_err().contains("is not in USD"),
                "{cell}"
            );
        }
        assert!(read("$8", DecimalMarks::default(), None).is_err());
    }

    #[test]
    fn what_could_be_two_values_is_refused() {
        for cell in ["1,234", "-123,456", "($1,234)"] {
            assert!(
                dollars(cell).unwrap_err().contains("decimals or thousands"),
                "{cell}"
            );
        }
        for cell in [
            "(-1)", "--1", "(1", "1 2", "12,34.5", "1.2.3", "5%", "2k", "1-2", "1_000", "1e99",
            "n/a", "$",
        ] {
            assert!(
                dollars(cell).unwrap_err().contains("is not a number"),
                "{cell}"
            );
        }
    }

    #[test]
    fn a_formatted_amount_follows_the_files_decimal_mark() {
        let mut marks = DecimalMarks::default();
        marks.learn_from("($0.50)");
        assert_eq!(read("$1,234", marks, Some("USD")), Ok(dec!(1234)));
        assert_eq!(read("$1.234", marks, Some("USD")), Ok(dec!(1.234)));
    }

    proptest! {
        #[test]
        fn no_cell_panics(cell in "[-−0-9.,eE()$€ é']{0,40}") {
            let _ = dollars(&cell);
        }
    }
}
