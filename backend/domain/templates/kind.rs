//! The interface between the kinds of template and the code that works for any kind.
//!
//! A kind is a constant of the type [`TemplateKind`]. The constants and their list are in
//! [`kinds`](super::kinds).

use serde_json::Value;

use crate::domain::base::provisioner::Provisioner;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::yaml;
use crate::domain::manifests::{hcl, toml};
use crate::domain::templates::drift::{Drift, Edit};
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::form::section::Section;
use crate::domain::templates::machines::MachineGroup;
use crate::domain::templates::placeholder::Filler;
use crate::domain::templates::setting::Setting;
use crate::domain::templates::syntax::{self, Syntax};
use crate::domain::templates::visibility::screen::ShowInPart;

/// All that is particular to one kind of template, such as Karpenter's NodePool.
#[derive(Debug)]
pub struct TemplateKind {
    /// The `kind` of its manifests.
    pub name: &'static str,
    pub home: Home,
    pub starters: &'static [Starter],
    /// The fields that viewers may see, as a [list](super::visibility::harmless).
    pub harmless_fields: &'static str,
    /// Gives the types and defaults of the `spec` in an API version, for when there is no CRD.
    pub schema: fn(version: &str) -> Value,
    /// Applies the rules that a schema cannot express, and gives warnings.
    pub check: fn(&Subject, &mut Findings),
    /// Lists the common fields, which the editor's form offers.
    pub form: fn(manifest: &Value) -> Vec<Section>,
    /// Lists what a node gets, also where the manifest is silent.
    pub settings: fn(manifest: &Value) -> Vec<Setting>,
    /// Says of each node why an edit replaces it, or gives `None` for one that stays. It takes all
    /// nodes at once, so that it can read the edit once for thousands of them.
    pub drift: fn(&Edit, &[&FleetNode]) -> Vec<Option<Drift>>,
}

/// Where the templates of a kind take effect.
#[derive(Debug)]
pub enum Home {
    /// They are objects in a cluster, which nodeledger watches and can apply.
    Cluster(Api),
    /// They are files that another tool reads, which nodeledger only exports.
    File(File),
}

/// How a cluster's API server serves a kind.
#[derive(Debug)]
pub struct Api {
    pub group: &'static str,
    /// The API versions, newest first.
    pub versions: &'static [&'static str],
    /// The kind's name in the paths of the API, such as `nodepools`.
    pub plural: &'static str,
    /// The watch that finds the kind's objects in clusters.
    pub resource: Resource,
    /// The annotation in which the controller keeps a hash of the fields that replace nodes.
    pub hash_annotation: &'static str,
    /// Whether the API versions follow the releases of open-source Karpenter.
    pub is_karpenters: bool,
    pub role: Role,
}

/// What an object in a cluster does for nodes.
#[derive(Debug)]
pub enum Role {
    /// It makes a pool of nodes, and names a class for them.
    Pool(Pool),
    /// It is a class: it describes the machines of the pools that name it.
    Class {
        /// Lists the disks that each node gets.
        disks: fn(manifest: &Value) -> Vec<Disk>,
    },
}

/// How a pool is linked to its nodes and to its class.
#[derive(Debug)]
pub struct Pool {
    /// The label that has the pool's name on each of its nodes.
    pub node_label: &'static str,
    /// Gives the class that a pool's manifest names.
    pub class_of: fn(manifest: &Value) -> Option<Reference>,
    /// Gives the class that a reference leads to, however the reference spells the kind.
    pub class_meant: fn(written: Reference) -> Reference,
}

/// How the files of a kind are recognized, stored and put into effect.
///
/// A file is held as a manifest, so that all other code can treat it like an object.
#[derive(Debug)]
pub struct File {
    /// The tool that reads the file.
    pub provisioner: Provisioner,
    pub syntax: Syntax,
    /// The name of an export. A `*` stands for the template's name.
    pub name: &'static str,
    pub layout: Layout,
    /// Recognizes a file of this kind.
    pub claims: Claim,
    /// Recognizes a stored revision that no kind `claims`, since it must still open.
    pub claims_revision: Option<Claim>,
    /// Writes the defaults that depend on more than a schema can say.
    pub fill_defaults: Option<fn(spec: &mut Value)>,
    /// Says who fills in the placeholders, in a version of the file's format.
    pub filler: fn(version: &str) -> Filler,
    /// Lists the machines that the file makes, if the files of this kind count them.
    pub groups: Option<fn(manifest: &Value) -> Vec<MachineGroup>>,
    /// This is set for files whose passwords are never stored, not even encrypted.
    pub secret_removal: Option<SecretRemoval>,
    /// Handles the fields of which viewers may see a part.
    pub show_in_part: Option<ShowInPart>,
    /// The shell command that puts an export into effect.
    pub command: &'static str,
    /// Says in words what changing one field does.
    pub effect: fn(&Edit, &FieldPath) -> String,
}

/// Gives the template's name if a file's content is of a certain kind, and otherwise `None`.
pub type Claim = fn(content: &Value) -> Option<String>;

/// How a file's content becomes a manifest.
#[derive(Debug, PartialEq, Eq)]
pub enum Layout {
    /// The whole content becomes the manifest's `spec`.
    Bare,
    /// The file is written as a manifest already, but its `kind` is not ours.
    Manifest {
        /// The values of `kind` that the file's tool accepts. The first is the usual one.
        tool_kinds: &'static [&'static str],
    },
}

/// How passwords and keys are taken out of a file before anything is stored.
#[derive(Debug)]
pub struct SecretRemoval {
    /// Gives a file's text without its secrets, or `None` if it has none.
    pub without_secrets: fn(&File, text: &str, manifest: &Value) -> Option<String>,
    /// A text that has this word may hold such a file among other documents.
    pub marker: &'static str,
    /// Guesses whether a line has a secret, for a text that cannot be read as such a file.
    pub may_hold_secret: fn(line: &str) -> bool,
}

/// A text to begin with.
#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Starter {
    pub id: &'static str,
    pub title: &'static str,
    pub source: &'static str,
}

impl TemplateKind {
    /// How clusters serve this kind. A file has no API.
    pub fn api(&self) -> Option<&Api> {
        match &self.home {
            Home::Cluster(api) => Some(api),
            Home::File(_) => None,
        }
    }

    /// How the files of this kind are handled, if it is a kind of file.
    pub fn file(&self) -> Option<&File> {
        match &self.home {
            Home::Cluster(_) => None,
            Home::File(file) => Some(file),
        }
    }

    /// How the pools of this kind are linked to nodes and classes, if it is a kind of pool.
    pub fn pool(&self) -> Option<&Pool> {
        match &self.api()?.role {
            Role::Pool(pool) => Some(pool),
            Role::Class { .. } => None,
        }
    }

    /// Whether it makes a pool, as opposed to describing the machines of pools.
    pub fn is_pool(&self) -> bool {
        self.pool().is_some()
    }

    /// Whether it is one of open-source Karpenter's kinds, which have had several API versions.
    pub fn is_karpenters(&self) -> bool {
        self.api().is_some_and(|api| api.is_karpenters)
    }

    /// Whether its templates are Terraform files, whose values can be expressions.
    pub fn is_terraform(&self) -> bool {
        self.file().is_some_and(|file| file.syntax == Syntax::Hcl)
    }

    /// Whether its templates are files whose whole content is held under `spec`.
    pub fn is_bare_file(&self) -> bool {
        self.file().is_some_and(|file| file.layout == Layout::Bare)
    }

    /// The API group, which is empty for a file.
    pub fn group(&self) -> &str {
        self.api().map_or("", |api| api.group)
    }

    /// Changes a text of this kind as little as it takes to say `manifest`.
    pub fn edit(&self, text: &str, manifest: &Value) -> String {
        match self.file() {
            Some(file) => file.edit(text, manifest),
            None => yaml::edit::edit(text, manifest),
        }
    }

    /// Names a field as the template's text has it. A bare file has no `spec` in its text.
    pub fn field_name(&self, path: &FieldPath) -> String {
        let FieldPath(steps) = path;
        if self.is_bare_file() && steps.len() > 1 {
            FieldPath(steps[1..].to_vec()).to_string()
        } else {
            path.to_string()
        }
    }
}

impl File {
    /// Changes a file's text as little as it takes to say `manifest`.
    pub fn edit(&self, text: &str, manifest: &Value) -> String {
        let spec = &manifest["spec"];
        match self.syntax {
            Syntax::Hcl => hcl::edit(text, spec),
            Syntax::Toml => toml::edit(text, spec),
            Syntax::Yaml if self.layout == Layout::Bare => yaml::edit::edit(text, spec),
            Syntax::Yaml => self.edit_manifest(text, manifest),
        }
    }

    /// Takes over only the `spec` and a new name, so that the file keeps its tool's `kind`.
    fn edit_manifest(&self, text: &str, manifest: &Value) -> String {
        let mut content = syntax::last_yaml_document(text).unwrap_or_default();
        content["spec"] = manifest["spec"].clone();

        let old_name = (self.claims)(&content);
        if old_name.is_some_and(|old_name| manifest["metadata"]["name"] != old_name) {
            content["metadata"] = manifest["metadata"].clone();
        }
        yaml::edit::edit(text, &content)
    }
}
