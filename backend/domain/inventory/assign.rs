//! Sorting an inventory by cluster, and turning it into sightings.
//!
//! An instance belongs to the cluster of its Node. One without a Node belongs to the cluster of the instances that
//! share its group or cluster tag, or else to the cluster that its tag names.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;

use super::{Instance, Inventory};
use crate::domain::{
    classify::{Cloud, Provisioner, classify},
    cluster::Resource,
    ids::{ClusterId, ObjectId, PoolId},
    node::{Condition, Machine, Snapshot},
    observation::{Content, Sighting},
    text::clean,
    time::Time,
};

/// An instance without a Node is left this long to get one.
const JOINING: TimeDelta = TimeDelta::minutes(10);

/// A node that an instance may be.
#[derive(Debug)]
pub struct KnownNode {
    pub object: ObjectId,
    pub cluster: ClusterId,
    pub pool: Option<PoolId>,
    pub name: String,
    pub instance_id: Option<String>,
    /// Whether its cluster has a Node or claim for it now.
    pub is_present: bool,
}

/// What one cluster has of an inventory.
#[derive(Default)]
pub struct Holding {
    pub sightings: Vec<Sighting>,
    pub pools: BTreeMap<PoolId, PoolBounds>,
    /// The cloud's name for it.
    pub name: Option<String>,
}

impl Holding {
    pub fn instances(&self) -> usize {
        self.sightings.iter().filter(|sighting| sighting.resource == Resource::Instances).count()
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PoolBounds {
    /// Set for a pool that the cloud names.
    pub declared: Option<(Provisioner, String)>,
    pub min: Option<i64>,
    pub max: Option<i64>,
}

pub(super) fn object_uid(instance: &str) -> String {
    format!("instance/{instance}")
}

fn labelled(pool: &Option<(&'static str, String)>) -> Snapshot {
    Snapshot {
        labels: pool.iter().map(|(key, name)| (key.to_string(), clean(name, 253))).collect(),
        ..Snapshot::default()
    }
}

impl Instance {
    /// As its Node would describe it.
    fn snapshot(&self) -> Snapshot {
        let bought = if self.is_capacity_block {
            Some("capacity-block")
        } else {
            self.capacity_type.map(|bought| bought.as_str())
        };
        let bought_key = match self.pool.as_ref().map(|(key, _)| *key) {
            Some("cloud.google.com/gke-nodepool") => "cloud.google.com/gke-provisioning",
            Some("kubernetes.azure.com/agentpool") => "kubernetes.azure.com/priority",
            _ if self.is_capacity_block => "karpenter.k8s.aws/capacity-reservation-type",
            Some("karpenter.sh/nodepool") => "karpenter.sh/capacity-type",
            _ => "node.kubernetes.io/lifecycle",
        };
        let labels = [
            ("node.kubernetes.io/instance-type", Some(self.instance_type.as_str())),
            ("topology.kubernetes.io/region", Some(&self.region)),
            ("topology.kubernetes.io/zone", self.zone.as_deref()),
            ("kubernetes.io/os", self.os.as_deref()),
            (bought_key, bought),
        ];
        let mut snapshot = Snapshot {
            name: clean(&self.name, 253),
            created_at: self.launched_at,
            provider_id: Some(clean(&self.provider_id, 400)),
            ..labelled(&self.pool)
        };
        snapshot
            .labels
            .extend(labels.into_iter().filter_map(|(key, value)| Some((key.to_owned(), clean(value?, 200)))));
        let ended = |end: &super::End| Condition {
            holds: Some(true),
            reason: end.reason.as_deref().map(|reason| clean(reason, 400)),
            message: None,
            since: end.at,
        };
        snapshot.conditions.extend(self.end.as_ref().map(|end| (Machine::STOPPED.to_owned(), ended(end))));
        snapshot
    }

    /// What a node's `instance_id` would be, in lower case.
    pub fn key(&self) -> Option<String> {
        classify(&self.snapshot()).instance_id.map(|id| id.to_lowercase())
    }

    fn is_called(&self, node: &KnownNode) -> bool {
        let host = node.name.split('.').next().unwrap_or_default();
        node.instance_id.is_none()
            && node.is_present
            && (host.eq_ignore_ascii_case(&self.name) || self.private_ip.as_ref() == Some(&node.name))
    }
}

/// The only value of each key that has just one.
fn unanimous<K: std::hash::Hash + Eq, V: PartialEq>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, Option<V>> {
    let mut values = HashMap::new();
    for (key, value) in pairs {
        match values.get_mut(&key) {
            None => drop(values.insert(key, Some(value))),
            Some(known) => drop(known.take_if(|known| *known != value)),
        }
    }
    values
}

/// `nodes` are oldest first. `clusters` are the watched ones, by their name here and in the cloud.
pub fn assign(
    inventory: &Inventory,
    scope: &str,
    nodes: &[KnownNode],
    clusters: &[(String, ClusterId)],
    now: Time,
) -> BTreeMap<ClusterId, Holding> {
    let by_id: HashMap<_, _> =
        nodes.iter().filter_map(|node| Some((node.instance_id.as_ref()?.to_lowercase(), node))).collect();
    let nameless: Vec<_> = nodes.iter().filter(|node| node.instance_id.is_none()).collect();
    // Names and addresses repeat from network to network, so only a match that is unique both ways counts.
    let by_name = |instance: &Instance| match nameless
        .iter()
        .filter(|node| instance.end.is_none() && instance.is_called(node))
        .collect::<Vec<_>>()
        .as_slice()
    {
        [node]
            if inventory.instances.iter().filter(|other| other.end.is_none() && other.is_called(node)).count() == 1 =>
        {
            Some(**node)
        }
        _ => None,
    };
    let matched: Vec<_> = inventory
        .instances
        .iter()
        .map(|instance| {
            (instance, instance.key().and_then(|key| by_id.get(&key).copied()).or_else(|| by_name(instance)))
        })
        .collect();
    let members = || matched.iter().filter_map(|(instance, node)| Some((*instance, (*node)?)));
    let by_group = unanimous(members().filter_map(|(instance, node)| Some((instance.group.as_deref()?, node.cluster))));
    let by_tag = unanimous(members().filter_map(|(instance, node)| Some((instance.cluster.as_deref()?, node.cluster))));
    let pool_of_group =
        unanimous(members().filter_map(|(instance, node)| Some((instance.group.as_deref()?, node.pool?))));
    let place = |group: Option<&str>, tag: Option<&str>| {
        let named = || {
            clusters
                .iter()
                .find(|(name, id)| Some(name.as_str()) == tag && !by_tag.values().any(|taken| *taken == Some(*id)))
                .map(|(_, id)| *id)
        };
        group.and_then(|group| *by_group.get(group)?).or_else(|| tag.and_then(|tag| *by_tag.get(tag)?)).or_else(named)
    };

    let mut holdings: BTreeMap<_, Holding> = BTreeMap::new();
    let sighting = |resource, uid: String, deleted, content| Sighting {
        resource,
        uid,
        version: now.timestamp().unsigned_abs(),
        at: now,
        listed: true,
        deleted,
        unseen_since: None,
        content,
    };
    for (instance, node) in &matched {
        // One that has ended unseen may have been a Node while nobody was watching.
        let is_stray = instance.end.is_none() && now - instance.launched_at >= JOINING;
        let Some(cluster) = node
            .map(|node| node.cluster)
            .or_else(|| place(instance.group.as_deref(), instance.cluster.as_deref()).filter(|_| is_stray))
        else {
            continue;
        };
        let machine = Machine {
            scope: scope.to_owned(),
            node: node
                .filter(|node| node.instance_id.is_none() || instance.cloud == Cloud::Gcp && node.is_present)
                .map(|node| node.object),
            ran_alone_at: (instance.end.is_none() && node.is_none_or(|node| !node.is_present)).then_some(now),
            ..Machine::default()
        };
        let snapshot = Snapshot { machine: Some(machine), ..instance.snapshot() };
        let holding = holdings.entry(cluster).or_default();
        holding.name = instance.cluster.clone().or(holding.name.take());
        holding.sightings.push(sighting(
            Resource::Instances,
            object_uid(&instance.uid),
            instance.end.is_some(),
            Content::Node(Box::new(snapshot)),
        ));
    }
    let mut group_places = HashMap::new();
    for group in &inventory.groups {
        let Some(cluster) = place(Some(&group.name), group.cluster.as_deref()) else { continue };
        group_places.insert(group.name.as_str(), cluster);
        let class = classify(&labelled(&group.pool));
        let (known, declared) =
            (pool_of_group.get(group.name.as_str()).copied().flatten(), class.provisioner.zip(class.pool));
        let Some(pool) = known.or(declared.as_ref().map(|(provisioner, name)| cluster.pool(*provisioner, name))) else {
            continue;
        };
        // A pool can have a group in each zone.
        let bounds = holdings.entry(cluster).or_default().pools.entry(pool).or_default();
        let sum = |one: Option<i64>, other: Option<i64>| one.into_iter().chain(other).reduce(i64::saturating_add);
        *bounds = PoolBounds {
            declared: declared.filter(|_| known.is_none()),
            min: sum(bounds.min, group.min),
            max: sum(bounds.max, group.max),
        };
    }
    for activity in &inventory.activities {
        if let Some(cluster) = group_places.get(activity.group.as_str()) {
            let event = Content::Event(Box::new(activity.event.clone()));
            holdings.entry(*cluster).or_default().sightings.push(sighting(
                Resource::Events,
                activity.uid.clone(),
                false,
                event,
            ));
        }
    }
    holdings
}
