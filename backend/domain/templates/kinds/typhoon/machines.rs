//! Works out the groups of machines that Typhoon's modules make.
//!
//! The modules' defaults must have been filled in. What an expression decides stays unknown.

use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::manifests::hcl;
use crate::domain::templates::kinds::typhoon::module::Module;
use crate::domain::templates::kinds::typhoon::values::{self, is_expression};
use crate::domain::templates::machines::MachineGroup;

/// Each module makes workers, and one that makes a cluster also makes controllers.
pub fn of_file(file: &Value) -> Vec<MachineGroup> {
    let mut groups = Vec::new();
    for module in Module::all(file) {
        groups.push(workers(&module, file));
        if !module.is_pool {
            groups.push(controllers(&module, file));
        }
    }
    groups
}

fn workers(module: &Module, file: &Value) -> MachineGroup {
    let listed = listed_machines(module, "workers");
    MachineGroup {
        module: module.label.to_owned(),
        is_controller: false,
        pool: name_prefix(module).map(|prefix| format!("{prefix}-worker")),
        count: machine_count(module, listed, worker_setting(module, "count")),
        cloud: cloud(module),
        region: region(module, file),
        instance_type: text(worker_setting(module, "type")),
        capacity_type: worker_capacity_type(module),
        gpus: gpus(module),
        disks: disks(module, worker_setting),
        labels: worker_labels(module),
        hosts: listed.and_then(host_names),
    }
}

fn controllers(module: &Module, file: &Value) -> MachineGroup {
    let listed = listed_machines(module, "controllers");
    MachineGroup {
        module: module.label.to_owned(),
        is_controller: true,
        pool: name_prefix(module).map(|prefix| format!("{prefix}-controller")),
        count: machine_count(module, listed, literal(module, "controller_count")),
        cloud: cloud(module),
        region: region(module, file),
        instance_type: text(literal(module, "controller_type")),
        capacity_type: Some(CapacityType::OnDemand),
        gpus: None,
        disks: disks(module, controller_setting),
        labels: Vec::new(),
        hosts: listed.and_then(host_names),
    }
}

/// An argument's value, unless it is an expression.
fn literal<'a>(module: &Module<'a>, name: &str) -> Option<&'a Value> {
    module.body.get(name).filter(|value| !is_expression(value))
}

/// The value of a [worker setting](Module::for_workers), unless it is an expression.
fn worker_setting<'a>(module: &Module<'a>, setting: &str) -> Option<&'a Value> {
    let (name, _) = module
        .arguments()
        .find(|(name, _)| module.for_workers(name) == Some(setting))?;
    literal(module, name)
}

/// Early releases have no separate variables for the controllers' disks.
fn controller_setting<'a>(module: &Module<'a>, setting: &str) -> Option<&'a Value> {
    literal(module, &format!("controller_{setting}")).or(literal(module, setting))
}

fn text(value: Option<&Value>) -> Option<String> {
    Some(value?.as_str()?.to_owned())
}

fn whole_number(value: Option<&Value>) -> Option<i64> {
    Some(values::number(value?)? as i64)
}

/// Bare metal is in no cloud.
fn cloud(module: &Module) -> Option<Cloud> {
    match module.platform {
        "aws" => Some(Cloud::Aws),
        "azure" => Some(Cloud::Azure),
        "google-cloud" => Some(Cloud::Gcp),
        "digital-ocean" => Some(Cloud::DigitalOcean),
        _ => None,
    }
}

/// How the names of the module's pools begin.
fn name_prefix(module: &Module) -> Option<String> {
    match cloud(module) {
        Some(_) => text(worker_setting(module, "name")),
        None => text(literal(module, "cluster_name")),
    }
}

fn region(module: &Module, file: &Value) -> Option<String> {
    let mut region = region_argument(module.body)?;

    // A pool often takes its region from its cluster, as in `module.lab.location`.
    if let Some(code) = hcl::expression(region)
        && let Some(reference) = code.strip_prefix("module.")
        && let Some(label) = reference.split('.').next()
        && let Some(region_of_cluster) = region_argument(&file[label])
    {
        region = region_of_cluster;
    }

    let name = region.as_str()?;
    if name.starts_with("${") {
        return None;
    }
    // Azure also takes a display name, such as `East US`.
    Some(name.to_lowercase().replace(' ', ""))
}

fn region_argument(body: &Value) -> Option<&Value> {
    body.get("location").or(body.get("region"))
}

/// The machines that a bare-metal module lists, unless an expression gives the list.
fn listed_machines<'a>(module: &Module<'a>, list_name: &str) -> Option<&'a [Value]> {
    if cloud(module).is_some() {
        return None;
    }
    // On bare metal, a module for workers is one machine.
    if module.is_pool {
        return Some(std::slice::from_ref(module.body));
    }

    match &module.body[list_name] {
        Value::Null => Some(&[]),
        Value::Array(machines) => Some(machines),
        _ => None,
    }
}

/// The names of all machines, or `None` if one of them is not known.
fn host_names(machines: &[Value]) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for machine in machines {
        let domain = &machine["domain"];
        if is_expression(domain) {
            return None;
        }
        names.push(domain.as_str()?.to_owned());
    }
    Some(names)
}

fn machine_count(module: &Module, listed: Option<&[Value]>, count: Option<&Value>) -> Option<i64> {
    let is_repeated = module.body.get("count").is_some() || module.body.get("for_each").is_some();
    if is_repeated {
        return None;
    }

    match listed {
        Some(machines) => Some(machines.len() as i64),
        None => whole_number(count),
    }
}

fn worker_capacity_type(module: &Module) -> Option<CapacityType> {
    let is_spot = match cloud(module) {
        Some(Cloud::Aws) => values::number(worker_setting(module, "price")?)? > 0.0,
        Some(Cloud::Azure) => worker_setting(module, "priority")? == "Spot",
        Some(Cloud::Gcp) => values::flag(worker_setting(module, "preemptible")?)?,
        _ => false,
    };
    Some(if is_spot {
        CapacityType::Spot
    } else {
        CapacityType::OnDemand
    })
}

/// The model and the number of each worker's GPUs.
fn gpus(module: &Module) -> Option<(String, i32)> {
    let model = text(literal(module, "accelerator_type"))?;
    let count = i32::try_from(whole_number(literal(module, "accelerator_count"))?).ok()?;
    (count > 0).then_some((model, count))
}

/// The root disk of a machine on AWS. Those on other platforms are not known.
fn disks<'a>(
    module: &Module<'a>,
    setting: fn(&Module<'a>, &str) -> Option<&'a Value>,
) -> Vec<Disk> {
    if cloud(module) != Some(Cloud::Aws) {
        return Vec::new();
    }

    vec![Disk {
        device: "Root".to_owned(),
        volume_type: text(setting(module, "disk_type")).unwrap_or_else(|| "gp3".to_owned()),
        gib: whole_number(setting(module, "disk_size")),
        iops: whole_number(setting(module, "disk_iops")).unwrap_or(0),
        throughput: 0,
    }]
}

fn worker_labels(module: &Module) -> Vec<String> {
    let Some(Value::Array(labels)) = worker_setting(module, "node_labels") else {
        return Vec::new();
    };
    labels
        .iter()
        .filter(|label| !is_expression(label))
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}
