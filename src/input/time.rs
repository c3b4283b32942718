//! Points in time, as people type them.

use jiff::civil::{self, Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::units::parse_duration;
use crate::job::Time;

/// A time that names no zone or offset is in `zone`.
pub fn parse_time(text: &str, zone: &TimeZone, now: Time) -> Result<Time, &'static str> {
    let text = text.trim();
    let now = now.timestamp();
    let local = || zone.to_timestamp(local_time(&text.to_lowercase(), zone.to_datetime(now).date())?).ok();
    let time = with_offset(text).or_else(local).or_else(|| age(&text.to_lowercase(), now));
    time.map(Time::from).ok_or("must be a time such as 2026-01-31 12:00, 09:00 or yesterday, or an age such as 2h")
}

fn with_offset(text: &str) -> Option<Timestamp> {
    // An offset's `+` arrives as a space unless it was escaped.
    let with_plus = match text.rsplit_once(' ') {
        Some((time, "UTC")) => format!("{time}Z"),
        Some((time, offset)) if time.contains(':') => format!("{time}+{offset}"),
        _ => text.into(),
    };
    with_plus.parse().ok()
}

/// A day, a time of day, or both.
fn local_time(text: &str, today: Date) -> Option<DateTime> {
    if let Ok(whole) = text.parse() {
        return Some(whole);
    }
    let day = |text: &str| match text {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        date => date.parse().ok(),
    };
    let time_of_day =
        |text: &str| ["%H:%M:%S", "%H:%M"].into_iter().find_map(|format| civil::Time::strptime(format, text).ok());
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [date, time] => Some(day(date)?.to_datetime(time_of_day(time)?)),
        [word] => day(word).map(Into::into).or_else(|| Some(today.to_datetime(time_of_day(word)?))),
        _ => None,
    }
}

fn age(text: &str, now: Timestamp) -> Option<Timestamp> {
    if text == "now" {
        return Some(now);
    }
    let text = text.trim_end_matches(" ago");
    let age = parse_duration(text).ok().filter(|_| text.ends_with(char::is_alphabetic))?;
    now.checked_sub(SignedDuration::try_from(age).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_the_readers_zone() {
        let zone = TimeZone::get("America/New_York").unwrap();
        // It is still the 25th there.
        let now = Time::from("2026-12-26T02:00:00Z".parse::<Timestamp>().unwrap());
        for (text, utc) in [
            ("2026-12-25 09:00", "2026-12-25T14:00"),
            ("2026-07-04T09:00:00", "2026-07-04T13:00"),
            (" 2026-12-25  9:00 ", "2026-12-25T14:00"),
            ("2026-12-25", "2026-12-25T05:00"),
            ("09:00", "2026-12-25T14:00"),
            ("Yesterday", "2026-12-24T05:00"),
            ("yesterday 23:30:00", "2026-12-25T04:30"),
            ("2026-12-25T09:00:00Z", "2026-12-25T09:00"),
            ("2026-12-25 09:00:00 UTC", "2026-12-25T09:00"),
            ("2026-12-25T09:00:00 01:00", "2026-12-25T08:00"),
            ("2h", "2026-12-26T00:00"),
            ("2 hours ago", "2026-12-26T00:00"),
        ] {
            assert_eq!(parse_time(text, &zone, now).unwrap().to_string(), format!("{utc}:00.000Z"), "{text}");
        }
        for text in ["", "9", "25:00", "soon", "2026-13-01", "12/25/26", "yesterday noon"] {
            assert!(parse_time(text, &zone, now).is_err(), "{text}");
        }
    }
}
