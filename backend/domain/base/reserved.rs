//! The words that stand for a missing value in filters and groups, and so cannot be names.

/// In a filter, it stands for having no value, as a cluster's fee has no pool.
pub const NONE: &str = "(none)";

/// In a filter, it stands for a label that is set and has an empty value.
pub const EMPTY: &str = "(empty)";

/// Stands for a namespace or workload. No real one can have this name.
pub const UNREQUESTED: &str = "(unrequested)";
