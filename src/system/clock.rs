//! The one place that reads the wall clock.

use crate::job::Time;

pub fn now() -> Time {
    #[cfg(test)]
    if let Some(simulated) = super::testing::now() {
        return simulated;
    }
    jiff::Timestamp::now().into()
}
