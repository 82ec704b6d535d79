//! Tests editing templates, which needs no cluster.

use serde_json::{Value, json};

use crate::support::{Server, assert_contains, assert_has, id_of};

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
    let body = json!({"source": source, "message": "first"});
    let created = server.post("/templates", body).await.json(201);
    let expected = json!({
        "cluster": null,
        "state": "draft",
        "source": CLASS,
        "latest_revision": 1,
        "live_revision": null,
    });
    assert_has(&created, expected);
    assert_has(&created["notes"][0], json!({"line": 14}));

    let path = format!("/templates/{}", id_of(&created));
    let edit = async |role| {
        let body = json!({"source": CLASS.replace("nodes", role), "base_revision": 1});
        server.post(&format!("{path}/revisions"), body).await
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
    assert_contains(&export, "role: nodes # who");
    assert!(!export.contains("resourceVersion"), "{export}");

    let reply = server
        .post(&format!("{path}/copy"), json!({"name": "twin"}))
        .await;
    assert_has(
        &reply.json(201),
        json!({"name": "twin", "latest_revision": 1}),
    );

    server.delete(&path).await.json(204);
    assert_eq!(server.list("/templates").await.len(), 1);
    assert_eq!(server.list("/templates?archived=true").await.len(), 1);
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
        let reply = server.post("/templates", json!({"source": source})).await;
        let problem = reply.json(422);
        let errors = problem["errors"].as_array().unwrap();
        let found: Value = errors.iter().map(|error| error["line"].clone()).collect();
        assert_eq!(found, lines, "{problem}");

        let fields = [("source", source), ("action", "save")];
        let page = server.form("/templates/editor", &fields).await;
        assert_eq!(page.status, 422);
        assert_eq!(
            page.select("textarea").concat(),
            source.split_whitespace().collect::<Vec<_>>().join(" ")
        );
    }

    let body = json!({"source": "#".repeat((1 << 20) + 1)});
    server
        .post("/templates", body)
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

    // Each line has the field that it must get a warning for, if any.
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
            .post("/templates/validate", json!({"source": source}))
            .await
            .json(200);

        let warnings = result["warnings"].as_array().unwrap();
        assert_eq!(result["valid"], true, "{line}: {result}");
        if field.is_empty() {
            assert!(warnings.is_empty(), "{line}: {result}");
        } else {
            assert_eq!(warnings.len(), 1, "{line}: {result}");
            let warned_field = warnings[0]["field"].as_str().unwrap();
            assert!(warned_field.ends_with(field), "{line}: {result}");
        }
    }

    for starter in server.list("/templates/starters").await {
        let result = server
            .post("/templates/validate", json!({"source": starter["source"]}))
            .await
            .json(200);
        assert_eq!(result["valid"], true, "{result}");
        for warning in result["warnings"].as_array().unwrap() {
            assert_contains(&warning.to_string(), "does not pin");
        }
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
        .post("/tokens", json!({"name": "v", "role": "viewer"}))
        .await
        .json(201);
    let viewer = server
        .stranger()
        .with_token(token["token"].as_str().unwrap());

    let templates = server.list("/templates?kind=EC2NodeClass").await;
    let id = id_of(&templates[0]);
    let base = server.get(&format!("/templates/{id}")).await["latest_revision"].clone();
    let body = json!({"source": CLASS, "base_revision": base});
    server
        .post(&format!("/templates/{id}/revisions"), body)
        .await
        .json(201);

    let preview = viewer.post("/previews", json!({"template": id})).await;
    assert!(!preview.text.contains("s3cret"));
    assert!(!preview.text.contains("sysctl"));

    let preview = id_of(&preview.json(201)).to_owned();
    let paths = [
        format!("/api/v1/templates/{id}"),
        format!("/api/v1/templates/{id}/revisions"),
        format!("/api/v1/templates/{id}/diff"),
        format!("/api/v1/templates/{id}/export"),
        format!("/templates/{id}"),
        format!("/templates/{id}/compare"),
        format!("/templates/convert?template={id}"),
        format!("/previews/{preview}"),
        format!("/api/v1/previews/{preview}"),
        format!("/api/v1/previews/{preview}/export"),
        "/api/v1/templates".to_owned(),
    ];
    for path in &paths {
        let whole = server.page(path).await.text;
        let hidden = viewer.page(path).await;
        assert!(whole.contains("s3cret"), "{path}");
        assert_eq!(hidden.status, 200, "{path}");
        assert!(!hidden.text.contains("s3cret"), "{path}");
        assert!(!hidden.text.contains("sysctl"), "{path}");
    }
}

#[tokio::test]
async fn the_command_for_an_mke_configuration_uploads_it_only_once_its_secrets_are_filled_in() {
    let server = Server::start(&[]).await;
    let config = "[[registries]]\nservice_secret = \"s3cret\"\n";
    let created = server
        .post("/templates", json!({"source": config}))
        .await
        .json(201);
    let template = server.get(&format!("/templates/{}", id_of(&created))).await;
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
