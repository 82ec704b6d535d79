-- A cluster's latest applied previews that predicted something, newest first. A preview is given if
-- it meets any of $2 to $4.
--
-- $1  the cluster
-- $2  one preview, or null
-- $3  a template that applying changed, or null
-- $4  the names of some pools, of which it is about at least one
-- $5  how many

WITH applies AS (
    SELECT id, prediction, predicted_pools, changed, outcome,
           (outcome ->> 'applied_at')::timestamptz AS applied_at
    FROM previews
    WHERE cluster_id = $1 AND prediction IS NOT NULL AND changed <> '{}'
      -- What was applied only in part is not what was planned.
      AND (outcome -> 'succeeded')::boolean
      AND (id = $2 OR $3 = ANY(changed) OR predicted_pools && $4)
    ORDER BY applied_at DESC, id DESC
    LIMIT $5
),

-- The templates that decide what each apply's pools launch: those that it changed, the pools, and
-- the classes that the pools name.
deciding_templates AS (
    SELECT applies.id AS preview_id, t.id
    FROM applies
    JOIN templates t ON t.id = ANY(applies.changed)

    UNION

    SELECT applies.id, t.id
    FROM applies
    JOIN templates pool
      ON pool.cluster_id = $1
     AND pool.kind IN ('NodePool', 'Provisioner')
     AND pool.name = ANY(applies.predicted_pools)
    JOIN templates t
      ON t.cluster_id = $1
     AND (
         t.id = pool.id
         OR (
             t.kind NOT IN ('NodePool', 'Provisioner')
             AND t.name IN (
                 pool.live #>> '{manifest,spec,template,spec,nodeClassRef,name}',
                 pool.live #>> '{manifest,spec,providerRef,name}'
             )
         )
     )
)

SELECT id AS "preview_id!: PreviewId",
       applied_at AS "applied_at!",
       prediction AS "prediction!: Json<Prediction>",
       (
           SELECT min(r.live_at)
           FROM deciding_templates deciding
           JOIN revisions r ON r.template_id = deciding.id
           WHERE deciding.preview_id = applies.id
             AND r.live_at > applies.applied_at
             -- The apply's own revisions may have gone live a moment after it began.
             AND NOT applies.outcome -> 'changed' @> jsonb_build_array(
                 jsonb_build_object('template_id', r.template_id, 'revision', r.number)
             )
       ) AS next_change_at
FROM applies
ORDER BY applied_at DESC, id DESC
