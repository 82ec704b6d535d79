//! What cost queries answer once the lines are rolled up.

use chrono::TimeDelta;
use rust_decimal::{Decimal, dec};

use crate::domain::base::time::{self, Range, Time, at};
use crate::domain::costs::query::CostStep;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::Sighting;
use crate::domain::prices::price::{Price, PriceKind};
use crate::store::costs::tests::support::{list_price, query};
use crate::store::example::Ledger;

/// The deletion of an a.large that ran from one time to another.
fn ended_node(from: Time, to: Time) -> Sighting {
    let mut node = Snapshot::machine("a", "i-1")
        .labelled("node.kubernetes.io/instance-type", "a.large")
        .labelled("karpenter.sh/nodepool", "web");
    node.created_at = from;
    Sighting {
        at: to,
        ..node.gone("10:00")
    }
}

fn custom_price(rate: Decimal, since: Time) -> Price {
    Price {
        kind: PriceKind::Custom,
        ..list_price("a.large", rate, since)
    }
}

#[tokio::test]
async fn a_price_that_arrives_late_reaches_the_node_and_the_rollups() {
    let ledger = Ledger::new().await;
    ledger.see([ended_node(at("10:00"), at("12:00"))]).await;
    ledger.watch_until(at("17:00") + TimeDelta::days(1)).await;
    ledger.reprice().await;
    ledger.roll_up().await;

    let so_far = Range {
        from: at("00:00"),
        to: time::now(),
    };
    let by_day = query(so_far, Some(CostStep::Day), &[]);
    let days = ledger.costs(&by_day).await;
    assert_eq!(days.len(), 1);
    assert_eq!(days[0].cost, None);
    assert_eq!(days[0].unpriced_hours, 2.0);

    let price = custom_price(dec!(0.21), at("10:00"));
    ledger.import(&[price]).await;
    ledger.reprice().await;

    let days = ledger.costs(&by_day).await;
    assert_eq!(days.len(), 1);
    assert_eq!(days[0].cost, Some(dec!(0.42).into()));
    assert_eq!(days[0].unpriced_hours, 0.0);
    assert_eq!(ledger.nodes().await[0].cost, Some(dec!(0.42).into()));
}

#[tokio::test]
async fn the_hours_of_a_day_add_up_to_it() {
    let ledger = Ledger::new().await;
    let start = time::start_of_day(time::now()) - TimeDelta::days(2);
    let day = Range {
        from: start,
        to: start + TimeDelta::days(1),
    };

    let price = custom_price(dec!(0.3264), at("00:00"));
    ledger.import(&[price]).await;
    let node = ended_node(
        day.from - TimeDelta::minutes(7),
        day.to + TimeDelta::hours(1),
    );
    ledger.see([node]).await;
    ledger.watch_until(time::now()).await;
    ledger.reprice().await;
    ledger.roll_up().await;

    for (step, buckets) in [(CostStep::Day, 1), (CostStep::Hour, 24)] {
        let items = ledger.costs(&query(day, Some(step), &[])).await;
        let cost: Decimal = items.iter().map(|item| item.cost.unwrap().decimal()).sum();
        let hours: f64 = items.iter().map(|item| item.node_hours).sum();
        assert_eq!(items.len(), buckets);
        assert_eq!(cost, dec!(7.8336));
        assert_eq!(hours, 24.0);
    }
}
