//! How sure nodeledger is of a cause or a time.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// How sure a statement is. `observed`: a provisioner or the cloud said so. `inferred`: the
    /// facts fit, but nobody said so.
    Certainty {
        Observed = "observed", "observed";
        Inferred = "inferred", "inferred";
        Unknown = "unknown", "unknown";
    }
}
