//! A model of EC2, Auto Scaling and EKS, after botocore's descriptions. It has what moto lacks:
//! pages, activities, managed resources, spot history, and instances that are older than the test.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::paging::page;
use super::served::Model;
use crate::clouds::times::{instant, minutes_ago};
use crate::support::{Answer, Call};

#[derive(Default)]
pub struct Aws {
    /// The regions, by the access key of their account and then by their name.
    accounts: BTreeMap<&'static str, BTreeMap<&'static str, Region>>,
}

#[derive(Default)]
pub struct Region {
    pub instances: Vec<Instance>,
    pub groups: Vec<Group>,
    pub activities: Vec<Activity>,
    /// EKS's node groups, as `DescribeNodegroup` gives them.
    pub node_groups: Vec<Value>,
    pub spot_prices: Vec<SpotPrice>,
    pub offerings: Vec<Offering>,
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

/// An Auto Scaling group.
pub struct Group {
    pub name: &'static str,
    pub min: i64,
    pub max: i64,
}

/// A scaling activity of an Auto Scaling group.
pub struct Activity {
    pub group: &'static str,
    pub description: &'static str,
    pub status: &'static str,
    /// Serves as both the activity's cause and the message of its status.
    pub words: &'static str,
    pub minutes_ago: i64,
}

/// A change of a spot price.
pub struct SpotPrice {
    pub instance_type: String,
    pub zone: &'static str,
    pub price: &'static str,
    pub minutes_ago: i64,
}

/// An instance type in one zone.
pub struct Offering {
    pub instance_type: &'static str,
    pub zone: &'static str,
}

struct Volume {
    device: &'static str,
    gib: i64,
    is_deleted_with_instance: bool,
}

const ROOT_VOLUME: Volume = Volume {
    device: "/dev/xvda",
    gib: 20,
    is_deleted_with_instance: true,
};

const PERSISTENT_VOLUME: Volume = Volume {
    device: "/dev/xvdaa",
    gib: 500,
    is_deleted_with_instance: false,
};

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
        let reason = match self.stopped_minutes_ago {
            Some(minutes) => {
                let stopped_at = instant(minutes).format("%Y-%m-%d %H:%M:%S GMT");
                format!("User initiated ({stopped_at})")
            }
            None => String::new(),
        };
        let tags = self
            .tags
            .iter()
            .map(|(key, value)| format!("<item><key>{key}</key><value>{value}</value></item>"));

        format!(
            "<item><instancesSet><item>
               <instanceId>{id}</instanceId><instanceType>m5.large</instanceType>\
                 <launchTime>{launch_time}</launchTime>
               <instanceState><name>{state}</name></instanceState><reason>{reason}</reason>
               <placement><availabilityZone>{zone}</availabilityZone></placement>
               <operator><managed>{}</managed></operator><tagSet>{}</tagSet>
             </item></instancesSet></item>",
            self.is_managed,
            String::from_iter(tags),
        )
    }

    fn volume_xml(&self, volume: Volume) -> String {
        let Volume {
            device,
            gib,
            is_deleted_with_instance,
        } = volume;
        format!(
            "<item><size>{gib}</size><volumeType>gp3</volumeType><iops>3000</iops>\
               <throughput>125</throughput>
               <attachmentSet><item>
                 <instanceId>{}</instanceId><device>{device}</device><status>attached</status>
                 <deleteOnTermination>{is_deleted_with_instance}</deleteOnTermination>
               </item></attachmentSet>
             </item>",
            self.id,
        )
    }
}

impl SpotPrice {
    fn xml(&self) -> String {
        let Self {
            instance_type,
            zone,
            price,
            ..
        } = self;
        format!(
            "<item><instanceType>{instance_type}</instanceType>\
                   <productDescription>Linux/UNIX</productDescription>
                   <spotPrice>{price}</spotPrice><timestamp>{}</timestamp>\
                     <availabilityZone>{zone}</availabilityZone>
                 </item>",
            minutes_ago(self.minutes_ago),
        )
    }
}

impl Offering {
    fn xml(&self) -> String {
        format!(
            "<item><instanceType>{}</instanceType><locationType>availability-zone</locationType>\
               <location>{}</location></item>",
            self.instance_type, self.zone,
        )
    }
}

impl Activity {
    fn has_ended(&self) -> bool {
        ["Successful", "Failed", "Cancelled"].contains(&self.status)
    }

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
            "<member><ActivityId>{description} {start}</ActivityId>\
               <AutoScalingGroupName>{group}</AutoScalingGroupName>
               <Description>{description}</Description><Cause>{words}</Cause>\
                 <StartTime>{start}</StartTime>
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

    /// Returns the instances that a call sees. Managed ones are hidden unless it asks for them.
    fn visible(&self, call: &Call) -> impl Iterator<Item = &Instance> {
        let shows_managed = call.get("IncludeManagedResources") == Some("true");
        self.instances
            .iter()
            .filter(move |instance| shows_managed || !instance.is_managed)
    }

    /// Lists the volumes. Each instance has a root volume, and a persistent volume that outlives
    /// it.
    fn volumes(&self, call: &Call) -> Vec<String> {
        let only_deleted = call.get("Filter.1.Name") == Some("attachment.delete-on-termination")
            && call.get("Filter.1.Value.1") == Some("true");

        let mut volumes = Vec::new();
        for instance in self.visible(call) {
            if instance.state == "terminated" {
                continue;
            }
            volumes.push(instance.volume_xml(ROOT_VOLUME));
            if !only_deleted {
                volumes.push(instance.volume_xml(PERSISTENT_VOLUME));
            }
        }

        volumes
    }

    fn groups(&self) -> Vec<String> {
        let xml = |Group { name, min, max }: &Group| {
            format!(
                "<member><AutoScalingGroupName>{name}</AutoScalingGroupName>\
                 <MinSize>{min}</MinSize><MaxSize>{max}</MaxSize></member>"
            )
        };
        self.groups.iter().map(xml).collect()
    }

    /// Lists the activities. Those in progress come first, and then the newest.
    fn activities(&self, call: &Call) -> Vec<String> {
        let mut listed: Vec<_> = self.activities.iter().collect();
        if call.get("Filters.member.1.Name") == Some("StartTimeLowerBound") {
            let earliest = time(call, "Filters.member.1.Values.member.1");
            listed.retain(|activity| instant(activity.minutes_ago) >= earliest);
        }

        listed.sort_by_key(|activity| (activity.has_ended(), activity.minutes_ago));
        listed.into_iter().map(Activity::xml).collect()
    }

    /// Lists the changes since the start, newest first, and for each zone the last one before it.
    fn spot_history(&self, call: &Call) -> Answer {
        let mut types = Vec::new();
        for (name, value) in &call.parameters {
            if name.starts_with("InstanceType.") {
                types.push(value);
            }
        }
        if types.iter().any(|name| !name.contains('.')) {
            return error(400, "InvalidParameterValue");
        }

        let mut changes: Vec<_> = self
            .spot_prices
            .iter()
            .filter(|change| types.contains(&&change.instance_type))
            .collect();
        changes.sort_by_key(|change| change.minutes_ago);

        let mut rows = Vec::new();
        let mut before_start: Vec<&SpotPrice> = Vec::new();
        for change in changes {
            let is_superseded = before_start.iter().any(|newer| {
                newer.instance_type == change.instance_type && newer.zone == change.zone
            });
            if is_superseded {
                continue;
            }

            if instant(change.minutes_ago) <= time(call, "StartTime") {
                before_start.push(change);
            }
            rows.push(change.xml());
        }

        ec2_list(call, "spotPriceHistorySet", &rows)
    }

    fn eks(&self, call: &Call) -> Answer {
        let groups = self.node_groups.iter();
        let path: Vec<_> = call.path.split('/').skip(1).collect();
        match path[..] {
            ["clusters"] => {
                let names = groups.map(|group| &group["clusterName"]).collect();
                eks_list(call, "clusters", names)
            }
            ["clusters", cluster, "node-groups"] => {
                let in_cluster = groups.filter(|group| group["clusterName"] == cluster);
                let names = in_cluster.map(|group| &group["nodegroupName"]).collect();
                eks_list(call, "nodegroups", names)
            }
            ["clusters", cluster, "node-groups", name] => {
                let mut in_cluster = groups.filter(|group| group["clusterName"] == cluster);
                let group = in_cluster.find(|group| group["nodegroupName"] == name);
                Answer::new(200, json!({"nodegroup": group}))
            }
            _ => Answer::new(404, json!({"message": "No such resource."})),
        }
    }
}

fn time(call: &Call, parameter: &str) -> DateTime<Utc> {
    call.get(parameter).unwrap().parse().unwrap()
}

fn eks_list(call: &Call, field: &str, mut names: Vec<&Value>) -> Answer {
    names.dedup();
    let page = page(&names, call.get("nextToken"));
    let token = page.next.map(|number| number.to_string());
    Answer::new(200, json!({field: page.items, "nextToken": token}))
}

fn ec2_list(call: &Call, set: &str, all: &[String]) -> Answer {
    let page = page(all, call.get("NextToken"));
    let token = page
        .next
        .map(|number| format!("<nextToken>{number}</nextToken>"))
        .unwrap_or_default();
    let items = page.items.concat();
    let xml = format!("<Response><{set}>{items}</{set}>{token}</Response>");
    Answer::new(200, xml)
}

fn auto_scaling_list(call: &Call, list: &str, all: &[String]) -> Answer {
    let page = page(all, call.get("NextToken"));
    let token = page
        .next
        .map(|number| format!("<NextToken>{number}</NextToken>"))
        .unwrap_or_default();
    let result = format!("{}Result", call.get("Action").unwrap());
    let items = page.items.concat();
    let xml = format!("<Response><{result}><{list}>{items}</{list}>{token}</{result}></Response>");
    Answer::new(200, xml)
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
    <vCpuInfo><defaultVCpus>2</defaultVCpus></vCpuInfo>\
      <memoryInfo><sizeInMiB>8192</sizeInMiB></memoryInfo>
    <instanceStorageSupported>false</instanceStorageSupported>
    <networkInfo><maximumNetworkInterfaces>3</maximumNetworkInterfaces>
      <ipv4AddressesPerInterface>10</ipv4AddressesPerInterface></networkInfo></item>";

/// A type with two network cards.
const C6IN_32XLARGE: &str = "<item><instanceType>c6in.32xlarge</instanceType>
    <vCpuInfo><defaultVCpus>128</defaultVCpus></vCpuInfo>
    <memoryInfo><sizeInMiB>262144</sizeInMiB></memoryInfo>
    <networkInfo><maximumNetworkInterfaces>16</maximumNetworkInterfaces>
      <defaultNetworkCardIndex>0</defaultNetworkCardIndex>
      <networkCards>
        <item><networkCardIndex>0</networkCardIndex>
          <maximumNetworkInterfaces>8</maximumNetworkInterfaces></item>
        <item><networkCardIndex>1</networkCardIndex>
          <maximumNetworkInterfaces>8</maximumNetworkInterfaces></item>
      </networkCards>
      <ipv4AddressesPerInterface>50</ipv4AddressesPerInterface></networkInfo></item>";

impl Model for Aws {
    fn answer(&self, call: &Call) -> Answer {
        // A signature starts with `Credential=KEY/DATE/REGION/SERVICE/`.
        let credential = call.authorization.split("Credential=").last().unwrap();
        let scope: Vec<_> = credential.split('/').collect();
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

        let action = call.get("Action").unwrap_or_default();
        if region.denied.contains(&action) {
            return error(403, "UnauthorizedOperation");
        }

        match (service, action) {
            ("eks", _) => region.eks(call),
            ("ec2", "DescribeInstances") => {
                let instances: Vec<_> = region.visible(call).map(Instance::xml).collect();
                ec2_list(call, "reservationSet", &instances)
            }
            ("ec2", "DescribeVolumes") => ec2_list(call, "volumeSet", &region.volumes(call)),
            ("ec2", "DescribeInstanceTypes") => {
                let mut types = vec![M5_LARGE.to_owned()];
                if call.get("Filter.1.Name").is_none() {
                    types.push(C6IN_32XLARGE.to_owned());
                }
                ec2_list(call, "instanceTypeSet", &types)
            }
            ("ec2", "DescribeInstanceTypeOfferings") => {
                let offerings: Vec<_> = region.offerings.iter().map(Offering::xml).collect();
                ec2_list(call, "instanceTypeOfferingSet", &offerings)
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
