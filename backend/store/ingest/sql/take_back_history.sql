-- Takes back the times of a cluster that lie in the future. Its watches, Nodes and claims are
-- corrected elsewhere.
--
-- $1  the cluster
-- $2  now
-- $3  the latest time that can be true
-- $4  the last instant at which the cluster was watched by a sound clock

-- A pod that ended in the future ends when it was last known to run.
WITH corrected_pods AS (
    UPDATE pods
    SET created_at = least(created_at, $2),
        scheduled_at = CASE WHEN scheduled_at > $2 THEN $2 ELSE scheduled_at END,
        run_since = CASE WHEN run_since > $2 THEN $2 ELSE run_since END,
        ended_at = CASE
            WHEN ended_at > $3 THEN least(greatest($4, created_at, scheduled_at), $2)
            ELSE ended_at
        END,
        times_corrected = true
    WHERE cluster_id = $1 AND greatest(created_at, scheduled_at, run_since, ended_at) > $3
),

-- A pod that was resized in the future was resized now.
corrected_runs AS (
    UPDATE earlier_runs SET run.starts_at = least((run).starts_at, $2), run.ends_at = $2
    WHERE cluster_id = $1 AND (run).ends_at > $3
),

-- An event keeps its wrong time in `stated_at`.
corrected_events AS (
    UPDATE events
    SET at = least(at, $2),
        last_at = $2,
        stated_at = coalesce(stated_at, last_at),
        body = body || jsonb_build_object('at', least(at, $2), 'last_at', $2)
    WHERE cluster_id = $1 AND last_at > $3
),

-- A failure of the future happened now.
corrected_failures AS (
    UPDATE failures SET at = $2 WHERE cluster_id = $1 AND at > $3
),

-- A template goes back to the sound clock, so that its next sighting counts as newer.
corrected_templates AS (
    UPDATE templates SET seen_at = $4 WHERE cluster_id = $1 AND seen_at > $3
),

-- A revision of the future was made, or took effect, now.
corrected_revisions AS (
    UPDATE revisions
    SET created_at = least(created_at, $2),
        live_at = CASE WHEN live_at > $3 THEN $2 ELSE live_at END
    WHERE template_id IN (SELECT id FROM templates WHERE cluster_id = $1)
      AND greatest(created_at, live_at) > $3
),

-- So did a change of a template's images.
corrected_image_changes AS (
    UPDATE image_changes SET at = $2
    WHERE template_id IN (SELECT id FROM templates WHERE cluster_id = $1) AND at > $3
),

-- The API server's versions that start in the future.
future_versions AS (
    DELETE FROM cluster_versions WHERE cluster_id = $1 AND since > $3
    RETURNING since, version
),

-- The last of those versions holds from now on.
current_version AS (
    INSERT INTO cluster_versions (cluster_id, since, version)
    SELECT $1, $2, version FROM future_versions ORDER BY since DESC LIMIT 1
    ON CONFLICT (cluster_id, since) DO UPDATE SET version = excluded.version
)

UPDATE clusters
SET first_contact_at = least(first_contact_at, $2), created_at = least(created_at, $2)
WHERE id = $1 AND greatest(first_contact_at, created_at) > $3
