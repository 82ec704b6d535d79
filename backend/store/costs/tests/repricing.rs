//! Repricing writes little, waits for no collector, and misses no node.

use std::time::Duration;

use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rust_decimal::{Decimal, dec};
use serde_json::Value;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::time::{Time, at};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::prices::price::{Price, PriceKind};
use crate::store;
use crate::store::costs::tests::support::list_price;
use crate::store::costs::{lines, queue};
use crate::store::example::Ledger;

fn spot_node(name: &str) -> Snapshot {
    Snapshot::machine(name, &format!("i-{name}")).labelled("karpenter.sh/capacity-type", "spot")
}

fn spot_price(rate: Decimal, since: Time) -> Price {
    Price {
        capacity_type: CapacityType::Spot,
        ..list_price("m5.large", rate, since)
    }
}

/// A price of an m5.large, of any kind, zone and time.
fn any_price(rng: &mut StdRng) -> Price {
    let kinds = [PriceKind::List, PriceKind::List, PriceKind::Custom];
    let capacity_types = [CapacityType::Spot, CapacityType::OnDemand];
    let zones = [None, Some("us-east-1a"), Some("us-east-1b")];

    let since = at("08:00") + TimeDelta::hours(rng.random_range(0..14));
    let mut price = spot_price(Decimal::ZERO, since);
    price.kind = *kinds.choose(rng).unwrap();
    price.capacity_type = *capacity_types.choose(rng).unwrap();
    price.zone = zones.choose(rng).unwrap().map(str::to_owned);
    if rng.random_bool(0.3) {
        price.valid_to = Some(since + TimeDelta::hours(rng.random_range(1..5)));
    }
    price.rate = Decimal::new(rng.random_range(1..9), 2).into();
    price
}

/// Every stored line as JSON, in a fixed order.
async fn stored_lines(ledger: &Ledger) -> Vec<Value> {
    let all = sqlx::query_scalar(
        "SELECT to_jsonb(l) FROM cost_lines l ORDER BY node_id, kind, item, starts_at",
    );
    all.fetch_all(&mut *ledger.conn().await).await.unwrap()
}

/// The transaction that wrote each compute line, oldest line first.
async fn writers(ledger: &Ledger) -> Vec<String> {
    let all = sqlx::query_scalar(
        "SELECT xmin::text FROM cost_lines WHERE kind = 'compute' ORDER BY starts_at",
    );
    all.fetch_all(&mut *ledger.conn().await).await.unwrap()
}

#[tokio::test]
async fn a_new_price_rewrites_only_the_line_in_which_it_starts() {
    let ledger = Ledger::new().await;
    ledger.see([spot_node("a").seen("10:00")]).await;
    ledger
        .import(&[
            spot_price(dec!(0.03), at("09:00")),
            spot_price(dec!(0.04), at("11:00")),
        ])
        .await;
    ledger.reprice().await;
    ledger.roll_up().await;
    let before = writers(&ledger).await;

    ledger.import(&[spot_price(dec!(0.05), at("12:00"))]).await;
    ledger.reprice().await;
    ledger.roll_up().await;
    let after = writers(&ledger).await;
    assert_eq!([before.len(), after.len()], [2, 3]);
    assert_eq!(before[0], after[0]);
}

#[tokio::test]
async fn a_price_of_another_region_queues_no_node() {
    let ledger = Ledger::new().await;
    ledger.see([spot_node("a").seen("10:00")]).await;
    ledger.reprice().await;
    ledger.roll_up().await;
    ledger
        .import(&[Price {
            region: "eu-west-1".to_owned(),
            ..spot_price(dec!(0.03), at("09:00"))
        }])
        .await;
    let conn = &mut ledger.conn().await;
    assert!(queue::queue_one(conn).await.unwrap());
    assert!(!queue::reprice_some(conn).await.unwrap());
}

#[tokio::test]
async fn a_collector_does_not_wait_for_a_change_of_prices_and_its_node_is_not_missed() {
    let ledger = Ledger::new().await;
    let mut change = ledger.db.begin().await.unwrap();
    let source = store::prices::add_source(&mut change, "own", Some("test"))
        .await
        .unwrap()
        .id;
    store::prices::add(&mut change, source, &[spot_price(dec!(0.03), at("09:00"))])
        .await
        .unwrap();

    // The limit only turns a wait for ever into a failure.
    let collecting = ledger.see([spot_node("a").seen("10:00")]);
    tokio::time::timeout(Duration::from_secs(15), collecting)
        .await
        .unwrap();
    assert_eq!(ledger.nodes().await[0].price_per_hour, None);

    change.commit().await.unwrap();
    ledger.reprice().await;
    ledger.roll_up().await;
    assert_eq!(
        ledger.nodes().await[0].price_per_hour,
        Some(dec!(0.03).into())
    );
}

#[tokio::test]
async fn a_cluster_is_queued_only_when_no_collector_is_still_writing_with_older_prices() {
    let ledger = Ledger::new().await;
    let mut collector = ledger.db.begin().await.unwrap();
    lines::rewrite(&mut collector, ledger.lease.cluster, &[])
        .await
        .unwrap();
    ledger.import(&[spot_price(dec!(0.03), at("09:00"))]).await;

    let conn = &mut ledger.conn().await;
    assert!(!queue::queue_one(conn).await.unwrap());

    collector.commit().await.unwrap();
    assert!(queue::queue_one(conn).await.unwrap());
}

#[tokio::test]
async fn repricing_from_each_change_on_gives_what_pricing_the_whole_life_gives() {
    let ledger = Ledger::new().await;
    let rng = &mut StdRng::seed_from_u64(0);
    let sightings = ["a", "b", "c"].map(|name| spot_node(name).seen("10:00"));
    ledger.see(sightings).await;
    ledger.see([spot_node("c").gone("15:00")]).await;
    ledger.watch_until(at("20:00")).await;
    let ids: Vec<_> = ledger.nodes().await.iter().map(|node| node.id.0).collect();

    let mut imports = Vec::new();
    for round in 0..40 {
        let mut price = any_price(rng);
        // A cap has whole lives repriced, so it comes late.
        if round == 35 {
            price.monthly_cap = Some(dec!(0.1).into());
        }
        imports.push(ledger.import(&[price]).await);
        if rng.random_bool(0.3) {
            let source = imports.swap_remove(rng.random_range(0..imports.len()));
            let mut tx = ledger.db.begin().await.unwrap();
            store::prices::delete_source(&mut tx, source).await.unwrap();
            tx.commit().await.unwrap();
        }
        ledger.reprice().await;
        ledger.roll_up().await;
        let repriced = stored_lines(&ledger).await;

        let mut tx = ledger.db.begin().await.unwrap();
        lines::rewrite(&mut tx, ledger.lease.cluster, &ids)
            .await
            .unwrap();
        tx.commit().await.unwrap();
        assert_eq!(repriced, stored_lines(&ledger).await, "round {round}");
    }
}
