//! FOCUS 1.0 and later.

use crate::domain::base::cloud::Cloud;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::Row;
use crate::domain::bills::cells::{self, cell, words};
use crate::domain::bills::charge::{BillRow, BillScope, Stated};
use crate::domain::bills::machine::Machine;
use crate::domain::prices::file::currency;

const USAGE: &[&str] = &["SkuId", "PricingUnit", "ConsumedUnit"];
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
    let amount = |column| {
        let amount = cells::amount(row, column, &currency)?;
        if instance.is_some() {
            cells::required(amount, column)
        } else {
            Ok(amount.unwrap_or_default())
        }
    };
    let invoiced = amount("BilledCost")?;
    let amortised = amount("EffectiveCost")?;

    // FOCUS 1.3 renamed the column.
    let provider_column = if cell(row, "ProviderName").is_some() {
        "ProviderName"
    } else {
        "ServiceProviderName"
    };
    let scope = BillScope {
        provider: words(row, provider_column).to_lowercase(),
        account: cells::account(row, "BillingAccountId")?,
        sub_account: cells::sub_account(row, "SubAccountId")?,
        period: cells::period(row, "BillingPeriodStart", starts_at)?,
        currency,
    };
    Ok(BillRow::from(Stated {
        scope,
        starts_at,
        ends_at: cells::end(row, "ChargePeriodEnd", starts_at, instance.is_some())?,
        service: words(row, "ServiceName"),
        resource: cell(row, "ResourceId").unwrap_or_default(),
        instance,
        usage: cells::cells(row, USAGE),
        terms: cells::cells(row, TERMS),
        invoiced,
        amortised,
    }))
}

/// The machine whose running time the row pays for. A column that is empty or missing speaks neither for nor against.
fn running_machine(row: &Row) -> Option<Machine> {
    let machine = Machine::named(cell(row, "ResourceId")?, cell(row, "ResourceName"))?;
    let may_be =
        |column, word: &str| cell(row, column).is_none_or(|text| text.eq_ignore_ascii_case(word));
    let is_unused = cell(row, "CommitmentDiscountStatus")
        .is_some_and(|status| status.eq_ignore_ascii_case("Unused"));
    let is_usage = may_be("ChargeCategory", "Usage") && !is_unused;

    // Azure names the service after the resource, so only the meter tells a machine from its licence.
    let service_column = if cell(row, "x_SkuMeterCategory").is_some() {
        "x_SkuMeterCategory"
    } else {
        "ServiceName"
    };
    let is_compute =
        may_be("ServiceCategory", "Compute") && machine.is_run_by(&words(row, service_column));

    let unit = cell(row, "PricingUnit").or(cell(row, "ConsumedUnit"));
    let is_time = unit.is_none_or(|unit| measures_running_time(unit, machine.cloud));
    (is_usage && is_compute && is_time).then_some(machine)
}

/// The compute service also bills data transfer under a machine's id, and on AWS its CPU credits.
fn measures_running_time(unit: &str, cloud: Cloud) -> bool {
    let unit = unit.to_lowercase();
    let is_cpu_credit = cloud == Cloud::Aws && unit.starts_with("vcpu");
    !is_cpu_credit
        && ["hour", "hr", "second"]
            .iter()
            .any(|word| unit.contains(word))
}
