//! What a cluster costs apart from its nodes.

use std::collections::BTreeMap;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::costs::lines::{BilledPeriod, CostKind, stretches};
use crate::domain::costs::tier::ClusterTier;
use crate::domain::kubernetes::support::{self, Vendor};
use crate::domain::prices::book::{MachineToPrice, PriceBook};
use crate::domain::prices::fee;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;
use crate::domain::prices::quote::Quoted;
use crate::domain::prices::shape::{Market, Shape, Size};

const UNKNOWN_TIER: &str = "Its pricing tier is not known. Add its Azure subscription as an account, or give the fee under Price rules";
const UNKNOWN_CHANNEL: &str = "GKE bills this only in the Extended release channel, and the cluster's channel is not \
    known. Add its Google Cloud project as an account";

/// Something that holds from a time on, until the next of its list.
pub struct Since<T> {
    pub at: Time,
    pub value: T,
}

fn holding<T>(oldest_first: &[Since<T>], at: Time) -> Option<&T> {
    oldest_first
        .iter()
        .rfind(|entry| entry.at <= at)
        .map(|entry| &entry.value)
}

/// A service that charges for a cluster's control plane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Service {
    Eks,
    Gke,
    Aks,
}

pub struct ClusterBilling {
    pub cluster: ClusterId,
    /// Nothing is billed before this.
    pub first_contact_at: Time,
    /// The API server's, oldest first.
    pub versions: Vec<Since<String>>,
    /// As its cloud account has told them, oldest first.
    pub tiers: Vec<Since<ClusterTier>>,
    /// An AKS cluster's version has no mark, so only its nodes tell.
    pub has_aks_nodes: bool,
    /// The cloud and region of its nodes.
    pub place: Shape,
}

/// What one fee is called and costs at an instant.
struct Fee {
    title: String,
    quote: Quoted,
}

impl ClusterBilling {
    /// The cloud that a version such as `v1.34.3-eks-113cf36` gives away.
    pub fn cloud_of(version: &str) -> Option<Cloud> {
        match version {
            _ if version.contains("-eks-") => Some(Cloud::Aws),
            _ if version.contains("-gke.") => Some(Cloud::Gcp),
            _ => None,
        }
    }

    fn service(&self) -> Option<Service> {
        match self
            .versions
            .last()
            .and_then(|version| Self::cloud_of(&version.value))
        {
            // Google's distributions for other clouds and for own machines have GKE's version too.
            Some(cloud) if self.place.cloud != Some(cloud) => None,
            Some(Cloud::Aws) => Some(Service::Eks),
            Some(_) => Some(Service::Gke),
            None => self.has_aks_nodes.then_some(Service::Aks),
        }
    }

    pub fn keys() -> Vec<String> {
        fee::OF_CLUSTERS
            .iter()
            .map(|fee| PriceComponent::Fee.key(fee.name))
            .collect()
    }

    pub fn market(&self) -> Option<Market> {
        self.service()?;
        self.place.market(Market::FEES)
    }

    pub fn stretches(&self, book: &PriceBook) -> Vec<BilledPeriod<'_>> {
        let mut lines = self.stretches_of(book, |at| self.control_plane(book, at));
        lines.extend(self.stretches_of(book, |at| self.extended_support(book, at)));
        let mut titles = BTreeMap::new();
        for title in book
            .rules()
            .iter()
            .filter_map(|rule| rule.fee_name.as_deref())
        {
            titles.entry(title.to_lowercase()).or_insert(title);
        }
        for (name, title) in &titles {
            lines.extend(self.stretches_of(book, |at| {
                Some(Fee {
                    title: (*title).to_owned(),
                    quote: self.by_rule(book, Some(name), at)?,
                })
            }));
        }
        lines
    }

    fn stretches_of(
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
        stretches(self.first_contact_at, None, cuts, |at| {
            let Fee { title, quote } = fee_at(at)?;
            Some(BilledPeriod {
                kind: CostKind::Fee,
                item: title,
                from: at,
                to: None,
                shape: &self.place,
                keys: keys.clone(),
                quote,
                saving: None,
            })
        })
    }

    fn control_plane(&self, book: &PriceBook, at: Time) -> Option<Fee> {
        let title = match self.service() {
            Some(Service::Eks) => "EKS cluster",
            Some(Service::Gke) => "GKE cluster",
            Some(Service::Aks) => "AKS cluster",
            None => "Control plane",
        };
        let quote = match self.by_rule(book, None, at) {
            Some(own) => own,
            None => match self.service()? {
                Service::Eks => self.listed(book, fee::EKS, at),
                Service::Gke => self.listed(book, fee::GKE, at),
                Service::Aks => self.aks_tier(book, at)?,
            },
        };
        Some(Fee {
            title: title.to_owned(),
            quote,
        })
    }

    /// `None` in the Free tier.
    fn aks_tier(&self, book: &PriceBook, at: Time) -> Option<Quoted> {
        let Some(tier) = self.tier_at(at) else {
            return Some(
                self.listed(book, fee::AKS, at)
                    .map_err(|_| UNKNOWN_TIER.to_owned()),
            );
        };
        let name = match tier {
            ClusterTier::AksStandard => fee::AKS_STANDARD,
            ClusterTier::AksPremium => fee::AKS_PREMIUM,
            _ => return None,
        };
        Some(self.listed_by_tier(book, name, at))
    }

    /// It is billed on top, while the version is past standard support.
    fn extended_support(&self, book: &PriceBook, at: Time) -> Option<Fee> {
        let standard_end = self.end_of_standard_support(holding(&self.versions, at)?)?;
        if at < standard_end {
            return None;
        }
        if self.service()? == Service::Eks {
            let quote = self.listed(book, fee::EKS_EXTENDED, at);
            return Some(Fee {
                title: "EKS extended support".to_owned(),
                quote,
            });
        }
        let quote = match self.tier_at(at) {
            Some(ClusterTier::GkeExtended) => self.listed_by_tier(book, fee::GKE_EXTENDED, at),
            Some(_) => return None,
            // The user's own fee for the control plane is taken to be all of it.
            None if self.by_rule(book, None, at).is_some() => return None,
            None => Err(UNKNOWN_CHANNEL.to_owned()),
        };
        Some(Fee {
            title: "GKE extended support".to_owned(),
            quote,
        })
    }

    /// `None` where the date is not known or changes no fee.
    fn end_of_standard_support(&self, version: &str) -> Option<Time> {
        let vendor = match self.service()? {
            Service::Eks => Vendor::Eks,
            Service::Gke => Vendor::Gke,
            Service::Aks => return None,
        };
        support::end(version.parse().ok()?, vendor)
    }

    /// Before its account was first read, the first known tier stands in.
    fn tier_at(&self, at: Time) -> Option<ClusterTier> {
        holding(&self.tiers, at)
            .or(self.tiers.first().map(|first| &first.value))
            .copied()
    }

    fn listed_by_tier(&self, book: &PriceBook, name: &str, at: Time) -> Quoted {
        let quote = self.listed(book, name, at)?;
        Ok(if holding(&self.tiers, at).is_some() {
            quote
        } else {
            quote.into_estimate()
        })
    }

    fn listed(&self, book: &PriceBook, name: &str, at: Time) -> Quoted {
        let buyer = MachineToPrice {
            cluster: self.cluster,
            shape: &self.place,
            size: &Size::default(),
        };
        book.sum(buyer, &[Part::new(PriceComponent::Fee, name, 1)], at)
    }

    /// `name` is in lower case.
    fn by_rule(&self, book: &PriceBook, name: Option<&str>, at: Time) -> Option<Quoted> {
        let buyer = MachineToPrice {
            cluster: self.cluster,
            shape: &self.place,
            size: &Size::default(),
        };
        let rule = book.best_rule(buyer, at, |rule| {
            let own_name = rule.fee_name.as_deref().map(str::to_lowercase);
            rule.per_cluster.is_some() && own_name.as_deref() == name
        })?;
        rule.fee().map(Ok)
    }
}
