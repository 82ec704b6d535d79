//! Reads AWS's bulk price list. Its CSV file has hundreds of megabytes for each region, so the
//! rows are filtered as they stream in.

use std::collections::HashMap;
use std::io;

use csv::{ReaderBuilder, StringRecord};
use futures::TryStreamExt;
use reqwest::Response;
use rust_decimal::Decimal;
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::Url;

use crate::collect::clouds::aws::instance_store::instance_store_gb;
use crate::collect::clouds::aws::memory::memory_mib;
use crate::collect::clouds::aws::regions::is_chinese;
use crate::collect::clouds::provider::PriceRequest;
use crate::collect::fetch::{FetchError, join};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::text::root_cause;
use crate::domain::base::time::{self, Time};
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::price::{Price, PriceComponent, Unit};
use crate::domain::prices::shape::Market;

/// The name of the list that has Linux instances and nothing else.
pub const LINUX: &str = "linux";

/// An instance type has dozens of rows. These columns and values leave one for each operating
/// system: the plain on-demand price.
const PLAIN_INSTANCE: &[(&str, &[&str])] = &[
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

/// A part of a usage type, and the component of a volume that it prices.
const VOLUME_USAGES: [(&str, PriceComponent); 3] = [
    ("EBS:VolumeUsage", PriceComponent::Disk),
    ("EBS:VolumeP-IOPS", PriceComponent::Iops),
    ("EBS:VolumeP-Throughput", PriceComponent::Throughput),
];

/// One of EKS's charges by the hour.
struct HourlyUsage {
    /// What its usage type ends with.
    suffix: &'static str,
    component: PriceComponent,
    item: &'static str,
}

const HOURLY_USAGES: [HourlyUsage; 4] = [
    HourlyUsage {
        suffix: "AmazonEKS-Hours:perCluster",
        component: PriceComponent::Fee,
        item: "eks",
    },
    HourlyUsage {
        suffix: "AmazonEKS-Hours:extendedSupport",
        component: PriceComponent::Fee,
        item: "eks-extended",
    },
    HourlyUsage {
        suffix: "Fargate-vCPU-Hours:perCPU",
        component: PriceComponent::Core,
        item: "fargate",
    },
    HourlyUsage {
        suffix: "Fargate-GB-Hours",
        component: PriceComponent::Memory,
        item: "fargate",
    },
];

pub async fn fetch(request: &PriceRequest<'_>, base: &Url) -> anyhow::Result<PriceList> {
    let region = request.region;
    let partition = if is_chinese(region) { "cn" } else { "aws" };
    let service = if request.list == Market::FEES {
        "AmazonEKS"
    } else {
        "AmazonEC2"
    };
    let path = [
        "offers",
        "v1.0",
        partition,
        service,
        "current",
        region,
        "index.csv",
    ];
    let url = join(base, path);

    let fetcher = &request.http.fetcher;
    fetcher
        .get(&url, |response| read_reply(response, request))
        .await
}

/// Parses the reply on a thread of its own, since the CSV reader blocks.
async fn read_reply(
    response: Response,
    request: &PriceRequest<'_>,
) -> Result<PriceList, FetchError> {
    let chunks = response.bytes_stream().map_err(io::Error::other);
    let body = SyncIoBridge::new(StreamReader::new(chunks));
    let region = request.region.to_owned();
    let list = request.list.to_owned();

    tokio::task::spawn_blocking(move || read_csv(body, &region, &list))
        .await
        .map_err(|error| FetchError::Broken(error.to_string()))?
}

fn read_csv(body: impl io::Read, region: &str, list: &str) -> Result<PriceList, FetchError> {
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(body);
    let header = Header::read(&mut reader)?;
    header.check_columns(list)?;

    let os = if list == LINUX { "linux" } else { "windows" };
    let mut prices = PriceList::default();
    let mut record = StringRecord::new();
    while reader.read_record(&mut record).map_err(broken_reply)? {
        if record.len() != header.width {
            return Err(FetchError::Broken("a row is cut off".to_owned()));
        }
        let row = Row {
            header: &header,
            record: &record,
        };
        if !row.is_on_demand_in(region) {
            continue;
        }

        if row.is_plain_instance(os) {
            let price = Price {
                os: os.to_owned(),
                ..row.price(region, row.cell("Instance Type"))
            };
            prices.add(price, row.cell("PricePerUnit"));
            prices.add_type(row.instance_type());
        } else if list != LINUX
            && let Some(extra) = Extra::from_usage_type(row.cell("usageType"))
        {
            let price = row
                .price(region, &extra.item)
                .of_part(extra.component, extra.unit);
            prices.add(price, &row.extra_rate());
        }
    }
    Ok(prices)
}

fn broken_reply(error: csv::Error) -> FetchError {
    FetchError::Broken(root_cause(&error))
}

/// What the file says before its first row of prices.
struct Header {
    published_at: Time,
    /// The index of each column, by its name.
    columns: HashMap<String, usize>,
    /// How many cells a whole row has.
    width: usize,
}

impl Header {
    fn read(reader: &mut csv::Reader<impl io::Read>) -> Result<Self, FetchError> {
        let mut published_at = time::now();
        let mut record = StringRecord::new();

        // A few lines of one name and one value come before the names of the columns.
        while reader.read_record(&mut record).map_err(broken_reply)? && record.len() == 2 {
            if &record[0] == "Publication Date"
                && let Ok(date) = time::parse_cell(&record[1])
            {
                published_at = published_at.min(date);
            }
        }

        Ok(Self {
            published_at,
            columns: record.iter().map(str::to_owned).zip(0..).collect(),
            width: record.len(),
        })
    }

    /// A file without a column that we filter by must not read as a file without prices.
    fn check_columns(&self, list: &str) -> Result<(), FetchError> {
        let mut required = Vec::new();
        if list != Market::FEES {
            required.extend(PLAIN_INSTANCE.iter().map(|(column, _)| *column));
            required.extend(["Operating System", "Instance Type"]);
        }
        required.extend(["TermType", "PricePerUnit", "Currency"]);

        for column in required {
            if !self.columns.contains_key(column) {
                return Err(FetchError::Format(format!("it has no column {column:?}")));
            }
        }
        Ok(())
    }
}

struct Row<'a> {
    header: &'a Header,
    record: &'a StringRecord,
}

impl Row<'_> {
    /// A column that the file lacks reads as empty.
    fn cell(&self, column: &str) -> &str {
        let index = self.header.columns.get(column);
        index
            .and_then(|index| self.record.get(*index))
            .unwrap_or_default()
    }

    /// Older files lack the columns `MarketOption` and `Region Code`.
    fn is_on_demand_in(&self, region: &str) -> bool {
        self.cell("TermType") == "OnDemand"
            && ["", "OnDemand"].contains(&self.cell("MarketOption"))
            && ["", region].contains(&self.cell("Region Code"))
    }

    fn is_plain_instance(&self, os: &str) -> bool {
        let is_plain = PLAIN_INSTANCE
            .iter()
            .all(|(column, values)| values.contains(&self.cell(column)));
        is_plain && self.cell("Operating System").eq_ignore_ascii_case(os)
    }

    fn price(&self, region: &str, item: &str) -> Price {
        Price {
            currency: self.cell("Currency").to_owned(),
            ..Price::listed(Cloud::Aws, region, item, self.header.published_at)
        }
    }

    /// The rate of a disk or a fee. AWS lists throughput by the GiB/s, and we use the MiB/s.
    fn extra_rate(&self) -> String {
        let listed = self.cell("PricePerUnit");
        if self.cell("Unit").starts_with("GiBps")
            && let Ok(per_gib) = listed.parse::<Decimal>()
        {
            return (per_gib / Decimal::from(1024)).to_string();
        }
        listed.to_owned()
    }

    fn instance_type(&self) -> InstanceType {
        InstanceType {
            vcpus: self.cell("vCPU").parse().ok(),
            memory_mib: memory_mib(self.cell("Memory")),
            arch: arch(self.cell("Physical Processor")).map(str::to_owned),
            gpus: self.gpus(),
            instance_store_gb: instance_store_gb(self.cell("Storage")),
            ..InstanceType::named(Cloud::Aws, self.cell("Instance Type"))
        }
    }

    fn gpus(&self) -> Option<i32> {
        if !self.header.columns.contains_key("GPU") {
            return None;
        }
        match self.cell("GPU") {
            "" | "NA" => Some(0),
            count => count.parse().ok(),
        }
    }
}

/// Tells the architecture from a processor's name, such as `AWS Graviton3 Processor`.
fn arch(processor: &str) -> Option<&'static str> {
    const ARM_BRANDS: [&str; 3] = ["Graviton", "Apple", "Grace"];
    const X86_BRANDS: [&str; 2] = ["Intel", "AMD"];

    if ARM_BRANDS.iter().any(|brand| processor.contains(brand)) {
        Some("arm64")
    } else if X86_BRANDS.iter().any(|brand| processor.contains(brand)) {
        Some("amd64")
    } else {
        None
    }
}

/// Something other than an instance that a node or a cluster pays for.
struct Extra {
    component: PriceComponent,
    item: String,
    unit: Unit,
}

impl Extra {
    /// Reads a usage type such as `EU-EBS:VolumeUsage.gp3`.
    fn from_usage_type(usage_type: &str) -> Option<Self> {
        for (marker, component) in VOLUME_USAGES {
            if let Some((_, suffix)) = usage_type.split_once(marker) {
                return Some(Self {
                    component,
                    item: volume_type(suffix),
                    unit: Unit::Month,
                });
            }
        }

        for usage in &HOURLY_USAGES {
            if usage_type.ends_with(usage.suffix) && !usage_type.contains("Spot") {
                return Some(Self {
                    component: usage.component,
                    item: usage.item.to_owned(),
                    unit: Unit::Hour,
                });
            }
        }

        // EKS Auto Mode has a fee for each instance type.
        let (_, rest) = usage_type.split_once("EKS-Auto:")?;
        let instance_type = rest.strip_suffix("-management-hours")?;
        Some(Self {
            component: PriceComponent::Fee,
            item: format!("eks-auto:{instance_type}"),
            unit: Unit::Hour,
        })
    }
}

/// The volume type for the end of a usage type, such as `.gp3`. The two oldest have other names.
fn volume_type(suffix: &str) -> String {
    if suffix.is_empty() {
        return "standard".to_owned();
    }
    suffix.trim_start_matches('.').replace("piops", "io1")
}
