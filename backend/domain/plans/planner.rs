//! The entry point of the planner.

use crate::domain::plans::scenario::{Scenario, Task};
use crate::domain::plans::view::Plan;

/// Works out what Karpenter would do.
pub fn plan(scenario: &Scenario, _task: &Task) -> Plan {
    Plan {
        not_checked: scenario.not_checked.clone(),
        ..Plan::default()
    }
}
