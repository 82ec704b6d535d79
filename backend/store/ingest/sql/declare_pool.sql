-- Stores what a sighting of a pool's object says. If the pool's size has changed or it is being
-- deleted, returns its live and just-ended nodes, whose causes that may explain.
--
-- $1   the pool's id
-- $2   the cluster
-- $3   the pool's provisioner
-- $4   the pool's name
-- $5   the resource of the object, or null if the object is gone
-- $6   the UID of the object, or null if the object is gone
-- $7   the UID of the object in either case
-- $8   the pool's fixed size, if it has one
-- $9   when the object's deletion began, if it has
-- $10  when the object was seen

-- The pool as it was before this statement.
WITH old_pool AS (
    SELECT replicas FROM pools WHERE id = $1
),

-- The pool as the sighting leaves it. It remembers each time that it shrank or was deleted.
new_pool AS (
    INSERT INTO pools AS old (
        id, cluster_id, provisioner, name, declared_by, declared_uid, replicas, deleted_at
    )
    VALUES ($1, $2, $3, $4, $5, $6, $8, array_remove(ARRAY[$9::timestamptz], NULL))
    ON CONFLICT (id) DO UPDATE SET
        declared_by = $5,
        declared_uid = $6,
        replicas = $8,
        shrunk_at = CASE
            WHEN $8 < old.replicas THEN old.shrunk_at || $10::timestamptz
            ELSE old.shrunk_at
        END,
        deleted_at = array_remove(old.deleted_at, $9) || excluded.deleted_at
    -- The deletion of an object changes nothing once another object declares the pool.
    WHERE $6 IS NOT NULL OR coalesce(old.declared_uid = $7, true)
)

SELECT id AS "id!: ObjectId"
FROM nodes
WHERE pool_id = $1
  AND ($9 IS NOT NULL OR $8 IS DISTINCT FROM (SELECT replicas FROM old_pool))
  AND (ended_at IS NULL OR ended_at > coalesce($9, $10) - interval '5 minutes')
