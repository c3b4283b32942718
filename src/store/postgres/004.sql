-- Format 4: the changes of `sqlite/004.sql`, whose comments hold here too.

ALTER TABLE minions ADD COLUMN ran_at bigint;

CREATE TABLE outdated_jobs (job bigint PRIMARY KEY);
INSERT INTO outdated_jobs SELECT key FROM jobs;
