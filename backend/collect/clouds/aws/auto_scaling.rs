//! Auto Scaling groups, and what they did.

use anyhow::Result;

use crate::collect::clouds::aws::client::{Client, numbered, parameter};
use crate::collect::clouds::aws::tags;
use crate::collect::clouds::aws::xml::Xml;
use crate::domain::accounts::inventory::Group;
use crate::domain::base::time::Time;
use crate::domain::history::group_activity::GroupActivity;

const MOST_RECORDS: usize = 100;

pub async fn groups(client: &Client) -> Result<Vec<Group>> {
    let parameters = parameter("MaxRecords", MOST_RECORDS);
    client
        .list(
            ("autoscaling", "DescribeAutoScalingGroups"),
            parameters,
            "AutoScalingGroups/member",
            group,
        )
        .await
}

fn group(item: &Xml) -> Option<Group> {
    Some(Group {
        name: item.text("AutoScalingGroupName")?.to_owned(),
        cluster: tags::cluster(item),
        pool: tags::pool(item),
        min: item.number("MinSize"),
        max: item.number("MaxSize"),
    })
}

#[derive(Default)]
pub struct History {
    pub activities: Vec<GroupActivity>,
    /// When the oldest launch began whose outcome is still open.
    pub open_launch_at: Option<Time>,
}

enum Entry {
    Settled(Box<GroupActivity>),
    OpenLaunch(Time),
}

/// Every page is read, since activities in progress come first, however old they are.
pub async fn history(client: &Client, since: Time) -> Result<History> {
    let parameters = [
        parameter("MaxRecords", MOST_RECORDS),
        parameter("Filters.member.1.Name", "StartTimeLowerBound"),
        numbered(
            "Filters.member.1.Values.member",
            [since.format("%Y-%m-%dT%H:%M:%SZ")],
        ),
    ];
    let call = ("autoscaling", "DescribeScalingActivities");
    let mut history = History::default();
    for entry in client
        .list(call, parameters.concat(), "Activities/member", entry)
        .await?
    {
        match entry {
            Entry::Settled(activity) => history.activities.push(*activity),
            Entry::OpenLaunch(at) => {
                history.open_launch_at = Some(history.open_launch_at.unwrap_or(at).min(at))
            }
        }
    }
    Ok(history)
}

/// An activity says what it does, and to which instance, only in prose.
fn entry(item: &Xml) -> Option<Entry> {
    let uid = item.text("ActivityId")?.to_owned();
    let group = item.text("AutoScalingGroupName")?;
    let at = item.time("StartTime")?;
    let description = item.text("Description")?;
    let instance = description
        .split([' ', '.'])
        .find(|word| word.starts_with("i-"));

    let activity = match (description.split(' ').next()?, item.text("StatusCode")?) {
        // A launch is cancelled when a lifecycle hook abandons it, for one.
        ("Launching", "Failed" | "Cancelled") => GroupActivity::failed_launch(
            uid,
            group,
            at,
            item.text("StatusMessage").unwrap_or(description),
        ),
        ("Launching", "Successful") => GroupActivity::new(
            uid,
            group,
            instance,
            at,
            GroupActivity::LAUNCHED,
            item.text("Cause")?,
        ),
        ("Launching", _) => return Some(Entry::OpenLaunch(at)),
        ("Terminating", "Failed" | "Cancelled") => return None,
        ("Terminating", _) => GroupActivity::new(
            uid,
            group,
            instance,
            at,
            GroupActivity::TERMINATED,
            item.text("Cause")?,
        ),
        _ => return None,
    };
    Some(Entry::Settled(Box::new(activity)))
}
