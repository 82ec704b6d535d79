//! Changing the values of a text that someone typed. Its comments and layout stay.

#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value, json};

use crate::domain::manifests::splice::{self, Slot, Splices};
use crate::domain::manifests::yaml::read::{Parsed, Place, read};
use crate::domain::manifests::yaml::write::{
    after_colon, after_dash, emit, indent, inline, inline_entry,
};

/// A change can bear on its neighbour, as a new line does on a block of text above it. A second pass mends that.
const PASSES: usize = 2;

/// Makes a document's text say `after`, touching as little as it can.
pub fn edit(text: &str, after: &Value) -> String {
    // The result is always read back. A layout that defeats the splices costs the comments, never the values.
    spliced(text, after).unwrap_or_else(|| emit(after))
}

fn spliced(text: &str, after: &Value) -> Option<String> {
    let mut text = text.to_owned();
    let mut document = parse(&text)?;
    for _ in 0..PASSES {
        if document.value == *after {
            break;
        }
        if !text.ends_with('\n') {
            text.push('\n');
            document = parse(&text)?;
        }
        let mut editor = Editor {
            splices: Splices::new(&text),
            sound_anchors: HashSet::new(),
        };
        if !editor.update(&document.place, 0, &document.value, after) {
            return None;
        }
        text = editor.splices.apply()?;
        document = parse(&text)?;
    }
    (document.value == *after).then_some(text)
}

fn parse(text: &str) -> Option<Parsed> {
    read(text).ok()?.pop()
}

/// It goes through a document in the order of its text.
struct Editor<'a> {
    splices: Splices<'a>,
    /// The anchors so far whose values stay. An alias of any other is written out.
    sound_anchors: HashSet<usize>,
}

/// A key with its value, or an item of a list.
struct Entry<'a> {
    /// From its key or dash to the end of its value.
    extent: Range<usize>,
    /// Just after its colon or dash.
    opening: usize,
    place: &'a Place,
}

impl Editor<'_> {
    /// Changes a value from within. It returns false, and has done nothing, if the value must be written anew.
    fn update(&mut self, place: &Place, opening: usize, before: &Value, after: &Value) -> bool {
        if let Some(anchor) = place.alias {
            return before == after && self.sound_anchors.contains(&anchor);
        }
        // `[a: b]` has a map without braces.
        let is_delimited = place.is_block || self.splices.rest(place.start).starts_with(['[', '{']);
        let is_done = match (before, after) {
            (Value::Object(old), Value::Object(new)) if is_delimited => {
                self.update_map(place, opening, old, new)
            }
            (Value::Array(old), Value::Array(new)) => self.update_list(place, opening, old, new),
            _ => before == after,
        };
        if is_done && before == after {
            self.sound_anchors.extend(place.anchor);
        }
        is_done
    }

    fn update_map(
        &mut self,
        map: &Place,
        opening: usize,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> bool {
        if old.is_empty() {
            return new.is_empty();
        }
        // A `<<` entry has no key of its own.
        let own = map.children.iter().map(|(key, place)| (Some(key), place));
        let mut written: Vec<_> = own
            .chain(map.merges.iter().map(|place| (None, place)))
            .collect();
        written.sort_by_key(|(_, place)| place.key.start);
        let entries: Vec<_> = written
            .iter()
            .map(|(_, place)| self.keyed_entry(place))
            .collect();
        let keeps_a_key = map.children.keys().any(|key| new.contains_key(key));
        if !keeps_a_key && !self.has_own_lines(map, &entries) {
            return old == new && map.merges.iter().all(|merged| self.keep_merge(merged));
        }

        let is_inherited = |key: &String| old.contains_key(key) && !map.children.contains_key(key);
        let inherits_alike = old
            .iter()
            .all(|(key, value)| !is_inherited(key) || new.get(key) == Some(value));
        let loses_a_key = map.children.keys().any(|key| !new.contains_key(key));
        let is_json = entries
            .first()
            .is_some_and(|first| self.is_quoted(first.extent.start));
        // A key that is removed could uncover one that is merged in.
        let mut keeps_merges = inherits_alike && !loses_a_key;
        let mut slots = Vec::new();
        for (index, (key, place)) in written.iter().enumerate() {
            let is_kept = match key {
                None => {
                    keeps_merges &= self.keep_merge(place);
                    keeps_merges
                }
                Some(key) => new.contains_key(*key),
            };
            if is_kept && let Some(key) = *key {
                self.update_entry(map, &entries[index], &old[key], &new[key], is_json);
            }
            slots.push(if is_kept {
                Slot::Kept(index)
            } else {
                Slot::Removed(index)
            });
        }
        for (key, value) in new {
            let is_written = map.children.contains_key(key) || (keeps_merges && is_inherited(key));
            if !is_written {
                let entry = if map.is_block {
                    emit(&json!({key: value}))
                } else {
                    inline_entry(key, value, is_json)
                };
                slots.push(Slot::Added(entry));
            }
        }
        self.arrange(map, opening, &entries, slots, "{}");
        true
    }

    /// Whether a `<<` entry still brings in what it did.
    fn keep_merge(&mut self, merged: &Place) -> bool {
        let is_sound = match merged.alias {
            Some(anchor) => self.sound_anchors.contains(&anchor),
            None => merged
                .children
                .values()
                .chain(&merged.merges)
                .all(|part| self.keep_merge(part)),
        };
        if is_sound {
            self.sound_anchors.extend(merged.anchor);
        }
        is_sound
    }

    fn update_list(&mut self, list: &Place, opening: usize, old: &[Value], new: &[Value]) -> bool {
        if old.is_empty() {
            return new.is_empty();
        }
        let entries = self.items(list, opening, old.len());
        let alignment = splice::align(old, new);
        let keeps_first = matches!(alignment.slots.first(), Some(Slot::Kept(_)));
        if !keeps_first && !self.has_own_lines(list, &entries) {
            return false;
        }
        // A new item is written like the last one.
        let Some(model) = entries.last().map(|last| last.place) else {
            return false;
        };
        let is_json = self.is_quoted(
            model
                .children
                .values()
                .next()
                .map_or(model.start, |first| first.key.start),
        );
        let is_inline = !model.is_block && (!model.children.is_empty() || is_json);
        for (index, item) in alignment.kept {
            self.update_entry(list, &entries[index], &old[index], item, is_json);
        }
        let write = |item: &Value| match (list.is_block, is_inline) {
            (false, _) => inline(item, is_json),
            (true, true) => format!("- {}\n", inline(item, is_json)),
            (true, false) => format!("-{}", after_dash(item)),
        };
        let slots = alignment
            .slots
            .into_iter()
            .map(|slot| slot.written(write))
            .collect();
        self.arrange(list, opening, &entries, slots, "[]");
        true
    }

    fn update_entry(
        &mut self,
        parent: &Place,
        entry: &Entry,
        before: &Value,
        after: &Value,
        is_json: bool,
    ) {
        if self.update(entry.place, entry.opening, before, after) {
            return;
        }
        let had_quotes = before.is_string() && self.is_quoted(entry.place.start);
        if !parent.is_block {
            let start = entry.place.start.max(entry.opening);
            let space = if start == entry.extent.end { " " } else { "" };
            let written = inline(after, is_json || had_quotes);
            return self
                .splices
                .replace(start..entry.extent.end, format!("{space}{written}"));
        }
        let is_item = entry.place.key.is_empty();
        let written = match after {
            Value::String(text) if had_quotes && !text.contains('\n') => {
                format!(" {}\n", inline(after, true))
            }
            _ if is_item => after_dash(after),
            _ => after_colon(after),
        };
        self.rewrite(
            entry,
            &indent(&written, self.splices.margin(entry.extent.start).len()),
        );
    }

    /// Puts whole lines in the place of a value, from its colon or dash on.
    fn rewrite(&mut self, entry: &Entry, written: &str) {
        let next_line = self.splices.next_line(entry.extent.end);
        if self
            .splices
            .slice(entry.opening..entry.extent.end)
            .contains('\n')
        {
            return self.splices.replace(entry.opening..next_line, written);
        }
        // The comment after it stays on its line, and values that were lined up stay so.
        let (head, rest) = written.split_once('\n').unwrap_or((written, ""));
        let start = self.splices.after_spaces(entry.opening);
        if start < entry.extent.end && !head.is_empty() {
            self.splices
                .replace(start..entry.extent.end, head.trim_start());
        } else {
            self.splices.replace(entry.opening..entry.extent.end, head);
        }
        self.splices.insert(next_line, rest);
    }

    /// Adds and removes the entries of a map or list.
    fn arrange(
        &mut self,
        place: &Place,
        opening: usize,
        entries: &[Entry],
        slots: Vec<Slot<String>>,
        empty: &str,
    ) {
        if !place.is_block {
            let extents: Vec<_> = entries.iter().map(|entry| entry.extent.clone()).collect();
            return self
                .splices
                .edit_bracketed(place.start + 1, &extents, slots);
        }
        let Some(first) = entries.first() else { return };
        if slots.iter().all(|slot| matches!(slot, Slot::Removed(_))) {
            self.splices
                .insert(self.after_properties(opening), format!(" {empty}"));
        }
        let width = self.splices.margin(first.extent.start).len();
        // After `- `, the first entry shares the line of its parent's dash.
        let mut shared_line =
            Some(first.extent.start).filter(|start| !self.splices.starts_line(*start));
        let mut cursor = self.splices.line_start(first.extent.start);
        for slot in slots {
            match slot {
                Slot::Kept(index) => {
                    if let Some(start) = shared_line.take()
                        && index > 0
                    {
                        self.close_up(
                            start..entries[index - 1].extent.end,
                            entries[index].extent.start,
                        );
                    }
                    cursor = self.after_comments(entries[index].extent.end, width);
                }
                Slot::Removed(_) if shared_line.is_some() => {}
                Slot::Removed(index) => {
                    let lines = self.splices.lines(entries[index].extent.clone());
                    cursor = lines.end;
                    self.splices.remove(lines);
                }
                Slot::Added(entry) => self
                    .splices
                    .insert(cursor, " ".repeat(width) + &indent(&entry, width)),
            }
        }
    }

    /// Removes the entries that follow a dash. The next one takes their place, unless a comment stands between.
    fn close_up(&mut self, removed: Range<usize>, next: usize) {
        let next_line = self.splices.next_line(removed.end);
        if self.splices.slice(next_line..next).trim().is_empty() {
            self.splices.remove(removed.start..next);
        } else {
            self.splices.replace(removed.start - 1..next_line, "\n");
        }
    }

    /// Whether entries can come and go one by one. They cannot if the first shares a line with its parent's dash.
    fn has_own_lines(&self, place: &Place, entries: &[Entry]) -> bool {
        !place.is_block
            || entries
                .first()
                .is_some_and(|first| self.splices.starts_line(first.extent.start))
    }

    fn keyed_entry<'a>(&self, place: &'a Place) -> Entry<'a> {
        let colon = self.splices.after_spaces(place.key.end);
        let opening = if self.splices.rest(colon).starts_with(':') {
            colon + 1
        } else {
            place.key.end
        };
        Entry {
            extent: place.key.start..place.end.max(opening),
            opening,
            place,
        }
    }

    fn items<'a>(&self, list: &'a Place, opening: usize, count: usize) -> Vec<Entry<'a>> {
        let mut entries: Vec<Entry> = Vec::new();
        for place in (0..count).filter_map(|index| list.children.get(&index.to_string())) {
            if list.is_block {
                let dash = self.next_token(
                    entries
                        .last()
                        .map_or(opening, |previous| previous.extent.end),
                );
                entries.push(Entry {
                    extent: dash..place.end.max(dash + 1),
                    opening: dash + 1,
                    place,
                });
            } else {
                entries.push(Entry {
                    extent: place.start..place.end,
                    opening: place.start,
                    place,
                });
            }
        }
        entries
    }

    /// Skips space, comments, anchors and tags.
    fn next_token(&self, mut offset: usize) -> usize {
        loop {
            offset = self.after_properties(offset);
            let rest = self.splices.rest(self.splices.after_spaces(offset));
            if !rest.starts_with(['#', '\r', '\n']) {
                return self.splices.after_spaces(offset);
            }
            offset = self.splices.next_line(offset);
        }
    }

    /// Skips the anchors and tags that follow on the same line.
    fn after_properties(&self, mut offset: usize) -> usize {
        loop {
            let start = self.splices.after_spaces(offset);
            let rest = self.splices.rest(start);
            if !rest.starts_with(['&', '!']) {
                return offset;
            }
            offset = start + rest.find(char::is_whitespace).unwrap_or(rest.len());
        }
    }

    /// The start of the line after an entry, and after the comments that are indented below it.
    fn after_comments(&self, end: usize, width: usize) -> usize {
        let mut line = self.splices.next_line(end);
        loop {
            let start = self.splices.after_spaces(line);
            if start - line <= width || !self.splices.rest(start).starts_with('#') {
                return line;
            }
            line = self.splices.next_line(line);
        }
    }

    fn is_quoted(&self, offset: usize) -> bool {
        self.splices.rest(offset).starts_with(['"', '\''])
    }
}
