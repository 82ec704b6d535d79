//! Writes billing exports for the tests of bills, imports them, and adds up what is stored.

use rust_decimal::Decimal;
use serde_json::Value;

use crate::support::{Client, Reply, id_of};

/// Imports a file, with these parameters in the query.
pub async fn import(server: &Client, query: &str, file: impl Into<reqwest::Body>) -> Reply {
    let path = format!("/api/v1/bills/import?{query}");
    server.raw("POST", &path, file).await
}

/// Writes a daily export of March. Each row is `SUB-ACCOUNT RESOURCE DAY COST`. A resource is a
/// machine if it starts with `i-`.
pub fn export(rows: &[impl AsRef<str>]) -> String {
    let mut file =
        "ProviderName,BillingAccountId,SubAccountId,ServiceName,ResourceId,ChargePeriodStart,\
         ChargePeriodEnd,BillingCurrency,BilledCost,EffectiveCost\n"
            .to_owned();
    for row in rows {
        let words: Vec<_> = row.as_ref().split(' ').collect();
        let [sub_account, resource, day, cost] = words[..] else {
            panic!("a row has four words")
        };

        let service = if resource.starts_with("i-") {
            "EC2"
        } else {
            "S3"
        };
        let day: u8 = day.parse().unwrap();
        let period = format!("2026-03-{day:02},2026-03-{:02}", day + 1);
        file +=
            &format!("AWS,payer,{sub_account},{service},{resource},{period},USD,{cost},{cost}\n");
    }

    file
}

/// Returns the amortised cost of all bills.
pub async fn total(server: &Client) -> String {
    let mut total = Decimal::ZERO;
    for bill in server.list("/bills").await {
        for amount in bill["amortised_cost"].as_array().unwrap() {
            let amount: Decimal = amount["amount"].as_str().unwrap().parse().unwrap();
            total += amount;
        }
    }

    total.normalize().to_string()
}

pub fn path_of(bill: &Value) -> String {
    format!("/bills/{}", id_of(bill))
}

pub async fn delete(server: &Client, bill: &Value) {
    server.delete(&path_of(bill)).await.json(204);
}
