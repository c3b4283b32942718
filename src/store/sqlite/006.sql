-- Format 6.

-- What the job's call is for, and digests that are equal for jobs of the same call. `took` is set if it succeeded.
ALTER TABLE jobs ADD COLUMN purpose TEXT;
ALTER TABLE jobs ADD COLUMN call_digest INTEGER;
ALTER TABLE jobs ADD COLUMN timing_digest INTEGER;
ALTER TABLE jobs ADD COLUMN took INTEGER;
CREATE INDEX jobs_by_call ON jobs (call_digest, published_at) WHERE call_digest IS NOT NULL;
CREATE INDEX jobs_by_timing ON jobs (timing_digest, key, took) WHERE took IS NOT NULL;

-- When the minion began the job, or was asked to, if that is not the job's own time. It orders runs of one call.
ALTER TABLE minions ADD COLUMN began_at INTEGER;

-- Every machine, once for each source that manages it.
-- `condition` is null while the minion is forgotten. `overdue_at` is set once its last run is too old.
CREATE TABLE fleet (
    minion          TEXT NOT NULL,
    source_path     TEXT NOT NULL,
    condition       TEXT,
    heard_at        INTEGER,
    forgotten_at    INTEGER,
    last_run_at     INTEGER,
    last_success_at INTEGER,
    overdue_at      INTEGER,
    PRIMARY KEY (minion, source_path)
) STRICT, WITHOUT ROWID;
CREATE INDEX fleet_overdue ON fleet (overdue_at) WHERE overdue_at IS NOT NULL;

-- Each one's latest full runs. Apart from `fleet`, which is narrow enough to be counted from end to end.
CREATE TABLE fleet_runs (
    minion      TEXT NOT NULL,
    source_path TEXT NOT NULL,
    state       TEXT NOT NULL,
    PRIMARY KEY (minion, source_path)
) STRICT;

-- The steps that failed or would change in each one's latest full run, with the start of their streaks.
CREATE TABLE fleet_steps (
    status      TEXT NOT NULL,
    id          TEXT NOT NULL,
    minion      TEXT NOT NULL,
    source_path TEXT NOT NULL,
    since       INTEGER NOT NULL,
    first_jid   TEXT NOT NULL,
    name        TEXT NOT NULL,
    PRIMARY KEY (status, id, minion, source_path)
) STRICT, WITHOUT ROWID;

-- Jobs that those three tables do not reflect yet. The journal works through them, a few at a time.
CREATE TABLE fleet_backlog (job INTEGER PRIMARY KEY) STRICT;
INSERT INTO fleet_backlog SELECT key FROM jobs;
