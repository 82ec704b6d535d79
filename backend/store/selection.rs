//! The one place that says which nodes a filter matches.

use serde_json::{Value, json};

use super::containing;
use crate::domain::{
    ids::{ClusterId, PoolId},
    node::{NodeFilter, Span},
    search,
};

/// A `cluster` and a `pool` parameter, looked up.
#[derive(Default)]
pub struct Places {
    pub cluster: Option<ClusterId>,
    pub pools: Option<Vec<PoolId>>,
}

impl Places {
    pub(super) fn pool_ids(&self) -> Option<Vec<uuid::Uuid>> {
        self.pools.as_ref().map(|pools| pools.iter().map(|id| id.0).collect())
    }
}

pub struct Selection {
    pub filter: NodeFilter,
    pub places: Places,
}

impl Selection {
    /// The filter as one value, so that a query's own parameters start at `$2` however many filters there are.
    pub(super) fn parameter(&self) -> Value {
        let Self { filter, places } = self;
        let pools =
            places.pools.as_ref().map(|pools| pools.iter().map(PoolId::to_string).collect::<Vec<_>>().join(","));
        let mut value = json!(filter);
        value["cluster"] = json!(places.cluster);
        value["pool"] = json!(pools.map(|pools| format!("{{{pools}}}")));
        value["state"] = json!(filter.state());
        value["during"] = json!(filter.during.unwrap_or(Span::Life));
        value["q"] = json!(filter.q.as_deref().map(search::node_words).map(containing));
        value["provider_id"] = json!(filter.q.as_deref().and_then(search::provider_id));
        value["region"] = json!(filter.region.as_deref().map(search::alternatives));
        value["zone"] = json!(filter.zone.as_deref().map(search::alternatives));
        value["instance_type"] = json!(filter.instance_type.as_deref().map(search::alternatives));
        value
    }
}

/// `sqlx::query!` with the table `matching`, which holds the selected nodes. The planner drops the filters that are not set.
macro_rules! query_matching {
    ($selection:expr, $sql:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::query!(
            "WITH matching AS NOT MATERIALIZED (
                 SELECT * FROM nodes n
                 WHERE ($1::jsonb ->> 'cluster' IS NULL OR cluster_id = ($1 ->> 'cluster')::uuid)
                   AND ($1 ->> 'pool' IS NULL OR pool_id = ANY(($1 ->> 'pool')::uuid[]))
                   AND ($1 ->> 'state' <> 'ended' OR ended_at IS NOT NULL)
                   AND ($1 ->> 'state' <> 'live' OR ended_at IS NULL
                        AND cluster_id NOT IN (SELECT id FROM clusters WHERE archived_at IS NOT NULL))
                   AND ($1 ->> 'at' IS NULL OR started_at <= ($1 ->> 'at')::timestamptz
                        AND (ended_at IS NULL OR ended_at > ($1 ->> 'at')::timestamptz)
                        AND cluster_id NOT IN (SELECT id FROM clusters WHERE archived_at < ($1 ->> 'at')::timestamptz))
                   AND ($1 ->> 'from' IS NULL OR CASE $1 ->> 'during'
                        WHEN 'start' THEN started_at >= ($1 ->> 'from')::timestamptz
                        WHEN 'end' THEN ended_at >= ($1 ->> 'from')::timestamptz
                        ELSE ended_at IS NULL OR ended_at >= ($1 ->> 'from')::timestamptz END)
                   AND ($1 ->> 'to' IS NULL
                        OR CASE $1 ->> 'during' WHEN 'end' THEN ended_at ELSE started_at END < ($1 ->> 'to')::timestamptz)
                   AND ($1 ->> 'q' IS NULL OR search LIKE $1 ->> 'q' OR $1 ->> 'provider_id' IS NOT NULL AND id IN (
                       SELECT node_id FROM objects JOIN clusters c ON c.id = cluster_id WHERE provider_id = $1 ->> 'provider_id'))
                   AND ($1 ->> 'provisioner' IS NULL OR provisioner = $1 ->> 'provisioner')
                   AND ($1 ->> 'cloud' IS NULL OR cloud = $1 ->> 'cloud')
                   AND ($1 ->> 'region' IS NULL OR $1 -> 'region' ? region)
                   AND ($1 ->> 'zone' IS NULL OR $1 -> 'zone' ? zone)
                   AND ($1 ->> 'instance_type' IS NULL OR $1 -> 'instance_type' ? instance_type)
                   AND ($1 ->> 'image' IS NULL OR image = $1 ->> 'image')
                   AND ($1 ->> 'capacity_type' IS NULL OR capacity_type = $1 ->> 'capacity_type'
                        OR $1 ->> 'capacity_type' = 'spot' AND capacity_type = 'preemptible')
                   AND ($1 ->> 'start_cause' IS NULL OR start_kind = $1 ->> 'start_cause')
                   AND ($1 ->> 'end_cause' IS NULL OR end_kind = $1 ->> 'end_cause')
                   AND ($1 ->> 'trouble' IS NULL OR trouble = $1 ->> 'trouble' AND trouble_at <= now())
                   AND ($1 ->> 'template' IS NULL OR id IN (
                       SELECT node_id FROM node_templates JOIN templates t USING (cluster_id, kind, name)
                       WHERE $1 ->> 'template' IN (t.id::text, t.name) AND ($1 ->> 'revision' IS NULL OR revision = ($1 ->> 'revision')::int)))
                   AND ($1 ->> 'label' IS NULL OR EXISTS (
                       SELECT FROM objects WHERE node_id = n.id AND body -> 'latest' -> 'labels' ->> split_part($1 ->> 'label', '=', 1) = split_part($1 ->> 'label', '=', 2)))
                   AND ($1 ->> 'priced' IS NULL OR EXISTS (
                        SELECT FROM compute_line_at(n.id, coalesce(($1 ->> 'at')::timestamptz, now()))
                        WHERE (rate IS NOT NULL) = ($1 ->> 'priced')::boolean))
             ) " + $sql,
            $selection.parameter()
            $(, $parameter)*
        )
    };
}

pub(super) use query_matching;
