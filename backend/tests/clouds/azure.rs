//! Tests what is read from an Azure subscription: machines, scale sets, pools and the cluster's
//! tier.

use serde_json::{Value, json};

use super::findings::{billed_seconds, compute_lines};
use super::models::azure::{Azure, Subscription};
use super::models::served::Served;
use super::setup::{Setup, bare_node};
use super::times::{HOUR, minutes_ago};
use crate::support::{Rig, Server, assert_contains, assert_has, id_of};

const COMPUTE: &str = "/subscriptions/one/resourceGroups/MC_east/providers/Microsoft.Compute";

fn account(subscription: &str) -> Value {
    let credentials = json!({
        "AZURE_TENANT_ID": "tenant",
        "AZURE_CLIENT_ID": "c",
        "AZURE_CLIENT_SECRET": "secret",
    });
    json!({"cloud": "azure", "scope": subscription, "credentials": credentials})
}

fn cluster(subscription: &str, group: &str, tier: &str) -> Value {
    let pools = json!([
        {
            "name": "web",
            "type": "VirtualMachineScaleSets",
            "count": 1,
            "minCount": 1,
            "maxCount": 9,
        },
        {"name": "flex", "type": "VirtualMachineScaleSets", "count": 2},
        {"name": "single", "type": "VirtualMachines", "count": 0},
    ]);
    let id = format!(
        "/subscriptions/{subscription}/resourcegroups/{group}/providers/\
         Microsoft.ContainerService/managedClusters/rig"
    );
    json!({
        "id": id,
        "name": "rig",
        "sku": {"name": "Base", "tier": tier},
        "properties": {"nodeResourceGroup": format!("mc_{group}"), "agentPoolProfiles": pools},
    })
}

fn scale_set(pool: &str, mode: &str) -> Value {
    let os_disk = json!({"diskSizeGB": 128, "managedDisk": {"storageAccountType": "Premium_LRS"}});
    json!({
        "id": format!("{COMPUTE}/virtualMachineScaleSets/aks-{pool}-vmss"),
        "location": "eastus",
        "sku": {"name": "Standard_D2s_v3"},
        "tags": {"aks-managed-poolName": pool},
        "properties": {
            "orchestrationMode": mode,
            "virtualMachineProfile": {"priority": "Spot", "storageProfile": {"osDisk": os_disk}},
        },
    })
}

/// The view of a machine whose last operation ended some minutes ago.
fn instance_view(power: &str, minutes: i64) -> Value {
    let provisioning = json!({
        "code": "ProvisioningState/succeeded",
        "level": "Info",
        "time": minutes_ago(minutes),
    });
    json!({"statuses": [provisioning, {"code": format!("PowerState/{power}"), "level": "Info"}]})
}

/// A machine of Karpenter's, in no set, created 10 hours ago.
fn single_machine(name: &str, zone: &str, power: &str) -> Value {
    let os_disk = json!({
        "osType": "Linux",
        "diskSizeGB": 128,
        "diffDiskSettings": {"option": "Local"},
        "managedDisk": {"storageAccountType": "Standard_LRS"},
    });
    json!({
        "id": format!("{COMPUTE}/virtualMachines/{name}"),
        "name": name,
        "location": "eastus",
        "zones": [zone],
        "tags": {"karpenter.sh_nodepool": "general"},
        "properties": {
            "vmId": format!("id-{name}"),
            "timeCreated": minutes_ago(600),
            "hardwareProfile": {"vmSize": "Standard_D2s_v3"},
            "storageProfile": {"osDisk": os_disk, "dataDisks": []},
            "instanceView": instance_view(power, 600),
        },
    })
}

/// A machine of the uniform set, with a data disk of its own and a persistent volume.
fn member(number: u8, name: &str) -> Value {
    let data_disks = json!([
        {
            "lun": 0,
            "createOption": "Empty",
            "diskSizeGB": 64,
            "managedDisk": {"storageAccountType": "StandardSSD_LRS"},
        },
        {
            "lun": 1,
            "createOption": "Attach",
            "diskSizeGB": 500,
            "managedDisk": {"storageAccountType": "Premium_LRS"},
        },
    ]);
    json!({
        "id": format!("{COMPUTE}/virtualMachineScaleSets/aks-web-vmss/virtualMachines/{number}"),
        "name": name,
        "location": "eastus",
        "zones": [(number % 2 + 1).to_string()],
        "properties": {
            "vmId": format!("id-{name}"),
            "timeCreated": minutes_ago(12),
            "instanceView": instance_view("running", 12),
            "storageProfile": {"osDisk": {"osType": "Linux"}, "dataDisks": data_disks},
        },
    })
}

fn in_flexible_set(mut machine: Value) -> Value {
    machine["tags"] = Value::Null;
    machine["properties"]["virtualMachineScaleSet"] =
        json!({"id": scale_set("flex", "Flexible")["id"]});
    machine
}

/// Turns a machine into one whose launch failed with this code.
fn refused(mut machine: Value, code: &str) -> Value {
    let status = json!({
        "code": format!("ProvisioningState/failed/{code}"),
        "level": "Error",
        "message": "It failed.",
    });
    machine["properties"]["instanceView"] = json!({"statuses": [status]});
    machine
}

/// A running machine of a cluster in West Europe, which has the same name and is not watched.
fn abroad(subscription: &str) -> Value {
    let mut machine = single_machine("abroad", "1", "running");
    let compute =
        format!("/subscriptions/{subscription}/resourceGroups/MC_west/providers/Microsoft.Compute");
    machine["id"] = format!("{compute}/virtualMachines/abroad").into();
    machine["location"] = "westeurope".into();
    machine
}

/// Returns the subscription in which the watched cluster is.
fn home_subscription(azure: &mut Azure) -> &mut Subscription {
    azure.subscription("one")
}

/// Starts with these machines beside `joined`, which is the cluster's one Node.
async fn start(machines: Vec<Value>) -> Setup<Azure> {
    let mut model = Azure::default();
    *home_subscription(&mut model) = Subscription {
        clusters: vec![
            cluster("one", "west", "Premium"),
            cluster("one", "north", "Free"),
            cluster("one", "east", "Standard"),
        ],
        sets: vec![scale_set("web", "Uniform"), scale_set("flex", "Flexible")],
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
    let machine = member(0, "joined");
    let provider_id = format!("azure://{}", id_of(&machine).to_lowercase());
    rig.create(&bare_node("joined", &provider_id)).await;

    let flags = ["--azure-url", &azure.url, "--azure-login-url", &azure.url];
    let server = Server::watching(&rig, &flags).await;
    server.add_account("one", account("one")).await;
    server.add_account("two", account("two")).await;
    Setup {
        server,
        rig,
        cloud: azure,
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn azure_gives_the_machines_pools_failures_and_tier_of_a_subscription_in_two_regions() {
    let setup = start(vec![
        member(1, "stray"),
        refused(member(2, "refused-member"), "AllocationFailed"),
        single_machine("alone", "2", "running"),
        refused(
            single_machine("refused-alone", "1", ""),
            "ZonalAllocationFailed",
        ),
        refused(
            in_flexible_set(single_machine("refused-flexible", "1", "")),
            "QuotaExceeded",
        ),
    ])
    .await;
    let azure = &setup.cloud;
    let server = &setup.server;

    let facts = json!({
        "instance_type": "Standard_D2s_v3",
        "capacity_type": "spot",
        "pool": "web",
        "zone": "eastus-1",
    });
    assert_has(&server.receipt("joined").await, facts);
    assert_eq!(server.list("/instance-types?cloud=azure").await.len(), 2);

    let names = server.node_names("state=all").await;
    assert_eq!(names, ["alone", "joined", "stray"]);

    let disks = server.disks("joined").await;
    let expected = json!([["Premium_LRS", 128], ["StandardSSD_LRS", 64]]);
    assert_eq!(disks, expected);
    assert_eq!(server.disks("alone").await, json!([]));

    let failures = server.failures().await;
    assert_eq!(
        failures,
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
    azure.change(|azure| home_subscription(azure).clusters[2]["sku"]["tier"] = "Premium".into());
    server.run_jobs().await;
    assert_eq!(server.tiers().await, ["aks-standard", "aks-premium"]);

    azure.change(|azure| home_subscription(azure).denied.push("managedClusters"));
    server.run_jobs().await;
    assert_eq!(server.bounds().await, bounds);

    let page = server.accounts_page().await;
    assert_contains(
        &page,
        "need Microsoft.ContainerService/managedClusters/read",
    );

    // Without its account, a machine that never joined is not billed for ever, and a Node lives on.
    server.delete("/cloud-accounts/one").await.json(204);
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
        machines.push(single_machine(&format!("found-{state}"), "1", state));
        let seen = single_machine(&format!("seen-{state}"), "2", "running");
        machines.push(in_flexible_set(seen));
    }

    let setup = start(machines).await;
    let azure = &setup.cloud;
    let server = &setup.server;

    let names = server.node_names("state=all&q=found").await;
    assert_eq!(
        names,
        [
            "found-running",
            "found-starting",
            "found-stopped",
            "found-stopping"
        ]
    );

    azure.change(|azure| {
        for state in STATES {
            let machine = home_subscription(azure).machine(&format!("seen-{state}"));
            machine["properties"]["instanceView"] = instance_view(state, 60);
        }
        let machine = home_subscription(azure).machine("found-deallocated");
        machine["properties"]["instanceView"] = instance_view("running", 1);
    });
    server.run_jobs().await;
    let names = server.node_names("state=ended").await;
    assert_eq!(names, ["seen-deallocated", "seen-deallocating"]);

    let receipt = server.receipt("seen-deallocated").await;
    assert_eq!(billed_seconds(&receipt), 9 * HOUR);

    let receipt = server.receipt("found-deallocated").await;
    assert_has(&receipt, json!({"started_at": minutes_ago(1)}));
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_node_pays_nothing_between_being_deallocated_and_started() {
    let setup = start(Vec::new()).await;
    let azure = &setup.cloud;
    let server = &setup.server;
    let set_power = |state: &str| {
        let statuses = json!([
            {"code": "ProvisioningState/updating"},
            {"code": format!("PowerState/{state}")},
        ]);
        azure.change(|azure| {
            let machine = home_subscription(azure).machine("joined");
            machine["properties"]["instanceView"]["statuses"] = statuses;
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
