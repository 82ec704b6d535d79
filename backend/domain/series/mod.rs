//! Figures over time, as charts want them: one line for each group.

pub mod matcher;
pub mod metric;
pub mod query;
pub mod variable;
