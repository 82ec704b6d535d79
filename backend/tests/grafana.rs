//! `/grafana`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Reply, Server, project};

async fn post(server: &Server, path: &str, body: Value) -> Reply {
    server
        .raw("POST", &format!("/grafana/{path}"), body.to_string())
        .await
}

fn sum(frames: &Value) -> f64 {
    let points = frames
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|frame| frame["datapoints"].as_array().unwrap());
    points.filter_map(|point| point[0].as_f64()).sum()
}

#[track_caller]
fn assert_same(one: f64, other: f64) {
    assert!(
        one > 0.0 && (one - other).abs() < 1e-6,
        "{one} is not {other}"
    );
}

#[tokio::test]
async fn grafana_rest_and_csv_agree_however_a_filter_is_written() {
    let server = Server::start(&["demo", "--nodes", "40", "--days", "5"]).await;
    let to = chrono::Utc::now().timestamp_millis() - 3_600_000;
    let from = to - 72 * 3_600_000;
    let (range, times) = (
        json!({"from": from, "to": to}),
        format!("from={from}&to={to}"),
    );
    let ask = async |target: &str, payload: Value, more: Value| {
        let mut body = json!({"range": range, "targets": [{"target": target, "payload": payload}, {"target": "nodes", "hide": true}]});
        body.as_object_mut()
            .unwrap()
            .extend(more.as_object().cloned().unwrap_or_default());
        post(&server, "query", body).await.json(200)
    };
    let total = async |target: &str, payload: Value| sum(&ask(target, payload, Value::Null).await);
    let rest = async |filter: &str, field: &str| {
        let items = server.list(&format!("/costs?{times}&{filter}")).await;
        items
            .iter()
            .filter_map(|item| {
                item[field]
                    .to_string()
                    .trim_matches('"')
                    .parse::<f64>()
                    .ok()
            })
            .sum::<f64>()
    };

    let csv = server
        .page(&format!("/api/v1/costs?{times}&step=day&format=csv"))
        .await
        .text;
    let all: f64 = csv
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(2).unwrap().parse::<f64>().unwrap())
        .sum();
    assert_same(all, rest("", "cost").await);
    assert_same(
        all,
        total("cost", json!({"group_by": ["cluster", "pool"]})).await,
    );
    assert_same(
        all,
        total("cost_per_hour", json!({"step": "total"})).await * 72.0,
    );
    assert_same(
        rest("", "node_hours").await,
        total("nodes", json!({"step": "total"})).await * 72.0,
    );
    assert_same(
        rest("namespace=(unrequested)", "cost").await,
        total("unrequested_cost", json!({})).await,
    );

    let clusters = post(
        &server,
        "variable",
        json!({"payload": {"target": "cluster"}}),
    )
    .await
    .json(200);
    let (one, other) = (
        clusters[0]["__value"].as_str().unwrap(),
        clusters[1]["__value"].as_str().unwrap(),
    );
    let two = rest(&format!("cluster={one}&cluster={other}"), "cost").await;
    assert_same(
        two,
        total("cost", json!({"cluster": [one, other], "pool": "$__all"})).await,
    );
    assert_same(
        two,
        total(&format!("cost?cluster=({one}|{other})"), Value::Null).await,
    );
    let filtered = async |name: &str, filter: Value| {
        sum(&ask("cost", json!({}), json!({name: [filter]})).await)
    };
    assert_same(
        two,
        filtered(
            "filters",
            json!({"key": "cluster", "operator": "=|", "values": [one, other]}),
        )
        .await,
    );
    assert_same(
        all - two,
        filtered(
            "adhocFilters",
            json!({"key": "cluster", "operator": "!~", "value": format!("{one}|{other}")}),
        )
        .await,
    );
    let kind = post(
        &server,
        "tag-values",
        json!({"key": "instance_type", "range": range}),
    )
    .await
    .json(200)[0]["text"]
        .clone();
    let of_kind = rest(&format!("instance_type={}", kind.as_str().unwrap()), "cost").await;
    assert_same(
        of_kind,
        total(
            "cost",
            json!({"instance_type": kind.as_str().unwrap().replace('.', r"\.")}),
        )
        .await,
    );
    assert_same(
        all - of_kind,
        filtered(
            "filters",
            json!({"key": "instance_type", "operator": "!=", "value": kind}),
        )
        .await,
    );

    let stats = &server
        .list(&format!("/launch-stats?{times}&cluster=prod-us"))
        .await[0];
    assert_same(
        stats["launches"].as_f64().unwrap(),
        total("launches?cluster=prod-us", json!({"group_by": "cause"})).await,
    );
    let p95 = total(
        "time_to_ready?cluster=prod-us",
        json!({"step": "total", "percentile": "95"}),
    )
    .await;
    assert_same(stats["time_to_ready"]["p95"].as_f64().unwrap(), p95);
    assert_eq!(
        server.list(&format!("/failures?{times}")).await.len() as f64,
        total("launch_failures", json!({})).await
    );
    let month = async |payload: Value| {
        sum(&post(
            &server,
            "query",
            json!({"targets": [{"target": "launch_failures", "payload": payload}]}),
        )
        .await
        .json(200))
    };
    assert_same(
        month(json!({"cluster": "prod-us"})).await,
        month(json!({"cluster": "prod-us", "cloud": "aws"})).await,
    );
    let average = post(
        &server,
        "query",
        json!({"targets": [{"target": "nodes?step=total"}]}),
    )
    .await
    .json(200);
    assert!(
        sum(&average) > 25.0,
        "the time before the first record counts: {average}"
    );
    let removed = server
        .list(&format!("/nodes?{times}&during=end&cluster=prod-us"))
        .await
        .len();
    assert_same(
        removed as f64,
        total("terminations?cluster=prod-us", json!({})).await,
    );
    let legacy = json!({"range": range, "annotation": {"query": "node_removals?cluster=prod-us"}});
    assert_eq!(
        post(&server, "annotations", legacy)
            .await
            .json(200)
            .as_array()
            .unwrap()
            .len(),
        removed
    );
    assert_eq!(
        ask("cost", json!({}), json!({"maxDataPoints": 10})).await[0]["datapoints"]
            .as_array()
            .unwrap()
            .len(),
        4
    );

    for metric in post(&server, "metrics", json!({}))
        .await
        .json(200)
        .as_array()
        .unwrap()
    {
        assert!(
            ask(metric["value"].as_str().unwrap(), json!({}), Value::Null).await[0].is_object()
        );
        for control in metric["payloads"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|control| control["type"] != "input" && control["options"].is_null())
        {
            post(
                &server,
                "metric-payload-options",
                json!({"metric": metric["value"], "name": control["name"]}),
            )
            .await
            .json(200);
        }
    }
}

#[tokio::test]
async fn a_bad_query_gets_an_error_that_grafana_displays() {
    let server = Server::start(&[]).await;
    let target =
        |target: &str, payload: Value| json!({"targets": [{"target": target, "payload": payload}]});
    for (body, words) in [
        (target("costs", json!({})), "is not one of cost, "),
        (
            target("cost", json!({"clutser": "a"})),
            "clutser: is not a filter",
        ),
        (
            target("launches", json!({"cluster": "none"})),
            "no cluster has the name",
        ),
        (
            target("nodes", json!({"group_by": "namespace"})),
            "group_by",
        ),
        (target("cost", json!("{")), "payload"),
        (
            target("cost?pool=$pools", json!({})),
            "$pools is not a variable",
        ),
        (
            target("cost?step=(day|hour)", json!({})),
            "step: takes one value",
        ),
        (
            json!({"range": {"from": "now", "to": "now-1d"}, "targets": [{"target": "cost"}]}),
            "must be before",
        ),
        (
            json!({"range": {"from": "soon"}, "targets": [{"target": "cost"}]}),
            "range.from",
        ),
        (
            json!({"range": {"from": "1990-01-01"}, "targets": [{"target": "launches?step=hour"}]}),
            "100,000 points",
        ),
        (
            json!({"filters": [{"key": "pool", "operator": "=~", "value": "("}], "targets": [{"target": "cost"}]}),
            "regular expression",
        ),
    ] {
        let error = post(&server, "query", body).await.json(400);
        assert!(
            error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
    assert_eq!(
        server
            .stranger()
            .with_token("wrong")
            .page("/grafana")
            .await
            .json(401)["error"]["code"],
        401
    );
    assert_eq!(
        post(&server, "query", target("cost", json!({"step": "total"})))
            .await
            .json(200)[0]["datapoints"][0][0],
        Value::Null
    );
}

/// The one frame of a target, over the last 30 days.
async fn frame(server: &Server, target: &str, payload: Value) -> Value {
    let body = json!({"targets": [{"target": target, "payload": payload}]});
    post(server, "query", body).await.json(200)[0].take()
}

fn column(table: &Value, name: &str) -> Vec<Value> {
    let place = table["columns"]
        .as_array()
        .unwrap()
        .iter()
        .position(|column| column["text"] == name)
        .unwrap();
    table["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[place].clone())
        .collect()
}

#[tokio::test]
async fn variables_and_odd_names_select_their_own_rows_and_a_cut_list_says_so() {
    let server = Server::start(&["demo", "--nodes", "40", "--days", "5"]).await;
    let distinct = async |name: &str, target: &str, payload: Value| {
        let values = column(&frame(&server, target, payload).await, name);
        BTreeSet::from_iter(
            values
                .iter()
                .map(|value| value.as_str().unwrap_or_default().to_owned()),
        )
    };

    let all_pools = distinct("pool", "node_list", json!({})).await;
    let pools = BTreeSet::from_iter(
        all_pools
            .iter()
            .filter(|pool| !pool.is_empty())
            .take(2)
            .cloned(),
    );
    let two = Vec::from_iter(pools.iter().map(String::as_str));
    for text in [
        two.join(","),
        two.join("|"),
        json!(two).to_string(),
        format!("{{{}}}", two.join(",")),
    ] {
        assert_eq!(
            distinct("pool", "node_list", json!({"pool": text})).await,
            pools,
            "{text}"
        );
        assert_eq!(
            distinct("pool", &format!("node_list?pool={text}"), Value::Null).await,
            pools,
            "{text}"
        );
    }
    let parameters = format!("node_list?var-pool={}&var-pool={}", two[0], two[1]);
    assert_eq!(distinct("pool", &parameters, Value::Null).await, pools);
    assert_eq!(
        distinct("pool", "node_list?pool=All", Value::Null).await,
        all_pools
    );

    // The plugin fills a target's variables in as regular expressions.
    let manual = std::fs::read_to_string(project("docs/grafana.md")).unwrap();
    let example = manual
        .lines()
        .find(|line| line.starts_with("cost?"))
        .unwrap();
    let cost_of = async |clusters: &str| {
        let target = example.replace("$cluster", clusters);
        let body =
            json!({"range": {"from": "now-9d", "to": "now-1d"}, "targets": [{"target": target}]});
        sum(&post(&server, "query", body).await.json(200))
    };
    assert!(cost_of("prod-us").await > 0.0);
    assert!(cost_of("(prod-us|prod-eu)").await > cost_of("prod-us").await * 1.01);

    let odd = [r#"R&D, "east""#, r"corp\.west|2"];
    for (cluster, name) in ["prod-us", "prod-eu"].into_iter().zip(odd) {
        let path = format!("/clusters/{cluster}");
        server
            .send("PATCH", &path, json!({"name": "(none)"}))
            .await
            .assert_problem(422, "reserved");
        server
            .send("PATCH", &path, json!({"name": name}))
            .await
            .json(200);
        let own = BTreeSet::from([name.to_owned()]);
        assert_eq!(
            distinct("cluster", "node_list", json!({"cluster": name})).await,
            own
        );
        assert_eq!(
            distinct("cluster", "node_list", json!({"cluster": [name]})).await,
            own
        );
        assert_eq!(
            distinct(
                "cluster",
                &format!("node_list?cluster={name}&state=live"),
                Value::Null
            )
            .await,
            own
        );
    }
    let both = distinct(
        "cluster",
        r#"node_list?cluster=(R&D, "east"|corp\\\.west\|2)"#,
        Value::Null,
    )
    .await;
    assert_eq!(both, BTreeSet::from(odd.map(str::to_owned)));
    assert_eq!(
        column(
            &frame(&server, "node_removals", json!({"cluster": odd[0]})).await,
            "tags"
        )[0][0],
        odd[0]
    );

    for table in [
        "node_list",
        "advisories",
        "node_removals",
        "template_changes",
    ] {
        assert_eq!(
            frame(&server, table, json!({})).await["meta"]["notices"],
            json!([]),
            "{table}"
        );
        let cut = frame(&server, table, json!({"limit": 1})).await;
        assert_eq!(column(&cut, "id").len(), 1, "{table}");
        assert!(
            cut["meta"]["notices"][0]["text"]
                .as_str()
                .unwrap()
                .contains("cut off after 1 row"),
            "{table}"
        );
    }
    let advisories = column(&frame(&server, "advisories", json!({})).await, "id").len();
    assert_eq!(
        frame(&server, "advisories", json!({"limit": advisories})).await["meta"]["notices"],
        json!([])
    );
    let legacy =
        json!({"annotation": {"query": format!("node_removals?limit=2&cluster={}", odd[0])}});
    let annotations = post(&server, "annotations", legacy).await.json(200);
    assert_eq!(annotations[0]["tags"][0], odd[0]);
    assert!(
        annotations[1]["text"]
            .as_str()
            .unwrap()
            .contains("cut off after 2 rows"),
        "{annotations}"
    );
}
