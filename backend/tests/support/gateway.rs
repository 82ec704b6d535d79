//! A proxy on loopback in front of the real API server. It sees each request, and a test can have
//! it refuse, delay or cut off the requests of its choice.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Response, Uri};
use futures::{StreamExt, stream};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::rig::Rig;

/// Chooses the requests whose address contains all of these words. `$` stands for the end of the
/// address.
type Words = &'static [&'static str];

/// A running proxy.
#[derive(Clone)]
pub struct Gateway {
    /// The path of a kubeconfig that leads through the proxy.
    pub kubeconfig: String,
    /// The URL of the API server.
    upstream: String,
    client: reqwest::Client,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    refusals: Vec<Refusal>,
    hold: Option<Hold>,
    /// Replaces the page size that lists ask for.
    page_size: Option<u32>,
}

#[derive(Clone)]
struct Request {
    address: String,
    at: Instant,
    /// Stops passing on the request's answer.
    stop: CancellationToken,
    /// Closes the request's connection, once the answer has stopped.
    close: CancellationToken,
}

struct Refusal {
    words: Words,
    status: u16,
    retry_after: Option<Duration>,
}

/// An order to hold requests back. Each of them sends the test a ticket, and waits for its drop.
#[derive(Clone)]
struct Hold {
    words: Words,
    arrivals: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

fn has_words(address: &str, words: Words) -> bool {
    let address = format!("{address}$");
    words.iter().all(|word| address.contains(word))
}

impl Gateway {
    pub async fn start(rig: &Rig) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let authority_pem = std::fs::read(rig.path().join("ca.crt")).unwrap();
        let authority = reqwest::Certificate::from_pem(&authority_pem).unwrap();
        let gateway = Self {
            kubeconfig: rig.path().join("through-gateway").display().to_string(),
            upstream: format!("https://127.0.0.1:{}", rig.port(0)),
            client: reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([authority])
                .build()
                .unwrap(),
            state: Arc::default(),
        };

        let proxy_url = format!("http://{}", listener.local_addr().unwrap());
        let kubeconfig = rig.kubeconfig_text().replace(&gateway.upstream, &proxy_url);
        std::fs::write(&gateway.kubeconfig, kubeconfig).unwrap();

        let serving = gateway.clone();
        let answer = async move |uri: Uri, headers: HeaderMap| {
            serving.answer(uri.to_string(), headers).await
        };

        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        gateway
    }

    async fn answer(&self, mut address: String, headers: HeaderMap) -> Response<Body> {
        let request = Request {
            address: address.clone(),
            at: Instant::now(),
            stop: CancellationToken::new(),
            close: CancellationToken::new(),
        };

        let hold = {
            let mut state = self.state.lock().unwrap();
            state.requests.push(request.clone());
            let refusal = state
                .refusals
                .iter()
                .position(|refusal| has_words(&address, refusal.words));
            if let Some(index) = refusal {
                return state.refusals.remove(index).into_response();
            }

            if let Some(size) = state.page_size {
                address = address.replace("limit=500", &format!("limit={size}"));
            }

            state
                .hold
                .clone()
                .filter(|hold| has_words(&address, hold.words))
        };

        if let Some(hold) = hold {
            let (ticket, released) = oneshot::channel();
            let _ = hold.arrivals.send(ticket);
            let _ = released.await;
        }

        self.forward(&address, &headers, request).await
    }

    /// Passes a request on to the API server, and streams its answer back until a test stops that.
    async fn forward(
        &self,
        address: &str,
        headers: &HeaderMap,
        request: Request,
    ) -> Response<Body> {
        let forwarded = self.client.get(format!("{}{address}", self.upstream));
        let reply = forwarded
            .header("authorization", &headers["authorization"])
            .send()
            .await
            .unwrap();

        let response = Response::builder().status(reply.status());
        let passed = reply
            .bytes_stream()
            .take_until(request.stop.clone().cancelled_owned());
        let silence = stream::once(async move {
            if request.stop.is_cancelled() {
                request.close.cancelled().await;
            }
            Ok(Default::default())
        });
        response
            .body(Body::from_stream(passed.chain(silence)))
            .unwrap()
    }

    /// Refuses the next such request, in plain text, as the API server's flow control does.
    pub fn refuse_once(&self, words: Words, status: u16, retry_after: Option<Duration>) {
        self.state.lock().unwrap().refusals.push(Refusal {
            words,
            status,
            retry_after,
        });
    }

    /// Passes on no more of the answers that are under way, and leaves their connections open.
    pub fn silence(&self, words: Words) {
        for request in self.matching(words) {
            request.stop.cancel();
        }
    }

    /// Ends the answers that are under way.
    pub fn cut(&self, words: Words) {
        for request in self.matching(words) {
            request.stop.cancel();
            request.close.cancel();
        }
    }

    /// Holds such requests back. Each waits until the ticket that arrives for it is dropped, or the
    /// receiver is.
    pub fn hold(&self, words: Words) -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
        let (arrivals, tickets) = mpsc::unbounded_channel();
        self.state.lock().unwrap().hold = Some(Hold { words, arrivals });
        tickets
    }

    /// Makes lists come in pages of this size.
    pub fn set_page_size(&self, size: u32) {
        self.state.lock().unwrap().page_size = Some(size);
    }

    /// Returns when each such request came.
    pub fn times(&self, words: Words) -> Vec<Instant> {
        self.matching(words)
            .iter()
            .map(|request| request.at)
            .collect()
    }

    fn matching(&self, words: Words) -> Vec<Request> {
        let state = self.state.lock().unwrap();
        state
            .requests
            .iter()
            .filter(|request| has_words(&request.address, words))
            .cloned()
            .collect()
    }
}

impl Refusal {
    fn into_response(self) -> Response<Body> {
        let mut response = Response::builder().status(self.status);
        if let Some(wait) = self.retry_after {
            response = response.header("retry-after", wait.as_secs());
        }

        response
            .body(Body::from("Please try again later."))
            .unwrap()
    }
}
