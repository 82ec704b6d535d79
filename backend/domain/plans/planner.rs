//! The entry point of the planner.

use crate::domain::plans::scenario::{Scenario, Task};
use crate::domain::plans::solver::model::whole::Model;
use crate::domain::plans::solver::removing::{consolidation, drift};
use crate::domain::plans::solver::report;
use crate::domain::plans::solver::run::Run;
use crate::domain::plans::view::Plan;

/// Works out what Karpenter would do: it places the pods that wait, replaces the nodes that have
/// drifted, and consolidates. Equal inputs always give equal plans.
pub fn plan(scenario: &Scenario, task: &Task) -> Plan {
    let model = Model::of(scenario);
    let mut run = Run::new(&model);

    let drifted = drift::mark(&mut run.cluster, &task.replace);
    run.provision();
    drift::replace_all(&mut run, drifted);
    if !task.consolidate.is_empty() {
        consolidation::consolidate(&mut run, &task.consolidate);
    }
    report::plan_of(run)
}
