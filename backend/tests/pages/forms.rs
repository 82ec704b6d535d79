//! Tests that no form loses anything, also when it is refused, stale or sent twice.

use serde_json::{Value, json};

use super::browser::{Browser, FilledForm, assert_shows};
use crate::support::{
    M5_LARGE, PRICE_HEADER, Rig, Server, StandIn, assert_contains, gzip, id_of, sign_in, until,
};

const ACCOUNTS: &str = "/settings/cloud-accounts";

#[tokio::test]
async fn an_edit_of_an_account_changes_only_what_was_changed() {
    let ocean = StandIn::start().await;
    let server = Server::start(&["--digitalocean-url", &ocean.url]).await;
    let browser = Browser::sign_in(&server).await;
    let open = async |account: &Value| {
        let path = format!("{ACCOUNTS}?edit={}", id_of(account));
        let page = browser.page(&path).await;
        FilledForm::read(&page, ACCOUNTS)
    };

    // Another admin adds a region while the form is open.
    let keys = json!({"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"});
    let aws = json!({
        "name": "aws",
        "cloud": "aws",
        "regions": ["us-east-1"],
        "credentials": keys,
    });
    let aws = server.post("/cloud-accounts", aws).await.json(201);
    let form = open(&aws).await;
    let wider = json!({"name": "aws", "cloud": "aws", "regions": ["us-east-1", "eu-west-1"]});
    let reply = server.put("/cloud-accounts/aws", wider.clone()).await;
    assert_eq!(reply.json(200)["has_credentials"], true);

    let reply = browser.submit(&form.with("name", "production")).await;
    assert_eq!(reply.status, 303);

    let saved = server.list("/cloud-accounts").await.remove(0);
    assert_eq!(saved["name"], "production");
    assert_eq!(saved["regions"], wider["regions"]);
    assert_eq!(saved["has_credentials"], true);

    let form = open(&aws).await.with("AWS_ACCESS_KEY_ID", "half-a-pair");
    let refused = browser.submit(&form).await;
    assert_eq!(
        refused.select("#refusal li"),
        ["Credentials: must also have AWS_SECRET_ACCESS_KEY"]
    );
    assert!(!refused.text.contains("half-a-pair"));
    assert_eq!(
        refused.attributes("input[type=password][required]", "name"),
        ["AWS_ACCESS_KEY_ID"]
    );

    let form = open(&aws).await.with("remove_credentials", "true");
    browser.submit(&form).await;
    let cloud_accounts = server.list("/cloud-accounts").await;
    assert_eq!(cloud_accounts[0]["has_credentials"], false);

    // The cloud still gets the token after a rename.
    let team = json!({
        "name": "team",
        "cloud": "digitalocean",
        "credentials": {"DIGITALOCEAN_TOKEN": "kept-token"},
    });
    let team = server.post("/cloud-accounts", team).await.json(201);
    let form = open(&team).await.with("name", "renamed");
    browser.submit(&form).await;
    let has_run = |jobs: &Vec<Value>| {
        jobs.iter()
            .any(|job| job["key"] == "renamed" && job["message"].is_string())
    };

    until(async || server.list("/jobs").await, has_run).await;
    assert_contains(ocean.requests().last().unwrap(), "Bearer kept-token");

    let emptied = json!({"name": "renamed", "cloud": "digitalocean", "credentials": {}});
    let reply = server.put("/cloud-accounts/renamed", emptied).await;
    assert_eq!(reply.json(200)["has_credentials"], false);
}

#[tokio::test]
async fn a_refused_form_keeps_its_input_and_a_stale_one_undoes_nothing() {
    let server = Server::start(&[]).await;
    let browser = Browser::sign_in(&server).await;

    let form = browser.open_form("/settings/prices").await;
    let refused = browser
        .upload(&form.with("kind", "custom"), b"no prices")
        .await;
    assert_eq!(refused.status, 422);

    let retry = FilledForm::read(&refused, "/settings/prices");
    browser
        .upload(&retry, format!("{PRICE_HEADER}\n{M5_LARGE}").as_bytes())
        .await;
    assert_eq!(server.list("/prices").await[0]["kind"], "custom");

    let types =
        FilledForm::read(&refused, "/settings/prices/instance-types").with("cloud", "azure");
    let refused = browser.upload(&types, b"no types").await;
    assert_eq!(
        FilledForm::read(&refused, &types.action).fields["cloud"],
        "azure"
    );

    let bill = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,\
                ResourceId\n7,7,USD,2026-01-01T00:00:00Z,1,i-1\n";
    let packed = gzip(bill.as_bytes());
    let form = browser.open_form("/costs/bills").await;
    let refused = browser
        .upload(&form.with("delivery", "march"), &packed[..40])
        .await;
    assert_shows(&refused, "#refusal", "the gzip file is cut off");
    assert_eq!(
        FilledForm::read(&refused, "/costs/bills").fields["delivery"],
        "march"
    );

    let set_labels = async |keys: Value| {
        server
            .put("/costs/labels", json!({"keys": keys}))
            .await
            .json(200)
    };

    set_labels(json!(["old", "team"])).await;
    let stale = browser.open_form("/settings/cost-labels").await;
    set_labels(json!(["old", "team", "theirs"])).await;
    browser.submit(&stale.with("keys", "team, mine")).await;
    let labels = server.get("/costs/labels").await;
    assert_eq!(labels["keys"], json!(["mine", "team", "theirs"]));
}

#[tokio::test]
async fn a_form_is_handled_once_and_confirmed_once_and_its_address_can_be_opened() {
    let server = Server::start(&[]).await;
    let browser = Browser::sign_in(&server).await;

    let form = browser
        .open_form("/settings/tokens")
        .await
        .with("name", "grafana");
    let (first, second) = tokio::join!(browser.submit(&form), browser.submit(&form));
    let secret = second.select("#secret").remove(0);
    assert_eq!(first.select("#secret"), [secret.as_str()]);

    let me = server.stranger().with_token(&secret).get("/me").await;
    assert_eq!(me["role"], "viewer");

    let stored: Vec<Vec<u8>> = sqlx::query_scalar("SELECT reply FROM form_replies")
        .fetch_all(&mut server.database().await)
        .await
        .unwrap();
    assert!(!String::from_utf8_lossy(&stored[0]).contains(&secret));

    // The same values from a page that was opened anew are a new request.
    let form = browser.open_form("/settings/tokens").await;
    let reply = browser.submit(&form.with("name", "grafana")).await;
    assert_eq!(reply.status, 409);

    let form = browser.open_form("/settings/prices").await;
    let file = format!("{PRICE_HEADER}\n{M5_LARGE}");
    browser.upload(&form, file.as_bytes()).await;
    let imported = browser.upload(&form, file.as_bytes()).await;
    assert_eq!(server.list("/prices/sources").await.len(), 1);

    let next_page = browser
        .clone()
        .with_session(&imported)
        .page("/settings/prices")
        .await;
    assert_eq!(
        next_page.select("#confirmation"),
        ["The file is imported, with 1 list price. It prices 0 live nodes."]
    );
    let cookie = next_page.headers["set-cookie"].to_str().unwrap();
    assert_contains(cookie, "confirmation=;");
    assert_contains(cookie, "; Path=/; Max-Age=0");

    for line in include_str!("../fixtures/roles.txt").lines() {
        let Some((_, path)) = line.split_once(" POST ") else {
            continue;
        };
        if path.contains("/api/") || path.contains("/grafana") {
            continue;
        }

        let reply = browser.page(&path.trim().replace("{id}", "none")).await;
        assert_ne!(reply.status, 405, "{path}");
    }

    for (address, page) in [
        ("/settings/users/1/remove", "/settings/users"),
        ("/previews/1/apply", "/previews/1"),
        ("/previews", "/templates"),
        (
            "/advisories/dismissals?cluster=prod",
            "/advisories?cluster=prod",
        ),
        ("/sign-out", "/"),
    ] {
        assert_eq!(browser.page(address).await.headers["location"], page);
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_double_click_on_apply_applies_once_and_shows_no_error() {
    let rig = Rig::start().await;
    rig.install("EC2NodeClass", "v1").await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    server
        .patch("/clusters/rig", json!({"apply_enabled": true}))
        .await
        .json(200);
    let class = json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {
            "role": "nodes",
            "amiSelectorTerms": [{"alias": "al2023@latest"}],
            "subnetSelectorTerms": [{"id": "subnet-1"}],
            "securityGroupSelectorTerms": [{"id": "sg-1"}],
        },
    });
    let body = json!({"cluster": "rig", "source": class.to_string()});
    let preview = server.post("/previews", body).await;
    let page = format!("/previews/{}", id_of(&preview.json(201)));

    let browser = Browser::sign_in(&server).await;
    let form = FilledForm::read(&browser.page(&page).await, &format!("{page}/apply"));
    let (first, second) = tokio::join!(browser.submit(&form), browser.submit(&form));
    assert_eq!(first.status, 303, "{:?}", first.select("#refusal"));
    assert_eq!(second.status, 303, "{:?}", second.select("#refusal"));
    assert_shows(&browser.page(&page).await, "h2", "Applied");

    let audit = server.list("/audit").await;
    let applies = audit
        .iter()
        .filter(|entry| entry["action"] == "template.apply");
    assert_eq!(applies.count(), 1);
}

#[tokio::test]
async fn the_form_for_cost_labels_saves_them_or_keeps_what_was_typed() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "admin").await;
    let csrf = browser.csrf_token("/settings/cost-labels").await;
    let save = async |keys: &str| {
        let fields = [("keys", keys), ("csrf", &csrf)];
        browser.form("/settings/cost-labels", &fields).await
    };

    let too_many = "a b c d e f g h i j k";
    let refusal = save(too_many).await;
    assert_eq!(refusal.attributes("[name=keys]", "value"), [too_many]);

    assert_eq!(save("team, tier").await.status, 303);

    let page = browser.page("/settings/cost-labels").await;
    assert_eq!(page.select("li code"), ["label:team", "label:tier"]);
}
