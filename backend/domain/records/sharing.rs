//! One machine that is a node of several clusters, as when a virtual cluster shows its host's Nodes.
//!
//! The cluster that had it first pays for as long as it has it, and then the next. So the answer depends only on the
//! nodes' lives, and a node is always paid for elsewhere from its start up to some instant.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::records::record::NodeRecord;
use crate::domain::records::tenure::{Payer, Tenure};

impl Tenure {
    /// `None` unless the record names a cloud's instance. Any other provider id is unique only in its cluster.
    pub fn of(record: &NodeRecord, cluster: ClusterId) -> Option<Self> {
        let billing = record.billing.as_ref()?;
        let instance = record.class.instance_id.as_deref()?;
        let machine = match record.class.cloud? {
            // Its instances' names repeat from project to project.
            Cloud::Gcp => record.snapshot.provider_id.clone()?,
            cloud => format!("{cloud}/{instance}"),
        };
        let to = billing.until();
        Some(Self {
            machine: machine.to_lowercase(),
            node: record.id,
            cluster,
            from: billing.from,
            to,
        })
    }

    /// `others` are the tenures of the same machine.
    pub fn payer(&self, others: &[Self]) -> Option<Payer> {
        let came_first = |other: &&Self| (other.from, other.cluster) < (self.from, self.cluster);
        let overlaps = |other: &&Self| other.to.is_none_or(|to| to > self.from);
        let earlier = others
            .iter()
            .filter(|other| other.cluster != self.cluster)
            .filter(came_first)
            .filter(overlaps);
        let longest = earlier.min_by_key(|other| {
            let end = other.to.unwrap_or(Time::MAX_UTC);
            (
                std::cmp::Reverse(end),
                other.from,
                other.cluster,
                other.node,
            )
        })?;
        Some(Payer {
            node: longest.node,
            until: longest.to,
        })
    }
}

impl NodeRecord {
    /// Leaves out of its billing the time that another node pays for.
    pub fn defer_to(&mut self, payer: Payer) {
        self.payer = Some(payer);
        let Some(billing) = &mut self.billing else {
            return;
        };
        billing.is_continued = true;
        let own_end = billing.until();
        match payer.until {
            Some(until) if own_end.is_none_or(|end| until < end) => billing.from = until,
            _ => {
                billing.to = Some(billing.from);
                billing.stops.clear();
            }
        }
    }
}
