//! Fetches from a cluster the CRDs that a text is to be checked against.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::collect::kubernetes::session::Session;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::templates::document::Source;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::schema::Crd;
use crate::service::clusters::connector::Connector;
use crate::service::shared::error::Result;

/// Validation runs as one types, and must not ask the cluster each time.
const CACHE_LIFE: Duration = Duration::from_secs(10);

/// A session with a cluster, or why the cluster cannot be asked.
pub type Contact = Result<Session, String>;

/// A CRD, or why the built-in rules stand in for it.
type CrdAnswer = Result<Crd, String>;

/// The CRDs for the kinds of one text.
#[derive(Default)]
pub struct FoundCrds {
    pub crds: Vec<Crd>,
    /// A note for each CRD that could not be had.
    pub notes: Vec<Invalid>,
}

impl FoundCrds {
    fn add(&mut self, kind: &TemplateKind, answer: CrdAnswer) {
        match answer {
            Ok(crd) => self.crds.push(crd),
            Err(why) => self.notes.push(Invalid::new(format!(
                "The built-in rules for {} were used, not the cluster's CRD. {why}",
                kind.name
            ))),
        }
    }
}

/// Asks the cluster now.
pub async fn fetch_crds(contact: &Contact, source: &Source) -> FoundCrds {
    let mut found = FoundCrds::default();
    for kind in kinds_with_crds(source) {
        found.add(kind, ask(contact, kind).await);
    }
    found
}

#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    cluster: ClusterId,
    kind: &'static str,
}

struct CacheEntry {
    asked_at: Instant,
    answer: CrdAnswer,
}

/// The CRDs that were fetched in the last seconds. Its clones share them.
#[derive(Clone, Default)]
pub struct CrdCache(Arc<Mutex<HashMap<CacheKey, CacheEntry>>>);

impl CrdCache {
    /// Asks the cluster only for what it has not been asked lately.
    pub async fn crds(
        &self,
        connector: &Connector,
        cluster: &Cluster,
        source: &Source,
    ) -> FoundCrds {
        self.entries()
            .retain(|_, entry| entry.asked_at.elapsed() < CACHE_LIFE);

        let mut found = FoundCrds::default();
        let mut opened = None;
        for kind in kinds_with_crds(source) {
            let key = CacheKey {
                cluster: cluster.id,
                kind: kind.name,
            };
            let cached = self.entries().get(&key).map(|entry| entry.answer.clone());
            if let Some(answer) = cached {
                found.add(kind, answer);
                continue;
            }

            let contact = match &opened {
                Some(contact) => contact,
                None => opened.insert(connector.open_session(cluster).await),
            };
            let answer = ask(contact, kind).await;
            let entry = CacheEntry {
                asked_at: Instant::now(),
                answer: answer.clone(),
            };
            self.entries().insert(key, entry);
            found.add(kind, answer);
        }
        found
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<CacheKey, CacheEntry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The kinds in a text that clusters have CRDs for, each once and by name.
fn kinds_with_crds(source: &Source) -> Vec<&'static TemplateKind> {
    let mut by_name = BTreeMap::new();
    for document in &source.documents {
        if document.kind.api().is_some() {
            by_name.insert(document.kind.name, document.kind);
        }
    }
    by_name.into_values().collect()
}

async fn ask(contact: &Contact, kind: &TemplateKind) -> CrdAnswer {
    let session = contact.as_ref().map_err(String::clone)?;
    let api = kind.api().ok_or("It has none.")?;
    match session.crd(api).await {
        Ok(Some(crd)) => Ok(crd),
        Ok(None) => Err("It is not installed.".to_owned()),
        Err(fault) => Err(fault.to_string()),
    }
}
