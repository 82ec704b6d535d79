//! EC2, Auto Scaling and EKS, after botocore's models. It has what moto lacks: pages, activities, managed resources,
//! spot history, and instances that are older than the test.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{Model, page};
use crate::{
    clouds::{instant, minutes_ago},
    support::{Answer, Call},
};

#[derive(Default)]
pub struct Aws {
    /// By the access key of their account, and then their name.
    accounts: BTreeMap<&'static str, BTreeMap<&'static str, Region>>,
}

#[derive(Default)]
pub struct Region {
    pub instances: Vec<Instance>,
    pub groups: Vec<Group>,
    pub activities: Vec<Activity>,
    /// As `DescribeNodegroup` gives them.
    pub node_groups: Vec<Value>,
    pub spot_prices: Vec<SpotPrice>,
    /// The actions that the caller may not call.
    pub denied: Vec<&'static str>,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub id: String,
    pub zone: &'static str,
    pub state: &'static str,
    pub launched_minutes_ago: i64,
    pub stopped_minutes_ago: Option<i64>,
    pub tags: Vec<(&'static str, &'static str)>,
    /// Whether EKS Auto Mode runs it, which hides it and its volumes by default.
    pub is_managed: bool,
}

pub struct Group {
    pub name: &'static str,
    pub min: i64,
    pub max: i64,
}

pub struct Activity {
    pub group: &'static str,
    pub description: String,
    pub status: &'static str,
    /// Both its cause and the message of its status.
    pub words: &'static str,
    pub minutes_ago: i64,
}

pub struct SpotPrice {
    pub instance_type: String,
    pub zone: &'static str,
    pub price: &'static str,
    pub minutes_ago: i64,
}

impl Aws {
    pub fn region(&mut self, key: &'static str, name: &'static str) -> &mut Region {
        self.accounts
            .entry(key)
            .or_default()
            .entry(name)
            .or_default()
    }
}

impl Instance {
    fn xml(&self) -> String {
        let Self {
            id, zone, state, ..
        } = self;
        let launch_time = minutes_ago(self.launched_minutes_ago);
        let stopped_at = self
            .stopped_minutes_ago
            .map(|minutes| instant(minutes).format("%Y-%m-%d %H:%M:%S GMT"));
        let reason = stopped_at
            .map(|at| format!("User initiated ({at})"))
            .unwrap_or_default();
        let tags = self
            .tags
            .iter()
            .map(|(key, value)| format!("<item><key>{key}</key><value>{value}</value></item>"));
        format!(
            "<item><instancesSet><item>
               <instanceId>{id}</instanceId><instanceType>m5.large</instanceType><launchTime>{launch_time}</launchTime>
               <instanceState><name>{state}</name></instanceState><reason>{reason}</reason>
               <placement><availabilityZone>{zone}</availabilityZone></placement>
               <operator><managed>{}</managed></operator><tagSet>{}</tagSet>
             </item></instancesSet></item>",
            self.is_managed,
            String::from_iter(tags),
        )
    }

    fn volume_xml(&self, device: &str, gib: i64, is_deleted_with_it: bool) -> String {
        format!(
            "<item><size>{gib}</size><volumeType>gp3</volumeType><iops>3000</iops><throughput>125</throughput>
               <attachmentSet><item>
                 <instanceId>{}</instanceId><device>{device}</device><status>attached</status>
                 <deleteOnTermination>{is_deleted_with_it}</deleteOnTermination>
               </item></attachmentSet>
             </item>",
            self.id,
        )
    }
}

impl Activity {
    fn xml(&self) -> String {
        let Self {
            group,
            description,
            status,
            words,
            ..
        } = self;
        let start = minutes_ago(self.minutes_ago);
        format!(
            "<member><ActivityId>{description} {start}</ActivityId><AutoScalingGroupName>{group}</AutoScalingGroupName>
               <Description>{description}</Description><Cause>{words}</Cause><StartTime>{start}</StartTime>
               <StatusCode>{status}</StatusCode><StatusMessage>{words}</StatusMessage>
             </member>"
        )
    }
}

impl Region {
    pub fn instance(&mut self, id: &str) -> &mut Instance {
        self.instances
            .iter_mut()
            .find(|instance| instance.id == id)
            .unwrap()
    }

    fn visible(&self, call: &Call) -> impl Iterator<Item = &Instance> {
        let shows_managed = call.get("IncludeManagedResources") == Some("true");
        self.instances
            .iter()
            .filter(move |instance| shows_managed || !instance.is_managed)
    }

    /// Each instance has a root volume, and a persistent volume that outlives it.
    fn volumes(&self, call: &Call) -> Vec<String> {
        let only_deleted = call.get("Filter.1.Name") == Some("attachment.delete-on-termination")
            && call.get("Filter.1.Value.1") == Some("true");
        let mut volumes = Vec::new();
        for instance in self
            .visible(call)
            .filter(|instance| instance.state != "terminated")
        {
            volumes.push(instance.volume_xml("/dev/xvda", 20, true));
            if !only_deleted {
                volumes.push(instance.volume_xml("/dev/xvdaa", 500, false));
            }
        }
        volumes
    }

    fn groups(&self) -> Vec<String> {
        let xml = |Group { name, min, max }: &Group| {
            format!(
                "<member><AutoScalingGroupName>{name}</AutoScalingGroupName><MinSize>{min}</MinSize><MaxSize>{max}</MaxSize></member>"
            )
        };
        self.groups.iter().map(xml).collect()
    }

    /// Those in progress come first, and then the newest.
    fn activities(&self, call: &Call) -> Vec<String> {
        let is_bounded = call.get("Filters.member.1.Name") == Some("StartTimeLowerBound");
        let earliest = is_bounded.then(|| time(call, "Filters.member.1.Values.member.1"));
        let mut listed: Vec<_> = self
            .activities
            .iter()
            .filter(|one| Some(instant(one.minutes_ago)) >= earliest)
            .collect();
        listed.sort_by_key(|one| {
            (
                ["Successful", "Failed", "Cancelled"].contains(&one.status),
                one.minutes_ago,
            )
        });
        listed.into_iter().map(Activity::xml).collect()
    }

    /// The changes since the start, newest first, and for each zone the last one before it.
    fn spot_history(&self, call: &Call) -> Answer {
        let named = call
            .parameters
            .iter()
            .filter(|(name, _)| name.starts_with("InstanceType."));
        let types: Vec<_> = named.map(|(_, name)| name).collect();
        if types.iter().any(|name| !name.contains('.')) {
            return error(400, "InvalidParameterValue");
        }
        let mut changes: Vec<_> = self
            .spot_prices
            .iter()
            .filter(|one| types.contains(&&one.instance_type))
            .collect();
        changes.sort_by_key(|one| one.minutes_ago);
        let mut rows = Vec::new();
        let mut whole_series = Vec::new();
        for SpotPrice {
            instance_type,
            zone,
            price,
            minutes_ago: minutes,
        } in changes
        {
            if whole_series.contains(&(instance_type, zone)) {
                continue;
            }
            if instant(*minutes) <= time(call, "StartTime") {
                whole_series.push((instance_type, zone));
            }
            rows.push(format!(
                "<item><instanceType>{instance_type}</instanceType><productDescription>Linux/UNIX</productDescription>
                   <spotPrice>{price}</spotPrice><timestamp>{}</timestamp><availabilityZone>{zone}</availabilityZone>
                 </item>",
                minutes_ago(*minutes),
            ));
        }
        ec2_list(call, "spotPriceHistorySet", &rows)
    }

    fn eks(&self, call: &Call) -> Answer {
        let names = |field: &str, mut all: Vec<&Value>| {
            all.dedup();
            let page = page(&all, call.get("nextToken"));
            Answer::new(
                200,
                json!({field: page.items, "nextToken": page.next.map(|number| number.to_string())}),
            )
        };
        let groups = self.node_groups.iter();
        match call.path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["clusters"] => names(
                "clusters",
                groups.map(|group| &group["clusterName"]).collect(),
            ),
            ["clusters", cluster, "node-groups"] => {
                let own = groups.filter(|group| group["clusterName"] == cluster);
                names(
                    "nodegroups",
                    own.map(|group| &group["nodegroupName"]).collect(),
                )
            }
            ["clusters", cluster, "node-groups", name] => {
                let mut own = groups.filter(|group| group["clusterName"] == cluster);
                Answer::new(
                    200,
                    json!({"nodegroup": own.find(|group| group["nodegroupName"] == name)}),
                )
            }
            _ => Answer::new(404, json!({"message": "No such resource."})),
        }
    }
}

fn time(call: &Call, parameter: &str) -> DateTime<Utc> {
    call.get(parameter).unwrap().parse().unwrap()
}

fn ec2_list(call: &Call, set: &str, all: &[String]) -> Answer {
    let page = page(all, call.get("NextToken"));
    let token = page
        .next
        .map(|number| format!("<nextToken>{number}</nextToken>"))
        .unwrap_or_default();
    Answer::new(
        200,
        format!(
            "<Response><{set}>{}</{set}>{token}</Response>",
            page.items.concat()
        ),
    )
}

fn auto_scaling_list(call: &Call, list: &str, all: &[String]) -> Answer {
    let page = page(all, call.get("NextToken"));
    let token = page
        .next
        .map(|number| format!("<NextToken>{number}</NextToken>"))
        .unwrap_or_default();
    let result = format!("{}Result", call.get("Action").unwrap());
    Answer::new(
        200,
        format!(
            "<Response><{result}><{list}>{}</{list}>{token}</{result}></Response>",
            page.items.concat()
        ),
    )
}

fn error(status: u16, code: &str) -> Answer {
    let error =
        format!("<Error><Code>{code}</Code><Message>The request was refused.</Message></Error>");
    Answer::new(
        status,
        format!("<Response><Errors>{error}</Errors></Response>"),
    )
}

const M5_LARGE: &str = "<item><instanceType>m5.large</instanceType>
    <vCpuInfo><defaultVCpus>2</defaultVCpus></vCpuInfo><memoryInfo><sizeInMiB>8192</sizeInMiB></memoryInfo></item>";

impl Model for Aws {
    fn answer(&self, call: &Call) -> Answer {
        // A signature starts with `Credential=KEY/DATE/REGION/SERVICE/`.
        let scope: Vec<_> = call
            .authorization
            .split("Credential=")
            .last()
            .unwrap()
            .split('/')
            .collect();
        let [key, _, region, service, ..] = scope[..] else {
            return error(401, "AuthFailure");
        };
        let Some(region) = self
            .accounts
            .get(key)
            .and_then(|regions| regions.get(region))
        else {
            return error(401, "AuthFailure");
        };
        match (service, call.get("Action").unwrap_or_default()) {
            (_, action) if region.denied.contains(&action) => error(403, "UnauthorizedOperation"),
            ("eks", _) => region.eks(call),
            ("ec2", "DescribeInstances") => ec2_list(
                call,
                "reservationSet",
                &Vec::from_iter(region.visible(call).map(Instance::xml)),
            ),
            ("ec2", "DescribeVolumes") => ec2_list(call, "volumeSet", &region.volumes(call)),
            ("ec2", "DescribeInstanceTypes") => {
                ec2_list(call, "instanceTypeSet", &[M5_LARGE.to_owned()])
            }
            ("ec2", "DescribeSpotPriceHistory") => region.spot_history(call),
            ("autoscaling", "DescribeAutoScalingGroups") => {
                auto_scaling_list(call, "AutoScalingGroups", &region.groups())
            }
            ("autoscaling", "DescribeScalingActivities") => {
                auto_scaling_list(call, "Activities", &region.activities(call))
            }
            _ => error(400, "InvalidAction"),
        }
    }
}
