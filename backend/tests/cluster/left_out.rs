//! Tests objects that are hard to store, and those that Postgres refuses all the same. Such an
//! object is left out, and everything else is still collected.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::objects::{claim, event, node};
use crate::support::{Rig, Server, assert_contains, id_of, until};

const WRITE_ERRORS: &str = "nodeledger_collector_errors_total{stage=\"write\"}";

fn pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "nodeName": "a",
            "containers": [{"name": "app", "image": "app"}],
        },
    })
}

/// Makes a text with a NUL, and with more four-byte characters than an index takes. They are
/// random, so that Postgres cannot compress them.
fn awkward(seed: u64) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let characters = (0..1_500).map(|_| random.random_range('\u{20000}'..'\u{2a6df}'));
    format!("x\0{}", String::from_iter(characters))
}

fn odd_condition(text: &str) -> Value {
    json!({
        "type": text,
        "status": "True",
        "reason": text,
        "message": text,
    })
}

fn odd_node(text: &str) -> Value {
    let mut odd_node = node("a", json!({}));
    odd_node["metadata"]["annotations"] =
        json!({"karpenter.sh/note": text, "cluster.x-k8s.io/owner-name": text});
    odd_node["spec"]["providerID"] = json!(format!("aws:///{}/{}", awkward(1), awkward(2)));
    odd_node["status"]["conditions"] = json!([odd_condition(text)]);
    odd_node["status"]["capacity"] =
        json!({"cpu": "9E", "memory": "99999E", "nvidia.com/gpu": "9E"});
    odd_node["status"]["nodeInfo"] = json!({
        "osImage": text,
        "kubeletVersion": text,
        "operatingSystem": text,
        "architecture": text,
    });
    odd_node
}

fn odd_claim(text: &str) -> Value {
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
        .push(odd_condition(text));
    odd_claim
}

fn odd_pod(text: &str) -> Value {
    let mut odd_pod = pod("c");
    odd_pod["metadata"]["annotations"] =
        json!({"karpenter.sh/do-not-disrupt": text, "CapacityProvisioned": text});
    odd_pod["metadata"]["ownerReferences"] = json!([{
        "apiVersion": "v1",
        "kind": text,
        "name": text,
        "uid": text,
    }]);
    odd_pod["spec"]["containers"][0]["resources"] =
        json!({"requests": {"cpu": "9E", "memory": "99999E"}});
    odd_pod["status"] = json!({
        "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": text}],
    });
    odd_pod
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn nul_characters_and_long_values_are_stored() {
    let rig = Rig::start().await;
    rig.install("NodeClaim", "v1").await;
    let server = Server::watching(&rig, &[]).await;
    let text = awkward(0);

    let node = rig.create(&odd_node(&text)).await;
    rig.create(&odd_claim(&text)).await;
    let pod = rig.create(&odd_pod(&text)).await;

    let mut odd_event = event(&node, &text, &text);
    odd_event["involvedObject"] = json!({"kind": "Node", "name": text});
    rig.create(&odd_event).await;

    let long_name = text.replace('\0', "");
    let nomination = format!("Pod should schedule on: nodeclaim/{long_name}");
    rig.create(&event(&pod, "Nominated", &nomination)).await;

    let counts = async || {
        let mut counts = Vec::new();
        for list in ["/nodes", "/pods", "/events"] {
            counts.push(server.list(list).await.len());
        }

        let log = server.log();
        assert!(!log.contains("cannot be stored"), "{log}");
        counts
    };
    until(counts, |counts| counts == &[2, 1, 2]).await;
    server.await_status("ok").await;
}

/// Nothing that an API server accepts is known to be refused, so a trigger refuses the word
/// `poison`.
const REFUSE_POISON: &str = "
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF NEW::text LIKE '%poison%' THEN RAISE data_exception USING MESSAGE = 'a quoted value'; \
          END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON objects FOR EACH ROW EXECUTE FUNCTION refuse();
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON pods FOR EACH ROW EXECUTE FUNCTION refuse();
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON templates \
      FOR EACH ROW EXECUTE FUNCTION refuse();";

async fn annotate(rig: &Rig, object: &Value, value: &str) {
    let annotations = json!({"karpenter.sh/do-not-disrupt": value});
    rig.patch(object, json!({"metadata": {"annotations": annotations}}))
        .await;
}

/// Waits until the cluster's watches name exactly these objects as left out.
async fn await_left_out(server: &Server, names: &[&str]) {
    let left_out = async || {
        let cluster = server.get("/clusters/rig").await;
        let mut found = Vec::new();
        for watch in cluster["watches"].as_array().unwrap() {
            found.extend_from_slice(watch["left_out"].as_array().unwrap());
        }
        found
    };
    until(left_out, |found| found == names).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_object_that_is_left_out_is_named_and_counted_and_its_deletion_still_ends_it() {
    let rig = Rig::start().await;
    rig.install("NodePool", "v1").await;
    let pool = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "web"},
        "spec": {},
    });
    let mut doomed = Vec::new();
    for object in [node("a", json!({})), pod("shop"), pool] {
        doomed.push(rig.create(&object).await);
    }

    let mended = rig.create(&node("mended", json!({}))).await;
    let server = Server::watching(&rig, &[]).await;
    let mut database = server.database().await;
    database.execute(REFUSE_POISON).await.unwrap();

    for object in doomed.iter().chain([&mended]) {
        annotate(&rig, object, "poison").await;
    }

    await_left_out(&server, &["a", "mended", "web", "default/shop"]).await;
    server.await_status("degraded").await;
    let page = server.page("/clusters/rig").await;
    let notes = page.select("td small").concat();
    assert_contains(&notes, "the present state of a, mended.");
    assert!(!page.text.contains("a quoted value"));
    assert_contains(&server.log(), "nodepools/web cannot be stored");

    let metrics = server.page("/metrics").await;
    assert_contains(&metrics.text, &format!("{WRITE_ERRORS} 4\n"));
    assert_eq!(server.list("/templates").await[0]["state"], "outdated");

    let receipt = server.receipt("a").await;
    let node_page = server.page(&format!("/nodes/{}", id_of(&receipt))).await;
    assert_contains(&node_page.text, "Not seen lately");

    annotate(&rig, &mended, "true").await;
    for object in &doomed {
        rig.delete(object).await;
    }

    await_left_out(&server, &[]).await;
    server.await_status("ok").await;
    assert!(server.receipt("a").await["ended_at"].is_string());
    assert_eq!(server.list("/templates").await[0]["state"], "absent");

    let running: i64 = sqlx::query_scalar("SELECT count(*) FROM pods WHERE ended_at IS NULL")
        .fetch_one(&mut database)
        .await
        .unwrap();
    assert_eq!(running, 0);
}
