//! A machine that is a node of several clusters is paid for once.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rust_decimal::{Decimal, dec};

use crate::domain::base::time::at;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::{Observation, Sighting};
use crate::store;
use crate::store::example::Ledger;
use crate::store::ingest::sharing::settle_some;
use crate::store::ingest::tests::support::{HOURLY, cost};
use crate::store::runtime::leases::Lease;

async fn see_in(ledger: &Ledger, cluster: Lease, sighting: Sighting) {
    let observation = Observation::Object(Box::new(sighting));
    ledger.write_to(cluster, observation).await;
}

async fn watch_until(ledger: &Ledger, cluster: Lease, clock: &str) {
    let observation = Observation::Alive { at: at(clock) };
    ledger.write_to(cluster, observation).await;
}

/// Does what the background does after a machine has changed.
async fn settle_machines(ledger: &Ledger) {
    while settle_some(&ledger.db).await.unwrap() {}
}

/// The cost of each node, oldest first.
async fn costs(ledger: &Ledger) -> Vec<Decimal> {
    ledger.nodes().await.iter().map(cost).collect()
}

#[tokio::test]
async fn a_machine_of_several_clusters_is_paid_for_once_in_any_order_of_arrival() {
    let ledger = Ledger::new().await;
    let first = ledger.lease;
    let second = ledger.add_cluster("virtual").await;
    let third = ledger.add_cluster("third").await;
    let node_since = |clock| Snapshot::machine("a", "i-1").created(clock);

    for seed in 0..6 {
        ledger
            .run_sql("TRUNCATE objects, nodes, cost_lines CASCADE")
            .await;
        let mut arrivals = vec![
            (first, node_since("10:00").gone("12:00")),
            (second, node_since("11:00").seen("11:00")),
            (third, node_since("11:30").gone("13:00")),
        ];
        arrivals.shuffle(&mut StdRng::seed_from_u64(seed));
        for (cluster, sighting) in arrivals {
            see_in(&ledger, cluster, sighting).await;
            watch_until(&ledger, cluster, "15:00").await;
        }
        settle_machines(&ledger).await;

        let expected = [HOURLY * dec!(2), HOURLY * dec!(3), dec!(0)];
        assert_eq!(costs(&ledger).await, expected, "seed {seed}");
        let nodes = ledger.nodes().await;
        let payer = nodes[1].paid_by.as_ref().unwrap();
        assert_eq!(payer.cluster, "c");
        assert_eq!(payer.node_id, nodes[0].id);
        assert_eq!(payer.until, Some(at("12:00")));
    }
}

#[tokio::test]
async fn the_other_cluster_pays_from_where_an_archived_one_stopped() {
    let ledger = Ledger::new().await;
    let other = ledger.add_cluster("virtual").await;
    let node = Snapshot::machine("a", "i-1");
    see_in(&ledger, other, node.clone().created("11:00").seen("11:00")).await;
    watch_until(&ledger, other, "15:00").await;
    ledger.see([node.seen("10:00")]).await;
    ledger.watch_until(at("12:00")).await;

    for (is_archived, hours_of_other) in [(false, dec!(0)), (true, dec!(3)), (false, dec!(0))] {
        let conn = &mut ledger.conn().await;
        store::clusters::set_archived(conn, ledger.lease.cluster, is_archived)
            .await
            .unwrap();
        settle_machines(&ledger).await;

        let expected = [HOURLY * dec!(2), HOURLY * hours_of_other];
        assert_eq!(costs(&ledger).await, expected);
    }
}

#[tokio::test]
async fn instances_of_one_name_in_two_projects_are_two_machines() {
    let ledger = Ledger::new().await;
    let other = ledger.add_cluster("other").await;
    let red = Snapshot::example("web", "gce://red/us-east1-b/web", &[]);
    let blue = Snapshot::example("web", "gce://blue/us-east1-b/web", &[]);
    ledger.see([red.seen("10:00")]).await;
    see_in(&ledger, other, blue.seen("10:00")).await;
    settle_machines(&ledger).await;

    let [one, another] = ledger.nodes().await.try_into().unwrap();
    assert!(one.paid_by.is_none());
    assert!(another.paid_by.is_none());
}
