//! Finds the rows of a price file that are well formed, but could never price a node or cluster.
//!
//! Such rows are imported all the same. The reply names them, so that nobody waits for a price
//! that will never be used.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::cloud::Cloud;
use crate::domain::prices::fee;
use crate::domain::prices::instance_type::type_key;
use crate::domain::prices::price::{OTHER_CLOUD, Price, PriceComponent};

/// How many rows are named. The others are only counted.
const MAX_NAMED_ROWS: usize = 20;

/// The rows of a file that nothing can use. They are stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnusableRows {
    pub count: i64,
    /// The first 20 of the rows.
    pub rows: Vec<UnusableRow>,
}

/// A row that nothing can use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnusableRow {
    pub line: u64,
    pub reason: String,
}

impl UnusableRows {
    /// Takes note of the price on this line, if nothing can use it.
    pub(super) fn check(&mut self, price: &Price, line: u64) {
        let Some(reason) = why_unusable(price) else {
            return;
        };
        self.count += 1;
        if self.rows.len() < MAX_NAMED_ROWS {
            self.rows.push(UnusableRow { line, reason });
        }
    }
}

fn why_unusable(price: &Price) -> Option<String> {
    use Cloud::{Aws, Azure, Gcp, Oci};
    use PriceComponent::{Core, Disk, Fee, Gpu, Instance, Iops, Memory, Throughput};

    let cloud = price.cloud.parse::<Cloud>().ok();
    let item = type_key(&price.item);
    if is_zone(cloud, &price.region) {
        return Some(format!(
            "{} is a zone. Give its region here, and the zone in the column zone.",
            price.region
        ));
    }

    let reason = match (price.component, cloud) {
        (Instance, _) => return None,

        (Core | Memory | Gpu, Some(Gcp)) => return None,
        (Core | Memory, Some(Aws)) if item == "fargate" => return None,
        (Core | Memory | Gpu, _) => {
            "Only Google Cloud and Fargate price a machine by its parts. \
             Give rates by core, GiB and GPU under Price rules."
        }

        (Disk, Some(Aws | Gcp | Azure | Oci)) => return None,
        (Disk, _) => "Nodes in this cloud have no disk that is billed apart.",

        (Iops | Throughput, Some(Aws | Gcp)) => return None,
        (Iops | Throughput, _) => {
            "Only disks on AWS and Google Cloud are billed by IOPS and throughput."
        }

        (Fee, _) => return why_fee_is_unusable(price, cloud, &item),
    };
    Some(reason.to_owned())
}

/// A zone of AWS or Google Cloud is a region, which ends in a digit, and then a letter.
fn is_zone(cloud: Option<Cloud>, place: &str) -> bool {
    if !matches!(cloud, Some(Cloud::Aws | Cloud::Gcp)) {
        return false;
    }
    let Some(before_letter) = place.strip_suffix(|last: char| last.is_ascii_lowercase()) else {
        return false;
    };
    let region = before_letter.trim_end_matches('-');
    region.ends_with(|last: char| last.is_ascii_digit())
}

fn why_fee_is_unusable(price: &Price, cloud: Option<Cloud>, item: &str) -> Option<String> {
    // These two fees are charged for each node, and all others for each cluster.
    let is_auto_mode_fee = cloud == Some(Cloud::Aws) && item.starts_with("eks-auto:");
    let is_hybrid_node_fee = price.cloud == OTHER_CLOUD && item == "eks-hybrid";
    if is_auto_mode_fee || is_hybrid_node_fee {
        return None;
    }

    let cluster_fees: Vec<&str> = fee::OF_CLUSTERS
        .iter()
        .filter(|fee| Some(fee.cloud) == cloud)
        .map(|fee| fee.name)
        .collect();
    if !cluster_fees.contains(&item) {
        let mut reason = format!("This cloud has no fee named {item}.");
        if !cluster_fees.is_empty() {
            reason += &format!(" Its fees are {}.", cluster_fees.join(", "));
        }
        return Some(reason + " Give any other fee under Price rules.");
    }

    if price.zone.is_some() {
        return Some("A cluster's fee is for a region. Leave the zone empty.".to_owned());
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_told_from_a_region() {
        assert!(is_zone(Some(Cloud::Aws), "us-east-1a"));
        assert!(is_zone(Some(Cloud::Gcp), "europe-west4-b"));
        assert!(!is_zone(Some(Cloud::Aws), "us-east-1"));
        assert!(!is_zone(Some(Cloud::Azure), "eastus2euap"));
    }
}
