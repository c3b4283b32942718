//! Converts between one master's jids and ours.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::job::{Jid, SourceKind, Time};

/// Unrelated masters can issue the same jid. A prefix keeps their jobs apart.
#[derive(Clone, Debug, Default)]
pub struct Jids {
    pub prefix: Arc<str>,
}

impl Jids {
    pub fn ours(&self, salt_jid: &str) -> Jid {
        Jid::lossy(&format!("{}{salt_jid}", self.prefix))
    }

    /// None for a job of another master. Also strips the `salt:` that the journal adds to a jid that was taken.
    pub fn salt_jid<'a>(&self, ours: &'a Jid) -> Option<&'a str> {
        let untaken = ours.as_str().strip_prefix(SourceKind::Salt.as_str()).and_then(|rest| rest.strip_prefix(':'));
        [untaken, Some(ours.as_str())].into_iter().find_map(|jid| jid?.strip_prefix(&*self.prefix))
    }
}

/// A new jid in Salt's own form, the time in microseconds, so that Salt's tools can date and sort it.
pub fn choose() -> String {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = crate::system::clock::now().millis() * 1000 + fastrand::i64(0..1000);
    let next = |last: i64| now.max(last + 1);
    let micros = next(LAST.update(Ordering::Relaxed, Ordering::Relaxed, next));
    Timestamp::from_microsecond(micros).unwrap_or_default().strftime("%Y%m%d%H%M%S%6f").to_string()
}

/// When Salt made this jid, if it has Salt's own form. `unique_jid` adds `_PID` to that.
pub fn time_of(jid: &str) -> Option<Time> {
    let digits = jid.split('_').next().filter(|digits| digits.len() == 20 && digits.is_ascii())?;
    let civil = DateTime::strptime("%Y%m%d%H%M%S%.f", format!("{}.{}", &digits[..14], &digits[14..])).ok()?;
    TimeZone::UTC.to_timestamp(civil).ok().map(Time::from)
}
