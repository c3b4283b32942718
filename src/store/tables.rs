//! Every table, once. Writing, `jobtide copy` and retention all work from [`ALL`], and a test holds it to the schema.
//!
//! Two tables are not here: `head`, whose one row each commit sets, and SQLite's search index.

use std::time::Duration;

use crate::job::Time;

pub struct Table {
    pub name: &'static str,
    /// The columns of the primary key, or of what identifies a row.
    pub key: &'static [&'static str],
    /// The other columns. A row is written as its key and then these.
    pub values: &'static [&'static str],
    pub lifetime: Lifetime,
    pub row_bytes: RowBytes,
}

/// What removes a row.
pub enum Lifetime {
    /// The code that wrote it, or nothing.
    Own,
    /// It goes at once with its job, whose key is the first column.
    WithJob,
    /// The same, but a job can have very many such rows, so they go afterwards in small steps.
    AfterJob,
    /// It goes once it meets this condition, in which `$1` is the time that the function picks.
    Until(&'static str, fn(Cutoffs) -> Time),
}

#[derive(Clone, Copy)]
pub struct Cutoffs {
    /// Retention keeps no job from before this.
    pub retention: Time,
    /// What had lapsed by then need no longer be recognised.
    pub lapsed: Time,
}

/// The room that a row is reckoned to take, indexes included. PostgreSQL adds these up, as its files never shrink.
pub enum RowBytes {
    Negligible,
    Fixed(u32),
    /// An expression over the row's columns.
    Sum(&'static str),
}

const fn small(name: &'static str, key: &'static [&'static str], values: &'static [&'static str]) -> Table {
    Table { name, key, values, lifetime: Lifetime::Own, row_bytes: RowBytes::Negligible }
}

#[rustfmt::skip]
pub const ALL: &[&Table] = &[
    &JOBS, &NAMES, &CALLS, &RETURNS, &MINIONS, &DISCARDED, &EVENTS, &EXPECTATIONS,
    &SOURCES, &CLOCKS, &GAPS, &BOOKMARKS, &LAUNCHES, &TOKENS, &SIGN_INS, &LEASES,
    &OPEN_BATCHES, &WAVES, &OUTDATED_JOBS, &OUTPUT, &OUTPUT_STATES, &JOB_SECRETS, &KEYS,
    &FLEET, &FLEET_RUNS, &FLEET_STEPS, &FLEET_BACKLOG, &NOTIFY_TARGETS, &AUDIT,
];

#[rustfmt::skip]
pub const JOBS: Table = Table {
    name: "jobs",
    key: &["key"],
    values: &["jid", "source_path", "status", "fun", r#""user""#, "parent", "launcher", "published_at", "deadline",
              "start_seq", "start_tag", "finished_seq", "state", "launched_by", "purpose", "call_digest",
              "timing_digest", "took"],
    lifetime: Lifetime::WithJob,
    row_bytes: RowBytes::Fixed(1200),
};

pub const NAMES: Table = Table {
    lifetime: Lifetime::Until("last_job < coalesce((SELECT min(key) FROM jobs), last_job + 1)", |at| at.retention),
    ..small("names", &["kind", "name"], &["last_job"])
};

pub const CALLS: Table = Table {
    lifetime: Lifetime::WithJob,
    row_bytes: RowBytes::Sum("octet_length(search) + octet_length(tgt) + octet_length(arg)"),
    ..small("calls", &["job"], &["altered", "tgt_type", "search", "tgt", "arg"])
};

pub const RETURNS: Table = Table {
    lifetime: Lifetime::AfterJob,
    row_bytes: RowBytes::Sum("octet_length(packed) + 150"),
    ..small("returns", &["job", "minion", "ordinal"], &["role", "packed"])
};

pub const MINIONS: Table = Table {
    lifetime: Lifetime::AfterJob,
    row_bytes: RowBytes::Fixed(500),
    ..small("minions", &["job", "name"], &["status", "deadline", "state", "source_path", "ran_at", "began_at"])
};

#[rustfmt::skip]
pub const OUTPUT: Table = Table {
    name: "output",
    key: &["job", "seq"],
    values: &["tag", "minion", "time", "stream", "part", "line", "start_byte", "bytes", "packed"],
    lifetime: Lifetime::AfterJob,
    row_bytes: RowBytes::Sum("octet_length(packed) + 200"),
};

pub const OUTPUT_STATES: Table = Table {
    lifetime: Lifetime::AfterJob,
    row_bytes: RowBytes::Fixed(1000),
    ..small("output_states", &["job", "minion"], &["source_path", "deadline", "last_line", "encrypted"])
};

pub const JOB_SECRETS: Table = Table {
    lifetime: Lifetime::WithJob,
    row_bytes: RowBytes::Sum("octet_length(state) + 100"),
    ..small("job_secrets", &["job"], &["state"])
};

/// Retention removes these itself, as they decide when a job may go.
pub const EVENTS: Table = Table {
    row_bytes: RowBytes::Sum("octet_length(json) + 150"),
    ..small("events", &["seq"], &["tag", "time", "job", "source_path", "type", "minion", "status", "json"])
};

pub const GAPS: Table = Table {
    lifetime: Lifetime::Until(
        "until < $1 AND until < coalesce((SELECT published_at FROM jobs ORDER BY key LIMIT 1), $1)",
        |at| at.retention,
    ),
    ..small("gaps", &["source_path", "since", "until"], &["reason", "recovered"])
};

/// One that made a job goes with that job.
pub const LAUNCHES: Table = Table {
    lifetime: Lifetime::Until(
        "first_sent_at < $1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE jid = launches.jid)",
        |at| at.retention.min(at.lapsed),
    ),
    ..small("launches", &["jid"], &["idempotency_key", "first_sent_at", "state"])
};

pub const OPEN_BATCHES: Table = Table {
    lifetime: Lifetime::Until(
        "NOT EXISTS (SELECT 1 FROM jobs WHERE jid = open_batches.jid AND status = 'running')",
        |at| at.lapsed,
    ),
    ..small("open_batches", &["jid"], &["state"])
};

pub const WAVES: Table = Table {
    lifetime: Lifetime::Until("NOT EXISTS (SELECT 1 FROM jobs WHERE jid = waves.batch)", |at| at.lapsed),
    ..small("waves", &["jid"], &["batch", "state"])
};

pub const SIGN_INS: Table = Table {
    lifetime: Lifetime::Until("expires_at < $1", |at| at.lapsed),
    ..small("sign_ins", &["digest"], &["expires_at", "state"])
};

/// It is kept for a year even if jobs are not, as a question about access often comes long after the job.
pub const AUDIT: Table = Table {
    lifetime: Lifetime::Until("time < $1", |at| at.retention.min(at.lapsed - Duration::from_secs(366 * 86_400))),
    ..small("audit", &["seq"], &["time", "state"])
};

/// A condition is kept for ever. Only a name that says nothing goes, once no job has it: a forgotten one, or one that
/// a script made up for jobs that were no full runs.
#[rustfmt::skip]
pub const FLEET: Table = Table {
    name: "fleet",
    key: &["minion", "source_path"],
    values: &["condition", "heard_at", "forgotten_at", "last_run_at", "last_success_at", "overdue_at"],
    lifetime: Lifetime::Until(
        "(condition IS NULL OR (condition = 'unknown' AND source_path = 'push'))
         AND coalesce(heard_at, forgotten_at, 0) < $1 AND NOT EXISTS (SELECT 1 FROM minions WHERE name = fleet.minion)",
        |at| at.retention,
    ),
    row_bytes: RowBytes::Negligible,
};

pub const FLEET_RUNS: Table = small("fleet_runs", &["minion", "source_path"], &["state"]);
pub const FLEET_STEPS: Table =
    small("fleet_steps", &["status", "id", "minion", "source_path"], &["since", "first_jid", "name"]);
pub const FLEET_BACKLOG: Table = Table { lifetime: Lifetime::WithJob, ..small("fleet_backlog", &["job"], &[]) };

pub const OUTDATED_JOBS: Table = Table { lifetime: Lifetime::WithJob, ..small("outdated_jobs", &["job"], &[]) };
pub const DISCARDED: Table = small("discarded", &["job"], &[]);
pub const EXPECTATIONS: Table = small("expectations", &["minion", "fun"], &["job", "source_path", "deadline", "state"]);
/// `ears` holds the nodes' `Connections`.
pub const SOURCES: Table = small("sources", &["source_path"], &["state", "ears"]);
pub const CLOCKS: Table = small("clocks", &["source_path"], &["state"]);
pub const BOOKMARKS: Table = small("bookmarks", &["source_path", "key"], &["state"]);
pub const TOKENS: Table = small("tokens", &["digest"], &["state"]);
pub const KEYS: Table = small("keys", &["name"], &["state"]);
pub const NOTIFY_TARGETS: Table = small("notify_targets", &["name"], &["state"]);
pub const LEASES: Table = small("leases", &["name"], &["state"]);

impl Table {
    /// All of them, in the order in which a row is written, for use in SQL.
    pub fn columns(&self) -> String {
        [self.key, self.values].concat().join(", ")
    }
}
