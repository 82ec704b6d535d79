-- The columns that were there hold what viewers may see. `sealed` has the whole, encrypted, and `withheld` says why
-- the clear columns lack something. A row that is not screened may have secrets in clear: earlier releases wrote it,
-- or a server without a key. The next start with a key seals it.
ALTER TABLE revisions
    ADD COLUMN sealed bytea,
    ADD COLUMN withheld text,
    ADD COLUMN is_screened boolean NOT NULL DEFAULT false;
CREATE INDEX revisions_unscreened ON revisions (template_id, number) WHERE NOT is_screened;

ALTER TABLE previews
    ADD COLUMN sealed bytea,
    -- The whole error of the outcome, in which a cluster may quote a secret.
    ADD COLUMN sealed_error bytea,
    ADD COLUMN withheld text,
    ADD COLUMN is_screened boolean NOT NULL DEFAULT false;
CREATE INDEX previews_unscreened ON previews (id) WHERE NOT is_screened;

-- The last saved edit and what it changes, until the cluster has those changes.
ALTER TABLE templates
    ADD COLUMN unapplied_revision integer,
    ADD COLUMN unapplied_edit jsonb;

-- Earlier releases left the manifest of a finished apply here, in clear.
UPDATE templates SET pending_revision = NULL, pending_manifest = NULL;
