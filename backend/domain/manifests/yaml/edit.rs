//! Changes the values in a YAML text that someone typed, and keeps its comments and layout.
//!
//! The editor walks through the old value and the new one together, in the order of the text. It
//! leaves what is equal, goes into maps and lists, and writes a value anew only where it must.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::domain::manifests::splice::{self, Slot, Splices};
use crate::domain::manifests::yaml::layout::{Collection, Entry};
use crate::domain::manifests::yaml::read::{Place, read_one};
use crate::domain::manifests::yaml::write::{
    Quoting, after_colon, after_dash, emit, inline, inline_entry, quoted,
};

/// A change can alter its neighbour, as a new line does to a `|` block above it. A second pass
/// mends that.
const PASSES: usize = 2;

/// Makes a document's text say `after`, and touches as little of it as it can.
///
/// The result is always read back. If the layout is one that cannot be edited in place, the whole
/// document is written anew, which loses the comments but never a value.
pub fn edit(text: &str, after: &Value) -> String {
    edit_in_place(text, after).unwrap_or_else(|| emit(after))
}

fn edit_in_place(text: &str, after: &Value) -> Option<String> {
    let mut text = text.to_owned();
    let mut document = read_one(&text)?;
    for _ in 0..PASSES {
        if document.value == *after {
            break;
        }
        if !text.ends_with('\n') {
            text.push('\n');
            document = read_one(&text)?;
        }

        let mut editor = Editor {
            splices: Splices::new(&text),
            intact_anchors: HashSet::new(),
        };
        let root = Entry::document(&document.place);
        if editor.update(&root, &document.value, after) == Update::NeedsRewrite {
            return None;
        }
        text = editor.splices.apply()?;
        document = read_one(&text)?;
    }
    (document.value == *after).then_some(text)
}

struct Editor<'a> {
    splices: Splices<'a>,
    /// The anchors so far that stay, with their values unchanged. An alias of any other anchor is
    /// replaced by its value.
    intact_anchors: HashSet<usize>,
}

/// What came of trying to change a value from within.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Update {
    /// The splices make the text say the new value. An unchanged value needs none.
    Done,
    /// No splice was made, and the value must be written anew as a whole.
    NeedsRewrite,
}

impl Update {
    fn done_if(condition: bool) -> Self {
        if condition {
            Self::Done
        } else {
            Self::NeedsRewrite
        }
    }
}

/// An entry that is written in a map, as opposed to one that is merged into it.
struct WrittenEntry<'a> {
    /// This is `None` for a `<<` entry.
    key: Option<&'a str>,
    place: &'a Place,
}

impl Editor<'_> {
    /// Tries to change an entry's value from within.
    fn update(&mut self, entry: &Entry, before: &Value, after: &Value) -> Update {
        let place = entry.place;
        if let Some(anchor) = place.alias {
            return Update::done_if(before == after && self.intact_anchors.contains(&anchor));
        }

        // `[a: b]` has a map without braces, to which nothing can be added.
        let is_delimited = place.is_block || self.splices.rest(place.start).starts_with(['[', '{']);
        let update = match (before, after) {
            (Value::Object(old), Value::Object(new)) if is_delimited => {
                self.update_map(entry, old, new)
            }
            (Value::Array(old), Value::Array(new)) => self.update_list(entry, old, new),
            _ => Update::done_if(before == after),
        };

        if update == Update::Done
            && before == after
            && let Some(anchor) = place.anchor
        {
            self.intact_anchors.insert(anchor);
        }
        update
    }

    fn update_map(
        &mut self,
        parent: &Entry,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> Update {
        if old.is_empty() {
            return Update::done_if(new.is_empty());
        }
        let place = parent.place;
        let written = written_entries(place);
        let map = Collection::map(
            &self.splices,
            parent,
            written.iter().map(|entry| entry.place),
        );

        let keeps_a_key = place.children.keys().any(|key| new.contains_key(key));
        if !keeps_a_key && map.starts_after_dash(&self.splices) {
            let is_unchanged =
                old == new && place.merges.iter().all(|merge| self.keep_merge(merge));
            return Update::done_if(is_unchanged);
        }

        let quoting = match map.entries.first() {
            Some(first) => self.quoting_at(first.extent.start),
            None => Quoting::WhereNeeded,
        };
        let mut keeps_merges = merges_can_stay(place, old, new);
        let mut slots = Vec::new();
        for (index, entry) in written.iter().enumerate() {
            let is_kept = match entry.key {
                Some(key) if new.contains_key(key) => {
                    self.update_or_rewrite(
                        place,
                        &map.entries[index],
                        &old[key],
                        &new[key],
                        quoting,
                    );
                    true
                }
                Some(_) => false,
                None => {
                    keeps_merges &= self.keep_merge(entry.place);
                    keeps_merges
                }
            };
            slots.push(if is_kept {
                Slot::Kept(index)
            } else {
                Slot::Removed(index)
            });
        }

        for (key, value) in new {
            let is_written = place.children.contains_key(key);
            let is_still_merged_in = keeps_merges && old.contains_key(key);
            if is_written || is_still_merged_in {
                continue;
            }
            let added = if place.is_block {
                emit(&json!({key: value}))
            } else {
                inline_entry(key, value, quoting)
            };
            slots.push(Slot::Added(added));
        }

        map.rearrange(&mut self.splices, slots);
        Update::Done
    }

    /// Whether a `<<` entry still brings in what it did. If so, its anchors are noted as intact.
    fn keep_merge(&mut self, merge: &Place) -> bool {
        let is_intact = match merge.alias {
            Some(anchor) => self.intact_anchors.contains(&anchor),
            None => {
                let mut parts = merge.children.values().chain(&merge.merges);
                parts.all(|part| self.keep_merge(part))
            }
        };
        if is_intact && let Some(anchor) = merge.anchor {
            self.intact_anchors.insert(anchor);
        }
        is_intact
    }

    fn update_list(&mut self, parent: &Entry, old: &[Value], new: &[Value]) -> Update {
        let list = Collection::list(&self.splices, parent);
        let Some(last) = list.entries.last() else {
            return Update::done_if(new.is_empty());
        };
        let alignment = splice::align(old, new);
        let keeps_first = matches!(alignment.slots.first(), Some(Slot::Kept(_)));
        if !keeps_first && list.starts_after_dash(&self.splices) {
            return Update::NeedsRewrite;
        }

        // A new item is written in the style of the last one.
        let model = last.place;
        let quoting = match model.children.values().next() {
            Some(first_field) => self.quoting_at(first_field.key.start),
            None => self.quoting_at(model.start),
        };
        let has_brackets = !model.is_block && !model.children.is_empty();
        let is_model_inline = has_brackets || (!model.is_block && quoting == Quoting::Always);

        for kept in &alignment.kept {
            let entry = &list.entries[kept.old_index];
            self.update_or_rewrite(
                list.place,
                entry,
                &old[kept.old_index],
                kept.new_value,
                quoting,
            );
        }

        let slots = alignment.written_slots(|item| {
            if !list.place.is_block {
                inline(item, quoting)
            } else if is_model_inline {
                format!("- {}\n", inline(item, quoting))
            } else {
                format!("-{}", after_dash(item))
            }
        });
        list.rearrange(&mut self.splices, slots);
        Update::Done
    }

    /// Makes one entry of the map or list at `collection` say `after`. A string that had quotes
    /// keeps them.
    fn update_or_rewrite(
        &mut self,
        collection: &Place,
        entry: &Entry,
        before: &Value,
        after: &Value,
        quoting: Quoting,
    ) {
        if self.update(entry, before, after) == Update::Done {
            return;
        }
        let had_quotes = before.is_string() && self.has_quote_at(entry.place.start);

        if !collection.is_block {
            let quoting = if had_quotes { Quoting::Always } else { quoting };
            entry.replace_inline(&mut self.splices, &inline(after, quoting));
            return;
        }

        let written = match after {
            Value::String(text) if had_quotes && !text.contains('\n') => {
                format!(" {}\n", quoted(text))
            }
            _ if entry.is_list_item() => after_dash(after),
            _ => after_colon(after),
        };
        entry.replace_in_block(&mut self.splices, &written);
    }

    /// The quoting that matches the key or value which starts at an offset.
    fn quoting_at(&self, offset: usize) -> Quoting {
        if self.has_quote_at(offset) {
            Quoting::Always
        } else {
            Quoting::WhereNeeded
        }
    }

    fn has_quote_at(&self, offset: usize) -> bool {
        self.splices.rest(offset).starts_with(['"', '\''])
    }
}

/// A map's keys and `<<` entries, in the order of the text.
fn written_entries(map: &Place) -> Vec<WrittenEntry<'_>> {
    let mut entries = Vec::new();
    for (key, place) in &map.children {
        entries.push(WrittenEntry {
            key: Some(key),
            place,
        });
    }
    for place in &map.merges {
        entries.push(WrittenEntry { key: None, place });
    }
    entries.sort_by_key(|entry| entry.place.key.start);
    entries
}

/// Whether a map can say `new` and keep its `<<` entries, as long as their anchors are intact.
fn merges_can_stay(map: &Place, old: &Map<String, Value>, new: &Map<String, Value>) -> bool {
    old.iter().all(|(key, old_value)| {
        if map.children.contains_key(key) {
            // Removing a written key could uncover a merged one of the same name.
            new.contains_key(key)
        } else {
            new.get(key) == Some(old_value)
        }
    })
}
