//! Tests of what a preview says that a change will cost.

use serde_json::json;

use crate::domain::previews::tests::support::{REQUIREMENTS, add_type, edit_starter, fleet};
use crate::domain::previews::view::CostRange;

#[test]
fn the_cost_afterwards_spans_the_types_of_the_same_size_that_still_fit() {
    let mut fleet = fleet(2);
    let m5_price = add_type(&mut fleet, "m5.large", 2, "0.096");
    add_type(&mut fleet, "m6i.large", 2, "0.1");
    add_type(&mut fleet, "m7i.large", 2, "0.11");
    add_type(&mut fleet, "m7i.xlarge", 4, "0.22");
    add_type(&mut fleet, "m7i.medium", 1, "0.05");
    // The other node has no price, and so gets a row of its own.
    fleet.nodes[0].price = Some(m5_price);

    let without_m5 = json!([
        {"key": "karpenter.k8s.aws/instance-family", "operator": "NotIn", "values": ["m5"]},
    ]);
    let impact = edit_starter("NodePool", REQUIREMENTS, without_m5, &fleet);

    let sums: Vec<_> = impact
        .cost
        .iter()
        .filter(|row| row.group == CostRange::ALL)
        .map(|row| json!([row.nodes, row.before, row.least_after, row.most_after]))
        .collect();
    assert_eq!(
        sums,
        [
            json!([1, null, null, null]),
            json!([1, "0.096", "0.1", "0.11"])
        ]
    );

    let allowed = impact.pools[0].types_after.as_ref().unwrap();
    assert_eq!(allowed.instance_types.len(), 4);
}
