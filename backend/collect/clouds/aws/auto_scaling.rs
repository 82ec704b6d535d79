//! Reads Auto Scaling groups, and their activities: the launches and terminations that they made.

use anyhow::Result;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::query::{self, Action, Parameters, Service};
use crate::collect::clouds::aws::tags::Tags;
use crate::collect::clouds::aws::xml::Element;
use crate::domain::accounts::inventory::Group;
use crate::domain::base::time::Time;
use crate::domain::history::group_activity::GroupActivity;

const DESCRIBE_GROUPS: Action = Action {
    service: Service::AutoScaling,
    name: "DescribeAutoScalingGroups",
    items_path: "AutoScalingGroups/member",
};
const DESCRIBE_ACTIVITIES: Action = Action {
    service: Service::AutoScaling,
    name: "DescribeScalingActivities",
    items_path: "Activities/member",
};
const PAGE_SIZE: usize = 100;

pub async fn groups(client: &Client) -> Result<Vec<Group>> {
    let parameters = Parameters::default().with("MaxRecords", PAGE_SIZE);
    query::list(client, &DESCRIBE_GROUPS, parameters, read_group).await
}

fn read_group(item: Element) -> Option<Group> {
    let tags = Tags::of_group(item);
    Some(Group {
        name: item.text("AutoScalingGroupName")?.to_owned(),
        cluster: tags.cluster(),
        pool: tags.pool(),
        min: item.number("MinSize"),
        max: item.number("MaxSize"),
    })
}

/// What all the groups of a region have done.
#[derive(Default)]
pub struct History {
    pub activities: Vec<GroupActivity>,
    /// When the oldest launch that is still in progress began.
    pub open_launch_at: Option<Time>,
}

enum Activity {
    Settled(Box<GroupActivity>),
    /// A launch that has neither succeeded nor failed yet.
    OpenLaunch {
        started_at: Time,
    },
}

/// Reads the activities that began after `since`. It reads every page, because the list is not in
/// order of time: activities in progress come first, however old they are.
pub async fn history(client: &Client, since: Time) -> Result<History> {
    let since = since.format("%Y-%m-%dT%H:%M:%SZ").to_string();
    let parameters = Parameters::default()
        .with("MaxRecords", PAGE_SIZE)
        .with("Filters.member.1.Name", "StartTimeLowerBound")
        .with_list("Filters.member.1.Values.member", [since]);
    let activities = query::list(client, &DESCRIBE_ACTIVITIES, parameters, read_activity).await?;

    let mut history = History::default();
    for activity in activities {
        match activity {
            Activity::Settled(settled) => history.activities.push(*settled),
            Activity::OpenLaunch { started_at } => {
                if history
                    .open_launch_at
                    .is_none_or(|oldest| started_at < oldest)
                {
                    history.open_launch_at = Some(started_at);
                }
            }
        }
    }
    Ok(history)
}

/// An activity says what it does, and to which instance, only in a description such as
/// `Launching a new EC2 instance: i-0123`.
fn read_activity(item: Element) -> Option<Activity> {
    let uid = item.text("ActivityId")?.to_owned();
    let group = item.text("AutoScalingGroupName")?;
    let at = item.time("StartTime")?;
    let status = item.text("StatusCode")?;
    // A launch is cancelled when a lifecycle hook abandons it, for example.
    let has_failed = matches!(status, "Failed" | "Cancelled");

    let description = item.text("Description")?;
    let verb = description.split(' ').next()?;
    let instance = description
        .split([' ', '.'])
        .find(|word| word.starts_with("i-"));

    let settled = match verb {
        "Launching" if has_failed => {
            let message = item.text("StatusMessage").unwrap_or(description);
            GroupActivity::failed_launch(uid, group, at, message)
        }
        "Launching" if status == "Successful" => {
            let cause = item.text("Cause")?;
            GroupActivity::new(uid, group, instance, at, GroupActivity::LAUNCHED, cause)
        }
        "Launching" => return Some(Activity::OpenLaunch { started_at: at }),
        "Terminating" if !has_failed => {
            let cause = item.text("Cause")?;
            GroupActivity::new(uid, group, instance, at, GroupActivity::TERMINATED, cause)
        }
        _ => return None,
    };
    Some(Activity::Settled(Box::new(settled)))
}
