//! Changing parts of a text and nothing around them, in any syntax.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::Value;
use similar::{Algorithm, capture_diff_slices_deadline};

/// After this long, lists are lined up less closely.
const PATIENCE: Duration = Duration::from_secs(1);

/// The changes to one text. They may not overlap.
pub struct Splices<'a> {
    pub text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

/// What becomes of an entry of a list or map, in the order of the text.
pub enum Slot<New> {
    /// It stays, by its index before the change. Its value may change.
    Kept(usize),
    Removed(usize),
    Added(New),
}

/// How the items of a list become those of another.
pub struct Alignment<'a> {
    pub slots: Vec<Slot<&'a Value>>,
    /// The new value of each item that is kept, by its old index.
    pub kept: Vec<(usize, &'a Value)>,
}

/// Equal items are kept. Between those, an old item and a new one in the same place count as one that was edited.
pub fn align<'a>(before: &[Value], after: &'a [Value]) -> Alignment<'a> {
    let old_texts: Vec<_> = before.iter().map(Value::to_string).collect();
    let new_texts: Vec<_> = after.iter().map(Value::to_string).collect();
    let deadline = Some(Instant::now() + PATIENCE);
    let mut alignment = Alignment {
        slots: Vec::new(),
        kept: Vec::new(),
    };
    for stretch in capture_diff_slices_deadline(Algorithm::Myers, &old_texts, &new_texts, deadline)
    {
        let mut new_items = after[stretch.new_range()].iter();
        for index in stretch.old_range() {
            match new_items.next() {
                Some(item) => {
                    alignment.slots.push(Slot::Kept(index));
                    alignment.kept.push((index, item));
                }
                None => alignment.slots.push(Slot::Removed(index)),
            }
        }
        alignment.slots.extend(new_items.map(Slot::Added));
    }
    alignment
}

impl<New> Slot<New> {
    pub fn written(self, write: impl FnOnce(New) -> String) -> Slot<String> {
        match self {
            Self::Kept(index) => Slot::Kept(index),
            Self::Removed(index) => Slot::Removed(index),
            Self::Added(new) => Slot::Added(write(new)),
        }
    }
}

impl<'a> Splices<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            changes: Vec::new(),
        }
    }

    pub fn replace(&mut self, range: Range<usize>, with: impl Into<String>) {
        self.changes.push((range, with.into()));
    }

    /// Insertions at one offset come out in the order in which they were made.
    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace(offset..offset, text);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    /// The changed text, whose new lines end as its old ones do. `None` if changes overlap.
    pub fn apply(mut self) -> Option<String> {
        let line_end = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        self.changes
            .sort_by_key(|(range, _)| (range.start, range.end));
        let mut changed = String::new();
        let mut copied = 0;
        for (range, with) in &self.changes {
            changed.push_str(self.text.get(copied..range.start)?);
            changed.push_str(&with.replace('\n', line_end));
            copied = range.end;
        }
        changed.push_str(self.text.get(copied..)?);
        Some(changed)
    }

    /// Empty for a range that the text does not have.
    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn rest(&self, offset: usize) -> &'a str {
        self.slice(offset..self.text.len())
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.slice(0..offset)
            .rfind('\n')
            .map_or(0, |newline| newline + 1)
    }

    /// Where the line after that of an offset starts.
    pub fn next_line(&self, offset: usize) -> usize {
        self.rest(offset)
            .find('\n')
            .map_or(self.text.len(), |newline| offset + newline + 1)
    }

    /// The whole lines that a range touches.
    pub fn lines(&self, range: Range<usize>) -> Range<usize> {
        self.line_start(range.start)..self.next_line(range.end)
    }

    /// What stands before an offset on its line.
    pub fn margin(&self, offset: usize) -> &'a str {
        self.slice(self.line_start(offset)..offset)
    }

    pub fn starts_line(&self, offset: usize) -> bool {
        let before = self.slice(0..offset).trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    pub fn after_spaces(&self, offset: usize) -> usize {
        self.text.len() - self.rest(offset).trim_start_matches([' ', '\t']).len()
    }

    /// Whether at most a comment follows an offset on its line.
    fn ends_line(&self, offset: usize) -> bool {
        let rest = self.rest(self.after_spaces(offset));
        ["\n", "\r", "#", "//"]
            .iter()
            .any(|start| rest.starts_with(start))
    }

    /// Adds and removes entries between brackets or braces, with their commas. `inside` is just after the opening one.
    pub fn edit_bracketed(
        &mut self,
        inside: usize,
        entries: &[Range<usize>],
        slots: Vec<Slot<String>>,
    ) {
        if slots.iter().all(|slot| matches!(slot, Slot::Kept(_))) {
            return;
        }
        let cells: Vec<_> = entries
            .iter()
            .map(|entry| self.cell(entry.clone()))
            .collect();
        let has_last_comma = cells.last().is_some_and(|cell| cell.comma.is_some());
        // With a line for each entry, a comment on that line is about the entry.
        let is_tall = !cells.is_empty()
            && cells
                .iter()
                .all(|cell| self.starts_line(cell.entry.start) && self.ends_line(cell.end));
        let margin = entries.first().map_or("", |first| self.margin(first.start));
        let extents: Vec<_> = cells
            .iter()
            .map(|cell| {
                if is_tall {
                    self.lines(cell.entry.start..cell.end)
                } else {
                    cell.entry.start..cell.end
                }
            })
            .collect();

        let last = slots
            .iter()
            .rposition(|slot| !matches!(slot, Slot::Removed(_)));
        let separator = if is_tall { "," } else { ", " };
        let mut cursor = extents.first().map_or(inside, |first| first.start);
        for (position, slot) in slots.into_iter().enumerate() {
            let needs_comma = has_last_comma || Some(position) != last;
            match slot {
                Slot::Kept(index) => {
                    match cells[index].comma {
                        None if needs_comma => self.insert(cells[index].entry.end, separator),
                        Some(comma) if !needs_comma => self.remove(comma..cells[index].end),
                        _ => {}
                    }
                    cursor = extents[index].end;
                }
                Slot::Removed(index) => {
                    self.remove(extents[index].clone());
                    cursor = extents[index].end;
                }
                Slot::Added(entry) => {
                    let comma = if needs_comma { separator } else { "" };
                    let line = if is_tall {
                        format!("{margin}{entry}{comma}\n")
                    } else {
                        format!("{entry}{comma}")
                    };
                    self.insert(cursor, line);
                }
            }
        }
    }

    fn cell(&self, entry: Range<usize>) -> Cell {
        let next = self.text.len() - self.rest(entry.end).trim_start().len();
        if !self.rest(next).starts_with(',') {
            return Cell {
                end: entry.end,
                entry,
                comma: None,
            };
        }
        // The space before a comment is the comment's.
        let end = if self.ends_line(next + 1) {
            next + 1
        } else {
            self.after_spaces(next + 1)
        };
        Cell {
            entry,
            comma: Some(next),
            end,
        }
    }
}

/// An entry between brackets, with what separates it from the next.
struct Cell {
    entry: Range<usize>,
    comma: Option<usize>,
    end: usize,
}

pub fn line_at(text: &str, offset: usize) -> u64 {
    text.bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count() as u64
        + 1
}
