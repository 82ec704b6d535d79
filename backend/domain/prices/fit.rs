//! Decides whether a price applies to a machine, and ranks the prices that do.

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::cloud::Cloud;
use crate::domain::prices::google;
use crate::domain::prices::price::{
    ANY_OS, ANY_REGION, OTHER_CLOUD, Price, PriceComponent, PriceKind, SourcedPrice,
};
use crate::domain::prices::shape::Shape;

/// How well a price fits a machine. The greater fit is the better one, and the fields are compared
/// in the order in which they stand here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub kind: PriceKind,
    /// This is false where the on-demand price stands in for an unknown or reserved capacity type.
    pub is_certain: bool,
    /// The price is from a user's file, and not from a feed.
    is_imported: bool,
    /// The price is no estimate.
    is_exact: bool,
    /// The price is for the machine's zone, and not for its whole region.
    is_zonal: bool,
    /// The price is for the machine's region, and not for any region.
    is_regional: bool,
}

/// How a price's capacity type compares with a machine's.
#[derive(PartialEq, Eq)]
enum CapacityMatch {
    Certain,
    /// The on-demand price stands in for the right one.
    Assumed,
}

impl Shape {
    /// How well a price fits a machine of this shape, or `None` if it does not apply. The caller
    /// has already matched the instance type or part.
    pub fn fit(&self, sourced: &SourcedPrice) -> Option<Fit> {
        let price = &sourced.price;
        let cloud = self.cloud.map_or(OTHER_CLOUD, Cloud::as_str);
        if price.cloud != cloud || !self.fits_os(price) {
            return None;
        }
        let capacity_match = self.match_capacity_type(price)?;

        if let Some(zone) = &price.zone
            && !is_same_place(self.zone.as_deref(), zone)
        {
            return None;
        }
        let is_regional = self.is_in_region_of(price);
        if !is_regional && price.region != ANY_REGION {
            return None;
        }

        Some(Fit {
            kind: price.kind,
            is_certain: capacity_match == CapacityMatch::Certain,
            is_imported: sourced.is_imported,
            is_exact: !price.estimate,
            is_zonal: price.zone.is_some(),
            is_regional,
        })
    }

    fn fits_os(&self, price: &Price) -> bool {
        if price.os == ANY_OS {
            return true;
        }
        match &self.os {
            Some(os) => *os == price.os,
            // A cluster has no operating system, and its fee needs none.
            None => price.component == PriceComponent::Fee,
        }
    }

    /// Returns `None` if the price is for another capacity type.
    fn match_capacity_type(&self, price: &Price) -> Option<CapacityMatch> {
        use CapacityType::{OnDemand, Preemptible, Reserved, Spot};

        if holds_for_every_capacity_type(price) {
            return Some(CapacityMatch::Certain);
        }
        match (self.capacity_type, price.capacity_type) {
            (Some(wanted), offered) if wanted == offered => Some(CapacityMatch::Certain),
            // Google bills both under one SKU.
            (Some(Preemptible), Spot) if self.cloud == Some(Cloud::Gcp) => {
                Some(CapacityMatch::Certain)
            }
            (None | Some(Reserved), OnDemand) => Some(CapacityMatch::Assumed),
            _ => None,
        }
    }

    fn is_in_region_of(&self, price: &Price) -> bool {
        if is_same_place(self.price_region().as_deref(), &price.region) {
            return true;
        }
        // The price of one zone may name the region of the machine's label, even if that zone has
        // a price list of its own.
        price.zone.is_some() && is_same_place(self.region.as_deref(), &price.region)
    }
}

/// A volume or fee costs the same however its machine was bought.
fn holds_for_every_capacity_type(price: &Price) -> bool {
    if price.component.is_compute() {
        return false;
    }
    if price.os == ANY_OS {
        return true;
    }
    // A local SSD is part of the machine, and has a spot price as the machine does.
    let is_local_ssd = price.item.ends_with(google::LOCAL_SSD);
    price.capacity_type == CapacityType::OnDemand && !is_local_ssd
}

fn is_same_place(of_machine: Option<&str>, of_price: &str) -> bool {
    of_machine.is_some_and(|place| place.eq_ignore_ascii_case(of_price))
}
