//! Adds up pieces and rollups into the answer to a query that has a dimension of pods.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::domain::allocation::owner::namespace_of;
use crate::domain::allocation::piece::{Payer, Piece};
use crate::domain::allocation::rounding::{self, Rest};
use crate::domain::allocation::selection::{self, Labels, Part};
use crate::domain::allocation::tally::Tally;
use crate::domain::base::ids::{OwnerId, SliceId};
use crate::domain::base::time::Time;
use crate::domain::costs::answer::CostSum;
use crate::domain::costs::query::CostQuery;
use crate::domain::costs::unallocated::Unallocated;

/// What the cost lines of some slices have in common, as far as a query tells them apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NodeGroup {
    /// A value for each of those dimensions of `group_by` that belong to nodes.
    pub values: Arc<[Option<String>]>,
    /// `None` for time that has no price.
    pub currency: Option<String>,
}

/// An answer that is being built up.
pub struct Allocation<'a> {
    query: &'a CostQuery,
    is_by_workload: bool,
    is_by_owner: bool,
    /// Set if the query can match only the pods of these namespaces.
    namespaces: Option<Vec<String>>,
    groups: Vec<NodeGroup>,
    /// For each slice that the query matches, the place of its group among `groups`.
    group_of_slice: HashMap<SliceId, usize>,
    cells: BTreeMap<CellKey, Cell>,
    points: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CellKey {
    bucket_start: Time,
    group: usize,
}

/// What one group of nodes cost in one bucket and currency, and who pays for that.
#[derive(Default)]
struct Cell {
    whole: Tally,
    unallocated: BTreeMap<Unallocated, Tally>,
    /// By namespace or by workload.
    by_name: foldhash::HashMap<String, Tally>,
    /// For a query about labels, the pods whose labels were recorded.
    by_owner: foldhash::HashMap<OwnerId, OwnerSum>,
}

struct OwnerSum {
    name: String,
    tally: Tally,
}

impl<'a> Allocation<'a> {
    /// `slices` has the slices that the query's filters of nodes match.
    pub fn new(query: &'a CostQuery, slices: Vec<(SliceId, NodeGroup)>) -> Self {
        let mut groups = Vec::new();
        let mut places = HashMap::new();
        let mut group_of_slice = HashMap::new();
        for (slice, group) in slices {
            let place = places.entry(group).or_insert_with_key(|group| {
                groups.push(group.clone());
                groups.len() - 1
            });
            group_of_slice.insert(slice, *place);
        }

        Self {
            query,
            is_by_workload: selection::is_by_workload(query),
            is_by_owner: !selection::label_keys(query).is_empty(),
            namespaces: selection::namespaces(query),
            groups,
            group_of_slice,
            cells: BTreeMap::new(),
            points: 0,
        }
    }

    /// How many parts are held, so that the caller can give up on an answer that grows too large.
    pub fn points(&self) -> usize {
        // Each cell has its rest too.
        self.points + self.cells.len()
    }

    pub fn add_piece(&mut self, piece: Piece) {
        let Some(step) = self.query.step else {
            let sum = piece.rate.times(piece.during.seconds());
            return self.add_sums(piece.slice, piece.during.from, [(piece.payer, &sum)]);
        };
        for bucket in step.buckets(piece.during) {
            let sum = piece.rate.times(bucket.seconds());
            self.add_sums(piece.slice, bucket.from, [(piece.payer, &sum)]);
        }
    }

    /// Adds what some payers were charged for one slice, in the bucket that `at` is in.
    pub fn add_sums<'b>(
        &mut self,
        slice: SliceId,
        at: Time,
        sums: impl IntoIterator<Item = (Payer<&'b str>, &'b Tally)>,
    ) {
        let Some(&group) = self.group_of_slice.get(&slice) else {
            return;
        };
        let bucket_start = match self.query.step {
            Some(step) => step.floor(at),
            None => self.query.range.from,
        };
        let key = CellKey {
            bucket_start,
            group,
        };
        let cell = self.cells.entry(key).or_default();
        let points_before = cell.points();

        for (payer, sum) in sums {
            if !is_wanted(payer, self.namespaces.as_deref()) {
                continue;
            }
            match payer {
                Payer::Whole => cell.whole.add(sum),
                Payer::Unallocated(reason) => cell.unallocated.entry(reason).or_default().add(sum),
                Payer::Pods { mut name, owner } => {
                    if !self.is_by_workload {
                        name = namespace_of(name);
                    }
                    match owner {
                        Some(owner) if self.is_by_owner => cell.add_to_owner(owner, name, sum),
                        _ => cell.add_to_name(name, sum),
                    }
                }
            }
        }
        self.points += cell.points() - points_before;
    }

    /// The owners whose labels [`Self::sums`] needs.
    pub fn owners(&self) -> HashSet<OwnerId> {
        let owners = self.cells.values().flat_map(|cell| cell.by_owner.keys());
        owners.copied().collect()
    }

    /// The parts that the query's filter lets through.
    pub fn sums(self, labels: &HashMap<OwnerId, Labels>) -> Vec<CostSum> {
        let has_all_payers = self.namespaces.is_none();
        let mut sums = Vec::new();
        for (key, cell) in self.cells {
            let nodes = &self.groups[key.group];
            for (part, tally) in cell.into_rounded_parts(labels, has_all_payers) {
                if part.passes(self.query) {
                    sums.push(CostSum {
                        at: key.bucket_start,
                        group: part.group(self.query, &nodes.values),
                        currency: nodes.currency.clone(),
                        figures: tally.figures(nodes.currency.is_some()),
                    });
                }
            }
        }
        sums
    }
}

fn is_wanted(payer: Payer<&str>, only_namespaces: Option<&[String]>) -> bool {
    match (only_namespaces, payer) {
        (None, _) => true,
        (Some(namespaces), Payer::Pods { name, .. }) => {
            namespaces.iter().any(|wanted| wanted == namespace_of(name))
        }
        (Some(_), _) => false,
    }
}

impl Cell {
    fn points(&self) -> usize {
        self.by_name.len() + self.by_owner.len()
    }

    fn add_to_name(&mut self, name: &str, sum: &Tally) {
        // Most names are there already, and need no copy.
        if let Some(known) = self.by_name.get_mut(name) {
            known.add(sum);
        } else {
            self.by_name.insert(name.to_owned(), *sum);
        }
    }

    fn add_to_owner(&mut self, owner: OwnerId, name: &str, sum: &Tally) {
        let known = self.by_owner.entry(owner).or_insert_with(|| OwnerSum {
            name: name.to_owned(),
            tally: Tally::default(),
        });
        known.tally.add(sum);
    }

    /// If the cell `has_all_payers`, the parts add up to its whole.
    fn into_rounded_parts(
        self,
        labels: &HashMap<OwnerId, Labels>,
        has_all_payers: bool,
    ) -> Vec<(Part, Tally)> {
        let whole = self.whole;
        let mut parts = Vec::from_iter(self.into_parts(labels));
        if !has_all_payers {
            for (_, tally) in &mut parts {
                *tally = rounding::rounded(tally);
            }
            return parts;
        }

        let mut rest = Rest::of(&whole);
        for (_, tally) in &mut parts {
            *tally = rest.take(tally);
        }
        if whole.presence > 0 {
            parts.push((Part::Unrequested, rest.into_tally()));
        } else if let Some((_, unallocated)) = parts.last_mut() {
            // Nothing is known to be unrequested, so only what rounding has left over remains.
            unallocated.add(&rest.into_tally());
        }
        parts
    }

    /// The pods come first. Owners that the query does not tell apart are one part.
    fn into_parts(self, labels: &HashMap<OwnerId, Labels>) -> BTreeMap<Part, Tally> {
        let mut parts: BTreeMap<Part, Tally> = BTreeMap::new();
        for (name, tally) in self.by_name {
            parts.insert(Part::Pods { name, labels: None }, tally);
        }
        for (owner, OwnerSum { name, tally }) in self.by_owner {
            let labels = labels.get(&owner).cloned();
            parts
                .entry(Part::Pods { name, labels })
                .or_default()
                .add(&tally);
        }
        for (reason, tally) in self.unallocated {
            parts.insert(Part::Unallocated(reason), tally);
        }
        parts.retain(|_, tally| tally.presence > 0);
        parts
    }
}
