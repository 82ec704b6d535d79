//! Works out, for one pod at one moment, where each of its topology rules lets it go.
//!
//! That is done once for the pod, so that trying a node or a claim is then only a lookup.

use crate::domain::plans::solver::model::labels::{HOSTNAME, Key, LabelSet, Value};
use crate::domain::plans::solver::model::shape::{Attempt, Rule, RuleKind, Shape};
use crate::domain::plans::solver::model::values::Values;
use crate::domain::plans::solver::model::whole::Model;
use crate::domain::plans::solver::placing::census::Census;

/// Who places a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    /// It binds pods to nodes that are ready, and knows only the domains that have nodes.
    Kubernetes,
    /// It gets the pods that are left, and also knows the domains that its pools could launch in.
    Karpenter,
}

/// The places that one rule leaves open.
pub struct Opening {
    pub rule: Rule,
    pub key: Key,
    pub places: Places,
}

pub enum Places {
    /// The hosts on which the rule's counter has so many pods.
    Hosts { least: u32, most: u32 },
    /// Any of these domains. A claim keeps all of them that it allows.
    AnyOf(Vec<Value>),
    /// A claim is pinned to the first of these domains that it allows.
    FirstOf(Vec<Value>),
}

/// The openings of a pod's own rules, and of the anti-affinities of other pods.
pub fn openings(
    shape: &Shape,
    attempt: &Attempt,
    scheduler: Scheduler,
    census: &Census,
    model: &Model,
) -> Vec<Opening> {
    let mut rules = attempt.rules.clone();
    for &counter in &shape.repelled_by {
        rules.push(Rule {
            counter,
            kind: RuleKind::Repelled,
            selects_itself: false,
        });
    }

    let insisted = &model.needs[attempt.need].insisted;
    let mut openings = Vec::with_capacity(rules.len());
    for rule in rules {
        let key = model.territory_of(rule.counter).key;
        let places = if key == HOSTNAME {
            open_hosts(rule, scheduler, census)
        } else {
            let domains = counted_domains(rule, scheduler, census, model);
            open_domains(rule, domains, insisted.get(key))
        };
        openings.push(Opening { rule, key, places });
    }
    openings
}

fn open_hosts(rule: Rule, scheduler: Scheduler, census: &Census) -> Places {
    match rule.kind {
        RuleKind::Spread { max_skew, .. } => {
            // Karpenter can always launch a new host, so to it the emptiest one has no pods.
            let fewest = match scheduler {
                Scheduler::Karpenter => 0,
                Scheduler::Kubernetes => census.host_floors[rule.counter],
            };
            let skew_left = max_skew.saturating_sub(rule.selects_itself.into());
            Places::Hosts {
                least: 0,
                most: fewest.saturating_add(skew_left),
            }
        }
        RuleKind::Affinity => {
            let is_first = rule.selects_itself && !census.has_pods(rule.counter);
            Places::Hosts {
                least: if is_first { 0 } else { 1 },
                most: u32::MAX,
            }
        }
        RuleKind::AntiAffinity | RuleKind::Repelled => Places::Hosts { least: 0, most: 0 },
    }
}

/// A domain, with the number of a rule's pods in it.
struct Counted {
    domain: Value,
    pods: u32,
}

fn counted_domains(
    rule: Rule,
    scheduler: Scheduler,
    census: &Census,
    model: &Model,
) -> Vec<Counted> {
    let territory = model.counters[rule.counter].territory;
    let mut domains: Vec<Value> = census.domains_with_nodes(territory).collect();
    if scheduler == Scheduler::Karpenter {
        domains.extend(&model.pool_domains[territory]);
        domains.sort_unstable();
        domains.dedup();
    }
    let counted = domains.into_iter().map(|domain| Counted {
        domain,
        pods: census.pods_in(rule.counter, domain),
    });
    counted.collect()
}

/// `usable` has the domains that the pod's own requirements allow, if they mention the label.
fn open_domains(rule: Rule, mut domains: Vec<Counted>, usable: Option<&Values>) -> Places {
    let is_usable = |counted: &Counted| usable.is_none_or(|values| values.contains(counted.domain));
    match rule.kind {
        RuleKind::Spread {
            max_skew,
            min_domains,
            ignores_node_affinity,
        } => {
            if !ignores_node_affinity {
                domains.retain(is_usable);
            }
            domains.sort_by_key(|counted| counted.pods);
            let has_enough_domains = domains.len() >= min_domains as usize;
            let fewest = match domains.first() {
                Some(emptiest) if has_enough_domains => emptiest.pods,
                _ => 0,
            };
            let own_pod = u32::from(rule.selects_itself);
            domains.retain(|counted| counted.pods + own_pod - fewest <= max_skew);
            Places::FirstOf(values_of(&domains))
        }
        RuleKind::Affinity => {
            // Karpenter would also start anew if the others ran only where this pod may not. The
            // scheduler would then leave that node empty.
            let is_first = domains.iter().all(|counted| counted.pods == 0);
            domains.retain(is_usable);
            if is_first && rule.selects_itself {
                return Places::FirstOf(values_of(&domains));
            }
            domains.retain(|counted| counted.pods > 0);
            Places::AnyOf(values_of(&domains))
        }
        RuleKind::AntiAffinity | RuleKind::Repelled => {
            domains.retain(|counted| counted.pods == 0);
            Places::AnyOf(values_of(&domains))
        }
    }
}

fn values_of(domains: &[Counted]) -> Vec<Value> {
    domains.iter().map(|counted| counted.domain).collect()
}

impl Opening {
    /// Whether a host is open. A rule on any other label says nothing against it.
    pub fn admits_host(&self, host: Value, census: &Census) -> bool {
        let Places::Hosts { least, most } = self.places else {
            return true;
        };
        (least..=most).contains(&census.pods_in(self.rule.counter, host))
    }

    pub fn admits_node(&self, host: Value, labels: &LabelSet, census: &Census) -> bool {
        let (Places::AnyOf(domains) | Places::FirstOf(domains)) = &self.places else {
            return self.admits_host(host, census);
        };
        match labels.get(self.key) {
            // A node without the label shares its domain with no pod.
            Value::Absent => matches!(self.rule.kind, RuleKind::AntiAffinity | RuleKind::Repelled),
            domain => domains.contains(&domain),
        }
    }

    /// Whether a claim that allows these domains has an open one among them.
    pub fn admits_any(&self, allowed: &Values) -> bool {
        match &self.places {
            Places::Hosts { .. } => true,
            Places::AnyOf(domains) | Places::FirstOf(domains) => {
                domains.iter().any(|domain| allowed.contains(*domain))
            }
        }
    }

    /// The domains that are left to such a claim. A rule on hosts leaves a claim as it is.
    pub fn choice_among(&self, allowed: &Values) -> Option<Values> {
        let is_allowed = |domain: &Value| allowed.contains(*domain);
        let chosen = match &self.places {
            Places::Hosts { .. } => return None,
            Places::AnyOf(domains) => domains.iter().copied().filter(is_allowed).collect(),
            Places::FirstOf(domains) => Vec::from_iter(domains.iter().copied().find(is_allowed)),
        };
        Some(Values::only(chosen))
    }

    /// Whether a place that it refuses can open up by placing more pods of the same shape. A
    /// spread's domains fill in turn, and a pod that gives up a preference can start a new domain.
    pub fn can_reopen(&self, shape: &Shape) -> bool {
        match self.rule.kind {
            RuleKind::Spread { .. } => self.key != HOSTNAME,
            RuleKind::Affinity => shape.attempts.len() > 1,
            RuleKind::AntiAffinity | RuleKind::Repelled => false,
        }
    }
}
