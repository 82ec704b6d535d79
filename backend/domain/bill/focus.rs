//! FOCUS 1.0 and later.

use super::{Charge, Charged, amount, cell, instance, stated_amount, times, words};
use crate::domain::{
    invalid::Invalid,
    price::file::currency,
    table::{Layout, Row},
};

pub const LAYOUT: Layout = Layout {
    required: &["BilledCost", "EffectiveCost", "BillingCurrency", "ChargePeriodStart"],
    optional: &[
        "BillingAccountId",
        "BillingPeriodStart",
        "ChargeCategory",
        "CommitmentDiscountStatus",
        "PricingUnit",
        "ConsumedUnit",
        "ProviderName",
        "ServiceProviderName",
        "ResourceId",
        "ResourceName",
        "ServiceName",
    ],
    aliases: &[],
    decimals: &["BilledCost", "EffectiveCost"],
};

pub fn read(row: &Row) -> Result<Option<(Charge, Charged)>, Invalid> {
    let (starts_at, period) = times(row, "ChargePeriodStart", "BillingPeriodStart")?;
    let is = |column, word: &str| cell(row, column).map(|text| text.eq_ignore_ascii_case(word));
    // Data transfer is billed under the instance's id too.
    let unit = cell(row, "PricingUnit").or(cell(row, "ConsumedUnit")).map(str::to_lowercase);
    let is_time = unit.is_none_or(|unit| ["hour", "hr", "second"].iter().any(|word| unit.contains(word)));
    let is_usage =
        is("ChargeCategory", "Usage") != Some(false) && is("CommitmentDiscountStatus", "Unused") != Some(true);
    let charge = Charge {
        provider: words(row, if cell(row, "ProviderName").is_some() { "ProviderName" } else { "ServiceProviderName" })
            .to_lowercase(),
        account: words(row, "BillingAccountId"),
        period,
        starts_at,
        service: words(row, "ServiceName"),
        instance: cell(row, "ResourceId")
            .filter(|_| is_time && is_usage)
            .and_then(|id| instance(id, cell(row, "ResourceName"))),
        currency: row.parse("BillingCurrency", currency)?,
    };
    let amount = if charge.instance.is_some() { stated_amount } else { amount };
    Ok(Some((charge, Charged { invoiced: amount(row, "BilledCost")?, amortised: amount(row, "EffectiveCost")? })))
}
