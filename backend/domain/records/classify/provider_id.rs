//! Reads the cloud, the zone and the instance from a Node's `spec.providerID`.

use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::snapshot::Snapshot;

/// What a provider id says. All is `None` for an id of no known cloud.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ProviderId {
    pub cloud: Option<Cloud>,
    pub zone: Option<String>,
    pub instance: Option<String>,
}

impl ProviderId {
    pub fn of(node: &Snapshot) -> Self {
        match &node.provider_id {
            Some(id) => Self::parse(id),
            None => Self::from_host_name(&node.name),
        }
    }

    /// Google's internal DNS names say as much as its provider ids.
    fn from_host_name(name: &str) -> Self {
        let parts: Vec<&str> = name.split('.').collect();
        match parts[..] {
            [instance, "c", _project, "internal"] => Self::new(Cloud::Gcp, None, Some(instance)),
            [instance, zone, "c", _project, "internal"] => {
                Self::new(Cloud::Gcp, Some(zone), Some(instance))
            }
            _ => Self::default(),
        }
    }

    fn parse(id: &str) -> Self {
        let (scheme, path) = id.split_once("://").unwrap_or(("", id));
        let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let last = parts.last().copied();

        match scheme.to_lowercase().as_str() {
            "aws" => {
                let zone = match parts[..] {
                    [zone, .., _instance] => Some(zone),
                    _ => None,
                };
                let instance = last.filter(|last| last.starts_with("i-"));
                Self::new(Cloud::Aws, zone, instance)
            }
            "gce" => {
                let zone = match parts[..] {
                    [_project, zone, _instance] => Some(zone),
                    _ => None,
                };
                Self::new(Cloud::Gcp, zone, last)
            }
            "azure" if parts.is_empty() => Self::new(Cloud::Azure, None, None),
            // The whole path names the instance, and Azure varies its case from call to call.
            "azure" => Self::new(Cloud::Azure, None, Some(&path.to_lowercase())),
            "digitalocean" => Self::new(Cloud::DigitalOcean, None, last),
            "oci" | "" if path.starts_with("ocid1.") => Self::new(Cloud::Oci, None, last),
            _ => Self::default(),
        }
    }

    fn new(cloud: Cloud, zone: Option<&str>, instance: Option<&str>) -> Self {
        Self {
            cloud: Some(cloud),
            zone: zone.map(str::to_owned),
            instance: instance.map(str::to_owned),
        }
    }
}

/// The region that a zone lies in, on the clouds that name zones after their regions.
pub fn region_of(cloud: Cloud, zone: &str) -> Option<String> {
    match cloud {
        // Cutting after the first number also suits Local Zones, such as us-west-2-lax-1a.
        Cloud::Aws => {
            let number_start = zone.find(|c: char| c.is_ascii_digit())?;
            let digits = zone[number_start..].bytes().take_while(u8::is_ascii_digit);
            let number_end = number_start + digits.count();
            Some(zone[..number_end].to_owned())
        }
        Cloud::Gcp | Cloud::Azure => {
            let (region, _suffix) = zone.rsplit_once('-')?;
            Some(region.to_owned())
        }
        Cloud::DigitalOcean | Cloud::Oci => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::*;

    proptest! {
        #[test]
        fn no_id_panics(id in "(aws|gce|azure|oci|digitalocean)?(://)?[-/a-z0-9.é]{0,40}") {
            let id = ProviderId::parse(&id);
            if let (Some(cloud), Some(zone)) = (id.cloud, id.zone) {
                assert!(region_of(cloud, &zone).is_none_or(|region| zone.starts_with(&region)));
            }
        }
    }
}
