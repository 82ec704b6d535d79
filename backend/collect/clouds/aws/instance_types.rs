//! Reads from EC2 what its instance types are made of, and in which zones they are offered.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::query::{self, Action, Parameters, Service};
use crate::collect::clouds::aws::xml::Element;
use crate::collect::clouds::optional::OptionalList;
use crate::domain::accounts::inventory::{Feature, Gap};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::clean;
use crate::domain::prices::instance_type::{InstanceType, kubernetes_arch, type_key};

const DESCRIBE_TYPES: Action = Action {
    service: Service::Ec2,
    name: "DescribeInstanceTypes",
    items_path: "instanceTypeSet/item",
};
const DESCRIBE_OFFERINGS: Action = Action {
    service: Service::Ec2,
    name: "DescribeInstanceTypeOfferings",
    items_path: "instanceTypeOfferingSet/item",
};

const POD_LIMITS: OptionalList = OptionalList {
    feature: Feature::Types,
    subject: "The pod limits of instance types",
    permission: "ec2:DescribeInstanceTypes",
};
const ZONES: OptionalList = OptionalList {
    feature: Feature::Types,
    subject: "The zones of instance types",
    permission: "ec2:DescribeInstanceTypeOfferings",
};

const TYPES_PER_CALL: usize = 100;
const OFFERINGS_PER_CALL: usize = 1_000;

/// All that an account can launch in one region. A list that could not be read is empty.
pub struct RegionTypes {
    pub types: Vec<InstanceType>,
    /// The zones of each type, by its key.
    pub zones: BTreeMap<String, Vec<String>>,
    pub gaps: Vec<Gap>,
}

struct Offering {
    type_key: String,
    zone: String,
}

pub async fn of_region(client: &Client) -> RegionTypes {
    let mut gaps = Vec::new();
    let parameters = Parameters::default().with("MaxResults", TYPES_PER_CALL);
    let types = query::list(client, &DESCRIBE_TYPES, parameters, read_type).await;
    let types = POD_LIMITS.or_note_gap(types, &mut gaps);

    let parameters = Parameters::default()
        .with("LocationType", "availability-zone")
        .with("MaxResults", OFFERINGS_PER_CALL);
    let offerings = query::list(client, &DESCRIBE_OFFERINGS, parameters, read_offering).await;

    let mut zones: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for offering in ZONES.or_note_gap(offerings, &mut gaps) {
        let of_type = zones.entry(offering.type_key).or_default();
        of_type.push(offering.zone);
    }
    RegionTypes { types, zones, gaps }
}

/// Fetches the sizes of the instance types with these names.
pub async fn describe(client: &Client, names: &[String]) -> Result<Vec<InstanceType>> {
    let mut types = Vec::new();
    for batch in names.chunks(TYPES_PER_CALL) {
        let parameters = Parameters::default().with_filter("instance-type", batch);
        types.extend(query::list(client, &DESCRIBE_TYPES, parameters, read_type).await?);
    }
    Ok(types)
}

fn read_offering(item: Element) -> Option<Offering> {
    Some(Offering {
        type_key: type_key(&clean(item.text("instanceType")?, 200)),
        zone: clean(item.text("location")?, 200),
    })
}

fn read_type(item: Element) -> Option<InstanceType> {
    let mut gpus: i32 = 0;
    for gpu_model in item.all("gpuInfo/gpus/item") {
        let count: u16 = gpu_model.number("count").unwrap_or(0);
        gpus = gpus.saturating_add(count.into());
    }

    let architectures = item.texts("processorInfo/supportedArchitectures/item");
    let arch = kubernetes_arch(&architectures.join(" "));
    let instance_store_gb = match item.text("instanceStorageSupported") {
        Some("false") => Some(0),
        _ => item.number("instanceStorageInfo/totalSizeInGB"),
    };

    Some(InstanceType {
        vcpus: item.number("vCpuInfo/defaultVCpus"),
        memory_mib: item.number("memoryInfo/sizeInMiB"),
        arch: if arch.is_empty() { None } else { Some(arch) },
        gpus: Some(gpus),
        max_pods: max_pods(item),
        instance_store_gb,
        ..InstanceType::named(Cloud::Aws, item.text("instanceType")?)
    })
}

/// Pods get their addresses from the interfaces of the default network card. Each interface keeps
/// one address for itself, and two pods use the node's own.
fn max_pods(item: Element) -> Option<i32> {
    let default_index = item.text("networkInfo/defaultNetworkCardIndex");
    let mut cards = item.all("networkInfo/networkCards/item").into_iter();
    let interfaces: u8 = match cards.find(|card| card.text("networkCardIndex") == default_index) {
        Some(card) => card.number("maximumNetworkInterfaces")?,
        None => item.number("networkInfo/maximumNetworkInterfaces")?,
    };
    let addresses: u16 = item.number("networkInfo/ipv4AddressesPerInterface")?;
    Some(i32::from(interfaces) * i32::from(addresses.checked_sub(1)?) + 2)
}
