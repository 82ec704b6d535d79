//! Clocks that are wrong or jump, and an etcd that is restored, change no cost.

use chrono::TimeDelta;
use rust_decimal::dec;

use crate::domain::base::time::{Time, at};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Observation, Progress, Sighting};
use crate::domain::records::trouble::Trouble;
use crate::store;
use crate::store::example::Ledger;
use crate::store::ingest::future;
use crate::store::ingest::tests::support::{
    HOURLY, cost, listed, pod_gone, pod_seen, ready, running, silent,
};
use crate::store::ingest::writer::Outcome;

fn list_of_nodes(present: &[&Snapshot], at: Time) -> Observation {
    Observation::Listed {
        resource: Resource::Nodes,
        present: present.iter().map(|node| node.seen("10:00").uid).collect(),
        at,
    }
}

/// Brings the rollups up to date, and says how many days they then have.
async fn days_rolled_up(ledger: &Ledger) -> i64 {
    ledger.roll_up().await;
    sqlx::query_scalar("SELECT count(DISTINCT bucket) FROM rollups WHERE is_daily")
        .fetch_one(&mut *ledger.conn().await)
        .await
        .unwrap()
}

#[tokio::test]
async fn what_a_restored_etcd_brings_back_is_never_billed_for_its_absence() {
    let ledger = Ledger::new().await;
    let gone = ready(&Snapshot::machine("gone", "i-2").created("09:00"), "09:00");
    let alive = ready(&Snapshot::machine("a", "i-1"), "10:00");
    let pod = running("web");
    ledger
        .see([
            gone.seen("09:00"),
            alive.seen("10:00"),
            pod_seen(&pod, "10:00"),
        ])
        .await;
    ledger
        .see([
            gone.gone("11:00"),
            alive.gone("11:00"),
            pod_gone(&pod, "11:00"),
        ])
        .await;

    let restored = |sighting| Sighting {
        version: 1,
        ..listed(sighting)
    };
    ledger
        .see(
            [
                gone.seen("14:00"),
                alive.seen("14:00"),
                pod_seen(&pod, "14:00"),
            ]
            .map(restored),
        )
        .await;
    for node in ledger.nodes_at("14:05").await {
        assert_eq!(node.ended_at, Some(at("11:00")));
        assert_eq!(node.trouble, Some(Trouble::LeftOver));
    }

    ledger.see([silent(&gone, "14:01").seen("14:01")]).await;
    ledger
        .write(&[Observation::Progress {
            resource: Resource::Nodes,
            progress: Progress::Complete { at: at("14:20") },
        }])
        .await;
    ledger.see([gone.gone("14:30")]).await;
    let [gone, alive] = ledger.nodes_at("15:00").await.try_into().unwrap();
    assert_eq!(cost(&gone), HOURLY * dec!(2));
    assert_eq!(gone.ended_at, Some(at("11:00")));
    assert_eq!(gone.trouble, None);
    assert_eq!(cost(&alive), HOURLY * dec!(2));
    assert_eq!(alive.ended_at, None);
    assert_eq!(alive.trouble, None);
    assert_eq!(ledger.pod_runs().await, ["web 10:00-11:00", "web 14:00-"]);
}

#[tokio::test]
async fn a_mark_in_the_future_is_taken_back_with_its_ends_and_rollups() {
    let ledger = Ledger::new().await;
    let stays = Snapshot::machine("a", "i-1");
    let went = Snapshot::machine("went", "i-2").created("09:00");
    let came = Snapshot::machine("came", "i-3").created("11:00");
    let pod = running("web");
    let before_jump = [
        went.seen("09:00"),
        stays.seen("10:00"),
        pod_seen(&pod, "10:00"),
    ];
    ledger.see(before_jump).await;
    ledger.watch_until(at("11:00")).await;

    // Our clock jumps 20 days ahead.
    let jump = at("11:00") + TimeDelta::days(20);
    ledger.write(&[list_of_nodes(&[&stays, &went], jump)]).await;
    let mut during_jump = [
        went.gone("11:00"),
        came.seen("11:00"),
        pod_gone(&pod, "11:00"),
    ];
    for sighting in &mut during_jump {
        sighting.at = jump;
    }
    ledger.see(during_jump).await;
    assert_eq!(days_rolled_up(&ledger).await, 21);

    // It is right again at 12:00.
    let outcome = future::take_back(&ledger.db, ledger.lease, at("12:00")).await;
    assert_eq!(outcome.unwrap(), Outcome::Written);
    ledger.write(&[list_of_nodes(&[&stays], at("12:00"))]).await;

    let [went, stays, came] = ledger.nodes_at("13:00").await.try_into().unwrap();
    assert_eq!(cost(&went), HOURLY * dec!(2));
    assert_eq!(went.ended_after, Some(at("11:00")));
    assert_eq!(went.ended_at, Some(at("12:00")));
    assert_eq!(cost(&stays), HOURLY * dec!(3));
    assert_eq!(cost(&came), dec!(0));
    assert_eq!(came.ended_at, Some(at("12:00")));
    assert_eq!(ledger.pod_runs().await, ["web 10:00-11:00"]);
    assert_eq!(days_rolled_up(&ledger).await, 1);

    let conn = &mut ledger.conn().await;
    let gaps = store::history::gaps(conn, &[ledger.lease.cluster], None, None)
        .await
        .unwrap();
    assert_eq!(gaps.len(), 1);
    assert_eq!(gaps[0].from, at("11:00"));
    assert_eq!(gaps[0].to, Some(at("12:00")));
}

#[tokio::test]
async fn retention_goes_by_no_time_that_a_cluster_has_not_confirmed() {
    let ledger = Ledger::new().await;
    ledger.watch_until(at("11:00")).await;

    let conn = &mut ledger.conn().await;
    let confirmed = store::postgres::clocks::confirmed(conn).await.unwrap();
    assert_eq!(confirmed.now, at("11:00"));
}

#[tokio::test]
async fn an_api_server_whose_clock_is_behind_does_not_backdate_new_nodes() {
    let ledger = Ledger::new().await;
    let behind = r#"[{"clock": "api-server", "reference": "nodeledger", "ahead_seconds": -36000}]"#;
    ledger
        .run_sql(&format!(
            "UPDATE clusters SET clock_differences = '{behind}'"
        ))
        .await;
    ledger.watch_until(at("11:00")).await;
    let node = Snapshot::machine("a", "i-1").created("01:00");
    ledger
        .see([
            node.seen("11:00"),
            node.labelled("team", "red").seen("11:30"),
        ])
        .await;
    assert_eq!(cost(&ledger.only_node_at("12:00").await), HOURLY);
}
