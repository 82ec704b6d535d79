use proptest::{prop_assert_eq, proptest};
use serde_json::json;

use crate::domain::manifests::yaml::edit::edit;
use crate::domain::manifests::yaml::read::read;
use crate::domain::manifests::yaml::write::emit;

fn refusal(text: &str) -> String {
    read(text).err().unwrap().to_string()
}

#[test]
fn scalars_merges_and_documents_read_as_kubectl_reads_them() {
    let text =
        "a: &a {x: yes, z: 010}\nb:\n  <<: *a\n  z: '1'\n  w: 1e3\n---\n---\n# two\nc: ~\n";
    let documents = read(text).unwrap();
    assert_eq!(
        documents[0].value["b"],
        json!({"x": true, "z": "1", "w": 1000})
    );
    assert_eq!(
        (
            documents[0].value["a"]["z"].as_i64(),
            documents[0].place.children["b"].line
        ),
        (Some(8), 2)
    );
    assert_eq!(
        (documents.len(), documents[1].text.as_str()),
        (2, "# two\nc: ~\n")
    );
}

#[test]
fn what_is_broken_or_too_large_is_refused_with_its_line() {
    assert!(refusal("a: 1\nb: 2\na: 3").starts_with("line 3: The key \"a\" is given twice"));
    assert!(refusal("a: 1\nb: [${zone}b]").contains("placeholder"));
    assert!(refusal(&format!("a: {}{}", "[".repeat(70), "]".repeat(70))).contains("64 levels"));
    let bomb: String = (1..30)
        .map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}, *k{0}]\n", n - 1))
        .collect();
    assert!(refusal(&format!("k0: &k0 x\n{bomb}")).contains("aliases"));
}

#[test]
fn an_edit_leaves_the_rest_of_the_text_alone() {
    let text = "# head\nspec:\n  role: a # who\n  odd: {x: 1}\n  gone: 1\n  terms:\n    - id: a # first\n  data: |\n    x\n\n# foot\n";
    let after = json!({"spec": {"role": "b", "odd": {"x": 1}, "terms": [{"id": "c"}], "data": "x\n", "tags": {"k": "1"}}});
    assert_eq!(
        edit(text, &after),
        "# head\nspec:\n  role: b # who\n  odd: {x: 1}\n  terms:\n    - id: c # first\n  data: |\n    x\n  tags:\n    k: \"1\"\n\n# foot\n"
    );
}

proptest! {
    #[test]
    fn any_string_survives_writing_and_editing(text in "yes|No|y|0x1f|1_0|1e3|010|~|<<|[ -~\n\té]{0,120}") {
        let value = json!({"a": {"b": text, "c": [text]}, "d": {&text: 1}});
        prop_assert_eq!(&read(&emit(&value)).unwrap()[0].value, &value);
        prop_assert_eq!(&read(&edit("a:\n  b: 1\n", &value)).unwrap()[0].value, &value);
    }

    #[test]
    fn no_text_panics(text in "[-:\\[\\]{}&*!|>'\"#,?%a1é \n]{0,40}") {
        for document in read(&text).unwrap_or_default() {
            prop_assert_eq!(&read(&edit(&document.text, &json!({"a": 2}))).unwrap()[0].value, &json!({"a": 2}));
        }
    }
}
