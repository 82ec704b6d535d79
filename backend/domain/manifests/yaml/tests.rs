//! Tests of reading YAML, and that what is written or edited reads back the same.

use proptest::{prop_assert_eq, proptest};
use serde_json::json;

use crate::domain::manifests::yaml::edit::edit;
use crate::domain::manifests::yaml::read::read;
use crate::domain::manifests::yaml::write::emit;

/// Words that YAML 1.1 takes for something other than a string, and any other text.
const AWKWARD_STRINGS: &str = "yes|No|y|0x1f|1_0|1e3|010|~|<<|[ -~\n\té]{0,120}";

/// Short texts that are full of the characters which mean something in YAML.
const YAML_SYNTAX: &str = "[-:\\[\\]{}&*!|>'\"#,?%a1é \n]{0,40}";

fn refusal(text: &str) -> String {
    read(text).err().unwrap().to_string()
}

#[test]
fn scalars_merges_and_documents_read_as_kubectl_reads_them() {
    let text = "\
a: &a {x: yes, z: 010}
b:
  <<: *a
  z: '1'
  w: 1e3
---
---
# two
c: ~
";
    let documents = read(text).unwrap();
    assert_eq!(documents.len(), 2);

    let first = &documents[0];
    assert_eq!(first.value["a"]["z"].as_i64(), Some(8));
    assert_eq!(first.value["b"], json!({"x": true, "z": "1", "w": 1000}));
    assert_eq!(first.place.children["b"].line, 2);
    assert_eq!(documents[1].text, "# two\nc: ~\n");
}

#[test]
fn what_is_broken_or_too_large_is_refused_with_its_line() {
    assert!(refusal("a: 1\nb: 2\na: 3").starts_with("line 3: The key \"a\" is given twice"));
    assert!(refusal("a: 1\nb: [${zone}b]").contains("placeholder"));

    let deep = format!("a: {}{}", "[".repeat(70), "]".repeat(70));
    assert!(refusal(&deep).contains("64 levels"));

    // Each line repeats the one before it three times.
    let mut bomb = "k0: &k0 x\n".to_owned();
    for line in 1..30 {
        let previous = format!("*k{}", line - 1);
        bomb += &format!("k{line}: &k{line} [{previous}, {previous}, {previous}]\n");
    }
    assert!(refusal(&bomb).contains("aliases"));
}

#[test]
fn an_edit_leaves_the_rest_of_the_text_alone() {
    let text = "\
# head
spec:
  role: a # who
  odd: {x: 1}
  gone: 1
  terms:
    - id: a # first
  data: |
    x

# foot
";
    let after = json!({
        "spec": {
            "role": "b",
            "odd": {"x": 1},
            "terms": [{"id": "c"}],
            "data": "x\n",
            "tags": {"k": "1"},
        },
    });
    let expected = r#"# head
spec:
  role: b # who
  odd: {x: 1}
  terms:
    - id: c # first
  data: |
    x
  tags:
    k: "1"

# foot
"#;
    assert_eq!(edit(text, &after), expected);
}

proptest! {
    #[test]
    fn any_string_survives_writing_and_editing(text in AWKWARD_STRINGS) {
        let value = json!({"a": {"b": text, "c": [text]}, "d": {&text: 1}});

        let written = emit(&value);
        prop_assert_eq!(&read(&written).unwrap()[0].value, &value);

        let edited = edit("a:\n  b: 1\n", &value);
        prop_assert_eq!(&read(&edited).unwrap()[0].value, &value);
    }

    #[test]
    fn no_text_panics(text in YAML_SYNTAX) {
        let after = json!({"a": 2});
        for document in read(&text).unwrap_or_default() {
            let edited = edit(&document.text, &after);
            prop_assert_eq!(&read(&edited).unwrap()[0].value, &after);
        }
    }
}
