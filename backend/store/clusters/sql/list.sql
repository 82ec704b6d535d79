-- Every cluster, archived ones last, with the state of each of its watches.
SELECT c.id, c.name, c.source, c.uid, c.changed_uid, c.version, c.problem, c.problem_since,
       c.apply_enabled, c.created_at, c.archived_at, c.restored_at,
       c.clock_differences AS "clock_differences: Json<Vec<ClockDifference>>",
       -- These two tell how long the cluster's collector has been silent.
       lease.renewed_at,
       now() AS "now!",
       (
           SELECT coalesce(jsonb_agg(watch), '[]')
           FROM (
               SELECT w.resource, w.state, w.detail, w.watched_until,
                      -- The names of the first objects that could not be stored.
                      ARRAY(
                          SELECT o.name
                          FROM left_out_objects o
                          WHERE o.cluster_id = c.id AND o.resource = w.resource
                          ORDER BY o.name
                          LIMIT 100
                      ) AS left_out
               FROM watches w
               WHERE w.cluster_id = c.id
           ) watch
       ) AS "watches!: Json<Vec<Watch>>"
FROM clusters c
JOIN leases lease ON lease.cluster_id = c.id
ORDER BY c.archived_at DESC NULLS FIRST, c.name
