//! Against a real kube-apiserver.

mod connecting;
mod faults;
mod nodes;
mod prices;
