-- Format 3.

-- The name of the token or account that launched the job through jobtide.
ALTER TABLE jobs ADD COLUMN launched_by TEXT;

-- The batches that jobtide has launched, for as long as a wave of theirs may still come.
CREATE TABLE open_batches (
    jid   TEXT PRIMARY KEY,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The jids under which Salt published those batches' waves. Their reports count toward the batch.
CREATE TABLE waves (
    jid   TEXT PRIMARY KEY,
    batch TEXT NOT NULL,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- A minion is expected to run `fun` again by `deadline`, on the clock of `source_path`.
-- `job` set the expectation, and may have been removed since.
CREATE TABLE expectations (
    minion      TEXT NOT NULL,
    fun         TEXT NOT NULL,
    job         INTEGER NOT NULL,
    source_path TEXT NOT NULL,
    deadline    INTEGER NOT NULL,
    state       TEXT NOT NULL,
    PRIMARY KEY (minion, fun)
) STRICT;
CREATE INDEX expectations_by_deadline ON expectations (source_path, deadline);
