//! The parameters by which a cost query chooses and groups slices.
//!
//! Each statement that takes a cost query opens with the same two tables, which end in
//! `chosen_slices`. sqlx cannot join files, so each has a copy, and a test keeps the copies alike.

use serde_json::{Map, Value, json};
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, SliceId};
use crate::domain::base::reserved::NONE;
use crate::domain::costs::plan::Level;
use crate::domain::costs::query::CostQuery;

pub struct MatchingSlice {
    pub id: SliceId,
    pub cluster: ClusterId,
    /// `None` for time that has no price.
    pub currency: Option<String>,
    /// A value for each dimension of `group_by`.
    pub group: Json<Vec<Option<String>>>,
}

/// The slices of one level that a query matches. The query must have no dimension of pods.
pub async fn matching(
    conn: &mut PgConnection,
    query: &CostQuery,
    level: Level,
) -> Result<Vec<MatchingSlice>> {
    sqlx::query_file_as!(
        MatchingSlice,
        "backend/store/costs/sql/matching_slices.sql",
        allowed_values(query),
        level as i32,
        &group_names(query),
    )
    .fetch_all(conn)
    .await
}

/// A query's filter, as an object with the allowed values of each dimension. Null among those
/// allows the slices that have no value.
///
/// Clusters and pools go by id, so the query must come from [`CostQuery::by_id`].
pub fn allowed_values(query: &CostQuery) -> Value {
    let mut by_dimension = Map::new();
    for (dimension, values) in &query.filter {
        let mut allowed = Vec::new();
        for value in values {
            if value == NONE {
                allowed.push(Value::Null);
            } else {
                allowed.push(json!(value));
            }
        }
        by_dimension.insert(dimension.to_string(), Value::Array(allowed));
    }
    Value::Object(by_dimension)
}

/// The names of the dimensions that a query groups by, in their order.
pub fn group_names(query: &CostQuery) -> Vec<String> {
    query.group_by.iter().map(ToString::to_string).collect()
}

#[cfg(test)]
mod tests {
    /// The part of a statement from `described_slices` to the end of `chosen_slices`.
    fn shared_part(statement: &str) -> &str {
        let start = statement.find("WITH described_slices AS").unwrap();
        let chosen = statement.find("\nchosen_slices AS").unwrap();
        let end = chosen + statement[chosen..].find("\n)").unwrap();
        &statement[start..end]
    }

    #[test]
    fn all_statements_choose_slices_alike() {
        let expected = shared_part(include_str!("sql/sums.sql"));
        for statement in [
            include_str!("sql/outlooks.sql"),
            include_str!("sql/matching_slices.sql"),
        ] {
            assert_eq!(shared_part(statement), expected);
        }
    }
}
