//! Numbers as spreadsheets and databases write them: grouped, with a currency's sign, in accounting formats.

use rust_decimal::Decimal;

/// These stand only between thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];

/// The signs of currencies, each with the codes that it can stand for.
const CURRENCY_SIGNS: &[(&str, &[&str])] = &[
    (
        "$",
        &[
            "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP",
        ],
    ),
    ("US$", &["USD"]),
    ("$US", &["USD"]),
    ("A$", &["AUD"]),
    ("AU$", &["AUD"]),
    ("C$", &["CAD"]),
    ("CA$", &["CAD"]),
    ("HK$", &["HKD"]),
    ("MX$", &["MXN"]),
    ("NT$", &["TWD"]),
    ("NZ$", &["NZD"]),
    ("R$", &["BRL"]),
    ("S$", &["SGD"]),
    ("€", &["EUR"]),
    ("£", &["GBP"]),
    ("¥", &["JPY", "CNY"]),
    ("￥", &["JPY", "CNY"]),
    ("₹", &["INR"]),
    ("₩", &["KRW"]),
    ("₪", &["ILS"]),
    ("₺", &["TRY"]),
    ("₽", &["RUB"]),
    ("kr", &["SEK", "NOK", "DKK", "ISK"]),
    ("Fr", &["CHF"]),
    ("zł", &["PLN"]),
    ("Kč", &["CZK"]),
    ("R", &["ZAR"]),
];

/// What a file tells of its decimal mark.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// Some number has a point that cannot separate thousands.
    pub point: bool,
    /// Some number has a comma that cannot separate thousands.
    pub comma: bool,
    /// Semicolons between cells come with decimal commas, and so with points between thousands.
    pub semicolons: bool,
}

impl Marks {
    pub fn learn_from(&mut self, cell: &str) {
        match Written::of(cell).and_then(|written| certain_mark(written.digits)) {
            Some('.') => self.point = true,
            Some(_) => self.comma = true,
            None => {}
        }
    }

    fn is_usual(self, mark: char) -> bool {
        match mark {
            '.' => !self.comma && (self.point || !self.semicolons),
            _ => !self.point && (self.comma || self.semicolons),
        }
    }
}

/// A cell, taken apart.
struct Written<'a> {
    is_negative: bool,
    /// Empty if it has none.
    currency_sign: String,
    /// With their marks and exponent.
    digits: &'a str,
}

impl<'a> Written<'a> {
    fn of(cell: &'a str) -> Option<Self> {
        let Some(first_digit) = cell.find(|c: char| c.is_ascii_digit()) else {
            return Self::dash(cell);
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

        let brackets = usize::from(before.contains('(') && after.contains(')'));
        let minuses = around.matches(MINUS_SIGNS).count();
        let pluses = before.matches('+').count();
        if brackets + minuses + pluses > 1 || around.matches(['(', ')']).count() != 2 * brackets {
            return None;
        }
        Some(Self {
            is_negative: brackets + minuses == 1,
            currency_sign: currency_sign(&around.replace(['(', ')', '+'], "")),
            digits: &cell[start..=last_digit],
        })
    }

    /// Accounting formats write zero as a dash.
    fn dash(cell: &str) -> Option<Self> {
        let is_dash = cell.matches(MINUS_SIGNS).count() == 1;
        is_dash.then(|| Self {
            is_negative: false,
            currency_sign: currency_sign(cell),
            digits: "0",
        })
    }
}

fn currency_sign(around: &str) -> String {
    let sign = around
        .replace(MINUS_SIGNS, "")
        .replace(char::is_whitespace, "");
    sign.strip_suffix('.').unwrap_or(&sign).to_owned()
}

/// Reads a cell. It may have the sign or code of `currency`, and of no other.
pub fn read(cell: &str, marks: Marks, currency: Option<&str>) -> Result<Decimal, String> {
    let no_number =
        || format!("{cell:?} is not a number; write digits with a decimal point, such as 0.096");
    let written = Written::of(cell).ok_or_else(no_number)?;

    let sign = written.currency_sign.as_str();
    if !sign.is_empty() {
        let currency = currency.ok_or_else(no_number)?;
        match stands_for(sign, currency) {
            Some(true) => {}
            Some(false) => {
                return Err(format!(
                    "{cell:?} is not in {currency}, which is the currency of its row"
                ));
            }
            None => return Err(no_number()),
        }
    }

    let mark = decimal_mark(&written, marks).ok_or_else(|| {
        format!("{cell:?} could have decimals or thousands; use one decimal mark in the file and no grouping")
    })?;
    let size = parse(written.digits, mark).ok_or_else(no_number)?;
    Ok(if written.is_negative && !size.is_zero() {
        -size
    } else {
        size
    })
}

/// `None` if it is no currency's sign.
fn stands_for(sign: &str, currency: &str) -> Option<bool> {
    if sign.eq_ignore_ascii_case(currency) {
        return Some(true);
    }
    if let Some((_, codes)) = CURRENCY_SIGNS.iter().find(|(known, _)| *known == sign) {
        return Some(codes.contains(&currency));
    }
    let is_code = sign.len() == 3 && sign.bytes().all(|byte| byte.is_ascii_uppercase());
    is_code.then_some(false)
}

/// Whether `mark` could separate thousands in this number, as in `1,234`.
pub fn could_group(digits: &str, mark: char) -> bool {
    let mut groups = digits.split(mark);
    let first = groups.next().unwrap_or_default();
    let is_group =
        |group: &str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(is_group)
}

fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

fn last_mark(digits: &str) -> Option<char> {
    digits.chars().rfind(|c| ['.', ','].contains(c))
}

/// The decimal mark, if these digits alone show it.
fn certain_mark(digits: &str) -> Option<char> {
    let mark = last_mark(digits)?;
    if digits.matches(mark).count() > 1 {
        return Some(other_mark(mark));
    }
    (!could_group(digits, mark)).then_some(mark)
}

/// `None` if the number could be read in two ways.
fn decimal_mark(written: &Written, marks: Marks) -> Option<char> {
    let Some(mark) = last_mark(written.digits) else {
        return Some('.');
    };
    if let Some(certain) = certain_mark(written.digits) {
        return Some(certain);
    }
    if marks.is_usual(mark) {
        return Some(mark);
    }
    // A spreadsheet writes all its currency formats with one decimal mark, so `$1,234` beside `$0.50` has thousands.
    let is_formatted = !written.currency_sign.is_empty();
    let has_one_mark = marks.point != marks.comma;
    (is_formatted && has_one_mark).then(|| other_mark(mark))
}

fn parse(digits: &str, mark: char) -> Option<Decimal> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let whole = match whole
        .chars()
        .find(|c| *c == other_mark(mark) || SPACERS.contains(c))
    {
        Some(grouping) if could_group(whole, grouping) => whole.replace(grouping, ""),
        _ => whole.to_owned(),
    };
    if !whole
        .bytes()
        .chain(fraction.bytes())
        .all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let plain = if fraction.is_empty() {
        format!("0{whole}")
    } else {
        format!("0{whole}.{fraction}")
    };
    let mut number: Decimal = plain.parse().ok()?;

    // Step by step, since `0E-38` has more decimals than a `Decimal` can hold.
    let exponent: i16 = exponent.parse().ok()?;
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
        read(cell, Marks::default(), Some("USD"))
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
            read("kr. 12,50", Marks::default(), Some("DKK")),
            Ok(dec!(12.5))
        );
    }

    #[test]
    fn the_sign_must_be_that_of_the_rows_currency() {
        assert_eq!(
            read("0,85 €", Marks::default(), Some("EUR")),
            Ok(dec!(0.85))
        );
        for cell in ["€0.85", "0.85 EUR", "CA$0.85"] {
            assert!(
                dollars(cell).unwrap_err().contains("is not in USD"),
                "{cell}"
            );
        }
        assert!(read("$8", Marks::default(), None).is_err());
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
        let mut marks = Marks::default();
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
