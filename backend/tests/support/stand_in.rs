//! A loopback server that stands in for another service, such as a cloud. It answers by the rules
//! that a test gives it, and otherwise as a model of that service does.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;

/// A fixed answer to the requests for one path.
struct Rule {
    path: String,
    /// Words that the request's query or body must have.
    words: String,
    status: u16,
    body: Vec<u8>,
    /// Whether the rule is dropped after its first use.
    is_once: bool,
}

/// A request, as a model of a cloud reads it.
pub struct Call {
    pub path: String,
    /// The parameters of the request's query and of its form.
    pub parameters: BTreeMap<String, String>,
    pub authorization: String,
}

impl Call {
    pub fn get(&self, parameter: &str) -> Option<&str> {
        self.parameters.get(parameter).map(String::as_str)
    }
}

/// What the stand-in does with a request.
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

/// A running stand-in.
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

    /// Answers as `model` does, where no rule says otherwise. Bodies are sent gzipped, as the
    /// clouds send them.
    pub async fn playing(model: impl Fn(&Call) -> Answer + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stand_in = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            rules: Arc::default(),
            requests: Arc::default(),
        };

        let serving = stand_in.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let answer = serving.choose_answer(&uri, &headers, &body, &model);
            respond(answer, &headers).await
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        stand_in
    }

    /// Records a request, and finds its answer.
    fn choose_answer(
        &self,
        uri: &Uri,
        headers: &HeaderMap,
        body: &str,
        model: &impl Fn(&Call) -> Answer,
    ) -> Answer {
        let authorization = header(headers, "authorization");
        let api_key = header(headers, "x-goog-api-key");
        let request = format!("{uri} {body} {authorization}{api_key}");

        let form = format!("{}&{body}", uri.query().unwrap_or_default());
        let call = Call {
            path: uri.path().to_owned(),
            parameters: url::form_urlencoded::parse(form.as_bytes())
                .into_owned()
                .collect(),
            authorization: authorization.to_owned(),
        };

        let answer = match self.answer_by_rule(uri.path(), &request) {
            Some(answer) => answer,
            None => model(&call),
        };
        self.requests.lock().unwrap().push(request);
        answer
    }

    fn answer_by_rule(&self, path: &str, request: &str) -> Option<Answer> {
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

    /// Answers the requests for `target` in this way from now on. `target` is a path, perhaps with
    /// `?` and words that the query or body must have. The rule with the longest words wins, and of
    /// equal rules the latest.
    pub fn reply(&self, target: &str, status: u16, body: impl Into<Vec<u8>>) {
        self.add(Rule::new(target, status, body.into()));
    }

    /// Answers the requests for `target` with 200 and this JSON.
    pub fn json(&self, target: &str, body: serde_json::Value) {
        self.reply(target, 200, body.to_string());
    }

    /// Answers the next request for `target` in this way, ahead of all other rules.
    pub fn fail_once(&self, target: &str, status: u16, body: &str) {
        self.add(Rule {
            is_once: true,
            ..Rule::new(target, status, body.into())
        });
    }

    fn add(&self, rule: Rule) {
        self.rules.lock().unwrap().push(rule);
    }

    /// Returns the requests so far, each as its address, body and credentials.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl Rule {
    fn new(target: &str, status: u16, body: Vec<u8>) -> Self {
        let (path, words) = target.split_once('?').unwrap_or((target, ""));
        Self {
            path: path.to_owned(),
            words: words.to_owned(),
            status,
            body,
            is_once: false,
        }
    }
}

/// Returns the value of a header, which is empty if the header is absent.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

async fn respond(answer: Answer, request_headers: &HeaderMap) -> Response {
    let Answer::Reply { status, body } = answer else {
        return std::future::pending().await;
    };

    let status = StatusCode::from_u16(status).unwrap();
    if header(request_headers, "accept-encoding").contains("gzip") {
        (status, [("content-encoding", "gzip")], gzip(&body)).into_response()
    } else {
        (status, [("content-encoding", "identity")], body).into_response()
    }
}
