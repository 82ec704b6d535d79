//! Tests on the demo that History, nodes, advisories and previews say what happened and what to do.

use serde_json::json;

use super::browser::{Browser, FilledForm, assert_shows};
use crate::support::{Server, assert_contains, id_of};

const DEMO: &[&str] = &["demo", "--nodes", "25", "--days", "4"];

#[tokio::test]
async fn each_count_of_a_pool_is_the_length_of_its_list_at_that_instant() {
    let server = Server::start(DEMO).await;

    let counts = server.list("/node-counts?from=now-3d&limit=1000").await;
    assert!(counts.len() > 100, "{counts:?}");
    for count in counts.iter().step_by(23) {
        let at = count["at"].as_str().unwrap();
        let cluster = count["cluster"].as_str().unwrap();
        let pool = count["pool_id"].as_str().unwrap_or("(none)");
        let path = format!("/nodes?at={at}&cluster={cluster}&pool={pool}&limit=1000");
        assert_eq!(count["nodes"], server.list(&path).await.len(), "{count}");
    }

    let fleet = server.page("/history?from=now-3d").await;
    assert_shows(&fleet, ".verdict h2", "terminated in this range");
    assert!(fleet.select(".life").is_empty());

    let pools = fleet.attributes("#nodes-over-time .legend a", "href");
    let pool = server.page(&pools[0]).await;
    assert!(!pool.select(".life").is_empty());
}

#[tokio::test]
async fn a_stuck_node_says_what_to_check_and_has_both_its_names() {
    let server = Server::start(DEMO).await;
    let stuck = server.list("/nodes?trouble=stuck").await.remove(0);
    let path = format!("/nodes/{}", id_of(&stuck));

    let diagnosis = &server.get(&path).await["diagnosis"];
    let page = server.page(&path).await;
    assert_shows(&page, ".verdict h2", diagnosis["summary"].as_str().unwrap());
    assert_shows(&page, ".verdict", "Ready is False");
    assert_shows(&page, ".verdict", "What to do:");
    assert_shows(&page, ".verdict code", "kubectl describe");
    assert_shows(&page, "#receipt h2", "Receipt");

    let history = server.page("/history?trouble=stuck").await;
    for name in [&stuck["name"], &stuck["claim_name"]] {
        assert_shows(&page, "main", name.as_str().unwrap());
        assert_shows(&history, "tbody th", name.as_str().unwrap());
    }
}

#[tokio::test]
async fn an_advisory_is_listed_once_and_leads_to_the_plan_of_its_upgrade() {
    let server = Server::start(DEMO).await;
    for cluster in ["prod-us", "prod-eu"] {
        let old = json!({"cluster": cluster, "component": "kubernetes", "version": "1.22.0"});
        server.put("/components", old).await.json(204);
    }

    let page = server.page("/advisories?component=kubernetes").await;
    let mut titles = page.select(".advice h3");
    titles.retain(|title| title.contains("no longer supported"));
    assert_eq!(titles.len(), 1, "{titles:?}");
    assert_shows(&page, "td .badge.bad", "Unsupported");

    let steps = page.attributes(".next-steps a[href*='target=1.23']", "href");
    assert_eq!(steps.len(), 2, "{steps:?}");
    let plan = server.page(&steps[0]).await;
    assert_shows(&plan, "h2", "Steps to Kubernetes 1.23");
}

#[tokio::test]
async fn an_edit_is_previewed_without_saving_and_never_over_a_newer_revision() {
    let server = Server::start(DEMO).await;
    let templates = server
        .list("/templates?cluster=prod-us&kind=NodePool&name=general")
        .await;
    let template = &templates[0];
    let path = format!("/templates/{}", id_of(template));
    let latest = template["latest_revision"].as_i64().unwrap();
    let edited = format!("# Not saved\n{}", template["source"].as_str().unwrap());

    let browser = Browser::sign_in(&server).await;
    let editor = browser.page(&format!("{path}/edit")).await;
    assert!(!editor.select("datalist option").is_empty());
    let action = format!("/templates/editor?template={}", id_of(template));
    let editor = FilledForm::read(&editor, &action)
        .with("view", "text")
        .with("source", &edited)
        .with("action", "preview");
    let reply = browser.submit(&editor).await;
    let preview = server
        .page(reply.headers["location"].to_str().unwrap())
        .await;
    assert_shows(&preview, "h1", "Not saved");
    assert_shows(&preview, "main", "Dry run skipped");
    assert_eq!(preview.text.matches("The cluster is simulated").count(), 1);
    assert_eq!(server.get(&path).await["latest_revision"], latest);

    let way_back = preview.attributes(".actions a:not([data-copy])", "href");
    let editor = server.page(&way_back[0]).await;
    let texts = editor.attributes("input[name=source]", "value");
    assert_contains(&texts[0], "# Not saved");

    let outdated =
        json!({"template": template["id"], "source": edited, "base_revision": latest - 1});
    let refusal = server.post("/previews", outdated).await;
    refusal.assert_problem(409, "the latest is now");

    let name = template["name"].as_str().unwrap();
    let renamed = edited.replacen(&format!("name: {name}"), "name: another", 1);
    let other = json!({"template": template["id"], "source": renamed, "base_revision": latest});
    let refusal = server.post("/previews", other).await;
    refusal.assert_problem(422, "would be another object");
}
