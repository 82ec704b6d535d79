-- Set while a watch is broken: its last sign of life. The probe may have moved `watched_until` beyond that before the
-- break was noticed, and moves it no further.
ALTER TABLE watches ADD COLUMN paused_since timestamptz;
