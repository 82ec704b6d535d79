-- Adds a template's next revision, and returns its number. An archived template comes back.
--
-- $1        the template
-- $2 to $9  the other columns of the revision, in the order below

-- The template, with its count of revisions raised by one.
WITH revised_template AS (
    UPDATE templates
    SET latest_revision = latest_revision + 1, archived_at = NULL
    WHERE id = $1
    RETURNING latest_revision
)

INSERT INTO revisions (
    template_id, number,
    origin, author, message, created_at,
    source, sealed, withheld, is_screened
)
SELECT $1, latest_revision,
       $2, $3, $4, $5,
       $6, $7, $8, $9
FROM revised_template
RETURNING number
