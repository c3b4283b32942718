-- Format 7.

-- How far each target of notifications has got. A row stays when its target leaves the configuration.
CREATE TABLE notify_targets (
    name  TEXT PRIMARY KEY,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Who signed in, launched or killed a job, or changed a token.
CREATE TABLE audit (
    seq   INTEGER PRIMARY KEY,
    time  INTEGER NOT NULL,
    state TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_time ON audit (time);

-- From this format on, a row of `events` may be a run of several events. See `store/log.rs`. Older rows are runs of one.
