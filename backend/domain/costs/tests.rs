use rust_decimal::{Decimal, dec};

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::{self, ClusterId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::at;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::fees::{ClusterBilling, Since};
use crate::domain::costs::lines::{BilledPeriod, CostKind};
use crate::domain::costs::tier::ClusterTier;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::prices::rule::PriceRule;
use crate::domain::prices::shape::{Shape, Size};
use crate::domain::records::classify::classifier::classify;

const CLUSTER: ClusterId = ClusterId(uuid::Uuid::nil());
const ON_DEMAND: &str = "us-east-1,,on-demand,0.096,list,00:00";

fn shape_of(provider_id: &str, labels: &[(&str, &str)]) -> Shape {
    let labels = [
        &[
            ("node.kubernetes.io/instance-type", "m5.large"),
            ("kubernetes.io/os", "linux"),
        ],
        labels,
    ]
    .concat();
    classify(&Snapshot::example("a", provider_id, &labels)).into()
}

fn shape(zone: &str, labels: &[(&str, &str)]) -> Shape {
    shape_of(&format!("aws:///{zone}/i-1"), labels)
}

fn bought(capacity_type: &str) -> Shape {
    shape(
        "us-east-1a",
        &[("karpenter.sh/capacity-type", capacity_type)],
    )
}

fn from_ten_to_noon(shape: Shape) -> Billing {
    Billing {
        from: at("10:00"),
        to: Some(at("12:00")),
        shape,
        ..Billing::default()
    }
}

fn prices(file: &str) -> Vec<SourcedPrice> {
    (0..)
        .zip(read_prices(file.as_bytes(), PriceKind::List).unwrap())
        .map(|(id, price)| SourcedPrice {
            id,
            source: "file".into(),
            is_imported: true,
            price,
        })
        .collect()
}

/// Each price is `cloud,region,component,item,rate,unit`.
fn parts(rows: &[&str]) -> Vec<SourcedPrice> {
    let rows: String = rows
        .iter()
        .map(|row| format!("\n{row},*,on-demand,USD,2020-01-01"))
        .collect();
    prices(&format!(
        "cloud,region,component,instance_type,price_per_hour,unit,os,capacity_type,currency,as_of{rows}"
    ))
}

fn describe(billing: &Billing, prices: &[SourcedPrice], rules: &[PriceRule]) -> Vec<String> {
    let describe = |stretch: BilledPeriod| match stretch.quote {
        Ok(quote) => format!(
            "{} {} {} {}",
            stretch.from.format("%H:%M"),
            quote.rate,
            quote.basis,
            stretch.item
        )
        .trim()
        .to_owned(),
        Err(reason) => reason,
    };
    billing
        .stretches(
            CLUSTER,
            &PriceBook::new(prices, rules, &[]),
            billing.from,
            at("12:00"),
        )
        .into_iter()
        .map(describe)
        .collect()
}

/// Each price is `region,zone,capacity_type,price,kind,HH:MM`.
fn of_m5(rows: &[&str]) -> Vec<SourcedPrice> {
    let rows = rows
        .iter()
        .filter_map(|row| row.rsplit_once(','))
        .map(|(row, clock)| format!("\naws,M5.large,linux,USD,{row},2026-03-01 {clock}"));
    prices(&format!(
        "cloud,instance_type,os,currency,region,zone,capacity_type,price_per_hour,kind,as_of{}",
        String::from_iter(rows)
    ))
}

fn lines(billing: &Billing, rows: &[&str]) -> Vec<String> {
    describe(billing, &of_m5(rows), &[])
}

fn cost(billing: &Billing, prices: &[SourcedPrice]) -> Decimal {
    let lines = billing
        .stretches(
            CLUSTER,
            &PriceBook::new(prices, &[], &[]),
            billing.from,
            at("12:00"),
        )
        .into_iter();
    lines
        .map(|line| {
            line.quote.unwrap().rate.decimal()
                * Decimal::from((line.to.unwrap() - line.from).num_seconds())
        })
        .sum::<Decimal>()
        / dec!(3600)
}

fn rule(clock: &str) -> PriceRule {
    PriceRule {
        id: ids::fresh(),
        cloud: None,
        cluster: None,
        cluster_id: None,
        discount_percent: None,
        per_core: None,
        per_gib: None,
        per_gpu: None,
        per_cluster: None,
        fee_name: None,
        currency: Some("EUR".to_owned()),
        valid_from: at(clock),
        valid_to: None,
        created_by: String::new(),
    }
}

#[test]
fn a_spot_node_follows_the_spot_price_and_never_borrows_the_on_demand_one() {
    let node = from_ten_to_noon(bought("spot"));
    let prices = [
        ON_DEMAND,
        "us-east-1,,spot,0.035,list,09:00",
        "us-east-1,,spot,0.040,list,11:00",
    ];
    assert_eq!(
        lines(&node, &prices),
        ["10:00 0.035 list", "11:00 0.04 list"]
    );
    assert_eq!(cost(&node, &of_m5(&prices)), dec!(0.075));
    assert_eq!(
        lines(&node, &[ON_DEMAND]),
        ["No spot linux price for m5.large in us-east-1 (AWS)"]
    );
}

#[test]
fn an_unheard_of_place_is_priced_from_its_own_data_or_not_at_all() {
    for (zone, price_region) in [
        ("xx-moon-1a", "xx-moon-1"),
        ("us-east-1-zzz-1a", "us-east-1-zzz-1"),
        ("us-east-1-wl1-zzz-wlz-1", "us-east-1-wl1-zzz1"),
    ] {
        let node = from_ten_to_noon(shape(zone, &[("karpenter.sh/capacity-type", "on-demand")]));
        assert_eq!(
            lines(&node, &[ON_DEMAND]),
            [format!(
                "No on-demand linux price for m5.large in {price_region} (AWS)"
            )]
        );
        let own = format!("{price_region},,on-demand,0.12,list,00:00");
        assert_eq!(lines(&node, &[ON_DEMAND, &own]), ["10:00 0.12 list"]);
    }
}

#[test]
fn the_on_demand_price_is_assumed_for_unknown_and_reserved_capacity_but_not_for_blocks() {
    for shape in [shape("us-east-1a", &[]), bought("reserved")] {
        assert_eq!(
            lines(&from_ten_to_noon(shape), &[ON_DEMAND]),
            ["10:00 0.096 assumed"]
        );
    }
    let block = shape(
        "us-east-1a",
        &[("eks.amazonaws.com/capacityType", "CAPACITY_BLOCK")],
    );
    assert!(lines(&from_ten_to_noon(block), &[ON_DEMAND])[0].starts_with("A capacity block"));
}

#[test]
fn custom_beats_zonal_beats_regional_beats_anywhere() {
    let prices = [
        "*,,on-demand,0.5,list,00:00",
        "us-east-1,,on-demand,0.4,list,10:10",
        "us-east-1,us-east-1a,on-demand,0.3,list,10:20",
        "us-east-1,us-east-1b,on-demand,0.9,list,10:25",
        "us-east-1,,on-demand,0.8,list,10:30",
        "*,,on-demand,0.2,custom,10:40",
    ];
    assert_eq!(
        lines(&from_ten_to_noon(bought("on-demand")), &prices),
        [
            "10:00 0.5 list",
            "10:10 0.4 list",
            "10:20 0.3 list",
            "10:40 0.2 custom"
        ]
    );
}

#[test]
fn only_a_list_price_reaches_back() {
    let node = from_ten_to_noon(bought("on-demand"));
    assert_eq!(
        lines(&node, &["us-east-1,,on-demand,0.1,list,11:00"]),
        ["10:00 0.1 estimated", "11:00 0.1 list"]
    );
    let custom = lines(&node, &["us-east-1,,on-demand,0.1,custom,11:00"]);
    assert!(
        custom[0].starts_with("No on-demand") && custom[1] == "11:00 0.1 custom",
        "{custom:?}"
    );
}

#[test]
fn a_reservation_that_ends_starts_a_new_line() {
    let node = Billing {
        earlier_shapes: vec![(bought("reserved"), at("11:30"))],
        ..from_ten_to_noon(bought("on-demand"))
    };
    assert_eq!(
        lines(&node, &[ON_DEMAND]),
        ["10:00 0.096 assumed", "11:30 0.096 list"]
    );
}

#[test]
fn azures_spellings_of_a_size_match() {
    let labels = [
        ("node.kubernetes.io/instance-type", "Standard_NC8as_T4_v3"),
        ("topology.kubernetes.io/region", "eastus"),
    ];
    let node = from_ten_to_noon(shape_of("azure:///x", &labels));
    assert_eq!(
        cost(
            &node,
            &parts(&["azure,eastus,instance,Standard_NC8as T4 v3,0.752,hour"])
        ),
        dec!(1.504)
    );
}

#[test]
fn a_google_machine_is_the_sum_of_its_parts_and_unpriced_if_one_is_missing() {
    let node = |name, size| Billing {
        size,
        ..from_ten_to_noon(shape_of(
            "gce://p/us-central1-a/a",
            &[
                ("node.kubernetes.io/instance-type", name),
                ("cloud.google.com/gke-nodepool", "p"),
            ],
        ))
    };
    let rows = ["a2", "n1", "n2-custom"]
        .map(|family| {
            [
                format!("gcp,us-central1,core,{family},0.03,hour"),
                format!("gcp,us-central1,memory,{family},0.004,hour"),
            ]
        })
        .concat();
    let rows = [
        rows.iter().map(String::as_str).collect(),
        vec![
            "gcp,us-central1,gpu,t4,0.35,hour",
            "gcp,us-central1,memory,n2-custom-ext,0.01,hour",
        ],
    ]
    .concat();
    let line = |name, size| describe(&node(name, size), &parts(&rows), &[]).concat();
    assert_eq!(
        line("a2-highgpu-1g", Size::default()),
        "No on-demand GPU price for a100 in us-central1 (Google Cloud)"
    );
    assert_eq!(
        line(
            "n1-standard-4",
            Size {
                gpus: Some(2),
                gpu_model: Some("nvidia-tesla-t4".into()),
                ..Size::default()
            }
        ),
        "10:00 0.88 list"
    );
    assert_eq!(
        line("n2-custom-2-20480-ext", Size::default()),
        "10:00 0.164 list"
    );
}

#[test]
fn fargate_bills_the_pods_size_whatever_the_node_says() {
    let size = Size {
        cpu_millis: Some(2_000),
        provisioned: Size::parse_provisioned("0.25vCPU 0.5GB"),
        ..Size::default()
    };
    let node = Billing {
        size,
        ..from_ten_to_noon(shape(
            "us-east-1a",
            &[("eks.amazonaws.com/compute-type", "fargate")],
        ))
    };
    let prices = parts(&[
        "aws,us-east-1,core,fargate,0.04656,hour",
        "aws,us-east-1,memory,fargate,0.00511,hour",
        "aws,us-east-1,instance,m5.large,9,hour",
    ]);
    assert_eq!(describe(&node, &prices, &[]), ["10:00 0.014195 list"]);
}

#[test]
fn a_disk_has_a_line_of_its_own() {
    let disk = |iops| Disk {
        device: "/dev/xvda".into(),
        volume_type: "gp3".into(),
        gib: Some(100),
        iops,
        throughput: 125,
    };
    let prices = parts(&[
        "aws,us-east-1,disk,gp3,0.08,month",
        "aws,us-east-1,instance,m5.large,0.096,hour",
    ]);
    let lines = |iops| {
        describe(
            &Billing {
                disks: vec![disk(iops)],
                ..from_ten_to_noon(bought("on-demand"))
            },
            &prices,
            &[],
        )
    };
    assert_eq!(
        lines(3_000),
        [
            "10:00 0.096 list",
            "10:00 0.0109589041 list /dev/xvda 100 GiB gp3"
        ]
    );
    assert_eq!(lines(4_000)[1], "No IOPS price for gp3 in us-east-1 (AWS)");
}

#[test]
fn a_short_life_pays_its_clouds_minimum_and_a_droplet_no_more_than_its_cap() {
    let short = |shape, went_unseen| Billing {
        to: Some(at("10:00:20")),
        went_unseen,
        ..from_ten_to_noon(shape)
    };
    assert_eq!(
        cost(&short(bought("on-demand"), false), &of_m5(&[ON_DEMAND])),
        dec!(0.0016)
    );
    assert_eq!(
        lines(&short(bought("on-demand"), true), &[ON_DEMAND]).len(),
        1
    );

    let (droplet, mut prices) = (
        shape_of("digitalocean://1", &[]),
        parts(&["digitalocean,*,instance,m5.large,0.018,hour"]),
    );
    prices[0].price.monthly_cap = Some(dec!(12).into());
    assert_eq!(cost(&short(droplet.clone(), false), &prices), dec!(0.01));
    let from = at("00:00");
    assert_eq!(
        cost(
            &Billing {
                from,
                to: Some(from + chrono::TimeDelta::days(32)),
                ..from_ten_to_noon(droplet)
            },
            &prices
        ),
        dec!(12) + dec!(0.432)
    );
}

#[test]
fn a_discount_holds_from_its_date_on_list_prices_and_a_clusters_beats_a_clouds() {
    let of_cloud = PriceRule {
        cloud: Some(Cloud::Aws),
        discount_percent: Some(dec!(50)),
        ..rule("10:30")
    };
    let of_cluster = PriceRule {
        cluster_id: Some(CLUSTER),
        discount_percent: Some(dec!(25)),
        ..rule("11:00")
    };
    let prices = of_m5(&[ON_DEMAND, "us-east-1,,on-demand,0.08,custom,11:30"]);
    assert_eq!(
        describe(
            &from_ten_to_noon(bought("on-demand")),
            &prices,
            &[of_cluster, of_cloud]
        ),
        [
            "10:00 0.096 list",
            "10:30 0.048 custom",
            "11:00 0.072 custom",
            "11:30 0.08 custom"
        ]
    );
}

#[test]
fn rates_price_a_machine_in_no_cloud_by_its_capacity() {
    let rates = [PriceRule {
        per_core: Some(dec!(0.01).into()),
        per_gib: Some(dec!(0.001).into()),
        ..rule("09:00")
    }];
    let lines = |shape, gpus| {
        let size = Size {
            cpu_millis: Some(32_000),
            memory_bytes: Some(128 << 30),
            gpus: Some(gpus),
            ..Size::default()
        };
        describe(
            &Billing {
                size,
                ..from_ten_to_noon(shape)
            },
            &[],
            &rates,
        )
        .concat()
    };
    assert_eq!(lines(Shape::default(), 0), "10:00 0.448 custom");
    assert!(
        lines(Shape::default(), 1).starts_with("It has GPUs")
            && lines(bought("on-demand"), 0).starts_with("No on-demand")
    );
}

#[test]
fn a_users_file_outranks_a_feed_that_was_published_later() {
    let mut prices = of_m5(&[
        "us-east-1,,on-demand,0.07,list,00:00",
        "us-east-1,us-east-1a,on-demand,0.096,list,09:00",
    ]);
    prices[1].is_imported = false;
    assert_eq!(
        describe(&from_ten_to_noon(bought("on-demand")), &prices, &[]),
        ["10:00 0.07 list"]
    );
}

#[test]
fn an_autopilot_node_does_not_have_its_machines_price() {
    let prices = parts(&["gcp,us-central1,instance,m5.large,0.134,hour"]);
    let line = |name, class| {
        let labels = [
            ("cloud.google.com/gke-nodepool", "p"),
            ("cloud.google.com/compute-class", class),
        ];
        let mut node = Snapshot::example(name, "gce://p/us-central1-a/a", &labels);
        node = node.labelled("node.kubernetes.io/instance-type", "m5.large");
        describe(&from_ten_to_noon(classify(&node).into()), &prices, &[]).concat()
    };
    assert_eq!(line("gke-a", "ours"), "10:00 0.134 list");
    assert!(line("gk3-a", "").starts_with("GKE Autopilot bills"));
    assert!(line("gke-a", "autopilot-spot").starts_with("GKE Autopilot bills"));
}

#[test]
fn a_disk_that_is_not_known_is_an_unpriced_line_until_the_user_prices_it() {
    let disks = vec![Disk {
        device: "Boot disk".into(),
        ..Disk::default()
    }];
    let node = Billing {
        disks,
        ..from_ten_to_noon(bought("on-demand"))
    };
    assert!(describe(&node, &[], &[])[1].starts_with("Its type or size is not known"));
    assert_eq!(
        describe(&node, &parts(&["aws,*,disk,unknown,7.3,month"]), &[])[1],
        "10:00 0.01 list Boot disk"
    );
}

#[test]
fn local_ssds_that_come_with_a_type_are_not_billed_again_as_disks() {
    let ssd = Disk {
        device: "ssd-0".into(),
        volume_type: "local-ssd".into(),
        gib: Some(375),
        ..Disk::default()
    };
    let lines = |name| {
        let shape = shape_of(
            "gce://p/us-central1-a/a",
            &[("node.kubernetes.io/instance-type", name)],
        );
        describe(
            &Billing {
                disks: vec![ssd.clone()],
                ..from_ten_to_noon(shape)
            },
            &[],
            &[],
        )
        .len()
    };
    assert_eq!(
        [lines("n2-standard-4"), lines("c3-standard-4-lssd")],
        [2, 1]
    );
}

fn cluster(cloud: Cloud, version: &str) -> ClusterBilling {
    ClusterBilling {
        cluster: CLUSTER,
        first_contact_at: at("10:00"),
        versions: vec![Since {
            at: at("10:00"),
            value: version.to_owned(),
        }],
        tiers: Vec::new(),
        has_aks_nodes: cloud == Cloud::Azure,
        place: Shape {
            cloud: Some(cloud),
            region: Some("here".to_owned()),
            ..Shape::default()
        },
    }
}

fn fees(cluster: &ClusterBilling, rules: &[PriceRule]) -> Vec<String> {
    let prices = parts(&[
        "aws,here,fee,eks,0.1,hour",
        "aws,here,fee,eks-extended,0.5,hour",
        "gcp,here,fee,gke,0.1,hour",
        "gcp,here,fee,gke-extended,0.5,hour",
        "azure,here,fee,aks-standard,0.1,hour",
        "azure,here,fee,aks-premium,0.6,hour",
    ]);
    let describe = |line: BilledPeriod| {
        let until = line
            .to
            .map(|to| to.format("%R").to_string())
            .unwrap_or_default();
        let price = line.quote.map_or("unpriced".to_owned(), |quote| {
            format!("{} {}", quote.rate, quote.basis)
        });
        format!("{} {}-{until} {price}", line.item, line.from.format("%R"))
    };
    cluster
        .stretches(&PriceBook::new(&prices, rules, &[]))
        .into_iter()
        .map(describe)
        .collect()
}

#[test]
fn an_eks_cluster_pays_for_extended_support_only_while_its_version_needs_it() {
    let mut eks = cluster(Cloud::Aws, "v1.29.1-eks-1");
    eks.versions.push(Since {
        at: at("11:00"),
        value: "v1.99.0-eks-1".to_owned(),
    });
    assert_eq!(
        fees(&eks, &[]),
        [
            "EKS cluster 10:00- 0.1 list",
            "EKS extended support 10:00-11:00 0.5 list"
        ]
    );
    assert!(fees(&cluster(Cloud::Aws, "v1.29.1"), &[]).is_empty());
}

#[test]
fn an_old_gke_cluster_pays_for_extended_support_only_in_that_channel() {
    let in_tier = |tier: Option<ClusterTier>| {
        let tiers = Vec::from_iter(tier.map(|value| Since {
            at: at("09:00"),
            value,
        }));
        fees(
            &ClusterBilling {
                tiers,
                ..cluster(Cloud::Gcp, "v1.29.1-gke.100")
            },
            &[],
        )
    };
    let plain = "GKE cluster 10:00- 0.1 list";
    assert_eq!(in_tier(Some(ClusterTier::GkeRegional)), [plain]);
    assert_eq!(
        in_tier(Some(ClusterTier::GkeExtended)),
        [plain, "GKE extended support 10:00- 0.5 list"]
    );
    assert_eq!(
        in_tier(None),
        [plain, "GKE extended support 10:00- unpriced"]
    );
}

#[test]
fn an_aks_cluster_pays_by_its_tier() {
    let mut aks = cluster(Cloud::Azure, "v1.33.4");
    assert_eq!(fees(&aks, &[]), ["AKS cluster 10:00- unpriced"]);
    aks.tiers = vec![
        Since {
            at: at("11:00"),
            value: ClusterTier::AksStandard,
        },
        Since {
            at: at("12:00"),
            value: ClusterTier::AksFree,
        },
        Since {
            at: at("13:00"),
            value: ClusterTier::AksPremium,
        },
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

#[test]
fn a_rules_fee_replaces_the_control_planes_unless_it_has_a_name() {
    let fee = |amount: Decimal, name: Option<&str>| PriceRule {
        cluster_id: Some(CLUSTER),
        per_cluster: Some(amount.into()),
        fee_name: name.map(str::to_owned),
        ..rule("11:00")
    };
    let rules = [fee(dec!(0), None), fee(dec!(2), Some("Licence"))];
    assert_eq!(
        fees(&cluster(Cloud::Gcp, "v1.99.0-gke.100"), &rules),
        [
            "GKE cluster 10:00-11:00 0.1 list",
            "GKE cluster 11:00- 0 custom",
            "Licence 11:00- 2 custom"
        ]
    );
    assert_eq!(
        fees(&cluster(Cloud::Oci, "v1.35.0"), &rules[..1]),
        ["Control plane 11:00- 0 custom"]
    );
}

#[test]
fn a_management_fee_pauses_while_its_machine_is_stopped() {
    let of_auto_mode = Shape {
        provisioner: Some(Provisioner::EksAuto),
        ..bought("on-demand")
    };
    let billing = Billing {
        stops: vec![(at("10:30"), at("11:00"))],
        ..from_ten_to_noon(of_auto_mode)
    };
    let mut spans = Vec::new();
    for line in billing.stretches(
        CLUSTER,
        &PriceBook::new(&[], &[], &[]),
        billing.from,
        at("12:00"),
    ) {
        if line.kind == CostKind::Fee {
            spans.push(line.from..line.to.unwrap());
        }
    }
    assert_eq!(spans, [at("10:00")..at("10:30"), at("11:00")..at("12:00")]);
}
