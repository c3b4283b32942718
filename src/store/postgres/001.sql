-- Format 1: the tables of `sqlite/001.sql`, with their columns in the same order, and its comments hold here too.
-- What may hold a zero byte is `bytea`. Names sort by their bytes, as they do in SQLite.

CREATE TABLE head (
    seq       bigint NOT NULL,
    tag       bigint NOT NULL,
    floor_seq bigint NOT NULL,
    floor_tag bigint NOT NULL,
    last_job  bigint NOT NULL,
    alive_at  bigint NOT NULL,
    -- An estimate of what the rows take. The files' size would not fall when rows are removed.
    bytes     bigint NOT NULL,
    format    bigint NOT NULL
);
INSERT INTO head VALUES (0, floor(random() * 4294967296), 0, 0, 0, 0, 0, 0);
UPDATE head SET floor_tag = tag;

CREATE TABLE jobs (
    key          bigint PRIMARY KEY,
    jid          text COLLATE "C" NOT NULL UNIQUE,
    source_path  text NOT NULL,
    status       text NOT NULL,
    fun          bytea NOT NULL,
    "user"       bytea,
    parent       text COLLATE "C",
    launcher     text,
    published_at bigint NOT NULL,
    deadline     bigint,
    start_seq    bigint NOT NULL,
    start_tag    bigint NOT NULL,
    finished_seq bigint,
    state        text NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX ON jobs (status, key);
CREATE INDEX ON jobs (fun, key);
CREATE INDEX ON jobs (parent) WHERE parent IS NOT NULL;
CREATE INDEX ON jobs (launcher, key) WHERE launcher IS NOT NULL;
CREATE INDEX ON jobs (finished_seq) WHERE finished_seq IS NOT NULL;
CREATE INDEX ON jobs (deadline) WHERE deadline IS NOT NULL;

CREATE TABLE names (
    kind     text NOT NULL,
    name     bytea NOT NULL,
    last_job bigint NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE calls (
    job      bigint PRIMARY KEY,
    altered  boolean NOT NULL,
    tgt_type bytea,
    search   text NOT NULL,
    tgt      bytea NOT NULL,
    arg      text NOT NULL
);

CREATE TABLE minions (
    job      bigint NOT NULL,
    name     text COLLATE "C" NOT NULL,
    status   text NOT NULL,
    deadline bigint,
    state    text NOT NULL,
    PRIMARY KEY (job, name)
);
CREATE INDEX ON minions (name, job);
CREATE INDEX ON minions (deadline) WHERE deadline IS NOT NULL;

CREATE TABLE returns (
    job     bigint NOT NULL,
    minion  text COLLATE "C" NOT NULL,
    ordinal bigint NOT NULL,
    role    text NOT NULL,
    packed  bytea NOT NULL,
    PRIMARY KEY (job, minion, ordinal)
);
-- It is compressed already.
ALTER TABLE returns ALTER packed SET STORAGE EXTERNAL;

CREATE TABLE discarded (job bigint PRIMARY KEY);

CREATE TABLE events (
    seq         bigint PRIMARY KEY,
    tag         bigint NOT NULL,
    time        bigint NOT NULL,
    job         bigint NOT NULL,
    source_path text NOT NULL,
    type        text NOT NULL,
    minion      text,
    status      text,
    json        text NOT NULL
);
CREATE INDEX ON events (job, seq);

CREATE TABLE sources (
    source_path text COLLATE "C" PRIMARY KEY,
    state       text NOT NULL,
    ears        text NOT NULL
);

CREATE TABLE gaps (
    source_path text NOT NULL,
    since       bigint NOT NULL,
    until       bigint NOT NULL,
    reason      bytea NOT NULL,
    recovered   boolean NOT NULL
);
CREATE INDEX ON gaps (until);

CREATE TABLE launches (
    jid             text COLLATE "C" PRIMARY KEY,
    idempotency_key text UNIQUE,
    first_sent_at   bigint NOT NULL,
    state           text NOT NULL
);

CREATE TABLE tokens (
    digest text PRIMARY KEY,
    state  text NOT NULL
);

CREATE TABLE sign_ins (
    digest     text PRIMARY KEY,
    expires_at bigint NOT NULL,
    state      text NOT NULL
);

CREATE TABLE leases (
    name  text PRIMARY KEY,
    state text NOT NULL
);

CREATE TABLE bookmarks (
    source_path text NOT NULL,
    key         text COLLATE "C" NOT NULL,
    state       text NOT NULL,
    PRIMARY KEY (source_path, key)
);
