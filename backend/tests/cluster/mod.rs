//! Tests how clusters are connected and watched, against a real kube-apiserver.

mod certificates;
mod churn;
mod clocks;
mod connecting;
mod constraints;
mod crashes;
mod faults;
mod history;
mod kubeconfigs;
mod left_out;
mod nodes;
mod pods;
mod prices;
mod provisioners;
mod rebuilds;
mod recordings;
mod replay;
mod replicas;
mod restores;
mod run_rate;
mod signals;
mod socks;
mod spot_labels;
mod watching;
mod who_pays;
