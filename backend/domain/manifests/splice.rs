//! Changes parts of a text, and leaves all around them as it is.
//!
//! A splice puts new text in the place of a range of bytes. The editors of YAML, TOML and HCL
//! collect their splices against the old text, so that the parser's offsets stay valid, and then
//! apply them all at once.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::Value;
use similar::{Algorithm, capture_diff_slices_deadline};

/// After this long, the diff of two lists settles for a result that keeps fewer items.
const ALIGNMENT_TIME_LIMIT: Duration = Duration::from_secs(1);

/// A text, and the changes to make to it. The changes may not overlap. All offsets are bytes of the
/// old text.
pub struct Splices<'a> {
    pub text: &'a str,
    changes: Vec<Splice>,
}

struct Splice {
    range: Range<usize>,
    replacement: String,
}

/// What becomes of one entry of a list or map. Slots are listed in the order of the text.
pub enum Slot<New> {
    /// The entry at this old index stays, though its value may change.
    Kept(usize),
    /// The entry at this old index goes.
    Removed(usize),
    Added(New),
}

/// How the items of one list become those of another.
#[derive(Default)]
pub struct Alignment<'a> {
    pub slots: Vec<Slot<&'a Value>>,
    pub kept: Vec<KeptItem<'a>>,
}

/// An item that stays in its list.
pub struct KeptItem<'a> {
    pub old_index: usize,
    pub new_value: &'a Value,
}

/// Lines up two lists. Equal items are kept. Between those, an old item and a new one in the same
/// position count as one item that was edited.
pub fn align<'a>(before: &[Value], after: &'a [Value]) -> Alignment<'a> {
    let old_texts: Vec<_> = before.iter().map(Value::to_string).collect();
    let new_texts: Vec<_> = after.iter().map(Value::to_string).collect();
    let deadline = Some(Instant::now() + ALIGNMENT_TIME_LIMIT);
    let hunks = capture_diff_slices_deadline(Algorithm::Myers, &old_texts, &new_texts, deadline);

    let mut alignment = Alignment::default();
    for hunk in hunks {
        let mut new_items = after[hunk.new_range()].iter();
        for old_index in hunk.old_range() {
            match new_items.next() {
                Some(new_value) => {
                    alignment.slots.push(Slot::Kept(old_index));
                    alignment.kept.push(KeptItem {
                        old_index,
                        new_value,
                    });
                }
                None => alignment.slots.push(Slot::Removed(old_index)),
            }
        }
        alignment.slots.extend(new_items.map(Slot::Added));
    }
    alignment
}

impl Alignment<'_> {
    /// The slots, with each added item turned into text by `write`.
    pub fn written_slots(&self, write: impl Fn(&Value) -> String) -> Vec<Slot<String>> {
        self.slots
            .iter()
            .map(|slot| match *slot {
                Slot::Kept(index) => Slot::Kept(index),
                Slot::Removed(index) => Slot::Removed(index),
                Slot::Added(item) => Slot::Added(write(item)),
            })
            .collect()
    }
}

impl<'a> Splices<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            changes: Vec::new(),
        }
    }

    pub fn replace(&mut self, range: Range<usize>, replacement: impl Into<String>) {
        self.changes.push(Splice {
            range,
            replacement: replacement.into(),
        });
    }

    /// Insertions at one offset come out in the order in which they were made.
    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace(offset..offset, text);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    /// Returns the changed text, whose new lines end as its old ones do, or `None` if two changes
    /// overlap.
    pub fn apply(mut self) -> Option<String> {
        let line_end = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        self.changes
            .sort_by_key(|splice| (splice.range.start, splice.range.end));

        let mut changed = String::new();
        let mut copied_until = 0;
        for splice in &self.changes {
            changed.push_str(self.text.get(copied_until..splice.range.start)?);
            changed.push_str(&splice.replacement.replace('\n', line_end));
            copied_until = splice.range.end;
        }
        changed.push_str(self.text.get(copied_until..)?);
        Some(changed)
    }

    /// A part of the old text. It is empty for a range that the text does not have.
    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// The old text from an offset on.
    pub fn rest(&self, offset: usize) -> &'a str {
        self.slice(offset..self.text.len())
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.slice(0..offset)
            .rfind('\n')
            .map_or(0, |newline| newline + 1)
    }

    /// The start of the line after the one that holds an offset.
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

    /// Whether only indentation stands before an offset on its line.
    pub fn starts_line(&self, offset: usize) -> bool {
        let before = self.slice(0..offset).trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    /// The first offset from this one on that holds no space or tab.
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

    /// Adds and removes the entries between a pair of brackets or braces, with their commas.
    /// `entries` are where the old entries stand.
    pub fn edit_bracketed(
        &mut self,
        opening_bracket: usize,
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
        let style = self.bracket_style(&cells);
        let last_position = slots
            .iter()
            .rposition(|slot| !matches!(slot, Slot::Removed(_)));

        // Where the next added entry goes.
        let mut cursor = match cells.first() {
            Some(first) => self.extent(first, &style).start,
            None => opening_bracket + 1,
        };
        for (position, slot) in slots.into_iter().enumerate() {
            let needs_comma = style.has_trailing_comma || Some(position) != last_position;
            match slot {
                Slot::Kept(index) => {
                    let cell = &cells[index];
                    match cell.comma {
                        None if needs_comma => self.insert(cell.entry.end, style.separator()),
                        Some(comma) if !needs_comma => self.remove(comma..cell.end),
                        _ => {}
                    }
                    cursor = self.extent(cell, &style).end;
                }
                Slot::Removed(index) => {
                    let extent = self.extent(&cells[index], &style);
                    cursor = extent.end;
                    self.remove(extent);
                }
                Slot::Added(mut entry) => {
                    if needs_comma {
                        entry.push_str(style.separator());
                    }
                    if style.has_line_per_entry {
                        entry = format!("{}{entry}\n", style.margin);
                    }
                    self.insert(cursor, entry);
                }
            }
        }
    }

    /// Finds the comma that follows an entry, if there is one.
    fn cell(&self, entry: Range<usize>) -> Cell {
        let next_token = self.text.len() - self.rest(entry.end).trim_start().len();
        if !self.rest(next_token).starts_with(',') {
            return Cell {
                end: entry.end,
                entry,
                comma: None,
            };
        }

        // The spaces after the comma belong to the cell, unless they lead up to a comment.
        let after_comma = next_token + 1;
        let end = if self.ends_line(after_comma) {
            after_comma
        } else {
            self.after_spaces(after_comma)
        };
        Cell {
            entry,
            comma: Some(next_token),
            end,
        }
    }

    fn bracket_style(&self, cells: &[Cell]) -> BracketStyle<'a> {
        let Some(first) = cells.first() else {
            return BracketStyle::default();
        };
        BracketStyle {
            has_line_per_entry: cells
                .iter()
                .all(|cell| self.starts_line(cell.entry.start) && self.ends_line(cell.end)),
            has_trailing_comma: cells.last().is_some_and(|last| last.comma.is_some()),
            margin: self.margin(first.entry.start),
        }
    }

    /// All that belongs to a cell. With a line for each entry, that includes the line's comment.
    fn extent(&self, cell: &Cell, style: &BracketStyle) -> Range<usize> {
        let with_comma = cell.entry.start..cell.end;
        if style.has_line_per_entry {
            self.lines(with_comma)
        } else {
            with_comma
        }
    }
}

/// An entry between brackets, with what separates it from the next.
struct Cell {
    entry: Range<usize>,
    comma: Option<usize>,
    /// Just after the comma and its spaces, or after the entry if it has no comma.
    end: usize,
}

/// How the old entries between a pair of brackets are laid out. New entries follow suit.
#[derive(Default)]
struct BracketStyle<'a> {
    has_line_per_entry: bool,
    has_trailing_comma: bool,
    /// What stands before the first entry on its line.
    margin: &'a str,
}

impl BracketStyle<'_> {
    fn separator(&self) -> &'static str {
        if self.has_line_per_entry { "," } else { ", " }
    }
}
