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

-- Compressing a run of events would take longer than all else that its reports cost.
ALTER TABLE events ALTER json SET STORAGE EXTERNAL;

-- Which jobs' `search` holds which three bytes in a row. This needs no extension, as `pg_trgm` would.
CREATE FUNCTION trigrams(text) RETURNS bytea[] LANGUAGE sql IMMUTABLE STRICT COST 10000 AS $$
    SELECT array_agg(substr(bytes, start, 3))
    FROM convert_to($1, 'UTF8') AS bytes, generate_series(1, length(bytes) - 2) AS start
$$;
-- Each search reads the whole list of pending entries, so that is kept short.
CREATE INDEX calls_by_trigram ON calls USING gin (trigrams(search)) WITH (gin_pending_list_limit = 512);
