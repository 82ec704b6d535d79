//! Against a real kube-apiserver.

mod connecting;
mod faults;
mod history;
mod nodes;
mod pods;
mod prices;
mod provisioners;
