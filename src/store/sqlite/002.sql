-- Format 2. Deadlines are on a clock for each source, which stands still while that source is not heard.
-- A source without a row here is on the wall clock, as all were in format 1, so no deadline changes.

CREATE TABLE clocks (
    source_path TEXT PRIMARY KEY,
    state       TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The source of the minion's job. It is set only while the minion has a deadline.
ALTER TABLE minions ADD COLUMN source_path TEXT;
UPDATE minions SET source_path = (SELECT source_path FROM jobs WHERE key = job) WHERE deadline IS NOT NULL;

-- Deadlines on different clocks cannot be compared.
DROP INDEX minions_by_deadline;
CREATE INDEX minions_by_deadline ON minions (source_path, deadline) WHERE deadline IS NOT NULL;
DROP INDEX jobs_by_deadline;
CREATE INDEX jobs_by_deadline ON jobs (source_path, deadline) WHERE deadline IS NOT NULL;
