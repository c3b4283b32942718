//! jobtide records the life of each job on each minion, so that nobody runs a job twice to learn how it went.
//!
//! A **source** sends **reports** about a **job**, which runs on **minions**, each in **steps**. The **journal** turns
//! reports into **events**, and a **cursor** is a position in their log.
//!
//! | Module | Its one job |
//! |---|---|
//! | `job` | the rules: reports, statuses and events, without I/O. Start here |
//! | `system` | the clock, HTTP clients and retries |
//! | `input` | reads JSON, YAML, globs and units as people write them |
//! | `redact` | takes secrets out of reports, before anything else sees them |
//! | `store` | keeps jobs and the log, in SQLite or PostgreSQL |
//! | `journal` | runs the rules inside the store's transactions, fires deadlines, and removes old jobs |
//! | `access` | finds out who is asking, and what they may see |
//! | `feed` | gives each subscriber its events, once and in order |
//! | `source` | translates what Salt, Heat, Puppet and scripts say into reports, and launches jobs |
//! | `query` | reads the store for a request, within the reader's grants |
//! | `notify` | sends events to webhooks, each from a cursor that is stored |
//! | `ui`, `http` | pages and routes |
//! | `config`, `server` | starts and stops all of the above |
//! | `client`, `cli` | the commands; those about jobs use the HTTP API like anyone else |
//!
//! Each module uses only those above it, and each file starts by saying what it does. `docs/architecture.md` follows a
//! report through them. The stable interfaces are the HTTP API and the command line. As a library, this crate offers
//! only [`main`].

mod access;
mod cli;
mod client;
mod config;
mod feed;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod http;
mod input;
mod job;
mod journal;
mod notify;
mod query;
mod redact;
mod server;
#[cfg(test)]
mod simulation;
mod source;
mod store;
mod system;
mod ui;

pub use cli::main;
