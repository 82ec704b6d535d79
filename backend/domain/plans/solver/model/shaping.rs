//! Turns groups of pods into shapes, and reads each distinct pod only once.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

use crate::domain::kubernetes::constraints::{Constraints, PodTerm, Spread};
use crate::domain::kubernetes::selector::{Expression, Labels, Operator, Selector};
use crate::domain::plans::scenario::{PodGroup, Scenario};
use crate::domain::plans::solver::model::counters::{
    Counter, CounterId, CounterIndex, Counts, Identity, Namespaces, PodFilter, Territory,
    TerritoryId,
};
use crate::domain::plans::solver::model::daemons::required_terms;
use crate::domain::plans::solver::model::labels::Dictionary;
use crate::domain::plans::solver::model::relaxation::{Stage, Wish, stages};
use crate::domain::plans::solver::model::release::Release;
use crate::domain::plans::solver::model::requirements::{Requirements, Tolerance};
use crate::domain::plans::solver::model::shape::{
    Attempt, Need, NeedId, Obstacle, Rule, RuleKind, Shape, ShapeId,
};
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::table::{Interner, Table};
use crate::domain::plans::solver::model::volumes::{Storage, VolumeNeeds};

/// All shapes of a scenario, with what they refer to.
pub struct Shapes<'a> {
    pub shapes: Table<ShapeId, Shape<'a>>,
    pub needs: Table<NeedId, Need<'a>>,
    pub counters: Table<CounterId, Counter<'a>>,
    pub territories: Table<TerritoryId, Territory<'a>>,
}

/// A group's shape, with what its volumes leave in doubt.
pub struct Shaped {
    pub shape: ShapeId,
    pub has_unknown_volume: bool,
    pub has_local_volume: bool,
}

pub struct Shaper<'a, 'd> {
    dictionary: &'d mut Dictionary,
    release: Release,
    has_soft_taints: bool,
    storage: Storage<'a>,
    namespaces: Namespaces<'a>,
    labels: Numbering<'a, Labels>,
    constraints: Numbering<'a, Constraints>,
    known: HashMap<Likeness<'a>, ShapeId>,
    shapes: Table<ShapeId, Shape<'a>>,
    needs: Interner<NeedId, Need<'a>>,
    counters: Interner<CounterId, Counter<'a>>,
    territories: Interner<TerritoryId, Territory<'a>>,
}

/// What pods of one shape have in common.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    namespace: &'a str,
    labels: usize,
    constraints: usize,
    volumes: Vec<Requirements>,
    has_impossible_volumes: bool,
}

/// One of a pod's topology rules, with the wish that it stands for unless it is required.
struct OwnRule {
    rule: Rule,
    wish: Option<Wish>,
}

impl<'a, 'd> Shaper<'a, 'd> {
    pub fn new(
        scenario: &'a Scenario,
        has_soft_taints: bool,
        dictionary: &'d mut Dictionary,
    ) -> Self {
        let release = Release::of(scenario.version);
        Self {
            dictionary,
            release,
            has_soft_taints,
            storage: Storage::new(&scenario.objects, release),
            namespaces: Namespaces::new(&scenario.objects.namespaces),
            labels: Numbering::new(),
            constraints: Numbering::new(),
            known: HashMap::default(),
            shapes: Table::default(),
            needs: Interner::default(),
            counters: Interner::default(),
            territories: Interner::default(),
        }
    }

    pub fn add(&mut self, pods: &'a PodGroup) -> Shaped {
        let volumes = self.storage.needs_of(pods, self.dictionary);
        let likeness = Likeness {
            namespace: &pods.namespace,
            labels: self.labels.number_of(&pods.labels),
            constraints: self.constraints.number_of(&pods.constraints),
            volumes: volumes.choices.clone(),
            has_impossible_volumes: volumes.is_impossible,
        };
        let shape = match self.known.get(&likeness) {
            Some(known) => *known,
            None => {
                let shape = self.shape_of(pods, &volumes);
                let id = self.shapes.push(shape);
                self.known.insert(likeness, id);
                id
            }
        };
        Shaped {
            shape,
            has_unknown_volume: volumes.is_partly_unknown,
            has_local_volume: volumes.has_local_volume,
        }
    }

    /// Now that all counters are known, tells each shape which of them select it.
    pub fn finish(mut self) -> Shapes<'a> {
        let counters = &self.counters.table;
        let index = CounterIndex::new(counters);
        for id in self.shapes.ids() {
            let shape = &mut self.shapes[id];
            for counter in index.selecting(shape.identity, &self.namespaces) {
                if counters[counter].counts == Counts::Repelling {
                    shape.repelled_by.push(counter);
                } else {
                    shape.counted_by.push(counter);
                }
            }
        }
        Shapes {
            shapes: self.shapes,
            needs: self.needs.table,
            counters: self.counters.table,
            territories: self.territories.table,
        }
    }

    fn shape_of(&mut self, pods: &'a PodGroup, volumes: &VolumeNeeds) -> Shape<'a> {
        let constraints: &Constraints = &pods.constraints;
        let identity = Identity {
            namespace: &pods.namespace,
            labels: &pods.labels,
        };
        let terms = required_terms(constraints, self.dictionary);
        let rules = self.own_rules(identity, constraints, &terms);

        let mut attempts = Vec::new();
        for stage in stages(constraints, self.has_soft_taints) {
            attempts.push(self.attempt(constraints, &stage, &terms, &rules, volumes));
        }
        let mut musts = Vec::new();
        for term in 0..terms.len() {
            let stage = Stage::bare(term);
            musts.push(self.attempt(constraints, &stage, &terms, &rules, volumes));
        }

        let mut repelling = BTreeSet::new();
        for term in &constraints.anti_affinity {
            if term.weight.is_none() {
                repelling.insert(self.term_counter(identity, term, Counts::Repelling));
            }
        }
        Shape {
            identity,
            constraints,
            size: Size::of_pod(&constraints.requests),
            attempts,
            musts,
            counted_by: repelling.into_iter().collect(),
            repelled_by: Vec::new(),
            obstacle: obstacle(constraints, volumes, self.release),
        }
    }

    fn attempt(
        &mut self,
        constraints: &'a Constraints,
        stage: &Stage,
        terms: &[Requirements],
        rules: &[OwnRule],
        volumes: &VolumeNeeds,
    ) -> Attempt {
        let mut insisted = terms[stage.term].clone();
        let mut requirements = insisted.clone();
        if let Some(preferred) = stage.preferred_nodes {
            requirements.add_expressions(&preferred.0, self.dictionary);
        }
        if let Some(volume) = volumes.choices.first()
            && !self.release.spreads_beyond_volumes
        {
            insisted.add_all(volume);
        }
        let need = self.needs.id_of(Need {
            size: Size::of_pod(&constraints.requests),
            ports: &constraints.host_ports,
            tolerance: Tolerance {
                tolerations: &constraints.tolerations,
                takes_soft_taints: stage.takes_soft_taints,
            },
            requirements,
            insisted,
            volumes: volumes.choices.clone(),
        });

        let mut kept_rules = Vec::new();
        for own in rules {
            if own.wish.is_none_or(|wish| stage.wishes.contains(&wish)) {
                kept_rules.push(own.rule);
            }
        }
        Attempt {
            need,
            rules: kept_rules,
        }
    }

    fn own_rules(
        &mut self,
        pod: Identity<'a>,
        constraints: &'a Constraints,
        terms: &[Requirements],
    ) -> Vec<OwnRule> {
        let mut rules = Vec::new();
        for (position, term) in constraints.affinity.iter().enumerate() {
            let counter = self.term_counter(pod, term, Counts::Certain);
            rules.push(OwnRule {
                rule: self.rule(pod, counter, RuleKind::Affinity),
                wish: term.weight.is_some().then_some(Wish::Affinity(position)),
            });
        }
        for (position, term) in constraints.anti_affinity.iter().enumerate() {
            let counter = self.term_counter(pod, term, Counts::Possible);
            let is_preferred = term.weight.is_some();
            rules.push(OwnRule {
                rule: self.rule(pod, counter, RuleKind::AntiAffinity),
                wish: is_preferred.then_some(Wish::AntiAffinity(position)),
            });
        }
        for (position, spread) in constraints.spreads.iter().enumerate() {
            rules.push(OwnRule {
                rule: self.spread_rule(pod, constraints, spread, terms),
                wish: spread.is_soft.then_some(Wish::Spread(position)),
            });
        }
        rules
    }

    fn rule(&self, pod: Identity, counter: CounterId, kind: RuleKind) -> Rule {
        let selected = &self.counters.table[counter].pods;
        Rule {
            counter,
            kind,
            selects_itself: selected.selects(pod, &self.namespaces),
        }
    }

    fn term_counter(&mut self, pod: Identity<'a>, term: &'a PodTerm, counts: Counts) -> CounterId {
        let mut selector = term.selector.clone();
        add_own_labels(&mut selector, pod, &term.match_label_keys, Operator::In);
        let mismatched = &term.mismatch_label_keys;
        add_own_labels(&mut selector, pod, mismatched, Operator::NotIn);

        let mut namespaces: Vec<&str> = term.namespaces.iter().map(String::as_str).collect();
        if namespaces.is_empty() && term.namespace_selector.is_none() {
            namespaces.push(pod.namespace);
        }
        let territory = self.territories.id_of(Territory {
            key: self.dictionary.key(&term.topology_key),
            terms: Vec::new(),
            tolerance: None,
        });
        self.counters.id_of(Counter {
            pods: PodFilter {
                namespaces,
                namespace_selector: term.namespace_selector.as_ref(),
                selector,
            },
            territory,
            counts,
        })
    }

    fn spread_rule(
        &mut self,
        pod: Identity<'a>,
        constraints: &'a Constraints,
        spread: &Spread,
        terms: &[Requirements],
    ) -> Rule {
        let reads_options = self.release.reads_spread_options;
        let ignores_node_affinity = reads_options && spread.ignores_node_affinity;
        let mut territory = Territory {
            key: self.dictionary.key(&spread.topology_key),
            terms: Vec::new(),
            tolerance: None,
        };
        if !ignores_node_affinity {
            territory.terms = terms.to_vec();
        }
        if reads_options && spread.honors_taints {
            territory.tolerance = Some(Tolerance {
                tolerations: &constraints.tolerations,
                takes_soft_taints: true,
            });
        }

        let mut selector = spread.selector.clone();
        if reads_options {
            add_own_labels(&mut selector, pod, &spread.match_label_keys, Operator::In);
        }
        let counter = self.counters.id_of(Counter {
            pods: PodFilter {
                namespaces: vec![pod.namespace],
                namespace_selector: None,
                selector,
            },
            territory: self.territories.id_of(territory),
            counts: Counts::Certain,
        });
        let kind = RuleKind::Spread {
            max_skew: spread.max_skew,
            min_domains: spread.min_domains.unwrap_or(1),
            ignores_node_affinity,
        };
        self.rule(pod, counter, kind)
    }
}

/// Makes a selector compare some labels with the pod's own values.
fn add_own_labels(
    selector: &mut Option<Selector>,
    pod: Identity,
    keys: &[String],
    operator: Operator,
) {
    let Some(selector) = selector else {
        return;
    };
    for key in keys {
        if let Some(value) = pod.labels.get(key) {
            selector.0.push(Expression {
                operator,
                ..Expression::equals(key, value)
            });
        }
    }
}

fn obstacle(
    constraints: &Constraints,
    volumes: &VolumeNeeds,
    release: Release,
) -> Option<Obstacle> {
    if constraints.claims_devices && release.refuses_device_claims {
        Some(Obstacle::DeviceClaims)
    } else if constraints.selects_by_fields {
        Some(Obstacle::SelectsByFields)
    } else if volumes.is_impossible {
        Some(Obstacle::ImpossibleVolumes)
    } else {
        None
    }
}

/// Gives equal values one number. A shared value is known by its address, and is hashed only once.
struct Numbering<'a, T> {
    by_address: HashMap<*const T, usize>,
    by_content: HashMap<&'a T, usize>,
}

impl<'a, T: Eq + Hash> Numbering<'a, T> {
    fn new() -> Self {
        Self {
            by_address: HashMap::default(),
            by_content: HashMap::default(),
        }
    }

    fn number_of(&mut self, value: &'a Arc<T>) -> usize {
        let next = self.by_content.len();
        let known = self.by_address.entry(Arc::as_ptr(value));
        *known.or_insert_with(|| *self.by_content.entry(value).or_insert(next))
    }
}
