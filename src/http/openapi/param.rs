//! Query parameters, as the document describes them. A test holds them to those that the handlers take.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct Param {
    name: &'static str,
    kind: &'static str,
    description: &'static str,
}

const fn text(name: &'static str, description: &'static str) -> Param {
    Param { name, kind: "string", description }
}

const fn flag(name: &'static str, description: &'static str) -> Param {
    Param { name, kind: "boolean", description }
}

pub const AFTER: Param = text("after", "A cursor to replay from, or `start`. `Last-Event-ID` overrides it");
pub const BEFORE: Param = text("before", "A place in the list, as `next` gives it");
pub const LIMIT: Param = Param { name: "limit", kind: "integer", description: "From 1 to 1,000; 50 by default" };
pub const JOB: Param = text("job", "The jid, for a report that has no `job_id`");
pub const STATUS: Param = text("status", "Statuses, as comma-separated globs");
pub const FULL_RETURN: Param = flag("full_return", "Give each return with its `retcode`");

const MINION: Param = text("minion", "Minions, as comma-separated globs");
const FUN: Param = text("fun", "Functions, as comma-separated globs");
const USER: Param = text("user", "Users, as comma-separated globs");
const SOURCE: Param = text("source", "Kinds or names of sources, as comma-separated globs");

pub const FILTERS: &[Param] = &[
    text("jid", "Jids, as comma-separated globs"),
    MINION,
    text("type", "Types of event, as comma-separated globs"),
    FUN,
    USER,
    SOURCE,
    STATUS,
];

pub const LIST_QUERY: &[Param] = &[
    STATUS,
    FUN,
    MINION,
    USER,
    SOURCE,
    text("parent", "Parents' jids, as comma-separated globs"),
    text("q", "Words that must all occur in the jid, function, user, target or arguments"),
    text("since", "RFC 3339, a date, or an age such as `2h`"),
    text("until", "As `since`"),
    LIMIT,
    BEFORE,
];

pub const JOB_QUERY: &[Param] = &[
    Param { name: "wait", kind: "number", description: "Seconds to wait for the job to finish" },
    flag("returns", "Add each minion's `return`"),
    STATUS,
    text("after_minion", "A place among its minions, as `next` gives it"),
];

impl Param {
    pub(super) fn describe(&self) -> Value {
        json!({ "name": self.name, "in": "query", "description": self.description, "schema": { "type": self.kind } })
    }
}
