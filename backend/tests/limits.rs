//! Tests that input which is too large, and clients which are too slow, do the server no harm.

use serde_json::json;
use sqlx::Executor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::support::{ADMIN_TOKEN, M5_LARGE, Server, assert_contains, gzip};

/// The largest body that a route takes.
struct BodyLimit {
    path: &'static str,
    bytes: u64,
    /// The limit as the refusal words it.
    words: &'static str,
}

const BODY_LIMITS: [BodyLimit; 3] = [
    BodyLimit {
        path: "tokens",
        bytes: 2 << 20,
        words: "2 MiB",
    },
    BodyLimit {
        path: "prices/import",
        bytes: 64 << 20,
        words: "64 MiB",
    },
    BodyLimit {
        path: "bills/import",
        bytes: 10 << 30,
        words: "10 GiB",
    },
];

/// Sends the head of a request, and none of its body.
async fn announce(server: &Server, method: &str, path: &str, length: u64) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();

    // Left alone, the buffer could grow to hold a whole reply.
    socket.set_recv_buffer_size(1 << 16).unwrap();
    let address = server.base.replace("http://", "").parse().unwrap();
    let mut stream = socket.connect(address).await.unwrap();

    let head = format!(
        "{method} /api/v1/{path} HTTP/1.0\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\
         Content-Length: {length}\r\n\r\n"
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

    for BodyLimit { path, bytes, words } in BODY_LIMITS {
        let mut stream = announce(&server, "POST", path, bytes + 1).await;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();

        assert_contains(&reply, " 413 ");
        assert_contains(&reply, &format!("at most {words}"));
    }

    let too_long = format!("a: {}", "b".repeat(1 << 20));
    let too_deep = format!("a: {}{}", "[".repeat(100), "]".repeat(100));
    let mut too_many_aliases = "a0: &a0 word\n".to_owned();
    for level in 1..12 {
        let aliases = format!("*a{}, ", level - 1).repeat(9);
        too_many_aliases += &format!("a{level}: &a{level} [{aliases}]\n");
    }
    for (source, words) in [
        (too_long, "1 MiB"),
        (too_deep, "64 levels"),
        (too_many_aliases, "alias"),
    ] {
        let reply = server.post("/templates", json!({"source": source})).await;
        assert!(
            [413, 422].contains(&reply.status),
            "{words}: {}",
            reply.text
        );
        assert!(reply.text.contains(words), "{words}: {}", reply.text);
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

    for list in ["costs", "activity"] {
        let path = format!("/api/v1/{list}?from=1971-01-01&to=8000-01-01&step=hour");
        server
            .page(&path)
            .await
            .assert_problem(400, "100,000 points");
    }

    #[cfg(target_os = "linux")]
    assert!(
        server.peak_mebibytes().unwrap() <= before + 100,
        "it grew from {before} MiB"
    );
}

/// This is more than the server has connections to its database.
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
        assert!(rest.contains("aaaa\n"), "it did not stall");
        assert!(!rest.contains("the end"), "it did not stall");
    }
}
