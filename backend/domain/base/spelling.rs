//! Tells a typo of a known name from a different word, for hints such as "did you mean".

/// Finds the known name of which `written` is a typo.
///
/// A typo differs in case or punctuation, by one letter, or by two letters in a long name. So
/// `podSubnetSelectorTerms` is no typo of `subnetSelectorTerms`.
pub fn near_miss<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(written, known, |length| if length < 9 { 1 } else { 2 })
}

/// A stricter [`near_miss`], for where not all valid names are known. There, a difference of two
/// letters may well make another valid name.
pub fn nearest_miss<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    nearest(written, known, |length| if length < 4 { 0 } else { 1 })
}

/// A known name that is close to the written one. The fewest edits sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<'a> {
    edits: usize,
    name: &'a str,
}

/// `max_edits` says how many letters may differ in a name of a given length.
fn nearest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
    max_edits: fn(usize) -> usize,
) -> Option<&'a str> {
    let written = letters(written);

    let mut candidates = Vec::new();
    for name in known {
        let meant = letters(name);
        let allowed_edits = max_edits(meant.len());
        // The distance is slow to compute for a long text, so the lengths are compared first.
        if written.len().abs_diff(meant.len()) > allowed_edits {
            continue;
        }
        let edits = strsim::osa_distance(&written, &meant);
        if edits <= allowed_edits {
            candidates.push(Candidate { edits, name });
        }
    }

    let best = candidates.into_iter().min()?;
    Some(best.name)
}

/// A name's letters and digits, in lower case.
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
