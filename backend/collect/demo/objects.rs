//! Makes the Kubernetes objects of a simulated machine: its claim, its Node and its pods. They have
//! the labels that the machine's platform would give them.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::collect::demo::catalog::Machine;
use crate::collect::demo::life::{ALLOCATABLE_PERCENT, Life};
use crate::collect::demo::workloads::SPARK_APPLICATION;
use crate::collect::demo::{pod_specs, templates, tenants};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource_list::{PODS, ResourceList, STORAGE};
use crate::domain::kubernetes::snapshot::{Claim, Resources, Snapshot, System};
use crate::domain::plans::nodes::list_of;
use crate::domain::scheduling::type_name::TypeName;

const KARPENTER_POOL: &str = "karpenter.sh/nodepool";
const KARPENTER_CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
const STORAGE_BYTES: i64 = 95 << 30;

/// The machine's NodeClaim as Karpenter creates it, before an instance has been launched.
pub fn new_claim(life: &Life) -> Snapshot {
    let capacity_type = if life.is_spot { "spot" } else { "on-demand" };
    let mut claim = Claim {
        expire_after: Some(life.pool.expire_after()),
        required: to_map([(KARPENTER_CAPACITY_TYPE, capacity_type)]),
        taints: pod_specs::pool_taints(life.pool),
        ..Claim::default()
    };
    if !life.pool.is_static {
        claim.requested_pods = Some(pod_count(life) as usize + tenants::DAEMONS.len());
    }
    Snapshot {
        name: life.claim_name(),
        created_at: life.requested_at,
        labels: to_map([(KARPENTER_POOL, life.pool.name)]),
        claim: Some(claim),
        ..Snapshot::default()
    }
}

/// Adds to a NodeClaim what Karpenter learns when its instance has been launched.
pub fn add_instance(life: &Life, node_claim: &mut Snapshot) {
    node_claim.provider_id = life.provider_id();
    node_claim.labels = labels(life);
    node_claim.capacity_list = resource_list(life.machine, 100);
    node_claim.allocatable_list = resource_list(life.machine, ALLOCATABLE_PERCENT);
    if let Some(claim) = &mut node_claim.claim {
        claim.image_id = Some(templates::image_id(life.requested_at, life.machine.arch));
    }
}

/// The machine's Node as it registers.
pub fn new_node(life: &Life) -> Snapshot {
    let os_image = if life.pool.os == "windows" {
        "Windows Server 2019 Datacenter"
    } else {
        life.cluster.os_image
    };
    Snapshot {
        name: life.node_name(),
        created_at: life.registered_at(),
        provider_id: life.provider_id(),
        labels: labels(life),
        capacity: Some(percent_of_machine(life.machine, 100)),
        allocatable: Some(percent_of_machine(life.machine, ALLOCATABLE_PERCENT)),
        capacity_list: resource_list(life.machine, 100),
        allocatable_list: resource_list(life.machine, ALLOCATABLE_PERCENT),
        storage_bytes: Some(STORAGE_BYTES),
        taints: pod_specs::pool_taints(life.pool),
        system: System {
            os_image: Some(os_image.to_owned()),
            kubelet_version: Some(life.cluster.version.to_owned()),
            ..System::default()
        },
        ..Snapshot::default()
    }
}

/// A part of a machine's CPU and memory, with all of its GPUs.
fn percent_of_machine(machine: &Machine, percent: i64) -> Resources {
    Resources {
        cpu_millis: Some(machine.cpu_millis() * percent / 100),
        memory_bytes: Some(machine.memory_bytes() * percent / 100),
        gpus: if machine.gpus > 0 {
            Some(machine.gpus)
        } else {
            None
        },
        ..Resources::default()
    }
}

/// The same part, with the machine's storage and its limit of pods.
fn resource_list(machine: &Machine, percent: i64) -> ResourceList {
    let mut list = list_of(percent_of_machine(machine, percent));
    list.set(STORAGE, STORAGE_BYTES * percent / 100);
    list.set(PODS, machine.pod_limit());
    list
}

/// The labels with which Karpenter describes an instance type, and by which pools choose one.
fn instance_labels(machine: &Machine) -> BTreeMap<String, String> {
    let Some(name) = TypeName::parse(machine.name) else {
        return BTreeMap::new();
    };
    let cores = machine.vcpus.to_string();
    let memory_mib = (machine.memory_gib << 10).to_string();
    to_map([
        ("karpenter.k8s.aws/instance-category", name.category),
        ("karpenter.k8s.aws/instance-generation", name.generation),
        ("karpenter.k8s.aws/instance-family", name.family),
        ("karpenter.k8s.aws/instance-size", name.size),
        ("karpenter.k8s.aws/instance-cpu", &cores),
        ("karpenter.k8s.aws/instance-memory", &memory_mib),
    ])
}

fn labels(life: &Life) -> BTreeMap<String, String> {
    let mut labels = provisioner_labels(life);
    labels.extend(pod_specs::pool_labels(life.pool));
    if life.pool.provisioner == Provisioner::Karpenter {
        labels.extend(instance_labels(life.machine));
    }
    labels.extend(to_map([
        ("kubernetes.io/os", life.pool.os),
        ("kubernetes.io/arch", life.machine.arch),
        ("node.kubernetes.io/instance-type", life.machine.name),
        ("topology.kubernetes.io/region", life.cluster.region),
        ("topology.kubernetes.io/zone", &life.zone_name()),
    ]));
    labels
}

fn provisioner_labels(life: &Life) -> BTreeMap<String, String> {
    let pool = life.pool.name;
    match life.pool.provisioner {
        Provisioner::Karpenter => {
            let capacity_type = if life.is_spot { "spot" } else { "on-demand" };
            to_map([
                (KARPENTER_POOL, pool),
                (KARPENTER_CAPACITY_TYPE, capacity_type),
            ])
        }
        Provisioner::EksManaged => {
            let capacity_type = if life.is_spot { "SPOT" } else { "ON_DEMAND" };
            to_map([
                ("eks.amazonaws.com/nodegroup", pool),
                ("eks.amazonaws.com/capacityType", capacity_type),
            ])
        }
        Provisioner::Gke => {
            let capacity_type = if life.is_spot { "spot" } else { "standard" };
            to_map([
                ("cloud.google.com/gke-nodepool", pool),
                ("cloud.google.com/gke-provisioning", capacity_type),
                ("cloud.google.com/gke-boot-disk", "pd-balanced"),
            ])
        }
        Provisioner::Luna => to_map([
            ("node.elotl.co/created-by", "luna"),
            ("node.elotl.co/destiny", pool),
        ]),
        Provisioner::Aks => to_map([
            ("kubernetes.azure.com/agentpool", pool),
            ("kubernetes.azure.com/storagetier", "Premium_LRS"),
        ]),
        Provisioner::Typhoon => to_map([
            ("node.kubernetes.io/node", ""),
            ("node.kubernetes.io/lifecycle", "on-demand"),
        ]),
        // That leaves MKE.
        _ => to_map([
            ("com.docker.ucp.collection", "shared"),
            ("com.docker.ucp.collection.root", "true"),
        ]),
    }
}

fn to_map<const N: usize>(labels: [(&str, &str); N]) -> BTreeMap<String, String> {
    labels
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}

/// The pods that the machine is launched for, as they are while they wait. They belong to one
/// workload.
pub fn pending_pods(life: &Life) -> Vec<Pod> {
    let workloads = life.pool.workloads;
    let workload = &workloads[(life.serial >> 8) as usize % workloads.len()];
    let count = pod_count(life);
    let permille = life.launch_permille() / i64::from(count);
    let cpu_millis = life.machine.cpu_millis() * permille / 1_000;
    let memory_bytes = life.machine.memory_bytes() * permille / 1_000;

    let mut pods = Vec::new();
    for index in 0..count {
        let mut pod = Pod {
            namespace: workload.namespace.to_owned(),
            name: format!("{}-{}", workload.name, life.suffix(2 + index, 5)),
            labels: workload.labels(),
            owner_kind: Some(workload.kind.to_owned()),
            owner_name: Some(workload.name.to_owned()),
            requests: Resources {
                cpu_millis: Some(cpu_millis),
                memory_bytes: Some(memory_bytes),
                gpus: Some(if index == 0 { life.machine.gpus } else { 0 }),
                ..Resources::default()
            },
            created_at: pods_created_at(life),
            ..Pod::default()
        };
        if workload.kind == SPARK_APPLICATION {
            make_executor(&mut pod, workload.name);
        }
        pod_specs::give_spec(&mut pod, life.pool);
        pods.push(pod);
    }
    pods
}

/// A Spark executor is owned by its driver's pod, and only its labels name the application.
fn make_executor(pod: &mut Pod, application: &str) {
    pod.owner_kind = Some("Pod".to_owned());
    pod.owner_name = Some(format!("{application}-driver"));
    pod.labels.extend(to_map([
        ("spark-role", "executor"),
        ("sparkoperator.k8s.io/app-name", application),
    ]));
}

/// A machine is launched for one to three pods.
fn pod_count(life: &Life) -> u32 {
    1 + (life.serial >> 16) as u32 % 3
}

fn pods_created_at(life: &Life) -> Time {
    // One in four of Luna's nodes is a spare, which is there before its pods are.
    let is_spare =
        life.pool.provisioner == Provisioner::Luna && (life.serial >> 24).is_multiple_of(4);
    match life.boot {
        Some(boot) if is_spare => life.requested_at + boot,
        _ => life.requested_at - TimeDelta::seconds(3),
    }
}
