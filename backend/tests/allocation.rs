//! Tests how costs by namespace, workload and pod label reach their readers.

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::{Server, assert_contains, assert_has, until};

const SMALL_DEMO: [&str; 7] = ["demo", "--clusters", "2", "--nodes", "8", "--days", "3"];
const YESTERDAY: &str = "from=now-2d&to=now-1d";

/// Adds 101,000 pods of a minute to one node, each a workload of its own, and has all summed anew.
const MANY_WORKLOADS: &str = "
    WITH host AS (
        SELECT o.* FROM objects o JOIN nodes n ON n.id = o.node_id
        WHERE resource = 'nodes' AND started_at < now() - interval '2 days' AND ended_at IS NULL
        LIMIT 1
    ), forgotten AS (
        UPDATE allocations SET allocated_until = NULL
    )
    INSERT INTO pods (
        id, cluster_id, namespace, name, workload, node_name, object_id, cpu_millis, is_workload,
        created_at, scheduled_at, ended_at
    )
    SELECT gen_random_uuid(), cluster_id, 'tasks', 't' || n, 'tasks/Pod/t' || n, name, id, 1, true,
           at, at, at + interval '1 minute'
    FROM host, generate_series(1, 101000) n,
         date_trunc('second', now() - interval '40 hours' + n * interval '0.1 seconds') at";

fn amount(value: &Value) -> Decimal {
    value.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn fees_and_unwatched_time_say_what_they_are_and_the_parts_of_a_cost_add_up() {
    let server = Server::start(&SMALL_DEMO).await;
    let query = "costs?from=now-1d&group_by=namespace";

    let items = server.list(&format!("/{query}")).await;
    assert_has(
        &items[0],
        json!({"group": {"namespace": null}, "unallocated": "cluster-fees"}),
    );
    assert_has(
        &items[1],
        json!({"group": {"namespace": null}, "unallocated": "no-pod-data"}),
    );
    for item in &items {
        let parts = ["cpu_cost", "memory_cost", "gpu_cost", "other_cost"];
        let sum: Decimal = parts.iter().map(|part| amount(&item[part])).sum();
        assert_eq!(sum, amount(&item["cost"]), "{item}");
    }

    let file = server
        .page(&format!("/api/v1/{query}&format=csv"))
        .await
        .text;
    assert_contains(
        &file,
        ",cpu_core_hours,memory_gib_hours,gpu_hours,cpu_cost,",
    );
    assert_contains(&file, "Z,(cluster fees),");
    assert_contains(&file, "Z,(no pod data),");

    let rows = server.page(&format!("/{query}")).await.select("tbody th a");
    assert!(rows.contains(&"Cluster fees".to_owned()), "{rows:?}");
    assert!(rows.contains(&"No pod data".to_owned()), "{rows:?}");

    for (filter, expected_rows) in [("(none)", 2), ("(cluster fees)", 1)] {
        let filtered = server.list(&format!("/{query}&namespace={filter}")).await;
        assert_eq!(filtered.len(), expected_rows, "{filter}");
    }
}

#[tokio::test]
async fn grafana_has_the_hours_and_costs_of_each_resource_by_pod_label() {
    let server = Server::start(&SMALL_DEMO).await;
    let labels = json!({"pod_keys": ["dag_id"]});
    server.put("/costs/labels", labels).await.json(200);

    let today = chrono::Utc::now().date_naive();
    let from = format!("{}T00:00:00Z", today - chrono::TimeDelta::days(3));
    let to = format!("{today}T00:00:00Z");
    let path = format!("/costs?from={from}&to={to}&namespace=airflow&group_by=pod_label:dag_id");
    let first = server.list(&path).await.remove(0);

    for metric in [
        "cpu_core_hours",
        "memory_gib_hours",
        "cpu_cost",
        "memory_cost",
    ] {
        let target = format!("{metric}?namespace=airflow&group_by=pod_label:dag_id&step=total");
        let request = json!({"range": {"from": from, "to": to}, "targets": [{"target": target}]});
        let client =
            crate::support::Client::clone(&server).with("content-type", "application/json");
        let frames = client
            .raw("POST", "/grafana/query", request.to_string())
            .await
            .json(200);

        let expected: f64 = first[metric].to_string().trim_matches('"').parse().unwrap();
        let found = frames[0]["datapoints"][0][0].as_f64().unwrap();
        assert_eq!(frames[0]["target"], first["group"]["pod_label:dag_id"]);
        assert!(
            expected > 0.0 && (found - expected).abs() < 1e-9,
            "{metric}: {found}"
        );
    }
}

#[tokio::test]
async fn a_rule_or_a_label_that_could_never_match_is_refused_with_its_cause() {
    let server = Server::start(&[]).await;
    let by_app = json!({"kind": "App", "label": "app"});
    for (rules, cause) in [
        (json!([{"kind": "a/b", "label": "app"}]), "one word"),
        (json!([{"kind": "App"}]), "a prefix"),
        (json!([{"kind": "App", "label": "run_id"}]), "not recorded"),
        (
            json!([{"kind": "App", "prefix": "shop/Pod/a"}]),
            "without its namespace",
        ),
        (json!([by_app, by_app]), "Another rule"),
    ] {
        let reply = server
            .put("/costs/workload-rules", json!({"rules": rules}))
            .await;
        reply.assert_problem(422, cause);
    }
    let labels = json!({"pod_keys": ["pod-template-hash"]});
    server
        .put("/costs/labels", labels)
        .await
        .assert_problem(422, "not recorded");
    let unchosen = server.page("/api/v1/costs?group_by=pod_label:app").await;
    unchosen.assert_problem(400, "an admin has chosen");

    // A program that knows only node labels leaves the pod labels alone.
    server
        .put("/costs/labels", json!({"pod_keys": ["app"]}))
        .await
        .json(200);
    let stored = server
        .put("/costs/labels", json!({"keys": ["team"]}))
        .await
        .json(200);
    assert_eq!(stored, json!({"keys": ["team"], "pod_keys": ["app"]}));
}

#[tokio::test]
async fn more_workloads_than_one_reply_can_have_are_exported_paged_and_abridged() {
    let server = Server::start(&SMALL_DEMO).await;
    server.execute_sql(MANY_WORKLOADS).await;
    let read_progress = async || server.get("/costs/rebuild").await;
    until(read_progress, |progress| progress["days_to_sum"] == 0).await;
    let query = format!("costs?{YESTERDAY}&namespace=tasks&group_by=workload");

    let whole = server.page(&format!("/api/v1/{query}")).await;
    whole.assert_problem(400, "group_by");
    let file = server
        .page(&format!("/api/v1/{query}&format=csv"))
        .await
        .text;
    assert_eq!(file.lines().count(), 1 + 101_000);

    let first_page = server.get(&format!("/{query}&limit=2")).await;
    assert_eq!(first_page["items"][1]["group"]["workload"], "tasks/Pod/t10");
    assert!(first_page["next_cursor"].is_string());

    let page = server.page(&format!("/{query}&step=day")).await;
    let rows = page.select("[aria-label='Costs by group'] tbody th");
    assert_eq!(rows.len(), 200);
    assert_contains(&rows[199], "100801 smaller groups");

    let rules = json!({"rules": [{"kind": "Task", "prefix": "t"}]});
    server.put("/costs/workload-rules", rules).await.json(200);
    let items = server.list(&format!("/{query}")).await;
    assert_eq!(items.len(), 1);
    assert_eq!(items[0]["group"]["workload"], "tasks/Task/t");
}
