//! Reads memory sizes as AWS's price lists write them.

/// Reads sizes such as `0.5 GiB` and `1,952 GiB`.
pub fn memory_mib(text: &str) -> Option<i64> {
    crate::domain::kubernetes::quantity::units(&format!(
        "{}Ki",
        text.strip_suffix(" GiB")?.replace(',', "")
    ))
}
