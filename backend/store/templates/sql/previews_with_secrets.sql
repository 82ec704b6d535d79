-- The previews that may hold a template's secrets, locked until the transaction ends.
--
-- $1, $2  the template's kind and name
-- $3      its cluster, or null for a draft
SELECT id AS "id: PreviewId"
FROM previews
WHERE (sealed IS NOT NULL OR NOT is_screened)
  -- A draft can have been previewed in any cluster. Once applied, the preview is of that cluster's
  -- own template.
  AND (cluster_id = $3 OR ($3 IS NULL AND outcome IS NULL))
  -- A preview that was not valid may lack the steps that tell what it was of.
  AND (
      steps = '[]'
      OR steps @> jsonb_build_array(jsonb_build_object('kind', $1::text, 'name', $2::text))
  )
ORDER BY id
FOR NO KEY UPDATE
