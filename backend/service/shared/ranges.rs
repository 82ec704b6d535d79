//! Turns the parameters `from` and `to` into a range of time.

use chrono::TimeDelta;

use crate::domain::base::time;
use crate::domain::base::time::{Range, Time};
use crate::service::shared::error::{Error, Result};

/// The range that a query means. By default it ends now, and begins `length` before its end.
pub fn range(from: Option<Time>, to: Option<Time>, length: TimeDelta) -> Result<Range> {
    // Times are whole seconds, and the current second belongs to the range.
    let to = to.unwrap_or_else(|| time::now() + TimeDelta::seconds(1));
    let from = from.unwrap_or(to - length);
    check_range(Some(from), Some(to))?;
    Ok(Range { from, to })
}

/// Checks the range of a list, which may be open at either end.
pub fn check_range(from: Option<Time>, to: Option<Time>) -> Result<()> {
    if let Some(from) = from
        && let Some(to) = to
        && from >= to
    {
        return Err(Error::bad_parameter(
            "from",
            "must be before `to`, which is not part of the range; for one day, `to` is the next",
        ));
    }
    Ok(())
}
