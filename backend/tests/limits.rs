//! Input that is too large, and clients that are too slow.

use serde_json::json;
use sqlx::Executor;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use crate::support::{ADMIN_TOKEN, M5_LARGE, Server, gzip};

/// Sends the head of a request, and none of its body.
async fn announce(server: &Server, method: &str, path: &str, length: u64) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    // Left alone, the buffer could grow to hold a whole reply.
    socket.set_recv_buffer_size(1 << 16).unwrap();
    let mut stream = socket
        .connect(server.base.replace("http://", "").parse().unwrap())
        .await
        .unwrap();
    let head = format!(
        "{method} /api/v1/{path} HTTP/1.0\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

#[tokio::test]
async fn input_past_each_limit_is_refused_by_name_in_little_memory() {
    let server = Server::start(&[]).await;
    // Only Linux tells a running process's peak.
    #[cfg(target_os = "linux")]
    let before = server.peak_mebibytes().unwrap();
    for (path, limit, words) in [
        ("tokens", 2 << 20, "2 MiB"),
        ("prices/import", 64 << 20, "64 MiB"),
        ("bills/import", 10 << 30, "10 GiB"),
    ] {
        let mut reply = String::new();
        announce(&server, "POST", path, limit + 1)
            .await
            .read_to_string(&mut reply)
            .await
            .unwrap();
        assert!(
            reply.contains(" 413 ") && reply.contains(&format!("at most {words}")),
            "{reply}"
        );
    }

    let aliases = (1..12).map(|level| {
        format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{}, ", level - 1).repeat(9)
        )
    });
    for (source, words) in [
        (format!("a: {}", "b".repeat(1 << 20)), "1 MiB"),
        (
            format!("a: {}{}", "[".repeat(100), "]".repeat(100)),
            "64 levels",
        ),
        (
            format!("a0: &a0 word\n{}", String::from_iter(aliases)),
            "alias",
        ),
    ] {
        let reply = server
            .send("POST", "/templates", json!({"source": source}))
            .await;
        assert!(
            [413, 422].contains(&reply.status) && reply.text.contains(words),
            "{words}: {}",
            reply.text
        );
    }
    // A gigabyte once it is unpacked.
    let endless_row = [
        gzip(b"BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart\n"),
        gzip(&vec![b'1'; 1 << 20]).repeat(1_024),
    ];
    server
        .raw("POST", "/api/v1/bills/import", endless_row.concat())
        .await
        .assert_problem(422, "1 MiB");
    for path in ["costs", "activity"] {
        server
            .page(&format!(
                "/api/v1/{path}?from=1971-01-01&to=8000-01-01&step=hour"
            ))
            .await
            .assert_problem(400, "100,000 points");
    }
    #[cfg(target_os = "linux")]
    assert!(
        server.peak_mebibytes().unwrap() <= before + 100,
        "it grew from {before} MiB"
    );
}

/// More than the pool has connections.
const SLOW_CLIENTS: usize = 20;

#[tokio::test]
async fn slow_senders_hold_no_connection_to_the_database_and_leave_nothing() {
    let server = Server::start(&[]).await;
    let mut stalled = Vec::new();
    for _ in 0..SLOW_CLIENTS {
        stalled.push(announce(&server, "POST", "bills/import", 1_000).await);
        stalled.push(announce(&server, "POST", "prices/import", 1_000).await);
    }
    server.await_count("/bills", SLOW_CLIENTS).await;
    server.import_prices(M5_LARGE).await;
    drop(stalled);
    server.await_count("/bills", 0).await;
    assert_eq!(server.list("/prices/sources").await.len(), 1);
}

#[tokio::test]
async fn slow_readers_of_an_export_hold_no_connection_to_the_database() {
    let server = Server::start(&[]).await;
    let mut database = server.database().await;
    // 20 MB, several times what the sockets' buffers take. The oldest entry is the export's last.
    let entries =
        "INSERT INTO audit_entries (actor, action, subject) VALUES ('test', 'test', 'the end');
        INSERT INTO audit_entries (actor, action, subject)
        SELECT 'test', 'test', repeat('a', 1000) FROM generate_series(1, 20000)";
    database.execute(entries).await.unwrap();

    let mut readers = Vec::new();
    for _ in 0..SLOW_CLIENTS {
        let mut reader = announce(&server, "GET", "audit?format=csv", 0).await;
        let mut status = [0; "HTTP/1.0 200".len()];
        reader.read_exact(&mut status).await.unwrap();
        assert_eq!(&status, b"HTTP/1.0 200");
        readers.push(reader);
    }
    server.import_prices(M5_LARGE).await;

    // An export that had already finished would have the entry that goes now.
    database.execute("DELETE FROM audit_entries").await.unwrap();
    for mut reader in readers {
        let mut rest = String::new();
        reader.read_to_string(&mut rest).await.unwrap();
        assert!(
            rest.contains("aaaa\n") && !rest.contains("the end"),
            "it did not stall"
        );
    }
}
