//! Puts together the [`Model`] of a scenario.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use crate::domain::plans::daemons;
use crate::domain::plans::pool_settings::PoolSettings;
use crate::domain::plans::scenario::{PodGroup, PodRole, Scenario};
use crate::domain::plans::solver::model::counters::{Counter, CounterId, Territory, TerritoryId};
use crate::domain::plans::solver::model::daemons::Daemon;
use crate::domain::plans::solver::model::labels::{Dictionary, HOSTNAME, LabelSet, Value};
use crate::domain::plans::solver::model::pool::{Pool, PoolId};
use crate::domain::plans::solver::model::release::Release;
use crate::domain::plans::solver::model::requirements::SOFT_EFFECT;
use crate::domain::plans::solver::model::shape::{Need, NeedId, Shape, ShapeId};
use crate::domain::plans::solver::model::shaping::Shaper;
use crate::domain::plans::solver::model::table::{Table, id};
use crate::domain::plans::solver::model::types::TypeIndex;

id! {
    /// One of the scenario's groups of pods. A list of pods has this id once for each pod.
    GroupId
}

pub struct Model<'a> {
    pub scenario: &'a Scenario,
    pub release: Release,
    pub dictionary: Dictionary,
    pub pools: Table<PoolId, Pool<'a>>,
    pub daemons: Vec<Daemon<'a>>,
    pub groups: Table<GroupId, Group<'a>>,
    pub shapes: Table<ShapeId, Shape<'a>>,
    pub needs: Table<NeedId, Need<'a>>,
    pub counters: Table<CounterId, Counter<'a>>,
    pub territories: Table<TerritoryId, Territory<'a>>,
    /// The domains of each territory that some pool could launch a node in.
    pub pool_domains: Table<TerritoryId, BTreeSet<Value>>,
    /// The labels of the scenario's nodes, in the scenario's order.
    pub node_labels: Vec<LabelSet>,
}

pub struct Group<'a> {
    pub source: &'a PodGroup,
    pub shape: ShapeId,
    pub has_unknown_volume: bool,
    pub has_local_volume: bool,
}

impl Group<'_> {
    /// Whether the pods need another node when theirs goes. A StatefulSet makes a terminating pod
    /// again only once it is gone, whereas other controllers have made its successor already.
    pub fn is_movable(&self) -> bool {
        let is_replaced_already = self.source.is_terminating && !self.source.is_of_stateful_set();
        self.source.role == PodRole::Workload && !is_replaced_already
    }

    /// Whether Fargate's own scheduler places the pods, so that Karpenter never sees them.
    pub fn is_for_fargate(&self) -> bool {
        self.source
            .labels
            .contains_key("eks.amazonaws.com/fargate-profile")
    }
}

impl<'a> Model<'a> {
    pub fn of(scenario: &'a Scenario) -> Self {
        let release = Release::of(scenario.version);
        let mut dictionary = Dictionary::new();
        let mut pools = pools_in_order(scenario, &mut dictionary);

        let mut daemons = Vec::new();
        let daemon_sets = &scenario.objects.daemon_sets;
        let all_requests = daemons::requests(daemon_sets, &scenario.pods);
        for (daemon_set, requests) in daemon_sets.iter().zip(all_requests) {
            let daemon = Daemon::new(daemon_set, requests, &mut dictionary);
            for id in pools.ids() {
                pools[id].add_daemon(&daemon, release);
            }
            daemons.push(daemon);
        }

        let mut node_labels = Vec::new();
        for node in &scenario.nodes {
            let mut labels = dictionary.labels(&node.labels);
            if labels.get(HOSTNAME) == Value::Absent {
                labels.insert(HOSTNAME, dictionary.value(&node.name));
            }
            node_labels.push(labels);
        }

        let mut taints = pools.rows().iter().flat_map(|pool| &pool.settings.taints);
        let has_soft_taints = taints.any(|taint| taint.effect == SOFT_EFFECT);
        let mut shaper = Shaper::new(scenario, has_soft_taints, &mut dictionary);
        let mut groups = Table::default();
        for source in &scenario.pods {
            let shaped = shaper.add(source);
            groups.push(Group {
                source,
                shape: shaped.shape,
                has_unknown_volume: shaped.has_unknown_volume,
                has_local_volume: shaped.has_local_volume,
            });
        }
        let shaped = shaper.finish();

        let pool_domains = shaped
            .territories
            .map(|territory| domains_of(territory, &pools));
        Self {
            scenario,
            release,
            dictionary,
            pools,
            daemons,
            groups,
            shapes: shaped.shapes,
            needs: shaped.needs,
            counters: shaped.counters,
            territories: shaped.territories,
            pool_domains,
            node_labels,
        }
    }

    pub fn shape_of(&self, group: GroupId) -> &Shape<'a> {
        &self.shapes[self.groups[group].shape]
    }

    pub fn workload_of(&self, group: GroupId) -> &'a str {
        &self.groups[group].source.workload
    }

    pub fn territory_of(&self, counter: CounterId) -> &Territory<'a> {
        &self.territories[self.counters[counter].territory]
    }

    pub fn pool_named(&self, name: &str) -> Option<PoolId> {
        self.pools.ids().find(|id| self.pools[*id].name() == name)
    }
}

/// The heaviest pool comes first. Among equal weights, the name that sorts last does.
fn pools_in_order<'a>(
    scenario: &'a Scenario,
    dictionary: &mut Dictionary,
) -> Table<PoolId, Pool<'a>> {
    let mut indexes = HashMap::default();
    let mut pools = Vec::new();
    for source in &scenario.pools {
        let index = indexes
            .entry(Arc::as_ptr(&source.types))
            .or_insert_with(|| Rc::new(TypeIndex::new(&source.types, dictionary)));
        let settings = PoolSettings::of(&source.manifest);
        let unready_because = source.unready_because.as_deref();
        let index = Rc::clone(index);
        pools.push(Pool::new(settings, unready_because, index, dictionary));
    }
    pools.sort_by(|first, second| second.name().cmp(first.name()));
    pools.sort_by_key(|pool| Reverse(pool.settings.weight));

    let mut table = Table::default();
    for pool in pools {
        table.push(pool);
    }
    table
}

fn domains_of(territory: &Territory, pools: &Table<PoolId, Pool>) -> BTreeSet<Value> {
    let mut domains = BTreeSet::new();
    if territory.key == HOSTNAME {
        return domains;
    }
    for pool in pools.rows() {
        if pool.serves_pods() && territory.admits_taints(&pool.settings.taints) {
            domains.extend(pool.domains(territory.key));
        }
    }
    domains
}
