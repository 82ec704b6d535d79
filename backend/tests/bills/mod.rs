//! Importing bills, and asking for costs.

mod deliveries;
mod form;
mod random;
mod upgrade;

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::{Client, Reply, Server, assert_has};

const HEADER: &str =
    "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,ResourceId";

async fn import(server: &Client, query: &str, file: impl Into<reqwest::Body>) -> Reply {
    server
        .raw("POST", &format!("/api/v1/bills/import?{query}"), file)
        .await
}

/// A daily export of March. Each row is `SUB-ACCOUNT RESOURCE DAY COST`; a resource is a machine if it starts with `i-`.
fn export(rows: &[impl AsRef<str>]) -> String {
    let mut file =
        "ProviderName,BillingAccountId,SubAccountId,ServiceName,ResourceId,ChargePeriodStart,ChargePeriodEnd,\
                    BillingCurrency,BilledCost,EffectiveCost\n"
            .to_owned();
    for row in rows {
        let [sub_account, resource, day, cost] = row.as_ref().split(' ').collect::<Vec<_>>()[..]
        else {
            panic!("four words")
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

/// The amortised cost of all bills.
async fn total(server: &Client) -> String {
    let mut total = Decimal::ZERO;
    for bill in server.list("/bills").await {
        for amount in bill["amortised_cost"].as_array().unwrap() {
            total += amount["amount"]
                .as_str()
                .unwrap()
                .parse::<Decimal>()
                .unwrap();
        }
    }
    total.normalize().to_string()
}

fn path_of(bill: &Value) -> String {
    format!("/bills/{}", bill["id"].as_str().unwrap())
}

async fn delete(server: &Client, bill: &Value) {
    server
        .send("DELETE", &path_of(bill), Value::Null)
        .await
        .json(204);
}

#[tokio::test]
async fn a_billed_hour_stands_beside_its_estimate_and_later_hours_stay_estimates() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "10", "--days", "3"]).await;
    let hour = (chrono::Utc::now() - chrono::TimeDelta::hours(30))
        .format("%Y-%m-%dT%H:00:00Z")
        .to_string();
    let next_hour =
        hour.parse::<chrono::DateTime<chrono::Utc>>().unwrap() + chrono::TimeDelta::hours(1);
    let node = server
        .list(&format!("/nodes?at={hour}&priced=true"))
        .await
        .remove(0);
    let rows = format!(
        "{HEADER},ChargePeriodEnd\n0,0.060,USD,{hour},own,{},{next_hour}\n1,1,USD,{hour},own,i-stranger,",
        node["instance_id"].as_str().unwrap()
    );
    let bill = import(&server, "", rows).await.json(201);
    assert_eq!(bill["matched_cost"][0]["amount"], "0.06");
    assert_has(
        &server
            .list(&format!(
                "/bills/{}/unmatched",
                bill["id"].as_str().unwrap()
            ))
            .await[0],
        json!({"instance": "i-stranger", "amount": "1"}),
    );
    assert_eq!(
        server
            .get(&format!("/nodes/{}", node["id"].as_str().unwrap()))
            .await["billed_costs"][0]["amount"],
        "0.06"
    );

    let hours = server
        .list(&format!(
            "/costs?from={hour}&step=hour&group_by=pool&pool={}",
            node["pool"].as_str().unwrap()
        ))
        .await;
    assert!(
        hours[0]["billed_cost"] == "0.06" && hours.iter().all(|hour| hour["cost"].is_string()),
        "{hours:?}"
    );
    let compared = server.get("/bills/comparison?group_by=instance_type").await;
    assert_has(&compared, json!({"nodes": 1, "from": hour}));
    assert_eq!(compared["total"]["billed_cost"][0]["amount"], "0.06");
    assert_eq!(
        compared["groups"][0]["group"]["instance_type"],
        node["instance_type"]
    );
    assert!(hours[1..].iter().all(|hour| hour["billed_cost"].is_null()));
    assert!(
        server
            .page(&format!("/pools/{}", node["pool_id"].as_str().unwrap()))
            .await
            .select(".value")
            .contains(&"$0.06".to_owned())
    );
    server
        .send(
            "PUT",
            "/costs/labels",
            json!({"keys": ["kubernetes.io/os"]}),
        )
        .await
        .json(200);
    let by_label =
        async || server.list("/costs?label:kubernetes.io/os=linux").await[0]["billed_cost"].clone();
    crate::support::until(by_label, |billed| billed == "0.06").await;
}

#[tokio::test]
async fn a_discount_leaves_the_past_alone_and_a_chosen_label_covers_it() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "10", "--days", "3"]).await;
    let day = |back: i64| (chrono::Utc::now() - chrono::TimeDelta::days(back)).date_naive();
    let days = async || -> Vec<f64> {
        let items = server
            .list(&format!("/costs?from={}&to={}&step=day", day(2), day(0)))
            .await;
        items
            .iter()
            .map(|item| item["cost"].as_str().unwrap().parse().unwrap())
            .collect()
    };
    let before = days().await;
    server
        .send(
            "POST",
            "/prices/rules",
            json!({"cloud": "aws", "discount_percent": "50", "valid_from": day(1)}),
        )
        .await
        .json(201);
    let after = days().await;
    assert!(
        after[0] == before[0] && (after[1] * 2.0 - before[1]).abs() < 1e-6,
        "{before:?} {after:?}"
    );
    server
        .send(
            "POST",
            "/prices/rules",
            json!({"cloud": "aws", "discount_percent": "100"}),
        )
        .await
        .assert_problem(422, "below 100");

    let by_arch =
        "/api/v1/costs?group_by=label:kubernetes.io/arch&label:kubernetes.io/arch=amd64&format=csv";
    server
        .page(by_arch)
        .await
        .assert_problem(400, "an admin has chosen");
    server
        .send(
            "PUT",
            "/costs/labels",
            json!({"keys": ["kubernetes.io/arch"]}),
        )
        .await
        .json(200);
    let file = server.page(by_arch).await.text;
    assert!(
        file.starts_with("start,end,label:kubernetes.io/arch,cost,")
            && file.lines().count() == 2
            && file.contains(",amd64,"),
        "{file}"
    );
    for (query, cause) in [
        ("step=hour&from=2000-01-01", "100,000"),
        ("group_by=colour", "label:KEY"),
        ("cloud=amazon", "not one of"),
        ("cluster=nope", "no cluster"),
    ] {
        server
            .page(&format!("/api/v1/costs?{query}"))
            .await
            .assert_problem(400, cause);
    }
}
