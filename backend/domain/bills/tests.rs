//! Tests of reading the rows of a bill, in both formats.

use std::fmt::Debug;

use proptest::proptest;

use crate::domain::base::time::{Time, at};
use crate::domain::bills::charge::BillRow;
use crate::domain::bills::read::read;

const FOCUS: &str = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,\
    ChargeCategory,ResourceId,PricingUnit,ServiceName";

fn read_all(file: &str) -> Result<Vec<BillRow>, String> {
    let mut rows = Vec::new();
    let outcome = read(file.as_bytes(), |row| {
        rows.push(row);
        true
    });
    match outcome {
        Ok(_form) => Ok(rows),
        Err(refusal) => Err(refusal.to_string()),
    }
}

/// Each row's machine or else its service, then its invoiced and its amortised cost.
fn rows(file: &str) -> Result<Vec<String>, String> {
    let mut described = Vec::new();
    for row in read_all(file)? {
        let what = row.charge.instance.unwrap_or(row.charge.service);
        let invoiced = row.invoiced.normalize();
        let amortised = row.amortised.normalize();
        described.push(format!("{what} {invoiced} {amortised}"));
    }
    Ok(described)
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<T, String>, words: &str) {
    let refusal = outcome.unwrap_err();
    assert!(refusal.contains(words), "{refusal:?} lacks {words:?}");
}

/// A report on the machine `i-1`, whose lines have a type, an unblended cost and these further
/// columns.
fn cur(columns: &str, lines: &[&str]) -> String {
    let mut file = format!(
        "line_item_resource_id,line_item_usage_start_date,line_item_currency_code,\
         line_item_product_code,line_item_line_item_type,line_item_unblended_cost,{columns}"
    );
    for line in lines {
        file += &format!("\ni-1,2026-03-01T10:00:00.000Z,USD,EC2,{line}");
    }
    file
}

#[test]
fn only_usage_by_the_hour_goes_to_a_machine() {
    let file = format!(
        "{FOCUS}
         0,0.06,USD,2026-03-01T10:00:00Z,Usage,i-0A,Hours,EC2
         0.5,0.5,USD,2026-03-01 10:00:00,Usage,i-0a,GB,EC2
         0.2,0.2,USD,2026-03-01 10:00:00,Usage,i-0a,vCPU-Hours,EC2
         -1E-2,NULL,USD,2026-03-01,Credit,i-0a,NULL,EC2"
    );
    assert_eq!(
        rows(&file).unwrap(),
        ["i-0a 0 0.06", "EC2 0.5 0.5", "EC2 0.2 0.2", "EC2 -0.01 0"]
    );
}

#[test]
fn on_every_cloud_a_machine_gets_the_compute_services_rows_and_no_others() {
    let azure =
        "/subscriptions/a/resourcegroups/r/providers/microsoft.compute/virtualmachines/vm-1";
    let google = "//compute.googleapis.com/projects/1/zones/us-central1-a/instances/gke-1";
    let oracle = "ocid1.instance.oc1.iad.one";
    for (resource, instance, compute, other) in [
        (
            "arn:aws:ec2:us-east-1:1:instance/i-1",
            "i-1",
            "Amazon Elastic Compute Cloud",
            "AmazonCloudWatch",
        ),
        (
            azure,
            azure,
            "Virtual Machines",
            "Microsoft Defender for Cloud",
        ),
        (google, "gke-1", "Compute Engine", "Cloud Monitoring"),
        (oracle, oracle, "COMPUTE", "TELEMETRY"),
        ("4711", "4711", "Droplets", "Backups"),
    ] {
        let row = |service| format!("1,1,USD,2026-03-01,Usage,{resource},Hours,{service}");
        let file = format!("{FOCUS}\n{}\n{}", row(compute), row(other));
        assert_eq!(
            rows(&file).unwrap(),
            [format!("{instance} 1 1"), format!("{other} 1 1")]
        );
    }

    let licence = format!(
        "{FOCUS},x_SkuMeterCategory\n\
         1,1,USD,2026-03-01,Usage,{azure},Hours,Virtual Machines,Virtual Machines Licenses"
    );
    assert_eq!(rows(&licence).unwrap(), ["Virtual Machines 1 1"]);

    let monitoring = cur(
        "line_item_usage_type",
        &["Usage,0.003,CW:MetricMonitorUsage"],
    )
    .replace("EC2", "AmazonCloudWatch");
    assert_eq!(rows(&monitoring).unwrap(), ["AmazonCloudWatch 0.003 0.003"]);
}

#[test]
fn each_type_of_cur_line_has_its_own_amortised_column() {
    let file = cur(
        "reservation_effective_cost,\
         savings_plan_savings_plan_effective_cost,\
         savings_plan_total_commitment_to_date,\
         savings_plan_used_commitment,\
         split_line_item_parent_resource_id",
        &[
            "Usage,1,,,,,",
            "DiscountedUsage,0,2,,,,",
            "SavingsPlanCoveredUsage,9,,3,,,",
            "SavingsPlanNegation,-9,,,,,",
            "SavingsPlanRecurringFee,5,,,5,3,",
            "EdpDiscount,-1,,,,,",
            "Usage,7,,,,,i-1",
        ],
    );
    assert_eq!(
        rows(&file).unwrap(),
        [
            "i-1 1 1",
            "i-1 0 2",
            "i-1 9 3",
            "EC2 -9 0",
            "EC2 5 2",
            "EC2 -1 -1"
        ]
    );
}

#[test]
fn a_negotiated_discount_is_taken_off_every_type_of_line_once() {
    let file = cur(
        "line_item_net_unblended_cost,\
         reservation_effective_cost,\
         reservation_net_effective_cost,\
         savings_plan_savings_plan_effective_cost,\
         savings_plan_net_savings_plan_effective_cost",
        &[
            "Usage,1.00,0.90,,,,",
            "Usage,1.00,,,,,",
            "DiscountedUsage,0,0,0.60,0.54,,",
            "SavingsPlanCoveredUsage,1.00,0.90,,,0.70,0.63",
            "SavingsPlanNegation,-1.00,-0.90,,,,",
            "Support,2,1.8,,,,",
            "EdpDiscount,-0.23,,,,,",
            "PrivateRateDiscount,-0.23,0,,,,",
        ],
    );
    assert_eq!(
        rows(&file).unwrap(),
        [
            "i-1 0.9 0.9",
            "i-1 1 1",
            "i-1 0 0.54",
            "i-1 0.9 0.63",
            "EC2 -0.9 0",
            "EC2 1.8 1.8",
            "EC2 0 0",
            "EC2 0 0"
        ]
    );
}

#[test]
fn unused_commitments_get_the_negotiated_discount_too() {
    let reservation = cur(
        "line_item_net_unblended_cost,\
         reservation_unused_recurring_fee,\
         reservation_net_unused_recurring_fee,\
         reservation_unused_amortized_upfront_fee_for_billing_period,\
         reservation_net_unused_amortized_upfront_fee_for_billing_period",
        &["RIFee,10,9,2,1.8,1,0.9"],
    );
    assert_eq!(rows(&reservation).unwrap(), ["EC2 9 2.7"]);

    let plans = cur(
        "line_item_net_unblended_cost,\
         savings_plan_total_commitment_to_date,\
         savings_plan_used_commitment,\
         savings_plan_amortized_upfront_commitment_for_billing_period,\
         savings_plan_net_amortized_upfront_commitment_for_billing_period",
        &[
            "SavingsPlanRecurringFee,5,4.5,5,3,,",
            "SavingsPlanRecurringFee,0,0,5,3,5,4",
        ],
    );
    assert_eq!(rows(&plans).unwrap(), ["EC2 4.5 1.8", "EC2 0 1.6"]);
}

/// The end that is read of a machine's charge from 10:00, which the file says ends at `end`.
fn end_of(end: &str) -> Result<Option<Time>, String> {
    let row = format!("1,1,USD,2026-03-01T10:00Z,Usage,i-1,Hours,EC2,{end}");
    let rows = read_all(&format!("{FOCUS},ChargePeriodEnd\n{row}"))?;
    Ok(rows[0].charge.ends_at)
}

#[test]
fn a_machines_charge_keeps_its_end() {
    assert_eq!(end_of("2026-03-01T12:00Z"), Ok(Some(at("12:00"))));
    assert_eq!(end_of("2026-03-01 10:59:59.999"), Ok(Some(at("11:00"))));
    assert_eq!(end_of(""), Ok(None));
    assert_refused(
        end_of("2026-03-01T09:00Z"),
        "ChargePeriodEnd: is before the start",
    );
    assert_refused(end_of("2036-03-01"), "more than 93 days");
}

#[test]
fn a_row_is_known_again_with_other_amounts_or_terms() {
    let file = cur(
        "line_item_usage_type",
        &[
            "Usage,1,BoxUsage",
            "Usage,2,BoxUsage",
            "Credit,2,BoxUsage",
            "Usage,1,Bytes",
        ],
    );
    let [first, other_amount, other_terms, other_usage] = &read_all(&file).unwrap()[..] else {
        panic!("four rows")
    };
    assert_eq!(first.marks.line, other_amount.marks.line);
    assert_ne!(first.marks.fingerprint, other_amount.marks.fingerprint);
    assert_eq!(first.marks.subject, other_terms.marks.subject);
    assert_ne!(first.marks.line, other_terms.marks.line);
    assert_ne!(first.marks.subject, other_usage.marks.subject);
}

/// The sub-account that is read of a cell with this id.
fn sub_account(id: &str) -> Result<Option<String>, String> {
    let line = format!("Usage,1,\"{id}\"");
    let rows = read_all(&cur("line_item_usage_account_id", &[&line]))?;
    Ok(rows[0].scope.sub_account.clone())
}

#[test]
fn an_account_that_a_spreadsheet_took_for_a_number_is_the_same_one_or_refused() {
    for id in [
        "111122223333.0",
        "111,122,223,333",
        "111 122 223 333,00",
        "111122223333\u{a0}",
    ] {
        assert_eq!(sub_account(id), Ok(Some("111122223333".to_owned())), "{id}");
    }
    assert!(
        sub_account("1.11122E+11")
            .unwrap_err()
            .starts_with("line 2, line_item_usage_account_id: a spreadsheet")
    );
}

#[test]
fn non_breaking_spaces_do_not_hide_the_compute_service() {
    let file = format!(
        "{FOCUS}\n1,1,USD,2026-03-01,Usage,i-1\u{a0},Hours,Amazon Elastic\u{a0}Compute Cloud"
    );
    assert_eq!(rows(&file).unwrap(), ["i-1 1 1"]);
}

/// The start that is read of the first row, in a file whose rows have these dates.
fn first_start(dates: &[&str]) -> Result<Time, String> {
    let mut file = FOCUS.to_owned();
    for date in dates {
        file += &format!("\n1,1,USD,{date},Usage,i-1,Hours,EC2");
    }
    Ok(read_all(&file)?[0].charge.starts_at)
}

#[test]
fn a_files_other_dates_tell_which_day_is_meant() {
    let month_first = ["3/1/2026 10:00", "3/14/2026 10:00"];
    let day_first = ["01/03/2026 10:00", "14/03/2026 10:00"];
    assert_eq!(first_start(&month_first), Ok(at("10:00")));
    assert_eq!(first_start(&day_first), Ok(at("10:00")));

    let either_order = ["3/1/2026", "3/2/2026"];
    let both_orders = ["3/1/2026", "3/14/2026", "14/3/2026"];
    let ambiguity = "could be 2026-03-01 or 2026-01-03";
    assert_refused(first_start(&either_order), ambiguity);
    assert_refused(first_start(&both_orders), ambiguity);
}

#[test]
fn a_bill_as_a_spreadsheet_saves_it_reads_the_same_and_a_bad_one_names_its_line() {
    let header = FOCUS.to_lowercase().replace(',', ";");
    let saved = format!(
        "\u{feff}March\r\n\r\n{header}\r\n\r\n0,5;0,25 $;usd;2026-03-01;Usage;i-1;Hrs;EC2\r\n"
    );
    let clean = format!("{FOCUS}\n0.50,0.25,USD,2026-03-01T00:00:00Z,Usage,i-1,Hrs,EC2");
    assert_eq!(read_all(&saved).unwrap(), read_all(&clean).unwrap());

    let endless_cell = format!("\"{}", "x\n".repeat(2 << 20));
    for (row, refusal) in [
        ("\r\nx;1;USD;2026-03-01;Usage;;;", "line 7, BilledCost"),
        (
            "5;;USD;2026-03-01;Usage;i-1;Hrs;EC2",
            "EffectiveCost: is empty",
        ),
        ("5;5;USD;2026-03-01;Usage;i-1;Hrs;\"EC", "quote"),
        ("1;1;USD;2026-03-01", "line 6: the row has fewer cells"),
        (&endless_cell, "1 MiB"),
    ] {
        assert_refused(rows(&format!("{saved}{row}")), refusal);
    }
}

proptest! {
    #[test]
    fn no_row_panics(row in "[-0-9,.\"eE:TZ \n]{0,80}") {
        let _ = rows(&format!("{FOCUS}\n{row}"));
    }
}
