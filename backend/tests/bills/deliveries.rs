//! Tests what an import replaces, and what it refuses to replace. A delivery is one version of an
//! export, which may come in several files, its parts.

use futures::StreamExt;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::exports::{delete, export, import, path_of, total};
use crate::support::{Server, assert_contains, assert_has, gzip, id_of, until};

#[tokio::test]
async fn an_import_replaces_only_its_own_sub_accounts_and_says_so() {
    let server = Server::start(&[]).await;

    let both = import(&server, "name=both", export(&["a i-1 1 100", "b i-2 1 20"]))
        .await
        .json(201);
    let third = import(&server, "", export(&["c i-3 1 5"])).await.json(201);
    assert_eq!(third["replaced"], json!([]));
    assert_eq!(total(&server).await, "125");

    let file = export(&["A i-1 1 90", "A i-1 2 1000"]);
    let newer = import(&server, "name=newer", file).await.json(201);
    assert_eq!(total(&server).await, "1115");
    assert_eq!(
        newer["summary"],
        "The bill is imported. Its delivery replaced 100.00 USD of \"both\"."
    );

    let expected = json!({"bill_id": both["id"], "sub_account": "a", "amortised_cost": "100"});
    assert_has(&newer["replaced"][0], expected);

    let older = server.get(&path_of(&both)).await;
    assert_eq!(older["state"], "partly-replaced");
    assert_eq!(older["replaced_by"][0]["bill_name"], "newer");

    let april = export(&["a i-1 1 7"]).replace("2026-03", "2026-04");
    import(&server, "", april).await.json(201);
    assert_eq!(
        total(&server).await,
        "1122",
        "another period replaces nothing"
    );
}

#[tokio::test]
async fn an_export_that_gains_or_loses_its_payer_is_not_counted_twice() {
    let server = Server::start(&[]).await;
    let with_payer = export(&["a i-1 1 100"]);
    let without_payer = with_payer
        .replace("BillingAccountId,", "")
        .replace("payer,", "");

    let first = import(&server, "", without_payer.clone()).await.json(201);
    import(&server, "", with_payer.clone())
        .await
        .assert_problem(409, "Delete that bill first");

    delete(&server, &first).await;
    import(&server, "", with_payer).await.json(201);
    import(&server, "", without_payer)
        .await
        .assert_problem(409, "both would count");
    assert_eq!(total(&server).await, "100");
}

#[tokio::test]
async fn an_export_that_names_no_account_is_known_by_its_charges() {
    let without_accounts = |row: &str| {
        let file = export(&[format!("a {row}")]);
        file.replace("BillingAccountId,SubAccountId,", "")
            .replace("payer,a,", "")
    };

    let server = Server::start(&[]).await;
    let named = export(&["a i-1 1 100", "a logs 1 20"]);
    let first = import(&server, "name=named", named.clone()).await.json(201);

    let refreshed_machine = without_accounts("i-1 1 110");
    let same_bucket = without_accounts("logs 1 20");
    for file in [&refreshed_machine, &same_bucket] {
        import(&server, "", file.clone())
            .await
            .assert_problem(409, "\"named\" has charges that this file restates");
    }

    let unrelated = import(&server, "", without_accounts("i-2 1 3"))
        .await
        .json(201);
    assert_eq!(total(&server).await, "123");

    delete(&server, &first).await;
    delete(&server, &unrelated).await;
    import(&server, "", refreshed_machine).await.json(201);
    import(&server, "", named)
        .await
        .assert_problem(409, "both would count");
    assert_eq!(total(&server).await, "110");
}

#[tokio::test]
async fn member_accounts_of_one_payer_add_up_in_a_cur() {
    let server = Server::start(&[]).await;
    let report = |member: &str, cost: u8| {
        format!(
            "bill_payer_account_id,line_item_usage_account_id,line_item_line_item_type,\
             line_item_usage_start_date,line_item_currency_code,line_item_unblended_cost\n\
             1,{member},Usage,2026-03-01,USD,{cost}"
        )
    };

    import(&server, "", report("012345678901", 100))
        .await
        .json(201);
    import(&server, "", report("222222222222", 5))
        .await
        .json(201);
    assert_eq!(total(&server).await, "105");

    import(&server, "", report("12345678901", 110))
        .await
        .json(201);
    assert_eq!(
        total(&server).await,
        "115",
        "a spreadsheet drops the leading zero, and it is the same account"
    );
}

#[tokio::test]
async fn a_file_that_would_drop_charges_is_refused_with_remedies_that_work() {
    let server = Server::start(&[]).await;

    let first = import(&server, "", export(&["a logs 1 100"]))
        .await
        .json(201);

    // It has the same service and day.
    let second = export(&["a images 1 500"]);

    let as_a_part = format!("delivery={}", id_of(&first));
    let refusal = import(&server, "", second.clone()).await;
    refusal.assert_problem(
        409,
        "would drop 1 charge that it does not restate, such as S3 on 2026-03-01",
    );
    refusal.assert_problem(409, &as_a_part);
    refusal.assert_problem(409, "replace=true");
    assert_eq!(server.list("/bills").await.len(), 1);

    import(&server, &as_a_part, second).await.json(201);
    assert_eq!(total(&server).await, "600");

    let older = export(&["a logs 1 99"]);
    import(&server, "delivery=older", older.clone())
        .await
        .assert_problem(409, "would drop");

    let forced = import(&server, "delivery=older&replace=true", older)
        .await
        .json(201);
    assert_eq!(forced["replaced"].as_array().unwrap().len(), 2);
    assert_eq!(total(&server).await, "99");
}

#[tokio::test]
async fn a_refreshed_export_is_never_added_to_the_same_delivery() {
    let server = Server::start(&[]).await;
    let morning = export(&["a i-1 1 2.304", "a i-1 2 2.304"]);
    import(&server, "delivery=2026-03-05&name=morning", morning)
        .await
        .json(201);

    let with_a_third_row = export(&["a i-1 1 2.304", "a i-1 2 2.304", "a i-1 3 1"]);
    let with_other_amounts = export(&["a i-1 1 2", "a i-1 2 2", "a i-1 3 1"]);
    let with_other_columns = with_other_amounts.replace("ChargePeriodEnd", "Unread");
    for refreshed in [
        with_a_third_row.clone(),
        with_other_amounts,
        with_other_columns,
    ] {
        let refusal = import(&server, "delivery=2026-03-05&replace=true", refreshed).await;
        refusal.assert_problem(409, "repeats 2 charges of \"morning\"");
    }

    assert_eq!(total(&server).await, "4.608");

    import(&server, "", with_a_third_row).await.json(201);
    assert_eq!(total(&server).await, "5.608");
}

#[tokio::test]
async fn true_parts_may_share_a_machine_and_hour() {
    let server = Server::start(&[]).await;
    let part = |kind: &str| {
        format!(
            "line_item_line_item_type,line_item_usage_start_date,line_item_currency_code,\
             line_item_resource_id,line_item_unblended_cost,reservation_effective_cost\n\
             {kind},2026-03-01T10:00Z,USD,i-1,0.05,0.05"
        )
    };

    import(&server, "delivery=1", part("Usage")).await.json(201);
    import(&server, "delivery=1", part("DiscountedUsage"))
        .await
        .json(201);
    assert_eq!(total(&server).await, "0.1");

    // Nothing but their amounts tells these rows of the second day apart.
    let first = export(&["a i-2 1 1", "a i-2 2 0.25"]);
    let second = export(&["a i-2 2 0.75", "a i-2 3 1"]);
    import(&server, "delivery=2", first).await.json(201);
    import(&server, "delivery=2", second).await.json(201);
    assert_eq!(total(&server).await, "3.1");
}

#[tokio::test]
async fn a_daily_export_in_parts_takes_effect_with_its_last_part() {
    let server = Server::start(&[]).await;
    let unchanged = export(&["a i-1 1 1"]);

    import(&server, "delivery=mon&parts=2", unchanged.clone())
        .await
        .json(201);
    import(&server, "delivery=mon&parts=2", export(&["a i-2 1 2"]))
        .await
        .json(201);

    import(&server, "delivery=tue", unchanged.clone())
        .await
        .assert_problem(409, "parts=N");

    let waiting = import(&server, "delivery=tue&parts=3", unchanged.clone())
        .await
        .json(201);
    let expected = json!({"state": "waiting", "missing_parts": 2, "outcome": "imported"});
    assert_has(&waiting, expected);

    let retried = import(&server, "delivery=tue&parts=3", unchanged)
        .await
        .json(201);
    let expected = json!({"id": waiting["id"], "missing_parts": 2, "outcome": "already-imported"});
    assert_has(&retried, expected);

    import(&server, "delivery=tue&parts=3", export(&["a i-1 2 4"]))
        .await
        .json(201);
    assert_eq!(total(&server).await, "3");

    import(&server, "delivery=tue&parts=3", export(&["a i-2 2 8"]))
        .await
        .assert_problem(409, "i-2 on 2026-03-01");
    assert_eq!(total(&server).await, "3");

    let last_part = export(&["a i-2 1 2", "a i-2 2 8"]);
    let last = import(&server, "delivery=tue&parts=3", last_part)
        .await
        .json(201);
    assert_contains(last["summary"].as_str().unwrap(), "replaced 3.00 USD");
    assert_eq!(total(&server).await, "15");

    import(&server, "delivery=tue&parts=3", export(&["a i-3 1 1"]))
        .await
        .assert_problem(409, "its 3 parts already");

    let late = import(&server, "delivery=mon", export(&["a i-3 1 1"]))
        .await
        .json(201);
    assert_eq!(late["state"], "replaced");
    assert_eq!(total(&server).await, "15");
}

#[tokio::test]
async fn the_same_file_again_says_what_became_of_it_and_deleting_undoes_a_replacement() {
    let server = Server::start(&[]).await;
    let older = export(&["a i-1 1 1"]);

    let first = import(&server, "delivery=1&name=older", older.clone())
        .await
        .json(201);
    let second = import(&server, "delivery=2&name=newer", export(&["a i-1 1 2"]))
        .await
        .json(201);

    for query in ["delivery=1", ""] {
        let again = import(&server, query, gzip(older.as_bytes()))
            .await
            .json(201);
        let expected =
            json!({"id": first["id"], "outcome": "already-imported", "state": "replaced"});
        assert_has(&again, expected);
        let summary = again["summary"].as_str().unwrap();
        assert_contains(summary, "is replaced by \"newer\"");
    }

    assert_eq!(total(&server).await, "2");

    delete(&server, &second).await;
    assert_eq!(total(&server).await, "1");

    let again = import(&server, "delivery=1", older).await.json(201);
    let expected = json!({"outcome": "already-imported", "state": "counted", "replaced_by": []});
    assert_has(&again, expected);
}

#[tokio::test]
async fn charges_replaced_long_ago_are_discarded_and_can_be_imported_again() {
    let server = Server::start(&[]).await;
    let older = export(&["a i-1 1 1"]);

    import(&server, "delivery=1", older.clone()).await.json(201);
    let newer = import(&server, "delivery=2", export(&["a i-1 1 2"]))
        .await
        .json(201);

    let mut database = server.database().await;
    sqlx::query("UPDATE bill_scopes SET replaced_at = replaced_at - interval '8 days'")
        .execute(&mut database)
        .await
        .unwrap();
    server.run_jobs().await;
    let charges: i64 = sqlx::query_scalar("SELECT count(*) FROM charges")
        .fetch_one(&mut database)
        .await
        .unwrap();
    assert_eq!(charges, 1);

    let again = import(&server, "delivery=1", older.clone()).await.json(201);
    assert_eq!(again["outcome"], "already-imported");

    delete(&server, &newer).await;
    assert_eq!(total(&server).await, "0");

    let again = import(&server, "delivery=1", older).await.json(201);
    assert_eq!(again["outcome"], "imported");
    assert_eq!(total(&server).await, "1");
}

#[tokio::test]
async fn a_bad_bill_leaves_nothing() {
    let server = Server::start(&[]).await;
    let long = export(&vec!["a logs 1 1"; 12_000]);
    let bad_row = "AWS,payer,a,S3,logs,2026-03-01,2026-03-02,USD,1,x";

    import(&server, "", format!("{long}{bad_row}"))
        .await
        .assert_problem(422, "line 12002");

    let packed = gzip(long.as_bytes());
    import(&server, "", packed[..packed.len() - 9].to_vec())
        .await
        .assert_problem(422, "cut off");
    assert_eq!(server.list("/bills").await, Vec::<Value>::new());

    import(&server, "", packed).await.json(201);
    assert_eq!(
        total(&server).await,
        "12000",
        "equal rows within one file all count"
    );
}

#[tokio::test]
async fn a_bill_that_is_deleted_during_its_import_is_refused_and_replaces_nothing() {
    let server = Server::start(&[]).await;
    import(&server, "", export(&["a i-1 1 1"])).await.json(201);

    // The upload stays open until the sender of its chunks is dropped.
    let (chunks, mut queue) = mpsc::channel::<String>(1);
    let body = futures::stream::poll_fn(move |context| queue.poll_recv(context))
        .map(Ok::<_, std::io::Error>);
    let deleting = async {
        chunks.send(export(&["a i-1 1 2"])).await.unwrap();
        let bills = until(
            async || server.list("/bills").await,
            |bills| bills.len() == 2,
        )
        .await;
        assert_eq!(bills[1]["state"], "reading");

        delete(&server, &bills[1]).await;
        drop(chunks);
    };
    let importing = import(&server, "", reqwest::Body::wrap_stream(body));
    let (reply, ()) = tokio::join!(importing, deleting);

    reply.assert_problem(409, "deleted while it was being read");
    assert_eq!(total(&server).await, "1");
}

#[tokio::test]
async fn imports_at_once_take_effect_one_after_the_other() {
    let server = Server::start(&[]).await;

    let copies = (0..4).map(|_| import(&server, "", export(&["a i-1 1 1"])));
    let replies = join_all(copies).await;
    let imported = replies
        .iter()
        .filter(|reply| reply.json(201)["outcome"] == "imported");
    assert_eq!(imported.count(), 1);

    let parts = (1..=4).map(|part| {
        let file = export(&[format!("a i-{part} 1 10")]);
        import(&server, "delivery=2&parts=4", file)
    });
    for reply in join_all(parts).await {
        reply.json(201);
    }

    assert_eq!(total(&server).await, "40");

    let rivals = ["b i-8 1 100", "b i-9 1 100"].map(|row| import(&server, "", export(&[row])));
    let replies = join_all(rivals).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort();
    assert_eq!(statuses, [201, 409]);
    assert_eq!(total(&server).await, "140");
}

#[tokio::test]
async fn an_hourly_and_a_daily_export_of_one_machine_never_add_up() {
    let server = Server::start(&[]).await;
    let daily = export(&["a i-1 1 2.4"]);
    let hourly = export(&["a i-1 1 0.1"]).replace("2026-03-02", "2026-03-01T01:00:00Z");

    import(&server, "delivery=march&name=daily", daily)
        .await
        .json(201);
    import(&server, "delivery=march", hourly)
        .await
        .assert_problem(409, "repeats 1 charge of \"daily\"");
    assert_eq!(total(&server).await, "2.4");
}

#[tokio::test]
async fn a_cloud_under_another_of_its_names_restates_its_own_bill() {
    let server = Server::start(&[]).await;
    import(&server, "", export(&["a i-1 1 100"]))
        .await
        .json(201);

    let renamed = export(&["a i-1 1 110"]).replace("AWS", "Amazon Web Services");
    import(&server, "", renamed).await.json(201);

    assert_eq!(total(&server).await, "110");
}
