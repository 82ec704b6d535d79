-- The first page's time to ready is read from this alone.
CREATE INDEX nodes_ready ON nodes (started_at, seconds_to_ready) WHERE seconds_to_ready IS NOT NULL;

-- A day's row is updated every hour, and should stay on its page.
ALTER TABLE rollups SET (fillfactor = 80);

CREATE INDEX nodes_cluster_live ON nodes (cluster_id) WHERE ended_at IS NULL;
