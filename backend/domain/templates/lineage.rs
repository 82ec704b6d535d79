//! Works out a node's lineage: the templates, and their revisions, that it was launched from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::base::time::Time;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::records::record::NodeRecord;
use crate::domain::templates::kind::{Home, Role, TemplateKind};
use crate::domain::templates::kinds::{self, KINDS};
use crate::domain::templates::machines::{self, MachineGroup, Traits};

/// What a revision passes on to its nodes. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Legacy {
    /// The class that a pool names.
    pub class: Option<Reference>,
    /// The hash that Karpenter gave the revision, and writes on each node launched from it.
    pub hash: Option<String>,
    /// The disks that a class gives each node.
    pub disks: Vec<Disk>,
    /// The machines that a file makes.
    pub groups: Vec<MachineGroup>,
}

impl Legacy {
    /// Asks a manifest's kind what the manifest passes on.
    pub fn of(manifest: &Value, hash: Option<String>) -> Self {
        let mut legacy = Self {
            hash,
            ..Self::default()
        };
        let Some(kind) = kinds::of_manifest(manifest) else {
            return legacy;
        };

        match &kind.home {
            Home::Cluster(api) => match &api.role {
                Role::Pool(pool) => legacy.class = (pool.class_of)(manifest),
                Role::Class { disks } => legacy.disks = disks(manifest),
            },
            Home::File(file) => {
                if let Some(groups) = file.groups {
                    legacy.groups = groups(manifest);
                }
            }
        }
        legacy
    }
}

/// A revision that has been in effect. All lists of them here are oldest first.
#[derive(Debug)]
pub struct LiveRevision {
    pub number: i32,
    pub kind: String,
    pub name: String,
    /// When it took effect.
    pub live_at: Time,
    pub legacy: Legacy,
}

impl LiveRevision {
    fn is_of(&self, template: &Reference) -> bool {
        self.kind == template.kind && self.name == template.name
    }
}

/// One of a node's templates, and the revision that the node was launched from if that is known.
pub type Link<'a> = (Reference, Option<&'a LiveRevision>);

/// Links a node to its pool and to its class.
pub fn of<'a>(record: &NodeRecord, revisions: &'a [LiveRevision]) -> Vec<Link<'a>> {
    let node = &record.snapshot;
    let mut links = Vec::new();
    let mut class = node.claim.as_ref().and_then(|claim| claim.class.clone());

    for kind in KINDS {
        if let Some(pool_kind) = kind.pool()
            && let Some(pool_name) = node.label(pool_kind.node_label)
        {
            let pool = Reference::new(kind.name, pool_name);
            let revision = revision_at_launch(record, &pool, revisions);
            if class.is_none() {
                class = class_named_by(&pool, revision, revisions);
            }
            // The node exists, so Karpenter found its class, however the reference is spelt.
            class = class.map(pool_kind.class_meant);
            links.push((pool, revision));
            break;
        }
    }

    if let Some(class) = class {
        let revision = revision_at_launch(record, &class, revisions);
        links.push((class, revision));
    }
    links
}

/// The class that a pool named at a node's launch. Where that is not known, the one it names now.
fn class_named_by(
    pool: &Reference,
    at_launch: Option<&LiveRevision>,
    revisions: &[LiveRevision],
) -> Option<Reference> {
    let revision = at_launch.or_else(|| revisions.iter().rfind(|revision| revision.is_of(pool)))?;
    revision.legacy.class.clone()
}

/// The revision of a template that a node was launched from.
fn revision_at_launch<'a>(
    record: &NodeRecord,
    template: &Reference,
    revisions: &'a [LiveRevision],
) -> Option<&'a LiveRevision> {
    let api = kinds::named(&template.kind).and_then(TemplateKind::api);
    let node_hash = api.and_then(|api| record.snapshot.annotation(api.hash_annotation));
    let has_nodes_hash = |revision: &&LiveRevision| {
        node_hash.is_some() && revision.legacy.hash.as_deref() == node_hash
    };

    let launched_at = record.requested_at.unwrap_or(record.started_at);
    let mut of_template = revisions.iter().filter(|revision| revision.is_of(template));
    let mut before_launch = of_template
        .clone()
        .filter(|revision| revision.live_at <= launched_at);

    // The hash settles a race between an edit and a launch.
    if let Some(revision) = before_launch.clone().rfind(has_nodes_hash) {
        return Some(revision);
    }
    // An upgrade of Karpenter rewrites hashes, so that only the time is left to go by.
    if let Some(revision) = before_launch.next_back() {
        return Some(revision);
    }
    // The node is older than every revision that we know, but one of them may still be its own.
    of_template.find(has_nodes_hash)
}

/// Links a node to its provisioner's files, and fills the gaps of its record from them.
pub fn of_files<'a>(record: &mut NodeRecord, revisions: &'a [LiveRevision]) -> Vec<Link<'a>> {
    // A file that lists no machines holds for every node. Of the others, only the one whose
    // group the node belongs to does.
    let mut linked = Vec::new();
    let mut groups = Vec::new();
    for revision in files_at_start(record, revisions) {
        if revision.legacy.groups.is_empty() {
            linked.push(revision);
        }
        for group in &revision.legacy.groups {
            groups.push(GroupInFile { revision, group });
        }
    }

    let traits = Traits {
        name: record.name(),
        pool: record.class.pool.as_deref(),
        labels: &record.snapshot.labels,
    };
    let best = machines::best_fits(&groups, |candidate| candidate.group.fit(traits));
    // If two groups fit alike, it is not known which is the node's.
    if let [only] = best.as_slice() {
        only.group.supply(record);
        linked.push(only.revision);
    }

    linked
        .into_iter()
        .map(|revision| {
            (
                Reference::new(&revision.kind, &revision.name),
                Some(revision),
            )
        })
        .collect()
}

struct GroupInFile<'a> {
    revision: &'a LiveRevision,
    group: &'a MachineGroup,
}

/// For each file of a node's provisioner, the revision at the node's start, or else the first.
fn files_at_start<'a>(record: &NodeRecord, revisions: &'a [LiveRevision]) -> Vec<&'a LiveRevision> {
    let mut by_template = BTreeMap::new();
    for revision in revisions {
        let Some(file) = kinds::named(&revision.kind).and_then(TemplateKind::file) else {
            continue;
        };
        if Some(file.provisioner) != record.class.provisioner {
            continue;
        }

        let chosen = by_template
            .entry((&revision.kind, &revision.name))
            .or_insert(revision);
        if revision.live_at <= record.started_at {
            *chosen = revision;
        }
    }
    by_template.into_values().collect()
}

/// Gives a node the disks of its class. If its revision is not known, the first is the guess.
pub fn add_disks(record: &mut NodeRecord, links: &[Link], revisions: &[LiveRevision]) {
    let Some(billing) = &mut record.billing else {
        return;
    };

    for (template, at_launch) in links {
        let revision =
            at_launch.or_else(|| revisions.iter().find(|revision| revision.is_of(template)));
        if let Some(revision) = revision
            && !revision.legacy.disks.is_empty()
        {
            billing.disks = revision.legacy.disks.clone();
            billing.disks_are_guessed = at_launch.is_none();
        }
    }
}
