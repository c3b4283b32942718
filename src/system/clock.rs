//! The one place that reads the wall clock.

use crate::job::Time;

pub fn now() -> Time {
    jiff::Timestamp::now().into()
}
