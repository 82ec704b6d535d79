//! Against a real kube-apiserver.

mod connecting;
mod faults;
mod history;
mod nodes;
mod prices;
mod provisioners;
