//! AWS's Cost and Usage Report 2.0. Which column has the amortised cost depends on a row's type.

use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::Row;
use crate::domain::bills::cells::{self, cell, words};
use crate::domain::bills::charge::{BillRow, BillScope, Stated};
use crate::domain::bills::machine::Machine;
use crate::domain::prices::file::currency;

/// A column of cost, and its twin, which has the cost after negotiated discounts where there are any.
struct Cost {
    gross: &'static str,
    net: &'static str,
}

const UNBLENDED: Cost = Cost {
    gross: "line_item_unblended_cost",
    net: "line_item_net_unblended_cost",
};
const RESERVED: Cost = Cost {
    gross: "reservation_effective_cost",
    net: "reservation_net_effective_cost",
};
const UNUSED_UPFRONT: Cost = Cost {
    gross: "reservation_unused_amortized_upfront_fee_for_billing_period",
    net: "reservation_net_unused_amortized_upfront_fee_for_billing_period",
};
const UNUSED_RECURRING: Cost = Cost {
    gross: "reservation_unused_recurring_fee",
    net: "reservation_net_unused_recurring_fee",
};
const PLAN_COVERED: Cost = Cost {
    gross: "savings_plan_savings_plan_effective_cost",
    net: "savings_plan_net_savings_plan_effective_cost",
};
const PLAN_UPFRONT: Cost = Cost {
    gross: "savings_plan_amortized_upfront_commitment_for_billing_period",
    net: "savings_plan_net_amortized_upfront_commitment_for_billing_period",
};
const PLAN_RECURRING: Cost = Cost {
    gross: "savings_plan_recurring_commitment_for_billing_period",
    net: "savings_plan_net_recurring_commitment_for_billing_period",
};
const PLAN_COMMITTED: &str = "savings_plan_total_commitment_to_date";
const PLAN_USED: &str = "savings_plan_used_commitment";

/// The types of row that state a discount which the other rows' net costs already have.
const NEGOTIATED_DISCOUNTS: &[&str] = &[
    "Discount",
    "DistributorDiscount",
    "EdpDiscount",
    "PrivateRateDiscount",
    "SppDiscount",
];

const USAGE: &[&str] = &["line_item_usage_type", "line_item_operation"];
const TERMS: &[&str] = &[
    "line_item_availability_zone",
    "line_item_line_item_description",
    "line_item_line_item_type",
    "pricing_rate_code",
    "reservation_reservation_a_r_n",
    "resource_tags",
    "savings_plan_savings_plan_a_r_n",
];

pub const LAYOUT: Layout = Layout {
    required: &[
        "line_item_line_item_type",
        UNBLENDED.gross,
        "line_item_usage_start_date",
        "line_item_currency_code",
    ],
    optional: &[
        "bill_billing_period_start_date",
        "bill_payer_account_id",
        "line_item_availability_zone",
        "line_item_line_item_description",
        "line_item_operation",
        "line_item_product_code",
        "line_item_resource_id",
        "line_item_usage_account_id",
        "line_item_usage_end_date",
        "line_item_usage_type",
        "pricing_rate_code",
        "reservation_reservation_a_r_n",
        "resource_tags",
        "savings_plan_savings_plan_a_r_n",
        "split_line_item_parent_resource_id",
        UNBLENDED.net,
        RESERVED.gross,
        RESERVED.net,
        UNUSED_UPFRONT.gross,
        UNUSED_UPFRONT.net,
        UNUSED_RECURRING.gross,
        UNUSED_RECURRING.net,
        PLAN_COVERED.gross,
        PLAN_COVERED.net,
        PLAN_UPFRONT.gross,
        PLAN_UPFRONT.net,
        PLAN_RECURRING.gross,
        PLAN_RECURRING.net,
        PLAN_COMMITTED,
        PLAN_USED,
    ],
    aliases: &[],
    decimals: &[
        UNBLENDED.gross,
        UNBLENDED.net,
        RESERVED.gross,
        RESERVED.net,
        PLAN_COVERED.gross,
        PLAN_COVERED.net,
    ],
};

pub fn read(row: &Row) -> Result<Option<BillRow>, Invalid> {
    // These divide a node's cost among its pods, and would count it twice.
    if cell(row, "split_line_item_parent_resource_id").is_some() {
        return Ok(None);
    }
    let starts_at = row.time("line_item_usage_start_date")?;
    let currency = row.parse("line_item_currency_code", currency)?;
    let line = Line {
        row,
        kind: row.text("line_item_line_item_type")?,
        currency: &currency,
    };
    let invoiced = line.invoiced()?;
    let amortised = line.amortised()?;
    let instance = line.running_machine().map(|machine| machine.instance);

    let scope = BillScope {
        provider: "aws".to_owned(),
        account: cells::account(row, "bill_payer_account_id")?,
        sub_account: cells::sub_account(row, "line_item_usage_account_id")?,
        period: cells::period(row, "bill_billing_period_start_date", starts_at)?,
        currency,
    };
    Ok(Some(BillRow::from(Stated {
        scope,
        starts_at,
        ends_at: cells::end(
            row,
            "line_item_usage_end_date",
            starts_at,
            instance.is_some(),
        )?,
        service: words(row, "line_item_product_code"),
        resource: cell(row, "line_item_resource_id").unwrap_or_default(),
        instance,
        usage: cells::cells(row, USAGE),
        terms: cells::cells(row, TERMS),
        invoiced,
        amortised,
    })))
}

struct Line<'a> {
    row: &'a Row<'a>,
    kind: &'a str,
    currency: &'a str,
}

impl Line<'_> {
    fn is(&self, kind: &str) -> bool {
        self.kind.eq_ignore_ascii_case(kind)
    }

    fn amount(&self, column: &str) -> Result<Option<Decimal>, Invalid> {
        cells::amount(self.row, column, self.currency)
    }

    /// What was paid: the net cost where it is filled.
    fn paid(&self, cost: &Cost) -> Result<Option<Decimal>, Invalid> {
        match self.amount(cost.net)? {
            Some(net) => Ok(Some(net)),
            None => self.amount(cost.gross),
        }
    }

    fn invoiced(&self) -> Result<Decimal, Invalid> {
        let is_discount = NEGOTIATED_DISCOUNTS.iter().any(|kind| self.is(kind));
        let is_taken_off_already = is_discount && self.row.has(UNBLENDED.net);
        let amount = if is_taken_off_already {
            self.amount(UNBLENDED.net)?
        } else {
            self.paid(&UNBLENDED)?
        };
        Ok(amount.unwrap_or_default())
    }

    /// The column with the amortised cost, if this is a row of usage.
    fn cost_of_usage(&self) -> Option<Cost> {
        if self.is("Usage") {
            Some(UNBLENDED)
        } else if self.is("DiscountedUsage") {
            Some(RESERVED)
        } else if self.is("SavingsPlanCoveredUsage") {
            Some(PLAN_COVERED)
        } else {
            None
        }
    }

    fn amortised(&self) -> Result<Decimal, Invalid> {
        if let Some(cost) = self.cost_of_usage() {
            return cells::required(self.paid(&cost)?, cost.gross);
        }
        let buys_reservation =
            self.is("Fee") && cell(self.row, "reservation_reservation_a_r_n").is_some();
        if buys_reservation || self.is("SavingsPlanUpfrontFee") || self.is("SavingsPlanNegation") {
            // The rows of the usage that it covers have this cost.
            return Ok(Decimal::ZERO);
        }
        if self.is("RIFee") {
            let upfront = self.paid(&UNUSED_UPFRONT)?.unwrap_or_default();
            let recurring = self.paid(&UNUSED_RECURRING)?.unwrap_or_default();
            return Ok(upfront + recurring);
        }
        if self.is("SavingsPlanRecurringFee") {
            return self.unused_savings_plan();
        }
        self.invoiced()
    }

    /// It has no net column, so it gets the discount that the plan's fee has.
    fn unused_savings_plan(&self) -> Result<Decimal, Invalid> {
        let committed = self.amount(PLAN_COMMITTED)?.unwrap_or_default();
        let used = self.amount(PLAN_USED)?.unwrap_or_default();
        let unused = committed - used;

        let discount_is_in_plan = self
            .amount(PLAN_UPFRONT.net)?
            .or(self.amount(PLAN_RECURRING.net)?)
            .is_some();
        let fees: &[Cost] = if discount_is_in_plan {
            &[PLAN_UPFRONT, PLAN_RECURRING]
        } else {
            &[UNBLENDED]
        };
        let mut gross = Decimal::ZERO;
        let mut net = Decimal::ZERO;
        for fee in fees {
            gross += self.amount(fee.gross)?.unwrap_or_default();
            net += self.paid(fee)?.unwrap_or_default();
        }
        let discounted = (unused * net).checked_div(gross).unwrap_or(unused);
        cells::in_range(discounted, PLAN_COMMITTED)
    }

    /// The machine whose running time the row pays for.
    fn running_machine(&self) -> Option<Machine> {
        let machine = Machine::named(cell(self.row, "line_item_resource_id")?, None)?;
        let is_usage = self.cost_of_usage().is_some();
        let is_compute =
            machine.is_run_by(cell(self.row, "line_item_product_code").unwrap_or_default());
        // `BoxUsage:m5.large` and `SpotUsage:m5.large`, as against data transfer and CPU credits.
        let is_time = cell(self.row, "line_item_usage_type")
            .is_none_or(|kind| kind.to_lowercase().contains("usage"));
        (is_usage && is_compute && is_time).then_some(machine)
    }
}
