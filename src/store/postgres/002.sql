-- Format 2: the changes of `sqlite/002.sql`, whose comments hold here too.

CREATE TABLE clocks (
    source_path text COLLATE "C" PRIMARY KEY,
    state       text NOT NULL
);

ALTER TABLE minions ADD COLUMN source_path text;
UPDATE minions SET source_path = jobs.source_path FROM jobs WHERE key = job AND minions.deadline IS NOT NULL;

DROP INDEX minions_deadline_idx;
CREATE INDEX ON minions (source_path, deadline) WHERE deadline IS NOT NULL;
DROP INDEX jobs_deadline_idx;
CREATE INDEX ON jobs (source_path, deadline) WHERE deadline IS NOT NULL;
