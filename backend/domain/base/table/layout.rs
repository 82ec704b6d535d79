//! The columns that a kind of file has.

/// The columns that a kind of file has.
pub struct Layout {
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
    /// Other names for columns, as (alias, column).
    pub aliases: &'static [(&'static str, &'static str)],
    /// The columns that hold decimal numbers.
    pub decimals: &'static [&'static str],
}
