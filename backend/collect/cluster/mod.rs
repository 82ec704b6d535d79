//! Watching a Kubernetes cluster.

mod discovery;
mod fault;
mod kinds;
pub mod kubeconfig;
mod link;
mod probe;
mod request;
mod session;
mod templates;
mod token;
mod watch;

pub use fault::Fault;
pub use session::Session;
