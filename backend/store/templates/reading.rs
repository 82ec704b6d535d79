//! Reading templates, and the objects that clusters have for them.

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{ClusterId, TemplateId};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::view::{Template, TemplateFilter, TemplateState};
use crate::store::postgres::columns::column;
use crate::store::postgres::patterns::containing;

/// A page of the templates that a filter matches, by name.
pub async fn list(
    conn: &mut PgConnection,
    filter: &TemplateFilter,
    clusters: &AnyOf<ClusterId>,
    after: Option<(String, TemplateId)>,
    rows: i64,
) -> Result<Vec<Template>> {
    let (after_name, after_id) = after.unzip();
    let ids = sqlx::query_file_scalar!(
        "backend/store/templates/sql/matching_templates.sql",
        json!(clusters),
        filter.archived.unwrap_or(false),
        json!(filter.kind),
        filter.name,
        filter.q.as_deref().map(containing),
        after_name,
        after_id.map(|id| id.0),
        rows,
    )
    .fetch_all(&mut *conn)
    .await?;
    load(conn, &ids).await
}

/// The templates with these ids, by name.
pub async fn load(conn: &mut PgConnection, ids: &[TemplateId]) -> Result<Vec<Template>> {
    sqlx::query_file_as!(
        Template,
        "backend/store/templates/sql/templates_by_id.sql",
        &column(ids, |id| id.0),
    )
    .fetch_all(conn)
    .await
}

/// A template that was found by its name.
pub struct Found {
    pub id: TemplateId,
    pub latest_revision: i32,
}

/// Finds a cluster's template of this kind and name, even if it is archived.
pub async fn find(
    conn: &mut PgConnection,
    cluster: ClusterId,
    kind: &str,
    name: &str,
) -> Result<Option<Found>> {
    sqlx::query_as!(
        Found,
        "SELECT id, latest_revision FROM templates WHERE (cluster_id, kind, name) = ($1, $2, $3)",
        cluster.0,
        kind,
        name
    )
    .fetch_optional(conn)
    .await
}

/// The objects that a cluster has for all of its templates, or for only one.
pub async fn live(
    conn: &mut PgConnection,
    cluster: ClusterId,
    only: Option<TemplateId>,
) -> Result<Vec<LiveObject>> {
    sqlx::query_scalar!(
        r#"SELECT live AS "live!: LiveObject"
           FROM templates
           WHERE cluster_id = $1 AND live IS NOT NULL AND ($2::uuid IS NULL OR id = $2)"#,
        cluster.0,
        only.map(|id| id.0),
    )
    .fetch_all(conn)
    .await
}
