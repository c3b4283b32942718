-- Format 5: the changes of `sqlite/005.sql`, whose comments hold here too.

CREATE TABLE output (
    job        bigint NOT NULL,
    seq        bigint NOT NULL,
    tag        bigint NOT NULL,
    minion     text COLLATE "C" NOT NULL,
    time       bigint NOT NULL,
    stream     text,
    part       bigint,
    line       bigint NOT NULL,
    start_byte bigint NOT NULL,
    bytes      bigint NOT NULL,
    packed     bytea NOT NULL,
    PRIMARY KEY (job, seq)
);
CREATE INDEX ON output (job, minion, seq, line);

CREATE TABLE output_states (
    job         bigint NOT NULL,
    minion      text COLLATE "C" NOT NULL,
    source_path text,
    deadline    bigint,
    last_line   bytea NOT NULL,
    encrypted   bytea NOT NULL,
    PRIMARY KEY (job, minion)
);
CREATE INDEX ON output_states (deadline) WHERE deadline IS NOT NULL;

CREATE TABLE job_secrets (
    job   bigint PRIMARY KEY,
    state text NOT NULL
);

CREATE TABLE keys (
    name  text COLLATE "C" PRIMARY KEY,
    state text NOT NULL
);
