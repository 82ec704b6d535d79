//! The bulk price list: hundreds of megabytes a region, so it is filtered as it streams in.

use std::collections::HashMap;
use std::io;

use csv::{ReaderBuilder, StringRecord};
use futures::TryStreamExt;
use reqwest::Response;
use rust_decimal::Decimal;
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::Url;

use crate::collect::clouds::aws::memory::memory_mib;
use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::provider::PriceRequest;
use crate::collect::fetch::{FetchError, join};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::root_cause;
use crate::domain::base::time;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::{Price, PriceComponent, Unit};
use crate::domain::prices::shape::Market;

/// One type has dozens of SKUs. Together with the operating system, these leave the plain on-demand one.
const FILTERS: &[(&str, &[&str])] = &[
    (
        "Product Family",
        &["Compute Instance", "Compute Instance (bare metal)"],
    ),
    ("Tenancy", &["Shared"]),
    ("Pre Installed S/W", &["NA"]),
    ("CapacityStatus", &["Used"]),
    ("License Model", &["No License required"]),
    ("Unit", &["Hrs"]),
];

pub async fn fetch(request: &PriceRequest<'_>, base: &Url) -> anyhow::Result<PriceList> {
    let partition = if is_chinese(request.region) {
        "cn"
    } else {
        "aws"
    };
    let offer = if request.list == Market::FEES {
        "AmazonEKS"
    } else {
        "AmazonEC2"
    };
    let url = join(
        base,
        [
            "offers",
            "v1.0",
            partition,
            offer,
            "current",
            request.region,
            "index.csv",
        ],
    );
    let stream = |response: Response| {
        let body = SyncIoBridge::new(StreamReader::new(
            response.bytes_stream().map_err(io::Error::other),
        ));
        let (region, list) = (request.region.to_owned(), request.list.to_owned());
        async {
            tokio::task::spawn_blocking(move || read(body, &region, &list))
                .await
                .map_err(|error| FetchError::Broken(error.to_string()))?
        }
    };
    request.http.fetcher.get(&url, stream).await
}

fn read(body: impl io::Read, region: &str, wanted: &str) -> Result<PriceList, FetchError> {
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(body);
    let mut next = |record: &mut StringRecord| {
        reader
            .read_record(record)
            .map_err(|error| FetchError::Broken(root_cause(&error)))
    };
    let mut record = StringRecord::new();

    // A few lines of two fields come before the header.
    let mut published = time::now();
    while next(&mut record)? && record.len() == 2 {
        if &record[0] == "Publication Date" {
            published = time::parse_cell(&record[1])
                .unwrap_or(published)
                .min(published);
        }
    }
    let width = record.len();
    let columns: HashMap<String, usize> = record.iter().map(str::to_owned).zip(0..).collect();
    let of_machines = FILTERS
        .iter()
        .map(|(column, _)| *column)
        .chain(["Operating System", "Instance Type"]);
    let mut needed = of_machines.filter(|_| wanted != Market::FEES).chain([
        "TermType",
        "PricePerUnit",
        "Currency",
    ]);
    if let Some(column) = needed.find(|column| !columns.contains_key(*column)) {
        return Err(FetchError::Format(format!("it has no column {column:?}")));
    }

    let (mut list, os) = (
        PriceList::default(),
        if wanted == LINUX { LINUX } else { "windows" },
    );
    while next(&mut record)? {
        if record.len() != width {
            return Err(FetchError::Broken("a row is cut off".to_owned()));
        }
        let cell = |column: &str| {
            columns
                .get(column)
                .and_then(|index| record.get(*index))
                .unwrap_or_default()
        };
        // Older files lack the last two columns.
        if cell("TermType") != "OnDemand"
            || !["", "OnDemand"].contains(&cell("MarketOption"))
            || !["", region].contains(&cell("Region Code"))
        {
            continue;
        }
        let price = |name: &str| Price {
            currency: cell("Currency").to_owned(),
            ..Price::listed(Cloud::Aws, region, name, published)
        };
        if FILTERS
            .iter()
            .all(|(column, kept)| kept.contains(&cell(column)))
            && cell("Operating System").eq_ignore_ascii_case(os)
        {
            list.add(
                Price {
                    os: os.to_owned(),
                    ..price(cell("Instance Type"))
                },
                cell("PricePerUnit"),
            );
            list.add_type(InstanceType {
                cloud: Cloud::Aws.to_string(),
                name: cell("Instance Type").to_owned(),
                vcpus: cell("vCPU").parse().ok(),
                memory_mib: memory_mib(cell("Memory")),
                arch: arch(cell("Physical Processor")).map(str::to_owned),
                gpus: columns
                    .contains_key("GPU")
                    .then(|| gpus(cell("GPU")))
                    .flatten(),
                gpu_model: None,
                local_ssd_gib: None,
            });
        } else if let Some((component, item, unit)) =
            extra(cell("usageType")).filter(|_| wanted != LINUX)
        {
            let per_mib = cell("PricePerUnit")
                .parse()
                .ok()
                .filter(|_| cell("Unit").starts_with("GiBps"))
                .map(|rate: Decimal| rate / Decimal::from(1024));
            list.add(
                price(&item).of_part(component, unit),
                &per_mib.map_or(cell("PricePerUnit").to_owned(), |rate| rate.to_string()),
            );
        }
    }
    Ok(list)
}

/// What a usage type such as `EU-EBS:VolumeUsage.gp3` prices.
fn extra(usage: &str) -> Option<(PriceComponent, String, Unit)> {
    let volume = |kind: &str| match kind {
        "" => "standard".to_owned(),
        _ => kind.trim_start_matches('.').replace("piops", "io1"),
    };
    for (marker, component) in [
        ("EBS:VolumeUsage", PriceComponent::Disk),
        ("EBS:VolumeP-IOPS", PriceComponent::Iops),
        ("EBS:VolumeP-Throughput", PriceComponent::Throughput),
    ] {
        if let Some((_, kind)) = usage.split_once(marker) {
            return Some((component, volume(kind), Unit::Month));
        }
    }
    let hourly = [
        ("AmazonEKS-Hours:perCluster", PriceComponent::Fee, "eks"),
        (
            "AmazonEKS-Hours:extendedSupport",
            PriceComponent::Fee,
            "eks-extended",
        ),
        ("Fargate-vCPU-Hours:perCPU", PriceComponent::Core, "fargate"),
        ("Fargate-GB-Hours", PriceComponent::Memory, "fargate"),
    ];
    let managed = || {
        Some((
            PriceComponent::Fee,
            format!(
                "eks-auto:{}",
                usage
                    .split_once("EKS-Auto:")?
                    .1
                    .strip_suffix("-management-hours")?
            ),
        ))
    };
    let fixed = hourly
        .into_iter()
        .find(|(end, ..)| usage.ends_with(end) && !usage.contains("Spot"));
    fixed
        .map(|(_, component, item)| (component, item.to_owned()))
        .or_else(managed)
        .map(|(component, item)| (component, item, Unit::Hour))
}

fn arch(processor: &str) -> Option<&'static str> {
    let makers = [
        ("Graviton", "arm64"),
        ("Apple", "arm64"),
        ("Grace", "arm64"),
        ("Intel", "amd64"),
        ("AMD", "amd64"),
    ];
    makers
        .iter()
        .find(|(maker, _)| processor.contains(maker))
        .map(|(_, arch)| *arch)
}

fn gpus(cell: &str) -> Option<i32> {
    if ["", "NA"].contains(&cell) {
        Some(0)
    } else {
        cell.parse().ok()
    }
}

pub const LINUX: &str = "linux";
