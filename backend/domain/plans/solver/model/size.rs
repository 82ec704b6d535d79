//! Amounts of resources, laid out so that the usual four are compared without a lookup.

use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, ResourceList, STORAGE};

/// What a pod requests, or what a machine has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size<'a> {
    pub cpu: i64,
    pub memory: i64,
    pub pods: i64,
    pub storage: i64,
    /// Devices and huge pages, which most pods do not ask for.
    pub others: Vec<Amount<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Amount<'a> {
    pub resource: &'a str,
    pub amount: i64,
}

impl<'a> Size<'a> {
    pub fn of(list: &'a ResourceList) -> Self {
        let mut size = Self::default();
        for (resource, amount) in &list.0 {
            if *amount != 0 {
                *size.entry(resource) = *amount;
            }
        }
        size
    }

    /// What a pod with these requests takes, which includes one of the node's places for pods.
    pub fn of_pod(requests: &'a ResourceList) -> Self {
        Self {
            pods: 1,
            ..Self::of(requests)
        }
    }

    pub fn get(&self, resource: &str) -> i64 {
        match resource {
            CPU => self.cpu,
            MEMORY => self.memory,
            PODS => self.pods,
            STORAGE => self.storage,
            _ => {
                let other = self.others.iter().find(|other| other.resource == resource);
                other.map_or(0, |other| other.amount)
            }
        }
    }

    pub fn amounts(&self) -> impl Iterator<Item = Amount<'a>> {
        let usual = [CPU, MEMORY, PODS, STORAGE].map(|resource| Amount {
            resource,
            amount: self.get(resource),
        });
        usual.into_iter().chain(self.others.iter().copied())
    }

    pub fn fits_in(&self, room: &Self) -> bool {
        let has_room_for = |other: &Amount| other.amount <= room.get(other.resource);
        self.usual_fit_in(room) && self.others.iter().all(has_room_for)
    }

    /// Like [`Self::fits_in`], for CPU, memory, pods and storage alone.
    pub fn usual_fit_in(&self, room: &Self) -> bool {
        self.cpu <= room.cpu
            && self.memory <= room.memory
            && self.pods <= room.pods
            && self.storage <= room.storage
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, i64::saturating_add);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, i64::saturating_sub);
    }

    /// Replaces each amount by `rule(own amount, other amount)`. A device that the other size does
    /// not have is left as it is.
    pub fn combine(&mut self, other: &Self, rule: impl Fn(i64, i64) -> i64) {
        self.cpu = rule(self.cpu, other.cpu);
        self.memory = rule(self.memory, other.memory);
        self.pods = rule(self.pods, other.pods);
        self.storage = rule(self.storage, other.storage);
        for theirs in &other.others {
            let own = self.entry(theirs.resource);
            *own = rule(*own, theirs.amount);
        }
    }

    fn entry(&mut self, resource: &'a str) -> &mut i64 {
        match resource {
            CPU => &mut self.cpu,
            MEMORY => &mut self.memory,
            PODS => &mut self.pods,
            STORAGE => &mut self.storage,
            _ => {
                let mut others = self.others.iter();
                let known = others.position(|other| other.resource == resource);
                let index = known.unwrap_or(self.others.len());
                if known.is_none() {
                    self.others.push(Amount {
                        resource,
                        amount: 0,
                    });
                }
                &mut self.others[index].amount
            }
        }
    }
}
