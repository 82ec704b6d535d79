//! Tells AWS's regions apart.

/// The regions in China have their own host names, price lists and currency.
pub fn is_chinese(region: &str) -> bool {
    region.starts_with("cn-")
}
