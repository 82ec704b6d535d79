-- Stores the images that a template selects, and records it if they have changed by themselves.
--
-- $1  the template
-- $2  the ids of the images
-- $3  when they were seen
-- $4  the time after which an edit is recent enough to explain new images

-- The change, if one of the template's images has gone and no recent edit explains that. Both
-- parts of this statement see the template as it was before.
WITH recorded_change AS (
    INSERT INTO image_changes (template_id, at, revision, old_images, new_images)
    SELECT t.id, $3, t.live_revision, t.images, $2
    FROM templates t
    JOIN revisions old ON (old.template_id, old.number) = (t.id, t.images_revision)
    JOIN revisions new ON (new.template_id, new.number) = (t.id, t.live_revision)
    WHERE t.id = $1
      AND NOT t.images <@ $2
      AND (new.live_at < $4 OR NOT EXISTS (
          -- The fields that select images, and that the edit has changed.
          SELECT FROM unnest(ARRAY['amiFamily', 'amiSelector', 'amiSelectorTerms']) field
          WHERE old.live_manifest -> 'spec' -> field
              IS DISTINCT FROM new.live_manifest -> 'spec' -> field
      ))
)

UPDATE templates
SET images = $2, images_revision = live_revision
WHERE id = $1 AND images IS DISTINCT FROM $2
