//! What a change of a node or a pod does to the costs from then on.

use chrono::TimeDelta;
use rust_decimal::{Decimal, dec};

use crate::domain::allocation::rule::WorkloadRule;
use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::time::{Range, at};
use crate::domain::costs::query::{Attribute, CostDimension, CostFilter, CostQuery, CostStep};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::{Resources, Snapshot};
use crate::domain::nodes::pods::PodFilter;
use crate::domain::observations::observation::Sighting;
use crate::store::allocation::{packing, rules};
use crate::store::costs::labels;
use crate::store::costs::tests::support::{GIB, node, pod, pod_seen, query, size};
use crate::store::example::Ledger;
use crate::store::nodes::pods;

/// Each group with its cost between two times of day, to four decimals.
async fn costs_by(ledger: &Ledger, dimension: &str, from: &str, to: &str) -> Vec<String> {
    let dimension: CostDimension = dimension.parse().unwrap();
    let query = CostQuery {
        range: Range {
            from: at(from),
            to: at(to),
        },
        step: None,
        group_by: vec![dimension.clone()],
        filter: CostFilter::new(),
    };
    let mut lines = Vec::new();
    for item in ledger.costs(&query).await {
        let cost = item.cost.unwrap().decimal().round_dp(4).normalize();
        lines.push(format!("{} {cost}", item.key(&dimension)));
    }
    lines
}

/// The GPU-hours of all nodes between two times of day.
async fn gpu_hours(ledger: &Ledger, from: &str, to: &str) -> f64 {
    let range = Range {
        from: at(from),
        to: at(to),
    };
    ledger.costs(&query(range, None, &[])).await[0]
        .resources
        .gpu_hours
        .unwrap()
}

fn with_gpus(devices: i32) -> Snapshot {
    node("a", "m5.large", size(2_000, 8 * GIB, devices))
}

fn half_of_the_node(name: &str) -> Pod {
    pod("shop", name, "a", size(1_000, 4 * GIB, 0), at("10:00"))
}

fn seen_at(pod: Pod, clock: &str) -> Sighting {
    Sighting {
        at: at(clock),
        ..pod_seen(pod)
    }
}

#[tokio::test]
async fn gpus_count_from_the_start_if_they_come_during_start_up_and_else_from_when_they_do() {
    for (reported_at, expected_hours) in [("10:05", 8.0), ("11:00", 4.0)] {
        let ledger = Ledger::new().await;
        ledger.see([with_gpus(0).seen("10:00")]).await;
        ledger.see([with_gpus(4).seen(reported_at)]).await;
        ledger.watch_until(at("12:00")).await;
        assert_eq!(gpu_hours(&ledger, "10:00", "12:00").await, expected_hours);
    }
}

#[tokio::test]
async fn cards_that_are_no_longer_reported_stay_and_another_way_of_sharing_them_adds_none() {
    let ledger = Ledger::new().await;
    let counted = |devices| with_gpus(devices).labelled("nvidia.com/gpu.count", "2");
    let sightings = [
        counted(2).seen("10:00"),
        counted(8).seen("11:00"),
        // The label goes first, and then the devices.
        with_gpus(8).seen("12:00"),
        with_gpus(0).seen("13:00"),
    ];
    ledger.see(sightings).await;
    ledger.watch_until(at("14:00")).await;
    assert_eq!(gpu_hours(&ledger, "10:00", "14:00").await, 8.0);
}

#[tokio::test]
async fn a_node_counts_under_the_pool_and_the_labels_that_it_had_at_the_time() {
    let ledger = Ledger::new().await;
    let in_pool = |pool| with_gpus(0).labelled("karpenter.sh/nodepool", pool);
    let sightings = [
        in_pool("web").seen("10:00"),
        in_pool("web").labelled("team", "red").seen("11:00"),
        in_pool("batch").labelled("team", "blue").seen("13:00"),
    ];
    ledger.see(sightings).await;
    ledger.watch_until(at("16:00")).await;

    // The label is chosen only afterwards.
    let keys = ["team".to_owned()];
    labels::set_labels(&mut *ledger.conn().await, &keys)
        .await
        .unwrap();
    ledger.reprice().await;

    let by_team = costs_by(&ledger, "label:team", "10:00", "16:00").await;
    assert_eq!(by_team, ["(none) 0.096", "blue 0.288", "red 0.192"]);
    let by_pool = costs_by(&ledger, "pool_name", "10:00", "16:00").await;
    assert_eq!(by_pool, ["batch 0.288", "web 0.288"]);
}

#[tokio::test]
async fn a_pod_that_was_bound_before_its_node_was_made_pays_for_that_node() {
    let ledger = Ledger::new().await;
    let early = pod("shop", "db", "a", size(1_000, 4 * GIB, 0), at("01:00"));
    ledger
        .see([seen_at(early, "10:00"), with_gpus(0).seen("10:00")])
        .await;
    ledger.watch_until(at("11:00")).await;

    let by_namespace = costs_by(&ledger, "namespace", "01:00", "11:00").await;
    assert_eq!(by_namespace, ["(unrequested) 0.048", "shop 0.048"]);
    let placed = sqlx::query_scalar("SELECT object_id IS NOT NULL FROM pods");
    let is_placed: bool = placed.fetch_one(&mut *ledger.conn().await).await.unwrap();
    assert!(is_placed);
}

#[tokio::test]
async fn a_pod_counts_under_the_labels_that_it_had_and_unrecorded_labels_are_not_guessed() {
    let ledger = Ledger::new().await;
    ledger
        .see([
            with_gpus(0).seen("10:00"),
            seen_at(half_of_the_node("db"), "10:00"),
        ])
        .await;
    // So an older release stored a pod.
    ledger.run_sql("UPDATE pods SET owner_id = NULL").await;

    ledger.see([seen_at(half_of_the_node("db"), "11:00")]).await;
    let mut labelled = half_of_the_node("db");
    labelled.labels.insert("tier".to_owned(), "gold".to_owned());
    ledger.see([seen_at(labelled, "13:00")]).await;
    ledger.watch_until(at("16:00")).await;

    assert_eq!(
        costs_by(&ledger, "pod_label:tier", "10:00", "16:00").await,
        [
            "(none) 0.096",
            "(no label data) 0.048",
            "(unrequested) 0.288",
            "gold 0.144"
        ]
    );
}

#[tokio::test]
async fn a_list_finds_a_pod_under_the_label_that_it_had_in_the_range() {
    let ledger = Ledger::new().await;
    ledger.see([with_gpus(0).seen("10:00")]).await;
    for (team, since) in [("red", "10:00"), ("blue", "13:00")] {
        let mut labelled = half_of_the_node("db");
        labelled.labels.insert("team".to_owned(), team.to_owned());
        ledger.see([seen_at(labelled, since)]).await;
    }

    let cases = [
        ("team=red", "10:00", "12:00", 1),
        ("team=blue", "10:00", "12:00", 0),
        ("team=red", "14:00", "16:00", 0),
        ("team=blue", "14:00", "16:00", 1),
    ];
    for (label, from, to, expected) in cases {
        let filter = PodFilter {
            pod_label: vec![label.to_owned()],
            from: Some(at(from)),
            to: Some(at(to)),
            ..PodFilter::default()
        };
        let conn = &mut ledger.conn().await;
        let anywhere = ClustersAndPools::default();
        let found = pods::list(conn, &filter, &anywhere, None, 10).await;
        assert_eq!(found.unwrap().len(), expected, "{label} from {from}");
    }
}

#[tokio::test]
async fn a_fact_that_is_told_late_reaches_the_past_only_to_give_it_a_price() {
    let mut without_type = with_gpus(0);
    without_type
        .labels
        .remove("node.kubernetes.io/instance-type");
    let of_unpriced_type = node("a", "x9.new", size(2_000, 8 * GIB, 0));

    for (later, expected) in [(with_gpus(0), "m5.large"), (of_unpriced_type, "(none)")] {
        let ledger = Ledger::new().await;
        ledger.see([without_type.clone().seen("10:00")]).await;
        ledger.see([later.seen("12:00")]).await;
        ledger.watch_until(at("13:00")).await;

        let past = Range {
            from: at("10:00"),
            to: at("12:00"),
        };
        let by_type = query(past, None, &[Attribute::InstanceType]);
        let items = ledger.costs(&by_type).await;
        assert_eq!(items.len(), 1);
        assert_eq!(items[0].key(&by_type.group_by[0]), expected);
    }
}

#[tokio::test]
async fn a_failed_pod_that_outlasts_its_row_is_not_stored_again() {
    let ledger = Ledger::new().await;
    let failed = Pod {
        finished_at: Some(at("10:00")),
        ..half_of_the_node("job")
    };
    let running = seen_at(half_of_the_node("job"), "10:00");
    ledger.see([with_gpus(0).seen("10:00"), running]).await;
    ledger.see([seen_at(failed.clone(), "11:00")]).await;

    let much_later = at("10:00") + TimeDelta::days(2);
    ledger.watch_until(much_later).await;
    let deleted = packing::pack_one_day(&mut *ledger.conn().await, much_later).await;
    assert_eq!(deleted.unwrap(), Some(1));

    let deletion = Sighting {
        at: much_later,
        deleted: true,
        ..pod_seen(failed)
    };
    ledger.see([deletion]).await;
    let count = sqlx::query_scalar("SELECT count(*) FROM pods");
    let rows: i64 = count.fetch_one(&mut *ledger.conn().await).await.unwrap();
    assert_eq!(rows, 0);
    assert_eq!(
        costs_by(&ledger, "namespace", "10:00", "12:00").await,
        ["(unrequested) 0.144", "shop 0.048"]
    );
}

#[tokio::test]
async fn a_day_that_was_kept_only_as_averages_has_its_costs_and_no_core_hours() {
    let ledger = Ledger::new().await;
    let sightings = [with_gpus(0).seen("10:00"), pod_seen(half_of_the_node("db"))];
    ledger.see(sightings).await;
    ledger.watch_until(at("12:00") + TimeDelta::days(1)).await;
    // So the first release stored a day that was past the retention of pods.
    ledger
        .run_sql(
            r#"UPDATE ledgers SET pods_summed_until = '2026-03-02', pods_packed_until = '2026-03-02';
               INSERT INTO pod_sums
               SELECT id, '2026-03-01 10:00', '2026-03-02', '{"shop/Pod/db": "0.25"}' FROM objects"#,
        )
        .await;

    let two_days = Range {
        from: at("00:00"),
        to: at("00:00") + TimeDelta::days(2),
    };
    let by_day = query(two_days, Some(CostStep::Day), &[Attribute::Namespace]);
    for _from_runs_and_then_from_rollups in 0..2 {
        let mut days = Vec::new();
        for item in ledger.costs(&by_day).await {
            let core_hours = item.resources.cpu_core_hours;
            days.push(format!("{} {core_hours:?}", item.cost.unwrap()));
        }
        let expected = [
            "1.008 None",
            "0.336 None",
            "0.576 Some(12.0)",
            "0.576 Some(12.0)",
        ];
        assert_eq!(days, expected);
        ledger.allocate_all().await;
    }
}

#[tokio::test]
async fn a_rule_renames_the_past_at_once_although_it_was_summed_under_other_names() {
    let ledger = Ledger::new().await;
    let mut labelled = half_of_the_node("run-1");
    labelled.labels.insert("flow".to_owned(), "etl".to_owned());
    let sightings = [
        with_gpus(0).seen("10:00"),
        pod_seen(labelled),
        pod_seen(half_of_the_node("render-17")),
    ];
    ledger.see(sightings).await;
    ledger.watch_until(at("12:00")).await;
    ledger.allocate_all().await;

    let by_label = WorkloadRule {
        kind: "Flow".to_owned(),
        label: Some("flow".to_owned()),
        prefix: None,
    };
    let by_prefix = WorkloadRule {
        kind: "Job".to_owned(),
        label: None,
        prefix: Some("render-".to_owned()),
    };
    let conn = &mut ledger.conn().await;
    rules::replace(conn, &[by_label, by_prefix]).await.unwrap();

    let renamed = [
        "(unrequested) 0",
        "shop/Flow/etl 0.096",
        "shop/Job/render 0.096",
    ];
    assert_eq!(
        costs_by(&ledger, "workload", "00:00", "23:00").await,
        renamed
    );
    ledger.allocate_all().await;
    assert_eq!(
        costs_by(&ledger, "workload", "00:00", "23:00").await,
        renamed
    );
}

/// What each payer is charged for one hour of a node whose one card costs 0.95, and whose cores
/// and memory no pod asks for.
async fn charges_for_a_card(mut gpu_node: Snapshot, holder: Pod) -> Vec<String> {
    let ledger = Ledger::new().await;
    let cores_and_memory: Decimal = dec!(0.097118);
    let rate = cores_and_memory + dec!(0.95);
    ledger.set_price("m5.large", rate, at("00:00")).await;
    gpu_node = gpu_node.labelled("nvidia.com/gpu.count", "1");
    ledger.see([gpu_node.seen("10:00"), pod_seen(holder)]).await;
    ledger.watch_until(at("11:00")).await;
    costs_by(&ledger, "namespace", "10:00", "11:00").await
}

#[tokio::test]
async fn a_pod_pays_for_the_part_of_a_card_that_it_names() {
    let with_requests = |requests| pod("ml", "model", "a", requests, at("10:00"));
    let half_and_half = ["(unrequested) 0.5721", "ml 0.475"];

    let half_under_hami = with_requests(Resources {
        gpu_percent: Some(50),
        ..size(0, 0, 1)
    });
    let charges = charges_for_a_card(with_gpus(10), half_under_hami).await;
    assert_eq!(charges, half_and_half);

    let mut with_two_cores = with_gpus(1);
    with_two_cores.capacity.as_mut().unwrap().gpu_parts = Some(2);
    let one_core = with_requests(Resources {
        gpu_parts: Some(1),
        ..size(0, 0, 0)
    });
    assert_eq!(
        charges_for_a_card(with_two_cores, one_core).await,
        half_and_half
    );
}

#[tokio::test]
async fn a_card_that_a_claim_may_hold_is_not_called_unrequested() {
    let claimant = Pod {
        claims_devices: true,
        ..pod("ml", "model", "a", size(0, 0, 0), at("10:00"))
    };
    assert_eq!(
        charges_for_a_card(with_gpus(0), claimant).await,
        ["(claimed GPUs) 0.95", "(unrequested) 0.0971", "ml 0"]
    );
}
