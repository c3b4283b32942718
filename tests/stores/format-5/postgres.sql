--
-- PostgreSQL database dump
--

\restrict FdR3MBo3fP1yvhk5XnB9pCsKHJYdrfSaeroFFKMHrpbOBByLf4oAxV4Auk9g8XU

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


SET default_tablespace = '';

SET default_table_access_method = heap;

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
    launched_by text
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
    ran_at bigint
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
-- Data for Name: bookmarks; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.bookmarks (source_path, key, state) FROM stdin;
heat	web	{"stack":{"id":"web","stack_name":"web","stack_status":"UPDATE_IN_PROGRESS","creation_time":"2026-12-26T09:50:52.000Z","updated_time":null,"deletion_time":null},"is_gone":false,"is_settled":false,"stirred_at":"2026-12-26T09:52:34.745Z","trails":{"web":[["2026-12-26T09:50:52.000Z","e0"],["2026-12-26T09:50:52.000Z","e1"],["2026-12-26T09:50:52.000Z","e2"],["2026-12-26T09:50:52.000Z","e3"],["2026-12-26T09:50:52.000Z","e4"],["2026-12-26T09:50:52.000Z","e5"]]},"children":{},"story":{"operations":[{"jid":"e0","status":"UPDATE_IN_PROGRESS","began_at":"2026-12-26T09:50:52.000Z","told_at":"2026-12-26T09:50:52.000Z","timeout":{"secs":3600,"nanos":0},"is_overdue":false,"returns":{"app":2}}],"actions":[{"jid":"e0","stack":"web","resource":"db","minion":"db","name":"UPDATE","physical":"db","began_at":"2026-12-26T09:50:52.000Z","ended_at":null}],"nested":{},"overtaken_failures":[]}}
heat	swept	"2026-12-26T09:52:35.369Z"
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
14	f	\\x676c6f62	20261226095234845439\ncmd.run\nroot\n*\n\n	\\x2a	[]
\.


--
-- Data for Name: clocks; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.clocks (source_path, state) FROM stdin;
puppet	{"mode":"serving","counted_until":"1970-01-01T00:00:00.000Z","stopped_for":{"secs":0,"nanos":0},"outages":0,"recovering_since":null}
push	{"mode":"serving","counted_until":"1970-01-01T00:00:00.000Z","stopped_for":{"secs":0,"nanos":0},"outages":0,"recovering_since":null}
salt	{"mode":"listening","counted_until":"2026-12-26T09:52:35.104Z","stopped_for":{"secs":0,"nanos":223000000},"outages":2,"recovering_since":"2026-12-26T09:52:35.104Z"}
heat	{"mode":"listening","counted_until":"2026-12-26T09:52:35.859Z","stopped_for":{"secs":0,"nanos":68000000},"outages":1,"recovering_since":null}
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
1	2532821287	1798278754180	0	salt	source-up	\N	\N	{"id":"1-96f7c927","seq":1,"type":"source-up","time":"2026-12-26T09:52:34.180Z","source":"salt","reason":"connected","since":"2026-12-26T09:52:34.131Z"}
2	54421502	1798278754210	0	heat	source-up	\N	\N	{"id":"2-033e67fe","seq":2,"type":"source-up","time":"2026-12-26T09:52:34.210Z","source":"heat","reason":"connected","since":"2026-12-26T09:52:34.178Z"}
3	4168472254	1798278754382	1	push	published	\N	\N	{"id":"3-f875d6be","seq":3,"type":"published","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"deploy/1","job_status":"running","fun":"deploy","arg":["4.2",{"password":"[redacted]"}],"tgt":"web*","user":"ann","parent":null,"origin":"announced","total":3,"minions":["a","b","c"]}
4	4168472254	1798278754382	1	push	minion-returned	a	failed	{"id":"4-f875d6be","seq":4,"type":"minion-returned","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"deploy/1","job_status":"running","minion":"a","status":"failed","changed":true,"retcode":2,"reason":"migrate: schema is locked","return":{"nul":"\\u0000","n":1.25}}
5	4168472254	1798278754382	1	push	minion-returned	b	succeeded	{"id":"5-f875d6be","seq":5,"type":"minion-returned","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"deploy/1","job_status":"running","minion":"b","status":"succeeded","changed":false,"retcode":0,"reason":null,"return_omitted":true,"href":"/api/v1/jobs/deploy%2F1/minions/b","truncated":true}
6	4168472254	1798278754382	1	push	minion-returned	stranger	succeeded	{"id":"6-f875d6be","seq":6,"type":"minion-returned","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"deploy/1","job_status":"running","minion":"stranger","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"stranger says 0","unexpected":true}
7	4168472254	1798278754382	1	push	minion-started	c	\N	{"id":"7-f875d6be","seq":7,"type":"minion-started","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"deploy/1","job_status":"running","minion":"c","evidence":"progress"}
8	4168472254	1798278754382	1	push	minion-progress	c	\N	{"id":"8-f875d6be","seq":8,"type":"minion-progress","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"deploy/1","job_status":"running","minion":"c","step":"step-1","done":1,"total":3}
9	4168472254	1798278754382	2	push	published	\N	\N	{"id":"9-f875d6be","seq":9,"type":"published","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"halted","job_status":"running","fun":"deploy","arg_omitted":true,"tgt":"","user":null,"parent":"deploy/1","origin":"announced","total":1,"minions":["a"],"href":"/api/v1/jobs/halted"}
10	4168472254	1798278754382	2	push	minion-stopped	a	skipped	{"id":"10-f875d6be","seq":10,"type":"minion-stopped","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"halted","job_status":"superseded","minion":"a","status":"skipped","reason":"not run: the job ended before its turn"}
11	4168472254	1798278754382	2	push	finished	\N	superseded	{"id":"11-f875d6be","seq":11,"type":"finished","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"halted","job_status":"superseded","status":"superseded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0},"reason":"overtaken"}
12	4168472254	1798278754382	3	push	published	\N	\N	{"id":"12-f875d6be","seq":12,"type":"published","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"nobody","job_status":"no-targets","fun":"deploy","arg":[],"tgt":"","user":null,"parent":null,"origin":"announced","total":0,"minions":[]}
13	4168472254	1798278754382	3	push	finished	\N	no-targets	{"id":"13-f875d6be","seq":13,"type":"finished","time":"2026-12-26T09:52:34.382Z","source":"push","jid":"nobody","job_status":"no-targets","status":"no-targets","counts":{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
14	3132314208	1798278754403	4	push	published	\N	\N	{"id":"14-bab35260","seq":14,"type":"published","time":"2026-12-26T09:52:34.403Z","source":"push","jid":"slow","job_status":"running","fun":"deploy","arg":[],"tgt":"","user":null,"parent":null,"origin":"announced","total":2,"minions":["late","silent"]}
15	4288294704	1798278754617	4	push	timed-out	late	\N	{"id":"15-ff9a2f30","seq":15,"type":"timed-out","time":"2026-12-26T09:52:34.617Z","source":"push","jid":"slow","job_status":"running","minion":"late","cause":"silent","reason":"no answer in 100 ms"}
16	4288294704	1798278754617	4	push	timed-out	silent	\N	{"id":"16-ff9a2f30","seq":16,"type":"timed-out","time":"2026-12-26T09:52:34.617Z","source":"push","jid":"slow","job_status":"timed-out","minion":"silent","cause":"silent","reason":"no answer in 100 ms"}
17	4288294704	1798278754617	4	push	finished	\N	timed-out	{"id":"17-ff9a2f30","seq":17,"type":"finished","time":"2026-12-26T09:52:34.617Z","source":"push","jid":"slow","job_status":"timed-out","status":"timed-out","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":2,"would_change":0}}
18	2309535841	1798278754663	4	push	minion-returned	late	succeeded	{"id":"18-89a8b861","seq":18,"type":"minion-returned","time":"2026-12-26T09:52:34.663Z","source":"push","jid":"slow","job_status":"timed-out","minion":"late","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"late says 0","late":true}
19	2309535841	1798278754663	4	push	finished	\N	timed-out	{"id":"19-89a8b861","seq":19,"type":"finished","time":"2026-12-26T09:52:34.663Z","source":"push","jid":"slow","job_status":"timed-out","status":"timed-out","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0},"revised":true}
20	4258194694	1798278754682	5	push	published	\N	\N	{"id":"20-fdcee506","seq":20,"type":"published","time":"2026-12-26T09:52:34.682Z","source":"push","jid":"printing","job_status":"running","fun":"deploy","arg":["token=[redacted]"],"tgt":"","user":null,"parent":null,"origin":"announced","total":1,"minions":["a"]}
21	4258194694	1798278754682	5	push	minion-started	a	\N	{"id":"21-fdcee506","seq":21,"type":"minion-started","time":"2026-12-26T09:52:34.682Z","source":"push","jid":"printing","job_status":"running","minion":"a","evidence":"progress"}
22	660873731	1798278754701	6	puppet	published	\N	\N	{"id":"22-27642203","seq":22,"type":"published","time":"2026-12-26T09:52:34.701Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"running","fun":"puppet.run","arg":["environment=production"],"tgt":"node1.example.test","user":null,"parent":null,"origin":"minion-initiated","total":1,"minions":["node1.example.test"]}
25	1857737128	1798278754758	0	heat	source-down	\N	\N	{"id":"25-6ebad1a8","seq":25,"type":"source-down","time":"2026-12-26T09:52:34.758Z","source":"heat","reason":"Heat purged events of the stack web before they were read"}
23	660873731	1798278754701	6	puppet	minion-returned	node1.example.test	failed	{"id":"23-27642203","seq":23,"type":"minion-returned","time":"2026-12-26T09:52:34.701Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"failed","minion":"node1.example.test","status":"failed","changed":true,"retcode":null,"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","return":{"status":"failed","environment":"production","noop":false,"noop_pending":false,"corrective_change":false,"cached_catalog_status":"not_used","configuration_version":1798166546,"transaction_uuid":"63eab20d-0265-498c-a488-12229577c641","time":"2026-12-25T02:42:26.700512145+00:00","puppet_version":"7.23.0","report_format":12,"resources":{"total":10,"skipped":1,"failed":1,"failed_to_restart":0,"restarted":0,"changed":1,"out_of_sync":2,"scheduled":0,"corrective_change":0},"duration":0.118866651,"logs":["notice: /Stage[main]/Main/File[/var/lib/example-1/data/before]/ensure: defined content as '{sha256}dc51b8c96c2d745df3bd5590d990230a482fd247123599548e0632fdbf97fc22'","notice: /Stage[main]/Main/Exec[migrate]/returns: cannot reach database","err: Puppet: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","err: /Stage[main]/Main/Exec[migrate]/returns: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","notice: /Stage[main]/Main/File[/var/lib/example-1/data/after]: Dependency Exec[migrate] has failures: true","warning: /Stage[main]/Main/File[/var/lib/example-1/data/after]: Skipping because of failed dependencies","notice: Puppet: Applied catalog in 0.08 seconds"]}}
24	660873731	1798278754701	6	puppet	finished	\N	failed	{"id":"24-27642203","seq":24,"type":"finished","time":"2026-12-26T09:52:34.701Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"failed","status":"failed","counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
26	1857737128	1798278754758	0	heat	source-up	\N	\N	{"id":"26-6ebad1a8","seq":26,"type":"source-up","time":"2026-12-26T09:52:34.758Z","source":"heat","reason":"read on after the loss","since":"2026-12-26T09:50:52.000Z"}
27	1857737128	1798278754758	7	heat	published	\N	\N	{"id":"27-6ebad1a8","seq":27,"type":"published","time":"2026-12-26T09:52:34.758Z","source":"heat","jid":"e0","job_status":"running","fun":"stack.update","arg":["web"],"tgt":"web","user":null,"parent":null,"origin":"announced","recovered":true,"total":2,"minions":["app","db"]}
28	1857737128	1798278754758	7	heat	minion-started	app	\N	{"id":"28-6ebad1a8","seq":28,"type":"minion-started","time":"2026-12-26T09:52:34.758Z","source":"heat","jid":"e0","job_status":"running","minion":"app","evidence":"reported"}
29	1857737128	1798278754758	7	heat	minion-returned	app	succeeded	{"id":"29-6ebad1a8","seq":29,"type":"minion-returned","time":"2026-12-26T09:52:34.758Z","source":"heat","jid":"e0","job_status":"running","minion":"app","status":"succeeded","changed":true,"retcode":null,"reason":null,"return":{"status":"CREATE_COMPLETE","reason":"so it is","physical_resource_id":"app","event_id":"e2","time":"2026-12-26T09:50:52.000Z"}}
30	1857737128	1798278754758	7	heat	minion-started	app	\N	{"id":"30-6ebad1a8","seq":30,"type":"minion-started","time":"2026-12-26T09:52:34.758Z","source":"heat","jid":"e0","job_status":"running","minion":"app","evidence":"reported"}
31	1857737128	1798278754758	7	heat	minion-returned	app	succeeded	{"id":"31-6ebad1a8","seq":31,"type":"minion-returned","time":"2026-12-26T09:52:34.758Z","source":"heat","jid":"e0","job_status":"running","minion":"app","status":"succeeded","changed":true,"retcode":null,"reason":null,"return":{"status":"DELETE_COMPLETE","reason":"so it is","physical_resource_id":"app","event_id":"e4","time":"2026-12-26T09:50:52.000Z"}}
32	1857737128	1798278754758	7	heat	minion-started	db	\N	{"id":"32-6ebad1a8","seq":32,"type":"minion-started","time":"2026-12-26T09:52:34.758Z","source":"heat","jid":"e0","job_status":"running","minion":"db","evidence":"reported"}
33	1678719984	1798278754865	8	salt	published	\N	\N	{"id":"33-640f3bf0","seq":33,"type":"published","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","fun":"state.apply","arg":["failing"],"tgt":"*","user":"lab","parent":null,"origin":"announced","total":3,"minions":["db1","web1","web2"]}
34	1678719984	1798278754865	8	salt	minion-started	web2	\N	{"id":"34-640f3bf0","seq":34,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","evidence":"progress"}
35	1678719984	1798278754865	8	salt	minion-progress	web2	\N	{"id":"35-640f3bf0","seq":35,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"prepare","done":1,"total":3,"step_ended":true}
36	1678719984	1798278754865	8	salt	minion-started	web1	\N	{"id":"36-640f3bf0","seq":36,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","evidence":"progress"}
37	1678719984	1798278754865	8	salt	minion-progress	web1	\N	{"id":"37-640f3bf0","seq":37,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"prepare","done":1,"total":3,"step_ended":true}
38	1678719984	1798278754865	8	salt	minion-progress	web2	\N	{"id":"38-640f3bf0","seq":38,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"migrate","done":2,"total":3,"step_ended":true}
39	1678719984	1798278754865	8	salt	minion-started	db1	\N	{"id":"39-640f3bf0","seq":39,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","evidence":"progress"}
40	1678719984	1798278754865	8	salt	minion-progress	db1	\N	{"id":"40-640f3bf0","seq":40,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"prepare","done":1,"total":3,"step_ended":true}
41	1678719984	1798278754865	8	salt	minion-progress	web1	\N	{"id":"41-640f3bf0","seq":41,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"migrate","done":2,"total":3,"step_ended":true}
42	1678719984	1798278754865	8	salt	minion-progress	web1	\N	{"id":"42-640f3bf0","seq":42,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"restart","done":3,"total":3,"step_ended":true}
43	1678719984	1798278754865	8	salt	minion-progress	web2	\N	{"id":"43-640f3bf0","seq":43,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"restart","done":3,"total":3,"step_ended":true}
44	1678719984	1798278754865	8	salt	minion-progress	db1	\N	{"id":"44-640f3bf0","seq":44,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"migrate","done":2,"total":3,"step_ended":true}
45	1678719984	1798278754865	8	salt	minion-returned	web1	succeeded	{"id":"45-640f3bf0","seq":45,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.361011","duration":0.429,"__id__":"prepare"},"cmd_|-migrate_|-echo migrated_|-run":{"name":"echo migrated","changes":{"pid":27869,"retcode":0,"stdout":"migrated","stderr":""},"result":true,"comment":"Command \\"echo migrated\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.557079","duration":31.609,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"name":"restart","changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":2,"start_time":"11:44:17.837729","duration":0.327,"__id__":"restart"}}}
61	1678719984	1798278754865	11	salt	published	\N	\N	{"id":"61-640f3bf0","seq":61,"type":"published","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"running","fun":"state.sls","arg":["slow",{"__kwarg__":true,"pillar":{"steps":5,"seconds":1}}],"tgt":"web*","user":"lab","parent":null,"origin":"announced","total":2,"minions":["web1","web2"]}
62	1678719984	1798278754865	11	salt	minion-started	web1	\N	{"id":"62-640f3bf0","seq":62,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web1","evidence":"start-event"}
46	1678719984	1798278754865	8	salt	minion-returned	web2	succeeded	{"id":"46-640f3bf0","seq":46,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.364163","duration":0.451,"__id__":"prepare"},"cmd_|-migrate_|-echo migrated_|-run":{"name":"echo migrated","changes":{"pid":27868,"retcode":0,"stdout":"migrated","stderr":""},"result":true,"comment":"Command \\"echo migrated\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.560553","duration":10.77,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"name":"restart","changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":2,"start_time":"11:44:17.775913","duration":0.328,"__id__":"restart"}}}
47	1678719984	1798278754865	8	salt	minion-progress	db1	\N	{"id":"47-640f3bf0","seq":47,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"restart","done":3,"total":3,"step_ended":true}
48	1678719984	1798278754865	8	salt	minion-returned	db1	failed	{"id":"48-640f3bf0","seq":48,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"failed","minion":"db1","status":"failed","changed":true,"retcode":2,"reason":"migrate: schema is locked","return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.573394","duration":0.39,"__id__":"prepare"},"cmd_|-migrate_|-echo schema is locked >&2; exit 3_|-run":{"name":"echo schema is locked >&2; exit 3","changes":{"pid":27896,"retcode":3,"stdout":"","stderr":"schema is locked"},"result":false,"comment":"Command \\"echo schema is locked >&2; exit 3\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.805125","duration":29.842,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"changes":{},"result":false,"duration":0.021,"start_time":"11:44:18.035917","comment":"One or more requisite failed: failing.migrate","__state_ran__":false,"__run_num__":2,"__sls__":"failing","__id__":"restart","name":"restart"}}}
49	1678719984	1798278754865	8	salt	finished	\N	failed	{"id":"49-640f3bf0","seq":49,"type":"finished","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024416081476","job_status":"failed","status":"failed","counts":{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
50	1678719984	1798278754865	9	salt	published	\N	\N	{"id":"50-640f3bf0","seq":50,"type":"published","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"running","fun":"state.sls","arg":["slow",{"__kwarg__":true,"pillar":{"steps":3,"seconds":1.5}}],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
51	1678719984	1798278754865	9	salt	minion-started	web1	\N	{"id":"51-640f3bf0","seq":51,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","evidence":"progress"}
52	1678719984	1798278754865	9	salt	minion-progress	web1	\N	{"id":"52-640f3bf0","seq":52,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-1","done":1,"total":3,"step_ended":true}
53	1678719984	1798278754865	10	salt	published	\N	\N	{"id":"53-640f3bf0","seq":53,"type":"published","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024426153261","job_status":"running","fun":"state.sls","arg":["slow"],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
54	1678719984	1798278754865	10	salt	minion-started	web1	\N	{"id":"54-640f3bf0","seq":54,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024426153261","job_status":"running","minion":"web1","evidence":"start-event"}
55	1678719984	1798278754865	10	salt	minion-returned	web1	blocked	{"id":"55-640f3bf0","seq":55,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024426153261","job_status":"failed","minion":"web1","status":"blocked","changed":false,"retcode":1,"reason":"did not run: busy with job 20261225024423512133","blocked_by":"20261225024423512133","return":["The function \\"state.sls\\" is running as PID 28246 and was started at 2026, Dec 25 02:44:23.512133 with jid 20261225024423512133"]}
56	1678719984	1798278754865	10	salt	finished	\N	failed	{"id":"56-640f3bf0","seq":56,"type":"finished","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024426153261","job_status":"failed","status":"failed","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
57	1678719984	1798278754865	9	salt	minion-progress	web1	\N	{"id":"57-640f3bf0","seq":57,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-2","done":2,"total":3,"step_ended":true}
58	1678719984	1798278754865	9	salt	minion-progress	web1	\N	{"id":"58-640f3bf0","seq":58,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-3","done":3,"total":3,"step_ended":true}
59	1678719984	1798278754865	9	salt	minion-returned	web1	succeeded	{"id":"59-640f3bf0","seq":59,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"succeeded","minion":"web1","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"cmd_|-step-1_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28257,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":0,"start_time":"11:44:24.236522","duration":1515.571,"__id__":"step-1"},"cmd_|-step-2_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28276,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":1,"start_time":"11:44:25.919077","duration":1506.324,"__id__":"step-2"},"cmd_|-step-3_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28349,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":2,"start_time":"11:44:27.582250","duration":1509.247,"__id__":"step-3"}}}
60	1678719984	1798278754865	9	salt	finished	\N	succeeded	{"id":"60-640f3bf0","seq":60,"type":"finished","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024423512133","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
63	1678719984	1798278754865	11	salt	minion-started	web2	\N	{"id":"63-640f3bf0","seq":63,"type":"minion-started","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","evidence":"start-event"}
64	1678719984	1798278754865	11	salt	minion-progress	web2	\N	{"id":"64-640f3bf0","seq":64,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","step":"step-1","done":1,"total":5,"step_ended":true}
65	1678719984	1798278754865	11	salt	minion-progress	web1	\N	{"id":"65-640f3bf0","seq":65,"type":"minion-progress","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web1","step":"step-1","done":1,"total":5,"step_ended":true}
66	1678719984	1798278754865	12	salt	published	\N	\N	{"id":"66-640f3bf0","seq":66,"type":"published","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024519685075","job_status":"running","fun":"saltutil.kill_job","arg":["20261225024516401703"],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
67	1678719984	1798278754865	13	salt	published	\N	\N	{"id":"67-640f3bf0","seq":67,"type":"published","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024519985076","job_status":"running","fun":"saltutil.term_job","arg":["20261225024516401703"],"tgt":"web2","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web2"]}
68	1678719984	1798278754865	11	salt	minion-stopped	web2	killed	{"id":"68-640f3bf0","seq":68,"type":"minion-stopped","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","status":"killed","reason":"stopped by lab with saltutil.term_job (signal 15)"}
69	1678719984	1798278754865	13	salt	minion-returned	web2	succeeded	{"id":"69-640f3bf0","seq":69,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024519985076","job_status":"succeeded","minion":"web2","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"Signal 15 sent to job 20261225024516401703 at pid 30771"}
70	1678719984	1798278754865	13	salt	finished	\N	succeeded	{"id":"70-640f3bf0","seq":70,"type":"finished","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024519985076","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
71	1678719984	1798278754865	11	salt	minion-stopped	web1	killed	{"id":"71-640f3bf0","seq":71,"type":"minion-stopped","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"failed","minion":"web1","status":"killed","reason":"stopped by lab with saltutil.kill_job (signal 9)"}
72	1678719984	1798278754865	11	salt	finished	\N	failed	{"id":"72-640f3bf0","seq":72,"type":"finished","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024516401703","job_status":"failed","status":"failed","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0}}
73	1678719984	1798278754865	12	salt	minion-returned	web1	succeeded	{"id":"73-640f3bf0","seq":73,"type":"minion-returned","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024519685075","job_status":"succeeded","minion":"web1","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"Signal 9 sent to job 20261225024516401703 at pid 30770"}
74	1678719984	1798278754865	12	salt	finished	\N	succeeded	{"id":"74-640f3bf0","seq":74,"type":"finished","time":"2026-12-26T09:52:34.865Z","source":"salt","jid":"20261225024519685075","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
77	41027911	1798278755106	0	salt	source-up	\N	\N	{"id":"77-02720947","seq":77,"type":"source-up","time":"2026-12-26T09:52:35.106Z","source":"salt","reason":"connected","since":"2026-12-26T09:52:34.902Z"}
75	908573999	1798278754889	14	salt	published	\N	\N	{"id":"75-3627bd2f","seq":75,"type":"published","time":"2026-12-26T09:52:34.889Z","source":"salt","jid":"20261226095234845439","job_status":"running","fun":"cmd.run","arg":[],"tgt":"*","user":"root","parent":null,"origin":"announced","total":1,"minions":["a"]}
76	1205641597	1798278754903	0	salt	source-down	\N	\N	{"id":"76-47dca17d","seq":76,"type":"source-down","time":"2026-12-26T09:52:34.903Z","source":"salt","reason":"the Salt master closed its event socket"}
78	4066929625	1798278755129	14	salt	minion-returned	a	succeeded	{"id":"78-f2686bd9","seq":78,"type":"minion-returned","time":"2026-12-26T09:52:35.129Z","source":"salt","jid":"20261226095234845439","job_status":"succeeded","minion":"a","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":true}
79	4066929625	1798278755129	14	salt	finished	\N	succeeded	{"id":"79-f2686bd9","seq":79,"type":"finished","time":"2026-12-26T09:52:35.129Z","source":"salt","jid":"20261226095234845439","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
\.


--
-- Data for Name: expectations; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.expectations (minion, fun, job, source_path, deadline, state) FROM stdin;
\.


--
-- Data for Name: gaps; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.gaps (source_path, since, until, reason, recovered) FROM stdin;
heat	1798278652000	1798278754758	\\x4865617420707572676564206576656e7473206f662074686520737461636b20776562206265666f7265207468657920776572652072656164	f
salt	1798278754902	1798278755104	\\x7468652053616c74206d617374657220636c6f73656420697473206576656e7420736f636b6574	f
\.


--
-- Data for Name: head; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.head (seq, tag, floor_seq, floor_tag, last_job, alive_at, bytes, format) FROM stdin;
79	4066929625	0	3660830549	14	1798278755908	82804	5
\.


--
-- Data for Name: job_secrets; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.job_secrets (job, state) FROM stdin;
1	{"fingerprints":[{"start":2673,"bytes":8,"digest":12694558071011417915}],"any_has_space":false,"covers_call":true,"has_overflowed":false,"withheld":{"funs":[],"is_all":false}}
2	{"fingerprints":[{"start":2673,"bytes":8,"digest":12694558071011417915}],"any_has_space":false,"covers_call":true,"has_overflowed":false,"withheld":{"funs":[],"is_all":false}}
5	{"fingerprints":[{"start":1068,"bytes":12,"digest":10597294508070357624}],"any_has_space":false,"covers_call":true,"has_overflowed":false,"withheld":{"funs":[],"is_all":false}}
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.jobs (key, jid, source_path, status, fun, "user", parent, launcher, published_at, deadline, start_seq, start_tag, finished_seq, state, launched_by) FROM stdin;
1	deploy/1	push	running	\\x6465706c6f79	\\x616e6e	\N	\N	1798278754382	\N	2	54421502	\N	{"jid":"deploy/1","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":4,"changed":1,"pending":0,"running":1,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.382Z","finished_at":null,"timeout":{"secs":31536000,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"has_fingerprints":true,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.382Z","told":null}	\N
2	halted	push	superseded	\\x6465706c6f79	\N	deploy/1	\N	1798278754382	\N	8	4168472254	11	{"jid":"halted","source":{"source":"push"},"origin":"announced","parent":{"jid":"deploy/1","inferred":false},"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.382Z","finished_at":"2026-12-26T09:52:34.382Z","reason":"overtaken","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"has_fingerprints":true,"guessed":false,"queued":false,"hold":{"judged":"superseded"},"quiet_since":"2026-12-26T09:52:34.382Z","told":["superseded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0}]}	\N
3	nobody	push	no-targets	\\x6465706c6f79	\N	\N	\N	1798278754382	\N	11	4168472254	13	{"jid":"nobody","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.382Z","finished_at":"2026-12-26T09:52:34.382Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.382Z","told":["no-targets",{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
4	slow	push	timed-out	\\x6465706c6f79	\N	\N	\N	1798278754403	\N	13	4168472254	19	{"jid":"slow","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0},"published_at":"2026-12-26T09:52:34.403Z","finished_at":"2026-12-26T09:52:34.663Z","timeout":{"secs":0,"nanos":100000000},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.663Z","told":["timed-out",{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0}]}	\N
5	printing	push	running	\\x6465706c6f79	\N	\N	\N	1798278754682	\N	19	2309535841	\N	{"jid":"printing","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":1,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.682Z","finished_at":null,"timeout":{"secs":31536000,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"has_fingerprints":true,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.682Z","told":null}	\N
6	63eab20d-0265-498c-a488-12229577c641	puppet	failed	\\x7075707065742e72756e	\N	\N	\N	1798166546700	\N	21	4258194694	24	{"jid":"63eab20d-0265-498c-a488-12229577c641","source":{"source":"puppet"},"origin":"minion-initiated","parent":null,"counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-25T02:42:26.700Z","finished_at":"2026-12-25T02:42:26.818Z","reported_end":"2026-12-25T02:42:26.818Z","asks_for_dry_run":false,"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.701Z","told":["failed",{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
7	e0	heat	running	\\x737461636b2e757064617465	\N	\N	\N	1798278652000	\N	26	1857737128	\N	{"jid":"e0","source":{"source":"heat"},"origin":"announced","parent":null,"counts":{"total":2,"changed":1,"pending":0,"running":1,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:50:52.000Z","finished_at":null,"timeout":{"secs":3630,"nanos":0},"truncated":false,"recovered":true,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"open","quiet_since":"2026-12-26T09:52:34.690Z","told":null}	\N
8	20261225024416081476	salt	failed	\\x73746174652e6170706c79	\\x6c6162	\N	\N	1798278754865	\N	32	1857737128	49	{"jid":"20261225024416081476","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.865Z","finished_at":"2026-12-26T09:52:34.865Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.844Z","told":["failed",{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
9	20261225024423512133	salt	succeeded	\\x73746174652e736c73	\\x6c6162	\N	\N	1798278754865	\N	49	1678719984	60	{"jid":"20261225024423512133","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.865Z","finished_at":"2026-12-26T09:52:34.865Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.844Z","told":["succeeded",{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
10	20261225024426153261	salt	failed	\\x73746174652e736c73	\\x6c6162	\N	\N	1798278754865	\N	52	1678719984	56	{"jid":"20261225024426153261","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.865Z","finished_at":"2026-12-26T09:52:34.865Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.844Z","told":["failed",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
11	20261225024516401703	salt	failed	\\x73746174652e736c73	\\x6c6162	\N	\N	1798278754865	\N	60	1678719984	72	{"jid":"20261225024516401703","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.865Z","finished_at":"2026-12-26T09:52:34.865Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.844Z","told":["failed",{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0}]}	\N
12	20261225024519685075	salt	succeeded	\\x73616c747574696c2e6b696c6c5f6a6f62	\\x6c6162	\N	\N	1798278754865	\N	65	1678719984	74	{"jid":"20261225024519685075","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.865Z","finished_at":"2026-12-26T09:52:34.865Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.844Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
13	20261225024519985076	salt	succeeded	\\x73616c747574696c2e7465726d5f6a6f62	\\x6c6162	\N	\N	1798278754865	\N	66	1678719984	70	{"jid":"20261225024519985076","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.865Z","finished_at":"2026-12-26T09:52:34.865Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.844Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
14	20261226095234845439	salt	succeeded	\\x636d642e72756e	\\x726f6f74	\N	540cb80c975d45d8fcc3b11cde7c2c32c76997746c9e8bac99f4017d04f822dc	1798278754889	\N	74	1678719984	79	{"jid":"20261226095234845439","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T09:52:34.889Z","finished_at":"2026-12-26T09:52:35.129Z","timeout":{"secs":600,"nanos":0},"actions":{"launched_by":"admin"},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T09:52:34.906Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	admin
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.keys (name, state) FROM stdin;
redaction	[87,35,187,216,245,135,147,224,121,26,75,156,131,84,108,95,96,3,80,135,138,105,63,67,135,161,146,109,205,227,59,25]
\.


--
-- Data for Name: launches; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.launches (jid, idempotency_key, first_sent_at, state) FROM stdin;
20261226095234845439	once	1798278754846	{"jid":"20261226095234845439","launcher":"540cb80c975d45d8fcc3b11cde7c2c32c76997746c9e8bac99f4017d04f822dc","key":"once","credential":"20b19374232a02d91f539ad9e71ae3d159a78f93ccf0ebedcdd32a596f3f0a50","request":"19fdf13249e6ba08c8a2738ac96ab8e7da64e0a4030b79453fc4fd215b698053","redacted_request":"834cd163d906a4b9846430de47c5676ec86bcdd8959d9d787f6309ff6a009665","by":"admin","rerun_of":null,"is_confirmed":false,"first_sent_at":"2026-12-26T09:52:34.846Z","sending_until":"2026-12-26T09:53:09.849Z"}
\.


--
-- Data for Name: leases; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.leases (name, state) FROM stdin;
probe salt	{"holder":3506320925,"until":"2026-12-26T09:52:44.161Z"}
recover salt	{"holder":3506320925,"until":"2026-12-26T09:52:44.170Z"}
poll heat	{"holder":3506320925,"until":"2026-12-26T09:52:44.175Z"}
\.


--
-- Data for Name: minions; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.minions (job, name, status, deadline, state, source_path, ran_at) FROM stdin;
1	a	failed	\N	{"status":"failed","changed":true,"reason":"migrate: schema is locked","retcode":2,"heard_at":"2026-12-26T09:52:34.382Z","ended_at":"2026-12-26T09:52:34.382Z","digests":{"group":220079042027597634,"variant":11819183704692323927},"listed":true,"wait":"silence","returns":[4179030302603089554]}	\N	1798278754382
1	b	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T09:52:34.382Z","ended_at":"2026-12-26T09:52:34.382Z","truncated":"The sender cut the output","digests":{"group":10685524689690261223,"variant":4531985886726021071},"listed":true,"wait":"silence","returns":[7302293729248345981,5098947639531368804]}	\N	1798278754382
1	c	running	1829814754382	{"status":"running","evidence":"progress","progress":{"step":"step-1","done":1,"total":3},"progress_at":"2026-12-26T09:52:34.382Z","started_at":"2026-12-26T09:52:34.382Z","heard_at":"2026-12-26T09:52:34.382Z","deadline":"2027-12-26T09:52:34.382Z","listed":true,"wait":"silence","begun":true,"steps_seen":[4277902198908181933]}	push	1798278754382
1	stranger	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T09:52:34.382Z","ended_at":"2026-12-26T09:52:34.382Z","digests":{"group":5563363481385554818,"variant":1356892486501572687,"literal":2382764401320397427},"listed":false,"wait":"silence","returns":[292029363278361871]}	\N	1798278754382
2	a	skipped	\N	{"status":"skipped","reason":"not run: the job ended before its turn","ended_at":"2026-12-26T09:52:34.382Z","listed":true,"wait":"silence"}	\N	\N
4	silent	timed-out	\N	{"status":"timed-out","reason":"no answer in 100 ms","cause":"silent","ended_at":"2026-12-26T09:52:34.617Z","listed":true,"wait":"silence"}	\N	\N
4	late	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T09:52:34.663Z","ended_at":"2026-12-26T09:52:34.663Z","late":true,"digests":{"group":5563363481385554818,"variant":1356892486501572687,"literal":12486335934338689574},"listed":true,"wait":"silence","returns":[12089519017221917469]}	\N	1798278754663
5	a	running	1829814754682	{"status":"running","evidence":"progress","started_at":"2026-12-26T09:52:34.682Z","heard_at":"2026-12-26T09:52:34.682Z","deadline":"2027-12-26T09:52:34.682Z","has_output":true,"listed":true,"wait":"silence","begun":true}	push	1798278754682
6	node1.example.test	failed	\N	{"status":"failed","changed":true,"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","started_at":"2026-12-25T02:42:26.700Z","heard_at":"2026-12-26T09:52:34.701Z","ended_at":"2026-12-25T02:42:26.818Z","digests":{"group":18227517073589627022,"variant":12011911560497460357},"listed":false,"wait":"silence","returns":[8402946589556208115]}	\N	1798166546700
7	app	succeeded	\N	{"status":"succeeded","changed":true,"evidence":"reported","started_at":"2026-12-26T09:52:34.758Z","heard_at":"2026-12-26T09:52:34.758Z","ended_at":"2026-12-26T09:52:34.758Z","digests":{"group":6463817293688501065,"variant":11529987664432772491,"literal":3361413348032394240},"listed":true,"wait":"silence","begun":true,"returns":[2955576431824823896,6092964921996671888]}	\N	1798278754758
7	db	running	1798282384690	{"status":"running","evidence":"reported","started_at":"2026-12-26T09:52:34.758Z","heard_at":"2026-12-26T09:52:34.758Z","deadline":"2026-12-26T10:53:04.690Z","listed":true,"wait":"silence","begun":true}	heat	1798278754758
8	db1	failed	\N	{"status":"failed","changed":true,"reason":"migrate: schema is locked","retcode":2,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T09:52:34.865Z","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":5190822835991863761,"variant":3706752111885393261},"listed":true,"wait":"silence","begun":true,"returns":[5024679970926380234]}	\N	1798278754865
8	web1	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T09:52:34.865Z","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":12535391083760736840,"variant":2113086932806540874},"listed":true,"wait":"silence","begun":true,"returns":[14153314351792541068]}	\N	1798278754865
8	web2	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T09:52:34.865Z","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":12535391083760736840,"variant":2113086932806540874},"listed":true,"wait":"silence","begun":true,"returns":[5223561949249189477]}	\N	1798278754865
9	web1	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"step-3","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T09:52:34.865Z","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":14931096913160673173,"variant":6983103621225036576},"listed":true,"wait":"silence","begun":true,"returns":[13851259141436404429]}	\N	1798278754865
10	web1	blocked	\N	{"status":"blocked","reason":"did not run: busy with job 20261225024423512133","retcode":1,"blocked_by":"20261225024423512133","evidence":"start-event","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":15842163754313581154,"variant":6222989179310221174},"listed":true,"wait":"silence","returns":[15095724044683455352]}	\N	1798278754865
11	web1	killed	\N	{"status":"killed","reason":"stopped by lab with saltutil.kill_job (signal 9)","evidence":"start-event","progress":{"step":"step-1","done":1,"total":5,"step_ended":true},"progress_at":"2026-12-26T09:52:34.865Z","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","listed":true,"wait":"silence","begun":true}	\N	1798278754865
11	web2	killed	\N	{"status":"killed","reason":"stopped by lab with saltutil.term_job (signal 15)","evidence":"start-event","progress":{"step":"step-1","done":1,"total":5,"step_ended":true},"progress_at":"2026-12-26T09:52:34.865Z","started_at":"2026-12-26T09:52:34.865Z","heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","listed":true,"wait":"silence","begun":true}	\N	1798278754865
12	web1	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":7275760223317733834,"variant":10872543229991663810},"listed":true,"wait":"silence","returns":[6015363602219201473]}	\N	1798278754865
13	web2	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T09:52:34.865Z","ended_at":"2026-12-26T09:52:34.865Z","digests":{"group":996469741602629091,"variant":13559626573444842677},"listed":true,"wait":"silence","returns":[15963678200650116477]}	\N	1798278754865
14	a	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T09:52:35.129Z","ended_at":"2026-12-26T09:52:35.129Z","digests":{"group":11855087760929772181,"variant":1692256861089667790},"listed":true,"wait":"silence","returns":[6870829976433208477]}	\N	1798278755129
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
5	1	3895358465	a	1798278754682	stdout	0	0	0	1003	\\x28b52ffd60eb027d0000406c696e650a6173200100e051152d
\.


--
-- Data for Name: output_states; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.output_states (job, minion, source_path, deadline, last_line, encrypted) FROM stdin;
5	a	\N	\N	\\x617320	\\xc2b5e39e1770d28619c5ab2863b3c65425d14e9dab46287a0845ee238c9cc0fa1c02d389483c73c169e885f93ad341f34c63a743051b52872e4aa5323d9da058c14d2977c228ef6a1e82eb3d6566b4e5c00b39e4e936f6e6373044e8004850071bb57377b0e44f3ed759bea373542464d62763b20a8a03b7293133bf79a948c6189998d8fa1f55eb32ac7221340061006f428a819ede08dce63c63d052b4d89e115e42b8c088f43b3163d0d76d8314552dd75a26c075d4ac5be5d6c0c430a9ad250c4e0fc23ba50e9b3938a6026903ec72c8d1b6dd7cac40825423e64c5322526e95e0e8dfbd4f2572f1bfc91c02b58be609b09e1fb9482d4dc77518c65ca6f66c597b701741e46e06b9df278bd049adb20f5340c6d72a061d9408cab856390aea62fbec702c46ef395c289a850ae2e988121b9ed98a73fdde10778c99d47c01c5dc180817baf4343fbeb0a5dce5b3382d91c6d20f3c15db7a91701ae18618b9005cbfbc762b71d2653aba5b256b362aca78a688187b7b2e733e6c0a614fceddf76e7e485d88d1361aa1b1562f8d26874c9d270660b957e207a4dd8503f78c5ea1acf61eeab3f4d0959433b7b50e2204deea6a4a8311eb0d145867f3ba1369ea00e82f289c81555258808dff57c9a0b49fc12eacd7d00fc0f82596a478cd83990d50139dbb0e069192da3942c1783d955d62b1697642de6c3e43ac6ba68600550f03ecd2bb6289e54c9273270f0e695d534449bc2a1b512fbe84de25084f6308ce7586211712e93651fc7ca993352d27ec56d16dbef4b8a8e47bc14789226b37a1f886c9bc3213bb9f399586e1f287aa00d6b1730d498830e5975d8602cb449ea661d3f34a5b43a0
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
7	app	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a6e756c6c2c2272657475726e223a7b22737461747573223a224352454154455f434f4d504c455445222c22726561736f6e223a22736f206974206973222c22706879736963616c5f7265736f757263655f6964223a22617070222c226576656e745f6964223a226532222c2274696d65223a22323032362d31322d32365430393a35303a35322e3030305a227d2c227374657073223a5b7b226964223a22637265617465222c226e616d65223a22637265617465222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22736f206974206973222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a302e307d5d7d
7	app	1	further	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a6e756c6c2c2272657475726e223a7b22737461747573223a2244454c4554455f434f4d504c455445222c22726561736f6e223a22736f206974206973222c22706879736963616c5f7265736f757263655f6964223a22617070222c226576656e745f6964223a226534222c2274696d65223a22323032362d31322d32365430393a35303a35322e3030305a227d2c227374657073223a5b7b226964223a2264656c657465222c226e616d65223a2264656c657465222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22736f206974206973222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a302e307d5d7d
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
22c451809d8176f9dfa7b0cd1af047a4a49119072e9e4b2662025330d49e8133	1798321955161	{"digest":"22c451809d8176f9dfa7b0cd1af047a4a49119072e9e4b2662025330d49e8133","expires_at":"2026-12-26T21:52:35.161Z","holder":{"token":"540cb80c975d45d8fcc3b11cde7c2c32c76997746c9e8bac99f4017d04f822dc"}}
\.


--
-- Data for Name: sources; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.sources (source_path, state, ears) FROM stdin;
salt	{"state":"up","heard_at":"2026-12-26T09:52:35.104Z"}	{"3506320925":{"connected_at":"2026-12-26T09:52:35.104Z","seen_at":"2026-12-26T09:52:35.106Z"}}
heat	{"state":"up","heard_at":"2026-12-26T09:52:35.859Z"}	{"3506320925":{"connected_at":"2026-12-26T09:52:34.178Z","seen_at":"2026-12-26T09:52:35.876Z"}}
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.tokens (digest, state) FROM stdin;
540cb80c975d45d8fcc3b11cde7c2c32c76997746c9e8bac99f4017d04f822dc	{"digest":"540cb80c975d45d8fcc3b11cde7c2c32c76997746c9e8bac99f4017d04f822dc","name":"admin","scopes":["read","push","run"],"created_at":"2026-12-26T09:52:33.778Z","expires_at":null,"revoked_at":null}
a65af2182f3afaec6a6a42de43ab418cffd2ac9514dc07cddce39d8e759d9772	{"digest":"a65af2182f3afaec6a6a42de43ab418cffd2ac9514dc07cddce39d8e759d9772","name":"old","scopes":["read"],"created_at":"2026-12-26T09:52:33.872Z","expires_at":"2026-12-27T09:52:33.872Z","revoked_at":"2026-12-26T09:52:33.987Z"}
\.


--
-- Data for Name: waves; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.waves (jid, batch, state) FROM stdin;
\.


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
-- Name: events_job_seq_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX events_job_seq_idx ON jobtide.events USING btree (job, seq);


--
-- Name: expectations_source_path_deadline_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX expectations_source_path_deadline_idx ON jobtide.expectations USING btree (source_path, deadline);


--
-- Name: gaps_until_idx; Type: INDEX; Schema: jobtide; Owner: -
--

CREATE INDEX gaps_until_idx ON jobtide.gaps USING btree (until);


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

\unrestrict FdR3MBo3fP1yvhk5XnB9pCsKHJYdrfSaeroFFKMHrpbOBByLf4oAxV4Auk9g8XU

