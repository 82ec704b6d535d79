//! Says, for each pool, why it launches no node for a pod.

use foldhash::HashMap;

use crate::domain::base::text::listed;
use crate::domain::kubernetes::resource_list::PODS;
use crate::domain::plans::solver::model::labels::{HOSTNAME, Key, Value};
use crate::domain::plans::solver::model::pool::{Pool, PoolId, Variety};
use crate::domain::plans::solver::model::shape::{Need, Obstacle, RuleKind, Shape, ShapeId};
use crate::domain::plans::solver::model::values::Values;
use crate::domain::plans::solver::placing::allowance::Allowance;
use crate::domain::plans::solver::placing::claim::{Claim, Refusal};
use crate::domain::plans::solver::placing::cluster::Cluster;
use crate::domain::plans::solver::placing::topology::{Opening, Scheduler, openings};
use crate::domain::plans::view::{Reason, ReasonKind};
use crate::domain::plans::wording::amount_of;

/// After this many reasons in one batch, further pods get one reason for all pools.
const MOST_REASONS: usize = 100_000;

/// A sentence names this many of a requirement's values.
const MOST_SHOWN_VALUES: usize = 5;

/// The reasons of each shape that found no place.
#[derive(Default)]
pub struct Explanations {
    by_shape: HashMap<ShapeId, Vec<Reason>>,
    count: usize,
}

impl Explanations {
    pub fn of(&self, shape: ShapeId) -> &[Reason] {
        self.by_shape.get(&shape).map_or(&[], Vec::as_slice)
    }
}

/// Looks at a batch as it stands at its end.
pub struct Explainer<'e, 'a> {
    pub cluster: &'e Cluster<'a>,
    pub allowance: &'e Allowance<'a>,
    /// The host that one more claim would be.
    pub new_host: Value,
    pub explanations: Explanations,
}

/// A reason without its pool.
struct Cause {
    kind: ReasonKind,
    summary: String,
}

fn cause(kind: ReasonKind, summary: impl Into<String>) -> Cause {
    let summary = summary.into();
    Cause { kind, summary }
}

impl<'a> Explainer<'_, 'a> {
    pub fn explain(&mut self, shape: ShapeId) {
        if self.explanations.by_shape.contains_key(&shape) {
            return;
        }
        let reasons = self.reasons(&self.cluster.model.shapes[shape]);
        self.explanations.count += reasons.len();
        self.explanations.by_shape.insert(shape, reasons);
    }

    fn reasons(&self, shape: &Shape<'a>) -> Vec<Reason> {
        let model = self.cluster.model;
        if let Some(Cause { kind, summary }) = self.cause_in_every_pool(shape) {
            let pool = None;
            return vec![Reason {
                pool,
                kind,
                summary,
            }];
        }

        // Karpenter reports what stops the pod once it has given up every preference.
        let Some(attempt) = shape.attempts.last() else {
            return Vec::new();
        };
        let need = &model.needs[attempt.need];
        let census = &self.cluster.census;
        let openings = openings(shape, attempt, Scheduler::Karpenter, census, model);

        let mut reasons = Vec::new();
        for (id, pool) in model.pools.iter() {
            let found = cause_in_pool_itself(pool, self.cluster)
                .or_else(|| self.cause_in_pool(id, need, &openings));
            if let Some(Cause { kind, summary }) = found {
                reasons.push(Reason {
                    pool: Some(pool.name().to_owned()),
                    kind,
                    summary,
                });
            }
        }
        // A pool with a taint or with no launches at all was hardly meant for the pod.
        reasons.sort_by_key(|reason| matches!(reason.kind, ReasonKind::Taint | ReasonKind::NoPool));
        reasons
    }

    fn cause_in_every_pool(&self, shape: &Shape) -> Option<Cause> {
        let found = match shape.obstacle {
            Some(Obstacle::DeviceClaims) => cause(
                ReasonKind::NoCapacity,
                "The pod claims devices by dynamic resource allocation, and Karpenter launches no \
                 node for such a pod.",
            ),
            Some(Obstacle::SelectsByFields) => cause(
                ReasonKind::Selector,
                "The pod's node affinity has `matchFields`, and Karpenter launches no node for \
                 such a pod.",
            ),
            Some(Obstacle::ImpossibleVolumes) => cause(
                ReasonKind::Volume,
                "The pod's volumes are in different zones, or one of its claims has neither a \
                 volume nor a storage class.",
            ),
            None if self.cluster.model.pools.len() == 0 => {
                cause(ReasonKind::NoPool, "There is no Karpenter pool.")
            }
            None if self.cluster.is_out_of_work() => cause(
                ReasonKind::NoCapacity,
                "The planner reached its limit of work before it had placed the pod.",
            ),
            None if self.explanations.count > MOST_REASONS => cause(
                ReasonKind::NoPool,
                "No pool takes the pod. Too many pods fit nowhere to give each pool's reason.",
            ),
            None => return None,
        };
        Some(found)
    }

    fn cause_in_pool(&self, id: PoolId, need: &Need<'a>, openings: &[Opening]) -> Option<Cause> {
        let model = self.cluster.model;
        let mut claim = Claim::new(id, model.pools[id].types.clone(), self.new_host, model);
        let refusal = match claim.quick_refusal(need, openings, &self.cluster.census) {
            Some(refusal) => Some(refusal),
            None => claim.choice_with(need, openings).err(),
        };
        if let Some(refusal) = refusal {
            return Some(self.word_refusal(refusal, &claim, need, openings));
        }
        // The pool would take the pod if it had no limits.
        let types = &mut claim.choice.types;
        let limit = self.allowance.keep_within_limits(types, id, self.cluster)?;
        Some(self.word_limit(id, limit))
    }

    fn word_limit(&self, id: PoolId, position: usize) -> Cause {
        let pool = &self.cluster.model.pools[id];
        let limit = &pool.settings.limits[position];
        let name = pool.name();
        let most = amount_of(&limit.resource, limit.amount);
        let of_nodes = self.cluster.usage[id].of(limit);
        let counted = self.allowance.usage_of(id, self.cluster).of(limit);
        let used = amount_of(&limit.resource, counted);
        let summary = if counted > limit.amount {
            format!("Pool {name} would have {used}, which is above its limit of {most}.")
        } else if counted > of_nodes {
            format!(
                "Pool {name} has no room under its limit of {most}. Karpenter counts {used}, \
                 since it takes each new node for the largest type that the node could be."
            )
        } else {
            format!("Pool {name} has {used}, and another node would pass its limit of {most}.")
        };
        cause(ReasonKind::Limit, summary)
    }

    fn word_refusal(
        &self,
        refusal: Refusal,
        claim: &Claim<'a>,
        need: &Need<'a>,
        openings: &[Opening],
    ) -> Cause {
        let pool = claim.pool;
        let name = pool.name();
        match refusal {
            Refusal::Taint => {
                let refused = need.tolerance.first_refused(&pool.settings.taints);
                let taint = refused.map_or(String::new(), |taint| match &taint.value {
                    Some(value) => format!("{}={value}:{}", taint.key, taint.effect),
                    None => format!("{}:{}", taint.key, taint.effect),
                });
                let summary =
                    format!("The pod does not tolerate the taint `{taint}` of pool {name}.");
                cause(ReasonKind::Taint, summary)
            }
            Refusal::Selector(key) => {
                let wanted = need.requirements.get(key).unwrap_or(pool.allows(key));
                let mismatch = self.word_mismatch(key, wanted, pool);
                cause(ReasonKind::Selector, format!("The pod selects {mismatch}."))
            }
            Refusal::Volume => self.word_volume(need, pool),
            Refusal::Port => cause(
                ReasonKind::Topology,
                format!(
                    "A DaemonSet holds one of the pod's host ports on every node of pool {name}."
                ),
            ),
            Refusal::Topology(position) => self.word_topology(&openings[position], name),
            Refusal::NoSuchType => {
                let mut wishes = Vec::new();
                for allowed in need.requirements.all() {
                    wishes.push(self.word_values(allowed.key, &allowed.values));
                }
                if !need.volumes.is_empty() || !openings.is_empty() {
                    wishes.push("a zone that the pod may use".to_owned());
                }
                let wishes = listed(&wishes.iter().map(String::as_str).collect::<Vec<_>>());
                let summary = format!("No instance type of pool {name} is offered with {wishes}.");
                cause(ReasonKind::Selector, summary)
            }
            Refusal::TooLarge => word_size(claim, need),
            Refusal::Variety(variety) => {
                let shortfall = word_variety(variety, self.cluster);
                let summary =
                    format!("The instance types of pool {name} that suit the pod {shortfall}.");
                cause(ReasonKind::Selector, summary)
            }
        }
    }

    fn word_volume(&self, need: &Need, pool: &Pool) -> Cause {
        let first_choice = need.volumes.first().map_or(&[][..], |choice| choice.all());
        for wanted in first_choice {
            if !wanted.values.overlaps(pool.allows(wanted.key)) {
                let mismatch = self.word_mismatch(wanted.key, &wanted.values, pool);
                let summary = format!("The pod's volume needs {mismatch}.");
                return cause(ReasonKind::Volume, summary);
            }
        }
        let summary = "The pod's volume is not in any place that the pod itself selects.";
        cause(ReasonKind::Volume, summary)
    }

    fn word_topology(&self, opening: &Opening, pool: &str) -> Cause {
        let key = self.cluster.model.dictionary.key_text(opening.key);
        let summary = match opening.rule.kind {
            RuleKind::Spread { max_skew, .. } => format!(
                "The pod's spread over `{key}`, with a `maxSkew` of {max_skew}, allows none of the \
                 values that pool {pool} can launch."
            ),
            RuleKind::Affinity if opening.key == HOSTNAME => format!(
                "The pod must share a node with certain pods, and a new node of pool {pool} has \
                 none of them."
            ),
            RuleKind::Affinity => format!(
                "The pod must share its `{key}` with certain pods, and none of them is sure to run \
                 where pool {pool} can launch."
            ),
            RuleKind::AntiAffinity => format!(
                "The pod's anti-affinity rules out every `{key}` that pool {pool} can launch."
            ),
            RuleKind::Repelled => format!(
                "The anti-affinity of other pods keeps the pod out of every `{key}` that pool \
                 {pool} can launch."
            ),
        };
        cause(ReasonKind::Topology, summary)
    }

    /// As in "`kubernetes.io/arch=amd64`, but pool general has `kubernetes.io/arch=arm64`".
    fn word_mismatch(&self, key: Key, wanted: &Values, pool: &Pool) -> String {
        let wanted = self.word_values(key, wanted);
        let name = pool.name();
        match pool.requirements.get(key) {
            _ if key == HOSTNAME => format!("{wanted}, which no new node is called"),
            Some(allowed) => {
                let allowed = self.word_values(key, allowed);
                format!("{wanted}, but pool {name} has {allowed}")
            }
            None => format!("{wanted}, and no node of pool {name} has that label"),
        }
    }

    fn word_values(&self, key: Key, values: &Values) -> String {
        let dictionary = &self.cluster.model.dictionary;
        let key = dictionary.key_text(key);
        let joined = |values: &[Value]| {
            let named = values.iter().filter(|value| **value != Value::Absent);
            let mut texts: Vec<_> = named.map(|value| dictionary.value_text(*value)).collect();
            if texts.len() > MOST_SHOWN_VALUES {
                texts.truncate(MOST_SHOWN_VALUES);
                texts.push("…".to_owned());
            }
            texts.join(", ")
        };
        match values {
            _ if values.example().is_none() => format!("values of `{key}` that exclude each other"),
            Values::Only(only) if only == &[Value::Absent] => format!("`{key} DoesNotExist`"),
            Values::Only(only) if only.len() == 1 => format!("`{key}={}`", joined(only)),
            Values::Only(only) => format!("`{key} In {}`", joined(only)),
            Values::AllBut(except) if except == &[Value::Absent] => format!("`{key} Exists`"),
            Values::AllBut(except) => format!("`{key} NotIn {}`", joined(except)),
            Values::Numbers { range, .. } if *range.end() == i64::MAX => {
                format!("`{key}` of at least {}", range.start())
            }
            Values::Numbers { range, .. } => {
                format!("`{key}` from {} to {}", range.start(), range.end())
            }
        }
    }
}

/// Why a pool launches nothing for any pod.
fn cause_in_pool_itself(pool: &Pool, cluster: &Cluster) -> Option<Cause> {
    let name = pool.name();
    if let Some(fault) = pool.unready_because {
        let summary = format!("Pool {name} is not ready, because {fault}.");
        return Some(cause(ReasonKind::NoPool, summary));
    }
    if pool.settings.replicas.is_some() {
        let summary = format!("Pool {name} is static, and none of its nodes takes the pod.");
        return Some(cause(ReasonKind::NoPool, summary));
    }
    let summary = if pool.index.types.is_empty() {
        format!("No instance types are known for pool {name}.")
    } else if pool.types.is_clear() {
        format!("The requirements of pool {name} leave no instance type.")
    } else {
        let shortfall = word_variety(pool.lacking_variety(&pool.types)?, cluster);
        format!("The instance types of pool {name} {shortfall}.")
    };
    Some(cause(ReasonKind::NoCapacity, summary))
}

fn word_variety(variety: Variety, cluster: &Cluster) -> String {
    let key = cluster.model.dictionary.key_text(variety.key);
    let count = variety.count;
    format!("have fewer than the {count} values of `{key}` that its `minValues` asks for")
}

/// Names the resource that no type has enough of, among the types that the pod selects.
fn word_size<'a>(claim: &Claim<'a>, need: &Need<'a>) -> Cause {
    let pool = claim.pool;
    let name = pool.name();
    let mut choice = claim.choice.clone();
    choice.narrow_to_all(&need.requirements, pool);

    let mut all_requests = Vec::new();
    for request in need.size.amounts() {
        let requested = amount_of(request.resource, request.amount);
        let most = pool.room().most_of(request.resource, &choice.types);
        if request.amount > most {
            let offered = if most > 0 {
                let most = amount_of(request.resource, most);
                format!("the instance types of pool {name} leave at most {most} for pods")
            } else {
                format!("no instance type of pool {name} has any for it")
            };
            let summary = format!("The pod requests {requested}, and {offered}.");
            return cause(ReasonKind::TooLarge, summary);
        }
        if request.amount > 0 && request.resource != PODS {
            all_requests.push(requested);
        }
    }
    let all = listed(&all_requests.iter().map(String::as_str).collect::<Vec<_>>());
    let summary = format!("No instance type of pool {name} has room for {all} at once.");
    cause(ReasonKind::TooLarge, summary)
}
