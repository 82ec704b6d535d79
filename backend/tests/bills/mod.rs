//! Importing bills, and asking for costs.

use serde_json::{Value, json};

use crate::support::{Client, Reply, Server, assert_has, gzip};

const HEADER: &str = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,ResourceId";

async fn import(server: &Client, query: &str, file: impl Into<reqwest::Body>) -> Reply {
    server.raw("POST", &format!("/api/v1/bills/import?{query}"), file).await
}

async fn amounts(server: &Client) -> Vec<Value> {
    server.list("/bills").await.iter().filter_map(|bill| bill.pointer("/amortised_cost/0/amount").cloned()).collect()
}

#[tokio::test]
async fn deliveries_add_up_or_replace_and_a_bad_bill_leaves_nothing() {
    let server = Server::start(&[]).await;
    let bill = |rows: &[(&str, &str, &str)]| {
        rows.iter()
            .fold(HEADER.to_owned(), |file, (cost, day, account)| format!("{file}\n0,{cost},USD,2026-{day},{account},"))
    };
    let first = bill(&[("1", "03-01", "a"), ("2", "04-01", "a"), ("4", "04-01", "b")]);
    let stored = import(&server, "delivery=1", first.clone()).await.json(201);
    assert_eq!(import(&server, "", gzip(first.as_bytes())).await.json(201), stored);
    import(&server, "delivery=1", bill(&[("8", "04-02", "a")])).await.json(201);
    assert_eq!(amounts(&server).await, ["7", "8"]);
    import(&server, "delivery=2", bill(&[("16", "04-30", "a")])).await.json(201);
    assert_eq!(amounts(&server).await, ["5", "16"]);
    import(&server, "delivery=1", bill(&[("8", "04-02", "a")])).await.json(201);
    assert_eq!(amounts(&server).await, ["5", "16"]);

    let long = bill(&vec![("1", "04-01", "a"); 12_000]);
    import(&server, "", format!("{long}\n0,x,USD,2026-04-01,a,")).await.assert_problem(422, "line 12002");
    let packed = gzip(long.as_bytes());
    assert_eq!(import(&server, "", packed[..packed.len() - 9].to_vec()).await.status, 422);
    assert_eq!(amounts(&server).await, ["5", "16"]);
}

#[tokio::test]
async fn a_billed_hour_stands_beside_its_estimate_and_later_hours_stay_estimates() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "10", "--days", "3"]).await;
    let hour = (chrono::Utc::now() - chrono::TimeDelta::hours(30)).format("%Y-%m-%dT%H:00:00Z").to_string();
    let node = server.list(&format!("/nodes?at={hour}")).await.remove(0);
    let rows = format!(
        "{HEADER}\n0,0.060,USD,{hour},own,{}\n1,1,USD,{hour},own,i-stranger",
        node["instance_id"].as_str().unwrap()
    );
    let bill = import(&server, "", rows).await.json(201);
    assert_eq!(bill["matched_cost"][0]["amount"], "0.06");
    assert_has(
        &server.list(&format!("/bills/{}/unmatched", bill["id"].as_str().unwrap())).await[0],
        json!({"instance": "i-stranger", "amount": "1"}),
    );
    assert_eq!(
        server.get(&format!("/nodes/{}", node["id"].as_str().unwrap())).await["billed_costs"][0]["amount"],
        "0.06"
    );

    let hours = server
        .list(&format!("/costs?from={hour}&step=hour&group_by=pool&pool={}", node["pool"].as_str().unwrap()))
        .await;
    assert!(hours[0]["billed_cost"] == "0.06" && hours.iter().all(|hour| hour["cost"].is_string()), "{hours:?}");
    assert!(hours[1..].iter().all(|hour| hour["billed_cost"].is_null()));
    assert!(
        server
            .page(&format!("/pools/{}", node["pool_id"].as_str().unwrap()))
            .await
            .select(".value")
            .contains(&"$0.06".to_owned())
    );
    server.send("PUT", "/costs/labels", json!({"keys": ["kubernetes.io/os"]})).await.json(200);
    let by_label = async || server.list("/costs?label:kubernetes.io/os=linux").await[0]["billed_cost"].clone();
    crate::support::until(by_label, |billed| billed == "0.06").await;
}

#[tokio::test]
async fn a_discount_leaves_the_past_alone_and_a_chosen_label_covers_it() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "10", "--days", "3"]).await;
    let day = |back: i64| (chrono::Utc::now() - chrono::TimeDelta::days(back)).date_naive();
    let days = async || -> Vec<f64> {
        let items = server.list(&format!("/costs?from={}&to={}&step=day", day(2), day(0))).await;
        items.iter().map(|item| item["cost"].as_str().unwrap().parse().unwrap()).collect()
    };
    let before = days().await;
    server
        .send("POST", "/prices/rules", json!({"cloud": "aws", "discount_percent": "50", "valid_from": day(1)}))
        .await
        .json(201);
    let after = days().await;
    assert!(after[0] == before[0] && (after[1] * 2.0 - before[1]).abs() < 1e-6, "{before:?} {after:?}");
    server
        .send("POST", "/prices/rules", json!({"cloud": "aws", "discount_percent": "100"}))
        .await
        .assert_problem(422, "below 100");

    let by_arch = "/api/v1/costs?group_by=label:kubernetes.io/arch&label:kubernetes.io/arch=amd64&format=csv";
    server.page(by_arch).await.assert_problem(400, "an admin has chosen");
    server.send("PUT", "/costs/labels", json!({"keys": ["kubernetes.io/arch"]})).await.json(200);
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
        server.page(&format!("/api/v1/costs?{query}")).await.assert_problem(400, cause);
    }
}
