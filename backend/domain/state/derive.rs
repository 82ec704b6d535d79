//! Deriving each machine's complete record from its objects and the evidence around them.
//!
//! It takes two steps, because which evidence is worth reading depends on the machines:
//! [`BareNode::group`] needs only the objects, and [`BareNode::complete`] adds the evidence.

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::history::explain::{self, Explanation};
use crate::domain::kubernetes::reference::Reference;
use crate::domain::prices::shape::Size;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::domain::records::tenure::Tenure;
use crate::domain::records::{capacity_labels, disks, gpus, group, profiles};
use crate::domain::state::evidence::ClusterEvidence;
use crate::domain::templates::lineage::{self, Link, LiveRevision};

/// One machine's objects, and the record that they give by themselves.
pub struct BareNode<'a> {
    pub record: NodeRecord,
    pub objects: Vec<&'a Object>,
}

/// All that is derived for one machine.
pub struct DerivedNode {
    pub record: NodeRecord,
    pub explanation: Explanation,
    /// The templates that the node was launched from, at most one of each kind.
    pub templates: Vec<TemplateLink>,
    /// The objects that the record was made from.
    pub object_ids: Vec<ObjectId>,
}

/// A template that a node was launched from.
#[derive(PartialEq, Eq, Hash)]
pub struct TemplateLink {
    pub template: Reference,
    /// The number of the revision that was in effect, if that is known.
    pub revision: Option<i32>,
}

impl<'a> BareNode<'a> {
    /// Sorts objects into machines, and gives each machine its record.
    pub fn group(objects: &'a [Object]) -> Vec<Self> {
        let mut nodes = Vec::new();
        for objects in group::group(objects) {
            if let Some(record) = NodeRecord::of(&objects) {
                nodes.push(Self { record, objects });
            }
        }
        nodes
    }

    /// Gives the record what its objects do not say, and explains why the node came and went.
    pub fn complete(self, cluster: ClusterId, evidence: &ClusterEvidence) -> DerivedNode {
        let Self {
            mut record,
            objects,
        } = self;
        let revisions = &evidence.revisions;

        // What kind of machine it is comes first, since its causes depend on that.
        capacity_labels::supply(&evidence.capacity_labels, &mut record);
        let gpu_cards = evidence.gpu_cards_of_type(&record);
        gpus::supply(&mut record, &objects, gpu_cards);
        let mut files = lineage::of_files(&mut record, revisions);
        files.retain(|(_, revision)| could_have_shaped(*revision, &record));

        let surroundings = &evidence.surroundings;
        let explanation = explain::explain(&surroundings.evidence_for(cluster, &record, &objects));
        explanation.complete(&mut record);

        // What is billed comes last, since the events may have shown that nothing was launched.
        let manifests = lineage::of(&record, revisions);
        lineage::add_disks(&mut record, &manifests, revisions);
        disks::supply(&mut record, &objects);
        profiles::supply(&mut record, &objects);
        if let Some(billing) = &mut record.billing
            && let Some(size) = evidence.fargate_size(&objects)
        {
            billing.size.provisioned = Size::parse_provisioned(size);
        }
        record.tenure = Tenure::of(&record, cluster);

        DerivedNode {
            record,
            explanation,
            templates: first_of_each_kind(manifests.into_iter().chain(files)),
            object_ids: objects.iter().map(|object| object.id).collect(),
        }
    }
}

/// Only Typhoon's files say anything about a node that had ended before they took effect.
fn could_have_shaped(revision: Option<&LiveRevision>, record: &NodeRecord) -> bool {
    let (Some(revision), Some(ended_at)) = (revision, record.ended_at) else {
        return true;
    };
    revision.live_at <= ended_at || record.class.provisioner == Some(Provisioner::Typhoon)
}

fn first_of_each_kind<'a>(links: impl Iterator<Item = Link<'a>>) -> Vec<TemplateLink> {
    let mut kept: Vec<TemplateLink> = Vec::new();
    for (template, revision) in links {
        let has_kind = kept.iter().any(|link| link.template.kind == template.kind);
        if !has_kind {
            kept.push(TemplateLink {
                template,
                revision: revision.map(|revision| revision.number),
            });
        }
    }
    kept
}
