//! Tests against real outside programs, which `scripts/test-real` installs and starts.

mod browser;
mod chromium;
mod lab;
mod launching;
mod salt;
mod salt_ends;
