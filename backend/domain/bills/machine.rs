//! Tells which resources of a bill are machines, and which service bills their running time.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::text;

const MAX_ID_CHARACTERS: usize = 600;
const MAX_NAME_CHARACTERS: usize = 200;

/// A machine on a bill, or one of Azure's scale sets.
pub struct Machine {
    pub cloud: Cloud,
    /// The machine as the `instance_id` of a node has it, in lower case.
    pub instance: String,
}

impl Machine {
    /// The machine that a resource is, if its id has the form that some cloud gives to machines.
    pub fn of_resource(id: &str, name: Option<&str>) -> Option<Self> {
        let id = text::clean(&id.to_lowercase(), MAX_ID_CHARACTERS);
        let cloud = cloud_of_machine_id(&id)?;
        let instance = match cloud {
            Cloud::Aws => last_segment(&id).to_owned(),
            Cloud::Gcp => google_instance_name(&id, name),
            Cloud::Azure | Cloud::Oci | Cloud::DigitalOcean => id,
        };
        Some(Self { cloud, instance })
    }

    /// Whether a service sells the machine's running time. Monitoring, security and licences name
    /// the machine too.
    pub fn is_run_by(&self, service: &str) -> bool {
        // A file without services leaves nothing to tell its rows apart by.
        if service.is_empty() {
            return true;
        }

        let service = service.to_lowercase();
        let names = self.cloud.facts().compute_services;
        let is_compute = service == "compute" || names.iter().any(|name| service.contains(name));
        let is_licence = service.contains("licens");
        is_compute && !is_licence
    }
}

fn cloud_of_machine_id(id: &str) -> Option<Cloud> {
    if id.starts_with("i-") || id.contains(":instance/i-") {
        Some(Cloud::Aws)
    } else if id.contains("/microsoft.compute/virtualmachine") {
        Some(Cloud::Azure)
    } else if id.contains("/instances/") && id.contains("/zones/") {
        Some(Cloud::Gcp)
    } else if id.starts_with("ocid") && id.contains(".instance.") {
        Some(Cloud::Oci)
    } else if is_number(id) {
        Some(Cloud::DigitalOcean)
    } else {
        None
    }
}

/// Google's ids may end in the instance's number, but nodes know only its name.
fn google_instance_name(id: &str, resource_name: Option<&str>) -> String {
    let from_id = last_segment(id);
    let name = match resource_name {
        Some(resource_name) if is_number(from_id) => last_segment(resource_name),
        _ => from_id,
    };
    text::clean(&name.to_lowercase(), MAX_NAME_CHARACTERS)
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
