-- Format 7: the changes of `sqlite/007.sql`, whose comments hold here too.

CREATE TABLE notify_targets (
    name  text COLLATE "C" PRIMARY KEY,
    state text NOT NULL
);

CREATE TABLE audit (
    seq   bigint PRIMARY KEY,
    time  bigint NOT NULL,
    state text NOT NULL
);
CREATE INDEX audit_by_time ON audit (time);
