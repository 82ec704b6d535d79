//! The one place that says which nodes a filter matches.
//!
//! The condition is SQL text that [`query_matching`] puts before a statement. The planner must see
//! both as one statement, to drop the filters that are not set and to follow an index up to a
//! `LIMIT`. sqlx joins string literals but not files, so these statements are written in Rust.

use serde_json::{Value, json};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::filter::{self, AnyOf};
use crate::domain::base::search;
use crate::domain::nodes::view::{NodeFilter, Span};
use crate::store::postgres::patterns::containing;

/// A filter of nodes, with the ids of the clusters and pools that it names.
pub struct Selection {
    pub filter: NodeFilter,
    pub places: ClustersAndPools,
}

impl Selection {
    /// The filter as one JSON object, so that a statement's own parameters start at `$2` however
    /// many filters there are.
    pub fn parameter(&self) -> Value {
        // Every field is named, so that a new one does not compile until it is handled here.
        let NodeFilter {
            cluster: _, // `places` has the ids of the clusters.
            pool: _,    // `places` has the ids of the pools.
            state: _,   // `NodeFilter::state` also knows the default.
            order: _,   // The order chooses no nodes.
            at,
            from,
            to,
            during,
            q,
            provisioner,
            cloud,
            region,
            zone,
            instance_type,
            arch,
            os,
            capacity_type,
            priced,
            image,
            start_cause,
            end_cause,
            trouble,
            label,
            template,
            revision,
        } = &self.filter;
        let words = q.as_deref().map(search::node_words);

        json!({
            "cluster": self.places.clusters,
            "pool": self.places.pools,
            "state": self.filter.state(),
            "at": at,
            "from": from,
            "to": to,
            "during": during.unwrap_or(Span::Life),
            "pattern": words.map(containing),
            "provider_id": q.as_deref().and_then(search::provider_id),
            "provisioner": provisioner,
            "cloud": cloud,
            "region": region,
            "zone": zone,
            "instance_type": instance_type,
            "arch": arch,
            "os": os,
            "image": image,
            "capacity_type": with_preemptible(capacity_type),
            "start_cause": start_cause,
            "end_cause": end_cause,
            "trouble": trouble,
            "template": template,
            "revision": revision,
            "label": filter::by_label(label),
            "priced": priced,
        })
    }
}

/// Whoever asks for spot nodes means preemptible ones too.
fn with_preemptible(asked_for: &AnyOf<CapacityType>) -> AnyOf<CapacityType> {
    let mut capacity_types = asked_for.clone();
    if asked_for.values().any(|value| *value == CapacityType::Spot) {
        capacity_types.add(Some(CapacityType::Preemptible));
    }
    capacity_types
}

/// Like `sqlx::query!`, for a statement that reads the selected nodes from `matching_nodes`.
///
/// ```text
/// query_matching!(selection, "SELECT id FROM matching_nodes LIMIT $2", rows)
/// query_matching!(as Row, selection, "SELECT id FROM matching_nodes LIMIT $2", rows)
/// ```
///
/// The second form is like `sqlx::query_as!`. A statement that has tables of its own opens with a
/// comma in place of `WITH`.
macro_rules! query_matching {
    (as $row:ident, $($arguments:tt)+) => {
        query_matching!(@query_as [$row,] $($arguments)+)
    };

    // Both forms end here, with the name of sqlx's macro and the row type that it takes, if any.
    (@$query:ident [$($row:tt)*] $selection:expr, $sql:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::$query!(
            $($row)*
            "
            -- The nodes that match the filter $1, which `Selection::parameter` makes.
            --
            -- A filter that is not set is null. A null in a list admits the nodes without a value.
            -- NOT MATERIALIZED merges this table into the statement, even one that reads it twice.
            WITH matching_nodes AS NOT MATERIALIZED (
                SELECT *
                FROM nodes n
                WHERE is_among(cluster_id, ids_of($1::jsonb -> 'cluster'))
                  AND is_among(pool_id, ids_of($1 -> 'pool'))

                  -- Its state. An archived cluster has no live nodes.
                  AND ($1 ->> 'state' <> 'ended' OR ended_at IS NOT NULL)
                  AND ($1 ->> 'state' <> 'live' OR (
                      ended_at IS NULL
                      AND cluster_id NOT IN (SELECT id FROM clusters WHERE archived_at IS NOT NULL)
                  ))

                  -- It was live at the instant.
                  AND ($1 ->> 'at' IS NULL OR (
                      started_at <= ($1 ->> 'at')::timestamptz
                      AND (ended_at IS NULL OR ended_at > ($1 ->> 'at')::timestamptz)
                      AND cluster_id NOT IN (
                          SELECT id FROM clusters WHERE archived_at < ($1 ->> 'at')::timestamptz
                      )
                  ))

                  -- Its start, its end or some of its life lies in the range.
                  AND ($1 ->> 'from' IS NULL OR CASE $1 ->> 'during'
                      WHEN 'start' THEN started_at >= ($1 ->> 'from')::timestamptz
                      WHEN 'end' THEN ended_at >= ($1 ->> 'from')::timestamptz
                      ELSE ended_at IS NULL OR ended_at >= ($1 ->> 'from')::timestamptz
                  END)
                  AND ($1 ->> 'to' IS NULL OR CASE $1 ->> 'during'
                      WHEN 'end' THEN ended_at < ($1 ->> 'to')::timestamptz
                      ELSE started_at < ($1 ->> 'to')::timestamptz
                  END)

                  -- The search finds one of its names, or its provider id. The index of provider
                  -- ids starts with the cluster, and the join lets it be read once for each.
                  AND (
                      $1 ->> 'pattern' IS NULL
                      OR search LIKE $1 ->> 'pattern'
                      OR ($1 ->> 'provider_id' IS NOT NULL AND id IN (
                          SELECT o.node_id
                          FROM objects o
                          JOIN clusters c ON c.id = o.cluster_id
                          WHERE o.provider_id = $1 ->> 'provider_id'
                      ))
                  )

                  AND is_among(provisioner, texts_of($1 -> 'provisioner'))
                  AND is_among(cloud, texts_of($1 -> 'cloud'))
                  AND is_among(region, texts_of($1 -> 'region'))
                  AND is_among(zone, texts_of($1 -> 'zone'))
                  AND is_among(instance_type, texts_of($1 -> 'instance_type'))
                  AND is_among(arch, texts_of($1 -> 'arch'))
                  AND is_among(os, texts_of($1 -> 'os'))
                  AND is_among(image, texts_of($1 -> 'image'))
                  AND is_among(capacity_type, texts_of($1 -> 'capacity_type'))
                  AND is_among(start_kind, texts_of($1 -> 'start_cause'))
                  AND is_among(end_kind, texts_of($1 -> 'end_cause'))

                  -- Its trouble, which counts only from `trouble_at` on.
                  AND (
                      $1 ->> 'trouble' IS NULL
                      OR (trouble = ANY(texts_of($1 -> 'trouble')) AND trouble_at <= now())
                      OR ($1 -> 'trouble' @> '[null]' AND (trouble IS NULL OR trouble_at > now()))
                  )

                  -- A template that it was launched from, by id or by name. A node can name a
                  -- template that was never seen.
                  AND (
                      $1 ->> 'template' IS NULL
                      OR id IN (
                          SELECT node_id
                          FROM node_templates
                          LEFT JOIN templates t USING (cluster_id, kind, name)
                          WHERE $1 -> 'template' ?| ARRAY[t.id::text, name]
                            AND ($1 ->> 'revision' IS NULL OR revision = ($1 ->> 'revision')::int)
                      )
                      OR (
                          $1 -> 'template' @> '[null]'
                          AND NOT EXISTS (SELECT FROM node_templates WHERE node_id = n.id)
                      )
                  )

                  -- None of the wanted labels has a value that is not allowed. As in costs, a
                  -- Node's label outranks its claim's.
                  AND ($1 -> 'label' = '{}' OR NOT EXISTS (
                      SELECT
                      FROM jsonb_each($1 -> 'label') wanted (key, allowed)
                      LEFT JOIN LATERAL (
                          SELECT body -> 'latest' -> 'labels' ->> wanted.key AS value
                          FROM objects
                          WHERE node_id = n.id AND body -> 'latest' -> 'labels' ? wanted.key
                          ORDER BY resource = 'nodes' DESC, created_at DESC
                          LIMIT 1
                      ) label ON true
                      WHERE NOT wanted.allowed @> jsonb_build_array(label.value)
                  ))

                  -- Whether it has a price. A node without cost lines matches neither answer.
                  AND ($1 ->> 'priced' IS NULL OR EXISTS (
                      SELECT FROM compute_line_at(n.id, coalesce(($1 ->> 'at')::timestamptz, now()))
                      WHERE (rate IS NOT NULL) = ($1 ->> 'priced')::boolean
                  ))
            )
            " + $sql,
            $selection.parameter()
            $(, $parameter)*
        )
    };

    ($($arguments:tt)+) => {
        query_matching!(@query [] $($arguments)+)
    };
}

pub(crate) use query_matching;
