//! Tests of what a cluster costs apart from its nodes.

use rust_decimal::{Decimal, dec};

use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::at;
use crate::domain::costs::fees::{ClusterBilling, Since};
use crate::domain::costs::lines::BilledPeriod;
use crate::domain::costs::tests::scenario::{CLUSTER, component_prices, rule_from};
use crate::domain::costs::tier::ClusterTier;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::shape::Shape;

fn since<T>(clock: &str, value: T) -> Since<T> {
    Since {
        at: at(clock),
        value,
    }
}

/// A cluster that was first seen at 10:00.
fn cluster(cloud: Cloud, version: &str) -> ClusterBilling {
    ClusterBilling {
        cluster: CLUSTER,
        first_contact_at: at("10:00"),
        versions: vec![since("10:00", version.to_owned())],
        tiers: Vec::new(),
        has_aks_nodes: cloud == Cloud::Azure,
        place: Shape {
            cloud: Some(cloud),
            region: Some("here".to_owned()),
            ..Shape::default()
        },
    }
}

/// Each of a cluster's lines as `title start-end rate basis`.
fn fees(cluster: &ClusterBilling, rules: &[PriceRule]) -> Vec<String> {
    let prices = component_prices(&[
        "aws,here,fee,eks,0.1,hour",
        "aws,here,fee,eks-extended,0.5,hour",
        "gcp,here,fee,gke,0.1,hour",
        "gcp,here,fee,gke-extended,0.5,hour",
        "azure,here,fee,aks-standard,0.1,hour",
        "azure,here,fee,aks-premium,0.6,hour",
    ]);
    let book = PriceBook::new(&prices, rules, &[]);
    cluster.stretches(&book).into_iter().map(describe).collect()
}

fn describe(line: BilledPeriod) -> String {
    let start = line.from.format("%H:%M");
    let end = match line.to {
        Some(to) => to.format("%H:%M").to_string(),
        None => String::new(),
    };
    let price = match line.quote {
        Ok(quote) => format!("{} {}", quote.rate, quote.basis),
        Err(_) => "unpriced".to_owned(),
    };
    format!("{} {start}-{end} {price}", line.item)
}

#[test]
fn an_eks_cluster_pays_for_extended_support_only_while_its_version_needs_it() {
    let mut eks = cluster(Cloud::Aws, "v1.29.1-eks-1");
    eks.versions
        .push(since("11:00", "v1.99.0-eks-1".to_owned()));
    assert_eq!(
        fees(&eks, &[]),
        [
            "EKS cluster 10:00- 0.1 list",
            "EKS extended support 10:00-11:00 0.5 list"
        ]
    );

    let self_managed = cluster(Cloud::Aws, "v1.29.1");
    assert!(fees(&self_managed, &[]).is_empty());
}

#[test]
fn an_old_gke_cluster_pays_for_extended_support_only_in_that_channel() {
    let control_plane = "GKE cluster 10:00- 0.1 list";
    let mut gke = cluster(Cloud::Gcp, "v1.29.1-gke.100");
    assert_eq!(
        fees(&gke, &[]),
        [control_plane, "GKE extended support 10:00- unpriced"]
    );

    gke.tiers = vec![since("09:00", ClusterTier::GkeRegional)];
    assert_eq!(fees(&gke, &[]), [control_plane]);

    gke.tiers = vec![since("09:00", ClusterTier::GkeExtended)];
    assert_eq!(
        fees(&gke, &[]),
        [control_plane, "GKE extended support 10:00- 0.5 list"]
    );
}

#[test]
fn an_aks_cluster_pays_by_its_tier() {
    let mut aks = cluster(Cloud::Azure, "v1.33.4");
    assert_eq!(fees(&aks, &[]), ["AKS cluster 10:00- unpriced"]);

    aks.tiers = vec![
        since("11:00", ClusterTier::AksStandard),
        since("12:00", ClusterTier::AksFree),
        since("13:00", ClusterTier::AksPremium),
    ];
    assert_eq!(
        fees(&aks, &[]),
        [
            "AKS cluster 10:00-11:00 0.1 estimated",
            "AKS cluster 11:00-12:00 0.1 list",
            "AKS cluster 13:00- 0.6 list"
        ]
    );
}

fn fee_rule(per_hour: Decimal, name: Option<&str>) -> PriceRule {
    PriceRule {
        cluster_id: Some(CLUSTER),
        per_cluster: Some(per_hour.into()),
        fee_name: name.map(str::to_owned),
        ..rule_from("11:00")
    }
}

#[test]
fn a_rules_fee_replaces_the_control_planes_unless_it_has_a_name() {
    let gke = cluster(Cloud::Gcp, "v1.99.0-gke.100");
    let rules = [fee_rule(dec!(0), None), fee_rule(dec!(2), Some("Licence"))];
    assert_eq!(
        fees(&gke, &rules),
        [
            "GKE cluster 10:00-11:00 0.1 list",
            "GKE cluster 11:00- 0 custom",
            "Licence 11:00- 2 custom"
        ]
    );

    let unmanaged = cluster(Cloud::Oci, "v1.35.0");
    let rules = [fee_rule(dec!(0), None)];
    assert_eq!(fees(&unmanaged, &rules), ["Control plane 11:00- 0 custom"]);
}
