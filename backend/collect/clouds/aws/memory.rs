//! Reads memory sizes as AWS's price lists write them.

use crate::domain::kubernetes::quantity;

/// Converts a size such as `0.5 GiB` or `1,952 GiB` to MiB.
pub fn memory_mib(text: &str) -> Option<i64> {
    let gib = text.strip_suffix(" GiB")?.replace(',', "");
    // The suffix `Ki` multiplies by 1,024, which turns GiB into MiB.
    quantity::units(&format!("{gib}Ki"))
}
