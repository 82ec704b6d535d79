//! Tests importing the clouds' bills. The tests in this file ask for costs, with a bill or a
//! discount beside the estimate.

mod deliveries;
mod exports;
mod form;
mod random;
mod upgrade;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use self::exports::{import, path_of};
use crate::support::{Server, assert_has, id_of, until};

const HEADER: &str =
    "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,ResourceId";

#[tokio::test]
async fn a_billed_hour_stands_beside_its_estimate_and_later_hours_stay_estimates() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "10", "--days", "3"]).await;
    let hour = (Utc::now() - TimeDelta::hours(30))
        .format("%Y-%m-%dT%H:00:00Z")
        .to_string();
    let next_hour = hour.parse::<DateTime<Utc>>().unwrap() + TimeDelta::hours(1);
    let node = server
        .list(&format!("/nodes?at={hour}&priced=true"))
        .await
        .remove(0);

    let instance = node["instance_id"].as_str().unwrap();
    let rows = format!(
        "{HEADER},ChargePeriodEnd\n\
         0,0.060,USD,{hour},own,{instance},{next_hour}\n\
         1,1,USD,{hour},own,i-stranger,"
    );
    let bill = import(&server, "", rows).await.json(201);
    assert_eq!(bill["matched_cost"][0]["amount"], "0.06");

    let unmatched = server.list(&format!("{}/unmatched", path_of(&bill))).await;
    let expected = json!({"instance": "i-stranger", "amount": "1"});
    assert_has(&unmatched[0], expected);

    let receipt = server.get(&format!("/nodes/{}", id_of(&node))).await;
    assert_eq!(receipt["billed_costs"][0]["amount"], "0.06");

    let pool = node["pool"].as_str().unwrap();
    let hourly_costs = format!("/costs?from={hour}&step=hour&group_by=pool&pool={pool}");
    let hours = server.list(&hourly_costs).await;
    assert_eq!(hours[0]["billed_cost"], "0.06", "{hours:?}");
    assert!(
        hours.iter().all(|hour| hour["cost"].is_string()),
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

    let pool_id = node["pool_id"].as_str().unwrap();
    let page = server.page(&format!("/pools/{pool_id}")).await;
    assert!(page.select(".value").contains(&"$0.06".to_owned()));

    server
        .put("/costs/labels", json!({"keys": ["kubernetes.io/os"]}))
        .await
        .json(200);
    let by_label =
        async || server.list("/costs?label:kubernetes.io/os=linux").await[0]["billed_cost"].clone();
    until(by_label, |billed| billed == "0.06").await;
}

#[tokio::test]
async fn a_discount_leaves_the_past_alone_and_a_chosen_label_covers_it() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "10", "--days", "3"]).await;
    let days_ago = |days: i64| (Utc::now() - TimeDelta::days(days)).date_naive();
    let daily_costs = async || -> Vec<f64> {
        let items = server
            .list(&format!(
                "/costs?from={}&to={}&step=day",
                days_ago(2),
                days_ago(0)
            ))
            .await;
        items
            .iter()
            .map(|item| item["cost"].as_str().unwrap().parse().unwrap())
            .collect()
    };

    let before = daily_costs().await;
    let body = json!({"cloud": "aws", "discount_percent": "50", "valid_from": days_ago(1)});
    server.post("/prices/rules", body).await.json(201);
    let after = daily_costs().await;
    assert_eq!(after[0], before[0], "{before:?} {after:?}");
    assert!(
        (after[1] * 2.0 - before[1]).abs() < 1e-6,
        "{before:?} {after:?}"
    );

    let body = json!({"cloud": "aws", "discount_percent": "100"});
    server
        .post("/prices/rules", body)
        .await
        .assert_problem(422, "below 100");

    let by_arch =
        "/api/v1/costs?group_by=label:kubernetes.io/arch&label:kubernetes.io/arch=amd64&format=csv";
    server
        .page(by_arch)
        .await
        .assert_problem(400, "an admin has chosen");

    server
        .put("/costs/labels", json!({"keys": ["kubernetes.io/arch"]}))
        .await
        .json(200);
    let file = server.page(by_arch).await.text;
    assert!(
        file.starts_with("start,end,label:kubernetes.io/arch,cost,"),
        "{file}"
    );
    assert_eq!(file.lines().count(), 2, "{file}");
    assert!(file.contains(",amd64,"), "{file}");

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
