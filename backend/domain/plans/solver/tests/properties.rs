//! Seeded random clusters, taken through four plans. No plan may overfill a node, break a required
//! constraint, pass a limit or lose a pod.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::domain::base::version::Version;
use crate::domain::kubernetes::cluster_objects::DaemonSet;
use crate::domain::kubernetes::constraints::{
    Constraints, HostPort, NodePreference, PodTerm, Spread, Toleration,
};
use crate::domain::kubernetes::resource_list::{CPU, MEMORY};
use crate::domain::kubernetes::selector::{Expression, Operator, Selector};
use crate::domain::plans::scenario::{PodGroup, Pool, Scenario};
use crate::domain::plans::solver::tests::layout::{after, check_first_placement, check_nodes};
use crate::domain::plans::solver::tests::support::*;
use crate::domain::plans::view::Plan;

const SEEDS: u64 = 250;
const WORKLOADS: usize = 8;

struct Draw(StdRng);

impl Draw {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.0.random_ratio(1, times)
    }

    fn pool(&mut self, name: &str) -> Pool {
        let mut requirements = Vec::new();
        if self.one_in(3) {
            requirements.push(one_of(ARCH, &[self.one_of(&["amd64", "arm64"])]));
        }
        if self.one_in(4) {
            requirements.push(one_of(ZONE, &["a", "b"]));
        }
        if self.one_in(3) {
            requirements.push(one_of(CAPACITY_TYPE, &["spot", "on-demand"]));
        }
        let mut pool = pool(name, requirements);
        let spec = &mut pool.manifest["spec"];
        spec["weight"] = json!(self.one_of(&[1, 50]));
        if self.one_in(3) {
            spec["template"]["spec"]["taints"] = json!([{"key": "team", "effect": "NoSchedule"}]);
        }
        if self.one_in(2) {
            spec["template"]["metadata"]["labels"] = json!({"tier": "gold"});
        }
        if self.one_in(4) {
            spec["limits"] = json!({"cpu": self.one_of(&[16, 40, 100])});
        }
        pool
    }

    fn pools(&mut self) -> Vec<Pool> {
        vec![self.pool("general"), self.pool("other")]
    }

    fn node_rule(&mut self) -> Selector {
        let (key, value) = self.one_of(&[
            (ARCH, "amd64"),
            (ZONE, "a"),
            (ZONE, "c"),
            (CAPACITY_TYPE, "on-demand"),
            ("tier", "gold"),
            ("cpus", "4"),
        ]);
        let mut operator = self.one_of(&[Operator::In, Operator::In, Operator::NotIn]);
        if key == "cpus" {
            operator = self.one_of(&[Operator::Gt, Operator::Lt, operator]);
        }
        Selector(vec![Expression {
            operator,
            ..Expression::equals(key, value)
        }])
    }

    fn node_rules(&mut self, pod: &mut Constraints) {
        while self.one_in(4) {
            pod.required_nodes.push(self.node_rule());
        }
        if self.one_in(2) {
            pod.tolerations.push(Toleration::default());
        }
        if self.one_in(8) {
            pod.host_ports.push(HostPort {
                port: self.one_of(&[80, 443]),
                ..HostPort::default()
            });
        }
    }

    fn pod_term(&mut self, own_name: &str) -> PodTerm {
        let other_name = format!("app-{}", self.0.random_range(0..WORKLOADS));
        let name = self.one_of(&[own_name, &other_name]);
        PodTerm {
            weight: self.one_of(&[None, None, Some(10)]),
            ..term(name, self.one_of(&[HOSTNAME, HOSTNAME, ZONE]))
        }
    }

    fn workload(&mut self, number: usize) -> PodGroup {
        let name = format!("app-{number}");
        let cpu_millis = self.one_of(&[10, 250, 900, 1_900, 3_500]);
        let mut workload = pods(&name, self.0.random_range(1..12), cpu_millis);
        if self.one_in(8) {
            workload.volume_claims = vec![format!("data-{}", self.one_of(&ZONES))];
        }
        workload.with(|pod| {
            pod.requests.set(MEMORY, self.one_of(&[0, GIB, 7 * GIB]));
            self.node_rules(pod);
            if self.one_in(5) {
                let selector = self.node_rule();
                pod.preferred_nodes.push(NodePreference {
                    weight: 1,
                    selector,
                });
            }
            if self.one_in(4) {
                pod.anti_affinity.push(self.pod_term(&name));
            }
            if self.one_in(6) {
                pod.affinity.push(self.pod_term(&name));
            }
            if self.one_in(3) {
                pod.spreads.push(Spread {
                    max_skew: self.one_of(&[1, 2]),
                    is_soft: self.one_in(4),
                    ..spread(&name, self.one_of(&[ZONE, ZONE, HOSTNAME, CAPACITY_TYPE]))
                });
            }
        })
    }

    fn scenario(&mut self) -> Scenario {
        let mut scenario = Scenario {
            version: Some(Version(1, self.one_of(&[13, 14]), 0)),
            pools: self.pools(),
            pods: (0..WORKLOADS).map(|number| self.workload(number)).collect(),
            ..Scenario::default()
        };
        for zone in ZONES {
            add_volume(&mut scenario, zone);
        }
        for port in [80, 9100] {
            let mut daemon = DaemonSet::default();
            daemon.constraints.requests.set(CPU, 200);
            self.node_rules(&mut daemon.constraints);
            daemon.constraints.host_ports = vec![HostPort {
                port,
                ..HostPort::default()
            }];
            scenario.objects.daemon_sets.push(daemon);
        }
        scenario
    }
}

fn pod_count(scenario: &Scenario) -> u32 {
    scenario.pods.iter().map(|pods| pods.count).sum()
}

/// Checks a plan, and returns the cluster that it leads to.
fn checked(scenario: &Scenario, plan: &Plan, prefix: &str) -> Scenario {
    let result = after(scenario, plan, prefix);
    check_nodes(&result);

    let mut left_pending = 0;
    for unschedulable in &plan.unschedulable {
        left_pending += unschedulable.pods - unschedulable.running_pods;
        assert_ne!(unschedulable.reasons, [], "{}", unschedulable.workload);
    }
    assert_eq!(pod_count(&result) + left_pending, pod_count(scenario));
    for limit in plan.pools.iter().flat_map(|pool| &pool.limits) {
        assert!(limit.used_after <= limit.limit.max(limit.used_before));
    }
    result
}

#[test]
fn no_plan_overfills_a_node_or_breaks_a_required_constraint() {
    let mut launches = 0;
    let mut placements = 0;
    let mut consolidations = 0;
    let mut stuck_nodes = 0;
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut draw = Draw(StdRng::seed_from_u64(seed));

        let empty = draw.scenario();
        let first = provision(&empty);
        let mut running = checked(&empty, &first, "first");
        check_first_placement(&running);
        launches += first.launches.len();

        running.pods.extend(empty.pods.clone());
        let doubled = provision(&running);
        running = checked(&running, &doubled, "doubled");
        placements += doubled.placements.len();

        running.pods.retain(|_| draw.one_in(2));
        let consolidated = consolidate(&running);
        assert_eq!(consolidated, consolidate(&running));
        assert!(consolidated.price_per_hour_after <= consolidated.price_per_hour_before);
        running = checked(&running, &consolidated, "consolidated");
        consolidations += consolidated.steps.len();

        running.pools = draw.pools();
        let replaced = replace_all(&running);
        checked(&running, &replaced, "replaced");
        let accounted_for = replaced.removed.len() + replaced.kept.len();
        assert_eq!(accounted_for, running.nodes.len());
        stuck_nodes += replaced.kept.len();
    }

    // A planner that did nothing would pass every check above.
    for count in [launches, placements, consolidations, stuck_nodes] {
        assert!(count > SEEDS as usize, "only {count}");
    }
}
