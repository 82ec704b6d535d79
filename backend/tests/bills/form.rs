//! Importing bills on their page.

use serde_json::json;

use super::{export, total};
use crate::support::{Client, Reply, Server};

async fn sign_in(server: &Server) -> Client {
    let password = "correct horse battery";
    server
        .send(
            "POST",
            "/users",
            json!({"name": "ops", "password": password, "role": "admin"}),
        )
        .await
        .json(201);
    let signed_in = server
        .stranger()
        .form("/sign-in", &[("name", "ops"), ("password", password)])
        .await;
    server.stranger().with_session(&signed_in)
}

/// Sends the form with files named `1.csv`, `2.csv` and so on, and returns the page that the browser ends on.
async fn upload(browser: &Client, may_drop: bool, files: &[&str]) -> Reply {
    let part = |disposition: &str, value: &str| {
        format!("--boundary\r\ncontent-disposition: form-data; {disposition}\r\n\r\n{value}\r\n")
    };
    let token = browser
        .page("/costs/bills")
        .await
        .attributes("input[name=csrf]", "value")
        .remove(0);
    let mut body = part("name=\"csrf\"", &token) + &part("name=\"delivery\"", "");
    if may_drop {
        body += &part("name=\"replace\"", "true");
    }
    for (index, file) in files.iter().enumerate() {
        body += &part(
            &format!("name=\"file\"; filename=\"{}.csv\"", index + 1),
            file,
        );
    }
    body += "--boundary--\r\n";

    let sender = browser
        .clone()
        .with("content-type", "multipart/form-data; boundary=boundary");
    let reply = sender.raw("POST", "/costs/bills", body).await;
    match reply.headers.get("location") {
        Some(location) => {
            browser
                .clone()
                .with_session(&reply)
                .page(location.to_str().unwrap())
                .await
        }
        None => reply,
    }
}

#[track_caller]
fn assert_says(page: &Reply, words: &str) {
    let text = page.select("body").join(" ");
    assert!(text.contains(words), "{text}");
}

#[tokio::test]
async fn the_form_takes_several_files_as_one_delivery_and_says_what_it_did() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server).await;
    let unchanged = export(&["a i-1 1 1"]);
    let older = export(&["a i-2 1 2"]);
    let newer = export(&["a i-2 1 2", "a i-2 2 4"]);

    assert_says(
        &upload(&browser, false, &[&unchanged, &older]).await,
        "The 2 files are imported as one delivery.",
    );
    assert_says(
        &upload(&browser, false, &[&unchanged, &older]).await,
        "These files were already imported",
    );
    assert_says(
        &upload(&browser, false, &[&newer, "no bill"]).await,
        "(in 2.csv)",
    );
    assert_says(
        &upload(&browser, false, &[&newer, &older]).await,
        "\"2.csv\" repeats 1 charge of \"1.csv\"",
    );
    assert_says(
        &upload(&browser, false, &[&newer]).await,
        "would drop 1 charge",
    );
    assert_eq!(server.list("/bills").await.len(), 2);
    assert_eq!(total(&server).await, "3");

    // A copy of a file is left out.
    let replacing = upload(&browser, false, &[&unchanged, &newer, &newer]).await;
    assert_says(
        &replacing,
        "Its delivery replaced 3.00 USD of \"1.csv\" and 1 other bill.",
    );
    assert_eq!(
        replacing.select("[aria-label='What its delivery replaced'] td.num"),
        ["$1.00", "$2.00"]
    );
    assert_eq!(total(&server).await, "7");

    assert_says(
        &upload(&browser, false, &[&older]).await,
        "It is replaced by",
    );
    upload(&browser, true, &[&older]).await;
    assert_eq!(total(&server).await, "2");
    assert_eq!(
        browser.page("/costs/bills").await.select("td .badge"),
        ["Counted", "Replaced", "Replaced", "Replaced", "Replaced"]
    );
}
