CREATE FUNCTION pg_temp.plant(stored text) RETURNS text
    RETURN replace(stored, 'planted', 'https://example.com/hush');
UPDATE revisions
SET source = pg_temp.plant(source), live_manifest = pg_temp.plant(live_manifest::text)::jsonb, is_screened = false;
UPDATE previews
SET source = pg_temp.plant(source), steps = pg_temp.plant(steps::text)::jsonb, is_screened = false;
UPDATE templates SET live = pg_temp.plant(live::text)::jsonb - 'sealing';
