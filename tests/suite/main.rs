//! jobtide as its users meet it: the real binary, over real sockets. One test program, so that it links once.
//!
//! Tests in `real` need outside programs and are ignored here; `scripts/test-real` runs them.

#![allow(clippy::unwrap_used, reason = "the exemption for tests does not reach their helpers")]

mod access;
mod api;
mod audit;
mod backup;
mod batches;
mod bounds;
mod catalogue;
mod configuration;
mod cron;
mod daemon;
mod demo;
mod durability;
mod exec;
mod export;
mod finding;
mod fleet;
mod grants;
mod groups;
mod heat;
mod heat_polling;
mod launchers;
mod launching;
mod limits;
mod logs;
mod masters;
mod metrics;
mod modules;
mod notify;
mod openapi;
mod output;
mod pages;
mod pauses;
mod puppet;
mod ranges;
mod real;
mod recipes;
mod recordings;
mod redaction;
mod release;
mod reruns;
mod retention;
mod routes;
mod salt;
mod salt_ends;
mod salt_families;
mod salt_forwarding;
mod salt_recovery;
mod salt_socket;
mod same_call;
mod sign_in;
mod site;
mod streams;
mod support;
mod terminal;
mod tls;
mod variants;
mod watch;
mod websocket;
