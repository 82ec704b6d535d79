-- The token that a request came with, unless it has expired. Its use is noted.
--
-- $1  the hash of the token's secret

-- The use is noted at most once a minute, so that most requests write nothing.
WITH noted_use AS (
    UPDATE tokens
    SET last_used_at = date_trunc('second', now())
    WHERE secret_hash = $1
      AND (expires_at IS NULL OR expires_at > now())
      AND NOT suspended
      AND (last_used_at IS NULL OR last_used_at < now() - interval '1 minute')
)
SELECT name, role, owner_id AS "owner_id: UserId", suspended
FROM tokens
WHERE secret_hash = $1
  AND (expires_at IS NULL OR expires_at > now())
