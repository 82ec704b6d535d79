//! How much a finding matters.

use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// How urgent something is.
    Severity {
        Critical = "critical", "Critical";
        Warning = "warning", "Warning";
        Info = "info", "Note";
    }
}
