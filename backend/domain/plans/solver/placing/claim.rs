//! A claim is a node that a batch has planned: some pods, and every type that could hold them.
//!
//! Each pod narrows the claim, and is accepted for as long as one type is left. So a claim grows
//! towards the largest type of its pool, whatever that costs.

use crate::domain::kubernetes::constraints::HostPort;
use crate::domain::plans::solver::model::counters::{Counts, Territory};
use crate::domain::plans::solver::model::labels::{CAPACITY_TYPE, HOSTNAME, Key, Value, ZONE};
use crate::domain::plans::solver::model::pool::{Pool, PoolId, Variety, any_collide};
use crate::domain::plans::solver::model::requirements::Requirements;
use crate::domain::plans::solver::model::shape::{Need, Shape};
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::types::{TypeSet, is_market_key};
use crate::domain::plans::solver::model::values::Values;
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::census::{Census, Mark};
use crate::domain::plans::solver::placing::topology::Opening;

pub struct Claim<'a> {
    /// No pod that is larger than this can join, though a smaller one may not fit either.
    pub headroom: Size<'a>,
    pub pool_id: PoolId,
    pub pool: &'a Pool<'a>,
    /// The claim as a domain of hostnames.
    host: Value,
    pub choice: Choice,
    requested: Size<'a>,
    ports: Vec<HostPort>,
    pub pods: Vec<GroupId>,
}

/// What a claim leaves the cloud to choose from.
#[derive(Clone)]
pub struct Choice {
    /// The labels that its pods have narrowed. The others are as the pool has them.
    narrowed: Requirements,
    pub types: TypeSet,
}

/// Why a claim does not take a pod.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    Taint,
    Selector(Key),
    Port,
    Volume,
    /// The position of the opening that the claim is not in.
    Topology(usize),
    /// Each requirement can be met, but no type that is on offer meets them all.
    NoSuchType,
    TooLarge,
    Variety(Variety),
}

impl Choice {
    pub fn allows<'c>(&'c self, key: Key, pool: &'c Pool) -> &'c Values {
        self.narrowed.get(key).unwrap_or_else(|| pool.allows(key))
    }

    pub fn narrowed(&self) -> &Requirements {
        &self.narrowed
    }

    /// Keeps only these values of a label, and the types that go with them.
    pub fn narrow(&mut self, key: Key, values: &Values, pool: &Pool) {
        let allowed = self.allows(key, pool);
        let left = values.intersection(allowed);
        if left == *allowed {
            return;
        }
        self.narrowed.narrow(key, left);
        if is_market_key(key) {
            let zones = self.narrowed.get(ZONE).unwrap_or(pool.allows(ZONE));
            let narrowed = self.narrowed.get(CAPACITY_TYPE);
            let capacity_types = narrowed.unwrap_or(pool.allows(CAPACITY_TYPE));
            pool.index
                .keep_offered(&mut self.types, zones, capacity_types);
        } else {
            pool.index.keep_matching(&mut self.types, key, values);
        }
    }

    pub fn narrow_to_all(&mut self, requirements: &Requirements, pool: &Pool) {
        for allowed in requirements.all() {
            self.narrow(allowed.key, &allowed.values, pool);
        }
    }

    /// The first label for which the requirements allow none of the claim's values.
    fn first_conflict(&self, requirements: &Requirements, pool: &Pool) -> Option<Key> {
        for wanted in requirements.all() {
            if !wanted.values.overlaps(self.allows(wanted.key, pool)) {
                return Some(wanted.key);
            }
        }
        None
    }
}

impl<'a> Claim<'a> {
    /// A claim with no pods, for one of these types.
    pub fn new(pool_id: PoolId, types: TypeSet, host: Value, model: &'a Model<'a>) -> Self {
        Self {
            headroom: Size::default(),
            pool_id,
            pool: &model.pools[pool_id],
            host,
            choice: Choice {
                narrowed: Requirements::default(),
                types,
            },
            requested: Size::default(),
            ports: Vec::new(),
            pods: Vec::new(),
        }
    }

    pub fn allows(&self, key: Key) -> &Values {
        self.choice.allows(key, self.pool)
    }

    /// The checks that need no memory and look at no type. Most refusals end here.
    pub fn quick_refusal(
        &self,
        need: &Need,
        openings: &[Opening],
        census: &Census,
    ) -> Option<Refusal> {
        if let Some(refusal) = self.refusal_of_need(need) {
            return Some(refusal);
        }
        for (position, opening) in openings.iter().enumerate() {
            let is_open = if opening.key == HOSTNAME {
                opening.admits_host(self.host, census)
            } else {
                opening.admits_any(self.allows(opening.key))
            };
            if !is_open {
                return Some(Refusal::Topology(position));
            }
        }
        None
    }

    /// The quick checks that do not depend on the pods elsewhere.
    pub fn refusal_of_need(&self, need: &Need) -> Option<Refusal> {
        if !need.tolerance.takes_all(&self.pool.settings.taints) {
            return Some(Refusal::Taint);
        }
        if let Some(key) = self.choice.first_conflict(&need.requirements, self.pool) {
            return Some(Refusal::Selector(key));
        }
        if any_collide(&self.ports, need.ports) {
            return Some(Refusal::Port);
        }
        None
    }

    /// What would be left to choose from with one more pod, which has passed the quick checks.
    pub fn choice_with(&self, need: &Need<'a>, openings: &[Opening]) -> Result<Choice, Refusal> {
        let mut choice = self.choice.clone();
        choice.narrow_to_all(&need.requirements, self.pool);
        if need.volumes.is_empty() {
            return self.finish_choice(choice, need, openings);
        }

        let mut refusal = Refusal::Volume;
        for volume in &need.volumes {
            if choice.first_conflict(volume, self.pool).is_some() {
                continue;
            }
            let mut with_volume = choice.clone();
            with_volume.narrow_to_all(volume, self.pool);
            match self.finish_choice(with_volume, need, openings) {
                Ok(finished) => return Ok(finished),
                Err(found) => refusal = found,
            }
        }
        Err(refusal)
    }

    fn finish_choice(
        &self,
        mut choice: Choice,
        need: &Need<'a>,
        openings: &[Opening],
    ) -> Result<Choice, Refusal> {
        let pool = self.pool;
        for (position, opening) in openings.iter().enumerate() {
            if let Some(domains) = opening.choice_among(choice.allows(opening.key, pool)) {
                if domains.listed().is_empty() {
                    return Err(Refusal::Topology(position));
                }
                choice.narrow(opening.key, &domains, pool);
            }
        }
        if choice.types.is_clear() {
            return Err(Refusal::NoSuchType);
        }

        pool.keep_with_free_ports(&mut choice.types, need.ports);
        if choice.types.is_clear() {
            return Err(Refusal::Port);
        }

        let mut requested = self.requested.clone();
        requested.add(&need.size);
        pool.room().keep_fitting(&mut choice.types, &requested);
        if choice.types.is_clear() {
            return Err(Refusal::TooLarge);
        }

        match pool.lacking_variety(&choice.types) {
            Some(variety) => Err(Refusal::Variety(variety)),
            None => Ok(choice),
        }
    }

    pub fn add(&mut self, group: GroupId, need: &Need<'a>, choice: Choice) {
        self.choice = choice;
        self.requested.add(&need.size);
        self.ports.extend_from_slice(need.ports);
        self.pods.push(group);
        self.headroom = self.pool.room().most_among(&self.choice.types);
        self.headroom.subtract(&self.requested);
    }

    /// Where the counters count a pod that has just joined the claim.
    pub fn marks_of(&self, shape: &Shape, model: &Model) -> Vec<Mark> {
        let mut marks = Vec::new();
        for &counter_id in &shape.counted_by {
            let counter = &model.counters[counter_id];
            let territory = &model.territories[counter.territory];
            if !self.is_in(territory) {
                continue;
            }
            let domains = self.domains(territory.key);
            if domains.len() == 1 || counter.counts != Counts::Certain {
                marks.extend(domains.into_iter().map(|domain| Mark {
                    counter: counter_id,
                    domain,
                }));
            }
        }
        marks
    }

    /// The values that its node may have for a label.
    fn domains(&self, key: Key) -> Vec<Value> {
        if key == HOSTNAME {
            return vec![self.host];
        }
        let allowed = self.allows(key);
        let mut domains = match allowed {
            Values::Only(listed) => listed.clone(),
            _ => self.pool.domains(key),
        };
        domains.retain(|domain| *domain != Value::Absent && allowed.contains(*domain));
        domains
    }

    fn is_in(&self, territory: &Territory) -> bool {
        let can_meet = |term| self.choice.first_conflict(term, self.pool).is_none();
        let can_meet_a_term = territory.terms.is_empty() || territory.terms.iter().any(can_meet);
        can_meet_a_term && territory.admits_taints(&self.pool.settings.taints)
    }
}
