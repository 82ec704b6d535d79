ALTER TABLE previews
    -- What the planner expects to follow, which is compared with what did once the preview is applied.
    -- It is apart from `body`, which can be megabytes long. Null if nothing was predicted.
    ADD COLUMN prediction jsonb,
    -- The names of the pools that the prediction is about.
    ADD COLUMN predicted_pools text[];
CREATE INDEX previews_predicting ON previews (cluster_id) WHERE prediction IS NOT NULL AND changed <> '{}';
