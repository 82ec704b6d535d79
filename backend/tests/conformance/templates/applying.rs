//! Watching, previewing and applying.

use serde_json::{Value, json};

use super::{class, deploy, launch, path, pool, with, with_karpenter};
use crate::support::{
    ADMIN_TOKEN, Client, Rig, Server, assert_has, objects, program, project, until,
};

async fn apply(server: &Client, preview: &Value, force: bool) -> crate::support::Reply {
    server
        .send(
            "POST",
            &path("previews", preview, "/apply"),
            json!({"force": force}),
        )
        .await
}

async fn live_class(rig: &Rig) -> Value {
    rig.request(
        "GET",
        "/apis/karpenter.k8s.aws/v1/ec2nodeclasses/default",
        &Value::Null,
    )
    .await
    .unwrap()
}

async fn revisions(server: &Client, template: &Value) -> Vec<String> {
    let all = server
        .list(&path("templates", template, "/revisions"))
        .await;
    all.iter()
        .map(|revision| {
            format!(
                "{} {} {}",
                revision["number"], revision["origin"], revision["author"]
            )
            .replace('"', "")
        })
        .collect()
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_read_only_cluster_gets_a_preview_with_its_nodes_pace_and_blockers() {
    let rig = with_karpenter().await;
    [class(), pool()]
        .iter()
        .for_each(|object| deploy(&rig, "kubectl", object));
    for number in 0..200 {
        launch(&rig, &format!("n{number}")).await;
    }
    rig.kubectl(&[
        "apply",
        "-f",
        &project("deploy/rbac.yaml").display().to_string(),
    ]);
    rig.kubectl(&["-n", "nodeledger", "create", "serviceaccount", "default"]);
    for (name, node, metadata) in [
        (
            "export",
            "n1",
            json!({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}),
        ),
        ("db", "n2", json!({"labels": {"app": "db"}})),
    ] {
        let metadata = with(
            with(metadata, "name", json!(name)),
            "namespace",
            json!("nodeledger"),
        );
        rig.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node, "containers": [{"name": "c", "image": "i"}]}})).await;
    }
    rig.kubectl(&[
        "-n",
        "nodeledger",
        "create",
        "pdb",
        "db",
        "--selector=app=db",
        "--max-unavailable=0",
    ]);
    let server = Server::start(&[]).await;
    let kubeconfig =
        rig.kubeconfig_with(&rig.kubectl(&["-n", "nodeledger", "create", "token", "nodeledger"]));
    server
        .send("POST", "/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .json(201);
    server.await_status("ok").await;

    let tagged = with(class(), "spec.tags.owner", json!("b"));
    let preview = server.preview(std::slice::from_ref(&tagged)).await;
    assert_has(
        &preview,
        json!({"valid": true, "max_parallel": 20, "checked_against_crd": true, "dry_run": "skipped", "conflicts": [], "notes": []}),
    );
    assert_eq!(preview["replaced"].as_array().unwrap().len(), 200);
    assert_has(
        &preview["replaced"][0],
        json!({"name": "n1", "reason": "NodeClassDrift", "field": "spec.tags", "certainty": "will"}),
    );
    assert_eq!(
        json!([
            preview["blockers"][0]["name"],
            preview["blockers"][1]["name"]
        ]),
        json!(["nodeledger/db", "nodeledger/export"])
    );
    apply(&server, &preview, false)
        .await
        .assert_problem(403, "--allow-apply");
    assert_has(
        &server
            .preview(&[with(pool(), "spec.limits.cpu", json!("200"))])
            .await,
        json!({"replaced": [], "max_parallel": 0}),
    );
    let invalid = server
        .preview(&[with(class(), "spec.instanceProfile", json!("p"))])
        .await;
    assert!(
        invalid["valid"] == false
            && invalid["errors"][0]["message"]
                .as_str()
                .unwrap()
                .contains("rule of the CRD"),
        "{invalid}"
    );

    let file = server.home.path().join("class.yaml");
    std::fs::write(&file, tagged.to_string()).unwrap();
    for (most, code) in [("200", 0), ("199", 3)] {
        let mut command = program(server.home.path());
        command.env("NODELEDGER_TOKEN", ADMIN_TOKEN).args([
            "template",
            "preview",
            file.to_str().unwrap(),
            "--server",
            &server.base,
            "--cluster",
            "rig",
        ]);
        let output = command
            .args(["--output", "markdown", "--max-replaced", most])
            .output()
            .await
            .unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(
            String::from_utf8(output.stdout)
                .unwrap()
                .starts_with("## rig: Replaces 200 of 200 nodes, at most 20 at a time")
        );
    }
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn an_apply_does_what_was_previewed_and_takes_no_field_unasked() {
    let rig = with_karpenter().await;
    deploy(&rig, "kustomize-controller", &class());
    deploy(&rig, "kubectl", &pool());
    let old = launch(&rig, "old").await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    let template = server.await_template("EC2NodeClass", |_| true).await;

    // Both changing and removing a field of Flux's need force.
    for tags in [json!({"team": "b"}), Value::Null] {
        let preview = server.preview(&[with(class(), "spec.tags", tags)]).await;
        assert_has(
            &preview["conflicts"][0],
            json!({"manager": "kustomize-controller", "owner": "Flux"}),
        );
        apply(&server, &preview, false)
            .await
            .assert_problem(409, "from kustomize-controller");
        let page = server.page(&path("previews", &preview, "")).await;
        assert!(
            page.select(".notice").concat().contains("Flux owns")
                && page.select("a.primary") == ["Download YAML"]
        );
    }
    assert_eq!(live_class(&rig).await["spec"]["tags"]["team"], "a");
    let untagged = with(
        with(class(), "spec.tags", Value::Null),
        "metadata.annotations",
        json!({"note": "x"}),
    );
    let (preview, stale) = (
        server.preview(std::slice::from_ref(&untagged)).await,
        server.preview(&[untagged]).await,
    );
    // Karpenter's own annotations move the resourceVersion, and spoil nothing.
    rig.patch(
        &class(),
        json!({"metadata": {"annotations": {"karpenter.k8s.aws/ec2nodeclass-hash": "1"}}}),
    )
    .await;
    assert_has(
        &apply(&server, &preview, true).await.json(200),
        json!({"dry_run": "passed", "outcome": {"succeeded": true, "forced": true}}),
    );
    let live = live_class(&rig).await;
    assert_eq!(
        json!([live["spec"]["tags"], live["metadata"]["annotations"]]),
        json!([null, {"karpenter.k8s.aws/ec2nodeclass-hash": "1", "note": "x"}])
    );
    apply(&server, &preview, true)
        .await
        .assert_problem(409, "already");
    apply(&server, &stale, true)
        .await
        .assert_problem(409, "has changed");
    assert!(
        server
            .list("/audit")
            .await
            .iter()
            .any(|entry| entry["action"] == "template.force")
    );

    rig.set_status(
        &old[1],
        objects::claim("v1", "", "old", &[("DisruptionReason", "Drifted")])["status"].clone(),
    )
    .await;
    for object in &old {
        rig.delete(object).await;
    }
    let rollout = until(
        async || server.get(&path("templates", &template, "/rollout")).await,
        |rollout| rollout["last_apply"]["replaced"] == 1,
    )
    .await;
    assert_has(
        &rollout,
        json!({"rollback_to": 1, "last_apply": {"predicted": 1, "unpredicted": 0}}),
    );

    deploy(&rig, "kustomize-controller", &class());
    assert_has(
        &server
            .await_template("EC2NodeClass", |template| template["state"] == "diverged")
            .await,
        json!({"applied_revision": 2, "live_revision": 3}),
    );
    let token = server.get("/me").await["name"].as_str().unwrap().to_owned();
    assert_eq!(
        revisions(&server, &template).await,
        [
            "3 observed kustomize-controller".to_owned(),
            format!("2 edited {token}"),
            "1 observed kustomize-controller".to_owned()
        ]
    );

    // A kubectl owner gets a note. Deleting is previewed like any change.
    let raised = server
        .preview(&[with(pool(), "spec.limits.cpu", json!("200"))])
        .await;
    assert!(
        raised["conflicts"] == json!([])
            && raised["remarks"][0]
                .as_str()
                .unwrap()
                .contains("last set by kubectl"),
        "{raised}"
    );
    launch(&rig, "new").await;
    server
        .await_node("new", |node| node["claim_name"].is_string())
        .await;
    let deletion = server
        .send(
            "POST",
            "/previews",
            json!({"template": raised["objects"][0]["template_id"], "delete": true}),
        )
        .await
        .json(201);
    assert_has(
        &deletion["replaced"][0],
        json!({"name": "new", "reason": "NodePoolDeleted"}),
    );
    assert!(
        rig.kubectl(&["get", "nodepools"]).contains("web"),
        "the dry run deleted it"
    );
    apply(&server, &deletion, false).await.json(200);
    server
        .await_template("NodePool", |template| template["state"] == "absent")
        .await;
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_failed_apply_is_recorded_and_says_which_objects_changed() {
    let rig = with_karpenter().await;
    for file in ["deploy/rbac.yaml", "deploy/rbac-apply.yaml"] {
        let rules = std::fs::read_to_string(project(file)).unwrap();
        let rules = if file.ends_with("apply.yaml") {
            rules.replace("nodepools, ", "")
        } else {
            rules
        };
        rig.run(&rig.path().join("kubectl"), &["apply", "-f", "-"], &rules);
    }
    let server = Server::start(&["--allow-apply"]).await;
    let kubeconfig =
        rig.kubeconfig_with(&rig.kubectl(&["-n", "nodeledger", "create", "token", "nodeledger"]));
    server
        .send("POST", "/clusters", json!({"kubeconfig": kubeconfig}))
        .await
        .json(201);
    server.await_status("ok").await;
    let preview = server.preview(&[pool(), class()]).await;
    apply(&server, &preview, false)
        .await
        .assert_problem(403, "Applying is off for rig");

    server
        .send("PATCH", "/clusters/rig", json!({"apply_enabled": true}))
        .await
        .json(200);
    apply(&server, &preview, false)
        .await
        .assert_problem(409, "Created EC2NodeClass default.");
    let outcome = &server.get(&path("previews", &preview, "")).await["outcome"];
    assert!(
        outcome["succeeded"] == false
            && outcome["error"]
                .as_str()
                .unwrap()
                .starts_with("NodePool web failed. Permission"),
        "{outcome}"
    );
    assert_has(
        &server.await_template("EC2NodeClass", |_| true).await,
        json!({"state": "live", "latest_revision": 1, "applied_revision": 1}),
    );
    assert_has(
        &server.await_template("NodePool", |_| true).await,
        json!({"state": "absent", "applied_revision": null}),
    );
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn a_new_image_behind_latest_and_a_revision_whose_launches_fail_both_need_attention() {
    let rig = with_karpenter().await;
    let server = Server::watching(&rig, &[]).await;
    rig.create(&with(
        class(),
        "status",
        json!({"amis": [{"id": "ami-1", "requirements": []}]}),
    ))
    .await;
    launch(&rig, "good").await;
    rig.set_status(
        &class(),
        json!({"amis": [{"id": "ami-2", "requirements": []}]}),
    )
    .await;
    let attention = async || server.get("/overview").await["needs_attention"].to_string();
    until(attention, |concerns| {
        concerns.contains("ami-1 gave way to ami-2, with the template unchanged. Pin the image")
    })
    .await;
    let template = server
        .await_template("EC2NodeClass", |template| template["latest_revision"] == 1)
        .await;

    // Times are whole seconds.
    let began = objects::now();
    until(async || objects::now(), |now| *now > began).await;
    rig.patch(&class(), json!({"spec": {"role": "wrong"}}))
        .await;
    server
        .await_template("EC2NodeClass", |template| template["live_revision"] == 2)
        .await;
    let changed = objects::now();
    until(async || objects::now(), |now| *now > changed).await;
    for number in 0..3 {
        assert!(!attention().await.contains("is failing"));
        let mut claim = objects::claim(
            "v1",
            &format!("bad-{number}"),
            &format!("bad-{number}"),
            &[],
        );
        (
            claim["status"]["providerID"],
            claim["status"]["conditions"][0]["status"],
        ) = (Value::Null, "False".into());
        claim["status"]["conditions"][0]["reason"] = "Unauthorized".into();
        rig.delete(&rig.create(&claim).await).await;
        server.await_count("/nodes?state=ended", number + 1).await;
    }
    assert!(
        attention()
            .await
            .contains("Revision 2 of EC2NodeClass default is failing in rig")
    );
    assert_eq!(
        server.await_node("good", |_| true).await["templates"][0]["revision"],
        1
    );
    assert_eq!(
        server
            .page(&path("templates", &template, ""))
            .await
            .select(".notice button"),
        ["Preview rolling back to revision 1"]
    );
    let rollback = server
        .send(
            "POST",
            "/previews",
            json!({"template": template["id"], "revision": 1}),
        )
        .await
        .json(201);
    assert_has(
        &rollback,
        json!({"message": "Roll back to revision 1", "replaced": [], "governed_nodes": 1}),
    );
}

#[tokio::test]
#[ignore = "needs control-plane, test-data, chromium"]
async fn an_editor_edits_previews_applies_and_rolls_back_in_the_browser() {
    let rig = with_karpenter().await;
    [with(class(), "spec.context", json!("kept")), pool()]
        .iter()
        .for_each(|object| deploy(&rig, "kubectl", object));
    for name in ["a", "b"] {
        launch(&rig, name).await;
    }
    crate::browser::play(
        "templates.js",
        &mut Server::watching(&rig, &["--allow-apply"]).await,
        Some(&rig),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn no_apply_buries_an_edit_revives_a_deleted_object_or_sends_a_hidden_script() {
    let rig = with_karpenter().await;
    rig.create(&with(
        class(),
        "metadata.finalizers",
        json!(["karpenter.k8s.aws/termination"]),
    ))
    .await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    let template = server.await_template("EC2NodeClass", |_| true).await;
    let preview = server
        .preview(&[with(class(), "spec.role", json!("mine"))])
        .await;
    let edit = json!({"source": with(class(), "spec.role", json!("theirs")).to_string(), "base_revision": 1});
    server
        .send("POST", &path("templates", &template, "/revisions"), edit)
        .await
        .json(201);
    apply(&server, &preview, true)
        .await
        .assert_problem(409, "has saved revision 2");

    let refusal = async |object| server.preview(&[object]).await["errors"].to_string();
    assert!(
        refusal(with(
            class(),
            "spec.userData",
            json!("(hidden from viewers)")
        ))
        .await
        .contains("by a viewer")
    );
    let valueless = with(
        pool(),
        "spec.template.spec.requirements",
        json!([{"key": "kubernetes.io/arch", "operator": "In"}]),
    );
    assert!(
        refusal(valueless)
            .await
            .contains("breaks a rule of the CRD")
    );
    rig.delete(&class()).await;
    server
        .await_template("EC2NodeClass", |template| template["state"] == "deleting")
        .await;
    assert!(refusal(class()).await.contains("is being deleted"));
}
