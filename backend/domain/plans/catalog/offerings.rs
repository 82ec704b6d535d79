//! Prices the ways in which an instance type can be bought, by the list and for the user.

use std::collections::BTreeSet;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::plans::machine_type::{HourlyPrice, Offering};
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::shape::{Shape, Size};

/// The prices of one region.
pub struct Pricer<'a> {
    /// The cloud's own prices, by which Karpenter chooses.
    pub list: PriceBook<'a>,
    /// All prices with the user's rules, if there is more to them than the list.
    pub own: Option<PriceBook<'a>>,
    /// The cloud and the region.
    pub place: Shape,
    pub cluster: ClusterId,
    pub now: Time,
    /// A price in another currency counts as unknown.
    pub currency: Option<&'a str>,
}

impl Pricer<'_> {
    /// The type as spot and on demand in each of the zones in which it can be had.
    pub fn offerings(
        &self,
        facts: &InstanceType,
        os: &str,
        zones: &BTreeSet<String>,
    ) -> Vec<Offering> {
        let size = Size::of(facts);
        let mut shape = Shape {
            instance_type: Some(facts.name.clone()),
            os: Some(os.to_owned()),
            ..self.place.clone()
        };

        let mut offerings = Vec::new();
        for zone in zones {
            let offered_zones = facts.zones.as_ref();
            if offered_zones.is_some_and(|offered| !offered.contains(zone)) {
                continue;
            }
            shape.zone = Some(zone.clone());
            for capacity_type in [CapacityType::OnDemand, CapacityType::Spot] {
                shape.capacity_type = Some(capacity_type);
                let machine = MachineToPrice {
                    cluster: self.cluster,
                    shape: &shape,
                    size: &size,
                };
                offerings.push(Offering {
                    zone: zone.clone(),
                    capacity_type,
                    price: self.price(machine),
                });
            }
        }
        offerings
    }

    /// Without a list price, the user's own is the best sign of what Karpenter will choose.
    fn price(&self, machine: MachineToPrice) -> HourlyPrice {
        let list = self.rate(&self.list, machine);
        let paid = match &self.own {
            Some(own) => self.rate(own, machine),
            None => list,
        };
        HourlyPrice {
            list: list.or(paid),
            paid,
        }
    }

    fn rate(&self, book: &PriceBook, machine: MachineToPrice) -> Option<Money> {
        let quote = book.compute(machine, self.now).ok()?;
        (Some(quote.currency.as_str()) == self.currency).then_some(quote.rate)
    }
}
