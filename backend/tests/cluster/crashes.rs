//! Tests that the ledger stays right when nodeledger, Postgres or the API server dies while nodes
//! come and go.

use std::time::Duration;

use futures::future::join_all;
use nix::sys::signal::Signal;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::time::sleep;

use super::churn::Churn;
use crate::support::{Client, M5_LARGE, Relay, Rig, Server};

#[tokio::test]
#[ignore = "needs control-plane"]
async fn kills_at_random_moments_lose_nothing_and_count_nothing_twice() {
    let rig = Rig::start().await;
    let mut server = Server::watching(&rig, &[]).await;
    let mut churn = Churn::new(&rig);
    let mut random = StdRng::seed_from_u64(9);
    server.import_prices(M5_LARGE).await;

    for round in 0..6 {
        // Every other kill falls into the recovery from the one before.
        if round % 2 == 0 {
            churn.check(&server).await;
        }

        let moment = Duration::from_millis(random.random_range(0..400));
        let kill = async {
            sleep(moment).await;
            server.stop(Signal::SIGKILL).await
        };
        tokio::join!(churn.run(25), kill);
        churn.run(3).await;
        server.start_again().await;
    }

    let nodes = churn.check(&server).await;
    assert!(
        nodes.iter().any(|node| node["ended_after"].is_string()),
        "no end fell in a gap"
    );
    assert!(!server.list("/gaps").await.is_empty());

    churn.finish(&server).await;
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn while_postgres_is_away_requests_get_503_and_afterwards_collection_resumes() {
    let (rig, mut host) = tokio::join!(Rig::start(), Server::start(&[]));
    let url = host.lend_database().await;
    let server = Server::watching(&rig, &["--database-url", &url]).await;
    let mut churn = Churn::new(&rig);

    // A second replica, which must not take the restart for the first one's death.
    let _other = Server::watching(&rig, &["--database-url", &url]).await;

    churn.run(15).await;
    churn.check(&server).await;
    let before = server.peak_mebibytes();

    tokio::join!(churn.run(20), host.stop(Signal::SIGTERM));
    let paths = ["/api/v1/nodes", "/api/v1/costs", "/", "/metrics"].repeat(25);
    let requests = join_all(paths.into_iter().map(|path| server.page(path)));
    let ((), replies) = tokio::join!(churn.run(200), requests);
    assert!(
        replies.iter().all(|reply| reply.status == 503),
        "{replies:?}"
    );

    host.start_again().await;

    assert_eq!(churn.check(&server).await.len(), 235);
    assert!(server.peak_mebibytes() <= before.map(|before| before + 50));

    churn.finish(&server).await;
}

/// Makes etcd forget every version before that of the newest Node.
async fn compact_to_newest_node(rig: &Rig) {
    let format = "jsonpath={.items[*].metadata.resourceVersion}";
    let versions = rig.kubectl(&["get", "node", "-o", format]);
    let revision = versions
        .split(' ')
        .map(|version| version.parse::<u64>().unwrap())
        .max();

    let etcd = Client::stranger(&format!("http://127.0.0.1:{}", rig.port(1)));
    let body = json!({"revision": revision}).to_string();
    etcd.raw("POST", "/v3/kv/compaction", body).await.json(200);
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn an_outage_and_then_410_gone_become_gaps() {
    let rig = Rig::start_with(&["--", "--watch-cache=false"]).await;
    let relay = Relay::start(rig.port(0)).await;
    let file = rig.path().join("relayed");
    let api_port = format!(":{}", rig.port(0));
    let relay_port = format!(":{}", relay.port);
    std::fs::write(&file, rig.kubeconfig_text().replace(&api_port, &relay_port)).unwrap();
    let server = Server::start(&["--kubeconfig", file.to_str().unwrap()]).await;
    let mut churn = Churn::new(&rig);
    churn.run(12).await;
    churn.check(&server).await;

    rig.down();
    server.await_status("unreachable").await;
    rig.up();
    churn.run(3).await;
    churn.check(&server).await;
    assert!(!server.list("/gaps").await.is_empty());

    // If the cut happens to hit a probe, nodeledger connects anew and never meets the 410.
    for _ in 0..3 {
        server.await_status("ok").await;
        let outage = relay.cut().await;
        churn.run(3).await;
        compact_to_newest_node(&rig).await;
        drop(outage);
        churn.check(&server).await;

        if server.log().contains("nodes got 410 Gone") {
            let ended = server.list("/nodes?state=ended&order=changed").await;
            let last = &ended[0];
            assert!(last["ended_after"].is_string(), "{last}");

            return churn.finish(&server).await;
        }
    }

    panic!("no watch got 410 Gone");
}
