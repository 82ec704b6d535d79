//! Tests clocks that are wrong, times that cannot be true, and machines that are stopped or belong
//! to two clusters.

use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::objects::{claim, node};
use crate::support::{
    Gateway, M5_LARGE, Rig, Server, assert_contains, assert_has, faketime_library, id_of, until,
};

/// The clock of one process, through libfaketime. The Postgres that it starts keeps the true time.
struct FakeClock {
    folder: TempDir,
}

impl FakeClock {
    fn new() -> Self {
        let clock = Self {
            folder: TempDir::new().unwrap(),
        };
        clock.set("+0");
        clock
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("offset")
    }

    /// Sets the offset from the true time. The file is replaced in one step, since it is read at
    /// each look at the clock.
    fn set(&self, offset: &str) {
        let draft = self.folder.path().join("draft");
        std::fs::write(&draft, offset).unwrap();
        std::fs::rename(draft, self.file()).unwrap();
    }

    /// Returns the environment that puts a process on this clock.
    fn variables(&self) -> &'static [(&'static str, &'static str)] {
        let text = |path: PathBuf| &*path.display().to_string().leak();
        let variables = vec![
            ("LD_PRELOAD", text(faketime_library())),
            ("FAKETIME_TIMESTAMP_FILE", text(self.file())),
            ("FAKETIME_NO_CACHE", "1"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ];
        variables.leak()
    }
}

fn time(value: &Value) -> DateTime<Utc> {
    value.as_str().unwrap().parse().unwrap()
}

#[track_caller]
fn assert_is_now(value: &Value) {
    assert!(
        (time(value) - Utc::now()).abs() < TimeDelta::minutes(4),
        "{value} is not the true time"
    );
}

/// Waits until the overview, the cluster's page and the log all tell of the clocks' difference.
async fn await_difference(server: &Server, sentence: &str) {
    let overview = async || server.get("/overview").await["needs_attention"].to_string();
    until(overview, |concerns| concerns.contains(sentence)).await;

    let is_watched = |cluster: &Value| !cluster["watches"].to_string().contains("syncing");
    let cluster = until(async || server.get("/clusters/rig").await, is_watched).await;
    assert_eq!(cluster["status"], "degraded");

    let page = server.page(&format!("/clusters/{}", id_of(&cluster))).await;
    assert_contains(&page.select("#clocks")[0], sentence);
    assert_contains(&server.log(), sentence);
}

/// Sets the server's clock, lets a node and its pod come and go, and puts the clock right.
async fn assert_outlasts_jump(rig: &Rig, kubeconfig: &str, offset: &str, sentence: &str) {
    let clock = FakeClock::new();
    let server = Server::start_with(&["--kubeconfig", kubeconfig], clock.variables()).await;
    server.await_status("ok").await;

    clock.set(offset);
    await_difference(&server, sentence).await;

    let machine = rig.create(&node("a", json!({}))).await;
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "namespace": "default"},
        "spec": {
            "nodeName": "a",
            "containers": [{"name": "a", "image": "a"}],
        },
    });
    let pod = rig.create(&pod).await;
    server
        .await_node("a", |node| {
            node["cost_lines"][0]["seconds"].as_i64() > Some(2)
        })
        .await;
    rig.delete(&pod).await;
    rig.delete(&machine).await;

    let ended = server.await_end("a").await;
    assert_eq!(
        ended["started_at"],
        machine["metadata"]["creationTimestamp"]
    );
    assert!(time(&ended["ended_at"]) > time(&ended["started_at"]));
    assert_is_now(&ended["ended_at"]);
    assert_is_now(&server.get("/clusters/rig").await["watched_until"]);

    server.run_jobs().await;
    let pods = server.list("/pods").await;
    assert_eq!(pods.len(), 1, "retention keeps a pod that has just ended");

    clock.set("+0");
    let cluster = server.await_status("ok").await;
    assert_eq!(cluster["clock_differences"], json!([]));
}

#[tokio::test]
#[ignore = "needs control-plane, faketime"]
async fn a_clock_that_jumps_ahead_is_named_and_none_of_its_times_is_stored() {
    let rig = Rig::start().await;
    let sentence = "The clock of nodeledger is 100 days ahead of that of the API server.";
    assert_outlasts_jump(&rig, &rig.kubeconfig(), "+100d", sentence).await;
}

#[tokio::test]
#[ignore = "needs control-plane, faketime"]
async fn a_clock_that_is_set_back_is_named_and_shortens_no_life() {
    let rig = Rig::start().await;

    // The rig's certificate is too new for a clock that is behind, and the gateway needs none.
    let gateway = Gateway::start(&rig).await;
    let sentence = "The clock of nodeledger is 10 minutes behind that of the API server.";
    assert_outlasts_jump(&rig, &gateway.kubeconfig, "-10m", sentence).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_mark_that_is_found_in_the_future_is_taken_back() {
    let rig = Rig::start().await;
    rig.create(&node("a", json!({}))).await;
    let mut server = Server::watching(&rig, &[]).await;

    server
        .execute_sql("UPDATE watches SET watched_until = watched_until + interval '20 days'")
        .await;
    server.stop(Signal::SIGTERM).await;
    server.start_again().await;

    let mark = async || time(&server.get("/clusters/rig").await["watched_until"]);
    until(mark, |mark| *mark <= Utc::now()).await;
    let receipt = server.receipt("a").await;
    assert_is_now(&receipt["cost_lines"][0]["to"]);
    assert!(server.log().contains("a clock was ahead"));
}

/// Returns the text of the notices on a node's page.
async fn notices(server: &Server, node: &Value) -> String {
    let page = server.page(&format!("/nodes/{}", id_of(node))).await;
    page.select(".notice").join(" ")
}

async fn await_run_rate(server: &Server, amount: &str) {
    until(
        async || server.get("/overview").await,
        |overview| overview["run_rate"][0]["amount"] == amount,
    )
    .await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn pages_and_run_rates_tell_of_corrected_times_stops_and_the_cluster_that_pays() {
    let host = Rig::start().await;
    host.install("NodeClaim", "v1").await;
    let mut misdated = claim("v1", "misdated", "never-joined", &[]);
    misdated["status"]["conditions"][0]["lastTransitionTime"] = json!("1970-01-01T00:00:00Z");
    let misdated = host.create(&misdated).await;
    let shared = host.create(&node("shared", json!({}))).await;
    let parked = host.create(&node("parked", json!({}))).await;
    let server = Server::watching(&host, &[]).await;
    server.import_prices(M5_LARGE).await;

    let receipt = server.receipt("misdated").await;
    assert_eq!(
        receipt["started_at"],
        misdated["metadata"]["creationTimestamp"]
    );
    assert_contains(
        &notices(&server, &receipt).await,
        "Launched was dated 1 Jan 1970",
    );

    await_run_rate(&server, "0.288").await;

    // A machine is stopped.
    let status = json!({"conditions": [{"type": "Ready", "status": "Unknown"}]});
    host.set_status(&parked, status).await;
    let taint = json!({"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"});
    host.patch(&parked, json!({"spec": {"taints": [taint]}}))
        .await;
    let receipt = server
        .await_node("parked", |node| node["trouble"] == "stopped")
        .await;
    assert_contains(&notices(&server, &receipt).await, "inferred");

    await_run_rate(&server, "0.192").await;

    // A machine is a Node of a second cluster too, and only the first cluster pays for it.
    let guest = Rig::start().await;
    let mut copy = node("shared", json!({}));
    copy["metadata"]["name"] = json!("copy");
    guest.create(&copy).await;
    let body = json!({"name": "guest", "kubeconfig": guest.kubeconfig_text()});
    server.post("/clusters", body).await.json(201);
    let receipt = server
        .await_node("copy", |node| node["paid_by"].is_object())
        .await;
    let expected = json!({
        "cost": "0",
        "price_per_hour": "0",
        "paid_by": {"cluster": "rig", "until": null},
    });
    assert_has(&receipt, expected);
    assert_contains(&notices(&server, &receipt).await, "a node of rig");

    await_run_rate(&server, "0.192").await;

    let bill = format!(
        "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,ResourceId\n\
         0.07,0.07,USD,{},i-shared",
        Utc::now().to_rfc3339(),
    );
    server
        .raw("POST", "/api/v1/bills/import", bill)
        .await
        .json(201);
    let payer = server.receipt("shared").await;
    assert_eq!(payer["billed_costs"][0]["amount"], "0.07");

    host.delete(&shared).await;
    server
        .await_node("copy", |node| node["price_per_hour"] == "0.096")
        .await;
    await_run_rate(&server, "0.192").await;
}
