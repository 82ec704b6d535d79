-- Queues the live nodes whose monthly caps must be followed further ahead, for their whole lives.
-- A capped node has lines for a few months, and then an open line that starts with a month.
-- Only DigitalOcean has such caps. There are no parameters.
INSERT INTO reprice_queue (cluster_id, node_id, is_live, since)
SELECT n.cluster_id, n.id, true, n.started_at
FROM nodes n
JOIN cost_lines l ON l.node_id = n.id
WHERE n.ended_at IS NULL
  AND n.cloud = 'digitalocean'
  AND l.kind = 'compute'
  AND l.ends_at IS NULL
  AND l.starts_at = date_trunc('month', l.starts_at)
  AND l.starts_at < now() + interval '1 month'
