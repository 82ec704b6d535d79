//! A node during a plan: one of today's, or one that the plan has launched.

use std::borrow::Cow;

use crate::domain::base::time::Time;
use crate::domain::kubernetes::constraints::HostPort;
use crate::domain::kubernetes::resource_list::{DEFAULT_POD_LIMIT, PODS};
use crate::domain::kubernetes::snapshot::Taint;
use crate::domain::plans::machine_type::HourlyPrice;
use crate::domain::plans::scenario;
use crate::domain::plans::solver::model::daemons::Daemon;
use crate::domain::plans::solver::model::labels::{
    CAPACITY_TYPE, INSTANCE_TYPE, LabelSet, SPOT, ZONE,
};
use crate::domain::plans::solver::model::pool::{Pool, PoolId};
use crate::domain::plans::solver::model::shape::Need;
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::table::id;
use crate::domain::plans::solver::model::types::{Offer, cost_of};
use crate::domain::plans::solver::model::whole::{GroupId, Model};

const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

id! {
    /// Nodes are numbered in the order in which Karpenter tries them.
    NodeId
}

pub struct Node<'a> {
    /// What is left for more pods, counting those of a batch that is being tried.
    pub free: Size<'a>,
    /// The same without that batch. It only ever shrinks.
    pub settled_free: Size<'a>,
    pub presence: Presence,
    /// Whether it is to be replaced.
    pub is_drifted: bool,
    pub name: Cow<'a, str>,
    pub pool: Option<PoolId>,
    pub labels: LabelSet,
    pub taints: Cow<'a, [Taint]>,
    pub capacity: Size<'a>,
    pub ports: Vec<HostPort>,
    /// One entry for each pod.
    pub pods: Vec<GroupId>,
    pub type_name: Cow<'a, str>,
    pub price: HourlyPrice,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    /// A batch is trying to do without it.
    Leaving,
    Gone,
}

pub enum Origin<'a> {
    Today(&'a scenario::Node),
    Launched(Box<Purchase<'a>>),
}

/// How the cloud answered a claim.
pub struct Purchase<'a> {
    pub offer: Offer<'a>,
    pub zones_allowed: Vec<&'a str>,
    pub type_options: usize,
    /// For spot, the dearest offer that EC2 might take instead.
    pub dearest: Option<Offer<'a>>,
    /// What Karpenter set aside for daemons.
    pub daemons: Size<'a>,
}

impl<'a> Node<'a> {
    /// One of the scenario's nodes, with no pods yet.
    pub fn of_today(
        source: &'a scenario::Node,
        labels: LabelSet,
        pool: Option<PoolId>,
        model: &Model<'a>,
    ) -> Self {
        let mut free = Size::of(&source.allocatable);
        if !source.allocatable.0.contains_key(PODS) {
            free.pods = DEFAULT_POD_LIMIT;
        }
        let mut taints = Cow::Borrowed(source.taints.as_slice());
        if source.is_cordoned {
            taints.to_mut().push(Taint {
                key: CORDON_TAINT.to_owned(),
                effect: "NoSchedule".to_owned(),
                ..Taint::default()
            });
        }
        let type_name = model.dictionary.value_text(labels.get(INSTANCE_TYPE));
        let mut node = Self {
            settled_free: free.clone(),
            free,
            presence: Presence::Present,
            is_drifted: false,
            name: Cow::Borrowed(&source.name),
            pool,
            labels,
            taints,
            capacity: Size::of(&source.capacity),
            ports: Vec::new(),
            pods: Vec::new(),
            type_name: Cow::Owned(type_name),
            price: source.price,
            origin: Origin::Today(source),
        };
        // A node of no pool can still be of a type that has a price.
        let priced_by = match pool {
            Some(pool) => Some(&model.pools[pool]),
            None => model.pools.rows().first(),
        };
        if let Some(pool) = priced_by {
            node.look_up_price(pool);
        }
        node
    }

    fn look_up_price(&mut self, pool: &Pool<'a>) {
        let Some(position) = pool.index.by_name.get(self.type_name.as_ref()).copied() else {
            return;
        };
        let is_own = |offer: &&Offer| {
            let market = &pool.index.markets[offer.market];
            market.zone == self.labels.get(ZONE)
                && market.capacity_type == self.labels.get(CAPACITY_TYPE)
        };
        let own_offer = pool.index.types[position].offers.iter().find(is_own);
        if let Some(offer) = own_offer
            && self.price.list.is_none()
        {
            self.price.list = offer.source.price.list;
            self.price.paid = self.price.paid.or(offer.source.price.paid);
        }
    }

    pub fn today(&self) -> Option<&'a scenario::Node> {
        match self.origin {
            Origin::Today(source) => Some(source),
            Origin::Launched(_) => None,
        }
    }

    /// Whether its labels, taints and room allow a pod, now or at any later point of the plan.
    pub fn could_take(&self, need: &Need) -> bool {
        let meets_a_volume = || {
            let mut choices = need.volumes.iter();
            choices.any(|choice| choice.are_met_by(&self.labels))
        };
        need.size.fits_in(&self.settled_free)
            && self.presence != Presence::Gone
            && !self.is_broken()
            && need.tolerance.takes_all(&self.taints)
            && need.requirements.are_met_by(&self.labels)
            && (need.volumes.is_empty() || meets_a_volume())
    }

    pub fn is_starting(&self) -> bool {
        self.today().is_some_and(|source| source.is_starting)
    }

    /// Whether it was ready once, and is not now.
    pub fn is_broken(&self) -> bool {
        self.today()
            .is_some_and(|source| source.is_unready && !source.is_starting)
    }

    pub fn is_spot(&self) -> bool {
        self.labels.get(CAPACITY_TYPE) == SPOT
    }

    /// Its list price. Karpenter takes one that it does not know for zero.
    pub fn cost(&self) -> f64 {
        cost_of(self.price.list).unwrap_or(0.0)
    }

    /// The share of its lifetime that is still to come.
    pub fn lifetime_left(&self, now: Time) -> f64 {
        let Some(source) = self.today() else {
            return 1.0;
        };
        let (Some(created_at), Some(lifetime)) = (source.created_at, source.expire_after) else {
            return 1.0;
        };
        let age = (now - created_at).as_seconds_f64();
        let whole = lifetime.as_seconds_f64().max(1.0);
        (1.0 - age / whole).clamp(0.0, 1.0)
    }

    pub fn movable_pods(&self, model: &Model) -> Vec<GroupId> {
        let mut pods = self.pods.clone();
        pods.retain(|group| model.groups[*group].is_movable());
        pods
    }

    /// The DaemonSets that run on it.
    pub fn daemons<'m, 'd>(&self, model: &'m Model<'d>) -> Vec<&'m Daemon<'d>> {
        let all = model.daemons.iter();
        all.filter(|daemon| daemon.runs_on(&self.labels, &self.taints))
            .collect()
    }
}
