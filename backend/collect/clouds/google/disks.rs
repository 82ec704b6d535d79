//! Reads the disks of a project's instances.
//!
//! An instance names its disks, but not their types. Those are in the project's list of persistent
//! disks.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

use crate::collect::clouds::google::compute::{Compute, Listed, resource_name, resource_path};
use crate::domain::base::text::clean;
use crate::domain::kubernetes::disk::Disk;

/// A disk as its instance names it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachedDisk {
    r#type: String,
    boot: bool,
    auto_delete: bool,
    device_name: String,
    /// The URL of the persistent disk.
    source: String,
    disk_size_gb: Option<String>,
    licenses: Vec<String>,
}

impl AttachedDisk {
    /// Whether the disk is a part of its machine. A persistent volume is not, since it outlasts it.
    pub fn belongs_to_machine(&self) -> bool {
        self.boot || self.auto_delete || self.is_local_ssd()
    }

    pub fn has_windows_license(&self) -> bool {
        self.licenses.iter().any(|url| url.contains("windows"))
    }

    /// Returns `None` if the disk is missing from the [`persistent_disks`].
    pub fn describe(&self, persistent_disks: &HashMap<String, Disk>) -> Option<Disk> {
        let device = clean(&self.device_name, 100);
        if self.is_local_ssd() {
            return Some(Disk {
                device,
                volume_type: "local-ssd".to_owned(),
                gib: parse_number(&self.disk_size_gb),
                ..Disk::default()
            });
        }
        let persistent = persistent_disks.get(resource_path(&self.source)?)?;
        Some(Disk {
            device,
            ..persistent.clone()
        })
    }

    fn is_local_ssd(&self) -> bool {
        self.r#type == "SCRATCH"
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PersistentDisk {
    self_link: String,
    r#type: String,
    size_gb: Option<String>,
    provisioned_iops: Option<String>,
    provisioned_throughput: Option<String>,
}

impl Listed for PersistentDisk {
    const FIELDS: &str = "selfLink,type,sizeGb,provisionedIops,provisionedThroughput";
}

/// Lists the project's persistent disks, by their paths. They have no device names yet.
pub async fn persistent_disks(compute: &Compute<'_>) -> Result<HashMap<String, Disk>> {
    let mut disks = HashMap::new();
    let take_item = |listed: PersistentDisk| {
        if let Some(path) = resource_path(&listed.self_link) {
            disks.insert(path.to_owned(), read_disk(&listed, path));
        }
    };
    compute.for_each_in_project("disks", take_item).await?;
    Ok(disks)
}

fn read_disk(listed: &PersistentDisk, path: &str) -> Disk {
    // A disk that is replicated across a region has a price of its own.
    let prefix = if path.starts_with("regions/") {
        "regional-"
    } else {
        ""
    };
    let volume_type = format!("{prefix}{}", resource_name(&listed.r#type));
    Disk {
        device: String::new(),
        volume_type: clean(&volume_type, 100),
        gib: parse_number(&listed.size_gb),
        iops: parse_number(&listed.provisioned_iops).unwrap_or(0),
        throughput: parse_number(&listed.provisioned_throughput).unwrap_or(0),
    }
}

/// Google sends every 64-bit number as a string.
fn parse_number(text: &Option<String>) -> Option<i64> {
    text.as_ref()?.parse().ok()
}
