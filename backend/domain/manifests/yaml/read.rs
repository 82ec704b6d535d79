//! Reading YAML within limits.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::field::FieldPath;

const MAX_DEPTH: usize = 64;
/// What all aliases together may expand to, as bytes of JSON.
const MAX_EXPANSION: usize = 1 << 20;

pub struct Parsed {
    pub value: Value,
    pub place: Place,
    /// This document's part of the text.
    pub text: String,
}

/// Where a value is written. Offsets are bytes of the whole text.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub line: u64,
    /// Of the key under which a map has it.
    pub(super) key: Range<usize>,
    pub(super) start: usize,
    pub(super) end: usize,
    /// Whether it is a map or list with a line for each entry.
    pub(super) is_block: bool,
    /// The id of the anchor that it has.
    pub(super) anchor: Option<usize>,
    /// The id of the anchor that it repeats.
    pub(super) alias: Option<usize>,
    /// A map's `<<` entries. What they bring in is not among its children.
    pub(super) merges: Vec<Place>,
    /// By key or index.
    pub children: BTreeMap<String, Place>,
}

impl Place {
    /// For a value of another syntax, of which only the line is known.
    pub fn at(line: u64, children: BTreeMap<String, Place>) -> Self {
        Self {
            line,
            children,
            ..Self::default()
        }
    }

    pub(super) fn find(&self, path: &FieldPath) -> Option<&Self> {
        path.0
            .iter()
            .try_fold(self, |place, step| place.children.get(&step.token()))
    }

    /// The line of a field, or else of the nearest one around it.
    pub fn line_of(&self, path: &FieldPath) -> u64 {
        let inner = path.0.iter().scan(self, |place, step| {
            *place = place.children.get(&step.token())?;
            Some(place.line)
        });
        inner.last().unwrap_or(self.line)
    }
}

type Located<'a> = (Event<'a>, Span);

struct Reader<'a, Events> {
    text: &'a str,
    events: Events,
    /// Each anchored value, with its depth and size.
    anchors: HashMap<usize, (Value, usize, usize)>,
    expansion: usize,
    /// Of the last value or key that was read.
    last_end: usize,
}

/// The documents that are not empty.
pub fn read(text: &str) -> Result<Vec<Parsed>, Invalid> {
    let events = Parser::new_from_str(text).map(|event| {
        event.map_err(|error| {
            let line = error.marker().line();
            let hint = match text.lines().nth(line.saturating_sub(1)) {
                Some(written) if written.contains("${") || written.contains("{{") => {
                    " Fill in its placeholder first, or put it in quotes."
                }
                _ => "",
            };
            Invalid::new(format!(
                "This is not valid YAML: {}.{hint}",
                clean(&error.info(), 200)
            ))
            .on_line(line as u64)
        })
    });
    let mut reader = Reader {
        text,
        events,
        anchors: HashMap::new(),
        expansion: 0,
        last_end: 0,
    };
    let (mut documents, mut starts) = (Vec::new(), Vec::new());
    while let Some((event, span)) = reader.events.next().transpose()? {
        if let Event::DocumentStart { .. } = event {
            starts.push(if starts.is_empty() {
                0
            } else {
                offsets(span).0
            });
            let first = reader.next()?;
            documents.push(reader.value(first, 0)?);
        }
    }
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    let parts = starts
        .iter()
        .zip(ends)
        .map(|(start, end)| text.get(*start..end).unwrap_or_default());
    let documents = documents
        .into_iter()
        .zip(parts)
        .filter(|((value, _), _)| !value.is_null());
    let without_marker = |part: &str| {
        part.strip_prefix("---\n")
            .or(part.strip_prefix("---\r\n"))
            .unwrap_or(part)
            .to_owned()
    };
    Ok(documents
        .map(|((value, place), part)| Parsed {
            value,
            place,
            text: without_marker(part),
        })
        .collect())
}

fn offsets(span: Span) -> (usize, usize) {
    span.byte_range()
        .map_or((0, 0), |range| (range.start, range.end))
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

impl<'a, Events: Iterator<Item = Result<Located<'a>, Invalid>>> Reader<'a, Events> {
    fn next(&mut self) -> Result<Located<'a>, Invalid> {
        loop {
            let located = self
                .events
                .next()
                .ok_or_else(|| Invalid::new("The YAML ends too soon."))??;
            if !matches!(located.0, Event::Comment { .. } | Event::Anchor { .. }) {
                return Ok(located);
            }
        }
    }

    fn value(
        &mut self,
        (event, span): Located<'a>,
        depth: usize,
    ) -> Result<(Value, Place), Invalid> {
        let ((start, end), line) = (offsets(span), span.start.line() as u64);
        let fault = |message: &str| Invalid::new(message).on_line(line);
        let too_deep = || fault("A template may be at most 64 levels deep.");
        let mut place = Place {
            line,
            start,
            end,
            ..Place::default()
        };
        let (value, anchor) = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                // A block scalar's span takes in the blank lines after it.
                place.end = self
                    .text
                    .get(..end)
                    .map_or(end, |before| before.trim_end().len())
                    .max(start);
                // The parser puts a value that is left out at whatever comes next.
                let written = self.text.get(start..place.end).unwrap_or_default();
                let is_implied = matches!(style, ScalarStyle::Plain { .. })
                    && ["", "~"].contains(&value.as_ref());
                if written.is_empty() || (is_implied && written != "~") {
                    place.start = self.last_end;
                    place.end = self.last_end;
                }
                let is_text = tag.is_some_and(|tag| tag.to_string().ends_with("str"));
                let is_plain = matches!(style, ScalarStyle::Plain { .. }) && !is_text;
                (
                    is_plain
                        .then(|| plain(&value))
                        .flatten()
                        .unwrap_or_else(|| value.into_owned().into()),
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let (value, levels, size) = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or_else(|| fault("An alias refers to itself."))?;
                place.alias = Some(anchor_id);
                self.expansion += size;
                if self.expansion > MAX_EXPANSION {
                    return Err(fault("The aliases expand to more than 1 MiB."));
                }
                (
                    Some(value)
                        .filter(|_| depth + levels <= MAX_DEPTH)
                        .ok_or_else(too_deep)?
                        .clone(),
                    0,
                )
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } if depth >= MAX_DEPTH => {
                return Err(too_deep());
            }
            Event::SequenceStart {
                style, anchor_id, ..
            } => {
                place.is_block = style == StructureStyle::Block;
                (self.list(&mut place, depth + 1)?, anchor_id)
            }
            Event::MappingStart {
                style, anchor_id, ..
            } => {
                place.is_block = style == StructureStyle::Block;
                (self.map(&mut place, depth + 1)?, anchor_id)
            }
            _ => return Err(fault("This is not valid YAML: a value is missing.")),
        };
        self.last_end = place.end;
        if anchor != 0 {
            place.anchor = Some(anchor);
            self.anchors.insert(
                anchor,
                (value.clone(), depth_of(&value), value.to_string().len()),
            );
        }
        Ok((value, place))
    }

    /// The start of a collection's next entry, or `None` at its end.
    fn entry(&mut self, collection: &mut Place) -> Result<Option<Located<'a>>, Invalid> {
        let (event, span) = self.next()?;
        let is_end = matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. });
        if is_end && !collection.is_block {
            collection.end = offsets(span).1;
        }
        Ok((!is_end).then_some((event, span)))
    }

    fn list(&mut self, place: &mut Place, depth: usize) -> Result<Value, Invalid> {
        let mut items = Vec::new();
        while let Some(start) = self.entry(place)? {
            let (item, child) = self.value(start, depth)?;
            place.end = child.end;
            place.children.insert(items.len().to_string(), child);
            items.push(item);
        }
        Ok(items.into())
    }

    fn map(&mut self, place: &mut Place, depth: usize) -> Result<Value, Invalid> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        while let Some(start) = self.entry(place)? {
            let is_merge = matches!(&start.0, Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<");
            let (key, key_place) = self.value(start, depth)?;
            let fault = |message: String| Invalid::new(message).on_line(key_place.line);
            let key = match key {
                Value::String(key) => key,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                _ => {
                    return Err(fault(
                        "A key must be text. Fill in a placeholder such as {{ x }} first."
                            .to_owned(),
                    ));
                }
            };
            let start = self.next()?;
            let (value, child) = self.value(start, depth)?;
            place.end = child.end.max(key_place.end);
            let child = Place {
                line: key_place.line,
                key: key_place.start..key_place.end,
                ..child
            };
            if is_merge {
                place.merges.push(child);
                merged.extend(if let Value::Array(maps) = value {
                    maps
                } else {
                    vec![value]
                });
            } else if let Some(first) = place.children.get(&key) {
                return Err(fault(format!(
                    "The key {:?} is given twice; it is also on line {}.",
                    clean(&key, 100),
                    first.line
                )));
            } else {
                place.children.insert(key.clone(), child);
                fields.insert(key, value);
            }
        }
        for map in merged {
            let Value::Object(map) = map else {
                return Err(Invalid::new("Only maps can be merged with <<.").on_line(place.line));
            };
            fields = map.into_iter().chain(fields).collect();
        }
        Ok(fields.into())
    }
}

/// What an unquoted word means, unless it is text. kubectl follows YAML 1.1, where `yes` is true and `010` is 8.
pub(super) fn plain(word: &str) -> Option<Value> {
    match word {
        "" | "~" | "null" | "Null" | "NULL" => return Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            return Some(true.into());
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            return Some(false.into());
        }
        _ if !word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => return None,
        _ => {}
    }
    let digits = word.replace('_', "");
    let in_radix = |(prefix, radix)| {
        i64::from_str_radix(digits.strip_prefix(prefix)?, radix)
            .ok()
            .filter(|_| !digits.contains(['+', '-']))
    };
    let whole = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(in_radix)
        .or(digits.parse().ok());
    whole.map(Value::from).or_else(|| {
        let number = digits
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())?;
        Some(if number.fract() == 0.0 && number.abs() < 1e15 {
            (number as i64).into()
        } else {
            number.into()
        })
    })
}
