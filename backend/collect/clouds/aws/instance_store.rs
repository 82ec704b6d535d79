//! Reads the sizes of instance stores as AWS's price lists write them.

/// The total of a text such as `2 x 900 NVMe SSD`, `12 x 3750GB` or `EBS only`.
pub fn instance_store_gb(text: &str) -> Option<i64> {
    if text.eq_ignore_ascii_case("EBS only") {
        return Some(0);
    }
    let (disks, each) = text.split_once('x').unwrap_or(("1", text));
    let disks: i64 = disks.trim().parse().ok()?;

    let each = each.trim().replace(',', "");
    let digits: String = each.chars().take_while(char::is_ascii_digit).collect();
    let unit = &each[digits.len()..];
    if unit.starts_with('.') || unit.contains("TB") {
        return None;
    }
    disks.checked_mul(digits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_disks_of_a_store_are_added_up() {
        for (text, total) in [
            ("EBS only", Some(0)),
            ("2 x 900 NVMe SSD", Some(1_800)),
            ("1x3800 GB NVMe SSD", Some(3_800)),
            ("12 x 3750GB", Some(45_000)),
            ("225 GB NVMe SSD", Some(225)),
            ("8 x 3.84 TB", None),
            ("", None),
        ] {
            assert_eq!(instance_store_gb(text), total, "{text}");
        }
    }
}
