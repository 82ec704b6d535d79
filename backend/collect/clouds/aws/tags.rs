//! What the tags of instances and groups say.

use crate::collect::clouds::aws::eks;
use crate::collect::clouds::aws::xml::Xml;
use crate::domain::accounts::instance::PoolLabel;

pub const AUTO_MODE_POOL: &str = "eks:kubernetes-node-pool-name";

/// The tags that name a pool, each with the label that its Nodes have.
const POOLS: [(&str, &str); 6] = [
    (AUTO_MODE_POOL, PoolLabel::KARPENTER),
    ("karpenter.sh/nodepool", PoolLabel::KARPENTER),
    (
        "karpenter.sh/provisioner-name",
        "karpenter.sh/provisioner-name",
    ),
    ("eks:nodegroup-name", eks::GROUP_LABEL),
    (
        "alpha.eksctl.io/nodegroup-name",
        "alpha.eksctl.io/nodegroup-name",
    ),
    ("kops.k8s.io/instancegroup", "kops.k8s.io/instancegroup"),
];
const CLUSTERS: [&str; 3] = [
    "eks:cluster-name",
    "eks:eks-cluster-name",
    "aws:eks:cluster-name",
];

pub fn value<'a>(item: &'a Xml, key: &str) -> Option<&'a str> {
    item.tags()
        .into_iter()
        .find(|(own, _)| *own == key)
        .map(|(_, value)| value)
}

pub fn cluster(item: &Xml) -> Option<String> {
    let in_a_value = CLUSTERS.iter().find_map(|key| value(item, key));
    let in_a_key = || {
        item.tags()
            .into_iter()
            .find_map(|(key, _)| key.strip_prefix("kubernetes.io/cluster/"))
    };
    in_a_value.or_else(in_a_key).map(str::to_owned)
}

pub fn pool(item: &Xml) -> Option<PoolLabel> {
    POOLS
        .iter()
        .find_map(|(tag, label)| Some(PoolLabel::new(label, value(item, tag)?)))
}
