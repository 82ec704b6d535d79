//! Reads the two kinds of CSV file that users import: prices, and the facts about instance types.
//!
//! A file is taken whole or not at all. A row may repeat an earlier one, but not contradict it.

use std::collections::HashMap;
use std::str::FromStr;

use rust_decimal::Decimal;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::money::Money;
use crate::domain::base::spelling::letters;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::read;
use crate::domain::base::table::row::Row;
use crate::domain::base::time::Time;
use crate::domain::prices::checks::{currency, rate};
use crate::domain::prices::columns::OtherColumns;
use crate::domain::prices::instance_type::{InstanceType, kubernetes_arch, type_key};
use crate::domain::prices::price::{
    ANY_OS, ANY_REGION, OTHER_CLOUD, Price, PriceComponent, PriceKind, Unit,
};
use crate::domain::prices::usability::UnusableRows;

/// The largest file that may be imported.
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
    optional: &[
        "cloud",
        "arch",
        "gpus",
        "gpu_model",
        "local_ssd_gib",
        "max_pods",
        "instance_store_gb",
    ],
    aliases: &[
        ("slug", "instance_type"),
        ("architecture", "arch"),
        ("gpu", "gpus"),
        ("gpu_count", "gpus"),
    ],
    decimals: &["vcpus"],
};

/// What was read from a price file.
pub struct PriceFile {
    pub prices: Vec<Price>,
    /// The headings of the columns that were not read.
    pub other_columns: Vec<String>,
    pub unusable_rows: UnusableRows,
}

/// The first row that spoke of something. Later rows about the same thing must agree with it.
struct FirstRow<T> {
    line: u64,
    content: T,
}

/// Two rows with the same key price the same thing from the same time on.
#[derive(PartialEq, Eq, Hash)]
struct PriceKey {
    kind: PriceKind,
    cloud: String,
    series: String,
    valid_from: Time,
}

/// Two rows with the same key describe the same instance type.
#[derive(PartialEq, Eq, Hash)]
struct InstanceTypeKey {
    cloud: String,
    type_key: String,
}

/// Reads a price file. `default_kind` is for the rows that state no kind.
pub fn read_price_file(bytes: &[u8], default_kind: PriceKind) -> Result<PriceFile, Vec<Invalid>> {
    let mut other_columns = OtherColumns::new(&PRICES);
    let mut unusable_rows = UnusableRows::default();
    let mut first_rows = HashMap::new();

    let table = read::read(bytes, &PRICES, |row| {
        other_columns.check(row)?;
        let price = read_price(row, default_kind)?;
        unusable_rows.check(&price, row.line);
        drop_repeated_price(price, row.line, &mut first_rows)
    })?;

    Ok(PriceFile {
        prices: table.rows.into_iter().flatten().collect(),
        other_columns: table.other_columns,
        unusable_rows,
    })
}

/// Reads only the prices of a price file.
#[cfg(test)]
pub fn read_prices(bytes: &[u8], default_kind: PriceKind) -> Result<Vec<Price>, Vec<Invalid>> {
    read_price_file(bytes, default_kind).map(|file| file.prices)
}

fn read_price(row: &Row, default_kind: PriceKind) -> Result<Price, Invalid> {
    let valid_from = row.time("as_of")?;
    let valid_to = row.filled("valid_to", |column| row.time(column))?;
    if valid_to.is_some_and(|to| to <= valid_from) {
        return Err(Invalid::field("valid_to", "must be after as_of"));
    }

    let currency = row.parse("currency", currency)?;
    let kind = row.parse_optional("kind", parse_word)?;
    let cloud = row.parse("cloud", parse_cloud)?;
    let region = row.parse("region", parse_region)?;
    let zone = row.parse_optional("zone", parse_place)?;
    let component = row.parse_optional("component", parse_word)?;
    let item = row.text("instance_type")?.to_owned();
    let os = row.parse("os", parse_os)?;
    let capacity_type = row.parse("capacity_type", parse_capacity_type)?;
    let rate = read_rate(row, "price_per_hour", &currency)?;
    let unit = row.parse_optional("unit", parse_unit)?;
    let monthly_cap = row.filled("monthly_cap", |column| read_rate(row, column, &currency))?;

    Ok(Price {
        kind: kind.unwrap_or(default_kind),
        cloud,
        region,
        zone,
        component: component.unwrap_or(PriceComponent::Instance),
        item,
        os,
        capacity_type,
        rate,
        unit: unit.unwrap_or(Unit::Hour),
        currency,
        monthly_cap,
        estimate: false,
        valid_from,
        valid_to,
    })
}

fn read_rate(row: &Row, column: &str, currency: &str) -> Result<Money, Invalid> {
    let amount = row.amount(column, currency)?;
    rate(amount).map_err(|message| Invalid::field(column, message))
}

/// Returns `None` for a price that an earlier row gave, and refuses one that contradicts that row.
fn drop_repeated_price(
    price: Price,
    line: u64,
    first_rows: &mut HashMap<PriceKey, FirstRow<String>>,
) -> Result<Option<Price>, Invalid> {
    let key = PriceKey {
        kind: price.kind,
        cloud: price.cloud.clone(),
        series: price.series(),
        valid_from: price.valid_from,
    };
    let terms = terms_in_words(&price);

    let Some(first) = first_rows.get(&key) else {
        first_rows.insert(
            key,
            FirstRow {
                line,
                content: terms,
            },
        );
        return Ok(Some(price));
    };
    if first.content != terms {
        let message = format!(
            "is {terms}, but line {} gives {} for the same machine and time; remove one",
            first.line, first.content
        );
        return Err(Invalid::field("price_per_hour", message));
    }
    Ok(None)
}

/// Words everything in which two prices with the same [`PriceKey`] can differ.
fn terms_in_words(price: &Price) -> String {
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

/// Reads a file of instance types. `default_cloud` is for the rows that state no cloud.
pub fn read_instance_types(
    bytes: &[u8],
    default_cloud: Option<&str>,
) -> Result<Vec<InstanceType>, Vec<Invalid>> {
    let default_cloud = default_cloud
        .map(parse_cloud)
        .transpose()
        .map_err(|message| vec![Invalid::field("cloud", message)])?;

    let mut first_rows = HashMap::new();
    let table = read::read(bytes, &INSTANCE_TYPES, |row| {
        let facts = read_instance_type(row, default_cloud.as_deref())?;
        drop_repeated_type(facts, row.line, &mut first_rows)
    })?;
    Ok(table.rows.into_iter().flatten().collect())
}

fn read_instance_type(row: &Row, default_cloud: Option<&str>) -> Result<InstanceType, Invalid> {
    let vcpus = row.decimal("vcpus")?.normalize();
    if vcpus <= Decimal::ZERO {
        return Err(Invalid::field("vcpus", "must be above zero"));
    }
    let memory_mib = match row.whole("memory_mib")? {
        // Published tables write 0 for a size that they do not know.
        0 => None,
        mib => Some(mib),
    };

    let stated_cloud = row.parse_optional("cloud", parse_cloud)?;
    let Some(cloud) = stated_cloud.or(default_cloud.map(str::to_owned)) else {
        let message = "is missing; add the column, or choose a cloud for the whole file";
        return Err(Invalid::field("cloud", message));
    };

    Ok(InstanceType {
        cloud,
        name: row.text("instance_type")?.to_owned(),
        vcpus: Some(vcpus),
        memory_mib,
        arch: row.parse_optional("arch", |arch| Ok(kubernetes_arch(arch)))?,
        gpus: row.filled("gpus", |column| row.whole(column))?,
        gpu_model: row.parse_optional("gpu_model", |model| Ok(model.to_lowercase()))?,
        local_ssd_gib: row.filled("local_ssd_gib", |column| row.whole(column))?,
        max_pods: row.filled("max_pods", |column| row.whole(column))?,
        instance_store_gb: row.filled("instance_store_gb", |column| row.whole(column))?,
        zones: None,
    })
}

/// Returns `None` for a type that an earlier row gave, and refuses one that contradicts that row.
fn drop_repeated_type(
    mut facts: InstanceType,
    line: u64,
    first_rows: &mut HashMap<InstanceTypeKey, FirstRow<InstanceType>>,
) -> Result<Option<InstanceType>, Invalid> {
    let key = InstanceTypeKey {
        cloud: facts.cloud.clone(),
        type_key: type_key(&facts.name),
    };
    let Some(first) = first_rows.get(&key) else {
        let content = facts.clone();
        first_rows.insert(key, FirstRow { line, content });
        return Ok(Some(facts));
    };

    // Another spelling of the name is no contradiction.
    facts.name.clone_from(&first.content.name);
    if facts != first.content {
        let message = format!(
            "line {} gives other facts for this type; remove one",
            first.line
        );
        return Err(Invalid::field("instance_type", message));
    }
    Ok(None)
}

/// Reads a word of a vocabulary, in any case.
fn parse_word<T: FromStr<Err = String>>(word: &str) -> Result<T, String> {
    word.to_lowercase().parse()
}

fn parse_cloud(name: &str) -> Result<String, String> {
    let name = name.to_lowercase();
    if name != OTHER_CLOUD
        && let Err(not_one_of_the_clouds) = name.parse::<Cloud>()
    {
        return Err(format!("{not_one_of_the_clouds}, {OTHER_CLOUD}"));
    }
    Ok(name)
}

fn parse_region(region: &str) -> Result<String, String> {
    if region == ANY_REGION {
        return Ok(region.to_owned());
    }
    parse_place(region)
}

/// Reads a region or zone, which must be able to equal a node's label.
fn parse_place(code: &str) -> Result<String, String> {
    let is_code = code
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if !is_code {
        return Err(format!(
            "{code:?} is not a code as nodes' labels have it, such as us-east-1"
        ));
    }
    Ok(code.to_lowercase())
}

fn parse_os(os: &str) -> Result<String, String> {
    let os = os.to_lowercase();
    match os.as_str() {
        "linux" | "windows" | ANY_OS => Ok(os),
        _ => Err(format!("{os:?} is not one of linux, windows, *")),
    }
}

fn parse_capacity_type(word: &str) -> Result<CapacityType, String> {
    // A capacity block's label reads as `reserved`, but its price must not be given to ordinary
    // reservations.
    let is_capacity_block = word.to_lowercase().contains("block");
    match CapacityType::from_label(word) {
        Some(capacity_type) if !is_capacity_block => Ok(capacity_type),
        // This fails, with a message that lists the valid words.
        _ => word.parse(),
    }
}

/// Reads a unit, also as the clouds' price lists write it, such as `Hrs` or `1 Month`.
fn parse_unit(word: &str) -> Result<Unit, String> {
    // Without its point, `.1 hour` would pass for one hour.
    if word.contains('.') {
        return word.parse();
    }
    match letters(word).as_str() {
        "h" | "hr" | "hrs" | "hour" | "hours" | "hourly" | "1hour" => Ok(Unit::Hour),
        "mo" | "month" | "monthly" | "1month" => Ok(Unit::Month),
        _ => word.parse(),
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

    fn first_fault(file: impl AsRef<[u8]>) -> String {
        read(file).unwrap_err().remove(0)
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
        assert_eq!(expected[0].rate.to_string(), "0.096");
        assert_eq!(expected[0].valid_from, time::at("00:00"));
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

        let no_currency = HEADER.replace(",currency", "");
        assert!(first_fault(no_currency).starts_with("line 1, currency: the header lacks"));

        let open_quote = format!("{HEADER},note\n{ROW},\"agreed\n{ROW},\n");
        assert!(first_fault(open_quote).starts_with("line 2: a quote is left open"));

        let with_semicolons = format!("{HEADER}\n{ROW}").replace(',', ";");
        assert!(first_fault(with_semicolons.replace("0.096", "1.234")).contains("or thousands"));

        assert!(first_fault(HEADER).contains("no rows"));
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
        assert_eq!(facts.memory_mib, Some(7168));
        assert_eq!(facts.arch.as_deref(), Some("amd64"));
        assert_eq!(facts.gpus, None);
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
            let start = format!("{HEADER}\n{}\n", ROW.replace("0.096", &price));
            let _ = read([start.as_bytes(), &tail].concat());
        }
    }
}
