//! Tests applies that meet each other, a stop of the server, or odd objects.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::setup::{apply, class, launch, pool, preview, rig_with_karpenter, template_of};
use crate::support::{Rig, Server, assert_contains, assert_has, id_of, objects, until};

async fn live_pool(rig: &Rig) -> Value {
    rig.request("GET", "/apis/karpenter.sh/v1/nodepools/web", &Value::Null)
        .await
        .unwrap()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn of_two_applies_at_once_on_two_replicas_one_is_live_and_the_other_leaves_no_revision() {
    let rig = rig_with_karpenter().await;
    rig.create(&pool(1)).await;
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let args = [
        "--database-url",
        &url,
        "--allow-apply",
        "--kubeconfig",
        &rig.kubeconfig(),
    ];
    let one = Server::start(&args).await;
    one.await_status("ok").await;
    let other = Server::start(&args).await;
    template_of(&one, "NodePool", |_| true).await;

    for round in 1..=8 {
        let first = preview(&one, &[&pool(10 * round)]).await;
        let second = preview(&other, &[&pool(10 * round + 1)]).await;
        let (first_reply, second_reply) = tokio::join!(apply(&one, &first), apply(&other, &second));

        let mut replies = [first_reply, second_reply];
        replies.sort_by_key(|reply| reply.status);
        replies[0].json(200);
        replies[1].assert_problem(409, "has changed in the cluster");

        let template = template_of(&one, "NodePool", |_| true).await;
        let expected = json!({"state": "live", "latest_revision": round + 1});
        assert_has(&template, expected);

        let text: Value = serde_json::from_str(template["source"].as_str().unwrap()).unwrap();
        assert_eq!(
            text["spec"]["weight"],
            live_pool(&rig).await["spec"]["weight"]
        );
    }

    let last = preview(&one, &[&pool(99)]).await;
    let path = format!("/previews/{}/apply", id_of(&last));
    let (first_click, second_click) = tokio::join!(one.form(&path, &[]), one.form(&path, &[]));
    assert_eq!(first_click.status, 303);
    assert_eq!(second_click.status, 303);
}

/// Makes each of nodeledger's writes take two seconds, by a webhook that never answers.
async fn slow_down(rig: &Rig, webhook: &TcpListener) {
    rig.create(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "slow"},
        "webhooks": [{
            "name": "slow.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "timeoutSeconds": 2,
            "clientConfig": {"url": format!("https://{}", webhook.local_addr().unwrap())},
            "rules": [{
                "apiGroups": ["karpenter.sh", "karpenter.k8s.aws"],
                "apiVersions": ["v1"],
                "operations": ["CREATE"],
                "resources": ["*"],
            }],
        }],
    }))
    .await;

    let seconds_of_a_write = async || {
        let began = std::time::Instant::now();
        rig.try_create(&pool(1)).await.unwrap();
        began.elapsed().as_secs()
    };

    until(seconds_of_a_write, |seconds| *seconds >= 2).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_stop_waits_for_an_apply_whose_client_has_hung_up() {
    let rig = rig_with_karpenter().await;
    let mut server = Server::watching(&rig, &["--allow-apply"]).await;

    let both = preview(&server, &[&class("echo"), &pool(1)]).await;
    let webhook = TcpListener::bind("127.0.0.1:0").await.unwrap();
    slow_down(&rig, &webhook).await;

    let path = format!("/previews/{}", id_of(&both));
    let in_flight = until(
        async || server.get(&path).await,
        |preview| preview["outcome"]["maybe_changed"].is_object(),
    );
    let expected = json!({"changed": [], "maybe_changed": {"kind": "EC2NodeClass"}});
    tokio::select! {
        reply = apply(&server, &both) => panic!("it was not slow: {reply:?}"),
        preview = in_flight => assert_has(&preview["outcome"], expected),
    }

    assert!(server.stop(Signal::SIGTERM).await.success());
    assert_eq!(live_pool(&rig).await["spec"]["weight"], 1);

    server.start_again().await;
    let applied = server.get(&path).await;
    let expected = json!({"succeeded": true, "maybe_changed": null});
    assert_has(&applied["outcome"], expected);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn nul_characters_and_endless_references_are_stored_previewed_and_applied() {
    let rig = rig_with_karpenter().await;
    rig.create(&class("echo \0 done")).await;
    rig.create(&pool(1)).await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;

    let odd = json!({
        "metadata": {"annotations": {"note": "a\0b"}},
        "spec": {"weight": 77, "limits": {"c\0u": "1"}},
    });
    rig.patch(&pool(1), odd).await;
    let template = template_of(&server, "NodePool", |template| {
        template["live_revision"] == 2
    })
    .await;

    let script = template_of(&server, "EC2NodeClass", |_| true).await;
    let export = server
        .page(&format!("/api/v1/templates/{}/export", id_of(&script)))
        .await
        .text;
    assert!(export.contains(r#""echo \u0000 done""#), "{export}");

    let by_id = server
        .post("/previews", json!({"template": template["id"]}))
        .await
        .json(201);
    assert_has(&by_id["objects"][0], json!({"action": "none"}));

    let change = preview(&server, &[&pool(5)]).await;
    apply(&server, &change).await.json(200);
    template_of(&server, "NodePool", |template| {
        template["state"] == "live" && template["live_revision"] == 3
    })
    .await;

    // Characters of four bytes that do not repeat, so that Postgres cannot compress them.
    let long = |step: u32| {
        (0..400)
            .filter_map(|n| char::from_u32(0x2_0000 + n * step % 0xa000))
            .collect::<String>()
    };

    let mut claim = objects::claim("v1", "odd", "odd", &[]);
    claim["spec"]["nodeClassRef"] = json!({"kind": long(7_919), "name": long(104_729)});
    rig.create(&claim).await;
    server.receipt("odd").await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_rollout_goes_on_through_an_apply_that_replaces_nothing_and_ends_with_a_rollback() {
    let rig = rig_with_karpenter().await;
    rig.create(&pool(1)).await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    let template = template_of(&server, "NodePool", |_| true).await;
    for name in ["a", "b"] {
        launch(&rig, &format!("claim-{name}"), name).await;
        server
            .await_node(name, |node| node["claim_name"].is_string())
            .await;
    }

    let began = objects::now();
    until(async || objects::now(), |now| *now > began).await;

    let labelled = |weight| {
        let mut pool = pool(weight);
        pool["spec"]["template"]["metadata"] = json!({"labels": {"team": "core"}});
        pool
    };

    for (change, predicted) in [
        (labelled(1), 2),
        (labelled(2), 2),
        (pool(1), 0),
        (pool(3), 0),
    ] {
        let previewed = preview(&server, &[&change]).await;
        apply(&server, &previewed).await.json(200);

        let rollout = server
            .get(&format!("/templates/{}/rollout", id_of(&template)))
            .await;
        assert_eq!(
            rollout["last_apply"]["predicted"], predicted,
            "after {change}"
        );
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_apply_whose_process_is_killed_is_marked_as_interrupted_at_its_step() {
    let rig = rig_with_karpenter().await;
    let mut server = Server::watching(&rig, &["--allow-apply"]).await;
    let both = preview(&server, &[&class("echo"), &pool(1)]).await;
    let webhook = TcpListener::bind("127.0.0.1:0").await.unwrap();
    slow_down(&rig, &webhook).await;

    let path = format!("/previews/{}", id_of(&both));
    let second_in_flight = until(
        async || server.get(&path).await,
        |preview| preview["outcome"]["maybe_changed"]["kind"] == "NodePool",
    );
    tokio::select! {
        reply = apply(&server, &both) => panic!("it was not slow: {reply:?}"),
        _ = second_in_flight => {}
    }
    server.stop(Signal::SIGKILL).await;
    server.start_again().await;
    server.await_count("/tasks", 0).await;

    let outcome = server.get(&path).await["outcome"].clone();
    let error = outcome["error"].as_str().unwrap();
    assert_contains(error, "interrupted while NodePool web was being written");
    assert_eq!(outcome["changed"][0]["kind"], "EC2NodeClass");
    assert_eq!(
        server.list("/audit").await[0]["action"],
        "template.apply-failed"
    );
}
