//! The forms in which tools print manifests, and people save them.

use std::fs::File;

use serde_json::{Value, json};

use super::setup::*;
use crate::support::assert_contains;

fn three_of_web() -> Value {
    json!({"shop/Deployment/web": 3})
}

fn indented_item(yaml: &str) -> String {
    format!("- {}\n", yaml.trim_end().replace('\n', "\n  "))
}

#[tokio::test]
async fn every_form_of_a_manifest_gives_the_same_plan() {
    let folder = Folder::new();
    let expected = folder.plan_text(WEB).await;
    assert_eq!(started(&expected), three_of_web());
    assert_eq!(expected["launches"][0]["instance_type"], "m6i.xlarge");
    assert!(!notes(&expected).contains("skipped"), "{expected}");

    let web = deployment("web", 3, "1");
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
    let bare_web = json!({"metadata": web["metadata"], "spec": web["spec"]});
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [namespace, web]});
    let typed = json!({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [bare_web]});
    let item = indented_item(WEB);
    let bare_item = indented_item(&WEB.replace("apiVersion: apps/v1\nkind: Deployment\n", ""));
    let texts = [
        format!("\u{feff}{WEB}"),
        WEB.replace('\n', "\r\n"),
        format!("---\n# Source: a.yaml\n---\n\n--- # web\n{WEB}...\n---\n"),
        WEB.replace(
            "  replicas: 3",
            "  replicas: 3\n  strategy: null\n  paused:",
        ),
        format!("apiVersion: v1\nitems:\n{item}kind: List\nmetadata: {{resourceVersion: ''}}\n"),
        format!("apiVersion: apps/v1\nitems:\n{bare_item}kind: DeploymentList\n"),
        format!("apiVersion: v1\nitems: []\nkind: List\n---\n{WEB}"),
        item,
        format!("{web:#}"),
        format!("{namespace}{web}"),
        format!("{namespace:#}\n---\n{web:#}\n"),
        format!("{web:#}\n# A comment makes it YAML.\n"),
        format!("{:#}", json!([namespace, web])),
        format!("{list:#}"),
        format!("{typed}"),
    ];
    for text in texts {
        assert_eq!(folder.plan_text(&text).await, expected, "{text}");
    }

    let marked = format!("\u{feff}{}", WEB.replace('\n', "\r\n"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(folder.plan_text(utf16).await, expected);

    folder.write("app.yaml", WEB);
    let mut piped = folder.command(&["pool.yaml", "-", "--catalog=types.json", "--output=json"]);
    piped.stdin(File::open(folder.path("app.yaml")).unwrap());
    assert_eq!(Run::of(&mut piped).await.plan(), expected);
}

#[tokio::test]
async fn helms_dry_run_is_read_without_its_status_its_notes_and_its_tests() {
    let web = WEB.replace("  namespace: shop\n", "");
    let output = format!(
        "Release \"web\" has been upgraded. Happy Helming!
NAME: web
LAST DEPLOYED: Sat Jan  2 10:00:00 2027
NAMESPACE: shop
STATUS: pending-upgrade
REVISION: 2
HOOKS:
---
# Source: web/templates/tests/connection.yaml
apiVersion: v1
kind: Pod
metadata:
  name: web-test
  annotations: {{helm.sh/hook: test}}
spec:
  containers: [{{name: wget}}]
MANIFEST:
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: rules}}
data:
  summary: '{{{{ .Values.kept }}}}'
---
{web}
NOTES:
1. Get the application URL: run \"kubectl get svc
  and then: wait
"
    );
    let folder = Folder::new();
    let plan = folder.plan_text(&output).await;
    assert_eq!(started(&plan), three_of_web());
    assert_contains(&notes(&plan), "1 Helm hook");
    assert_contains(&notes(&plan), "skipped: 1 ConfigMap.");

    folder.write("app.yaml", output.replace("replicas: 3", "replicas: -3"));
    let run = folder.run(&["app.yaml"]).await;
    run.assert_refused("app.yaml:30: spec.replicas");
}

#[tokio::test]
async fn a_folder_is_read_with_its_subfolders_and_without_other_tools_files() {
    let folder = Folder::new();
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n";
    let longhorn = "apiVersion: longhorn.io/v1beta2\nkind: Node\nmetadata: {name: a}\n";
    folder.write("repo/pools/general.yml", POOL);
    folder.write(
        "repo/apps/web/all.yaml",
        [WEB, service, service].join("---\n"),
    );
    folder.write("repo/apps/storage.yaml", longhorn);
    folder.write("repo/apps/kustomization.yaml", "resources: [web]");
    folder.write("repo/values.yaml", "replicas: {{ broken");
    folder.write("repo/README.md", "# Not YAML: [");
    folder.write("repo/.github/ci.yaml", "on: [");
    std::os::unix::fs::symlink(folder.path("repo"), folder.path("repo/apps/loop")).unwrap();

    let plan = folder.json(&["repo", "repo/apps/web/all.yaml"]).await;
    assert_eq!(started(&plan), three_of_web());
    assert_contains(&notes(&plan), "skipped: 1 Node and 2 Service.");
    assert_contains(
        &notes(&plan),
        "repo/apps/kustomization.yaml and 1 such file",
    );
}

#[tokio::test]
async fn a_field_in_the_wrong_place_is_noted_with_its_line() {
    let misplaced = WEB.replace("  replicas: 3", "  replicas: 3\n  nodeSelector: {team: a}");
    let plan = Folder::new().plan_text(misplaced).await;
    assert_contains(&notes(&plan), "`spec.nodeSelector` (app.yaml:8)");
}
