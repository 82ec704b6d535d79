//! Finds the entries of a YAML map or list in the text, and rewrites, adds and removes them.
//!
//! The editor in `edit.rs` decides which values change. This file knows about the colons, dashes,
//! indentation and comments around those values, which the parser does not report.

use std::ops::Range;

use crate::domain::manifests::splice::{Slot, Splices};
use crate::domain::manifests::yaml::read::Place;
use crate::domain::manifests::yaml::write::indent;

/// A key with its value, or an item of a list.
pub struct Entry<'a> {
    /// From its key or dash to the end of its value.
    pub extent: Range<usize>,
    /// The offset just after its colon or dash.
    pub opening: usize,
    /// The place of its value.
    pub place: &'a Place,
}

/// A map or list as it is written.
pub struct Collection<'a> {
    pub place: &'a Place,
    /// The offset just after the colon or dash that it follows, or 0 for a whole document.
    opening: usize,
    /// Its entries, in the order of the text.
    pub entries: Vec<Entry<'a>>,
    /// How it is written once it has no entries.
    when_empty: &'static str,
}

impl<'a> Collection<'a> {
    /// The map that is the value of `parent`. `values` are the places of its values, in the order
    /// of the text.
    pub fn map(
        text: &Splices,
        parent: &Entry<'a>,
        values: impl Iterator<Item = &'a Place>,
    ) -> Self {
        Self {
            place: parent.place,
            opening: parent.opening,
            entries: values.map(|place| map_entry(text, place)).collect(),
            when_empty: "{}",
        }
    }

    /// The list that is the value of `parent`.
    pub fn list(text: &Splices, parent: &Entry<'a>) -> Self {
        let list = parent.place;
        let mut entries = Vec::new();
        let mut previous_end = parent.opening;
        while let Some(place) = list.children.get(&entries.len().to_string()) {
            let entry = if list.is_block {
                let dash = next_token(text, previous_end);
                Entry {
                    extent: dash..place.end.max(dash + 1),
                    opening: dash + 1,
                    place,
                }
            } else {
                Entry {
                    extent: place.start..place.end,
                    opening: place.start,
                    place,
                }
            };
            previous_end = entry.extent.end;
            entries.push(entry);
        }
        Self {
            place: list,
            opening: parent.opening,
            entries,
            when_empty: "[]",
        }
    }

    /// Whether its first entry is on the line of the parent's dash, as in `- key: value`. Such a
    /// block cannot lose all of its old entries one by one.
    pub fn starts_after_dash(&self, text: &Splices) -> bool {
        let first = self.entries.first();
        self.place.is_block && first.is_none_or(|first| !text.starts_line(first.extent.start))
    }

    /// Adds and removes entries, as `slots` say.
    pub fn rearrange(&self, splices: &mut Splices, slots: Vec<Slot<String>>) {
        if self.place.is_block {
            self.rearrange_block(splices, slots);
        } else {
            let extents: Vec<_> = self
                .entries
                .iter()
                .map(|entry| entry.extent.clone())
                .collect();
            splices.edit_bracketed(self.place.start, &extents, slots);
        }
    }

    fn rearrange_block(&self, splices: &mut Splices, slots: Vec<Slot<String>>) {
        let Some(first) = self.entries.first() else {
            return;
        };
        // A block without entries would be read as null.
        if slots.iter().all(|slot| matches!(slot, Slot::Removed(_))) {
            let offset = after_anchors_and_tags(splices, self.opening);
            splices.insert(offset, format!(" {}", self.when_empty));
        }

        let width = splices.margin(first.extent.start).len();
        // The line of the parent's dash must stay. So the entries that are removed from the start
        // of such a block are left until the first entry that is kept can take their place.
        let mut is_on_dash_line = self.starts_after_dash(splices);
        // Where the next added entry goes.
        let mut cursor = splices.line_start(first.extent.start);
        for slot in slots {
            match slot {
                Slot::Kept(index) => {
                    let kept = &self.entries[index].extent;
                    if is_on_dash_line && index > 0 {
                        let removed = first.extent.start..self.entries[index - 1].extent.end;
                        remove_after_dash(splices, removed, kept.start);
                    }
                    is_on_dash_line = false;
                    cursor = after_comments(splices, kept.end, width);
                }
                Slot::Removed(_) if is_on_dash_line => {}
                Slot::Removed(index) => {
                    let lines = splices.lines(self.entries[index].extent.clone());
                    cursor = lines.end;
                    splices.remove(lines);
                }
                Slot::Added(entry) => {
                    let margin = " ".repeat(width);
                    splices.insert(cursor, margin + &indent(&entry, width));
                }
            }
        }
    }
}

impl<'a> Entry<'a> {
    /// A whole document, as an entry that has no key or dash.
    pub fn document(place: &'a Place) -> Self {
        Self {
            extent: 0..place.end,
            opening: 0,
            place,
        }
    }

    /// Whether it has a dash, or stands in a list between brackets, and so has no key.
    pub fn is_list_item(&self) -> bool {
        self.place.key.is_empty()
    }

    /// Replaces the value of an entry between brackets.
    pub fn replace_inline(&self, splices: &mut Splices, written: &str) {
        let old_value = self.place.start.max(self.opening)..self.extent.end;
        // A value that was left out, as in `{key:}`, has no space before it yet.
        let space = if old_value.start == old_value.end {
            " "
        } else {
            ""
        };
        splices.replace(old_value, format!("{space}{written}"));
    }

    /// Replaces the value of an entry in a block. `written` runs from just after the colon or dash
    /// to the end of its last line.
    pub fn replace_in_block(&self, splices: &mut Splices, written: &str) {
        let written = indent(written, splices.margin(self.extent.start).len());
        let end = self.extent.end;
        let next_line = splices.next_line(end);
        let had_several_lines = splices.slice(self.opening..end).contains('\n');
        if had_several_lines {
            splices.replace(self.opening..next_line, written);
            return;
        }

        // The comment after the value stays on its line, and values that were lined up stay so.
        let (first_line, more_lines) = written.split_once('\n').unwrap_or((&written, ""));
        let start = splices.after_spaces(self.opening);
        if start < end && !first_line.is_empty() {
            splices.replace(start..end, first_line.trim_start());
        } else {
            splices.replace(self.opening..end, first_line);
        }
        splices.insert(next_line, more_lines);
    }
}

fn map_entry<'a>(text: &Splices, place: &'a Place) -> Entry<'a> {
    let after_key = text.after_spaces(place.key.end);
    let has_colon = text.rest(after_key).starts_with(':');
    let opening = if has_colon {
        after_key + 1
    } else {
        place.key.end
    };
    Entry {
        extent: place.key.start..place.end.max(opening),
        opening,
        place,
    }
}

/// Removes the entries that follow a dash. The entry at `next_start` moves up into their place,
/// unless a comment stands between.
fn remove_after_dash(splices: &mut Splices, removed: Range<usize>, next_start: usize) {
    let next_line = splices.next_line(removed.end);
    let between = splices.slice(next_line..next_start);
    if between.trim().is_empty() {
        splices.remove(removed.start..next_start);
    } else {
        // The space after the dash goes too, which leaves the dash alone on its line.
        splices.replace(removed.start - 1..next_line, "\n");
    }
}

/// Skips spaces, line breaks, comments, anchors and tags.
fn next_token(text: &Splices, mut offset: usize) -> usize {
    loop {
        offset = after_anchors_and_tags(text, offset);
        let start = text.after_spaces(offset);
        if !text.rest(start).starts_with(['#', '\r', '\n']) {
            return start;
        }
        offset = text.next_line(offset);
    }
}

/// Skips the anchors (`&name`) and tags (`!name`) that follow on the same line.
fn after_anchors_and_tags(text: &Splices, mut offset: usize) -> usize {
    loop {
        let start = text.after_spaces(offset);
        let rest = text.rest(start);
        if !rest.starts_with(['&', '!']) {
            return offset;
        }
        offset = start + rest.find(char::is_whitespace).unwrap_or(rest.len());
    }
}

/// The start of the first line after an entry. Comments that are indented by more than the entry's
/// `width` count as part of the entry.
fn after_comments(text: &Splices, entry_end: usize, width: usize) -> usize {
    let mut line = text.next_line(entry_end);
    loop {
        let start = text.after_spaces(line);
        let is_indented_comment = start - line > width && text.rest(start).starts_with('#');
        if !is_indented_comment {
            return line;
        }
        line = text.next_line(line);
    }
}
