//! The planner, which works out what Karpenter would do with a cluster's pods.

pub mod machine_type;
pub mod planner;
pub mod scenario;
pub mod view;
