-- Rollups gain the part of their cost that rests on a stand-in price. Only the cost lines know it, so the rollups are
-- made anew from those. Until then queries read the lines, and their answers stay right.
DELETE FROM rollups;
UPDATE ledgers SET rolled_until = '-infinity';

-- The part of rate_seconds whose price is estimated or assumed.
ALTER TABLE rollups ADD COLUMN guessed_rate_seconds numeric NOT NULL;

-- Whether another price stands in for the true one.
CREATE FUNCTION is_guess(basis text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(basis IN ('estimated', 'assumed'), false)
$$;

-- Whether a filter lets a value pass. A null filter is not set, and a null in it stands for having no value.
-- The planner keeps only the branch that applies, so that it can use an index.
CREATE FUNCTION is_among(value anyelement, allowed anyarray) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN allowed IS NULL THEN true
        WHEN array_position(allowed, NULL) IS NOT NULL THEN value IS NULL OR value = ANY(allowed)
        WHEN cardinality(allowed) = 1 THEN value = allowed[1]
        ELSE value = ANY(allowed)
    END
$$;

-- A JSON array as an array of SQL. Anything else gives null.
CREATE FUNCTION texts_of(list jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN jsonb_typeof(list) = 'array' THEN ARRAY(SELECT jsonb_array_elements_text(list)) END
$$;

CREATE FUNCTION ids_of(list jsonb) RETURNS uuid[] LANGUAGE sql IMMUTABLE AS $$
    SELECT texts_of(list)::uuid[]
$$;
