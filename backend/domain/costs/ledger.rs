//! Cost lines as they are stored, and the least change that brings stored ones up to date.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::lines::{BilledPeriod, CostKind};
use crate::domain::costs::query::Level;
use crate::domain::prices::quote::PriceBasis;
use crate::domain::prices::shape::{Market, Shape};

/// Whose lines they are: a node's, or without one a cluster's.
pub struct Owner {
    pub cluster: ClusterId,
    pub node: Option<NodeId>,
    pub pool_id: Option<PoolId>,
    pub pool: Option<String>,
    pub is_live: bool,
    /// Its template and chosen labels, by the names of their dimensions.
    pub attributes: Map<String, Value>,
}

/// A row of the table `cost_lines`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct LedgerLine {
    pub cluster_id: ClusterId,
    pub node_id: Option<NodeId>,
    pub kind: CostKind,
    pub item: String,
    pub starts_at: Time,
    pub ends_at: Option<Time>,
    pub is_live: bool,
    pub slice_ids: Vec<Uuid>,
    pub price_keys: Vec<String>,
    pub rate: Option<Money>,
    pub saving: Option<Money>,
    pub currency: Option<String>,
    pub basis: Option<PriceBasis>,
    pub source: Option<String>,
    pub price_from: Option<Time>,
    pub unpriced_reason: Option<String>,
}

/// Lines that are ready to be stored, with the slices that they name and the price lists that they need.
#[derive(Default)]
pub struct Entries {
    pub lines: Vec<LedgerLine>,
    /// Rows of the table `slices`, by their ids.
    pub slices: BTreeMap<Uuid, Value>,
    pub markets: BTreeSet<Market>,
}

/// What the slices of one owner's lines differ by.
#[derive(PartialEq, Eq, Hash)]
struct SliceKey<'a> {
    kind: CostKind,
    shape: &'a Shape,
    currency: Option<String>,
}

impl Entries {
    pub fn add(&mut self, owner: &Owner, stretches: Vec<BilledPeriod>) {
        // A spot node has many lines in the same slices, whose ids are slow to work out.
        let mut known_slices = HashMap::new();
        for stretch in stretches {
            let quote = stretch.quote.as_ref().ok();
            let currency = quote.map(|quote| quote.currency.clone());
            let key = SliceKey {
                kind: stretch.kind,
                shape: stretch.shape,
                currency: currency.clone(),
            };
            let slice_ids = known_slices
                .entry(key)
                .or_insert_with_key(|key| self.add_slices(owner, key))
                .clone();
            self.lines.push(LedgerLine {
                cluster_id: owner.cluster,
                node_id: owner.node,
                kind: stretch.kind,
                item: stretch.item,
                starts_at: stretch.from,
                ends_at: stretch.to,
                is_live: owner.is_live,
                slice_ids,
                price_keys: stretch.keys,
                rate: quote.map(|quote| quote.rate),
                saving: stretch.saving.map(Money::from),
                currency,
                basis: quote.map(|quote| quote.basis),
                source: quote.map(|quote| quote.source.clone()),
                price_from: quote.map(|quote| quote.price_from),
                unpriced_reason: stretch.quote.err(),
            });
        }
    }

    /// Returns the id of the slice on each level.
    fn add_slices(&mut self, owner: &Owner, key: &SliceKey) -> Vec<Uuid> {
        let mut ids = Vec::new();
        for level in Level::ALL {
            let mut slice = slice(owner, key, level);
            let id = owner.cluster.object(&slice.to_string()).0;
            slice["id"] = json!(id);
            self.slices.insert(id, slice);
            ids.push(id);
        }
        ids
    }
}

fn slice(owner: &Owner, key: &SliceKey, level: Level) -> Value {
    let mut attributes = json!({});
    if level == Level::Full {
        attributes = Value::Object(owner.attributes.clone());
        attributes["cloud"] = json!(key.shape.cloud);
        attributes["region"] = json!(key.shape.region);
        attributes["instance_type"] = json!(key.shape.instance_type);
        attributes["capacity_type"] = json!(key.shape.capacity_type);
        attributes["provisioner"] = json!(key.shape.provisioner);
        attributes["kind"] = json!(key.kind);
    }
    let has_pool = level != Level::Cluster;
    attributes["pool"] = json!(owner.pool.as_ref().filter(|_| has_pool));
    json!({
        "level": level as i32,
        "cluster_id": owner.cluster,
        "pool_id": owner.pool_id.filter(|_| has_pool),
        "attributes": attributes,
        "currency": key.currency,
    })
}

pub struct StoredLine {
    /// Where its row lies.
    pub place: String,
    pub line: LedgerLine,
}

#[derive(Debug, Default)]
pub struct Difference {
    /// The places of the stored lines that must go.
    pub removed: Vec<String>,
    pub added: Vec<LedgerLine>,
}

/// What turns the `stored` lines into the `wanted` ones.
///
/// `resumed` has the nodes that were priced only from an instant on. Nothing has changed before that instant, so a
/// wanted line that starts at it continues the stored line that runs through it.
pub fn difference(
    stored: &[StoredLine],
    mut wanted: Vec<LedgerLine>,
    resumed: &HashMap<NodeId, Time>,
) -> Difference {
    let resumed_at = |line: &LedgerLine| resumed.get(&line.node_id?).copied();
    let mut true_starts = HashMap::new();
    for StoredLine { line, .. } in stored {
        if resumed_at(line).is_some_and(|at| line.starts_at < at) {
            true_starts.insert((line.node_id, line.kind, line.item.clone()), line.starts_at);
        }
    }
    for line in wanted
        .iter_mut()
        .filter(|line| resumed_at(line) == Some(line.starts_at))
    {
        if let Some(start) = true_starts.get(&(line.node_id, line.kind, line.item.clone())) {
            line.starts_at = *start;
        }
    }

    let mut unmatched: HashMap<&LedgerLine, Vec<&String>> = HashMap::new();
    for StoredLine { place, line } in stored {
        unmatched.entry(line).or_default().push(place);
    }
    wanted.retain(|line| unmatched.get_mut(line).and_then(Vec::pop).is_none());
    Difference {
        removed: unmatched.into_values().flatten().cloned().collect(),
        added: wanted,
    }
}

#[cfg(test)]
mod tests {
    use uuid::uuid;

    use super::*;
    use crate::domain::base::cloud::Cloud;
    use crate::domain::base::provisioner::Provisioner;

    /// The id hashes JSON text, so a change in the order of its keys would give every stored slice a twin.
    #[test]
    fn slices_have_the_ids_of_format_1() {
        let owner = Owner {
            cluster: ClusterId(uuid!("01a2bfde-081a-72d1-bb3f-52f59ebe525b")),
            node: None,
            pool_id: None,
            pool: None,
            is_live: false,
            attributes: Map::from_iter([("template".to_owned(), json!("luna"))]),
        };
        let shape = Shape {
            cloud: Some(Cloud::Aws),
            region: Some("us-west-2".to_owned()),
            provisioner: Some(Provisioner::Luna),
            instance_type: Some("m6i.xlarge".to_owned()),
            ..Shape::default()
        };
        let key = SliceKey {
            kind: CostKind::Compute,
            shape: &shape,
            currency: Some("USD".to_owned()),
        };

        let full = uuid!("63947a4c-fbd4-57ea-babc-fbba8989789e");
        let of_pool = uuid!("7cf09fa0-7cd5-5fbe-842a-b49a82145fc8");
        let of_cluster = uuid!("35f82748-546e-5355-9f62-182ba843432a");
        assert_eq!(
            Entries::default().add_slices(&owner, &key),
            [full, of_pool, of_cluster]
        );
    }
}
