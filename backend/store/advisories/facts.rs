//! Reading all that the advisors may know of some clusters.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::advisories::component::Component;
use crate::domain::advisories::facts::{Facts, Install, LiveNode};
use crate::domain::advisories::view::Dismissal;
use crate::domain::base::ids::TemplateId;
use crate::domain::base::time;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::kubernetes::resource::{Resource, WatchState};
use crate::domain::templates::document::Source;
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::store::postgres::columns::column;

/// The facts of each of the clusters, in their order.
pub async fn facts(conn: &mut PgConnection, clusters: Vec<Cluster>) -> Result<Vec<Facts>> {
    let ids = column(&clusters, |cluster| cluster.id.0);
    let rows = sqlx::query_file!("backend/store/advisories/sql/facts.sql", &ids)
        .fetch_all(conn)
        .await?;

    let mut facts = Vec::new();
    for (cluster, row) in clusters.into_iter().zip(rows) {
        let mut templates = Vec::new();
        for template in row.templates.0 {
            templates.push((template.id, template.into_manifest()));
        }
        facts.push(Facts {
            sees_installs: sees_deployments(&cluster),
            id: cluster.id,
            name: cluster.name,
            cloud_name: row.cloud_name,
            now: time::now(),
            api_version: cluster.version,
            nodes: row.nodes.0,
            installs: row.installs.0,
            templates,
            corrections: row.corrections.0,
            dismissals: row.dismissals.0,
        });
    }
    Ok(facts)
}

fn sees_deployments(cluster: &Cluster) -> bool {
    let mut watches = cluster.watches.iter();
    watches.any(|watch| watch.resource == Resource::Deployments && watch.state == WatchState::Ok)
}

/// A template that is in effect.
#[derive(Debug, Deserialize)]
struct LiveTemplate {
    id: TemplateId,
    kind: String,
    /// The text of the revision that is in effect.
    source: String,
    manifest: Value,
}

impl LiveTemplate {
    /// The manifest that the rules judge. For a file, that is the text as it was typed, without the
    /// defaults that the stored manifest has.
    fn into_manifest(self) -> Value {
        let file = kinds::named(&self.kind).and_then(TemplateKind::file);
        if file.is_some()
            && let Ok(document) = Source::read_one(&self.source)
        {
            return document.value;
        }
        self.manifest
    }
}
