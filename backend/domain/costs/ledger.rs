//! Prepares cost lines to be stored, and finds the least change that brings stored ones up to date.
//!
//! A *slice* is one combination of the values that costs are grouped by, such as a cluster, a pool
//! and an instance type. Lines are summed ahead by slice, so each line names the slice that it
//! belongs to on each [`Level`].

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId, PoolId};
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::line_size::{LineSize, RateParts};
use crate::domain::costs::lines::{BilledPeriod, CostKind};
use crate::domain::costs::plan::Level;
use crate::domain::prices::quote::PriceBasis;
use crate::domain::prices::shape::{Market, Shape};

/// The node or cluster that some cost lines belong to.
pub struct Owner {
    pub cluster: ClusterId,
    /// `None` for the fees of the cluster itself.
    pub node: Option<NodeId>,
    pub pool_id: Option<PoolId>,
    pub pool: Option<String>,
    pub is_live: bool,
    pub size: LineSize,
    /// What its costs can be grouped by, beside its pool and its shape, by the names of the
    /// dimensions.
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
    /// The line's slice on each level, in the order of [`Level::ALL`].
    pub slice_ids: Vec<Uuid>,
    /// The keys of the prices that the rate may depend on.
    pub price_keys: Vec<String>,
    pub rate: Option<Money>,
    /// How far a spot rate lies below the on-demand rate.
    pub saving: Option<Money>,
    pub currency: Option<String>,
    pub basis: Option<PriceBasis>,
    pub source: Option<String>,
    pub price_from: Option<Time>,
    pub unpriced_reason: Option<String>,
    #[serde(flatten)]
    pub size: LineSize,
    #[serde(flatten)]
    pub rate_parts: RateParts,
}

/// Lines that are ready to be stored, with the slices that they name and the price lists that they
/// need.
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
    /// Adds a line for each of an owner's periods, and the slices that those lines name.
    pub fn add(&mut self, owner: &Owner, periods: Vec<BilledPeriod>) {
        // A spot node has many lines in the same slices, whose ids are slow to work out.
        let mut known_slices = HashMap::new();
        for period in periods {
            let quote = period.quote.as_ref().ok();
            let key = SliceKey {
                kind: period.kind,
                shape: period.shape,
                currency: quote.map(|quote| quote.currency.clone()),
            };
            let slice_ids = known_slices
                .entry(key)
                .or_insert_with_key(|key| self.add_slices(owner, key));
            self.lines
                .push(ledger_line(owner, period, slice_ids.clone()));
        }
    }

    /// Adds the slice of each level, and returns their ids.
    fn add_slices(&mut self, owner: &Owner, key: &SliceKey) -> Vec<Uuid> {
        let mut ids = Vec::new();
        for level in Level::ALL {
            // The id is a hash of the rest of the row, so equal slices get the same one.
            let mut row = slice_row(owner, key, level);
            let id = owner.cluster.object(&row.to_string()).0;
            row["id"] = json!(id);

            self.slices.insert(id, row);
            ids.push(id);
        }
        ids
    }
}

fn ledger_line(owner: &Owner, period: BilledPeriod, slice_ids: Vec<Uuid>) -> LedgerLine {
    let quote = period.quote.as_ref().ok();
    LedgerLine {
        size: owner.size,
        rate_parts: RateParts::of(&period, owner.size),
        cluster_id: owner.cluster,
        node_id: owner.node,
        kind: period.kind,
        item: period.item,
        starts_at: period.from,
        ends_at: period.to,
        is_live: owner.is_live,
        slice_ids,
        price_keys: period.keys,
        rate: quote.map(|quote| quote.rate),
        saving: period.saving.map(Money::from),
        currency: quote.map(|quote| quote.currency.clone()),
        basis: quote.map(|quote| quote.basis),
        source: quote.map(|quote| quote.source.clone()),
        price_from: quote.map(|quote| quote.price_from),
        unpriced_reason: period.quote.err(),
    }
}

/// A row of the table `slices`, without its id.
fn slice_row(owner: &Owner, key: &SliceKey, level: Level) -> Value {
    let mut attributes = json!({});
    if level == Level::Full {
        attributes = Value::Object(owner.attributes.clone());
        attributes["cloud"] = json!(key.shape.cloud);
        attributes["region"] = json!(key.shape.region);
        attributes["instance_type"] = json!(key.shape.instance_type);
        attributes["capacity_type"] = json!(key.shape.capacity_type);
        attributes["kind"] = json!(key.kind);
    }

    let mut pool_id = None;
    attributes["pool"] = Value::Null;
    if level != Level::Cluster {
        pool_id = owner.pool_id;
        attributes["pool"] = json!(owner.pool);
    }

    json!({
        "level": level as i32,
        "cluster_id": owner.cluster,
        "pool_id": pool_id,
        "attributes": attributes,
        "currency": key.currency,
    })
}

/// A line that is in the table now.
pub struct StoredLine {
    /// The address of its row, by which it can be deleted.
    pub place: String,
    pub line: LedgerLine,
}

/// What must be deleted from the table, and what must be inserted.
#[derive(Debug, Default)]
pub struct Difference {
    /// The places of the stored lines that must go.
    pub removed: Vec<String>,
    pub added: Vec<LedgerLine>,
}

/// Finds what turns the `stored` lines into the `wanted` ones.
///
/// `resumed` has the nodes that were priced only from an instant on, each with that instant.
pub fn difference(
    stored: &[StoredLine],
    mut wanted: Vec<LedgerLine>,
    resumed: &HashMap<NodeId, Time>,
) -> Difference {
    restore_starts(&mut wanted, stored, resumed);

    let mut unmatched_places: HashMap<&LedgerLine, Vec<&String>> = HashMap::new();
    for StoredLine { place, line } in stored {
        unmatched_places.entry(line).or_default().push(place);
    }

    // A wanted line that is stored already uses up one row, which then stays as it is.
    wanted.retain(|line| {
        let matching_place = unmatched_places.get_mut(line).and_then(Vec::pop);
        matching_place.is_none()
    });
    Difference {
        removed: unmatched_places.into_values().flatten().cloned().collect(),
        added: wanted,
    }
}

/// One thing that a node is billed for, whose lines follow each other.
#[derive(PartialEq, Eq, Hash)]
struct BilledItem {
    node: Option<NodeId>,
    kind: CostKind,
    item: String,
}

impl LedgerLine {
    fn billed_item(&self) -> BilledItem {
        BilledItem {
            node: self.node_id,
            kind: self.kind,
            item: self.item.clone(),
        }
    }

    fn resumed_at(&self, resumed: &HashMap<NodeId, Time>) -> Option<Time> {
        resumed.get(&self.node_id?).copied()
    }
}

/// Nothing has changed before the instant at which a node's pricing resumed. So a wanted line that
/// starts then continues the stored line which runs through that instant, and gets its start.
fn restore_starts(
    wanted: &mut [LedgerLine],
    stored: &[StoredLine],
    resumed: &HashMap<NodeId, Time>,
) {
    let mut true_starts = HashMap::new();
    for StoredLine { line, .. } in stored {
        if line
            .resumed_at(resumed)
            .is_some_and(|at| line.starts_at < at)
        {
            true_starts.insert(line.billed_item(), line.starts_at);
        }
    }

    for line in wanted {
        if line.resumed_at(resumed) == Some(line.starts_at)
            && let Some(true_start) = true_starts.get(&line.billed_item())
        {
            line.starts_at = *true_start;
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::uuid;

    use super::*;
    use crate::domain::base::cloud::Cloud;
    use crate::domain::base::provisioner::Provisioner;

    /// The id hashes JSON text, so a change in the order of its keys would give every stored slice
    /// a twin.
    #[test]
    fn slices_have_the_ids_of_format_1() {
        let owner = Owner {
            cluster: ClusterId(uuid!("01a2bfde-081a-72d1-bb3f-52f59ebe525b")),
            node: None,
            pool_id: None,
            pool: None,
            is_live: false,
            size: LineSize::default(),
            attributes: Map::from_iter([
                ("template".to_owned(), json!("luna")),
                ("provisioner".to_owned(), json!("luna")),
            ]),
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
