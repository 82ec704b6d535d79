-- Each taking of a job raises it, so that a runner that froze cannot overwrite its successor.
ALTER TABLE jobs ADD claim bigint NOT NULL DEFAULT 0;
