//! The flags that say when a command is to run again.

use std::time::Duration;

use clap::Args;

use crate::input::units::parse_duration;
use crate::job::Expectation;

/// Cron starts jobs by the minute, so a run can be that late with nothing wrong.
const LEAST_GRACE: Duration = Duration::from_secs(60);
const MOST_GRACE: Duration = Duration::from_secs(3600);

#[derive(Args)]
pub struct Schedule {
    /// Record a timed-out job if this minion has not begun the next run after this long, such as 1d. `never` or 0 ends that
    #[arg(long, value_name = "PERIOD", value_parser = parse_period)]
    every: Option<Duration>,
    /// How late the next run may be [default: a tenth of the period, at least 1m and at most 1h]
    #[arg(long, value_name = "SECONDS", value_parser = parse_length, requires = "every")]
    grace: Option<Duration>,
}

impl Schedule {
    pub fn expect_next(&self) -> Option<Duration> {
        let every = self.every?;
        let grace = self.grace.unwrap_or((every / 10).clamp(LEAST_GRACE, MOST_GRACE));
        Some(if every.is_zero() { every } else { every + grace })
    }
}

fn parse_period(text: &str) -> Result<Duration, String> {
    if text.trim().eq_ignore_ascii_case("never") { Ok(Duration::ZERO) } else { parse_length(text) }
}

/// The server must accept the sum of two of these.
fn parse_length(text: &str) -> Result<Duration, String> {
    let length = Some(parse_duration(text)?).filter(|length| *length <= Expectation::LONGEST / 2);
    length.ok_or_else(|| "must be two years at most".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_grace_is_a_tenth_of_the_period_between_a_minute_and_an_hour() {
        for (every, seconds) in [("1m", 120), ("1h", 3960), ("1d", 90_000), ("never", 0), ("0", 0)] {
            let schedule = Schedule { every: parse_period(every).ok(), grace: None };
            assert_eq!(schedule.expect_next(), Some(Duration::from_secs(seconds)), "{every}");
        }
    }
}
