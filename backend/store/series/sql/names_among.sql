-- Those of the texts $2 that something of the dimension $1 has as its name.
-- The other dimensions hold Kubernetes names and label values, which have no character that a format would use.
SELECT given AS "name!"
FROM unnest($2::text[]) AS given
WHERE CASE $1::text
    WHEN 'cluster' THEN given IN (SELECT name FROM clusters)
    -- A node group that never grew is known only from its failures.
    WHEN 'pool' THEN given IN (SELECT name FROM pools) OR given IN (SELECT pool FROM failures)
    WHEN 'image' THEN given IN (SELECT DISTINCT image FROM nodes)
    WHEN 'template' THEN given IN (SELECT name FROM templates)
    WHEN 'name' THEN given IN (SELECT name FROM templates)
END
