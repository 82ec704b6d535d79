//! Cloud bills, in FOCUS or AWS CUR 2.0 form.

mod cur;
mod focus;

use std::io::Read;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    ids::BillId,
    invalid::Invalid,
    money::{Amounts, Money},
    table::{self, Row},
    time::{self, Time},
    vocabulary,
};

/// Unpacked.
pub const MAX_BYTES: u64 = 10 << 30;

vocabulary! {
    /// The form of a bill.
    BillFormat {
        Focus = "focus", "FOCUS";
        Cur = "cur", "AWS CUR 2.0";
    }
}

/// One row of a bill, or several that differ only in their amounts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Charge {
    pub provider: String,
    pub account: String,
    /// The start of its billing period.
    pub period: Time,
    pub starts_at: Time,
    pub service: String,
    /// The machine whose running time it pays for, as nodes' `instance_id` has it in lower case.
    pub instance: Option<String>,
    pub currency: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Charged {
    pub invoiced: Decimal,
    /// With commitments spread over the usage that they cover.
    pub amortised: Decimal,
}

/// An imported file, less what later deliveries have replaced.
#[derive(Debug, Serialize, ToSchema)]
pub struct Bill {
    pub id: BillId,
    pub name: String,
    pub delivery: Option<String>,
    /// Null while it is being read.
    pub format: Option<BillFormat>,
    /// False while it is being read. It counts only once it is complete.
    pub complete: bool,
    pub rows: i64,
    /// Of the request's body.
    pub bytes_read: i64,
    pub bytes_total: Option<i64>,
    pub from: Option<DateTime<Utc>>,
    /// The start of its last charge.
    pub to: Option<DateTime<Utc>>,
    /// FOCUS's `BilledCost`, or CUR's unblended cost.
    pub invoiced_cost: Amounts,
    /// FOCUS's `EffectiveCost`.
    pub amortised_cost: Amounts,
    /// The part of `amortised_cost` that is nodes' instance-hours.
    pub matched_cost: Amounts,
    pub imported_by: String,
    pub created_at: DateTime<Utc>,
}

/// Amortised cost that matched no node.
#[derive(Debug, Serialize, ToSchema)]
pub struct Unmatched {
    pub service: String,
    /// Set for the running time of a machine that is no known node.
    pub instance: Option<String>,
    pub amount: Money,
    pub currency: String,
}

/// Reads a bill as it streams in. `take` gets each row, and returns false to stop.
pub fn read(input: impl Read, mut take: impl FnMut(Charge, Charged) -> bool) -> Result<BillFormat, Invalid> {
    let formats = [BillFormat::Focus, BillFormat::Cur];
    let chosen = table::stream(input, &[&focus::LAYOUT, &cur::LAYOUT], |layout, row| {
        let found = if formats[layout] == BillFormat::Focus { focus::read(row)? } else { cur::read(row)? };
        Ok(found.is_none_or(|(mut charge, charged)| {
            // Only machines are needed by the hour.
            if charge.instance.is_none() {
                charge.starts_at = time::start_of_day(charge.starts_at);
            }
            take(charge, charged)
        }))
    })?;
    Ok(formats[chosen])
}

/// A cell's text, unless it is empty or spells null.
fn cell<'a>(row: &'a Row, column: &str) -> Option<&'a str> {
    row.optional(column).filter(|text| !text.eq_ignore_ascii_case("null"))
}

fn words(row: &Row, column: &str) -> String {
    super::text::clean(cell(row, column).unwrap_or_default(), 200)
}

/// An empty cell is nothing.
fn amount(row: &Row, column: &str) -> Result<Decimal, Invalid> {
    let amount = cell(row, column).map(|_| row.decimal(column)).transpose()?.unwrap_or_default().round_dp(14);
    (amount.abs() < Decimal::from(10_000_000_000i64))
        .then_some(amount)
        .ok_or_else(|| Invalid::field(column, "is too large for one row of a bill"))
}

/// An empty cell would make a machine's time read as free.
fn stated_amount(row: &Row, column: &str) -> Result<Decimal, Invalid> {
    cell(row, column).map_or_else(|| Err(Invalid::field(column, "is empty in a row of usage")), |_| amount(row, column))
}

/// When a charge starts, and when its billing period does.
fn times(row: &Row, start: &str, period: &str) -> Result<(Time, Time), Invalid> {
    let starts_at = row.parse(start, time::parse_cell)?;
    let period = cell(row, period).map(|_| row.parse(period, time::parse_cell)).transpose()?;
    Ok((starts_at, period.unwrap_or_else(|| time::start_of_month(starts_at))))
}

/// The machine or scale set that a resource id names, if it does.
fn instance(id: &str, name: Option<&str>) -> Option<String> {
    let id = super::text::clean(&id.to_lowercase(), 600);
    let last = id.rsplit('/').next().unwrap_or_default();
    let is_number = last.bytes().all(|byte| byte.is_ascii_digit());
    match () {
        _ if id.starts_with("i-") || id.contains(":instance/i-") => Some(last.to_owned()),
        _ if id.contains("/microsoft.compute/virtualmachine") => Some(id),
        // Google gives the instance's number, and nodes know its name.
        _ if id.contains("/instances/") && id.contains("/zones/") => Some(
            name.filter(|_| is_number)
                .and_then(|name| name.rsplit('/').next())
                .map_or(last.to_owned(), |name| super::text::clean(&name.to_lowercase(), 200)),
        ),
        _ => (is_number && last == id).then_some(id),
    }
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::*;

    fn rows(file: &str) -> Result<Vec<String>, String> {
        let mut rows = Vec::new();
        let take = |charge: Charge, charged: Charged| {
            rows.push(format!(
                "{} {} {}",
                charge.instance.unwrap_or(charge.service),
                charged.invoiced.normalize(),
                charged.amortised.normalize()
            ));
            true
        };
        read(file.as_bytes(), take).map_err(|fault| fault.to_string())?;
        Ok(rows)
    }

    const FOCUS: &str =
        "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,ChargeCategory,ResourceId,PricingUnit,ServiceName";

    #[test]
    fn only_usage_by_the_hour_goes_to_a_machine() {
        let file = format!(
            "{FOCUS}\n0,0.06,USD,2026-03-01T10:00:00Z,Usage,i-0A,Hours,EC2\n0.5,0.5,USD,2026-03-01 10:00:00,Usage,i-0a,GB,EC2\n\
             -1E-2,NULL,USD,2026-03-01,Credit,i-0a,NULL,EC2"
        );
        assert_eq!(rows(&file).unwrap(), ["i-0a 0 0.06", "EC2 0.5 0.5", "EC2 -0.01 0"]);
    }

    #[test]
    fn each_type_of_cur_line_has_its_own_amortised_column() {
        let file = "line_item_line_item_type,line_item_unblended_cost,reservation_effective_cost,savings_plan_savings_plan_effective_cost,\
            savings_plan_total_commitment_to_date,savings_plan_used_commitment,split_line_item_parent_resource_id,\
            line_item_resource_id,line_item_usage_start_date,line_item_currency_code,line_item_product_code";
        let lines = [
            "Usage,1,,,,,",
            "DiscountedUsage,0,2,,,,",
            "SavingsPlanCoveredUsage,9,,3,,,",
            "SavingsPlanNegation,-9,,,,,",
            "SavingsPlanRecurringFee,5,,,5,3,",
            "Usage,7,,,,,i-1",
        ];
        let file = lines
            .iter()
            .fold(file.to_owned(), |file, line| format!("{file}\n{line},i-1,2026-03-01T10:00:00.000Z,USD,EC2"));
        assert_eq!(rows(&file).unwrap(), ["i-1 1 1", "i-1 0 2", "i-1 9 3", "EC2 -9 0", "EC2 5 2"]);
    }

    #[test]
    fn a_bill_as_a_spreadsheet_saves_it_reads_the_same_and_a_bad_one_names_its_line() {
        let saved = format!(
            "\u{feff}March\r\n\r\n{}\r\n\r\n0,5;0,25;usd;2026-03-01;Usage;i-1;Hrs;EC2\r\n",
            FOCUS.to_lowercase().replace(',', ";")
        );
        assert_eq!(rows(&saved).unwrap(), ["i-1 0.5 0.25"]);
        assert!(
            rows(&format!("{saved}\r\nx;1;USD;2026-03-01;Usage;;;")).unwrap_err().starts_with("line 7, BilledCost")
        );
        assert!(
            rows(&format!("{saved}5;;USD;2026-03-01;Usage;i-1;Hrs;EC2"))
                .unwrap_err()
                .contains("EffectiveCost: is empty")
        );
        assert!(rows(&format!("{saved}5;5;USD;2026-03-01;Usage;i-1;Hrs;\"EC")).unwrap_err().contains("quote"));
        assert!(rows(&format!("{saved}1;1;USD;2026-03-01")).unwrap_err().contains("line 6: the row has fewer cells"));
        assert!(rows(&format!("{saved}\"{}", "x\n".repeat(2 << 20))).unwrap_err().contains("1 MiB"));
    }

    proptest! {
        #[test]
        fn no_row_panics(row in "[-0-9,.\"eE:TZ \n]{0,80}") {
            let _ = rows(&format!("{FOCUS}\n{row}"));
        }
    }
}
