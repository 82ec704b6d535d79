//! A loopback server in place of a cloud.

use std::{
    io::Write,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use flate2::{Compression, write::GzEncoder};

struct Rule {
    path: String,
    /// Words that the request's query or body must have.
    words: String,
    status: u16,
    body: Vec<u8>,
    is_once: bool,
}

#[derive(Clone)]
pub struct StandIn {
    pub url: String,
    rules: Arc<Mutex<Vec<Rule>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

impl StandIn {
    /// Answers 404 until told otherwise. Bodies are sent gzipped, as the clouds send them.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stand_in = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            rules: Arc::default(),
            requests: Arc::default(),
        };
        let Self { rules, requests, .. } = stand_in.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
            let request = format!("{uri} {body} {}{}", header("authorization"), header("x-goog-api-key"));
            let mut rules = rules.lock().unwrap();
            let fitting = (0..rules.len())
                .filter(|index| rules[*index].path == uri.path() && request.contains(&rules[*index].words));
            let best = fitting.max_by_key(|index| (rules[*index].is_once, rules[*index].words.len()));
            let (status, body) =
                best.map_or((404, Vec::new()), |index| (rules[index].status, rules[index].body.clone()));
            best.filter(|index| rules[*index].is_once).map(|index| rules.remove(index));
            requests.lock().unwrap().push(request);
            let (encoding, body) =
                if header("accept-encoding").contains("gzip") { ("gzip", gzip(&body)) } else { ("identity", body) };
            (StatusCode::from_u16(status).unwrap(), [("content-encoding", encoding)], body)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        stand_in
    }

    /// `target` is a path, perhaps with `?` and words that the query or body must have. The latest, closest rule wins.
    pub fn reply(&self, target: &str, status: u16, body: impl Into<Vec<u8>>) {
        self.add(target, status, body.into(), false);
    }

    pub fn json(&self, target: &str, body: serde_json::Value) {
        self.reply(target, 200, body.to_string());
    }

    pub fn fail_once(&self, target: &str, status: u16, body: &str) {
        self.add(target, status, body.into(), true);
    }

    fn add(&self, target: &str, status: u16, body: Vec<u8>, is_once: bool) {
        let (path, words) = target.split_once('?').unwrap_or((target, ""));
        self.rules.lock().unwrap().push(Rule { path: path.to_owned(), words: words.to_owned(), status, body, is_once });
    }

    /// Each with its address, body and credentials.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
