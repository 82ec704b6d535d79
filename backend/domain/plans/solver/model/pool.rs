//! A pool, with the instance types that it allows and the room that its daemons leave on them.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::domain::kubernetes::constraints::HostPort;
use crate::domain::plans::pool_settings::PoolSettings;
use crate::domain::plans::solver::model::daemons::Daemon;
use crate::domain::plans::solver::model::labels::{
    CAPACITY_TYPE, Dictionary, HOSTNAME, Key, UNNAMED, Value, ZONE,
};
use crate::domain::plans::solver::model::release::Release;
use crate::domain::plans::solver::model::requirements::Requirements;
use crate::domain::plans::solver::model::room::{Room, TypeRoom};
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::table::id;
use crate::domain::plans::solver::model::types::{TypeIndex, TypeSet, is_market_key};
use crate::domain::plans::solver::model::values::Values;

/// How the providers' labels about an instance type start.
const TYPE_LABEL_PREFIXES: [&str; 3] = [
    "karpenter.k8s.aws/instance-",
    "eks.amazonaws.com/instance-",
    "karpenter.azure.com/sku-",
];

id! {
    /// Pools are numbered in the order in which Karpenter tries them.
    PoolId
}

pub struct Pool<'a> {
    pub settings: PoolSettings,
    pub unready_because: Option<&'a str>,
    pub index: Rc<TypeIndex<'a>>,
    /// What it allows for each label that it mentions.
    pub requirements: Requirements,
    /// The types that meet its requirements.
    pub types: TypeSet,
    min_values: Vec<Variety>,
    daemons: Vec<PoolDaemon<'a>>,
    /// This is built on first use, since most of a fleet's pools get no pod in a plan.
    room: OnceCell<Room<'a>>,
    any_value: Values,
    no_label: Values,
}

/// A `minValues` on a label of instance types.
#[derive(Clone, Copy, Debug)]
pub struct Variety {
    pub key: Key,
    pub count: usize,
}

/// A DaemonSet that Karpenter leaves room for on some of the pool's types.
struct PoolDaemon<'a> {
    size: Size<'a>,
    ports: &'a [HostPort],
    types: TypeSet,
}

impl<'a> Pool<'a> {
    pub fn new(
        settings: PoolSettings,
        unready_because: Option<&'a str>,
        index: Rc<TypeIndex<'a>>,
        dictionary: &mut Dictionary,
    ) -> Self {
        let mut requirements = Requirements::of_labels(&settings.labels, dictionary);
        requirements.add_all(&Requirements::of_labels(&settings.added_labels, dictionary));
        requirements.add_expressions(&settings.requirements, dictionary);
        requirements.narrow(HOSTNAME, Values::one(UNNAMED));

        let mut min_values = Vec::new();
        for demand in &settings.min_values {
            let key = dictionary.key(&demand.key);
            if !is_market_key(key) && !index.unknown_keys.contains(&key) {
                let count = demand.count;
                min_values.push(Variety { key, count });
            }
        }

        let mut pool = Self {
            settings,
            unready_because,
            types: index.no_types(),
            index,
            requirements,
            min_values,
            daemons: Vec::new(),
            room: OnceCell::new(),
            any_value: Values::ANY,
            no_label: Values::one(Value::Absent),
        };
        pool.types = pool.allowed_types(dictionary);
        pool
    }

    fn allowed_types(&self, dictionary: &Dictionary) -> TypeSet {
        if !self.requirements.can_be_met() {
            return self.index.no_types();
        }
        let mut types = self.index.all_types();
        for allowed in self.requirements.all() {
            let key_text = dictionary.key_text(allowed.key);
            let is_about_types = TYPE_LABEL_PREFIXES
                .iter()
                .any(|prefix| key_text.starts_with(prefix));
            let is_on_no_type = is_about_types && !self.index.is_set_by_cloud(allowed.key);
            if is_on_no_type && !allowed.values.contains(Value::Absent) {
                types.clear();
            }
            self.index
                .keep_matching(&mut types, allowed.key, &allowed.values);
        }
        let zones = self.allows(ZONE);
        let capacity_types = self.allows(CAPACITY_TYPE);
        self.index.keep_offered(&mut types, zones, capacity_types);
        types
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Whether Karpenter considers the pool for pods that wait.
    pub fn serves_pods(&self) -> bool {
        self.unready_because.is_none() && self.settings.replicas.is_none()
    }

    /// The values that its nodes can have for a label. They lack a label that neither the pool
    /// nor the cloud sets.
    pub fn allows(&self, key: Key) -> &Values {
        match self.requirements.get(key) {
            Some(values) => values,
            None if self.index.is_set_by_cloud(key) => &self.any_value,
            None => &self.no_label,
        }
    }

    /// Counts a DaemonSet if it could run on any of the pool's nodes.
    pub fn add_daemon(&mut self, daemon: &Daemon<'a>, release: Release) {
        if !daemon.tolerance.takes_all(&self.settings.taints) {
            return;
        }
        let mut types = self.index.no_types();
        for term in &daemon.terms {
            let mut wanted = term.all().iter();
            if !wanted.all(|allowed| allowed.values.overlaps(self.allows(allowed.key))) {
                continue;
            }
            let mut of_term = self.types.clone();
            if release.counts_daemons_by_type {
                for allowed in term.all() {
                    self.index
                        .keep_matching(&mut of_term, allowed.key, &allowed.values);
                }
            }
            types.union_with(&of_term);
        }
        self.daemons.push(PoolDaemon {
            size: daemon.size.clone(),
            ports: &daemon.constraints.host_ports,
            types,
        });
    }

    /// What Karpenter sets aside for daemons on a node of one type.
    pub fn daemon_size(&self, instance_type: usize) -> Size<'a> {
        let mut size = Size::default();
        for daemon in &self.daemons {
            if daemon.types.contains(instance_type) {
                size.add(&daemon.size);
            }
        }
        size
    }

    pub fn room(&self) -> &Room<'a> {
        self.room.get_or_init(|| {
            let mut rooms = Vec::new();
            for instance_type in self.types.ones() {
                let mut room = self.index.types[instance_type].allocatable.clone();
                room.subtract(&self.daemon_size(instance_type));
                // A type that lacks a device which its daemons ask for can take no pod.
                if room.others.iter().all(|other| other.amount >= 0) {
                    rooms.push(TypeRoom {
                        instance_type,
                        room,
                    });
                }
            }
            Room::new(rooms, &self.index.no_types())
        })
    }

    /// Takes the types out of a set on which a daemon holds one of these ports.
    pub fn keep_with_free_ports(&self, types: &mut TypeSet, ports: &[HostPort]) {
        for daemon in &self.daemons {
            if any_collide(daemon.ports, ports) {
                types.difference_with(&daemon.types);
            }
        }
    }

    /// The first `minValues` that these types fall short of.
    pub fn lacking_variety(&self, types: &TypeSet) -> Option<Variety> {
        let mut demands = self.min_values.iter().copied();
        demands.find(|demand| !self.has_variety(types, *demand))
    }

    pub fn demands_variety(&self) -> bool {
        !self.settings.min_values.is_empty()
    }

    fn has_variety(&self, types: &TypeSet, demand: Variety) -> bool {
        let mut seen = Vec::new();
        for instance_type in types.ones() {
            if seen.len() >= demand.count {
                break;
            }
            let value = self.index.types[instance_type].labels.get(demand.key);
            if value != Value::Absent && !seen.contains(&value) {
                seen.push(value);
            }
        }
        seen.len() >= demand.count
    }

    /// The values of a label that Karpenter takes the pool to be able to launch.
    pub fn domains(&self, key: Key) -> Vec<Value> {
        let allowed = self.allows(key);
        let mut domains = allowed.listed().to_vec();
        domains.extend(self.index.values_of(key));
        domains.retain(|value| *value != Value::Absent && allowed.contains(*value));
        domains.sort_unstable();
        domains.dedup();
        domains
    }
}

/// Whether a pod with the wanted ports cannot run beside those that are taken.
pub fn any_collide(taken: &[HostPort], wanted: &[HostPort]) -> bool {
    let is_taken = |port: &HostPort| taken.iter().any(|other| other.collides_with(port));
    wanted.iter().any(is_taken)
}
