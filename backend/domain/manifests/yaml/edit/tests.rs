//! Tests that an edit of YAML keeps the comments and the layout around what it changes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

use crate::domain::manifests::yaml::edit::edit_in_place;
use crate::domain::manifests::yaml::read::read_one;

/// The text after a change to its value.
fn changed(text: &str, change: impl FnOnce(&mut Value)) -> String {
    let mut value = read_one(text).unwrap().value;
    change(&mut value);
    edit_in_place(text, &value).unwrap()
}

fn list<'a>(value: &'a mut Value, pointer: &str) -> &'a mut Vec<Value> {
    value.pointer_mut(pointer).unwrap().as_array_mut().unwrap()
}

fn map<'a>(value: &'a mut Value, pointer: &str) -> &'a mut Map<String, Value> {
    value.pointer_mut(pointer).unwrap().as_object_mut().unwrap()
}

const NEEDS: &str = r#"needs: # all must hold
# cheap
- key: type   # first
  values: ["spot", "on-demand"] # both
  # until March

- {key: arch, values: [arm64]} # second
-   key: 'zone'
    values:
      - a # near
      - b # far
# foot
"#;

#[test]
fn an_item_comes_and_goes_without_touching_the_others() {
    let added = changed(NEEDS, |value| {
        list(value, "/needs").push(json!({"key": "os", "values": ["linux"]}))
    });
    assert_eq!(
        added,
        NEEDS.replace("# foot", "- key: os\n  values:\n    - linux\n# foot")
    );

    let removed = changed(NEEDS, |value| drop(list(value, "/needs").remove(1)));
    assert_eq!(
        removed,
        NEEDS.replace("- {key: arch, values: [arm64]} # second\n", "")
    );

    let inner = changed(NEEDS, |value| {
        value["needs"][2]["values"] = json!(["z", "b", "c"])
    });
    assert_eq!(
        inner,
        NEEDS
            .replace("- a #", "- z #")
            .replace("# far\n", "# far\n      - c\n")
    );
}

#[test]
fn brackets_keep_their_style() {
    let zones = |text: &str, after: Value| changed(text, |value| value["zones"] = after);
    assert_eq!(
        zones("zones: [\"a\", \"b\"] # ours\n", json!(["a", "b", "c"])),
        "zones: [\"a\", \"b\", \"c\"] # ours\n"
    );
    assert_eq!(zones("zones: [a, b, c]\n", json!(["b"])), "zones: [b]\n");
    assert_eq!(
        zones("zones: [] # none\n", json!(["a"])),
        "zones: # none\n  - a\n"
    );

    let tall = "zones: [\n    a, # near\n    b, # far\n    c # dear\n  ]\n";
    assert_eq!(
        zones(tall, json!(["a", "c", "d"])),
        "zones: [\n    a, # near\n    c, # dear\n    d\n  ]\n"
    );
    assert_eq!(
        zones(tall, json!(["a", "b"])),
        "zones: [\n    a, # near\n    b # far\n  ]\n"
    );
}

#[test]
fn json_stays_json() {
    let text = "{\n  \"tags\": {\"a\": \"x\"},\n  \"taints\": [\n    {\"key\": \"a\"}\n  ]\n}\n";
    let after = json!({
        "tags": {"a": "y", "b": "z"},
        "taints": [{"key": "a"}, {"key": "b"}],
        "role": "nodes",
    });
    assert_eq!(
        serde_json::from_str::<Value>(&edit_in_place(text, &after).unwrap()).unwrap(),
        after
    );
}

#[test]
fn the_first_key_of_an_item_can_go() {
    let text = "terms:\n  - id: a\n    name: b # kept\n  - id: c\n    # why\n    name: d\n";
    let without_ids = changed(text, |value| {
        value["terms"] = json!([{"name": "b"}, {"name": "d"}])
    });
    assert_eq!(
        without_ids,
        "terms:\n  - name: b # kept\n  -\n    # why\n    name: d\n"
    );
}

#[test]
fn a_list_that_is_emptied_or_first_filled_keeps_the_comments_around_it() {
    let text = "a: # ours\n  # why\n  - x\nb: # later\nc: 1\n";
    let after = json!({"a": [], "b": ["y"], "c": 1});
    assert_eq!(
        edit_in_place(text, &after).unwrap(),
        "a: [] # ours\n  # why\nb: # later\n  - \"y\"\nc: 1\n"
    );
}

#[test]
fn an_alias_is_written_out_when_its_anchor_goes_or_changes() {
    let text = "\
hosts:
  - ssh: &ssh {user: root} # one
    role: manager
  - ssh: *ssh # two
  - ssh:
      <<: *ssh
      port: 2 # three
";
    let removed = changed(text, |value| drop(list(value, "/hosts").remove(0)));
    let written_out = "\
hosts:
  - ssh: # two
      user: root
  - ssh:
      port: 2 # three
      user: root
";
    assert_eq!(removed, written_out);

    let elsewhere = changed(text, |value| value["hosts"][2]["ssh"]["port"] = 3.into());
    assert_eq!(elsewhere, text.replace("port: 2", "port: 3"));

    let everywhere = changed(text, |value| {
        list(value, "/hosts")
            .iter_mut()
            .for_each(|host| host["ssh"]["user"] = "core".into());
    });
    assert!(
        !everywhere.contains("root") && everywhere.contains("# three"),
        "{everywhere}"
    );
}

#[test]
fn lines_end_as_they_did() {
    let text = NEEDS.replace('\n', "\r\n");
    let added = changed(&text, |value| {
        list(value, "/needs/2/values").push("c".into())
    });
    assert_eq!(added, text.replace("# far\r\n", "# far\r\n      - c\r\n"));
}

/// A document with the rarer forms: anchors, merges, tags, block scalars and a list in a list.
const ODD: &str = r#"# head
a:
  - &first
    k: v # one
    script: |
      # no comment
      x

    m: {p: 1, q: [1, 2]}
  - - x
    - z
  - *first
b: &tags
  k: !!str 1
  none:
  folded: >-
    one
    two
c:
  <<: *tags
  k: [
    {p: 1}, # two
    "q",
    ]
# foot"#;

/// Finds the JSON Pointer of every map and list in a value. Children come before their parent.
fn collections(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                collections(field, format!("{pointer}/{key}"), found);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collections(item, format!("{pointer}/{index}"), found);
            }
        }
        _ => return,
    }
    found.push(pointer);
}

/// A change to one entry of a document. Its numbers wrap around, so any number picks something.
#[derive(Debug)]
struct Change {
    collection: usize,
    entry: usize,
    action: Action,
    new_value: Value,
}

#[derive(Clone, Debug)]
enum Action {
    Remove,
    Replace,
    Insert,
}

prop_compose! {
    fn any_change()(
        collection in any::<usize>(),
        entry in any::<usize>(),
        action in select(vec![Action::Remove, Action::Replace, Action::Insert]),
        new_value in select(vec![
            json!("w"),
            json!(7),
            json!("two\nlines\n"),
            json!([]),
            json!({"n": ["a: b"]}),
            json!([{"n": 1}]),
        ]),
    ) -> Change {
        Change { collection, entry, action, new_value }
    }
}

fn apply(change: Change, document: &mut Value) {
    let mut pointers = Vec::new();
    collections(document, String::new(), &mut pointers);
    // The last is the document itself, which is never emptied.
    pointers.pop();
    let Some(pointer) = pointers.get(change.collection % pointers.len().max(1)) else {
        return;
    };

    if document.pointer(pointer).unwrap().is_array() {
        let items = list(document, pointer);
        let index = change.entry % (items.len() + 1);
        match change.action {
            Action::Remove if index < items.len() => drop(items.remove(index)),
            Action::Replace if index < items.len() => items[index] = change.new_value,
            _ => items.insert(index, change.new_value),
        }
    } else {
        let fields = map(document, pointer);
        let old_key = fields.keys().nth(change.entry % (fields.len() + 1));
        let key = old_key.map_or("added", String::as_str).to_owned();
        match change.action {
            Action::Remove => fields.remove(&key),
            Action::Replace | Action::Insert => fields.insert(key, change.new_value),
        };
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2_000))]

    #[test]
    fn any_change_is_spliced_in(is_odd: bool, changes in vec(any_change(), 1..4)) {
        let text = if is_odd { ODD } else { NEEDS };
        let mut value = read_one(text).unwrap().value;
        for change in changes {
            apply(change, &mut value);
        }
        let edited = edit_in_place(text, &value);
        prop_assert!(edited.is_some_and(|edited| edited.contains("# foot")), "{value}");
    }
}
