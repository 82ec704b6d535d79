//! Knows which currencies a sign such as `$` or `kr` can stand for, so that an amount is never
//! read in the wrong currency.

/// How the text beside a number compares with the currency that the number should be in.
pub enum SignMatch {
    Same,
    Different,
    /// The text is neither the sign nor the code of any currency.
    Unknown,
}

/// Compares a sign or code from a cell with the ISO 4217 code of a currency.
pub fn compare(sign: &str, currency: &str) -> SignMatch {
    let candidates = currencies_with_sign(sign);
    let is_code = sign.len() == 3 && sign.bytes().all(|byte| byte.is_ascii_uppercase());

    if sign.eq_ignore_ascii_case(currency) || candidates.contains(&currency) {
        SignMatch::Same
    } else if is_code || !candidates.is_empty() {
        SignMatch::Different
    } else {
        SignMatch::Unknown
    }
}

fn currencies_with_sign(sign: &str) -> &'static [&'static str] {
    match sign {
        "$" => &[
            "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP",
        ],
        "US$" | "$US" => &["USD"],
        "A$" | "AU$" => &["AUD"],
        "C$" | "CA$" => &["CAD"],
        "HK$" => &["HKD"],
        "MX$" => &["MXN"],
        "NT$" => &["TWD"],
        "NZ$" => &["NZD"],
        "R$" => &["BRL"],
        "S$" => &["SGD"],
        "€" => &["EUR"],
        "£" => &["GBP"],
        "¥" | "￥" => &["JPY", "CNY"],
        "₹" => &["INR"],
        "₩" => &["KRW"],
        "₪" => &["ILS"],
        "₺" => &["TRY"],
        "₽" => &["RUB"],
        "kr" => &["SEK", "NOK", "DKK", "ISK"],
        "Fr" => &["CHF"],
        "zł" => &["PLN"],
        "Kč" => &["CZK"],
        "R" => &["ZAR"],
        _ => &[],
    }
}
