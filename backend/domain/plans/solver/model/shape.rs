//! A *shape* is all that the planner knows of a pod. Equal pods have one shape.

use crate::domain::kubernetes::constraints::{Constraints, HostPort};
use crate::domain::plans::solver::model::counters::{CounterId, Identity};
use crate::domain::plans::solver::model::requirements::{Requirements, Tolerance};
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::table::id;

id! {
    /// Identifies a [`Shape`].
    ShapeId
}

id! {
    /// Identifies a [`Need`].
    NeedId
}

pub struct Shape<'a> {
    pub identity: Identity<'a>,
    pub constraints: &'a Constraints,
    pub size: Size<'a>,
    /// What Karpenter tries, in order. The first has all of the pod's preferences.
    pub attempts: Vec<Attempt>,
    /// What kube-scheduler insists on: one attempt for each term of the node affinity.
    pub musts: Vec<Attempt>,
    /// The counters that one such pod adds to.
    pub counted_by: Vec<CounterId>,
    /// The counters of other pods whose required anti-affinity selects this one.
    pub repelled_by: Vec<CounterId>,
    /// Why it is placed nowhere, whatever the pools are.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    DeviceClaims,
    SelectsByFields,
    ImpossibleVolumes,
}

/// A pod with some of its preferences.
#[derive(Clone)]
pub struct Attempt {
    pub need: NeedId,
    pub rules: Vec<Rule>,
}

/// What a pod asks of a node, whichever pods are around it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Need<'a> {
    pub size: Size<'a>,
    pub ports: &'a [HostPort],
    pub tolerance: Tolerance<'a>,
    pub requirements: Requirements,
    /// The requirements without the preferred ones. They say which domains the pod may use.
    pub insisted: Requirements,
    /// A node must also meet one of these, if there are any.
    pub volumes: Vec<Requirements>,
}

/// What a pod asks of the pods around it.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub counter: CounterId,
    pub kind: RuleKind,
    pub selects_itself: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Spread {
        max_skew: u32,
        min_domains: u32,
        ignores_node_affinity: bool,
    },
    Affinity,
    AntiAffinity,
    /// Another pod's anti-affinity.
    Repelled,
}
