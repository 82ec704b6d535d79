//! Objects that are hard to store, and those that Postgres refuses all the same.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{
    Rig, Server,
    objects::{claim, event, node},
    until,
};

const WRITE_ERRORS: &str = "nodeledger_collector_errors_total{stage=\"write\"}";

fn pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"},
        "spec": {"nodeName": "a", "containers": [{"name": "app", "image": "app"}]},
    })
}

/// A NUL, and more four-byte characters than an index takes. They are random, so that Postgres cannot compress them.
fn awkward(seed: u64) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let characters = (0..1_500).map(|_| random.random_range('\u{20000}'..'\u{2a6df}'));
    format!("x\0{}", String::from_iter(characters))
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn nul_characters_and_long_values_are_stored() {
    let rig = Rig::start().await;
    rig.install("NodeClaim", "v1").await;
    let server = Server::watching(&rig, &[]).await;
    let text = awkward(0);
    let condition = json!({"type": text, "status": "True", "reason": text, "message": text});

    let mut odd_node = node("a", json!({}));
    odd_node["metadata"]["annotations"] =
        json!({"karpenter.sh/note": text, "cluster.x-k8s.io/owner-name": text});
    odd_node["spec"]["providerID"] = json!(format!("aws:///{}/{}", awkward(1), awkward(2)));
    odd_node["status"]["conditions"] = json!([condition]);
    odd_node["status"]["capacity"] =
        json!({"cpu": "9E", "memory": "99999E", "nvidia.com/gpu": "9E"});
    odd_node["status"]["nodeInfo"] = json!({"osImage": text, "kubeletVersion": text, "operatingSystem": text, "architecture": text});
    let odd_node = rig.create(&odd_node).await;

    let keys = [
        "node.kubernetes.io/instance-type",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
        "kubernetes.io/os",
        "kubernetes.io/arch",
        "karpenter.sh/nodepool",
    ];
    let requirements = (3..)
        .zip(keys)
        .map(|(seed, key)| json!({"key": key, "operator": "In", "values": [awkward(seed)]}));
    let mut odd_claim = claim("v1", "b", "b", &[]);
    odd_claim["metadata"]["labels"] = json!({});
    odd_claim["spec"]["requirements"] = Value::from_iter(requirements);
    odd_claim["spec"]["expireAfter"] = json!(text);
    odd_claim["status"]["nodeName"] = json!(text);
    odd_claim["status"]["imageID"] = json!(text);
    odd_claim["status"]["conditions"]
        .as_array_mut()
        .unwrap()
        .push(condition.clone());
    rig.create(&odd_claim).await;

    let mut odd_pod = pod("c");
    odd_pod["metadata"]["annotations"] =
        json!({"karpenter.sh/do-not-disrupt": text, "CapacityProvisioned": text});
    odd_pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": text, "name": text, "uid": text}]);
    odd_pod["spec"]["containers"][0]["resources"] =
        json!({"requests": {"cpu": "9E", "memory": "99999E"}});
    odd_pod["status"] =
        json!({"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": text}]});
    let odd_pod = rig.create(&odd_pod).await;

    let mut odd_event = event(&odd_node, &text, &text);
    odd_event["involvedObject"] = json!({"kind": "Node", "name": text});
    rig.create(&odd_event).await;
    let long_name = text.replace('\0', "");
    rig.create(&event(
        &odd_pod,
        "Nominated",
        &format!("Pod should schedule on: nodeclaim/{long_name}"),
    ))
    .await;

    let counts = async || {
        let mut counts = Vec::new();
        for list in ["/nodes", "/pods", "/events"] {
            counts.push(server.list(list).await.len());
        }
        assert!(
            !server.log().contains("cannot be stored"),
            "{}",
            server.log()
        );
        counts
    };
    until(counts, |counts| counts == &[2, 1, 2]).await;
    server.await_status("ok").await;
}

/// Nothing that an API server accepts is known to be refused, so a trigger refuses the word `poison`.
const REFUSE_POISON: &str = "
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF NEW::text LIKE '%poison%' THEN RAISE data_exception USING MESSAGE = 'a quoted value'; END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON objects FOR EACH ROW EXECUTE FUNCTION refuse();
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON pods FOR EACH ROW EXECUTE FUNCTION refuse();
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON templates FOR EACH ROW EXECUTE FUNCTION refuse();";

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_object_that_is_left_out_is_named_and_counted_and_its_deletion_still_ends_it() {
    let rig = Rig::start().await;
    rig.install("NodePool", "v1").await;
    let pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "web"}, "spec": {}});
    let mut doomed = Vec::new();
    for object in [node("a", json!({})), pod("shop"), pool] {
        doomed.push(rig.create(&object).await);
    }
    let mended = rig.create(&node("mended", json!({}))).await;
    let server = Server::watching(&rig, &[]).await;
    server
        .database()
        .await
        .execute(REFUSE_POISON)
        .await
        .unwrap();
    let annotate = async |object, value| {
        rig.patch(
            object,
            json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": value}}}),
        )
        .await
    };
    let await_left_out = async |names: &[&str]| {
        let left_out = async || {
            let cluster = server.get("/clusters/rig").await;
            let watches = cluster["watches"].as_array().unwrap();
            Vec::from_iter(
                watches
                    .iter()
                    .flat_map(|watch| watch["left_out"].as_array().unwrap().clone()),
            )
        };
        until(left_out, |found| found == names).await;
    };

    for object in doomed.iter().chain([&mended]) {
        annotate(object, "poison").await;
    }
    await_left_out(&["a", "mended", "web", "default/shop"]).await;
    server.await_status("degraded").await;
    let page = server.page("/clusters/rig").await;
    assert!(
        page.select("td small")
            .concat()
            .contains("the present state of a, mended.")
    );
    assert!(!page.text.contains("a quoted value"));
    assert!(
        server.log().contains("nodepools/web cannot be stored"),
        "{}",
        server.log()
    );
    assert!(
        server
            .page("/metrics")
            .await
            .text
            .contains(&format!("{WRITE_ERRORS} 4\n"))
    );
    assert_eq!(server.list("/templates").await[0]["state"], "outdated");
    let id = server.await_node("a", |_| true).await["id"].clone();
    assert!(
        server
            .page(&format!("/nodes/{}", id.as_str().unwrap()))
            .await
            .text
            .contains("Not seen lately")
    );

    annotate(&mended, "true").await;
    for object in &doomed {
        rig.delete(object).await;
    }
    await_left_out(&[]).await;
    server.await_status("ok").await;
    assert!(server.await_node("a", |_| true).await["ended_at"].is_string());
    assert_eq!(server.list("/templates").await[0]["state"], "absent");
    let running = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM pods WHERE ended_at IS NULL");
    assert_eq!(
        running
            .fetch_one(&mut server.database().await)
            .await
            .unwrap(),
        0
    );
}
