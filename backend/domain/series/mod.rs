//! Figures over time, as Grafana's charts want them: one line for each group.
//!
//! A [`query::SeriesQuery`] names a [`metric::Metric`], the dimensions to group it by, and the
//! [`matcher::Matcher`]s that filter it. Its lines are summed from costs or from the history, and
//! are then filled up so that each has a point in every bucket.

mod fill;
mod from_costs;
mod from_history;
pub mod matcher;
pub mod metric;
pub mod query;
pub mod variable;
