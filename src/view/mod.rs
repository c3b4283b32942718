//! Snapshots of jobs as readers get them. The API serialises these and the pages render them, so the two agree.

mod groups;
mod job;
mod list;
mod minion;
mod source;

pub use groups::{Group, Grouper, Groups};
pub use job::{JobHeader, JobView, MinionPage, gaps};
pub use list::JobList;
pub use minion::{MinionDetail, MinionRow, RowReader};
pub use source::SourceHealth;
