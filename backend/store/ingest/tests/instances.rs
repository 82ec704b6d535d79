//! What machines cost as a cloud account lists them stopped and started. All are m5.large, at 0.096
//! an hour.

use crate::domain::accounts::account::NewCloudAccount;
use crate::domain::accounts::assign::assign;
use crate::domain::accounts::instance::{End, Instance, Power};
use crate::domain::accounts::inventory::Inventory;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::at;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::store::accounts::{self, inventories};
use crate::store::example::Ledger;
use crate::store::ingest::instances::{Listing, write};

/// An instance of the ledger's cluster, whose cloud gives its latest start.
fn started(clock: &str) -> Instance {
    Instance {
        provider_id: "aws:///us-east-1a/i-1".to_owned(),
        region: "us-east-1".to_owned(),
        instance_type: "m5.large".to_owned(),
        os: Some("linux".to_owned()),
        is_start_stated: true,
        cluster: Some("c".to_owned()),
        ..Instance::new(Cloud::Aws, "i-1", at(clock))
    }
}

/// An instance whose cloud gives only its creation, as Azure does.
fn created(clock: &str) -> Instance {
    Instance {
        is_start_stated: false,
        ..started(clock)
    }
}

fn stopped(instance: Instance) -> Instance {
    Instance {
        power: Power::stopped("stopped"),
        ..instance
    }
}

fn stopped_at(instance: Instance, clock: &str) -> Instance {
    let end = End {
        state: "stopped".to_owned(),
        at: Some(at(clock)),
        reason: None,
    };
    Instance {
        power: Power::Stopped(end),
        ..instance
    }
}

/// The instance, with the cloud's word that its power state has not changed since a time.
fn since(instance: Instance, clock: &str) -> Instance {
    Instance {
        unchanged_since: Some(at(clock)),
        ..instance
    }
}

/// Takes an inventory that has this instance, or none.
async fn list(ledger: &Ledger, clock: &str, instance: impl Into<Option<Instance>>) {
    let conn = &mut ledger.conn().await;
    if accounts::list(conn).await.unwrap().is_empty() {
        let new: NewCloudAccount =
            serde_json::from_value(serde_json::json!({"name": "a", "cloud": "aws"})).unwrap();
        accounts::insert(conn, &new, None).await.unwrap();
    }
    let account = &accounts::list(conn).await.unwrap()[0];
    let found = Inventory {
        instances: Vec::from_iter(instance.into()),
        ..Inventory::default()
    };
    let nodes = inventories::known_nodes(conn, &["i-1".to_owned()])
        .await
        .unwrap();
    let watched = inventories::watched_clusters(conn, account.id, "")
        .await
        .unwrap();
    let before = inventories::tenancies_of(conn, account.id)
        .await
        .unwrap()
        .pop()
        .map(|tenancy| tenancy.listed_at);

    let cluster = ledger.lease.cluster;
    let holding = &assign(&found, &nodes, &watched, at(clock))
        .remove(&cluster)
        .unwrap_or_default();
    let listing = Listing {
        account,
        region: "",
        holding,
        before,
        at: at(clock),
        is_real: true,
    };
    write(&ledger.db, cluster, &listing).await.unwrap();
}

/// The cost of each node, oldest first, once the cluster has been watched up to a time.
async fn costs(ledger: &Ledger, clock: &str) -> Vec<String> {
    ledger.watch_until(at(clock)).await;
    ledger
        .nodes()
        .await
        .iter()
        .map(|node| node.cost.unwrap_or_default().to_string())
        .collect()
}

fn node() -> Snapshot {
    Snapshot::machine("a", "i-1").condition("Ready", true, "KubeletReady", "10:00")
}

#[tokio::test]
async fn an_instance_is_billed_only_while_it_is_listed_and_keeps_its_cost_through_a_restart() {
    let ledger = Ledger::new().await;
    list(&ledger, "12:00", started("10:00")).await;
    assert_eq!(costs(&ledger, "13:00").await, ["0.208"]);
    list(&ledger, "15:00", started("14:00")).await;
    assert_eq!(costs(&ledger, "15:00").await, ["0.192", "0.096"]);
}

#[tokio::test]
async fn a_node_that_joins_late_keeps_its_cost_and_pays_nothing_while_stopped() {
    let ledger = Ledger::new().await;
    list(&ledger, "12:00", started("10:00")).await;
    ledger
        .see([Snapshot::machine("a", "i-1").created("12:30").seen("12:30")])
        .await;
    list(&ledger, "13:00", started("10:00")).await;
    assert_eq!(costs(&ledger, "13:00").await, ["0.288"]);
    list(&ledger, "17:00", started("16:00")).await;
    assert_eq!(costs(&ledger, "17:00").await, ["0.384"]);
}

#[tokio::test]
async fn seen_stopped_and_then_running_is_a_stop_whether_or_not_the_cloud_gives_starts() {
    for machine in [created("10:00"), started("10:00")] {
        let ledger = Ledger::new().await;
        ledger.see([node().seen("10:00")]).await;
        list(&ledger, "11:00", machine.clone()).await;
        list(&ledger, "11:05", stopped(machine.clone())).await;
        list(&ledger, "13:55", stopped(machine.clone())).await;
        assert_eq!(costs(&ledger, "13:55").await, ["0.096"]);

        list(&ledger, "14:00", machine.clone()).await;
        list(&ledger, "15:00", machine.clone()).await;
        assert_eq!(costs(&ledger, "15:00").await, ["0.192"]);

        list(&ledger, "15:05", stopped(machine.clone())).await;
        list(&ledger, "17:05", since(machine, "17:00")).await;
        assert_eq!(costs(&ledger, "18:00").await, ["0.288"]);
    }
}

#[tokio::test]
async fn a_machine_that_one_list_lacked_has_not_been_stopped() {
    let ledger = Ledger::new().await;
    ledger.see([node().seen("10:00")]).await;
    list(&ledger, "11:00", created("10:00")).await;
    list(&ledger, "12:00", None).await;
    list(&ledger, "13:00", created("10:00")).await;
    assert_eq!(costs(&ledger, "13:00").await, ["0.288"]);
}

#[tokio::test]
async fn a_machine_that_is_found_stopped_is_billed_only_from_when_it_is_known_to_run() {
    let ledger = Ledger::new().await;
    list(&ledger, "19:55", stopped(created("10:00"))).await;
    assert!(costs(&ledger, "19:55").await.is_empty());
    list(&ledger, "20:00", created("10:00")).await;
    list(&ledger, "21:00", created("10:00")).await;
    assert_eq!(costs(&ledger, "21:00").await, ["0.096"]);
}

#[tokio::test]
async fn a_node_whose_machine_is_found_stopped_is_billed_for_as_long_as_it_was_ready() {
    let ledger = Ledger::new().await;
    ledger.see([node().seen("10:00")]).await;
    ledger
        .see([node()
            .condition("Ready", false, "NodeStatusUnknown", "12:00")
            .seen("12:00")])
        .await;
    list(&ledger, "20:00", stopped(created("10:00"))).await;
    assert_eq!(costs(&ledger, "21:00").await, ["0.192"]);
}

#[tokio::test]
async fn a_stop_time_from_before_the_start_is_not_the_end_and_a_true_one_that_comes_later_is() {
    let ledger = Ledger::new().await;
    list(&ledger, "20:00", started("10:00")).await;
    list(&ledger, "21:00", stopped_at(started("10:00"), "09:30")).await;
    assert_eq!(costs(&ledger, "21:00").await, ["0.96"]);
    list(&ledger, "21:05", stopped_at(started("10:00"), "20:30")).await;
    assert_eq!(costs(&ledger, "22:00").await, ["1.008"]);
    list(&ledger, "23:00", stopped_at(started("10:00"), "22:30")).await;
    assert_eq!(costs(&ledger, "23:00").await, ["1.008"]);
}

#[tokio::test]
async fn a_machine_in_an_unknown_state_is_neither_ended_nor_billed_on() {
    let unknown = Instance {
        power: Power::Unknown("MIGRATING".to_owned()),
        ..started("10:00")
    };
    let ledger = Ledger::new().await;
    list(&ledger, "10:30", unknown.clone()).await;
    assert!(costs(&ledger, "10:30").await.is_empty());

    list(&ledger, "11:00", started("10:00")).await;
    list(&ledger, "15:00", unknown).await;
    assert_eq!(costs(&ledger, "15:00").await, ["0.112"]);
    assert_eq!(ledger.nodes().await[0].ended_at, None);
    list(&ledger, "16:00", stopped(started("10:00"))).await;
    assert_eq!(costs(&ledger, "16:00").await, ["0.096"]);
}

#[tokio::test]
async fn a_run_that_was_stored_for_a_machine_that_did_not_run_is_corrected() {
    let never_started = Instance {
        power: Power::NeverStarted,
        ..created("10:00")
    };
    let long_stopped = since(stopped(created("10:00")), "11:00");
    for (truth, cost) in [(never_started, "0"), (long_stopped, "0.096")] {
        let ledger = Ledger::new().await;
        list(&ledger, "20:00", created("10:00")).await;
        list(&ledger, "20:05", truth).await;
        assert_eq!(costs(&ledger, "21:00").await, [cost]);
    }
}
