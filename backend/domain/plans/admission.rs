//! Compares a pod template with a running pod, which admission has added to.
//!
//! An API server and its webhooks add tolerations, a priority, default requests and sidecars. None
//! of those means that the template has changed, and the next pod will get them too.

use crate::domain::kubernetes::constraints::{Constraints, PodTerm, Toleration};
use crate::domain::kubernetes::pod_spec::ContainerSize;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::Selector;
use crate::domain::plans::scenario::PodGroup;

/// The constraints that a pod of a changed template would have, judging by one that runs.
pub fn of_next_release(template: &PodGroup, running: &PodGroup) -> Constraints {
    let asked = &*template.constraints;
    let given = &*running.constraints;
    let mut admitted = Constraints {
        requests: requests(template, running),
        priority: given.priority,
        deletion_cost: given.deletion_cost,
        is_gated: given.is_gated,
        ..asked.clone()
    };

    let is_known = |own: &Toleration| asked.tolerations.contains(own) || is_added(own, given);
    let has_all = |own: &Toleration| given.tolerations.contains(own);
    if given.tolerations.iter().all(is_known) && asked.tolerations.iter().all(has_all) {
        admitted.tolerations.clone_from(&given.tolerations);
    } else {
        let added = given.tolerations.iter().filter(|own| is_added(own, given));
        admitted.tolerations.extend(added.cloned());
    }
    admitted
}

/// Whether a running pod is as this template would make it.
pub fn is_up_to_date(template: &PodGroup, running: &PodGroup) -> bool {
    of_next_release(template, running) == without_label_values(&running.constraints)
}

/// Pods are made to tolerate a node's troubles, and the taint of each device that they request.
fn is_added(toleration: &Toleration, pod: &Constraints) -> bool {
    let key = toleration.key.as_deref().unwrap_or_default();
    key.starts_with("node.kubernetes.io/") || pod.requests.get(key) > 0
}

fn requests(template: &PodGroup, running: &PodGroup) -> ResourceList {
    let asked = &template.constraints.requests;
    let given = &running.constraints.requests;
    let namesake = |container: &ContainerSize| {
        let mut written = template.containers.iter();
        written.find(|own| own.name == container.name)
    };
    // With no container in common, the running ones were renamed and not added.
    if running.containers.iter().all(|own| namesake(own).is_none()) {
        return asked.clone();
    }

    let mut requests = asked.clone();
    for container in running.containers.iter() {
        for (resource, &amount) in &container.requests.0 {
            let is_written = namesake(container).is_some_and(|own| asks_for(own, resource));
            if !is_written && amount > 0 {
                requests.set(resource, requests.get(resource).saturating_add(amount));
            }
        }
    }

    // An init container or the runtime's overhead can make a pod larger than its lasting
    // containers. If those are unchanged, and the template asks for no more, the size is the same.
    let asks_no_more = asked
        .0
        .iter()
        .all(|(name, &amount)| amount <= given.get(name));
    let is_unchanged = |written: &ContainerSize| {
        let mut containers = running.containers.iter();
        containers.any(|own| own.name == written.name && has_size(own, written))
    };
    if asks_no_more && template.containers.iter().all(is_unchanged) {
        return given.clone();
    }
    requests
}

fn asks_for(container: &ContainerSize, resource: &str) -> bool {
    container.requests.0.contains_key(resource) || container.limits.0.contains_key(resource)
}

/// Whether a container requests all that was written for it. A limit stands in for a request.
fn has_size(running: &ContainerSize, written: &ContainerSize) -> bool {
    let size_of = |container: &ContainerSize| {
        let mut size = container.limits.clone();
        size.0.extend(container.requests.0.clone());
        size
    };
    let given = size_of(running);
    let asked = size_of(written);
    asked
        .0
        .iter()
        .all(|(name, &amount)| given.get(name) == amount)
}

/// An API server writes the pod's own values of `matchLabelKeys` into each selector.
fn without_label_values(given: &Constraints) -> Constraints {
    let mut written = given.clone();
    for term in written
        .affinity
        .iter_mut()
        .chain(&mut written.anti_affinity)
    {
        let PodTerm {
            selector,
            match_label_keys,
            mismatch_label_keys,
            ..
        } = term;
        drop_keys(selector, match_label_keys);
        drop_keys(selector, mismatch_label_keys);
    }
    for spread in &mut written.spreads {
        drop_keys(&mut spread.selector, &spread.match_label_keys);
    }
    written
}

fn drop_keys(selector: &mut Option<Selector>, keys: &[String]) {
    if let Some(Selector(expressions)) = selector {
        expressions.retain(|expression| !keys.contains(&expression.key));
    }
}
