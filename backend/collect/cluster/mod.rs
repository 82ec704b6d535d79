//! Watching a Kubernetes cluster.

mod discovery;
mod fault;
mod kinds;
pub mod kubeconfig;
mod session;
mod watch;

pub use session::Session;
