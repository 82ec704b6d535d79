//! A cluster's state: its live nodes with their requests and hourly rates, and its run rate.

use std::collections::{BTreeSet, HashMap};

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::cluster_lines::{ControlPlane, NodeSite};
use crate::domain::costs::fees::ClusterBilling;
use crate::domain::costs::ledger::{Entries, LedgerLine};
use crate::domain::costs::node_lines::BilledNode;
use crate::domain::costs::profile::Profile;
use crate::domain::costs::run_rate::RunRate;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::shape::Market;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::domain::records::tenure::Payer;
use crate::domain::state::derive::{BareNode, DerivedNode};
use crate::domain::state::evidence::ClusterEvidence;
use crate::domain::state::node::{LiveNode, priced_from};
use crate::domain::state::pods::{PodsByNode, Requests};

/// What has been seen of a cluster. The store, the cluster itself and files can each give this.
pub struct ClusterInputs {
    pub cluster: ClusterId,
    /// The cluster's Nodes and claims, and its instances if a cloud account lists them.
    pub objects: Vec<Object>,
    pub pods: PodsByNode,
    pub evidence: ClusterEvidence,
    /// Who pays for each machine that another cluster had first.
    pub payers: HashMap<NodeId, Payer>,
    /// `None` for a cluster that has never answered, which pays no fees.
    pub control_plane: Option<ControlPlane>,
}

/// What a cluster is and costs at one instant.
pub struct ClusterState {
    pub now: Time,
    pub nodes: Vec<LiveNode>,
    /// The cost lines of the cluster's own fees, such as that for its control plane.
    pub fee_lines: Vec<LedgerLine>,
    /// The clouds' price lists that the nodes and fees need. Where something has no price, these
    /// are the lists to add to the catalogue.
    pub markets: BTreeSet<Market>,
}

impl ClusterState {
    /// Derives the cluster's live nodes, and prices them and its fees as of `now`.
    pub fn of(mut inputs: ClusterInputs, catalog: &Catalog, now: Time) -> Self {
        let live_nodes = derive_live_nodes(&mut inputs, catalog);
        let book = catalog.book();
        let has_monthly_caps = catalog.has_monthly_caps();
        let mut state = Self {
            now,
            nodes: Vec::new(),
            fee_lines: Vec::new(),
            markets: BTreeSet::new(),
        };

        for node in live_nodes {
            let since = match &node.record.billing {
                Some(billing) if !has_monthly_caps => Some(priced_from(billing, now)),
                _ => None,
            };
            let mut entries = Entries::default();
            billed_node(inputs.cluster, &node).add_lines(&mut entries, &book, since, now);

            let pods = inputs.pods.on(node.record.name());
            state.markets.extend(entries.markets);
            state.nodes.push(LiveNode {
                pods: pods.cloned().unwrap_or_default(),
                record: node.record,
                templates: node.templates,
                lines: entries.lines,
            });
        }

        if let Some(control_plane) = inputs.control_plane {
            state.add_fees(inputs.cluster, control_plane, &book);
        }
        state
    }

    fn add_fees(&mut self, cluster: ClusterId, control_plane: ControlPlane, book: &PriceBook) {
        let sites: Vec<_> = self.nodes.iter().map(|node| site(&node.record)).collect();
        let entries = ClusterBilling::locate(cluster, control_plane, &sites).entries(book);
        self.fee_lines = entries.lines;
        self.markets.extend(entries.markets);
    }

    /// What the machines, their disks and the cluster's fees cost by the hour now.
    pub fn run_rate(&self) -> RunRate {
        let node_lines = self.nodes.iter().flat_map(|node| &node.lines);
        let mut run_rate = RunRate::default();
        for line in node_lines.chain(&self.fee_lines) {
            if is_in_force(line, self.now) {
                run_rate.add(line);
            }
        }
        run_rate
    }

    /// What the pods on all live nodes request.
    pub fn requests(&self) -> Requests {
        let mut requests = Requests::default();
        for node in &self.nodes {
            requests.add(node.pods.requests);
        }
        requests
    }
}

fn derive_live_nodes(inputs: &mut ClusterInputs, catalog: &Catalog) -> Vec<DerivedNode> {
    let bare_nodes = BareNode::group(&inputs.objects);

    let evidence = &mut inputs.evidence;
    let gpu_types = catalog.types.iter().filter(|facts| facts.gpus > Some(0));
    evidence.gpu_types.extend(gpu_types.cloned());
    for bare in &bare_nodes {
        note_fargate_size(evidence, &bare.record, &inputs.pods);
    }

    let mut live_nodes = Vec::new();
    for bare in bare_nodes {
        if bare.record.ended_at.is_some() {
            continue;
        }
        let mut node = bare.complete(inputs.cluster, evidence);
        if let Some(payer) = inputs.payers.get(&node.record.id) {
            node.record.defer_to(*payer);
        }
        live_nodes.push(node);
    }
    live_nodes
}

/// Takes a Fargate node's size from its running pod, unless the evidence has one already.
fn note_fargate_size(evidence: &mut ClusterEvidence, record: &NodeRecord, pods: &PodsByNode) {
    if record.class.provisioner == Some(Provisioner::Fargate)
        && let Some(node) = &record.node
        && let Some(on_node) = pods.on(record.name())
        && let Some(size) = &on_node.fargate_size
    {
        let known_size = evidence.fargate_sizes.entry(node.id);
        known_size.or_insert_with(|| size.clone());
    }
}

fn billed_node(cluster: ClusterId, node: &DerivedNode) -> BilledNode {
    let record = &node.record;
    let templates = node.templates.iter().map(|link| link.template.clone());
    BilledNode {
        cluster,
        id: record.id,
        profile: Profile::of_record(record),
        templates: templates.collect(),
        // Labels only group costs, and change no rate.
        labels: Vec::new(),
        billing: record.billing.clone(),
    }
}

fn site(record: &NodeRecord) -> NodeSite {
    NodeSite {
        cloud: record.class.cloud,
        region: record.class.region.clone(),
        provisioner: record.class.provisioner,
        has_joined: record.registered_at.is_some(),
        started_at: record.started_at,
    }
}

fn is_in_force(line: &LedgerLine, now: Time) -> bool {
    line.is_live && line.starts_at <= now && line.ends_at.is_none_or(|end| now < end)
}
