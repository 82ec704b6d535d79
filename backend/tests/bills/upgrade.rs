//! Tests the upgrade of bills that were stored before charges had sub-accounts, ends and marks.

use serde_json::json;
use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use super::exports::{export, import, path_of, total};
use crate::support::{Server, assert_has, until};

const LAST_MIGRATION_WITHOUT_SCOPES: i64 = 17;

struct StoredBill {
    delivery: Option<&'static str>,
    /// Each is `SERVICE INSTANCE DAY COST`, with `-` for no instance.
    charges: &'static [&'static str],
}

/// Starts a server on a database in `host`'s Postgres, which an earlier release has left with these
/// bills.
async fn upgrade(host: &Server, bills: &[StoredBill]) -> Server {
    let url = host.lend_database().await;
    let mut database = PgConnection::connect(&url).await.unwrap();
    sqlx::migrate!()
        .run_to(LAST_MIGRATION_WITHOUT_SCOPES, &mut database)
        .await
        .unwrap();

    for bill in bills {
        sqlx::query(
            "WITH bill AS (
                 INSERT INTO bills (id, name, delivery, format, digest, imported_by, is_stale)
                 VALUES ($1, 'stored', $2, 'focus', uuid_send($1), 'ops', false)
             )
             INSERT INTO charges
             SELECT $1, 'aws', 'payer', '2026-03-01Z', \
               ('2026-03-' || word[3] || 'Z')::timestamptz, word[1],
                    nullif(word[2], '-'), 'USD', word[4]::numeric, word[4]::numeric
             FROM unnest($3::text[]) charge, string_to_array(charge, ' ') word",
        )
        .bind(Uuid::now_v7())
        .bind(bill.delivery)
        .bind(bill.charges)
        .execute(&mut database)
        .await
        .unwrap();
    }

    Server::start(&["--database-url", &url]).await
}

#[tokio::test]
async fn the_first_import_neither_doubles_nor_loses_a_stored_bill() {
    let host = Server::start(&[]).await;
    let stored = StoredBill {
        delivery: Some("march"),
        charges: &["EC2 i-1 01 100", "EC2 i-2 01 5", "S3 - 01 30"],
    };

    let server = upgrade(&host, &[stored]).await;
    until(async || total(&server).await, |total| total == "135").await;

    let first = export(&["a i-1 1 100", "a logs 1 20", "a i-1 2 100"]);
    let second = export(&["b i-2 1 5", "b images 1 10"]);
    import(&server, "", first.clone())
        .await
        .assert_problem(409, "stands for its whole billing account");
    import(&server, "delivery=march", first.clone())
        .await
        .assert_problem(409, "repeats");

    let without_some_storage = export(&["a i-1 1 100", "a logs 1 20", "b i-2 1 5"]);
    import(&server, "", without_some_storage)
        .await
        .assert_problem(409, "S3 on 2026-03-01");
    assert_eq!(total(&server).await, "135");

    import(&server, "delivery=again&parts=2", first)
        .await
        .json(201);
    let last = import(&server, "delivery=again&parts=2", second)
        .await
        .json(201);
    let expected = json!({"sub_account": null, "amortised_cost": "135"});
    assert_has(&last["replaced"][0], expected);
    assert_eq!(total(&server).await, "235");
}

#[tokio::test]
async fn the_upgrade_keeps_two_parts_that_only_happen_to_have_the_same_fee() {
    let host = Server::start(&[]).await;
    let part = || StoredBill {
        delivery: Some("march"),
        charges: &["Support - 01 29"],
    };

    let server = upgrade(&host, &[part(), part()]).await;
    until(async || total(&server).await, |total| total == "58").await;
}

#[tokio::test]
async fn the_upgrade_corrects_what_the_stored_charges_show_to_be_wrong() {
    let host = Server::start(&[]).await;
    let same_day = |charges| StoredBill {
        delivery: Some("2026-03-05"),
        charges,
    };

    let morning = same_day(&["EC2 i-1 01 2.304", "EC2 i-1 02 2.304", "S3 - 01 1"]);
    let other_part = same_day(&["S3 - 01 10", "AmazonCloudWatch i-1 01 0.003"]);
    let evening = same_day(&[
        "EC2 i-1 01 2.304",
        "EC2 i-1 02 2.304",
        "EC2 i-1 03 2.304",
        "S3 - 01 1",
    ]);

    let server = upgrade(&host, &[morning, other_part, evening]).await;
    until(async || total(&server).await, |total| total == "17.915").await;

    let bills = server.list("/bills").await;
    assert_eq!(
        bills[0]["state"], "replaced",
        "the evening's export had doubled it"
    );

    let unmatched = server
        .list(&format!("{}/unmatched", path_of(&bills[1])))
        .await;
    let expected = json!({"service": "AmazonCloudWatch", "instance": null});
    assert_has(&unmatched[1], expected);

    let expected = json!({"until": "2026-03-04T00:00:00Z", "ends_inferred": true});
    assert_has(&bills[2], expected);
}
