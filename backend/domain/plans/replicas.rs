//! What a workload's controller does when it is given a manifest: it adds the missing pods, takes
//! away the extra ones, and replaces those that differ from its template.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::domain::base::text::count;
use crate::domain::kubernetes::cluster_objects::{PodBudget, VolumeClaim};
use crate::domain::plans::admission;
use crate::domain::plans::scenario::{PodGroup, Scenario};

/// A Deployment, a StatefulSet, a Job or the like.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// As `namespace/Kind/name`. Its pods can count under another name, as a ReplicaSet's do.
    pub name: String,
    /// The name of its controller, in the same form.
    pub owner: Option<String>,
    /// `None` keeps the number of pods that there are, or else starts one.
    pub replicas: Option<u32>,
    /// One pending pod.
    pub template: Option<PodGroup>,
    /// The workload whose template an Argo Rollout uses in place of its own.
    pub template_from: Option<String>,
    /// Whether pods beyond `replicas` run to their end, as those of a Job do.
    pub lets_pods_finish: bool,
    /// The number of a StatefulSet's first pod.
    pub first_ordinal: u32,
    pub claims: Vec<ClaimTemplate>,
}

impl Workload {
    /// How many claims each pod mounts, if each has claims of its own, and otherwise zero.
    pub fn claims_per_pod(&self) -> usize {
        match &self.template {
            Some(pod) if !self.claims.is_empty() => self.claims.len() + pod.volume_claims.len(),
            _ => 0,
        }
    }
}

/// One of a StatefulSet's `volumeClaimTemplates`.
#[derive(Clone, Debug)]
pub struct ClaimTemplate {
    pub name: String,
    pub storage_class: Option<String>,
}

/// A HorizontalPodAutoscaler's bounds.
#[derive(Clone, Debug)]
pub struct Autoscaler {
    /// As `namespace/Kind/name`.
    pub target: String,
    pub least: u32,
    pub most: u32,
}

/// Gives each workload the pods that its manifest and its autoscaler ask for. It returns the claims
/// that the new pods of StatefulSets mount, some of which may exist.
pub fn reconcile(
    workloads: &[Workload],
    autoscalers: &[Autoscaler],
    scenario: &mut Scenario,
) -> Vec<VolumeClaim> {
    let mut demands = demands_of(workloads);
    for autoscaler in autoscalers {
        let demand = demands.entry(autoscaler.target.clone()).or_default();
        demand.autoscaler = Some(autoscaler.clone());
    }
    for live in &scenario.objects.pod_autoscalers {
        // A workload that is only scaled has no template. Its number of pods is meant as it is.
        if let Some(demand) = demands.get_mut(&live.target)
            && demand.template.is_some()
            && demand.autoscaler.is_none()
        {
            demand.is_autoscaled_today = true;
            demand.autoscaler = Some(Autoscaler {
                target: live.target.clone(),
                least: live.min_replicas.unsigned_abs(),
                most: live.max_replicas.unsigned_abs(),
            });
        }
    }

    let mut others = Vec::with_capacity(scenario.pods.len());
    for pod in std::mem::take(&mut scenario.pods) {
        match demands.get_mut(&pod.workload) {
            // A StatefulSet starts no pod in place of one that is still terminating.
            Some(demand) if !pod.is_terminating || pod.is_of_stateful_set() => {
                demand.pods.push(pod)
            }
            _ => others.push(pod),
        }
    }
    scenario
        .not_checked
        .extend(namespace_note(&demands, &others));
    scenario.pods = others;

    let mut claims = Vec::new();
    let mut rolled_out = Vec::new();
    let mut without_template = Vec::new();
    for (name, mut demand) in demands {
        let pods_before = demand.present();
        let outcome = demand.carry_out();
        if demand.present() != pods_before
            && let Some(pod) = demand.pods.first()
        {
            forget_budget_statuses(pod, &mut scenario.objects.pod_budgets);
        }
        if outcome.has_replaced {
            rolled_out.push(name);
        } else if outcome.lacks_template {
            without_template.push(name);
        }
        claims.extend(outcome.claims);
        scenario.pods.append(&mut demand.pods);
    }

    if let Some(names) = some_of(&rolled_out) {
        scenario.not_checked.push(format!(
            "The running pods of {names} differ from their template, so the plan replaces them \
             all at once. The extra pods of a rolling update were not planned."
        ));
    }
    if let Some(names) = some_of(&without_template) {
        scenario.not_checked.push(format!(
            "No pod or pod template is known for {names}, so the plan adds none."
        ));
    }
    claims
}

/// With another number of pods, what their budgets allow has to be worked out anew.
fn forget_budget_statuses(pod: &PodGroup, budgets: &mut [PodBudget]) {
    for budget in budgets {
        let selector = budget.selector.as_ref();
        let selects_it = selector.is_some_and(|selector| selector.matches(&pod.labels));
        if budget.namespace == pod.namespace && selects_it {
            budget.disruptions_allowed = None;
        }
    }
}

/// Names the first workload, and counts the others.
fn some_of(names: &[String]) -> Option<String> {
    match names {
        [] => None,
        [only] => Some(format!("`{only}`")),
        [first, others @ ..] => {
            let others = count(others.len(), "other workload");
            Some(format!("`{first}` and {others}"))
        }
    }
}

/// Sorts the workloads by the names under which their pods count. One whose controller is there too
/// is left to that controller.
fn demands_of(workloads: &[Workload]) -> BTreeMap<String, Demand<'_>> {
    let mut by_name = HashMap::new();
    for workload in workloads {
        by_name.insert(&workload.name, workload);
    }

    let mut demands: BTreeMap<String, Demand> = BTreeMap::new();
    for workload in workloads {
        let owner = workload.owner.as_ref();
        if owner.is_some_and(|owner| by_name.contains_key(owner)) {
            continue;
        }
        let mut template = workload.template.clone();
        if let Some(lender) = &workload.template_from {
            let lent = by_name.get(lender).and_then(|own| own.template.clone());
            template = lent.map(|pod| PodGroup {
                workload: workload.name.clone(),
                ..pod
            });
        }

        let name = template
            .as_ref()
            .map_or(&workload.name, |pod| &pod.workload);
        let demand = demands.entry(name.clone()).or_default();
        demand.add(workload, template);
    }
    demands
}

/// Helm leaves namespaces out, and a workload would then seem new although it runs already.
fn namespace_note(demands: &BTreeMap<String, Demand>, other_pods: &[PodGroup]) -> Option<String> {
    other_pods.iter().find_map(|pod| {
        let (_, kind_and_name) = pod.workload.split_once('/')?;
        let namesake = format!("default/{kind_and_name}");
        let is_new = demands.get(&namesake)?.pods.is_empty();
        (is_new && namesake != pod.workload).then(|| {
            format!(
                "`{namesake}` counts as a new workload. If it is meant to be `{}`, give its \
                 manifest that namespace.",
                pod.workload
            )
        })
    })
}

/// What is asked for the pods that count under one name.
#[derive(Default)]
struct Demand<'a> {
    /// Of several, such as the ReplicaSets of one Deployment, the one with the most replicas.
    workload: Option<&'a Workload>,
    template: Option<PodGroup>,
    replicas: Option<u32>,
    /// Whether several workloads share the name, so that it is not known whose a pod is.
    is_shared: bool,
    autoscaler: Option<Autoscaler>,
    /// Whether the cluster's own autoscaler has chosen the number of pods that there are.
    is_autoscaled_today: bool,
    pods: Vec<PodGroup>,
}

#[derive(Default)]
struct Outcome {
    has_replaced: bool,
    lacks_template: bool,
    /// The claims that the new pods of a StatefulSet mount.
    claims: Vec<VolumeClaim>,
}

impl<'a> Demand<'a> {
    fn add(&mut self, workload: &'a Workload, template: Option<PodGroup>) {
        if let Some(first) = self.workload {
            self.is_shared = true;
            let earlier = self.replicas.unwrap_or(1);
            self.replicas = Some(earlier.saturating_add(workload.replicas.unwrap_or(1)));
            if first.replicas >= workload.replicas {
                return;
            }
        } else {
            self.replicas = workload.replicas;
        }
        self.workload = Some(workload);
        self.template = template;
    }

    fn present(&self) -> u32 {
        self.pods.iter().map(|group| group.count).sum()
    }

    fn wanted(&self) -> u32 {
        let mut wanted = self.replicas.unwrap_or(self.present().max(1));
        if self.is_autoscaled_today && wanted > 0 {
            // The autoscaler would soon bring back the pods that the manifest takes away.
            wanted = wanted.max(self.present());
        }
        match &self.autoscaler {
            // An autoscaler leaves alone a workload that was scaled to zero.
            Some(autoscaler) if wanted > 0 => wanted.max(autoscaler.least).min(autoscaler.most),
            _ => wanted,
        }
    }

    fn carry_out(&mut self) -> Outcome {
        let mut outcome = Outcome::default();
        let wanted = self.wanted();
        let new_pod = self.new_pod();

        if let Some(template) = &self.template
            && wanted > 0
            && !self.is_shared
        {
            let groups = self.pods.len();
            self.pods
                .retain(|pod| admission::is_up_to_date(template, pod));
            outcome.has_replaced = self.pods.len() < groups;
        }

        let present = self.present();
        let lets_pods_finish = self.workload.is_some_and(|own| own.lets_pods_finish);
        if present > wanted && !lets_pods_finish && !self.is_shared {
            self.take_away(present - wanted);
        } else if present < wanted {
            match new_pod {
                Some(pod) => outcome.claims = self.start(pod, wanted - present),
                None => outcome.lacks_template = true,
            }
        }
        outcome
    }

    /// A pod as the controller would make it now, and as admission would leave it.
    fn new_pod(&self) -> Option<PodGroup> {
        let Some(template) = &self.template else {
            return self.pods.first().map(pending_copy);
        };
        let mut pod = template.clone();
        let mut running = self.pods.iter();
        let up_to_date = running.find(|running| admission::is_up_to_date(template, running));
        if let Some(running) = up_to_date {
            // A spread can go by a label that the controller adds, such as `pod-template-hash`.
            let mut labels = (*running.labels).clone();
            labels.extend((*template.labels).clone());
            pod.labels = labels.into();
            pod.constraints = running.constraints.clone();
        } else if let Some(running) = self.pods.first() {
            pod.constraints = admission::of_next_release(template, running).into();
        }
        Some(pod)
    }

    /// Adds pending pods, and returns the claims that they need.
    fn start(&mut self, pod: PodGroup, missing: u32) -> Vec<VolumeClaim> {
        let Some(set) = self.workload.filter(|own| !own.claims.is_empty()) else {
            self.pods.push(PodGroup {
                count: missing,
                ..pod
            });
            return Vec::new();
        };

        let taken: HashSet<u32> = self.pods.iter().filter_map(ordinal_of).collect();
        let free = (set.first_ordinal..).filter(|ordinal| !taken.contains(ordinal));
        let set_name = set.name.rsplit('/').next().unwrap_or_default();
        let mut claims = Vec::new();
        for ordinal in free.take(missing as usize) {
            let mut member = PodGroup {
                count: 1,
                ..pod.clone()
            };
            for claim in &set.claims {
                let name = format!("{}-{set_name}-{ordinal}", claim.name);
                member.volume_claims.push(name.clone());
                claims.push(VolumeClaim {
                    namespace: pod.namespace.clone(),
                    name,
                    volume: None,
                    storage_class: claim.storage_class.clone(),
                });
            }
            self.pods.push(member);
        }
        claims
    }

    /// Takes pods away in the order of [`Departure`].
    fn take_away(&mut self, extra: u32) {
        let mut on_node: HashMap<Option<&str>, u32> = HashMap::new();
        let mut departures = Vec::new();
        for (index, group) in self.pods.iter().enumerate() {
            let neighbours = on_node.entry(group.node.as_deref()).or_default();
            for _ in 0..group.count {
                *neighbours += 1;
                departures.push(Departure {
                    ordinal: Reverse(ordinal_of(group)),
                    is_bound: group.node.is_some(),
                    is_ready: !group.is_unready,
                    deletion_cost: group.constraints.deletion_cost,
                    neighbours: Reverse(*neighbours),
                    group: index,
                });
            }
        }
        departures.sort_unstable();
        for departure in departures.iter().take(extra as usize) {
            self.pods[departure.group].count -= 1;
        }
        self.pods.retain(|group| group.count > 0);
    }
}

/// One pod's place in the order in which a controller scales down. The lowest goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Departure {
    ordinal: Reverse<Option<u32>>,
    is_bound: bool,
    is_ready: bool,
    deletion_cost: i32,
    /// How many of the workload's pods its node has, when its turn comes.
    neighbours: Reverse<u32>,
    group: usize,
}

/// One more pod like a running one, for a workload whose template is not known.
fn pending_copy(running: &PodGroup) -> PodGroup {
    let mut pod = PodGroup {
        node: None,
        is_unready: false,
        ..running.clone()
    };
    if ordinal_of(running).is_some() {
        pod.volume_claims.clear();
    }
    pod
}

/// The number of a StatefulSet's pod, from the name of its claim or else from its label.
fn ordinal_of(pod: &PodGroup) -> Option<u32> {
    let (_, set_name) = pod.workload.split_once("/StatefulSet/")?;
    let of_claim = pod.volume_claims.iter().find_map(|claim| {
        let (start, ordinal) = claim.rsplit_once('-')?;
        start.ends_with(set_name).then_some(ordinal)
    });
    let of_label = pod.labels.get("apps.kubernetes.io/pod-index");
    of_claim.or(of_label.map(String::as_str))?.parse().ok()
}
