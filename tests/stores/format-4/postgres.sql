--
-- PostgreSQL database dump
--

\restrict 00hmoVdl36qH22Rqq2i6CjnkIWloXdVurY1QDm9WbbWQxFRLxm7ZnNRygLNfwlf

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
heat	web	{"stack":{"id":"web","stack_name":"web","stack_status":"UPDATE_IN_PROGRESS","creation_time":"2026-12-26T08:10:58.000Z","updated_time":null,"deletion_time":null},"is_gone":false,"is_settled":false,"stirred_at":"2026-12-26T08:12:39.917Z","trails":{"web":[["2026-12-26T08:10:58.000Z","e0"],["2026-12-26T08:10:58.000Z","e1"],["2026-12-26T08:10:58.000Z","e2"],["2026-12-26T08:10:58.000Z","e3"],["2026-12-26T08:10:58.000Z","e4"],["2026-12-26T08:10:58.000Z","e5"]]},"children":{},"story":{"operations":[{"jid":"e0","status":"UPDATE_IN_PROGRESS","began_at":"2026-12-26T08:10:58.000Z","told_at":"2026-12-26T08:10:58.000Z","timeout":{"secs":3600,"nanos":0},"is_overdue":false,"returns":{"app":2}}],"actions":[{"jid":"e0","stack":"web","resource":"db","minion":"db","name":"UPDATE","physical":"db","began_at":"2026-12-26T08:10:58.000Z","ended_at":null}],"nested":{},"overtaken_failures":[]}}
heat	swept	"2026-12-26T08:12:40.641Z"
\.


--
-- Data for Name: calls; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.calls (job, altered, tgt_type, search, tgt, arg) FROM stdin;
1	t	\N	deploy/1\ndeploy\nann\nweb*\n4.2 password=[redacted]\nchanged\n	\\x7765622a	["4.2",{"password":"[redacted]"}]
2	f	\N	halted\ndeploy\n\n\nxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx…\novertaken	\\x	["xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]
3	f	\N	nobody\ndeploy\n\n\n\n	\\x	[]
4	f	\N	slow\ndeploy\n\n\n\n	\\x	[]
5	f	\N	63eab20d-0265-498c-a488-12229577c641\npuppet.run\n\nnode1.example.test\nenvironment=production\nchanged\n	\\x6e6f6465312e6578616d706c652e74657374	["environment=production"]
6	f	\N	e0\nstack.update\n\nweb\nweb\nchanged\n	\\x776562	["web"]
7	f	\\x676c6f62	20261225024416081476\nstate.apply\nlab\n*\nfailing\nchanged\n	\\x2a	["failing"]
8	f	\\x676c6f62	20261225024423512133\nstate.sls\nlab\nweb1\nslow pillar={"steps":3,"seconds":1.5}\nchanged\n	\\x77656231	["slow",{"__kwarg__":true,"pillar":{"steps":3,"seconds":1.5}}]
9	f	\\x676c6f62	20261225024426153261\nstate.sls\nlab\nweb1\nslow\n	\\x77656231	["slow"]
10	f	\\x676c6f62	20261225024516401703\nstate.sls\nlab\nweb*\nslow pillar={"steps":5,"seconds":1}\n	\\x7765622a	["slow",{"__kwarg__":true,"pillar":{"steps":5,"seconds":1}}]
11	f	\\x676c6f62	20261225024519685075\nsaltutil.kill_job\nlab\nweb1\n20261225024516401703\n	\\x77656231	["20261225024516401703"]
12	f	\\x676c6f62	20261225024519985076\nsaltutil.term_job\nlab\nweb2\n20261225024516401703\n	\\x77656232	["20261225024516401703"]
13	f	\\x676c6f62	20261226081239955245\ncmd.run\nroot\n*\n\n	\\x2a	[]
\.


--
-- Data for Name: clocks; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.clocks (source_path, state) FROM stdin;
puppet	{"mode":"serving","counted_until":"1970-01-01T00:00:00.000Z","stopped_for":{"secs":0,"nanos":0},"outages":0,"recovering_since":null}
push	{"mode":"serving","counted_until":"1970-01-01T00:00:00.000Z","stopped_for":{"secs":0,"nanos":0},"outages":0,"recovering_since":null}
salt	{"mode":"listening","counted_until":"2026-12-26T08:12:40.264Z","stopped_for":{"secs":0,"nanos":220000000},"outages":2,"recovering_since":"2026-12-26T08:12:40.264Z"}
heat	{"mode":"listening","counted_until":"2026-12-26T08:12:40.700Z","stopped_for":{"secs":0,"nanos":42000000},"outages":1,"recovering_since":null}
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
1	381329508	1798272759534	0	salt	source-up	\N	\N	{"id":"1-16baa064","seq":1,"type":"source-up","time":"2026-12-26T08:12:39.534Z","source":"salt","reason":"connected","since":"2026-12-26T08:12:39.511Z"}
2	3063878772	1798272759550	0	heat	source-up	\N	\N	{"id":"2-b69f1474","seq":2,"type":"source-up","time":"2026-12-26T08:12:39.550Z","source":"heat","reason":"connected","since":"2026-12-26T08:12:39.534Z"}
3	3755407474	1798272759689	1	push	published	\N	\N	{"id":"3-dfd6f872","seq":3,"type":"published","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"deploy/1","job_status":"running","fun":"deploy","arg":["4.2",{"password":"[redacted]"}],"tgt":"web*","user":"ann","parent":null,"origin":"announced","total":3,"minions":["a","b","c"]}
4	3755407474	1798272759689	1	push	minion-returned	a	failed	{"id":"4-dfd6f872","seq":4,"type":"minion-returned","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"deploy/1","job_status":"running","minion":"a","status":"failed","changed":true,"retcode":2,"reason":"migrate: schema is locked","return":{"nul":"\\u0000","n":1.25}}
5	3755407474	1798272759689	1	push	minion-returned	b	succeeded	{"id":"5-dfd6f872","seq":5,"type":"minion-returned","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"deploy/1","job_status":"running","minion":"b","status":"succeeded","changed":false,"retcode":0,"reason":null,"return_omitted":true,"href":"/api/v1/jobs/deploy%2F1/minions/b","truncated":true}
6	3755407474	1798272759689	1	push	minion-returned	stranger	succeeded	{"id":"6-dfd6f872","seq":6,"type":"minion-returned","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"deploy/1","job_status":"running","minion":"stranger","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"stranger says 0","unexpected":true}
7	3755407474	1798272759689	1	push	minion-started	c	\N	{"id":"7-dfd6f872","seq":7,"type":"minion-started","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"deploy/1","job_status":"running","minion":"c","evidence":"progress"}
8	3755407474	1798272759689	1	push	minion-progress	c	\N	{"id":"8-dfd6f872","seq":8,"type":"minion-progress","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"deploy/1","job_status":"running","minion":"c","step":"step-1","done":1,"total":3}
9	3755407474	1798272759689	2	push	published	\N	\N	{"id":"9-dfd6f872","seq":9,"type":"published","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"halted","job_status":"running","fun":"deploy","arg_omitted":true,"tgt":"","user":null,"parent":"deploy/1","origin":"announced","total":1,"minions":["a"],"href":"/api/v1/jobs/halted"}
10	3755407474	1798272759689	2	push	minion-stopped	a	skipped	{"id":"10-dfd6f872","seq":10,"type":"minion-stopped","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"halted","job_status":"superseded","minion":"a","status":"skipped","reason":"not run: the job ended before its turn"}
11	3755407474	1798272759689	2	push	finished	\N	superseded	{"id":"11-dfd6f872","seq":11,"type":"finished","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"halted","job_status":"superseded","status":"superseded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0},"reason":"overtaken"}
12	3755407474	1798272759689	3	push	published	\N	\N	{"id":"12-dfd6f872","seq":12,"type":"published","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"nobody","job_status":"no-targets","fun":"deploy","arg":[],"tgt":"","user":null,"parent":null,"origin":"announced","total":0,"minions":[]}
13	3755407474	1798272759689	3	push	finished	\N	no-targets	{"id":"13-dfd6f872","seq":13,"type":"finished","time":"2026-12-26T08:12:39.689Z","source":"push","jid":"nobody","job_status":"no-targets","status":"no-targets","counts":{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
14	1148800011	1798272759702	4	push	published	\N	\N	{"id":"14-44794c0b","seq":14,"type":"published","time":"2026-12-26T08:12:39.702Z","source":"push","jid":"slow","job_status":"running","fun":"deploy","arg":[],"tgt":"","user":null,"parent":null,"origin":"announced","total":2,"minions":["late","silent"]}
15	1737948500	1798272759830	4	push	timed-out	late	\N	{"id":"15-6796fd54","seq":15,"type":"timed-out","time":"2026-12-26T08:12:39.830Z","source":"push","jid":"slow","job_status":"running","minion":"late","cause":"silent","reason":"no answer in 100 ms"}
16	1737948500	1798272759830	4	push	timed-out	silent	\N	{"id":"16-6796fd54","seq":16,"type":"timed-out","time":"2026-12-26T08:12:39.830Z","source":"push","jid":"slow","job_status":"timed-out","minion":"silent","cause":"silent","reason":"no answer in 100 ms"}
17	1737948500	1798272759830	4	push	finished	\N	timed-out	{"id":"17-6796fd54","seq":17,"type":"finished","time":"2026-12-26T08:12:39.830Z","source":"push","jid":"slow","job_status":"timed-out","status":"timed-out","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":2,"would_change":0}}
18	2085055386	1798272759863	4	push	minion-returned	late	succeeded	{"id":"18-7c476b9a","seq":18,"type":"minion-returned","time":"2026-12-26T08:12:39.863Z","source":"push","jid":"slow","job_status":"timed-out","minion":"late","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"late says 0","late":true}
19	2085055386	1798272759863	4	push	finished	\N	timed-out	{"id":"19-7c476b9a","seq":19,"type":"finished","time":"2026-12-26T08:12:39.863Z","source":"push","jid":"slow","job_status":"timed-out","status":"timed-out","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0},"revised":true}
20	3524316326	1798272759886	5	puppet	published	\N	\N	{"id":"20-d210cca6","seq":20,"type":"published","time":"2026-12-26T08:12:39.886Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"running","fun":"puppet.run","arg":["environment=production"],"tgt":"node1.example.test","user":null,"parent":null,"origin":"minion-initiated","total":1,"minions":["node1.example.test"]}
23	563928113	1798272759921	0	heat	source-down	\N	\N	{"id":"23-219cdc31","seq":23,"type":"source-down","time":"2026-12-26T08:12:39.921Z","source":"heat","reason":"Heat purged events of the stack web before they were read"}
24	563928113	1798272759921	0	heat	source-up	\N	\N	{"id":"24-219cdc31","seq":24,"type":"source-up","time":"2026-12-26T08:12:39.921Z","source":"heat","reason":"read on after the loss","since":"2026-12-26T08:10:58.000Z"}
25	563928113	1798272759921	6	heat	published	\N	\N	{"id":"25-219cdc31","seq":25,"type":"published","time":"2026-12-26T08:12:39.921Z","source":"heat","jid":"e0","job_status":"running","fun":"stack.update","arg":["web"],"tgt":"web","user":null,"parent":null,"origin":"announced","recovered":true,"total":2,"minions":["app","db"]}
21	3524316326	1798272759886	5	puppet	minion-returned	node1.example.test	failed	{"id":"21-d210cca6","seq":21,"type":"minion-returned","time":"2026-12-26T08:12:39.886Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"failed","minion":"node1.example.test","status":"failed","changed":true,"retcode":null,"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","return":{"status":"failed","environment":"production","noop":false,"noop_pending":false,"corrective_change":false,"cached_catalog_status":"not_used","configuration_version":1798166546,"transaction_uuid":"63eab20d-0265-498c-a488-12229577c641","time":"2026-12-25T02:42:26.700512145+00:00","puppet_version":"7.23.0","report_format":12,"resources":{"total":10,"skipped":1,"failed":1,"failed_to_restart":0,"restarted":0,"changed":1,"out_of_sync":2,"scheduled":0,"corrective_change":0},"duration":0.118866651,"logs":["notice: /Stage[main]/Main/File[/var/lib/example-1/data/before]/ensure: defined content as '{sha256}dc51b8c96c2d745df3bd5590d990230a482fd247123599548e0632fdbf97fc22'","notice: /Stage[main]/Main/Exec[migrate]/returns: cannot reach database","err: Puppet: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","err: /Stage[main]/Main/Exec[migrate]/returns: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","notice: /Stage[main]/Main/File[/var/lib/example-1/data/after]: Dependency Exec[migrate] has failures: true","warning: /Stage[main]/Main/File[/var/lib/example-1/data/after]: Skipping because of failed dependencies","notice: Puppet: Applied catalog in 0.08 seconds"]}}
22	3524316326	1798272759886	5	puppet	finished	\N	failed	{"id":"22-d210cca6","seq":22,"type":"finished","time":"2026-12-26T08:12:39.886Z","source":"puppet","jid":"63eab20d-0265-498c-a488-12229577c641","job_status":"failed","status":"failed","counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
73	2313681960	1798272760027	13	salt	published	\N	\N	{"id":"73-89e7fc28","seq":73,"type":"published","time":"2026-12-26T08:12:40.027Z","source":"salt","jid":"20261226081239955245","job_status":"running","fun":"cmd.run","arg":[],"tgt":"*","user":"root","parent":null,"origin":"announced","total":1,"minions":["a"]}
26	563928113	1798272759921	6	heat	minion-started	app	\N	{"id":"26-219cdc31","seq":26,"type":"minion-started","time":"2026-12-26T08:12:39.921Z","source":"heat","jid":"e0","job_status":"running","minion":"app","evidence":"reported"}
27	563928113	1798272759921	6	heat	minion-returned	app	succeeded	{"id":"27-219cdc31","seq":27,"type":"minion-returned","time":"2026-12-26T08:12:39.921Z","source":"heat","jid":"e0","job_status":"running","minion":"app","status":"succeeded","changed":true,"retcode":null,"reason":null,"return":{"status":"CREATE_COMPLETE","reason":"so it is","physical_resource_id":"app","event_id":"e2","time":"2026-12-26T08:10:58.000Z"}}
28	563928113	1798272759921	6	heat	minion-started	app	\N	{"id":"28-219cdc31","seq":28,"type":"minion-started","time":"2026-12-26T08:12:39.921Z","source":"heat","jid":"e0","job_status":"running","minion":"app","evidence":"reported"}
29	563928113	1798272759921	6	heat	minion-returned	app	succeeded	{"id":"29-219cdc31","seq":29,"type":"minion-returned","time":"2026-12-26T08:12:39.921Z","source":"heat","jid":"e0","job_status":"running","minion":"app","status":"succeeded","changed":true,"retcode":null,"reason":null,"return":{"status":"DELETE_COMPLETE","reason":"so it is","physical_resource_id":"app","event_id":"e4","time":"2026-12-26T08:10:58.000Z"}}
30	563928113	1798272759921	6	heat	minion-started	db	\N	{"id":"30-219cdc31","seq":30,"type":"minion-started","time":"2026-12-26T08:12:39.921Z","source":"heat","jid":"e0","job_status":"running","minion":"db","evidence":"reported"}
74	1160209573	1798272760063	0	salt	source-down	\N	\N	{"id":"74-452764a5","seq":74,"type":"source-down","time":"2026-12-26T08:12:40.063Z","source":"salt","reason":"the Salt master closed its event socket"}
31	3809348607	1798272759961	7	salt	published	\N	\N	{"id":"31-e30e0bff","seq":31,"type":"published","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","fun":"state.apply","arg":["failing"],"tgt":"*","user":"lab","parent":null,"origin":"announced","total":3,"minions":["db1","web1","web2"]}
32	3809348607	1798272759961	7	salt	minion-started	web2	\N	{"id":"32-e30e0bff","seq":32,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","evidence":"progress"}
33	3809348607	1798272759961	7	salt	minion-progress	web2	\N	{"id":"33-e30e0bff","seq":33,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"prepare","done":1,"total":3,"step_ended":true}
34	3809348607	1798272759961	7	salt	minion-started	web1	\N	{"id":"34-e30e0bff","seq":34,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","evidence":"progress"}
35	3809348607	1798272759961	7	salt	minion-progress	web1	\N	{"id":"35-e30e0bff","seq":35,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"prepare","done":1,"total":3,"step_ended":true}
36	3809348607	1798272759961	7	salt	minion-progress	web2	\N	{"id":"36-e30e0bff","seq":36,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"migrate","done":2,"total":3,"step_ended":true}
37	3809348607	1798272759961	7	salt	minion-started	db1	\N	{"id":"37-e30e0bff","seq":37,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","evidence":"progress"}
38	3809348607	1798272759961	7	salt	minion-progress	db1	\N	{"id":"38-e30e0bff","seq":38,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"prepare","done":1,"total":3,"step_ended":true}
39	3809348607	1798272759961	7	salt	minion-progress	web1	\N	{"id":"39-e30e0bff","seq":39,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"migrate","done":2,"total":3,"step_ended":true}
40	3809348607	1798272759961	7	salt	minion-progress	web1	\N	{"id":"40-e30e0bff","seq":40,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","step":"restart","done":3,"total":3,"step_ended":true}
41	3809348607	1798272759961	7	salt	minion-progress	web2	\N	{"id":"41-e30e0bff","seq":41,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","step":"restart","done":3,"total":3,"step_ended":true}
42	3809348607	1798272759961	7	salt	minion-progress	db1	\N	{"id":"42-e30e0bff","seq":42,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"migrate","done":2,"total":3,"step_ended":true}
43	3809348607	1798272759961	7	salt	minion-returned	web1	succeeded	{"id":"43-e30e0bff","seq":43,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web1","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.361011","duration":0.429,"__id__":"prepare"},"cmd_|-migrate_|-echo migrated_|-run":{"name":"echo migrated","changes":{"pid":27869,"retcode":0,"stdout":"migrated","stderr":""},"result":true,"comment":"Command \\"echo migrated\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.557079","duration":31.609,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"name":"restart","changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":2,"start_time":"11:44:17.837729","duration":0.327,"__id__":"restart"}}}
44	3809348607	1798272759961	7	salt	minion-returned	web2	succeeded	{"id":"44-e30e0bff","seq":44,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"web2","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.364163","duration":0.451,"__id__":"prepare"},"cmd_|-migrate_|-echo migrated_|-run":{"name":"echo migrated","changes":{"pid":27868,"retcode":0,"stdout":"migrated","stderr":""},"result":true,"comment":"Command \\"echo migrated\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.560553","duration":10.77,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"name":"restart","changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":2,"start_time":"11:44:17.775913","duration":0.328,"__id__":"restart"}}}
45	3809348607	1798272759961	7	salt	minion-progress	db1	\N	{"id":"45-e30e0bff","seq":45,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"running","minion":"db1","step":"restart","done":3,"total":3,"step_ended":true}
46	3809348607	1798272759961	7	salt	minion-returned	db1	failed	{"id":"46-e30e0bff","seq":46,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"failed","minion":"db1","status":"failed","changed":true,"retcode":2,"reason":"migrate: schema is locked","return":{"test_|-prepare_|-prepare_|-succeed_without_changes":{"name":"prepare","changes":{},"result":true,"comment":"Success!","__sls__":"failing","__run_num__":0,"start_time":"11:44:17.573394","duration":0.39,"__id__":"prepare"},"cmd_|-migrate_|-echo schema is locked >&2; exit 3_|-run":{"name":"echo schema is locked >&2; exit 3","changes":{"pid":27896,"retcode":3,"stdout":"","stderr":"schema is locked"},"result":false,"comment":"Command \\"echo schema is locked >&2; exit 3\\" run","__sls__":"failing","__run_num__":1,"start_time":"11:44:17.805125","duration":29.842,"__id__":"migrate"},"test_|-restart_|-restart_|-succeed_with_changes":{"changes":{},"result":false,"duration":0.021,"start_time":"11:44:18.035917","comment":"One or more requisite failed: failing.migrate","__state_ran__":false,"__run_num__":2,"__sls__":"failing","__id__":"restart","name":"restart"}}}
47	3809348607	1798272759961	7	salt	finished	\N	failed	{"id":"47-e30e0bff","seq":47,"type":"finished","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024416081476","job_status":"failed","status":"failed","counts":{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
48	3809348607	1798272759961	8	salt	published	\N	\N	{"id":"48-e30e0bff","seq":48,"type":"published","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"running","fun":"state.sls","arg":["slow",{"__kwarg__":true,"pillar":{"steps":3,"seconds":1.5}}],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
49	3809348607	1798272759961	8	salt	minion-started	web1	\N	{"id":"49-e30e0bff","seq":49,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","evidence":"progress"}
50	3809348607	1798272759961	8	salt	minion-progress	web1	\N	{"id":"50-e30e0bff","seq":50,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-1","done":1,"total":3,"step_ended":true}
51	3809348607	1798272759961	9	salt	published	\N	\N	{"id":"51-e30e0bff","seq":51,"type":"published","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024426153261","job_status":"running","fun":"state.sls","arg":["slow"],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
52	3809348607	1798272759961	9	salt	minion-started	web1	\N	{"id":"52-e30e0bff","seq":52,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024426153261","job_status":"running","minion":"web1","evidence":"start-event"}
53	3809348607	1798272759961	9	salt	minion-returned	web1	blocked	{"id":"53-e30e0bff","seq":53,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024426153261","job_status":"failed","minion":"web1","status":"blocked","changed":false,"retcode":1,"reason":"did not run: busy with job 20261225024423512133","blocked_by":"20261225024423512133","return":["The function \\"state.sls\\" is running as PID 28246 and was started at 2026, Dec 25 02:44:23.512133 with jid 20261225024423512133"]}
54	3809348607	1798272759961	9	salt	finished	\N	failed	{"id":"54-e30e0bff","seq":54,"type":"finished","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024426153261","job_status":"failed","status":"failed","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
55	3809348607	1798272759961	8	salt	minion-progress	web1	\N	{"id":"55-e30e0bff","seq":55,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-2","done":2,"total":3,"step_ended":true}
56	3809348607	1798272759961	8	salt	minion-progress	web1	\N	{"id":"56-e30e0bff","seq":56,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"running","minion":"web1","step":"step-3","done":3,"total":3,"step_ended":true}
57	3809348607	1798272759961	8	salt	minion-returned	web1	succeeded	{"id":"57-e30e0bff","seq":57,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"succeeded","minion":"web1","status":"succeeded","changed":true,"retcode":0,"reason":null,"return":{"cmd_|-step-1_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28257,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":0,"start_time":"11:44:24.236522","duration":1515.571,"__id__":"step-1"},"cmd_|-step-2_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28276,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":1,"start_time":"11:44:25.919077","duration":1506.324,"__id__":"step-2"},"cmd_|-step-3_|-sleep 1.5_|-run":{"name":"sleep 1.5","changes":{"pid":28349,"retcode":0,"stdout":"","stderr":""},"result":true,"comment":"Command \\"sleep 1.5\\" run","__sls__":"slow","__run_num__":2,"start_time":"11:44:27.582250","duration":1509.247,"__id__":"step-3"}}}
58	3809348607	1798272759961	8	salt	finished	\N	succeeded	{"id":"58-e30e0bff","seq":58,"type":"finished","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024423512133","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
59	3809348607	1798272759961	10	salt	published	\N	\N	{"id":"59-e30e0bff","seq":59,"type":"published","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"running","fun":"state.sls","arg":["slow",{"__kwarg__":true,"pillar":{"steps":5,"seconds":1}}],"tgt":"web*","user":"lab","parent":null,"origin":"announced","total":2,"minions":["web1","web2"]}
60	3809348607	1798272759961	10	salt	minion-started	web1	\N	{"id":"60-e30e0bff","seq":60,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web1","evidence":"start-event"}
61	3809348607	1798272759961	10	salt	minion-started	web2	\N	{"id":"61-e30e0bff","seq":61,"type":"minion-started","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","evidence":"start-event"}
62	3809348607	1798272759961	10	salt	minion-progress	web2	\N	{"id":"62-e30e0bff","seq":62,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","step":"step-1","done":1,"total":5,"step_ended":true}
63	3809348607	1798272759961	10	salt	minion-progress	web1	\N	{"id":"63-e30e0bff","seq":63,"type":"minion-progress","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web1","step":"step-1","done":1,"total":5,"step_ended":true}
64	3809348607	1798272759961	11	salt	published	\N	\N	{"id":"64-e30e0bff","seq":64,"type":"published","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024519685075","job_status":"running","fun":"saltutil.kill_job","arg":["20261225024516401703"],"tgt":"web1","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web1"]}
65	3809348607	1798272759961	12	salt	published	\N	\N	{"id":"65-e30e0bff","seq":65,"type":"published","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024519985076","job_status":"running","fun":"saltutil.term_job","arg":["20261225024516401703"],"tgt":"web2","user":"lab","parent":null,"origin":"announced","total":1,"minions":["web2"]}
66	3809348607	1798272759961	10	salt	minion-stopped	web2	killed	{"id":"66-e30e0bff","seq":66,"type":"minion-stopped","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"running","minion":"web2","status":"killed","reason":"stopped by lab with saltutil.term_job (signal 15)"}
67	3809348607	1798272759961	12	salt	minion-returned	web2	succeeded	{"id":"67-e30e0bff","seq":67,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024519985076","job_status":"succeeded","minion":"web2","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"Signal 15 sent to job 20261225024516401703 at pid 30771"}
68	3809348607	1798272759961	12	salt	finished	\N	succeeded	{"id":"68-e30e0bff","seq":68,"type":"finished","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024519985076","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
69	3809348607	1798272759961	10	salt	minion-stopped	web1	killed	{"id":"69-e30e0bff","seq":69,"type":"minion-stopped","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"failed","minion":"web1","status":"killed","reason":"stopped by lab with saltutil.kill_job (signal 9)"}
70	3809348607	1798272759961	10	salt	finished	\N	failed	{"id":"70-e30e0bff","seq":70,"type":"finished","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024516401703","job_status":"failed","status":"failed","counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0}}
71	3809348607	1798272759961	11	salt	minion-returned	web1	succeeded	{"id":"71-e30e0bff","seq":71,"type":"minion-returned","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024519685075","job_status":"succeeded","minion":"web1","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":"Signal 9 sent to job 20261225024516401703 at pid 30770"}
72	3809348607	1798272759961	11	salt	finished	\N	succeeded	{"id":"72-e30e0bff","seq":72,"type":"finished","time":"2026-12-26T08:12:39.961Z","source":"salt","jid":"20261225024519685075","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
75	3966209227	1798272760271	0	salt	source-up	\N	\N	{"id":"75-ec678ccb","seq":75,"type":"source-up","time":"2026-12-26T08:12:40.271Z","source":"salt","reason":"connected","since":"2026-12-26T08:12:40.063Z"}
76	3191840865	1798272760277	13	salt	minion-returned	a	succeeded	{"id":"76-be3fa061","seq":76,"type":"minion-returned","time":"2026-12-26T08:12:40.277Z","source":"salt","jid":"20261226081239955245","job_status":"succeeded","minion":"a","status":"succeeded","changed":false,"retcode":0,"reason":null,"return":true}
77	3191840865	1798272760277	13	salt	finished	\N	succeeded	{"id":"77-be3fa061","seq":77,"type":"finished","time":"2026-12-26T08:12:40.277Z","source":"salt","jid":"20261226081239955245","job_status":"succeeded","status":"succeeded","counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}}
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
heat	1798272658000	1798272759921	\\x4865617420707572676564206576656e7473206f662074686520737461636b20776562206265666f7265207468657920776572652072656164	f
salt	1798272760063	1798272760264	\\x7468652053616c74206d617374657220636c6f73656420697473206576656e7420736f636b6574	f
\.


--
-- Data for Name: head; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.head (seq, tag, floor_seq, floor_tag, last_job, alive_at, bytes, format) FROM stdin;
77	3191840865	0	3010967794	13	1798272760708	78237	4
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.jobs (key, jid, source_path, status, fun, "user", parent, launcher, published_at, deadline, start_seq, start_tag, finished_seq, state, launched_by) FROM stdin;
1	deploy/1	push	running	\\x6465706c6f79	\\x616e6e	\N	\N	1798272759689	\N	2	3063878772	\N	{"jid":"deploy/1","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":4,"changed":1,"pending":0,"running":1,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.689Z","finished_at":null,"timeout":{"secs":31536000,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.689Z","told":null}	\N
2	halted	push	superseded	\\x6465706c6f79	\N	deploy/1	\N	1798272759689	\N	8	3755407474	11	{"jid":"halted","source":{"source":"push"},"origin":"announced","parent":{"jid":"deploy/1","inferred":false},"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.689Z","finished_at":"2026-12-26T08:12:39.689Z","reason":"overtaken","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":true,"guessed":false,"queued":false,"hold":{"judged":"superseded"},"quiet_since":"2026-12-26T08:12:39.689Z","told":["superseded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":1,"timed-out":0,"would_change":0}]}	\N
3	nobody	push	no-targets	\\x6465706c6f79	\N	\N	\N	1798272759689	\N	11	3755407474	13	{"jid":"nobody","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.689Z","finished_at":"2026-12-26T08:12:39.689Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.689Z","told":["no-targets",{"total":0,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
4	slow	push	timed-out	\\x6465706c6f79	\N	\N	\N	1798272759702	\N	13	3755407474	19	{"jid":"slow","source":{"source":"push"},"origin":"announced","parent":null,"counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0},"published_at":"2026-12-26T08:12:39.702Z","finished_at":"2026-12-26T08:12:39.863Z","timeout":{"secs":0,"nanos":100000000},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.863Z","told":["timed-out",{"total":2,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":1,"would_change":0}]}	\N
5	63eab20d-0265-498c-a488-12229577c641	puppet	failed	\\x7075707065742e72756e	\N	\N	\N	1798166546700	\N	19	2085055386	22	{"jid":"63eab20d-0265-498c-a488-12229577c641","source":{"source":"puppet"},"origin":"minion-initiated","parent":null,"counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-25T02:42:26.700Z","finished_at":"2026-12-25T02:42:26.818Z","reported_end":"2026-12-25T02:42:26.818Z","asks_for_dry_run":false,"timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.886Z","told":["failed",{"total":1,"changed":1,"pending":0,"running":0,"succeeded":0,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
6	e0	heat	running	\\x737461636b2e757064617465	\N	\N	\N	1798272658000	\N	24	563928113	\N	{"jid":"e0","source":{"source":"heat"},"origin":"announced","parent":null,"counts":{"total":2,"changed":1,"pending":0,"running":1,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:10:58.000Z","finished_at":null,"timeout":{"secs":3630,"nanos":0},"truncated":false,"recovered":true,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"open","quiet_since":"2026-12-26T08:12:39.879Z","told":null}	\N
7	20261225024416081476	salt	failed	\\x73746174652e6170706c79	\\x6c6162	\N	\N	1798272759961	\N	30	563928113	47	{"jid":"20261225024416081476","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.961Z","finished_at":"2026-12-26T08:12:39.961Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.942Z","told":["failed",{"total":3,"changed":3,"pending":0,"running":0,"succeeded":2,"failed":1,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
8	20261225024423512133	salt	succeeded	\\x73746174652e736c73	\\x6c6162	\N	\N	1798272759961	\N	47	3809348607	58	{"jid":"20261225024423512133","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.961Z","finished_at":"2026-12-26T08:12:39.961Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.942Z","told":["succeeded",{"total":1,"changed":1,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
9	20261225024426153261	salt	failed	\\x73746174652e736c73	\\x6c6162	\N	\N	1798272759961	\N	50	3809348607	54	{"jid":"20261225024426153261","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.961Z","finished_at":"2026-12-26T08:12:39.961Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.942Z","told":["failed",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":1,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
10	20261225024516401703	salt	failed	\\x73746174652e736c73	\\x6c6162	\N	\N	1798272759961	\N	58	3809348607	70	{"jid":"20261225024516401703","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.961Z","finished_at":"2026-12-26T08:12:39.961Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.942Z","told":["failed",{"total":2,"changed":0,"pending":0,"running":0,"succeeded":0,"failed":0,"blocked":0,"killed":2,"skipped":0,"timed-out":0,"would_change":0}]}	\N
11	20261225024519685075	salt	succeeded	\\x73616c747574696c2e6b696c6c5f6a6f62	\\x6c6162	\N	\N	1798272759961	\N	63	3809348607	72	{"jid":"20261225024519685075","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.961Z","finished_at":"2026-12-26T08:12:39.961Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.942Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
12	20261225024519985076	salt	succeeded	\\x73616c747574696c2e7465726d5f6a6f62	\\x6c6162	\N	\N	1798272759961	\N	64	3809348607	68	{"jid":"20261225024519985076","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:39.961Z","finished_at":"2026-12-26T08:12:39.961Z","timeout":{"secs":600,"nanos":0},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:39.942Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	\N
13	20261226081239955245	salt	succeeded	\\x636d642e72756e	\\x726f6f74	\N	c9a73924419ac16113775d6589adf017a32cefce8f6f8f36b58afd634df679a7	1798272760027	\N	72	3809348607	77	{"jid":"20261226081239955245","source":{"source":"salt"},"origin":"announced","parent":null,"counts":{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0},"published_at":"2026-12-26T08:12:40.027Z","finished_at":"2026-12-26T08:12:40.277Z","timeout":{"secs":600,"nanos":0},"actions":{"launched_by":"admin"},"truncated":false,"recovered":false,"gathering_until":null,"had_secrets":false,"guessed":false,"queued":false,"hold":"none","quiet_since":"2026-12-26T08:12:40.057Z","told":["succeeded",{"total":1,"changed":0,"pending":0,"running":0,"succeeded":1,"failed":0,"blocked":0,"killed":0,"skipped":0,"timed-out":0,"would_change":0}]}	admin
\.


--
-- Data for Name: launches; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.launches (jid, idempotency_key, first_sent_at, state) FROM stdin;
20261226081239955245	once	1798272759955	{"jid":"20261226081239955245","launcher":"c9a73924419ac16113775d6589adf017a32cefce8f6f8f36b58afd634df679a7","key":"once","credential":"6612efc8dc46d7335e94a0070e5d342839cc6c5f4f227203245dc3329412f0c9","request":"25bae70c6590c9bdae52b423395eec81a28d9ea7f3de65bcfd4b93d03b7d2f7a","redacted_request":"834cd163d906a4b9846430de47c5676ec86bcdd8959d9d787f6309ff6a009665","by":"admin","rerun_of":null,"is_confirmed":false,"first_sent_at":"2026-12-26T08:12:39.955Z","sending_until":"2026-12-26T08:13:14.995Z"}
\.


--
-- Data for Name: leases; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.leases (name, state) FROM stdin;
probe salt	{"holder":3996558171,"until":"2026-12-26T08:12:49.519Z"}
recover salt	{"holder":3996558171,"until":"2026-12-26T08:12:49.526Z"}
poll heat	{"holder":3996558171,"until":"2026-12-26T08:12:49.533Z"}
\.


--
-- Data for Name: minions; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.minions (job, name, status, deadline, state, source_path, ran_at) FROM stdin;
1	a	failed	\N	{"status":"failed","changed":true,"reason":"migrate: schema is locked","retcode":2,"heard_at":"2026-12-26T08:12:39.689Z","ended_at":"2026-12-26T08:12:39.689Z","digests":{"group":220079042027597634,"variant":11819183704692323927},"listed":true,"wait":"silence","returns":[4179030302603089554]}	\N	1798272759689
1	b	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T08:12:39.689Z","ended_at":"2026-12-26T08:12:39.689Z","truncated":"The sender cut the output","digests":{"group":10685524689690261223,"variant":4531985886726021071},"listed":true,"wait":"silence","returns":[7302293729248345981,5098947639531368804]}	\N	1798272759689
1	c	running	1829808759689	{"status":"running","evidence":"progress","progress":{"step":"step-1","done":1,"total":3},"progress_at":"2026-12-26T08:12:39.689Z","started_at":"2026-12-26T08:12:39.689Z","heard_at":"2026-12-26T08:12:39.689Z","deadline":"2027-12-26T08:12:39.689Z","listed":true,"wait":"silence","begun":true,"steps_seen":[4277902198908181933]}	push	1798272759689
1	stranger	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T08:12:39.689Z","ended_at":"2026-12-26T08:12:39.689Z","digests":{"group":5563363481385554818,"variant":1356892486501572687},"listed":false,"wait":"silence","returns":[292029363278361871]}	\N	1798272759689
2	a	skipped	\N	{"status":"skipped","reason":"not run: the job ended before its turn","ended_at":"2026-12-26T08:12:39.689Z","listed":true,"wait":"silence"}	\N	\N
4	silent	timed-out	\N	{"status":"timed-out","reason":"no answer in 100 ms","cause":"silent","ended_at":"2026-12-26T08:12:39.830Z","listed":true,"wait":"silence"}	\N	\N
4	late	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T08:12:39.863Z","ended_at":"2026-12-26T08:12:39.863Z","late":true,"digests":{"group":5563363481385554818,"variant":1356892486501572687},"listed":true,"wait":"silence","returns":[12089519017221917469]}	\N	1798272759863
5	node1.example.test	failed	\N	{"status":"failed","changed":true,"reason":"Exec[migrate]: change from 'notrun' to ['0'] failed: '/bin/sh -c \\"echo cannot reach database; exit 3\\"' returned 3 instead of one of [0]","started_at":"2026-12-25T02:42:26.700Z","heard_at":"2026-12-26T08:12:39.886Z","ended_at":"2026-12-25T02:42:26.818Z","digests":{"group":18227517073589627022,"variant":12011911560497460357},"listed":false,"wait":"silence","returns":[8402946589556208115]}	\N	1798166546700
6	app	succeeded	\N	{"status":"succeeded","changed":true,"evidence":"reported","started_at":"2026-12-26T08:12:39.921Z","heard_at":"2026-12-26T08:12:39.921Z","ended_at":"2026-12-26T08:12:39.921Z","digests":{"group":6463817293688501065,"variant":15492480910280422261},"listed":true,"wait":"silence","begun":true,"returns":[5505057286912319579,13566638009771622717]}	\N	1798272759921
6	db	running	1798276389879	{"status":"running","evidence":"reported","started_at":"2026-12-26T08:12:39.921Z","heard_at":"2026-12-26T08:12:39.921Z","deadline":"2026-12-26T09:13:09.879Z","listed":true,"wait":"silence","begun":true}	heat	1798272759921
7	db1	failed	\N	{"status":"failed","changed":true,"reason":"migrate: schema is locked","retcode":2,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T08:12:39.961Z","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":5190822835991863761,"variant":3706752111885393261},"listed":true,"wait":"silence","begun":true,"returns":[5024679970926380234]}	\N	1798272759961
7	web1	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T08:12:39.961Z","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":12535391083760736840,"variant":2113086932806540874},"listed":true,"wait":"silence","begun":true,"returns":[14153314351792541068]}	\N	1798272759961
7	web2	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"restart","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T08:12:39.961Z","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":12535391083760736840,"variant":2113086932806540874},"listed":true,"wait":"silence","begun":true,"returns":[5223561949249189477]}	\N	1798272759961
8	web1	succeeded	\N	{"status":"succeeded","changed":true,"retcode":0,"evidence":"progress","progress":{"step":"step-3","done":3,"total":3,"step_ended":true},"progress_at":"2026-12-26T08:12:39.961Z","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":14931096913160673173,"variant":6983103621225036576},"listed":true,"wait":"silence","begun":true,"returns":[13851259141436404429]}	\N	1798272759961
9	web1	blocked	\N	{"status":"blocked","reason":"did not run: busy with job 20261225024423512133","retcode":1,"blocked_by":"20261225024423512133","evidence":"start-event","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":15842163754313581154,"variant":6222989179310221174},"listed":true,"wait":"silence","returns":[15095724044683455352]}	\N	1798272759961
10	web1	killed	\N	{"status":"killed","reason":"stopped by lab with saltutil.kill_job (signal 9)","evidence":"start-event","progress":{"step":"step-1","done":1,"total":5,"step_ended":true},"progress_at":"2026-12-26T08:12:39.961Z","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","listed":true,"wait":"silence","begun":true}	\N	1798272759961
10	web2	killed	\N	{"status":"killed","reason":"stopped by lab with saltutil.term_job (signal 15)","evidence":"start-event","progress":{"step":"step-1","done":1,"total":5,"step_ended":true},"progress_at":"2026-12-26T08:12:39.961Z","started_at":"2026-12-26T08:12:39.961Z","heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","listed":true,"wait":"silence","begun":true}	\N	1798272759961
11	web1	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":7275760223317733834,"variant":10872543229991663810},"listed":true,"wait":"silence","returns":[6015363602219201473]}	\N	1798272759961
12	web2	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T08:12:39.961Z","ended_at":"2026-12-26T08:12:39.961Z","digests":{"group":996469741602629091,"variant":13559626573444842677},"listed":true,"wait":"silence","returns":[15963678200650116477]}	\N	1798272759961
13	a	succeeded	\N	{"status":"succeeded","retcode":0,"heard_at":"2026-12-26T08:12:40.277Z","ended_at":"2026-12-26T08:12:40.277Z","digests":{"group":11855087760929772181,"variant":1692256861089667790},"listed":true,"wait":"silence","returns":[6870829976433208477]}	\N	1798272760277
\.


--
-- Data for Name: names; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.names (kind, name, last_job) FROM stdin;
user	\\x616e6e	1
fun	\\x6465706c6f79	4
source_path	\\x70757368	4
fun	\\x7075707065742e72756e	5
source_path	\\x707570706574	5
fun	\\x737461636b2e757064617465	6
source_path	\\x68656174	6
fun	\\x73616c747574696c2e6b696c6c5f6a6f62	11
fun	\\x73616c747574696c2e7465726d5f6a6f62	12
fun	\\x73746174652e6170706c79	7
fun	\\x73746174652e736c73	10
user	\\x6c6162	12
fun	\\x636d642e72756e	13
source_path	\\x73616c74	13
user	\\x726f6f74	13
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
-- Data for Name: returns; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.returns (job, minion, ordinal, role, packed) FROM stdin;
1	a	0	first	\\x7b22737461747573223a226661696c6564222c22726574636f6465223a322c2272657475726e223a7b226e756c223a225c7530303030222c226e223a312e32357d2c227374657073223a5b7b226964223a226665746368222c226e616d65223a226665746368222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22222c226368616e676573223a7b2264696666223a222b7a61c5bcc3b3c582c48720e29c93227d2c226475726174696f6e5f6d73223a312e357d2c7b226964223a226d696772617465222c226e616d65223a226d696772617465222c22737461747573223a226661696c6564222c226368616e676564223a66616c73652c22636f6d6d656e74223a22736368656d61206973206c6f636b6564222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a6e756c6c7d2c7b226964223a2272657374617274222c226e616d65223a2272657374617274222c22737461747573223a22736b6970706564222c226368616e676564223a66616c73652c22636f6d6d656e74223a22222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a6e756c6c7d5d7d
1	b	0	first	\\x28b52ffd60c11225020094037b22737461747573223a22737563636565646564222c22726574636f6465223a3075726e223a226c6f6e6720222c227374657073223a5b5d7d02008083d27d2e9427
1	b	1	other	\\x7b22737461747573223a226661696c6564222c22726574636f6465223a312c2272657475726e223a22616761696e222c227374657073223a5b5d7d
1	stranger	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a22737472616e67657220736179732030222c227374657073223a5b5d7d
4	late	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a226c61746520736179732030222c227374657073223a5b5d7d
5	node1.example.test	0	first	\\x28b52ffd606d07d51a0006f28f23206df5b3fc443048f1ab622ddcb2cb184331e114c604d76da1c5a4aab8d10a02080e04810086008800082b4b031d87819c738ae2799656c0075a144ce39a223627b5331a7e1ce5bd51d76f6a196916a6699407729457a937444d2f25a79fb0dec8ce8fa859b56d184577c076eadb01236f90163aa513522fe3fb1579ad7a7a7ccdf98cf04f69e18d935efcd8be5b3fa96c787ffcf456d5fdc71e27b44e19e1e895ec891fd76bdb568e08898257b22079d90649e3655b0a4eb54548d87328ed7c56785ca95931a2304dd33c8fa22cdae3c8c8a355b732e21ec387a8d134237b2723ad3db6b46d751a4d1b21cae3e8d725192a234d795cb59db63aa47756a73cb66dd1394596cecbe982e1160e5bbfae7b31c2adbdd6009845710ad39ab368dc73cb732d81710aa7281ad71c3f764b5a0ef2c159c07440e7050615cc519397529260ef803d4a9d11f6da1273c076caecfc6fc85e4d1a6e9b52d25280fe4090700e4e0e344971728ca6f9b33010c4309ce22c2e4eee59ba315c83a0d820868912638acce244071b083e92c2c0f86818d78e1a9160b5997db73f218bfe72f2c89ed35bdf9386d339b994b4ed98280aaf2eab1f3c916495d06e088fc6a3aaeeffc2d3a005e4f85ef64ee40139cfa25ad183bd920efe8c54a9abc9118fad091989ee10de8a7073c4e5b632f268708d3fa157f6b445632f99acae4ba0ba8cacde862e31ea2502f5f2693b5c6ad9ab4e6f6d076310f0dd07d86b50b753b346a22514d8b42cf197daf909664d3ab14653f09f6c9a2cb6dbfa9231587496e00506b30168a8d10d4284a111914064024952580e2042620c52a80712c0133d078352212492800425125420a99453901a0f7d5fc7356a35072e2b1892cb72981c464860cd0611647185b20b89efb0108b7f58b0c36f6e8ef4f5c4b77f0786e5dbd0151d19e09c998881fb1f762f46e011dc121977e4e3208bd4aaf8a38afc7c494b05f12d38c90b3e21eaa43e2cb656120c0a86d62930408532281acc62ea8ea6a252f6449331b20c67642475bc956a11713b7cfcf33740be178627ae5fb080576c29692e6fb01b0869afc548e5e567d8aef35446d5b4978f9d83adedd2c651e96137075c4985745ed678bd24e66ffea4949cbf102478ff17a34b5332dd0ae9462e1a7cf5c48dae1b19065473de63f82e96b0541a6abc1b8f11b0fb03
6	app	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a6e756c6c2c2272657475726e223a7b22737461747573223a224352454154455f434f4d504c455445222c22726561736f6e223a22736f206974206973222c22706879736963616c5f7265736f757263655f6964223a22617070222c226576656e745f6964223a226532222c2274696d65223a22323032362d31322d32365430383a31303a35382e3030305a227d2c227374657073223a5b7b226964223a22637265617465222c226e616d65223a22637265617465222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22736f206974206973222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a302e307d5d7d
6	app	1	further	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a6e756c6c2c2272657475726e223a7b22737461747573223a2244454c4554455f434f4d504c455445222c22726561736f6e223a22736f206974206973222c22706879736963616c5f7265736f757263655f6964223a22617070222c226576656e745f6964223a226534222c2274696d65223a22323032362d31322d32365430383a31303a35382e3030305a227d2c227374657073223a5b7b226964223a2264656c657465222c226e616d65223a2264656c657465222c22737461747573223a22737563636565646564222c226368616e676564223a747275652c22636f6d6d656e74223a22736f206974206973222c226368616e676573223a7b7d2c226475726174696f6e5f6d73223a302e307d5d7d
7	web1	0	first	\\x28b52ffd6063047d0e0076d43d215067ac0399954ade96727cab828b6aea2662b326624a1a0afcc7033bdecc4c9801310033003600347afaf70c5ba4dcc4e630acab74fa19309e0de209110e5853ee2ff6715664cf4e32cdf3e98e1d33c354fa3daddd9a7e11dd66754f570a5107e5586a0b8555ea35eb991058238b7536f13daf29be678c3e94b1a703502af07d478650324f5c67effba901874329cb4296c1a08c2712868b0d4219f0fd9cec5ea56bba1c102bd9bb073dd6694887e16eb3799070c01c649e22f796a47020fb285f5141b412e5405244218be8d3149bbe20d853889bae445992b5144412dd906d3876919b276434f139cd501a708c03dfbb477eb13c9155a8019a62829a09d2a214b41a50223166943d1260731c0d822087596490604c30d145134d9885c5c5624303e2a87e1bdf50c99cf1696c122faaf9a5b98bf668f81fc8d5383d144f59a301f963ff51970760e5b73c35935f0396180270526f4b11fac1acb101f200ba36dfc76e1bb122751867a6518116441d1b0211985e53892a6411055416906a397a0e2be0ba62f334d94194d15312f802d1c94f43e417347889b16be081d79464dd0382a7c51e6e19280cd440d5632cd743b91a92525b85f8341db92834d80b72c1cb010113c0f24ab99bab01
7	web2	0	first	\\x28b52ffd606104650e0056943d2040495507c0a94a02b8cb5a9c1a9516ce82f9f55eb56d9bdd8d2b9c3f8661e70231003300360074bafaf70c5ba4fcc40639acab84fa21309e4de22915125853ee1ff6715663cf4e3acdf3ea8e1db3e354fa3daddd9afe10dd6675574796952c48c1ac4d925deb35eba90c58238b753ef145af1d7ccf188d28635707a074e0fb8e0ca174aeb8cede7754030c53184b518c4559c40d06c2c506a114f87e4e76afd2356d968639f6ee498f75121272b8db7c1e2c2430079dabc9bda52485b18ff20593c1d41c4861a8894236d1a81dacfaa1604f256eda1cc80a5018e6984ec8261cbbc8cd53229ef8a0662811384682ef5d247f589e0155a8119a62810513a44529683560229919b407126083180d8220085126608231c144174d34611616178b014211d288663b68c85bc2e0c416c51ed2f8708a38d1071718d10030e433598321e163c58dee02c0ad37706e0bfb7a362207404ede711efc7fb95b81e521ec6e242643e18908a1dd286c1490820d47703e28a499534a00d8c4009508b4ae53260711a890b0f778c10e7895845e3cc8bc3a44fa420e9ef09816bcd74debecad30c394b0752c05855f356bfab7e5b255ae4172131bcf5fff23e78766f0e51d221907e852efe49483a71a
7	db1	0	first	\\x28b52ffd60aa04d50f0026564423308b560748eb4d4aeac9a656c8c553c198dc128672430b4af1eddf03b8cfb530300c03360038003d00fd981c5dfdeb0a5b646dc4e678584fe9e8e7c09ceaf34cd66d902e8488b066ed43d6e34e665d9d7c5af7ea4e1faf2d7c9d67b7e643020e3e57917b4e9328eb51be6e3bddd5134ed32c14c9625989c45a96d7ac5729704616e736e2638c1fccd8d501980fbede512194cf95ceedf58c253d2121b9d8209405fc680bfffaae7e4ad708388c05b3ee1ef4381711614deaf7a069800920484e191ef948fc5283ea783849c7a3ddb6f12022c2029142b4304aa240d063501143e60e41586748a3489d896d9b93467c2b693f7eb34137e94a9856268d065f2c8ea2511206a3e8320946e2300a665128015da8311a5323232928282869e1304263c824f40112e093200ed23026a98802892410ca2a506a742435f62e311c565ebda792b8372dd57f0316a8efd57b56beef434a6df865e94f8958e66c89ec134fd50f468e603ee8a6089f6ec7294179dd46340ddabbc4e5733c59c261c8fb589a32e3e28ec981fb25582329cfc30fbe870c1d5cef7d970a07933f2576a3c8de36e77b2c1851277955b5dfe6495e57cb4aae8d73588c90b449a445d2627420fefe140483806f72d0f5248774760063a96eebe6abc04b66195d1b61c5576e9a517076ec8e2c47ed4ca11422f9599edb9995fe2d4abda1a801
8	web1	0	first	\\x28b52ffd609b04750a00c650341e5067ab03db81b6fcb77f1c90bf6516a8428e3068d55d79d90327313363422b002b002a004fda3948b87550b1741fd060e94a070907237244bb9cd6686fa820b5e7cd61c36e04b1f4edd4d657e91101a6b8c15040f962540064c7a820376d676daf074bef9cfdb757abc04ad9e202b7c364a13d201f0172f38e016cee0f13c4d65968a176a924f54d0b6fcebc08898fe2a6544328a9aece67442b9db4b340718e1ea8730f57e032c5e7486c2e8d0e1a981c11d04e97bef789293e87b1980beb303e544aac381d82c19871a0e32c4460013320c0a29929d20320105a081ee929635518d0018e218098dee11cdf6b0f3d0908da49303ecccd0c0bbf7ee0f1f4d60090985802d1224c61d6d48124761752ec98c2ac690b90c403f8fc353770605e1eafb5abf2eca29821359c08398785d1de1e0b2ca04c988db34565050dc5b0f7c0e14514909f1d21bf3a19
9	web1	0	first	\\x7b22737461747573223a22626c6f636b6564222c22726574636f6465223a312c2272657475726e223a5b225468652066756e6374696f6e205c2273746174652e736c735c222069732072756e6e696e672061732050494420323832343620616e6420776173207374617274656420617420323032362c204465632032352030323a34343a32332e3531323133332077697468206a6964203230323631323235303234343233353132313333225d2c227374657073223a5b5d7d
11	web1	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a225369676e616c20392073656e7420746f206a6f6220323032363132323530323435313634303137303320617420706964203330373730222c227374657073223a5b5d7d
12	web2	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a225369676e616c2031352073656e7420746f206a6f6220323032363132323530323435313634303137303320617420706964203330373731222c227374657073223a5b5d7d
13	a	0	first	\\x7b22737461747573223a22737563636565646564222c22726574636f6465223a302c2272657475726e223a747275652c227374657073223a5b5d7d
\.


--
-- Data for Name: sign_ins; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.sign_ins (digest, expires_at, state) FROM stdin;
af32d60fe0878cf0845fac63ac36aa70bcd3dc70d55fb310ec31a27374a1c5a3	1798315960311	{"digest":"af32d60fe0878cf0845fac63ac36aa70bcd3dc70d55fb310ec31a27374a1c5a3","expires_at":"2026-12-26T20:12:40.311Z","holder":{"token":"c9a73924419ac16113775d6589adf017a32cefce8f6f8f36b58afd634df679a7"}}
\.


--
-- Data for Name: sources; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.sources (source_path, state, ears) FROM stdin;
salt	{"state":"up","heard_at":"2026-12-26T08:12:40.264Z"}	{"3996558171":{"connected_at":"2026-12-26T08:12:40.264Z","seen_at":"2026-12-26T08:12:40.271Z"}}
heat	{"state":"up","heard_at":"2026-12-26T08:12:40.700Z"}	{"3996558171":{"connected_at":"2026-12-26T08:12:39.534Z","seen_at":"2026-12-26T08:12:40.703Z"}}
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: jobtide; Owner: -
--

COPY jobtide.tokens (digest, state) FROM stdin;
c9a73924419ac16113775d6589adf017a32cefce8f6f8f36b58afd634df679a7	{"digest":"c9a73924419ac16113775d6589adf017a32cefce8f6f8f36b58afd634df679a7","name":"admin","scopes":["read","push","run"],"created_at":"2026-12-26T08:12:39.273Z","expires_at":null,"revoked_at":null}
9a494e9697f82fec33ed8d352b489b141ba76bd9e8639180d9bf2502c0c94219	{"digest":"9a494e9697f82fec33ed8d352b489b141ba76bd9e8639180d9bf2502c0c94219","name":"old","scopes":["read"],"created_at":"2026-12-26T08:12:39.339Z","expires_at":"2026-12-27T08:12:39.339Z","revoked_at":"2026-12-26T08:12:39.407Z"}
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
-- PostgreSQL database dump complete
--

\unrestrict 00hmoVdl36qH22Rqq2i6CjnkIWloXdVurY1QDm9WbbWQxFRLxm7ZnNRygLNfwlf

