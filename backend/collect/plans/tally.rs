//! Counts what the files hold: against the limits of a plan, and for the notes on what was skipped.

use std::collections::BTreeMap;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::{clean, count, listed};

/// How many names a note lists before it only counts the rest.
const MOST_NAMED: usize = 12;

/// Something of which the files of one plan may hold only so much.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Bytes,
    Objects,
    /// Each Pod counts, and each replica that a workload or an autoscaler asks for. A dump thus
    /// counts a Deployment's pod three times, and Kubernetes supports 150,000 in a cluster.
    Pods,
    Templates,
    Machines,
}

impl Limit {
    pub const fn most(self) -> u64 {
        match self {
            Self::Bytes => 1 << 30,
            Self::Objects => 1_000_000,
            Self::Pods => 500_000,
            Self::Templates => 1_000,
            Self::Machines => 40_000,
        }
    }

    pub fn refusal(self) -> Invalid {
        let limit = match self {
            Self::Bytes => "1 GiB of files",
            Self::Objects => "1,000,000 objects",
            Self::Pods => "500,000 pods, counting each Pod and each replica",
            Self::Templates => "1,000 pools and node classes",
            Self::Machines => "40,000 Nodes and NodeClaims",
        };
        Invalid::new(format!("A plan takes at most {limit}."))
    }
}

#[derive(Default)]
pub struct Tally {
    used: BTreeMap<Limit, u64>,
    demands: BTreeMap<String, Demand>,
    skipped_kinds: BTreeMap<String, u64>,
    pub idle_hooks: u64,
    pub cron_jobs: u64,
    /// The pools and classes whose faults do not bear on the plan.
    pub faulty_templates: Names,
    pub unknown_fields: Names,
}

#[derive(Default)]
struct Demand {
    replicas: u64,
    /// A StatefulSet's pod counts once for each of its claims, since each is expanded.
    weight: u64,
}

/// The first few of any number of names.
#[derive(Default)]
pub struct Names {
    first: Vec<String>,
    others: u64,
}

impl Names {
    /// Only a name that is kept is worked out.
    pub fn add(&mut self, name: impl FnOnce() -> String) {
        if self.first.len() < MOST_NAMED {
            self.first.push(name());
        } else {
            self.others += 1;
        }
    }

    /// The names as a sentence lists them, or `None` if there are none.
    fn listed(&self) -> Option<String> {
        let others = format!("{} more", self.others);
        let mut names: Vec<&str> = self.first.iter().map(String::as_str).collect();
        if self.others > 0 {
            names.push(&others);
        }
        (!names.is_empty()).then(|| listed(&names))
    }
}

impl Tally {
    pub fn take(&mut self, limit: Limit, amount: u64) -> Result<(), Invalid> {
        let used = self.used.entry(limit).or_default();
        *used = used.saturating_add(amount);
        if *used > limit.most() {
            return Err(limit.refusal());
        }
        Ok(())
    }

    /// Counts what a workload or its autoscaler asks for, whichever of them comes first.
    pub fn take_replicas(
        &mut self,
        workload: &str,
        replicas: u32,
        claims_per_pod: usize,
    ) -> Result<(), Invalid> {
        let demand = self.demands.entry(workload.to_owned()).or_default();
        let counted = demand.replicas * demand.weight;
        demand.replicas = demand.replicas.max(replicas.into());
        demand.weight = demand.weight.max(claims_per_pod as u64).max(1);
        let more = demand.replicas * demand.weight - counted;
        self.take(Limit::Pods, more)
    }

    pub fn skip(&mut self, kind: Option<&str>) {
        let kind = clean(kind.unwrap_or("with no kind"), 63);
        *self.skipped_kinds.entry(kind).or_default() += 1;
    }

    /// What the plan leaves out or assumes, as whole sentences.
    pub fn notes(&self) -> Vec<String> {
        let mut kinds = Names::default();
        for (kind, objects) in &self.skipped_kinds {
            kinds.add(|| format!("{objects} {kind}"));
        }

        let mut notes = Vec::new();
        if let Some(kinds) = kinds.listed() {
            notes.push(format!("Objects of other kinds were skipped: {kinds}."));
        }
        if self.idle_hooks > 0 {
            let hooks = count(self.idle_hooks, "Helm hook");
            notes.push(format!(
                "The plan leaves out {hooks} that no install or upgrade runs, such as a test."
            ));
        }
        if self.cron_jobs > 0 {
            let cron_jobs = count(self.cron_jobs, "CronJob");
            notes.push(format!(
                "Schedules were not checked: the plan has one run of {cron_jobs} going on now."
            ));
        }
        if let Some(templates) = self.faulty_templates.listed() {
            notes.push(format!(
                "The plan passes over faults in {templates}, which \
                 `nodeledger template validate` lists."
            ));
        }
        if let Some(fields) = self.unknown_fields.listed() {
            notes.push(format!(
                "Fields that are unknown, or in the wrong place, were skipped: {fields}."
            ));
        }
        notes
    }
}
