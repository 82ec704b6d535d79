//! Makes sure that a machine which several clusters share is billed only once.
//!
//! A tenure is the time in which one cluster has the machine. The cluster that had it first pays
//! for it, as [`super::tenure`] decides. This file takes that time out of the others' records.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::records::record::NodeRecord;
use crate::domain::records::tenure::{Payer, Tenure};

impl Tenure {
    /// Returns `None` unless the record names a cloud's instance. Any other provider id is unique
    /// only in its cluster.
    pub fn of(record: &NodeRecord, cluster: ClusterId) -> Option<Self> {
        let billing = record.billing.as_ref()?;
        let instance = record.class.instance_id.as_deref()?;
        let machine = match record.class.cloud? {
            // The names of Google's instances repeat from project to project.
            Cloud::Gcp => record.snapshot.provider_id.clone()?,
            cloud => format!("{cloud}/{instance}"),
        };

        Some(Self {
            machine: machine.to_lowercase(),
            node: record.id,
            cluster,
            from: billing.from,
            to: billing.until(),
        })
    }
}

impl NodeRecord {
    /// Leaves out of this record's billing the time that another node pays for.
    pub fn defer_to(&mut self, payer: Payer) {
        self.payer = Some(payer);
        let Some(billing) = &mut self.billing else {
            return;
        };

        // The other node has paid the cloud's minimum billing period, so this one must not.
        billing.is_continued = true;
        if let Some(handed_over_at) = payer.until
            && billing.until().is_none_or(|end| handed_over_at < end)
        {
            // Earlier stops can stay, since they fall outside the time that is billed.
            billing.from = handed_over_at;
        } else {
            // The other node pays for this one's whole life.
            billing.to = Some(billing.from);
            billing.stops.clear();
        }
    }
}
