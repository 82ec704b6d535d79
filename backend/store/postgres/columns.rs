//! Turning rows into one array for each column, which is how `unnest` takes many rows at once.

/// One column's value for each of the rows, in their order.
///
/// The macros of sqlx expect arrays of owned values without nulls. Pass any other array with a cast
/// that names its type, as in `&column(rows, |row| row.zone.as_deref()) as &[Option<&str>]`.
pub fn column<'a, Row, Value>(rows: &'a [Row], value: impl Fn(&'a Row) -> Value) -> Vec<Value> {
    rows.iter().map(value).collect()
}
