//! jobtide records the life of each job on each minion, so that nobody runs a job twice to learn how it went.
//!
//! A **source** sends **reports** about a **job**, which runs on **minions**, each in **steps**. The **journal** turns
//! reports into **events**, and a **cursor** is a position in their log.
//!
//! | Module | Its one job |
//! |---|---|
//! | `job` | the rules: reports, statuses and events, without I/O. Start here |
//! | `input` | reads JSON, YAML and units as people write them |
//! | `redact` | takes secrets out of reports, before anything else sees them |
//! | `store` | keeps jobs and the log |
//! | `journal` | runs the rules inside the store's transactions |
//! | `feed` | gives each subscriber its events, once and in order |
//! | `source` | translates what Salt, Heat, Puppet and scripts say into reports, and launches Salt jobs |
//! | `view` | snapshots for readers |
//! | `ui`, `http` | pages and routes |
//! | `config`, `server` | starts and stops all of the above |
//! | `client`, `cli` | the commands, which use the HTTP API like anyone else |
//!
//! Each uses only those above it, and the small modules that are not listed. The stable interfaces are the HTTP API and
//! the command line; as a library, this crate offers only [`main`].

mod cli;
mod client;
mod clock;
mod config;
mod counted;
mod credential;
mod digest;
mod feed;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod glob;
mod http;
mod input;
mod job;
mod journal;
mod net;
mod redact;
mod retry;
mod server;
mod source;
mod store;
mod ui;
mod view;

pub use cli::main;
