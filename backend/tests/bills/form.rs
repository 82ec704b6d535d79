//! Tests importing bills with the form on their page.

use super::exports::{export, total};
use crate::support::{Client, Reply, Server, assert_contains, sign_in};

/// The form's checkbox that lets a delivery drop charges which it does not restate.
#[derive(PartialEq)]
enum Replace {
    Checked,
    Unchecked,
}

/// Writes one part of a multipart body.
fn part(disposition: &str, value: &str) -> String {
    format!("--boundary\r\ncontent-disposition: form-data; {disposition}\r\n\r\n{value}\r\n")
}

/// Sends the form with files named `1.csv`, `2.csv` and so on, and returns the page that the
/// browser ends on.
async fn upload(browser: &Client, replace: Replace, files: &[&str]) -> Reply {
    let token = browser.csrf_token("/costs/bills").await;
    let mut body = part("name=\"csrf\"", &token) + &part("name=\"delivery\"", "");
    if replace == Replace::Checked {
        body += &part("name=\"replace\"", "true");
    }
    for (index, file) in files.iter().enumerate() {
        let disposition = format!("name=\"file\"; filename=\"{}.csv\"", index + 1);
        body += &part(&disposition, file);
    }
    body += "--boundary--\r\n";

    let sender = browser
        .clone()
        .with("content-type", "multipart/form-data; boundary=boundary");
    let reply = sender.raw("POST", "/costs/bills", body).await;

    let Some(location) = reply.headers.get("location") else {
        return reply;
    };
    let redirected = browser.clone().with_session(&reply);
    redirected.page(location.to_str().unwrap()).await
}

#[track_caller]
fn assert_says(page: &Reply, words: &str) {
    let text = page.select("body").join(" ");
    assert_contains(&text, words);
}

#[tokio::test]
async fn the_form_takes_several_files_as_one_delivery_and_says_what_it_did() {
    let server = Server::start(&[]).await;
    let browser = sign_in(&server, "ops", "admin").await;
    let unchanged = export(&["a i-1 1 1"]);
    let older = export(&["a i-2 1 2"]);
    let newer = export(&["a i-2 1 2", "a i-2 2 4"]);

    let page = upload(&browser, Replace::Unchecked, &[&unchanged, &older]).await;
    assert_says(&page, "The 2 files are imported as one delivery.");

    let page = upload(&browser, Replace::Unchecked, &[&unchanged, &older]).await;
    assert_says(&page, "These files were already imported");

    let page = upload(&browser, Replace::Unchecked, &[&newer, "no bill"]).await;
    assert_says(&page, "(in 2.csv)");

    let page = upload(&browser, Replace::Unchecked, &[&newer, &older]).await;
    assert_says(&page, "\"2.csv\" repeats 1 charge of \"1.csv\"");

    let page = upload(&browser, Replace::Unchecked, &[&newer]).await;
    assert_says(&page, "would drop 1 charge");

    assert_eq!(server.list("/bills").await.len(), 2);
    assert_eq!(total(&server).await, "3");

    // A copy of a file is left out.
    let replacing = upload(&browser, Replace::Unchecked, &[&unchanged, &newer, &newer]).await;
    assert_says(
        &replacing,
        "Its delivery replaced 3.00 USD of \"1.csv\" and 1 other bill.",
    );
    assert_eq!(
        replacing.select("[aria-label='What its delivery replaced'] td.num"),
        ["$1.00", "$2.00"]
    );
    assert_eq!(total(&server).await, "7");

    let page = upload(&browser, Replace::Unchecked, &[&older]).await;
    assert_says(&page, "It is replaced by");

    upload(&browser, Replace::Checked, &[&older]).await;
    assert_eq!(total(&server).await, "2");

    let page = browser.page("/costs/bills").await;
    assert_eq!(
        page.select("td .badge"),
        ["Counted", "Replaced", "Replaced", "Replaced", "Replaced"]
    );
}
