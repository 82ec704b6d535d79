//! Tests what is read from a Google Cloud project: instances, disks, GKE's pools and their
//! failures.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::findings::billed_seconds;
use super::models::google::{Google, Project, link, timestamp};
use super::models::served::Served;
use super::setup::{Setup, bare_node};
use super::times::HOUR;
use crate::support::{Rig, Server, assert_contains, assert_has};

const ZONE_A: &str = "us-central1-a";
const ZONE_B: &str = "us-central1-b";
const ZONE_ABROAD: &str = "europe-west4-a";

fn account(project: &str, google: &Served<Google>) -> Value {
    static PRIVATE_KEY: LazyLock<String> = LazyLock::new(|| {
        let made = std::process::Command::new("openssl")
            .args(["genpkey", "-algorithm", "RSA"])
            .output()
            .unwrap();
        String::from_utf8(made.stdout).unwrap()
    });

    let key = json!({
        "client_email": "test@example.com",
        "private_key": *PRIVATE_KEY,
        "token_uri": format!("{}/token", google.url),
    });
    json!({
        "cloud": "gcp",
        "scope": project,
        "credentials": {"GOOGLE_CREDENTIALS": key.to_string()},
    })
}

fn group_name(pool: &str, zone: &str) -> String {
    format!("gke-rig-{pool}-{zone}-grp")
}

fn group_link(pool: &str, zone: &str) -> String {
    let path = format!("instanceGroupManagers/{}", group_name(pool, zone));
    link("one", zone, &path)
}

fn manager(self_link: &str, zone: &str, size: i64) -> Value {
    json!({
        "kind": "compute#instanceGroupManager",
        "zone": link("one", zone, ""),
        "selfLink": self_link,
        "targetSize": size,
        "status": {"isStable": true},
    })
}

fn disk(name: &str, zone: &str, disk_type: &str) -> Value {
    json!({
        "kind": "compute#disk",
        "zone": link("one", zone, ""),
        "selfLink": link("one", zone, &format!("disks/{name}")),
        "type": link("one", zone, &format!("diskTypes/{disk_type}")),
        "sizeGb": "100",
    })
}

enum DiskUse {
    Boot,
    /// A persistent volume, which outlives the instance.
    Volume,
}

/// Builds an instance's entry for one of its persistent disks.
fn attached_disk(disk: &str, zone: &str, disk_use: DiskUse) -> Value {
    let is_boot = matches!(disk_use, DiskUse::Boot);
    let source = link("one", zone, &format!("disks/{disk}"));
    json!({
        "type": "PERSISTENT",
        "boot": is_boot,
        "autoDelete": is_boot,
        "deviceName": disk,
        "source": source,
        "diskSizeGb": "100",
    })
}

/// A member of the pool `web`, which has run since it was created 10 hours ago.
fn instance(name: &str, zone: &str) -> Value {
    let (region, _) = zone.rsplit_once('-').unwrap();
    let creator = format!(
        "projects/123/zones/{zone}/instanceGroupManagers/{}",
        group_name("web", zone)
    );
    json!({
        "kind": "compute#instance",
        "id": format!("{zone}-{name}"),
        "name": name,
        "zone": link("one", zone, ""),
        "machineType": link("one", zone, "machineTypes/n1-standard-4"),
        "status": "RUNNING",
        "creationTimestamp": timestamp(600),
        "lastStartTimestamp": timestamp(600),
        "scheduling": {"provisioningModel": "STANDARD", "preemptible": false},
        "labels": {
            "goog-k8s-cluster-name": "rig",
            "goog-k8s-cluster-location": region,
            "goog-k8s-node-pool-name": "web",
        },
        "metadata": {
            "items": [
                {"key": "kube-env", "value": "x".repeat(40_000)},
                {"key": "created-by", "value": creator},
            ],
        },
        "disks": [
            attached_disk(name, zone, DiskUse::Boot),
            attached_disk("pvc-1", zone, DiskUse::Volume),
        ],
    })
}

/// Sets these fields of a resource, and removes those that are null.
fn with_fields(mut resource: Value, fields: Value) -> Value {
    let object = resource.as_object_mut().unwrap();
    for (name, value) in fields.as_object().unwrap() {
        if value.is_null() {
            object.remove(name);
        } else {
            object.insert(name.clone(), value.clone());
        }
    }
    resource
}

fn cluster(location: &str, zones: &[&str]) -> Value {
    let pool = |name: &str, autoscaling: Value| {
        let groups: Value = zones.iter().map(|zone| group_link(name, zone)).collect();
        json!({
            "name": name,
            "locations": zones,
            "instanceGroupUrls": groups,
            "autoscaling": autoscaling,
        })
    };

    let pools = [
        pool(
            "web",
            json!({"enabled": true, "minNodeCount": 1, "maxNodeCount": 4}),
        ),
        pool("gpu", json!({"enabled": true, "totalMaxNodeCount": 3})),
        pool("fixed", json!({})),
    ];
    json!({
        "name": "rig",
        "location": location,
        "releaseChannel": {"channel": "REGULAR"},
        "nodePools": pools,
    })
}

fn error(code: &str, action: &str, minutes_ago: i64) -> Value {
    let details = json!({"action": action, "instance": link("one", ZONE_A, "instances/new")});
    json!({
        "timestamp": timestamp(minutes_ago),
        "error": {"code": code, "message": "It failed."},
        "instanceActionDetails": details,
    })
}

async fn start_server(rig: &Rig, google: &Served<Google>) -> Server {
    let flags = [
        "--gcp-compute-url",
        &google.url,
        "--gcp-container-url",
        &google.url,
    ];
    Server::watching(rig, &flags).await
}

/// Returns the project in which the watched cluster is.
fn home_project(google: &mut Google) -> &mut Project {
    google.project("one")
}

/// The cluster is in two zones of the first project. Its namesakes, in Europe and in the second
/// project, are not watched.
async fn start(prepare: impl FnOnce(&mut Project)) -> Setup<Google> {
    let mut model = Google::default();
    let project = home_project(&mut model);
    project.clusters = vec![
        cluster("europe-west4", &[ZONE_ABROAD]),
        cluster("us-central1", &[ZONE_A, ZONE_B]),
    ];
    project.resources = vec![
        instance("joined", ZONE_A),
        disk("joined", ZONE_A, "pd-balanced"),
        disk("pvc-1", ZONE_A, "pd-ssd"),
        instance("abroad", ZONE_ABROAD),
    ];

    for zone in [ZONE_A, ZONE_B, ZONE_ABROAD] {
        for (pool, size) in [("web", 1), ("gpu", 0), ("fixed", 2)] {
            project
                .resources
                .push(manager(&group_link(pool, zone), zone, size));
        }
    }

    prepare(project);

    let namesake = with_fields(
        instance("joined", ZONE_A),
        json!({"id": "other", "machineType": "machineTypes/e2-micro"}),
    );
    model.project("two").resources.push(namesake);
    model
        .project("two")
        .clusters
        .push(cluster(ZONE_A, &[ZONE_A]));

    let (google, rig) = tokio::join!(Served::start(model), Rig::start());
    google.fail_once(
        "/compute/v1/projects/one/aggregated/instances",
        403,
        "rateLimitExceeded",
    );
    rig.create(&bare_node("joined", "gce://one/us-central1-a/joined"))
        .await;

    let server = start_server(&rig, &google).await;
    server.add_account("one", account("one", &google)).await;
    server.add_account("two", account("two", &google)).await;
    Setup {
        server,
        rig,
        cloud: google,
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn google_gives_the_machines_disks_and_gpus_of_a_project_in_two_zones() {
    let setup = start(|project| {
        let boot = instance("with-gpus", ZONE_B)["disks"][0].clone();
        let scratch = json!({
            "type": "SCRATCH",
            "autoDelete": true,
            "deviceName": "local-ssd-0",
            "diskSizeGb": "375",
        });
        let fields = json!({
            "machineType": link("one", ZONE_B, "machineTypes/g2-standard-24"),
            "scheduling": {"provisioningModel": "SPOT"},
            "guestAccelerators": [{
                "acceleratorType": link("one", ZONE_B, "acceleratorTypes/nvidia-l4"),
                "acceleratorCount": 2,
            }],
            "disks": [boot, scratch],
        });
        project.resources.extend([
            with_fields(instance("with-gpus", ZONE_B), fields),
            disk("with-gpus", ZONE_B, "hyperdisk-balanced"),
        ]);
    })
    .await;
    let google = &setup.cloud;
    let server = &setup.server;

    let names = server.node_names("state=all").await;
    assert_eq!(names, ["joined", "with-gpus"]);

    let receipt = server.receipt("joined").await;
    assert_has(
        &receipt,
        json!({"instance_type": "n1-standard-4", "instance_type_facts": {"vcpus": "4"}}),
    );
    assert_eq!(server.disks("joined").await, json!([["pd-balanced", 100]]));

    let receipt = server.receipt("with-gpus").await;
    assert_has(&receipt, json!({"capacity_type": "spot", "zone": ZONE_B}));

    let disks = server.disks("with-gpus").await;
    assert_eq!(
        disks,
        json!([["hyperdisk-balanced", 100], ["local-ssd", 375]])
    );

    let machine = server.machine("with-gpus").await;
    assert_has(&machine, json!({"gpus": 2, "gpu_model": "nvidia-l4"}));

    let types = server.list("/instance-types?cloud=gcp").await;
    let facts: Value = types
        .iter()
        .map(|facts| {
            json!([
                facts["instance_type"],
                facts["gpu_model"],
                facts["local_ssd_gib"]
            ])
        })
        .collect();
    let expected = json!([
        ["c3-standard-8-lssd", null, 750],
        ["g2-standard-24", "nvidia-l4", 0],
        ["n1-standard-4", null, 0],
        ["z3-highmem-88-highlssd", null, 36_000],
    ]);
    assert_eq!(facts, expected);

    for request in google.requests() {
        assert!(request.starts_with("/token") || request.contains("fields="));
    }

    // A zone that cannot be reached ends nothing.
    google.change(|google| home_project(google).unreachable_zone = Some(ZONE_B));
    server.run_jobs().await;
    assert_eq!(server.node_names("").await, ["joined", "with-gpus"]);

    google.change(|google| {
        home_project(google).unreachable_zone = None;
        home_project(google)
            .resources
            .retain(|resource| resource["name"] != "with-gpus");
    });
    server.run_jobs().await;
    assert_eq!(server.node_names("state=ended").await, ["with-gpus"]);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn gke_gives_its_pools_their_bounds_and_failures_even_when_they_are_empty() {
    let setup = start(|project| {
        let errors = vec![
            error("INTERNAL_ERROR", "DELETING", 1),
            error("QUOTA_EXCEEDED", "CREATING", 48 * 60),
            error(
                "ZONE_RESOURCE_POOL_EXHAUSTED",
                "CREATING_WITHOUT_RETRIES",
                5,
            ),
        ];
        project
            .errors
            .insert("gke-rig-gpu-us-central1-b-grp", errors);
        project.errors.insert(
            "gke-rig-web-us-central1-a-grp",
            vec![error("QUOTA_EXCEEDED", "CREATING", 5)],
        );
        project.errors.insert(
            "gke-rig-web-europe-west4-a-grp",
            vec![error("QUOTA_EXCEEDED", "CREATING", 5)],
        );
    })
    .await;
    let google = &setup.cloud;
    let server = &setup.server;

    let bounds = server.bounds().await;
    let expected = json!([["fixed", 4, 4], ["gpu", 0, 3], ["web", 2, 8]]);
    assert_eq!(bounds, expected);
    assert_eq!(server.failures().await, ["gpu no-capacity", "web quota"]);

    google.change(|google| {
        let cluster = &mut home_project(google).clusters[1];
        cluster["releaseChannel"]["channel"] = "EXTENDED".into();
    });
    server.run_jobs().await;
    assert_eq!(server.tiers().await, ["gke-regional", "gke-extended"]);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_project_without_the_permissions_for_gke_and_disks_gives_the_rest() {
    let setup = start(|project| {
        project.denied = vec!["container.clusters.list", "compute.disks.list"];
        project.errors.insert(
            "gke-rig-web-us-central1-a-grp",
            vec![error("QUOTA_EXCEEDED", "CREATING", 5)],
        );
        let policy = json!({"minNumReplicas": 1, "maxNumReplicas": 7});
        let scaler = json!({
            "kind": "compute#autoscaler",
            "zone": ZONE_A,
            "target": group_link("web", ZONE_A),
            "autoscalingPolicy": policy,
        });
        project.resources.push(scaler);
    })
    .await;
    let server = &setup.server;

    let receipt = server.receipt("joined").await;
    let expected = json!({"instance_type": "n1-standard-4", "pool": "web"});
    assert_has(&receipt, expected);
    assert_eq!(server.disks("joined").await, Value::Null);
    assert_eq!(server.failures().await, ["web quota"]);
    assert_eq!(server.bounds().await, json!([["web", 1, 7]]));

    let page = server.accounts_page().await;
    assert_contains(&page, "need container.clusters.list");
    assert_contains(&page, "need compute.disks.list");
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_autopilot_cluster_is_found_by_the_names_of_its_nodes() {
    let mut model = Google::default();
    let groups = [link(
        "one",
        ZONE_A,
        "instanceGroupManagers/gk3-auto-pool-1-1a2b3c4d-grp",
    )];
    let pool = json!({
        "name": "pool-1",
        "instanceGroupUrls": groups,
        "autoscaling": {"enabled": true, "maxNodeCount": 1_000},
    });
    let cluster = json!({
        "name": "auto",
        "location": "us-central1",
        "autopilot": {"enabled": true},
        "nodePools": [pool],
    });
    home_project(&mut model).clusters.push(cluster);

    let (google, rig) = tokio::join!(Served::start(model), Rig::start());
    let name = "gk3-auto-pool-1-1a2b3c4d-x7kq";
    rig.create(&bare_node(name, &format!("gce://one/{ZONE_A}/{name}")))
        .await;

    let server = start_server(&rig, &google).await;
    server.add_account("one", account("one", &google)).await;

    assert_eq!(server.tiers().await, ["gke-autopilot"]);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn each_state_of_a_google_instance_is_billed_as_google_bills_it() {
    const RUNNING: [&str; 2] = ["PENDING_STOP", "RUNNING"];
    const STARTING: [&str; 3] = ["PENDING", "PROVISIONING", "STAGING"];
    const STOPPED: [&str; 4] = ["DEPROVISIONING", "STOPPED", "STOPPING", "TERMINATED"];
    const SUSPENDED: [&str; 2] = ["SUSPENDED", "SUSPENDING"];
    let states = [
        &RUNNING[..],
        &STARTING,
        &STOPPED,
        &SUSPENDED,
        &["REPAIRING", "UNHEARD_OF"],
    ]
    .concat();
    let seen = |state: &str| format!("seen-{}-x", state.to_lowercase().replace('_', "-"));

    let setup = start(|project| {
        for state in &states {
            let last_start = if STARTING.contains(state) {
                None
            } else {
                Some(timestamp(600))
            };
            let fields = json!({"status": state, "lastStartTimestamp": last_start});
            let found = instance(&format!("found-{}", state.to_lowercase()), ZONE_B);
            project.resources.push(with_fields(found, fields));
            project.resources.push(instance(&seen(state), ZONE_A));
        }
    })
    .await;
    let google = &setup.cloud;
    let server = &setup.server;

    let names = server.node_names("state=all&q=found").await;
    assert_eq!(names, ["found-pending_stop", "found-running"]);

    // The other of the two timestamps is left from before the last start.
    google.change(|google| {
        for state in &states {
            let is_stopped = STOPPED.contains(state) || STARTING.contains(state);
            let stopped_minutes_ago = if is_stopped { 540 } else { 700 };
            let suspended_minutes_ago = if SUSPENDED.contains(state) { 60 } else { 700 };

            let machine = home_project(google).instance(&seen(state));
            machine["status"] = json!(state);
            machine["lastStopTimestamp"] = timestamp(stopped_minutes_ago).into();
            machine["lastSuspendedTimestamp"] = timestamp(suspended_minutes_ago).into();
        }
    });
    server.run_jobs().await;
    let names = server.node_names("q=seen").await;
    assert_eq!(
        names,
        ["seen-pending-stop-x", "seen-running-x", "seen-unheard-of-x"]
    );

    for state in STOPPED.into_iter().chain(STARTING) {
        let receipt = server.receipt(&seen(state)).await;
        assert_eq!(billed_seconds(&receipt), HOUR, "{state}");
    }

    for state in SUSPENDED {
        let receipt = server.receipt(&seen(state)).await;
        assert_eq!(billed_seconds(&receipt), 9 * HOUR, "{state}");
    }

    let receipt = server.receipt(&seen("REPAIRING")).await;
    assert!(billed_seconds(&receipt) >= 10 * HOUR);
}

#[tokio::test]
async fn the_metadata_of_instances_is_not_kept_beyond_its_page() {
    const PAGES: usize = 30;
    const PAGE_SIZE: usize = 50;

    let mut model = Google::default();
    home_project(&mut model);
    let google = Served::start(model).await;
    let server = Server::start(&["--gcp-compute-url", &google.url]).await;
    server.add_account("one", account("one", &google)).await;
    let peak_before = server.peak_mebibytes();

    // All the pages come to 57 MiB.
    for page in 0..PAGES {
        let instances: Value = (0..PAGE_SIZE)
            .map(|number| instance(&format!("m-{page}-{number}"), ZONE_A))
            .collect();
        let mut reply = json!({"items": {format!("zones/{ZONE_A}"): {"instances": instances}}});
        if page + 1 < PAGES {
            reply["nextPageToken"] = format!("{:02}", page + 1).into();
        }

        let token = if page == 0 {
            String::new()
        } else {
            format!("pageToken={page:02}")
        };
        google.json(
            &format!("/compute/v1/projects/one/aggregated/instances?{token}"),
            reply,
        );
    }

    let jobs = json!(server.run_jobs().await);
    assert_contains(&jobs.to_string(), "1500 instances");

    if let Some((before, after)) = peak_before.zip(server.peak_mebibytes()) {
        println!("The peak went from {before} to {after} MiB");
        assert!(after - before < 30);
    }
}
