//! Finds the instance types that have room for a sum of requests, without looking at each type.
//!
//! For each resource there is a ladder. A rung is an amount, with the set of the types that have at
//! least so much. The types that fit are the intersection of one rung from each ladder.

use std::cmp::Reverse;

use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::types::TypeSet;

/// What one type has left for pods, once its daemons have theirs.
pub struct TypeRoom<'a> {
    pub instance_type: usize,
    pub room: Size<'a>,
}

/// The room of a pool's types.
pub struct Room<'a> {
    cpu: Ladder,
    memory: Ladder,
    pods: Ladder,
    storage: Ladder,
    /// Pods ask for devices too seldom for ladders to pay, so these types are looked at one by one.
    with_devices: Vec<TypeRoom<'a>>,
}

/// The rungs, from the largest amount down.
struct Ladder(Vec<Rung>);

struct Rung {
    amount: i64,
    types: TypeSet,
}

impl<'a> Room<'a> {
    /// `no_types` is an empty set of the right length.
    pub fn new(mut rooms: Vec<TypeRoom<'a>>, no_types: &TypeSet) -> Self {
        let mut ladder = |amount_in| Ladder::new(&mut rooms, amount_in, no_types);
        let cpu = ladder(|size| size.cpu);
        let memory = ladder(|size| size.memory);
        let pods = ladder(|size| size.pods);
        let storage = ladder(|size| size.storage);
        rooms.retain(|of_type| !of_type.room.others.is_empty());
        Self {
            cpu,
            memory,
            pods,
            storage,
            with_devices: rooms,
        }
    }

    /// Takes the types out of a set that are too small for these requests.
    pub fn keep_fitting(&self, types: &mut TypeSet, requested: &Size) {
        self.cpu.keep_at_least(types, requested.cpu);
        self.memory.keep_at_least(types, requested.memory);
        self.pods.keep_at_least(types, requested.pods);
        self.storage.keep_at_least(types, requested.storage);
        if requested.others.is_empty() {
            return;
        }
        let mut equipped = TypeSet::with_capacity(types.len());
        for of_type in &self.with_devices {
            equipped.set(of_type.instance_type, requested.fits_in(&of_type.room));
        }
        types.intersect_with(&equipped);
    }

    /// The most of each usual resource that any of these types has. No one type need have it all.
    pub fn most_among(&self, types: &TypeSet) -> Size<'a> {
        Size {
            cpu: self.cpu.most_among(types),
            memory: self.memory.most_among(types),
            pods: self.pods.most_among(types),
            storage: self.storage.most_among(types),
            others: Vec::new(),
        }
    }

    /// The most of any one resource that one of these types has.
    pub fn most_of(&self, resource: &str, types: &TypeSet) -> i64 {
        let mut most = self.most_among(types).get(resource);
        for of_type in &self.with_devices {
            if types.contains(of_type.instance_type) {
                most = most.max(of_type.room.get(resource));
            }
        }
        most
    }
}

impl Ladder {
    fn new(rooms: &mut [TypeRoom], amount_in: fn(&Size) -> i64, no_types: &TypeSet) -> Self {
        rooms.sort_by_key(|of_type| Reverse(amount_in(&of_type.room)));
        let is_level =
            |first: &TypeRoom, second: &TypeRoom| amount_in(&first.room) == amount_in(&second.room);

        let mut types = no_types.clone();
        let mut rungs = Vec::new();
        for level in rooms.chunk_by(is_level) {
            types.extend(level.iter().map(|of_type| of_type.instance_type));
            rungs.push(Rung {
                amount: amount_in(&level[0].room),
                types: types.clone(),
            });
        }
        Self(rungs)
    }

    fn keep_at_least(&self, types: &mut TypeSet, amount: i64) {
        let high_enough = self.0.partition_point(|rung| rung.amount >= amount);
        match self.0[..high_enough].last() {
            Some(rung) => types.intersect_with(&rung.types),
            None => types.clear(),
        }
    }

    fn most_among(&self, types: &TypeSet) -> i64 {
        let too_high = self.0.partition_point(|rung| rung.types.is_disjoint(types));
        self.0.get(too_high).map_or(0, |rung| rung.amount)
    }
}
