//! `/grafana`.

use serde_json::{Value, json};

use crate::support::{Reply, Server};

async fn post(server: &Server, path: &str, body: Value) -> Reply {
    server.raw("POST", &format!("/grafana/{path}"), body.to_string()).await
}

fn sum(frames: &Value) -> f64 {
    let points = frames.as_array().unwrap().iter().flat_map(|frame| frame["datapoints"].as_array().unwrap());
    points.filter_map(|point| point[0].as_f64()).sum()
}

#[track_caller]
fn assert_same(one: f64, other: f64) {
    assert!(one > 0.0 && (one - other).abs() < 1e-6, "{one} is not {other}");
}

#[tokio::test]
async fn grafana_rest_and_csv_agree_however_a_filter_is_written() {
    let server = Server::start(&["demo", "--nodes", "40", "--days", "5"]).await;
    let to = chrono::Utc::now().timestamp_millis() - 3_600_000;
    let from = to - 72 * 3_600_000;
    let (range, times) = (json!({"from": from, "to": to}), format!("from={from}&to={to}"));
    let ask = async |target: &str, payload: Value, more: Value| {
        let mut body = json!({"range": range, "targets": [{"target": target, "payload": payload}, {"target": "nodes", "hide": true}]});
        body.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        post(&server, "query", body).await.json(200)
    };
    let total = async |target: &str, payload: Value| sum(&ask(target, payload, Value::Null).await);
    let rest = async |filter: &str, field: &str| {
        let items = server.list(&format!("/costs?{times}&{filter}")).await;
        items.iter().filter_map(|item| item[field].to_string().trim_matches('"').parse::<f64>().ok()).sum::<f64>()
    };

    let csv = server.page(&format!("/api/v1/costs?{times}&step=day&format=csv")).await.text;
    let all: f64 = csv.lines().skip(1).map(|line| line.split(',').nth(2).unwrap().parse::<f64>().unwrap()).sum();
    assert_same(all, rest("", "cost").await);
    assert_same(all, total("cost", json!({"group_by": ["cluster", "pool"]})).await);
    assert_same(all, total("cost_per_hour", json!({"step": "total"})).await * 72.0);
    assert_same(rest("", "node_hours").await, total("nodes", json!({"step": "total"})).await * 72.0);
    assert_same(rest("namespace=(unrequested)", "cost").await, total("unrequested_cost", json!({})).await);

    let clusters = post(&server, "variable", json!({"payload": {"target": "cluster"}})).await.json(200);
    let (one, other) = (clusters[0]["__value"].as_str().unwrap(), clusters[1]["__value"].as_str().unwrap());
    let two = rest(&format!("cluster={one}&cluster={other}"), "cost").await;
    assert_same(two, total("cost", json!({"cluster": [one, other], "pool": "$__all"})).await);
    assert_same(two, total(&format!("cost?cluster=({one}|{other})"), Value::Null).await);
    let filtered = async |name: &str, filter: Value| sum(&ask("cost", json!({}), json!({name: [filter]})).await);
    assert_same(two, filtered("filters", json!({"key": "cluster", "operator": "=|", "values": [one, other]})).await);
    assert_same(
        all - two,
        filtered("adhocFilters", json!({"key": "cluster", "operator": "!~", "value": format!("{one}|{other}")})).await,
    );
    let kind =
        post(&server, "tag-values", json!({"key": "instance_type", "range": range})).await.json(200)[0]["text"].clone();
    let of_kind = rest(&format!("instance_type={}", kind.as_str().unwrap()), "cost").await;
    assert_same(of_kind, total("cost", json!({"instance_type": kind.as_str().unwrap().replace('.', r"\.")})).await);
    assert_same(
        all - of_kind,
        filtered("filters", json!({"key": "instance_type", "operator": "!=", "value": kind})).await,
    );

    let stats = &server.list(&format!("/launch-stats?{times}&cluster=prod-us")).await[0];
    assert_same(
        stats["launches"].as_f64().unwrap(),
        total("launches?cluster=prod-us", json!({"group_by": "cause"})).await,
    );
    let p95 = total("time_to_ready?cluster=prod-us", json!({"step": "total", "percentile": "95"})).await;
    assert_same(stats["time_to_ready"]["p95"].as_f64().unwrap(), p95);
    assert_eq!(
        server.list(&format!("/failures?{times}")).await.len() as f64,
        total("launch_failures", json!({})).await
    );
    let month = async |payload: Value| {
        sum(&post(&server, "query", json!({"targets": [{"target": "launch_failures", "payload": payload}]}))
            .await
            .json(200))
    };
    assert_same(month(json!({"cluster": "prod-us"})).await, month(json!({"cluster": "prod-us", "cloud": "aws"})).await);
    let average = post(&server, "query", json!({"targets": [{"target": "nodes?step=total"}]})).await.json(200);
    assert!(sum(&average) > 25.0, "the time before the first record counts: {average}");
    let removed = server.list(&format!("/nodes?{times}&during=end&cluster=prod-us")).await.len();
    assert_same(removed as f64, total("terminations?cluster=prod-us", json!({})).await);
    let legacy = json!({"range": range, "annotation": {"query": "node_removals?cluster=prod-us"}});
    assert_eq!(post(&server, "annotations", legacy).await.json(200).as_array().unwrap().len(), removed);
    assert_eq!(
        ask("cost", json!({}), json!({"maxDataPoints": 10})).await[0]["datapoints"].as_array().unwrap().len(),
        4
    );

    for metric in post(&server, "metrics", json!({})).await.json(200).as_array().unwrap() {
        assert!(ask(metric["value"].as_str().unwrap(), json!({}), Value::Null).await[0].is_object());
        for control in metric["payloads"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|control| control["type"] != "input" && control["options"].is_null())
        {
            post(&server, "metric-payload-options", json!({"metric": metric["value"], "name": control["name"]}))
                .await
                .json(200);
        }
    }
}

#[tokio::test]
async fn a_bad_query_gets_an_error_that_grafana_displays() {
    let server = Server::start(&[]).await;
    let target = |target: &str, payload: Value| json!({"targets": [{"target": target, "payload": payload}]});
    for (body, words) in [
        (target("costs", json!({})), "is not one of cost, "),
        (target("cost", json!({"clutser": "a"})), "clutser: is not a filter"),
        (target("launches", json!({"cluster": "none"})), "no cluster has the name"),
        (target("nodes", json!({"group_by": "namespace"})), "group_by"),
        (target("cost", json!("{")), "payload"),
        (json!({"range": {"from": "now", "to": "now-1d"}, "targets": [{"target": "cost"}]}), "must be before"),
        (json!({"range": {"from": "soon"}, "targets": [{"target": "cost"}]}), "range.from"),
        (json!({"range": {"from": "1990-01-01"}, "targets": [{"target": "launches?step=hour"}]}), "100,000 points"),
        (
            json!({"filters": [{"key": "pool", "operator": "=~", "value": "("}], "targets": [{"target": "cost"}]}),
            "regular expression",
        ),
    ] {
        let error = post(&server, "query", body).await.json(400);
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
    assert_eq!(server.stranger().with_token("wrong").page("/grafana").await.json(401)["error"]["code"], 401);
    assert_eq!(
        post(&server, "query", target("cost", json!({"step": "total"}))).await.json(200)[0]["datapoints"][0][0],
        Value::Null
    );
}
