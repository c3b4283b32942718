-- Format 5.

-- What minions print. `seq` counts within the job. `stream` is null for a mark of ours.
-- `line` and `start_byte` say how much the minion had printed before. `packed` is the text, or a zstd frame of it.
CREATE TABLE output (
    job        INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    tag        INTEGER NOT NULL,
    minion     TEXT NOT NULL,
    time       INTEGER NOT NULL,
    stream     TEXT,
    part       INTEGER,
    line       INTEGER NOT NULL,
    start_byte INTEGER NOT NULL,
    bytes      INTEGER NOT NULL,
    packed     BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX output_by_job ON output (job, seq);
CREATE INDEX output_by_minion ON output (job, minion, seq, line);

-- How far each minion's output has come. `deadline` is on the clock of `source_path`.
CREATE TABLE output_states (
    job         INTEGER NOT NULL,
    minion      TEXT NOT NULL,
    source_path TEXT,
    deadline    INTEGER,
    last_line   TEXT NOT NULL,
    encrypted   BLOB NOT NULL,
    PRIMARY KEY (job, minion)
) STRICT;
CREATE INDEX output_states_by_deadline ON output_states (deadline) WHERE deadline IS NOT NULL;

-- The fingerprints of each job's secrets.
CREATE TABLE job_secrets (
    job   INTEGER PRIMARY KEY,
    state TEXT NOT NULL
) STRICT;

-- The key of those fingerprints, and of `output_states.encrypted`.
CREATE TABLE keys (
    name  TEXT PRIMARY KEY,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;
