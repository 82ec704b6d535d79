//! Knows when each Kubernetes release stops being supported, upstream and by each cloud.
//!
//! The dates come from kubernetes.io and from the clouds' documentation.

use chrono::NaiveDate;

use crate::domain::base::time::{Time, midnight};
use crate::domain::base::version::Version;

/// The last day of the month in which the clouds' dates were looked up.
const CLOUD_DATES_AS_OF: NaiveDate = NaiveDate::from_ymd_opt(2026, 8, 31).expect("it is a date");

/// Who supports a release. The variants are in the order of the columns of [`ENDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Upstream,
    Eks,
    EksExtended,
    Gke,
    Aks,
}

impl Vendor {
    /// The month in which this vendor's dates were looked up.
    pub fn as_of(self) -> &'static str {
        if self == Self::Upstream {
            "December 2026"
        } else {
            "August 2026"
        }
    }

    /// Whether an end of support is only an estimate. Google and Microsoft call each date so until
    /// it has come.
    pub fn only_estimated(self, end: Time) -> bool {
        let was_still_ahead = end.date_naive() > CLOUD_DATES_AS_OF;
        was_still_ahead && matches!(self, Self::Gke | Self::Aks)
    }
}

/// When support ends. Each row has a minor release of Kubernetes 1, and then its dates: upstream,
/// on EKS, on EKS with extended support, on GKE and on AKS. A dash is a date that is not known.
const ENDS: &str = "
    37 2027-10-28 -          -          -          -
    36 2027-06-28 2027-08-02 2028-08-02 2027-08-09 2027-06-30
    35 2027-02-28 2027-03-27 2028-03-27 2027-04-11 2027-03-31
    34 2026-10-27 2026-12-02 2027-12-02 2026-10-01 2026-11-30
    33 2026-06-28 2026-07-29 2027-07-29 2026-08-03 2026-07-31
    32 2026-02-28 2026-03-23 2027-03-23 2026-04-11 2026-03-31
    31 2025-11-11 2025-11-26 2026-11-26 2026-01-16 2025-11-01
    30 2025-07-15 2025-07-23 2026-07-23 2025-09-30 2025-08-22
    29 2025-02-28 2025-03-23 2026-03-23 2025-04-12 2025-03-31
    28 2024-10-28 2024-11-26 2025-11-26 2025-02-04 2025-01-31
    27 2024-06-28 2024-07-24 2025-07-24 2024-10-01 2024-07-31
    26 2024-02-28 2024-06-11 2025-06-11 2024-06-30 2024-04-11
    25 2023-10-27 2024-05-01 2025-05-01 2024-03-30 2024-01-14
    24 2023-07-28 2024-01-31 2025-01-31 2023-10-31 2023-07-31
    23 2023-02-28 2023-10-11 2024-10-11 2023-07-31 2023-04-02
    22 2022-10-28 2023-06-04 2024-09-01 2023-04-30 2022-12-04
    21 2022-06-28 2023-02-16 2024-07-15 2023-01-31 2022-07-31
    20 2022-02-28 2022-11-01 -          2022-08-01 -
    19 2021-10-28 2022-08-01 -          2022-06-01 -
    18 2021-06-18 2022-08-15 -          2022-03-01 -
    17 2020-12-25 -          -          2021-11-01 -
    16 2020-08-04 -          -          -          -";

/// When a vendor's support for a release ends, or `None` if that is not known.
pub fn end(version: Version, vendor: Vendor) -> Option<Time> {
    let Version(major, minor, _patch) = version;
    if major != 1 {
        return None;
    }

    let row_start = format!("{minor} ");
    let dates = ENDS
        .lines()
        .find_map(|row| row.trim_start().strip_prefix(&row_start))?;
    let date = dates.split_whitespace().nth(vendor as usize)?;
    Some(midnight(date.parse().ok()?))
}
