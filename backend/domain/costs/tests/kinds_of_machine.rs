//! Tests of how each cloud and platform bills a machine.

use chrono::TimeDelta;
use rust_decimal::dec;

use crate::domain::base::time::at;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::tests::scenario::{
    INSTANCE_TYPE, ON_DEMAND, aws_shape, bought, component_prices, cost, from_ten_to_noon, lines,
    m5_lines, m5_prices, rule_from, shape_of,
};
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::records::classify::classifier::classify;

const GOOGLE_ID: &str = "gce://p/us-central1-a/a";
const GKE_POOL: (&str, &str) = ("cloud.google.com/gke-nodepool", "p");

#[test]
fn azures_spellings_of_a_size_match() {
    let labels = [
        (INSTANCE_TYPE, "Standard_NC8as_T4_v3"),
        ("topology.kubernetes.io/region", "eastus"),
    ];
    let node = from_ten_to_noon(shape_of("azure:///x", &labels));
    let prices = component_prices(&["azure,eastus,instance,Standard_NC8as T4 v3,0.752,hour"]);
    assert_eq!(cost(&node, &prices), dec!(1.504));
}

fn google_machine(machine_type: &str) -> Billing {
    from_ten_to_noon(shape_of(
        GOOGLE_ID,
        &[(INSTANCE_TYPE, machine_type), GKE_POOL],
    ))
}

#[test]
fn a_google_machine_is_the_sum_of_its_parts_and_unpriced_if_one_is_missing() {
    let prices = component_prices(&[
        "gcp,us-central1,core,a2,0.03,hour",
        "gcp,us-central1,memory,a2,0.004,hour",
        "gcp,us-central1,core,n1,0.03,hour",
        "gcp,us-central1,memory,n1,0.004,hour",
        "gcp,us-central1,core,n2-custom,0.03,hour",
        "gcp,us-central1,memory,n2-custom,0.004,hour",
        "gcp,us-central1,gpu,t4,0.35,hour",
        "gcp,us-central1,memory,n2-custom-ext,0.01,hour",
    ]);

    let with_bundled_gpu = google_machine("a2-highgpu-1g");
    assert_eq!(
        lines(&with_bundled_gpu, &prices, &[]),
        ["No on-demand GPU price for a100 in us-central1 (Google Cloud)"]
    );

    let mut with_attached_gpus = google_machine("n1-standard-4");
    with_attached_gpus.size.gpus = Some(2);
    with_attached_gpus.size.gpu_model = Some("nvidia-tesla-t4".into());
    assert_eq!(
        lines(&with_attached_gpus, &prices, &[]),
        ["10:00 0.88 list"]
    );

    let with_extended_memory = google_machine("n2-custom-2-20480-ext");
    assert_eq!(
        lines(&with_extended_memory, &prices, &[]),
        ["10:00 0.164 list"]
    );
}

fn gke_line(node_name: &str, compute_class: &str) -> String {
    let labels = [
        GKE_POOL,
        (INSTANCE_TYPE, "m5.large"),
        ("cloud.google.com/compute-class", compute_class),
    ];
    let shape = classify(&Snapshot::example(node_name, GOOGLE_ID, &labels)).into();
    let prices = component_prices(&["gcp,us-central1,instance,m5.large,0.134,hour"]);
    lines(&from_ten_to_noon(shape), &prices, &[]).concat()
}

#[test]
fn an_autopilot_node_does_not_have_its_machines_price() {
    assert_eq!(gke_line("gke-a", "ours"), "10:00 0.134 list");
    assert!(gke_line("gk3-a", "").starts_with("GKE Autopilot bills"));
    assert!(gke_line("gke-a", "autopilot-spot").starts_with("GKE Autopilot bills"));
}

#[test]
fn fargate_bills_the_pods_size_whatever_the_node_says() {
    let labels = [("eks.amazonaws.com/compute-type", "fargate")];
    let mut node = from_ten_to_noon(aws_shape("us-east-1a", &labels));
    node.size.cpu_millis = Some(2_000);
    node.size.provisioned = Size::parse_provisioned("0.25vCPU 0.5GB");

    let prices = component_prices(&[
        "aws,us-east-1,core,fargate,0.04656,hour",
        "aws,us-east-1,memory,fargate,0.00511,hour",
        "aws,us-east-1,instance,m5.large,9,hour",
    ]);
    assert_eq!(lines(&node, &prices, &[]), ["10:00 0.014195 list"]);
}

#[test]
fn a_short_life_pays_its_clouds_minimum_if_its_end_was_seen() {
    let mut node = from_ten_to_noon(bought("on-demand"));
    node.to = Some(at("10:00:20"));
    assert_eq!(cost(&node, &m5_prices(&[ON_DEMAND])), dec!(0.0016));

    node.went_unseen = true;
    assert_eq!(m5_lines(&node, &[ON_DEMAND]).len(), 1);
}

#[test]
fn a_droplet_pays_at_least_a_cent_and_no_more_than_its_monthly_cap() {
    let mut prices = component_prices(&["digitalocean,*,instance,m5.large,0.018,hour"]);
    prices[0].price.monthly_cap = Some(dec!(12).into());

    let mut droplet = from_ten_to_noon(shape_of("digitalocean://1", &[]));
    droplet.to = Some(at("10:00:20"));
    assert_eq!(cost(&droplet, &prices), dec!(0.01));

    // All of March, and one day of April.
    droplet.from = at("00:00");
    droplet.to = Some(droplet.from + TimeDelta::days(32));
    assert_eq!(cost(&droplet, &prices), dec!(12) + dec!(0.432));
}

/// The line of a machine with 32 cores and 128 GiB, under a rule with rates for only those two.
fn line_by_rates(shape: Shape, gpus: i32) -> String {
    let rates = PriceRule {
        per_core: Some(dec!(0.01).into()),
        per_gib: Some(dec!(0.001).into()),
        ..rule_from("09:00")
    };
    let mut node = from_ten_to_noon(shape);
    node.size = Size {
        cpu_millis: Some(32_000),
        memory_bytes: Some(128 << 30),
        gpus: Some(gpus),
        ..Size::default()
    };
    lines(&node, &[], &[rates]).concat()
}

#[test]
fn rates_price_a_machine_in_no_cloud_by_its_capacity() {
    assert_eq!(line_by_rates(Shape::default(), 0), "10:00 0.448 custom");
    assert!(line_by_rates(Shape::default(), 1).starts_with("It has GPUs"));
    assert!(line_by_rates(bought("on-demand"), 0).starts_with("No on-demand"));
}
