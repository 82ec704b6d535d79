//! The words that stand for a missing value in filters and groups, and so cannot be names.

/// In a filter, this word stands for having no value, as a cluster's fee has no pool.
pub const NONE: &str = "(none)";

/// In a filter, this word stands for a label that is set to an empty value.
pub const EMPTY: &str = "(empty)";

/// The namespace and workload of idle cost, which no pod requested. Kubernetes allows no real one
/// to have this name.
pub const UNREQUESTED: &str = "(unrequested)";

/// The group that stands for all those that are too small to be shown by themselves.
pub const OTHER: &str = "(other)";
