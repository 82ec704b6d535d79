//! Tests that refusals are written for users, without the names of types or a cloud's raw reply.

use serde_json::{Value, json};

use super::browser::{Browser, assert_shows};
use crate::support::{Server, StandIn, assert_contains, until};

/// A request whose body has a value of the wrong type or size.
struct BadBody {
    path: &'static str,
    body: Value,
    detail: &'static str,
}

#[tokio::test]
async fn a_wrong_value_is_explained_without_the_name_of_a_type() {
    let server = Server::start(&[]).await;
    let browser = Browser::sign_in(&server).await;
    let form = browser.open_form("/settings/price-rules").await;
    let form = form.with("cloud", "aws");
    for typed in ["10%", "12,5"] {
        let reply = browser
            .submit(&form.clone().with("discount_percent", typed))
            .await;
        assert_eq!(reply.status, 303);
    }

    let rules = server.list("/prices/rules").await;
    let discounts: Vec<_> = rules.iter().map(|rule| &rule["discount_percent"]).collect();
    assert_eq!(discounts, ["10", "12.5"]);

    let refused = browser.submit(&form.with("discount_percent", "ten")).await;
    assert_eq!(
        refused.select("#refusal li"),
        ["Percent off list prices: must be a percentage, such as 12.5"]
    );

    for (query, detail) in [
        (
            "nodes?limit=x",
            "limit: must be a whole number, and not negative",
        ),
        ("nodes?revision=99999999999", "revision: is too large"),
        ("nodes?priced=yes", "priced: must be true or false"),
        (
            "nodes?state=alive",
            "state: must be one of live, ended, all",
        ),
        (
            "pods?node=web-1",
            "node: must be an id, as the API gives it",
        ),
    ] {
        let reply = server.page(&format!("/api/v1/{query}")).await;
        assert_eq!(reply.json(400)["detail"], detail);
    }

    let bad_bodies = [
        BadBody {
            path: "/tokens",
            body: json!({"expires_in_days": -1}),
            detail: "expires_in_days: must be a whole number from 0 to 65,535",
        },
        BadBody {
            path: "/cloud-accounts",
            body: json!({"regions": "us-east-1"}),
            detail: "regions: must be a list",
        },
        BadBody {
            path: "/prices/rules",
            body: json!({"discount_percent": 10}),
            detail: "discount_percent: must be a string",
        },
    ];
    for BadBody { path, body, detail } in bad_bodies {
        assert_eq!(server.post(path, body).await.json(422)["detail"], detail);
    }
}

#[tokio::test]
async fn wrong_aws_keys_are_explained_without_xml_or_json() {
    let aws = StandIn::start().await;
    let ec2 = "<Response><Errors><Error><Code>AuthFailure</Code>\
               <Message>The keys are wrong.</Message>\
               </Error></Errors><RequestID>1</RequestID></Response>";
    let sts = "<ErrorResponse><Error><Type>Sender</Type><Code>InvalidClientTokenId</Code>\
               <Message>The token is invalid.</Message>\
               </Error><RequestId>1</RequestId></ErrorResponse>";
    aws.reply("/", 401, ec2);
    aws.reply("/?Action=AssumeRole", 403, sts);
    aws.reply(
        "/clusters",
        403,
        r#"{"message": "The security token is invalid."}"#,
    );

    let server = Server::start(&["--aws-endpoint-url", &aws.url]).await;
    let keys = json!({"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"});
    for (name, role) in [
        ("keys", None),
        ("role", Some("arn:aws:iam::123456789012:role/reader")),
    ] {
        let account = json!({
            "name": name,
            "cloud": "aws",
            "regions": ["us-east-1"],
            "role_arn": role,
            "credentials": keys,
        });
        server.post("/cloud-accounts", account).await.json(201);
    }

    let accounts = async || {
        server
            .page("/settings/cloud-accounts")
            .await
            .select("#live")
            .remove(0)
    };

    let text = until(accounts, |text| text.matches("Failed:").count() == 2).await;
    assert_contains(
        &text,
        "The credentials were not accepted. The keys are wrong. (AuthFailure)",
    );
    assert_contains(
        &text,
        "The credentials were not accepted. The token is invalid. (InvalidClientTokenId)",
    );
    assert!(!text.contains(['<', '{']), "{text}");

    let page = server.page("/settings/cloud-accounts/keys/clusters").await;
    assert_shows(
        &page,
        "#refusal",
        "403 Forbidden. The security token is invalid.",
    );
    assert_shows(&page, ".empty", "Check the account’s credentials");
}
