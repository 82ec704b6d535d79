//! Tests what the reply to a price file says: what it prices, replaces and leaves unused.

use serde_json::json;

use super::setup::import;
use crate::support::objects::node;
use crate::support::{Rig, Server, StandIn, assert_contains, assert_has, id_of};

const OURS: &str = "aws,us-east-1,m5.large,linux,on-demand,0.07,USD,2026-01-01,,";
const REVISED: &str = "aws,us-east-1,m5.large,linux,on-demand,0.06,USD,2026-01-01,,";

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_file_outranks_the_feed_and_says_how_many_nodes_it_prices() {
    let list = "Publication Date,2026-06-01T00:00:00Z\n\
                TermType,Product Family,Tenancy,Pre Installed S/W,CapacityStatus,License Model,\
                Unit,Operating System,Instance Type,Currency,PricePerUnit\n\
                OnDemand,Compute Instance,Shared,NA,Used,No License required,\
                Hrs,Linux,m5.large,USD,0.096";
    let rig = Rig::start().await;
    let aws = StandIn::start().await;
    aws.reply(
        "/offers/v1.0/aws/AmazonEC2/current/us-east-1/index.csv",
        200,
        list,
    );
    rig.create(&node("a", json!({}))).await;
    rig.create(&node("b", json!({}))).await;
    let other_type = json!({"node.kubernetes.io/instance-type": "c5.large"});
    rig.create(&node("other", other_type)).await;
    let server = Server::watching(&rig, &["--aws-price-list-url", &aws.url]).await;
    server
        .await_node("a", |node| node["price_per_hour"] == "0.096")
        .await;

    let ours = import(&server, "ours", &[OURS]).await;
    let expected = json!({"live_nodes_priced": 2, "already_imported": false});
    assert_has(&ours, expected);

    server
        .await_node("a", |node| node["price_per_hour"] == "0.07")
        .await;

    let older_row = OURS.replace("2026-01-01", "2025-01-01");
    let older = import(&server, "older", &[&older_row]).await;
    assert_eq!(older["live_nodes_priced"], 0);
}

#[tokio::test]
async fn the_same_prices_again_change_nothing_unless_they_were_replaced_meanwhile() {
    let server = Server::start(&[]).await;
    let (first, second) =
        tokio::join!(import(&server, "a", &[OURS]), import(&server, "a", &[OURS]));
    assert_eq!(first["id"], second["id"]);
    assert_ne!(first["already_imported"], second["already_imported"]);

    let revised = import(&server, "b", &[REVISED]).await;
    let expected = json!([{"id": first["id"], "name": "a", "prices": 1}]);
    assert_eq!(revised["replaces"], expected);

    let page = server.page("/settings/prices").await;
    assert!(page.text.contains("b has replaced 1 of its prices."));

    let again = import(&server, "a-again", &[OURS]).await;
    assert_eq!(again["already_imported"], false);

    for source in [again, revised] {
        let path = format!("/prices/sources/{}", id_of(&source));
        server.delete(&path).await.json(204);
    }

    let restored = import(&server, "a", &[OURS]).await;
    let expected = json!({"id": first["id"], "already_imported": true, "replaced_by": []});
    assert_has(&restored, expected);
}

#[tokio::test]
async fn rows_that_nothing_can_use_are_named_in_the_reply_and_on_the_page() {
    let server = Server::start(&[]).await;
    let unknown_fee = "gcp,*,anthos,linux,on-demand,0.1,USD,2026-01-01,fee,";

    let imported = import(&server, "fees", &[OURS, unknown_fee]).await;
    assert_eq!(imported["unusable_rows"]["count"], 1);

    let page = server.page("/settings/prices").await;
    assert_contains(&page.text, "Line 3: This cloud has no fee named anthos.");
}
