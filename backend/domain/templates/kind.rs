//! The interface that every kind of template has.

use serde_json::Value;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::yaml::edit;
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::drift::{Drift, Edit};
use crate::domain::templates::file::Syntax;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::form::Section;
use crate::domain::templates::placeholder::Filler;
use crate::domain::templates::setting::Setting;

#[derive(Debug)]
pub struct TemplateKind {
    pub name: &'static str,
    pub home: Home,
    pub starters: &'static [Starter],
    /// The types and defaults of its `spec` in an API version, for when there is no CRD to ask.
    pub schema: fn(&str) -> Value,
    /// The rules that a schema does not hold, and the warnings.
    pub check: fn(&Subject, &mut Findings),
    /// The common fields of a manifest.
    pub form: fn(&Value) -> Vec<Section>,
    /// What a node gets, also where the manifest is silent.
    pub settings: fn(&Value) -> Vec<Setting>,
    /// Whether an edit replaces one of its nodes.
    pub drift: fn(&Edit, &FleetNode) -> Option<Drift>,
}

/// Where the templates of a kind take effect.
#[derive(Debug)]
pub enum Home {
    Cluster(Api),
    File(File),
}

#[derive(Debug)]
pub struct Api {
    pub group: &'static str,
    /// Newest first.
    pub versions: &'static [&'static str],
    pub plural: &'static str,
    /// The watch that finds it in clusters.
    pub resource: Resource,
    /// The annotation in which its controller keeps a hash of the fields that replace nodes.
    pub hash_annotation: &'static str,
}

/// A file that another tool reads. It is held as a manifest whose `spec` is the file's content.
#[derive(Debug)]
pub struct File {
    pub provisioner: Provisioner,
    pub syntax: Syntax,
    pub name: &'static str,
    /// Whether it is written as a manifest already.
    pub has_envelope: bool,
    /// The template's name, if a file's content is of this kind.
    pub claims: fn(&Value) -> Option<String>,
    /// Writes the defaults into a `spec`, where they depend on more than a schema can say.
    pub fill: fn(&mut Value),
    /// Who fills in its placeholders, in a version of its format.
    pub filler: fn(&str) -> Filler,
    /// What puts the exported file into effect.
    pub command: &'static str,
    /// What changing one field does, in words.
    pub effect: fn(&Edit, &FieldPath) -> String,
}

/// A text to begin with.
#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Starter {
    pub id: &'static str,
    pub title: &'static str,
    pub source: &'static str,
}

impl TemplateKind {
    /// Whether it is one of open-source Karpenter's, which have had several API versions.
    pub fn is_karpenters(&self) -> bool {
        ["karpenter.sh", "karpenter.k8s.aws"].contains(&self.group())
    }

    /// Whether it makes a pool, as opposed to describing the machines of pools.
    pub fn is_pool(&self) -> bool {
        self.group() == "karpenter.sh"
    }

    pub fn api(&self) -> Option<&Api> {
        if let Home::Cluster(api) = &self.home {
            Some(api)
        } else {
            None
        }
    }

    pub fn file(&self) -> Option<&File> {
        if let Home::File(file) = &self.home {
            Some(file)
        } else {
            None
        }
    }

    /// Empty for a file.
    pub fn group(&self) -> &str {
        self.api().map_or("", |api| api.group)
    }

    /// Changes a text of this kind as little as it takes to say `value`.
    pub fn edit(&self, text: &str, value: &Value) -> String {
        match self.file() {
            Some(file) => file.edit(text, value),
            None => edit::edit(text, value),
        }
    }

    /// A field as its text has it.
    pub fn field_name(&self, path: &FieldPath) -> String {
        let is_wrapped = self.file().is_some_and(|file| !file.has_envelope) && path.0.len() > 1;
        FieldPath(path.0[usize::from(is_wrapped)..].to_vec()).to_string()
    }
}
