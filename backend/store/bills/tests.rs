//! Spreading charges over nodes' hours, and holding them against the estimate.

use chrono::TimeDelta;
use rust_decimal::{Decimal, dec};

use crate::domain::base::money::{Amounts, Money};
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time, at};
use crate::domain::bills::batch::Batch;
use crate::domain::bills::comparison::BillComparison;
use crate::domain::bills::read;
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery, CostStep};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::Sighting;
use crate::store;
use crate::store::bills::{Progress, deliveries, matching};
use crate::store::example::Ledger;

/// The price of an `m5.large`.
const RATE: Decimal = dec!(0.096);

fn day() -> Range {
    Range {
        from: at("00:00"),
        to: at("00:00") + TimeDelta::days(1),
    }
}

fn hours(from: &str, to: &str) -> Range {
    Range {
        from: at(from),
        to: at(to),
    }
}

fn machine(instance: &str, instance_type: &str) -> Snapshot {
    Snapshot::machine(instance, instance)
        .labelled("node.kubernetes.io/instance-type", instance_type)
}

/// The deletion of a node that was there for this time.
fn lived(mut node: Snapshot, life: Range) -> Sighting {
    node.created_at = life.from;
    Sighting {
        at: life.to,
        deleted: true,
        ..node.seen("10:00")
    }
}

/// A row of the file that [`import`] makes.
fn row(resource: &str, period: Range, cost: Decimal) -> String {
    format!(
        "{resource},{},{},USD,{cost},{cost}\n",
        period.from, period.to
    )
}

/// Imports these rows as one more part of the same delivery, and matches them to nodes.
async fn import(ledger: &Ledger, rows: &str) {
    let file = format!(
        "ResourceId,ChargePeriodStart,ChargePeriodEnd,BillingCurrency,BilledCost,EffectiveCost\n\
         {rows}"
    );
    let mut batch = Batch::default();
    let take = |row| {
        batch.add(row);
        true
    };
    let form = read::read(file.as_bytes(), take).unwrap();

    let mut tx = ledger.db.begin().await.unwrap();
    let id = store::bills::begin(&mut tx, "bill", None, None, "test")
        .await
        .unwrap();
    let progress = Progress {
        rows: 0,
        bytes_read: 0,
    };
    store::bills::add(&mut tx, id, &batch, progress)
        .await
        .unwrap();
    store::bills::sum_up(&mut tx, id, &form).await.unwrap();
    deliveries::join(&mut tx, id, "export", id.0.as_bytes())
        .await
        .unwrap();
    deliveries::take_effect(&mut tx, "export").await.unwrap();
    while matching::reconcile_one(&mut tx).await.unwrap() {}
    tx.commit().await.unwrap();
}

fn query(range: Range, step: Option<CostStep>) -> CostQuery {
    CostQuery {
        range,
        step,
        group_by: Vec::new(),
        filter: CostFilter::new(),
    }
}

/// The start and the billed cost of each bucket that has one.
async fn billed(ledger: &Ledger, range: Range, step: CostStep) -> Vec<(Time, Decimal)> {
    let query = query(range, Some(step));
    let mut conn = ledger.db.acquire().await.unwrap();
    let sums = store::costs::queries::sums(&mut conn, &query)
        .await
        .unwrap();

    let mut buckets = Vec::new();
    for cost in query.items(sums, &QueryContext::default()) {
        if let Some(billed_cost) = cost.billed_cost {
            buckets.push((cost.start, billed_cost.decimal()));
        }
    }
    buckets
}

async fn compare(ledger: &Ledger, query: &CostQuery) -> Option<BillComparison> {
    let mut conn = ledger.db.acquire().await.unwrap();
    let sums = store::costs::billed::compared_sums(&mut conn, query)
        .await
        .unwrap();
    BillComparison::new(query, sums, &QueryContext::default().directory, 0.0)
}

fn dollars(amount: Decimal) -> Amounts {
    let mut amounts = Amounts::default();
    amounts.add(Money::from(amount), "USD");
    amounts
}

#[tokio::test]
async fn a_charge_is_spread_over_the_hours_and_days_in_which_its_node_ran() {
    let ledger = Ledger::new().await;
    let next_day = day().to;
    let two_days = Range {
        from: day().from,
        to: next_day + TimeDelta::days(1),
    };
    let life = Range {
        from: at("22:30"),
        to: next_day + TimeDelta::hours(1),
    };
    ledger.see([lived(machine("i-1", "m5.large"), life)]).await;
    import(&ledger, &row("i-1", two_days, dec!(0.25))).await;

    let by_hour = billed(&ledger, two_days, CostStep::Hour).await;
    assert_eq!(
        by_hour,
        [
            (at("22:00"), dec!(0.05)),
            (at("23:00"), dec!(0.1)),
            (next_day, dec!(0.1))
        ]
    );
    assert_eq!(
        billed(&ledger, two_days, CostStep::Day).await,
        [(at("00:00"), dec!(0.15)), (next_day, dec!(0.1))]
    );
}

#[tokio::test]
async fn a_charge_is_spread_anew_when_its_node_turns_out_to_have_ended() {
    let ledger = Ledger::new().await;
    let ended = lived(machine("i-1", "m5.large"), hours("10:00", "11:00"));
    let running = Sighting {
        at: at("10:00"),
        deleted: false,
        ..ended.clone()
    };
    ledger.see([running]).await;
    import(&ledger, &row("i-1", hours("10:00", "12:00"), dec!(2))).await;
    assert_eq!(
        billed(&ledger, day(), CostStep::Hour).await,
        [(at("10:00"), dec!(1)), (at("11:00"), dec!(1))]
    );

    let deletion = Sighting {
        version: ended.version + 1,
        ..ended
    };
    ledger.see([deletion]).await;
    let mut tx = ledger.db.begin().await.unwrap();
    matching::reconcile_one(&mut tx).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(
        billed(&ledger, day(), CostStep::Hour).await,
        [(at("10:00"), dec!(2))]
    );
}

#[tokio::test]
async fn a_daily_bill_without_ends_is_spread_over_its_days() {
    let ledger = Ledger::new().await;
    ledger.see([lived(machine("i-1", "m5.large"), day())]).await;
    import(&ledger, "i-1,2026-03-01,,USD,2.304,2.304").await;

    let by_hour = billed(&ledger, day(), CostStep::Hour).await;
    let amounts: Vec<Decimal> = by_hour.iter().map(|(_, amount)| *amount).collect();
    assert_eq!(amounts, [RATE; 24]);
}

#[tokio::test]
async fn a_scale_sets_charge_is_spread_over_all_its_nodes() {
    let ledger = Ledger::new().await;
    let set =
        "/subscriptions/a/resourcegroups/r/providers/microsoft.compute/virtualmachinescalesets/web";
    let member = |number: u8| Snapshot {
        provider_id: Some(format!("azure://{set}/virtualMachines/{number}")),
        ..machine(&format!("web-{number}"), "Standard_D2s_v3")
    };
    ledger
        .see([
            lived(member(0), hours("10:00", "12:00")),
            lived(member(1), hours("11:00", "12:00")),
        ])
        .await;
    import(&ledger, &row(set, day(), dec!(3))).await;

    assert_eq!(
        billed(&ledger, day(), CostStep::Hour).await,
        [(at("10:00"), dec!(1)), (at("11:00"), dec!(2))]
    );
}

#[tokio::test]
async fn a_bill_at_the_estimates_rates_shows_no_saving_whatever_it_leaves_out() {
    let ledger = Ledger::new().await;
    ledger
        .see([
            lived(machine("i-billed", "m5.large"), day()),
            lived(machine("i-not-billed", "m5.2xlarge"), day()),
            lived(machine("i-unpriced", "x9.huge"), day()),
            lived(machine("i-brief", "m5.2xlarge"), hours("02:00", "02:00:30")),
        ])
        .await;
    let until_six = hours("00:00", "06:00");
    let first_part = [
        row("i-billed", until_six, RATE * dec!(4)),
        row("i-unpriced", until_six, dec!(50)),
        // The minimum billing period is a minute.
        row("i-brief", hours("02:00", "03:00"), dec!(0.0064)),
        row("i-brief", hours("20:00", "21:00"), dec!(7)),
    ];
    import(&ledger, &first_part.concat()).await;
    import(&ledger, &row("i-billed", until_six, RATE * dec!(2))).await;

    let by_type = CostQuery {
        group_by: vec![Attribute::InstanceType.into()],
        ..query(day(), None)
    };
    let whole_day = compare(&ledger, &by_type).await.unwrap();
    assert_eq!(whole_day.total.billed_cost, dollars(dec!(0.5824)));
    assert_eq!(whole_day.total.cost, dollars(dec!(0.5824)));
    assert_eq!(whole_day.total.difference_percent, Some(0.0));
    assert_eq!(whole_day.nodes, 2);
    assert_eq!(whole_day.from, Some(at("00:00")));
    assert_eq!(whole_day.to, Some(at("06:00")));
    let billed_by_type: Vec<_> = whole_day
        .groups
        .into_iter()
        .map(|group| group.compared.billed_cost)
        .collect();
    assert_eq!(
        billed_by_type,
        [dollars(dec!(0.0064)), dollars(dec!(0.576))]
    );

    let from_half_past_three = compare(&ledger, &query(hours("03:30", "12:00"), None))
        .await
        .unwrap();
    assert_eq!(
        from_half_past_three.total.billed_cost,
        dollars(RATE * dec!(2))
    );
    assert_eq!(from_half_past_three.total.cost, dollars(RATE * dec!(2)));
    assert_eq!(from_half_past_three.total.node_hours, 2.0);

    let after_six = query(hours("06:00", "23:00"), None);
    assert!(compare(&ledger, &after_six).await.is_none());
}
