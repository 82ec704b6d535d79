-- Set while a watch is broken: its last sign of life. The probe may have moved `watched_until` beyond that before the
-- break was noticed, and moves it no further.
ALTER TABLE watches ADD COLUMN paused_since timestamptz;

-- Objects whose present state Postgres refused. A row goes when its object is stored, or is deleted.
CREATE TABLE left_out_objects (
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    uid text NOT NULL,
    resource text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (cluster_id, uid)
);
