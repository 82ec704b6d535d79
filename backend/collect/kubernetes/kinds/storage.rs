//! Reads a PersistentVolumeClaim, a PersistentVolume or a StorageClass.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::object::WatchedObject;
use crate::collect::kubernetes::kinds::quantities::Quantities;
use crate::collect::kubernetes::kinds::selectors::NodeSelector;
use crate::domain::base::text::clean;
use crate::domain::kubernetes::cluster_objects::{self, ClusterObject};
use crate::domain::kubernetes::selector::{Expression, Operator, Selector};
use crate::domain::observations::observation::Content;

/// Older claims name their class in this annotation, which then wins over the field.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VolumeClaim {
    metadata: Meta,
    spec: ClaimSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    volume_name: Word,
    storage_class_name: Option<String>,
}

impl WatchedObject for VolumeClaim {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let Self { metadata, spec } = self;
        let annotated_class = metadata.annotation(CLASS_ANNOTATION);
        let annotated_class = annotated_class.map(|class| clean(class, 253));
        let claim = cluster_objects::VolumeClaim {
            namespace: metadata.namespace,
            name: metadata.name,
            volume: spec.volume_name.unless_empty(),
            storage_class: annotated_class.or(spec.storage_class_name),
        };
        Some(ClusterObject::VolumeClaim(claim).into())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Volume {
    metadata: Meta,
    spec: VolumeSpec,
    status: VolumeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    capacity: Quantities,
    storage_class_name: Word,
    claim_ref: Option<ClaimRef>,
    node_affinity: VolumeAffinity,
    local: Option<IgnoredAny>,
    host_path: Option<IgnoredAny>,
    csi: Option<Csi>,
    aws_elastic_block_store: Option<CloudDisk>,
    gce_persistent_disk: Option<CloudDisk>,
    azure_disk: Option<CloudDisk>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimRef {
    namespace: Word,
    name: Word,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeAffinity {
    required: NodeSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Csi {
    driver: Word,
    volume_handle: Word,
}

/// A cloud's disk that is mounted by one of the plugins that came before CSI.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CloudDisk {
    #[serde(rename = "volumeID", alias = "pdName", alias = "diskURI")]
    id: Word,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeStatus {
    phase: Word,
}

impl VolumeSpec {
    /// The volume's driver and handle. Both are empty if it has no driver.
    fn take_csi(&mut self) -> Csi {
        let cloud_disks = [
            ("ebs.csi.aws.com", self.aws_elastic_block_store.take()),
            ("pd.csi.storage.gke.io", self.gce_persistent_disk.take()),
            ("disk.csi.azure.com", self.azure_disk.take()),
        ];
        for (driver, disk) in cloud_disks {
            if let Some(disk) = disk {
                return Csi {
                    driver: Word(driver.to_owned()),
                    volume_handle: disk.id,
                };
            }
        }
        self.csi.take().unwrap_or_default()
    }
}

impl WatchedObject for Volume {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let mut spec = self.spec;
        let csi = spec.take_csi();
        let volume = cluster_objects::Volume {
            name: self.metadata.name,
            required_nodes: spec.node_affinity.required.read(),
            is_local: spec.local.is_some() || spec.host_path.is_some(),
            size_bytes: spec.capacity.amount("storage"),
            storage_class: spec.storage_class_name.unless_empty(),
            driver: csi.driver.unless_empty(),
            handle: csi.volume_handle.unless_empty(),
            phase: self.status.phase.unless_empty(),
            claim: spec
                .claim_ref
                .map(|claim| format!("{}/{}", claim.namespace.0, claim.name.0)),
        };
        Some(ClusterObject::Volume(volume).into())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    metadata: Meta,
    provisioner: Word,
    parameters: Parameters,
    allowed_topologies: Vec<Topology>,
}

/// The other parameters can hold credentials.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    #[serde(rename = "type")]
    disk_type: Word,
    /// Azure's driver takes this name in any case.
    #[serde(rename = "skuName")]
    sku: Word,
    #[serde(rename = "skuname")]
    sku_in_lower_case: Word,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topology {
    match_label_expressions: Vec<AllowedValues>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AllowedValues {
    key: Word,
    values: Option<Vec<Word>>,
}

impl Topology {
    fn read(self) -> Selector {
        let mut expressions = Vec::new();
        for allowed in self.match_label_expressions {
            expressions.push(Expression {
                key: allowed.key.0,
                operator: Operator::In,
                values: Word::all(allowed.values.unwrap_or_default()),
            });
        }
        Selector(expressions)
    }
}

impl WatchedObject for StorageClass {
    fn metadata(&self) -> &Meta {
        &self.metadata
    }

    fn into_content(self) -> Option<Content> {
        let is_default = DEFAULT_CLASS_ANNOTATIONS
            .iter()
            .any(|key| self.metadata.annotation(key) == Some("true"));
        let parameters = self.parameters;
        let disk_types = [
            parameters.disk_type,
            parameters.sku,
            parameters.sku_in_lower_case,
        ];
        let topologies = self.allowed_topologies.into_iter();
        let class = cluster_objects::StorageClass {
            name: self.metadata.name,
            is_default,
            provisioner: self.provisioner.unless_empty(),
            disk_type: disk_types.into_iter().find_map(Word::unless_empty),
            required_nodes: topologies.map(Topology::read).collect(),
        };
        Some(ClusterObject::StorageClass(class).into())
    }
}
