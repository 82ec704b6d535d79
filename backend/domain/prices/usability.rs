//! Rows of a price file that are well formed, and that no node or cluster could ever be priced by.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::cloud::Cloud;
use crate::domain::prices::fee;
use crate::domain::prices::instance_type::type_key;
use crate::domain::prices::price::{OTHER_CLOUD, Price, PriceComponent};

/// How many rows are named. The others are only counted.
const MOST_NAMED: usize = 20;

/// The rows of a file that nothing can use. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnusableRows {
    pub count: i64,
    /// The first 20.
    pub rows: Vec<UnusableRow>,
}

/// A row that nothing can use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnusableRow {
    pub line: u64,
    pub reason: String,
}

impl UnusableRows {
    pub(super) fn check(&mut self, price: &Price, line: u64) {
        let Some(reason) = why_unusable(price) else {
            return;
        };
        self.count += 1;
        if self.rows.len() < MOST_NAMED {
            self.rows.push(UnusableRow { line, reason });
        }
    }
}

fn why_unusable(price: &Price) -> Option<String> {
    use PriceComponent::{Core, Disk, Fee, Gpu, Instance, Iops, Memory, Throughput};
    let cloud = price.cloud.parse::<Cloud>().ok();
    let item = type_key(&price.item);
    if is_zone(cloud, &price.region) {
        return Some(format!(
            "{} is a zone. Give its region here, and the zone in the column zone.",
            price.region
        ));
    }
    let by_rule = "Give rates by core, GiB and GPU under Price rules.";
    match price.component {
        Instance => None,
        Core | Memory | Gpu if cloud == Some(Cloud::Gcp) => None,
        Core | Memory if cloud == Some(Cloud::Aws) && item == "fargate" => None,
        Core | Memory | Gpu => Some(format!(
            "Only Google Cloud and Fargate price a machine by its parts. {by_rule}"
        )),
        Disk if matches!(
            cloud,
            Some(Cloud::Aws | Cloud::Gcp | Cloud::Azure | Cloud::Oci)
        ) =>
        {
            None
        }
        Disk => Some("Nodes in this cloud have no disk that is billed apart.".to_owned()),
        Iops | Throughput if matches!(cloud, Some(Cloud::Aws | Cloud::Gcp)) => None,
        Iops | Throughput => {
            Some("Only disks on AWS and Google Cloud are billed by IOPS and throughput.".to_owned())
        }
        Fee if cloud == Some(Cloud::Aws) && item.starts_with("eks-auto:") => None,
        Fee if price.cloud == OTHER_CLOUD && item == "eks-hybrid" => None,
        Fee => why_no_cluster_fee(cloud, &item, price.zone.is_some()),
    }
}

/// A zone of AWS or Google Cloud is a region, which ends in a digit, and a letter.
fn is_zone(cloud: Option<Cloud>, place: &str) -> bool {
    let Some(region) = place.strip_suffix(|last: char| last.is_ascii_lowercase()) else {
        return false;
    };
    let is_after_region = region
        .trim_end_matches('-')
        .ends_with(|last: char| last.is_ascii_digit());
    is_after_region && matches!(cloud, Some(Cloud::Aws | Cloud::Gcp))
}

fn why_no_cluster_fee(cloud: Option<Cloud>, item: &str, is_zonal: bool) -> Option<String> {
    let of_cloud = fee::OF_CLUSTERS
        .iter()
        .filter(|fee| Some(fee.cloud) == cloud);
    let names: Vec<_> = of_cloud.map(|fee| fee.name).collect();
    if names.contains(&item) {
        return is_zonal
            .then(|| "A cluster's fee is for a region. Leave the zone empty.".to_owned());
    }
    let known = if names.is_empty() {
        String::new()
    } else {
        format!(" Its fees are {}.", names.join(", "))
    };
    Some(format!(
        "This cloud has no fee named {item}.{known} Give any other fee under Price rules."
    ))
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
