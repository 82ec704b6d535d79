//! What a cluster costs apart from its nodes.

use super::{CostKind, Stretch, stretches};
use crate::domain::{
    classify::Cloud,
    ids::ClusterId,
    price::{Buyer, Market, Part, PriceBook, PriceComponent, Shape, Size},
    support::{self, Vendor},
    time::Time,
};

const FEES: [(&str, &str); 2] = [("eks", "EKS cluster"), ("eks-extended", "EKS extended support")];

pub struct ClusterBilling {
    /// The API server's versions, oldest first, each with when it was first seen.
    versions: Vec<(String, Time)>,
    shape: Shape,
}

impl ClusterBilling {
    /// `None` unless it is an EKS cluster. `region` is that of its nodes.
    pub fn of(versions: Vec<(String, Time)>, region: Option<String>) -> Option<Self> {
        let shape = Shape { cloud: Some(Cloud::Aws), region, ..Shape::default() };
        versions.last().is_some_and(|(version, _)| version.contains("-eks-")).then_some(Self { versions, shape })
    }

    pub fn keys() -> Vec<String> {
        FEES.map(|(item, _)| PriceComponent::Fee.key(item)).to_vec()
    }

    pub fn market(&self) -> Option<Market> {
        self.shape.market(Market::FEES)
    }

    /// From first contact on. Extended support is billed on top, while the version is past standard support.
    pub fn stretches(&self, cluster: ClusterId, book: &PriceBook) -> Vec<Stretch<'_>> {
        let ends = self.versions.iter().skip(1).map(|(_, since)| Some(*since)).chain([None]);
        let terms = self.versions.iter().zip(ends).flat_map(|((version, since), until)| {
            let extended =
                version.parse().ok().and_then(|version| support::end(version, Vendor::Eks)).map(|end| end.max(*since));
            [Some(*since), extended].into_iter().zip(FEES).filter_map(move |(from, fee)| {
                Some((fee, from.filter(|from| until.is_none_or(|until| *from < until))?, until))
            })
        });
        let (size, keys) = (Size::default(), Self::keys());
        let lines = terms.flat_map(|((item, title), from, to)| {
            stretches(from, to, book.changes(&keys), |at| Stretch {
                kind: CostKind::Fee,
                item: title.to_owned(),
                from: at,
                to: None,
                shape: &self.shape,
                keys: keys.clone(),
                quote: book.sum(
                    Buyer { cluster, shape: &self.shape, size: &size },
                    &[Part::new(PriceComponent::Fee, item, 1)],
                    at,
                ),
                saving: None,
            })
        });
        lines.collect()
    }
}
