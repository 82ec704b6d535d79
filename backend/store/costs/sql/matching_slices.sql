-- The matching slices, each with its group: its values of the dimensions.
--
-- A slice is one combination of the values that costs can be grouped by. Its level says how many
-- of those dimensions it has.
--
-- $1  the filter: the allowed values of each dimension
-- $2  the level of the slices
-- $3  the dimensions to group by

-- The slices of the level, each with all of its attributes. Clusters and pools go by id.
WITH described_slices AS (
    SELECT s.*,
           attributes || jsonb_build_object(
               'cluster', c.id, 'pool', pool_id, 'pool_name', attributes -> 'pool'
           ) AS all_attributes
    FROM slices s JOIN clusters c ON c.id = s.cluster_id
    WHERE level = $2
),

-- The slices that the filter matches. `NOT EXISTS` would say the same as `bool_and`, but the
-- planner would then expect almost no slice to be left.
chosen_slices AS MATERIALIZED (
    SELECT id, cluster_id, currency, all_attributes
    FROM described_slices
    WHERE $1::jsonb = '{}' OR (
        SELECT bool_and(allowed @> jsonb_build_array(all_attributes -> dimension))
        FROM jsonb_each($1) AS filter (dimension, allowed)
    )
)

SELECT id AS "id!: SliceId",
       cluster_id AS "cluster!: ClusterId",
       currency,
       to_json(ARRAY(
           SELECT all_attributes ->> name
           FROM unnest($3::text[]) WITH ORDINALITY AS dimension (name, place)
           ORDER BY place
       )) AS "group!: Json<Vec<Option<String>>>"
FROM chosen_slices
