//! Joins the objects that a search finds with the pages that it finds, and says where each leads.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::access::scope::Scope;
use crate::domain::search::hit::{Closeness, Found, HitKind, rank};
use crate::http::shared::link::Link;
use crate::http::workloads;
use crate::service::app::App;
use crate::service::shared::error::Result;

/// The path of each page that every role may open, by its title. An empty search offers the first.
const PAGES: &[(&str, &str)] = &[
    ("Overview", "/"),
    ("Clusters", "/clusters"),
    ("Pools", "/pools"),
    ("Nodes", "/nodes"),
    ("Workloads", "/workloads"),
    ("History", "/history"),
    ("Costs", "/costs"),
    ("Templates", "/templates"),
    ("Plan", "/plans"),
    ("Advisories", "/advisories"),
    ("Findings", "/findings"),
    ("Settings", "/settings/prices"),
    ("Pods", "/pods"),
    ("Due to expire", "/nodes/expiries"),
    ("Idle cost by pool", "/pools?sort=-idle"),
    ("Events", "/history/events"),
    ("Launch failures", "/history/failures"),
    ("Launches compared", "/history/launches"),
    ("What changed", "/costs/comparison"),
    ("Churn", "/costs/churn"),
    ("Bills", "/costs/bills"),
    ("Prices", "/settings/prices"),
    ("Price rules", "/settings/price-rules"),
    ("Connect a cluster", "/clusters/connect"),
    ("Account", "/settings/account"),
    ("Theme and time zone", "/display"),
];

/// An object or a page whose name matches a search.
#[derive(Serialize, ToSchema)]
pub struct Hit {
    pub kind: HitKind,
    /// Null for a page, a namespace or a workload.
    pub id: Option<Uuid>,
    /// A workload's is `namespace/Kind/name`, and a pod's `namespace/name`.
    pub name: String,
    /// The name of the cluster that it is in, if it is in one.
    pub cluster: Option<String>,
    /// What tells it from its namesakes, for people.
    pub detail: String,
    /// Whether the search is one of its names in full.
    pub exact: bool,
    /// The path of its page.
    pub url: String,
}

/// All that a search finds, the best match first.
pub async fn find(app: &App, scope: &Scope, search: &str) -> Result<Vec<Hit>> {
    let words = search.trim().to_lowercase();
    let mut found = app.search.find(scope, &words).await?;
    found.extend(matching_pages(&words));
    if !words.is_empty() {
        rank(&mut found);
    }
    Ok(found.into_iter().map(Hit::of).collect())
}

/// The hit that a search means, if only one has exactly that name.
pub fn only_exact(hits: &[Hit]) -> Option<&Hit> {
    let exact_hits: Vec<&Hit> = hits.iter().filter(|hit| hit.exact).collect();
    match exact_hits.as_slice() {
        [only] => Some(only),
        _ => None,
    }
}

fn matching_pages(words: &str) -> Vec<Found> {
    let mut found = Vec::new();
    for (title, _path) in PAGES {
        if title.to_lowercase().contains(words) {
            let name = (*title).to_owned();
            found.push(Found {
                kind: HitKind::Page,
                id: None,
                closeness: Closeness::of(words, std::slice::from_ref(&name)),
                name,
                cluster: None,
                note: None,
                is_gone: false,
            });
        }
    }
    found
}

impl Hit {
    fn of(found: Found) -> Self {
        Self {
            kind: found.kind,
            id: found.id,
            detail: detail(&found),
            exact: found.closeness == Closeness::Exact,
            url: link(&found).to_string(),
            name: found.name,
            cluster: found.cluster,
        }
    }
}

fn detail(found: &Found) -> String {
    let mut parts = Vec::new();
    parts.extend(found.cluster.as_deref());
    parts.extend(found.note.as_deref());
    if found.is_gone {
        parts.push(match found.kind {
            HitKind::Cluster => "archived",
            _ => "no longer live",
        });
    }
    parts.join(" · ")
}

fn link(found: &Found) -> Link {
    let id = found.id.unwrap_or_default();
    let cluster = found.cluster.as_deref().unwrap_or_default();
    match found.kind {
        HitKind::Page => {
            let page = PAGES.iter().find(|(title, _path)| *title == found.name);
            Link::to(page.map_or("/", |(_title, path)| path))
        }
        HitKind::Cluster => Link::to(&format!("/clusters/{id}")),
        HitKind::Pool => Link::to(&format!("/pools/{id}")),
        HitKind::Namespace => Link::to("/workloads").with("namespace", &found.name),
        HitKind::Workload => workloads::link::to(cluster, &found.name),
        HitKind::Template => Link::to(&format!("/templates/{id}")),
        HitKind::Node => Link::to(&format!("/nodes/{id}")),
        HitKind::Pod => Link::to("/pods")
            .with("cluster", cluster)
            .with("q", &found.name),
    }
}
