--
-- PostgreSQL database dump
--

\restrict C4gO3mogu2rQO7Rasfrfkt0wcSteir1ynTy6T2Bi4YqPkpRPDDcjCaA4pKmpkEk

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: jobtide; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA jobtide;


--
-- Name: trigrams(text); Type: FUNCTION; Schema: jobtide; Owner: -
--

CREATE FUNCTION jobtide.trigrams(text) RETURNS bytea[]
    LANGUAGE sql IMMUTABLE STRICT COST 10000
    AS $_$
    SELECT array_agg(substr(bytes, start, 3))
    FROM convert_to($1, 'UTF8') AS bytes, generate_series(1, length(bytes) - 2) AS start
$_$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: audit; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.audit (
    seq bigint NOT NULL,
    "time" bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: bookmarks; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.bookmarks (
    source_path text NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Name: calls; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.calls (
    job bigint NOT NULL,
    altered boolean NOT NULL,
    tgt_type bytea,
    search text NOT NULL,
    tgt bytea NOT NULL,
    arg text NOT NULL
);


--
-- Name: clocks; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.clocks (
    source_path text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Name: discarded; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.discarded (
    job bigint NOT NULL
);


--
-- Name: events; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.events (
    seq bigint NOT NULL,
    tag bigint NOT NULL,
    "time" bigint NOT NULL,
    job bigint NOT NULL,
    source_path text NOT NULL,
    type text NOT NULL,
    minion text,
    status text,
    json text NOT NULL
);
ALTER TABLE ONLY jobtide.events ALTER COLUMN json SET STORAGE EXTERNAL;


--
-- Name: expectations; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.expectations (
    minion text NOT NULL COLLATE pg_catalog."C",
    fun text NOT NULL COLLATE pg_catalog."C",
    job bigint NOT NULL,
    source_path text NOT NULL,
    deadline bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: fleet; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.fleet (
    minion text NOT NULL COLLATE pg_catalog."C",
    source_path text NOT NULL COLLATE pg_catalog."C",
    condition text,
    heard_at bigint,
    forgotten_at bigint,
    last_run_at bigint,
    last_success_at bigint,
    overdue_at bigint
);


--
-- Name: fleet_backlog; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.fleet_backlog (
    job bigint NOT NULL
);


--
-- Name: fleet_runs; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.fleet_runs (
    minion text NOT NULL COLLATE pg_catalog."C",
    source_path text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Name: fleet_steps; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.fleet_steps (
    status text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    minion text NOT NULL COLLATE pg_catalog."C",
    source_path text NOT NULL COLLATE pg_catalog."C",
    since bigint NOT NULL,
    first_jid text NOT NULL,
    name text NOT NULL
);


--
-- Name: gaps; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.gaps (
    source_path text NOT NULL,
    since bigint NOT NULL,
    until bigint NOT NULL,
    reason bytea NOT NULL,
    recovered boolean NOT NULL
);


--
-- Name: head; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.head (
    seq bigint NOT NULL,
    tag bigint NOT NULL,
    floor_seq bigint NOT NULL,
    floor_tag bigint NOT NULL,
    last_job bigint NOT NULL,
    alive_at bigint NOT NULL,
    bytes bigint NOT NULL,
    format bigint NOT NULL
);


--
-- Name: job_secrets; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.job_secrets (
    job bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.jobs (
    key bigint NOT NULL,
    jid text NOT NULL COLLATE pg_catalog."C",
    source_path text NOT NULL,
    status text NOT NULL,
    fun bytea NOT NULL,
    "user" bytea,
    parent text COLLATE pg_catalog."C",
    launcher text,
    published_at bigint NOT NULL,
    deadline bigint,
    start_seq bigint NOT NULL,
    start_tag bigint NOT NULL,
    finished_seq bigint,
    state text NOT NULL,
    launched_by text,
    purpose text,
    call_digest bigint,
    timing_digest bigint,
    took bigint
)
WITH (fillfactor='80');


--
-- Name: keys; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.keys (
    name text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Name: launches; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.launches (
    jid text NOT NULL COLLATE pg_catalog."C",
    idempotency_key text,
    first_sent_at bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: leases; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.leases (
    name text NOT NULL,
    state text NOT NULL
);


--
-- Name: minions; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.minions (
    job bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    deadline bigint,
    state text NOT NULL,
    source_path text,
    ran_at bigint,
    began_at bigint
);


--
-- Name: names; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.names (
    kind text NOT NULL,
    name bytea NOT NULL,
    last_job bigint NOT NULL
);


--
-- Name: notify_targets; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.notify_targets (
    name text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Name: open_batches; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.open_batches (
    jid text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Name: outdated_jobs; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.outdated_jobs (
    job bigint NOT NULL
);


--
-- Name: output; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.output (
    job bigint NOT NULL,
    seq bigint NOT NULL,
    tag bigint NOT NULL,
    minion text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    stream text,
    part bigint,
    line bigint NOT NULL,
    start_byte bigint NOT NULL,
    bytes bigint NOT NULL,
    packed bytea NOT NULL
);


--
-- Name: output_states; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.output_states (
    job bigint NOT NULL,
    minion text NOT NULL COLLATE pg_catalog."C",
    source_path text,
    deadline bigint,
    last_line bytea NOT NULL,
    encrypted bytea NOT NULL
);


--
-- Name: returns; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.returns (
    job bigint NOT NULL,
    minion text NOT NULL COLLATE pg_catalog."C",
    ordinal bigint NOT NULL,
    role text NOT NULL,
    packed bytea NOT NULL
);
ALTER TABLE ONLY jobtide.returns ALTER COLUMN packed SET STORAGE EXTERNAL;


--
-- Name: sign_ins; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.sign_ins (
    digest text NOT NULL,
    expires_at bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: sources; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.sources (
    source_path text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    ears text NOT NULL
);


--
-- Name: tokens; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.tokens (
    digest text NOT NULL,
    state text NOT NULL
);


--
-- Name: waves; Type: TABLE; Schema: jobtide; Owner: -
--

CREATE TABLE jobtide.waves (
    jid text NOT NULL COLLATE pg_catalog."C",
    batch text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL
);


--
-- Data for Name: audit; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.audit (seq, "time", state) FROM stdin;
1	1798724135263	{"time":"2026-12-31T13:35:35.263Z","action":"token-create","by":"uid 0","from":null,"jid":null,"detail":"admin: read,push,run"}
2	1798724135356	{"time":"2026-12-31T13:35:35.356Z","action":"token-create","by":"uid 0","from":null,"jid":null,"detail":"old: read"}
3	1798724135452	{"time":"2026-12-31T13:35:35.452Z","action":"token-revoke","by":"uid 0","from":null,"jid":null,"detail":"old"}
4	1798724136082	{"time":"2026-12-31T13:35:36.082Z","action":"launch","by":"admin","from":"127.0.0.1","jid":"20261231133536073875","detail":"cmd.run on a"}
5	1798724136402	{"time":"2026-12-31T13:35:36.402Z","action":"sign-in","by":"admin","from":"127.0.0.1","jid":null,"detail":"with a token"}
\.


--
-- Data for Name: bookmarks; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.bookmarks (source_path, key, state) FROM stdin;
heat	web	{"stack":{"id":"web","stack_name":"web","stack_status":"UPDATE_IN_PROGRESS","creation_time":"2026-12-31T13:33:53.000Z","updated_time":null,"deletion_time":null},"is_gone":false,"is_settled":false,"stirred_at":"2026-12-31T13:35:36.031Z","trails":{"web":[["2026-12-31T13:33:53.000Z","e0"],["2026-12-31T13:33:53.000Z","e1"],["2026-12-31T13:33:53.000Z","e2"],["2026-12-31T13:33:53.000Z","e3"],["2026-12-31T13:33:53.000Z","e4"],["2026-12-31T13:33:53.000Z","e5"]]},"children":{},"story":{"operations":[{"jid":"e0","status":"UPDATE_IN_PROGRESS","began_at":"2026-12-31T13:33:53.000Z","told_at":"2026-12-31T13:33:53.000Z","timeout":{"secs":3600,"nanos":0},"is_overdue":false,"returns":{"app":2}}],"actions":[{"jid":"e0","stack":"web","resource":"db","minion":"db","name":"UPDATE","physical":"db","began_at":"2026-12-31T13:33:53.000Z","ended_at":null}],"nested":{},"overtaken_failures":[]}}
heat	swept	"2026-12-31T13:35:36.722Z"
\.


--
-- Data for Name: calls; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.calls (job, altered, tgt_type, search, tgt, arg) FROM stdin;
1	t	\N	deploy/1\ndeploy\nann\nweb*\n4.2 password=[redacted]\nchanged,\n	\\x7765622a	["4.2",{"password":"[redacted]"}]
2	f	\N	halted\ndeploy\n\n\nxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx…\npart of another\novertaken	\\x	["xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]
3	f	\N	nobody\ndeploy\n\n\n\n	\\x	[]
4	f	\N	slow\ndeploy\n\n\n\n	\\x	[]
5	t	\N	printing\ndeploy\n\n\ntoken=[redacted]\n	\\x	["token=[redacted]"]
6	f	\N	63eab20d-0265-498c-a488-12229577c641\npuppet.run\n\nnode1.example.test\nenvironment=production\nchanged,\n	\\x6e6f6465312e6578616d706c652e74657374	["environment=production"]
7	f	\N	e0\nstack.update\n\nweb\nweb\nchanged,\n	\\x776562	["web"]
8	f	\\x676c6f62	20261225024416081476\nstate.apply\nlab\n*\nfailing\nchanged,\n	\\x2a	["failing"]
9	f	\\x676c6f62	20261225024423512133\nstate.sls\nlab\nweb1\nslow pillar={"steps":3,"seconds":1.5}\nchanged,\n	\\x77656231	["slow",{"__kwarg__":true,"pillar":{"steps":3,"seconds":1.5}}]
10	f	\\x676c6f62	20261225024426153261\nstate.sls\nlab\nweb1\nslow\n	\\x77656231	["slow"]
11	f	\\x676c6f62	20261225024516401703\nstate.sls\nlab\nweb*\nslow pillar={"steps":5,"seconds":1}\n	\\x7765622a	["slow",{"__kwarg__":true,"pillar":{"steps":5,"seconds":1}}]
12	f	\\x676c6f62	20261225024519685075\nsaltutil.kill_job\nlab\nweb1\n20261225024516401703\n	\\x77656231	["20261225024516401703"]
13	f	\\x676c6f62	20261225024519985076\nsaltutil.term_job\nlab\nweb2\n20261225024516401703\n	\\x77656232	["20261225024516401703"]
14	f	\\x676c6f62	20261231133536073875\ncmd.run\nroot\n*\n\n	\\x2a	[]
\.


--
-- Data for Name: clocks; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.clocks (source_path, state) FROM stdin;
puppet	{"mode":"serving","counted_until":"1970-01-01T00:00:00.000Z","stopped_for":{"secs":0,"nanos":0},"outages":0,"recovering_since":null}
push	{"mode":"serving","counted_until":"1970-01-01T00:00:00.000Z","stopped_for":{"secs":0,"nanos":0},"outages":0,"recovering_since":null}
salt	{"mode":"listening","counted_until":"2026-12-31T13:35:36.343Z","stopped_for":{"secs":0,"nanos":219000000},"outages":2,"recovering_since":"2026-12-31T13:35:36.343Z"}
heat	{"mode":"listening","counted_until":"2026-12-31T13:35:36.958Z","stopped_for":{"secs":0,"nanos":46000000},"outages":1,"recovering_since":null}
\.


--
-- Data for Name: discarded; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.discarded (job) FROM stdin;
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.events (seq, tag, "time", job, source_path, type, minion, status, json) FROM stdin;
1	624072030	1798724135602	0	salt	source-up	\N	\N	{"id":"1-2532955e","seq":1,"type":"source-up","time":"2026-12-31T13:35:35.602Z","source":"salt","reason":"connected","since":"2026-12-31T13:35:35.574Z"}
2	1108200399	1798724135614	0	heat	source-up	\N	\N	{"id":"2-420dcbcf","seq":2,"type":"source-up","time":"2026-12-31T13:35:35.614Z","source":"heat","reason":"connected","since":"2026-12-31T13:35:35.602Z"}
8	2184059631	1798724135758	1	push	published\nminion-returned\nminion-returned\nminion-returned\nminion-started\nminion-progress	\na\nb\nstranger\nc\nc	\nfailed\nsucceeded\nsucceeded\n\n	{"id":"3-822e1aef","seq":3,"type":"published","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"deploy/1","job_status":"running","fun":"deploy","arg":["4.2",{"password":"[redacted]"}],"tgt":"web*","user":"ann","parent":null,"origin":"announced","total":3,"minions":["a","b","c"]}\n{"id":"4-822e1aef","seq":4,"type":"minion-returned","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"deploy/1","job_status":"running","minion":"a","status":"failed","changed":true,"retcode":2,"reason":"migrate: schema is locked","return":{"nul":"\\u0000","n":1.25}}\n{"id":"5-822e1aef","seq":5,"type":"minion-returned","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"deploy/1","job_status":"running","minion":"b","status":"succeeded","changed":false,"retcode":0,"reason":null,"return_omitted":true,"href":"/api/v1/jobs/deploy%2F1/minions/b","truncated":true}\n{"id":"6-822e1aef","seq":6,"type":"minion-returned","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"deploy/1","job_status":"running","minion":"stranger","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"stranger says 0","unexpected":true}\n{"id":"7-822e1aef","seq":7,"type":"minion-started","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"deploy/1","job_status":"running","minion":"c","evidence":"progress"}\n{"id":"8-822e1aef","seq":8,"type":"minion-progress","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"deploy/1","job_status":"running","minion":"c","step":"step-1","done":1,"total":3}
11	2184059631	1798724135758	2	push	published\nminion-stopped\nfinished	\na\n	\nskipped\nsuperseded	{"id":"9-822e1aef","seq":9,"type":"published","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"halted","job_status":"running","fun":"deploy","arg_omitted":true,"tgt":"","user":null,"parent":"deploy/1","origin":"announced","total":1,"minions":["a"],"href":"/api/v1/jobs/halted"}\n{"id":"10-822e1aef","seq":10,"type":"minion-stopped","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"halted","job_status":"superseded","minion":"a","status":"skipped","reason":"not run: the job ended before its turn"}\n{"id":"11-822e1aef","seq":11,"type":"finished","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"halted","job_status":"superseded","status":"superseded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0},"reason":"overtaken","fun":"deploy","user":null,"href":"/api/v1/jobs/halted","unsuccessful":["a"]}
13	2184059631	1798724135758	3	push	published\nfinished	\n	\nno-targets	{"id":"12-822e1aef","seq":12,"type":"published","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"nobody","job_status":"no-targets","fun":"deploy","arg":[],"tgt":"","user":null,"parent":null,"origin":"announced","total":0,"minions":[]}\n{"id":"13-822e1aef","seq":13,"type":"finished","time":"2026-12-31T13:35:35.758Z","source":"push","jid":"nobody","job_status":"no-targets","status":"no-targets","counts":{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"deploy","user":null,"href":"/api/v1/jobs/nobody","unsuccessful":[]}
14	3412478387	1798724135783	4	push	published	\N	\N	{"id":"14-cb6649b3","seq":14,"type":"published","time":"2026-12-31T13:35:35.783Z","source":"push","jid":"slow","job_status":"running","fun":"deploy","arg":[],"tgt":"","user":null,"parent":null,"origin":"announced","total":2,"minions":["late","silent"]}
17	2905049293	1798724135898	4	push	timed-out\ntimed-out\nfinished	late\nsilent\n	\n\ntimed-out	{"id":"15-ad2788cd","seq":15,"type":"timed-out","time":"2026-12-31T13:35:35.898Z","source":"push","jid":"slow","job_status":"running","minion":"late","cause":"silent","reason":"no answer in 100 ms"}\n{"id":"16-ad2788cd","seq":16,"type":"timed-out","time":"2026-12-31T13:35:35.898Z","source":"push","jid":"slow","job_status":"timed-out","minion":"silent","cause":"silent","reason":"no answer in 100 ms"}\n{"id":"17-ad2788cd","seq":17,"type":"finished","time":"2026-12-31T13:35:35.898Z","source":"push","jid":"slow","job_status":"timed-out","status":"timed-out","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":2,"would_change":0},"fun":"deploy","user":null,"href":"/api/v1/jobs/slow","unsuccessful":["late","silent"]}
19	718377906	1798724135951	4	push	minion-returned\nfinished	late\n	succeeded\ntimed-out	{"id":"18-2ad193b2","seq":18,"type":"minion-returned","time":"2026-12-31T13:35:35.951Z","source":"push","jid":"slow","job_status":"timed-out","minion":"late","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"late says 0","late":true}\n{"id":"19-2ad193b2","seq":19,"type":"finished","time":"2026-12-31T13:35:35.951Z","source":"push","jid":"slow","job_status":"timed-out","status":"timed-out","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0},"revised":true,"previous_status":"timed-out","fun":"deploy","user":null,"href":"/api/v1/jobs/slow","unsuccessful":["silent"]}
21	187574626	1798724135962	5	push	published\nminion-started	\na	\n	{"id":"20-0b2e2962","seq":20,"type":"published","time":"2026-12-31T13:35:35.962Z","source":"push","jid":"printing","job_status":"running","fun":"deploy","arg":["token=[redacted]"],"tgt":"","user":null,"parent":null,"origin":"announced","total":1,"minions":["a"]}\n{"id":"21-0b2e2962","seq":21,"type":"minion-started","time":"2026-12-31T13:35:35.962Z","source":"push","jid":"printing","job_status":"running","minion":"a","evidence":"progress"}
24	3427990617	1798724135987	6	puppet	published\nminion-returned\nfinished	\nnode1.example.test\n	\nfailed\nfailed	{"id":"22-cc52fc59","seq":22,"type":"published","time":"2026-12-31T13:35:35.987Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"running","fun":"puppet.run","arg":["environment=production"],"tgt":"node1.example.test","user":null,"parent":null,"origin":"minion-initiated","total":1,"minions":["node1.example.test"]}\n{"id":"23-cc52fc59","seq":23,"type":"minion-returned","time":"2026-12-31T13:35:35.987Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"failed","minion":"node1.example.test","status":"failed","changed":true,"retcode":null,"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","return":{"status":"failed","environment":"production","noop":false,"noop_pending":false,"corrective_change":false,"cached_catalog_status":"not_used","configuration_version":1798166546,"transaction_uuid":"63eab20d-0265-498c-a488-12229577c641","time":"2026-12-25T02:42:26.700512145+00:00","puppet_version":"7.23.0","report_format":12,"resources":{"total":10,"skipped":1,"failed":1,"failed_to_restart":0,"restarted":0,"changed":1,"out_of_sync":2,"scheduled":0,"corrective_change":0},"duration":0.118866651,"logs":["notice: /Stage[main]/Main/File[/var/lib/example-1/data/before]/ensure: defined content as '{sha256}dc51b8c96c2d745df3bd5590d990230a482fd247123599548e0632fdbf97fc22'","notice: /Stage[main]/Main/Exec[migrate]/returns: cannot reach database","err: Puppet: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","err: /Stage[main]/Main/Exec[migrate]/returns: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","notice: /Stage[main]/Main/File[/var/lib/example-1/data/after]: Dependency Exec[migrate] has failures: true","warning: /Stage[main]/Main/File[/var/lib/example-1/data/after]: Skipping because of failed dependencies","notice: Puppet: Applied catalog in 0.08 seconds"]}}\n{"id":"24-cc52fc59","seq":24,"type":"finished","time":"2026-12-31T13:35:35.987Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"failed","status":"failed","counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"puppet.run","user":null,"href":"/api/v1/jobs/63eab20d-0265-498c-a488-12229577c641","unsuccessful":["node1.example.test"]}
25	3427990617	1798724135987	-1	puppet	minion-condition	node1.example.test	\N	{"id":"25-cc52fc59","seq":25,"type":"minion-condition","time":"2026-12-31T13:35:35.987Z","source":"puppet","minion":"node1.example.test","condition":"failing","previous":"unknown","last_jid":"63eab20d-0265-498c-a488-12229577c641","reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]"}
27	1858236962	1798724136036	0	heat	source-down\nsource-up	\n	\n	{"id":"26-6ec27222","seq":26,"type":"source-down","time":"2026-12-31T13:35:36.036Z","source":"heat","reason":"Heat purged events of the stack web before they were read"}\n{"id":"27-6ec27222","seq":27,"type":"source-up","time":"2026-12-31T13:35:36.036Z","source":"heat","reason":"read on after the loss","since":"2026-12-31T13:33:53.000Z"}
33	1858236962	1798724136036	7	heat	published\nminion-started\nminion-returned\nminion-started\nminion-returned\nminion-started	\napp\napp\napp\napp\ndb	\n\nsucceeded\n\nsucceeded\n	{"id":"28-6ec27222","seq":28,"type":"published","time":"2026-12-31T13:35:36.036Z","source":"heat","jid":"e0","job_status":"running","fun":"stack.update","arg":["web"],"tgt":"web","user":null,"parent":null,"origin":"announced","recovered":true,"total":2,"minions":["app","db"]}\n{"id":"29-6ec27222","seq":29,"type":"minion-started","time":"2026-12-31T13:35:36.036Z","source":"heat","jid":"e0","job_status":"running","minion":"app","evidence":"reported"}\n{"id":"30-6ec27222","seq":30,"type":"minion-returned","time":"2026-12-31T13:35:36.036Z","source":"heat","jid":"e0","job_status":"running","minion":"app","status":"succeeded","changed":true,"retcode":null,"reason":null,"return":{"status":"CREATE_COMPLETE","reason":"so it is","physical_resource_id":"app","event_id":"e2","time":"2026-12-31T13:33:53.000Z"}}\n{"id":"31-6ec27222","seq":31,"type":"minion-started","time":"2026-12-31T13:35:36.036Z","source":"heat","jid":"e0","job_status":"running","minion":"app","evidence":"reported"}\n{"id":"32-6ec27222","seq":32,"type":"minion-returned","time":"2026-12-31T13:35:36.036Z","source":"heat","jid":"e0","job_status":"running","minion":"app","status":"succeeded","changed":true,"retcode":null,"reason":null,"return":{"status":"DELETE_COMPLETE","reason":"so it is","physical_resource_id":"app","event_id":"e4","time":"2026-12-31T13:33:53.000Z"}}\n{"id":"33-6ec27222","seq":33,"type":"minion-started","time":"2026-12-31T13:35:36.036Z","source":"heat","jid":"e0","job_status":"running","minion":"db","evidence":"reported"}
50	3852594566	1798724136086	8	salt	published\nminion-started\nminion-progress\nminion-started\nminion-progress\nminion-progress\nminion-started\nminion-progress\nminion-progress\nminion-progress\nminion-progress\nminion-progress\nminion-returned\nminion-returned\nminion-progress\nminion-returned\nfinished	\nweb2\nweb2\nweb1\nweb1\nweb2\ndb1\ndb1\nweb1\nweb1\nweb2\ndb1\nweb1\nweb2\ndb1\ndb1\n	\n\n\n\n\n\n\n\n\n\n\n\nsucceeded\nsucceeded\n\nfailed\nfailed	{"id":"34-e5a1ed86","seq":34,"type":"published","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","fun":"state.apply","arg":["failing"],"tgt":"*","user":"lab","parent":null,"origin":"announced","total":3,"minions":["db1","web1","web2"]}\n{"id":"35-e5a1ed86","seq":35,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","evidence":"progress"}\n{"id":"36-e5a1ed86","seq":36,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"prepare","done":1,"total":3,"step_ended":true}\n{"id":"37-e5a1ed86","seq":37,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","evidence":"progress"}\n{"id":"38-e5a1ed86","seq":38,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"prepare","done":1,"total":3,"step_ended":true}\n{"id":"39-e5a1ed86","seq":39,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"migrate","done":2,"total":3,"step_ended":true}\n{"id":"40-e5a1ed86","seq":40,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","evidence":"progress"}\n{"id":"41-e5a1ed86","seq":41,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"prepare","done":1,"total":3,"step_ended":true}\n{"id":"42-e5a1ed86","seq":42,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"migrate","done":2,"total":3,"step_ended":true}\n{"id":"43-e5a1ed86","seq":43,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"restart","done":3,"total":3,"step_ended":true}\n{"id":"44-e5a1ed86","seq":44,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"restart","done":3,"total":3,"step_ended":true}\n{"id":"45-e5a1ed86","seq":45,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"migrate","done":2,"total":3,"step_ended":true}\n{"id":"46-e5a1ed86","seq":46,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.361011","duration":0.429,"__id__":"prepare"},"cmd_|-migrate_|-echo migrated_|-run":{"name":"echo migrated","changes":{"pid":27869,"retcode":0,"stdout":"migrated","stderr":""},"result":true,"comment":"Command \\"echo migrated\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.557079","duration":31.609,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"name":"restart","changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":2,"start_time":"11:44:17.837729","duration":0.327,"__id__":"restart"}}}\n{"id":"47-e5a1ed86","seq":47,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.364163","duration":0.451,"__id__":"prepare"},"cmd_|-migrate_|-echo migrated_|-run":{"name":"echo migrated","changes":{"pid":27868,"retcode":0,"stdout":"migrated","stderr":""},"result":true,"comment":"Command \\"echo migrated\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.560553","duration":10.77,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"name":"restart","changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":2,"start_time":"11:44:17.775913","duration":0.328,"__id__":"restart"}}}\n{"id":"48-e5a1ed86","seq":48,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"restart","done":3,"total":3,"step_ended":true}\n{"id":"49-e5a1ed86","seq":49,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"failed","minion":"db1","status":"failed","changed":true,"retcode":2,"reason":"migrate: schema is locked","return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.573394","duration":0.39,"__id__":"prepare"},"cmd_|-migrate_|-echo schema is locked >&2; exit 3_|-run":{"name":"echo schema is locked >&2; exit 3","changes":{"pid":27896,"retcode":3,"stdout":"","stderr":"schema is locked"},"result":false,"comment":"Command \\"echo schema is locked >&2; exit 3\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.805125","duration":29.842,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"changes":{},"result":false,"duration":0.021,"start_time":"11:44:18.035917","comment":"One or more requisite failed: failing.migrate","__state_ran__":false,"__run_num__":2,"__sls__":"failing","__id__":"restart","name":"restart"}}}\n{"id":"50-e5a1ed86","seq":50,"type":"finished","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024416081476","job_status":"failed","status":"failed","counts":{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"state.apply","user":"lab","href":"/api/v1/jobs/20261225024416081476","unsuccessful":["db1"]}
53	3852594566	1798724136086	9	salt	published\nminion-started\nminion-progress	\nweb1\nweb1	\n\n	{"id":"51-e5a1ed86","seq":51,"type":"published","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"running","fun":"state.sls","arg":["slow",{"__kwarg__":true,"pillar":{"steps":3,"seconds":1.5}}],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}\n{"id":"52-e5a1ed86","seq":52,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","evidence":"progress"}\n{"id":"53-e5a1ed86","seq":53,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-1","done":1,"total":3,"step_ended":true}
57	3852594566	1798724136086	10	salt	published\nminion-started\nminion-returned\nfinished	\nweb1\nweb1\n	\n\nblocked\nfailed	{"id":"54-e5a1ed86","seq":54,"type":"published","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024426153261","job_status":"running","fun":"state.sls","arg":["slow"],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}\n{"id":"55-e5a1ed86","seq":55,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024426153261","job_status":"running","minion":"web1","evidence":"start-event"}\n{"id":"56-e5a1ed86","seq":56,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024426153261","job_status":"failed","minion":"web1","status":"blocked","changed":false,"retcode":1,"reason":"did not run: busy with job 20261225024423512133","blocked_by":"20261225024423512133","return":["The function \\"state.sls\\" is running as PID 28246 and was started at 2026, Dec 25 02:44:23.512133 with jid 20261225024423512133"]}\n{"id":"57-e5a1ed86","seq":57,"type":"finished","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024426153261","job_status":"failed","status":"failed","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"state.sls","user":"lab","href":"/api/v1/jobs/20261225024426153261","unsuccessful":["web1"]}
61	3852594566	1798724136086	9	salt	minion-progress\nminion-progress\nminion-returned\nfinished	web1\nweb1\nweb1\n	\n\nsucceeded\nsucceeded	{"id":"58-e5a1ed86","seq":58,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-2","done":2,"total":3,"step_ended":true}\n{"id":"59-e5a1ed86","seq":59,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-3","done":3,"total":3,"step_ended":true}\n{"id":"60-e5a1ed86","seq":60,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"succeeded","minion":"web1","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"cmd_|-step-1_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28257,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":0,"start_time":"11:44:24.236522","duration":1515.571,"__id__":"step-1"},"cmd_|-step-2_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28276,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":1,"start_time":"11:44:25.919077","duration":1506.324,"__id__":"step-2"},"cmd_|-step-3_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28349,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":2,"start_time":"11:44:27.582250","duration":1509.247,"__id__":"step-3"}}}\n{"id":"61-e5a1ed86","seq":61,"type":"finished","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024423512133","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"state.sls","user":"lab","href":"/api/v1/jobs/20261225024423512133","unsuccessful":[]}
66	3852594566	1798724136086	11	salt	published\nminion-started\nminion-started\nminion-progress\nminion-progress	\nweb1\nweb2\nweb2\nweb1	\n\n\n\n	{"id":"62-e5a1ed86","seq":62,"type":"published","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"running","fun":"state.sls","arg":["slow",{"__kwarg__":true,"pillar":{"steps":5,"seconds":1}}],"tgt":"web*","user":"lab","parent":null,"origin":"announced","total":2,"minions":["web1","web2"]}\n{"id":"63-e5a1ed86","seq":63,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web1","evidence":"start-event"}\n{"id":"64-e5a1ed86","seq":64,"type":"minion-started","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","evidence":"start-event"}\n{"id":"65-e5a1ed86","seq":65,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","step":"step-1","done":1,"total":5,"step_ended":true}\n{"id":"66-e5a1ed86","seq":66,"type":"minion-progress","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web1","step":"step-1","done":1,"total":5,"step_ended":true}
67	3852594566	1798724136086	12	salt	published	\N	\N	{"id":"67-e5a1ed86","seq":67,"type":"published","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024519685075","job_status":"running","fun":"saltutil.kill_job","arg":["20261225024516401703"],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
68	3852594566	1798724136086	13	salt	published	\N	\N	{"id":"68-e5a1ed86","seq":68,"type":"published","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024519985076","job_status":"running","fun":"saltutil.term_job","arg":["20261225024516401703"],"tgt":"web2","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web2"]}
69	3852594566	1798724136086	11	salt	minion-stopped	web2	killed	{"id":"69-e5a1ed86","seq":69,"type":"minion-stopped","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","status":"killed","reason":"stopped by lab with saltutil.term_job (signal 15)"}
71	3852594566	1798724136086	13	salt	minion-returned\nfinished	web2\n	succeeded\nsucceeded	{"id":"70-e5a1ed86","seq":70,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024519985076","job_status":"succeeded","minion":"web2","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"Signal 15 sent to job 20261225024516401703 at pid 30771"}\n{"id":"71-e5a1ed86","seq":71,"type":"finished","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024519985076","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"saltutil.term_job","user":"lab","href":"/api/v1/jobs/20261225024519985076","unsuccessful":[]}
73	3852594566	1798724136086	11	salt	minion-stopped\nfinished	web1\n	killed\nfailed	{"id":"72-e5a1ed86","seq":72,"type":"minion-stopped","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"failed","minion":"web1","status":"killed","reason":"stopped by lab with saltutil.kill_job (signal 9)"}\n{"id":"73-e5a1ed86","seq":73,"type":"finished","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024516401703","job_status":"failed","status":"failed","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0},"fun":"state.sls","user":"lab","href":"/api/v1/jobs/20261225024516401703","unsuccessful":["web1","web2"]}
75	3852594566	1798724136086	12	salt	minion-returned\nfinished	web1\n	succeeded\nsucceeded	{"id":"74-e5a1ed86","seq":74,"type":"minion-returned","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024519685075","job_status":"succeeded","minion":"web1","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"Signal 9 sent to job 20261225024516401703 at pid 30770"}\n{"id":"75-e5a1ed86","seq":75,"type":"finished","time":"2026-12-31T13:35:36.086Z","source":"salt","jid":"20261225024519685075","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"saltutil.kill_job","user":"lab","href":"/api/v1/jobs/20261225024519685075","unsuccessful":[]}
76	759258488	1798724136115	14	salt	published	\N	\N	{"id":"76-2d415d78","seq":76,"type":"published","time":"2026-12-31T13:35:36.115Z","source":"salt","jid":"20261231133536073875","job_status":"running","fun":"cmd.run","arg":[],"tgt":"*","user":"root","parent":null,"origin":"announced","total":1,"minions":["a"]}
77	2105276911	1798724136143	0	salt	source-down	\N	\N	{"id":"77-7d7bf9ef","seq":77,"type":"source-down","time":"2026-12-31T13:35:36.143Z","source":"salt","reason":"the Salt master closed its event socket"}
78	3248372144	1798724136345	0	salt	source-up	\N	\N	{"id":"78-c19e39b0","seq":78,"type":"source-up","time":"2026-12-31T13:35:36.345Z","source":"salt","reason":"connected","since":"2026-12-31T13:35:36.142Z"}
80	3198863969	1798724136352	14	salt	minion-returned\nfinished	a\n	succeeded\nsucceeded	{"id":"79-beaaca61","seq":79,"type":"minion-returned","time":"2026-12-31T13:35:36.352Z","source":"salt","jid":"20261231133536073875","job_status":"succeeded","minion":"a","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":true}\n{"id":"80-beaaca61","seq":80,"type":"finished","time":"2026-12-31T13:35:36.352Z","source":"salt","jid":"20261231133536073875","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"fun":"cmd.run","user":"root","href":"/api/v1/jobs/20261231133536073875","unsuccessful":[]}
\.


--
-- Data for Name: expectations; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.expectations (minion, fun, job, source_path, deadline, state) FROM stdin;
\.


--
-- Data for Name: fleet; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.fleet (minion, source_path, condition, heard_at, forgotten_at, last_run_at, last_success_at, overdue_at) FROM stdin;
b	push	unknown	1798724135758	\N	\N	\N	\N
c	push	unknown	1798724135758	\N	\N	\N	\N
stranger	push	unknown	1798724135758	\N	\N	\N	\N
silent	push	unknown	\N	\N	\N	\N	\N
late	push	unknown	1798724135951	\N	\N	\N	\N
a	push	unknown	1798724135962	\N	\N	\N	\N
node1.example.test	puppet	failing	1798724135987	\N	1798166546818	\N	\N
db1	salt	unknown	1798724136086	\N	\N	\N	\N
web1	salt	unknown	1798724136086	\N	\N	\N	\N
web2	salt	unknown	1798724136086	\N	\N	\N	\N
a	salt	unknown	1798724136352	\N	\N	\N	\N
\.


--
-- Data for Name: fleet_backlog; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.fleet_backlog (job) FROM stdin;
\.


--
-- Data for Name: fleet_runs; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.fleet_runs (minion, source_path, state) FROM stdin;
node1.example.test	puppet	{"earlier":null,"recent":[[[6,"63eab20d-0265-498c-a488-12229577c641",1798166546700,1798166546818,"failed","failing",0,0],0]],"findings":[{"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","steps":[{"status":"failed","id":"Exec[migrate]","name":"migrate"}]}]}
\.


--
-- Data for Name: fleet_steps; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.fleet_steps (status, id, minion, source_path, since, first_jid, name) FROM stdin;
failed	Exec[migrate]	node1.example.test	puppet	1798166546818	63eab20d-0265-498c-a488-12229577c641	migrate
\.


--
-- Data for Name: gaps; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.gaps (source_path, since, until, reason, recovered) FROM stdin;
heat	1798724033000	1798724136036	\\x4865617420707572676564206576656e7473206f662074686520737461636b20776562206265666f7265207468657920776572652072656164	f
salt	1798724136142	1798724136343	\\x7468652053616c74206d617374657220636c6f73656420697473206576656e7420736f636b6574	f
\.


--
-- Data for Name: head; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.head (seq, tag, floor_seq, floor_tag, last_job, alive_at, bytes, format) FROM stdin;
80	3198863969	0	2677466305	14	1798724136978	76743	7
\.


--
-- Data for Name: job_secrets; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.job_secrets (job, state) FROM stdin;
1	{"fingerprints":[{"start":3767,"bytes":8,"digest":14849399939327502187}],"any_has_space":false,"covers_call":true,"has_overflowed":false,"withheld":{"funs":[],"is_all":false}}
2	{"fingerprints":[{"start":3767,"bytes":8,"digest":14849399939327502187}],"any_has_space":false,"covers_call":true,"has_overflowed":false,"withheld":{"funs":[],"is_all":false}}
5	{"fingerprints":[{"start":87,"bytes":12,"digest":6433475910176338504}],"any_has_space":false,"covers_call":true,"has_overflowed":false,"withheld":{"funs":[],"is_all":false}}
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.jobs (key, jid, source_path, status, fun, "user", parent, launcher, published_at, deadline, start_seq, start_tag, finished_seq, state, launched_by, purpose, call_digest, timing_digest, took) FROM stdin;
1	deploy/1	push	running	\\x6465706c6f79	\\x616e6e	\N	\N	1798724135758	1798724140758	2	1108200399	\N	{"jid":"deploy/1","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":4,"changed":1,"pending":0,"running":1,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:35.758Z","finished_at":null,"profile":{"purpose":"other-work","fun":"deploy","call":8380264249832562610,"target":9847727586119173106},"pace":{"watched":{"began":"2026-12-31T13:35:35.758Z","check_at":"2026-12-31T13:35:40.758Z"}},"timeout":{"secs":31536000,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"has_fingerprints":true,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:35.758Z","told":null,"marks":{"is_complete":true,"last_change":7}}	\N	other-work	-5876188713954663754	6844285281276043647	\N
2	halted	push	superseded	\\x6465706c6f79	\N	deploy/1	\N	1798724135758	\N	8	2184059631	11	{"jid":"halted","source":{"source":"push"},"origin":"announced","parent":{"jid":"deploy/1","inferred":false},"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:35.758Z","finished_at":"2026-12-31T13:35:35.758Z","profile":{"purpose":"other-work","fun":"deploy","call":13392159078717313311,"target":3244421341483603138},"reason":"overtaken","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"has_fingerprints":true,"guessed":false,"queued":false,"hold":{"judged":"superseded"},"quiet_since":"2026-12-31T13:35:35.758Z","told":["superseded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":11,"phases":[[9,"open"],[11,{"judged":["superseded",1]}]]}}	\N	other-work	8349958127259050809	6474051448396308702	\N
3	nobody	push	no-targets	\\x6465706c6f79	\N	\N	\N	1798724135758	\N	11	2184059631	13	{"jid":"nobody","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:35.758Z","finished_at":"2026-12-31T13:35:35.758Z","profile":{"purpose":"other-work","fun":"deploy","call":10779444388860235699,"target":3244421341483603138},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:35.758Z","told":["no-targets",{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":13}}	\N	other-work	9140467501330430906	1132158629443909643	\N
4	slow	push	timed-out	\\x6465706c6f79	\N	\N	\N	1798724135783	\N	13	2184059631	19	{"jid":"slow","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0},"published_at":"2026-12-31T13:35:35.783Z","finished_at":"2026-12-31T13:35:35.951Z","profile":{"purpose":"other-work","fun":"deploy","call":10779444388860235699,"target":3244421341483603138},"pace":{"watched":{"began":"2026-12-31T13:35:35.783Z","check_at":"2026-12-31T13:35:40.783Z"}},"timeout":{"secs":0,"nanos":100000000},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:35.951Z","told":["timed-out",{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0}],"marks":{"is_complete":true,"last_change":19}}	\N	other-work	9140467501330430906	1132158629443909643	\N
5	printing	push	running	\\x6465706c6f79	\N	\N	\N	1798724135962	1798724140962	19	718377906	\N	{"jid":"printing","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":1,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:35.962Z","finished_at":null,"profile":{"purpose":"other-work","fun":"deploy","call":6311376986688652443,"target":3244421341483603138},"pace":{"watched":{"began":"2026-12-31T13:35:35.962Z","check_at":"2026-12-31T13:35:40.962Z"}},"timeout":{"secs":31536000,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"has_fingerprints":true,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:35.962Z","told":null,"marks":{"is_complete":true,"last_change":21}}	\N	other-work	-8456283475607225401	-5547462382994024020	\N
6	63eab20d-0265-498c-a488-12229577c641	puppet	failed	\\x7075707065742e72756e	\N	\N	\N	1798166546700	\N	21	187574626	24	{"jid":"63eab20d-0265-498c-a488-12229577c641","source":{"source":"puppet"},"origin":"minion-initiated","parent":null,"counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-25T02:42:26.700Z","finished_at":"2026-12-25T02:42:26.818Z","reported_end":"2026-12-25T02:42:26.818Z","asks_for_dry_run":false,"profile":{"purpose":"full-run","fun":"puppet.run","call":7554387377982146236,"target":2165451773222994916},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:35.987Z","told":["failed",{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":24}}	\N	full-run	1402476779564042097	-1026377569386433613	\N
7	e0	heat	running	\\x737461636b2e757064617465	\N	\N	\N	1798724033000	1798724140990	27	1858236962	\N	{"jid":"e0","source":{"source":"heat"},"origin":"announced","parent":null,"counts":{"total":2,"changed":1,"pending":0,"running":1,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:33:53.000Z","finished_at":null,"profile":{"purpose":"off-machine","fun":"stack.update","call":18379913244145575062,"target":2521323995525950751},"pace":{"watched":{"began":"2026-12-31T13:35:35.990Z","check_at":"2026-12-31T13:35:40.990Z"}},"timeout":{"secs":3630,"nanos":0},"truncated":false,"recovered":true,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"open","quiet_since":"2026-12-31T13:35:35.990Z","told":null,"marks":{"is_complete":true,"last_change":33,"phases":[[28,"open"]]}}	\N	off-machine	2895928020778821487	6219037692579915362	\N
8	20261225024416081476	salt	failed	\\x73746174652e6170706c79	\\x6c6162	\N	\N	1798724136086	\N	33	1858236962	50	{"jid":"20261225024416081476","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.086Z","finished_at":"2026-12-31T13:35:36.086Z","profile":{"purpose":"other-work","fun":"state.apply","call":3235953062719073149,"target":8777568547874204941},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.068Z","told":["failed",{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":50}}	\N	other-work	7682303083045035600	-4015895281315000015	\N
9	20261225024423512133	salt	succeeded	\\x73746174652e736c73	\\x6c6162	\N	\N	1798724136086	\N	50	3852594566	61	{"jid":"20261225024423512133","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.086Z","finished_at":"2026-12-31T13:35:36.086Z","profile":{"purpose":"other-work","fun":"state.sls","call":2167478317386854463,"target":5405484089897553542},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.068Z","told":["succeeded",{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":61}}	\N	other-work	8909451531820732515	-5749313960370515760	0
10	20261225024426153261	salt	failed	\\x73746174652e736c73	\\x6c6162	\N	\N	1798724136086	\N	53	3852594566	57	{"jid":"20261225024426153261","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.086Z","finished_at":"2026-12-31T13:35:36.086Z","profile":{"purpose":"other-work","fun":"state.sls","call":11115784095343010992,"target":5405484089897553542},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.068Z","told":["failed",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":57}}	\N	other-work	1827103609490056069	3243176077424313374	\N
11	20261225024516401703	salt	failed	\\x73746174652e736c73	\\x6c6162	\N	\N	1798724136086	\N	61	3852594566	73	{"jid":"20261225024516401703","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.086Z","finished_at":"2026-12-31T13:35:36.086Z","profile":{"purpose":"other-work","fun":"state.sls","call":13252480151903456882,"target":9847727586119173106},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.068Z","told":["failed",{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":73}}	\N	other-work	-1967490503400009322	5687748878980927807	\N
12	20261225024519685075	salt	succeeded	\\x73616c747574696c2e6b696c6c5f6a6f62	\\x6c6162	\N	\N	1798724136086	\N	66	3852594566	75	{"jid":"20261225024519685075","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.086Z","finished_at":"2026-12-31T13:35:36.086Z","profile":{"purpose":"other-work","fun":"saltutil.kill_job","call":538507608761611172,"target":5405484089897553542},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.068Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":75}}	\N	other-work	-8088241431669539063	-2903397454791975652	0
13	20261225024519985076	salt	succeeded	\\x73616c747574696c2e7465726d5f6a6f62	\\x6c6162	\N	\N	1798724136086	\N	67	3852594566	71	{"jid":"20261225024519985076","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.086Z","finished_at":"2026-12-31T13:35:36.086Z","profile":{"purpose":"other-work","fun":"saltutil.term_job","call":17327267864592234468,"target":17898808798615455347},"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.068Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":71}}	\N	other-work	2590433598953752748	3656663686869911768	0
14	20261231133536073875	salt	succeeded	\\x636d642e72756e	\\x726f6f74	\N	54bde5e384ccd09318df00aee31562c0bed27f0e5d0afc361620c12f912a9f1c	1798724136115	\N	75	3852594566	80	{"jid":"20261231133536073875","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-31T13:35:36.115Z","finished_at":"2026-12-31T13:35:36.352Z","profile":{"purpose":"other-work","fun":"cmd.run","call":11096052283956060485,"target":8777568547874204941},"pace":{"watched":{"began":"2026-12-31T13:35:36.097Z","check_at":"2026-12-31T13:35:41.097Z"}},"timeout":{"secs":600,"nanos":0},"actions":{"launched_by":"admin"},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-31T13:35:36.133Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}],"marks":{"is_complete":true,"last_change":80}}	admin	other-work	5383615688208734666	-6883504471093577979	237
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.keys (name, state) FROM stdin;
redaction	[44,229,15,211,58,191,219,51,32,46,41,26,78,165,180,32,155,68,174,210,241,93,161,223,220,222,118,193,147,148,242,207]
\.


--
-- Data for Name: launches; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.launches (jid, idempotency_key, first_sent_at, state) FROM stdin;
20261231133536073875	once	1798724136073	{"jid":"20261231133536073875","launcher":"54bde5e384ccd09318df00aee31562c0bed27f0e5d0afc361620c12f912a9f1c","key":"once","credential":"495b6ec916d70e429258c0cbdaaeaa12da108e5af95487f9527230a8354cf1a8","request":"434b499306f86588e559c7b4c451955d9668de1395812f497c10d87404294b40","redacted_request":"834cd163d906a4b9846430de47c5676ec86bcdd8959d9d787f6309ff6a009665","by":"admin","rerun_of":null,"is_confirmed":false,"first_sent_at":"2026-12-31T13:35:36.073Z","sending_until":"2026-12-31T13:36:11.079Z"}
\.


--
-- Data for Name: leases; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.leases (name, state) FROM stdin;
probe salt	{"holder":2849720660,"until":"2026-12-31T13:35:45.595Z"}
recover salt	{"holder":2849720660,"until":"2026-12-31T13:35:45.599Z"}
poll heat	{"holder":2849720660,"until":"2026-12-31T13:35:45.601Z"}
\.


--
-- Data for Name: minions; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.minions (job, name, status, deadline, state, source_path, ran_at, began_at) FROM stdin;
1	a	failed	\N	{"status":"failed","changed":true,"reason":"migrate: schema is locked","retcode":2,"heard_at":"2026-12-31T13:35:35.758Z","ended_at":"2026-12-31T13:35:35.758Z","digests":{"group":220079042027597634,"variant":11819183704692323927},"listed":true,"wait":"silence","returns":[4179030302603089554],"marks":{"listed_in":[3],"moves":[[4,"failed",true,false]]}}	\N	1798724135758	\N
1	b	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-31T13:35:35.758Z","ended_at":"2026-12-31T13:35:35.758Z","truncated":"The sender cut the output","digests":{"group":10685524689690261223,"variant":4531985886726021071},"listed":true,"wait":"silence","returns":[7302293729248345981,5098947639531368804],"marks":{"listed_in":[3],"moves":[[5,"succeeded",false,false]]}}	\N	1798724135758	\N
1	c	running	1830260135758	{"status":"running","evidence":"progress","progress":{"step":"step-1","done":1,"total":3},"progress_at":"2026-12-31T13:35:35.758Z","started_at":"2026-12-31T13:35:35.758Z","heard_at":"2026-12-31T13:35:35.758Z","deadline":"2027-12-31T13:35:35.758Z","listed":true,"wait":"silence","begun":true,"steps_seen":[4277902198908181933],"marks":{"listed_in":[3]}}	push	1798724135758	\N
1	stranger	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-31T13:35:35.758Z","ended_at":"2026-12-31T13:35:35.758Z","digests":{"group":5563363481385554818,"variant":1356892486501572687,"literal":2382764401320397427},"listed":false,"wait":"silence","returns":[292029363278361871],"marks":{"moves":[[6,"succeeded",false,false]]}}	\N	1798724135758	\N
2	a	skipped	\N	{"status":"skipped","reason":"not run: the job ended before its turn","ended_at":"2026-12-31T13:35:35.758Z","listed":true,"wait":"silence","marks":{"listed_in":[9],"moves":[[11,"skipped",false,false]]}}	\N	\N	\N
4	silent	timed-out	\N	{"status":"timed-out","reason":"no answer in 100 ms","cause":"silent","ended_at":"2026-12-31T13:35:35.898Z","listed":true,"wait":"silence","marks":{"listed_in":[14],"moves":[[16,"timed-out",false,false]]}}	\N	\N	\N
4	late	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-31T13:35:35.951Z","ended_at":"2026-12-31T13:35:35.951Z","late":true,"digests":{"group":5563363481385554818,"variant":1356892486501572687,"literal":12486335934338689574},"listed":true,"wait":"silence","returns":[12089519017221917469],"marks":{"listed_in":[14],"moves":[[15,"timed-out",false,false],[18,"succeeded",false,false]]}}	\N	\N	\N
5	a	running	1830260135962	{"status":"running","evidence":"progress","started_at":"2026-12-31T13:35:35.962Z","heard_at":"2026-12-31T13:35:35.962Z","deadline":"2027-12-31T13:35:35.962Z","has_output":true,"listed":true,"wait":"silence","begun":true,"marks":{"listed_in":[20]}}	push	1798724135962	\N
6	node1.example.test	failed	\N	{"status":"failed","changed":true,"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","started_at":"2026-12-25T02:42:26.700Z","heard_at":"2026-12-31T13:35:35.987Z","ended_at":"2026-12-25T02:42:26.818Z","digests":{"group":18227517073589627022,"variant":12011911560497460357},"reported_run":{"by":"puppet","is_dry_run":false},"listed":false,"wait":"silence","returns":[8402946589556208115],"marks":{"listed_in":[22],"moves":[[23,"failed",true,false]]}}	\N	1798166546700	1798166546700
7	app	succeeded	\N	{"status":"succeeded","changed":true,"evidence":"reported","started_at":"2026-12-31T13:35:36.036Z","heard_at":"2026-12-31T13:35:36.036Z","ended_at":"2026-12-31T13:35:36.036Z","digests":{"group":6463817293688501065,"variant":18299068264580719835,"literal":7899913826563260387},"listed":true,"wait":"silence","begun":true,"returns":[17661238666851234140,10717268707888975182],"marks":{"listed_in":[28],"moves":[[30,"succeeded",true,false],[31,"running",true,false],[32,"succeeded",true,false]]}}	\N	1798724136036	1798724136036
7	db	running	1798727765990	{"status":"running","evidence":"reported","started_at":"2026-12-31T13:35:36.036Z","heard_at":"2026-12-31T13:35:36.036Z","deadline":"2026-12-31T14:36:05.990Z","listed":true,"wait":"silence","begun":true,"marks":{"listed_in":[28]}}	heat	1798724136036	1798724136036
8	db1	failed	\N	{"status":"failed","changed":true,"reason":"migrate: schema is locked","retcode":2,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-31T13:35:36.086Z","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":5190822835991863761,"variant":3706752111885393261},"listed":true,"wait":"silence","begun":true,"returns":[5024679970926380234],"marks":{"listed_in":[34],"moves":[[49,"failed",true,false]]}}	\N	1798724136086	\N
8	web1	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-31T13:35:36.086Z","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":12535391083760736840,"variant":2113086932806540874},"listed":true,"wait":"silence","begun":true,"returns":[14153314351792541068],"marks":{"listed_in":[34],"moves":[[46,"succeeded",true,false]]}}	\N	1798724136086	\N
8	web2	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-31T13:35:36.086Z","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":12535391083760736840,"variant":2113086932806540874},"listed":true,"wait":"silence","begun":true,"returns":[5223561949249189477],"marks":{"listed_in":[34],"moves":[[47,"succeeded",true,false]]}}	\N	1798724136086	\N
9	web1	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"step-3","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-31T13:35:36.086Z","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":14931096913160673173,"variant":6983103621225036576},"listed":true,"wait":"silence","begun":true,"returns":[13851259141436404429],"marks":{"listed_in":[51],"moves":[[60,"succeeded",true,false]]}}	\N	1798724136086	\N
10	web1	blocked	\N	{"status":"blocked","reason":"did not run: busy with job 20261225024423512133","retcode":1,"blocked_by":"20261225024423512133","evidence":"start-event","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":15842163754313581154,"variant":6222989179310221174},"listed":true,"wait":"silence","returns":[15095724044683455352],"marks":{"listed_in":[54],"moves":[[56,"blocked",false,false]]}}	\N	1798724136086	\N
11	web1	killed	\N	{"status":"killed","reason":"stopped by lab with saltutil.kill_job (signal 9)","evidence":"start-event","progress":{"step":"step-1","done":1,"total":5,"step_ended":true},"progress_at":"2026-12-31T13:35:36.086Z","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","listed":true,"wait":"silence","begun":true,"marks":{"listed_in":[62],"moves":[[72,"killed",false,false]]}}	\N	1798724136086	\N
11	web2	killed	\N	{"status":"killed","reason":"stopped by lab with saltutil.term_job (signal 15)","evidence":"start-event","progress":{"step":"step-1","done":1,"total":5,"step_ended":true},"progress_at":"2026-12-31T13:35:36.086Z","started_at":"2026-12-31T13:35:36.086Z","heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","listed":true,"wait":"silence","begun":true,"marks":{"listed_in":[62],"moves":[[69,"killed",false,false]]}}	\N	1798724136086	\N
12	web1	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":7275760223317733834,"variant":10872543229991663810},"listed":true,"wait":"silence","returns":[6015363602219201473],"marks":{"listed_in":[67],"moves":[[74,"succeeded",false,false]]}}	\N	1798724136086	\N
13	web2	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-31T13:35:36.086Z","ended_at":"2026-12-31T13:35:36.086Z","digests":{"group":996469741602629091,"variant":13559626573444842677},"listed":true,"wait":"silence","returns":[15963678200650116477],"marks":{"listed_in":[68],"moves":[[70,"succeeded",false,false]]}}	\N	1798724136086	\N
14	a	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-31T13:35:36.352Z","ended_at":"2026-12-31T13:35:36.352Z","digests":{"group":11855087760929772181,"variant":1692256861089667790},"listed":true,"wait":"silence","returns":[6870829976433208477],"marks":{"listed_in":[76],"moves":[[79,"succeeded",false,false]]}}	\N	1798724136352	\N
\.


--
-- Data for Name: names; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.names (kind, name, last_job) FROM stdin;
user	\\x616e6e	1
fun	\\x6465706c6f79	5
source_path	\\x70757368	5
fun	\\x7075707065742e72756e	6
source_path	\\x707570706574	6
fun	\\x737461636b2e757064617465	7
source_path	\\x68656174	7
fun	\\x73616c747574696c2e6b696c6c5f6a6f62	12
fun	\\x73616c747574696c2e7465726d5f6a6f62	13
fun	\\x73746174652e6170706c79	8
fun	\\x73746174652e736c73	11
user	\\x6c6162	13
fun	\\x636d642e72756e	14
source_path	\\x73616c74	14
user	\\x726f6f74	14
\.


--
-- Data for Name: notify_targets; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.notify_targets (name, state) FROM stdin;
\.


--
-- Data for Name: open_batches; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.open_batches (jid, state) FROM stdin;
\.


--
-- Data for Name: outdated_jobs; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.outdated_jobs (job) FROM stdin;
\.


--
-- Data for Name: output; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.output (job, seq, tag, minion, "time", stream, part, line, start_byte, bytes, packed) FROM stdin;
5	1	3136572134	a	1798724135962	stdout	0	0	0	1003	\\x28b52ffd60eb027d0000406c696e650a6173200100e051152d
\.


--
-- Data for Name: output_states; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.output_states (job, minion, source_path, deadline, last_line, encrypted) FROM stdin;
5	a	\N	\N	\\x617320	\\x9ac779026cc7aa9f0e0bef063f343209ba2b013d182ad07b541f852a2a9242369cbe2fbf36ea5e30a3976afd5449d3a9c0843d9c8624c6ed951abe4c05577b24b675065c0e0d82396e177bb03112ea7e99e1befbc718fe7dbaa1ffe82319f444157722e34f94c116f7ee3cda7c21535e46c5a2ca8bcd0ea5b8d3bafb7a99f6065e24670267ea9d9588ef9c59e18dc843242bd8f3e6ef4de40e1b0da33f92198ed36e34d117fb35343a590de3ec98fe52aa0bcb7c1f99b3cea365834a91855f1c6867fe620abbe443b64de4157e8f30fe54394e26674ff1f3478b32068365311b558a1a4364b515af8e163dff33d0a5de4a78bed2f79d1c59c287314dab9062fb7e95f69493b3bf8402f973ddb303bec97704189decfe2a28deede4c2e1a4e7b95220ea775febed2ccf08ecc6976a2361538e2b83def532a9104af357a16320b2ed672fcbbecfb5cc736ba52f261c27c7955a6a047e2a1a57c7a2ee6ebc99873d8392d8d243a9d953a35b660d3ba556e94603f1ebc5f3fb8b094fc3df2513517a428dd8a5b95b6122164371dfadcd128f179b4727914ea401cbf3258f35fb70abdfb53257eea1e1488f6c6f1d28be643d32ab571c550dd5d1de2c0eda37155b64ddce11d62ef171d27c473c166eb0f202c331704e02548a6ab58217bc10969bd7b45170ccbe6b86dbf2c28c4c9d949569dde4f4b00be845dd88e05ab62f479e6f28ba1e64b90b6e729c180e4d756511b1465b75d4fe6338320c2c693477b704f1c22afe35d94fbcef2e30afd23baca56653aec6e306481ad5978ef7a23e088c0cff04c96a6145cd66fd482a237f0dd311ebe4f3128671ebd888e429f828af3ff3776fc54ab1b1109e
\.


--
-- Data for Name: returns; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.returns (job, minion, ordinal, role, packed) FROM stdin;
1	a	0	first	\\x7b22737461747573223a226661696c6564222c22726574636f6465223a322c2272657475726e223a7b226e756c223a225c7530303030222c226e223a312e32357d2c227374657073223a5b7b226964223a226665746368222c226e616d65223a226665746368222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22222c226368616e676573223a7b2264696666223a222b7a61c5bcc3b3c582c48720e29c93227d2c226475726174696f6e5f6d73223a312e357d2c7b226964223a226d696772617465222c226e616d65223a226d696772617465222c22737461747573223a226661696c6564222c226368616e676564223a66616c73652c22636f6d6d656e74223a22736368656d61206973206c6f636b6564222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a6e756c6c7d2c7b226964223a2272657374617274222c226e616d65223a2272657374617274222c22737461747573223a22736b6970706564222c226368616e676564223a66616c73652c22636f6d6d656e74223a22222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a6e756c6c7d5d7d
1	b	0	first	\\x28b52ffd60c11225020094037b22737461747573223a22737563636565646564222c22726574636f6465223a3075726e223a226c6f6e6720222c227374657073223a5b5d7d02008083d27d2e9427
1	b	1	other	\\x7b22737461747573223a226661696c6564222c22726574636f6465223a312c2272657475726e223a22616761696e222c227374657073223a5b5d7d
1	stranger	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a22737472616e67657220736179732030222c227374657073223a5b5d7d
4	late	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a226c61746520736179732030222c227374657073223a5b5d7d
6	node1.example.test	0	first	\\x28b52ffd606d07d51a0006f28f23206df5b3fc443048f1ab622ddcb2cb184331e114c604d76da1c5a4aab8d10a02080e04810086008800082b4b031d87819c738ae2799656c0075a144ce39a223627b5331a7e1ce5bd51d76f6a196916a6699407729457a937444d2f25a79fb0dec8ce8fa859b56d184577c076eadb01236f90163aa513522fe3fb1579ad7a7a7ccdf98cf04f69e18d935efcd8be5b3fa96c787ffcf456d5fdc71e27b44e19e1e895ec891fd76bdb568e08898257b22079d90649e3655b0a4eb54548d87328ed7c56785ca95931a2304dd33c8fa22cdae3c8c8a355b732e21ec387a8d134237b2723ad3db6b46d751a4d1b21cae3e8d725192a234d795cb59db63aa47756a73cb66dd1394596cecbe982e1160e5bbfae7b31c2adbdd6009845710ad39ab368dc73cb732d81710aa7281ad71c3f764b5a0ef2c159c07440e7050615cc519397529260ef803d4a9d11f6da1273c076caecfc6fc85e4d1a6e9b52d25280fe4090700e4e0e344971728ca6f9b33010c4309ce22c2e4eee59ba315c83a0d820868912638acce244071b083e92c2c0f86818d78e1a9160b5997db73f218bfe72f2c89ed35bdf9386d339b994b4ed98280aaf2eab1f3c916495d06e088fc6a3aaeeffc2d3a005e4f85ef64ee40139cfa25ad183bd920efe8c54a9abc9118fad091989ee10de8a7073c4e5b632f268708d3fa157f6b445632f99acae4ba0ba8cacde862e31ea2502f5f2693b5c6ad9ab4e6f6d076310f0dd07d86b50b753b346a22514d8b42cf197daf909664d3ab14653f09f6c9a2cb6dbfa9231587496e00506b30168a8d10d4284a111914064024952580e2042620c52a80712c0133d078352212492800425125420a99453901a0f7d5fc7356a35072e2b1892cb72981c464860cd0611647185b20b89efb0108b7f58b0c36f6e8ef4f5c4b77f0786e5dbd0151d19e09c998881fb1f762f46e011dc121977e4e3208bd4aaf8a38afc7c494b05f12d38c90b3e21eaa43e2cb656120c0a86d62930408532281acc62ea8ea6a252f6449331b20c67642475bc956a11713b7cfcf33740be178627ae5fb080576c29692e6fb01b0869afc548e5e567d8aef35446d5b4978f9d83adedd2c651e96137075c4985745ed678bd24e66ffea4949cbf102478ff17a34b5332dd0ae9462e1a7cf5c48dae1b19065473de63f82e96b0541a6abc1b8f11b0fb03
7	app	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a6e756c6c2c2272657475726e223a7b22737461747573223a224352454154455f434f4d504c455445222c22726561736f6e223a22736f206974206973222c22706879736963616c5f7265736f757263655f6964223a22617070222c226576656e745f6964223a226532222c2274696d65223a22323032362d31322d33315431333a33333a35332e3030305a227d2c227374657073223a5b7b226964223a22637265617465222c226e616d65223a22637265617465222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22736f206974206973222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a302e307d5d7d
7	app	1	further	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a6e756c6c2c2272657475726e223a7b22737461747573223a2244454c4554455f434f4d504c455445222c22726561736f6e223a22736f206974206973222c22706879736963616c5f7265736f757263655f6964223a22617070222c226576656e745f6964223a226534222c2274696d65223a22323032362d31322d33315431333a33333a35332e3030305a227d2c227374657073223a5b7b226964223a2264656c657465222c226e616d65223a2264656c657465222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22736f206974206973222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a302e307d5d7d
8	web1	0	first	\\x28b52ffd6063047d0e0076d43d215067ac0399954ade96727cab828b6aea2662b326624a1a0afcc7033bdecc4c9801310033003600347afaf70c5ba4dcc4e630acab74fa19309e0de209110e5853ee2ff6715664cf4e32cdf3e98e1d33c354fa3daddd9a7e11dd66754f570a5107e5586a0b8555ea35eb991058238b7536f13daf29be678c3e94b1a703502af07d478650324f5c67effba901874329cb4296c1a08c2712868b0d4219f0fd9cec5ea56bba1c102bd9bb073dd6694887e16eb3799070c01c649e22f796a47020fb285f5141b412e5405244218be8d3149bbe20d853889bae445992b5144412dd906d3876919b276434f139cd501a708c03dfbb477eb13c9155a8019a62829a09d2a214b41a50223166943d1260731c0d822087596490604c30d145134d9885c5c5624303e2a87e1bdf50c99cf1696c122faaf9a5b98bf668f81fc8d5383d144f59a301f963ff51970760e5b73c35935f0396180270526f4b11fac1acb101f200ba36dfc76e1bb122751867a6518116441d1b0211985e53892a6411055416906a397a0e2be0ba62f334d94194d15312f802d1c94f43e417347889b16be081d79464dd0382a7c51e6e19280cd440d5632cd743b91a92525b85f8341db92834d80b72c1cb010113c0f24ab99bab01
8	web2	0	first	\\x28b52ffd606104650e0056943d2040495507c0a94a02b8cb5a9c1a9516ce82f9f55eb56d9bdd8d2b9c3f8661e70231003300360074bafaf70c5ba4fcc40639acab84fa21309e4de22915125853ee1ff6715663cf4e3acdf3ea8e1db3e354fa3daddd9afe10dd6675574796952c48c1ac4d925deb35eba90c58238b753ef145af1d7ccf188d28635707a074e0fb8e0ca174aeb8cede7754030c53184b518c4559c40d06c2c506a114f87e4e76afd2356d968639f6ee498f75121272b8db7c1e2c2430079dabc9bda52485b18ff20593c1d41c4861a8894236d1a81dacfaa1604f256eda1cc80a5018e6984ec8261cbbc8cd53229ef8a0662811384682ef5d247f589e0155a8119a62810513a44529683560229919b407126083180d8220085126608231c144174d34611616178b014211d288663b68c85bc2e0c416c51ed2f8708a38d1071718d10030e433598321e163c58dee02c0ad37706e0bfb7a362207404ede711efc7fb95b81e521ec6e242643e18908a1dd286c1490820d47703e28a499534a00d8c4009508b4ae53260711a890b0f778c10e7895845e3cc8bc3a44fa420e9ef09816bcd74debecad30c394b0752c05855f356bfab7e5b255ae4172131bcf5fff23e78766f0e51d221907e852efe49483a71a
8	db1	0	first	\\x28b52ffd60aa04d50f0026564423308b560748eb4d4aeac9a656c8c553c198dc128672430b4af1eddf03b8cfb530300c03360038003d00fd981c5dfdeb0a5b646dc4e678584fe9e8e7c09ceaf34cd66d902e8488b066ed43d6e34e665d9d7c5af7ea4e1faf2d7c9d67b7e643020e3e57917b4e9328eb51be6e3bddd5134ed32c14c9625989c45a96d7ac5729704616e736e2638c1fccd8d501980fbede512194cf95ceedf58c253d2121b9d8209405fc680bfffaae7e4ad708388c05b3ee1ef4381711614deaf7a069800920484e191ef948fc5283ea783849c7a3ddb6f12022c2029142b4304aa240d063501143e60e41586748a3489d896d9b93467c2b693f7eb34137e94a9856268d065f2c8ea2511206a3e8320946e2300a665128015da8311a5323232928282869e1304263c824f40112e093200ed23026a98802892410ca2a506a742435f62e311c565ebda792b8372dd57f0316a8efd57b56beef434a6df865e94f8958e66c89ec134fd50f468e603ee8a6089f6ec7294179dd46340ddabbc4e5733c59c261c8fb589a32e3e28ec981fb25582329cfc30fbe870c1d5cef7d970a07933f2576a3c8de36e77b2c1851277955b5dfe6495e57cb4aae8d73588c90b449a445d2627420fefe140483806f72d0f5248774760063a96eebe6abc04b66195d1b61c5576e9a517076ec8e2c47ed4ca11422f9599edb9995fe2d4abda1a801
9	web1	0	first	\\x28b52ffd609b04750a00c650341e5067ab03db81b6fcb77f1c90bf6516a8428e3068d55d79d90327313363422b002b002a004fda3948b87550b1741fd060e94a070907237244bb9cd6686fa820b5e7cd61c36e04b1f4edd4d657e91101a6b8c15040f962540064c7a820376d676daf074bef9cfdb757abc04ad9e202b7c364a13d201f0172f38e016cee0f13c4d65968a176a924f54d0b6fcebc08898fe2a6544328a9aece67442b9db4b340718e1ea8730f57e032c5e7486c2e8d0e1a981c11d04e97bef789293e87b1980beb303e544aac381d82c19871a0e32c4460013320c0a29929d20320105a081ee929635518d0018e218098dee11cdf6b0f3d0908da49303ecccd0c0bbf7ee0f1f4d60090985802d1224c61d6d48124761752ec98c2ac690b90c403f8fc353770605e1eafb5abf2eca29821359c08398785d1de1e0b2ca04c988db34565050dc5b0f7c0e14514909f1d21bf3a19
10	web1	0	first	\\x7b22737461747573223a22626c6f636b6564222c22726574636f6465223a312c2272657475726e223a5b225468652066756e6374696f6e205c2273746174652e736c735c222069732072756e6e696e672061732050494420323832343620616e6420776173207374617274656420617420323032362c204465632032352030323a34343a32332e3531323133332077697468206a6964203230323631323235303234343233353132313333225d2c227374657073223a5b5d7d
12	web1	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a225369676e616c20392073656e7420746f206a6f6220323032363132323530323435313634303137303320617420706964203330373730222c227374657073223a5b5d7d
13	web2	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a225369676e616c2031352073656e7420746f206a6f6220323032363132323530323435313634303137303320617420706964203330373731222c227374657073223a5b5d7d
14	a	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a747275652c227374657073223a5b5d7d
\.


--
-- Data for Name: sign_ins; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.sign_ins (digest, expires_at, state) FROM stdin;
f38c2322cb673d1cc06d8852858bd5aa35bab778616a8e24a7279503946365b2	1798767336405	{"digest":"f38c2322cb673d1cc06d8852858bd5aa35bab778616a8e24a7279503946365b2","expires_at":"2027-01-01T01:35:36.405Z","holder":{"token":"54bde5e384ccd09318df00aee31562c0bed27f0e5d0afc361620c12f912a9f1c"}}
\.


--
-- Data for Name: sources; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.sources (source_path, state, ears) FROM stdin;
salt	{"state":"up","heard_at":"2026-12-31T13:35:36.343Z"}	{"2849720660":{"connected_at":"2026-12-31T13:35:36.343Z","seen_at":"2026-12-31T13:35:36.345Z"}}
heat	{"state":"up","heard_at":"2026-12-31T13:35:36.958Z"}	{"2849720660":{"connected_at":"2026-12-31T13:35:35.602Z","seen_at":"2026-12-31T13:35:36.967Z"}}
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.tokens (digest, state) FROM stdin;
54bde5e384ccd09318df00aee31562c0bed27f0e5d0afc361620c12f912a9f1c	{"digest":"54bde5e384ccd09318df00aee31562c0bed27f0e5d0afc361620c12f912a9f1c","name":"admin","scopes":["read","push","run"],"minions":null,"funs":null,"created_at":"2026-12-31T13:35:35.261Z","expires_at":null,"revoked_at":null}
9566c142e68a2af043b9cc67970833d4fa693875f5ffca9178f9fe6750eabfc1	{"digest":"9566c142e68a2af043b9cc67970833d4fa693875f5ffca9178f9fe6750eabfc1","name":"old","scopes":["read"],"minions":null,"funs":null,"created_at":"2026-12-31T13:35:35.342Z","expires_at":"2027-01-01T13:35:35.342Z","revoked_at":"2026-12-31T13:35:35.440Z"}
\.


--
-- Data for Name: waves; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.waves (jid, batch, state) FROM stdin;
\.


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (seq);


--
-- Name: bookmarks bookmarks_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.bookmarks
    ADD CONSTRAINT bookmarks_pkey PRIMARY KEY (source_path, key);


--
-- Name: calls calls_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (job);


--
-- Name: clocks clocks_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.clocks
    ADD CONSTRAINT clocks_pkey PRIMARY KEY (source_path);


--
-- Name: discarded discarded_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.discarded
    ADD CONSTRAINT discarded_pkey PRIMARY KEY (job);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (seq);


--
-- Name: expectations expectations_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.expectations
    ADD CONSTRAINT expectations_pkey PRIMARY KEY (minion, fun);


--
-- Name: fleet_backlog fleet_backlog_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.fleet_backlog
    ADD CONSTRAINT fleet_backlog_pkey PRIMARY KEY (job);


--
-- Name: fleet fleet_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.fleet
    ADD CONSTRAINT fleet_pkey PRIMARY KEY (minion, source_path);


--
-- Name: fleet_runs fleet_runs_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.fleet_runs
    ADD CONSTRAINT fleet_runs_pkey PRIMARY KEY (minion, source_path);


--
-- Name: fleet_steps fleet_steps_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.fleet_steps
    ADD CONSTRAINT fleet_steps_pkey PRIMARY KEY (status, id, minion, source_path);


--
-- Name: job_secrets job_secrets_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.job_secrets
    ADD CONSTRAINT job_secrets_pkey PRIMARY KEY (job);


--
-- Name: jobs jobs_jid_key; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.jobs
    ADD CONSTRAINT jobs_jid_key UNIQUE (jid);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (key);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (name);


--
-- Name: launches launches_idempotency_key_key; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.launches
    ADD CONSTRAINT launches_idempotency_key_key UNIQUE (idempotency_key);


--
-- Name: launches launches_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.launches
    ADD CONSTRAINT launches_pkey PRIMARY KEY (jid);


--
-- Name: leases leases_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (name);


--
-- Name: minions minions_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.minions
    ADD CONSTRAINT minions_pkey PRIMARY KEY (job, name);


--
-- Name: names names_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.names
    ADD CONSTRAINT names_pkey PRIMARY KEY (kind, name);


--
-- Name: notify_targets notify_targets_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.notify_targets
    ADD CONSTRAINT notify_targets_pkey PRIMARY KEY (name);


--
-- Name: open_batches open_batches_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.open_batches
    ADD CONSTRAINT open_batches_pkey PRIMARY KEY (jid);


--
-- Name: outdated_jobs outdated_jobs_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.outdated_jobs
    ADD CONSTRAINT outdated_jobs_pkey PRIMARY KEY (job);


--
-- Name: output output_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.output
    ADD CONSTRAINT output_pkey PRIMARY KEY (job, seq);


--
-- Name: output_states output_states_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.output_states
    ADD CONSTRAINT output_states_pkey PRIMARY KEY (job, minion);


--
-- Name: returns returns_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.returns
    ADD CONSTRAINT returns_pkey PRIMARY KEY (job, minion, ordinal);


--
-- Name: sign_ins sign_ins_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (digest);


--
-- Name: sources sources_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (source_path);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (digest);


--
-- Name: waves waves_pkey; Type: CONSTRAINT; Schema: jobtide; Owner: -
--

ALTER TABLE ONLY jobtide.waves
    ADD CONSTRAINT waves_pkey PRIMARY KEY (jid);


--
-- Name: audit_by_time; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX audit_by_time ON jobtide.audit USING btree ("time");


--
-- Name: calls_by_trigram; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX calls_by_trigram ON jobtide.calls USING gin (jobtide.trigrams(search)) WITH (gin_pending_list_limit='512');


--
-- Name: events_job_seq_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX events_job_seq_idx ON jobtide.events USING btree (job, seq);


--
-- Name: expectations_source_path_deadline_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX expectations_source_path_deadline_idx ON jobtide.expectations USING btree (source_path, deadline);


--
-- Name: fleet_overdue_at_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX fleet_overdue_at_idx ON jobtide.fleet USING btree (overdue_at) WHERE (overdue_at IS NOT NULL);


--
-- Name: gaps_until_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX gaps_until_idx ON jobtide.gaps USING btree (until);


--
-- Name: jobs_call_digest_published_at_key_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_call_digest_published_at_key_idx ON jobtide.jobs USING btree (call_digest, published_at, key) WHERE (call_digest IS NOT NULL);


--
-- Name: jobs_finished_seq_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_finished_seq_idx ON jobtide.jobs USING btree (finished_seq) WHERE (finished_seq IS NOT NULL);


--
-- Name: jobs_fun_key_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_fun_key_idx ON jobtide.jobs USING btree (fun, key);


--
-- Name: jobs_launcher_key_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_launcher_key_idx ON jobtide.jobs USING btree (launcher, key) WHERE (launcher IS NOT NULL);


--
-- Name: jobs_parent_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_parent_idx ON jobtide.jobs USING btree (parent) WHERE (parent IS NOT NULL);


--
-- Name: jobs_source_path_deadline_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_source_path_deadline_idx ON jobtide.jobs USING btree (source_path, deadline) WHERE (deadline IS NOT NULL);


--
-- Name: jobs_status_key_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_status_key_idx ON jobtide.jobs USING btree (status, key);


--
-- Name: jobs_timing_digest_key_took_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX jobs_timing_digest_key_took_idx ON jobtide.jobs USING btree (timing_digest, key, took) WHERE (took IS NOT NULL);


--
-- Name: minions_name_job_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX minions_name_job_idx ON jobtide.minions USING btree (name, job);


--
-- Name: minions_source_path_deadline_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX minions_source_path_deadline_idx ON jobtide.minions USING btree (source_path, deadline) WHERE (deadline IS NOT NULL);


--
-- Name: output_job_minion_seq_line_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX output_job_minion_seq_line_idx ON jobtide.output USING btree (job, minion, seq, line);


--
-- Name: output_states_deadline_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX output_states_deadline_idx ON jobtide.output_states USING btree (deadline) WHERE (deadline IS NOT NULL);


--
-- PostgreSQL database dump complete
--

\unrestrict C4gO3mogu2rQO7Rasfrfkt0wcSteir1ynTy6T2Bi4YqPkpRPDDcjCaA4pKmpkEk

