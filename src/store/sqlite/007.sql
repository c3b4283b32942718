-- Format 7.

-- How far each target of notifications has got. A row stays when its target leaves the configuration.
CREATE TABLE notify_targets (
    name  TEXT PRIMARY KEY,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;
