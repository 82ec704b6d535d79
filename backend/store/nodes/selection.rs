//! The one place that says which nodes a filter matches.

use serde_json::{Value, json};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::{filter, search};
use crate::domain::nodes::view::{NodeFilter, Span};
use crate::store::postgres::patterns::containing;

pub struct Selection {
    pub filter: NodeFilter,
    pub places: ClustersAndPools,
}

impl Selection {
    /// The filter as one value, so that a query's own parameters start at `$2` however many filters there are.
    pub fn parameter(&self) -> Value {
        let Self { filter, places } = self;
        let mut capacity_types = filter.capacity_type.clone();
        if filter
            .capacity_type
            .values()
            .any(|bought| *bought == CapacityType::Spot)
        {
            capacity_types.add(Some(CapacityType::Preemptible));
        }
        let mut value = json!(filter);
        value["cluster"] = json!(places.clusters);
        value["pool"] = json!(places.pools);
        value["capacity_type"] = json!(capacity_types);
        value["label"] = json!(filter::by_label(&filter.label));
        value["state"] = json!(filter.state());
        value["during"] = json!(filter.during.unwrap_or(Span::Life));
        value["q"] = json!(filter.q.as_deref().map(search::node_words).map(containing));
        value["provider_id"] = json!(filter.q.as_deref().and_then(search::provider_id));
        value
    }
}

/// `sqlx::query!` with the table `matching`, which holds the selected nodes. The planner drops the filters that are not set.
/// With `as Row` before its arguments, it is `sqlx::query_as!`.
macro_rules! query_matching {
    (as $row:ident, $($arguments:tt)+) => {
        query_matching!(@query_as [$row,] $($arguments)+)
    };
    (@$query:ident [$($row:tt)*] $selection:expr, $sql:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::$query!(
            $($row)*
            "WITH matching AS NOT MATERIALIZED (
                 SELECT * FROM nodes n
                 WHERE is_among(cluster_id, ids_of($1::jsonb -> 'cluster'))
                   AND is_among(pool_id, ids_of($1 -> 'pool'))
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
                   AND is_among(provisioner, texts_of($1 -> 'provisioner'))
                   AND is_among(cloud, texts_of($1 -> 'cloud'))
                   AND is_among(region, texts_of($1 -> 'region'))
                   AND is_among(zone, texts_of($1 -> 'zone'))
                   AND is_among(instance_type, texts_of($1 -> 'instance_type'))
                   AND is_among(image, texts_of($1 -> 'image'))
                   AND is_among(capacity_type, texts_of($1 -> 'capacity_type'))
                   AND is_among(start_kind, texts_of($1 -> 'start_cause'))
                   AND is_among(end_kind, texts_of($1 -> 'end_cause'))
                   AND ($1 ->> 'trouble' IS NULL OR trouble = ANY(texts_of($1 -> 'trouble')) AND trouble_at <= now()
                        OR $1 -> 'trouble' @> '[null]' AND (trouble IS NULL OR trouble_at > now()))
                   AND ($1 ->> 'template' IS NULL OR id IN (
                            SELECT node_id FROM node_templates LEFT JOIN templates t USING (cluster_id, kind, name)
                            WHERE $1 -> 'template' ?| ARRAY[t.id::text, name]
                              AND ($1 ->> 'revision' IS NULL OR revision = ($1 ->> 'revision')::int))
                        OR $1 -> 'template' @> '[null]' AND NOT EXISTS (SELECT FROM node_templates WHERE node_id = n.id))
                   -- As in costs, a Node's label outranks its claim's.
                   AND ($1 -> 'label' = '{}' OR NOT EXISTS (
                       SELECT FROM jsonb_each($1 -> 'label') wanted (key, allowed) LEFT JOIN LATERAL (
                           SELECT body -> 'latest' -> 'labels' ->> key AS value FROM objects
                           WHERE node_id = n.id AND body -> 'latest' -> 'labels' ? key
                           ORDER BY resource = 'nodes' DESC, created_at DESC LIMIT 1
                       ) label ON true
                       WHERE NOT allowed @> jsonb_build_array(label.value)))
                   AND ($1 ->> 'priced' IS NULL OR EXISTS (
                        SELECT FROM compute_line_at(n.id, coalesce(($1 ->> 'at')::timestamptz, now()))
                        WHERE (rate IS NOT NULL) = ($1 ->> 'priced')::boolean))
             ) " + $sql,
            $selection.parameter()
            $(, $parameter)*
        )
    };
    ($($arguments:tt)+) => {
        query_matching!(@query [] $($arguments)+)
    };
}

pub(crate) use query_matching;
