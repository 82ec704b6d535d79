//! Telling a slip of the keyboard from another word.

/// The known name that `written` is a slip for: it differs in case or punctuation, by one letter, or by two in a long
/// name. `podSubnetSelectorTerms` is no slip for `subnetSelectorTerms`.
pub fn near_miss<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(written, known, |length| if length < 9 { 1 } else { 2 })
}

/// Like [`near_miss`], where not all names are known, so that two letters may well make another name.
pub fn nearest_miss<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    nearest(written, known, |length| if length < 4 { 0 } else { 1 })
}

fn nearest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
    most_slips: fn(usize) -> usize,
) -> Option<&'a str> {
    let written = letters(written);
    let mut candidates = Vec::new();
    for name in known {
        let meant = letters(name);
        let allowed = most_slips(meant.len());
        // The distance takes time in proportion to both lengths.
        if written.len().abs_diff(meant.len()) > allowed {
            continue;
        }
        let slips = strsim::osa_distance(&written, &meant);
        if slips <= allowed {
            candidates.push((slips, name));
        }
    }
    candidates.into_iter().min().map(|(_, name)| name)
}

/// A name without its case and punctuation.
pub fn letters(name: &str) -> String {
    name.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [&str; 5] = [
        "taints",
        "budgets",
        "userData",
        "subnetSelectorTerms",
        "binPackingNodeMinPodCount",
    ];

    #[test]
    fn a_slip_finds_its_name_and_another_word_finds_none() {
        for (written, meant) in [
            ("taint", Some("taints")),
            ("bugdets", Some("budgets")),
            ("user_data", Some("userData")),
            ("subnetSelctorTerm", Some("subnetSelectorTerms")),
            ("podSubnetSelectorTerms", None),
            ("tags", None),
        ] {
            assert_eq!(near_miss(written, KNOWN), meant, "{written}");
        }
        assert_eq!(
            nearest_miss("binPackingNodeMinPodcount", KNOWN),
            Some("binPackingNodeMinPodCount")
        );
        assert_eq!(nearest_miss("binPackingNodeMaxPodCount", KNOWN), None);
    }
}
