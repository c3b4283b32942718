//! Lengths of time and sizes, as people type them.

use std::time::Duration;

use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo};

use crate::job::MAX_TIMEOUT;

/// Below this, the store's own tables would leave no room for jobs.
const LEAST_SIZE: u64 = 1_000_000;

/// Seconds, or a length with units, such as `90s`, `10m`, `1h30m` or `30d`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text
            .to_lowercase()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .ok()
            .and_then(|signed| signed.try_into().ok()),
    };
    duration
        .filter(|duration| *duration <= 100 * MAX_TIMEOUT)
        .ok_or_else(|| "expected seconds, or a length such as 90s, 10m or 2h".into())
}

pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = Some(parse_duration(text)?).filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT);
    timeout.ok_or_else(|| "must be above zero, and a year at most".into())
}

/// Zero for `off`.
pub fn parse_interval(text: &str) -> Result<Duration, String> {
    if text.trim().eq_ignore_ascii_case("off") { Ok(Duration::ZERO) } else { parse_duration(text) }
}

/// A bare number is refused: `30` is far more likely to mean days than seconds, and the mistake cannot be undone.
pub fn parse_age(text: &str) -> Result<Duration, String> {
    let age = parse_duration(text).ok().filter(|age| !age.is_zero() && text.trim().ends_with(char::is_alphabetic));
    let is_forever = ["forever", "never", "off"].contains(&text.trim().to_lowercase().as_str());
    age.or(is_forever.then_some(Duration::MAX))
        .ok_or_else(|| "expected a length with its unit, such as 12h or 30d, or `forever`".into())
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    let size = text.trim().parse().ok().map(|ByteSize(bytes)| bytes).filter(|&bytes| bytes >= LEAST_SIZE);
    size.ok_or_else(|| "expected a size of at least 1MB, such as 500MB or 10GiB".into())
}

pub fn parse_output_limit(text: &str) -> Result<u64, String> {
    let size = text.trim().parse().ok().map(|ByteSize(bytes)| bytes).filter(|&bytes| bytes >= 1000);
    size.ok_or_else(|| "expected a size of at least 1KB, such as 64MiB".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_of_time_are_read_as_people_type_them() {
        for (text, seconds) in
            [("600", 600.0), (" 0.5 ", 0.5), ("90s", 90.0), ("10M", 600.0), ("1h 30m", 5400.0), ("30d", 2_592_000.0)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs_f64(seconds)), "{text}");
        }
        for text in ["", "-1", "-5s", "NaN", "inf", "1e18", "soon", "1 month"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
