//! Which revisions a node was launched from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::base::time::Time;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::records::record::NodeRecord;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds::karpenter::{self, class_reference, machine};
use crate::domain::templates::kinds::{self, typhoon};
use crate::domain::templates::machines::{self, MachineGroup, Traits};

/// What a revision passes on to its nodes. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Legacy {
    /// The class that a pool names.
    pub class: Option<Reference>,
    pub hash: Option<String>,
    pub disks: Vec<Disk>,
    pub groups: Vec<MachineGroup>,
}

impl Legacy {
    pub fn of(manifest: &Value, hash: Option<String>) -> Self {
        Self {
            class: class_reference::class_of(manifest),
            hash,
            disks: machine::disks(manifest),
            groups: typhoon::groups(manifest),
        }
    }
}

/// A revision that has been in effect.
#[derive(Debug)]
pub struct LiveRevision {
    pub number: i32,
    pub kind: String,
    pub name: String,
    pub live_at: Time,
    pub legacy: Legacy,
}

pub type Link<'a> = (Reference, Option<&'a LiveRevision>);

/// A node's templates, each with the revision that it was launched from if that is known. `revisions` are oldest first.
pub fn of<'a>(record: &NodeRecord, revisions: &'a [LiveRevision]) -> Vec<Link<'a>> {
    let node = &record.snapshot;
    let find = |template: Reference| {
        let hash = kinds::named(&template.kind)
            .and_then(|kind| node.annotation(kind.api()?.hash_annotation));
        let own = || {
            revisions
                .iter()
                .filter(|revision| revision.kind == template.kind && revision.name == template.name)
        };
        let agrees =
            |revision: &&LiveRevision| hash.is_some() && revision.legacy.hash.as_deref() == hash;
        let mut earlier = own().filter(|revision| {
            revision.live_at <= record.requested_at.unwrap_or(record.started_at)
        });
        // The hash settles a race, and speaks for a node that is older than all we know. An upgrade rewrites hashes.
        let found = earlier
            .clone()
            .rfind(agrees)
            .or_else(|| earlier.next_back())
            .or_else(|| own().find(agrees));
        (template, found)
    };
    let labels = [
        ("NodePool", "karpenter.sh/nodepool"),
        ("Provisioner", "karpenter.sh/provisioner-name"),
    ];
    let pool = labels
        .iter()
        .find_map(|(kind, label)| Some(find(Reference::new(kind, node.label(label)?))));
    let claimed = node.claim.as_ref().and_then(|claim| claim.class.clone());
    let class = claimed.or_else(|| {
        let (pool, revision) = pool.as_ref()?;
        let latest = || {
            revisions
                .iter()
                .rfind(|revision| revision.kind == pool.kind && revision.name == pool.name)
        };
        revision.or_else(latest)?.legacy.class.clone()
    });
    // A node that exists was launched by a release that found its class, however the reference is spelt.
    let class = match &pool {
        Some((pool, _)) => {
            class.map(|written| karpenter::class_reference::class_meant(&pool.kind, written))
        }
        None => class,
    };
    pool.into_iter().chain(class.map(find)).collect()
}

/// Links a node to its provisioner's files, and gives it what they know of it and it does not say.
pub fn of_files<'a>(record: &mut NodeRecord, revisions: &'a [LiveRevision]) -> Vec<Link<'a>> {
    let is_own = |revision: &&LiveRevision| {
        kinds::named(&revision.kind)
            .and_then(TemplateKind::file)
            .is_some_and(|file| Some(file.provisioner) == record.class.provisioner)
    };
    let mut in_effect = BTreeMap::new();
    for revision in revisions.iter().filter(is_own) {
        let known = in_effect
            .entry((&revision.kind, &revision.name))
            .or_insert(revision);
        *known = if revision.live_at <= record.started_at {
            revision
        } else {
            known
        };
    }
    let (counting, others): (Vec<_>, Vec<_>) = in_effect
        .into_values()
        .partition(|revision| !revision.legacy.groups.is_empty());
    let groups = counting.into_iter().flat_map(|revision| {
        revision
            .legacy
            .groups
            .iter()
            .map(move |group| (revision, group))
    });
    let found = machines::find(
        groups,
        Traits {
            name: record.name(),
            pool: record.class.pool.as_deref(),
            labels: &record.snapshot.labels,
        },
    );
    if let Some((_, group)) = found {
        group.supply(record);
    }
    others
        .into_iter()
        .chain(found.map(|(revision, _)| revision))
        .map(|revision| {
            (
                Reference::new(&revision.kind, &revision.name),
                Some(revision),
            )
        })
        .collect()
}

/// Gives a node the disks of its templates. Where its revision is not known, the first that is stands in.
pub fn add_disks(record: &mut NodeRecord, links: &[Link], revisions: &[LiveRevision]) {
    let Some(billing) = &mut record.billing else {
        return;
    };
    for (template, own) in links {
        let first = || {
            revisions
                .iter()
                .find(|revision| revision.kind == template.kind && revision.name == template.name)
        };
        if let Some(revision) = own
            .or_else(first)
            .filter(|revision| !revision.legacy.disks.is_empty())
        {
            (billing.disks, billing.disks_are_guessed) =
                (revision.legacy.disks.clone(), own.is_none());
        }
    }
}
