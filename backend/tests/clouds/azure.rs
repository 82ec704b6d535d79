//! Azure.

use serde_json::{Value, json};

use super::{
    HOUR, bare_node, billed_seconds, compute_lines, minutes_ago,
    models::{
        Served,
        azure::{Azure, Subscription},
    },
};
use crate::support::{Rig, Server, assert_has};

const COMPUTE: &str = "/subscriptions/one/resourceGroups/MC_east/providers/Microsoft.Compute";

fn account(subscription: &str) -> Value {
    let credentials = json!({"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "c", "AZURE_CLIENT_SECRET": "secret"});
    json!({"cloud": "azure", "scope": subscription, "credentials": credentials})
}

fn cluster(subscription: &str, group: &str, tier: &str) -> Value {
    let pools = json!([
        {"name": "web", "type": "VirtualMachineScaleSets", "count": 1, "minCount": 1, "maxCount": 9},
        {"name": "flex", "type": "VirtualMachineScaleSets", "count": 2},
        {"name": "single", "type": "VirtualMachines", "count": 0},
    ]);
    json!({
        "id": format!("/subscriptions/{subscription}/resourcegroups/{group}/providers/Microsoft.ContainerService/managedClusters/rig"),
        "name": "rig", "sku": {"name": "Base", "tier": tier},
        "properties": {"nodeResourceGroup": format!("mc_{group}"), "agentPoolProfiles": pools},
    })
}

fn set(pool: &str, mode: &str) -> Value {
    let os_disk = json!({"diskSizeGB": 128, "managedDisk": {"storageAccountType": "Premium_LRS"}});
    json!({
        "id": format!("{COMPUTE}/virtualMachineScaleSets/aks-{pool}-vmss"), "location": "eastus",
        "sku": {"name": "Standard_D2s_v3"}, "tags": {"aks-managed-poolName": pool},
        "properties": {"orchestrationMode": mode, "virtualMachineProfile": {"priority": "Spot", "storageProfile": {"osDisk": os_disk}}},
    })
}

/// The view of a machine whose last operation ended some minutes ago.
fn view(power: &str, minutes: i64) -> Value {
    let provisioning = json!({"code": "ProvisioningState/succeeded", "level": "Info", "time": minutes_ago(minutes)});
    json!({"statuses": [provisioning, {"code": format!("PowerState/{power}"), "level": "Info"}]})
}

/// A machine of Karpenter's, in no set, created 10 hours ago.
fn single(name: &str, zone: &str, power: &str) -> Value {
    let os_disk = json!({"osType": "Linux", "diskSizeGB": 128, "diffDiskSettings": {"option": "Local"}, "managedDisk": {"storageAccountType": "Standard_LRS"}});
    json!({
        "id": format!("{COMPUTE}/virtualMachines/{name}"), "name": name, "location": "eastus", "zones": [zone],
        "tags": {"karpenter.sh_nodepool": "general"},
        "properties": {
            "vmId": format!("id-{name}"), "timeCreated": minutes_ago(600), "hardwareProfile": {"vmSize": "Standard_D2s_v3"},
            "storageProfile": {"osDisk": os_disk, "dataDisks": []}, "instanceView": view(power, 600),
        },
    })
}

/// A machine of the uniform set, with a data disk of its own and a persistent volume.
fn member(number: u8, name: &str) -> Value {
    let data_disks = json!([
        {"lun": 0, "createOption": "Empty", "diskSizeGB": 64, "managedDisk": {"storageAccountType": "StandardSSD_LRS"}},
        {"lun": 1, "createOption": "Attach", "diskSizeGB": 500, "managedDisk": {"storageAccountType": "Premium_LRS"}},
    ]);
    json!({
        "id": format!("{COMPUTE}/virtualMachineScaleSets/aks-web-vmss/virtualMachines/{number}"),
        "name": name, "location": "eastus", "zones": [(number % 2 + 1).to_string()],
        "properties": {
            "vmId": format!("id-{name}"), "timeCreated": minutes_ago(12), "instanceView": view("running", 12),
            "storageProfile": {"osDisk": {"osType": "Linux"}, "dataDisks": data_disks},
        },
    })
}

fn in_flexible_set(mut machine: Value) -> Value {
    machine["tags"] = Value::Null;
    machine["properties"]["virtualMachineScaleSet"] = json!({"id": set("flex", "Flexible")["id"]});
    machine
}

fn refused(mut machine: Value, code: &str) -> Value {
    let status = json!({"code": format!("ProvisioningState/failed/{code}"), "level": "Error", "message": "It failed."});
    machine["properties"]["instanceView"] = json!({"statuses": [status]});
    machine
}

/// A running machine of a cluster in West Europe, which has the same name and is not watched.
fn abroad(subscription: &str) -> Value {
    let mut machine = single("abroad", "1", "running");
    let compute =
        format!("/subscriptions/{subscription}/resourceGroups/MC_west/providers/Microsoft.Compute");
    machine["id"] = format!("{compute}/virtualMachines/abroad").into();
    machine["location"] = "westeurope".into();
    machine
}

fn home(azure: &mut Azure) -> &mut Subscription {
    azure.subscription("one")
}

async fn start(machines: Vec<Value>) -> (Served<Azure>, Rig, Server) {
    let mut model = Azure::default();
    *home(&mut model) = Subscription {
        clusters: vec![
            cluster("one", "west", "Premium"),
            cluster("one", "north", "Free"),
            cluster("one", "east", "Standard"),
        ],
        sets: vec![set("web", "Uniform"), set("flex", "Flexible")],
        machines: [vec![member(0, "joined"), abroad("one")], machines].concat(),
        denied: Vec::new(),
    };
    model
        .subscription("two")
        .clusters
        .push(cluster("two", "west", "Premium"));
    model.subscription("two").machines.push(abroad("two"));

    let (azure, rig) = tokio::join!(Served::start(model), Rig::start());
    azure.fail_once(
        "/subscriptions/one/providers/Microsoft.Compute/virtualMachines",
        429,
        "",
    );
    let provider_id = format!(
        "azure://{}",
        member(0, "joined")["id"].as_str().unwrap().to_lowercase()
    );
    rig.create(&bare_node("joined", &provider_id)).await;
    let server = Server::watching(
        &rig,
        &["--azure-url", &azure.url, "--azure-login-url", &azure.url],
    )
    .await;
    server.add_account("one", account("one")).await;
    server.add_account("two", account("two")).await;
    (azure, rig, server)
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn azure_gives_the_machines_pools_failures_and_tier_of_a_subscription_in_two_regions() {
    let (azure, _rig, server) = start(vec![
        member(1, "stray"),
        refused(member(2, "refused-member"), "AllocationFailed"),
        single("alone", "2", "running"),
        refused(single("refused-alone", "1", ""), "ZonalAllocationFailed"),
        refused(
            in_flexible_set(single("refused-flexible", "1", "")),
            "QuotaExceeded",
        ),
    ])
    .await;

    let facts = json!({"instance_type": "Standard_D2s_v3", "capacity_type": "spot", "pool": "web", "zone": "eastus-1"});
    assert_has(&server.receipt("joined").await, facts);
    assert_eq!(server.list("/instance-types?cloud=azure").await.len(), 2);
    assert_eq!(
        server.node_names("state=all").await,
        ["alone", "joined", "stray"]
    );
    assert_eq!(
        server.disks("joined").await,
        json!([["Premium_LRS", 128], ["StandardSSD_LRS", 64]])
    );
    assert_eq!(server.disks("alone").await, json!([]));
    assert_eq!(
        server.failures().await,
        ["flex quota", "general no-capacity", "web no-capacity"]
    );
    let bounds = json!([
        ["flex", 2, 2],
        ["general", null, null],
        ["single", 0, 0],
        ["web", 1, 9]
    ]);
    assert_eq!(server.bounds().await, bounds);

    server.run_jobs().await;
    azure.change(|azure| home(azure).clusters[2]["sku"]["tier"] = "Premium".into());
    server.run_jobs().await;
    assert_eq!(server.tiers().await, ["aks-standard", "aks-premium"]);

    azure.change(|azure| home(azure).denied.push("managedClusters"));
    server.run_jobs().await;
    assert_eq!(server.bounds().await, bounds);
    assert!(
        server
            .accounts_page()
            .await
            .contains("need Microsoft.ContainerService/managedClusters/read")
    );

    // Without its account, a machine that never joined is not billed for ever, and a Node lives on.
    server
        .send("DELETE", "/cloud-accounts/one", Value::Null)
        .await
        .json(204);
    assert_eq!(server.node_names("").await, ["joined"]);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn each_power_state_is_billed_as_azure_bills_it_also_outside_uniform_sets() {
    const STATES: [&str; 7] = [
        "deallocated",
        "deallocating",
        "running",
        "starting",
        "stopped",
        "stopping",
        "unknown",
    ];
    let mut machines = Vec::new();
    for state in STATES {
        machines.push(single(&format!("found-{state}"), "1", state));
        machines.push(in_flexible_set(single(
            &format!("seen-{state}"),
            "2",
            "running",
        )));
    }
    let (azure, _rig, server) = start(machines).await;
    assert_eq!(
        server.node_names("state=all&q=found").await,
        [
            "found-running",
            "found-starting",
            "found-stopped",
            "found-stopping"
        ]
    );

    azure.change(|azure| {
        for state in STATES {
            home(azure).machine(&format!("seen-{state}"))["properties"]["instanceView"] =
                view(state, 60);
        }
        home(azure).machine("found-deallocated")["properties"]["instanceView"] = view("running", 1);
    });
    server.run_jobs().await;
    assert_eq!(
        server.node_names("state=ended").await,
        ["seen-deallocated", "seen-deallocating"]
    );
    assert_eq!(
        billed_seconds(&server.receipt("seen-deallocated").await),
        9 * HOUR
    );
    assert_has(
        &server.receipt("found-deallocated").await,
        json!({"started_at": minutes_ago(1)}),
    );
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_node_pays_nothing_between_being_deallocated_and_started() {
    let (azure, _rig, server) = start(Vec::new()).await;
    let set_power = |state: &str| {
        let statuses = json!([{"code": "ProvisioningState/updating"}, {"code": format!("PowerState/{state}")}]);
        azure.change(|azure| {
            home(azure).machine("joined")["properties"]["instanceView"]["statuses"] = statuses
        });
    };
    set_power("deallocated");
    server.run_jobs().await;
    server.run_jobs().await;
    assert!(server.receipt("joined").await["ended_at"].is_string());

    set_power("running");
    server.run_jobs().await;
    let node = server
        .await_node("joined", |node| {
            node["ended_at"].is_null() && compute_lines(node).len() == 2
        })
        .await;
    let lines = compute_lines(&node);
    assert!(
        lines[0]["to"].as_str() < lines[1]["from"].as_str(),
        "{node:#}"
    );
}
