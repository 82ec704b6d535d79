//! Works out which nodes a pod's volumes can be attached to.

use foldhash::HashMap;

use crate::domain::kubernetes::cluster_objects::{
    ClusterObjects, StorageClass, Volume, VolumeClaim,
};
use crate::domain::kubernetes::selector::Selector;
use crate::domain::plans::scenario::PodGroup;
use crate::domain::plans::solver::model::labels::{Dictionary, HOSTNAME};
use crate::domain::plans::solver::model::release::Release;
use crate::domain::plans::solver::model::requirements::Requirements;

/// The choices multiply with each volume of a pod, so only this many are kept.
const MOST_CHOICES: usize = 64;

/// Where a pod's volumes let it run.
#[derive(Default)]
pub struct VolumeNeeds {
    /// A node must meet one of these. A pod whose volumes go anywhere has none.
    pub choices: Vec<Requirements>,
    /// Whether no node can have all of the volumes, or one of them can never be made.
    pub is_impossible: bool,
    /// Whether a claim, its volume or its class is not in the scenario.
    pub is_partly_unknown: bool,
    /// Whether a volume is on one node's own disk. Karpenter overlooks that.
    pub has_local_volume: bool,
}

/// A cluster's claims, volumes and classes by their names.
pub struct Storage<'a> {
    claims: HashMap<&'a str, HashMap<&'a str, &'a VolumeClaim>>,
    volumes: HashMap<&'a str, &'a Volume>,
    classes: &'a [StorageClass],
    release: Release,
}

impl<'a> Storage<'a> {
    pub fn new(objects: &'a ClusterObjects, release: Release) -> Self {
        let mut storage = Self {
            claims: HashMap::default(),
            volumes: HashMap::default(),
            classes: &objects.storage_classes,
            release,
        };
        for claim in &objects.volume_claims {
            let of_namespace = storage.claims.entry(&claim.namespace).or_default();
            of_namespace.insert(&claim.name, claim);
        }
        for volume in &objects.volumes {
            storage.volumes.insert(&volume.name, volume);
        }
        storage
    }

    pub fn needs_of(&self, pods: &PodGroup, dictionary: &mut Dictionary) -> VolumeNeeds {
        let mut needs = VolumeNeeds::default();
        for name in &pods.volume_claims {
            let of_namespace = self.claims.get(pods.namespace.as_str());
            match of_namespace.and_then(|claims| claims.get(name.as_str())) {
                Some(claim) => self.add_claim(&mut needs, claim, dictionary),
                None => needs.is_partly_unknown = true,
            }
        }
        needs
    }

    fn add_claim(&self, needs: &mut VolumeNeeds, claim: &VolumeClaim, dictionary: &mut Dictionary) {
        if let Some(name) = &claim.volume {
            match self.volumes.get(name.as_str()) {
                Some(volume) => {
                    needs.has_local_volume |= volume.is_local;
                    let terms = self.terms(&volume.required_nodes, volume.is_local, dictionary);
                    needs.add(terms);
                }
                None => needs.is_partly_unknown = true,
            }
            return;
        }

        let mut classes = self.classes.iter();
        let class = match claim.storage_class.as_deref() {
            Some("") => {
                needs.is_impossible = true;
                return;
            }
            Some(name) => classes.find(|class| class.name == name),
            None => classes.find(|class| class.is_default),
        };
        match class {
            Some(class) => needs.add(self.terms(&class.required_nodes, false, dictionary)),
            None => needs.is_partly_unknown = true,
        }
    }

    fn terms(
        &self,
        written: &[Selector],
        is_local: bool,
        dictionary: &mut Dictionary,
    ) -> Vec<Requirements> {
        let most = if self.release.tries_all_volume_terms {
            MOST_CHOICES
        } else {
            1
        };
        let mut terms = Vec::new();
        for term in written.iter().take(most) {
            let mut expressions = term.0.clone();
            if is_local {
                expressions.retain(|expression| dictionary.key(&expression.key) != HOSTNAME);
            }
            let mut requirements = Requirements::default();
            requirements.add_expressions(&expressions, dictionary);
            terms.push(requirements);
        }
        terms
    }
}

impl VolumeNeeds {
    /// Adds one volume, which a node must meet one term of.
    fn add(&mut self, terms: Vec<Requirements>) {
        if terms.is_empty() {
            return;
        }
        if self.choices.is_empty() {
            self.choices = terms;
            return;
        }
        let mut combined = Vec::new();
        for choice in &self.choices {
            for term in &terms {
                let mut both = choice.clone();
                both.add_all(term);
                if both.can_be_met() && combined.len() < MOST_CHOICES {
                    combined.push(both);
                }
            }
        }
        self.is_impossible |= combined.is_empty();
        self.choices = combined;
    }
}
