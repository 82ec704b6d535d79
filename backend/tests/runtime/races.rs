//! Tests that writes at the same moment end as if one had come after the other.

use serde_json::{Value, json};

use crate::support::Server;

#[tokio::test]
async fn two_lists_of_cost_labels_are_never_merged() {
    let server = Server::start(&[]).await;
    for round in 0..10 {
        let keys_with = |prefix: &str| -> Value {
            (0..10)
                .map(|number| format!("{prefix}{round}-{number}"))
                .collect()
        };
        let ours = json!({"keys": keys_with("a"), "pod_keys": keys_with("c")});
        let theirs = json!({"keys": keys_with("b"), "pod_keys": keys_with("d")});

        let (first, second) = tokio::join!(
            server.put("/costs/labels", ours.clone()),
            server.put("/costs/labels", theirs.clone()),
        );
        assert_eq!(first.json(200), ours);
        assert_eq!(second.json(200), theirs);

        let stored = server.get("/costs/labels").await;
        assert!(stored == ours || stored == theirs, "{stored}");
    }
}

#[tokio::test]
async fn the_same_instance_types_in_opposite_orders_are_both_imported() {
    let server = Server::start(&[]).await;
    let path = "/api/v1/instance-types/import?cloud=aws";
    let file_of =
        |rows: &[String]| format!("instance_type,vcpus,memory_mib\n{}\n", rows.join("\n"));

    for round in 1..=3 {
        let mut rows: Vec<String> = (0..8_000)
            .map(|number| format!("t{number},{round},1024"))
            .collect();
        let forwards = file_of(&rows);
        rows.reverse();
        let backwards = file_of(&rows);

        let (first, second) = tokio::join!(
            server.raw("POST", path, forwards),
            server.raw("POST", path, backwards),
        );
        assert!(first.status < 300, "{}", first.text);
        assert!(second.status < 300, "{}", second.text);
    }
}

#[tokio::test]
async fn a_write_that_postgres_ends_for_a_deadlock_is_tried_again() {
    let server = Server::start(&[]).await;
    // A sequence is not rolled back, so this fails only the first time.
    server.execute_sql("CREATE SEQUENCE attempts").await;
    server
        .execute_sql(
            "CREATE FUNCTION collide() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN
                 IF nextval('attempts') = 1 THEN
                     RAISE 'a planted deadlock' USING ERRCODE = '40P01';
                 END IF;
                 RETURN NULL;
             END $$",
        )
        .await;
    server
        .execute_sql(
            "CREATE TRIGGER collide BEFORE INSERT ON audit_entries EXECUTE FUNCTION collide()",
        )
        .await;

    server.import_prices(crate::support::M5_LARGE).await;
    assert_eq!(server.list("/prices").await.len(), 1);
}
