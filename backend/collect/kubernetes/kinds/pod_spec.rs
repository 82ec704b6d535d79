//! Reads the spec of a Pod or of a pod template. Its environment and arguments, which can hold
//! secrets, have no field here, so they are skipped as the reply is read.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::collect::kubernetes::kinds::lenient::Text;
use crate::collect::kubernetes::kinds::meta::Meta;
use crate::collect::kubernetes::kinds::placement::{Affinity, RawSpread, RawToleration};
use crate::collect::kubernetes::kinds::pod_requests::{Container, PodRequests, Requests};
use crate::collect::kubernetes::kinds::pod_volumes::PodVolume;
use crate::collect::kubernetes::kinds::quantities::Quantities;
use crate::domain::kubernetes::constraints::{Constraints, HostPort};
use crate::domain::kubernetes::pod_spec::PodSpec;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::Labels;

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub node_name: Text,
    pub volumes: Vec<PodVolume>,
    containers: Option<Vec<Container>>,
    init_containers: Option<Vec<Container>>,
    overhead: Quantities,
    /// The requests of the pod as a whole.
    resources: Requests,
    resource_claims: Option<Vec<IgnoredAny>>,
    node_selector: Labels,
    affinity: Affinity,
    tolerations: Vec<RawToleration>,
    topology_spread_constraints: Vec<RawSpread>,
    host_network: bool,
    priority: i32,
    scheduling_gates: Vec<IgnoredAny>,
}

impl Spec {
    /// What the spec asks for, before the kubelet has granted any of it.
    pub fn requests(&self) -> PodRequests<'_> {
        PodRequests {
            containers: self.containers.as_deref().unwrap_or_default(),
            init_containers: self.init_containers.as_deref().unwrap_or_default(),
            of_pod: &self.resources,
            overhead: &self.overhead,
            granted: Vec::new(),
            is_resize_refused: false,
        }
    }

    /// What is kept of the spec, for a pod with this metadata for which so much is `reserved`.
    pub fn read(self, metadata: &Meta, reserved: ResourceList) -> PodSpec {
        let host_ports = self.host_ports();
        let deletion_cost = metadata.annotation(DELETION_COST).unwrap_or_default();
        let tolerations = self.tolerations.into_iter();
        let spreads = self.topology_spread_constraints.into_iter();
        let mut constraints = Constraints {
            requests: reserved,
            node_selector: self.node_selector,
            tolerations: tolerations.map(RawToleration::read).collect(),
            spreads: spreads.map(RawSpread::read).collect(),
            host_ports,
            priority: self.priority,
            deletion_cost: deletion_cost.parse().unwrap_or(0),
            claims_devices: !self.resource_claims.unwrap_or_default().is_empty(),
            is_gated: !self.scheduling_gates.is_empty(),
            ..self.affinity.into_constraints()
        };
        // A DaemonSet binds each of its pods to one node by that node's name.
        if metadata.owners().any(|owner| owner.kind == "DaemonSet") {
            constraints.selects_by_fields = false;
        }

        let containers = self.containers.iter().flatten();
        let init_containers = self.init_containers.iter().flatten();
        let volume_kinds = self.volumes.iter().map(|volume| volume.kind().to_owned());
        PodSpec {
            constraints,
            containers: containers.map(Container::size).collect(),
            init_containers: init_containers.map(Container::size).collect(),
            volume_kinds: volume_kinds.collect(),
        }
    }

    /// The ports of the node that the pod holds for as long as it runs.
    fn host_ports(&self) -> Vec<HostPort> {
        let init_containers = self.init_containers.iter().flatten();
        let sidecars = init_containers.filter(|container| container.is_sidecar());

        let mut host_ports = Vec::new();
        for container in self.containers.iter().flatten().chain(sidecars) {
            for port in &container.ports {
                host_ports.extend(port.on_host(self.host_network));
            }
        }
        host_ports
    }
}
