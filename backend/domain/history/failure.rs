//! A [`Failure`] is capacity that was asked for and did not come.
//!
//! This file reads failures from the clouds' error messages, from events and from the back-offs of
//! cluster-autoscaler. [`super::launch_failure`] finds the failure of one claim.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::history::autoscaler::{Backoff, short_name};
use crate::domain::history::event::Event;
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::kubernetes::bounds;

vocabulary! {
    /// Why capacity did not come. The set may grow.
    FailureKind {
        NoCapacity = "no-capacity", "No capacity";
        Quota = "quota", "Quota";
        TimeOut = "time-out", "Time-out";
        BackOff = "back-off", "Back-off";
        Other = "other", "Other error";
    }
}

// These are parts of the clouds' error messages, in lower case.
const QUOTA_WORDS: &[&str] = &[
    "quota",
    "vcpulimitexceeded",
    "instancecountexceeded",
    "instancelimitexceeded",
];
const SHORTAGE_WORDS: &[&str] = &[
    "insufficientinstancecapacity",
    "do not have sufficient",
    "no spot capacity",
    "unfulfillablecapacity",
    "resource_pool_exhausted",
    "cannot-be-fulfilled",
    "allocationfailed",
    "unable to allocate resources",
    "overconstrained",
    "sku is unavailable",
    "skunotavailable",
];
const SPOT_WORDS: &[&str] = &[
    "spot capacity",
    "maxspotinstancecount",
    "spotquota",
    "quota for spot",
];

/// Finds the instance type and the zone in EC2's message about a shortage.
static EC2_SHORTAGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"sufficient (?<instance_type>\S+\.\S+) capacity ",
        r"in the Availability Zone you requested \((?<zone>[a-z0-9-]+)\)",
    );
    Regex::new(pattern).expect("a valid pattern")
});

/// Finds the group in a message of cluster-autoscaler.
static AUTOSCALER_GROUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"group (?<group>\S+?):?(?: |$)").expect("a valid pattern"));

impl FailureKind {
    /// The quota or shortage that a cloud's error message tells of.
    pub fn named_in(message: &str) -> Option<Self> {
        if mentions_any(message, QUOTA_WORDS) {
            Some(Self::Quota)
        } else if mentions_any(message, SHORTAGE_WORDS) {
            Some(Self::NoCapacity)
        } else {
            None
        }
    }
}

/// Capacity that was asked for and did not come.
///
/// Whatever the evidence does not single out is `None`: a spot shortage says nothing about
/// on-demand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub at: Time,
    pub kind: FailureKind,
    /// A pool, or the cloud's name for an autoscaler's group.
    pub pool: Option<String>,
    pub instance_type: Option<String>,
    pub zone: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub message: String,
}

impl Failure {
    /// The failure that an event of cluster-autoscaler or of a cloud's group reports, if any.
    pub fn of_event(event: &Event) -> Option<Self> {
        let default_kind = match event.reason.as_str() {
            "FailedToScaleUpGroup" | "ScaleUpFailed" => FailureKind::Other,
            GroupActivity::LAUNCH_FAILED => FailureKind::Other,
            "ScaleUpTimedOut" => FailureKind::TimeOut,
            _ => return None,
        };

        let mut failure = Self::from_message(event.at, default_kind, event.message.clone());
        failure.pool = failed_group(event).map(|group| short_name(group).to_owned());
        Some(failure)
    }

    /// The failure that stands for a back-off which was `seen_at` a time.
    pub fn of_backoff(backoff: &Backoff, seen_at: Time) -> Self {
        let since = match backoff.since {
            Some(stated) => bounds::creation(stated, seen_at, None),
            None => seen_at,
        };
        let reason = backoff.reason.as_deref();
        let message = reason.unwrap_or("The autoscaler gives no reason");

        Self {
            kind: FailureKind::BackOff,
            pool: Some(short_name(&backoff.group).to_owned()),
            ..Self::from_message(since, FailureKind::BackOff, message.to_owned())
        }
    }

    /// Reads all that an error message says. `default_kind` is used if it names no kind.
    pub(super) fn from_message(at: Time, default_kind: FailureKind, message: String) -> Self {
        let is_about_spot = mentions_any(&message, SPOT_WORDS);
        Self {
            at,
            kind: FailureKind::named_in(&message).unwrap_or(default_kind),
            pool: None,
            instance_type: singled_out(&message, "instance_type"),
            zone: singled_out(&message, "zone"),
            capacity_type: is_about_spot.then_some(CapacityType::Spot),
            message,
        }
    }
}

fn failed_group(event: &Event) -> Option<&str> {
    if event.reason == GroupActivity::LAUNCH_FAILED {
        return Some(&event.subject.name);
    }
    let found = AUTOSCALER_GROUP.captures(&event.message)?;
    Some(found.name("group")?.as_str())
}

/// The one value that a message gives for a part of [`EC2_SHORTAGE`]. A refusal can list several
/// instance types or zones, and then none is singled out.
fn singled_out(message: &str, part: &str) -> Option<String> {
    let mut shortages = EC2_SHORTAGE.captures_iter(message);
    let first = shortages.next()?[part].to_owned();
    let all_agree = shortages.all(|shortage| shortage[part] == first);
    all_agree.then_some(first)
}

fn mentions_any(message: &str, words: &[&str]) -> bool {
    let message = message.to_lowercase();
    words.iter().any(|word| message.contains(word))
}
