-- A token belongs to a user, and holds no more than that user's role. One without an owner is the operator's.
-- A suspended token does not work until an admin takes it over.
ALTER TABLE tokens
    ADD COLUMN owner_id uuid REFERENCES users,
    ADD COLUMN suspended boolean NOT NULL DEFAULT false;

-- Stored tokens have only their maker's name, which may have passed to another user or token since.
-- The audit log tells who had the name then.
WITH RECURSIVE
-- The subject of each entry is "NAME, as ROLE".
creations AS (
    SELECT id AS entry, actor, regexp_replace(subject, ', as \w+$', '') AS name
    FROM audit_entries
    WHERE action = 'token.create'
),
-- Each token's maker, that maker's maker if it was a token, and so on. Revoked tokens are in the log too.
makers AS (
    SELECT id AS token_id, created_by AS maker, (SELECT max(entry) FROM creations WHERE name = tokens.name) AS entry
    FROM tokens
    UNION ALL
    SELECT makers.token_id, earlier.actor, earlier.entry
    FROM makers, LATERAL (
        SELECT actor, entry FROM creations
        WHERE 'token:' || name = makers.maker AND entry < makers.entry
        ORDER BY entry DESC
        LIMIT 1
    ) earlier
),
first_makers AS (
    SELECT DISTINCT ON (token_id) token_id, maker, entry FROM makers ORDER BY token_id, entry
)
UPDATE tokens
SET owner_id = users.id,
    suspended = users.id IS NULL AND maker NOT IN ('command line', 'token:NODELEDGER_ADMIN_TOKEN')
FROM first_makers
-- If the name was removed afterwards, whoever has it now is someone else.
LEFT JOIN users ON users.name = maker AND NOT EXISTS (
    SELECT FROM audit_entries WHERE action = 'user.remove' AND subject = maker AND id > first_makers.entry
)
WHERE tokens.id = token_id;

INSERT INTO audit_entries (actor, action, subject)
SELECT 'upgrade', 'token.suspend', name || ', whose maker was removed' FROM tokens WHERE suspended ORDER BY name;

-- Makers who were demoted take their tokens down with them.
WITH lowered AS (
    UPDATE tokens
    SET role = users.role
    FROM users
    WHERE users.id = tokens.owner_id
      AND array_position('{viewer,editor,admin}'::text[], tokens.role)
        > array_position('{viewer,editor,admin}'::text[], users.role)
    RETURNING tokens.name, tokens.role
)
INSERT INTO audit_entries (actor, action, subject)
SELECT 'upgrade', 'token.set-role', name || ', to ' || role FROM lowered ORDER BY name;
