//! An HTTP client for one caller: a stranger, a token's holder or a browser.

use reqwest::{Method, RequestBuilder, header::HeaderMap, redirect::Policy};
use scraper::{Html, Selector};
use serde_json::Value;

use super::{PRICE_HEADER, until};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub base: String,
    headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// The body, which must have come with this status.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.text).unwrap()
        }
    }

    /// Asserts that this is a problem document whose detail has these words.
    #[track_caller]
    pub fn assert_problem(&self, status: u16, words: &str) {
        assert!(
            self.json(status)["detail"]
                .as_str()
                .unwrap()
                .contains(words),
            "{}",
            self.text
        );
        assert_eq!(self.headers["content-type"], "application/problem+json");
    }

    /// The text of the page's elements that match a selector, with single spaces.
    pub fn select(&self, selector: &str) -> Vec<String> {
        let words = |element: scraper::ElementRef| {
            element
                .text()
                .collect::<String>()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        Html::parse_document(&self.text)
            .select(&Selector::parse(selector).unwrap())
            .map(words)
            .collect()
    }

    pub fn attributes(&self, selector: &str, name: &str) -> Vec<String> {
        let page = Html::parse_document(&self.text);
        page.select(&Selector::parse(selector).unwrap())
            .filter_map(|element| element.attr(name))
            .map(str::to_owned)
            .collect()
    }
}

impl Client {
    pub fn stranger(base: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .build()
            .unwrap();
        Self {
            http,
            base: base.to_owned(),
            headers: Vec::new(),
        }
    }

    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.to_owned()));
        self
    }

    pub fn with_token(self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// The browser that got this reply to signing in.
    pub fn with_session(self, signed_in: &Reply) -> Self {
        self.with(
            "cookie",
            signed_in.headers["set-cookie"]
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap(),
        )
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        })
    }

    /// Sends a body to any path.
    pub async fn raw(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        let response = self
            .request(method.parse().unwrap(), path)
            .body(body)
            .send()
            .await
            .unwrap();
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    pub async fn page(&self, path: &str) -> Reply {
        self.raw("GET", path, "").await
    }

    pub async fn form(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.raw("POST", path, serde_urlencoded::to_string(fields).unwrap())
            .await
    }

    /// Sends JSON to a path under `/api/v1`.
    pub async fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        self.raw(
            method,
            &format!("/api/v1{path}"),
            if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        )
        .await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.send("GET", path, Value::Null).await.json(200)
    }

    /// A whole list, through all its pages.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let mut page = self.get(path).await;
        let mut items = page["items"].as_array().unwrap().clone();
        while let Some(cursor) = page["next_cursor"].as_str() {
            page = self
                .get(&format!(
                    "{path}{}cursor={cursor}",
                    if path.contains('?') { '&' } else { '?' }
                ))
                .await;
            items.extend_from_slice(page["items"].as_array().unwrap());
        }
        items
    }

    /// Runs every job again, and waits until none is due.
    pub async fn run_jobs(&self) -> Vec<Value> {
        let is_idle = |jobs: &Vec<Value>| {
            jobs.iter().all(|job| {
                job["running"] == false
                    && job["run_at"].as_str().unwrap() > super::objects::now().as_str()
            })
        };
        until(async || self.list("/jobs").await, is_idle).await;
        self.send("POST", "/jobs/run", Value::Null).await.json(202);
        until(async || self.list("/jobs").await, is_idle).await
    }

    pub async fn import_prices(&self, rows: &str) -> Value {
        self.raw(
            "POST",
            "/api/v1/prices/import",
            format!("{PRICE_HEADER}\n{rows}\n"),
        )
        .await
        .json(201)
    }

    /// Waits until a list has this many items.
    pub async fn await_count(&self, path: &str, count: usize) -> Vec<Value> {
        until(async || self.list(path).await, |items| items.len() == count).await
    }

    /// Waits until the cluster `rig` has this status.
    pub async fn await_status(&self, status: &str) -> Value {
        until(
            async || self.get("/clusters/rig").await,
            |cluster| cluster["status"] == status,
        )
        .await
    }

    /// Waits until exactly one node has this name or claim name and passes, and returns its receipt.
    pub async fn await_node(&self, name: &str, passes: impl Fn(&Value) -> bool) -> Value {
        let read = async || {
            let mut nodes = self.list(&format!("/nodes?state=all&q={name}")).await;
            nodes.retain(|node| node["name"] == name || node["claim_name"] == name);
            match nodes.as_slice() {
                [node] => Ok(self
                    .get(&format!("/nodes/{}", node["id"].as_str().unwrap()))
                    .await),
                _ => Err(nodes),
            }
        };
        until(read, |found| found.as_ref().is_ok_and(&passes))
            .await
            .unwrap()
    }
}
