//! One pod in one of its attempts, and how it asks a node or a claim for a place.

use crate::domain::plans::solver::model::pool::any_collide;
use crate::domain::plans::solver::model::shape::{Attempt, Need, NeedId, Shape};
use crate::domain::plans::solver::model::table::Id;
use crate::domain::plans::solver::model::whole::GroupId;
use crate::domain::plans::solver::placing::census::host;
use crate::domain::plans::solver::placing::claim::{Claim, Refusal};
use crate::domain::plans::solver::placing::cluster::{Cluster, LOOKS_PER_ATTEMPT, Search};
use crate::domain::plans::solver::placing::node::{Node, NodeId, Presence};
use crate::domain::plans::solver::placing::open_claims::Answer;
use crate::domain::plans::solver::placing::topology::{Opening, Scheduler, openings};

pub struct Seeker<'a> {
    pub group: GroupId,
    pub shape: &'a Shape<'a>,
    pub need: &'a Need<'a>,
    pub openings: Vec<Opening>,
    need_id: NeedId,
    scheduler: Scheduler,
}

impl<'a> Seeker<'a> {
    pub fn new(
        group: GroupId,
        attempt: &Attempt,
        scheduler: Scheduler,
        cluster: &Cluster<'a>,
    ) -> Self {
        let model = cluster.model;
        let shape = model.shape_of(group);
        Self {
            group,
            shape,
            need: &model.needs[attempt.need],
            openings: openings(shape, attempt, scheduler, &cluster.census, model),
            need_id: attempt.need,
            scheduler,
        }
    }

    /// The first node that takes the pod. The search starts at `first_node`, and moves that past
    /// the nodes that will refuse the next equal pod too.
    pub fn find_node(
        &self,
        cluster: &mut Cluster<'a>,
        first_node: &mut usize,
        avoids_drifted: bool,
    ) -> Option<NodeId> {
        if *first_node >= cluster.nodes.len() {
            return None;
        }
        let search = Search {
            need: self.need_id,
            avoids_drifted,
        };
        let prospects = cluster.prospects.entry(search).or_default();
        let is_worth_trying = |id: NodeId| {
            let node = &cluster.nodes[id];
            node.could_take(self.need) && !(avoids_drifted && node.is_drifted)
        };

        let size = &self.need.size;
        let looks = &mut cluster.looks;
        let mut position = *first_node;
        let mut may_pass = true;
        loop {
            let id =
                prospects.first_from(position, size, &cluster.spare, is_worth_trying, looks)?;
            let node = &cluster.nodes[id];
            if self.has_room_on(node) {
                let mut openings = self.openings.iter();
                let closed = openings.find(|opening| {
                    !opening.admits_node(host(id.index()), &node.labels, &cluster.census)
                });
                match closed {
                    Some(opening) => may_pass &= !opening.can_reopen(self.shape),
                    None => return Some(id),
                }
            }
            position = id.index() + 1;
            if may_pass {
                *first_node = position;
            }
        }
    }

    fn has_room_on(&self, node: &Node) -> bool {
        let is_too_early = self.scheduler == Scheduler::Kubernetes && node.is_starting();
        node.presence == Presence::Present
            && !is_too_early
            && self.need.size.fits_in(&node.free)
            && !any_collide(&node.ports, self.need.ports)
    }

    pub fn ask_claim(&self, claim: &Claim<'a>, cluster: &mut Cluster) -> Answer {
        cluster.looks += 1;
        if !self.need.size.usual_fit_in(&claim.headroom) {
            return Answer::Never;
        }
        let can_reopen = |opening: &Opening| opening.can_reopen(self.shape);
        let may_change = match claim.quick_refusal(self.need, &self.openings, &cluster.census) {
            Some(Refusal::Topology(closed)) => can_reopen(&self.openings[closed]),
            Some(_) => false,
            None => {
                cluster.looks += LOOKS_PER_ATTEMPT;
                if let Ok(choice) = claim.choice_with(self.need, &self.openings) {
                    return Answer::Yes(choice);
                }
                // In another domain, the claim may have types that are large enough.
                self.openings.iter().any(can_reopen)
            }
        };
        if may_change {
            Answer::NotNow
        } else {
            Answer::Never
        }
    }
}
