//! Which resources of a bill are machines, and which service bills their running time.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::text;

/// A machine, or one of Azure's scale sets.
pub struct Machine {
    pub cloud: Cloud,
    /// As nodes' `instance_id` has it, in lower case.
    pub instance: String,
}

impl Machine {
    /// The machine that a resource's id names, if it does.
    pub fn named(id: &str, name: Option<&str>) -> Option<Self> {
        let id = text::clean(&id.to_lowercase(), 600);
        let last = last_part(&id);
        let is_number = last.bytes().all(|byte| byte.is_ascii_digit());

        let (cloud, instance) = if id.starts_with("i-") || id.contains(":instance/i-") {
            (Cloud::Aws, last.to_owned())
        } else if id.contains("/microsoft.compute/virtualmachine") {
            (Cloud::Azure, id)
        } else if id.contains("/instances/") && id.contains("/zones/") {
            // Google gives the instance's number, and nodes know its name.
            let name = match name {
                Some(name) if is_number => last_part(name),
                _ => last,
            };
            (Cloud::Gcp, text::clean(&name.to_lowercase(), 200))
        } else if id.starts_with("ocid") && id.contains(".instance.") {
            (Cloud::Oci, id)
        } else if is_number && last == id {
            (Cloud::DigitalOcean, id)
        } else {
            return None;
        };
        Some(Self { cloud, instance })
    }

    /// Whether this service sells the machine's running time. Monitoring, security and licences name the machine too.
    pub fn is_run_by(&self, service: &str) -> bool {
        let service = service.to_lowercase();
        let names: &[&str] = match self.cloud {
            Cloud::Aws => &["ec2", "elastic compute cloud"],
            Cloud::Azure => &["virtual machine", "microsoft.compute"],
            Cloud::Gcp => &["compute engine"],
            Cloud::Oci => &["compute"],
            Cloud::DigitalOcean => &["droplet", "kubernetes"],
        };
        // A file without services leaves nothing to tell its rows apart by.
        let is_unnamed = service.is_empty();
        let is_compute = service == "compute" || names.iter().any(|name| service.contains(name));
        is_unnamed || (is_compute && !service.contains("licens"))
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
