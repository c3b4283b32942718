-- Format 3: the changes of `sqlite/003.sql`, whose comments hold here too.

ALTER TABLE jobs ADD COLUMN launched_by text;

CREATE TABLE open_batches (
    jid   text COLLATE "C" PRIMARY KEY,
    state text NOT NULL
);

CREATE TABLE waves (
    jid   text COLLATE "C" PRIMARY KEY,
    batch text COLLATE "C" NOT NULL,
    state text NOT NULL
);

CREATE TABLE expectations (
    minion      text COLLATE "C" NOT NULL,
    fun         text COLLATE "C" NOT NULL,
    job         bigint NOT NULL,
    source_path text NOT NULL,
    deadline    bigint NOT NULL,
    state       text NOT NULL,
    PRIMARY KEY (minion, fun)
);
CREATE INDEX ON expectations (source_path, deadline);
