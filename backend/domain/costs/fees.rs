//! Makes the cost lines of a cluster itself: the fee for its control plane, the fee for extended
//! support, and any fee that a price rule adds.

use std::collections::BTreeMap;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::costs::lines::{BilledPeriod, CostKind, cut_into_periods};
use crate::domain::costs::tier::ClusterTier;
use crate::domain::kubernetes::support::{self, Vendor};
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::fee;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;
use crate::domain::prices::quote::Quoted;
use crate::domain::prices::shape::{Market, Shape, Size};

const UNKNOWN_TIER: &str = "Its pricing tier is not known. \
    Add its Azure subscription as an account, or give the fee under Price rules";
const UNKNOWN_CHANNEL: &str = "GKE bills this only in the Extended release channel, \
    and the cluster's channel is not known. Add its Google Cloud project as an account";

/// A value that holds from a time on, until the next entry of its list.
pub struct Since<T> {
    pub at: Time,
    pub value: T,
}

fn value_at<T>(oldest_first: &[Since<T>], at: Time) -> Option<&T> {
    let entry = oldest_first.iter().rfind(|entry| entry.at <= at)?;
    Some(&entry.value)
}

/// What the fees of one cluster depend on.
pub struct ClusterBilling {
    pub cluster: ClusterId,
    /// Nothing is billed before this.
    pub first_contact_at: Time,
    /// The versions of the API server, oldest first.
    pub versions: Vec<Since<String>>,
    /// The tiers that the cluster's cloud account has reported, oldest first.
    pub tiers: Vec<Since<ClusterTier>>,
    /// The version of an AKS cluster has no marker, so only its nodes tell that it is one.
    pub has_aks_nodes: bool,
    /// The cloud and region of the cluster's nodes.
    pub place: Shape,
}

/// A service that charges for a cluster's control plane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Service {
    Eks,
    Gke,
    Aks,
}

/// What one fee is called and costs at an instant.
struct Fee {
    title: String,
    quote: Quoted,
}

impl Fee {
    fn new(title: &str, quote: Quoted) -> Self {
        Self {
            title: title.to_owned(),
            quote,
        }
    }
}

impl ClusterBilling {
    /// The cloud that a version such as `v1.34.3-eks-113cf36` gives away.
    pub fn cloud_of(version: &str) -> Option<Cloud> {
        if version.contains("-eks-") {
            Some(Cloud::Aws)
        } else if version.contains("-gke.") {
            Some(Cloud::Gcp)
        } else {
            None
        }
    }

    /// The keys of every price that a cluster's lines may depend on.
    pub fn keys() -> Vec<String> {
        fee::OF_CLUSTERS
            .iter()
            .map(|fee| PriceComponent::Fee.key(fee.name))
            .collect()
    }

    /// The price list that the lines need, if the cluster is a managed one.
    pub fn market(&self) -> Option<Market> {
        let is_managed = self.service().is_some();
        if is_managed {
            self.place.market(Market::FEES)
        } else {
            None
        }
    }

    /// The cluster's cost lines, from first contact on.
    pub fn stretches(&self, book: &PriceBook) -> Vec<BilledPeriod<'_>> {
        let mut lines = self.lines_of_fee(book, |at| self.control_plane_fee(book, at));
        lines.extend(self.lines_of_fee(book, |at| self.extended_support_fee(book, at)));

        for (name, title) in named_fees(book) {
            lines.extend(self.lines_of_fee(book, |at| {
                let quote = self.quote_by_rule(book, Some(&name), at)?;
                Some(Fee::new(title, quote))
            }));
        }
        lines
    }

    fn service(&self) -> Option<Service> {
        let version = self.versions.last();
        match version.and_then(|version| Self::cloud_of(&version.value)) {
            // Google's distributions for other clouds and for on-premises have GKE's version too.
            Some(cloud) if self.place.cloud != Some(cloud) => None,
            Some(Cloud::Aws) => Some(Service::Eks),
            Some(_) => Some(Service::Gke),
            None => self.has_aks_nodes.then_some(Service::Aks),
        }
    }

    /// The lines of one fee. `fee_at` says what that is at an instant, if it is billed then.
    fn lines_of_fee(
        &self,
        book: &PriceBook,
        fee_at: impl Fn(Time) -> Option<Fee>,
    ) -> Vec<BilledPeriod<'_>> {
        let keys = Self::keys();
        let mut cuts = book.changes(&self.place, &keys, self.first_contact_at, None);
        cuts.extend(self.tiers.iter().map(|tier| tier.at));
        for version in &self.versions {
            cuts.push(version.at);
            cuts.extend(self.end_of_standard_support(&version.value));
        }

        cut_into_periods(self.first_contact_at, None, cuts, |at| {
            let fee = fee_at(at)?;
            Some(BilledPeriod {
                kind: CostKind::Fee,
                item: fee.title,
                from: at,
                to: None,
                shape: &self.place,
                keys: keys.clone(),
                quote: fee.quote,
                saving: None,
            })
        })
    }

    /// A price rule's fee without a name takes the place of the service's list price.
    fn control_plane_fee(&self, book: &PriceBook, at: Time) -> Option<Fee> {
        let service = self.service();
        let title = match service {
            Some(Service::Eks) => "EKS cluster",
            Some(Service::Gke) => "GKE cluster",
            Some(Service::Aks) => "AKS cluster",
            None => "Control plane",
        };
        if let Some(quote) = self.quote_by_rule(book, None, at) {
            return Some(Fee::new(title, quote));
        }

        let quote = match service? {
            Service::Eks => self.list_price(book, fee::EKS, at),
            Service::Gke => self.list_price(book, fee::GKE, at),
            Service::Aks => self.aks_quote(book, at)?,
        };
        Some(Fee::new(title, quote))
    }

    /// Returns `None` in the Free tier.
    fn aks_quote(&self, book: &PriceBook, at: Time) -> Option<Quoted> {
        let Some(tier) = self.tier_at(at) else {
            let for_any_tier = self.list_price(book, fee::AKS, at);
            return Some(for_any_tier.map_err(|_| UNKNOWN_TIER.to_owned()));
        };
        let name = match tier {
            ClusterTier::AksStandard => fee::AKS_STANDARD,
            ClusterTier::AksPremium => fee::AKS_PREMIUM,
            _ => return None,
        };
        Some(self.list_price_of_tier(book, name, at))
    }

    /// This fee is billed on top of the control plane's, while the version is past standard
    /// support.
    fn extended_support_fee(&self, book: &PriceBook, at: Time) -> Option<Fee> {
        let version = value_at(&self.versions, at)?;
        if at < self.end_of_standard_support(version)? {
            return None;
        }
        if self.service()? == Service::Eks {
            let quote = self.list_price(book, fee::EKS_EXTENDED, at);
            return Some(Fee::new("EKS extended support", quote));
        }

        let quote = match self.tier_at(at) {
            Some(ClusterTier::GkeExtended) => self.list_price_of_tier(book, fee::GKE_EXTENDED, at),
            Some(_) => return None,
            // The user's own fee for the control plane is taken to be all of it.
            None if self.quote_by_rule(book, None, at).is_some() => return None,
            None => Err(UNKNOWN_CHANNEL.to_owned()),
        };
        Some(Fee::new("GKE extended support", quote))
    }

    /// Returns `None` where the date is not known, or changes no fee.
    fn end_of_standard_support(&self, version: &str) -> Option<Time> {
        let vendor = match self.service()? {
            Service::Eks => Vendor::Eks,
            Service::Gke => Vendor::Gke,
            Service::Aks => return None,
        };
        support::end(version.parse().ok()?, vendor)
    }

    /// Before the cluster's account was first read, the first known tier stands in.
    fn tier_at(&self, at: Time) -> Option<ClusterTier> {
        let first_known = self.tiers.first().map(|first| &first.value);
        value_at(&self.tiers, at).or(first_known).copied()
    }

    /// The list price of a fee that depends on the tier. It is an estimate where a later tier
    /// stands in.
    fn list_price_of_tier(&self, book: &PriceBook, name: &str, at: Time) -> Quoted {
        let quote = self.list_price(book, name, at)?;
        match value_at(&self.tiers, at) {
            Some(_) => Ok(quote),
            None => Ok(quote.into_estimate()),
        }
    }

    fn list_price(&self, book: &PriceBook, name: &str, at: Time) -> Quoted {
        let no_size = Size::default();
        let part = Part::new(PriceComponent::Fee, name, 1);
        book.sum(self.as_machine(&no_size), &[part], at)
    }

    /// What a price rule gives for the fee of this lower-case name, or for the control plane.
    fn quote_by_rule(&self, book: &PriceBook, name: Option<&str>, at: Time) -> Option<Quoted> {
        let no_size = Size::default();
        let rule = book.best_rule(self.as_machine(&no_size), at, |rule| {
            let rule_name = rule.fee_name.as_deref().map(str::to_lowercase);
            rule.per_cluster.is_some() && rule_name.as_deref() == name
        })?;
        rule.fee().map(Ok)
    }

    /// The price book finds prices and rules for a machine, so the cluster poses as one.
    fn as_machine<'a>(&'a self, size: &'a Size) -> MachineToPrice<'a> {
        MachineToPrice {
            cluster: self.cluster,
            shape: &self.place,
            size,
        }
    }
}

/// The fees that price rules name, by their names in lower case, each in its first spelling.
fn named_fees<'a>(book: &PriceBook<'a>) -> BTreeMap<String, &'a str> {
    let mut titles = BTreeMap::new();
    for rule in book.rules() {
        if let Some(title) = rule.fee_name.as_deref() {
            titles.entry(title.to_lowercase()).or_insert(title);
        }
    }
    titles
}
