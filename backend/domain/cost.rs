//! A node's cost lines: its life, cut wherever its shape or its price changes.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ids::ClusterId,
    money::Money,
    price::{PriceKind, Shape, SourcedPrice, type_key},
    time::Time,
    vocabulary,
};

vocabulary! {
    /// What a cost line pays for. The set may grow.
    CostKind {
        Compute = "compute", "Compute";
    }
}

vocabulary! {
    /// `assumed`: the capacity type is unknown or reserved, so the on-demand price stands in.
    /// `estimated`: the time lies before the first known price, which stands in.
    PriceBasis {
        List = "list", "List price";
        Custom = "custom", "Custom price";
        Assumed = "assumed", "On-demand price assumed";
        Estimated = "estimated", "Estimated from a later price";
    }
}

impl PriceBasis {
    /// Whether another price stands in for the true one.
    pub fn is_guess(self) -> bool {
        matches!(self, Self::Assumed | Self::Estimated)
    }
}

/// When a machine was billed, and as what. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Billing {
    pub from: Time,
    /// `None` while it lives.
    pub to: Option<Time>,
    /// Oldest first, each with the time at which it ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    pub shape: Shape,
}

/// A stretch of time at one rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub from: Time,
    pub to: Option<Time>,
    pub type_key: Option<String>,
    /// The error says why there is no price.
    pub quote: Result<Quote, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub rate: Money,
    pub currency: String,
    pub basis: PriceBasis,
    pub source: String,
    pub price_from: Time,
}

/// One line of a node's receipt: `amount` is `rate_per_hour` × `seconds` / 3,600.
#[derive(Debug, Serialize, ToSchema)]
pub struct CostLine {
    pub kind: CostKind,
    pub from: DateTime<Utc>,
    /// For a live node, the last instant at which it was known to exist.
    pub to: DateTime<Utc>,
    pub seconds: i64,
    pub rate_per_hour: Option<Money>,
    pub amount: Option<Money>,
    pub currency: Option<String>,
    pub price_basis: Option<PriceBasis>,
    /// The import or feed that the price came from.
    pub source: Option<String>,
    /// When that price took effect.
    pub price_from: Option<DateTime<Utc>>,
    pub unpriced_reason: Option<String>,
}

/// What one cluster cost on one day, in one currency. Time without a price has no currency.
#[derive(Debug)]
pub struct DailyCost {
    pub day: Time,
    pub cluster_id: ClusterId,
    pub currency: Option<String>,
    pub rate_seconds: rust_decimal::Decimal,
}

impl Billing {
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.earlier_shapes.iter().map(|(shape, _)| shape).chain([&self.shape])
    }

    /// Covers the whole life without overlap. `prices` may include ones that do not apply.
    pub fn stretches(&self, prices: &[&SourcedPrice]) -> Vec<Stretch> {
        let price_changes = prices.iter().flat_map(|sourced| [Some(sourced.price.valid_from), sourced.price.valid_to]);
        let mut starts: Vec<Time> = price_changes
            .flatten()
            .chain(self.earlier_shapes.iter().map(|(_, until)| *until))
            .filter(|cut| *cut > self.from && self.to.is_none_or(|to| *cut < to))
            .chain([self.from])
            .collect();
        starts.sort();
        starts.dedup();

        let mut stretches: Vec<Stretch> = Vec::new();
        for from in starts {
            let shape =
                self.earlier_shapes.iter().find(|(_, until)| from < *until).map_or(&self.shape, |(shape, _)| shape);
            let next = Stretch { from, to: self.to, type_key: shape.type_key(), quote: quote(shape, prices, from) };
            match stretches.last_mut() {
                Some(last) if last.quote == next.quote && last.type_key == next.type_key => continue,
                Some(last) => last.to = Some(from),
                None => {}
            }
            stretches.push(next);
        }
        stretches
    }
}

/// The price of a shape at an instant: the best fit, then the latest start, then the latest stored.
pub fn quote(shape: &Shape, prices: &[&SourcedPrice], at: Time) -> Result<Quote, String> {
    let wanted = shape.type_key();
    let fitting = prices
        .iter()
        .filter_map(|sourced| Some((shape.fit(&sourced.price)?, *sourced)))
        .filter(|(_, sourced)| wanted == Some(type_key(&sourced.price.instance_type)));
    let in_force = fitting
        .clone()
        .filter(|(_, sourced)| sourced.price.valid_from <= at && sourced.price.valid_to.is_none_or(|to| at < to))
        .max_by_key(|(fit, sourced)| (*fit, sourced.price.valid_from, sourced.id));
    let first_list_price = || {
        let list = fitting.filter(|(fit, _)| fit.kind == PriceKind::List);
        let first = list.max_by_key(|(fit, sourced)| (Reverse(sourced.price.valid_from), *fit, sourced.id));
        first.filter(|(_, sourced)| at < sourced.price.valid_from)
    };
    let (fit, SourcedPrice { price, source, .. }) =
        in_force.or_else(first_list_price).ok_or_else(|| shape.unpriced_reason())?;
    let basis = match price.kind {
        _ if !fit.certain => PriceBasis::Assumed,
        _ if at < price.valid_from => PriceBasis::Estimated,
        PriceKind::List => PriceBasis::List,
        PriceKind::Custom => PriceBasis::Custom,
    };
    Ok(Quote {
        rate: price.price_per_hour,
        currency: price.currency.clone(),
        basis,
        source: source.clone(),
        price_from: price.valid_from,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{classify::classify, node::Snapshot, price::file::read_prices, time::at};

    fn shape(zone: &str, labels: &[(&str, &str)]) -> Shape {
        let labels =
            [&[("node.kubernetes.io/instance-type", "m5.large"), ("kubernetes.io/os", "linux")], labels].concat();
        classify(&Snapshot::example("a", &format!("aws:///{zone}/i-1"), &labels)).into()
    }

    fn bought(capacity_type: &str) -> Shape {
        shape("us-east-1a", &[("karpenter.sh/capacity-type", capacity_type)])
    }

    fn from_ten_to_noon(shape: Shape) -> Billing {
        Billing { from: at("10:00"), to: Some(at("12:00")), earlier_shapes: Vec::new(), shape }
    }

    /// Each price is `region,zone,capacity_type,price,kind,HH:MM`.
    fn lines(billing: &Billing, prices: &[&str]) -> Vec<String> {
        let mut file =
            "cloud,instance_type,os,currency,region,zone,capacity_type,price_per_hour,kind,as_of\n".to_owned();
        for price in prices {
            let (price, clock) = price.rsplit_once(',').unwrap();
            file += &format!("aws,M5.large,linux,USD,{price},2026-03-01 {clock}\n");
        }
        let prices = read_prices(file.as_bytes(), PriceKind::List).unwrap();
        let prices: Vec<_> =
            (0..).zip(prices).map(|(id, price)| SourcedPrice { id, source: "file".into(), price }).collect();
        let describe = |stretch: Stretch| match stretch.quote {
            Ok(quote) => format!("{} {} {}", stretch.from.format("%H:%M"), quote.rate, quote.basis),
            Err(reason) => reason,
        };
        billing.stretches(&prices.iter().collect::<Vec<_>>()).into_iter().map(describe).collect()
    }

    const ON_DEMAND: &str = "us-east-1,,on-demand,0.096,list,00:00";

    #[test]
    fn a_spot_node_follows_the_spot_price_and_never_borrows_the_on_demand_one() {
        let node = from_ten_to_noon(bought("spot"));
        let prices = [ON_DEMAND, "us-east-1,,spot,0.035,list,09:00", "us-east-1,,spot,0.040,list,11:00"];
        assert_eq!(lines(&node, &prices), ["10:00 0.035 list", "11:00 0.04 list"]);
        assert_eq!(lines(&node, &[ON_DEMAND]), ["No spot linux price for m5.large in us-east-1 (AWS)"]);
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
                [format!("No on-demand linux price for m5.large in {price_region} (AWS)")]
            );
            let own = format!("{price_region},,on-demand,0.12,list,00:00");
            assert_eq!(lines(&node, &[ON_DEMAND, &own]), ["10:00 0.12 list"]);
        }
    }

    #[test]
    fn the_on_demand_price_is_assumed_for_unknown_and_reserved_capacity_but_not_for_blocks() {
        for shape in [shape("us-east-1a", &[]), bought("reserved")] {
            assert_eq!(lines(&from_ten_to_noon(shape), &[ON_DEMAND]), ["10:00 0.096 assumed"]);
        }
        let block = shape("us-east-1a", &[("eks.amazonaws.com/capacityType", "CAPACITY_BLOCK")]);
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
            ["10:00 0.5 list", "10:10 0.4 list", "10:20 0.3 list", "10:40 0.2 custom"]
        );
    }

    #[test]
    fn only_a_list_price_reaches_back() {
        let node = from_ten_to_noon(bought("on-demand"));
        assert_eq!(lines(&node, &["us-east-1,,on-demand,0.1,list,11:00"]), ["10:00 0.1 estimated", "11:00 0.1 list"]);
        let custom = lines(&node, &["us-east-1,,on-demand,0.1,custom,11:00"]);
        assert!(custom[0].starts_with("No on-demand") && custom[1] == "11:00 0.1 custom", "{custom:?}");
    }

    #[test]
    fn a_reservation_that_ends_starts_a_new_line() {
        let node = Billing {
            earlier_shapes: vec![(bought("reserved"), at("11:30"))],
            ..from_ten_to_noon(bought("on-demand"))
        };
        assert_eq!(lines(&node, &[ON_DEMAND]), ["10:00 0.096 assumed", "11:30 0.096 list"]);
    }
}
