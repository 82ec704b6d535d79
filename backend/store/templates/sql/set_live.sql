-- Makes a revision the one that its cluster has.
--
-- $1  the template
-- $2  the number of the revision
-- $3  when it took effect
-- $4  its manifest as the cluster has it
-- $5  what it passes on to its nodes
-- $6  whether nodeledger applied it, which ends the pending apply

-- The revision. If it has been live before, it keeps the time at which it first was.
WITH updated_revision AS (
    UPDATE revisions
    SET live_at = coalesce(live_at, $3), live_manifest = $4, legacy = $5
    WHERE template_id = $1 AND number = $2
)

UPDATE templates
SET live_revision = $2,
    applied_revision = CASE WHEN $6 THEN $2 ELSE applied_revision END,
    pending_revision = CASE WHEN NOT $6 THEN pending_revision END,
    pending_manifest = CASE WHEN NOT $6 THEN pending_manifest END
WHERE id = $1
