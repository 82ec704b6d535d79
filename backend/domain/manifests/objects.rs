//! Splits a text into Kubernetes objects, in all the forms that kubectl reads and prints.
//!
//! Those are YAML documents, JSON values one after another, arrays, and lists with `items`. A dump
//! of a cluster is one very large list, so the objects are handed over one at a time.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::yaml::read::{self, ItemSink, MAX_OBJECT_BYTES, Node, Place};

/// Matches the start of JSON. YAML can begin with a bracket too, but seldom quotes its keys.
static JSON_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\A[\s\[]*\{\s*""#).expect("the pattern is valid"));

/// One document of a text, or one item of a list. It need not be a map.
pub struct Object<'a> {
    pub value: Value,
    /// The line on which it begins.
    pub line: u64,
    written: Written<'a>,
}

enum Written<'a> {
    Yaml(Place),
    /// The object's own text, in which a field is looked for only when it has a fault.
    Json(&'a str),
}

impl Object<'_> {
    /// Gives a fault of this object the line of its field.
    pub fn locate(&self, fault: Invalid) -> Invalid {
        let field = fault.field.as_deref().unwrap_or_default();
        let line = match &self.written {
            Written::Yaml(place) => place.line_of_name(field),
            Written::Json(text) => match read::read(text).as_deref() {
                Ok([parsed]) => self.line + parsed.place.line_of_name(field) - 1,
                _ => self.line,
            },
        };
        fault.on_line(line)
    }
}

type Visit<'v> = &'v mut dyn FnMut(Object) -> Result<(), Invalid>;

/// Calls `visit` with each object of a text, until it or the text has a fault.
pub fn for_each(text: &str, visit: Visit) -> Result<(), Invalid> {
    if JSON_START.is_match(text) {
        let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        match values.collect::<Result<Vec<_>, _>>() {
            Ok(values) => return JsonText::new(text, visit).read(&values),
            Err(error) if !is_yaml_after_all(text) => return Err(json_fault(&error, 1)),
            Err(_) => {}
        }
    }
    read::stream(text, &mut YamlSink { visit })
}

/// kubectl reads as YAML what is not quite JSON: it has a comment, a last comma or a `---`.
fn is_yaml_after_all(text: &str) -> bool {
    text.contains("\n---") || (text.len() <= MAX_OBJECT_BYTES / 16 && read::read(text).is_ok())
}

/// The kind of the items of a list: `Pod` for a `PodList`, and nothing for a `List`. It is `None`
/// for what is no list.
fn kind_of_items(kind: &str) -> Option<&str> {
    kind.strip_suffix("List")
}

/// An API server leaves the kind out of the items of a list.
fn fill_in(item: &mut Value, field: &str, text: Option<&str>) {
    if let Some(text) = text
        && !text.is_empty()
        && let Some(fields) = item.as_object_mut()
    {
        fields.entry(field).or_insert_with(|| text.into());
    }
}

struct YamlSink<'v> {
    visit: Visit<'v>,
}

impl YamlSink<'_> {
    fn hand_over(&mut self, node: Node) -> Result<(), Invalid> {
        if node.value.is_null() {
            return Ok(());
        }
        (self.visit)(Object {
            value: node.value,
            line: node.place.line,
            written: Written::Yaml(node.place),
        })
    }
}

impl ItemSink for YamlSink<'_> {
    fn offer(&mut self, item: Node) -> Result<Option<Node>, Invalid> {
        // kubectl prints a list's kind after its items, so an item with no kind has to wait.
        if item.value.get("kind").is_none() {
            return Ok(Some(item));
        }
        self.hand_over(item)?;
        Ok(None)
    }

    fn document(&mut self, mut document: Node) -> Result<(), Invalid> {
        if document.value.as_array().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let items = document.value.get_mut("items").map(Value::take);
        let Some(items) = items else {
            return self.hand_over(document);
        };
        let kind = document.value["kind"].as_str().and_then(kind_of_items);
        if kind.is_none() {
            return self.hand_over(document);
        }
        let Value::Array(items) = items else {
            return Ok(());
        };

        let mut list_place = document.place.children.remove("items").unwrap_or_default();
        for (index, mut value) in items.into_iter().enumerate() {
            fill_in(&mut value, "kind", kind);
            fill_in(
                &mut value,
                "apiVersion",
                document.value["apiVersion"].as_str(),
            );
            let place = list_place.children.remove(&index.to_string());
            let place = place.unwrap_or_else(|| list_place.clone());
            self.hand_over(Node { value, place })?;
        }
        Ok(())
    }
}

/// A list whose items have not been read yet.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonList<'a> {
    api_version: Option<String>,
    kind: String,
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

struct JsonText<'a, 'v> {
    text: &'a str,
    visit: Visit<'v>,
    /// Where the last object began, as an offset and as a line.
    offset: usize,
    line: u64,
}

impl<'a, 'v> JsonText<'a, 'v> {
    fn new(text: &'a str, visit: Visit<'v>) -> Self {
        Self {
            text,
            visit,
            offset: 0,
            line: 1,
        }
    }

    fn read(&mut self, values: &[&'a RawValue]) -> Result<(), Invalid> {
        for value in values {
            let items: Vec<&RawValue> = match serde_json::from_str(value.get()) {
                Ok(items) => items,
                Err(_) => vec![value],
            };
            for item in items {
                self.read_list_or_object(item)?;
            }
        }
        Ok(())
    }

    fn read_list_or_object(&mut self, written: &'a RawValue) -> Result<(), Invalid> {
        if let Ok(list) = serde_json::from_str::<JsonList>(written.get())
            && let Some(kind) = kind_of_items(&list.kind)
        {
            for item in &list.items {
                let mut object = self.parse(item.get())?;
                fill_in(&mut object.value, "kind", Some(kind));
                fill_in(&mut object.value, "apiVersion", list.api_version.as_deref());
                (self.visit)(object)?;
            }
            return Ok(());
        }
        let object = self.parse(written.get())?;
        (self.visit)(object)
    }

    /// Reads a part of the text. The parts must come in their order, since lines are counted on.
    fn parse(&mut self, part: &'a str) -> Result<Object<'a>, Invalid> {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.line += self.text[self.offset..offset].matches('\n').count() as u64;
        self.offset = offset;

        if part.len() > MAX_OBJECT_BYTES {
            return Err(read::too_long(self.line));
        }
        let value = serde_json::from_str(part).map_err(|error| json_fault(&error, self.line))?;
        Ok(Object {
            value,
            line: self.line,
            written: Written::Json(part),
        })
    }
}

/// The fault of a piece of JSON that begins on `first_line`.
fn json_fault(error: &serde_json::Error, first_line: u64) -> Invalid {
    let message = error.to_string();
    let (cause, _place) = message.split_once(" at line ").unwrap_or((&message, ""));
    let line = first_line + error.line().saturating_sub(1) as u64;
    Invalid::new(format!("This is not valid JSON: {cause}.")).on_line(line)
}
