//! Azure, Google Cloud and DigitalOcean.

use serde_json::{Value, json};

use super::{bare_node, minutes_ago};
use crate::support::{Client, Rig, Server, StandIn, assert_has};

async fn bounds(server: &Client) -> Value {
    server.list("/pools").await.iter().map(|pool| json!([pool["name"], pool["min_nodes"], pool["max_nodes"]])).collect()
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn azure_gives_scale_sets_their_machines_and_failures() {
    const SET: &str =
        "/subscriptions/s/resourceGroups/MC_x/providers/Microsoft.Compute/virtualMachineScaleSets/aks-web";
    let (azure, rig) = (StandIn::start().await, Rig::start().await);
    let list = |path: &str, value: Value| {
        azure.json(&format!("/subscriptions/s/providers/Microsoft.{path}"), json!({"value": value}))
    };
    let machine = |number: u8, status: &str| {
        let properties = json!({"vmId": format!("vm{number}"), "timeCreated": minutes_ago(15), "instanceView": {"statuses": [{"code": status}]}, "storageProfile": {"osDisk": {"osType": "Linux"}}});
        json!({"id": format!("{SET}/virtualMachines/{number}"), "name": format!("m{number}"), "location": "eastus", "properties": properties})
    };
    azure.json("/t/oauth2/v2.0/token?client_secret=secret", json!({"access_token": "granted"}));
    list(
        "ContainerService/managedClusters",
        json!([{"name": "x", "properties": {"nodeResourceGroup": "mc_X", "agentPoolProfiles": [{"name": "web", "minCount": 1, "maxCount": 9}]}}]),
    );
    let set = json!({"id": SET, "sku": {"name": "Standard_D2s_v3"}, "tags": {"aks-managed-poolName": "web"}, "properties": {"virtualMachineProfile": {"priority": "Spot"}}});
    list("Compute/virtualMachineScaleSets", json!([set]));
    list("Compute/virtualMachines", json!([]));
    list(
        "Compute/skus",
        json!([{"resourceType": "virtualMachines", "name": "Standard_D2s_v3", "capabilities": [{"name": "MemoryGB", "value": "8"}]}]),
    );
    let machines = format!("{SET}/virtualMachines");
    azure.json(
        &machines,
        json!({"value": [machine(0, "PowerState/running")], "nextLink": "https://elsewhere.invalid/next?page=2"}),
    );
    azure.json(
        &format!("{machines}?page=2"),
        json!({"value": [machine(1, "PowerState/running"), machine(2, "ProvisioningState/failed/AllocationFailed")]}),
    );
    azure.fail_once(&machines, 429, "");
    rig.create(&bare_node("a", &format!("azure://{}/virtualMachines/0", SET.to_lowercase()))).await;
    let server = Server::watching(&rig, &["--azure-url", &azure.url, "--azure-login-url", &azure.url]).await;
    server.add_account(json!({"cloud": "azure", "scope": "s", "credentials": {"AZURE_TENANT_ID": "t", "AZURE_CLIENT_ID": "c", "AZURE_CLIENT_SECRET": "secret"}})).await;

    assert_has(
        &server.await_node("a", |_| true).await,
        json!({"instance_type": "Standard_D2s_v3", "capacity_type": "spot", "pool": "web", "instance_type_facts": {"memory_mib": 8192}}),
    );
    assert_eq!(server.list("/nodes?trouble=stuck").await[0]["name"], "m1");
    assert_eq!(
        (bounds(&server).await, &server.list("/failures").await[0]["kind"]),
        (json!([["web", 1, 9]]), &json!("no-capacity"))
    );
    assert!(azure.requests()[1..].iter().all(|request| request.ends_with("Bearer granted")));

    // Without its account, a machine that never joined is not billed for ever, and a Node lives on.
    server.send("DELETE", "/cloud-accounts/azure", Value::Null).await.json(204);
    assert_eq!(server.list("/nodes").await.iter().map(|node| &node["name"]).collect::<Vec<_>>(), ["a"]);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn google_gives_instance_groups_and_an_unreachable_zone_ends_nothing() {
    const GROUP: &str = "zones/us-central1-a/instanceGroupManagers/gke-web";
    let (google, rig) = (StandIn::start().await, Rig::start().await);
    let reply = |path: &str, body: Value| google.json(&format!("/compute/v1/projects/p/{path}"), body);
    let scoped = |field: &str, item: Value| json!({"items": {"zones/us-central1-a": {field: [item]}}});
    let instance = json!({
        "id": "1", "name": "a", "zone": "z/us-central1-a", "machineType": "m/n2-standard-4", "status": "RUNNING", "creationTimestamp": minutes_ago(3),
        "scheduling": {"provisioningModel": "SPOT"}, "labels": {"goog-k8s-node-pool-name": "web"}, "metadata": {"items": [{"key": "created-by", "value": format!("projects/1/{GROUP}")}]},
    });
    google.json("/token", json!({"access_token": "granted", "expires_in": 3600}));
    reply("aggregated/instances", json!({"items": {"zones/empty": {"warning": {}}}, "nextPageToken": "second"}));
    reply("aggregated/instances?pageToken=second", scoped("instances", instance));
    reply(
        "aggregated/autoscalers",
        scoped(
            "autoscalers",
            json!({"target": format!("projects/p/{GROUP}"), "autoscalingPolicy": {"minNumReplicas": 0, "maxNumReplicas": 4}}),
        ),
    );
    reply(
        "aggregated/instanceGroupManagers",
        scoped(
            "instanceGroupManagers",
            json!({"selfLink": format!("projects/p/{GROUP}"), "status": {"isStable": false}}),
        ),
    );
    reply(
        &format!("{GROUP}/listErrors"),
        json!({"items": [{"timestamp": minutes_ago(1), "error": {"code": "QUOTA_EXCEEDED"}, "instanceActionDetails": {"action": "CREATING"}}]}),
    );
    reply(
        "zones/us-central1-a/machineTypes",
        json!({"items": [{"name": "n2-standard-4", "guestCpus": 4, "memoryMb": 16384}]}),
    );
    google.fail_once("/compute/v1/projects/p/aggregated/autoscalers", 403, "rateLimitExceeded");
    rig.create(&bare_node("a", "gce://p/us-central1-a/a")).await;
    let server = Server::watching(&rig, &["--gcp-compute-url", &google.url]).await;
    let key = std::process::Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap().stdout;
    let key = json!({"client_email": "test@example.com", "private_key": String::from_utf8(key).unwrap(), "token_uri": format!("{}/token", google.url)});
    server
        .add_account(json!({"cloud": "gcp", "scope": "p", "credentials": {"GOOGLE_CREDENTIALS": key.to_string()}}))
        .await;

    assert_has(
        &server.await_node("a", |_| true).await,
        json!({"instance_type": "n2-standard-4", "capacity_type": "spot", "instance_type_facts": {"vcpus": "4"}}),
    );
    assert_eq!(
        (bounds(&server).await, &server.list("/failures").await[0]["kind"]),
        (json!([["web", 0, 4]]), &json!("quota"))
    );
    reply("aggregated/instances?pageToken=second", json!({"unreachables": ["zones/us-central1-a"]}));
    server.run_jobs().await;
    assert_eq!(server.list("/nodes").await.len(), 1);
    reply("aggregated/instances?pageToken=second", json!({}));
    server.run_jobs().await;
    assert_eq!(server.list("/nodes?state=ended").await.len(), 1);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn digitalocean_gives_pools_and_finds_a_node_without_a_provider_id_by_its_name() {
    let (ocean, rig) = (StandIn::start().await, Rig::start().await);
    let droplet = |id: u8, name: &str| json!({"id": id, "name": name, "status": "active", "size_slug": "s-1", "created_at": minutes_ago(3), "region": {"slug": "ams3"}});
    let pool = json!({"id": "p", "name": "web", "count": 2, "auto_scale": true, "min_nodes": 1, "max_nodes": 5, "nodes": [{"droplet_id": "1"}]});
    ocean.json("/v2/kubernetes/clusters", json!({"kubernetes_clusters": [{"name": "k", "node_pools": [pool]}]}));
    ocean.json(
        "/v2/droplets",
        json!({"droplets": [], "links": {"pages": {"next": "https://elsewhere.invalid/v2/droplets?page=2&x"}}}),
    );
    ocean.json("/v2/droplets?page=2&x", json!({"droplets": [droplet(1, "a")]}));
    ocean.json("/v2/droplets?type=gpus", json!({"droplets": [droplet(2, "b")]}));
    ocean.json("/v2/sizes", json!({"sizes": [{"slug": "s-1", "vcpus": 1, "memory": 1024, "price_hourly": 0.00743999984115362, "price_monthly": 5}]}));
    rig.create(&bare_node("a", "digitalocean://1")).await;
    rig.create(&bare_node("b", "")).await;
    let server = Server::watching(&rig, &["--digitalocean-url", &ocean.url]).await;
    server.add_account(json!({"cloud": "digitalocean", "credentials": {"DIGITALOCEAN_TOKEN": "t"}})).await;
    server.run_jobs().await;
    for name in ["a", "b"] {
        server.await_node(name, |node| node["price_per_hour"] == "0.00744").await;
    }
    assert_eq!((bounds(&server).await, server.list("/nodes?state=all").await.len()), (json!([["web", 1, 5]]), 2));
}
