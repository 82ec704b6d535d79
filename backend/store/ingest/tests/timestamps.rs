//! Times that a cluster states and that cannot be true are replaced, and the record says so.

use chrono::TimeDelta;
use rust_decimal::dec;

use crate::domain::base::time::{Time, at};
use crate::domain::history::event::Event;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Content, Sighting};
use crate::store::example::Ledger;
use crate::store::ingest::outdated::derive_some;
use crate::store::ingest::tests::support::{
    HOURLY, cost, dated, pod_gone, pod_seen, running, year,
};

#[tokio::test]
async fn impossible_times_of_nodes_are_replaced_once_and_the_record_says_so() {
    let ledger = Ledger::new().await;
    let claim = dated(
        Snapshot::request("claim").launched("i-1", "10:00"),
        "Launched",
        Some(true),
        year(1970),
    );
    let late = dated(
        Snapshot::machine("late", "i-2").created("10:10"),
        "Ready",
        Some(true),
        year(2099),
    );
    let ahead = Snapshot::machine("ahead", "i-3").created("11:30");
    ledger
        .see([claim.seen("10:00"), late.seen("10:10"), ahead.seen("10:30")])
        .await;
    ledger
        .see([
            late.labelled("team", "red").seen("10:40"),
            ahead.gone("11:00"),
        ])
        .await;

    let [claim, late, ahead] = ledger.nodes_at("11:00").await.try_into().unwrap();
    assert_eq!(cost(&claim), HOURLY);

    let correction = &claim.corrected_times.0[0];
    assert_eq!(correction.field.as_str(), "Launched");
    assert_eq!(correction.stated, year(1970));
    assert_eq!(correction.taken, at("10:00"));
    assert_eq!(late.ready_at, Some(at("10:10")));
    assert_eq!(late.seconds_to_ready, None);
    assert_eq!(late.corrected_times.0[0].taken, at("10:10"));
    assert_eq!(ahead.started_at, at("10:30"));
    assert_eq!(ahead.ended_at, Some(at("11:00")));
    assert_eq!(cost(&ahead), HOURLY / dec!(2));
}

#[tokio::test]
async fn a_pod_pays_from_no_earlier_than_its_creation_until_it_was_seen_to_end() {
    let ledger = Ledger::new().await;
    let early = Pod {
        scheduled_at: Some(year(1970)),
        ..running("early")
    };
    let tomorrow = Pod {
        scheduled_at: Some(at("10:00") + TimeDelta::days(1)),
        ..running("tomorrow")
    };
    let pods = [
        early,
        tomorrow,
        running("ends-ahead"),
        running("rejected"),
        running("sound"),
    ];
    ledger
        .see([Snapshot::machine("a", "i-1").seen("10:00")])
        .await;
    ledger
        .see(pods.iter().map(|pod| pod_seen(pod, "10:05")))
        .await;

    let finished = |name, time| Pod {
        finished_at: Some(time),
        ..running(name)
    };
    let ends_ahead = finished("ends-ahead", at("11:00") + TimeDelta::days(30));
    // The status of a pod that its kubelet rejects has no times, so its creation stands in.
    let ends = [
        ends_ahead.clone(),
        finished("rejected", at("10:00")),
        finished("sound", at("10:59:50")),
    ];
    ledger
        .see(ends.iter().map(|pod| pod_seen(pod, "11:00")))
        .await;
    ledger.see([pod_gone(&ends_ahead, "12:00")]).await;
    assert_eq!(
        ledger.pod_runs().await,
        [
            "early 10:00-",
            "ends-ahead 10:00-11:00",
            "rejected 10:00-11:00",
            "sound 10:00-11:00",
            "tomorrow 10:05-"
        ]
    );

    let uncorrected =
        sqlx::query_scalar::<_, String>("SELECT name FROM pods WHERE NOT times_corrected");
    assert_eq!(
        uncorrected
            .fetch_all(&mut *ledger.conn().await)
            .await
            .unwrap(),
        ["sound"]
    );
}

#[tokio::test]
async fn an_event_of_the_future_keeps_the_time_of_its_first_sighting() {
    let ledger = Ledger::new().await;
    let event = Event {
        at: year(2099),
        last_at: year(2099),
        ..Event::example("10:00", "Node/a kubelet Rebooted now")
    };
    for clock in ["10:00", "11:00"] {
        let content = Content::Event(Box::new(event.clone()));
        let sighting = Sighting::example(Resource::Events, "e", clock, content);
        ledger.see([sighting]).await;
    }

    let (first_at, last_at, stated_at): (Time, Time, Time) =
        sqlx::query_as("SELECT at, last_at, stated_at FROM events")
            .fetch_one(&mut *ledger.conn().await)
            .await
            .unwrap();
    assert_eq!(first_at, at("10:00"));
    assert_eq!(last_at, at("10:00"));
    assert_eq!(stated_at, year(2099));
}

#[tokio::test]
async fn the_upgrade_corrects_times_that_were_stored_as_stated() {
    let ledger = Ledger::new().await;
    let event = Event::example("10:30", "Node/a kubelet Rebooted now").seen();
    let claim = Snapshot::request("claim")
        .launched("i-1", "10:00")
        .seen("10:00");
    ledger
        .see([claim, Snapshot::machine("a", "i-1").seen("10:00"), event])
        .await;
    ledger
        .see(["early", "ends-ahead"].map(|name| pod_seen(&running(name), "10:00")))
        .await;
    ledger.watch_until(at("11:00")).await;
    let as_stored_before = r#"
        UPDATE objects
        SET body = jsonb_set(body, '{latest,conditions,Launched,since}', '"1970-01-01T00:00:00Z"')
        WHERE resource = 'nodeclaims';
        UPDATE pods SET scheduled_at = '1970-01-01Z', object_id = NULL WHERE name = 'early';
        UPDATE pods SET ended_at = '2099-01-01Z' WHERE name = 'ends-ahead';
        UPDATE events SET at = '2099-01-01Z', last_at = '2099-01-01Z', object_id = NULL;
        UPDATE leases SET renewed_at = '2026-03-01 11:00Z';
        UPDATE nodes SET derived_version = NULL"#;
    ledger.run_sql(as_stored_before).await;

    let migration = include_str!("../../../../migrations/0020_clocks.sql");
    ledger
        .run_sql(&migration[migration.find("CREATE TEMPORARY TABLE").unwrap()..])
        .await;
    derive_some(&ledger.db, ledger.lease.cluster).await.unwrap();

    let node = ledger.only_node_at("11:00").await;
    assert_eq!(cost(&node), HOURLY);
    assert_eq!(node.corrected_times.0[0].stated, year(1970));
    assert_eq!(
        ledger.pod_runs().await,
        ["early 10:00-", "ends-ahead 10:00-11:00"]
    );

    let event =
        sqlx::query_scalar::<_, Event>("SELECT body FROM events WHERE object_id IS NOT NULL");
    assert_eq!(
        event
            .fetch_one(&mut *ledger.conn().await)
            .await
            .unwrap()
            .last_at,
        at("11:00")
    );
}
