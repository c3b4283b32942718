//! The JSON API under `/api/v1`, and the routes for monitoring.

pub mod fleet;
pub mod health;
pub mod jobs;
pub mod kill;
pub mod launch;
pub mod metrics;
pub mod reports;
pub mod rerun;
