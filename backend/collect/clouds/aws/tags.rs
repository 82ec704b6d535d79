//! Reads the tags of instances and Auto Scaling groups, which name their cluster and their pool.

use crate::collect::clouds::aws::eks;
use crate::collect::clouds::aws::xml::Element;
use crate::domain::accounts::instance::PoolLabel;

/// The tag with which EKS Auto Mode names an instance's pool.
pub const AUTO_MODE_POOL: &str = "eks:kubernetes-node-pool-name";

/// Each tag that names a pool, and the label that has the same name on the pool's Nodes.
const POOL_TAGS: [(&str, &str); 6] = [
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

/// The tags whose value is the name of a cluster.
const CLUSTER_TAGS: [&str; 3] = [
    "eks:cluster-name",
    "eks:eks-cluster-name",
    "aws:eks:cluster-name",
];
/// Other tags have the cluster's name in their key, after this prefix.
const CLUSTER_KEY_PREFIX: &str = "kubernetes.io/cluster/";

/// The tags of one instance or group.
pub struct Tags<'a> {
    tags: Vec<Tag<'a>>,
}

struct Tag<'a> {
    key: &'a str,
    value: &'a str,
}

impl<'a> Tags<'a> {
    pub fn of_instance(instance: Element<'a>) -> Self {
        Self::read(instance.all("tagSet/item"), "key", "value")
    }

    pub fn of_group(group: Element<'a>) -> Self {
        Self::read(group.all("Tags/member"), "Key", "Value")
    }

    fn read(elements: Vec<Element<'a>>, key_path: &str, value_path: &str) -> Self {
        let mut tags = Vec::new();
        for element in elements {
            if let Some(key) = element.text(key_path) {
                let value = element.text(value_path).unwrap_or_default();
                tags.push(Tag { key, value });
            }
        }
        Self { tags }
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        let tag = self.tags.iter().find(|tag| tag.key == key)?;
        Some(tag.value)
    }

    pub fn cluster(&self) -> Option<String> {
        if let Some(name) = CLUSTER_TAGS.iter().find_map(|key| self.get(key)) {
            return Some(name.to_owned());
        }
        let name = self
            .tags
            .iter()
            .find_map(|tag| tag.key.strip_prefix(CLUSTER_KEY_PREFIX))?;
        Some(name.to_owned())
    }

    pub fn pool(&self) -> Option<PoolLabel> {
        for (tag, label) in POOL_TAGS {
            if let Some(name) = self.get(tag) {
                return Some(PoolLabel::new(label, name));
            }
        }
        None
    }
}
