//! Tests against real outside programs, which `scripts/test-real` installs and starts.

mod alerts;
mod browser;
mod catalogue;
mod chromium;
mod clients;
mod cluster;
mod deploys;
mod examples;
mod heat;
mod isolated;
mod lab;
mod launching;
mod live;
mod nginx;
mod package;
mod plugin;
mod salt;
mod salt_access;
mod salt_acl;
mod salt_cluster;
mod salt_ends;
mod salt_fleet;
mod salt_pages;
mod salt_routes;
mod salt_silence;
mod schemathesis;
