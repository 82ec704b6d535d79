//! Builds the machines, prices and rules that the tests price, and puts cost lines into words.

use rust_decimal::Decimal;
use uuid::Uuid;

use crate::domain::base::ids::{self, ClusterId};
use crate::domain::base::time::at;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::lines::{BilledPeriod, SECONDS_PER_HOUR};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::shape::Shape;
use crate::domain::records::classify::classifier::classify;

pub const CLUSTER: ClusterId = ClusterId(Uuid::nil());
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";

/// A row for [`m5_prices`].
pub const ON_DEMAND: &str = "us-east-1,,on-demand,0.096,list,00:00";

/// The shape of a Linux node, which is an m5.large unless `labels` say otherwise.
pub fn shape_of(provider_id: &str, labels: &[(&str, &str)]) -> Shape {
    let mut all_labels = vec![(INSTANCE_TYPE, "m5.large"), ("kubernetes.io/os", "linux")];
    all_labels.extend_from_slice(labels);
    classify(&Snapshot::example("a", provider_id, &all_labels)).into()
}

pub fn aws_shape(zone: &str, labels: &[(&str, &str)]) -> Shape {
    shape_of(&format!("aws:///{zone}/i-1"), labels)
}

/// An m5.large in us-east-1a that is bought in this way.
pub fn bought(capacity_type: &str) -> Shape {
    aws_shape(
        "us-east-1a",
        &[("karpenter.sh/capacity-type", capacity_type)],
    )
}

pub fn from_ten_to_noon(shape: Shape) -> Billing {
    Billing {
        from: at("10:00"),
        to: Some(at("12:00")),
        shape,
        ..Billing::default()
    }
}

/// Prices of an m5.large. Each row is `region,zone,capacity_type,price,kind,HH:MM`.
pub fn m5_prices(rows: &[&str]) -> Vec<SourcedPrice> {
    let mut file =
        "cloud,instance_type,os,currency,region,zone,capacity_type,price_per_hour,kind,as_of"
            .to_owned();
    for row in rows {
        let (price, clock) = row.rsplit_once(',').unwrap();
        file += &format!("\naws,M5.large,linux,USD,{price},2026-03-01 {clock}");
    }
    imported(&file)
}

/// On-demand prices that have long applied. Each row is `cloud,region,component,item,rate,unit`.
pub fn component_prices(rows: &[&str]) -> Vec<SourcedPrice> {
    let mut file =
        "cloud,region,component,instance_type,price_per_hour,unit,os,capacity_type,currency,as_of"
            .to_owned();
    for row in rows {
        file += &format!("\n{row},*,on-demand,USD,2020-01-01");
    }
    imported(&file)
}

fn imported(file: &str) -> Vec<SourcedPrice> {
    let prices = read_prices(file.as_bytes(), PriceKind::List).unwrap();
    let mut sourced = Vec::new();
    for (id, price) in (0..).zip(prices) {
        sourced.push(SourcedPrice {
            id,
            source: "file".into(),
            is_imported: true,
            price,
        });
    }
    sourced
}

/// A price rule that applies from a time of day on, and has no effect yet.
pub fn rule_from(clock: &str) -> PriceRule {
    PriceRule {
        id: ids::fresh(),
        cloud: None,
        cluster: None,
        cluster_id: None,
        discount_percent: None,
        per_core: None,
        per_gib: None,
        per_gpu: None,
        per_cluster: None,
        fee_name: None,
        currency: Some("EUR".to_owned()),
        valid_from: at(clock),
        valid_to: None,
        created_by: String::new(),
    }
}

/// A machine's cost lines, as they are worked out at noon.
pub fn periods<'a>(
    billing: &'a Billing,
    prices: &[SourcedPrice],
    rules: &[PriceRule],
) -> Vec<BilledPeriod<'a>> {
    let book = PriceBook::new(prices, rules, &[]);
    billing.stretches(CLUSTER, &book, billing.from, at("12:00"))
}

/// Each line as `start rate basis item`, or as the reason why it has no price.
pub fn lines(billing: &Billing, prices: &[SourcedPrice], rules: &[PriceRule]) -> Vec<String> {
    periods(billing, prices, rules)
        .into_iter()
        .map(describe)
        .collect()
}

fn describe(line: BilledPeriod) -> String {
    let quote = match line.quote {
        Ok(quote) => quote,
        Err(reason) => return reason,
    };
    let start = line.from.format("%H:%M");
    let words = format!("{start} {} {} {}", quote.rate, quote.basis, line.item);
    words.trim().to_owned()
}

/// The [`lines`] at these [`m5_prices`].
pub fn m5_lines(billing: &Billing, rows: &[&str]) -> Vec<String> {
    lines(billing, &m5_prices(rows), &[])
}

/// What a machine that has ended cost in all.
pub fn cost(billing: &Billing, prices: &[SourcedPrice]) -> Decimal {
    let mut rate_seconds = Decimal::ZERO;
    for line in periods(billing, prices, &[]) {
        let seconds = (line.to.unwrap() - line.from).num_seconds();
        rate_seconds += line.quote.unwrap().rate.decimal() * Decimal::from(seconds);
    }
    rate_seconds / SECONDS_PER_HOUR
}
