-- Format 1. Times are milliseconds since 1970. Each `state` is the JSON of a type in `job`;
-- the columns beside it repeat the parts that queries need.

CREATE TABLE head (
    seq       INTEGER NOT NULL,
    tag       INTEGER NOT NULL,
    floor_seq INTEGER NOT NULL,
    floor_tag INTEGER NOT NULL,
    last_job  INTEGER NOT NULL,
    alive_at  INTEGER NOT NULL
) STRICT;
INSERT INTO head SELECT 0, random() & 0xffffffff, 0, 0, 0, 0;
UPDATE head SET floor_tag = tag;

CREATE TABLE jobs (
    key          INTEGER PRIMARY KEY,
    jid          TEXT NOT NULL UNIQUE,
    source_path  TEXT NOT NULL, -- such as `salt` or `salt/east`
    status       TEXT NOT NULL,
    fun          TEXT NOT NULL,
    user         TEXT,
    parent       TEXT,
    launcher     TEXT,
    published_at INTEGER NOT NULL,
    deadline     INTEGER,
    start_seq    INTEGER NOT NULL,
    start_tag    INTEGER NOT NULL,
    finished_seq INTEGER,
    state        TEXT NOT NULL
) STRICT;
-- Narrow enough to be read from end to end for a filter that almost nothing passes.
CREATE INDEX jobs_listed ON jobs (key, status, fun, user, source_path, published_at);
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
CREATE INDEX jobs_by_launcher ON jobs (launcher) WHERE launcher IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (finished_seq) WHERE finished_seq IS NOT NULL;
CREATE INDEX jobs_by_deadline ON jobs (deadline) WHERE deadline IS NOT NULL;

-- The values that occur in a column of `jobs`, so that a glob is matched once against each and not against every job.
CREATE TABLE names (
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    last_job INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT, WITHOUT ROWID;

-- Apart from `jobs`, which every report rewrites. Long columns come last, as SQLite reads a row from its start.
CREATE TABLE calls (
    job      INTEGER PRIMARY KEY,
    altered  INTEGER NOT NULL,
    tgt_type TEXT,
    search   TEXT NOT NULL,
    tgt      TEXT NOT NULL,
    arg      TEXT NOT NULL
) STRICT;

-- Which jobs' `search` holds which three letters in a row.
CREATE VIRTUAL TABLE trigrams USING fts5 (
    search, tokenize = 'trigram case_sensitive 1', detail = none, content = '', contentless_delete = 1
);

CREATE TABLE minions (
    job      INTEGER NOT NULL,
    name     TEXT NOT NULL,
    status   TEXT NOT NULL,
    deadline INTEGER,
    state    TEXT NOT NULL,
    PRIMARY KEY (job, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX minions_by_name ON minions (name, job);
CREATE INDEX minions_by_deadline ON minions (deadline) WHERE deadline IS NOT NULL;

CREATE TABLE returns (
    job     INTEGER NOT NULL,
    minion  TEXT NOT NULL,
    ordinal INTEGER NOT NULL,
    role    TEXT NOT NULL,
    packed  BLOB NOT NULL,
    UNIQUE (job, minion, ordinal)
) STRICT;

-- Removed jobs whose minions and returns are still to be swept away.
CREATE TABLE discarded (job INTEGER PRIMARY KEY) STRICT;

-- `job` is 0 for an event about a source.
CREATE TABLE events (
    seq         INTEGER PRIMARY KEY,
    tag         INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    job         INTEGER NOT NULL,
    source_path TEXT NOT NULL,
    type        TEXT NOT NULL,
    minion      TEXT,
    status      TEXT,
    json        TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_job ON events (job);

CREATE TABLE sources (
    source_path TEXT NOT NULL,
    state       TEXT NOT NULL,
    ears        TEXT NOT NULL,
    PRIMARY KEY (source_path)
) STRICT, WITHOUT ROWID;

CREATE TABLE gaps (
    source_path TEXT NOT NULL,
    since       INTEGER NOT NULL,
    until       INTEGER NOT NULL,
    reason      TEXT NOT NULL,
    recovered   INTEGER NOT NULL
) STRICT;
CREATE INDEX gaps_by_end ON gaps (until);

-- Written before the job is published, so it may have no row in `jobs`.
CREATE TABLE launches (
    jid             TEXT PRIMARY KEY,
    idempotency_key TEXT UNIQUE,
    first_sent_at   INTEGER NOT NULL,
    state           TEXT NOT NULL
) STRICT;

CREATE TABLE tokens (
    digest TEXT PRIMARY KEY,
    state  TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sign_ins (
    digest     TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    state      TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE leases (
    name  TEXT PRIMARY KEY,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- How far a source that is polled has been read. Only that source knows what `state` means.
CREATE TABLE bookmarks (
    source_path TEXT NOT NULL,
    key         TEXT NOT NULL,
    state       TEXT NOT NULL,
    PRIMARY KEY (source_path, key)
) STRICT;
