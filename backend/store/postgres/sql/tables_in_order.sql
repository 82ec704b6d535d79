-- The tables of the current schema with their columns, each after the tables that it refers to.
WITH RECURSIVE
-- A table has a row for each way to it along foreign keys, with the length of that way.
depths AS (
    SELECT oid, 0 AS depth
    FROM pg_class
    WHERE relkind = 'r'
      AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
      AND relname <> '_sqlx_migrations'
    UNION
    SELECT conrelid, depth + 1
    FROM depths
    JOIN pg_constraint ON confrelid = depths.oid AND conrelid <> confrelid
)
SELECT quote_ident(relname) AS "name!",
       (
           -- They are in the order of their names, which does not depend on the table's past.
           SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname)
           FROM pg_attribute
           WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
       ) AS "columns!"
FROM depths
JOIN pg_class class ON class.oid = depths.oid
GROUP BY class.oid, relname
ORDER BY max(depth), relname
