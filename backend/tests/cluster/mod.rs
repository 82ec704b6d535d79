//! Against a real kube-apiserver.

mod churn;
mod connecting;
mod crashes;
mod faults;
mod history;
mod nodes;
mod pods;
mod prices;
mod provisioners;
mod replicas;
