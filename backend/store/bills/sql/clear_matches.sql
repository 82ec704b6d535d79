-- Deletes all that `reconcile.sql` has derived from a bill, and the requests to do so again.
--
-- $1  the bill
WITH deleted_buckets AS (
    DELETE FROM billed WHERE bill_id = $1
),
deleted_spans AS (
    DELETE FROM billed_spans WHERE bill_id = $1
),
-- No foreign key removes the requests of deleted bills, so they go here too.
deleted_rechecks AS (
    DELETE FROM bill_rechecks WHERE bill_id = $1 OR bill_id NOT IN (SELECT id FROM bills)
)
DELETE FROM unmatched WHERE bill_id = $1
