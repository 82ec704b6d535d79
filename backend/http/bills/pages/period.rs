//! Says which days a bill covers.

use chrono::{NaiveDate, TimeDelta};

use crate::domain::bills::view::Bill;

/// The last day with a charge. A charge that ends at midnight belongs to the day before.
pub fn last_day(bill: &Bill) -> Option<NaiveDate> {
    let last_second = bill.until? - TimeDelta::seconds(1);
    Some(last_second.date_naive())
}
