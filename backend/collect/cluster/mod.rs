//! Watching a Kubernetes cluster.

mod discovery;
mod fault;
mod kinds;
pub mod kubeconfig;
mod session;
mod templates;
mod token;
mod watch;

pub use fault::Fault;
pub use session::Session;
