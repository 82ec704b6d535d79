//! Tests that a viewer sees no secret. Secrets are planted all over every kind of template, and
//! then a viewer fetches all that they can.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::planted::{CRDS, planted, talkative_cluster};
use super::setup::{SECRET, apply, backup, class, launch, preview, save, template_of, with_role};
use super::visitor::Visitor;
use crate::support::{
    ADMIN_TOKEN, Client, Rig, Server, assert_contains, id_of, objects, program, until,
};

/// A secret that an editor has saved.
struct SavedSecret {
    template_id: String,
    word: String,
}

/// The ids of the previews whose errors quote a secret, or could.
struct QuotingPreviews {
    all: Vec<String>,
    /// The one that the viewer made, and that the cluster then refused an editor to apply.
    viewers: String,
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_viewer_finds_no_planted_secret_in_anything_that_they_can_fetch() {
    let rig = talkative_cluster().await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    let viewer = with_role(&server, "viewer").await;
    let editor = with_role(&server, "editor").await;

    let secrets = plant_in_every_kind(&rig, &server, &editor).await;
    plant_in_a_status(&rig, &server, &editor).await;
    let quoting = make_quoting_previews(&viewer, &editor).await;

    let templates = server.list("/templates").await;
    let mut viewer = Visitor::new(viewer);
    let mut editor = Visitor::new(editor);
    viewer.make_previews(&templates).await;
    editor.make_previews(&templates).await;

    let previews = [quoting.all, editor.previews.clone()].concat();
    let mut ids = BTreeMap::from([("previews", previews.clone())]);
    for collection in ["templates", "nodes", "pools", "clusters"] {
        let items = server.list(&format!("/{collection}")).await;
        let item_ids = items.iter().map(|item| id_of(item).to_owned()).collect();
        ids.insert(collection, item_ids);
    }

    for visitor in [&mut viewer, &mut editor] {
        visitor.crawl(&previews).await;
        visitor.walk_api(&ids).await;
        visitor.ask_grafana().await;
    }

    assert_eq!(viewer.with_secrets(), BTreeMap::new());

    for SavedSecret { template_id, word } in &secrets {
        let revisions = &editor.replies[&format!("/api/v1/templates/{template_id}/revisions")];
        assert!(
            revisions.contains(word),
            "{word} was not planted: {revisions}"
        );
    }
    assert_viewer_looked_where_editor_found(&viewer, &editor, &quoting.viewers);

    let terraform = template_of(&server, "TyphoonModules", |_| true).await;
    let page = &viewer.replies[&format!("/templates/{}", id_of(&terraform))];
    assert!(page.contains("must not be applied"), "{page}");
    assert!(!page.contains("terraform apply"), "{page}");
    let diff = &viewer.replies[&format!("/api/v1/templates/{}/diff", id_of(&terraform))];
    assert_contains(diff, "viewers), changed");

    let audit = server.page("/api/v1/audit").await.text;
    for (place, text) in [
        ("backup", backup(&server, &[]).await),
        ("audit log", audit),
        ("log", server.log()),
    ] {
        assert_eq!(
            text.lines().find(|line| line.contains(SECRET)),
            None,
            "in the {place}"
        );
    }

    assert_command_line_hides_secrets(&server).await;
}

/// Gives each kind a template, with a revision from the cluster or a file, and then saved revisions
/// with other secrets. Returns the saved secrets.
async fn plant_in_every_kind(rig: &Rig, server: &Server, editor: &Client) -> Vec<SavedSecret> {
    let mut secrets = Vec::new();
    let mut kinds = BTreeSet::new();
    for starter in server.list("/templates/starters").await {
        let texts = planted(&starter);
        let checked = server
            .post("/templates/validate", json!({"source": texts[0]}))
            .await
            .json(200);
        let kind = checked["documents"][0]["kind"].as_str().unwrap().to_owned();
        if !kinds.insert(kind.clone()) {
            continue;
        }

        if CRDS.iter().any(|crd| crd.kind == kind) {
            rig.apply(&texts[0]);
        } else {
            let body = json!({"cluster": "rig", "source": texts[0]});
            editor.post("/templates", body).await.json(201);
        }

        let template = template_of(server, &kind, |_| true).await;
        for text in &texts {
            save(editor, &template, &text.replace("hush-", "hush-new-")).await;
            let words = text
                .split(|c: char| !c.is_alphanumeric() && c != '-')
                .filter(|word| word.starts_with(SECRET));
            for word in words {
                secrets.push(SavedSecret {
                    template_id: id_of(&template).to_owned(),
                    word: word.replace("hush-", "hush-new-"),
                });
            }
        }
    }

    assert_eq!(kinds.len(), 10, "{kinds:?}");
    secrets
}

/// Gives the cluster two nodes, and its node class a condition whose message has a secret.
async fn plant_in_a_status(rig: &Rig, server: &Server, editor: &Client) {
    launch(rig, "claim", "node").await;
    let labels = json!({"node.kubernetes.io/controller": "true"});
    rig.create(&objects::node("controller", labels)).await;

    let problem = json!({
        "type": "Ready",
        "status": "False",
        "reason": "BadScript",
        "message": "near hush-status",
    });
    rig.set_status(&class(""), json!({"conditions": [problem]}))
        .await;

    let template = template_of(server, "EC2NodeClass", |_| true).await;
    let path = format!("/templates/{}", id_of(&template));
    let problems = async || editor.get(&path).await["problems"].to_string();
    until(problems, |problems| problems.contains("hush-status")).await;
    server.await_count("/nodes", 2).await;
}

async fn make_quoting_previews(viewer: &Client, editor: &Client) -> QuotingPreviews {
    // The cluster quotes a script in a dry run, and in refusing an apply. Another text cannot be
    // read at all.
    let mut refused = class("echo hush-refused and more");
    refused["spec"]["role"] = "refused".into();
    let tried = preview(editor, &[&refused]).await;
    assert_contains(&tried["errors"].to_string(), "hush-refused");

    let untried = preview(viewer, &[&refused]).await;
    apply(editor, &untried)
        .await
        .assert_problem(409, "hush-refused");

    let unreadable = json!({"cluster": "rig", "source": "hush-twice: 1\nhush-twice: 2"});
    let unreadable = editor.post("/previews", unreadable).await.json(201);

    // This text has no secret, but the refusal quotes the live object's.
    let mut harmless = class("");
    harmless["spec"].as_object_mut().unwrap().remove("userData");
    harmless["spec"]["role"] = "quoted".into();
    let quoting_live = preview(editor, &[&harmless]).await;
    assert_contains(&quoting_live["errors"].to_string(), "hush-script");

    // The error on a placeholder names it, and this one is a part of a password.
    harmless["spec"]["tags"] = json!({"https://me:${HUSH}@example.com": "x"});
    let naming_part = preview(editor, &[&harmless]).await;
    assert_contains(&naming_part["errors"].to_string(), "placeholder ${HUSH}");

    let all = [&tried, &untried, &unreadable, &quoting_live, &naming_part];
    QuotingPreviews {
        all: all
            .iter()
            .map(|preview| id_of(preview).to_owned())
            .collect(),
        viewers: id_of(&untried).to_owned(),
    }
}

/// Asserts that wherever an editor finds a secret, the viewer has looked too, unless the page is
/// the editor's own.
fn assert_viewer_looked_where_editor_found(viewer: &Visitor, editor: &Visitor, preview_id: &str) {
    let seen_by_editor = editor.with_secrets();
    for part in [
        "/compare",
        "/diff",
        "/export",
        "/convert",
        "/previews/",
        "POST /api/v1/previews",
        preview_id,
    ] {
        let is_shared = |request: &&str| {
            request.contains(part)
                && (part.starts_with("POST") || viewer.replies.contains_key(*request))
        };
        assert!(
            seen_by_editor.keys().any(is_shared),
            "an editor finds nothing in {part}"
        );
    }
}

async fn assert_command_line_hides_secrets(server: &Server) {
    let file = server.home.path().join("class.json");
    std::fs::write(&file, class("echo hush-file").to_string()).unwrap();
    let command = |output: &str| {
        let mut command = program(server.home.path());
        command
            .args(["template", "preview", "--cluster", "rig"])
            .args(["--server", &server.base, "--output", output])
            .arg(&file);
        command
    };

    for output in ["markdown", "text", "json"] {
        let printed = command(output)
            .env("NODELEDGER_TOKEN", ADMIN_TOKEN)
            .output()
            .await
            .unwrap()
            .stdout;
        let printed = String::from_utf8(printed).unwrap();
        assert_contains(&printed, "(hidden from viewers), changed");
        assert!(!printed.contains(SECRET), "{printed}");
    }

    let with_admin_token_only = command("markdown").output().await.unwrap();
    let message = String::from_utf8_lossy(&with_admin_token_only.stderr);
    assert_contains(&message, "set NODELEDGER_TOKEN");
}
