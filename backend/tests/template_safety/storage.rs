//! Tests how the secrets of templates are stored: sealed with a key, erased on request, and left
//! out where there is no key.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::setup::{
    SECRET, apply, backup, class, launch, preview, rig_with_karpenter, save, template_of, with_role,
};
use crate::support::{
    Server, assert_contains, assert_has, id_of, objects, output_of, program, project, until,
};

const KEY: &[(&str, &str)] = &[(
    "NODELEDGER_SECRET_KEY",
    "a-key-for-tests-that-is-long-enough",
)];

async fn sealed_rows(server: &Server) -> i64 {
    let count =
        "SELECT (SELECT count(sealed) FROM revisions) + (SELECT count(sealed) FROM previews)
        + (SELECT count(live #>> '{sealing,whole}') FROM templates)";
    sqlx::query_scalar(count)
        .fetch_one(&mut server.database().await)
        .await
        .unwrap()
}

async fn source(server: &Server, template: &Value, revision: i32) -> String {
    let path = format!("/templates/{}/revisions/{revision}", id_of(template));
    server.get(&path).await["source"].to_string()
}

/// Returns the revisions of all templates.
async fn all_revisions(server: &Server) -> Vec<Value> {
    let mut revisions = Vec::new();
    for template in server.list("/templates").await {
        let path = format!("/templates/{}/revisions", id_of(&template));
        revisions.extend(server.list(&path).await);
    }
    revisions
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_admin_erases_all_secrets_but_the_live_ones_and_previews_stay_right() {
    let rig = rig_with_karpenter().await;
    rig.create(&class("echo hush-first")).await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    let template = template_of(&server, "EC2NodeClass", |_| true).await;
    launch(&rig, "claim", "node").await;
    server
        .await_node("node", |node| node["templates"][0]["revision"] == 1)
        .await;
    let began = objects::now();
    until(async || objects::now(), |now| *now > began).await;

    let change = preview(&server, &[&class("echo hush-second")]).await;
    apply(&server, &change).await.json(200);
    let unapplied = preview(&server, &[&class("echo hush-third")]).await;

    let secrets = format!("/templates/{}/secrets", id_of(&template));
    let erasure = server.delete(&secrets).await.json(200);
    let expected = json!({"revisions": [1], "previews": 2, "kept_revision": 2});
    assert_eq!(erasure, expected);
    assert!(!source(&server, &template, 1).await.contains(SECRET));
    assert!(source(&server, &template, 2).await.contains("hush-second"));

    let diff = server
        .get(&format!("/templates/{}/diff", id_of(&template)))
        .await;
    assert_eq!(diff["withheld"], "erased");
    apply(&server, &unapplied)
        .await
        .assert_problem(409, "erased its secrets");

    // The node came from the first script, which is known by its fingerprint still.
    let rollback = preview(&server, &[&class("echo hush-first")]).await;
    assert_eq!(rollback["replaced"], json!([]));

    rig.delete(&class("")).await;
    template_of(&server, "EC2NodeClass", |template| {
        template["state"] == "absent"
    })
    .await;
    assert!(sealed_rows(&server).await > 0);

    let erased = server
        .form(
            &format!("/templates/{}/erase-secrets", id_of(&template)),
            &[],
        )
        .await;
    let page = server
        .page(erased.headers["location"].to_str().unwrap())
        .await;
    assert!(page.select(".notice.good")[0].starts_with("Erased the secrets of 1 revision."));
    assert_eq!(sealed_rows(&server).await, 0);
    assert!(!backup(&server, &[]).await.contains(SECRET));

    let audit = server.list("/audit").await;
    assert_eq!(audit[0]["action"], "template.erase-secrets");
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn without_a_key_no_secret_is_stored_and_a_key_that_comes_later_seals_the_live_ones() {
    let rig = rig_with_karpenter().await;
    rig.create(&class("echo hush-first")).await;
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let args = [
        "--database-url",
        &url,
        "--allow-apply",
        "--kubeconfig",
        &rig.kubeconfig(),
    ];
    let mut keyless = Server::start(&args).await;
    keyless.await_status("ok").await;
    let template = template_of(&keyless, "EC2NodeClass", |_| true).await;
    assert_eq!(template["withheld"], "no-key");

    let typed = json!({"source": class("echo hush-typed").to_string()});
    keyless
        .post("/templates", typed)
        .await
        .assert_problem(409, "spec.userData, which may hold a secret");

    let commented = "labels: elotl-luna=true # for batch jobs\n";
    let reply = keyless
        .post("/templates", json!({"source": commented}))
        .await;
    assert_eq!(reply.json(201)["source"], commented);

    let change = preview(&keyless, &[&class("echo hush-second")]).await;
    assert_contains(change["objects"][0]["diff"].as_str().unwrap(), "hush-first");
    apply(&keyless, &change)
        .await
        .assert_problem(409, "Set NODELEDGER_SECRET_KEY");

    let changes = json!({"spec": {"userData": "echo hush-third"}});
    rig.patch(&class(""), changes).await;
    template_of(&keyless, "EC2NodeClass", |template| {
        template["live_revision"] == 2
    })
    .await;
    let stored = backup(&keyless, &["--database-url", &url]).await;
    assert!(!stored.contains(SECRET));

    keyless.stop(Signal::SIGTERM).await;

    let keyed = Server::start_with(&args, KEY).await;
    let sealed = template_of(&keyed, "EC2NodeClass", |template| {
        template["withheld"].is_null()
    })
    .await;
    assert_has(&sealed, json!({"state": "live", "latest_revision": 2}));
    assert!(sealed["source"].as_str().unwrap().contains("hush-third"));

    let stored = backup(&keyed, &["--database-url", &url]).await;
    assert!(!stored.contains(SECRET));
    assert!(!stored.contains("batch jobs"));
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn what_an_earlier_release_stored_in_clear_is_hidden_from_viewers_and_sealed_at_the_next_start()
 {
    let rig = rig_with_karpenter().await;
    let harmless = json!({"spec": {"userData": null, "context": "planted"}});
    rig.create(&class("")).await;
    rig.patch(&class(""), harmless).await;
    let mut server = Server::watching(&rig, &[]).await;
    let viewer = with_role(&server, "viewer").await;
    let template = template_of(&server, "EC2NodeClass", |_| true).await;
    let mut edited = class("");
    edited["spec"]["context"] = "planted".into();
    save(&server, &template, &edited.to_string()).await;
    let previewed = preview(&server, &[&edited]).await;
    rig.down();

    // Rows with nothing to hide are stored as they always were. This makes them rows of that time
    // that have secrets.
    sqlx::raw_sql(include_str!("as_stored_in_clear.sql"))
        .execute(&mut server.database().await)
        .await
        .unwrap();

    let paths = [
        format!("/api/v1/templates/{}/revisions", id_of(&template)),
        format!("/api/v1/previews/{}/export", id_of(&previewed)),
    ];
    let mut whole = Vec::new();
    for path in &paths {
        whole.push(server.page(path).await.text);
        assert!(!viewer.page(path).await.text.contains(SECRET), "{path}");
    }

    assert!(
        whole.iter().all(|reply| reply.contains(SECRET)),
        "{whole:?}"
    );
    assert!(backup(&server, &[]).await.contains(SECRET));

    server.stop(Signal::SIGTERM).await;
    server.start_again().await;
    let stored = backup(&server, &[]).await;
    assert_eq!(stored.lines().find(|line| line.contains(SECRET)), None);

    for (path, before) in paths.iter().zip(whole) {
        assert_eq!(server.page(path).await.text, before);
    }
}

#[tokio::test]
async fn a_released_backup_opens_whole_without_a_key_and_is_sealed_once_there_is_one() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let database = ["--database-url", &url];
    let released = project("backend/tests/fixtures/released/format-1/backup.gz");
    let mut restore = program(host.home.path());
    output_of(restore.arg("restore").arg(released).args(database)).await;

    let keyless = Server::start(&database).await;

    let whole = all_revisions(&keyless).await;
    assert!(whole.iter().all(|revision| revision["withheld"].is_null()));
    assert!(
        json!(whole).to_string().contains("sysctl"),
        "a boot script has this word"
    );

    let keyed = Server::start_with(&database, KEY).await;

    assert_eq!(all_revisions(&keyed).await, whole);
    assert!(!backup(&keyed, &database).await.contains("sysctl"));

    let without_key = all_revisions(&keyless).await;
    assert!(
        without_key
            .iter()
            .any(|revision| revision["withheld"] == "sealed")
    );
}
