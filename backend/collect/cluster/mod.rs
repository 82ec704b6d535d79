//! Watching a Kubernetes cluster.

mod connect;
mod discovery;
mod fault;
mod guards;
mod kinds;
pub mod kubeconfig;
mod link;
mod probe;
mod request;
mod session;
mod templates;
mod watch;

pub use connect::Credentials;
pub use fault::Fault;
pub use session::Session;
