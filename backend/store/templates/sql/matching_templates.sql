-- The ids of a page of the templates that a filter matches, by name. A filter that is not set is
-- null.
--
-- $1      the ids of the clusters, as a JSON list; a null in it admits drafts
-- $2      whether the archived templates are wanted, in place of the others
-- $3      the kinds, as a JSON list, in upper or lower case
-- $4      the exact name
-- $5      a pattern for the name
-- $6, $7  the name and the id of the last template on the page before
-- $8      the most rows
SELECT t.id
FROM templates t
LEFT JOIN clusters c ON c.id = t.cluster_id
WHERE is_among(t.cluster_id, ids_of($1))
  -- The templates of an archived cluster are listed only if that cluster is asked for.
  AND (c.archived_at IS NULL OR ids_of($1) IS NOT NULL)
  AND (t.archived_at IS NOT NULL) = $2
  AND is_among(lower(t.kind), texts_of(lower($3::jsonb::text)::jsonb))
  AND ($4::text IS NULL OR t.name = $4)
  AND ($5::text IS NULL OR lower(t.name) LIKE $5)
  AND ($6::text IS NULL OR (t.name, t.id) > ($6, $7))
ORDER BY t.name, t.id
LIMIT $8
