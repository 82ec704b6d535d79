//! What a Node's `spec.providerID` says.

use crate::domain::base::cloud::Cloud;
use crate::domain::kubernetes::snapshot::Snapshot;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ProviderId {
    pub cloud: Option<Cloud>,
    pub zone: Option<String>,
    pub instance: Option<String>,
}

impl ProviderId {
    pub fn of(node: &Snapshot) -> Self {
        match (
            &node.provider_id,
            node.name.split('.').collect::<Vec<_>>().as_slice(),
        ) {
            (Some(id), _) => Self::parse(id),
            (None, [instance, "c", _, "internal"]) => Self::new(Cloud::Gcp, None, Some(instance)),
            (None, [instance, zone, "c", _, "internal"]) => {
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
                let zone = parts.first().copied().filter(|_| parts.len() > 1);
                Self::new(Cloud::Aws, zone, last.filter(|last| last.starts_with("i-")))
            }
            "gce" => Self::new(
                Cloud::Gcp,
                parts.get(1).copied().filter(|_| parts.len() == 3),
                last,
            ),
            // Azure varies the case of one id from call to call.
            "azure" => Self::new(Cloud::Azure, None, last.and(Some(&path.to_lowercase()))),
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

pub fn region_of(cloud: Cloud, zone: &str) -> Option<String> {
    let region = match cloud {
        // Cutting after the first number also suits Local Zones, such as us-west-2-lax-1a.
        Cloud::Aws => {
            let number = zone.find(|c: char| c.is_ascii_digit())?;
            let digits = zone[number..]
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count();
            &zone[..number + digits]
        }
        Cloud::Gcp | Cloud::Azure => zone.rsplit_once('-')?.0,
        Cloud::DigitalOcean | Cloud::Oci => return None,
    };
    Some(region.to_owned())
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
