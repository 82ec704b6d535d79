//! Luna, Typhoon and MKE on a real API server.

use serde_json::{Value, json};

use crate::support::{Client, Rig, Server, assert_has, objects, until};

async fn advised(server: &Client, query: &str) -> Vec<String> {
    server
        .list(&format!("/advisories?cluster=rig&{query}"))
        .await
        .iter()
        .map(|advisory| {
            format!("{} {}", advisory["id"], advisory["applicability"]).replace('"', "")
        })
        .collect()
}

async fn add(server: &Client, source: &str) -> Value {
    server
        .send(
            "POST",
            "/templates",
            json!({"cluster": "rig", "source": source}),
        )
        .await
        .json(201)
}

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
    rig.create(&objects::node(
        "a",
        json!({"node.elotl.co/created-by": "luna", "node.elotl.co/destiny": "4f2a"}),
    ))
    .await;
    let server = Server::watching(&rig, &[]).await;
    assert_has(
        &server.list("/components").await[1],
        json!({"component": "luna", "version": "1.3.2"}),
    );
    assert_eq!(server.list("/nodes").await[0]["role"], "bin-selected");
    assert_eq!(
        advised(&server, "component=luna").await,
        ["luna-instance-profile check"]
    );
    add(&server, "labels: elotl-luna=true\naws:\n  unknownKey: 1\n").await;
    assert_eq!(
        advised(&server, "component=luna&target=1.3").await,
        ["luna-instance-profile applies"]
    );

    let dismissal = json!({"cluster": "rig", "component": "luna", "id": "luna-instance-profile", "reason": "Done"});
    server
        .send("PUT", "/advisories/dismissals", dismissal)
        .await
        .json(204);
    server
        .send(
            "PUT",
            "/components",
            json!({"cluster": "rig", "component": "luna", "version": "v1.0"}),
        )
        .await
        .json(204);
    assert_eq!(
        advised(&server, "component=luna").await,
        ["luna-reuse-hash applies", "luna-spot-in-flight check"]
    );
    assert_eq!(
        server.list("/advisories?dismissed=true").await[0]["dismissal"]["reason"],
        "Done"
    );
    server
        .page("/api/v1/advisories?cluster=rig&component=luna&target=0.9")
        .await
        .assert_problem(400, "older than 1.0.0");
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_typhoon_cluster_gets_its_types_from_its_module_and_a_dead_node_costs_nothing_more() {
    let (rig, module) = (Rig::start().await, |release: &str| {
        format!(
            "module \"m\" {{\n source = \"x//azure/flatcar-linux/kubernetes/workers?ref={release}\"\n name = \"web\"\n region = \"eastus\"\n worker_count = 2\n}}\n"
        )
    });
    for (name, ready) in [
        ("web-worker000001", "True"),
        ("web-worker000002", "Unknown"),
    ] {
        let mut node = with_system(
            objects::node(name, json!({})),
            "Flatcar Container Linux by Kinvolk 3227.2.2",
            "v1.25.1",
        );
        (node["metadata"]["labels"], node["spec"]) =
            (json!({"node.kubernetes.io/node": ""}), json!({}));
        node["status"]["conditions"] = json!([{"type": "Ready", "status": ready, "lastTransitionTime": "2026-01-01T00:00:00Z"}]);
        rig.create(&node).await;
    }
    let server = Server::watching(&rig, &[]).await;
    server.import_prices("azure,eastus,Standard_DS1_v2,linux,on-demand,0.073,USD,2020-01-01\nazure,eastus,Standard_D2as_v5,linux,on-demand,0.086,USD,2020-01-01").await;
    assert!(
        advised(&server, "component=typhoon")
            .await
            .contains(&"typhoon-azure-default-type check".to_owned())
    );
    let template = format!(
        "/templates/{}",
        add(&server, &module("v1.25.1")).await["id"]
            .as_str()
            .unwrap()
    );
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
    assert_has(
        &alive,
        json!({"pool": "web-worker", "price_per_hour": "0.073", "from_template": ["cloud", "region", "instance_type", "capacity_type"]}),
    );
    assert_has(
        &server.await_node("web-worker000002", |_| true).await,
        json!({"trouble": "dead", "cost": "0"}),
    );
    assert_eq!(
        server.get("/overview").await["run_rate"][0]["amount"],
        "0.073"
    );

    server
        .send(
            "POST",
            &format!("{template}/revisions"),
            json!({"source": module("v1.25.3"), "base_revision": 1}),
        )
        .await
        .json(201);
    let preview = server
        .send(
            "POST",
            "/previews",
            json!({"cluster": "rig", "source": module("v1.25.3")}),
        )
        .await
        .json(201);
    assert_has(
        &preview["machines"][0],
        json!({"before": {"per_node_month": "53.29", "currency": "USD"}, "after": {"per_node_month": "62.78"}}),
    );
    let page = format!("/previews/{}", preview["id"].as_str().unwrap());
    assert!(server.page(&page).await.select(".command")[0].contains("terraform apply"));
    server
        .send("POST", &format!("{page}/apply"), json!({}))
        .await
        .assert_problem(409, "terraform apply");
    assert_has(
        &server
            .send("POST", &format!("{template}/in-effect"), json!({}))
            .await
            .json(200),
        json!({"state": "live", "live_revision": 2}),
    );
    assert_eq!(
        server.await_node("web-worker000001", |_| true).await["instance_type"],
        "Standard_DS1_v2"
    );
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
        node["spec"]["taints"] = json!(Vec::from_iter((name == "swarm").then(
            || json!({"key": "com.docker.ucp.orchestrator.kubernetes", "effect": "NoExecute"})
        )));
        rig.create(&node).await;
    }
    let server = Server::watching(&rig, &[]).await;
    server.import_prices("aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01\naws,us-east-1,m5.large,windows,on-demand,0.188,USD,2020-01-01").await;
    for (name, role, price) in [
        ("manager", "manager", "0.096"),
        ("swarm", "swarm-only", "0.096"),
        ("windows", "worker", "0.188"),
    ] {
        assert_has(
            &server.await_node(name, |_| true).await,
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
    let id = add(&server, &source("hush1")).await["id"]
        .as_str()
        .unwrap()
        .to_owned();
    server
        .send(
            "POST",
            &format!("/templates/{id}/revisions"),
            json!({"source": source("hush2") + "odd = 1", "base_revision": 1}),
        )
        .await
        .json(201);
    for source in [source("hush3"), source("hush4") + "broken"] {
        server
            .send(
                "POST",
                "/previews",
                json!({"cluster": "rig", "source": source}),
            )
            .await
            .json(201);
    }
    let stored = "SELECT concat((SELECT json_agg(r) FROM revisions r), (SELECT json_agg(t) FROM templates t), (SELECT json_agg(p) FROM previews p))";
    let stored: String = sqlx::query_scalar(stored)
        .fetch_one(&mut server.database().await)
        .await
        .unwrap();
    assert!(
        stored.contains("admin_password") && !stored.contains("hush"),
        "{stored}"
    );
    assert_eq!(advised(&server, "component=mke").await.len(), 3);
}
