//! Sorting a text into the templates that it holds.

use serde_json::Value;

use super::{
    KINDS, Kind,
    field::FieldPath,
    file, karpenter,
    lineage::Reference,
    manifest,
    yaml::{self, Parsed, Place},
};
use crate::domain::{invalid::Invalid, text::clean};

pub const MAX_BYTES: usize = 1 << 20;
const MAX_DOCUMENTS: usize = 200;

/// One template of a text.
#[derive(Clone, Debug)]
pub struct Document {
    pub kind: &'static Kind,
    pub value: Value,
    /// Its part of the text, as typed.
    pub text: String,
    pub(super) place: Place,
}

/// A text, read.
#[derive(Debug)]
pub struct Source {
    pub documents: Vec<Document>,
    /// One for each document of another kind.
    pub skipped: Vec<Invalid>,
}

impl Document {
    pub fn name(&self) -> &str {
        let metadata = &self.value["metadata"];
        metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or_default()
    }

    /// A file has no name of its own, so it takes that of the template of which it is a revision.
    pub fn belongs_to(&mut self, template: &str) {
        if self.kind.file().is_some() {
            self.value["metadata"]["name"] = template.into();
        }
    }

    /// Whether an object could have its name.
    pub fn has_name(&self) -> bool {
        self.kind.file().is_some()
            || self.value["metadata"]["name"].as_str().is_some_and(karpenter::names::is_subdomain)
    }

    pub fn version(&self) -> &str {
        manifest::version(&self.value)
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind.name, self.name())
    }

    pub(super) fn at(&self, path: &FieldPath, message: impl Into<String>) -> Invalid {
        let field = Some(clean(&self.kind.field_name(path), 400)).filter(|field| !field.is_empty());
        Invalid { field, line: Some(self.place.line_of(path)), message: message.into() }
    }

    /// A message about a field, given as names with dots between them.
    pub fn remark(&self, field: &str, message: impl Into<String>) -> Invalid {
        self.at(&FieldPath::of(field), message)
    }

    /// Its text without status and the server's metadata.
    pub fn export(&self) -> String {
        if self.kind.file().is_some() {
            return self.text.clone();
        }
        let text = yaml::edit(&self.text, &manifest::clean(&self.value));
        if text.ends_with('\n') { text } else { text + "\n" }
    }

    pub fn file_name(&self) -> String {
        let own = self.kind.file().map(|file| file.name.replace('*', self.name()));
        let name = own.unwrap_or_else(|| format!("{}-{}.yaml", self.kind.name, self.name())).to_lowercase();
        name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "")
    }

    /// The class that it is, or that it names.
    pub fn class(&self) -> Reference {
        karpenter::class_of(&self.value).unwrap_or_else(|| Reference::new(self.kind.name, self.name()))
    }

    /// Whether it can be converted to a newer API.
    pub fn is_outdated(&self) -> bool {
        self.kind.is_karpenters() && self.version() != "v1"
    }

    /// Its text, changed as little as it takes to say `value`.
    pub(super) fn edited(&self, value: &Value) -> String {
        self.kind.edit(&self.text, value)
    }

    /// Its text under another name. `None` for a file whose name follows from its content.
    pub fn renamed(&self, name: &str) -> Option<String> {
        let mut value = self.value.clone();
        FieldPath::of("metadata.name").set(&mut value, Some(name.into()));
        (name == self.name() || self.kind.file().is_none_or(|file| file.has_envelope)).then(|| self.edited(&value))
    }
}

impl Source {
    /// Fails unless the text holds at least one template.
    pub fn read(text: &str) -> Result<Self, Vec<Invalid>> {
        if text.len() > MAX_BYTES {
            return Err(vec![Invalid::new("A template may have at most 1 MiB.")]);
        }
        let text = text.trim_start_matches('\u{feff}');
        if let Some(document) = file::read(text).map_err(|fault| vec![fault])? {
            return Ok(Self { documents: vec![document], skipped: Vec::new() });
        }
        let mut parsed = yaml::read(text).map_err(|fault| vec![fault])?;
        if let [only] = parsed.as_mut_slice() {
            only.text = text.to_owned();
        }
        let (mut documents, mut skipped, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for Parsed { value, place, text } in parsed.into_iter().flat_map(unlisted) {
            let line = place.line_of(&FieldPath::of("kind"));
            match kind_of(&value) {
                Ok(Some(kind)) => documents.push(Document { kind, value, text, place }),
                Ok(None) => skipped.push(Invalid::field("kind", foreign(&value)).on_line(line)),
                Err(fault) => faults.push(fault.on_line(place.line_of(&FieldPath::of("apiVersion")))),
            }
        }
        match documents.len() {
            _ if !faults.is_empty() => Err(faults),
            0 if skipped.is_empty() => Err(vec![Invalid::new("The text holds no template.").on_line(1)]),
            0 => Err(skipped),
            1..=MAX_DOCUMENTS => {
                skipped.iter_mut().for_each(|note| note.message.insert_str(0, "Skipped. "));
                Ok(Self { documents, skipped })
            }
            _ => Err(vec![Invalid::new(format!("A text may hold at most {MAX_DOCUMENTS} templates."))]),
        }
    }

    /// The template of a text that must hold just one.
    pub fn read_one(text: &str) -> Result<Document, Vec<Invalid>> {
        let mut documents = Self::read(text)?.documents;
        match documents.get(1) {
            Some(second) => {
                Err(vec![second.remark("kind", "A revision holds one template. Create this one by itself.")])
            }
            None => Ok(documents.remove(0)),
        }
    }
}

/// The items of what `kubectl get -o yaml` prints, or else the document itself.
fn unlisted(mut document: Parsed) -> Vec<Parsed> {
    let is_list = document.value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    let Some(items) = document.value["items"].as_array().filter(|_| is_list) else { return vec![document] };
    let mut places = document.place.children.remove("items").unwrap_or_default().children;
    let item = |(index, value): (usize, &Value)| Parsed {
        text: yaml::emit(value),
        place: places.remove(&index.to_string()).unwrap_or_else(|| document.place.clone()),
        value: value.clone(),
    };
    items.iter().enumerate().map(item).collect()
}

/// `None` for a document that is none of our business.
fn kind_of(value: &Value) -> Result<Option<&'static Kind>, Invalid> {
    let written = value["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = written.split_once('/').unwrap_or((written, ""));
    let Some((kind, api)) = value["kind"].as_str().and_then(Kind::named).and_then(|kind| Some((kind, kind.api()?)))
    else {
        // A misspelt kind in one of our own groups must not be skipped as if it were a Deployment.
        let meant = KINDS.iter().find(|kind| {
            kind.api().is_some_and(|api| api.group == group)
                && value["kind"].as_str().is_none_or(|name| name.eq_ignore_ascii_case(kind.name))
        });
        return meant.map_or(Ok(None), |_| Err(Invalid::field("kind", foreign(value))));
    };
    if group == api.group && api.versions.contains(&version) {
        return Ok(Some(kind));
    }
    // Other projects have NodePools and Provisioners too.
    if group.contains('.') && !group.starts_with("karpenter.") && group != api.group {
        return Ok(None);
    }
    let known: Vec<_> = api.versions.iter().map(|version| format!("{}/{version}", api.group)).collect();
    Err(Invalid::field("apiVersion", format!("must be {} for the kind {}", known.join(" or "), kind.name)))
}

fn foreign(value: &Value) -> String {
    let known = KINDS.iter().filter(|kind| kind.api().is_some()).map(|kind| kind.name).collect::<Vec<_>>().join(", ");
    let known = format!("{known}, and each by itself Typhoon's modules, Luna's values and MKE's files");
    match value["kind"].as_str() {
        Some(kind) => format!("{:?} is not a kind of node template; those are {known}", clean(kind, 100)),
        None => format!("The document has no kind; node templates are {known}"),
    }
}
