//! A loopback server in place of a cloud.

use std::{
    collections::HashMap,
    io::Write,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{StatusCode, Uri},
};
use flate2::{Compression, write::GzEncoder};

/// The status and body for each path.
type Replies = HashMap<String, (u16, Vec<u8>)>;

#[derive(Clone)]
pub struct StandIn {
    pub url: String,
    replies: Arc<Mutex<Replies>>,
}

impl StandIn {
    /// Answers 404 until told otherwise. Bodies are sent gzipped, as the clouds send them.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stand_in = Self { url: format!("http://{}", listener.local_addr().unwrap()), replies: Arc::default() };
        let replies = stand_in.replies.clone();
        let answer = async move |uri: Uri| {
            let (status, body) = replies.lock().unwrap().get(uri.path()).cloned().unwrap_or((404, Vec::new()));
            let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
            packed.write_all(&body).unwrap();
            (StatusCode::from_u16(status).unwrap(), [("content-encoding", "gzip")], packed.finish().unwrap())
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        stand_in
    }

    pub fn reply(&self, path: &str, status: u16, body: impl Into<Vec<u8>>) {
        self.replies.lock().unwrap().insert(path.to_owned(), (status, body.into()));
    }
}
