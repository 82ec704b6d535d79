//! Reads a YAML text into values, and notes where each value is written.
//!
//! The parser gives a stream of events, such as "a map starts" or "a scalar". This file builds two
//! trees from them: the JSON value, and a [`Place`] of the same shape. The text comes from users,
//! so its depth and the expansion of its aliases are limited.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StructureStyle};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::field::FieldPath;
use crate::domain::manifests::yaml::scalar::non_string_value;

const MAX_DEPTH: usize = 64;

/// What all aliases together may expand to, as bytes of JSON.
const MAX_EXPANSION: usize = 1 << 20;

/// The most text that one object of a stream may take. An API server stores at most 1.5 MiB.
pub const MAX_OBJECT_BYTES: usize = 16 << 20;

/// The anchor id that the parser gives a value without an anchor.
const NO_ANCHOR: usize = 0;

/// One document of a YAML text.
pub struct Parsed {
    pub value: Value,
    pub place: Place,
    /// This document's part of the text.
    pub text: String,
}

/// Where a value is written, with the places of the values in it. Offsets are bytes of the whole
/// text.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub line: u64,
    /// Where its key is written. The range is empty unless the value is in a map.
    pub(super) key: Range<usize>,
    pub(super) start: usize,
    pub(super) end: usize,
    /// Whether it is a map or list in block style, which has a line for each entry and no brackets.
    pub(super) is_block: bool,
    /// The id of its anchor (`&name`), if it has one.
    pub(super) anchor: Option<usize>,
    /// The id of the anchor that it repeats, if it is an alias (`*name`).
    pub(super) alias: Option<usize>,
    /// A map's `<<` entries, which merge other maps into it. What they bring in is not among its
    /// children.
    pub(super) merges: Vec<Place>,
    /// The places of a map's values by key, or of a list's items by index.
    pub children: BTreeMap<String, Place>,
}

impl Place {
    /// The place of a value in another syntax, of which only the line is known.
    pub fn at(line: u64, children: BTreeMap<String, Place>) -> Self {
        Self {
            line,
            children,
            ..Self::default()
        }
    }

    pub(super) fn find(&self, path: &FieldPath) -> Option<&Self> {
        let mut place = self;
        for step in path.steps() {
            place = place.children.get(&step.token())?;
        }
        Some(place)
    }

    /// The line of a field. For a field that is not written, it is that of its nearest parent.
    pub fn line_of(&self, path: &FieldPath) -> u64 {
        let mut place = self;
        for step in path.steps() {
            match place.children.get(&step.token()) {
                Some(child) => place = child,
                None => break,
            }
        }
        place.line
    }

    /// Like [`line_of`](Self::line_of), for a field as a message names it, such as
    /// `spec.containers[0].resources.limits.nvidia.com/gpu`.
    pub fn line_of_name(&self, name: &str) -> u64 {
        let name = name.trim_start_matches(['.', '[', ']', '\'']);
        // A key may have dots, so the longest one that fits is meant. It sorts after the others.
        for (key, child) in self.children.iter().rev() {
            if let Some(rest) = name.strip_prefix(key.as_str())
                && (rest.is_empty() || rest.starts_with(['.', '[', ']', '\'']))
            {
                return child.line_of_name(rest);
            }
        }
        self.line
    }
}

/// Reads the documents of a text, and leaves out the empty ones.
pub fn read(text: &str) -> Result<Vec<Parsed>, Invalid> {
    let mut reader = Reader::of(text, Parser::new_from_str(text));

    let mut roots = Vec::new();
    let mut starts = Vec::new();
    while let Some(token) = reader.next_token()? {
        if let Event::DocumentStart { .. } = token.event {
            // Whatever stands before the first document, such as a comment, belongs to it.
            let start = if starts.is_empty() {
                0
            } else {
                token.range().start
            };
            starts.push(start);
            roots.push(reader.next_node(0)?);
        }
    }

    let mut documents = Vec::new();
    for (index, root) in roots.into_iter().enumerate() {
        if root.value.is_null() {
            continue;
        }
        let end = starts.get(index + 1).copied().unwrap_or(text.len());
        let part = text.get(starts[index]..end).unwrap_or_default();
        documents.push(Parsed {
            value: root.value,
            place: root.place,
            text: without_start_marker(part).to_owned(),
        });
    }
    Ok(documents)
}

/// Takes what [`stream`] reads.
pub trait ItemSink {
    /// Gets each item as soon as it is read, and returns it if it is to stay in its list.
    fn offer(&mut self, item: Node) -> Result<Option<Node>, Invalid>;

    /// Gets each document, with the items that have stayed.
    fn document(&mut self, document: Node) -> Result<(), Invalid>;
}

/// Reads a text of any size, and holds only one document or item at a time. The items are those of
/// a document that is a list, or of its field `items`.
pub fn stream(text: &str, sink: &mut impl ItemSink) -> Result<(), Invalid> {
    let mut reader = Reader::of(text, Parser::new_from_str(text));
    while let Some(token) = reader.next_token()? {
        if !matches!(token.event, Event::DocumentStart { .. }) {
            continue;
        }
        reader.anchors.clear();
        let first = reader.require_token()?;
        reader.object_start = Some(first.range().start);

        let document = if matches!(first.event, Event::MappingStart { .. }) {
            let mut place = Place::at(first.line(), BTreeMap::new());
            let value = reader.map_with(&mut place, 1, |reader, name| {
                let first = reader.require_token()?;
                match name {
                    "items" => reader.offer_items(first, sink),
                    _ => reader.node(first, 1),
                }
            })?;
            Node { value, place }
        } else {
            reader.offer_items(first, sink)?
        };
        sink.document(document)?;
    }
    Ok(())
}

/// The fault of an object that is longer than [`MAX_OBJECT_BYTES`].
pub fn too_long(line: u64) -> Invalid {
    let mebibytes = MAX_OBJECT_BYTES >> 20;
    Invalid::new(format!("One object may have at most {mebibytes} MiB.")).on_line(line)
}

/// Reads a text that is known to have one document. It returns `None` if the text cannot be read.
pub(super) fn read_one(text: &str) -> Option<Parsed> {
    read(text).ok()?.pop()
}

fn without_start_marker(document: &str) -> &str {
    document
        .strip_prefix("---\n")
        .or(document.strip_prefix("---\r\n"))
        .unwrap_or(document)
}

/// One of the parser's events, with the part of the text that caused it.
struct Token<'a> {
    event: Event<'a>,
    span: Span,
}

impl Token<'_> {
    fn range(&self) -> Range<usize> {
        self.span.byte_range().unwrap_or_default()
    }

    fn line(&self) -> u64 {
        self.span.start.line() as u64
    }

    fn is_merge_key(&self) -> bool {
        matches!(
            &self.event,
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<"
        )
    }
}

/// A value that has been read, with its place.
pub struct Node {
    pub value: Value,
    pub place: Place,
}

/// A value that has an anchor, and so can be repeated by an alias.
struct Anchored {
    value: Value,
    depth: usize,
    json_bytes: usize,
}

struct Reader<'a, Events> {
    text: &'a str,
    events: Events,
    anchors: HashMap<usize, Anchored>,
    /// What the aliases so far have expanded to, as bytes of JSON.
    expansion: usize,
    /// Where the last value or key that was read ends.
    last_end: usize,
    /// In a stream, where the text begins whose values are being held.
    object_start: Option<usize>,
}

impl<'a, Events> Reader<'a, Events>
where
    Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>,
{
    fn of(text: &'a str, events: Events) -> Self {
        Self {
            text,
            events,
            anchors: HashMap::new(),
            expansion: 0,
            last_end: 0,
            object_start: None,
        }
    }

    /// The next event that bears on a value, or `None` at the end of the text.
    fn next_token(&mut self) -> Result<Option<Token<'a>>, Invalid> {
        for parsed in &mut self.events {
            let (event, span) = parsed.map_err(|error| syntax_error(self.text, &error))?;
            if !matches!(event, Event::Comment { .. } | Event::Anchor { .. }) {
                return Ok(Some(Token { event, span }));
            }
        }
        Ok(None)
    }

    fn require_token(&mut self) -> Result<Token<'a>, Invalid> {
        self.next_token()?
            .ok_or_else(|| Invalid::new("The YAML ends too soon."))
    }

    fn next_node(&mut self, depth: usize) -> Result<Node, Invalid> {
        let first = self.require_token()?;
        self.node(first, depth)
    }

    /// Reads the whole value that starts with `first`. `depth` counts the maps and lists around it.
    fn node(&mut self, first: Token<'a>, depth: usize) -> Result<Node, Invalid> {
        let range = first.range();
        if let Some(object_start) = self.object_start
            && range.start > object_start + MAX_OBJECT_BYTES
        {
            return Err(too_long(first.line()));
        }
        let mut place = Place {
            line: first.line(),
            start: range.start,
            end: range.end,
            ..Place::default()
        };

        let value = match first.event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                place.anchor = anchor(anchor_id);
                let is_unquoted = matches!(style, ScalarStyle::Plain { .. });
                let may_be_left_out = is_unquoted && matches!(value.as_ref(), "" | "~");
                self.narrow_scalar(&mut place, may_be_left_out);

                let is_tagged_string = tag.is_some_and(|tag| tag.to_string().ends_with("str"));
                if is_unquoted
                    && !is_tagged_string
                    && let Some(typed) = non_string_value(&value)
                {
                    typed
                } else {
                    Value::String(value.into_owned())
                }
            }
            Event::Alias { anchor_id, .. } => {
                place.alias = Some(anchor_id);
                self.expand_alias(anchor_id, depth, place.line)?
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } if depth >= MAX_DEPTH => {
                return Err(too_deep(place.line));
            }
            Event::SequenceStart {
                style, anchor_id, ..
            } => {
                place.anchor = anchor(anchor_id);
                place.is_block = style == StructureStyle::Block;
                self.list(&mut place, depth + 1)?
            }
            Event::MappingStart {
                style, anchor_id, ..
            } => {
                place.anchor = anchor(anchor_id);
                place.is_block = style == StructureStyle::Block;
                self.map(&mut place, depth + 1)?
            }
            _ => {
                let message = "This is not valid YAML: a value is missing.";
                return Err(Invalid::new(message).on_line(place.line));
            }
        };

        self.last_end = place.end;
        if let Some(anchor_id) = place.anchor {
            let anchored = Anchored {
                value: value.clone(),
                depth: depth_of(&value),
                json_bytes: value.to_string().len(),
            };
            self.anchors.insert(anchor_id, anchored);
        }
        Ok(Node { value, place })
    }

    /// Cuts a scalar's place down to what is really written for it.
    fn narrow_scalar(&self, place: &mut Place, may_be_left_out: bool) {
        // A block scalar's span takes in the blank lines after it.
        if let Some(until_end) = self.text.get(..place.end) {
            place.end = until_end.trim_end().len();
        }
        place.end = place.end.max(place.start);

        // The parser puts a value that is left out, as in `key:`, at whatever comes next.
        let written = self.text.get(place.start..place.end).unwrap_or_default();
        if written.is_empty() || (may_be_left_out && written != "~") {
            place.start = self.last_end;
            place.end = self.last_end;
        }
    }

    fn expand_alias(
        &mut self,
        anchor_id: usize,
        depth: usize,
        line: u64,
    ) -> Result<Value, Invalid> {
        // An anchor is stored when its value ends, so an alias inside that value finds nothing.
        let Some(anchored) = self.anchors.get(&anchor_id) else {
            return Err(Invalid::new("An alias refers to itself.").on_line(line));
        };
        self.expansion += anchored.json_bytes;
        if self.expansion > MAX_EXPANSION {
            return Err(Invalid::new("The aliases expand to more than 1 MiB.").on_line(line));
        }
        if depth + anchored.depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        Ok(anchored.value.clone())
    }

    /// The first token of the next entry of a map or list, or `None` at its end.
    fn next_entry(&mut self, collection: &mut Place) -> Result<Option<Token<'a>>, Invalid> {
        let token = self.require_token()?;
        if !matches!(
            token.event,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. }
        ) {
            return Ok(Some(token));
        }
        // Brackets end with the closing one. A block ends with its last entry.
        if !collection.is_block {
            collection.end = token.range().end;
        }
        Ok(None)
    }

    fn list(&mut self, place: &mut Place, depth: usize) -> Result<Value, Invalid> {
        let mut items = Vec::new();
        while let Some(token) = self.next_entry(place)? {
            let item = self.node(token, depth)?;
            place.end = item.place.end;
            place.children.insert(items.len().to_string(), item.place);
            items.push(item.value);
        }
        Ok(items.into())
    }

    /// Reads the value that starts with `first`. If it is a list, it keeps only the items that the
    /// sink gives back.
    fn offer_items(&mut self, first: Token<'a>, sink: &mut impl ItemSink) -> Result<Node, Invalid> {
        if !matches!(first.event, Event::SequenceStart { .. }) {
            return self.node(first, 1);
        }
        let mut place = Place::at(first.line(), BTreeMap::new());
        let mut kept = Vec::new();
        while let Some(token) = self.next_entry(&mut place)? {
            let item = self.node(token, 2)?;
            if let Some(item) = sink.offer(item)? {
                place.children.insert(kept.len().to_string(), item.place);
                kept.push(item.value);
            } else if kept.is_empty() {
                self.object_start = Some(self.last_end);
            }
        }
        let value = kept.into();
        Ok(Node { value, place })
    }

    fn map(&mut self, place: &mut Place, depth: usize) -> Result<Value, Invalid> {
        self.map_with(place, depth, |reader, _| reader.next_node(depth))
    }

    /// Reads a map. `read_entry` is given each key, and reads its value.
    fn map_with(
        &mut self,
        place: &mut Place,
        depth: usize,
        mut read_entry: impl FnMut(&mut Self, &str) -> Result<Node, Invalid>,
    ) -> Result<Value, Invalid> {
        let mut fields = Map::new();
        let mut to_merge = Vec::new();
        while let Some(token) = self.next_entry(place)? {
            let is_merge = token.is_merge_key();
            let key = self.node(token, depth)?;
            let name = key_text(key.value, key.place.line)?;

            let mut entry = read_entry(self, &name)?;
            entry.place.line = key.place.line;
            entry.place.key = key.place.start..key.place.end;
            place.end = entry.place.end.max(key.place.end);

            if is_merge {
                place.merges.push(entry.place);
                match entry.value {
                    Value::Array(maps) => to_merge.extend(maps),
                    map => to_merge.push(map),
                }
            } else if let Some(first) = place.children.get(&name) {
                return Err(repeated_key(&name, first.line).on_line(key.place.line));
            } else {
                place.children.insert(name.clone(), entry.place);
                fields.insert(name, entry.value);
            }
        }

        // The map's own keys win over merged ones, and an earlier merge wins over a later one.
        for merged in to_merge {
            let Value::Object(merged) = merged else {
                return Err(Invalid::new("Only maps can be merged with <<.").on_line(place.line));
            };
            for (name, value) in merged {
                fields.entry(name).or_insert(value);
            }
        }
        Ok(fields.into())
    }
}

fn anchor(anchor_id: usize) -> Option<usize> {
    (anchor_id != NO_ANCHOR).then_some(anchor_id)
}

fn key_text(key: Value, line: u64) -> Result<String, Invalid> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string()),
        _ => {
            let message = "A key must be text. Fill in a placeholder such as {{ x }} first.";
            Err(Invalid::new(message).on_line(line))
        }
    }
}

/// How many levels of maps and lists a value has.
fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

fn syntax_error(text: &str, error: &ScanError) -> Invalid {
    let line = error.marker().line();
    let mut message = format!("This is not valid YAML: {}.", clean(&error.info(), 200));

    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    if written.contains("${") || written.contains("{{") {
        message.push_str(" Fill in its placeholder first, or put it in quotes.");
    }
    Invalid::new(message).on_line(line as u64)
}

fn too_deep(line: u64) -> Invalid {
    Invalid::new(format!(
        "A template may be at most {MAX_DEPTH} levels deep."
    ))
    .on_line(line)
}

fn repeated_key(name: &str, first_line: u64) -> Invalid {
    let name = clean(name, 100);
    Invalid::new(format!(
        "The key {name:?} is given twice; it is also on line {first_line}."
    ))
}
