//! Asking a cluster on behalf of a request. Any process can, whichever one collects the cluster.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::collect::kubernetes::session::Session;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::{Cluster, Source as ClusterSource};
use crate::domain::templates::document::Source;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::schema::Crd;
use crate::service::app::App;
use crate::service::clusters::service::cluster_parameter;
use crate::service::shared::error::{Error, Result};
use crate::store;

/// Validation runs as one types, and must not ask the cluster each time.
const CRD_LIFE: Duration = Duration::from_secs(10);

/// A CRD, or why the built-in rules stand in for it.
type Answer = Result<Crd, String>;

type ClusterKind = (ClusterId, &'static str);

#[derive(Default)]
pub struct CrdCache(Mutex<HashMap<ClusterKind, (Instant, Answer)>>);

fn kinds(source: &Source) -> Vec<&'static TemplateKind> {
    Vec::from_iter(
        BTreeMap::from_iter(
            source
                .documents
                .iter()
                .filter(|document| document.kind.api().is_some())
                .map(|document| (document.kind.name, document.kind)),
        )
        .into_values(),
    )
}

/// The CRDs, and a note for each that is missing.
fn sorted(
    answers: impl IntoIterator<Item = (&'static TemplateKind, Answer)>,
) -> (Vec<Crd>, Vec<Invalid>) {
    let (mut crds, mut notes) = (Vec::new(), Vec::new());
    for (kind, answer) in answers {
        match answer {
            Ok(crd) => crds.push(crd),
            Err(why) => notes.push(Invalid::new(format!(
                "The built-in rules for {} were used, not the cluster's CRD. {why}",
                kind.name
            ))),
        }
    }
    (crds, notes)
}

async fn ask(session: &Result<Session, String>, kind: &TemplateKind) -> Answer {
    let crd = session
        .as_ref()
        .map_err(String::clone)?
        .crd(kind.api().ok_or("It has none.")?)
        .await
        .map_err(|fault| fault.to_string())?;
    crd.ok_or_else(|| "It is not installed.".to_owned())
}

pub async fn crds(session: &Result<Session, String>, source: &Source) -> (Vec<Crd>, Vec<Invalid>) {
    let mut answers = Vec::new();
    for kind in kinds(source) {
        answers.push((kind, ask(session, kind).await));
    }
    sorted(answers)
}

impl App {
    /// The cluster that a body's `cluster` names.
    pub async fn named_cluster(&self, id_or_name: &str) -> Result<Cluster> {
        let mut conn = self.conn().await?;
        let id = cluster_parameter(&mut conn, Some(id_or_name)).await?;
        let cluster = store::clusters::list(&mut conn)
            .await?
            .into_iter()
            .find(|cluster| Some(cluster.id) == id);
        cluster.ok_or_else(|| Error::missing("cluster", id_or_name))
    }

    /// The error says why the cluster cannot be asked.
    pub async fn open_session(&self, cluster: &Cluster) -> Result<Session, String> {
        if cluster.source == ClusterSource::Demo {
            return Err("The cluster is simulated.".to_owned());
        }
        if let Some(problem) = &cluster.problem {
            return Err(problem.clone());
        }
        let accesses =
            async { Ok::<_, Error>(store::clusters::accesses(&mut *self.conn().await?).await?) };
        let accesses = accesses.await.map_err(|error| error.to_string())?;
        let access = accesses
            .iter()
            .find(|(id, access)| *id == cluster.id && self.can_reach(access));
        let session = Session::open(
            &self
                .credentials(&access.ok_or("This process has no credentials for it.")?.1)
                .await?,
        )
        .await?;
        match cluster.uid.as_deref().zip(session.uid()) {
            Some((bound, found)) if bound != found => {
                Err("Another cluster now answers at its address.".to_owned())
            }
            _ => Ok(session),
        }
    }

    pub async fn recent_crds(
        &self,
        cluster: &Cluster,
        source: &Source,
    ) -> (Vec<Crd>, Vec<Invalid>) {
        let cache = || self.crds.0.lock().unwrap_or_else(PoisonError::into_inner);
        cache().retain(|_, (asked_at, _)| asked_at.elapsed() < CRD_LIFE);
        let (mut answers, mut session) = (Vec::new(), None);
        for kind in kinds(source) {
            let known = cache()
                .get(&(cluster.id, kind.name))
                .map(|(_, answer)| answer.clone());
            let answer = match (known, &mut session) {
                (Some(answer), _) => answer,
                (None, Some(session)) => ask(session, kind).await,
                (None, empty) => ask(empty.insert(self.open_session(cluster).await), kind).await,
            };
            cache()
                .entry((cluster.id, kind.name))
                .or_insert_with(|| (Instant::now(), answer.clone()));
            answers.push((kind, answer));
        }
        sorted(answers)
    }
}
