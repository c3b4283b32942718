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
