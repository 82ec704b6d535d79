//! A scenario in the form that the planner searches. Nothing here changes once it is built.

pub mod counters;
pub mod daemons;
pub mod labels;
pub mod pool;
pub mod relaxation;
pub mod release;
pub mod requirements;
pub mod room;
pub mod shape;
pub mod shaping;
pub mod size;
pub mod table;
pub mod types;
pub mod values;
pub mod volumes;
pub mod whole;
