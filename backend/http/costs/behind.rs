//! Links from a cost to the rows behind it. The lists take the filters of costs, so they have the same nodes.

use crate::domain::base::time::Range;
use crate::domain::costs::query::LABEL_PREFIX;
use crate::http::shared::link::Link;
use crate::http::shared::show;

const OF_NODES: &[&str] = &[
    "cluster",
    "pool",
    "template",
    "cloud",
    "region",
    "instance_type",
    "capacity_type",
    "provisioner",
];

pub fn during(link: &Link, range: Range) -> Link {
    link.with("from", show::stamp(&range.from))
        .with("to", show::stamp(&range.to))
}

/// The nodes that the filters of a cost page stand for.
pub fn nodes(costs: &Link, range: Range) -> Link {
    let mut link = costs.carry(OF_NODES, "/nodes");
    for (name, value) in costs.others("") {
        if let Some(key) = name.strip_prefix(LABEL_PREFIX) {
            link = link.and("label", format!("{key}={value}"));
        } else if name == "pool_name" && costs.get("pool").is_empty() {
            link = link.and("pool", value);
        }
    }
    during(&link, range)
}

/// Likewise, the pods.
pub fn pods(costs: &Link, range: Range) -> Link {
    let mut link = nodes(costs, range).on("/pods");
    for name in ["namespace", "workload"] {
        for value in costs.all(name) {
            link = link.and(name, value);
        }
    }
    link
}
