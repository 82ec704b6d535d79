//! Price and instance-type files that users import.

use std::collections::HashMap;

use rust_decimal::Decimal;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::{self, MAX_RATE, Money};
use crate::domain::base::spelling::letters;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::read;
use crate::domain::base::table::row::Row;
use crate::domain::prices::columns::OtherColumns;
use crate::domain::prices::instance_type::{InstanceType, type_key};
use crate::domain::prices::price::{
    ANY_OS, ANY_REGION, OTHER_CLOUD, Price, PriceComponent, PriceKind, Unit,
};
use crate::domain::prices::usability::UnusableRows;

pub const MAX_BYTES: usize = 64 << 20;

const PRICES: Layout = Layout {
    required: &[
        "cloud",
        "region",
        "instance_type",
        "os",
        "capacity_type",
        "price_per_hour",
        "currency",
        "as_of",
    ],
    optional: &[
        "zone",
        "kind",
        "valid_to",
        "component",
        "unit",
        "monthly_cap",
    ],
    aliases: &[
        ("rate", "price_per_hour"),
        ("valid_from", "as_of"),
        ("availability_zone", "zone"),
        ("az", "zone"),
        ("valid_until", "valid_to"),
        ("until", "valid_to"),
        ("effective_to", "valid_to"),
        ("effective_until", "valid_to"),
        ("expires", "valid_to"),
        ("expires_at", "valid_to"),
        ("ends_at", "valid_to"),
        ("per", "unit"),
        ("unit_of_measure", "unit"),
        ("uom", "unit"),
    ],
    decimals: &["price_per_hour", "monthly_cap"],
};

const INSTANCE_TYPES: Layout = Layout {
    required: &["instance_type", "vcpus", "memory_mib"],
    optional: &["cloud", "arch", "gpus", "gpu_model", "local_ssd_gib"],
    aliases: &[
        ("slug", "instance_type"),
        ("architecture", "arch"),
        ("gpu", "gpus"),
        ("gpu_count", "gpus"),
    ],
    decimals: &["vcpus"],
};

pub struct PriceFile {
    pub prices: Vec<Price>,
    /// The headings of the columns that were not read.
    pub other_columns: Vec<String>,
    pub unusable_rows: UnusableRows,
}

/// Reads a price file whole. `kind` is for the rows that state none.
pub fn read_price_file(bytes: &[u8], kind: PriceKind) -> Result<PriceFile, Vec<Invalid>> {
    let mut unusable_rows = UnusableRows::default();
    let mut others = OtherColumns::new(&PRICES);
    let mut seen = HashMap::new();
    let table = read::read(bytes, &PRICES, |row| {
        others.check(row)?;
        let price = read_price(row, kind)?;
        unusable_rows.check(&price, row.line);
        let key = (
            price.kind,
            price.cloud.clone(),
            price.series(),
            price.valid_from,
        );
        let value = in_words(&price);
        let (line, first) = seen.entry(key).or_insert_with(|| (row.line, value.clone()));
        if *first != value {
            let message = format!(
                "is {value}, but line {line} gives {first} for the same machine and time; remove one"
            );
            return Err(Invalid::field("price_per_hour", message));
        }
        Ok((*line == row.line).then_some(price))
    })?;
    let prices = table.rows.into_iter().flatten().collect();
    Ok(PriceFile {
        prices,
        other_columns: table.other_columns,
        unusable_rows,
    })
}

#[cfg(test)]
pub fn read_prices(bytes: &[u8], kind: PriceKind) -> Result<Vec<Price>, Vec<Invalid>> {
    read_price_file(bytes, kind).map(|file| file.prices)
}

/// All in which two prices of one machine and time can differ.
fn in_words(price: &Price) -> String {
    let mut words = format!("{} {}", price.rate, price.currency);
    if price.unit == Unit::Month {
        words += " a month";
    }
    if let Some(cap) = price.monthly_cap {
        words += &format!(" capped at {cap}");
    }
    if let Some(end) = price.valid_to {
        words += &format!(" until {end}");
    }
    words
}

fn read_price(row: &Row, kind: PriceKind) -> Result<Price, Invalid> {
    let valid_from = row.time("as_of")?;
    let valid_to = row.filled("valid_to", |column| row.time(column))?;
    if valid_to.is_some_and(|to| to <= valid_from) {
        return Err(Invalid::field("valid_to", "must be after as_of"));
    }
    let currency = row.parse("currency", currency)?;
    let amount = |column: &str| {
        rate(row.amount(column, &currency)?).map_err(|fault| Invalid::field(column, fault))
    };
    Ok(Price {
        kind: row
            .filled("kind", |column| {
                row.parse(column, |kind| kind.to_lowercase().parse())
            })?
            .unwrap_or(kind),
        cloud: row.parse("cloud", cloud)?,
        region: row.parse("region", |region| {
            if region == ANY_REGION {
                Ok(region.to_owned())
            } else {
                place(region)
            }
        })?,
        zone: row.filled("zone", |column| row.parse(column, place))?,
        component: row
            .filled("component", |column| {
                row.parse(column, |word| word.to_lowercase().parse())
            })?
            .unwrap_or(PriceComponent::Instance),
        item: row.text("instance_type")?.to_owned(),
        os: row.parse("os", |os| match os.to_lowercase() {
            os if ["linux", "windows", ANY_OS].contains(&os.as_str()) => Ok(os),
            _ => Err(format!("{os:?} is not one of linux, windows, *")),
        })?,
        capacity_type: row.parse("capacity_type", capacity_type)?,
        rate: amount("price_per_hour")?,
        unit: row
            .filled("unit", |column| row.parse(column, unit))?
            .unwrap_or(Unit::Hour),
        monthly_cap: row.filled("monthly_cap", amount)?,
        estimate: false,
        currency,
        valid_from,
        valid_to,
    })
}

/// A region or zone, which must be able to equal a node's label.
fn place(code: &str) -> Result<String, String> {
    let is_code = code
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_code.then(|| code.to_lowercase()).ok_or_else(|| {
        format!("{code:?} is not a code as nodes' labels have it, such as us-east-1")
    })
}

/// Also as the clouds' price lists write it.
fn unit(word: &str) -> Result<Unit, String> {
    match letters(word).as_str() {
        _ if word.contains('.') => word.parse(),
        "h" | "hr" | "hrs" | "hour" | "hours" | "hourly" | "1hour" => Ok(Unit::Hour),
        "mo" | "month" | "monthly" | "1month" => Ok(Unit::Month),
        _ => word.parse(),
    }
}

fn capacity_type(word: &str) -> Result<CapacityType, String> {
    // A block's label reads as `reserved`, but its price must not be given to ordinary reservations.
    CapacityType::from_label(word)
        .filter(|_| !word.to_lowercase().contains("block"))
        .map_or_else(|| word.parse(), Ok)
}

/// Checks an hourly rate.
pub fn rate(rate: Decimal) -> Result<Money, String> {
    let rounded = Money::from(rate);
    // A spreadsheet's binary noise, as in 0.09600000000000001, is no eleventh decimal.
    let noise = Decimal::new(1, 13);
    if rounded.decimal() <= Decimal::ZERO {
        Err(format!(
            "is {rate}, but a price must be above zero; leave out a price that is unknown"
        ))
    } else if rate >= MAX_RATE.into() {
        Err(format!("is {rate}, but a price must be below {MAX_RATE}"))
    } else if (rounded.decimal() - rate).abs() > noise {
        Err(format!(
            "{rate} has more than {} decimals; round it",
            money::DECIMALS
        ))
    } else {
        Ok(rounded)
    }
}

pub fn currency(code: &str) -> Result<String, String> {
    (code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
        .then(|| code.to_uppercase())
        .ok_or_else(|| format!("{code:?} is not a three-letter currency code, such as USD"))
}

fn cloud(name: &str) -> Result<String, String> {
    let name = name.to_lowercase();
    match name.parse::<Cloud>() {
        Err(fault) if name != OTHER_CLOUD => Err(format!("{fault}, {OTHER_CLOUD}")),
        _ => Ok(name),
    }
}

/// Reads an instance-type file whole. `default_cloud` is for a file that has no such column.
pub fn read_instance_types(
    bytes: &[u8],
    default_cloud: Option<&str>,
) -> Result<Vec<InstanceType>, Vec<Invalid>> {
    let default_cloud = default_cloud
        .map(cloud)
        .transpose()
        .map_err(|fault| vec![Invalid::field("cloud", fault)])?;
    let mut seen = HashMap::new();
    let table = read::read(bytes, &INSTANCE_TYPES, |row| {
        let facts = read_instance_type(row, default_cloud.as_deref())?;
        let key = (facts.cloud.clone(), type_key(&facts.name));
        let (line, first) = seen.entry(key).or_insert_with(|| (row.line, facts.clone()));
        if *first
            != (InstanceType {
                name: first.name.clone(),
                ..facts.clone()
            })
        {
            return Err(Invalid::field(
                "instance_type",
                format!("line {line} gives other facts for this type; remove one"),
            ));
        }
        Ok((*line == row.line).then_some(facts))
    })?;
    Ok(table.rows.into_iter().flatten().collect())
}

fn read_instance_type(row: &Row, default_cloud: Option<&str>) -> Result<InstanceType, Invalid> {
    let vcpus = row.decimal("vcpus")?.normalize();
    if vcpus <= Decimal::ZERO {
        return Err(Invalid::field("vcpus", "must be above zero"));
    }
    // Published tables write 0 for a size that they do not know.
    let memory_mib = Some(row.whole("memory_mib")?).filter(|mib| *mib > 0);
    let cloud = row
        .filled("cloud", |column| row.parse(column, cloud))?
        .or(default_cloud.map(str::to_owned));
    Ok(InstanceType {
        cloud: cloud.ok_or_else(|| {
            Invalid::field(
                "cloud",
                "is missing; add the column, or choose a cloud for the whole file",
            )
        })?,
        name: row.text("instance_type")?.to_owned(),
        vcpus: Some(vcpus),
        memory_mib,
        arch: row.filled("arch", |column| row.text(column).map(kubernetes_arch))?,
        gpus: row.filled("gpus", |column| row.whole(column))?,
        gpu_model: row.filled("gpu_model", |column| {
            row.text(column).map(str::to_lowercase)
        })?,
        local_ssd_gib: row.filled("local_ssd_gib", |column| row.whole(column))?,
    })
}

/// The name that `kubernetes.io/arch` has for a cloud's architecture, or list of them.
pub fn kubernetes_arch(arch: &str) -> String {
    match arch.to_lowercase() {
        arch if arch.contains("x86_64") || arch == "x64" => "amd64".to_owned(),
        arch if arch.contains("arm64") || arch == "aarch64" => "arm64".to_owned(),
        arch => arch,
    }
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::*;
    use crate::domain::base::time;

    const HEADER: &str =
        "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of";
    const ROW: &str = "aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2026-03-01";

    fn read(file: impl AsRef<[u8]>) -> Result<Vec<Price>, Vec<String>> {
        read_prices(file.as_ref(), PriceKind::List)
            .map_err(|faults| faults.iter().map(Invalid::to_string).collect())
    }

    fn with_column(heading: &str, cell: &str) -> String {
        format!("{HEADER},{heading}\n{ROW},{cell}\n")
    }

    #[test]
    fn an_end_or_a_unit_under_another_name_is_honoured() {
        for heading in ["valid_until", "Valid Until", "expires", "EffectiveTo"] {
            let price = read(with_column(heading, "2026-03-01T10:00:00Z"))
                .unwrap()
                .remove(0);
            assert_eq!(price.valid_to, Some(time::at("10:00")), "{heading}");
        }
        assert_eq!(
            read(with_column("UnitOfMeasure", "1 Month")).unwrap()[0].unit,
            Unit::Month
        );
        assert!(read(with_column("uom", "100 Hours")).unwrap_err()[0].starts_with("line 2, unit:"));

        let twice = with_column("valid_until", "2026-04-01") + &format!("{ROW},2026-05-01\n");
        assert!(read(twice).unwrap_err()[0].contains("line 2 gives 0.096 USD until 2026-04-01"));
    }

    #[test]
    fn a_column_that_would_change_the_price_is_refused() {
        for (heading, cell) in [
            ("valid_through", "2026-06-30"),
            ("End date", "2026-06-30"),
            ("contractExpiry", "2026-06-30"),
            ("start_date", "2026-04-01"),
            ("billing_period", "year"),
            ("pricing_unit", "second"),
            ("term", "3yr"),
            ("LeaseContractLength", "1yr"),
            ("upfront_fee", "500"),
            ("Tenancy", "Dedicated"),
            ("discount %", "10"),
            ("zones", "us-east-1a"),
        ] {
            let faults = read(with_column(heading, cell)).unwrap_err();
            assert!(
                faults[0].starts_with(&format!("line 2, {heading}: ")),
                "{faults:?}"
            );
        }
    }

    #[test]
    fn the_other_columns_are_named() {
        let headings = "note,business_unit,vendor,Tenancy,TermType,discount";
        let file = with_column(headings, "agreed,shop,reseller,Shared,OnDemand,");
        let table = read_price_file(file.as_bytes(), PriceKind::List).unwrap();
        assert_eq!(table.other_columns.join(","), headings);
        assert_eq!(table.prices, read(format!("{HEADER}\n{ROW}")).unwrap());
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = format!("{HEADER}\n{ROW}\n");
        let expected = read(&clean).unwrap();
        assert_eq!(
            (expected[0].rate.to_string(), expected[0].valid_from),
            ("0.096".into(), time::at("00:00"))
        );
        let utf16: Vec<u8> = format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(read(utf16).unwrap(), expected);
        for file in [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            format!("Our prices, by region\n\n{HEADER}\n,,,\n\n{ROW}\n{HEADER}\n{ROW}"),
            format!(
                "sep=;\n{}",
                clean.replace(',', ";").replace("0.096", "0,096")
            ),
            clean.replace(',', "\t").replace("0.096", "9.6E-02"),
            clean.replace("0.096", "0.09600000000000001"),
            clean
                .replace("0.096", "$0.096 ")
                .replace("2026-03-01", "2026-03-01 01:00:00+01"),
            "As Of,Price per hour,Currency,OS,Cloud,Region,Instance Type,Capacity type,Note\n\
             01.03.2026, \t0.0960 ,usd,Linux,AWS,US-EAST-1,m5.large,ON_DEMAND,cheap"
                .to_owned(),
        ] {
            assert_eq!(read(&file).as_ref(), Ok(&expected), "{file}");
        }
    }

    #[test]
    fn faults_name_their_line_and_column() {
        for (row, fault) in [
            (
                ROW.replace("0.096", "0"),
                "line 4, price_per_hour: is 0, but",
            ),
            (
                ROW.replace("0.096", "0.1"),
                "line 4, price_per_hour: is 0.1 USD, but line 2 gives 0.096 USD",
            ),
            (
                ROW.replace("0.096", "\"1,234\""),
                "line 4, price_per_hour: \"1,234\" could have decimals or thousands",
            ),
            (
                ROW.replace("0.096", "0,096"),
                "line 4: the row has more cells",
            ),
            (
                ROW.replace("0.096", "0.00000000015"),
                "line 4, price_per_hour: 0.00000000015 has more than 10",
            ),
            (
                ROW.replace("2026-03-01", "03/01/2026"),
                "line 4, as_of: \"03/01/2026\" could be",
            ),
            (
                ROW.replace("aws", "amazon"),
                "line 4, cloud: \"amazon\" is not one of aws",
            ),
            (
                ROW.replace("on-demand", "capacity-block"),
                "line 4, capacity_type:",
            ),
            (
                ROW.replace("us-east-1", "US East (Ohio)"),
                "line 4, region:",
            ),
            (ROW.replace("USD", "$"), "line 4, currency:"),
            (
                ROW.replace("m5.large", ""),
                "line 4, instance_type: is empty",
            ),
        ] {
            let faults = read(format!("{HEADER}\r\n{ROW}\r\n\r\n{row}\r\n")).unwrap_err();
            assert!(faults[0].starts_with(fault), "{faults:?}");
        }
        assert!(
            read(HEADER.replace(",currency", "")).unwrap_err()[0]
                .starts_with("line 1, currency: the header lacks")
        );
        assert!(
            read(format!("{HEADER},note\n{ROW},\"agreed\n{ROW},\n")).unwrap_err()[0]
                .starts_with("line 2: a quote is left open")
        );
        assert!(
            read(
                format!("{HEADER}\n{ROW}")
                    .replace(',', ";")
                    .replace("0.096", "1.234")
            )
            .unwrap_err()[0]
                .contains("or thousands")
        );
        assert!(read(HEADER).unwrap_err()[0].contains("no rows"));
    }

    #[test]
    fn rows_that_nothing_can_use_are_named() {
        let rows = [
            "gcp,*,gke,linux,on-demand,0.1,USD,2026-03-01,fee",
            "gcp,*,anthos,linux,on-demand,0.1,USD,2026-03-01,fee",
            "aws,*,m5,linux,on-demand,0.03,USD,2026-03-01,core",
            "aws,*,fargate,linux,on-demand,0.04,USD,2026-03-01,core",
            "other,*,nvme,linux,on-demand,0.04,USD,2026-03-01,disk",
        ];
        let file = format!("{HEADER},component\n{}", rows.join("\n"));
        let unusable = read_price_file(file.as_bytes(), PriceKind::List)
            .unwrap()
            .unusable_rows;
        assert_eq!(
            Vec::from_iter(unusable.rows.iter().map(|row| row.line)),
            [3, 4, 6]
        );
        assert!(
            unusable.rows[0]
                .reason
                .contains("Its fees are gke, gke-extended.")
        );
    }

    #[test]
    fn instance_types_use_kubernetes_names() {
        let file =
            b"instance_type,vcpus,memory_mib,arch,gpus\nc1.xlarge,8,\"7,168\",i386 x86_64,\n";
        let facts = &read_instance_types(file, Some("aws")).unwrap()[0];
        assert_eq!(
            (facts.memory_mib, facts.arch.as_deref(), facts.gpus),
            (Some(7168), Some("amd64"), None)
        );
        assert_eq!(
            read_instance_types(file, None).unwrap_err()[0]
                .field
                .as_deref(),
            Some("cloud")
        );
    }

    proptest! {
        #[test]
        fn no_file_panics(price in "[-0-9.,eE\" é]{0,35}", tail: Vec<u8>) {
            let _ = read([format!("{HEADER}\n{}\n", ROW.replace("0.096", &price)).as_bytes(), &tail].concat());
        }
    }
}
