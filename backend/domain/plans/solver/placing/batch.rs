//! Tries one batch of pods on a cluster, and leaves the cluster as it was.
//!
//! Equal pods come one after another. What refused one of them for good refuses the next too, so
//! each goes on searching where the last one stopped.

use std::cmp::Reverse;

use crate::domain::plans::solver::model::pool::PoolId;
use crate::domain::plans::solver::model::shape::ShapeId;
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::allowance::Allowance;
use crate::domain::plans::solver::placing::census::{Mark, Movement, host};
use crate::domain::plans::solver::placing::claim::{Choice, Claim};
use crate::domain::plans::solver::placing::cluster::{Cluster, LOOKS_PER_ATTEMPT};
use crate::domain::plans::solver::placing::explain::{Explainer, Explanations};
use crate::domain::plans::solver::placing::node::{NodeId, Presence};
use crate::domain::plans::solver::placing::open_claims::{Bookmark, OpenClaims};
use crate::domain::plans::solver::placing::seeker::Seeker;
use crate::domain::plans::solver::placing::topology::Scheduler;

/// How a batch is tried.
#[derive(Clone, Copy)]
pub struct Trial<'t> {
    pub scheduler: Scheduler,
    /// The nodes that the batch must do without.
    pub leaving: &'t [NodeId],
    /// Whether no pod may go to a node that is to be replaced.
    pub avoids_drifted: bool,
    /// The batch stops as soon as it needs more claims than this.
    pub most_claims: usize,
    pub explains: bool,
}

impl Trial<'_> {
    pub const PLAIN: Trial<'static> = Trial {
        scheduler: Scheduler::Karpenter,
        leaving: &[],
        avoids_drifted: false,
        most_claims: usize::MAX,
        explains: false,
    };
}

/// Where a batch would put its pods.
#[derive(Default)]
pub struct Outcome<'a> {
    pub bindings: Vec<Binding>,
    pub claims: Vec<Claim<'a>>,
    pub unplaced: Vec<GroupId>,
    pub explanations: Explanations,
}

/// One pod on a node that is there already.
#[derive(Clone, Copy)]
pub struct Binding {
    pub group: GroupId,
    pub node: NodeId,
}

struct Batch<'b, 'a> {
    cluster: &'b mut Cluster<'a>,
    model: &'a Model<'a>,
    trial: Trial<'b>,
    outcome: Outcome<'a>,
    open_claims: OpenClaims<'a>,
    allowance: Allowance<'a>,
    /// What the pods on claims have added to the census.
    marks: Vec<Mark>,
    /// The shape of the last pod, and for each of its attempts where the searches go on.
    last_shape: Option<ShapeId>,
    first_nodes: Vec<usize>,
    bookmarks: Vec<Bookmark>,
}

pub fn try_batch<'a>(
    cluster: &mut Cluster<'a>,
    mut pods: Vec<GroupId>,
    trial: Trial,
) -> Outcome<'a> {
    let model = cluster.model;
    sort_pods(&mut pods, trial.scheduler, model);

    let allowance = Allowance::before_removing(trial.leaving, cluster);
    for &id in trial.leaving {
        cluster.take_out(id, Presence::Leaving);
    }
    let mut batch = Batch {
        open_claims: OpenClaims::new(smallest_pod(&pods, model)),
        cluster,
        model,
        trial,
        outcome: Outcome::default(),
        allowance,
        marks: Vec::new(),
        last_shape: None,
        first_nodes: Vec::new(),
        bookmarks: Vec::new(),
    };
    batch.place_all(pods);
    if trial.explains {
        batch.explain();
    }
    batch.undo()
}

/// Karpenter takes the largest pods first, and kube-scheduler those with the highest priority.
fn sort_pods(pods: &mut [GroupId], scheduler: Scheduler, model: &Model) {
    if scheduler == Scheduler::Kubernetes {
        pods.sort_by_key(|group| Reverse(model.shape_of(*group).constraints.priority));
        return;
    }
    pods.sort_by(|first, second| {
        let first_size = &model.shape_of(*first).size;
        let second_size = &model.shape_of(*second).size;
        (second_size.cpu.cmp(&first_size.cpu))
            .then(second_size.memory.cmp(&first_size.memory))
            .then(model.groups[*first].shape.cmp(&model.groups[*second].shape))
    });
}

fn smallest_pod<'a>(pods: &[GroupId], model: &Model<'a>) -> Size<'a> {
    let Some(first) = pods.first() else {
        return Size::default();
    };
    let mut smallest = model.shape_of(*first).size.clone();
    for &group in pods {
        smallest.combine(&model.shape_of(group).size, i64::min);
    }
    smallest
}

impl<'a> Batch<'_, 'a> {
    /// A pod that fails is tried again after the others, since one of them may be what its affinity
    /// waits for. That goes on until a whole pass places nothing.
    fn place_all(&mut self, mut waiting: Vec<GroupId>) {
        loop {
            let count_before = waiting.len();
            let mut failed_shape = None;
            waiting.retain(|&group| {
                let shape = Some(self.model.groups[group].shape);
                let is_placed = shape != failed_shape && self.place(group);
                failed_shape = if is_placed { None } else { shape };
                !is_placed
            });
            if waiting.is_empty() || waiting.len() == count_before {
                self.outcome.unplaced = waiting;
                return;
            }
        }
    }

    fn place(&mut self, group: GroupId) -> bool {
        let shape_id = self.model.groups[group].shape;
        let shape = &self.model.shapes[shape_id];
        let has_too_many_claims = self.outcome.claims.len() > self.trial.most_claims;
        if has_too_many_claims || shape.obstacle.is_some() || self.cluster.is_out_of_work() {
            return false;
        }
        let attempts = match self.trial.scheduler {
            Scheduler::Kubernetes => &shape.musts,
            Scheduler::Karpenter => &shape.attempts,
        };
        if self.last_shape != Some(shape_id) {
            self.last_shape = Some(shape_id);
            self.first_nodes = vec![0; attempts.len()];
            self.bookmarks = vec![Bookmark::default(); attempts.len()];
        }

        for (position, attempt) in attempts.iter().enumerate() {
            self.cluster.looks += LOOKS_PER_ATTEMPT;
            let seeker = Seeker::new(group, attempt, self.trial.scheduler, self.cluster);
            if self.bind_to_node(&seeker, position) {
                return true;
            }
            let may_launch = self.trial.scheduler == Scheduler::Karpenter;
            if may_launch && (self.join_claim(&seeker, position) || self.open_claim(&seeker)) {
                return true;
            }
        }

        let is_kubernetes = self.trial.scheduler == Scheduler::Kubernetes;
        if is_kubernetes && self.cluster.raise_host_floors(&attempts[0].rules) {
            self.last_shape = None;
            return self.place(group);
        }
        false
    }

    fn bind_to_node(&mut self, seeker: &Seeker<'a>, attempt: usize) -> bool {
        let first_node = &mut self.first_nodes[attempt];
        let avoids_drifted = self.trial.avoids_drifted;
        let Some(node) = seeker.find_node(self.cluster, first_node, avoids_drifted) else {
            return false;
        };
        let group = seeker.group;
        self.cluster.bind(group, node);
        self.outcome.bindings.push(Binding { group, node });
        true
    }

    fn join_claim(&mut self, seeker: &Seeker<'a>, attempt: usize) -> bool {
        let ask = |position: usize| seeker.ask_claim(&self.outcome.claims[position], self.cluster);
        let bookmark = &mut self.bookmarks[attempt];
        let Some(taker) = self.open_claims.take_first(bookmark, ask) else {
            return false;
        };
        self.add_to_claim(taker.position, seeker, taker.choice);
        true
    }

    /// The first pool that can take the pod gets it. Prices are not compared.
    fn open_claim(&mut self, seeker: &Seeker<'a>) -> bool {
        for (pool_id, pool) in self.model.pools.iter() {
            if !pool.serves_pods() || !seeker.need.tolerance.takes_all(&pool.settings.taints) {
                continue;
            }
            self.cluster.looks += LOOKS_PER_ATTEMPT;
            let mut claim = self.empty_claim(pool_id);
            let census = &self.cluster.census;
            let refusal = claim.quick_refusal(seeker.need, &seeker.openings, census);
            if refusal.is_some() {
                continue;
            }
            let types = &mut claim.choice.types;
            self.allowance
                .keep_within_limits(types, pool_id, self.cluster);
            let Ok(choice) = claim.choice_with(seeker.need, &seeker.openings) else {
                continue;
            };
            self.allowance.reserve(&choice.types, pool_id, self.cluster);
            self.outcome.claims.push(claim);
            self.add_to_claim(self.outcome.claims.len() - 1, seeker, choice);
            return true;
        }
        false
    }

    fn empty_claim(&self, pool: PoolId) -> Claim<'a> {
        let types = self.model.pools[pool].types.clone();
        let own_host = host(self.cluster.nodes.len() + self.outcome.claims.len());
        Claim::new(pool, types, own_host, self.model)
    }

    fn add_to_claim(&mut self, position: usize, seeker: &Seeker<'a>, choice: Choice) {
        let claim = &mut self.outcome.claims[position];
        claim.add(seeker.group, seeker.need, choice);
        for mark in claim.marks_of(seeker.shape, self.model) {
            self.cluster.census.count(mark, Movement::In);
            self.marks.push(mark);
        }
        self.open_claims
            .insert(position, claim, &mut self.bookmarks);
    }

    fn explain(&mut self) {
        let mut explainer = Explainer {
            cluster: self.cluster,
            allowance: &self.allowance,
            new_host: host(self.cluster.nodes.len() + self.outcome.claims.len()),
            explanations: Explanations::default(),
        };
        for &group in &self.outcome.unplaced {
            explainer.explain(self.model.groups[group].shape);
        }
        self.outcome.explanations = explainer.explanations;
    }

    fn undo(self) -> Outcome<'a> {
        for &mark in &self.marks {
            self.cluster.census.count(mark, Movement::Out);
        }
        for binding in self.outcome.bindings.iter().rev() {
            self.cluster.unbind_last(binding.node);
        }
        for &id in self.trial.leaving {
            self.cluster.put_back(id);
        }
        self.outcome
    }
}
