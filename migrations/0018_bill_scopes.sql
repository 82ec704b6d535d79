ALTER TABLE bills
    -- The columns that were read. Empty for a bill of an earlier release, whose charges have no marks.
    ADD COLUMN columns text[] NOT NULL DEFAULT '{}',
    -- How many files its delivery has, for as long as it waits for some of them.
    ADD COLUMN awaited_parts integer,
    ADD COLUMN ends_at timestamptz,
    ADD COLUMN ends_inferred boolean NOT NULL DEFAULT false;

-- What a bill says of one sub-account in one billing period and currency. It counts or is replaced as a whole.
CREATE TABLE bill_scopes (
    id uuid PRIMARY KEY,
    bill_id uuid NOT NULL REFERENCES bills ON DELETE CASCADE,
    provider text NOT NULL,
    account text NOT NULL,
    -- Null if the bill does not say. It then overlaps every sub-account.
    sub_account text,
    period timestamptz NOT NULL,
    currency text NOT NULL,
    -- Ids as they are compared: Azure varies their case, and spreadsheets drop their leading zeros.
    -- Each cloud has several names, which change with the form and version of its export.
    account_key text NOT NULL GENERATED ALWAYS AS (
        CASE WHEN provider ~ '^(aws|amazon)' THEN 'aws'
             WHEN provider ~ '^(azure|microsoft)' THEN 'azure'
             WHEN provider ~ '^(gcp|google)' THEN 'gcp'
             WHEN provider ~ '^(oci|oracle)' THEN 'oci'
             ELSE provider END
        || ' ' || ltrim(lower(account), '0')) STORED,
    sub_account_key text GENERATED ALWAYS AS (ltrim(lower(sub_account), '0')) STORED,
    -- These two are set once the whole file has been read. A delivery without a name has its bill's id.
    delivery text,
    amortised numeric NOT NULL DEFAULT 0,
    -- Its delivery's place among those that overlap it; the highest is the newest. Null until the delivery is whole.
    place bigint,
    replaced_by uuid REFERENCES bills ON DELETE SET NULL,
    replaced_at timestamptz,
    -- Whether its charges were deleted, some time after it was replaced.
    is_discarded boolean NOT NULL DEFAULT false,
    counts boolean NOT NULL GENERATED ALWAYS AS (place IS NOT NULL AND replaced_by IS NULL) STORED
);
CREATE INDEX bill_scopes_bill ON bill_scopes (bill_id);
CREATE INDEX bill_scopes_delivery ON bill_scopes (delivery);
CREATE INDEX bill_scopes_place ON bill_scopes (account_key, period, sub_account_key);
CREATE INDEX bill_scopes_replaced_by ON bill_scopes (replaced_by);

-- The scopes that overlap this one, and itself. One without a sub-account overlaps all of its account and period.
-- Each case is a lookup of its own, so that an export of many sub-accounts takes linear time.
CREATE FUNCTION overlapping_scopes(own bill_scopes) RETURNS SETOF bill_scopes LANGUAGE sql STABLE AS $$
    SELECT * FROM bill_scopes WHERE account_key = own.account_key AND period = own.period
                                AND sub_account_key = own.sub_account_key
    UNION ALL
    SELECT * FROM bill_scopes WHERE account_key = own.account_key AND period = own.period
                                AND sub_account_key IS NULL AND own.sub_account_key IS NOT NULL
    UNION ALL
    SELECT * FROM bill_scopes WHERE account_key = own.account_key AND period = own.period
                                AND own.sub_account_key IS NULL
    OFFSET 0
$$;

INSERT INTO bill_scopes (id, bill_id, provider, account, period, currency, delivery, amortised, place)
SELECT gen_random_uuid(), b.id, c.provider, c.account, c.period, c.currency,
       CASE WHEN b.digest IS NOT NULL THEN coalesce(b.delivery, b.id::text) END,
       sum(c.amortised),
       CASE WHEN b.digest IS NOT NULL THEN 0 END
FROM bills b JOIN charges c ON c.bill_id = b.id
GROUP BY b.id, c.provider, c.account, c.period, c.currency;

-- Charges now belong to a scope. The table is written anew, so that it leaves no dead rows.
ALTER TABLE charges RENAME TO earlier_charges;
DROP INDEX charges_instance;
DROP INDEX charges_scope;

-- A bill's rows. Those of machines keep their time; the others are summed by day and service.
CREATE TABLE charges (
    scope_id uuid NOT NULL,
    starts_at timestamptz NOT NULL,
    -- Set for a machine.
    ends_at timestamptz,
    service text NOT NULL,
    instance text,
    invoiced numeric NOT NULL,
    amortised numeric NOT NULL,
    -- The marks of each row in the sum; see backend/domain/bill/charge.rs.
    subjects bigint[],
    lines bigint[],
    fingerprints bigint[]
);

-- Earlier releases gave a machine the rows of any service that named it. Only the compute service's stay its own.
INSERT INTO charges (scope_id, starts_at, service, instance, invoiced, amortised)
SELECT s.id,
       CASE WHEN is_compute THEN c.starts_at ELSE date_trunc('day', c.starts_at, 'UTC') END,
       c.service,
       CASE WHEN is_compute THEN c.instance END,
       c.invoiced,
       c.amortised
FROM earlier_charges c
JOIN bill_scopes s USING (bill_id, provider, account, period, currency)
CROSS JOIN LATERAL (
    SELECT c.service !~* 'licens' AND c.service ~* ('^$|^compute$|' || CASE
        WHEN c.instance LIKE 'i-%' THEN 'ec2|elastic compute cloud'
        WHEN c.instance LIKE '/%' THEN 'virtual machine|microsoft\.compute'
        ELSE 'compute engine|droplet|kubernetes' END) AS is_compute
) service;

DROP TABLE earlier_charges;
ALTER TABLE charges ADD FOREIGN KEY (scope_id) REFERENCES bill_scopes ON DELETE CASCADE;
CREATE INDEX charges_scope ON charges (scope_id);
CREATE INDEX charges_instance ON charges (instance) WHERE instance IS NOT NULL;

-- Earlier releases added a refreshed export to the older one if both had the same delivery. A bill was refreshed if
-- later ones of its delivery have all of its charges, and most of them with the same amount. It is now replaced.
WITH sums AS (
    SELECT s.id, s.bill_id, s.delivery, s.account_key, s.period, s.currency, c.service, c.instance, c.starts_at,
           sum(c.amortised) AS amortised
    FROM bill_scopes s JOIN charges c ON c.scope_id = s.id
    WHERE s.delivery IN (SELECT delivery FROM bill_scopes GROUP BY delivery HAVING count(DISTINCT bill_id) > 1)
    GROUP BY s.id, c.service, c.instance, c.starts_at
), followed AS (
    SELECT id, bill_id, instance, amortised,
           lead(bill_id) OVER same_charge AS next_bill_id,
           lead(amortised) OVER same_charge AS next_amortised
    FROM sums
    WINDOW same_charge AS (PARTITION BY delivery, account_key, period, currency, service, instance, starts_at ORDER BY bill_id)
), refreshed AS (
    SELECT id, max(next_bill_id::text)::uuid AS next_bill_id, dense_rank() OVER (ORDER BY bill_id DESC) AS age
    FROM followed WHERE amortised <> 0
    GROUP BY id, bill_id
    HAVING count(next_bill_id) = count(*) AND 2 * count(*) FILTER (WHERE next_amortised = amortised) > count(*)
       -- Without a machine, the same charges can be those of another sub-account.
       AND bool_or(instance IS NOT NULL)
)
UPDATE bill_scopes s
SET delivery = s.bill_id::text, place = -age, replaced_by = next_bill_id, replaced_at = now()
FROM refreshed WHERE refreshed.id = s.id;

-- Ends the machines' charges that came without an end: with their day if the bill is a daily one, and else with their hour.
-- In a daily bill no machine has two starts in a day; and all start at midnight, or some do and a machine has several days.
CREATE FUNCTION infer_charge_ends(bill uuid) RETURNS void LANGUAGE sql AS $$
    WITH machines AS (
        SELECT count(DISTINCT c.starts_at) AS starts,
               count(DISTINCT date_trunc('day', c.starts_at, 'UTC')) AS days,
               count(DISTINCT c.starts_at) FILTER (WHERE c.starts_at = date_trunc('day', c.starts_at, 'UTC')) AS midnights
        FROM bill_scopes s JOIN charges c ON c.scope_id = s.id
        WHERE s.bill_id = bill AND c.instance IS NOT NULL AND c.ends_at IS NULL
        GROUP BY c.instance
    ), grain AS MATERIALIZED (
        SELECT bool_and(starts = days) AND (bool_and(midnights = starts) OR bool_or(midnights > 0 AND days > 1)) AS is_daily
        FROM machines
    ), ended AS (
        UPDATE charges
        SET ends_at = CASE WHEN (TABLE grain) THEN date_trunc('day', starts_at, 'UTC') + interval '24 hours'
                           ELSE date_trunc('hour', starts_at, 'UTC') + interval '1 hour' END
        WHERE scope_id IN (SELECT id FROM bill_scopes WHERE bill_id = bill) AND instance IS NOT NULL AND ends_at IS NULL
    )
    UPDATE bills SET ends_inferred = true WHERE id = bill AND (TABLE grain) IS NOT NULL
$$;
SELECT infer_charge_ends(id) FROM bills;

-- The rows of some older and some newer scopes, made ready to be matched by grouping them by `ground` and a mark.
-- A ground is a set of scopes that overlap, and only those with both an older and a newer scope are returned.
-- Where their files have different columns their marks cannot match, so the machine or service and its start stand in.
CREATE FUNCTION rows_side_by_side(older uuid[], newer uuid[])
RETURNS TABLE (
    ground bigint, is_newer boolean, bill_id uuid, what text, starts_at timestamptz,
    subject bigint, line bigint, fingerprint bigint,
    -- Set where a service's whole day stands in for its rows.
    amount_of_day numeric
) LANGUAGE sql STABLE AS $$
    WITH sides AS (
        SELECT s.id, s.bill_id, s.account_key, s.period, b.columns, side.is_newer,
               CASE WHEN bool_and(s.sub_account IS NOT NULL) OVER (PARTITION BY s.account_key, s.period)
                    THEN s.sub_account_key END AS sub_account_key
        FROM (SELECT unnest(older), false UNION ALL SELECT unnest(newer), true) side (id, is_newer)
        JOIN bill_scopes s USING (id)
        JOIN bills b ON b.id = s.bill_id
    ), grounds AS (
        SELECT id, bill_id, is_newer,
               dense_rank() OVER (ORDER BY account_key, period, sub_account_key) AS ground,
               bool_or(is_newer) OVER ground AND NOT bool_and(is_newer) OVER ground AS has_both,
               min(columns) OVER ground = max(columns) OVER ground AS is_alike
        FROM sides
        WINDOW ground AS (PARTITION BY account_key, period, sub_account_key)
    )
    SELECT g.ground, g.is_newer, g.bill_id, coalesce(c.instance, c.service), c.starts_at, mark.*
    FROM grounds g
    JOIN charges c ON c.scope_id = g.id
    CROSS JOIN LATERAL (
        SELECT *, NULL::numeric FROM unnest(c.subjects, c.lines, c.fingerprints) WHERE g.is_alike
        UNION ALL
        SELECT stand_in, stand_in, CASE WHEN c.invoiced <> 0 OR c.amortised <> 0 THEN stand_in END,
               CASE WHEN c.instance IS NULL THEN c.amortised END
        FROM hashtextextended(coalesce(c.instance, c.service), extract(epoch FROM c.starts_at)::bigint) stand_in
        WHERE NOT g.is_alike
    ) mark
    WHERE g.has_both
$$;

-- False for a charge that no estimate can be held against: its node did not run then, or it had not ended when it was imported.
ALTER TABLE billed ADD COLUMN is_compared boolean NOT NULL DEFAULT false;

-- Derived: the stretches of time in which a node's charges on a bill are compared.
CREATE TABLE billed_spans (
    bill_id uuid NOT NULL REFERENCES bills ON DELETE CASCADE,
    node_id uuid NOT NULL,
    during tstzrange NOT NULL
);
CREATE INDEX billed_spans_bill ON billed_spans (bill_id);
CREATE INDEX billed_spans_node ON billed_spans (node_id);
CREATE INDEX billed_spans_time ON billed_spans USING gist (during);

UPDATE bills SET is_stale = true;
