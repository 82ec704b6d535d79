//! Tests clusters that Luna, Typhoon or MKE provisions: their nodes, templates and advisories.

use serde_json::{Value, json};

use crate::support::{Client, Rig, Server, assert_has, id_of, objects, until};

/// Returns the id and applicability of each advisory that the query chooses.
async fn advised(server: &Client, query: &str) -> Vec<String> {
    let path = format!("/advisories?cluster=rig&{query}");
    let mut summaries = Vec::new();
    for advisory in server.list(&path).await {
        let applicability = advisory["applicability"].as_str().unwrap();
        summaries.push(format!("{} {applicability}", id_of(&advisory)));
    }
    summaries
}

async fn add_template(server: &Client, source: &str) -> Value {
    server
        .post("/templates", json!({"cluster": "rig", "source": source}))
        .await
        .json(201)
}

/// Gives a Node an operating system's image and a kubelet's version.
fn with_system(mut node: Value, image: &str, kubelet: &str) -> Value {
    node["status"]["nodeInfo"] =
        json!({"osImage": image, "kubeletVersion": kubelet, "operatingSystem": "linux"});
    node
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_luna_cluster_is_recognised_and_its_values_settle_what_was_to_be_checked() {
    let rig = Rig::start().await;
    rig.kubectl(&["create", "namespace", "elotl"]);
    rig.kubectl(&[
        "-n",
        "elotl",
        "create",
        "deployment",
        "elotl-luna-manager",
        "--image=elotl/luna:v1.3.2",
    ]);
    let labels = json!({"node.elotl.co/created-by": "luna", "node.elotl.co/destiny": "4f2a"});
    rig.create(&objects::node("a", labels)).await;
    let server = Server::watching(&rig, &[]).await;

    let components = server.list("/components").await;
    let expected = json!({"component": "luna", "version": "1.3.2"});
    assert_has(&components[1], expected);
    assert_eq!(server.list("/nodes").await[0]["role"], "bin-selected");
    assert_eq!(
        advised(&server, "component=luna").await,
        ["luna-instance-profile check"]
    );

    add_template(&server, "labels: elotl-luna=true\naws:\n  unknownKey: 1\n").await;
    assert_eq!(
        advised(&server, "component=luna&target=1.3").await,
        ["luna-instance-profile applies"]
    );

    let dismissal = json!({
        "cluster": "rig",
        "component": "luna",
        "id": "luna-instance-profile",
        "reason": "Done",
    });
    server
        .put("/advisories/dismissals", dismissal)
        .await
        .json(204);
    let body = json!({"cluster": "rig", "component": "luna", "version": "v1.0"});
    server.put("/components", body).await.json(204);
    assert_eq!(
        advised(&server, "component=luna").await,
        ["luna-reuse-hash applies", "luna-spot-in-flight check"]
    );

    let advisories = server.list("/advisories?dismissed=true").await;
    assert_eq!(advisories[0]["dismissal"]["reason"], "Done");

    server
        .page("/api/v1/advisories?cluster=rig&component=luna&target=0.9")
        .await
        .assert_problem(400, "older than 1.0.0");
}

/// Writes a Terraform module for Typhoon's pool `web` on Azure.
fn typhoon_module(release: &str) -> String {
    format!(
        "module \"m\" {{\n \
         source = \"x//azure/flatcar-linux/kubernetes/workers?ref={release}\"\n \
         name = \"web\"\n \
         region = \"eastus\"\n \
         worker_count = 2\n\
         }}\n"
    )
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_typhoon_cluster_gets_its_types_from_its_module_and_a_dead_node_costs_nothing_more() {
    let rig = Rig::start().await;
    for (name, ready) in [
        ("web-worker000001", "True"),
        ("web-worker000002", "Unknown"),
    ] {
        let mut node = with_system(
            objects::node(name, json!({})),
            "Flatcar Container Linux by Kinvolk 3227.2.2",
            "v1.25.1",
        );
        node["metadata"]["labels"] = json!({"node.kubernetes.io/node": ""});
        node["spec"] = json!({});
        node["status"]["conditions"] = json!([{
            "type": "Ready",
            "status": ready,
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }]);
        rig.create(&node).await;
    }

    let server = Server::watching(&rig, &[]).await;
    server
        .import_prices(
            "azure,eastus,Standard_DS1_v2,linux,on-demand,0.073,USD,2020-01-01\n\
             azure,eastus,Standard_D2as_v5,linux,on-demand,0.086,USD,2020-01-01",
        )
        .await;
    let advisories = advised(&server, "component=typhoon").await;
    assert!(advisories.contains(&"typhoon-azure-default-type check".to_owned()));

    let added = add_template(&server, &typhoon_module("v1.25.1")).await;
    let template = format!("/templates/{}", id_of(&added));
    assert_eq!(
        advised(&server, "component=typhoon&target=1.25.3").await,
        [
            "typhoon-azure-default-type applies",
            "typhoon-azure-gen2 applies"
        ]
    );

    let alive = server
        .await_node("web-worker000001", |node| {
            node["cost_lines"][0]["seconds"].as_i64() > Some(0)
        })
        .await;
    let expected = json!({
        "pool": "web-worker",
        "price_per_hour": "0.073",
        "from_template": ["cloud", "region", "instance_type", "capacity_type"],
    });
    assert_has(&alive, expected);

    let receipt = server.receipt("web-worker000002").await;
    assert_has(&receipt, json!({"trouble": "dead", "cost": "0"}));

    let overview = server.get("/overview").await;
    assert_eq!(overview["run_rate"][0]["amount"], "0.073");

    let body = json!({"source": typhoon_module("v1.25.3"), "base_revision": 1});
    server
        .post(&format!("{template}/revisions"), body)
        .await
        .json(201);
    let body = json!({"cluster": "rig", "source": typhoon_module("v1.25.3")});
    let preview = server.post("/previews", body).await.json(201);
    let expected = json!({
        "before": {"per_node_month": "53.29", "currency": "USD"},
        "after": {"per_node_month": "62.78"},
    });
    assert_has(&preview["machines"][0], expected);

    let page = format!("/previews/{}", id_of(&preview));
    assert!(server.page(&page).await.select(".command")[0].contains("terraform apply"));
    server
        .post(&format!("{page}/apply"), json!({}))
        .await
        .assert_problem(409, "terraform apply");

    let reply = server
        .post(&format!("{template}/in-effect"), json!({}))
        .await;
    assert_has(
        &reply.json(200),
        json!({"state": "live", "live_revision": 2}),
    );

    let receipt = server.receipt("web-worker000001").await;
    assert_eq!(receipt["instance_type"], "Standard_DS1_v2");
}

/// The role and price that a node must have.
struct Expected {
    name: &'static str,
    role: &'static str,
    price: &'static str,
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_mke_cluster_shows_its_roles_and_stores_no_password() {
    let rig = Rig::start().await;
    let kinds = [
        ("manager", json!({"node-role.kubernetes.io/master": ""})),
        ("swarm", json!({})),
        ("windows", json!({"kubernetes.io/os": "windows"})),
    ];
    for (name, mut labels) in kinds {
        labels["com.docker.ucp.collection"] = "shared".into();
        let mut node = with_system(objects::node(name, labels), "", "v1.17.4-docker-1");
        node["spec"]["taints"] = if name == "swarm" {
            json!([{"key": "com.docker.ucp.orchestrator.kubernetes", "effect": "NoExecute"}])
        } else {
            json!([])
        };
        rig.create(&node).await;
    }

    let server = Server::watching(&rig, &[]).await;
    server
        .import_prices(
            "aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01\n\
             aws,us-east-1,m5.large,windows,on-demand,0.188,USD,2020-01-01",
        )
        .await;

    let nodes = [
        Expected {
            name: "manager",
            role: "manager",
            price: "0.096",
        },
        Expected {
            name: "swarm",
            role: "swarm-only",
            price: "0.096",
        },
        Expected {
            name: "windows",
            role: "worker",
            price: "0.188",
        },
    ];
    for Expected { name, role, price } in nodes {
        let receipt = server.receipt(name).await;
        assert_has(
            &receipt,
            json!({"provisioner": "mke", "role": role, "price_per_hour": price}),
        );
    }

    let expected = [
        "mke-end-of-life applies",
        "mke-windows-vxlan check",
        "mke-small-windows applies",
        "mke-windows-aws applies",
    ];
    until(
        async || advised(&server, "component=mke").await,
        |found| *found == expected,
    )
    .await;

    let source = |password: &str| {
        format!("[auth]\nadmin_password = \"{password}\"\n[cluster_config]\ncalico_vxlan = true\n")
    };

    let template = add_template(&server, &source("hush1")).await;
    let id = id_of(&template);
    let body = json!({"source": source("hush2") + "odd = 1", "base_revision": 1});
    server
        .post(&format!("/templates/{id}/revisions"), body)
        .await
        .json(201);

    for source in [source("hush3"), source("hush4") + "broken"] {
        let body = json!({"cluster": "rig", "source": source});
        server.post("/previews", body).await.json(201);
    }

    let stored = "SELECT concat((SELECT json_agg(r) FROM revisions r), \
                  (SELECT json_agg(t) FROM templates t), (SELECT json_agg(p) FROM previews p))";
    let stored: String = sqlx::query_scalar(stored)
        .fetch_one(&mut server.database().await)
        .await
        .unwrap();
    assert!(stored.contains("admin_password"), "{stored}");
    assert!(!stored.contains("hush"), "{stored}");
    assert_eq!(advised(&server, "component=mke").await.len(), 3);
}
