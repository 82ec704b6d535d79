//! Reads a row of a bill in FOCUS 1.0 or later, the format that the FinOps Foundation defines for
//! all clouds.
//!
//! The columns whose names begin with `x_` are single clouds' additions.

use rust_decimal::Decimal;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::Row;
use crate::domain::bills::cells::{self, cell};
use crate::domain::bills::charge::{BillRow, BillScope, StatedRow};
use crate::domain::bills::machine::Machine;
use crate::domain::prices::checks::currency;

/// The columns that say what was used. They go into stored hashes, so they must not change.
const USAGE: &[&str] = &["SkuId", "PricingUnit", "ConsumedUnit"];
/// The columns that tell apart two rows of the same usage. They go into stored hashes too.
const TERMS: &[&str] = &[
    "AvailabilityZone",
    "ChargeCategory",
    "ChargeClass",
    "ChargeDescription",
    "CommitmentDiscountId",
    "CommitmentDiscountStatus",
    "PricingCategory",
    "RegionId",
    "SkuPriceId",
    "Tags",
    "x_Operation",
    "x_SkuDetails",
    "x_SkuMeterId",
    "x_UsageType",
];

/// The columns that are read. A header that has the required ones is that of a FOCUS file.
pub const LAYOUT: Layout = Layout {
    required: &[
        "BilledCost",
        "EffectiveCost",
        "BillingCurrency",
        "ChargePeriodStart",
    ],
    optional: &[
        "AvailabilityZone",
        "BillingAccountId",
        "BillingPeriodStart",
        "ChargeCategory",
        "ChargeClass",
        "ChargeDescription",
        "ChargePeriodEnd",
        "CommitmentDiscountId",
        "CommitmentDiscountStatus",
        "ConsumedUnit",
        "PricingCategory",
        "PricingUnit",
        "ProviderName",
        "RegionId",
        "ResourceId",
        "ResourceName",
        "ServiceCategory",
        "ServiceName",
        "ServiceProviderName",
        "SkuId",
        "SkuPriceId",
        "SubAccountId",
        "Tags",
        "x_Operation",
        "x_SkuDetails",
        "x_SkuMeterCategory",
        "x_SkuMeterId",
        "x_UsageType",
    ],
    aliases: &[],
    decimals: &["BilledCost", "EffectiveCost"],
};

pub fn read(row: &Row) -> Result<BillRow, Invalid> {
    let starts_at = row.time("ChargePeriodStart")?;
    let currency = row.parse("BillingCurrency", currency)?;
    let instance = running_machine(row).map(|machine| machine.instance);
    let invoiced = cost(row, "BilledCost", &currency, instance.as_deref())?;
    let amortised = cost(row, "EffectiveCost", &currency, instance.as_deref())?;

    // FOCUS 1.3 renamed the column.
    let provider_column = filled_or(row, "ProviderName", "ServiceProviderName");
    let scope = BillScope {
        provider: cells::name(row, provider_column).to_lowercase(),
        account: cells::account(row, "BillingAccountId")?,
        sub_account: cells::sub_account(row, "SubAccountId")?,
        period: cells::period(row, "BillingPeriodStart", starts_at)?,
        currency,
    };
    let ends_at = cells::end(row, "ChargePeriodEnd", starts_at, instance.as_deref())?;

    Ok(BillRow::from(StatedRow {
        scope,
        starts_at,
        ends_at,
        service: cells::name(row, "ServiceName"),
        resource: cell(row, "ResourceId").unwrap_or_default(),
        instance,
        usage: cells::texts(row, USAGE),
        terms: cells::texts(row, TERMS),
        invoiced,
        amortised,
    }))
}

/// Reads a cost. An empty one is zero, unless the row pays for the running time of an `instance`.
fn cost(
    row: &Row,
    column: &str,
    currency: &str,
    instance: Option<&str>,
) -> Result<Decimal, Invalid> {
    let amount = cells::amount(row, column, currency)?;
    match instance {
        Some(_) => cells::required(amount, column),
        None => Ok(amount.unwrap_or_default()),
    }
}

/// The `preferred` column if the row has a value in it, and otherwise the `fallback`.
fn filled_or<'a>(row: &Row, preferred: &'a str, fallback: &'a str) -> &'a str {
    match cell(row, preferred) {
        Some(_) => preferred,
        None => fallback,
    }
}

/// The machine whose running time the row pays for. A column that is empty or missing speaks
/// neither for nor against.
fn running_machine(row: &Row) -> Option<Machine> {
    let machine = Machine::of_resource(cell(row, "ResourceId")?, cell(row, "ResourceName"))?;

    let commitment_status = cell(row, "CommitmentDiscountStatus").unwrap_or_default();
    let is_unused_commitment = commitment_status.eq_ignore_ascii_case("Unused");
    let is_usage = is_empty_or(row, "ChargeCategory", "Usage") && !is_unused_commitment;

    // Azure names the service after the resource, so only the meter tells a machine from its
    // licence.
    let service = cells::name(row, filled_or(row, "x_SkuMeterCategory", "ServiceName"));
    let is_compute = is_empty_or(row, "ServiceCategory", "Compute") && machine.is_run_by(&service);

    let unit = cell(row, "PricingUnit").or(cell(row, "ConsumedUnit"));
    let is_time = unit.is_none_or(|unit| measures_running_time(unit, machine.cloud));

    (is_usage && is_compute && is_time).then_some(machine)
}

fn is_empty_or(row: &Row, column: &str, word: &str) -> bool {
    cell(row, column).is_none_or(|text| text.eq_ignore_ascii_case(word))
}

/// The compute service also bills data transfer under a machine's id, and on AWS its CPU credits.
fn measures_running_time(unit: &str, cloud: Cloud) -> bool {
    let unit = unit.to_lowercase();
    let is_time = unit.contains("hour") || unit.contains("hr") || unit.contains("second");
    let is_cpu_credit = cloud == Cloud::Aws && unit.starts_with("vcpu");
    is_time && !is_cpu_credit
}
