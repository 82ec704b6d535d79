//! AWS's Cost and Usage Report 2.0. Which column has the amortised cost depends on a row's type.

use rust_decimal::Decimal;

use super::{Charge, Charged, amount, cell, instance, stated_amount, times, words};
use crate::domain::{
    invalid::Invalid,
    price::file::currency,
    table::{Layout, Row},
};

const UNBLENDED: &str = "line_item_unblended_cost";
const RESERVED: &str = "reservation_effective_cost";
const COVERED: &str = "savings_plan_savings_plan_effective_cost";
const COMMITTED: &str = "savings_plan_total_commitment_to_date";
const USED: &str = "savings_plan_used_commitment";
const UNUSED_UPFRONT: &str = "reservation_unused_amortized_upfront_fee_for_billing_period";
const UNUSED_RECURRING: &str = "reservation_unused_recurring_fee";

pub const LAYOUT: Layout = Layout {
    required: &["line_item_line_item_type", UNBLENDED, "line_item_usage_start_date", "line_item_currency_code"],
    optional: &[
        "bill_billing_period_start_date",
        "bill_payer_account_id",
        "line_item_product_code",
        "line_item_resource_id",
        "line_item_usage_type",
        "reservation_reservation_a_r_n",
        "split_line_item_parent_resource_id",
        RESERVED,
        COVERED,
        COMMITTED,
        USED,
        UNUSED_UPFRONT,
        UNUSED_RECURRING,
    ],
    aliases: &[],
    decimals: &[UNBLENDED, RESERVED, COVERED],
};

pub fn read(row: &Row) -> Result<Option<(Charge, Charged)>, Invalid> {
    // These divide a node's cost among its pods, and would count it twice.
    if cell(row, "split_line_item_parent_resource_id").is_some() {
        return Ok(None);
    }
    let (starts_at, period) = times(row, "line_item_usage_start_date", "bill_billing_period_start_date")?;
    let invoiced = amount(row, UNBLENDED)?;
    let needed = |column| stated_amount(row, column);
    let (amortised, is_usage) = match row.text("line_item_line_item_type")? {
        "Usage" => (needed(UNBLENDED)?, true),
        "DiscountedUsage" => (needed(RESERVED)?, true),
        "SavingsPlanCoveredUsage" => (needed(COVERED)?, true),
        "SavingsPlanNegation" | "SavingsPlanUpfrontFee" => (Decimal::ZERO, false),
        "Fee" if cell(row, "reservation_reservation_a_r_n").is_some() => (Decimal::ZERO, false),
        "SavingsPlanRecurringFee" => (amount(row, COMMITTED)? - amount(row, USED)?, false),
        "RIFee" => (amount(row, UNUSED_UPFRONT)? + amount(row, UNUSED_RECURRING)?, false),
        _ => (invoiced, false),
    };
    // `BoxUsage:m5.large` and `SpotUsage:m5.large`, as against data transfer and CPU credits.
    let is_time = cell(row, "line_item_usage_type").is_none_or(|kind| kind.contains("Usage"));
    let charge = Charge {
        provider: "aws".to_owned(),
        account: words(row, "bill_payer_account_id"),
        period,
        starts_at,
        service: words(row, "line_item_product_code"),
        instance: cell(row, "line_item_resource_id").filter(|_| is_usage && is_time).and_then(|id| instance(id, None)),
        currency: row.parse("line_item_currency_code", currency)?,
    };
    Ok(Some((charge, Charged { invoiced, amortised })))
}
