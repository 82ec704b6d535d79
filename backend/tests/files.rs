//! Tests files as people keep them: folders of several tools, other encodings, and columns of their
//! own.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{M5_LARGE, PRICE_HEADER, Server, assert_contains, program};

const POOL: &str = "apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: ${CLUSTER_NAME}-general
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: []
";

struct Run {
    code: Option<i32>,
    /// The standard output, and then the standard error.
    printed: String,
}

/// Runs `nodeledger template` in a folder.
async fn template(folder: &TempDir, args: &[&str]) -> Run {
    let output = program(folder.path())
        .current_dir(folder)
        .arg("template")
        .args(args)
        .output()
        .await
        .unwrap();
    Run {
        code: output.status.code(),
        printed: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

async fn assert_fails(folder: &TempDir, args: &[&str], error: &str) {
    let run = template(folder, args).await;
    assert_eq!(run.code, Some(1), "{}", run.printed);
    assert_contains(&run.printed, error);
}

#[tokio::test]
async fn a_folder_is_valid_if_its_templates_are() {
    let folder = TempDir::new().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("pool.yaml", POOL.as_bytes());
    write(
        "kustomization.yaml",
        b"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
    );
    write(
        "misspelt.yaml",
        POOL.replace("NodePool", "NodePools").as_bytes(),
    );
    write(
        "mixed.yaml",
        &["# Zürich\n".as_bytes(), b"# caf\xe9\n", POOL.as_bytes()].concat(),
    );

    let together = template(&folder, &["validate", "pool.yaml", "kustomization.yaml"]).await;
    assert_eq!(together.code, Some(0), "{}", together.printed);

    for line in [
        "pool.yaml:4: warning: metadata.name: has the placeholder",
        "kustomization.yaml: skipped",
    ] {
        assert_contains(&together.printed, line);
    }

    assert_fails(
        &folder,
        &["validate", "kustomization.yaml"],
        "kustomization.yaml:2: error: kind:",
    )
    .await;
    assert_fails(
        &folder,
        &["validate", "pool.yaml", "misspelt.yaml"],
        "misspelt.yaml:2: error: kind:",
    )
    .await;
    assert_fails(
        &folder,
        &["validate", "mixed.yaml"],
        "mixed.yaml:2: error: This line is not UTF-8 text",
    )
    .await;
    assert_fails(
        &folder,
        &["convert", "mixed.yaml", "--to", "v1"],
        "mixed.yaml: line 2: This line is not UTF-8 text",
    )
    .await;
}

#[tokio::test]
async fn a_price_file_is_read_whole_or_refused() {
    let server = Server::start(&[]).await;

    let import = async |file: Vec<u8>| server.raw("POST", "/api/v1/prices/import", file).await;
    let file = |columns: &str, cells: &[u8]| {
        let text = format!("{PRICE_HEADER},{columns}\n{M5_LARGE},");
        [text.as_bytes(), cells].concat()
    };

    import(file("term", b"3yr"))
        .await
        .assert_problem(422, "seems to give a term");
    import(file("note", b"caf\xe9"))
        .await
        .assert_problem(422, "CSV UTF-8");
    assert_eq!(server.list("/prices").await, Vec::<Value>::new());

    let source = import(file("valid_until,owner", b"2020-07-01,finance"))
        .await
        .json(201);
    assert_eq!(source["ignored_columns"], json!(["owner"]));

    let prices = server.list("/prices").await;
    assert_eq!(prices[0]["valid_to"], "2020-07-01T00:00:00Z");

    let page = server.page("/settings/prices").await;
    assert!(page.text.contains("These columns were not read: owner"));
}
