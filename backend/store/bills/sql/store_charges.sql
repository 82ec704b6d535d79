-- Stores the charges of one batch. A charge is the sum of one or more rows of a bill, and keeps the
-- hashes of each.
--
-- $1 to $7   one array for each column of `new_charges`, with an element for each charge
-- $8         for each row of the bill, the number of its charge
-- $9 to $11  for each row of the bill, its three hashes

-- The charges, numbered from 1.
WITH new_charges AS (
    SELECT *
    FROM unnest(
        $1::uuid[], $2::timestamptz[], $3::timestamptz[], $4::text[], $5::text[],
        $6::numeric[], $7::numeric[]
    ) WITH ORDINALITY AS charge (
        scope_id, starts_at, ends_at, service, instance,
        invoiced, amortised, charge_number
    )
),

-- The hashes of each charge's rows. The three lists are filled in one pass, so they are in step.
hash_lists AS (
    SELECT charge_number,
           array_agg(subject) AS subjects,
           array_agg(line) AS lines,
           array_agg(fingerprint) AS fingerprints
    FROM unnest($8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[])
        AS bill_row (charge_number, subject, line, fingerprint)
    GROUP BY charge_number
)

INSERT INTO charges (
    scope_id, starts_at, ends_at, service, instance, invoiced, amortised,
    subjects, lines, fingerprints
)
SELECT scope_id, starts_at, ends_at, service, instance, invoiced, amortised,
       subjects, lines, fingerprints
FROM new_charges
JOIN hash_lists USING (charge_number)
