//! An EKS token that is renewed while its session lasts.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use http::{HeaderValue, Request, header::AUTHORIZATION};

use super::Fault;
use crate::collect::aws::eks;

/// Well within a token's 15 minutes, and within the life that its credentials have left.
const RENEWAL: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct Token {
    cluster: eks::Cluster,
    current: Arc<Mutex<Option<(Instant, HeaderValue)>>>,
}

impl Token {
    pub fn new(cluster: &eks::Cluster) -> Self {
        Self { cluster: cluster.clone(), current: Arc::default() }
    }

    fn get(&self) -> Option<(Instant, HeaderValue)> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub async fn keep_fresh(&self) -> Result<(), Fault> {
        if self.get().is_none_or(|(made_at, _)| made_at.elapsed() > RENEWAL) {
            let header =
                async { anyhow::Ok(HeaderValue::try_from(format!("Bearer {}", self.cluster.token().await?))?) };
            let mut header = header.await.map_err(|error| Fault::Credentials(format!("{error:#}")))?;
            header.set_sensitive(true);
            *self.current.lock().unwrap_or_else(PoisonError::into_inner) = Some((Instant::now(), header));
        }
        Ok(())
    }

    pub fn add_to<Body>(&self, mut request: Request<Body>) -> Request<Body> {
        request.headers_mut().extend(self.get().map(|(_, header)| (AUTHORIZATION, header)));
        request
    }
}
