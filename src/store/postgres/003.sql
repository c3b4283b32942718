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
