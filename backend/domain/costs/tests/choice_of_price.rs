//! Tests of which price a machine gets when there are several, or none.

use rust_decimal::dec;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::at;
use crate::domain::costs::tests::scenario::{
    CLUSTER, ON_DEMAND, aws_shape, bought, cost, from_ten_to_noon, lines, m5_lines, m5_prices,
    rule_from,
};
use crate::domain::prices::rule::PriceRule;

#[test]
fn a_spot_node_follows_the_spot_price_and_never_borrows_the_on_demand_one() {
    let node = from_ten_to_noon(bought("spot"));
    let prices = [
        ON_DEMAND,
        "us-east-1,,spot,0.035,list,09:00",
        "us-east-1,,spot,0.040,list,11:00",
    ];
    assert_eq!(
        m5_lines(&node, &prices),
        ["10:00 0.035 list", "11:00 0.04 list"]
    );
    assert_eq!(cost(&node, &m5_prices(&prices)), dec!(0.075));
    assert_eq!(
        m5_lines(&node, &[ON_DEMAND]),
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
        let shape = aws_shape(zone, &[("karpenter.sh/capacity-type", "on-demand")]);
        let node = from_ten_to_noon(shape);

        let no_price = format!("No on-demand linux price for m5.large in {price_region} (AWS)");
        assert_eq!(m5_lines(&node, &[ON_DEMAND]), [no_price]);

        let local_price = format!("{price_region},,on-demand,0.12,list,00:00");
        assert_eq!(
            m5_lines(&node, &[ON_DEMAND, &local_price]),
            ["10:00 0.12 list"]
        );
    }
}

#[test]
fn the_on_demand_price_is_assumed_for_unknown_and_reserved_capacity_but_not_for_blocks() {
    for shape in [aws_shape("us-east-1a", &[]), bought("reserved")] {
        let node = from_ten_to_noon(shape);
        assert_eq!(m5_lines(&node, &[ON_DEMAND]), ["10:00 0.096 assumed"]);
    }

    let labels = [("eks.amazonaws.com/capacityType", "CAPACITY_BLOCK")];
    let in_block = from_ten_to_noon(aws_shape("us-east-1a", &labels));
    assert!(m5_lines(&in_block, &[ON_DEMAND])[0].starts_with("A capacity block"));
}

#[test]
fn custom_beats_zonal_beats_regional_beats_anywhere() {
    let node = from_ten_to_noon(bought("on-demand"));
    let prices = [
        "*,,on-demand,0.5,list,00:00",
        "us-east-1,,on-demand,0.4,list,10:10",
        "us-east-1,us-east-1a,on-demand,0.3,list,10:20",
        "us-east-1,us-east-1b,on-demand,0.9,list,10:25",
        "us-east-1,,on-demand,0.8,list,10:30",
        "*,,on-demand,0.2,custom,10:40",
    ];
    assert_eq!(
        m5_lines(&node, &prices),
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

    let listed = m5_lines(&node, &["us-east-1,,on-demand,0.1,list,11:00"]);
    assert_eq!(listed, ["10:00 0.1 estimated", "11:00 0.1 list"]);

    let custom = m5_lines(&node, &["us-east-1,,on-demand,0.1,custom,11:00"]);
    assert!(custom[0].starts_with("No on-demand"), "{custom:?}");
    assert_eq!(custom[1], "11:00 0.1 custom");
}

#[test]
fn a_reservation_that_ends_starts_a_new_line() {
    let mut node = from_ten_to_noon(bought("on-demand"));
    node.earlier_shapes = vec![(bought("reserved"), at("11:30"))];
    assert_eq!(
        m5_lines(&node, &[ON_DEMAND]),
        ["10:00 0.096 assumed", "11:30 0.096 list"]
    );
}

#[test]
fn a_discount_holds_from_its_date_on_list_prices_and_a_clusters_beats_a_clouds() {
    let of_cloud = PriceRule {
        cloud: Some(Cloud::Aws),
        discount_percent: Some(dec!(50)),
        ..rule_from("10:30")
    };
    let of_cluster = PriceRule {
        cluster_id: Some(CLUSTER),
        discount_percent: Some(dec!(25)),
        ..rule_from("11:00")
    };
    let prices = m5_prices(&[ON_DEMAND, "us-east-1,,on-demand,0.08,custom,11:30"]);

    let node = from_ten_to_noon(bought("on-demand"));
    assert_eq!(
        lines(&node, &prices, &[of_cluster, of_cloud]),
        [
            "10:00 0.096 list",
            "10:30 0.048 custom",
            "11:00 0.072 custom",
            "11:30 0.08 custom"
        ]
    );
}

#[test]
fn a_users_file_outranks_a_feed_that_was_published_later() {
    let mut prices = m5_prices(&[
        "us-east-1,,on-demand,0.07,list,00:00",
        "us-east-1,us-east-1a,on-demand,0.096,list,09:00",
    ]);
    prices[1].is_imported = false;

    let node = from_ten_to_noon(bought("on-demand"));
    assert_eq!(lines(&node, &prices, &[]), ["10:00 0.07 list"]);
}
