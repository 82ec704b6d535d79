//! The planner, which works out what Karpenter would do with a cluster's pods.

mod admission;
pub mod catalog;
pub mod change;
pub mod daemons;
pub mod drift;
pub mod gate;
pub mod launch_groups;
pub mod live_templates;
pub mod machine_type;
pub mod node_prices;
pub mod nodes;
pub mod planner;
pub mod pods;
pub mod pool_settings;
pub mod replicas;
pub mod request;
pub mod scenario;
mod solver;
pub mod unread;
pub mod view;
pub mod wording;
