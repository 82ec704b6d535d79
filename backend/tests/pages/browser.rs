//! A browser without JavaScript, which reads a page's forms and sends them as they are shown.

use std::collections::BTreeMap;
use std::ops::Deref;

use scraper::{ElementRef, Html, Selector};

use crate::support::{Client, Reply, Server, sign_in};

/// An admin's browser. It dereferences to its client.
pub struct Browser {
    client: Client,
}

/// The fields of a form, as a browser would send them.
#[derive(Clone)]
pub struct FilledForm {
    pub action: String,
    pub fields: BTreeMap<String, String>,
}

impl Browser {
    pub async fn sign_in(server: &Server) -> Self {
        let client = sign_in(server, "ops", "admin").await;
        Self { client }
    }

    /// Opens a page, and returns the form that it sends to its own address.
    pub async fn open_form(&self, path: &str) -> FilledForm {
        FilledForm::read(&self.page(path).await, path)
    }

    pub async fn submit(&self, form: &FilledForm) -> Reply {
        let body = serde_urlencoded::to_string(&form.fields).unwrap();
        self.raw("POST", &form.action, body).await
    }

    /// Sends a form with a file, under a new boundary each time.
    pub async fn upload(&self, form: &FilledForm, file: &[u8]) -> Reply {
        let boundary = uuid::Uuid::now_v7().simple().to_string();
        let mut body = String::new();
        for (name, value) in &form.fields {
            body += &format!(
                "--{boundary}\r\ncontent-disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"
            );
        }

        body += &format!(
            "--{boundary}\r\n\
             content-disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\n"
        );
        let end = format!("\r\n--{boundary}--\r\n");
        let body = [body.as_bytes(), file, end.as_bytes()].concat();

        let content_type = format!("multipart/form-data; boundary={boundary}");
        let client = self.client.clone().with("content-type", &content_type);
        client.raw("POST", &form.action, body).await
    }
}

impl Deref for Browser {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl FilledForm {
    /// Reads the page's form that is sent to `action`, with the values that it shows.
    pub fn read(page: &Reply, action: &str) -> Self {
        let document = Html::parse_document(&page.text);
        let form_selector = selector(&format!("form[method=post][action='{action}']"));
        let form = document.select(&form_selector).next().unwrap();

        let mut fields = BTreeMap::new();
        let sent_inputs = selector("input:not([type=file]):not([type=checkbox]), input[checked]");
        for input in form.select(&sent_inputs) {
            let name = input.attr("name").unwrap();
            let value = input.attr("value").unwrap_or_default();
            fields.insert(name.to_owned(), value.to_owned());
        }
        for select in form.select(&selector("select")) {
            let name = select.attr("name").unwrap();
            fields.insert(name.to_owned(), chosen_value(select));
        }

        Self {
            action: action.to_owned(),
            fields,
        }
    }

    /// Types a value into a field.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.fields.insert(name.to_owned(), value.to_owned());
        self
    }
}

fn selector(text: &str) -> Selector {
    Selector::parse(text).unwrap()
}

/// Returns the value of the selected option of a `select`, or else of its first.
fn chosen_value(select: ElementRef) -> String {
    let selected = select.select(&selector("option[selected]")).next();
    let first = select.select(&selector("option")).next();
    let option = selected.or(first).unwrap();
    match option.attr("value") {
        Some(value) => value.to_owned(),
        None => option.inner_html(),
    }
}

/// Asserts that the page's elements which match a selector have these words, and no failure's page
/// came instead.
#[track_caller]
pub fn assert_shows(page: &Reply, selector: &str, words: &str) {
    let text = page.select(selector).join(" ");
    assert!(
        text.contains(words),
        "{selector} lacks {words:?}, and has {text:?}. The page: {:?}",
        page.select("main")
    );
}
