//! Editing templates, which needs no cluster.

use serde_json::{Value, json};

use crate::support::{Server, assert_has};

const CLASS: &str = "# ours
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default, resourceVersion: '7'}
spec:
  role: nodes # who
  futureField: kept
  amiSelectorTerms: [{alias: al2023@v20260101}]
  subnetSelectorTerms: [{id: subnet-1}]
  securityGroupSelectorTerms: [{id: sg-1}]
  userData: &script echo s3cret
";

#[tokio::test]
async fn revisions_keep_the_text_and_two_edits_never_overwrite_each_other() {
    let server = Server::start(&[]).await;
    let source = format!("{CLASS}---\napiVersion: v1\nkind: ConfigMap\n");
    let created = server
        .send(
            "POST",
            "/templates",
            json!({"source": source, "message": "first"}),
        )
        .await
        .json(201);
    assert_has(
        &created,
        json!({"cluster": null, "state": "draft", "source": CLASS, "latest_revision": 1, "live_revision": null}),
    );
    assert_has(&created["notes"][0], json!({"line": 14}));
    let path = format!("/templates/{}", created["id"].as_str().unwrap());

    let edit = async |role| {
        server
            .send(
                "POST",
                &format!("{path}/revisions"),
                json!({"source": CLASS.replace("nodes", role), "base_revision": 1}),
            )
            .await
    };
    let (one, other) = tokio::join!(edit("one"), edit("other"));
    assert_eq!(one.status + other.status, 201 + 409);
    assert_eq!(
        server.get(&format!("{path}/diff")).await["fields"],
        json!(["spec.role"])
    );
    let export = server
        .page(&format!("/api/v1{path}/export?revision=1"))
        .await
        .text;
    assert!(
        export.contains("role: nodes # who") && !export.contains("resourceVersion"),
        "{export}"
    );
    assert_has(
        &server
            .send("POST", &format!("{path}/copy"), json!({"name": "twin"}))
            .await
            .json(201),
        json!({"name": "twin", "latest_revision": 1}),
    );
    server.send("DELETE", &path, Value::Null).await.json(204);
    assert_eq!(
        (
            server.list("/templates").await.len(),
            server.list("/templates?archived=true").await.len()
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn bad_input_is_refused_with_its_line_and_the_editor_keeps_it() {
    let server = Server::start(&[]).await;
    let two_faults = CLASS
        .replace("subnet-1", "net-1")
        .replace("role: nodes", "role: 5");
    for (source, lines) in [
        (two_faults.as_str(), json!([6, 9])),
        ("kind: Banana", json!([1])),
        ("a: 1\na: 2", json!([2])),
        ("a: [${x}b]", json!([1])),
    ] {
        let errors = server
            .send("POST", "/templates", json!({"source": source}))
            .await
            .json(422)["errors"]
            .clone();
        assert_eq!(
            Value::from_iter(
                errors
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|error| error["line"].clone())
            ),
            lines,
            "{errors}"
        );
        let page = server
            .form(
                "/templates/editor",
                &[("source", source), ("action", "save")],
            )
            .await;
        assert_eq!(
            (page.status, page.select("textarea").concat()),
            (422, source.split_whitespace().collect::<Vec<_>>().join(" "))
        );
    }
    server
        .send(
            "POST",
            "/templates",
            json!({"source": "#".repeat((1 << 20) + 1)}),
        )
        .await
        .assert_problem(422, "1 MiB");
    assert!(server.list("/templates").await.is_empty());
}

#[tokio::test]
async fn what_upstream_accepts_and_people_regret_gets_a_warning() {
    let server = Server::start(&[]).await;
    let disk = |ebs: &str| {
        format!("blockDeviceMappings: [{{deviceName: a, ebs: {{encrypted: true, {ebs}}}}}]")
    };
    for (line, field) in [
        (
            disk("volumeSize: 20Gi, volumeType: gp3, iops: 16000, throughput: 1000"),
            "",
        ),
        (
            disk("volumeSize: 20Gi, volumeType: gp3, iops: 2999"),
            "ebs.iops",
        ),
        (
            disk("volumeSize: 20Gi, volumeType: gp3, throughput: 1001"),
            "ebs.throughput",
        ),
        (
            disk("volumeSize: 20Gi, volumeType: gp2, iops: 3000"),
            "ebs.iops",
        ),
        (disk("volumeSize: 124Gi, volumeType: st1"), "ebs.volumeSize"),
        (
            disk("volumeSize: 20Gi").replace("true", "false"),
            "ebs.encrypted",
        ),
        (
            "metadataOptions: {httpTokens: optional}".to_owned(),
            "httpTokens",
        ),
        (
            "userData: export DB_PASSWORD=hunter2hunter2".to_owned(),
            "userData",
        ),
        ("userData: TOKEN=$(curl -X PUT $IMDS)".to_owned(), ""),
        (
            "userData: \"[settings.kubernetes]\\nmax-pods = 9\"".to_owned(),
            "userData",
        ),
        ("context: ${CONTEXT}".to_owned(), "context"),
    ] {
        let source = CLASS
            .replace("  futureField: kept\n", "")
            .replace("userData: &script echo s3cret", &line);
        let result = server
            .send("POST", "/templates/validate", json!({"source": source}))
            .await
            .json(200);
        let warned: Vec<_> = result["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|warning| warning["field"].as_str().unwrap().ends_with(field))
            .collect();
        assert!(
            result["valid"] == true && warned == vec![true; usize::from(!field.is_empty())],
            "{line}: {result}"
        );
    }
    for starter in server.list("/templates/starters").await {
        let result = server
            .send(
                "POST",
                "/templates/validate",
                json!({"source": starter["source"]}),
            )
            .await
            .json(200);
        assert!(
            result["valid"] == true
                && result["warnings"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|warning| warning.to_string().contains("does not pin")),
            "{result}"
        );
    }
}

#[tokio::test]
async fn the_form_changes_only_what_was_typed_into_it() {
    let server = Server::start(&[]).await;
    let typed = [
        ("source", CLASS),
        ("view", "form"),
        ("action", "save"),
        ("spec.role", "other"),
        ("spec.instanceProfile", ""),
        ("remove spec.subnetSelectorTerms[0]", "on"),
        ("spec.subnetSelectorTerms[1].tags", "zone=a\r\n"),
        ("spec.metadataOptions.httpPutResponseHopLimit", "2"),
    ];
    assert_eq!(server.form("/templates/editor", &typed).await.status, 303);
    let expected = CLASS
        .replace("nodes", "other")
        .replace(" [{id: subnet-1}]", "\n    - tags:\n        zone: a")
        + "  metadataOptions:\n    httpPutResponseHopLimit: 2\n";
    assert_eq!(server.list("/templates").await[0]["source"], expected);
}

#[tokio::test]
async fn viewers_see_no_user_data_anywhere() {
    let server = Server::start(&["demo", "--clusters", "1", "--nodes", "5", "--days", "1"]).await;
    let token = server
        .send("POST", "/tokens", json!({"name": "v", "role": "viewer"}))
        .await
        .json(201);
    let viewer = server
        .stranger()
        .with_token(token["token"].as_str().unwrap());
    let id = server.list("/templates?kind=EC2NodeClass").await[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let base = server.get(&format!("/templates/{id}")).await["latest_revision"].clone();
    server
        .send(
            "POST",
            &format!("/templates/{id}/revisions"),
            json!({"source": CLASS, "base_revision": base}),
        )
        .await
        .json(201);
    let preview = viewer
        .send("POST", "/previews", json!({"template": id}))
        .await;
    assert!(!preview.text.contains("s3cret") && !preview.text.contains("sysctl"));
    let preview = preview.json(201)["id"].as_str().unwrap().to_owned();
    let api =
        ["", "/revisions", "/diff", "/export"].map(|rest| format!("/api/v1/templates/{id}{rest}"));
    let others = [
        format!("/templates/{id}"),
        format!("/templates/{id}/compare"),
        format!("/templates/convert?template={id}"),
        format!("/previews/{preview}"),
    ];
    let previews = [
        format!("/api/v1/previews/{preview}"),
        format!("/api/v1/previews/{preview}/export"),
        "/api/v1/templates".to_owned(),
    ];
    for path in api.iter().chain(&others).chain(&previews) {
        let (whole, hidden) = (server.page(path).await.text, viewer.page(path).await);
        assert!(
            whole.contains("s3cret")
                && hidden.status == 200
                && !hidden.text.contains("s3cret")
                && !hidden.text.contains("sysctl"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn the_command_for_an_mke_configuration_uploads_it_only_once_its_secrets_are_filled_in() {
    let server = Server::start(&[]).await;
    let config = "[[registries]]\nservice_secret = \"s3cret\"\n";
    let created = server
        .send("POST", "/templates", json!({"source": config}))
        .await
        .json(201);
    let template = server
        .get(&format!("/templates/{}", created["id"].as_str().unwrap()))
        .await;
    let exported = template["source"].as_str().unwrap();
    let command = template["command"].as_str().unwrap();

    // The shell function takes the place of curl, so that nothing is sent.
    let script = format!("curl() {{ echo uploaded; }}; {command}");
    let folder = tempfile::tempdir().unwrap();
    let printed_for = async |text: &str| {
        std::fs::write(folder.path().join("mke-config.toml"), text).unwrap();
        let mut shell = tokio::process::Command::new("sh");
        shell.args(["-c", &script]).current_dir(folder.path());
        let output = shell.output().await.unwrap();
        String::from_utf8(output.stdout).unwrap()
    };

    assert_eq!(
        printed_for(exported).await,
        "2:service_secret = \"${SECRET_SERVICE_SECRET}\"\n"
    );
    assert_eq!(printed_for(config).await, "uploaded\n");
}
