-- Format 4.

-- The minion's own time in the job, by which its history is ordered. Null if only the job's is known.
ALTER TABLE minions ADD COLUMN ran_at INTEGER;

-- Jobs whose rows are still as an older format wrote them. The journal rewrites them, a few at a time.
CREATE TABLE outdated_jobs (job INTEGER PRIMARY KEY) STRICT;
INSERT INTO outdated_jobs SELECT key FROM jobs;
