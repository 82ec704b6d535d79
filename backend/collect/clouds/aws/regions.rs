//! Facts about AWS's regions.

pub fn is_chinese(region: &str) -> bool {
    region.starts_with("cn-")
}
