//! What deriving stored history again corrects, and what it keeps.

use chrono::TimeDelta;
use serde_json::json;

use crate::domain::base::time::at;
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::event::Event;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::Content;
use crate::store::allocation::packing;
use crate::store::example::Ledger;
use crate::store::ingest::outdated::{backlogs, derive_some, uncombine_some};
use crate::store::ingest::tests::support::{pod_seen, running};

async fn outdated_records(ledger: &Ledger) -> i64 {
    let conn = &mut ledger.conn().await;
    backlogs(conn).await.unwrap()[0].records
}

/// Does what the job does after a change of rules.
async fn derive_again(ledger: &Ledger) {
    assert_eq!(outdated_records(ledger).await, 0);
    ledger
        .run_sql("UPDATE nodes SET derived_version = NULL")
        .await;
    assert!(outdated_records(ledger).await > 0);

    let cluster = ledger.lease.cluster;
    while uncombine_some(&ledger.db, cluster).await.unwrap() > 0 {}
    while derive_some(&ledger.db, cluster).await.unwrap() > 0 {}
    assert_eq!(outdated_records(ledger).await, 0);
}

async fn end_kinds(ledger: &Ledger) -> Vec<EndKind> {
    ledger
        .nodes()
        .await
        .iter()
        .map(|node| node.end_cause.as_ref().unwrap().kind)
        .collect()
}

#[tokio::test]
async fn a_wrong_cause_is_corrected_and_one_whose_event_is_gone_is_kept() {
    let ledger = Ledger::new().await;
    let wrong = Snapshot::machine("wrong", "i-1");
    let old = Snapshot::machine("old", "i-2").created("10:01");
    let said = Event::example(
        "11:00",
        "Node/old karpenter DisruptionTerminating Disrupting Node: Empty",
    );
    ledger
        .see([wrong.gone("11:00"), said.seen(), old.gone("11:00")])
        .await;

    let as_left_by_older_rules = r#"
        DELETE FROM events;
        UPDATE nodes
        SET end_cause = end_cause || '{"kind": "pool-deleted", "certainty": "inferred"}'
        WHERE name = 'wrong'"#;
    ledger.run_sql(as_left_by_older_rules).await;
    assert_eq!(
        end_kinds(&ledger).await,
        [EndKind::PoolDeleted, EndKind::Empty]
    );

    for _ in 0..2 {
        derive_again(&ledger).await;
        assert_eq!(end_kinds(&ledger).await, [EndKind::Unknown, EndKind::Empty]);
    }
}

#[tokio::test]
async fn an_event_that_was_stored_in_its_combined_form_is_understood_and_counted_once() {
    let ledger = Ledger::new().await;
    let event = Event::example(
        "11:00",
        "ConfigMap/s cluster-autoscaler ScaleDownEmpty Something else",
    );
    let mut sighting = event.clone().seen();
    ledger
        .see([
            sighting.clone(),
            Snapshot::machine("a", "i-1").gone("11:00"),
        ])
        .await;
    let combined = Event {
        message: format!("{}Scale-down: empty node a removed", Event::COMBINED),
        ..event
    };
    let overwrite = sqlx::query("UPDATE events SET body = $1, search = $2").bind(json!(combined));
    overwrite
        .bind(combined.message.to_lowercase())
        .execute(&mut *ledger.conn().await)
        .await
        .unwrap();

    derive_again(&ledger).await;
    assert_eq!(end_kinds(&ledger).await, [EndKind::ScaledDown]);

    sighting.content = Content::Event(Box::new(combined));
    ledger.see([sighting]).await;
    let events: i64 = sqlx::query_scalar("SELECT count(*) FROM events")
        .fetch_one(&mut *ledger.conn().await)
        .await
        .unwrap();
    assert_eq!(events, 1);
}

#[tokio::test]
async fn the_pods_that_explain_a_launch_may_come_last_and_outlast_retention() {
    let ledger = Ledger::new().await;
    let claim = Snapshot::request("claim").launched("i-1", "10:00");
    let node = Snapshot::machine("a", "i-1").created("10:00:30");
    ledger
        .see([claim.seen("10:00"), node.seen("10:00:30")])
        .await;
    assert_eq!(ledger.nodes().await[0].start_cause.kind, StartKind::Unknown);

    let finished_pod = |name: &str, created: &str| {
        let pod = Pod {
            created_at: at(created),
            scheduled_at: Some(at("10:01")),
            finished_at: Some(at("10:05")),
            ..running(name)
        };
        pod_seen(&pod, "10:05")
    };
    let waited = finished_pod("waited", "09:59:58");
    let later = finished_pod("later", "10:00:40");
    ledger.see([waited, later]).await;
    let cause = ledger.nodes().await.remove(0).start_cause;
    assert_eq!(
        cause.summary,
        "It was launched while at least 1 pod waited for a node"
    );

    // Two days on, only the pod that the cause does not cite is deleted.
    ledger
        .run_sql("UPDATE watches SET watched_until = watched_until + interval '2 days'")
        .await;
    let mut tx = ledger.db.begin().await.unwrap();
    let deleted = packing::pack_one_day(&mut tx, at("10:00") + TimeDelta::days(2)).await;
    tx.commit().await.unwrap();
    assert_eq!(deleted.unwrap(), Some(1));

    derive_again(&ledger).await;
    assert_eq!(ledger.nodes().await[0].start_cause, cause);
}
