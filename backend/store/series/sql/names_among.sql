-- Those of some texts that are the name of something in a dimension.
--
-- $1  the dimension
-- $2  the texts
--
-- A name may look like one of the formats in which Grafana writes several values. The dimensions
-- that are missing here hold Kubernetes names and label values, which cannot look like that.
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
