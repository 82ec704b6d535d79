//! The parts of Azure's resources that an inventory needs, with the names that Azure gives them.
//! The rest of each reply is skipped as it is read.

use serde::Deserialize;

/// The size of a machine or a scale set, or the pricing tier of a cluster.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sku {
    pub name: Option<String>,
    pub tier: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tags {
    #[serde(rename = "aks-managed-poolName")]
    pub aks_pool: Option<String>,
    #[serde(rename = "karpenter.sh_nodepool")]
    pub karpenter_pool: Option<String>,
    /// The bounds that a self-managed cluster autoscaler reads.
    pub min: Option<String>,
    pub max: Option<String>,
}

/// What every resource has, around its own properties.
#[derive(Deserialize)]
pub struct Resource<Properties> {
    pub id: String,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub location: String,
    pub zones: Option<Vec<String>>,
    pub sku: Option<Sku>,
    pub tags: Option<Tags>,
    #[serde(default, bound = "Properties: Default + Deserialize<'de>")]
    pub properties: Properties,
}

impl<Properties> Resource<Properties> {
    /// The id in lower case, for comparing. Azure varies its case from call to call.
    pub fn key(&self) -> String {
        self.id.to_lowercase()
    }

    /// The `g` of an id such as `/subscriptions/s/resourceGroups/g/...`, in lower case.
    pub fn resource_group(&self) -> String {
        self.id.split('/').nth(4).unwrap_or_default().to_lowercase()
    }

    pub fn sku_name(&self) -> Option<&str> {
        self.sku.as_ref()?.name.as_deref()
    }

    pub fn sku_tier(&self) -> Option<&str> {
        self.sku.as_ref()?.tier.as_deref()
    }
}

pub type Cluster = Resource<ClusterProperties>;
pub type ScaleSet = Resource<ScaleSetProperties>;
pub type Machine = Resource<MachineProperties>;

impl ScaleSet {
    pub fn is_uniform(&self) -> bool {
        self.properties.orchestration_mode.as_deref() != Some("Flexible")
    }
}

impl Machine {
    /// The key of the flexible scale set that the machine is in, if any.
    pub fn flexible_set_key(&self) -> Option<String> {
        let set = self.properties.virtual_machine_scale_set.as_ref()?;
        Some(set.id.to_lowercase())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterProperties {
    pub node_resource_group: String,
    pub agent_pool_profiles: Vec<AgentPool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentPool {
    pub name: String,
    pub count: Option<i64>,
    pub min_count: Option<i64>,
    pub max_count: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleSetProperties {
    pub orchestration_mode: Option<String>,
    /// The model from which the set makes each of its machines.
    pub virtual_machine_profile: MachineProperties,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineProperties {
    pub vm_id: Option<String>,
    pub time_created: Option<String>,
    pub priority: Option<String>,
    pub hardware_profile: HardwareProfile,
    pub os_profile: OsProfile,
    pub storage_profile: StorageProfile,
    /// Only a member of a flexible scale set names its set.
    pub virtual_machine_scale_set: Option<Reference>,
    /// The machine's state. It is empty unless the request asked for it.
    pub instance_view: InstanceView,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HardwareProfile {
    pub vm_size: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OsProfile {
    pub computer_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageProfile {
    pub os_disk: AttachedDisk,
    pub data_disks: Vec<AttachedDisk>,
}

impl StorageProfile {
    pub fn data_disk(&self, lun: i64) -> Option<&AttachedDisk> {
        self.data_disks.iter().find(|disk| disk.lun == Some(lun))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachedDisk {
    pub os_type: Option<String>,
    /// The logical unit number, which tells a machine's data disks apart.
    pub lun: Option<i64>,
    pub create_option: Option<String>,
    pub delete_option: Option<String>,
    /// Only an ephemeral OS disk has these settings.
    pub diff_disk_settings: Option<serde::de::IgnoredAny>,
    pub managed_disk: ManagedDisk,
    #[serde(rename = "diskSizeGB")]
    pub gib: Option<i64>,
    #[serde(rename = "diskIOPSReadWrite")]
    pub iops: Option<i64>,
    #[serde(rename = "diskMBpsReadWrite")]
    pub throughput: Option<i64>,
}

impl AttachedDisk {
    /// The disk's type, such as `Premium_LRS`.
    pub fn volume_type(&self) -> Option<&str> {
        self.managed_disk.storage_account_type.as_deref()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedDisk {
    pub storage_account_type: Option<String>,
}

#[derive(Deserialize)]
pub struct Reference {
    pub id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InstanceView {
    pub statuses: Vec<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    /// A code such as `PowerState/running` or `ProvisioningState/failed/AllocationFailed`.
    pub code: String,
    pub message: Option<String>,
    pub time: Option<String>,
}

/// A size in which Azure offers a type of resource, such as machines or disks.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceSku {
    pub resource_type: String,
    pub name: String,
    pub capabilities: Option<Vec<Capability>>,
}

impl ResourceSku {
    /// The value of a capability, such as `vCPUs`.
    pub fn capability(&self, name: &str) -> Option<&str> {
        let capabilities = self.capabilities.as_ref()?;
        let capability = capabilities
            .iter()
            .find(|capability| capability.name == name)?;
        Some(&capability.value)
    }
}

#[derive(Deserialize)]
pub struct Capability {
    pub name: String,
    pub value: String,
}
