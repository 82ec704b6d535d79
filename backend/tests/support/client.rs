//! An HTTP client that calls the server as one caller: a stranger, a token's holder or a browser.

use reqwest::redirect::Policy;
use serde_json::Value;

use super::objects;
use super::reply::{Reply, id_of};
use super::waiting::until;

/// The first line of a price file.
pub const PRICE_HEADER: &str =
    "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of";

/// A row of a price file, which prices the machine of [`objects::node`].
pub const M5_LARGE: &str = "aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01";

/// A caller of the server. It follows no redirects, so that tests can see them.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// The server's URL, without a path.
    pub base: String,
    /// The name and value of each header that every request carries.
    headers: Vec<(&'static str, String)>,
}

impl Client {
    /// Makes a caller that has no credentials.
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

    /// Adds a header to every request.
    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.to_owned()));
        self
    }

    pub fn with_token(self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// Becomes the browser that got this reply, by keeping the cookie that the reply sets.
    pub fn with_session(self, signed_in: &Reply) -> Self {
        let set_cookie = signed_in.headers["set-cookie"].to_str().unwrap();
        let cookie = set_cookie.split(';').next().unwrap();
        self.with("cookie", cookie)
    }

    /// Sends a body to any path.
    pub async fn raw(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        let url = format!("{}{path}", self.base);
        let mut request = self.http.request(method.parse().unwrap(), url);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }

        let response = request.body(body).send().await.unwrap();
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    /// Sends a GET request to any path.
    pub async fn page(&self, path: &str) -> Reply {
        self.raw("GET", path, "").await
    }

    /// Posts a form to any path.
    pub async fn form(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let body = serde_urlencoded::to_string(fields).unwrap();
        self.raw("POST", path, body).await
    }

    /// Opens a page, and returns the CSRF token of its first form.
    pub async fn csrf_token(&self, path: &str) -> String {
        let page = self.page(path).await;
        page.attributes("[name=csrf]", "value").remove(0)
    }

    /// Sends JSON to a path under `/api/v1`. Null stands for no body.
    pub async fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        let text = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        self.raw(method, &format!("/api/v1{path}"), text).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, body).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, body).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, Value::Null).await
    }

    /// Reads a path under `/api/v1`, which must answer 200.
    pub async fn get(&self, path: &str) -> Value {
        self.send("GET", path, Value::Null).await.json(200)
    }

    /// Reads a whole list under `/api/v1`, through all its pages.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut page = self.get(path).await;
        let mut items = page["items"].as_array().unwrap().clone();
        while let Some(cursor) = page["next_cursor"].as_str() {
            page = self.get(&format!("{path}{separator}cursor={cursor}")).await;
            items.extend_from_slice(page["items"].as_array().unwrap());
        }

        items
    }

    /// Runs every job again, waits until none is due, and returns the jobs.
    pub async fn run_jobs(&self) -> Vec<Value> {
        self.await_idle_jobs().await;
        self.post("/jobs/run", Value::Null).await.json(202);
        self.await_idle_jobs().await
    }

    async fn await_idle_jobs(&self) -> Vec<Value> {
        until(
            async || self.list("/jobs").await,
            |jobs| jobs.iter().all(is_idle),
        )
        .await
    }

    /// Imports rows that have the columns of [`PRICE_HEADER`].
    pub async fn import_prices(&self, rows: &str) -> Value {
        let file = format!("{PRICE_HEADER}\n{rows}\n");
        let reply = self.raw("POST", "/api/v1/prices/import", file).await;
        reply.json(201)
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

    /// Waits until exactly one node has this name or claim name and passes. Returns its receipt,
    /// which is all that the API tells of one node.
    pub async fn await_node(&self, name: &str, passes: impl Fn(&Value) -> bool) -> Value {
        let found = until(
            async || self.only_node_named(name).await,
            |found| found.as_ref().is_ok_and(&passes),
        )
        .await;
        found.unwrap()
    }

    /// Waits for the node with this name or claim name, and returns its receipt.
    pub async fn receipt(&self, name: &str) -> Value {
        self.await_node(name, |_| true).await
    }

    /// Waits until the node with this name or claim name has ended, and returns its receipt.
    pub async fn await_end(&self, name: &str) -> Value {
        self.await_node(name, |node| node["ended_at"].is_string())
            .await
    }

    /// Returns the receipt of the one node with this name. If there are several or none, the error
    /// lists them.
    async fn only_node_named(&self, name: &str) -> Result<Value, Vec<Value>> {
        let mut nodes = self.list(&format!("/nodes?state=all&q={name}")).await;
        nodes.retain(|node| node["name"] == name || node["claim_name"] == name);
        match nodes.as_slice() {
            [node] => Ok(self.get(&format!("/nodes/{}", id_of(node))).await),
            _ => Err(nodes),
        }
    }
}

/// Tells whether a job is neither running nor due.
fn is_idle(job: &Value) -> bool {
    job["running"] == false && job["run_at"].as_str().unwrap() > objects::now().as_str()
}
