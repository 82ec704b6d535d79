//! A loopback server in place of a cloud.

use std::{
    collections::BTreeMap,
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

/// A request, as a model of a cloud reads it.
pub struct Call {
    pub path: String,
    /// Those of its query and of its form.
    pub parameters: BTreeMap<String, String>,
    pub authorization: String,
}

impl Call {
    pub fn get(&self, parameter: &str) -> Option<&str> {
        self.parameters.get(parameter).map(String::as_str)
    }
}

pub enum Answer {
    Reply {
        status: u16,
        body: Vec<u8>,
    },
    /// The connection stays open, and nothing comes.
    Silence,
}

impl Answer {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self::Reply {
            status,
            body: body.to_string().into(),
        }
    }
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
    /// Answers 404 until told otherwise.
    pub async fn start() -> Self {
        Self::playing(|_| Answer::new(404, "")).await
    }

    /// Answers as `model` does, where no rule says otherwise. Bodies are sent gzipped, as the clouds send them.
    pub async fn playing(model: impl Fn(&Call) -> Answer + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stand_in = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            rules: Arc::default(),
            requests: Arc::default(),
        };
        let own = stand_in.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let header = |name| {
                headers
                    .get(name)
                    .map_or("", |value| value.to_str().unwrap())
            };
            let request = format!(
                "{uri} {body} {}{}",
                header("authorization"),
                header("x-goog-api-key")
            );
            let form = format!("{}&{body}", uri.query().unwrap_or_default());
            let call = Call {
                path: uri.path().to_owned(),
                parameters: url::form_urlencoded::parse(form.as_bytes())
                    .into_owned()
                    .collect(),
                authorization: header("authorization").to_owned(),
            };
            let answer = own
                .by_rule(uri.path(), &request)
                .unwrap_or_else(|| model(&call));
            own.requests.lock().unwrap().push(request);
            let Answer::Reply { status, body } = answer else {
                return std::future::pending().await;
            };
            let (encoding, body) = if header("accept-encoding").contains("gzip") {
                ("gzip", gzip(&body))
            } else {
                ("identity", body)
            };
            (
                StatusCode::from_u16(status).unwrap(),
                [("content-encoding", encoding)],
                body,
            )
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        stand_in
    }

    fn by_rule(&self, path: &str, request: &str) -> Option<Answer> {
        let mut rules = self.rules.lock().unwrap();
        let fitting = rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.path == path && request.contains(&rule.words));
        let (index, rule) = fitting.max_by_key(|(_, rule)| (rule.is_once, rule.words.len()))?;
        let answer = Answer::Reply {
            status: rule.status,
            body: rule.body.clone(),
        };
        if rule.is_once {
            rules.remove(index);
        }
        Some(answer)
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
        self.rules.lock().unwrap().push(Rule {
            path: path.to_owned(),
            words: words.to_owned(),
            status,
            body,
            is_once,
        });
    }

    /// Each with its address, body and credentials.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
