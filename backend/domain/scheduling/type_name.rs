//! Takes the name of an EC2 instance type apart, as Karpenter does for its labels.

/// The parts of a name such as `m6id.large`.
pub struct TypeName<'a> {
    /// `m6id`
    pub family: &'a str,
    /// `m`
    pub category: &'a str,
    /// `6`
    pub generation: &'a str,
    /// `id`
    pub attributes: &'a str,
    /// `large`
    pub size: &'a str,
}

impl<'a> TypeName<'a> {
    /// Returns `None` for a name without a dot, such as those of other clouds.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (family, size) = name.split_once('.')?;
        let after_category = family.trim_start_matches(|c: char| c.is_ascii_lowercase());
        let from_generation = match after_category.split_once("tb") {
            // An old high-memory family, such as `u-6tb1`, has its generation after its terabytes.
            Some((_, after_memory)) if after_category.starts_with('-') => after_memory,
            _ => after_category,
        };
        let attributes = from_generation.trim_start_matches(|c: char| c.is_ascii_digit());
        Some(Self {
            family,
            category: family.strip_suffix(after_category)?,
            generation: from_generation.strip_suffix(attributes)?,
            attributes,
            size,
        })
    }
}
