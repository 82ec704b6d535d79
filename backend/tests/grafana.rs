//! Tests the routes under `/grafana`, which Grafana's JSON data source calls. A target names a
//! metric and perhaps filters, and the answer to it is a list of frames.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Reply, Server, assert_contains, project};

async fn post(server: &Server, path: &str, body: Value) -> Reply {
    server
        .raw("POST", &format!("/grafana/{path}"), body.to_string())
        .await
}

/// Adds up all points of all frames.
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
    assert!(one > 0.0, "{one} is not {other}");
    assert!((one - other).abs() < 1e-6, "{one} is not {other}");
}

/// Asks Grafana's routes and the REST API about the same 72 hours.
struct Period<'a> {
    server: &'a Server,
    /// The hours as Grafana sends them.
    range: Value,
    /// The hours as a query of the REST API.
    times: String,
}

impl<'a> Period<'a> {
    fn ending_an_hour_ago(server: &'a Server) -> Self {
        let to = chrono::Utc::now().timestamp_millis() - 3_600_000;
        let from = to - 72 * 3_600_000;
        Self {
            server,
            range: json!({"from": from, "to": to}),
            times: format!("from={from}&to={to}"),
        }
    }

    /// Writes a query for a target, with a hidden target beside it.
    fn query(&self, target: &str, payload: Value) -> Value {
        json!({
            "range": self.range,
            "targets": [
                {"target": target, "payload": payload},
                {"target": "nodes", "hide": true},
            ],
        })
    }

    async fn frames(&self, query: Value) -> Value {
        post(self.server, "query", query).await.json(200)
    }

    async fn total(&self, target: &str, payload: Value) -> f64 {
        sum(&self.frames(self.query(target, payload)).await)
    }

    /// Adds up the cost under one ad hoc filter, which is sent in this field of the query.
    async fn filtered_cost(&self, field: &str, filter: Value) -> f64 {
        let mut query = self.query("cost", json!({}));
        query[field] = json!([filter]);
        sum(&self.frames(query).await)
    }

    /// Adds up a field of the REST API's costs, which holds a number or a decimal in a string.
    async fn rest_total(&self, filter: &str, field: &str) -> f64 {
        let path = format!("/costs?{}&{filter}", self.times);
        let mut total = 0.0;
        for item in self.server.list(&path).await {
            let text = item[field].to_string();
            if let Ok(number) = text.trim_matches('"').parse::<f64>() {
                total += number;
            }
        }
        total
    }

    async fn csv_cost(&self) -> f64 {
        let path = format!("/api/v1/costs?{}&step=day&format=csv", self.times);
        let csv = self.server.page(&path).await.text;

        let mut total = 0.0;
        for row in csv.lines().skip(1) {
            let cost = row.split(',').nth(2).unwrap();
            total += cost.parse::<f64>().unwrap();
        }
        total
    }
}

#[tokio::test]
async fn grafana_rest_and_csv_agree_however_a_filter_is_written() {
    let server = Server::start(&["demo", "--nodes", "40", "--days", "5"]).await;
    let period = Period::ending_an_hour_ago(&server);
    let all_cost = period.csv_cost().await;

    assert_costs_agree(&period, all_cost).await;
    assert_cluster_filters_agree(&period, all_cost).await;
    assert_type_filters_agree(&period, all_cost).await;
    assert_launches_agree(&period).await;
    assert_default_range_works(&server).await;
    assert_removals_agree(&period).await;

    let mut coarse = period.query("cost", json!({}));
    coarse["maxDataPoints"] = json!(10);
    let frames = period.frames(coarse).await;
    assert_eq!(frames[0]["datapoints"].as_array().unwrap().len(), 4);

    assert_every_metric_and_control_answers(&period).await;
}

async fn assert_costs_agree(period: &Period<'_>, all_cost: f64) {
    assert_same(all_cost, period.rest_total("", "cost").await);

    let grouped = json!({"group_by": ["cluster", "pool"]});
    assert_same(all_cost, period.total("cost", grouped).await);

    let hourly_cost = period
        .total("cost_per_hour", json!({"step": "total"}))
        .await;
    assert_same(all_cost, hourly_cost * 72.0);

    let node_hours = period.rest_total("", "node_hours").await;
    let average_nodes = period.total("nodes", json!({"step": "total"})).await;
    assert_same(node_hours, average_nodes * 72.0);

    let unrequested = period.rest_total("namespace=(unrequested)", "cost").await;
    assert_same(
        unrequested,
        period.total("unrequested_cost", json!({})).await,
    );
}

async fn assert_cluster_filters_agree(period: &Period<'_>, all_cost: f64) {
    let body = json!({"payload": {"target": "cluster"}});
    let clusters = post(period.server, "variable", body).await.json(200);
    let one = clusters[0]["__value"].as_str().unwrap();
    let other = clusters[1]["__value"].as_str().unwrap();
    let filter = format!("cluster={one}&cluster={other}");
    let cost = period.rest_total(&filter, "cost").await;

    let payload = json!({"cluster": [one, other], "pool": "$__all"});
    assert_same(cost, period.total("cost", payload).await);

    let target = format!("cost?cluster=({one}|{other})");
    assert_same(cost, period.total(&target, Value::Null).await);

    let one_of = json!({"key": "cluster", "operator": "=|", "values": [one, other]});
    assert_same(cost, period.filtered_cost("filters", one_of).await);

    let neither = json!({"key": "cluster", "operator": "!~", "value": format!("{one}|{other}")});
    let other_cost = period.filtered_cost("adhocFilters", neither).await;
    assert_same(all_cost - cost, other_cost);
}

async fn assert_type_filters_agree(period: &Period<'_>, all_cost: f64) {
    let body = json!({"key": "instance_type", "range": period.range});
    let types = post(period.server, "tag-values", body).await.json(200);
    let instance_type = types[0]["text"].as_str().unwrap();
    let filter = format!("instance_type={instance_type}");
    let cost = period.rest_total(&filter, "cost").await;

    let escaped = json!({"instance_type": instance_type.replace('.', r"\.")});
    assert_same(cost, period.total("cost", escaped).await);

    let others = json!({"key": "instance_type", "operator": "!=", "value": instance_type});
    let other_cost = period.filtered_cost("filters", others).await;
    assert_same(all_cost - cost, other_cost);
}

async fn assert_launches_agree(period: &Period<'_>) {
    let Period { server, times, .. } = period;
    let stats = &server
        .list(&format!("/launch-stats?{times}&cluster=prod-us"))
        .await[0];

    let by_cause = json!({"group_by": "cause"});
    let launches = period.total("launches?cluster=prod-us", by_cause).await;
    assert_same(stats["launches"].as_f64().unwrap(), launches);

    let payload = json!({"step": "total", "percentile": "95"});
    let p95 = period.total("time_to_ready?cluster=prod-us", payload).await;
    assert_same(stats["time_to_ready"]["p95"].as_f64().unwrap(), p95);

    let failures = server.list(&format!("/failures?{times}")).await;
    let counted = period.total("launch_failures", json!({})).await;
    assert_eq!(failures.len() as f64, counted);
}

/// A query without a range is for the last 30 days.
async fn assert_default_range_works(server: &Server) {
    let failures = async |payload: Value| {
        let body = query_for("launch_failures", payload);
        sum(&post(server, "query", body).await.json(200))
    };
    let in_cluster = failures(json!({"cluster": "prod-us"})).await;
    let in_cloud_too = failures(json!({"cluster": "prod-us", "cloud": "aws"})).await;
    assert_same(in_cluster, in_cloud_too);

    let body = json!({"targets": [{"target": "nodes?step=total"}]});
    let average = post(server, "query", body).await.json(200);
    assert!(
        sum(&average) > 25.0,
        "the time before the first record counts: {average}"
    );
}

async fn assert_removals_agree(period: &Period<'_>) {
    let Period {
        server,
        range,
        times,
    } = period;
    let removed = server
        .list(&format!("/nodes?{times}&during=end&cluster=prod-us"))
        .await
        .len();

    let terminations = period
        .total("terminations?cluster=prod-us", json!({}))
        .await;
    assert_same(removed as f64, terminations);

    let legacy = json!({"range": range, "annotation": {"query": "node_removals?cluster=prod-us"}});
    let reply = post(server, "annotations", legacy).await;
    assert_eq!(reply.json(200).as_array().unwrap().len(), removed);
}

async fn assert_every_metric_and_control_answers(period: &Period<'_>) {
    let metrics = post(period.server, "metrics", json!({})).await.json(200);
    for metric in metrics.as_array().unwrap() {
        let query = period.query(metric["value"].as_str().unwrap(), json!({}));
        assert!(period.frames(query).await[0].is_object());

        for control in metric["payloads"].as_array().unwrap() {
            let asks_for_options = control["type"] != "input" && control["options"].is_null();
            if asks_for_options {
                let body = json!({"metric": metric["value"], "name": control["name"]});
                post(period.server, "metric-payload-options", body)
                    .await
                    .json(200);
            }
        }
    }
}

/// Writes a query for one target, without a range.
fn query_for(target: &str, payload: Value) -> Value {
    json!({"targets": [{"target": target, "payload": payload}]})
}

#[tokio::test]
async fn a_bad_query_gets_an_error_that_grafana_displays() {
    let server = Server::start(&[]).await;

    for (body, words) in [
        (query_for("costs", json!({})), "is not one of cost, "),
        (
            query_for("cost", json!({"clutser": "a"})),
            "clutser: is not a filter",
        ),
        (
            query_for("launches", json!({"cluster": "none"})),
            "no cluster has the name",
        ),
        (
            query_for("nodes", json!({"group_by": "namespace"})),
            "group_by",
        ),
        (query_for("cost", json!("{")), "payload"),
        (
            query_for("cost?pool=$pools", json!({})),
            "$pools is not a variable",
        ),
        (
            query_for("cost?step=(day|hour)", json!({})),
            "step: takes one value",
        ),
        (
            json!({
                "range": {"from": "now", "to": "now-1d"},
                "targets": [{"target": "cost"}],
            }),
            "must be before",
        ),
        (
            json!({"range": {"from": "soon"}, "targets": [{"target": "cost"}]}),
            "range.from",
        ),
        (
            json!({
                "range": {"from": "1990-01-01"},
                "targets": [{"target": "launches?step=hour"}],
            }),
            "100,000 points",
        ),
        (
            json!({
                "filters": [{"key": "pool", "operator": "=~", "value": "("}],
                "targets": [{"target": "cost"}],
            }),
            "regular expression",
        ),
    ] {
        let error = post(&server, "query", body).await.json(400);
        assert_contains(error["message"].as_str().unwrap(), words);
    }

    let reply = server.stranger().with_token("wrong").page("/grafana").await;
    assert_eq!(reply.json(401)["error"]["code"], 401);

    let reply = post(
        &server,
        "query",
        query_for("cost", json!({"step": "total"})),
    )
    .await;
    assert_eq!(reply.json(200)[0]["datapoints"][0][0], Value::Null);
}

/// Returns the one frame of a target, over the last 30 days.
async fn frame(server: &Server, target: &str, payload: Value) -> Value {
    let body = query_for(target, payload);
    post(server, "query", body).await.json(200)[0].take()
}

fn column(table: &Value, name: &str) -> Vec<Value> {
    let columns = table["columns"].as_array().unwrap();
    let index = columns
        .iter()
        .position(|column| column["text"] == name)
        .unwrap();

    let rows = table["rows"].as_array().unwrap();
    rows.iter().map(|row| row[index].clone()).collect()
}

/// Returns the different texts in a column of a target's table. Null is the empty text.
async fn distinct(server: &Server, name: &str, target: &str, payload: Value) -> BTreeSet<String> {
    let table = frame(server, target, payload).await;
    column(&table, name)
        .iter()
        .map(|value| value.as_str().unwrap_or_default().to_owned())
        .collect()
}

/// Names for two clusters, with the characters that separate or escape the values of a variable.
const ODD_NAMES: [&str; 2] = [r#"R&D, "east""#, r"corp\.west|2"];

#[tokio::test]
async fn variables_and_odd_names_select_their_own_rows_and_a_cut_list_says_so() {
    let server = Server::start(&["demo", "--nodes", "40", "--days", "5"]).await;

    assert_every_format_of_a_variable_works(&server).await;
    assert_the_manuals_example_works(&server).await;
    assert_odd_names_select_their_clusters(&server).await;
    assert_cut_lists_say_so(&server).await;
}

async fn assert_every_format_of_a_variable_works(server: &Server) {
    let all_pools = distinct(server, "pool", "node_list", json!({})).await;
    let named_pools = all_pools.iter().filter(|pool| !pool.is_empty());
    let pools: BTreeSet<_> = named_pools.take(2).cloned().collect();
    let two: Vec<_> = pools.iter().map(String::as_str).collect();

    for text in [
        two.join(","),
        two.join("|"),
        json!(two).to_string(),
        format!("{{{}}}", two.join(",")),
    ] {
        let by_payload = distinct(server, "pool", "node_list", json!({"pool": text})).await;
        assert_eq!(by_payload, pools, "{text}");

        let target = format!("node_list?pool={text}");
        let by_target = distinct(server, "pool", &target, Value::Null).await;
        assert_eq!(by_target, pools, "{text}");
    }

    let parameters = format!("node_list?var-pool={}&var-pool={}", two[0], two[1]);
    let by_parameters = distinct(server, "pool", &parameters, Value::Null).await;
    assert_eq!(by_parameters, pools);

    let by_all = distinct(server, "pool", "node_list?pool=All", Value::Null).await;
    assert_eq!(by_all, all_pools);
}

/// The plugin fills a target's variables in as regular expressions.
async fn assert_the_manuals_example_works(server: &Server) {
    let manual = std::fs::read_to_string(project("docs/grafana.md")).unwrap();
    let example = manual
        .lines()
        .find(|line| line.starts_with("cost?"))
        .unwrap();
    let cost_of = async |clusters: &str| {
        let target = example.replace("$cluster", clusters);
        let body = json!({
            "range": {"from": "now-9d", "to": "now-1d"},
            "targets": [{"target": target}],
        });
        sum(&post(server, "query", body).await.json(200))
    };

    assert!(cost_of("prod-us").await > 0.0);
    assert!(cost_of("(prod-us|prod-eu)").await > cost_of("prod-us").await * 1.01);
}

/// Gives two clusters the [`ODD_NAMES`], which they keep.
async fn assert_odd_names_select_their_clusters(server: &Server) {
    for (cluster, name) in ["prod-us", "prod-eu"].into_iter().zip(ODD_NAMES) {
        let path = format!("/clusters/{cluster}");
        server
            .patch(&path, json!({"name": "(none)"}))
            .await
            .assert_problem(422, "reserved");

        server.patch(&path, json!({"name": name})).await.json(200);

        let expected = BTreeSet::from([name.to_owned()]);
        for payload in [json!({"cluster": name}), json!({"cluster": [name]})] {
            let found = distinct(server, "cluster", "node_list", payload).await;
            assert_eq!(found, expected);
        }

        let target = format!("node_list?cluster={name}&state=live");
        let found = distinct(server, "cluster", &target, Value::Null).await;
        assert_eq!(found, expected);
    }

    let target = r#"node_list?cluster=(R&D, "east"|corp\\\.west\|2)"#;
    let both = distinct(server, "cluster", target, Value::Null).await;
    assert_eq!(both, BTreeSet::from(ODD_NAMES.map(str::to_owned)));

    let removals = frame(server, "node_removals", json!({"cluster": ODD_NAMES[0]})).await;
    assert_eq!(column(&removals, "tags")[0][0], ODD_NAMES[0]);
}

async fn assert_cut_lists_say_so(server: &Server) {
    for table in [
        "node_list",
        "advisories",
        "node_removals",
        "template_changes",
    ] {
        let whole = frame(server, table, json!({})).await;
        assert_eq!(whole["meta"]["notices"], json!([]), "{table}");

        let cut = frame(server, table, json!({"limit": 1})).await;
        let notice = cut["meta"]["notices"][0]["text"].as_str().unwrap();
        assert_eq!(column(&cut, "id").len(), 1, "{table}");
        assert!(notice.contains("cut off after 1 row"), "{table}");
    }

    let advisories = frame(server, "advisories", json!({})).await;
    let count = column(&advisories, "id").len();
    let just_fitting = frame(server, "advisories", json!({"limit": count})).await;
    assert_eq!(just_fitting["meta"]["notices"], json!([]));

    let query = format!("node_removals?limit=2&cluster={}", ODD_NAMES[0]);
    let legacy = json!({"annotation": {"query": query}});
    let annotations = post(server, "annotations", legacy).await.json(200);
    assert_eq!(annotations[0]["tags"][0], ODD_NAMES[0]);
    assert_contains(
        annotations[1]["text"].as_str().unwrap(),
        "cut off after 2 rows",
    );
}
