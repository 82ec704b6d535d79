//! Tests what becomes of the import of a bill when its client leaves, or its process dies.

use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use nix::sys::signal::Signal;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::{ADMIN_TOKEN, Server, assert_contains, until};

const HEADER: &str = "ProviderName,BillingAccountId,ServiceName,ResourceId,ChargePeriodStart,\
    ChargePeriodEnd,BillingCurrency,BilledCost,EffectiveCost\n";

/// Begins to upload a bill, and returns the open connection. The body never comes to its end.
async fn begin_upload(server: &Server, start_of_body: &[u8]) -> TcpStream {
    let address = server.base.trim_start_matches("http://");
    let mut socket = TcpStream::connect(address).await.unwrap();
    let head = format!(
        "POST /api/v1/bills/import HTTP/1.1\r\nHost: {address}\r\n\
         Authorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {}\r\n\r\n",
        start_of_body.len() + 1
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.write_all(start_of_body).await.unwrap();
    socket
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn reading_a_packed_bill_of_empty_rows_stops_when_its_client_leaves() {
    let server = Server::start(&[]).await;
    // Packed files may follow each other. These unpack to 8 GB, which would take many minutes.
    let mut packed = gzip(HEADER);
    packed.extend(gzip(&",\n".repeat(4_000_000)).repeat(1_000));

    let upload = begin_upload(&server, &packed).await;
    server.await_count("/bills", 1).await;
    drop(upload);
    server.await_count("/bills", 0).await;

    let ticks_in_a_second = async || {
        let before = server.cpu_ticks();
        tokio::time::sleep(Duration::from_secs(1)).await;
        Some(server.cpu_ticks()? - before?)
    };
    // A busy thread takes 100 ticks a second, or its share of them on a busy machine.
    until(ticks_in_a_second, |ticks| {
        ticks.is_none_or(|ticks| ticks < 8)
    })
    .await;
}

#[tokio::test]
async fn a_bill_whose_process_was_killed_is_shown_as_interrupted() {
    let host = Server::start(&[]).await;
    let url = host.lend_database().await;
    let mut doomed = Server::start(&["--database-url", &url]).await;
    let survivor = Server::start(&["--database-url", &url]).await;

    let _doomed_upload = begin_upload(&doomed, HEADER.as_bytes()).await;
    survivor.await_count("/bills", 1).await;
    let _slow_upload = begin_upload(&survivor, HEADER.as_bytes()).await;
    survivor.await_count("/bills", 2).await;

    // By now both bills have been idle long enough, so only its process tells them apart.
    host.execute_sql("SELECT pg_sleep(3)").await;
    doomed.stop(Signal::SIGKILL).await;

    let oldest_first = until(
        async || survivor.list("/bills").await,
        |bills| bills[0]["state"] == "interrupted",
    )
    .await;
    assert_eq!(oldest_first[1]["state"], "reading");

    let list = survivor.page("/costs/bills").await;
    assert_eq!(list.select("progress").len(), 1);
    assert_contains(&list.select("td small")[0], "upload the file again.");

    let id = oldest_first[0]["id"].as_str().unwrap();
    let detail = survivor.page(&format!("/costs/bills/{id}")).await;
    let notices = detail.select(".notice.bad:not([hidden])");
    assert_contains(&notices[0], "upload the file again.");
}
