//! Capacity that was asked for and did not come.

use std::sync::LazyLock;

use regex::Regex;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::certainty::Certainty;
use crate::domain::base::time::Time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::history::autoscaler::{self, Backoff};
use crate::domain::history::cause::{EndCause, EndKind};
use crate::domain::history::event::Event;
use crate::domain::history::group_activity::GroupActivity;
use crate::domain::history::node_evidence::NodeEvidence;
use crate::domain::kubernetes::bounds;
use crate::domain::kubernetes::classification::Classification;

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

/// Words of the clouds' errors, in lower case.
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

fn says(message: &str, words: &[&str]) -> bool {
    let message = message.to_lowercase();
    words.iter().any(|word| message.contains(word))
}

impl FailureKind {
    /// The quota or shortage that a cloud's error tells of.
    pub fn named_in(message: &str) -> Option<Self> {
        if says(message, QUOTA_WORDS) {
            Some(Self::Quota)
        } else if says(message, SHORTAGE_WORDS) {
            Some(Self::NoCapacity)
        } else {
            None
        }
    }
}

static SHORTAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"sufficient (\S+\.\S+) capacity in the Availability Zone you requested \(([a-z0-9-]+)\)",
    )
    .expect("a valid pattern")
});
static GROUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"group (\S+?):?(?: |$)").expect("a valid pattern"));

/// Whatever the evidence does not single out is `None`: a spot shortage says nothing about on-demand.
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
    pub fn of_launch(case: &NodeEvidence, end: Option<&EndCause>) -> Option<Self> {
        let record = case.record;
        let (fallback, message) = match (end, launch_error(case)) {
            (Some(end), _) if end.kind == EndKind::NoCapacity => (
                FailureKind::NoCapacity,
                end.evidence
                    .iter()
                    .find(|evidence| evidence.event_id.is_some())?
                    .detail
                    .clone(),
            ),
            (Some(end), _) if end.kind == EndKind::NeverRegistered => {
                (FailureKind::TimeOut, end.summary.clone())
            }
            (_, Some(error)) => (FailureKind::Other, error),
            (Some(end), None)
                if end.kind == EndKind::LaunchFailed && end.certainty == Certainty::Observed =>
            {
                (
                    FailureKind::Other,
                    end.evidence
                        .iter()
                        .find(|evidence| evidence.event_id.is_some())?
                        .detail
                        .clone(),
                )
            }
            (Some(end), None) if end.kind == EndKind::LaunchFailed => {
                (FailureKind::TimeOut, end.summary.clone())
            }
            _ => return None,
        };
        let said = Self::from_message(
            record.requested_at.unwrap_or(record.started_at),
            fallback,
            message,
        );
        let required = |key: &str| {
            record
                .claim
                .as_ref()?
                .latest
                .claim
                .as_ref()?
                .required
                .get(key)
                .cloned()
        };
        // What a retry got says nothing about what was refused.
        let failures = [
            EndKind::NoCapacity,
            EndKind::LaunchFailed,
            EndKind::NeverRegistered,
        ];
        let failed_for_good = end.is_some_and(|end| failures.contains(&end.kind));
        let retried = record.billing.is_some() && !failed_for_good;
        let class = &if retried {
            Classification {
                pool: record.class.pool.clone(),
                ..Classification::default()
            }
        } else {
            record.class.clone()
        };
        let capacity_type = class
            .capacity_type
            .or_else(|| CapacityType::from_label(&required("karpenter.sh/capacity-type")?));
        Some(Self {
            pool: class.pool.clone(),
            instance_type: said
                .instance_type
                .or(class.instance_type.clone())
                .or_else(|| required("node.kubernetes.io/instance-type")),
            zone: said
                .zone
                .or(class.zone.clone())
                .or_else(|| required("topology.kubernetes.io/zone")),
            capacity_type: said.capacity_type.or(capacity_type),
            ..said
        })
    }

    pub fn of_event(event: &Event) -> Option<Self> {
        let fallback = match event.reason.as_str() {
            "FailedToScaleUpGroup" | "ScaleUpFailed" => FailureKind::Other,
            GroupActivity::LAUNCH_FAILED => {
                let pool = event.subject.name.rsplit('/').next().map(str::to_owned);
                return Some(Self {
                    pool,
                    ..Self::from_message(event.at, FailureKind::Other, event.message.clone())
                });
            }
            "ScaleUpTimedOut" => FailureKind::TimeOut,
            _ => return None,
        };
        let pool = GROUP
            .captures(&event.message)
            .map(|found| autoscaler::short_name(&found[1]).to_owned());
        Some(Self {
            pool,
            ..Self::from_message(event.at, fallback, event.message.clone())
        })
    }

    pub fn of_backoff(backoff: &Backoff, seen_at: Time) -> Self {
        let message = backoff
            .reason
            .clone()
            .unwrap_or_else(|| "The autoscaler gives no reason".to_owned());
        let since = backoff
            .since
            .map_or(seen_at, |stated| bounds::creation(stated, seen_at, None));
        let said = Self::from_message(since, FailureKind::BackOff, message);
        Self {
            kind: FailureKind::BackOff,
            pool: Some(autoscaler::short_name(&backoff.group).to_owned()),
            ..said
        }
    }

    fn from_message(at: Time, fallback: FailureKind, message: String) -> Self {
        let kind = FailureKind::named_in(&message).unwrap_or(fallback);
        // One refusal can list several offerings, and then none is singled out.
        let only = |part: usize| {
            let mut named = SHORTAGE
                .captures_iter(&message)
                .map(|found| found[part].to_owned());
            named
                .next()
                .filter(|first| named.all(|other| other == *first))
        };
        let (instance_type, zone) = (only(1), only(2));
        let spot = says(&message, SPOT_WORDS).then_some(CapacityType::Spot);
        Self {
            at,
            kind,
            pool: None,
            instance_type,
            zone,
            capacity_type: spot,
            message,
        }
    }
}

/// The last error that the claim's `Launched` condition reported, even if a retry then worked.
fn launch_error(case: &NodeEvidence) -> Option<String> {
    let claim = case.record.claim.as_ref()?;
    let error = claim
        .latest
        .launch_error()
        .or_else(|| Some(&claim.withdrawn.get("Launched")?.condition))?;
    Some(
        [&error.reason, &error.message]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(": "),
    )
}
