//! Reads a row of AWS's Cost and Usage Report (CUR) 2.0.
//!
//! A CUR has no single column for the amortised cost. Which one has it depends on the type of the
//! line item: plain usage, usage that a reservation or a Savings Plan covers, or a fee for one of
//! those.

use rust_decimal::Decimal;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::table::layout::Layout;
use crate::domain::base::table::row::Row;
use crate::domain::bills::cells::{self, cell};
use crate::domain::bills::charge::{BillRow, BillScope, StatedRow};
use crate::domain::bills::machine::Machine;
use crate::domain::prices::checks::currency;

/// The two columns that have one kind of cost.
struct CostColumns {
    /// The cost before negotiated discounts.
    gross: &'static str,
    /// The cost after them. Only the report of an account that has such discounts fills this in.
    net: &'static str,
}

const UNBLENDED: CostColumns = CostColumns {
    gross: "line_item_unblended_cost",
    net: "line_item_net_unblended_cost",
};
const RESERVED: CostColumns = CostColumns {
    gross: "reservation_effective_cost",
    net: "reservation_net_effective_cost",
};
const UNUSED_UPFRONT: CostColumns = CostColumns {
    gross: "reservation_unused_amortized_upfront_fee_for_billing_period",
    net: "reservation_net_unused_amortized_upfront_fee_for_billing_period",
};
const UNUSED_RECURRING: CostColumns = CostColumns {
    gross: "reservation_unused_recurring_fee",
    net: "reservation_net_unused_recurring_fee",
};
const PLAN_COVERED: CostColumns = CostColumns {
    gross: "savings_plan_savings_plan_effective_cost",
    net: "savings_plan_net_savings_plan_effective_cost",
};
const PLAN_UPFRONT: CostColumns = CostColumns {
    gross: "savings_plan_amortized_upfront_commitment_for_billing_period",
    net: "savings_plan_net_amortized_upfront_commitment_for_billing_period",
};
const PLAN_RECURRING: CostColumns = CostColumns {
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

/// The columns that say what was used. They go into stored hashes, so they must not change.
const USAGE: &[&str] = &["line_item_usage_type", "line_item_operation"];
/// The columns that tell apart two rows of the same usage. They go into stored hashes too.
const TERMS: &[&str] = &[
    "line_item_availability_zone",
    "line_item_line_item_description",
    "line_item_line_item_type",
    "pricing_rate_code",
    "reservation_reservation_a_r_n",
    "resource_tags",
    "savings_plan_savings_plan_a_r_n",
];

/// The columns that are read. A header that has the required ones is that of a CUR.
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

/// Returns `None` for a row that must not be counted.
pub fn read(row: &Row) -> Result<Option<BillRow>, Invalid> {
    // Split line items divide a node's cost among its pods, and would count it twice.
    if cell(row, "split_line_item_parent_resource_id").is_some() {
        return Ok(None);
    }

    let starts_at = row.time("line_item_usage_start_date")?;
    let currency = row.parse("line_item_currency_code", currency)?;
    let item = LineItem {
        row,
        item_type: row.text("line_item_line_item_type")?,
        currency: &currency,
    };
    let invoiced = item.invoiced()?;
    let amortised = item.amortised()?;
    let instance = item.running_machine().map(|machine| machine.instance);

    let scope = BillScope {
        provider: "aws".to_owned(),
        account: cells::account(row, "bill_payer_account_id")?,
        sub_account: cells::sub_account(row, "line_item_usage_account_id")?,
        period: cells::period(row, "bill_billing_period_start_date", starts_at)?,
        currency,
    };
    let end_column = "line_item_usage_end_date";
    let ends_at = cells::end(row, end_column, starts_at, instance.as_deref())?;

    Ok(Some(BillRow::from(StatedRow {
        scope,
        starts_at,
        ends_at,
        service: cells::name(row, "line_item_product_code"),
        resource: cell(row, "line_item_resource_id").unwrap_or_default(),
        instance,
        usage: cells::texts(row, USAGE),
        terms: cells::texts(row, TERMS),
        invoiced,
        amortised,
    })))
}

/// A row, with the two cells that the reading of its amounts depends on.
struct LineItem<'a> {
    row: &'a Row<'a>,
    item_type: &'a str,
    currency: &'a str,
}

impl LineItem<'_> {
    fn has_type(&self, item_type: &str) -> bool {
        self.item_type.eq_ignore_ascii_case(item_type)
    }

    fn amount(&self, column: &str) -> Result<Option<Decimal>, Invalid> {
        cells::amount(self.row, column, self.currency)
    }

    /// What was paid: the net cost where it is filled in, and otherwise the gross cost.
    fn paid(&self, cost: &CostColumns) -> Result<Option<Decimal>, Invalid> {
        match self.amount(cost.net)? {
            Some(net) => Ok(Some(net)),
            None => self.amount(cost.gross),
        }
    }

    fn invoiced(&self) -> Result<Decimal, Invalid> {
        let is_discount = NEGOTIATED_DISCOUNTS.iter().any(|name| self.has_type(name));
        let is_taken_off_already = is_discount && self.row.has(UNBLENDED.net);
        let amount = if is_taken_off_already {
            self.amount(UNBLENDED.net)?
        } else {
            self.paid(&UNBLENDED)?
        };
        Ok(amount.unwrap_or_default())
    }

    /// The columns with the amortised cost, if this is a row of usage.
    fn usage_cost_columns(&self) -> Option<CostColumns> {
        if self.has_type("Usage") {
            Some(UNBLENDED)
        } else if self.has_type("DiscountedUsage") {
            Some(RESERVED)
        } else if self.has_type("SavingsPlanCoveredUsage") {
            Some(PLAN_COVERED)
        } else {
            None
        }
    }

    fn amortised(&self) -> Result<Decimal, Invalid> {
        if let Some(cost) = self.usage_cost_columns() {
            return cells::required(self.paid(&cost)?, cost.gross);
        }

        let buys_reservation =
            self.has_type("Fee") && cell(self.row, "reservation_reservation_a_r_n").is_some();
        if buys_reservation
            || self.has_type("SavingsPlanUpfrontFee")
            || self.has_type("SavingsPlanNegation")
        {
            // The rows of the usage that the commitment covers have this cost.
            return Ok(Decimal::ZERO);
        }

        // Of a recurring fee, only the part that covered no usage is left to count.
        if self.has_type("RIFee") {
            let upfront = self.paid(&UNUSED_UPFRONT)?.unwrap_or_default();
            let recurring = self.paid(&UNUSED_RECURRING)?.unwrap_or_default();
            return Ok(upfront + recurring);
        }
        if self.has_type("SavingsPlanRecurringFee") {
            return self.unused_savings_plan();
        }
        self.invoiced()
    }

    /// The part of a Savings Plan's commitment that was not used. It has no net column, so it gets
    /// the discount that the plan's fee has.
    fn unused_savings_plan(&self) -> Result<Decimal, Invalid> {
        let committed = self.amount(PLAN_COMMITTED)?.unwrap_or_default();
        let used = self.amount(PLAN_USED)?.unwrap_or_default();
        let unused = committed - used;

        let net_upfront = self.amount(PLAN_UPFRONT.net)?;
        let net_recurring = self.amount(PLAN_RECURRING.net)?;
        let fees: &[CostColumns] = if net_upfront.is_some() || net_recurring.is_some() {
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
        cells::storable_amount(discounted, PLAN_COMMITTED)
    }

    /// The machine whose running time the row pays for.
    fn running_machine(&self) -> Option<Machine> {
        let machine = Machine::of_resource(cell(self.row, "line_item_resource_id")?, None)?;
        let is_usage = self.usage_cost_columns().is_some();

        let product = cell(self.row, "line_item_product_code").unwrap_or_default();
        let is_compute = machine.is_run_by(product);

        // Running time is `BoxUsage:m5.large` or `SpotUsage:m5.large`, unlike data transfer and CPU
        // credits.
        let usage_type = cell(self.row, "line_item_usage_type");
        let is_time = usage_type.is_none_or(|name| name.to_lowercase().contains("usage"));

        (is_usage && is_compute && is_time).then_some(machine)
    }
}
