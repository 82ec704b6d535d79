//! Faulty files and flags.

use std::fs::File;

use serde_json::json;

use super::setup::*;
use crate::support::assert_contains;

async fn assert_refused(text: impl AsRef<[u8]>, error: &str) {
    let folder = Folder::new();
    folder.write("app.yaml", text);
    folder.run(&["app.yaml"]).await.assert_refused(error);
}

#[tokio::test]
async fn a_faulty_workload_is_named_with_file_line_and_field() {
    let cpu = "app.yaml:16: spec.template.spec.containers[0].resources.requests";
    for (good, bad, error) in [
        ("cpu: 1", "cpu: 1 core", cpu),
        ("cpu: 1", "cpu: -1", cpu),
        ("cpu: 1", "cpu: [1]", cpu),
        ("cpu: 1", "example.com/a.b: lots", cpu),
        ("1Gi", "1GB", "app.yaml:17: "),
        ("replicas: 3", "replicas: -1", ":7: spec.replicas: must be"),
        ("replicas: 3", "replicas: '3'", ":7: spec.replicas: must be"),
        (
            "replicas: 3",
            "replicas: ${N}",
            ":7: spec.replicas: must be",
        ),
        ("replicas: 3", "replica: 3", "Did you mean replicas?"),
        ("requests:", "request:", "Did you mean requests?"),
        ("containers:", "container:", "Did you mean containers?"),
        ("{app: web}", "{app: 1.0}", "app.yaml:10: "),
        ("{app: web}", "{app: web", "not valid YAML"),
        ("Deployment", "Deploymnet", ":2: kind: is not a kind"),
        ("apps/v1", "v1", ":1: apiVersion: must be apps/v1"),
        ("kind: Deployment\n", "", ":1: kind: is required"),
        ("  name: web\n  n", "  n", ":3: metadata.name: is required"),
        ("shop", "Shop", ":5: metadata.namespace: must be"),
    ] {
        assert_refused(WEB.replace(good, bad), error).await;
    }
}

#[tokio::test]
async fn a_fault_in_json_has_its_line_too() {
    let items = [deployment("web", 1, "1"), deployment("api", 1, "one")];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    let text = format!("{list:#}");
    let line = text.lines().position(|line| line.contains("\"one\""));
    let line = line.unwrap() + 1;
    assert_refused(&text, &format!("app.yaml:{line}: spec.template")).await;

    let broken = text.replace("\"one\",", "\"one\"");
    let error = format!("app.yaml:{}: This is not valid JSON", line + 1);
    assert_refused(broken, &error).await;
    assert_refused(&text[..text.len() / 2], "not valid JSON: EOF").await;
}

#[tokio::test]
async fn a_pool_is_refused_only_for_what_would_make_the_plan_wrong() {
    let unknown_operator = POOL.replace("In, values: [amd64]", "Is, values: [amd64]");
    assert_refused(unknown_operator, ":19: spec.template.spec.requirements[1]").await;
    let bad_limit = format!("{POOL}  limits: {{cpu: plenty}}\n");
    assert_refused(bad_limit, "app.yaml:20: spec.limits").await;
    let unfilled = POOL.replace("[amd64]", "['${ARCH}']");
    assert_refused(unfilled, "has the placeholder ${ARCH}").await;

    let folder = Folder::new();
    let without_role = POOL.replace("  role: nodes-${CLUSTER_NAME}\n", "");
    folder.write("pool.yaml", without_role);
    let plan = folder.plan_text(WEB).await;
    assert_eq!(items(&plan["launches"]).len(), 1);
    assert_contains(&notes(&plan), "faults in EC2NodeClass default");
}

#[tokio::test]
async fn an_object_that_is_given_twice_is_refused_with_both_places() {
    let folder = Folder::new();
    folder.write("a.yaml", WEB);
    folder.write("b.yaml", format!("# Again\n---\n{WEB}"));
    let run = folder.run(&["a.yaml", "b.yaml"]).await;
    run.assert_refused("b.yaml:3: Deployment shop/web is given twice; it is also at a.yaml:1.");
}

#[tokio::test]
async fn a_helm_template_must_be_rendered_first() {
    for (plain, templated) in [
        ("replicas: 3", "replicas: {{ .Values.replicas }}"),
        ("apiVersion", "{{- if .Values.enabled }}\napiVersion"),
        ("  name: web", "  name: \"{{ .Release.Name }}\""),
    ] {
        assert_refused(WEB.replace(plain, templated), "Render the chart first").await;
    }
}

#[tokio::test]
async fn a_kustomization_with_patches_must_be_built_first() {
    let folder = Folder::new();
    folder.write("repo/base/web.yaml", WEB);
    folder.write(
        "repo/prod/patch.yaml",
        WEB.split_once("  template:").unwrap().0,
    );
    folder.write("repo/prod/kustomization.yaml", "resources: [../base]");
    let run = folder.run(&["repo"]).await;
    run.assert_refused("repo/prod/patch.yaml:");
    assert_contains(&run.errors, "kustomize build");
}

#[tokio::test]
async fn input_past_a_limit_is_refused() {
    let too_many = WEB.replace("replicas: 3", "replicas: 2000000000");
    assert_refused(too_many, "app.yaml:1: A plan takes at most 500,000 pods").await;

    let claims = json!([{"metadata": {"name": "data"}}, {"metadata": {"name": "logs"}}]);
    let spec = json!({"template": template("db", "1"), "volumeClaimTemplates": claims});
    let set = object("apps/v1", "StatefulSet", "db", spec);
    let target = json!({"kind": "StatefulSet", "name": "db"});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 300_000});
    let autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "db", spec);
    assert_refused(as_lines(&[autoscaler, set]), "app.yaml:2: A plan takes").await;

    let class = |index| {
        object(
            "karpenter.k8s.aws/v1",
            "EC2NodeClass",
            &format!("c{index}"),
            json!({}),
        )
    };
    let classes: Vec<_> = (0..1_001).map(class).collect();
    assert_refused(
        as_lines(&classes),
        ":1001: A plan takes at most 1,000 pools",
    )
    .await;

    let folder = Folder::new();
    let huge = File::create(folder.path("huge.yaml")).unwrap();
    huge.set_len(2 << 30).unwrap();
    let run = folder.run(&["huge.yaml"]).await;
    run.assert_refused("huge.yaml: A plan takes at most 1 GiB");
}

#[tokio::test]
async fn what_is_no_manifest_is_refused() {
    assert_refused("# Nothing", "the files hold no pool, workload").await;
    assert_refused("Error: chart not found", "the files hold no pool").await;
    assert_refused(
        b"kind: Pod\n# caf\xe9\n",
        "app.yaml:2: This line is not UTF-8",
    )
    .await;
    assert_refused("[".repeat(100_000), "app.yaml:1: ").await;

    let folder = Folder::new();
    let run = folder.run(&["pool.yaml", "-"]).await;
    run.assert_refused("(standard input) is empty");
    let run = folder.run(&["absent.yaml"]).await;
    run.assert_refused("cannot read absent.yaml");
    folder.write("types.json", "[{\"name\": 1}]");
    let run = folder.run(&["pool.yaml"]).await;
    run.assert_refused("types.json");
}

#[tokio::test]
async fn a_plan_needs_to_know_where_its_prices_come_from() {
    let folder = Folder::new();
    let run = Run::of(&mut folder.command(&["pool.yaml"])).await;
    run.assert_refused("--region us-east-1");

    for flags in [
        "--region=us-east-1 --catalog=types.json",
        "--cluster=prod --region=us-east-1",
        "--server=http://127.0.0.1:1",
        "--catalog=types.json --fail-on=everything",
    ] {
        let mut command = folder.command(&["pool.yaml"]);
        let run = Run::of(command.args(flags.split(' '))).await;
        assert_eq!(run.code, Some(2), "{flags}");
    }
}
