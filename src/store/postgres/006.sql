-- Format 6: the changes of `sqlite/006.sql`, whose comments hold here too.

ALTER TABLE jobs ADD COLUMN purpose text, ADD COLUMN call_digest bigint, ADD COLUMN timing_digest bigint,
    ADD COLUMN took bigint;
CREATE INDEX ON jobs (call_digest, published_at, key) WHERE call_digest IS NOT NULL;
CREATE INDEX ON jobs (timing_digest, key, took) WHERE took IS NOT NULL;

ALTER TABLE minions ADD COLUMN began_at bigint;

CREATE TABLE fleet (
    minion          text COLLATE "C" NOT NULL,
    source_path     text COLLATE "C" NOT NULL,
    condition       text,
    heard_at        bigint,
    forgotten_at    bigint,
    last_run_at     bigint,
    last_success_at bigint,
    overdue_at      bigint,
    PRIMARY KEY (minion, source_path)
);
CREATE INDEX ON fleet (overdue_at) WHERE overdue_at IS NOT NULL;

CREATE TABLE fleet_runs (
    minion      text COLLATE "C" NOT NULL,
    source_path text COLLATE "C" NOT NULL,
    state       text NOT NULL,
    PRIMARY KEY (minion, source_path)
);

CREATE TABLE fleet_steps (
    status      text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    minion      text COLLATE "C" NOT NULL,
    source_path text COLLATE "C" NOT NULL,
    since       bigint NOT NULL,
    first_jid   text NOT NULL,
    name        text NOT NULL,
    PRIMARY KEY (status, id, minion, source_path)
);

CREATE TABLE fleet_backlog (job bigint PRIMARY KEY);
INSERT INTO fleet_backlog SELECT key FROM jobs;
